//! The one operator that reads tables.

use std::fmt;
use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatch;
use arrow::compute::{BatchCoalescer, SortOptions};
use arrow::datatypes::{Schema, SchemaRef};
use datafusion_common::DataFusionError;
use datafusion_common::tree_node::TreeNodeRecursion;
use datafusion_execution::TaskContext;
use datafusion_execution::memory_pool::MemoryConsumer;
use datafusion_physical_expr::expressions::Column;
use datafusion_physical_expr::{EquivalenceProperties, LexOrdering, PhysicalExpr, PhysicalSortExpr};
use datafusion_physical_plan::coop::cooperative;
use datafusion_physical_plan::execution_plan::{Boundedness, EmissionType, SchedulingType};
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties, SendableRecordBatchStream,
};
use futures::future::{BoxFuture, Shared};
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt, future};
use itertools::Itertools;
use skep_common::{BATCH_BYTES, BATCH_ROWS, Error, Result};
use skep_operators::Shares;
use skep_values::sizes::batch_bytes;

use super::merge::merged;
use super::scan_work::{Splits, Work, WorkPlanner};
use super::split_queue::{Progress, SplitCursor, SplitQueue};
use super::splits::{Split, partition_of};
use super::{Arrangement, Handout, ReadPlan, Scan, scan_schema};

#[derive(Clone)]
pub struct ScanExec {
    scan: Arc<Scan>,
    properties: Arc<PlanProperties>,
    planner: Arc<WorkPlanner>,
    work: Arc<OnceLock<PlannedWork>>,
}

/// The partition that is polled first starts it, and all wait for it.
type PlannedWork = Shared<BoxFuture<'static, Result<Arc<Work>>>>;

