//! The coordinator's end of a scan on workers: it holds the list of splits, and hands them out as workers ask.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use skep_files::Latency;
use skep_operators::Shares;

use super::recipe::{Delivery, Packer};
use super::splits::{Split, bytes_of, partition_of};
use super::{Arrangement, Snapshot};

/// Keeps a message small, however small the files.
const MOST_DELIVERED_SPLITS: usize = 1000;

/// A worker gets this part of its share of what is left. So it asks seldom, and holds little if it becomes slow.
const HELD_PART: f64 = 0.25;
/// From remote storage it needs more in hand, to fetch ahead.
const HELD_PART_OF_REMOTE: f64 = 0.5;

/// However large the table, a worker that stalls keeps no more than this from the others, for each of its threads.
const MOST_HELD_BYTES: u64 = 256 << 20;

/// A worker's request for more splits.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Demand {
    /// The size of those that it has and has not begun.
    pub(super) held_bytes: u64,
}

pub struct Handout {
    packer: Packer,
    stock: Stock,
}

enum Stock {
    /// Each worker's own splits, where it matters who reads which.
    Assigned(Vec<VecDeque<Split>>),
    Pooled(Pool),
}

/// Splits that go to whichever worker asks next.
struct Pool {
    splits: VecDeque<Split>,
    bytes: u64,
    shares: Shares,
    held_part: f64,
    most_held_bytes: u64,
}

impl Handout {
    pub(super) fn new(snapshot: &Snapshot, splits: Vec<Split>, arrangement: Arrangement, shares: Shares) -> Self {
        let bytes = splits.iter().map(bytes_of).sum();
        let stock = match arrangement {
            Arrangement::Balanced(threads) if shares.workers() > 1 => {
                let is_remote = splits.iter().any(|(file, _)| snapshot.latency(file) == Latency::High);
                let held_part = if is_remote { HELD_PART_OF_REMOTE } else { HELD_PART };
                let most_held_bytes = MOST_HELD_BYTES * threads as u64;
                Stock::Pooled(Pool { splits: splits.into(), bytes, shares, held_part, most_held_bytes })
            }
            Arrangement::Buckets { count, .. } => {
                Stock::assigned(splits, &shares, |(file, _)| shares.owner_of(partition_of(file, count), count))
            }
            // Each has a stretch of the files, so that one worker's rows after another's are still in order.
            Arrangement::InOrder | Arrangement::Balanced(_) => {
                let mut bytes_before = 0;
                Stock::assigned(splits, &shares, |split| {
                    let middle = bytes_before + bytes_of(split) / 2;
                    bytes_before += bytes_of(split);
                    shares.owner_at(middle as f64 / bytes as f64)
                })
            }
        };
        Self { packer: Packer::new(snapshot), stock }
    }

    pub fn deliver(&mut self, worker: usize, demand: Demand) -> Delivery {
        let (splits, is_last) = match &mut self.stock {
            Stock::Assigned(all) => {
                let own = &mut all[worker];
                (own.drain(..own.len().min(MOST_DELIVERED_SPLITS)).collect(), own.is_empty())
            }
            Stock::Pooled(pool) => (pool.take(worker, demand), pool.splits.is_empty()),
        };
        Delivery { is_last, ..self.packer.pack(worker, &splits) }
    }
}

impl Stock {
    fn assigned(splits: Vec<Split>, shares: &Shares, mut owner: impl FnMut(&Split) -> usize) -> Self {
        let mut own = vec![VecDeque::new(); shares.workers()];
        for split in splits {
            own[owner(&split)].push_back(split);
        }
        Self::Assigned(own)
    }
}

impl Pool {
    /// A worker that holds nothing gets at least one split, if any is left.
    fn take(&mut self, worker: usize, Demand { mut held_bytes }: Demand) -> Vec<Split> {
        let most_bytes = self.most_held_bytes.min((self.bytes as f64 * self.shares.of(worker) * self.held_part) as u64);
        let mut taken = Vec::new();
        while taken.len() < MOST_DELIVERED_SPLITS
            && let Some(split) =
                self.splits.pop_front_if(|it| held_bytes == 0 || held_bytes + bytes_of(it) <= most_bytes)
        {
            held_bytes += bytes_of(&split);
            self.bytes -= bytes_of(&split);
            taken.push(split);
        }
        taken
    }
}
