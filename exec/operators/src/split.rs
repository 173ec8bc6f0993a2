//! Splits rows by key into pieces that can be worked on one at a time.

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::concat_batches;
use datafusion_common::Result;
use datafusion_execution::memory_pool::MemoryReservation;
use futures::TryStreamExt;
use skep_values::sizes::batch_bytes;

use crate::buffer::compact;
use crate::shuffle::{hash_routes, scatter};
use crate::spill::{Stash, Stasher};
use crate::task::evaluate_all;
use crate::{Batches, Expression, Task};

/// Rows wait until there are enough for each piece to get this many, or until they take this much.
const PIECE_ROWS: usize = 2048;
const WAITING_BYTES: usize = 16 << 20;

/// As many pieces as can each be given a batch of a useful size, of rows so wide.
pub(crate) fn fan_out(row_bytes: usize, task: &Task) -> usize {
    (waiting_bytes(task) / (row_bytes.max(1) * PIECE_ROWS)).clamp(16, 256)
}

/// The piece that each row goes to.
pub(crate) fn pieces_of(keys: &[ArrayRef], rows: usize, pieces: usize, level: u64) -> Result<Vec<u32>> {
    hash_routes(keys, rows, pieces, level + 1)
}

fn waiting_bytes(task: &Task) -> usize {
    task.allowance(2 * task.threads()).min(WAITING_BYTES)
}

pub(crate) struct Splitter {
    keys: Vec<Expression>,
    /// How many times these rows have been split before. Each level hashes differently.
    level: u64,
    waiting: Vec<RecordBatch>,
    waiting_memory: MemoryReservation,
    most_waiting_bytes: usize,
    pieces: Vec<Stash>,
    stasher: Stasher,
}

impl Splitter {
    /// Keeps up to `room` bytes of the pieces in memory.
    pub fn new(keys: Vec<Expression>, pieces: usize, level: u64, room: usize, task: &Task) -> Self {
        Self {
            keys,
            level,
            waiting: Vec::new(),
            waiting_memory: task.reservation(),
            most_waiting_bytes: waiting_bytes(task),
            pieces: vec![Stash::default(); pieces],
            stasher: Stasher::new(room, task),
        }
    }

    pub fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        self.waiting.push(compact(batch)?);
        self.waiting_memory.grow(batch_bytes(batch));
        let rows: usize = self.waiting.iter().map(RecordBatch::num_rows).sum();
        let are_enough =
            rows >= self.pieces.len() * PIECE_ROWS || self.waiting_memory.size() >= self.most_waiting_bytes;
        if are_enough { self.deal() } else { Ok(()) }
    }

    fn deal(&mut self) -> Result<()> {
        let Some(schema) = self.waiting.first().map(RecordBatch::schema) else { return Ok(()) };
        let rows = concat_batches(&schema, &std::mem::take(&mut self.waiting))?;
        let routes = pieces_of(&evaluate_all(&self.keys, &rows)?, rows.num_rows(), self.pieces.len(), self.level)?;
        for (piece, rows) in scatter(&rows, &routes, self.pieces.len())? {
            self.pieces[piece].push(&rows, &mut self.stasher)?;
        }
        self.waiting_memory.free();
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<Stash>> {
        self.deal()?;
        Ok(self.pieces)
    }

    pub async fn split_all(mut self, mut input: Batches) -> Result<Vec<Stash>> {
        while let Some(batch) = input.try_next().await? {
            self.add(&batch)?;
        }
        self.finish()
    }
}
