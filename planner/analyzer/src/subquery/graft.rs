//! A lateral source that reads no table needs no join: its steps can run on the outer rows themselves.

use std::collections::HashSet;

use datafusion_expr::{Expr, LogicalPlan};
use itertools::Itertools;
use skep_common::Result;
use skep_plan::logical::{Generate, Node};

use crate::plan::Plan;
use crate::query::OnEmpty;

/// The rows of `outer`, each with those that the source gives for it. `None` if it takes a join.
pub fn graft(source: &Plan, on_empty: OnEmpty, outer: &Plan) -> Result<Option<Plan>> {
    let Some(steps) = steps_over_one_row(source.logical()) else { return Ok(None) };
    let outer_names = outer.names();
    let mentions_outer =
        |expr: Expr| expr.column_refs().iter().any(|column| outer_names.contains(column.name.as_str()));
    let is_correlated = steps.iter().flat_map(|step| step.expressions()).any(mentions_outer);
    if !is_correlated || on_empty == OnEmpty::KeepRow && !can_keep_rows(&steps, source) {
        return Ok(None);
    }
    let mut plan = outer.clone();
    for step in steps {
        match (step, Node::of(step)) {
            (LogicalPlan::Projection(projection), _) => {
                let known = plan.names();
                let columns = projection.expr.iter().zip(step.schema().fields());
                let added = columns.filter(|(_, field)| !known.contains(field.name().as_str()));
                plan.extend(added.map(|(expr, field)| (expr.clone().unalias(), field.clone())).collect())?;
            }
            (_, Some(Node::Generate(generate))) => {
                plan.push(Node::Generate(Generate {
                    outer: generate.outer || on_empty == OnEmpty::KeepRow,
                    ..generate.clone()
                }))?;
            }
            _ => plan.filter(step.expressions()),
        }
    }
    Ok(Some(plan))
}

/// From the bottom up, if each looks at one row at a time.
fn steps_over_one_row(mut plan: &LogicalPlan) -> Option<Vec<&LogicalPlan>> {
    let mut steps = Vec::new();
    while matches!(plan, LogicalPlan::Projection(_) | LogicalPlan::Filter(_)) || as_generate(plan).is_some() {
        steps.push(plan);
        plan = plan.inputs()[0];
    }
    steps.reverse();
    matches!(plan, LogicalPlan::EmptyRelation(empty) if empty.produce_one_row).then_some(steps)
}

fn as_generate(plan: &LogicalPlan) -> Option<&Generate> {
    if let Node::Generate(generate) = Node::of(plan)? { Some(generate) } else { None }
}

/// Whether the source always has a row, or has only the columns of one table function, which can make them NULL.
fn can_keep_rows(steps: &[&LogicalPlan], source: &Plan) -> bool {
    match steps.iter().filter(|step| !matches!(step, LogicalPlan::Projection(_))).at_most_one() {
        Ok(None) => true,
        Ok(Some(step)) => as_generate(step).is_some_and(|generate| {
            let made: HashSet<_> = generate.fields.iter().collect();
            source.fields().iter().all(|field| made.contains(field))
        }),
        Err(_) => false,
    }
}
