//! Merges sorted files, with only so many open at once. The others are first merged into a spill file.

use std::collections::VecDeque;
use std::sync::Arc;

use datafusion_common::Result;
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_expr::LexOrdering;
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use futures::StreamExt;

use super::KeyEncoder;
use super::merge::merge;
use crate::spill::{Stash, Stasher};
use crate::task::{emit_all, produce};
use crate::{Batches, Metrics, Task};

const FEWEST_AT_ONCE: usize = 4;

/// There is at least one file. Its stream opens nothing until it is polled, then holds about `reader_bytes`, and gives
/// no empty batch.
pub fn merge_files(
    files: Vec<SendableRecordBatchStream>,
    order: LexOrdering,
    reader_bytes: usize,
    most_open: usize,
    context: Arc<TaskContext>,
) -> Result<SendableRecordBatchStream> {
    let schema = files[0].schema();
    let metrics = Arc::new(Metrics::new(1));
    let name = "merge of a bucket's files".into();
    let task = Task { name, schema: Arc::clone(&schema), partitions: 1, context, metrics };
    let encoder = Arc::new(KeyEncoder::new(order.to_vec(), &schema)?);
    let mut runs: VecDeque<Batches> = files.into_iter().map(StreamExt::boxed).collect();
    let merged = produce(async move |mut output| {
        // A join merges on both of its sides.
        let at_once = (task.allowance(2 * task.threads()) / reader_bytes).min(most_open).max(FEWEST_AT_ONCE);
        let mut stasher = Stasher::to_disk(&task);
        while runs.len() > at_once {
            let count = at_once.min(runs.len() - at_once + 1);
            let rows = merge(runs.drain(..count).collect(), Arc::clone(&encoder), 1, &task);
            runs.push_back(Stash::of(rows, &mut stasher).await?.into_batches());
        }
        emit_all(merge(runs.into(), encoder, 1, &task), &mut output).await
    });
    Ok(Box::pin(RecordBatchStreamAdapter::new(schema, merged)))
}
