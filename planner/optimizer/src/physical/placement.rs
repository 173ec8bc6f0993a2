//! Decides whether a statement goes to the workers, and which parts of it must stay on the coordinator.

use std::collections::HashMap;
use std::sync::Arc;

use bytesize::ByteSize;
use datafusion_common::tree_node::TreeNode;
use datafusion_expr::{Expr, ExprSchemable, LogicalPlan};
use skep_analyzer::nodes::{Node, Sample};
use skep_cluster::Team;
use skep_common::Result;
use skep_conf::Bytes;
use skep_functions::ScalarRecipe;

use super::{Planned, Planner, Request};
use crate::sources::Sources;
use crate::tree::{nodes, unaliased};
use crate::{Environment, Explained};

pub(crate) struct Placement {
    pub(super) team: Option<Arc<Team>>,
    /// Why a server that has workers uses none.
    reason: Option<String>,
    /// That of the node that is being planned.
    pub(super) reach: Reach,
    /// For each node, whether it or one below it has an obstacle.
    stays: HashMap<*const LogicalPlan, bool>,
}

/// Rows flow from the workers to the coordinator and never back, so all that is above a part that stays, stays too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Workers,
    /// The node runs on the coordinator, but workers may make its inputs.
    Coordinator,
    /// So does all that is below it.
    Local,
}

impl Placement {
    pub fn local(reason: Option<String>) -> Self {
        Self { team: None, reason, reach: Reach::Local, stays: HashMap::new() }
    }

    pub(super) fn choose(environment: &Environment, sources: &Sources, is_small: bool) -> Self {
        let Some(cluster) = environment.cluster.filter(|_| sources.has_scans()) else { return Self::local(None) };
        let Bytes(least) = environment.context.settings.cluster.least_bytes;
        if sources.bytes() < least {
            let (bytes, least) = (ByteSize(sources.bytes()), ByteSize(least));
            return Self::local(Some(format!("it reads {bytes}, and skep.cluster.min.bytes is {least}")));
        }
        match cluster.team(environment.context, environment.storage, is_small.then_some(1)) {
            Ok(team) => Self { team: Some(Arc::new(team)), reach: Reach::Workers, ..Self::local(None) },
            Err(reason) => Self::local(Some(reason)),
        }
    }

    /// Says why, if none of a plan went to the workers.
    pub(super) fn explain(&self, root: &mut Explained) {
        let is_unexplained = self.team.is_some() && !root.has_stages() && root.steps().all(|it| it.local.is_none());
        let reason = is_unexplained.then(|| "it reads only statistics or a table's first rows".to_owned());
        root.local = root.local.take().or(self.reason.clone()).or(reason);
    }
}

impl<'a> Planner<'a> {
    pub(super) fn plan(&mut self, plan: &'a LogicalPlan, request: Request) -> Result<Planned> {
        let parent = self.placement.reach;
        let reach = match parent {
            Reach::Local => return self.plan_node(plan, request),
            // Gathering the workers' rows would lose the buckets that the parent relies on.
            Reach::Coordinator if request.buckets.is_some() => Reach::Local,
            _ if self.must_stay(plan) => Reach::Coordinator,
            _ => Reach::Workers,
        };
        let mut planned = self.with_reach(reach, |planner| planner.plan_node(plan, request))?;
        if reach == Reach::Coordinator {
            planned.explained.local = planned.explained.local.take().or(self.obstacle(plan));
        }
        if parent == Reach::Coordinator { self.off_workers(planned) } else { Ok(planned) }
    }

    pub(super) fn with_reach<T>(&mut self, reach: Reach, plan: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.placement.reach, reach);
        let planned = plan(self);
        self.placement.reach = before;
        planned
    }

    /// How many workers will run a node, if they will.
    pub(super) fn workers_for(&mut self, plan: &'a LogicalPlan) -> Option<usize> {
        self.placement.team.as_ref().map(|team| team.size()).filter(|_| !self.must_stay(plan))
    }

    fn must_stay(&mut self, plan: &'a LogicalPlan) -> bool {
        if let Some(&known) = self.placement.stays.get(&std::ptr::from_ref(plan)) {
            return known;
        }
        let stays = self.obstacle(plan).is_some() || plan.inputs().into_iter().any(|input| self.must_stay(input));
        self.placement.stays.insert(plan, stays);
        stays
    }

    /// Why no worker can run this node, whatever is below it.
    fn obstacle(&self, plan: &LogicalPlan) -> Option<String> {
        match Node::of(plan) {
            Some(Node::Script(_)) => Some("workers run no programs".into()),
            Some(Node::Shared(shared)) if !is_repeatable(&self.sources.spooled[&shared.source.id]) => {
                Some("each of its uses must see the same rows, so it is computed once".into())
            }
            _ => plan
                .expressions()
                .iter()
                .find_map(function_of_this_process)
                .map(|name| format!("{name} relies on being called in one process")),
        }
    }
}

fn function_of_this_process(expr: &Expr) -> Option<String> {
    let mut found = None;
    let _ = expr.exists(|expr| {
        if let Expr::ScalarFunction(call) = expr {
            found = ScalarRecipe::of(&call.func).is_none().then(|| call.name().to_owned());
        }
        Ok(found.is_some())
    });
    found
}

/// Whether each use can compute it anew, since a stage has only one reader: it must give the same rows in whatever
/// order they meet. It may use no other spool, or the copies would multiply.
fn is_repeatable(plan: &LogicalPlan) -> bool {
    nodes(plan).all(|node| match (node, Node::of(node)) {
        (LogicalPlan::Limit(_) | LogicalPlan::Window(_), _) | (_, Some(Node::Shared(_) | Node::Script(_))) => false,
        (_, Some(Node::Scan(scan))) => !matches!(scan.sample, Some(Sample::Rows(_))),
        (LogicalPlan::Aggregate(grouping), _) if !grouping.aggr_expr.iter().all(|it| is_exact(it, &grouping.input)) => {
            false
        }
        _ => !node.expressions().iter().any(Expr::is_volatile),
    })
}

/// A sum of floats depends on their order.
fn is_exact(aggregate: &Expr, input: &LogicalPlan) -> bool {
    let Expr::AggregateFunction(call) = unaliased(aggregate) else { return false };
    let is_float = |argument: &Expr| argument.get_type(input.schema()).is_ok_and(|ty| ty.is_floating());
    match call.func.name() {
        "count" | "min" | "max" => true,
        "sum" | "avg" => !call.params.args.iter().any(is_float),
        _ => false,
    }
}