impl ScanExec {
    pub fn try_new(scan: Scan) -> Result<Self> {
        let source = scan_schema(&scan.snapshot.table);
        let fields = scan.projection.iter().map(|(index, name)| source.field(*index).clone().with_name(name));
        let partitions = scan.arrangement.partitions();
        if partitions == 0 {
            return Err(Error::internal("a scan with no partitions"));
        }
        let schema = Arc::new(Schema::new(fields.collect_vec()));
        let properties = PlanProperties::new(
            EquivalenceProperties::new(Arc::clone(&schema)),
            Partitioning::UnknownPartitioning(partitions),
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        let properties = Arc::new(properties.with_scheduling_type(SchedulingType::Cooperative));
        let scan = Arc::new(scan);
        let planner = Arc::new(WorkPlanner::new(Arc::clone(&scan), schema));
        Ok(Self { scan, properties, planner, work: Arc::default() })
    }

    /// Starts fetching the first splits of remote files, so that a chain of joins does not wait once for each table.
    pub fn fetch_early(&self) {
        self.planner.fetch_early();
    }

    /// The scan's splits, for workers to read instead of this process.
    pub fn handout(&self, shares: Shares) -> Result<Handout> {
        self.planner.handout(shares)
    }

    async fn open(&self, partition: usize, context: &Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let work = self.work.get_or_init(|| Arc::clone(&self.planner).plan().boxed().shared()).clone().await?;
        let plan = &work.plan;
        plan.removed.count_in(context.memory_pool());
        let all = match &work.splits {
            Splits::Queued(queue) => return Ok(self.read(plan, Arc::clone(queue), context)),
            Splits::Listed(all) => all,
        };
        let is_here = |(file, _): &&Split| partition_of(file, self.scan.arrangement.partitions()) == partition;
        let splits = all.iter().filter(is_here).cloned().collect_vec();
        let merges = matches!(self.scan.arrangement, Arrangement::Buckets { merge_sorted: true, .. });
        let Some(order) = self.merge_order().filter(|_| merges && splits.len() > 1) else {
            return Ok(self.read(plan, self.planner.queue(plan, splits, 1, None), context));
        };
        let file =
            |split: Split| (split.0.length, self.read(plan, self.planner.queue(plan, vec![split], 0, None), context));
        Ok(merged(splits.into_iter().map(file).collect(), order, context)?)
    }

    fn merge_order(&self) -> Option<LexOrdering> {
        let Scan { snapshot, projection, .. } = &*self.scan;
        LexOrdering::new(snapshot.layout().sort.iter().map_while(|key| {
            let index = snapshot.table.storage.column_index(&key.name)?;
            let (position, (_, name)) = projection.iter().find_position(|(column, _)| *column == index)?;
            Some(PhysicalSortExpr::new(
                Arc::new(Column::new(name, position)),
                SortOptions::new(key.descending, key.nulls_first()),
            ))
        }))
    }

    /// Decodes on the polling thread, and yields between batches even if no row passes.
    fn read(&self, plan: &ReadPlan, queue: Arc<SplitQueue>, context: &TaskContext) -> SendableRecordBatchStream {
        let is_awaited = self.scan.limit.is_some() || self.scan.top_bound.is_some();
        let gathers = plan.filters_rows() && !is_awaited && !self.scan.projection.is_empty();
        let memory = MemoryConsumer::new("Table Scan").register(context.memory_pool());
        let state =
            (SplitCursor::new(queue, self.scan.metrics.clone(), memory), self.scan.snapshot.context.cancel.clone());
        let batches = stream::try_unfold(state, |(mut cursor, cancel)| async move {
            loop {
                match cancel.during(|| cursor.advance())? {
                    Progress::Batch(batch) => return Ok(Some((batch, (cursor, cancel)))),
                    Progress::Waiting(fetch) => fetch.arrival().await,
                    Progress::Starved(answer) => drop(answer.await?),
                    Progress::Done => return Ok(None),
                }
            }
        });
        let batches = if gathers { gather_small_batches(batches.boxed(), self.schema()) } else { batches.boxed() };
        let batches = batches.map_err(|error| DataFusionError::External(error.boxed()));
        let yielding = cooperative(RecordBatchStreamAdapter::new(self.schema(), batches));
        Box::pin(RecordBatchStreamAdapter::new(
            self.schema(),
            yielding.try_filter(|batch| future::ready(batch.num_rows() > 0)),
        ))
    }
}

type Batches = BoxStream<'static, Result<RecordBatch>>;

/// Gives an empty batch whenever no full one is ready.
fn gather_small_batches(input: Batches, schema: SchemaRef) -> Batches {
    let gathered = BatchCoalescer::new(schema, BATCH_ROWS).with_biggest_coalesce_batch_size(Some(BATCH_ROWS / 8));
    let batches = stream::try_unfold((input.fuse(), gathered, 0), |(mut input, mut gathered, mut bytes)| async move {
        if !gathered.has_completed_batch() {
            let Some(batch) = input.try_next().await? else {
                gathered.finish_buffered_batch()?;
                return Ok(gathered.next_completed_batch().map(|last| (last, (input, gathered, 0))));
            };
            // A larger batch is not gathered.
            bytes += if batch.num_rows() <= BATCH_ROWS / 8 || !gathered.is_empty() { batch_bytes(&batch) } else { 0 };
            gathered.push_batch(batch)?;
            if bytes >= BATCH_BYTES {
                gathered.finish_buffered_batch()?;
            }
            if gathered.has_completed_batch() {
                bytes = 0;
            }
        }
        let batch = gathered.next_completed_batch().unwrap_or_else(|| RecordBatch::new_empty(gathered.schema()));
        Ok(Some((batch, (input, gathered, bytes))))
    });
    batches.boxed()
}

impl ExecutionPlan for ScanExec {
    fn name(&self) -> &'static str {
        "ScanExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> datafusion_common::Result<TreeNodeRecursion>,
    ) -> datafusion_common::Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        _: Vec<Arc<dyn ExecutionPlan>>,
    ) -> datafusion_common::Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> datafusion_common::Result<SendableRecordBatchStream> {
        let scan = self.clone();
        let opened = async move {
            scan.open(partition, &context).await.map_err(|error| DataFusionError::External(error.boxed()))
        };
        let state = (Box::pin(stream::once(opened).try_flatten()), self.scan.limit.unwrap_or(usize::MAX));
        let limited = stream::try_unfold(state, |(mut batches, wanted)| async move {
            let batch = if wanted == 0 { None } else { batches.try_next().await? };
            Ok(batch.map(|batch| batch.slice(0, batch.num_rows().min(wanted))).map(|batch| {
                let left = wanted - batch.num_rows();
                (batch, (batches, left))
            }))
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), limited)))
    }
}

impl DisplayAs for ScanExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "ScanExec: {}, {:?}", self.scan.snapshot.table.name, self.scan.arrangement)
    }
}

impl fmt::Debug for ScanExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt_as(DisplayFormatType::Default, f)
    }
}
