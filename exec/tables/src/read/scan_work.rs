//! Decides which splits a scan reads, and in what order.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_physical_expr::PhysicalExpr;
use datafusion_physical_expr::expressions::DynamicFilterPhysicalExpr;
use futures::future;
use itertools::Itertools;
use skep_common::Result;
use skep_files::Latency;
use skep_operators::Shares;

use super::file_pruning::prune_by_statistics;
use super::recipe::Unpacker;
use super::split_queue::{HeadStart, SplitQueue, depth_for};
use super::splits::{Cutting, Split, cut};
use super::supply::Supply;
use super::top::put_promising_first;
use super::{Arrangement, Handout, ReadPlan, Scan};

/// What is left to read once the run-time filters are known.
pub(super) struct Work {
    pub plan: Arc<ReadPlan>,
    pub splits: Splits,
}

pub(super) enum Splits {
    /// Each partition takes whichever comes next.
    Queued(Arc<SplitQueue>),
    /// Each partition picks those of its buckets.
    Listed(Vec<Split>),
}

pub(super) struct WorkPlanner {
    scan: Arc<Scan>,
    /// That of the scan's output.
    schema: SchemaRef,
    head_start: HeadStart,
}

impl WorkPlanner {
    pub fn new(scan: Arc<Scan>, schema: SchemaRef) -> Self {
        Self { scan, schema, head_start: HeadStart::default() }
    }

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
        let plan = ReadPlan::new(
            snapshot.clone(),
            columns,
            Arc::clone(&self.schema),
            filter.as_ref(),
            &runtime_filters,
            &bounds,
        )?;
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

    pub async fn plan(self: Arc<Self>) -> Result<Arc<Work>> {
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
    pub fn queue(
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
}
