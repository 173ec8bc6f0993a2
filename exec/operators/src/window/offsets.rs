//! The functions that give another row's value: `lag`, `lead`, `first_value`, `last_value` and `nth_value`.
//!
//! Each finds, for each row, a position among the call's values. Those never decrease, so the values are read once.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, UInt32Array, new_null_array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::{interleave, take};
use arrow::datatypes::DataType;
use datafusion_common::Result;
use itertools::Itertools;
use skep_common::BATCH_ROWS;
use skep_functions::FrameEdge;
use skep_values::sizes::CopyCosts;

use super::span::{CallInput, Part, Segment, Span};
use super::{Frame, Results};
use crate::keys::MISSING;
use crate::spill::Stash;

/// The position of a row that finds no value.
const NOWHERE: usize = usize::MAX;

pub(super) async fn emit_shifted(
    distance: i64,
    (span, part): (&Span, &Part),
    input: &CallInput,
    ty: &DataType,
    output: &mut Results,
) -> Result<()> {
    let kept = &input.kept;
    let mut values = Values::new(input, part.rows.start, ty);
    for segments in span.by_partition(part) {
        let mut positions = Vec::with_capacity(BATCH_ROWS);
        for Segment { rows, partition, .. } in &segments {
            let own = kept.before(partition.start)..kept.before(partition.end);
            positions.extend(rows.clone().map(|row| {
                let position = if distance > 0 { kept.before(row + 1) as i64 - 1 } else { kept.before(row) as i64 };
                usize::try_from(position + distance).ok().filter(|wanted| own.contains(wanted)).unwrap_or(NOWHERE)
            }));
        }
        values.emit(&positions, output).await?;
    }
    Ok(())
}

pub(super) async fn emit_edges(
    (edge, skipped): (FrameEdge, usize),
    frame: Frame,
    (span, part): (&Span, &Part),
    input: &CallInput,
    ty: &DataType,
    output: &mut Results,
) -> Result<()> {
    let kept = &input.kept;
    let mut values = Values::new(input, part.rows.start, ty);
    for frames in frame.of_rows(span, part)? {
        let position = |frame: Range<usize>| {
            let mut positions = kept.before(frame.start)..kept.before(frame.end);
            if edge == FrameEdge::First { positions.nth(skipped) } else { positions.nth_back(skipped) }
                .unwrap_or(NOWHERE)
        };
        values.emit(&frames?.into_iter().map(position).collect_vec(), output).await?;
    }
    Ok(())
}

/// The rows whose values were kept, as words of bits, each after the count of those before it. `None` if all were.
#[derive(Default)]
pub(super) struct KeptRows(Option<Vec<(usize, u64)>>);

impl KeptRows {
    pub fn of(kept: Option<BooleanBuffer>) -> Self {
        let counted = |kept: &BooleanBuffer| {
            let count = |count: &mut usize, word: u64| {
                Some((std::mem::replace(count, *count + word.count_ones() as usize), word))
            };
            kept.bit_chunks().iter_padded().chain([0]).scan(0, count).collect()
        };
        Self(kept.as_ref().map(counted))
    }

    #[inline]
    fn before(&self, row: usize) -> usize {
        let Some(words) = &self.0 else { return row };
        let (count, word) = words[row / 64];
        count + (word & ((1 << (row % 64)) - 1)).count_ones() as usize
    }
}

/// Gives each row in turn the value at its position, or else its default.
struct Values<'a> {
    values: Reader<'a>,
    defaults: Option<Reader<'a>>,
    next_row: usize,
}

impl<'a> Values<'a> {
    fn new(input: &'a CallInput, next_row: usize, ty: &DataType) -> Self {
        let defaults = (input.defaults.rows > 0).then(|| Reader::new(&input.defaults, ty));
        Self { values: Reader::new(&input.arguments, ty), defaults, next_row }
    }

    async fn emit(&mut self, mut positions: &[usize], output: &mut Results) -> Result<()> {
        while !positions.is_empty() {
            if let Some(first) = positions.iter().find(|position| **position != NOWHERE) {
                self.values.move_to(*first)?;
            }
            let mut most = positions.len();
            if let Some(defaults) = &mut self.defaults {
                defaults.move_to(self.next_row)?;
                most = most.min(defaults.rows.end - self.next_row);
            }
            let held = self.values.rows.clone();
            let near = positions[..most].iter().take_while(|position| **position == NOWHERE || **position < held.end);
            let places =
                near.map(|&position| if position == NOWHERE { MISSING } else { (position - held.start) as u32 });
            let places = places.collect_vec();
            for part in self.values.costs.parts(&places) {
                output.emit(self.pick(&places[part.clone()])?).await;
                self.next_row += part.len();
            }
            positions = &positions[places.len()..];
        }
        Ok(())
    }

    fn pick(&self, places: &[u32]) -> Result<ArrayRef> {
        let values = &self.values.column;
        if let Some(defaults) = self.defaults.as_ref().filter(|it| it.column.logical_null_count() < it.column.len()) {
            let source = |(&place, row)| if place == MISSING { (1, row) } else { (0, place as usize) };
            let sources = places.iter().zip(self.next_row - defaults.rows.start..).map(source).collect_vec();
            return Ok(interleave(&[values.as_ref(), defaults.column.as_ref()], &sources)?);
        }
        let found = NullBuffer::new(BooleanBuffer::collect_bool(places.len(), |row| places[row] != MISSING));
        let places = places.iter().map(|&place| if place == MISSING { 0 } else { place }).collect();
        Ok(take(values, &UInt32Array::new(places, Some(found)), None)?)
    }
}

/// Holds one batch of a column that was put aside.
struct Reader<'a> {
    stash: &'a Stash,
    rows: Range<usize>,
    column: ArrayRef,
    costs: CopyCosts,
}

impl<'a> Reader<'a> {
    fn new(stash: &'a Stash, ty: &DataType) -> Self {
        Self { stash, rows: 0..0, column: new_null_array(ty, 1), costs: CopyCosts::of([]) }
    }

    fn move_to(&mut self, row: usize) -> Result<()> {
        if !self.rows.contains(&row) {
            let (rows, batch) = self.stash.batch_at(row)?;
            (self.rows, self.column, self.costs) = (rows, batch.column(0).clone(), CopyCosts::of(batch.columns()));
        }
        Ok(())
    }
}
