//! The workers of one statement.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use datafusion_distributed::{
    CompressionType, DistributedExec, DistributedExt, RouteTasksEvent, RouteTasksEventResponse, WorkUnitFeed,
};
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_plan::ExecutionPlan;
use itertools::Itertools;
use parking_lot::Mutex;
use skep_common::{Error, Result, SqlState};
use skep_driver::Builder;
use skep_explain::Measurements;
use skep_formats::StorageContext;
use skep_functions::FunctionContext;
use skep_operators::{Receive, Shares, Step};
use skep_plan::physical::{Destination, Node, Operator, Portable, Stage};
use tokio_util::task::AbortOnDropHandle;
use url::Url;
use uuid::Uuid;

use crate::Answering;
use crate::codec::Codec;
use crate::control::{ControlStage, NEWS_SCHEMA, StatementSettings};
use crate::link::Links;
use crate::network::{Network, is_loopback};
use crate::paces::Paces;
use crate::stage::{MOST_STAGE_BYTES, SentStage, boundary, cut, earlier_stages, feeds_a_spool};
use crate::supervisor::Supervisor;

/// The shares of a stage that has one task.
static ALL_FOR_ONE: LazyLock<Shares> = LazyLock::new(|| Shares::new(&[1.0]));

pub struct Team {
    network: Arc<Network>,
    paces: Arc<Paces>,
    /// The strongest first, since it runs the stages that have one task.
    workers: Vec<Url>,
    shares: Shares,
    statement: u128,
    compresses: bool,
    pub(crate) supervisor: Arc<Supervisor>,
    /// The stages that last as long as the statement and give news, by their numbers, until they are started: the
    /// control stage, and the sources of spools.
    standing: Mutex<BTreeMap<usize, (Stage, Arc<Step>)>>,
    /// These read those that have started. Dropping them ends the statement on every worker.
    listeners: tokio::sync::Mutex<Vec<AbortOnDropHandle<()>>>,
}

impl Team {
    /// No worker uses more than so many threads.
    pub fn new(
        Answering { network, workers, capacities, paces, .. }: Answering,
        threads: usize,
        context: &FunctionContext,
        storage: &Arc<StorageContext>,
        measurements: &Arc<Measurements>,
    ) -> Arc<Self> {
        let weighed = workers.into_iter().zip(capacities).map(|(worker, capacity)| {
            let weight = capacity.threads as f64 * paces.weight_of(&worker);
            (worker, weight)
        });
        let (workers, weights): (Vec<_>, Vec<_>) = weighed.sorted_by(|(_, a), (_, b)| b.total_cmp(a)).unzip();
        let statement = Uuid::new_v4().as_u128();
        let shares = Shares::new(&weights);
        let settings = StatementSettings {
            statement,
            workers: workers.iter().map(Url::to_string).collect(),
            weights,
            threads,
            settings: context.settings.changes(),
            zone: context.zone.to_string(),
            clock: context.clock.start(),
            user: context.user.clone(),
            database: context.database.clone(),
        };
        let (supervisor, orders) = Supervisor::new(workers.len(), storage, measurements);
        let control = ControlStage { settings: Arc::new(settings), orders: WorkUnitFeed::new(orders) };
        let control = Step::new("Control", Arc::new(control), Vec::new(), Arc::clone(&NEWS_SCHEMA), 1);
        let before_all = Stage { number: 0, tasks: workers.len(), destination: Destination::One };
        Arc::new(Self {
            compresses: context.settings.cluster.compress.unwrap_or(!workers.iter().all(is_loopback)),
            network,
            paces,
            workers,
            shares,
            statement,
            supervisor: Arc::new(supervisor),
            standing: Mutex::new(BTreeMap::from([(before_all.number, (before_all, control))])),
            listeners: tokio::sync::Mutex::default(),
        })
    }

    /// The rows of the stage that `head` ends.
    pub(crate) fn stage_rows(&self, head: &Node, builder: &Builder) -> Result<Arc<dyn ExecutionPlan>> {
        let (stage, plan) = self.prepare(head, builder)?;
        Ok(boundary(self.statement, stage, plan)?)
    }

