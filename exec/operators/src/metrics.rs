//! What EXPLAIN ANALYZE reports of one operator.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::task::Poll;
use std::time::{Duration, Instant};

use arrow::array::RecordBatch;
use datafusion_execution::memory_pool::MemoryPool;
use futures::{StreamExt, stream};
use parking_lot::Mutex;

use crate::buffer::batch_bytes;
use crate::key_sample::KeySample;
use crate::{Batches, CommonKey};

#[derive(Debug)]
pub struct Metrics {
    partition_rows: Vec<AtomicU64>,
    ended_partitions: AtomicUsize,
    /// The size of a row of the first batch.
    row_bytes: OnceLock<usize>,
    last_batch_bytes: AtomicUsize,
    peak_memory: AtomicUsize,
    /// One for each input that it shuffles.
    key_samples: Mutex<Vec<Arc<KeySample>>>,
    nanos: AtomicU64,
    spilled_bytes: AtomicUsize,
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
            ended_partitions: AtomicUsize::new(0),
            row_bytes: OnceLock::new(),
            last_batch_bytes: AtomicUsize::new(0),
            peak_memory: AtomicUsize::new(0),
            key_samples: Mutex::default(),
            nanos: AtomicU64::new(0),
            spilled_bytes: AtomicUsize::new(0),
            chose: OnceLock::new(),
            hot_keys: OnceLock::new(),
            remark: OnceLock::new(),
        }
    }

    pub fn partition_rows(&self) -> Vec<u64> {
        self.partition_rows.iter().map(|rows| rows.load(Relaxed)).collect()
    }

    pub fn rows(&self) -> u64 {
        self.partition_rows.iter().map(|rows| rows.load(Relaxed)).sum()
    }

    /// About the size of all its output.
    pub fn bytes(&self) -> u64 {
        self.rows() * self.row_bytes.get().map_or(0, |&bytes| bytes as u64)
    }

    /// Whether all its rows were read. Under a LIMIT they may never be.
    pub fn has_ended(&self) -> bool {
        self.ended_partitions.load(Relaxed) == self.partition_rows.len()
    }

    /// The memory of its latest batch, which no reservation covers.
    pub fn bytes_in_flight(&self) -> usize {
        if self.has_ended() { 0 } else { self.last_batch_bytes.load(Relaxed) }
    }

    /// The most that the whole query had reserved when this operator gave a batch.
    pub fn peak_memory(&self) -> usize {
        self.peak_memory.load(Relaxed)
    }

    /// Of the rows that it shuffled by key.
    pub fn commonest_key(&self) -> Option<CommonKey> {
        self.key_samples.lock().iter().filter_map(|sample| sample.commonest()).max_by_key(|key| key.rows)
    }

    pub(crate) fn sample_keys(&self) -> Arc<KeySample> {
        let sample = Arc::<KeySample>::default();
        self.key_samples.lock().push(Arc::clone(&sample));
        sample
    }

    /// The time in this operator alone, summed over threads.
    pub fn time(&self) -> Duration {
        Duration::from_nanos(self.nanos.load(Relaxed))
    }

    pub fn spilled_bytes(&self) -> usize {
        self.spilled_bytes.load(Relaxed)
    }

    pub(crate) fn count_spill(&self, bytes: usize) {
        self.spilled_bytes.fetch_add(bytes, Relaxed);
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
    pub(crate) fn measure(self: Arc<Self>, partition: usize, batches: Batches, pool: Arc<dyn MemoryPool>) -> Batches {
        let mut running = Some(batches);
        stream::poll_fn(move |waker| {
            let Some(batches) = &mut running else { return Poll::Ready(None) };
            let polled = self.timed(|| batches.poll_next_unpin(waker));
            match &polled {
                Poll::Ready(Some(Ok(batch))) => self.count(partition, batch, pool.reserved()),
                Poll::Ready(end) => {
                    self.ended_partitions.fetch_add(usize::from(end.is_none()), Relaxed);
                    self.timed(|| running = None);
                }
                Poll::Pending => {}
            }
            polled
        })
        .boxed()
    }

    fn count(&self, partition: usize, batch: &RecordBatch, reserved: usize) {
        let bytes = batch.columns().iter().map(|column| column.get_buffer_memory_size()).sum();
        self.partition_rows[partition].fetch_add(batch.num_rows() as u64, Relaxed);
        self.last_batch_bytes.store(bytes, Relaxed);
        self.peak_memory.fetch_max(reserved, Relaxed);
        if batch.num_rows() > 0 {
            self.row_bytes.get_or_init(|| batch_bytes(batch).div_ceil(batch.num_rows()));
        }
    }
}
