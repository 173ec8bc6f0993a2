//! Runs of equal keys in sorted rows.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, make_comparator};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::cmp::distinct;
use arrow::compute::{SortOptions, concat_batches};
use datafusion_common::Result;
use futures::TryStreamExt;

use crate::buffer::batch_bytes;
use crate::task::{evaluate_all, produce};
use crate::{Batches, Expression, Task};

/// For each row of a batch but the last, whether the next row has another key. NULLs are equal.
pub(crate) fn key_changes(keys: &[ArrayRef], rows: usize) -> Result<BooleanBuffer> {
    keys.iter().try_fold(BooleanBuffer::new_unset(rows - 1), |changes, key| {
        if key.data_type().is_nested() {
            let same = same_key(std::slice::from_ref(key), std::slice::from_ref(key))?;
            return Ok(&changes | &BooleanBuffer::collect_bool(rows - 1, |row| !same(row, row + 1)));
        }
        Ok(&changes | distinct(&key.slice(0, rows - 1), &key.slice(1, rows - 1))?.values())
    })
}

/// A test of whether a row of `left` has the same key as a row of `right`.
pub(crate) fn same_key(left: &[ArrayRef], right: &[ArrayRef]) -> Result<impl Fn(usize, usize) -> bool + use<>> {
    let comparators = left.iter().zip(right).map(|(left, right)| make_comparator(left, right, SortOptions::default()));
    let comparators = comparators.collect::<Result<Vec<_>, _>>()?;
    Ok(move |left, right| comparators.iter().all(|compare| compare(left, right).is_eq()))
}

/// Recuts sorted batches so that no run spans two. Only the run at each seam is copied, and only one is held.
pub(crate) fn whole_runs(mut input: Batches, keys: Vec<Expression>, task: &Task) -> Batches {
    let reservation = task.reservation();
    produce(async move |mut output| {
        let mut unfinished: Vec<RecordBatch> = Vec::new();
        let mut unfinished_key: Vec<ArrayRef> = Vec::new();
        while let Some(batch) = input.try_next().await? {
            let rows = batch.num_rows();
            if rows == 0 {
                continue;
            }
            let key = evaluate_all(&keys, &batch)?;
            let mut start = 0;
            if !unfinished.is_empty() {
                start = {
                    let continues = same_key(&unfinished_key, &key)?;
                    partition_point(0..rows, |row| continues(0, row))
                };
                unfinished.push(batch.slice(0, start));
                if start == rows {
                    // Twice, because joining the pieces up copies them.
                    reservation.try_grow(2 * batch_bytes(&batch))?;
                    continue;
                }
                output.emit(join_up(std::mem::take(&mut unfinished))?).await;
                reservation.free();
            }
            let last_run = {
                let same = same_key(&key, &key)?;
                partition_point(start..rows, |row| !same(row, rows - 1))
            };
            if last_run > start {
                output.emit(batch.slice(start, last_run - start)).await;
            }
            unfinished.push(batch.slice(last_run, rows - last_run));
            unfinished_key = key.iter().map(|column| column.slice(rows - 1, 1)).collect();
        }
        if !unfinished.is_empty() {
            output.emit(join_up(unfinished)?).await;
        }
        Ok(())
    })
}

fn join_up(pieces: Vec<RecordBatch>) -> Result<RecordBatch> {
    Ok(concat_batches(&Arc::clone(pieces[0].schema_ref()), &pieces)?)
}

/// The first row for which `before` is false, given that it is true only for a prefix.
pub(crate) fn partition_point(mut rows: Range<usize>, before: impl Fn(usize) -> bool) -> usize {
    while !rows.is_empty() {
        let middle = rows.start.midpoint(rows.end);
        rows = if before(middle) { middle + 1..rows.end } else { rows.start..middle };
    }
    rows.start
}
