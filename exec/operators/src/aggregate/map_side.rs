//! Aggregation before a shuffle or a join. It only shrinks its input, so it flushes its table rather than spill.

use arrow::array::BooleanArray;
use arrow::buffer::BooleanBuffer;
use arrow::compute::filter_record_batch;
use datafusion_common::Result;
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};

use super::Aggregate;
use super::groups::Groups;
use crate::key_counter::KeyCounter;
use crate::keys::{KeyMap, MISSING, key_text};
use crate::resources::fits;
use crate::task::Emitter;
use crate::{Batches, Task};

/// Beyond this it flushes, whatever memory is free.
const MOST_BYTES: usize = 64 << 20;

/// A table of this many groups, which rows have stopped coming back to, is flushed while it still fits the cache.
const STALE_GROUPS: usize = 16 << 10;
const STALE_GROWTH: f64 = 500.0;

/// Once it has stopped hashing, a key is hot with more than half as many rows as it checks after.
const HOT_PARTS_OF_CHECK: u64 = 2;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct MapSide {
    /// After this many rows it stops hashing if it keeps more than `min_reduction` of them, and looks set to go on so.
    pub check_rows: usize,
    pub min_reduction: f64,
    /// The rows that the planner expects in each partition.
    pub expected_rows: f64,
}

impl MapSide {
    pub(super) async fn run(
        self,
        aggregate: &Aggregate,
        mut input: Batches,
        task: &Task,
        output: &mut Emitter,
    ) -> Result<()> {
        let mut groups = Groups::new(aggregate, 0)?;
        let reservation = task.reservation();
        let mut allowance = None;
        let (mut rows, mut flushed_groups) = (0, 0);
        while let Some(batch) = input.try_next().await? {
            let allowance = *allowance.get_or_insert_with(|| task.allowance(2 * task.threads()).min(MOST_BYTES));
            groups.add(&batch)?;
            rows += batch.num_rows();
            let reduces = (flushed_groups + groups.len()) as f64 <= rows as f64 * self.min_reduction;
            let gives_up = !reduces && rows >= self.check_rows && !self.will_reduce(&groups, allowance);
            let is_stale = groups.len() >= STALE_GROUPS
                && groups.likely_growth() > STALE_GROWTH
                && groups.rows >= 2 * groups.len();
            if gives_up || is_stale || groups.suits_keys_badly() || !fits(&reservation, groups.bytes(), allowance) {
                flushed_groups += groups.len();
                groups.emit(task, output).await?;
                reservation.free();
            }
            if gives_up {
                task.metrics.note("it stopped hashing, because few rows had the same key");
                return self.pass_on(aggregate, input, allowance, task, output).await;
            }
        }
        groups.emit(task, output).await
    }

    /// Gives each row as a group of its own, but for the keys that turn hot. One partition would get all of those.
    async fn pass_on(
        self,
        aggregate: &Aggregate,
        mut input: Batches,
        allowance: usize,
        task: &Task,
        output: &mut Emitter,
    ) -> Result<()> {
        let counter = KeyCounter::new(self.check_rows as u64 / HOT_PARTS_OF_CHECK, task.threads());
        let (mut hot_keys, mut groups) = (None, Groups::new(aggregate, 0)?);
        let reservation = task.reservation();
        while let Some(mut batch) = input.try_next().await? {
            let keys = aggregate.keys_of(&batch);
            for key in counter.count(&keys)? {
                KeyMap::get_or_create(&mut hot_keys, &key.values, 0)?.insert(&key.values)?;
                task.metrics.note_hot_key(key_text(&key.values, 0)?);
            }
            if let Some(hot_keys) = &hot_keys {
                let numbers = hot_keys.look_up(&keys)?;
                let is_hot = BooleanBuffer::collect_bool(numbers.len(), |row| numbers[row] != MISSING);
                if is_hot.count_set_bits() > 0 {
                    groups.add(&filter_record_batch(&batch, &BooleanArray::from(is_hot.clone()))?)?;
                    batch = filter_record_batch(&batch, &BooleanArray::from(!&is_hot))?;
                }
                if !fits(&reservation, groups.bytes(), allowance) {
                    groups.emit(task, output).await?;
                    reservation.free();
                }
            }
            if batch.num_rows() > 0 {
                output.emit(task.batch(groups.each_row_alone(&batch, aggregate.mode)?, batch.num_rows())?).await;
            }
        }
        groups.emit(task, output).await
    }

    /// Keys that come in no order seem unique at first, even when there are far fewer of them than rows.
    fn will_reduce(self, groups: &Groups, allowance: usize) -> bool {
        let growth = groups.likely_growth();
        groups.bytes() as f64 * growth <= allowance as f64
            && groups.len() as f64 * growth <= self.expected_rows * self.min_reduction / 2.0
    }
}
