//! Aggregation in a hash table: on the map side, where it flushes, and after the shuffle, where it spills.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::{concat, take};
use arrow::datatypes::{Field, Schema};
use datafusion_common::Result;
use datafusion_expr::EmitTo;
use datafusion_physical_expr::expressions::Column;
use futures::TryStreamExt;
use itertools::Itertools;

use super::accumulators::Accumulators;
use super::{Aggregate, Call, Gives, Method, Reads};
use crate::buffer::{column_bytes, compact_column};
use crate::keys::KeyMap;
use crate::memory::fits;
use crate::runs::key_changes;
use crate::spill::{FAN_OUT, SplitWriter};
use crate::task::{BATCH_ROWS, Output, batch_of, emit_sliced};
use crate::{Batches, Task};

/// Beyond this the map side flushes, whatever memory is free.
const MAP_SIDE_BYTES: usize = 64 << 20;

/// A clustered aggregation empties its table at about this size, which keeps it in the cache.
const CLUSTERED_GROUPS: usize = 4096;

struct Groups<'a> {
    aggregate: &'a Aggregate,
    map: Option<KeyMap>,
    /// The room that the next map starts with.
    expected: usize,
    /// For each key column, the values of the groups that each batch brought.
    keys: Vec<Vec<ArrayRef>>,
    key_bytes: usize,
    accumulators: Accumulators<'a>,
}

impl<'a> Groups<'a> {
    fn new(aggregate: &'a Aggregate) -> Result<Self> {
        let keys = vec![Vec::new(); aggregate.keys.len()];
        Ok(Self {
            aggregate,
            map: None,
            expected: 0,
            keys,
            key_bytes: 0,
            accumulators: Accumulators::new(&aggregate.calls)?,
        })
    }

    fn len(&self) -> usize {
        self.map.as_ref().map_or(0, KeyMap::len)
    }

    fn bytes(&self) -> usize {
        self.map.as_ref().map_or(0, KeyMap::bytes) + self.key_bytes + self.accumulators.bytes()
    }

    fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        let keys = self.aggregate.keys_of(batch);
        let (numbers, new_rows) = KeyMap::get_or_create(&mut self.map, &keys, self.expected)?.insert(&keys)?;
        if !new_rows.is_empty() {
            for (values, key) in self.keys.iter_mut().zip(&keys) {
                let new_values = compact_column(&take(key, &new_rows, None)?);
                self.key_bytes += column_bytes(&new_values);
                values.push(new_values);
            }
        }
        let groups = numbers.iter().map(|&number| number as usize).collect_vec();
        self.accumulators.update(batch, &groups, self.len())
    }

    /// The columns of all groups, if there are any. The table starts again.
    fn drain(&mut self, gives: Gives) -> Result<Option<Vec<ArrayRef>>> {
        if self.len() == 0 {
            return Ok(None);
        }
        let Self { keys, mut accumulators, map, .. } = std::mem::replace(self, Self::new(self.aggregate)?);
        self.expected = map.map_or(0, |map| map.len()).min(4 * CLUSTERED_GROUPS);
        let keys = keys.into_iter().map(|pieces| concat(&pieces.iter().map(AsRef::as_ref).collect_vec()));
        let mut columns: Vec<_> = keys.try_collect()?;
        columns.extend(accumulators.emit(EmitTo::All, gives)?);
        Ok(Some(columns))
    }

    async fn emit(&mut self, task: &Task, output: &mut Output) -> Result<()> {
        let rows = self.len();
        if let Some(columns) = self.drain(self.aggregate.gives)? {
            emit_sliced(task.batch(columns, rows)?, output).await;
        }
        Ok(())
    }

    fn spill(&mut self, files: &mut SplitWriter) -> Result<()> {
        let rows = self.len();
        let Some(columns) = self.drain(Gives::States)? else { return Ok(()) };
        let fields = columns.iter().map(|column| Field::new("", column.data_type().clone(), true)).collect_vec();
        let states = batch_of(&Arc::new(Schema::new(fields)), columns, rows)?;
        let slice_rows = BATCH_ROWS * FAN_OUT;
        (0..rows)
            .step_by(slice_rows)
            .try_for_each(|start| files.write(&states.slice(start, slice_rows.min(rows - start))))
    }
}

