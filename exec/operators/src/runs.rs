//! Runs of equal keys in sorted rows.

use std::ops::Range;

use arrow::array::{ArrayRef, BooleanBufferBuilder, RecordBatch, make_comparator};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::cmp::distinct;
use arrow::compute::{SortOptions, concat_batches};
use datafusion_common::Result;
use datafusion_execution::async_try_stream;
use datafusion_execution::memory_pool::MemoryReservation;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use skep_values::sizes::batch_bytes;

use crate::resources::fits;
use crate::spill::{Stash, Stasher};
use crate::task::evaluate_all;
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

/// Finds where the key changes, in rows that come a batch at a time.
#[derive(Default)]
pub(crate) struct KeyChanges {
    last_key: Option<Vec<ArrayRef>>,
}

impl KeyChanges {
    /// For each row, whether it has another key than the row before. The very first has.
    pub fn starts(&mut self, keys: &[ArrayRef], rows: usize) -> Result<BooleanBuffer> {
        let last_key = self.last_key.replace(keys.iter().map(|key| key.slice(rows - 1, 1)).collect());
        let continues = last_key.map(|last| same_key(&last, keys)).transpose()?.is_some_and(|same| same(0, 0));
        let mut starts = BooleanBufferBuilder::new(rows);
        starts.append(!continues);
        starts.append_buffer(&key_changes(keys, rows)?);
        Ok(starts.finish())
    }
}

/// A test of whether a row of `left` has the same key as a row of `right`.
pub(crate) fn same_key(left: &[ArrayRef], right: &[ArrayRef]) -> Result<impl Fn(usize, usize) -> bool + use<>> {
    let comparators = left.iter().zip(right).map(|(left, right)| make_comparator(left, right, SortOptions::default()));
    let comparators = comparators.collect::<Result<Vec<_>, _>>()?;
    Ok(move |left, right| comparators.iter().all(|compare| compare(left, right).is_eq()))
}

pub(crate) enum Runs {
    Whole(RecordBatch),
    /// One run that is too large to be made one batch.
    Oversized(Stash),
}

/// Recuts sorted batches so that no run spans two. Only the run at each seam is copied, and only one is held.
/// A run is oversized if that takes more than `most_bytes`, or more than there is room for.
pub(crate) fn whole_runs(
    mut input: Batches,
    keys: Vec<Expression>,
    most_bytes: usize,
    task: &Task,
) -> BoxStream<'static, Result<Runs>> {
    let mut open =
        OpenRun { task: task.clone(), most_bytes, pieces: Vec::new(), memory: task.reservation(), stashed: None };
    let runs = async_try_stream(async move |mut output| {
        let mut open_key: Option<Vec<ArrayRef>> = None;
        while let Some(batch) = input.try_next().await? {
            let rows = batch.num_rows();
            if rows == 0 {
                continue;
            }
            let key = evaluate_all(&keys, &batch)?;
            let mut start = 0;
            if let Some(open_key) = &open_key {
                start = {
                    let continues = same_key(open_key, &key)?;
                    partition_point(0..rows, |row| continues(0, row))
                };
                open.pieces.push(batch.slice(0, start));
                if start == rows {
                    open.account_for(&batch)?;
                    continue;
                }
                output.emit(open.close()?).await;
                open.memory.free();
            }
            let last_run = {
                let same = same_key(&key, &key)?;
                partition_point(start..rows, |row| !same(row, rows - 1))
            };
            if last_run > start {
                output.emit(Runs::Whole(batch.slice(start, last_run - start))).await;
            }
            open.pieces.push(batch.slice(last_run, rows - last_run));
            open_key = Some(key.iter().map(|column| column.slice(rows - 1, 1)).collect());
        }
        drop(input);
        if open_key.is_some() {
            output.emit(open.close()?).await;
        }
        Ok(())
    });
    runs.boxed()
}

/// The run that the next batch may continue.
struct OpenRun {
    task: Task,
    most_bytes: usize,
    pieces: Vec<RecordBatch>,
    memory: MemoryReservation,
    stashed: Option<(Stash, Stasher)>,
}

impl OpenRun {
    fn account_for(&mut self, batch: &RecordBatch) -> Result<()> {
        // Joining the pieces up copies them, and the operator then adds its results.
        let bytes = self.memory.size() + 2 * batch_bytes(batch) + 64 * batch.num_rows();
        let room = self.task.allowance(self.task.threads()) + self.memory.size() / 2;
        if self.stashed.is_none() && fits(&self.memory, bytes, room.min(self.most_bytes)) {
            return Ok(());
        }
        let (run, stasher) = self.stashed.get_or_insert_with(|| (Stash::default(), Stasher::new(room / 2, &self.task)));
        self.pieces.drain(..).try_for_each(|piece| run.push(&piece, stasher))?;
        self.memory.free();
        Ok(())
    }

    fn close(&mut self) -> Result<Runs> {
        let pieces = std::mem::take(&mut self.pieces);
        let Some((mut run, mut stasher)) = self.stashed.take() else {
            return Ok(Runs::Whole(concat_batches(pieces[0].schema_ref(), &pieces)?));
        };
        pieces.iter().try_for_each(|piece| run.push(piece, &mut stasher))?;
        Ok(Runs::Oversized(run))
    }
}

/// The first row for which `before` is false, given that it is true only for a prefix.
pub(crate) fn partition_point(mut rows: Range<usize>, before: impl Fn(usize) -> bool) -> usize {
    while !rows.is_empty() {
        let middle = rows.start.midpoint(rows.end);
        rows = if before(middle) { middle + 1..rows.end } else { rows.start..middle };
    }
    rows.start
}
