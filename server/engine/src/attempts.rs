//! Plans and starts a statement, and again if a worker is lost or an estimate proves wrong before any row has gone out.

use std::cell::RefCell;
use std::sync::Arc;

use datafusion_execution::TaskContext;
use datafusion_expr::LogicalPlan;
use datafusion_physical_plan::ExecutionPlan;
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use skep_cluster::{Answering, Claim, Cluster, Coordinator, Losses, Team};
use skep_common::{Error, Notice, Result, SqlState};
use skep_driver::{Builder, KeyFilters};
use skep_explain::{Explained, Measurements};
use skep_operators::checkpoint::{Checkpoints, Kept, Surprise};
use skep_operators::concealed;
use skep_optimizer::{Draft, Environment, Goal, Progress, Workers};
use skep_plan::physical::{Capacity, PhysicalPlan};
use skep_tables::WriteTarget;
use skep_views::plan_with_views;
use tokio::sync::OwnedSemaphorePermit;

use crate::StatementContext;
use crate::learner::{Learner, observed};
use crate::workload::{NumberedBatch, execute};

/// A plan, and the table that its rows are written to, if any.
pub type RowsAndTarget = (LogicalPlan, Option<Arc<WriteTarget>>);

pub struct Attempts<'a> {
    cx: &'a StatementContext,
    goals: Vec<Goal>,
    retries_left: usize,
    /// The workers for which the latest plan was made.
    workers: Option<Answering>,
    /// On the workers of the plan that was started last.
    claim: Option<Arc<Claim>>,
    losses: Losses,
    /// That of the latest plan.
    draft: Option<Box<Draft>>,
}

/// The operators of a plan, which run once.
pub(crate) struct Operators {
    pub outputs: Vec<Arc<dyn ExecutionPlan>>,
    pub context: Arc<TaskContext>,
    pub explained: Explained,
    /// In the queue, if an earlier plan of the statement had one.
    pub slot: Option<OwnedSemaphorePermit>,
    pub learner: Option<Learner>,
}

/// What a plan takes over from the one that it replaces.
#[derive(Default)]
struct Inherited {
    kept: Kept,
    slot: Option<OwnedSemaphorePermit>,
    run: Option<(Arc<TaskContext>, Arc<Measurements>)>,
}

/// A plan that will not change any more.
pub struct Started {
    pub batches: BoxStream<'static, Result<NumberedBatch>>,
    pub explained: Explained,
}

impl<'a> Attempts<'a> {
    pub fn new(cx: &'a StatementContext, outputs: Vec<RowsAndTarget>) -> Self {
        let goals = outputs.into_iter().map(|(rows, target)| Goal { rows, target }).collect();
        Self {
            cx,
            goals,
            workers: None,
            claim: None,
            losses: Losses::default(),
            draft: None,
            retries_left: cx.engine.cluster.get().map_or(0, Cluster::size),
        }
    }

    pub fn plan(&mut self) -> Result<PhysicalPlan> {
        let answering = self.cluster().map(|cluster| {
            if self.is_serial() {
                return Err("a stateful Java function must see all rows, in their order".into());
            }
            cluster.answering(&self.losses)
        });
        let workers = match &answering {
            None => Workers::None,
            Some(Err(reason)) => Workers::Unavailable(reason.clone()),
            Some(Ok(answering)) => Workers::Available {
                count: answering.count(),
                each: answering.capacity,
                hindrance: Box::new(skep_cluster::hindrance(answering)),
            },
        };
        self.workers = answering.and_then(Result::ok);
        let goals = if self.retries_left == 0 { std::mem::take(&mut self.goals) } else { self.goals.clone() };
        let environment = self.environment(workers);
        // The plan that is made last is the one that is taken.
        plan_with_views(self.cx.into(), goals, &environment, |goals| {
            let (plan, draft) = skep_optimizer::plan(goals, &environment).map_err(|error| self.fit_to_show(error))?;
            self.draft = draft.map(Box::new);
            Ok(plan)
        })
    }

