//! Sorts each partition: runs of rows are sorted and put aside, and then merged. Ties keep their order.
//!
//! A partition that has far more than one thread's share of the rows is sorted and merged on all threads.

mod bound;
mod digits;
mod files;
mod merge;
mod order;
mod ranges;
mod top;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow::array::RecordBatch;
use datafusion_common::Result;
use datafusion_execution::memory_pool::MemoryReservation;
use datafusion_physical_expr::PhysicalSortExpr;
use datafusion_physical_expr::expressions::Column;
use futures::TryStreamExt;
use itertools::Itertools;
use skep_values::sizes::batch_bytes;

pub use bound::TopBound;
pub(crate) use digits::window;
pub use files::merge_files;
pub(crate) use order::{KeyEncoder, RowAddress, gather};
pub use top::Top;

use crate::buffer::compact;
use crate::exchange::exchange;
use crate::spill::{Stash, Stasher};
use crate::task::{emit_sliced, produce};
use crate::{Batches, Operator, Partitions, Task};
use merge::merge;
use order::{Keyed, sort_addresses, without_keys};
use ranges::sort_by_ranges;

/// A longer run would keep a cancel waiting, and it is held twice while it is gathered.
const RUN_BYTES: usize = 192 << 20;
const RUN_ROWS: usize = 8 << 20;

/// Gathering misses the cache once for each column. With more than a few, short runs and a merge cost less.
const FEW_COLUMNS: usize = 5;
const CACHED_RUN_BYTES: usize = 24 << 20;

/// A row's entry while it is sorted, and the room that sorting entries needs.
const ENTRY_BYTES: usize = 12;

/// Fewer rows than this are not worth dealing to other threads.
const FEW_ROWS: usize = 64 << 10;

/// A partition is hot with this many times one thread's share of the rows.
const HOT_SHARE: f64 = 1.3;

const MOST_MERGED_RUNS: usize = 256;

/// Each run's batch is there as it was read, as keys, and among the merged rows.
const COPIES_IN_A_MERGE: usize = 3;

/// There is at least one key, and none is volatile.
#[derive(Debug)]
pub struct Sort {
    pub order: Vec<PhysicalSortExpr>,
    /// The input columns to keep, so that those which only the keys read are not moved.
    pub columns: Vec<usize>,
}

impl Operator for Sort {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let all_rows = Arc::<AtomicUsize>::default();
        let sort = |input| Arc::clone(&self).sorted_among(Arc::clone(&all_rows), input, task.clone());
        Ok(inputs.remove(0).into_iter().map(sort).collect())
    }
}

/// Collects sorted partitions into one, in order.
#[derive(Debug)]
pub struct GatherInOrder(pub Vec<PhysicalSortExpr>);

impl Operator for GatherInOrder {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let on_own_thread = |input| exchange(vec![input], 1, |batch| Ok(vec![(0, batch)]), &task);
        let encoder = Arc::new(KeyEncoder::new(self.0.clone(), &task.schema)?);
        let runs = inputs.remove(0).into_iter().flat_map(on_own_thread).collect();
        Ok(vec![merge(runs, encoder, task.threads(), &task)])
    }
}

/// Sorts one stream on some of its columns, ascending, and keeps them all.
pub(crate) fn sorted_on(columns: impl Iterator<Item = usize>, width: usize, input: Batches, task: &Task) -> Batches {
    let order = columns.map(|column| PhysicalSortExpr::new_default(Arc::new(Column::new("", column)))).collect();
    Arc::new(Sort { order, columns: (0..width).collect() }).sorted(input, task.clone())
}

impl Sort {
    pub(crate) fn sorted(self: Arc<Self>, input: Batches, task: Task) -> Batches {
        self.sorted_among(Arc::default(), input, task)
    }

    /// `all_rows` counts those of all the partitions.
    fn sorted_among(self: Arc<Self>, all_rows: Arc<AtomicUsize>, mut input: Batches, task: Task) -> Batches {
        produce(async move |mut output| {
            let Some(first) = input.try_next().await? else { return Ok(()) };
            let run_bytes = if self.columns.len() <= FEW_COLUMNS { RUN_BYTES } else { CACHED_RUN_BYTES };
            let encoder = KeyEncoder::new(self.order.clone(), first.schema_ref())?;
            let mut sorter = Sorter::new(encoder, run_bytes, all_rows, &task);
            sorter.add(first, &task).await?;
            while let Some(batch) = input.try_next().await? {
                sorter.add(batch, &task).await?;
            }
            drop(input);
            if sorter.runs.is_empty() {
                let mut sorted = sorter.sort_run(self.columns.clone(), &task);
                while let Some(batch) = sorted.try_next().await? {
                    emit_sliced(batch, &mut output).await;
                }
                return Ok(());
            }
            sorter.end_run(&task).await?;
            sorter.merge_until_few(&task).await?;
            let at_once = sorter.turns_at_once(&task);
            let runs = sorter.runs.drain(..).map(Stash::into_batches).collect();
            let mut merged = merge(runs, Arc::clone(&sorter.encoder), at_once, &task);
            while let Some(batch) = merged.try_next().await? {
                emit_sliced(batch.project(&self.columns)?, &mut output).await;
            }
            Ok(())
        })
    }
}

