//! A checkpoint whose reader waits for the end anyway, as a join does on its build side. Only the end is held back.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion_common::Result;
use futures::TryStreamExt;
use parking_lot::Mutex;
use skep_values::sizes::batch_bytes;

use super::{Checkpoint, KeptRows};
use crate::buffer::compact;
use crate::task::produce;
use crate::{Batches, Partitions, Task};

struct Passing {
    checkpoint: Arc<Checkpoint>,
    task: Task,
    /// `None` once they are kept, or are not to be.
    so_far: Mutex<Option<RowsSoFar>>,
}

struct RowsSoFar {
    rows: KeptRows,
    count: usize,
    running_partitions: usize,
    /// The bytes that they may take, as of their first batch.
    room: Option<usize>,
}

pub(super) fn keep_in_passing(checkpoint: Arc<Checkpoint>, input: Partitions, task: Task) -> Partitions {
    let rows = KeptRows::new(vec![Vec::new(); input.len()], &task);
    let so_far = RowsSoFar { rows, count: 0, running_partitions: input.len(), room: None };
    let passing = Arc::new(Passing { checkpoint, task, so_far: Mutex::new(Some(so_far)) });
    let pass = |(partition, mut batches): (usize, Batches)| {
        let passing = Arc::clone(&passing);
        produce(async move |mut output| {
            while let Some(batch) = batches.try_next().await? {
                output.emit(passing.take(partition, batch).await?).await;
            }
            passing.end().await;
            Ok(())
        })
    };
    input.into_iter().enumerate().map(pass).collect()
}

impl Passing {
    async fn take(&self, partition: usize, batch: RecordBatch) -> Result<RecordBatch> {
        let Checkpoint { id, expected, all, .. } = &*self.checkpoint;
        if !all.is_open() {
            *self.so_far.lock() = None;
            return Ok(batch);
        }
        let batch = compact(&batch)?;
        let Some((count, fits)) = self.add(partition, &batch) else { return Ok(batch) };
        let is_first_too_many = count > expected.most_awaited && count - batch.num_rows() <= expected.most_awaited;
        if is_first_too_many || !fits && count > expected.most {
            all.report(*id).await;
        }
        if !fits {
            all.close();
        }
        Ok(batch)
    }

    /// Gives the count of rows with these, and whether there was room for them.
    fn add(&self, partition: usize, batch: &RecordBatch) -> Option<(usize, bool)> {
        let bytes = batch_bytes(batch);
        let mut slot = self.so_far.lock();
        let so_far = slot.as_mut()?;
        so_far.count += batch.num_rows();
        so_far.rows.partitions[partition].push(batch.clone());
        let room = *so_far.room.get_or_insert_with(|| self.checkpoint.all.room(&self.task).unwrap_or(0));
        let memory = &so_far.rows.memory;
        let (count, fits) = (so_far.count, memory.size() + bytes <= room && memory.try_grow(bytes).is_ok());
        slot.take_if(|_| !fits);
        Some((count, fits))
    }

    async fn end(&self) {
        let whole = self.so_far.lock().take_if(|so_far| {
            so_far.running_partitions -= 1;
            so_far.running_partitions == 0
        });
        if let Some(RowsSoFar { rows, count, .. }) = whole {
            self.checkpoint.conclude(Arc::new(rows), count).await;
        }
    }
}
