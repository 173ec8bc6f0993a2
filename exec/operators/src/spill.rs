//! Batches on disk. A file is deleted when its last holder is dropped.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion_common::Result;
use datafusion_execution::SpillFile;
use datafusion_physical_plan::spill::SpillManager;
use futures::{StreamExt, TryStreamExt, stream};

use crate::shuffle::{hash_routes, scatter};
use crate::task::evaluate_all;
use crate::{Batches, Expression, Task};

/// How many pieces one level of spilling makes.
pub(crate) const FAN_OUT: usize = 16;

type Append = Box<dyn FnMut(Option<&RecordBatch>) -> Result<Option<Arc<dyn SpillFile>>> + Send>;

/// Creates its file with the first batch.
pub(crate) struct SpillWriter {
    task: Task,
    open: Option<(SpillManager, Append)>,
    rows: usize,
}

impl SpillWriter {
    pub fn new(task: &Task) -> Self {
        Self { task: task.clone(), open: None, rows: 0 }
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let (_, append) = match &mut self.open {
            Some(open) => open,
            None => {
                let spills = self.task.metrics.spills.clone();
                let manager = SpillManager::new(self.task.context.runtime_env(), spills, batch.schema());
                // DataFusion does not export this file's type, so only a closure can hold it.
                let mut file = manager.create_in_progress_file(self.task.name)?;
                let append: Append = Box::new(move |batch| match batch {
                    Some(batch) => file.append_batch(batch).map(|_| None),
                    None => file.finish(),
                });
                self.open.insert((manager, append))
            }
        };
        self.rows += batch.num_rows();
        append(Some(batch)).map(drop)
    }

    pub fn finish(self) -> Result<Spilled> {
        let Some((manager, mut append)) = self.open else { return Ok(Spilled { file: None, rows: 0 }) };
        Ok(Spilled { file: append(None)?.map(|file| (manager, file)), rows: self.rows })
    }
}

#[derive(Clone)]
pub(crate) struct Spilled {
    file: Option<(SpillManager, Arc<dyn SpillFile>)>,
    pub rows: usize,
}

impl Spilled {
    /// Reads from the start, as often as needed.
    pub fn read(&self) -> Batches {
        let open = |(manager, file): (SpillManager, _)| manager.read_spill_as_stream_unbuffered(file, None);
        stream::iter(self.file.clone()).map(open).try_flatten().boxed()
    }
}

/// Splits rows into [`FAN_OUT`] files by key.
pub(crate) struct SplitWriter {
    pieces: Vec<SpillWriter>,
    keys: Vec<Expression>,
    /// How many times these rows have been split before. Each level hashes differently.
    level: u64,
}

impl SplitWriter {
    pub fn new(keys: Vec<Expression>, level: u64, task: &Task) -> Self {
        Self { pieces: (0..FAN_OUT).map(|_| SpillWriter::new(task)).collect(), keys, level }
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let routes = hash_routes(&evaluate_all(&self.keys, batch)?, batch.num_rows(), FAN_OUT, self.level + 1)?;
        scatter(batch, &routes, FAN_OUT)?.iter().try_for_each(|(piece, rows)| self.pieces[*piece].write(rows))
    }

    pub fn finish(self) -> Result<Vec<Spilled>> {
        self.pieces.into_iter().map(SpillWriter::finish).collect()
    }

    pub async fn write_all(mut self, mut input: Batches) -> Result<Vec<Spilled>> {
        while let Some(batch) = input.try_next().await? {
            self.write(&batch)?;
        }
        self.finish()
    }
}