fn sort_all(unsorted: Vec<Keyed>) -> (Vec<RowAddress>, Vec<RecordBatch>) {
    let batches = unsorted.iter().collect_vec();
    let rows =
        batches.iter().zip(0..).flat_map(|(it, batch)| (0..it.batch.num_rows() as u32).map(move |row| (batch, row)));
    (sort_addresses(rows, &batches), without_keys(&batches))
}

struct Sorter {
    encoder: Arc<KeyEncoder>,
    unsorted: Vec<Keyed>,
    unsorted_rows: usize,
    /// Covers the unsorted rows, and later the batches that are being merged.
    memory: MemoryReservation,
    working_bytes: usize,
    runs: Vec<Stash>,
    stasher: Stasher,
    /// The size of all rows so far, with their keys.
    bytes: usize,
    rows: usize,
    all_rows: Arc<AtomicUsize>,
}

impl Sorter {
    fn new(encoder: KeyEncoder, run_bytes: usize, all_rows: Arc<AtomicUsize>, task: &Task) -> Self {
        let allowance = task.allowance(task.threads());
        let working_bytes = (allowance / 2).min(run_bytes);
        Self {
            encoder: Arc::new(encoder),
            unsorted: Vec::new(),
            unsorted_rows: 0,
            memory: task.reservation(),
            working_bytes,
            runs: Vec::new(),
            stasher: Stasher::new(allowance - working_bytes, task),
            bytes: 0,
            rows: 0,
            all_rows,
        }
    }

    async fn add(&mut self, batch: RecordBatch, task: &Task) -> Result<()> {
        let rows = batch.num_rows();
        let keyed = self.encoder.encode(compact(&batch)?)?;
        let bytes = batch_bytes(&batch) + keyed.key_bytes() + rows * ENTRY_BYTES;
        drop(batch);
        self.unsorted.push(keyed);
        self.bytes += bytes;
        self.memory.grow(bytes);
        self.unsorted_rows += rows;
        self.rows += rows;
        self.all_rows.fetch_add(rows, Relaxed);
        if self.memory.size() >= self.working_bytes || self.unsorted_rows >= RUN_ROWS {
            self.end_run(task).await?;
        }
        Ok(())
    }

    fn is_hot(&self, task: &Task) -> bool {
        (self.rows * task.threads()) as f64 > HOT_SHARE * self.all_rows.load(Relaxed) as f64
    }

    /// The unsorted rows in order, with these columns.
    fn sort_run(&mut self, columns: Vec<usize>, task: &Task) -> Batches {
        let (unsorted, rows) = (std::mem::take(&mut self.unsorted), std::mem::take(&mut self.unsorted_rows));
        // Dealing the rows to ranges takes four bytes for each.
        if rows >= FEW_ROWS && self.is_hot(task) && self.memory.try_grow(rows * size_of::<u32>()).is_ok() {
            return sort_by_ranges(unsorted, columns, task);
        }
        produce(async move |mut output| {
            let (order, batches) = sort_all(unsorted);
            for batch in gather(&order, batches.into_iter().map(|it| it.project(&columns)).try_collect()?) {
                output.emit(batch?).await;
            }
            Ok(())
        })
    }

    async fn end_run(&mut self, task: &Task) -> Result<()> {
        let width = self.unsorted.first().map_or(0, |keyed| keyed.batch.num_columns());
        let sorted = self.sort_run((0..width).collect(), task);
        self.runs.push(Stash::of(sorted, &mut self.stasher).await?);
        self.memory.free();
        Ok(())
    }

    /// How many turns the last merge works on at once. Those that wait keep their batches.
    fn turns_at_once(&self, task: &Task) -> usize {
        let bytes = COPIES_IN_A_MERGE * self.largest_batch_bytes() * (task.threads() + self.runs.len());
        let has_room = || bytes <= task.allowance(1) && self.memory.try_grow(bytes).is_ok();
        if self.is_hot(task) && has_room() { task.threads() } else { 1 }
    }

    fn largest_batch_bytes(&self) -> usize {
        self.runs.iter().map(|run| run.largest_batch_bytes).max().unwrap_or(0)
    }

    /// Merges neighbouring runs until a batch of each fits in memory.
    async fn merge_until_few(&mut self, task: &Task) -> Result<()> {
        let batch_bytes = (COPIES_IN_A_MERGE * self.largest_batch_bytes()).max(1);
        let room = task.allowance(task.threads()).max(self.working_bytes);
        let most = (room / batch_bytes).clamp(2, MOST_MERGED_RUNS);
        self.memory.grow((most.min(self.runs.len()) * batch_bytes).min(self.bytes));
        while self.runs.len() > most {
            let mut runs = std::mem::take(&mut self.runs).into_iter();
            // Each pass has a file of its own, so that the one before goes when it has been read.
            self.stasher = Stasher::to_disk(task);
            while runs.len() > 0 {
                let some = runs.by_ref().take(most).map(Stash::into_batches).collect();
                let merged = merge(some, Arc::clone(&self.encoder), 1, task);
                self.runs.push(Stash::of(merged, &mut self.stasher).await?);
            }
        }
        Ok(())
    }
}
