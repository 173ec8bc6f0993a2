//! Holds batches in memory, and accounts for them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use arrow::array::{ArrayRef, RecordBatch};
use datafusion_common::{DataFusionError, Result, exec_datafusion_err};
use datafusion_common_runtime::SpawnedTask;
use datafusion_execution::memory_pool::MemoryReservation;
use futures::{StreamExt, TryStreamExt, stream};
use skep_values::sizes::batch_bytes;
use skep_values::without_spare_bytes;

use crate::lanes::lanes;
use crate::task::batch_of;
use crate::{Batches, Partitions, Task};

/// What a hash table adds for each row.
const INDEX_BYTES_PER_ROW: usize = 24;

pub(crate) fn compact_column(column: &ArrayRef) -> Result<ArrayRef> {
    without_spare_bytes(column).map_err(|error| DataFusionError::External(error.boxed()))
}

pub(crate) fn compact(batch: &RecordBatch) -> Result<RecordBatch> {
    batch_of(batch.schema_ref(), batch.columns().iter().map(compact_column).collect::<Result<_>>()?, batch.num_rows())
}

/// Where buffering stops.
#[derive(Clone, Copy)]
pub(crate) struct BufferLimit {
    /// The size of the rows alone, which is what users' thresholds mean.
    pub bytes: usize,
    pub rows: usize,
    /// The size of the rows with a hash table over them.
    pub memory: usize,
}

impl BufferLimit {
    pub fn memory(memory: usize) -> Self {
        // Row numbers are 32 bits wide.
        Self { bytes: usize::MAX, rows: i32::MAX as usize, memory }
    }
}

/// The start of one stream, or all of it.
pub(crate) struct Buffer {
    pub batches: Vec<RecordBatch>,
    pub reservation: MemoryReservation,
    /// What is still to be read, unless the stream has ended.
    pub rest: Option<Batches>,
}

#[derive(Default)]
struct Tally {
    bytes: AtomicUsize,
    rows: AtomicUsize,
    is_full: AtomicBool,
}

impl Buffer {
    pub async fn fill(input: Batches, limit: BufferLimit, task: &Task) -> Result<Self> {
        Self::fill_sharing(input, limit, Arc::default(), task.reservation()).await
    }

    /// Buffers all partitions, on all threads, under one limit.
    pub async fn fill_all(input: Partitions, limit: BufferLimit, task: &Task) -> Result<Vec<Self>> {
        let tally = Arc::<Tally>::default();
        let fill = |lane| task.spawn(Self::fill_sharing(lane, limit, Arc::clone(&tally), task.reservation()));
        let running: Vec<_> = lanes(input, task.threads()).into_iter().map(fill).collect();
        futures::future::try_join_all(running.into_iter().map(SpawnedTask::join_unwind))
            .await
            .map_err(|stopped| exec_datafusion_err!("{stopped}"))?
            .into_iter()
            .collect()
    }

    /// The same with a buffer for each partition. Those that are not begun by the time the limit is reached stay so.
    pub async fn fill_each(input: Partitions, limit: BufferLimit, task: &Task) -> Result<Vec<Self>> {
        let tally = Arc::<Tally>::default();
        let fill = |partition| {
            let filling = Self::fill_sharing(partition, limit, Arc::clone(&tally), task.reservation());
            task.spawn(filling).join_unwind()
        };
        let filled: Vec<_> = stream::iter(input)
            .map(fill)
            .buffered(task.threads())
            .boxed()
            .try_collect()
            .await
            .map_err(|stopped| exec_datafusion_err!("{stopped}"))?;
        filled.into_iter().collect()
    }

    async fn fill_sharing(
        mut input: Batches,
        limit: BufferLimit,
        tally: Arc<Tally>,
        reservation: MemoryReservation,
    ) -> Result<Self> {
        let mut batches = Vec::new();
        if tally.is_full.load(Relaxed) {
            return Ok(Self { batches, reservation, rest: Some(input) });
        }
        while let Some(batch) = input.try_next().await? {
            if batch.num_rows() == 0 {
                continue;
            }
            let bytes = batch_bytes(&batch);
            let rows = batch.num_rows();
            batches.push(compact(&batch)?);
            let (all_bytes, all_rows) =
                (tally.bytes.fetch_add(bytes, Relaxed) + bytes, tally.rows.fetch_add(rows, Relaxed) + rows);
            let memory = table_bytes(all_bytes, all_rows);
            let granted = reservation.try_grow(table_bytes(bytes, rows)).is_ok();
            if !granted || all_bytes > limit.bytes || all_rows > limit.rows || memory > limit.memory {
                tally.is_full.store(true, Relaxed);
                return Ok(Self { batches, reservation, rest: Some(input) });
            }
        }
        Ok(Self { batches, reservation, rest: None })
    }

    pub fn is_whole(&self) -> bool {
        self.rest.is_none()
    }

    /// The stream again, from its start.
    pub fn replay(self) -> Batches {
        let Self { batches, reservation, rest } = self;
        let share = reservation.size() / batches.len().max(1);
        let buffered = stream::iter(batches).map(move |batch| {
            reservation.shrink(share);
            Ok(batch)
        });
        buffered.chain(stream::iter(rest).flatten()).boxed()
    }
}

/// Making one batch of many briefly holds a column twice.
fn table_bytes(bytes: usize, rows: usize) -> usize {
    bytes + bytes / 2 + rows * INDEX_BYTES_PER_ROW
}
