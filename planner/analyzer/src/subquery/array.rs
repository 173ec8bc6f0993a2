//! `ARRAY(SELECT ...)`.

use datafusion_expr::LogicalPlan;
use skep_common::{HiveType, Result};
use skep_functions::{FunctionContext, Typed};

use super::one_row::attach;
use super::{number_rows, summarize, wrong_column_count};
use crate::functions::Functions;
use crate::plan::{Plan, Slot};
use crate::relation::Relation;

/// The subquery's values in its order, NULLs included.
pub fn array_subquery(functions: Functions, Relation { plan, columns }: Relation, input: &mut Plan) -> Result<Typed> {
    let [column] = &columns[..] else { return Err(wrong_column_count(1, columns.len())) };
    let ty = if column.slot.ty == HiveType::Void { HiveType::String } else { column.slot.ty.clone() };
    let value = functions.cast(column.slot.typed(), &ty)?;
    let (mut rows, number) = match numbered(functions.context, plan.logical(), Order::Unused)? {
        Some((rows, number)) => (rows, Some(number.typed())),
        None => (plan, None),
    };
    // In a struct a NULL is kept, and a number before it sorts the array.
    let is_ordered = number.is_some();
    let fields = number.into_iter().flat_map(|number| ["number".into(), number]).chain(["value".into(), value]);
    let [found] =
        summarize(functions.context, [("collect_list", vec![functions.call("named_struct", fields)?])], &mut rows)?;
    attach(functions, &rows, input)?;
    let found = if is_ordered { functions.call("sort_array", [found])? } else { found };
    skep_functions::field(found, "value", functions.context)
}

/// Whether a step above needs the rows sorted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Used,
    Unused,
}

/// The plan with a column that rises in the order of its ORDER BY, if it has one.
fn numbered(context: &FunctionContext, plan: &LogicalPlan, order: Order) -> Result<Option<(Plan, Slot)>> {
    let below = match plan {
        LogicalPlan::Sort(sort) => {
            let mut rows = Plan::from(LogicalPlan::clone(&sort.input));
            let number = number_rows(context, Vec::new(), sort.expr.clone(), &mut rows)?;
            if order == Order::Used {
                rows.sort(vec![number.expr().sort(true, false)]);
            }
            return Ok(Some((rows, number)));
        }
        LogicalPlan::Limit(limit) => numbered(context, &limit.input, Order::Used)?,
        LogicalPlan::Projection(_) | LogicalPlan::Filter(_) => numbered(context, plan.inputs()[0], order)?,
        _ => None,
    };
    let Some((mut rows, number)) = below else { return Ok(None) };
    if let LogicalPlan::Projection(projection) = plan {
        let columns =
            projection.expr.iter().map(|expr| expr.clone().unalias()).zip(plan.schema().fields().iter().cloned());
        rows.project(columns.chain([(number.expr(), number.field.clone())]))?;
    } else {
        rows = plan.with_new_exprs(plan.expressions(), vec![rows.into_logical()])?.into();
    }
    Ok(Some((rows, number)))
}
