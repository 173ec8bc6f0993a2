//! A checkpoint whose reader would act on the first rows. It passes none on until it has them all.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion_common::Result;

use super::{Checkpoint, Keeping, KeptRows};
use crate::buffer::{Buffer, BufferLimit};
use crate::{Partitions, Task};

pub(super) async fn hold_back(checkpoint: &Checkpoint, mut input: Partitions, task: &Task) -> Result<Partitions> {
    let Checkpoint { id, expected, all, .. } = checkpoint;
    let mut most_awaited = expected.most_awaited;
    while let Some(room) = all.room(task) {
        let limit = BufferLimit::memory(room);
        let limit = BufferLimit { rows: limit.rows.min(most_awaited), ..limit };
        let buffers = Buffer::fill_each(input, limit, task).await?;
        let count: usize = buffers.iter().flat_map(|buffer| &buffer.batches).map(RecordBatch::num_rows).sum();
        if buffers.iter().all(Buffer::is_whole) {
            let rows = Arc::new(KeptRows::new(buffers.into_iter().map(|buffer| buffer.batches).collect(), task));
            checkpoint.conclude(Arc::clone(&rows), count).await;
            return Ok(rows.partitions.iter().map(|batches| rows.stream(batches.clone())).collect());
        }
        input = buffers.into_iter().map(Buffer::replay).collect();
        if expected.keeping == Keeping::IfFew {
            all.count_passed();
            break;
        }
        if count > expected.most {
            all.report(*id).await;
        }
        // It was memory that ran out.
        if count <= most_awaited {
            all.close();
        }
        most_awaited = usize::MAX;
    }
    Ok(input)
}
