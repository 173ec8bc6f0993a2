//! The rows that a recursive UNION has given, so that it gives none twice.
//!
//! While their keys fit in memory, a row is judged as it comes. After that a round's rows wait for its end, and are
//! judged a piece at a time.

use arrow::array::RecordBatch;
use datafusion_common::Result;
use datafusion_execution::memory_pool::MemoryReservation;
use futures::TryStreamExt;

use crate::keys::KeyMap;
use crate::rows::take_rows;
use crate::spill::{Stash, Stasher};
use crate::split::Splitter;
use crate::task::evaluate_all;
use crate::{Expression, Task};

const PIECES: usize = 16;
/// A piece that has been split so often must fit.
const MOST_LEVELS: u64 = 6;

pub(super) struct Seen {
    sieve: Sieve,
    /// `None` once they have outgrown memory.
    held: Option<HeldKeys>,
    all: Piece,
    /// The rows of this round that are still to be judged.
    waiting: Stash,
    waiting_stasher: Stasher,
}

/// Rows that were seen, or else the pieces into which they have been split by their hash.
#[derive(Default)]
struct Piece {
    rows: Stash,
    pieces: Vec<Piece>,
}

impl Seen {
    pub fn new(keys: &[Expression], task: &Task) -> Self {
        Self {
            sieve: Sieve { keys: keys.to_vec(), stasher: Stasher::new(task.allowance(8), task), task: task.clone() },
            held: Some(HeldKeys::new(task)),
            all: Piece::default(),
            waiting: Stash::default(),
            waiting_stasher: Stasher::to_disk(task),
        }
    }

    /// The rows that are new, or `None` if [`Self::end_round`] will tell.
    pub fn new_rows(&mut self, batch: &RecordBatch) -> Result<Option<RecordBatch>> {
        let Some(held) = &mut self.held else {
            return self.waiting.push(batch, &mut self.waiting_stasher).map(|()| None);
        };
        let new = held.insert(&self.sieve.keys, batch)?;
        self.all.rows.push(&new, &mut self.sieve.stasher)?;
        if !held.fit(&self.sieve.task) {
            self.held = None;
        }
        Ok(Some(new))
    }

    /// The new rows among those that have waited.
    pub async fn end_round(&mut self) -> Result<Stash> {
        self.waiting_stasher = Stasher::to_disk(&self.sieve.task);
        self.sieve.sift(&mut self.all, std::mem::take(&mut self.waiting), 0).await
    }
}

/// Tells new rows from those that were put aside.
struct Sieve {
    keys: Vec<Expression>,
    /// For the rows that are new.
    stasher: Stasher,
    task: Task,
}

impl Sieve {
    /// Adds the candidates that are new to `seen`, and gives them.
    async fn sift(&mut self, seen: &mut Piece, candidates: Stash, level: u64) -> Result<Stash> {
        if candidates.rows == 0 {
            return Ok(candidates);
        }
        if seen.pieces.is_empty() {
            if let Some(new) = self.sift_in_memory(&seen.rows, &candidates, level).await? {
                seen.rows.extend(&new);
                return Ok(new);
            }
            let pieces = self.splitter(level).split_all(std::mem::take(&mut seen.rows).into_batches()).await?;
            seen.pieces = pieces.into_iter().map(|rows| Piece { rows, pieces: Vec::new() }).collect();
        }
        let candidates = self.splitter(level).split_all(candidates.into_batches()).await?;
        let mut new = Stash::default();
        for (seen, candidates) in seen.pieces.iter_mut().zip(candidates) {
            new.extend(&Box::pin(self.sift(seen, candidates, level + 1)).await?);
        }
        Ok(new)
    }

    /// `None` if the keys do not fit.
    async fn sift_in_memory(&mut self, seen: &Stash, candidates: &Stash, level: u64) -> Result<Option<Stash>> {
        let (mut held, mut new) = (HeldKeys::new(&self.task), Stash::default());
        for (rows, are_candidates) in [(seen, false), (candidates, true)] {
            let mut batches = rows.read();
            while let Some(batch) = batches.try_next().await? {
                let unseen = held.insert(&self.keys, &batch)?;
                if level == MOST_LEVELS {
                    held.reserve()?;
                } else if !held.fit(&self.task) {
                    return Ok(None);
                }
                if are_candidates {
                    new.push(&unseen, &mut self.stasher)?;
                }
            }
        }
        Ok(Some(new))
    }

    fn splitter(&self, level: u64) -> Splitter {
        Splitter::new(self.keys.clone(), PIECES, level, 0, &self.task)
    }
}

struct HeldKeys {
    map: Option<KeyMap>,
    memory: MemoryReservation,
}

impl HeldKeys {
    fn new(task: &Task) -> Self {
        Self { map: None, memory: task.reservation() }
    }

    /// Gives the rows whose keys were not there.
    fn insert(&mut self, keys: &[Expression], batch: &RecordBatch) -> Result<RecordBatch> {
        let keys = evaluate_all(keys, batch)?;
        let (_, new) = KeyMap::get_or_create(&mut self.map, &keys, 0)?.insert(&keys)?;
        take_rows(batch, &new)
    }

    fn reserve(&mut self) -> Result<()> {
        self.memory.try_resize(self.map.as_ref().map_or(0, KeyMap::bytes))
    }

    fn fit(&mut self, task: &Task) -> bool {
        self.reserve().is_ok() && self.memory.size() <= task.allowance(4)
    }
}
