//! Marks the parts of a recursion's step that do not read the last round.
//!
//! They give the same rows in every round, so they run once. The mark also keeps run-time filters from reaching their
//! scans, which would then hold only the rows that the first round wanted.

use std::collections::HashSet;

use datafusion_expr::LogicalPlan;
use skep_common::Result;
use skep_plan::logical::Node;

use crate::sources::Sources;
use crate::tree::{map_inputs, nodes};

pub(super) fn mark_invariants(plan: LogicalPlan, sources: &Sources) -> Result<LogicalPlan> {
    // A plan that is spooled within a step has no recursion above it.
    if reads_last_round(&plan, sources) {
        return mark_in_step(plan, sources);
    }
    if !nodes(&plan).any(is_recursion) {
        return Ok(plan);
    }
    mark_outside(plan, sources)
}

fn mark_outside(plan: LogicalPlan, sources: &Sources) -> Result<LogicalPlan> {
    let step = is_recursion(&plan).then_some(1);
    let mut positions = 0..;
    map_inputs(
        plan,
        |input| if positions.next() == step { mark_in_step(input, sources) } else { mark_outside(input, sources) },
    )
}

fn mark_in_step(plan: LogicalPlan, sources: &Sources) -> Result<LogicalPlan> {
    if reads_last_round(&plan, sources) {
        map_inputs(plan, |input| mark_in_step(input, sources))
    } else {
        Ok(Node::Invariant.over(mark_outside(plan, sources)?)?)
    }
}

fn is_recursion(plan: &LogicalPlan) -> bool {
    matches!(Node::of(plan), Some(Node::Recursion(_)))
}

/// Whether it reads the last round of a recursion above it. No recursion reads that of another.
fn reads_last_round(plan: &LogicalPlan, sources: &Sources) -> bool {
    let (mut pending, mut spools) = (vec![plan], HashSet::new());
    while let Some(plan) = pending.pop() {
        match Node::of(plan) {
            Some(Node::LastRound(_)) => return true,
            Some(Node::Recursion(_) | Node::Invariant) => {}
            Some(Node::Shared(shared)) if spools.insert(shared.source.id) => {
                pending.push(&sources.spooled[&shared.source.id]);
            }
            _ => pending.extend(plan.inputs()),
        }
    }
    false
}
