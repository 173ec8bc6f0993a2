//! Puts batches aside: in memory while there is room, and then on disk.
//!
//! A spill file has no name, so it goes with the last batch in it, or with the process however that ends.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow::array::RecordBatch;
use arrow::buffer::{Buffer, MutableBuffer};
use arrow::ipc::reader::StreamDecoder;
use arrow::ipc::writer::StreamWriter;
use datafusion_common::{DataFusionError, Result, internal_datafusion_err};
use datafusion_execution::memory_pool::MemoryReservation;
use futures::{StreamExt, TryStreamExt, stream};
use skep_common::{Error, SqlState};
use skep_values::sizes::{batch_bytes, slices};

use crate::buffer::compact;
use crate::cooperate::cooperate;
use crate::resources::SpillSpace;
use crate::{Batches, Task};

/// One batch that was put aside. Clones share it.
#[derive(Clone)]
pub(crate) enum Stashed {
    InMemory { batch: RecordBatch, _memory: Option<Arc<MemoryReservation>> },
    OnDisk { file: Arc<SpillFile>, offset: usize, length: usize },
}

impl Stashed {
    pub fn read(self) -> Result<RecordBatch> {
        let (file, offset, mut encoded) = match self {
            Self::InMemory { batch, .. } => return Ok(batch),
            Self::OnDisk { file, offset, length } => (file, offset, MutableBuffer::from_len_zeroed(length)),
        };
        file.file.read_exact_at(&mut encoded, offset as u64).map_err(|cause| disk_error("read", &cause))?;
        let batch = StreamDecoder::new().decode(&mut Buffer::from(encoded))?;
        batch.ok_or_else(|| internal_datafusion_err!("a spilled batch is incomplete"))
    }
}

/// Batches that were put aside, in order. They can be read as often as needed.
#[derive(Clone, Default)]
pub(crate) struct Stash {
    /// Each with the numbers of its rows.
    batches: Vec<(Range<usize>, Stashed)>,
    pub rows: usize,
    pub largest_batch_bytes: usize,
}

impl Stash {
    pub async fn of(mut input: Batches, stasher: &mut Stasher) -> Result<Self> {
        let mut stash = Self::default();
        while let Some(batch) = input.try_next().await? {
            stash.push(&batch, stasher)?;
        }
        Ok(stash)
    }

    pub fn push(&mut self, batch: &RecordBatch, stasher: &mut Stasher) -> Result<()> {
        for slice in slices(batch) {
            self.largest_batch_bytes = self.largest_batch_bytes.max(batch_bytes(&slice));
            self.append(slice.num_rows(), stasher.put(&slice)?);
        }
        Ok(())
    }

    /// Shares another stash's batches.
    pub fn extend(&mut self, other: &Stash) {
        self.largest_batch_bytes = self.largest_batch_bytes.max(other.largest_batch_bytes);
        for (rows, batch) in &other.batches {
            self.append(rows.len(), batch.clone());
        }
    }

    /// Adds a batch that is in flight, and so needs no room of its own.
    pub fn lend(&mut self, batch: RecordBatch) {
        self.append(batch.num_rows(), Stashed::InMemory { batch, _memory: None });
    }

    fn append(&mut self, rows: usize, batch: Stashed) {
        self.batches.push((self.rows..self.rows + rows, batch));
        self.rows += rows;
    }

    /// The batch that has a row, after the numbers of all its rows.
    pub fn batch_at(&self, row: usize) -> Result<(Range<usize>, RecordBatch)> {
        let found = self.batches.get(self.batches.partition_point(|(rows, _)| rows.end <= row));
        let (rows, batch) = found.ok_or_else(|| internal_datafusion_err!("row {row} was not put aside"))?;
        Ok((rows.clone(), batch.clone().read()?))
    }

    pub fn first_row(&self) -> Result<RecordBatch> {
        Ok(self.batch_at(0)?.1.slice(0, 1))
    }

    pub fn read(&self) -> Batches {
        self.clone().into_batches()
    }

    /// Lets go of each batch as it is read.
    pub fn into_batches(self) -> Batches {
        let read = async |(_, stashed): (Range<usize>, Stashed)| {
            cooperate().await;
            stashed.read()
        };
        stream::iter(self.batches).then(read).boxed()
    }
}

/// Decides where batches go. Those for the disk share one file, which it creates with the first.
pub(crate) struct Stasher {
    task: Task,
    /// How many more bytes it may keep in memory.
    room: usize,
    file: Option<Arc<SpillFile>>,
}

impl Stasher {
    pub fn new(room: usize, task: &Task) -> Self {
        Self { task: task.clone(), room, file: None }
    }

    pub fn to_disk(task: &Task) -> Self {
        Self::new(0, task)
    }

    pub fn put(&mut self, batch: &RecordBatch) -> Result<Stashed> {
        let batch = compact(batch)?;
        let bytes = batch_bytes(&batch).max(1);
        match self.room.checked_sub(bytes).and_then(|left| Some((left, self.task.reserve_if_free(bytes)?))) {
            Some((left, memory)) => {
                self.room = left;
                Ok(Stashed::InMemory { batch, _memory: Some(Arc::new(memory)) })
            }
            None => self.write(&batch, bytes),
        }
    }

    fn write(&mut self, batch: &RecordBatch, bytes: usize) -> Result<Stashed> {
        let mut writer = StreamWriter::try_new(Vec::with_capacity(bytes + bytes / 8), batch.schema_ref())?;
        writer.write(batch)?;
        let encoded = writer.into_inner()?;
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(Arc::new(SpillFile::create(self.task.spill_space()?)?)),
        };
        let offset = file.append(&encoded, &self.task.name)?;
        let length = encoded.len();
        self.task.metrics.count_spill(length);
        Ok(Stashed::OnDisk { file: Arc::clone(file), offset, length })
    }
}

pub struct SpillFile {
    file: File,
    length: AtomicUsize,
    space: Arc<SpillSpace>,
}

impl SpillFile {
    pub(crate) fn create(space: Arc<SpillSpace>) -> Result<Self> {
        let file = tempfile::tempfile_in(&space.folder).map_err(|cause| disk_error("create", &cause))?;
        Ok(Self { file, length: AtomicUsize::new(0), space })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Gives the offset at which the bytes went.
    pub fn append(&self, bytes: &[u8], operator: &str) -> Result<usize> {
        let offset = self.length.fetch_add(bytes.len(), Relaxed);
        let quota = &self.space.quota;
        if quota.used.fetch_add(bytes.len(), Relaxed) + bytes.len() > quota.limit {
            let error = Error::new(SqlState::DISK_FULL, format!("out of room for spill files in {operator}"))
                .with_detail(format!("All queries together may spill {} bytes.", quota.limit))
                .with_hint("Raise the server's --spill-limit or its --memory-limit.");
            return Err(DataFusionError::External(error.boxed()));
        }
        self.file.write_all_at(bytes, offset as u64).map_err(|cause| disk_error("write", &cause))?;
        Ok(offset)
    }
}

impl Drop for SpillFile {
    fn drop(&mut self) {
        self.space.quota.used.fetch_sub(*self.length.get_mut(), Relaxed);
    }
}

fn disk_error(action: &str, cause: &std::io::Error) -> DataFusionError {
    DataFusionError::External(Error::io(format_args!("could not {action} a spill file"), cause).boxed())
}
