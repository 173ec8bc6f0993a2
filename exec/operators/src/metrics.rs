//! What EXPLAIN ANALYZE reports of one operator.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::task::Poll;
use std::time::{Duration, Instant};

use arrow::array::RecordBatch;
use datafusion_execution::memory_pool::MemoryPool;
use futures::{StreamExt, stream};
use itertools::Itertools;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_values::sizes::batch_bytes;

use crate::join::JoinStrategy;
use crate::key_sample::KeySample;
use crate::{Batches, CommonKey};

const MOST_KEY_SAMPLES: usize = 16;

/// How many hot keys EXPLAIN lists.
const REPORTED_KEYS: usize = 20;

#[derive(Debug, Default)]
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
    sent_bytes: AtomicUsize,
    /// These three are a scan's.
    rows_examined: AtomicU64,
    partitions_pruned: AtomicUsize,
    file_bytes_done: AtomicU64,
    chose: OnceLock<JoinStrategy>,
    hot_keys: Mutex<Vec<String>>,
    remark: OnceLock<&'static str>,
    /// If the operator runs on workers instead, the latest that each has told.
    reported: Mutex<Vec<Figures>>,
}

/// A worker's measurements at one moment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Figures {
    partition_rows: Vec<u64>,
    has_ended: bool,
    bytes: u64,
    peak_memory: usize,
    commonest_key: Option<CommonKey>,
    time: Duration,
    spilled_bytes: usize,
    sent_bytes: usize,
    rows_examined: u64,
    partitions_pruned: usize,
    file_bytes_done: u64,
    chose: Option<JoinStrategy>,
    hot_keys: Vec<String>,
    remark: Option<String>,
}

