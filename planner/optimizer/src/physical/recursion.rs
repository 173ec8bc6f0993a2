//! Recursive queries. Each round's rows are in one partition.

use datafusion_expr::LogicalPlan;
use itertools::Itertools;
use skep_common::Result;
use skep_functions::{Typed, comparison_key};
use skep_plan::logical::{LastRound, Recursion};
use skep_plan::physical::{Expression, Kind, Operator};

use super::Request;
use super::exchange::gather;
use super::planned::{Planned, schema_of};
use super::planner::Planner;
use crate::tree::{column, name_set, output_names};

pub(super) fn plan_recursion<'a>(
    planner: &mut Planner<'a>,
    node: &Recursion,
    plan: &'a LogicalPlan,
) -> Result<Planned> {
    let plan_input = |input: &'a LogicalPlan| {
        let rows = planner.plan_exactly(input, Request::for_columns(name_set(input)));
        rows.map(|rows| gather(planner.parallelism(), rows))
    };
    let inputs: Vec<Planned> = plan.inputs().into_iter().map(plan_input).try_collect()?;
    let key = |(position, name): (usize, &str)| match node.types.get(position) {
        Some(ty) => Expression::of(&comparison_key(Typed::new(column(name), ty.clone())).expr),
        None => Expression::of(&column(name)),
    };
    let distinct_on = node.distinct.then(|| output_names(plan.inputs()[0]).enumerate().map(key).collect());
    let recursion = Operator::Recursion { id: node.id, distinct_on };
    let summary = format!("{}{}", node.name, if node.distinct { ", without repeated rows" } else { "" });
    Ok(Planned::new(Kind::Recursion, recursion, inputs, schema_of(node.fields.iter().cloned()), 1).described(summary))
}

pub(super) fn plan_last_round(node: &LastRound) -> Planned {
    let schema = schema_of(node.fields.iter().cloned());
    Planned::new(Kind::LastRound, Operator::LastRound(node.recursion), Vec::new(), schema, 1)
}

pub(super) fn plan_invariant<'a>(
    planner: &mut Planner<'a>,
    input: &'a LogicalPlan,
    request: Request,
) -> Result<Planned> {
    let input = planner.plan_exactly(input, Request::for_columns(request.columns))?;
    let (schema, input) = (input.schema(), gather(planner.parallelism(), input));
    Ok(Planned::new(Kind::Invariant, Operator::Invariant, vec![input], schema, 1).described("computed once"))
}
