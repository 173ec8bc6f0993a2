//! Splits rows by key into pieces that can be worked on one at a time.

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use datafusion_common::Result;
use datafusion_execution::memory_pool::MemoryReservation;
use futures::TryStreamExt;

use crate::buffer::{batch_bytes, compact};
use crate::shuffle::{hash_routes, scatter};
use crate::spill::{Stash, Stasher};
use crate::task::{evaluate_all, slices};
use crate::{Batches, Expression, Task};

/// How many pieces one level of splitting makes.
const FAN_OUT: usize = 64;

/// Rows wait until there are enough for each piece to get a batch of a useful size.
pub(crate) const WAITING_ROWS: usize = FAN_OUT * 2048;
const WAITING_BYTES: usize = 16 << 20;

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
    pub fn new(keys: Vec<Expression>, level: u64, room: usize, task: &Task) -> Self {
        Self {
            keys,
            level,
            waiting: Vec::new(),
            waiting_memory: task.reservation(),
            most_waiting_bytes: task.allowance(4 * task.threads()).min(WAITING_BYTES),
            pieces: vec![Stash::default(); FAN_OUT],
            stasher: Stasher::new(room, task),
        }
    }

    pub fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        self.waiting.push(compact(batch)?);
        self.waiting_memory.grow(batch_bytes(batch));
        let rows: usize = self.waiting.iter().map(RecordBatch::num_rows).sum();
        if rows >= WAITING_ROWS || self.waiting_memory.size() >= self.most_waiting_bytes { self.deal() } else { Ok(()) }
    }

    fn deal(&mut self) -> Result<()> {
        let Some(schema) = self.waiting.first().map(RecordBatch::schema) else { return Ok(()) };
        let rows = concat_batches(&schema, &std::mem::take(&mut self.waiting))?;
        let routes = hash_routes(&evaluate_all(&self.keys, &rows)?, rows.num_rows(), FAN_OUT, self.level + 1)?;
        for (piece, rows) in scatter(&rows, &routes, FAN_OUT)? {
            slices(&rows).try_for_each(|rows| self.pieces[piece].push(&rows, &mut self.stasher))?;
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
