//! The steps at which a running plan is checked against its estimates, and those that read what an earlier plan kept.

use std::collections::HashSet;

use datafusion_expr::LogicalPlan;
use skep_plan::logical::{Finished, Node, fresh_id};
use skep_plan::physical::{self, Expected, GroupStage, Keeping, Kind, Operator};

use super::planned::Planned;
use super::planner::Planner;
use crate::feedback::{FAR, is_large, is_thinned, only_scan};
use crate::sources::Sources;

/// Fewer kept rows that came in one partition stay in one, and so in their order.
const FEW_ROWS: u64 = 100_000;

/// So few rows are no surprise, however few were expected.
const TRIFLING_ROWS: f64 = 32.0;

/// Puts a checkpoint above a build side or a spool's source, if the statement may be planned again.
pub(super) fn checked<'a>(
    planner: &mut Planner<'a>,
    plan: &'a LogicalPlan,
    input: Planned,
    keeping: Keeping,
) -> Planned {
    match expected(planner, plan, &input, keeping) {
        Some(expected) => with_checkpoint(planner, plan, input, expected),
        None => input,
    }
}

/// The same for a probe side whose rows wait for a shuffle anyway. It matters only if they are few enough to hold.
pub(super) fn checked_if_shuffled<'a>(planner: &mut Planner<'a>, plan: &'a LogicalPlan, input: Planned) -> Planned {
    match follows_a_shuffle(&input.node).then(|| expected(planner, plan, &input, Keeping::IfFew)).flatten() {
        Some(expected) if expected.least > 0 => {
            let expected = Expected { most_awaited: expected.least, ..expected };
            with_checkpoint(planner, plan, input, expected)
        }
        _ => input,
    }
}

fn expected<'a>(planner: &Planner<'a>, plan: &'a LogicalPlan, input: &Planned, keeping: Keeping) -> Option<Expected> {
    if !planner.has_checkpoints || matches!(Node::of(plan), Some(Node::Finished(_))) {
        return None;
    }
    let rows = planner.facts.estimator.rows(plan);
    let least_rows = planner.facts.settings().least_replanned_rows as f64;
    let is_large = is_large(planner.facts.sources, planner.facts.settings());
    let most = if is_large { TRIFLING_ROWS.max(rows * FAR) } else { least_rows.max(rows * FAR) };
    let least = if is_large && rows > FAR && !is_thinned(&input.node) { rows / FAR } else { 0.0 };
    let most_awaited =
        if is_nearly_done_at_first_row(&input.node) { usize::MAX } else { most.max(least_rows / 4.0) as _ };
    let most_examined = only_scan(plan).filter(|_| is_large).and_then(|scan| {
        let table_rows = planner.facts.sources.scan(scan).estimate.most_rows?;
        Some((table_rows.max(1.0) * FAR) as u64)
    });
    Some(Expected { least: least.ceil() as _, most: most as _, most_awaited, most_examined, keeping })
}

fn with_checkpoint(planner: &mut Planner, plan: &LogicalPlan, input: Planned, expected: Expected) -> Planned {
    let (id, schema) = (fresh_id(), input.schema());
    planner.trail.checkpoints.insert(id, plan.clone());
    input.then_in_order(Kind::Checkpoint, Operator::Checkpoint { id, expected }, schema).hidden()
}

fn is_nearly_done_at_first_row(node: &physical::Node) -> bool {
    match node.kind {
        Kind::GroupBy(GroupStage::Final | GroupStage::Complete) | Kind::Sort => true,
        _ => node.inputs.first().is_some_and(is_nearly_done_at_first_row),
    }
}

/// Whether its rows are a GROUP BY's, which gives none before its shuffle has ended.
fn follows_a_shuffle(node: &physical::Node) -> bool {
    match node.kind {
        Kind::Select | Kind::Filter => follows_a_shuffle(&node.inputs[0]),
        Kind::GroupBy(GroupStage::Final | GroupStage::Complete) => node.inputs[0].shown().kind == Kind::Shuffle,
        _ => false,
    }
}

/// The ids of the spools that a join reads. Holding back the rows of any other would only delay them.
pub(super) fn joined_spools(plans: &[LogicalPlan], sources: &Sources) -> HashSet<u64> {
    let mut joined = HashSet::new();
    let mut pending: Vec<_> = plans.iter().chain(sources.spooled.values()).map(|plan| (plan, false)).collect();
    while let Some((plan, is_below_join)) = pending.pop() {
        if let Some(Node::Shared(shared)) = Node::of(plan)
            && is_below_join
            && joined.insert(shared.source.id)
        {
            pending.push((&sources.spooled[&shared.source.id], true));
        }
        let is_below_join = is_below_join || matches!(plan, LogicalPlan::Join(_));
        pending.extend(plan.inputs().into_iter().map(|input| (input, is_below_join)));
    }
    joined
}

/// The steps that made the rows stay below it for EXPLAIN ANALYZE, unless another kept step shows them already.
pub(super) fn plan_finished(planner: &Planner, finished: &Finished) -> Planned {
    let (id, all) = (finished.checkpoint, &planner.facts.sources.finished);
    let mut made_by = physical::Node::clone(&all[&id]);
    let is_shown = all.iter().any(|(other, steps)| *other != id && steps.nodes().any(|step| step.id == made_by.id));
    let (schema, threads) = (made_by.schema.clone(), planner.parallelism().threads);
    let partitions = if made_by.partitions == 1 && finished.rows < FEW_ROWS { 1 } else { threads };
    let mut planned = Planned::new(Kind::Checkpoint, Operator::Replay(id), Vec::new(), schema, partitions);
    if is_shown {
        return planned;
    }
    made_by.shown_mut().notes.is_kept = true;
    planned.node.inputs.push(made_by);
    planned.hidden()
}
