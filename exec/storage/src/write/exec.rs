//! The operator that writes rows to hidden files, and outputs their descriptions.

use std::fmt;
use std::sync::Arc;

use arrow::array::{RecordBatch, StringViewArray};
use arrow::datatypes::Schema;
use datafusion_common::DataFusionError;
use datafusion_common::tree_node::TreeNodeRecursion;
use datafusion_common_runtime::SpawnedTask;
use datafusion_execution::TaskContext;
use datafusion_execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion_physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion_physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, Partitioning, PlanProperties,
    SendableRecordBatchStream,
};
use futures::stream::{self, FuturesUnordered};
use futures::{TryFutureExt, TryStreamExt};
use itertools::Itertools;
use skep_common::{HiveType, Result};

use super::WriteTarget;
use super::router::Router;

/// Its input has the table's data columns, then its partition columns. For the fewest files, each bucket of a
/// partition should arrive in one input partition, in the table's order. Read its output with `NewFile::from_batches`.
#[derive(Clone, Debug)]
pub struct WriteExec {
    input: Arc<dyn ExecutionPlan>,
    target: Arc<WriteTarget>,
    properties: Arc<PlanProperties>,
}

impl WriteExec {
    pub fn new(input: Arc<dyn ExecutionPlan>, target: Arc<WriteTarget>) -> Self {
        let output = EquivalenceProperties::new(Arc::new(Schema::new([HiveType::String.field("file")])));
        let properties = PlanProperties::new(
            output,
            Partitioning::UnknownPartitioning(1),
            EmissionType::Final,
            Boundedness::Bounded,
        );
        Self { input, target, properties: Arc::new(properties) }
    }

    pub fn target(&self) -> &Arc<WriteTarget> {
        &self.target
    }

    async fn write_all(self, context: Arc<TaskContext>) -> Result<RecordBatch> {
        let mut tasks = FuturesUnordered::new();
        for partition in 0..self.input.output_partitioning().partition_count() {
            let memory = MemoryConsumer::new(format!("write to {}", self.target.table.name)).with_can_spill(true);
            let rows = self.input.execute(partition, context.clone())?;
            let task =
                SpawnedTask::spawn(write_stream(rows, self.target.clone(), memory.register(context.memory_pool())));
            tasks.push(async move { task.join_unwind().await?.map(|done| (partition, done)) });
        }
        let mut done = Vec::new();
        while let Some(finished) = tasks.try_next().await? {
            done.push(finished);
        }
        let mut all = Router::new(self.target.clone());
        for (_, (router, _memory)) in done.into_iter().sorted_by_key(|(partition, _)| *partition) {
            all.absorb(router)?;
        }
        while all.close_next()? {
            tokio::task::yield_now().await;
        }
        let descriptions: Vec<_> = all.finish()?.iter().map(serde_json::to_string).try_collect()?;
        Ok(RecordBatch::try_new(self.schema(), vec![Arc::new(StringViewArray::from(descriptions))])?)
    }
}

async fn write_stream(
    mut rows: SendableRecordBatchStream,
    target: Arc<WriteTarget>,
    memory: MemoryReservation,
) -> Result<(Router, MemoryReservation)> {
    let mut router = Router::new(target);
    while let Some(batch) = rows.try_next().await? {
        router.write(&batch)?;
        while memory.try_resize(router.memory()).is_err() && router.shed_memory()? {}
        tokio::task::coop::consume_budget().await;
    }
    router.close_files()?;
    memory.resize(router.memory());
    Ok((router, memory))
}

impl ExecutionPlan for WriteExec {
    fn name(&self) -> &'static str {
        "WriteExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.input]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> datafusion_common::Result<TreeNodeRecursion>,
    ) -> datafusion_common::Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> datafusion_common::Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self::new(children[0].clone(), self.target.clone())))
    }

    fn execute(&self, _: usize, context: Arc<TaskContext>) -> datafusion_common::Result<SendableRecordBatchStream> {
        let written = self.clone().write_all(context).map_err(|error| DataFusionError::External(error.boxed()));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), stream::once(written))))
    }
}

impl DisplayAs for WriteExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "WriteExec: {}", self.target.table.name)
    }
}
