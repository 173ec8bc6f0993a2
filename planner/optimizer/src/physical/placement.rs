//! Decides whether a statement goes to the workers, and which parts of it must stay on the coordinator.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::array::RecordBatch;
use bytesize::ByteSize;
use datafusion_common::tree_node::TreeNode;
use datafusion_expr::{Expr, LogicalPlan};
use skep_common::Notices;
use skep_conf::Bytes;
use skep_functions::{FunctionContext, ScalarRecipe, SetRecipe};
use skep_plan::logical::{Node, NodeRef};
use skep_plan::physical::{self, Capacity};

use crate::sources::Sources;
use crate::tree::nodes;
use crate::unfinished::Part;
use crate::{Environment, Workers};

/// With more constant rows than this, a stage might not fit in one message.
const MOST_CONSTANT_BYTES: usize = 64 << 20;

pub(super) struct ClusterPlacement<'a> {
    /// How many there are, and what each offers, if the statement uses them.
    pub(super) workers: Option<(usize, Capacity)>,
    /// Why a server that has workers uses none.
    reason: Option<String>,
    /// The nodes that have an obstacle, or are above one that has.
    stays: HashSet<NodeRef<'a>>,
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

impl<'a> ClusterPlacement<'a> {
    fn local(reason: Option<String>) -> Self {
        Self { workers: None, reason, stays: HashSet::new() }
    }

    pub(super) fn choose(environment: &Environment, sources: &'a Sources, plans: &'a [LogicalPlan]) -> Self {
        let Bytes(least) = environment.context.settings.cluster.least_bytes;
        let steps = || plans.iter().chain(sources.spooled.values()).flat_map(nodes);
        let reason = match &environment.workers {
            Workers::None => return Self::local(None),
            _ if !sources.has_scans() => return Self::local(None),
            _ if sources.bytes() < least => {
                format!("it reads {}, and skep.cluster.min.bytes is {}", ByteSize(sources.bytes()), ByteSize(least))
            }
            Workers::Unavailable(reason) => reason.clone(),
            _ if sources.has_hidden_files() => "it reads files that are not committed, or no longer current".to_owned(),
            _ if steps().any(|step| matches!(Node::of(step), Some(Node::Recursion(_)))) => {
                "it has a recursive query".to_owned()
            }
            workers if let Some(reason) = workers.hindrance(&sources.needs(environment)) => reason,
            &Workers::Available { count, each, .. } => {
                let stays = staying_nodes(environment.context, sources, steps().collect());
                return Self { workers: Some((count, each)), reason: None, stays };
            }
        };
        Self::local(Some(reason))
    }

    /// How many workers will run a node, if they will.
    pub(super) fn workers_for(&self, plan: &LogicalPlan) -> Option<usize> {
        self.workers.map(|(count, _)| count).filter(|_| !self.stays.contains(&NodeRef(plan)))
    }

    /// Says why, if none of a plan went to the workers.
    pub(super) fn explain(&self, root: &mut physical::Node) {
        let is_unexplained =
            self.workers.is_some() && !root.has_stages() && root.nodes().all(|node| node.notes.local.is_none());
        let reason = is_unexplained.then(|| "it reads only statistics or a table's first rows".to_owned());
        let local = &mut root.shown_mut().notes.local;
        *local = local.take().or(self.reason.clone()).or(reason);
    }
}

/// The nodes that have an obstacle, and all that read their rows, through a spool too.
fn staying_nodes<'a>(
    context: &FunctionContext,
    sources: &'a Sources,
    all: Vec<&'a LogicalPlan>,
) -> HashSet<NodeRef<'a>> {
    let mut readers: HashMap<_, Vec<_>> = HashMap::new();
    for &node in &all {
        let spooled =
            if let Some(Node::Shared(shared)) = Node::of(node) { sources.spooled.get(&shared.source.id) } else { None };
        for input in node.inputs().into_iter().chain(spooled) {
            readers.entry(NodeRef(input)).or_default().push(node);
        }
    }
    let mut pending: Vec<_> = all.into_iter().filter(|node| obstacle(context, node).is_some()).collect();
    let mut stays = HashSet::new();
    while let Some(node) = pending.pop() {
        if stays.insert(NodeRef(node)) {
            pending.extend(readers.remove(&NodeRef(node)).into_iter().flatten());
        }
    }
    stays
}

/// Why no worker can run this node, whatever is below it.
pub(super) fn obstacle(context: &FunctionContext, plan: &LogicalPlan) -> Option<String> {
    match Node::of(plan) {
        Some(Node::Scan(scan)) if !scan.table.is_in_catalog() => {
            Some("workers may not reach the files that it names".into())
        }
        Some(Node::Script(_)) => Some("workers run no programs".into()),
        Some(Node::Rows(rows))
            if rows.batches.iter().map(RecordBatch::get_array_memory_size).sum::<usize>() > MOST_CONSTANT_BYTES =>
        {
            Some("it has too many constant rows to send".into())
        }
        _ => {
            // The statement has had its notices from binding once, and a worker has no system catalog.
            let context = FunctionContext { notices: Notices::default(), system: None, ..context.clone() };
            let mut found = None;
            let filters = if let Some(Node::Scan(scan)) = Node::of(plan) { &scan.filters[..] } else { &[] };
            for expr in plan.expressions().iter().chain(filters) {
                let _ = expr.exists(|part| {
                    found = found.take().or_else(|| function_obstacle(part, &context));
                    Ok(found.is_some())
                });
            }
            found
        }
    }
}

/// A worker makes each function again from its recipe, so that is tried here.
fn function_obstacle(expr: &Expr, context: &FunctionContext) -> Option<String> {
    let set_function = match expr {
        Expr::ScalarFunction(call) => {
            let Some(recipe) = ScalarRecipe::of(&call.func) else {
                return Some(format!("{} relies on being called in one process", call.name()));
            };
            return recipe.bind(context).is_err().then(|| not_on_workers(call.name()));
        }
        Expr::AggregateFunction(call) => Arc::clone(Part::of(call).map_or(&call.func, Part::whole)).into(),
        Expr::WindowFunction(call) => call.fun.clone(),
        _ => return None,
    };
    let again = SetRecipe::of(&set_function).and_then(|recipe| recipe.bind(context).ok());
    let is_portable = again.is_some_and(|again| again == set_function);
    (!is_portable).then(|| not_on_workers(set_function.name()))
}

fn not_on_workers(function: &str) -> String {
    format!("this use of {function} on a worker is not supported")
}
