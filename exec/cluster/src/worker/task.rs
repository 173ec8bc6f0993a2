//! One worker's part of one stage.

use std::cell::RefCell;
use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock, Weak};

use arrow::array::RecordBatch;
use datafusion_distributed::{DistributedTaskContext, TaskKey};
use datafusion_execution::TaskContext;
use datafusion_physical_plan::ExecutionPlan;
use datafusion_physical_plan::stream::RecordBatchReceiverStreamBuilder;
use futures::{FutureExt, StreamExt, TryStreamExt, future, stream};
use skep_common::{Error, Result};
use skep_driver::{Builder, Remote};
use skep_explain::Measurements;
use skep_operators::{Batches, Operator, Partitions, Step, departing};
use skep_plan::physical::{Destination, Node, NodeId};
use skep_tables::Share;
use tokio::sync::mpsc::Sender;
use url::Url;
use uuid::Uuid;

use super::Host;
use super::lease::{Ending, Statement};
use crate::failure::{for_sending, lost};
use crate::link::Links;
use crate::report::StageReport;
use crate::stage::{SentStage, earlier_stages};

pub(super) struct Task {
    sent: SentStage,
    boundaries: Vec<Arc<dyn ExecutionPlan>>,
    share: Share,
    /// This worker, as the others know it.
    url: Url,
    statement: Arc<Statement>,
    /// It is read when its rows are first asked for, on a thread that may take its time.
    plan: OnceLock<Result<Plan>>,
}

struct Plan {
    head: Arc<Step>,
    context: Arc<TaskContext>,
    measurements: Measurements,
}

/// What datafusion-distributed holds of a task. It lets go late, so the lease alone owns the task.
struct Served {
    host: Arc<Host>,
    task: Weak<Task>,
    url: Url,
    ending: Arc<Ending>,
}

impl Host {
    pub fn accept(
        self: &Arc<Self>,
        sent: SentStage,
        boundaries: Vec<Arc<dyn ExecutionPlan>>,
        context: &TaskContext,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let place = context.session_config().get_extension::<DistributedTaskContext>();
        let share = place.map_or(Share::WHOLE, |place| Share { index: place.task_index, count: place.task_count });
        let url = Url::parse(sent.brief.workers.get(share.index).map_or("", String::as_str))?;
        let lease = self.leases.get(&sent.brief.statement).map(|lease| Arc::clone(&lease));
        let lease = lease.ok_or_else(|| abandoned(&url))?;
        let schema = Arc::clone(&sent.schema);
        let partitions = sent.partitions;
        let statement = lease.statement(&sent.brief, self)?;
        let task = Arc::new(Task { sent, boundaries, share, url: url.clone(), statement, plan: OnceLock::new() });
        let served =
            Served { host: Arc::clone(self), task: Arc::downgrade(&task), url, ending: Arc::clone(&lease.ending) };
        lease.tasks.lock().push(task);
        Ok(Step::new("Stage", Arc::new(served), Vec::new(), schema, partitions))
    }
}

impl Task {
    pub fn key(&self) -> TaskKey {
        let query_id = Uuid::from_u128(self.sent.brief.statement);
        TaskKey { query_id, stage_id: self.sent.stage.number, task_number: self.share.index }
    }

    pub fn report(&self) -> Option<StageReport> {
        Some(StageReport { stage: self.sent.stage, figures: self.plan.get()?.as_ref().ok()?.measurements.figures() })
    }

    fn read_plan(&self, host: &Arc<Host>) -> Result<Plan> {
        let (Statement { functions, storage, key_filters, context }, share) = (&*self.statement, self.share);
        let head: Node = postcard::from_bytes(&self.sent.nodes)?;
        let earlier = earlier_stages(&head).into_iter().map(|node| node.id);
        let boundaries = Boundaries(earlier.zip(self.boundaries.iter().cloned()).collect());
        let measurements = Measurements::new(head.nodes().filter(|node| !boundaries.0.contains_key(&node.id)));
        let builder = Builder {
            functions,
            storage,
            measurements: &measurements,
            key_filters,
            remote: Some(&boundaries),
            worker: Some((&*host.files, share)),
            checkpoints: None,
            spools: RefCell::default(),
            last_rounds: RefCell::default(),
            top_bounds: RefCell::default(),
        };
        let head = builder.step(&head)?;
        let links = Links { network: Arc::clone(&host.network), own: Some((self.url.clone(), host.service().clone())) };
        let place = DistributedTaskContext { task_index: share.index, task_count: share.count };
        Ok(Plan {
            head,
            context: links.context(context, |config| Ok(config.with_extension(Arc::new(place))))?,
            measurements,
        })
    }

