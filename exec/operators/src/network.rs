//! What happens to rows on either side of the network.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use datafusion_common::Result;
use futures::{StreamExt, TryStreamExt, stream};
use skep_common::BATCH_ROWS;
use skep_values::sizes::batch_bytes;

use crate::buffer::compact;
use crate::task::produce;
use crate::{Batches, Metrics, Operator, Partitions, Task};

/// A batch with this many rows or bytes is worth a message of its own.
const MESSAGE_ROWS: usize = BATCH_ROWS * 8;
const MESSAGE_BYTES: usize = 384 << 10;

/// Collects the rows of all workers as they come. Unlike a gather, it keeps them all busy however few threads it has.
#[derive(Debug)]
pub struct Receive;

impl Operator for Receive {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, _: Task) -> Result<Partitions> {
        Ok(vec![stream::select_all(inputs.remove(0)).boxed()])
    }
}

/// Counts rows that are about to leave this process. The small pieces that a shuffle makes are first put together.
pub fn departing(rows: Batches, is_shuffled: bool, metrics: Arc<Metrics>) -> Batches {
    let rows = if is_shuffled { in_full_messages(rows) } else { rows };
    let count =
        move |batch: Result<RecordBatch>| trimmed(&batch?).inspect(|batch| metrics.count_sent(batch_bytes(batch)));
    rows.map(count).boxed()
}

/// Leaves out the bytes that no row points to. The network's library does that itself, but not inside nested values.
fn trimmed(batch: &RecordBatch) -> Result<RecordBatch> {
    if batch.columns().iter().any(|column| column.data_type().is_nested()) { compact(batch) } else { Ok(batch.clone()) }
}

fn in_full_messages(mut pieces: Batches) -> Batches {
    produce(async move |mut output| {
        let (mut waiting, mut rows, mut bytes) = (Vec::new(), 0, 0);
        while let Some(piece) = pieces.try_next().await? {
            (rows, bytes) = (rows + piece.num_rows(), bytes + batch_bytes(&piece));
            waiting.push(piece);
            if rows >= MESSAGE_ROWS || bytes >= MESSAGE_BYTES {
                output.emit(joined(std::mem::take(&mut waiting))?).await;
                (rows, bytes) = (0, 0);
            }
        }
        if !waiting.is_empty() {
            output.emit(joined(waiting)?).await;
        }
        Ok(())
    })
}

fn joined(mut pieces: Vec<RecordBatch>) -> Result<RecordBatch> {
    if pieces.len() == 1 { Ok(pieces.remove(0)) } else { Ok(concat_batches(pieces[0].schema_ref(), &pieces)?) }
}
