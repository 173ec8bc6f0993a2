//! Finds the keys that turn hot, wherever in the rows they do so.

use arrow::array::{ArrayRef, UInt32Array};
use arrow::compute::take_arrays;
use datafusion_common::Result;
use datafusion_common::hash_utils::{RandomState, create_hashes};
use foldhash::HashMap;
use itertools::Itertools;
use parking_lot::Mutex;

use crate::buffer::compact_column;

/// A key at the threshold is sampled about this often, which counts it to within 3%.
const HITS_AT_THRESHOLD: u64 = 1024;

/// A key with less than a quarter of one partition's fair share of the rows unbalances nothing.
const PARTS_OF_A_SHARE: u64 = 4;

/// Beyond this every count loses one, as in Misra and Gries's, and so the rare keys go.
const MOST_COUNTS: usize = 16 << 10;

/// Several threads may count at once.
pub(crate) struct KeyCounter {
    threshold: u64,
    partitions: u64,
    rows_per_sample: u64,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    rows: u64,
    counts: HashMap<u64, Count>,
}

#[derive(Default)]
struct Count {
    hits: u64,
    is_reported: bool,
}

pub(crate) struct HotKey {
    /// One row.
    pub values: Vec<ArrayRef>,
    /// Its place in the batch in which it turned hot.
    pub row: usize,
    hash: u64,
}

impl KeyCounter {
    /// A key is hot if it has more rows than `threshold`, and enough to unbalance so many partitions.
    pub fn new(threshold: u64, partitions: usize) -> Self {
        let rows_per_sample = (threshold / HITS_AT_THRESHOLD).max(1);
        Self { threshold, partitions: partitions as u64, rows_per_sample, tally: Mutex::default() }
    }

    /// Counts one batch, and gives the keys that it has made hot. Each is given once.
    pub fn count(&self, keys: &[ArrayRef]) -> Result<Vec<HotKey>> {
        let places = self.sample(keys[0].len() as u64);
        if places.is_empty() {
            return Ok(Vec::new());
        }
        let mut hashes = vec![0; places.len()];
        create_hashes(&take_arrays(keys, &places, None)?, &RandomState::with_seed(0), &mut hashes)?;
        let mut found = Vec::new();
        let Tally { rows, counts } = &mut *self.tally.lock();
        for (hash, &row) in hashes.into_iter().zip(places.values()) {
            let count = counts.entry(hash).or_default();
            count.hits += 1;
            if !count.is_reported && self.hot_rows(count, *rows).is_some() {
                count.is_reported = true;
                let values = take_arrays(keys, &UInt32Array::from(vec![row]), None)?;
                found.push(HotKey {
                    values: values.iter().map(compact_column).try_collect()?,
                    row: row as usize,
                    hash,
                });
            }
        }
        if counts.len() > MOST_COUNTS {
            counts.retain(|_, count| {
                count.hits = count.hits.saturating_sub(1);
                count.hits > 0 || count.is_reported
            });
        }
        Ok(found)
    }

    /// About how many rows a key has by now, unless later rows have made it an ordinary one.
    pub fn rows_if_hot(&self, key: &HotKey) -> Option<u64> {
        let tally = self.tally.lock();
        self.hot_rows(tally.counts.get(&key.hash)?, tally.rows)
    }

    fn hot_rows(&self, count: &Count, all_rows: u64) -> Option<u64> {
        let rows = count.hits * self.rows_per_sample;
        (rows > self.threshold && rows * self.partitions * PARTS_OF_A_SHARE >= all_rows).then_some(rows)
    }

    /// The rows to count of the next so many.
    fn sample(&self, rows: u64) -> UInt32Array {
        let mut tally = self.tally.lock();
        let before = tally.rows;
        tally.rows += rows;
        match self.rows_per_sample {
            1 => UInt32Array::from_iter_values(0..rows as u32),
            step => sampled_rows(before, rows, step),
        }
    }
}

/// One in `step` of a batch's rows, when there have been so many `before` it.
pub(crate) fn sampled_rows(before: u64, rows: u64, step: u64) -> UInt32Array {
    // Multiples of the golden ratio fall in step with no pattern of the data, as a fixed stride would.
    let place = |number: u64| (((number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) * rows) >> 32) as u32;
    UInt32Array::from_iter_values((before / step..(before + rows) / step).map(place))
}
