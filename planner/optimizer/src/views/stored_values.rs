//! Writes a query's expressions in terms of the columns that a view stores.

use std::collections::HashMap;

use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_expr::{Expr, binary_expr, lit};
use skep_common::{Error, Result};
use skep_functions::normalize_operand;

use super::Declined;
use super::equivalence::Equivalence;
use super::implication::as_comparison;
use crate::text::expr_text;
use crate::tree::{Names, column, name_of};

pub(super) struct StoredValues<'a> {
    equivalence: &'a Equivalence,
    /// The column that holds each canonical expression.
    columns: HashMap<Expr, Expr>,
    /// The columns of the relations that the view does not cover.
    others: &'a Names,
}

impl<'a> StoredValues<'a> {
    /// `stored` has the view's columns, each after what it holds.
    pub fn new(stored: &[(Expr, Expr)], others: &'a Names, equivalence: &'a Equivalence) -> Result<Self> {
        let mut columns = HashMap::new();
        let mut equal_others: Vec<_> = equivalence.members().filter(|name| others.contains(*name)).collect();
        equal_others.sort_unstable();
        let equal_others = equal_others.into_iter().map(|name| (column(name), column(name)));
        // A function may need its constant operand as a constant.
        for (value, holder) in
            stored.iter().filter(|(value, _)| value.as_literal().is_none()).cloned().chain(equal_others)
        {
            columns.entry(equivalence.canonical_with_calls(&value)?).or_insert(holder);
        }
        Ok(Self { equivalence, columns, others })
    }

    pub fn express(&self, expr: &Expr) -> Result<Expr, Declined> {
        let mut lacking = None;
        let expressed = self.equivalence.canonical_with_calls(expr)?.transform_down(|part| {
            if let Some(holder) = self.columns.get(&part) {
                return Ok(Transformed::new(holder.clone(), true, TreeNodeRecursion::Jump));
            }
            if let Some(comparison) = self.on_float_key(&part) {
                return Ok(Transformed::new(comparison, true, TreeNodeRecursion::Jump));
            }
            if matches!(part, Expr::AggregateFunction(_))
                || name_of(&part).is_some_and(|name| !self.others.contains(name))
            {
                lacking = Some(expr_text(&part));
                return Ok(Transformed::new(part, false, TreeNodeRecursion::Stop));
            }
            Ok(Transformed::no(part))
        });
        let expressed = expressed.map_err(Error::from)?.data;
        lacking.map_or(Ok(expressed), |value| Err(Declined::Lacks(value)))
    }

    /// A key has only one of the two zeros, which a comparison does not tell apart either.
    fn on_float_key(&self, expr: &Expr) -> Option<Expr> {
        let (value, operator, bound) = as_comparison(expr).filter(|(.., bound)| bound.data_type().is_floating())?;
        let key = self.columns.get(&normalize_operand(value.clone(), &bound.data_type()))?;
        Some(binary_expr(key.clone(), operator, lit(bound.clone())))
    }
}
