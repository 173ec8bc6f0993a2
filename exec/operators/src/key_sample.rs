//! Finds the commonest key of a shuffle, from a sample of its rows.
//!
//! Only advice reads it, so it must cost next to nothing. A skew join moves rows by its own counts.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::ArrayRef;
use arrow::compute::take_arrays;
use datafusion_common::Result;
use datafusion_common::hash_utils::{RandomState, create_hashes};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::key_counter::sampled_rows;
use crate::keys::key_text;

const ROWS_PER_SAMPLE: u64 = 128;

/// With this many candidates, Misra and Gries's count keeps any key that has more than a seventeenth of the rows.
const CANDIDATES: usize = 16;

/// A candidate is written out once it has been seen this often.
const HITS_TO_NAME: u64 = 8;
const MOST_NAME_BYTES: usize = 100;

#[derive(Debug, Default)]
pub struct KeySample {
    rows: AtomicU64,
    candidates: Mutex<Vec<Candidate>>,
}

#[derive(Debug)]
struct Candidate {
    hash: u64,
    hits: u64,
    /// The hits less the times that another key found no room. At zero it makes room.
    lead: u64,
    name: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommonKey {
    pub name: String,
    /// About how many rows have it.
    pub rows: u64,
    /// Their share of the shuffled rows.
    pub share: f64,
}

impl KeySample {
    pub(crate) fn observe(&self, keys: &[ArrayRef]) -> Result<()> {
        let rows = keys.first().map_or(0, |key| key.len() as u64);
        let before = self.rows.fetch_add(rows, Relaxed);
        let places = sampled_rows(before, rows, ROWS_PER_SAMPLE);
        if places.is_empty() {
            return Ok(());
        }
        let sample = take_arrays(keys, &places, None)?;
        let mut hashes = vec![0; places.len()];
        create_hashes(&sample, &RandomState::with_seed(0), &mut hashes)?;
        let mut candidates = self.candidates.lock();
        for (row, hash) in hashes.into_iter().enumerate() {
            if let Some(known) = candidates.iter_mut().find(|known| known.hash == hash) {
                (known.hits, known.lead) = (known.hits + 1, known.lead + 1);
                if known.hits == HITS_TO_NAME {
                    known.name = Some(shortened(key_text(&sample, row)?));
                }
            } else if candidates.len() < CANDIDATES {
                candidates.push(Candidate { hash, hits: 1, lead: 1, name: None });
            } else {
                for known in candidates.iter_mut() {
                    known.lead -= 1;
                }
                candidates.retain(|known| known.lead > 0);
            }
        }
        Ok(())
    }

    pub(crate) fn commonest(&self) -> Option<CommonKey> {
        let candidates = self.candidates.lock();
        let Candidate { hits, name, .. } = candidates.iter().max_by_key(|candidate| candidate.hits)?;
        let rows = hits * ROWS_PER_SAMPLE;
        Some(CommonKey { name: name.clone()?, rows, share: rows as f64 / self.rows.load(Relaxed) as f64 })
    }
}

fn shortened(name: String) -> String {
    if name.len() <= MOST_NAME_BYTES {
        name
    } else {
        format!("{}...", &name[..name.floor_char_boundary(MOST_NAME_BYTES)])
    }
}
