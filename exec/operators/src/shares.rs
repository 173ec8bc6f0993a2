//! How much of a statement's work each of its workers takes.

use std::sync::Arc;

use arrow::array::ArrayRef;
use datafusion_common::Result;

use crate::shuffle::hash_routes;

/// Keys are hashed to so many slots, and each worker owns a stretch of those.
const SLOTS: usize = 1 << 12;

/// Beyond the seeds that spilling uses, so that each worker's rows can then be dealt evenly to its threads.
const WORKER_SEED: u64 = 1000;

/// Every process of a statement makes the same one from the same weights.
#[derive(Clone, Debug)]
pub struct Shares {
    /// Where each worker's stretch ends, on a scale from 0 to 1.
    ends: Arc<[f64]>,
    slot_owners: Arc<[u32]>,
}

impl Shares {
    /// There is one positive weight for each worker.
    pub fn new(weights: &[f64]) -> Self {
        let total: f64 = weights.iter().sum();
        let ends = (1..weights.len()).map(|count| weights[..count].iter().sum::<f64>() / total).chain([1.0]).collect();
        let shares = Self { ends, slot_owners: Arc::new([]) };
        Self { slot_owners: (0..SLOTS).map(|slot| shares.owner_of(slot, SLOTS) as u32).collect(), ..shares }
    }

    pub fn workers(&self) -> usize {
        self.ends.len()
    }

    pub(crate) fn ends(&self) -> &[f64] {
        &self.ends
    }

    /// Between 0 and 1.
    pub fn of(&self, worker: usize) -> f64 {
        self.ends[worker] - worker.checked_sub(1).map_or(0.0, |before| self.ends[before])
    }

    /// The worker whose stretch has this point between 0 and 1.
    pub fn owner_at(&self, point: f64) -> usize {
        self.ends.partition_point(|&end| end <= point).min(self.workers() - 1)
    }

    /// The worker that has one of `count` like things, such as buckets.
    pub fn owner_of(&self, number: usize, count: usize) -> usize {
        self.owner_at((number as f64 + 0.5) / count as f64)
    }

    /// Each row's worker. Equal keys have the same one.
    pub(crate) fn routes(&self, keys: &[ArrayRef], rows: usize) -> Result<Vec<u32>> {
        let mut routes = hash_routes(keys, rows, SLOTS, WORKER_SEED)?;
        for route in &mut routes {
            *route = self.slot_owners[*route as usize];
        }
        Ok(routes)
    }
}
