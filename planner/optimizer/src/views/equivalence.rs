//! One spelling for expressions that have the same value wherever some columns are equal.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_expr::{BinaryExpr, Expr, Operator};
use skep_common::Result;

use super::call::Call;
use crate::tree::column;

/// Stands for `count(*)`, `count(1)` and their like. No column has this name.
const ROW_COUNT: &str = "count(*)";

/// The classes of columns that equalities connect.
#[derive(Default)]
pub(super) struct Equivalence {
    /// Each member of a class, with the least name in it.
    leaders: HashMap<String, String>,
}

impl Equivalence {
    pub fn of(equalities: &[(String, String)]) -> Self {
        let mut classes = Self::default();
        for (left, right) in equalities {
            let (a, b) = (classes.leader(left).to_owned(), classes.leader(right).to_owned());
            let (kept, merged) = if a < b { (a, b) } else { (b, a) };
            classes
                .leaders
                .values_mut()
                .filter(|leader| **leader == merged)
                .for_each(|leader| leader.clone_from(&kept));
            classes.leaders.extend([(left.clone(), kept.clone()), (right.clone(), kept)]);
        }
        classes
    }

    fn leader<'a>(&'a self, name: &'a str) -> &'a str {
        self.leaders.get(name).map_or(name, String::as_str)
    }

    pub fn equates(&self, left: &str, right: &str) -> bool {
        self.leader(left) == self.leader(right)
    }

    /// The columns that equal another, and so are not NULL.
    pub fn members(&self) -> impl Iterator<Item = &str> {
        self.leaders.keys().map(String::as_str)
    }

    pub fn canonical(&self, expr: &Expr) -> Result<Expr> {
        let canonical = expr.clone().transform_up(|expr| {
            Ok(Transformed::yes(match expr {
                Expr::Column(own) => column(self.leader(&own.name)),
                Expr::BinaryExpr(binary) => Expr::BinaryExpr(in_one_order(binary)),
                other => other,
            }))
        });
        Ok(canonical?.data)
    }

    /// The same for an expression that may hold aggregate calls.
    pub fn canonical_with_calls(&self, expr: &Expr) -> Result<Expr> {
        let counted = expr.clone().transform_up(|expr| {
            let counts_rows = Call::of(&expr).is_some_and(|call| call.counts_rows());
            Ok(if counts_rows { Transformed::yes(column(ROW_COUNT)) } else { Transformed::no(expr) })
        });
        self.canonical(&counted?.data)
    }
}

/// A constant goes to the right. The only arithmetic that is DataFusion's own is that of integers, which commutes.
fn in_one_order(binary: BinaryExpr) -> BinaryExpr {
    let swapped = match binary.op {
        Operator::Plus | Operator::Multiply | Operator::IsNotDistinctFrom => Some(binary.op),
        Operator::Eq | Operator::NotEq | Operator::Lt | Operator::LtEq | Operator::Gt | Operator::GtEq => {
            binary.op.swap()
        }
        _ => None,
    };
    let rank =
        |side: &Expr| (side.as_literal().is_some(), BuildHasherDefault::<DefaultHasher>::default().hash_one(side));
    match swapped {
        Some(op) if rank(&binary.left) > rank(&binary.right) => {
            BinaryExpr { left: binary.right, op, right: binary.left }
        }
        _ => binary,
    }
}
