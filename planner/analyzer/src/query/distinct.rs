//! SELECT DISTINCT, and DISTINCT ON.

use std::collections::HashMap;

use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_expr::{Expr, lit};
use itertools::Itertools;
use skep_common::{Error, Result, SqlState};
use skep_functions::{FunctionContext, Typed};
use skep_syntax::ast;

use super::arrange::sort_exprs;
use crate::functions::Functions;
use crate::plan::Slot;
use crate::relation::Relation;
use crate::subquery::number_rows;

/// Removes duplicate rows, and restates the keys of ORDER BY and its kin in the columns that remain.
pub fn distinct(
    context: &FunctionContext,
    relation: Relation,
    values: Vec<Typed>,
    keys: Vec<Typed>,
    order_and_limit: &ast::OrderAndLimit,
) -> Result<(Relation, Vec<Typed>)> {
    let before = relation.columns.iter().map(|column| column.slot.expr()).collect_vec();
    let relation = relation.distinct(context)?;
    let after = || relation.columns.iter().map(|column| column.slot.expr());
    let values =
        values.into_iter().map(|value| value.expr).zip(after()).filter(|(value, _)| value.as_literal().is_none());
    let remaining: HashMap<Expr, Expr> = before.into_iter().zip(after()).chain(values).collect();
    let names = relation.plan.names();
    let restate = |(key, written): (Typed, &ast::Expr)| {
        let restated = key.expr.transform_down(|expr| {
            Ok(remaining.get(&expr).map_or(Transformed::no(expr), |column| Transformed::yes(column.clone())))
        })?;
        if !restated.data.column_refs().iter().all(|column| names.contains(column.name.as_str())) {
            let message = "with SELECT DISTINCT, rows can be ordered only by what is in the select list";
            return Err(Error::new(SqlState::INVALID_COLUMN_REFERENCE, message).at(written.span));
        }
        Ok(Typed::new(restated.data, key.ty))
    };
    let keys = keys.into_iter().zip(super::arrange::key_exprs(order_and_limit)).map(restate).try_collect()?;
    Ok((relation, keys))
}

/// Keeps the first row, in the order of ORDER BY, of those that have equal values of `on`.
///
/// `values` are the select items', and `keys` those of ORDER BY. A key that is volatile becomes a column.
pub fn distinct_on(
    functions: Functions,
    Relation { plan, columns }: &mut Relation,
    values: &[Typed],
    on: Vec<Typed>,
    keys: &mut [Typed],
    order_by: &[ast::SortKey],
) -> Result<()> {
    // A key that repeats a select item is that item.
    let as_output =
        |key: Typed| values.iter().position(|value| *value == key).map_or(key, |at| columns[at].slot.typed());
    let on = on.into_iter().map(as_output).unique().collect_vec();
    for key in keys.iter_mut() {
        *key = as_output(key.clone());
    }
    let leading = keys.iter().take_while(|key| on.contains(key)).count();
    if leading < keys.len() && !on.iter().all(|key| keys[..leading].contains(key)) {
        let message = "ORDER BY must begin with the expressions of DISTINCT ON";
        return Err(Error::new(SqlState::INVALID_COLUMN_REFERENCE, message).at(order_by[leading].expr.span));
    }
    for key in keys.iter_mut().filter(|key| key.expr.is_volatile()) {
        *key = plan.slot("key", key.clone())?.typed();
    }
    let partition_by = plan.key_slots(on)?.iter().map(Slot::expr).unique().collect();
    let order = sort_exprs(functions.language(), &order_by[leading..], keys[leading..].to_vec(), plan)?;
    let number = number_rows(functions.context, partition_by, order, plan)?;
    plan.filter(vec![number.expr().eq(lit(1))]);
    Ok(())
}