thread_local! {
    /// The time that operators below the one being timed have taken on this thread.
    static NESTED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

impl Metrics {
    pub fn new(partitions: usize) -> Self {
        Self { partition_rows: (0..partitions).map(|_| AtomicU64::new(0)).collect(), ..Self::default() }
    }

    pub(crate) fn partitions(&self) -> usize {
        self.partition_rows.len()
    }

    pub fn figures(&self) -> Figures {
        Figures {
            partition_rows: self.partition_rows(),
            has_ended: self.has_ended(),
            bytes: self.bytes(),
            peak_memory: self.peak_memory(),
            commonest_key: self.commonest_key(),
            time: self.time(),
            spilled_bytes: self.spilled_bytes(),
            sent_bytes: self.sent_bytes(),
            rows_examined: self.rows_examined(),
            partitions_pruned: self.partitions_pruned(),
            file_bytes_done: self.file_bytes_done(),
            chose: self.chose(),
            hot_keys: self.hot_keys(),
            remark: self.remark(),
        }
    }

    /// Takes the figures of one of the workers that run the operator.
    pub fn report(&self, worker: usize, workers: usize, figures: Figures) {
        let mut reported = self.reported.lock();
        reported.resize_with(workers, Figures::default);
        reported[worker] = figures;
    }

    /// One figure of each worker.
    fn of_workers<T>(&self, figure: impl Fn(&Figures) -> T) -> std::vec::IntoIter<T> {
        self.reported.lock().iter().map(figure).collect_vec().into_iter()
    }

    /// Those of one worker follow those of another.
    pub fn partition_rows(&self) -> Vec<u64> {
        let reported = self.of_workers(|it| it.partition_rows.clone()).flatten().collect_vec();
        if reported.is_empty() { self.partition_rows.iter().map(|rows| rows.load(Relaxed)).collect() } else { reported }
    }

    pub fn rows(&self) -> u64 {
        let reported = self.of_workers(|it| it.partition_rows.iter().sum());
        self.partition_rows.iter().map(|rows| rows.load(Relaxed)).chain(reported).sum()
    }

    /// About the size of all its output.
    pub fn bytes(&self) -> u64 {
        self.row_bytes.get().map_or_else(|| self.of_workers(|it| it.bytes).sum(), |&bytes| self.rows() * bytes as u64)
    }

    /// Whether all its rows were read. Under a LIMIT they may never be.
    pub fn has_ended(&self) -> bool {
        self.ended_partitions.load(Relaxed) >= self.partition_rows.len()
            || self.of_workers(|it| it.has_ended).min() == Some(true)
    }

    /// The memory of its latest batch, which no reservation covers.
    pub fn bytes_in_flight(&self) -> usize {
        if self.has_ended() { 0 } else { self.last_batch_bytes.load(Relaxed) }
    }

    /// The most that the whole query had reserved, in any one process, when this operator gave a batch.
    pub fn peak_memory(&self) -> usize {
        self.of_workers(|it| it.peak_memory).fold(self.peak_memory.load(Relaxed), usize::max)
    }

    /// Of the rows that it shuffled by key.
    pub fn commonest_key(&self) -> Option<CommonKey> {
        let reported = self.of_workers(|it| it.commonest_key.clone());
        let workers = reported.len() as f64;
        let by_name = reported.flatten().into_group_map_by(|key| key.name.clone()).into_iter();
        let reported = by_name.map(|(name, keys)| CommonKey {
            name,
            rows: keys.iter().map(|key| key.rows).sum(),
            share: keys.iter().map(|key| key.share).sum::<f64>() / workers,
        });
        self.key_samples
            .lock()
            .iter()
            .filter_map(|sample| sample.commonest())
            .chain(reported)
            .max_by_key(|key| key.rows)
    }

    pub(crate) fn sample_keys(&self) -> Arc<KeySample> {
        let sample = Arc::<KeySample>::default();
        let mut samples = self.key_samples.lock();
        // A recursion asks again in each round.
        if samples.len() < MOST_KEY_SAMPLES {
            samples.push(Arc::clone(&sample));
        }
        sample
    }

    /// The time in this operator alone, summed over threads.
    pub fn time(&self) -> Duration {
        Duration::from_nanos(self.nanos.load(Relaxed)) + self.of_workers(|it| it.time).sum::<Duration>()
    }

    pub fn spilled_bytes(&self) -> usize {
        self.spilled_bytes.load(Relaxed) + self.of_workers(|it| it.spilled_bytes).sum::<usize>()
    }

    /// The size, before compression, of the rows that went to another process.
    pub fn sent_bytes(&self) -> usize {
        self.sent_bytes.load(Relaxed) + self.of_workers(|it| it.sent_bytes).sum::<usize>()
    }

    /// The partitions that a scan's run-time filters spared it.
    pub fn partitions_pruned(&self) -> usize {
        self.partitions_pruned.load(Relaxed) + self.of_workers(|it| it.partitions_pruned).sum::<usize>()
    }

    /// The size of the pieces of files that a scan has read to their end.
    pub fn file_bytes_done(&self) -> u64 {
        self.file_bytes_done.load(Relaxed) + self.of_workers(|it| it.file_bytes_done).sum::<u64>()
    }

    /// The strategy that a join settled on while it ran.
    pub fn chose(&self) -> Option<JoinStrategy> {
        self.chose.get().copied().or_else(|| self.of_workers(|it| it.chose).flatten().next())
    }

    pub fn hot_keys(&self) -> Vec<String> {
        let reported = self.of_workers(|it| it.hot_keys.clone());
        self.hot_keys.lock().iter().cloned().chain(reported.flatten()).unique().collect()
    }

    /// A change of course that a reader of the plan should know of.
    pub fn remark(&self) -> Option<String> {
        self.remark.get().map(|&it| it.into()).or_else(|| self.of_workers(|it| it.remark.clone()).flatten().next())
    }

    /// The rows that a scan has put to its filters in this process, in the pieces of files that it has finished.
    pub fn rows_examined(&self) -> u64 {
        self.rows_examined.load(Relaxed)
    }

    /// For each worker that runs a scan, the rows that it has examined and the time that this took.
    pub fn efforts_of_workers(&self) -> Vec<(u64, Duration)> {
        self.of_workers(|it| (it.rows_examined, it.time)).collect()
    }

    pub fn count_examined(&self, rows: u64) {
        self.rows_examined.fetch_add(rows, Relaxed);
    }

    pub fn count_pruned_partition(&self) {
        self.partitions_pruned.fetch_add(1, Relaxed);
    }

    pub fn count_file_bytes(&self, bytes: u64) {
        self.file_bytes_done.fetch_add(bytes, Relaxed);
    }

    pub(crate) fn count_sent(&self, bytes: usize) {
        self.sent_bytes.fetch_add(bytes, Relaxed);
    }

    pub(crate) fn note_choice(&self, strategy: JoinStrategy) {
        self.chose.get_or_init(|| strategy);
    }

    pub(crate) fn note_hot_key(&self, key: String) {
        let mut keys = self.hot_keys.lock();
        if keys.len() < REPORTED_KEYS && !keys.contains(&key) {
            keys.push(key);
        }
    }

    pub(crate) fn count_spill(&self, bytes: usize) {
        self.spilled_bytes.fetch_add(bytes, Relaxed);
    }

    pub(crate) fn note(&self, remark: &'static str) {
        self.remark.get_or_init(|| remark);
    }

    pub(crate) fn timed<T>(&self, work: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let siblings = NESTED.take();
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