    fn open(&self, partition: usize, host: &Arc<Host>) -> Result<Batches> {
        let Plan { head, context, .. } =
            self.plan.get_or_init(|| self.read_plan(host)).as_ref().map_err(Error::clone)?;
        let rows = head.execute(partition, Arc::clone(context))?.boxed();
        Ok(match self.sent.stage.destination {
            Destination::Workers if partition == self.share.index => rows,
            destination => departing(rows, destination == Destination::Workers, Arc::clone(head.measured())),
        })
    }

    /// Whether reading the partition only empties a shuffle's queue, for another worker.
    fn is_queued_for_another(&self, partition: usize) -> bool {
        self.sent.stage.destination == Destination::Workers && self.sent.partitions > 1 && partition != self.share.index
    }
}

/// The rows of the earlier stages that a task reads, by the ids of their heads.
struct Boundaries(HashMap<NodeId, Arc<dyn ExecutionPlan>>);

impl Remote for Boundaries {
    fn rows_of(&self, node: &Node, _: &Builder) -> Result<Arc<dyn ExecutionPlan>> {
        self.0.get(&node.id).cloned().ok_or_else(|| Error::internal("a worker was sent an unknown stage"))
    }
}

impl Operator for Served {
    fn open(self: Arc<Self>, _: Vec<Partitions>, task: skep_operators::Task) -> datafusion_common::Result<Partitions> {
        let rows = |partition| {
            let (served, schema) = (Arc::clone(&self), Arc::clone(&task.schema));
            let start = future::lazy(move |_| {
                let mut rows = RecordBatchReceiverStreamBuilder::new(schema, 1);
                // Behind the operators' long turns, the queue would drain so slowly that its reader stood idle.
                let is_light = served.task.upgrade().is_some_and(|task| task.is_queued_for_another(partition));
                let threads = if is_light { served.host.network.threads() } else { served.host.operators.handle() };
                let sending = Arc::clone(&served).run(partition, rows.tx());
                rows.spawn_on(sending.map(|outcome| outcome.map_err(for_sending)), threads);
                rows.build()
            });
            start.flatten_stream().boxed()
        };
        Ok((0..task.partitions).map(rows).collect())
    }
}

impl Served {
    /// Unless all rows were sent it fails, even in a panic: a stream that just ended would pass for whole.
    async fn run(
        self: Arc<Self>,
        partition: usize,
        output: Sender<datafusion_common::Result<RecordBatch>>,
    ) -> Result<()> {
        let send_all = async {
            let task = self.task.upgrade().ok_or_else(|| abandoned(&self.url))?;
            let host = Arc::clone(&self.host);
            let operators = self.host.operators.handle();
            let mut rows = operators.spawn(async move { task.open(partition, &host) }).await??;
            // Whichever thread polls, the tasks that operators start go to theirs.
            let mut rows = stream::poll_fn(|waker| {
                let _inside = operators.enter();
                rows.poll_next_unpin(waker)
            });
            while let Some(batch) = rows.try_next().await? {
                if output.send(Ok(batch)).await.is_err() {
                    break;
                }
            }
            Ok(())
        };
        match self.ending.signal.run_until_cancelled(AssertUnwindSafe(send_all).catch_unwind()).await {
            Some(Ok(outcome)) => outcome,
            Some(Err(_)) => Err(Error::internal("a panic on a worker")),
            None => Err(self.ending.verdict.get().cloned().unwrap_or_else(|| abandoned(&self.url))),
        }
    }
}

impl std::fmt::Debug for Served {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Served")
    }
}

fn abandoned(worker: &Url) -> Error {
    lost(worker, "its connection to the coordinator broke")
}
