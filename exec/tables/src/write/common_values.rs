//! Finds a column's commonest values in an even sample of its rows, which thins as the rows grow.

use std::cmp::Reverse;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::compute::{concat, partition, sort, take};
use arrow::error::ArrowError;
use itertools::Itertools;
use skep_common::Bound;
use skep_formats::range_of;

/// One row in so many is sampled at first. When the sample is full, half of it goes and the step doubles.
const FIRST_STEP: u64 = 16;
const FULL_SAMPLE: usize = 1024;
const MOST_PIECES: usize = 8;

/// A file keeps so many values, each of which the sample has at least so often.
const MOST_VALUES: usize = 8;
const LEAST_HITS: usize = 4;

/// Longer values would swell the catalog.
const LONGEST_TEXT: u32 = 64;

pub(super) struct CommonValues {
    step: u64,
    /// How many rows come before the next to be sampled.
    gap: u64,
    /// A value that is too long is a NULL here.
    pieces: Vec<ArrayRef>,
    /// Fixed, so that equal files get equal statistics.
    random: u64,
}

impl Default for CommonValues {
    fn default() -> Self {
        Self { step: FIRST_STEP, gap: FIRST_STEP / 2, pieces: Vec::new(), random: 0 }
    }
}

impl CommonValues {
    pub fn observe(&mut self, values: &ArrayRef) -> Result<(), ArrowError> {
        let mut rows = Vec::new();
        while self.gap < values.len() as u64 {
            rows.push(self.gap as u32);
            // Gaps of any length fall in step with no pattern of the data.
            self.gap += 1 + self.next_random() % (2 * self.step - 1);
        }
        self.gap -= values.len() as u64;
        if rows.is_empty() {
            return Ok(());
        }
        self.pieces.push(copied(values, rows)?);
        let sampled: usize = self.pieces.iter().map(|piece| piece.len()).sum();
        if sampled > FULL_SAMPLE {
            let kept = (0..sampled as u32 / 2).map(|pair| 2 * pair + self.next_random() as u32 % 2).collect();
            self.pieces = vec![copied(&self.sample()?, kept)?];
            self.step *= 2;
        } else if self.pieces.len() > MOST_PIECES {
            self.pieces = vec![self.sample()?];
        }
        Ok(())
    }

    /// Each with about its count among the file's `rows`, the commonest first.
    pub fn finish(self, rows: u64) -> Result<Vec<(Bound, u64)>, ArrowError> {
        if self.pieces.iter().map(|piece| piece.len()).sum::<usize>() < LEAST_HITS {
            return Ok(Vec::new());
        }
        let sample = sort(&self.sample()?, None)?;
        let runs = partition(std::slice::from_ref(&sample))?.ranges();
        let common = runs.into_iter().filter(|run| run.len() >= LEAST_HITS && sample.is_valid(run.start));
        let commonest = common.k_smallest_by_key(MOST_VALUES, |run| (Reverse(run.len()), run.start));
        let counted = commonest.filter_map(|run| {
            let (value, _) = range_of(&sample.slice(run.start, 1))?;
            Some((value, rows * run.len() as u64 / sample.len() as u64))
        });
        Ok(counted.collect())
    }

    fn sample(&self) -> Result<ArrayRef, ArrowError> {
        concat(&self.pieces.iter().map(AsRef::as_ref).collect_vec())
    }

    /// The high half of a linear congruential generator's next number.
    fn next_random(&mut self) -> u64 {
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        self.random >> 32
    }
}

/// These rows, sharing no memory with the others.
fn copied(values: &ArrayRef, rows: Vec<u32>) -> Result<ArrayRef, ArrowError> {
    let Some(texts) = values.as_string_view_opt() else { return take(values, &UInt32Array::from(rows), None) };
    let is_short = |row: &u32| texts.views()[*row as usize] as u32 <= LONGEST_TEXT;
    let rows: UInt32Array = rows.into_iter().map(|row| Some(row).filter(is_short)).collect();
    Ok(Arc::new(take(values, &rows, None)?.as_string_view().gc()))
}
