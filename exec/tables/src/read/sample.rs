//! A few batches that are spread over a table's files.

use std::sync::Arc;

use arrow::array::RecordBatch;
use itertools::Itertools;
use skep_common::Result;

use super::splits::Split;
use super::{FileRows, ReadPlan, Snapshot};

pub(super) const SAMPLED_BATCHES: u64 = 8;

/// Of these columns of the `scan_schema`. Deleted rows may be among them.
pub fn sample_batches(snapshot: &Snapshot, columns: Vec<usize>) -> Result<Vec<RecordBatch>> {
    let spots = spots(snapshot, SAMPLED_BATCHES);
    let each = SAMPLED_BATCHES as usize / spots.len().max(1);
    read_at(snapshot, columns, &spots, each.max(1))
}

/// At most so many evenly spaced places in the files, each up to its file's end.
pub(super) fn spots(snapshot: &Snapshot, count: u64) -> Vec<Split> {
    let step = snapshot.bytes().div_ceil(count).max(1);
    let mut before = 0_u64;
    let mut spots = Vec::new();
    for file in &snapshot.files {
        let starts = (before.next_multiple_of(step) - before..file.length).step_by(step as usize);
        let splits = file.is_splittable();
        // A place that is less than a step into a file may be past the start of its only row group.
        let starts = starts.map(|start| if splits && start >= step { start } else { 0 }).dedup();
        spots.extend(starts.map(|start| (Arc::clone(file), start..file.length)));
        before += file.length;
    }
    spots
}

/// The first `count` batches from each place.
pub(super) fn read_at(
    snapshot: &Snapshot,
    columns: Vec<usize>,
    spots: &[Split],
    count: usize,
) -> Result<Vec<RecordBatch>> {
    // What the sample misreads, the scan will report.
    let quiet = Snapshot { context: snapshot.context.without_misreads(), ..snapshot.clone() };
    let plan = ReadPlan::unfiltered(&quiet, columns)?;
    let mut batches = Vec::new();
    for (file, range) in spots {
        for batch in FileRows::open(&plan, &file.without_deletes(), range.clone())?.take(count) {
            batches.push(batch?);
        }
    }
    Ok(batches)
}