    /// Gets a stage ready to send, with all that are below it.
    fn prepare(&self, head: &Node, builder: &Builder) -> Result<(Stage, Arc<Step>)> {
        let stage = head.kind.stage().ok_or_else(|| Error::internal(format!("a {} ends no stage", head.kind)))?;
        let mut inputs = Vec::new();
        for earlier in earlier_stages(head) {
            if feeds_a_spool(earlier) {
                let (stage, plan) = self.prepare(earlier, builder)?;
                self.standing.lock().insert(stage.number, (stage, plan));
            } else {
                inputs.push(self.stage_rows(earlier, builder)?);
            }
        }
        let own = cut(head);
        let shares = if stage.tasks == 1 { &ALL_FOR_ONE } else { &self.shares };
        for node in own.nodes() {
            if let Some(handout) = builder.handout(node, shares)? {
                self.supervisor.hand_out(node.id, handout);
            }
            if let Operator::Write { target: Portable::Made(target), .. } = &node.operator {
                target.open_to_workers()?;
            }
        }
        let nodes = postcard::to_allocvec(&own)?;
        if nodes.len() > MOST_STAGE_BYTES {
            return Err(Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, "a stage is too large to send to the workers")
                .with_hint("Raise skep.cluster.min.bytes, so that the server runs the statement."));
        }
        let (schema, partitions) =
            if feeds_a_spool(head) { (&*NEWS_SCHEMA, 1) } else { (&head.schema, head.partitions) };
        let workers = self.workers.iter().map(Url::to_string).collect();
        let sent =
            SentStage { statement: self.statement, workers, stage, partitions, schema: Arc::clone(schema), nodes };
        Ok((stage, Step::new("Stage", Arc::new(sent), inputs, Arc::clone(schema), partitions)))
    }

    /// Sends the stages below `root` to the workers, and gives its rows.
    pub(crate) async fn start(&self, root: Arc<Step>, context: &TaskContext) -> Result<SendableRecordBatchStream> {
        self.start_standing_stages(context).await?;
        self.run(root, context)
    }

    /// One after another, since a spool's source may read an earlier spool. If the caller is dropped, the next goes on.
    async fn start_standing_stages(&self, context: &TaskContext) -> Result<()> {
        let mut listeners = self.listeners.lock().await;
        loop {
            self.supervisor.all_done().await?;
            let Some((_, (stage, plan))) = self.standing.lock().pop_first() else { return Ok(()) };
            let of_each = boundary(self.statement, stage, plan)?;
            let of_all = Step::new("News", Arc::new(Receive), vec![of_each], Arc::clone(&NEWS_SCHEMA), 1);
            listeners.push(self.listen(of_all, context)?);
            self.supervisor.expect_done();
        }
    }

    /// On the network's threads, so that no worker waits for splits while the coordinator's operators are busy.
    fn listen(&self, news: Arc<Step>, context: &TaskContext) -> Result<AbortOnDropHandle<()>> {
        let _inside = self.network.threads().enter();
        Ok(AbortOnDropHandle::new(tokio::spawn(Arc::clone(&self.supervisor).listen(self.run(news, context)?))))
    }

    fn run(&self, root: Arc<Step>, context: &TaskContext) -> Result<SendableRecordBatchStream> {
        let workers = self.workers.clone();
        let route =
            move |stage: RouteTasksEvent| Some(Ok(RouteTasksEventResponse::new(workers[..stage.task_count].to_vec())));
        let context = Links { network: Arc::clone(&self.network), own: None }.context(context, |config| {
            config
                .with_distributed_user_codec(Codec::Coordinator)
                .with_distributed_route_tasks_handler(route)
                .with_distributed_work_unit_feed(|step: &Step| {
                    step.operator().downcast_ref::<ControlStage>().map(|stage| &stage.orders)
                })
                .with_distributed_compression(self.compresses.then_some(CompressionType::LZ4_FRAME))
        })?;
        Ok(DistributedExec::new(root).execute(0, context)?)
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        self.paces.learn(&self.workers, &self.supervisor.efforts());
    }
}
