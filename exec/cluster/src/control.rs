//! The control stage: one task on each worker, which lasts as long as the statement.
//!
//! The coordinator's orders reach it through datafusion-distributed's feed of work units, and its news comes back as
//! its rows. When the coordinator stops reading those, for whatever reason, the worker lets go of the statement.

use std::sync::{Arc, LazyLock};

use arrow::array::{AsArray, BinaryArray, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion_common::{internal_datafusion_err, internal_err};
use datafusion_distributed::{WorkUnitFeed, WorkUnitFeedProvider};
use datafusion_execution::TaskContext;
use futures::StreamExt;
use futures::channel::mpsc::UnboundedReceiver;
use futures::stream::BoxStream;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_common::Result;
use skep_formats::Observations;
use skep_operators::{Figures, Operator, Partitions, Task};
use skep_plan::physical::{NodeId, Stage};
use skep_tables::{Delivery, Demand};

pub(crate) static NEWS_SCHEMA: LazyLock<SchemaRef> =
    LazyLock::new(|| Arc::new(Schema::new(vec![Field::new("news", DataType::Binary, false)])));

/// What all stages of a statement have in common.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct StatementSettings {
    pub statement: u128,
    /// Task i of every stage runs on worker i.
    pub workers: Vec<String>,
    /// From these come the workers' shares.
    pub weights: Vec<f64>,
    /// A worker that has fewer uses those.
    pub threads: usize,
    pub settings: Vec<(String, String)>,
    pub zone: String,
    pub clock: i128,
    pub user: String,
    pub database: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Order {
    /// For a scan that has asked.
    Read(NodeId, Delivery),
    /// Send a report now, and then say that it is done.
    Report,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum News {
    /// The worker has set up the statement or a spool, or has sent the report that was ordered.
    Done,
    Wants(NodeId, Demand),
    Report(Report),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Report {
    /// Those that have begun.
    pub stages: Vec<(Stage, Vec<(NodeId, Figures)>)>,
    pub observations: Observations,
}

impl News {
    pub fn into_row(self, worker: usize) -> Result<RecordBatch> {
        let bytes = BinaryArray::from_iter_values([postcard::to_allocvec(&(worker, self))?]);
        Ok(RecordBatch::try_new(Arc::clone(&NEWS_SCHEMA), vec![Arc::new(bytes)])?)
    }

    /// Each with the number of its worker.
    pub fn of_rows(rows: &RecordBatch) -> Result<Vec<(usize, Self)>> {
        rows.column(0).as_binary::<i32>().iter().flatten().map(|bytes| Ok(postcard::from_bytes(bytes)?)).collect()
    }
}

/// The encoded orders for each worker.
#[derive(Debug)]
pub(crate) struct Orders(pub Mutex<Vec<Option<UnboundedReceiver<Vec<u8>>>>>);

impl WorkUnitFeedProvider for Orders {
    type WorkUnit = Vec<u8>;

    fn feed(
        &self,
        worker: usize,
        _: Arc<TaskContext>,
    ) -> datafusion_common::Result<BoxStream<'static, datafusion_common::Result<Vec<u8>>>> {
        let orders = self.0.lock().get_mut(worker).and_then(Option::take);
        Ok(orders.ok_or_else(|| internal_datafusion_err!("no orders for worker {worker}"))?.map(Ok).boxed())
    }
}

#[derive(Debug)]
pub(crate) struct ControlStage {
    pub settings: Arc<StatementSettings>,
    pub orders: WorkUnitFeed<Orders>,
}

/// On the coordinator it only stands in the plan.
impl Operator for ControlStage {
    fn open(self: Arc<Self>, _: Vec<Partitions>, _: Task) -> datafusion_common::Result<Partitions> {
        internal_err!("the control stage was opened on the coordinator")
    }
}
