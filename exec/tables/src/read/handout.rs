//! The coordinator's end of a scan on workers: it holds the list of splits, and hands them out as workers ask.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use skep_files::Latency;
use skep_operators::Shares;

use super::recipe::{Delivery, Packer};
use super::split_queue::depth_for;
use super::splits::{Split, bytes_of, partition_of};
use super::{Arrangement, Snapshot};

/// Keeps a message small, however small the files.
const MOST_DELIVERED_SPLITS: usize = 1000;

/// A worker holds no more than this part of its share of what is left, in case it has become slow.
const MOST_HELD: f64 = 0.5;

/// A worker's request for more splits.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Demand {
    /// Those that it has and has not begun.
    pub(super) held_splits: usize,
    pub(super) held_bytes: u64,
    /// With less than this in hand, it would run out before its next request is answered.
    pub(super) least_bytes: u64,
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
    /// One for each thread of a worker to begin next, and those that it fetches ahead.
    wanted_in_hand: usize,
}

impl Handout {
    pub(super) fn new(snapshot: &Snapshot, splits: Vec<Split>, arrangement: Arrangement, shares: Shares) -> Self {
        let bytes = splits.iter().map(bytes_of).sum();
        let stock = match arrangement {
            Arrangement::Balanced(threads) if shares.workers() > 1 => {
                let is_remote = splits.iter().any(|(file, _)| snapshot.latency(file) == Latency::High);
                let wanted_in_hand = threads + if is_remote { depth_for(&splits, threads) } else { 0 };
                Stock::Pooled(Pool { splits: splits.into(), bytes, shares, wanted_in_hand })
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
    fn take(&mut self, worker: usize, Demand { held_splits, mut held_bytes, least_bytes }: Demand) -> Vec<Split> {
        let most_bytes = (self.bytes as f64 * self.shares.of(worker) * MOST_HELD) as u64;
        let mut taken = Vec::new();
        while taken.len() < MOST_DELIVERED_SPLITS
            && (held_splits + taken.len() < self.wanted_in_hand || held_bytes < least_bytes)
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
