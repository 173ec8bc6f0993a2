//! Joins two inputs that are sorted on the keys by walking them together, a batch at a time.
//!
//! It holds one batch of the build side, or one key's rows if they are more and fit. The output keeps the order of the
//! probe side's keys, unless it preserves build rows; those of a semi or anti join keep the build side's.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::buffer::ScalarBuffer;
use arrow::compute::SortOptions;
use arrow::row::{RowConverter, Rows, SortField};
use datafusion_common::{Result, internal_err};
use futures::TryStreamExt;

use super::matcher::{Candidates, Matcher};
use super::partitioned::join_in_blocks;
use super::{JoinSpec, Preserved};
use crate::keys::{MISSING, as_integers};
use crate::runs::{Runs, partition_point, whole_runs};
use crate::spill::{Stash, Stasher};
use crate::task::{Emitter, evaluate_all, produce};
use crate::{Batches, Operator, Partitions, Task};

/// Partition i of each side must hold the same keys, in the same order.
#[derive(Debug)]
pub struct MergeJoin {
    pub spec: Arc<JoinSpec>,
    /// The order of each key.
    pub order: Vec<SortOptions>,
}

impl Operator for MergeJoin {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let merge = |(probe, build)| {
            let (join, task) = (Arc::clone(&self), task.clone());
            produce(async move |mut output| join.merge(probe, build, &task, &mut output).await)
        };
        Ok(inputs.remove(0).into_iter().zip(inputs.remove(0)).map(merge).collect())
    }
}

/// One batch's keys, in a form that ascends whatever the order of the columns.
enum SortedKeys {
    /// The NULLs come first, as the least integer.
    Integers {
        values: ScalarBuffer<i64>,
        nulls: usize,
    },
    Encoded(Rows),
}

/// A probe batch, and how much of it has been matched.
struct Pending {
    batch: RecordBatch,
    columns: Vec<ArrayRef>,
    keys: SortedKeys,
    done: usize,
}

impl MergeJoin {
    async fn merge(&self, mut probe: Batches, build: Batches, task: &Task, output: &mut Emitter) -> Result<()> {
        let spec = &self.spec;
        let encoder = self.encoder()?;
        let mut build = whole_runs(build, spec.build.keys.clone(), usize::MAX, task);
        let mut pending = self.next_pending(&mut probe, &encoder).await?;
        while (pending.is_some() || spec.build.preserved == Preserved::Unmatched)
            && let Some(runs) = build.try_next().await?
        {
            // Until a run on disk is reached, one of its rows stands for it.
            let (build_batch, oversized) = match runs {
                Runs::Whole(batch) => (batch, None),
                Runs::Oversized(run) => (run.first_row()?, Some(run)),
            };
            let build_keys = self.sorted_keys(&evaluate_all(&spec.build.keys, &build_batch)?, &encoder)?;
            let matcher = Matcher::new(Arc::clone(spec), build_batch, task.clone());
            let mut partners = Stash::default();
            let mut stasher = Stasher::to_disk(task);
            while let Some(current) = &mut pending {
                let (covered, mut candidates) = walk(&current.keys, current.done, &build_keys)?;
                if let Some(valid) = spec.matchable(&current.columns) {
                    let unmatchable = !&valid.inner().slice(covered.start, covered.len());
                    for row in unmatchable.set_indices() {
                        candidates.forget(row);
                    }
                }
                let mut rows = current.batch.slice(covered.start, covered.len());
                if oversized.is_some() {
                    let before = candidates.split_off_matched();
                    partners.push(&rows.slice(before, rows.num_rows() - before), &mut stasher)?;
                    rows = rows.slice(0, before);
                }
                if rows.num_rows() > 0 {
                    matcher.emit(&rows, candidates, output).await?;
                }
                current.done = covered.end;
                if current.done < current.batch.num_rows() {
                    break;
                }
                pending = self.next_pending(&mut probe, &encoder).await?;
            }
            match oversized {
                Some(run) => join_in_blocks(spec, &partners, &run, task, output).await?,
                None => matcher.finish(output).await?,
            }
        }
        let nothing =
            Matcher::new(Arc::clone(spec), RecordBatch::new_empty(Arc::clone(&spec.build.schema)), task.clone());
        while let Some(Pending { batch, done, .. }) = pending.filter(|_| spec.probe.preserved == Preserved::Unmatched) {
            let rest = batch.slice(done, batch.num_rows() - done);
            nothing.emit(&rest, Candidates::One(vec![MISSING; rest.num_rows()]), output).await?;
            pending = self.next_pending(&mut probe, &encoder).await?;
        }
        Ok(())
    }

