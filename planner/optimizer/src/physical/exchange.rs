//! The steps that change which partition a row is in.

use datafusion_expr::{Expr, LogicalPlan};
use itertools::Itertools;
use skep_common::Result;
use skep_plan::logical::{Node, Shared};
use skep_plan::physical::{Expression, Keeping, Kind, Operator, Routing, WorkerRouting};

use super::Request;
use super::checkpoints::checked;
use super::network::{kept_on_workers, off_workers, shuffle_across, started_here};
use super::parallelism::Parallelism;
use super::placement::Reach;
use super::planned::{Planned, Site};
use super::planner::Planner;
use crate::text::list_text;
use crate::tree::{column, name_set};

pub(super) fn gather(parallelism: Parallelism, input: Planned) -> Planned {
    let schema = input.schema();
    let input = off_workers(parallelism, input);
    if input.partitions() == 1 { input } else { Planned::new(Kind::Gather, Operator::Gather, vec![input], schema, 1) }
}

pub(super) fn shuffle_by(parallelism: Parallelism, input: Planned, keys: &[Expr]) -> Planned {
    if input.is_on_workers() && !parallelism.has_one_reducer(keys) {
        return shuffle_to_workers_by(parallelism, input, keys);
    }
    let routing = Routing::Hash(Expression::all(keys));
    // With no key the other partitions are empty, and an aggregate would still give a row for each.
    let (how, hashed_on) = match keys {
        [] => ("with no key".into(), Vec::new()),
        _ => (format!("by {}", list_text(keys)), vec![keys.to_vec()]),
    };
    Planned { hashed_on, ..off_workers(parallelism, input).shuffle(routing, parallelism.shuffle_partitions, &how) }
}

pub(super) fn shuffle_to_workers_by(parallelism: Parallelism, input: Planned, keys: &[Expr]) -> Planned {
    let lowered = Expression::all(keys);
    let how = format!("by {}", list_text(keys));
    let routings = (WorkerRouting::Hash(lowered.clone()), Routing::Hash(lowered));
    Planned {
        hashed_on: vec![keys.to_vec()],
        ..shuffle_across(parallelism, input, routings, parallelism.shuffle_partitions, &how)
    }
}

pub(super) fn shuffle_at_random(parallelism: Parallelism, input: Planned) -> Planned {
    if input.is_on_workers() {
        spread_to_workers(parallelism, input)
    } else {
        input.shuffle(Routing::Spread, parallelism.shuffle_partitions, "at random")
    }
}

pub(super) fn spread_to_workers(parallelism: Parallelism, input: Planned) -> Planned {
    shuffle_across(
        parallelism,
        input,
        (WorkerRouting::Spread, Routing::Spread),
        parallelism.shuffle_partitions,
        "at random",
    )
}

/// Whether rows with equal keys are in one partition, and a shuffle would not add any.
pub(super) fn needs_no_shuffle(parallelism: Parallelism, input: &Planned, keys: &[Expr]) -> bool {
    input.is_grouped_by(keys) || input.is_one_stream() && (keys.is_empty() || parallelism.shuffle_partitions == 1)
}

/// Brings rows with equal keys into one partition.
pub(super) fn bring_together(parallelism: Parallelism, input: Planned, keys: &[Expr]) -> Planned {
    match keys {
        _ if needs_no_shuffle(parallelism, &input, keys) => input,
        [] => gather(parallelism, input),
        _ => shuffle_by(parallelism, input, keys),
    }
}

pub(super) fn plan_spool(planner: &mut Planner, shared: &Shared) -> Result<Planned> {
    let plan = &planner.facts.sources.spooled[&shared.source.id];
    let mut rows = read_spool(planner, shared, plan)?;
    if planner.reach != Reach::Workers {
        rows = off_workers(planner.parallelism(), rows);
    }
    let sources = shared.columns.iter().map(|(from, _)| column(from)).collect_vec();
    rows.project(&shared.columns.iter().map(|(_, to)| to.name().as_str()).zip(&sources).collect_vec())
}

/// EXPLAIN shows a spool's plan under its first reader.
fn read_spool<'a>(planner: &mut Planner<'a>, shared: &Shared, plan: &'a LogicalPlan) -> Result<Planned> {
    let id = shared.source.id;
    let is_on_workers = planner.placement.workers_for(plan).is_some();
    let mut inputs = Vec::new();
    if !planner.spools.contains_key(&id) {
        let request = Request::for_columns(name_set(plan));
        let mut source = if is_on_workers {
            let source = planner.with_reach(Reach::Workers, |planner| planner.plan(plan, request))?;
            kept_on_workers(planner.parallelism(), source, id)
        } else {
            let source = planner.plan(plan, request)?;
            started_here(planner.parallelism(), source)
        };
        if planner.joined_spools.contains(&id) {
            source = checked(planner, plan, source, Keeping::HeldBack);
        }
        planner.spools.insert(id, source.schema());
        inputs.push(source);
    }
    let summary = format!("{}, computed {}", shared.source.name, if inputs.is_empty() { "above" } else { "once" });
    // Dealing the rows out would lose their order.
    let partitions = if is_sorted(plan) { 1 } else { planner.parallelism().threads };
    let reader = Planned::new(Kind::Spool, Operator::Spool(id), inputs, planner.spools[&id].clone(), partitions);
    Ok(Planned { site: if is_on_workers { Site::Workers } else { Site::Local }, ..reader }.described(summary))
}

fn is_sorted(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Projection(_) | LogicalPlan::Filter(_) | LogicalPlan::Limit(_) => is_sorted(plan.inputs()[0]),
        _ if matches!(Node::of(plan), Some(Node::Finished(_))) => is_sorted(plan.inputs()[0]),
        _ => matches!(plan, LogicalPlan::Sort(_)),
    }
}