    /// `None` if the server has no workers.
    fn cluster(&self) -> Option<&'a Cluster> {
        self.cx.engine.cluster.get().filter(|cluster| cluster.size() > 0)
    }

    /// One object of a stateful class is to see all rows, once and in their order.
    fn is_serial(&self) -> bool {
        self.cx.functions.java.as_ref().is_some_and(|java| java.has_stateful_function())
    }

    fn environment(&self, workers: Workers) -> Environment<'a> {
        let (cx, resources) = (self.cx, self.cx.resources());
        let threads = if self.is_serial() { 1 } else { resources.threads() };
        Environment {
            context: &cx.functions,
            view: cx.view(),
            storage: &cx.storage,
            server: Capacity { threads, memory: resources.query_memory(None) },
            workers,
            lessons: (cx.settings().planner.replanning && !self.is_serial()).then_some(&cx.engine.lessons),
        }
    }

    /// Runs the latest plan. If a checkpoint or a lost worker may yet change that, it waits for the first rows.
    pub fn start(&mut self, plan: PhysicalPlan) -> impl Future<Output = Result<Started>> {
        // Or its state would be part of every statement's, which each session copies on its stack.
        Box::pin(self.run_until_settled(plan))
    }

    async fn run_until_settled(&mut self, mut plan: PhysicalPlan) -> Result<Started> {
        let mut inherited = Inherited::default();
        loop {
            let count = self.draft.as_deref().map_or(0, Draft::checkpoints_to_heed);
            let (checkpoints, mut surprises) = Checkpoints::new(count, inherited.kept.clone());
            let (operators, measurements) = self.build(&plan, &checkpoints, inherited)?;
            let (explained, context) = (operators.explained.clone(), Arc::clone(&operators.context));
            let mut running = execute(self.cx, operators);
            if count == 0 && !plan.has_stages() {
                return Ok(Started { batches: running.boxed(), explained });
            }
            // The old plan stays paused until it is dropped.
            let (revised, kept, _pause) = loop {
                let surprise = tokio::select! {
                    biased;
                    first = running.next() => {
                        checkpoints.close();
                        let batches = stream::iter(first.transpose()?.map(Ok)).chain(running.fuse()).boxed();
                        return Ok(Started { batches, explained });
                    }
                    Some(surprise) = surprises.recv() => surprise,
                };
                if let Some(kept) = checkpoints.kept()
                    && let Some(revised) = self.revise(&plan, &surprise, &kept, &measurements)?
                {
                    break (revised, kept, surprise);
                }
                if self.draft.as_ref().is_none_or(|draft| draft.checkpoints_to_heed() == 0) {
                    checkpoints.close();
                }
            };
            inherited = Inherited { kept, slot: running.into_slot(), run: Some((context, measurements)) };
            plan = revised;
        }
    }

    fn revise(
        &mut self,
        plan: &PhysicalPlan,
        surprise: &Surprise,
        kept: &Kept,
        measurements: &Measurements,
    ) -> Result<Option<PhysicalPlan>> {
        let workers = match self.cluster() {
            Some(_) => Workers::Unavailable("it was planned again while it ran on this server".into()),
            None => Workers::None,
        };
        let environment = self.environment(workers);
        let Some(draft) = &mut self.draft else { return Ok(None) };
        let progress = Progress {
            surprise: surprise.checkpoint,
            is_kept: &|checkpoint| kept.contains_key(&checkpoint),
            observe: &|node| observed(measurements, node),
        };
        // The running plan is right, so a statement need not fail for want of a better one.
        draft.revise(plan, &progress, &environment).or_else(|error| {
            debug_assert!(error.state() != SqlState::INTERNAL_ERROR, "{error}");
            tracing::warn!(sqlstate = %error.state(), "a statement could not be planned again");
            environment.context.cancel.check().map(|()| None)
        })
    }

    fn build(
        &mut self,
        plan: &PhysicalPlan,
        checkpoints: &Arc<Checkpoints>,
        Inherited { kept, slot, run }: Inherited,
    ) -> Result<(Operators, Arc<Measurements>)> {
        let (cx, resources) = (self.cx, self.cx.resources());
        let Capacity { threads, memory } = plan.capacity;
        let measurements = Measurements::new(plan.nodes());
        let (context, measurements) = match run {
            Some((context, earlier)) => (resources.next_task_context(&context, threads), measurements.after(&earlier)),
            None => (resources.task_context(resources.query_memory(Some(memory)), threads), measurements),
        };
        let measurements = Arc::new(measurements);
        let team = |workers| Coordinator(Team::new(workers, threads, &cx.functions, &cx.storage, &measurements));
        let workers = self.workers.take().filter(|_| plan.has_stages());
        self.claim = workers.as_ref().map(|workers| Arc::clone(&workers.claim));
        if let Some(statement) = &cx.statement {
            statement.workers.lock().clone_from(&self.claim);
        }
        let coordinator = workers.map(team);
        let builder = Builder {
            functions: &cx.functions,
            storage: &cx.storage,
            measurements: &measurements,
            key_filters: &KeyFilters::default(),
            remote: coordinator.as_ref().map(|coordinator| coordinator as _),
            worker: None,
            checkpoints: Some((checkpoints, &kept)),
            spools: RefCell::default(),
            last_rounds: RefCell::default(),
            top_bounds: RefCell::default(),
        };
        let outputs: Result<_> = plan.outputs.iter().map(|output| builder.rows_of(output)).collect();
        let learner = self.draft.as_ref().map(|draft| Learner {
            observation: Some(draft.observation(plan)),
            measurements: Arc::clone(&measurements),
            engine: Arc::clone(&cx.engine),
        });
        let outputs = outputs.map_err(|error| self.fit_to_show(error))?;
        let explained = Explained::new(plan, &measurements);
        Ok((Operators { outputs, context, explained, slot, learner }, measurements))
    }

    /// Planning reads the names of partitions and the footers of files, which its errors may quote.
    fn fit_to_show(&self, error: Error) -> Error {
        if self.cx.reads.includes_a_hidden_table() { concealed(error) } else { error }
    }

    /// Whether to plan again. Files that the failed attempt wrote are never described, and so never committed.
    pub fn may_retry_after(&mut self, error: &Error) -> bool {
        let (Some(cluster), Some(claim)) = (self.cx.engine.cluster.get(), &self.claim) else { return false };
        let loss = cluster.note_loss(error, claim, &mut self.losses);
        // The server keeps a copy of each file that a commit replaces, but workers may not reach it. The next plan
        // reads the new files, or under REPEATABLE READ that copy, on the server.
        let is_replaced_file = error.state() == SqlState::SERIALIZATION_FAILURE;
        if self.retries_left == 0 || loss.is_none() && !is_replaced_file {
            return false;
        }
        self.retries_left -= 1;
        if let Some(loss) = loss {
            self.cx.notify(Notice::new(format!("{loss}, so the statement starts again without it")));
        }
        if let Some(statement) = &self.cx.statement {
            statement.record.forget_error();
        }
        true
    }
}

impl<'a> From<&'a StatementContext> for skep_views::Context<'a> {
    fn from(cx: &'a StatementContext) -> Self {
        Self { catalog: &cx.catalog, functions: &cx.functions, storage: &cx.storage, authority: cx }
    }
}
