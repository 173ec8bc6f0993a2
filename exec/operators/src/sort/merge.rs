//! Merges sorted runs a batch at a time.
//!
//! Each turn takes from every run the rows up to the least of their batches' last keys. Where runs do not overlap,
//! their batches pass through untouched.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion_common::Result;
use datafusion_execution::async_try_stream;
use futures::future::try_join_all;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;

use super::order::{KeyEncoder, Keyed, gather, sort_addresses, without_keys};
use crate::parallel::{in_order, job};
use crate::runs::partition_point;
use crate::{Batches, Task};

struct Cursor {
    current: Keyed,
    /// How many of the current batch's rows have been given.
    done: usize,
    rest: Batches,
}

impl Cursor {
    async fn open(mut run: Batches, encoder: &KeyEncoder) -> Result<Option<Self>> {
        let Some(batch) = run.try_next().await? else { return Ok(None) };
        Ok(Some(Self { current: encoder.encode(batch)?, done: 0, rest: run }))
    }

    fn rows(&self) -> usize {
        self.current.batch.num_rows()
    }
}

/// The rows that some runs give in one turn.
struct Turn(Vec<(Keyed, Range<usize>)>);

impl Turn {
    fn merged(self) -> Result<Vec<RecordBatch>> {
        if let [(alone, rows)] = &self.0[..] {
            return Ok(vec![alone.batch.slice(rows.start, rows.len())]);
        }
        let batches = self.0.iter().map(|(batch, _)| batch).collect_vec();
        let places =
            self.0.iter().zip(0..).flat_map(|((_, rows), batch)| rows.clone().map(move |it| (batch, it as u32)));
        gather(&sort_addresses(places, &batches), without_keys(&batches)).collect()
    }
}

/// No batch may be empty. Rows with equal keys come in the order of their runs. It works on so many turns `at_once`.
pub(super) fn merge(runs: Vec<Batches>, encoder: Arc<KeyEncoder>, at_once: usize, task: &Task) -> Batches {
    let jobs = turns(runs, encoder).map(|turn| turn.and_then(|turn| job(move || turn.merged())));
    in_order(jobs.boxed(), at_once, task).map_ok(|batches| stream::iter(batches).map(Ok)).try_flatten().boxed()
}

fn turns(runs: Vec<Batches>, encoder: Arc<KeyEncoder>) -> BoxStream<'static, Result<Turn>> {
    let turns = async_try_stream(async move |mut output| {
        let opened = try_join_all(runs.into_iter().map(|run| Cursor::open(run, &encoder))).await?;
        let mut cursors = opened.into_iter().flatten().collect_vec();
        while let Some(leader) = cursors.iter().position_min_by_key(|it| it.current.keys.value(it.rows() - 1)) {
            let ends = ends_of_turn(&cursors, leader);
            let giving = cursors.iter().zip(&ends).filter(|(cursor, end)| cursor.done < **end);
            let turn = Turn(giving.map(|(it, &end)| (it.current.clone(), it.done..end)).collect());
            output.emit(turn).await;
            for (cursor, end) in cursors.iter_mut().zip(ends) {
                cursor.done = end;
            }
            if let Some(refilled) = Cursor::open(cursors.remove(leader).rest, &encoder).await? {
                cursors.insert(leader, refilled);
            }
        }
        Ok(())
    });
    turns.boxed()
}

/// Later runs keep the rows that tie with the leader's last, since its next batch may have more of them.
fn ends_of_turn(cursors: &[Cursor], leader: usize) -> Vec<usize> {
    let bound = cursors[leader].current.keys.value(cursors[leader].rows() - 1);
    let end = |(run, cursor): (usize, &Cursor)| {
        let order_at = |row| cursor.current.keys.value(row).cmp(bound).then(run.cmp(&leader));
        partition_point(cursor.done..cursor.rows(), |row| order_at(row).is_le())
    };
    cursors.iter().enumerate().map(end).collect()
}
