//! The one operator that reads tables.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use arrow::array::RecordBatch;
use arrow::compute::{BatchCoalescer, SortOptions};
use arrow::datatypes::{Schema, SchemaRef};
use datafusion_common::DataFusionError;
use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_execution::TaskContext;
use datafusion_execution::memory_pool::MemoryConsumer;
use datafusion_physical_expr::expressions::{Column, DynamicFilterPhysicalExpr};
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
use serde::{Deserialize, Serialize};
use skep_common::{BATCH_BYTES, BATCH_ROWS, Error, Result};
use skep_files::Latency;
use skep_operators::{Metrics, Shares, TopBound};
use skep_values::sizes::batch_bytes;

use super::file_pruning::prune_by_statistics;
use super::merge::merged;
use super::recipe::Unpacker;
use super::split_queue::{HeadStart, Progress, SplitCursor, SplitQueue, depth_for};
use super::splits::{Cutting, Split, cut, partition_of};
use super::supply::Supply;
use super::top::put_promising_first;
use super::{Handout, ReadPlan, Snapshot, Supplier, scan_schema};

/// Which output partition gets which rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Arrangement {
    /// One partition, with the files in order of name.
    InOrder,
    /// This many partitions, which take pieces of files from one queue.
    Balanced(usize),
    /// Partition `i` has the buckets that are `i` modulo `count`. The layout must have been verified.
    /// With `merge_sorted`, its files are merged on as many leading sort columns as the projection has.
    Buckets { count: usize, merge_sorted: bool },
}

impl Arrangement {
    pub fn partitions(self) -> usize {
        match self {
            Self::InOrder => 1,
            Self::Balanced(count) | Self::Buckets { count, .. } => count,
        }
    }
}

/// Columns are indexes into `scan_schema`.
#[derive(Clone, Debug)]
pub struct Scan {
    pub snapshot: Snapshot,
    /// Each column with its name in the output.
    pub projection: Vec<(usize, String)>,
    /// Applied exactly.
    pub filter: Option<Arc<dyn PhysicalExpr>>,
    /// Read when the scan is first polled, and applied as far as that saves work.
    pub runtime_filters: Vec<Arc<dyn PhysicalExpr>>,
    /// Like those, but used only to skip files, row groups and pages.
    pub runtime_bounds: Vec<Arc<dyn PhysicalExpr>>,
    /// How long it waits for those to be filled in, by joins in other stages.
    pub patience: Duration,
    /// It tightens while the scan runs.
    pub top_bound: Option<TopBound>,
    /// The most rows that each partition gives.
    pub limit: Option<usize>,
    pub arrangement: Arrangement,
    /// On a worker, whose snapshot has no files.
    pub supplier: Option<Supplier>,
    pub metrics: Arc<Metrics>,
}

#[derive(Clone)]
pub struct ScanExec {
    scan: Arc<Scan>,
    properties: Arc<PlanProperties>,
    work: Arc<OnceLock<PlannedWork>>,
    head_start: Arc<HeadStart>,
}

/// The partition that is polled first starts it, and all wait for it.
type PlannedWork = Shared<BoxFuture<'static, Result<Arc<Work>>>>;

/// What is left to read once the run-time filters are known.
struct Work {
    plan: Arc<ReadPlan>,
    splits: Splits,
}

enum Splits {
    /// Each partition takes whichever comes next.
    Queued(Arc<SplitQueue>),
    /// Each partition picks those of its buckets.
    Listed(Vec<Split>),
}

