//! Walks the logical plans from the top, and has the module for each kind of node make its physical nodes.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion_expr::{Expr, LogicalPlan};
use skep_common::{Error, Result};
use skep_plan::logical::Node;
use skep_plan::physical::TopBound;
use skep_tables::WriteTarget;

use super::Request;
use super::aggregate::plan_aggregate;
use super::buckets::BucketFinder;
use super::checkpoints::{joined_spools, plan_finished};
use super::exchange::{gather, plan_spool};
use super::facts::Facts;
use super::from_statistics::answer_from_statistics;
use super::join::{JoinChoices, plan_join};
use super::network::{off_workers, started_here};
use super::parallelism::Parallelism;
use super::placement::{ClusterPlacement, Reach, obstacle};
use super::planned::Planned;
use super::recursion::{plan_invariant, plan_last_round, plan_recursion};
use super::scan::{PendingFilter, plan_scan};
use super::simple::{
    self, plan_barrier, plan_expand, plan_filter, plan_generate, plan_limit, plan_projection, plan_script, plan_union,
};
use super::sort::{plan_distribute, plan_order_by};
use super::window::plan_window;
use super::write::plan_write;
use crate::feedback::Trail;
use crate::tree::{checkpoint, name_set, output_names};

const ROWS_ARE_APART: &str = "no worker sees a whole step; the next run learns from this one";

pub(super) struct Planner<'a> {
    pub facts: Facts<'a>,
    pub placement: ClusterPlacement<'a>,
    pub joins: JoinChoices<'a>,
    /// That of the node that is being planned.
    pub reach: Reach,
    /// For each scan, the filters that joins above it will fill in.
    pub key_filters: HashMap<u64, Vec<PendingFilter>>,
    /// For each scan, the bound that a sort above it will tighten, and its key.
    pub top_bounds: HashMap<u64, (TopBound, Expr)>,
    /// The columns of each spool whose source has been planned.
    pub spools: HashMap<u64, SchemaRef>,
    /// A plan that uses workers has none, since its rows are not all in one process.
    pub has_checkpoints: bool,
    /// Those that get a checkpoint.
    pub joined_spools: HashSet<u64>,
    pub trail: Trail,
}

impl<'a> Planner<'a> {
    pub fn new(
        facts: Facts<'a>,
        placement: ClusterPlacement<'a>,
        joins: JoinChoices<'a>,
        plans: &[LogicalPlan],
    ) -> Self {
        let reach = if placement.workers.is_some() { Reach::Workers } else { Reach::Local };
        let has_checkpoints = facts.sources.statement.is_some() && placement.workers.is_none();
        Self {
            has_checkpoints,
            joined_spools: if has_checkpoints { joined_spools(plans, facts.sources) } else { HashSet::new() },
            trail: Trail::default(),
            facts,
            placement,
            joins,
            reach,
            key_filters: HashMap::new(),
            top_bounds: HashMap::new(),
            spools: HashMap::new(),
        }
    }

    pub fn parallelism(&self) -> Parallelism {
        self.facts.parallelism
    }

    pub fn buckets(&self) -> BucketFinder<'_, 'a> {
        BucketFinder { facts: &self.facts, joins: &self.joins }
    }

    /// One partition of the plan's rows, or of the descriptions of the files that they are written to.
    pub fn plan_goal(&mut self, plan: &'a LogicalPlan, target: Option<Arc<WriteTarget>>) -> Result<Planned> {
        let planned = match target {
            Some(target) => plan_write(self, plan, target)?,
            None => self.plan_exactly(plan, Request::for_columns(name_set(plan)))?,
        };
        let mut planned = started_here(self.parallelism(), gather(self.parallelism(), planned));
        self.placement.explain(&mut planned.node);
        if self.facts.sources.statement.is_some() && planned.node.has_stages() {
            planned.notes().facts.push(("not planned again", ROWS_ARE_APART.into()));
        }
        Ok(planned)
    }

