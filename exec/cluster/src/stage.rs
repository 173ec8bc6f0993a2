//! A part of a plan that workers run, as it is handed to datafusion-distributed.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion_common::{Result, internal_datafusion_err, internal_err};
use datafusion_distributed::{NetworkBoundary, NetworkCoalesceExec, NetworkShuffleExec, Stage as LibraryStage};
use datafusion_execution::TaskContext;
use datafusion_physical_plan::empty::EmptyExec;
use datafusion_physical_plan::repartition::RepartitionExec;
use datafusion_physical_plan::{ExecutionPlan, Partitioning};
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use serde::{Deserialize, Serialize};
use skep_operators::{Operator, Partitions, Step, Task};
use uuid::Uuid;

use crate::worker::Host;

/// A worker refuses a longer message. A million files take about this much.
pub(crate) const MOST_STAGE_BYTES: usize = 256 << 20;

/// Who takes a stage's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Destination {
    /// Each worker takes one partition of every task, and sees them as one.
    Workers,
    /// One process takes the one partition of every task, and sees them side by side.
    One,
}

/// What all stages of a statement have in common.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Brief {
    pub statement: u128,
    /// Task i of every stage runs on worker i.
    pub workers: Vec<String>,
    pub threads: usize,
    pub settings: Vec<(String, String)>,
    pub zone: String,
    pub clock: i128,
    pub user: String,
    pub database: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Stage {
    pub brief: Arc<Brief>,
    pub number: usize,
    pub destination: Destination,
    pub partitions: usize,
    pub schema: Vec<u8>,
    pub steps: Vec<u8>,
}

/// On the coordinator it only stands in the plan, above the boundaries that it reads.
impl Operator for Stage {
    fn open(self: Arc<Self>, _: Vec<Partitions>, _: Task) -> Result<Partitions> {
        internal_err!("stage {} was opened on the coordinator", self.number)
    }
}

impl Stage {
    /// The plan node through which a later stage reads this one.
    pub fn into_boundary(
        self,
        schema: SchemaRef,
        inputs: Vec<Arc<dyn ExecutionPlan>>,
        tasks: usize,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        // A boundary takes its shape from an example of its input.
        let example = Arc::new(EmptyExec::new(Arc::clone(&schema)));
        let boundary: Box<dyn NetworkBoundary> = match self.destination {
            Destination::One => Box::new(NetworkCoalesceExec::try_new(example, tasks, 1)?),
            Destination::Workers => {
                let example = RepartitionExec::try_new(example, Partitioning::Hash(Vec::new(), 1))?;
                Box::new(NetworkShuffleExec::try_new(Arc::new(example), tasks)?)
            }
        };
        let LibraryStage::Local(mut stage) = boundary.input_stage().clone() else {
            return internal_err!("a new stage is already on a worker");
        };
        let partitions = self.partitions;
        (stage.query_id, stage.num) = (Uuid::from_u128(self.brief.statement), self.number);
        stage.plan = Step::new("Stage", Arc::new(self), inputs, schema, partitions);
        Ok(boundary.with_input_stage(LibraryStage::Local(stage))?)
    }
}

/// Writes a stage on the coordinator, and makes a task of it on a worker.
#[derive(Debug)]
pub(crate) struct Codec(pub Option<Arc<Host>>);

impl PhysicalExtensionCodec for Codec {
    fn try_encode(
        &self,
        node: Arc<dyn ExecutionPlan>,
        bytes: &mut Vec<u8>,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        let stage = node.downcast_ref::<Step>().and_then(|step| step.operator().downcast_ref::<Stage>());
        let stage = stage.ok_or_else(|| internal_datafusion_err!("{} is not a stage", node.name()))?;
        *bytes = postcard::to_allocvec(stage).map_err(|cause| internal_datafusion_err!("{cause}"))?;
        Ok(())
    }

    fn try_decode(
        &self,
        bytes: &[u8],
        boundaries: &[Arc<dyn ExecutionPlan>],
        context: &TaskContext,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let host = self.0.as_ref().ok_or_else(|| internal_datafusion_err!("only a worker takes stages"))?;
        let stage = postcard::from_bytes(bytes).map_err(|cause| internal_datafusion_err!("{cause}"))?;
        host.accept(stage, boundaries.to_vec(), context).map_err(crate::failure::for_sending)
    }
}