impl Aggregate {
    pub(super) fn keys_of(&self, batch: &RecordBatch) -> Vec<ArrayRef> {
        self.keys.iter().map(|&key| Arc::clone(batch.column(key))).collect()
    }

    /// The stage that finishes this one's work from its states.
    fn merging(&self) -> Result<Self> {
        let mut next_column = self.keys.len();
        let merge = |call: &Call| {
            let start = next_column;
            next_column += call.function.state_fields()?.len();
            Ok(Call { function: Arc::clone(&call.function), reads: Reads::States(start..next_column) })
        };
        let calls = self.calls.iter().map(merge).collect::<Result<_>>()?;
        Ok(Self { keys: (0..self.keys.len()).collect(), calls, gives: self.gives, method: Method::Hashed })
    }
}

/// `level` counts how often these groups have been split already.
pub(super) async fn spilling(
    aggregate: &Aggregate,
    mut input: Batches,
    level: u64,
    task: &Task,
    output: &mut Output,
) -> Result<()> {
    let (mut groups, reservation) = (Groups::new(aggregate)?, task.reservation());
    let (mut files, mut allowance) = (None, None);
    while let Some(mut batch) = input.try_next().await? {
        if let Method::Clustered(column) = aggregate.method
            && files.is_none()
            && groups.len() >= CLUSTERED_GROUPS
            && batch.num_rows() > 0
            && let Some(last) = key_changes(&batch.columns()[column..=column], batch.num_rows())?.set_indices().next()
        {
            groups.add(&batch.slice(0, last + 1))?;
            groups.emit(task, output).await?;
            batch = batch.slice(last + 1, batch.num_rows() - last - 1);
        }
        groups.add(&batch)?;
        let allowance = *allowance.get_or_insert_with(|| task.allowance(task.threads()));
        if fits(&reservation, groups.bytes(), allowance) {
            continue;
        }
        // Splitting again cannot shrink what one batch brings, or the state of one group.
        if level > 0 && groups.len() <= BATCH_ROWS {
            match reservation.try_resize(groups.bytes()) {
                Err(error) if groups.len() == 1 || level > 3 => return Err(error),
                Err(_) => {}
                Ok(()) => continue,
            }
        }
        let keys = (0..aggregate.keys.len()).map(|key| Arc::new(Column::new("", key)) as _).collect();
        groups.spill(files.get_or_insert_with(|| SplitWriter::new(keys, level, task)))?;
        reservation.free();
    }
    drop(input);
    let Some(mut files) = files else { return groups.emit(task, output).await };
    groups.spill(&mut files)?;
    reservation.free();
    let merging = aggregate.merging()?;
    for piece in files.finish()? {
        Box::pin(spilling(&merging, piece.read(), level + 1, task, output)).await?;
    }
    Ok(())
}

pub(super) async fn map_side(
    aggregate: &Aggregate,
    check_rows: usize,
    min_reduction: f64,
    mut input: Batches,
    task: &Task,
    output: &mut Output,
) -> Result<()> {
    let (mut groups, reservation) = (Groups::new(aggregate)?, task.reservation());
    let allowance = task.allowance(2 * task.threads()).min(MAP_SIDE_BYTES);
    let (mut rows, mut flushed_groups) = (0, 0);
    while let Some(batch) = input.try_next().await? {
        groups.add(&batch)?;
        rows += batch.num_rows();
        let gives_up = rows >= check_rows && (flushed_groups + groups.len()) as f64 > rows as f64 * min_reduction;
        if gives_up || !fits(&reservation, groups.bytes(), allowance) {
            flushed_groups += groups.len();
            groups.emit(task, output).await?;
            reservation.free();
        }
        if gives_up {
            task.metrics.note("it stopped hashing, because few rows had the same key");
            while let Some(batch) = input.try_next().await? {
                let columns = [aggregate.keys_of(&batch), groups.accumulators.states_of_rows(&batch)?].concat();
                output.emit(task.batch(columns, batch.num_rows())?).await;
            }
            return Ok(());
        }
    }
    groups.emit(task, output).await
}
