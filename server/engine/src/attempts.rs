//! Plans a statement, and again for the other workers if one is lost before any row has gone out.

use std::cell::RefCell;
use std::sync::Arc;

use datafusion_execution::TaskContext;
use datafusion_expr::LogicalPlan;
use datafusion_physical_plan::ExecutionPlan;
use skep_cluster::{Answering, Cluster, Coordinator, Team};
use skep_common::{Error, Notice, Result};
use skep_driver::{Builder, KeyFilters};
use skep_explain::{Explained, Measurements};
use skep_operators::concealed;
use skep_optimizer::{Environment, Goal, Workers};
use skep_plan::physical::{Capacity, PhysicalPlan};
use skep_tables::WriteTarget;
use skep_views::plan_with_views;

use crate::StatementContext;

/// A plan, and the table that its rows are written to, if any.
pub type RowsAndTarget = (LogicalPlan, Option<Arc<WriteTarget>>);

pub struct Attempts<'a> {
    cx: &'a StatementContext,
    goals: Vec<Goal>,
    retries_left: usize,
    /// The workers for which the latest plan was made.
    workers: Option<Answering>,
}

/// The operators of a plan, which run once.
pub struct Operators {
    pub outputs: Vec<Arc<dyn ExecutionPlan>>,
    pub context: Arc<TaskContext>,
    pub explained: Explained,
}

impl<'a> Attempts<'a> {
    pub fn new(cx: &'a StatementContext, outputs: Vec<RowsAndTarget>) -> Self {
        let goals = outputs.into_iter().map(|(rows, target)| Goal { rows, target }).collect();
        // Each loss drops a worker, but one may answer again in between.
        Self { cx, goals, workers: None, retries_left: cx.engine.cluster.get().map_or(0, |cluster| cluster.size() + 1) }
    }

    pub fn plan(&mut self) -> Result<PhysicalPlan> {
        let (cx, resources) = (self.cx, self.cx.resources());
        // One object of a stateful class is to see all rows, in their order.
        let is_serial = cx.functions.java.as_ref().is_some_and(|java| java.has_stateful_function());
        let answering = cx.engine.cluster.get().filter(|_| !is_serial).map(Cluster::answering);
        let workers = match &answering {
            None => Workers::None,
            Some(Err(reason)) => Workers::Unavailable(reason.clone()),
            Some(Ok(answering)) => Workers::Available { count: answering.count(), each: answering.capacity },
        };
        self.workers = answering.and_then(Result::ok);
        let threads = if is_serial { 1 } else { resources.threads() };
        let server = Capacity { threads, memory: resources.query_memory(None) };
        let environment =
            Environment { context: &cx.functions, view: cx.view(), storage: &cx.storage, server, workers };
        let goals = if self.retries_left == 0 { std::mem::take(&mut self.goals) } else { self.goals.clone() };
        let plan = |goals| skep_optimizer::plan(goals, &environment).map_err(|error| self.fit_to_show(error));
        plan_with_views(cx.into(), goals, &environment, plan)
    }

    /// Takes the latest plan.
    pub fn build(&mut self, plan: &PhysicalPlan) -> Result<Operators> {
        let cx = self.cx;
        let Capacity { threads, memory } = plan.capacity;
        let measurements = Arc::new(Measurements::new(plan.nodes()));
        let team = |workers| Coordinator(Team::new(workers, threads, &cx.functions, &cx.storage, &measurements));
        let coordinator = self.workers.take().filter(|_| plan.has_stages()).map(team);
        let builder = Builder {
            functions: &cx.functions,
            storage: &cx.storage,
            measurements: &measurements,
            key_filters: &KeyFilters::default(),
            remote: coordinator.as_ref().map(|coordinator| coordinator as _),
            worker: None,
            spools: RefCell::default(),
            last_rounds: RefCell::default(),
            top_bounds: RefCell::default(),
        };
        let outputs: Result<_> = plan.outputs.iter().map(|output| builder.rows_of(output)).collect();
        Ok(Operators {
            outputs: outputs.map_err(|error| self.fit_to_show(error))?,
            context: cx.resources().task_context(cx.resources().query_memory(Some(memory)), threads),
            explained: Explained::new(plan, &measurements),
        })
    }

    /// Planning reads the names of partitions and the footers of files, which its errors may quote.
    fn fit_to_show(&self, error: Error) -> Error {
        if self.cx.reads.includes_a_hidden_table() { concealed(error) } else { error }
    }

    /// Whether to plan again. Files that the failed attempt wrote are never described, and so never committed.
    pub fn may_retry_after(&mut self, error: &Error) -> bool {
        let is_loss = |cluster: &Cluster| cluster.drop_if_lost(error);
        if self.retries_left == 0 || !self.cx.engine.cluster.get().is_some_and(is_loss) {
            return false;
        }
        self.retries_left -= 1;
        self.cx.notify(Notice::new(format!("{error}, so the statement starts again without it")));
        if let Some(statement) = &self.cx.statement {
            statement.record.update(|summary| summary.error = None);
        }
        true
    }
}

impl<'a> From<&'a StatementContext> for skep_views::Context<'a> {
    fn from(cx: &'a StatementContext) -> Self {
        Self { catalog: &cx.catalog, functions: &cx.functions, storage: &cx.storage, authority: cx }
    }
}