    async fn next_pending(&self, probe: &mut Batches, encoder: &RowConverter) -> Result<Option<Pending>> {
        let Some(batch) = probe.try_next().await? else { return Ok(None) };
        let columns = evaluate_all(&self.spec.probe.keys, &batch)?;
        Ok(Some(Pending { keys: self.sorted_keys(&columns, encoder)?, batch, columns, done: 0 }))
    }

    fn encoder(&self) -> Result<RowConverter> {
        let build = &self.spec.build;
        let fields = build.keys.iter().zip(&self.order).map(|(key, &order)| {
            key.data_type(&build.schema).map(|data_type| SortField::new_with_options(data_type, order))
        });
        Ok(RowConverter::new(fields.collect::<Result<_>>()?)?)
    }

    fn sorted_keys(&self, columns: &[ArrayRef], encoder: &RowConverter) -> Result<SortedKeys> {
        let ascending = SortOptions { descending: false, nulls_first: true };
        let (keys, in_order) = match (columns, as_integers(&columns[0])) {
            ([key], Some(mut values)) if self.order == [ascending] && self.spec.null_safe == [false] => {
                let nulls = key.null_count();
                if nulls > 0 {
                    values = std::iter::repeat_n(i64::MIN, nulls).chain(values[nulls..].iter().copied()).collect();
                }
                let in_order = values.is_sorted() && (0..nulls).all(|row| key.is_null(row));
                (SortedKeys::Integers { values, nulls }, in_order)
            }
            _ => {
                let rows = encoder.convert_columns(columns)?;
                let in_order = rows.iter().is_sorted();
                (SortedKeys::Encoded(rows), in_order)
            }
        };
        if in_order { Ok(keys) } else { internal_err!("an input of a sort-merge bucket join is out of order") }
    }
}

/// The probe rows from `start` on that no later build batch can match, and their candidates in this one.
fn walk(probe: &SortedKeys, start: usize, build: &SortedKeys) -> Result<(Range<usize>, Candidates<'static>)> {
    match (probe, build) {
        (SortedKeys::Integers { values: probe, .. }, SortedKeys::Integers { values: build, nulls }) => {
            let (probe, build) = (&probe[..], &build[..]);
            Ok(walk_keys(start..probe.len(), |row| probe[row], *nulls..build.len(), |row| build[row]))
        }
        (SortedKeys::Encoded(probe), SortedKeys::Encoded(build)) => {
            let (probe_rows, build_rows) = (start..probe.num_rows(), 0..build.num_rows());
            Ok(walk_keys(probe_rows, |row| probe.row(row), build_rows, |row| build.row(row)))
        }
        _ => internal_err!("the sides of a sort-merge bucket join have different key types"),
    }
}

fn walk_keys<K: Ord + Copy>(
    probe: Range<usize>,
    probe_key: impl Fn(usize) -> K,
    build: Range<usize>,
    build_key: impl Fn(usize) -> K,
) -> (Range<usize>, Candidates<'static>) {
    let last_build = build.clone().last().map(&build_key);
    let covered = probe.start..partition_point(probe, |row| Some(probe_key(row)) <= last_build);
    if covered.is_empty() {
        return (covered, Candidates::One(Vec::new()));
    }
    let first_build = partition_point(build.clone(), |row| build_key(row) < probe_key(covered.start));
    let build = first_build..partition_point(build, |row| build_key(row) <= probe_key(covered.end - 1));
    let starts = run_starts(build, &build_key);
    let runs = starts.len() - 1;
    // Each turn settles a probe row or passes a build run, with no branch on which.
    let mut matched_runs = vec![MISSING; covered.len()];
    let (mut row, mut run) = (0, 0);
    while row < matched_runs.len() && run < runs {
        let wanted = probe_key(covered.start + row);
        let offered = build_key(starts[run] as usize);
        matched_runs[row] = std::hint::select_unpredictable(wanted == offered, run as u32, MISSING);
        row += usize::from(wanted <= offered);
        run += usize::from(wanted > offered);
    }
    if (starts[runs] - starts[0]) as usize == runs {
        for run in matched_runs.iter_mut() {
            *run = run.saturating_add(starts[0]);
        }
        return (covered, Candidates::One(matched_runs));
    }
    (covered, Candidates::of_runs(&matched_runs, &starts, None))
}

/// Where each run of equal keys starts, and then where the last one ends.
fn run_starts<K: Ord>(rows: Range<usize>, key: impl Fn(usize) -> K) -> Vec<u32> {
    let mut starts = vec![rows.start as u32; rows.len() + 1];
    let mut count = usize::from(!rows.is_empty());
    for row in rows.start + 1..rows.end {
        starts[count] = row as u32;
        count += usize::from(key(row) != key(row - 1));
    }
    starts[count] = rows.end as u32;
    starts.truncate(count + 1);
    starts
}
