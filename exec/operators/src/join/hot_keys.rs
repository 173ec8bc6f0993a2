//! The keys that are known to be hot before a join begins: those declared, and those counted.

use std::sync::Arc;

use arrow::array::ArrayRef;
use datafusion_common::{Result, exec_datafusion_err};
use datafusion_common_runtime::SpawnedTask;
use futures::TryStreamExt;
use futures::future::try_join_all;

use super::adaptive::replay;
use super::{JoinSpec, Role, Skew};
use crate::buffer::{Buffer, BufferLimit};
use crate::key_counter::{HotKey, KeyCounter};
use crate::keys::{KeyMap, key_text};
use crate::lanes::lanes;
use crate::spill::{Stash, Stasher};
use crate::task::evaluate_all;
use crate::{Batches, Expression, Partitions, Task};

/// The probe side's first rows are held back and counted: this many times the threshold, up to a limit.
const FIRST_ROWS_FACTOR: u64 = 8;
const MOST_FIRST_ROWS: u64 = 4 << 20;

#[derive(Default)]
pub(super) struct HotKeys {
    positions: Vec<usize>,
    map: Option<KeyMap>,
    /// For each key, the side that has most rows of it, and how many were seen.
    heavy: Vec<(Role, u64)>,
}

impl HotKeys {
    pub fn declared(skew: &Skew, task: &Task) -> Result<Self> {
        let mut hot = Self { positions: skew.keys.clone(), ..Self::default() };
        for declared in &skew.declared {
            hot.add(&declared.values, declared.side, 0, task)?;
        }
        Ok(hot)
    }

    pub fn is_empty(&self) -> bool {
        self.heavy.is_empty()
    }

    /// Counts all of the build side, which has to be read before the join can begin anyway, and gives it again.
    pub async fn count_build(
        &mut self,
        spec: &JoinSpec,
        build: Partitions,
        threshold: u64,
        task: &Task,
    ) -> Result<Vec<Stash>> {
        let counter = Arc::new(KeyCounter::new(threshold, task.partitions));
        let (keys, lanes) = (self.select(&spec.build.keys), lanes(build, task.threads()));
        let room = task.allowance(2 * lanes.len().max(1));
        let start = |lane| task.spawn(put_aside(lane, keys.clone(), Arc::clone(&counter), Stasher::new(room, task)));
        let running: Vec<_> = lanes.into_iter().map(start).map(SpawnedTask::join_unwind).collect();
        let mut stashes = Vec::new();
        for lane in try_join_all(running).await.map_err(|stopped| exec_datafusion_err!("{stopped}"))? {
            let (stash, found) = lane?;
            self.add_counted(&found, &counter, Role::Build, task)?;
            stashes.push(stash);
        }
        Ok(stashes)
    }

    /// Counts the first rows of the probe side, and gives all of it again.
    pub async fn count_probe_start(
        &mut self,
        spec: &JoinSpec,
        probe: Partitions,
        threshold: u64,
        task: &Task,
    ) -> Result<Partitions> {
        let rows = threshold.saturating_mul(FIRST_ROWS_FACTOR).min(MOST_FIRST_ROWS) as usize;
        let start =
            Buffer::fill_all(probe, BufferLimit { rows, ..BufferLimit::memory(task.allowance(2)) }, task).await?;
        let (counter, keys) = (KeyCounter::new(threshold, task.partitions), self.select(&spec.probe.keys));
        let mut found = Vec::new();
        for batch in start.iter().flat_map(|buffer| &buffer.batches) {
            found.extend(counter.count(&evaluate_all(&keys, batch)?)?);
        }
        self.add_counted(&found, &counter, Role::Probe, task)?;
        Ok(replay(start))
    }

    /// For each row whose key is hot, the side that has most rows of that key. Empty if no key is hot.
    pub fn heavy_sides(&self, keys: &[ArrayRef]) -> Result<impl Iterator<Item = Option<Role>>> {
        let numbers = self.map.as_ref().map(|map| map.look_up(&self.select(keys))).transpose()?;
        Ok(numbers.into_iter().flatten().map(|number| self.heavy.get(number as usize).map(|(side, _)| *side)))
    }

    fn select<T: Clone>(&self, keys: &[T]) -> Vec<T> {
        self.positions.iter().map(|&position| keys[position].clone()).collect()
    }

    fn add_counted(&mut self, found: &[HotKey], counter: &KeyCounter, side: Role, task: &Task) -> Result<()> {
        let mut still_hot = found.iter().filter_map(|key| Some((key, counter.rows_if_hot(key)?)));
        still_hot.try_for_each(|(key, rows)| self.add(&key.values, side, rows, task))
    }

    fn add(&mut self, keys: &[ArrayRef], side: Role, rows: u64, task: &Task) -> Result<()> {
        if keys[0].is_empty() {
            return Ok(());
        }
        let map = KeyMap::get_or_create(&mut self.map, keys, 0)?;
        let (numbers, new_rows) = map.insert(keys)?;
        self.heavy.resize(map.len(), (side, 0));
        for number in numbers {
            if rows > self.heavy[number as usize].1 {
                self.heavy[number as usize] = (side, rows);
            }
        }
        for &row in new_rows.values() {
            task.metrics.note_hot_key(key_text(keys, row as usize)?);
        }
        Ok(())
    }
}

async fn put_aside(
    mut input: Batches,
    keys: Vec<Expression>,
    counter: Arc<KeyCounter>,
    mut stasher: Stasher,
) -> Result<(Stash, Vec<HotKey>)> {
    let (mut stash, mut found) = (Stash::default(), Vec::new());
    while let Some(batch) = input.try_next().await? {
        found.extend(counter.count(&evaluate_all(&keys, &batch)?)?);
        stash.push(&batch, &mut stasher)?;
    }
    Ok((stash, found))
}
