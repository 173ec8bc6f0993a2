//! Marks the first row of each distinct value in each group, so that a DISTINCT aggregate can skip the others.
//!
//! Rows pass straight through, and the table holds only a small key for each value. If it outgrows memory it stops
//! growing, and the rows of keys that it lacks are split into pieces, which are then marked one at a time.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, BooleanBufferBuilder, Int32Array, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{filter_record_batch, not};
use datafusion_common::Result;
use datafusion_physical_expr::expressions::Column;
use futures::TryStreamExt;
use itertools::Itertools;
use skep_values::sizes::batch_bytes;

use crate::keys::{KeyMap, MISSING};
use crate::resources::fits;
use crate::split::{Splitter, fan_out};
use crate::task::{Emitter, produce};
use crate::{Batches, Expression, Operator, Partitions, Task};

/// Rows with equal keys and values are in one partition. The output has the input's columns, and then the marks.
#[derive(Debug)]
pub struct MarkDistinct {
    /// Input columns.
    pub keys: Vec<usize>,
    pub values: Vec<usize>,
    /// For each mark, the boolean column that says which rows count, unless all do.
    pub marks: Vec<Option<usize>>,
}

impl Operator for MarkDistinct {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let mark = |input| {
            let (marker, task) = (Arc::clone(&self), task.clone());
            produce(async move |mut output| marker.run(input, 0, &task, &mut output).await)
        };
        Ok(inputs.remove(0).into_iter().map(mark).collect())
    }
}

impl MarkDistinct {
    /// `level` counts how often these rows have been split already.
    async fn run(&self, mut input: Batches, level: u64, task: &Task, output: &mut Emitter) -> Result<()> {
        let mut seen = Seen::new(self);
        let reservation = task.reservation();
        let (mut allowance, mut splitter) = (None, None::<Splitter>);
        while let Some(mut batch) = input.try_next().await? {
            let mut numbers =
                seen.number(&batch, if splitter.is_some() { Growth::Stopped } else { Growth::Allowed })?;
            if let Some(splitter) = &mut splitter {
                let are_known: BooleanArray = numbers.iter().map(|number| *number != MISSING).collect_vec().into();
                splitter.add(&filter_record_batch(&batch, &not(&are_known)?)?)?;
                batch = filter_record_batch(&batch, &are_known)?;
                numbers.retain(|number| *number != MISSING);
            }
            if numbers.is_empty() {
                continue;
            }
            output.emit(task.batch([batch.columns(), &seen.marks(&batch, &numbers)].concat(), numbers.len())?).await;
            // A table that doubles is briefly there twice.
            let allowance = *allowance.get_or_insert_with(|| task.allowance(task.threads()));
            if splitter.is_none() && !fits(&reservation, seen.bytes(), allowance / 2) {
                reservation.resize(seen.bytes());
                let columns =
                    self.keys.iter().chain(&self.values).map(|&it| Arc::new(Column::new("", it)) as Expression);
                let pieces = fan_out(batch_bytes(&batch) / numbers.len(), task);
                splitter = Some(Splitter::new(columns.collect(), pieces, level, 0, task));
            }
        }
        drop((input, seen, reservation));
        for piece in splitter.map(Splitter::finish).transpose()?.into_iter().flatten() {
            Box::pin(self.run(piece.into_batches(), level + 1, task, output)).await?;
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
enum Growth {
    Allowed,
    Stopped,
}

struct Seen<'a> {
    marker: &'a MarkDistinct,
    groups: Option<KeyMap>,
    /// Only for values that are wider than a number. One usually comes in many groups.
    values: Option<KeyMap>,
    pairs: Option<KeyMap>,
    /// For each mark, the pairs that have had it.
    marked: Vec<BooleanBufferBuilder>,
}

impl<'a> Seen<'a> {
    fn new(marker: &'a MarkDistinct) -> Self {
        let marked = marker.marks.iter().map(|_| BooleanBufferBuilder::new(0)).collect();
        Self { marker, groups: None, values: None, pairs: None, marked }
    }

    fn bytes(&self) -> usize {
        let maps = [&self.groups, &self.values, &self.pairs].into_iter().flatten().map(KeyMap::bytes);
        maps.chain(self.marked.iter().map(|marked| marked.capacity() / 8)).sum()
    }

    /// The number of each row's pair of group and value.
    fn number(&mut self, batch: &RecordBatch, growth: Growth) -> Result<Vec<u32>> {
        let numbered = |map: &mut Option<KeyMap>, columns: &[ArrayRef]| {
            let map = KeyMap::get_or_create(map, columns, 0)?;
            match growth {
                Growth::Allowed => map.insert(columns).map(|(numbers, _)| numbers),
                Growth::Stopped => map.look_up(columns),
            }
        };
        let narrowed = |map: &mut Option<KeyMap>, positions: &[usize]| -> Result<ArrayRef> {
            let columns = positions.iter().map(|position| Arc::clone(batch.column(*position))).collect_vec();
            Ok(match &columns[..] {
                [number] if number.data_type().is_primitive() => Arc::clone(number),
                _ => Arc::new(Int32Array::from_iter_values(numbered(map, &columns)?.into_iter().map(u32::cast_signed))),
            })
        };
        let pair = [narrowed(&mut self.groups, &self.marker.keys)?, narrowed(&mut self.values, &self.marker.values)?];
        numbered(&mut self.pairs, &pair)
    }

    fn marks(&mut self, batch: &RecordBatch, numbers: &[u32]) -> Vec<ArrayRef> {
        let pairs = self.pairs.as_ref().map_or(0, KeyMap::len);
        let mark = |(condition, marked): (&Option<usize>, &mut BooleanBufferBuilder)| {
            marked.resize(pairs);
            let bits = marked.as_slice_mut();
            let counts = condition.map(|column| batch.column(column).as_boolean());
            let firsts = BooleanBuffer::collect_bool(numbers.len(), |row| {
                let is_counted = counts.is_none_or(|counts| counts.is_valid(row) && counts.value(row));
                let (byte, bit) = (&mut bits[numbers[row] as usize / 8], u8::from(is_counted) << (numbers[row] % 8));
                let is_first = bit & !*byte != 0;
                *byte |= bit;
                is_first
            });
            Arc::new(BooleanArray::new(firsts, None)) as ArrayRef
        };
        self.marker.marks.iter().zip(&mut self.marked).map(mark).collect()
    }
}
