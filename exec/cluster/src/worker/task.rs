//! One worker's part of one stage.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use datafusion_distributed::{DistributedTaskContext, TaskKey};
use datafusion_execution::TaskContext;
use datafusion_physical_plan::ExecutionPlan;
use futures::{StreamExt, stream};
use skep_common::{Error, Result};
use skep_driver::{Builder, OnWorker, Remote};
use skep_explain::Measurements;
use skep_operators::{Batches, Figures, Spool, Step, departing};
use skep_plan::physical::{Destination, Node, NodeId, Stage};
use skep_tables::{Supplier, TaskPosition};
use url::Url;
use uuid::Uuid;

use super::Host;
use super::statement::Statement;
use crate::control::News;
use crate::link::Links;
use crate::stage::{SentStage, earlier_stages};

pub(super) struct Task {
    sent: SentStage,
    boundaries: Vec<Arc<dyn ExecutionPlan>>,
    position: TaskPosition,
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

impl Task {
    pub fn new(
        sent: SentStage,
        boundaries: Vec<Arc<dyn ExecutionPlan>>,
        (index, url): (usize, Url),
        statement: Arc<Statement>,
    ) -> Self {
        let position = TaskPosition { index, count: sent.stage.tasks };
        Self { sent, boundaries, position, url, statement, plan: OnceLock::new() }
    }

    pub fn key(&self) -> TaskKey {
        let query_id = Uuid::from_u128(self.sent.statement);
        TaskKey { query_id, stage_id: self.sent.stage.number, task_number: self.position.index }
    }

    /// Once it has begun.
    pub fn figures(&self) -> Option<(Stage, Vec<(NodeId, Figures)>)> {
        Some((self.sent.stage, self.plan.get()?.as_ref().ok()?.measurements.figures()))
    }

    fn read_plan(&self, host: &Arc<Host>) -> Result<Plan> {
        let Statement { functions, storage, key_filters, context, shares, requests, spools } = &*self.statement;
        let head: Node = postcard::from_bytes(&self.sent.nodes)?;
        let earlier = earlier_stages(&head).into_iter().map(|node| node.id);
        let boundaries = Boundaries(earlier.zip(self.boundaries.iter().cloned()).collect());
        let measurements = Measurements::new(head.nodes().filter(|node| !boundaries.0.contains_key(&node.id)));
        let supplier = |scan| {
            let requests = Arc::clone(requests);
            Supplier { files: Arc::clone(&host.files), ask: Arc::new(move |demand| requests.ask(scan, demand)) }
        };
        let spools = spools.lock().clone();
        let builder = Builder {
            functions,
            storage,
            measurements: &measurements,
            key_filters,
            remote: Some(&boundaries),
            worker: Some(OnWorker { files: &host.files, position: self.position, shares, supplier: &supplier, spools }),
            checkpoints: None,
            spools: RefCell::default(),
            last_rounds: RefCell::default(),
            top_bounds: RefCell::default(),
        };
        let head = builder.step(&head)?;
        let links = Links { network: Arc::clone(&host.network), own: Some((self.url.clone(), host.service().clone())) };
        let place = DistributedTaskContext { task_index: self.position.index, task_count: self.position.count };
        let context = links.context(context, |config| Ok(config.with_extension(Arc::new(place))))?;
        Ok(Plan { head, context, measurements })
    }

    pub fn open(&self, partition: usize, host: &Arc<Host>) -> Result<Batches> {
        let Plan { head, context, .. } =
            self.plan.get_or_init(|| self.read_plan(host)).as_ref().map_err(Error::clone)?;
        let destination = self.sent.stage.destination;
        if let Destination::Spool { id, readers } = destination {
            self.statement.spools.lock().insert(id, Arc::new(Spool::for_readers(Arc::clone(head) as _, readers)));
            // The stages below it last for as long as this stream does.
            return Ok(stream::iter([Ok(News::Done.into_row(self.position.index)?)]).chain(stream::pending()).boxed());
        }
        let rows = head.execute(partition, Arc::clone(context))?.boxed();
        if destination == Destination::Workers && partition == self.position.index {
            return Ok(rows);
        }
        Ok(departing(rows, destination == Destination::Workers, Arc::clone(head.measured())))
    }

    /// Whether reading the partition only empties a shuffle's queue, for another worker.
    pub fn is_queued_for_another(&self, partition: usize) -> bool {
        self.sent.stage.destination == Destination::Workers
            && self.sent.partitions > 1
            && partition != self.position.index
    }
}

/// The rows of the earlier stages that a task reads, by the ids of their heads.
struct Boundaries(HashMap<NodeId, Arc<dyn ExecutionPlan>>);

impl Remote for Boundaries {
    fn rows_of(&self, node: &Node, _: &Builder) -> Result<Arc<dyn ExecutionPlan>> {
        self.0.get(&node.id).cloned().ok_or_else(|| Error::internal("a worker was sent an unknown stage"))
    }
}
