//! Computes `sum(x + 1)`, `sum(x + 2)` and so on from one `sum(x)` and one `count(x)`.
//!
//! It keeps the answer because (1) a sum of integers wraps in 64 bits, in which the order of additions does not matter,
//! and (2) each `x + c` either wraps in 64 bits too, or is in a type so much wider than `x` that it cannot.

use arrow::datatypes::DataType;
use datafusion_common::{DFSchema, ScalarValue};
use datafusion_expr::{Expr, ExprSchemable, LogicalPlan, Operator, cast, lit};
use itertools::Itertools;
use skep_common::{HiveType, Result};
use skep_functions::{AggregateOptions, FunctionContext, Typed, aggregate};
use skep_plan::logical::fresh_id;

use crate::tree::{self, as_binary, column, map_inputs, named, output_names, project, unaliased};

pub(super) fn share_sums(plan: LogicalPlan, context: &FunctionContext) -> Result<LogicalPlan> {
    let plan = map_inputs(plan, |input| share_sums(input, context))?;
    let LogicalPlan::Aggregate(node) = &plan else { return Ok(plan) };
    let shifted = node.aggr_expr.iter().map(|call| as_shifted_sum(call, node.input.schema())).collect_vec();
    let shared = shifted.iter().flatten().map(|(value, _)| *value).duplicates().collect_vec();
    if shared.is_empty() {
        return Ok(plan);
    }
    let (mut calls, mut totals) = (Vec::new(), Vec::new());
    for value in &shared {
        let argument = Typed::new(cast((*value).clone(), DataType::Int64), HiveType::BigInt);
        let names = ["sum", "count"].map(|function| (function, format!("{function}#{}", fresh_id())));
        for (function, name) in &names {
            calls.push(
                aggregate(function, vec![argument.clone()], AggregateOptions::default(), context)?.expr.alias(name),
            );
        }
        totals.push(names.map(|(_, name)| column(&name)));
    }
    let mut names = output_names(&plan);
    let mut outputs = names.by_ref().take(node.group_expr.len()).map(column).collect_vec();
    for (name, call, shifted) in itertools::izip!(names, &node.aggr_expr, shifted) {
        match shifted.and_then(|(value, shift)| Some((shared.iter().position(|it| *it == value)?, shift))) {
            Some((position, shift)) => {
                let [sum, count] = totals[position].clone();
                outputs.push(named(sum + count * lit(shift), name));
            }
            None => {
                calls.push(call.clone());
                outputs.push(column(name));
            }
        }
    }
    project(tree::aggregate(LogicalPlan::clone(&node.input), node.group_expr.clone(), calls)?, outputs)
}

/// The `x` and the `c` of `sum(x + c)`.
fn as_shifted_sum<'e>(call: &'e Expr, input: &DFSchema) -> Option<(&'e Expr, i64)> {
    let Expr::AggregateFunction(call) = unaliased(call) else { return None };
    let is_plain_sum = call.func.name() == "sum" && !call.params.distinct && call.params.filter.is_none();
    let shifted = narrow(call.params.args.first().filter(|it| is_plain_sum && !it.is_volatile())?);
    let (value, shift) = match as_binary(shifted)? {
        (value, Operator::Plus, Expr::Literal(shift, _)) | (Expr::Literal(shift, _), Operator::Plus, value) => {
            (narrow(value), integer(shift)?)
        }
        (value, Operator::Minus, Expr::Literal(shift, _)) => (narrow(value), integer(shift)?.wrapping_neg()),
        _ => return None,
    };
    let bits = |expr: &Expr| Some(8 * expr.get_type(input).ok()?.primitive_width()?);
    let (own, of_shifted) = (bits(value)?, bits(shifted)?);
    (of_shifted == 64 || own < of_shifted && shift.unsigned_abs() < 1 << (of_shifted - 2)).then_some((value, shift))
}

/// The analyzer uses DataFusion's own cast only to widen an integer.
fn narrow(expr: &Expr) -> &Expr {
    if let Expr::Cast(widened) = expr { narrow(&widened.expr) } else { expr }
}

fn integer(value: &ScalarValue) -> Option<i64> {
    value.data_type().is_signed_integer().then(|| value.cast_to(&DataType::Int64).ok()?.try_into().ok())?
}
