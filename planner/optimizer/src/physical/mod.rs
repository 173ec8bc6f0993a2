//! Turns logical plans into a physical one, in passes:
//!
//! 1. `placement` finds what may run on the workers.
//! 2. `join` chooses each join's strategy, from the bottom up.
//! 3. `planner` makes the nodes. Every shuffle and sort is placed here, from what is known of each input's layout.
//! 4. `stages` numbers the stages that the shuffles between processes end.

mod aggregate;
mod buckets;
mod checkpoints;
mod clues;
mod distinct;
mod distinct_marks;
mod exchange;
mod facts;
mod from_statistics;
mod join;
mod network;
mod parallelism;
mod placement;
mod planned;
mod planner;
mod recursion;
mod scan;
mod simple;
mod sort;
mod stages;
mod top_bound;
mod window;
mod write;

pub(crate) use join::choose_bucket_columns;

use std::sync::Arc;

use datafusion_expr::{Expr, LogicalPlan};
use skep_common::Result;
use skep_plan::physical::{Capacity, PhysicalPlan};
use skep_tables::WriteTarget;

use crate::Environment;
use crate::feedback::Trail;
use crate::sources::Sources;
use crate::tree::{Names, read_by};
use facts::Facts;
use join::JoinChoices;
use parallelism::Parallelism;
use placement::ClusterPlacement;
use planner::Planner;

pub(crate) fn plan_statement(
    plans: &[LogicalPlan],
    targets: Vec<Option<Arc<WriteTarget>>>,
    sources: &Sources,
    environment: &Environment,
) -> Result<(PhysicalPlan, Trail)> {
    let placement = ClusterPlacement::choose(environment, sources, plans);
    let facts = Facts::new(environment, sources, plans, &placement);
    let joins = JoinChoices::choose(&facts, &placement, plans)?;
    let Parallelism { threads, memory, .. } = facts.parallelism;
    let mut planner = Planner::new(facts, placement, joins, plans);
    let goals = plans.iter().zip(targets).map(|(plan, target)| Ok(planner.plan_goal(plan, target)?.node));
    let mut outputs = goals.collect::<Result<Vec<_>>>()?;
    stages::number_stages(&mut outputs);
    Ok((
        PhysicalPlan { outputs, capacity: Capacity { threads, memory }, snapshots: sources.snapshots() },
        planner.trail,
    ))
}

/// What a parent asks of its input.
#[derive(Clone, Default)]
pub(crate) struct Request {
    /// The columns that it reads. Others may come too.
    columns: Names,
    /// A layout that [`buckets::BucketFinder::find`] found the input to have.
    buckets: Option<buckets::BucketRequest>,
    /// It reads no more rows than this.
    limit: Option<usize>,
    /// The input is a window, and only the rows that rank this high are read.
    ranks: Option<usize>,
}

impl Request {
    fn for_columns(columns: Names) -> Self {
        Self { columns, ..Self::default() }
    }

    /// The request of a node that drops or adds rows, and also reads these expressions.
    fn also_reading<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Self {
        Self { columns: &self.columns | &read_by(exprs), buckets: self.buckets, ..Self::default() }
    }
}