impl ScanExec {
    pub fn try_new(scan: Scan) -> Result<Self> {
        let source = scan_schema(&scan.snapshot.table);
        let fields = scan.projection.iter().map(|(index, name)| source.field(*index).clone().with_name(name));
        let partitions = scan.arrangement.partitions();
        if partitions == 0 {
            return Err(Error::internal("a scan with no partitions"));
        }
        let properties = PlanProperties::new(
            EquivalenceProperties::new(Arc::new(Schema::new(fields.collect_vec()))),
            Partitioning::UnknownPartitioning(partitions),
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        let properties = Arc::new(properties.with_scheduling_type(SchedulingType::Cooperative));
        Ok(Self { scan: Arc::new(scan), properties, work: Arc::default(), head_start: Arc::default() })
    }

    /// Starts fetching the first splits of remote files, so that a chain of joins does not wait once for each table.
    pub fn fetch_early(&self) {
        let Scan { snapshot, limit, top_bound, arrangement, .. } = &*self.scan;
        let is_remote = snapshot.files.first().is_some_and(|file| snapshot.latency(file) == Latency::High);
        // What fails here fails again when the scan is polled.
        if is_remote
            && limit.is_none()
            && top_bound.is_none()
            && let Ok(plan) = self.read_plan(&[], &[])
            && let Ok(splits) = self.own_splits(&plan)
        {
            let first = &splits[..depth_for(&splits, arrangement.partitions()).min(splits.len())];
            snapshot.context.cancel.during(|| self.head_start.fetch(&plan, first));
        }
    }

    /// The scan's splits, for workers to read instead of this process.
    pub fn handout(&self, shares: Shares) -> Result<Handout> {
        let Scan { snapshot, arrangement, .. } = &*self.scan;
        let cutting = self.cutting(&*self.read_plan(&[], &[])?, shares.workers());
        let splits = self.in_best_order(cut(&snapshot.files, cutting));
        Ok(Handout::new(snapshot, splits, *arrangement, shares))
    }

    async fn wait_for_filters(&self) {
        if !self.scan.patience.is_zero() {
            let filters =
                self.scan.runtime_filters.iter().filter_map(|it| it.downcast_ref::<DynamicFilterPhysicalExpr>());
            let _ =
                tokio::time::timeout(self.scan.patience, future::join_all(filters.map(|it| it.wait_complete()))).await;
        }
    }

    fn read_plan(
        &self,
        runtime_filters: &[Arc<dyn PhysicalExpr>],
        runtime_bounds: &[Arc<dyn PhysicalExpr>],
    ) -> Result<Arc<ReadPlan>> {
        let Scan { snapshot, projection, filter, .. } = &*self.scan;
        let current = |filter: &Arc<dyn PhysicalExpr>| {
            filter.clone().transform_up(|node| Ok(node.snapshot()?.map_or(Transformed::no(node), Transformed::yes)))
        };
        let current = |filters: &[_]| filters.iter().map(|filter| current(filter).map(|now| now.data)).try_collect();
        let (runtime_filters, bounds): (Vec<_>, Vec<_>) = (current(runtime_filters)?, current(runtime_bounds)?);
        let columns = projection.iter().map(|(index, _)| *index).collect();
        let plan = ReadPlan::new(snapshot.clone(), columns, self.schema(), filter.as_ref(), &runtime_filters, &bounds)?;
        plan.within(self.scan.top_bound.as_ref()).map(Arc::new)
    }

    /// Those of the snapshot's files that the plan's filters leave.
    fn own_splits(&self, plan: &ReadPlan) -> Result<Vec<Split>> {
        let snapshot = &self.scan.snapshot;
        let mut files = Vec::new();
        for same_partition in snapshot.files.chunk_by(|left, right| Arc::ptr_eq(&left.partition, &right.partition)) {
            if plan.wants(&same_partition[0].partition)? {
                files.extend_from_slice(same_partition);
            } else {
                self.scan.metrics.count_pruned_partition();
            }
        }
        if let Some(pruner) = plan.pruner.as_ref().filter(|_| !self.scan.runtime_filters.is_empty()) {
            prune_by_statistics(&snapshot.table, &mut files, &**pruner);
        }
        Ok(self.in_best_order(cut(&files, self.cutting(plan, 1))))
    }

    fn cutting(&self, plan: &ReadPlan, processes: usize) -> Cutting {
        match self.scan.arrangement {
            _ if plan.counts_rows() => Cutting::WholeFiles,
            Arrangement::Balanced(threads) if processes > 1 => Cutting::Tapered(threads * processes),
            Arrangement::Balanced(threads) if threads > 1 => Cutting::Even(threads),
            _ => Cutting::WholeFiles,
        }
    }

    fn in_best_order(&self, mut splits: Vec<Split>) -> Vec<Split> {
        if let (Some(bound), Arrangement::Balanced(_)) = (&self.scan.top_bound, self.scan.arrangement) {
            put_promising_first(&mut splits, &self.scan.snapshot, &bound.key);
        }
        splits
    }

    async fn plan_work(self) -> Result<Arc<Work>> {
        self.wait_for_filters().await;
        let Scan { runtime_filters, runtime_bounds, supplier, metrics, arrangement, .. } = &*self.scan;
        let plan = self.read_plan(runtime_filters, runtime_bounds)?;
        let own = self.own_splits(&plan)?;
        self.head_start.keep_only(&own);
        let supply = supplier.clone().map(|supplier| {
            let unpacker = Unpacker::new(Arc::clone(&supplier.files), Arc::clone(&plan), Arc::clone(metrics));
            Supply::new(supplier, unpacker)
        });
        let splits = match (arrangement, supply) {
            (Arrangement::Buckets { .. }, Some(supply)) => Splits::Listed(supply.drain().await?),
            (Arrangement::Buckets { .. }, None) => Splits::Listed(own),
            (_, supply) => Splits::Queued(self.queue(&plan, own, arrangement.partitions(), supply)),
        };
        Ok(Arc::new(Work { plan, splits }))
    }

    /// It fetches ahead for so many partitions.
    fn queue(
        &self,
        plan: &Arc<ReadPlan>,
        splits: Vec<Split>,
        partitions: usize,
        supply: Option<Supply>,
    ) -> Arc<SplitQueue> {
        // A scan with a limit may well end within its first split.
        let queue = SplitQueue::new(plan, if self.scan.limit.is_some() { 0 } else { partitions }, supply);
        queue.add(splits, &self.head_start);
        Arc::new(queue)
    }

    async fn open(&self, partition: usize, context: &Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        // The future must not hold the cell that holds it.
        let plan_work = || Self { work: Arc::default(), ..self.clone() }.plan_work().boxed().shared();
        let work = self.work.get_or_init(plan_work).clone().await?;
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
            return Ok(self.read(plan, self.queue(plan, splits, 1, None), context));
        };
        let file = |split: Split| (split.0.length, self.read(plan, self.queue(plan, vec![split], 0, None), context));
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
