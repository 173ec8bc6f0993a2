//! A part of a plan that workers run, as it is handed to datafusion-distributed.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion_common::{Result, internal_err};
use datafusion_distributed::{NetworkBoundary, NetworkCoalesceExec, NetworkShuffleExec, Stage as LibraryStage};
use datafusion_physical_plan::empty::EmptyExec;
use datafusion_physical_plan::repartition::RepartitionExec;
use datafusion_physical_plan::{ExecutionPlan, Partitioning};
use serde::{Deserialize, Serialize};
use skep_functions::ipc;
use skep_operators::{Operator, Partitions, Step, Task};
use skep_plan::physical::{Destination, Node, Notes, Stage};
use uuid::Uuid;

/// A worker refuses a longer message.
pub(crate) const MOST_STAGE_BYTES: usize = 256 << 20;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct SentStage {
    pub statement: u128,
    /// The address of the worker that runs each of its tasks, so that one whose lease has ended can still name itself.
    pub workers: Vec<String>,
    pub stage: Stage,
    /// What it gives to datafusion-distributed: its rows, or for a spool the news that it is set up.
    pub partitions: usize,
    #[serde(with = "ipc")]
    pub schema: SchemaRef,
    /// Its nodes, which the worker reads on a thread that may take its time.
    pub nodes: Vec<u8>,
}

/// On the coordinator it only stands in the plan, above the boundaries that it reads.
impl Operator for SentStage {
    fn open(self: Arc<Self>, _: Vec<Partitions>, _: Task) -> Result<Partitions> {
        internal_err!("stage {} was opened on the coordinator", self.stage.number)
    }
}

/// The plan node through which a later stage, or the coordinator, reads what `plan` gives on the workers.
pub(crate) fn boundary(statement: u128, stage: Stage, plan: Arc<Step>) -> Result<Arc<dyn ExecutionPlan>> {
    let boundary: Box<dyn NetworkBoundary> = if stage.destination == Destination::Workers {
        // The library makes this kind only over its own shuffle, which knows no buckets, hot keys or shares.
        let example = Arc::new(EmptyExec::new(plan.schema()));
        let example = RepartitionExec::try_new(example, Partitioning::Hash(Vec::new(), 1))?;
        Box::new(NetworkShuffleExec::try_new(Arc::new(example), stage.tasks)?)
    } else {
        Box::new(NetworkCoalesceExec::try_new(Arc::clone(&plan) as _, stage.tasks, 1)?)
    };
    let LibraryStage::Local(mut local) = boundary.input_stage().clone() else {
        return internal_err!("a new stage is already on a worker");
    };
    (local.query_id, local.num, local.plan) = (Uuid::from_u128(statement), stage.number, plan);
    Ok(boundary.with_input_stage(LibraryStage::Local(local))?)
}

pub(crate) fn feeds_a_spool(node: &Node) -> bool {
    node.kind.stage().is_some_and(|stage| matches!(stage.destination, Destination::Spool { .. }))
}

/// The nodes of one stage. The head of each earlier stage that it reads keeps its place, and loses its inputs. That of
/// a spool's source goes, since the worker finds the spool by its id.
pub(crate) fn cut(node: &Node) -> Node {
    let input = |input: &Node| if input.kind.stage().is_some() { with_inputs(input, Vec::new()) } else { cut(input) };
    with_inputs(node, node.inputs.iter().filter(|input| !feeds_a_spool(input)).map(input).collect())
}

fn with_inputs(node: &Node, inputs: Vec<Node>) -> Node {
    let (operator, schema) = (node.operator.clone(), Arc::clone(&node.schema));
    Node { inputs, operator, schema, notes: Notes::default(), ..*node }
}

/// The heads of the stages right below this one, in the order in which their rows travel beside it.
pub(crate) fn earlier_stages(node: &Node) -> Vec<&Node> {
    node.inputs
        .iter()
        .flat_map(|input| if input.kind.stage().is_some() { vec![input] } else { earlier_stages(input) })
        .collect()
}
