//! An operator that is ready to run.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion_common::tree_node::TreeNodeRecursion;
use datafusion_common::{Result, internal_datafusion_err, internal_err};
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_expr::EquivalenceProperties;
use datafusion_physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties};
use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use skep_values::sizes::slices;

use crate::cooperate::cooperate;
use crate::{Batches, Expression, Gate, Metrics, Partitions, Task};

pub trait Operator: Any + fmt::Debug + Send + Sync {
    /// Gives `task.partitions` streams, without polling any input.
    fn open(self: Arc<Self>, inputs: Vec<Partitions>, task: Task) -> Result<Partitions>;
}

/// An operator over its inputs. It cuts whatever the operator gives into batches of the usual size.
///
/// Once all its partitions have been handed out it can be opened again, as those of a recursion's step are.
///
/// It claims no partitioning or order: the planner alone tracks those, because DataFusion would take any two
/// hash-partitioned inputs to match, also when one is in Hive's buckets.
pub struct Step {
    name: Arc<str>,
    operator: Arc<dyn Operator>,
    inputs: Vec<Arc<dyn ExecutionPlan>>,
    properties: Arc<PlanProperties>,
    metrics: Arc<Metrics>,
    /// The partitions that `execute` has yet to hand out.
    unclaimed: Mutex<Option<Vec<Option<Batches>>>>,
}

impl Step {
    pub fn new(
        name: &str,
        operator: Arc<dyn Operator>,
        inputs: Vec<Arc<dyn ExecutionPlan>>,
        schema: SchemaRef,
        partitions: usize,
    ) -> Arc<Self> {
        Self::measured_by(Arc::new(Metrics::new(partitions)), name, operator, inputs, schema)
    }

    /// It has as many partitions as the metrics count.
    pub fn measured_by(
        metrics: Arc<Metrics>,
        name: &str,
        operator: Arc<dyn Operator>,
        inputs: Vec<Arc<dyn ExecutionPlan>>,
        schema: SchemaRef,
    ) -> Arc<Self> {
        let properties = Arc::new(PlanProperties::new(
            EquivalenceProperties::new(schema),
            Partitioning::UnknownPartitioning(metrics.partitions()),
            EmissionType::Both,
            Boundedness::Bounded,
        ));
        Arc::new(Self { name: name.into(), operator, inputs, properties, metrics, unclaimed: Mutex::default() })
    }

    pub fn partitions(&self) -> usize {
        self.properties.partitioning.partition_count()
    }

    pub fn operator(&self) -> &dyn Any {
        self.operator.as_ref()
    }

    pub fn measured(&self) -> &Arc<Metrics> {
        &self.metrics
    }

    fn open(&self, context: Arc<TaskContext>) -> Result<Partitions> {
        let inputs = self.inputs.iter().map(|input| open_all(input.as_ref(), &context)).collect::<Result<_>>()?;
        let (name, metrics) = (Arc::clone(&self.name), Arc::clone(&self.metrics));
        let task = Task { name, schema: self.schema(), partitions: self.partitions(), context, metrics };
        Arc::clone(&self.operator).open(inputs, task)
    }
}

pub(crate) fn open_all(plan: &dyn ExecutionPlan, context: &Arc<TaskContext>) -> Result<Partitions> {
    let partitions = 0..plan.properties().partitioning.partition_count();
    partitions.map(|partition| Ok(plan.execute(partition, Arc::clone(context))?.boxed())).collect()
}

impl ExecutionPlan for Step {
    fn name(&self) -> &str {
        &self.name
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        self.inputs.iter().collect()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Expression) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        internal_err!("DataFusion's rules do not apply to {}", self.name)
    }

    fn with_new_children(self: Arc<Self>, inputs: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self {
            name: Arc::clone(&self.name),
            operator: Arc::clone(&self.operator),
            inputs,
            properties: Arc::clone(&self.properties),
            metrics: Arc::clone(&self.metrics),
            unclaimed: Mutex::default(),
        }))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let mut unclaimed = self.unclaimed.lock();
        let (pool, gate) = (Arc::clone(context.memory_pool()), Gate::of(&context));
        let partitions = match &mut *unclaimed {
            Some(partitions) => partitions,
            None => unclaimed.insert(self.open(context)?.into_iter().map(Some).collect()),
        };
        let claimed = partitions.get_mut(partition).and_then(Option::take);
        if partitions.iter().all(Option::is_none) {
            *unclaimed = None;
        }
        let batches = claimed.ok_or_else(|| internal_datafusion_err!("{} has no partition {partition}", self.name))?;
        let bounded = batches.map_ok(|batch| stream::iter(slices(&batch)).map(Ok)).try_flatten().boxed();
        let measured = Arc::clone(&self.metrics).measure(partition, bounded, pool);
        // Charged before each poll, a task's budget would run out on the way down a deep plan, every time.
        let yielding = measured.then(move |batch| {
            let gate = gate.clone();
            async move {
                cooperate().await;
                gate.pass().await;
                batch
            }
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), yielding)))
    }
}

impl DisplayAs for Step {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct(&self.name).field("operator", &self.operator).field("inputs", &self.inputs).finish()
    }
}
