//! Sorts one run on all threads: its rows are dealt to ranges of keys, and each range is sorted by itself.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion_common::Result;
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use skep_common::BATCH_ROWS;

use super::order::{Keyed, RowAddress, gather, sort_addresses};
use crate::parallel::{in_order, job};
use crate::task::{emit_all, produce};
use crate::{Batches, Task};

/// More ranges than threads, since they do not come out equal.
const RANGES_PER_THREAD: usize = 4;
const SAMPLES_PER_RANGE: usize = 32;

/// Keeps these columns. Rows that tie keep their order.
pub(super) fn sort_by_ranges(unsorted: Vec<Keyed>, columns: Vec<usize>, task: &Task) -> Batches {
    let task = task.clone();
    produce(async move |mut output| {
        let threads = task.threads();
        let rows: Arc<[RecordBatch]> = unsorted.iter().map(|it| it.batch.project(&columns)).try_collect()?;
        let order = Arc::new(sorted_addresses(unsorted.into(), &task).await?);
        let gather_batch = move |start: usize| {
            let (order, rows) = (Arc::clone(&order), Arc::clone(&rows));
            (start < order.len()).then(|| {
                job(move || gather(&order[start..order.len().min(start + BATCH_ROWS)], rows.to_vec()).try_collect())
            })
        };
        let jobs = stream::iter((0..).step_by(BATCH_ROWS).map_while(gather_batch)).boxed();
        let gathered = in_order::<Vec<RecordBatch>>(jobs, threads + 1, &task);
        emit_all(gathered.map_ok(|batches| stream::iter(batches).map(Ok)).try_flatten().boxed(), &mut output).await
    })
}

async fn sorted_addresses(batches: Arc<[Keyed]>, task: &Task) -> Result<Vec<RowAddress>> {
    let threads = task.threads();
    let bounds: Arc<[RowAddress]> = bounds(&batches, threads * RANGES_PER_THREAD).into();
    let mut jobs = Vec::new();
    for batch in 0..batches.len() {
        let (batches, bounds) = (Arc::clone(&batches), Arc::clone(&bounds));
        jobs.push(job(move || Ok(rows_by_range(&batches, batch, &bounds))));
    }
    let dealt: Vec<Vec<Vec<u32>>> = in_order(stream::iter(jobs).boxed(), 4 * threads, task).try_collect().await?;
    let dealt = Arc::new(dealt);
    let mut jobs = Vec::new();
    for range in 0..=bounds.len() {
        let (batches, dealt) = (Arc::clone(&batches), Arc::clone(&dealt));
        jobs.push(job(move || {
            let rows = dealt.iter().zip(0..).flat_map(|(rows, batch)| rows[range].iter().map(move |&row| (batch, row)));
            Ok(sort_addresses(rows, &batches.iter().collect_vec()))
        }));
    }
    in_order(stream::iter(jobs).boxed(), threads + 1, task).try_concat().await
}

/// With the address after the key no two rows are equal, so a common key too is spread over ranges.
fn place(batches: &[Keyed], (batch, row): RowAddress) -> (&[u8], RowAddress) {
    (batches[batch as usize].keys.value(row as usize), (batch, row))
}

/// The first row of each range but the first.
fn bounds(batches: &[Keyed], ranges: usize) -> Vec<RowAddress> {
    let rows: usize = batches.iter().map(|it| it.batch.num_rows()).sum();
    let step = (rows / (ranges * SAMPLES_PER_RANGE)).max(1);
    let addresses = batches.iter().zip(0..).flat_map(|(it, batch)| {
        let count = it.batch.num_rows() as u32;
        (0..count).map(move |row| (batch, row))
    });
    let sample = addresses.step_by(step).sorted_by_key(|address| place(batches, *address));
    sample.step_by(SAMPLES_PER_RANGE).skip(1).collect()
}

fn rows_by_range(batches: &[Keyed], batch: usize, bounds: &[RowAddress]) -> Vec<Vec<u32>> {
    // Comparing the first bytes as a number settles nearly every row without a call of `memcmp`.
    let headed = |address| {
        let (key, address) = place(batches, address);
        (head(key), key, address)
    };
    let bounds = bounds.iter().map(|bound| headed(*bound)).collect_vec();
    let mut ranges = vec![Vec::new(); bounds.len() + 1];
    for row in 0..batches[batch].batch.num_rows() as u32 {
        let own = headed((batch as u32, row));
        ranges[bounds.partition_point(|bound| *bound <= own)].push(row);
    }
    ranges
}

fn head(key: &[u8]) -> u128 {
    let padded = || std::array::from_fn(|at| key.get(at).copied().unwrap_or(0));
    u128::from_be_bytes(key.first_chunk().copied().unwrap_or_else(padded))
}
