//! A hash table of groups, with their keys and states.

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::{concat, take};
use datafusion_common::Result;
use datafusion_expr::EmitTo;
use itertools::Itertools;
use skep_values::sizes::column_bytes;

use super::accumulators::Accumulators;
use super::{Aggregate, AggregateMode};
use crate::Task;
use crate::buffer::compact_column;
use crate::keys::KeyMap;
use crate::task::{Emitter, emit_sliced};

const MANY_MISFITS: usize = 1 << 16;

pub(super) struct Groups<'a> {
    aggregate: &'a Aggregate,
    map: Option<KeyMap>,
    /// The room that the map starts with.
    expected: usize,
    /// For each key column, the values of the groups that each batch brought.
    keys: Vec<Vec<ArrayRef>>,
    key_bytes: usize,
    accumulators: Accumulators<'a>,
    /// The rows in the table's groups.
    pub rows: usize,
    /// Of the latest rows, the share whose group an earlier batch had brought.
    recurrence: f64,
}

impl<'a> Groups<'a> {
    pub fn new(aggregate: &'a Aggregate, expected: usize) -> Result<Self> {
        let keys = vec![Vec::new(); aggregate.keys.len()];
        let accumulators = Accumulators::new(&aggregate.calls)?;
        Ok(Self { aggregate, map: None, expected, keys, key_bytes: 0, accumulators, rows: 0, recurrence: 0.0 })
    }

    pub fn len(&self) -> usize {
        self.map.as_ref().map_or(0, KeyMap::len)
    }

    pub fn bytes(&self) -> usize {
        self.map.as_ref().map_or(0, KeyMap::bytes) + self.key_bytes + self.accumulators.bytes()
    }

    /// How many times larger the table would grow if rows kept coming: if one row in ten finds its group, it has
    /// about a tenth of the keys.
    pub fn likely_growth(&self) -> f64 {
        1.0 / self.recurrence
    }

    /// Whether the first rows, which the map was made for, were unlike the rest.
    pub fn suits_keys_badly(&self) -> bool {
        self.map.as_ref().is_some_and(|map| map.misfit_rows >= MANY_MISFITS.max(self.len() * 8))
    }

    pub fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        let keys = self.aggregate.keys_of(batch);
        let known = self.len() as u32;
        let (numbers, new_rows) = KeyMap::get_or_create(&mut self.map, &keys, self.expected)?.insert(&keys)?;
        if !new_rows.is_empty() {
            for (values, key) in self.keys.iter_mut().zip(&keys) {
                let new_values = compact_column(&take(key, &new_rows, None)?)?;
                self.key_bytes += column_bytes(&new_values);
                values.push(new_values);
            }
        }
        let recurring = numbers.iter().filter(|&&number| number < known).count();
        self.recurrence = self.recurrence.midpoint(recurring as f64 / numbers.len().max(1) as f64);
        self.rows += numbers.len();
        if self.aggregate.calls.is_empty() {
            return Ok(());
        }
        let groups = numbers.iter().map(|&number| number as usize).collect_vec();
        self.accumulators.update(batch, &groups, self.len())
    }

    /// The columns of all groups, if there are any. The table starts again, with room for `expected`.
    pub fn drain(&mut self, mode: AggregateMode, expected: usize) -> Result<Option<Vec<ArrayRef>>> {
        if self.len() == 0 {
            return Ok(None);
        }
        let Self { keys, mut accumulators, map, .. } = std::mem::replace(self, Self::new(self.aggregate, expected)?);
        drop(map);
        let keys = keys.into_iter().map(|pieces| concat(&pieces.iter().map(AsRef::as_ref).collect_vec()));
        let mut columns: Vec<_> = keys.try_collect()?;
        columns.extend(accumulators.emit(EmitTo::All, mode)?);
        Ok(Some(columns))
    }

    /// Outputs all groups, and makes room for about as many.
    pub async fn emit(&mut self, task: &Task, output: &mut Emitter) -> Result<()> {
        let rows = self.len();
        if let Some(columns) = self.drain(self.aggregate.mode, rows)? {
            emit_sliced(task.batch(columns, rows)?, output).await;
        }
        Ok(())
    }

    /// Keys and states as if each row were a group of its own.
    pub fn each_row_alone(&mut self, batch: &RecordBatch, mode: AggregateMode) -> Result<Vec<ArrayRef>> {
        Ok([self.aggregate.keys_of(batch), self.accumulators.states_of_rows(batch, mode)?].concat())
    }
}
