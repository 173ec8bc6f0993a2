//! What EXPLAIN ANALYZE reports of one operator.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::task::Poll;
use std::time::{Duration, Instant};

use datafusion_physical_plan::ExecutionPlan;
use datafusion_physical_plan::metrics::{ExecutionPlanMetricsSet, SpillMetrics};
use futures::{StreamExt, stream};

use crate::Batches;

#[derive(Debug)]
pub struct Metrics {
    partition_rows: Vec<AtomicU64>,
    nanos: AtomicU64,
    pub(crate) spills: SpillMetrics,
    /// A plan that keeps its own count of spills.
    adopted: OnceLock<Arc<dyn ExecutionPlan>>,
    /// The strategy that a join settled on while it ran.
    pub chose: OnceLock<&'static str>,
    pub hot_keys: OnceLock<Vec<String>>,
    /// A change of course that a reader of the plan should know of.
    pub remark: OnceLock<&'static str>,
}

thread_local! {
    /// The time that operators below the one being timed have taken on this thread.
    static NESTED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

impl Metrics {
    pub fn new(partitions: usize) -> Self {
        Self {
            partition_rows: (0..partitions).map(|_| AtomicU64::new(0)).collect(),
            nanos: AtomicU64::new(0),
            spills: SpillMetrics::new(&ExecutionPlanMetricsSet::new(), 0),
            adopted: OnceLock::new(),
            chose: OnceLock::new(),
            hot_keys: OnceLock::new(),
            remark: OnceLock::new(),
        }
    }

    pub fn partition_rows(&self) -> Vec<u64> {
        self.partition_rows.iter().map(|rows| rows.load(Relaxed)).collect()
    }

    /// The time in this operator alone, summed over threads.
    pub fn time(&self) -> Duration {
        Duration::from_nanos(self.nanos.load(Relaxed))
    }

    pub fn spilled_bytes(&self) -> usize {
        let adopted = self.adopted.get().and_then(|plan| plan.metrics()?.spilled_bytes());
        self.spills.spilled_bytes.value() + adopted.unwrap_or(0)
    }

    pub(crate) fn adopt(&self, plan: Arc<dyn ExecutionPlan>) {
        self.adopted.get_or_init(|| plan);
    }

    pub(crate) fn note(&self, remark: &'static str) {
        self.remark.get_or_init(|| remark);
    }

    pub(crate) fn timed<T>(&self, work: impl FnOnce() -> T) -> T {
        let (started, siblings) = (Instant::now(), NESTED.take());
        let result = work();
        let elapsed = started.elapsed();
        let nested = NESTED.replace(siblings + elapsed);
        self.nanos.fetch_add(elapsed.saturating_sub(nested).as_nanos() as u64, Relaxed);
        result
    }

    /// Counts and times one partition. Its memory is released as soon as it ends.
    pub(crate) fn measure(self: Arc<Self>, partition: usize, batches: Batches) -> Batches {
        let mut running = Some(batches);
        stream::poll_fn(move |waker| {
            self.timed(|| {
                let polled = running.as_mut().map_or(Poll::Ready(None), |batches| batches.poll_next_unpin(waker));
                match &polled {
                    Poll::Ready(Some(Ok(batch))) => {
                        self.partition_rows[partition].fetch_add(batch.num_rows() as u64, Relaxed);
                    }
                    Poll::Ready(_) => running = None,
                    Poll::Pending => {}
                }
                polled
            })
        })
        .boxed()
    }
}
