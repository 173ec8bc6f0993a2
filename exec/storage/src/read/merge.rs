//! Merges a bucket's sorted files, with only so many open at once. The others are first merged into spill files.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion_common::Result;
use datafusion_execution::TaskContext;
use datafusion_execution::memory_pool::{MemoryConsumer, MemoryLimit};
use datafusion_physical_expr::LexOrdering;
use datafusion_physical_plan::SendableRecordBatchStream;
use datafusion_physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet, SpillMetrics};
use datafusion_physical_plan::sorts::streaming_merge::StreamingMergeBuilder;
use datafusion_physical_plan::spill::SpillManager;
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use futures::{TryStreamExt, stream};

use crate::formats::BATCH_ROWS;
use crate::store::most_open_files;

const FEWEST_AT_ONCE: usize = 4;
/// About what a reader holds for each column: a chunk of the file, a page and a batch.
const BYTES_PER_COLUMN: u64 = 1 << 20;
/// A small file's reader holds a buffer, and at most this many times the file's size.
const EXPANSION: u64 = 16;
const BUFFER_BYTES: u64 = 64 << 10;
/// A join merges on both sides, and other statements run too.
const MERGES_PER_THREAD: usize = 8;

pub(super) struct Merge {
    pub schema: SchemaRef,
    pub order: LexOrdering,
    pub context: Arc<TaskContext>,
    pub spills: SpillMetrics,
}

impl Merge {
    /// Each file comes with its size. Its stream must open nothing until it is polled.
    pub fn of(self, files: Vec<(u64, SendableRecordBatchStream)>) -> SendableRecordBatchStream {
        let at_once = self.fan_in(files.iter().map(|(bytes, _)| *bytes).sum::<u64>() / files.len().max(1) as u64);
        let mut runs: VecDeque<_> = files.into_iter().map(|(_, rows)| rows).collect();
        let schema = self.schema.clone();
        let merged = async move {
            while runs.len() > at_once {
                let count = at_once.min(runs.len() - at_once + 1);
                let rows = self.merge(runs.drain(..count).collect())?;
                runs.extend(spill(rows, self.spill_manager()).await?);
            }
            self.merge(runs.into())
        };
        Box::pin(RecordBatchStreamAdapter::new(schema, stream::once(merged).try_flatten()))
    }

    fn fan_in(&self, file_bytes: u64) -> usize {
        let reader = BUFFER_BYTES + (EXPANSION * file_bytes).min(BYTES_PER_COLUMN * self.schema.fields().len() as u64);
        let by_memory = match self.context.memory_pool().memory_limit() {
            MemoryLimit::Finite(bytes) => bytes / reader as usize,
            _ => usize::MAX,
        };
        let merges = MERGES_PER_THREAD * self.context.session_config().target_partitions();
        (by_memory.min(most_open_files()) / merges).max(FEWEST_AT_ONCE)
    }

    fn merge(&self, runs: Vec<SendableRecordBatchStream>) -> Result<SendableRecordBatchStream> {
        if runs.is_empty() {
            return Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), stream::empty())));
        }
        StreamingMergeBuilder::new()
            .with_streams(runs)
            .with_schema(self.schema.clone())
            .with_expressions(&self.order)
            .with_metrics(BaselineMetrics::new(&ExecutionPlanMetricsSet::new(), 0))
            .with_batch_size(BATCH_ROWS)
            .with_reservation(MemoryConsumer::new("merge of a bucket's files").register(self.context.memory_pool()))
            .build()
    }

    fn spill_manager(&self) -> SpillManager {
        SpillManager::new(self.context.runtime_env(), self.spills.clone(), self.schema.clone())
    }
}

/// `None` if there were no rows.
async fn spill(
    mut rows: SendableRecordBatchStream,
    manager: SpillManager,
) -> Result<Option<SendableRecordBatchStream>> {
    let mut file = manager.create_in_progress_file("merge of a bucket's files")?;
    while let Some(batch) = rows.try_next().await? {
        file.append_batch(&batch)?;
    }
    file.finish()?.map(|file| manager.read_spill_as_stream_unbuffered(file, None)).transpose()
}