    /// Plans for the requested columns alone, in the order in which the logical plan has them.
    pub fn plan_exactly(&mut self, plan: &'a LogicalPlan, request: Request) -> Result<Planned> {
        let names: Vec<_> = output_names(plan).filter(|name| request.columns.contains(*name)).collect();
        self.plan(plan, request)?.select(&names)
    }

    /// [`Self::plan`] calls this, once it has decided where the node may run.
    fn plan_node(&mut self, plan: &'a LogicalPlan, request: Request) -> Result<Planned> {
        checkpoint()?;
        let mut planned = match (plan, Node::of(plan)) {
            (LogicalPlan::Projection(node), _) => plan_projection(self, node, request),
            (LogicalPlan::Filter(node), _) => plan_filter(self, node, request),
            (LogicalPlan::Join(node), _) => plan_join(self, plan, node, request),
            (LogicalPlan::Aggregate(node), _) if let Some(answer) = answer_from_statistics(&self.facts, node) => {
                Ok(answer)
            }
            (LogicalPlan::Aggregate(node), _) => plan_aggregate(self, plan, node, request),
            (LogicalPlan::Window(node), _) => plan_window(self, node, request),
            (LogicalPlan::Sort(node), _) => plan_order_by(self, node, request),
            (LogicalPlan::Limit(node), _) => plan_limit(self, node, request),
            (LogicalPlan::Union(node), _) => plan_union(self, node, request),
            (LogicalPlan::EmptyRelation(node), _) => simple::plan_empty(node),
            (_, Some(Node::Scan(scan))) => plan_scan(self, scan, request),
            (_, Some(Node::Rows(rows))) => Ok(simple::plan_rows(rows)),
            (_, Some(Node::Shared(shared))) => plan_spool(self, shared),
            (_, Some(Node::Expand(expand))) => plan_expand(self, expand, plan.inputs()[0]),
            (_, Some(Node::Generate(generate))) => plan_generate(self, generate, plan.inputs()[0], request),
            (_, Some(Node::Distribute(distribute))) => plan_distribute(self, distribute, plan.inputs()[0], request),
            (_, Some(Node::Script(script))) => plan_script(self, script, plan.inputs()[0]),
            (_, Some(Node::Barrier(barrier))) => plan_barrier(self, barrier, plan.inputs()[0], request),
            (_, Some(Node::Recursion(recursion))) => plan_recursion(self, recursion, plan),
            (_, Some(Node::LastRound(round))) => Ok(plan_last_round(round)),
            (_, Some(Node::Invariant)) => plan_invariant(self, plan.inputs()[0], request),
            (_, Some(Node::Finished(finished))) => Ok(plan_finished(self, finished)),
            (_, None) => Err(Error::internal(format!("no operator for {}", plan.display()))),
        }?;
        checkpoint()?;
        // A kept step goes on showing the estimate that it ran with.
        if !planned.notes().is_kept {
            planned.notes().estimated_rows = Some(self.facts.estimator.estimate(plan).rows);
        }
        if self.facts.sources.statement.is_some() {
            self.trail.signatures.insert(planned.node.shown().id, self.facts.estimator.signatures.of(plan));
        }
        planned.notes().is_confidential = self.facts.is_confidential;
        Ok(planned)
    }

    pub fn plan(&mut self, plan: &'a LogicalPlan, request: Request) -> Result<Planned> {
        let parent = self.reach;
        let reach = match parent {
            Reach::Local => return self.plan_node(plan, request),
            // Gathering the workers' rows would lose the buckets that the parent relies on.
            Reach::Coordinator if request.buckets.is_some() => Reach::Local,
            _ if self.placement.workers_for(plan).is_none() => Reach::Coordinator,
            _ => Reach::Workers,
        };
        let mut planned = self.with_reach(reach, |planner| planner.plan_node(plan, request))?;
        if reach == Reach::Coordinator {
            let local = &mut planned.notes().local;
            *local = local.take().or(obstacle(self.facts.environment.context, plan));
        }
        Ok(if parent == Reach::Coordinator { off_workers(self.parallelism(), planned) } else { planned })
    }

    pub fn with_reach<T>(&mut self, reach: Reach, plan: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.reach, reach);
        let planned = plan(self);
        self.reach = before;
        planned
    }
}
