//! DISTINCT over frames whose start moves. A row counts if its previous occurrence lies before the frame.
//!
//! Neighbouring frames agree on most rows, which are aggregated once. The frames are then halved again and again, and
//! each half adds the rows on which its own frames agree.

use std::ops::Range;

use arrow::array::{ArrayRef, AsArray, BooleanArray, UInt32Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::take_arrays;
use arrow::datatypes::Int64Type;
use datafusion_common::Result;
use skep_common::{BATCH_BYTES, BATCH_ROWS};

use super::{Fold, FrameInput, Slider, Stop, Unfinished, add_columns, row_states};

pub(in crate::aggregate) struct DistinctFrames<F> {
    fold: F,
    input: FrameInput,
}

/// A row that counts in some of the frames, but not in all.
struct Disputed<S> {
    row: usize,
    previous: i64,
    state: S,
}

#[derive(PartialEq, Eq)]
enum Counts {
    Never,
    Sometimes,
    Always,
}

/// In how many of the frames from `first` to `last` a row may count.
#[inline]
fn counts(row: usize, previous: i64, first: &Range<usize>, last: &Range<usize>) -> Counts {
    if row < first.start || row >= last.end || previous >= last.start as i64 {
        Counts::Never
    } else if row >= last.start && row < first.end && previous < first.start as i64 {
        Counts::Always
    } else {
        Counts::Sometimes
    }
}

impl<F: Fold> DistinctFrames<F> {
    pub fn new(fold: F, input: FrameInput) -> Self {
        Self { fold, input }
    }

    /// Takes as many frames as leave few rows in dispute.
    fn slide_near(&mut self, frames: &[Range<usize>], unfinished: &mut Unfinished<F>) -> Result<(), Stop> {
        let first = &frames[0];
        let is_near =
            |frame: &Range<usize>| frame.start - first.start <= BATCH_ROWS && frame.end - first.end <= BATCH_ROWS;
        let mut frames = &frames[..frames.partition_point(is_near)];
        loop {
            let mut agreed = F::State::default();
            match self.read(frames, &mut agreed)? {
                Some(disputed) => {
                    self.halve(frames, agreed, &disputed.iter().collect::<Vec<_>>(), unfinished);
                    return Ok(());
                }
                None => frames = &frames[..frames.len().div_ceil(2)],
            }
        }
    }

    /// Adds the rows that count in every frame, and gives those that count in some, unless they take too much room.
    fn read(
        &mut self,
        frames: &[Range<usize>],
        agreed: &mut F::State,
    ) -> Result<Option<Vec<Disputed<F::State>>>, Stop> {
        let (first, last) = (&frames[0], &frames[frames.len() - 1]);
        let (mut disputed, mut heap_bytes) = (Vec::new(), 0);
        let mut next = first.start;
        while next < last.end {
            let (rows, mut columns) = (self.input.batch_at)(next)?;
            let previous = columns.remove(columns.len() - 1);
            let previous = previous.as_primitive::<Int64Type>().values();
            let own = next - rows.start..last.end.min(rows.end) - rows.start;
            let counts_at = |place: usize| counts(rows.start + place, previous[place], first, last);

            let always = BooleanBuffer::collect_bool(own.len(), |place| counts_at(own.start + place) == Counts::Always);
            add_columns(&self.fold, agreed, &columns, own.clone(), Some(&BooleanArray::new(always, None)))?;
            if F::heap_bytes(agreed) > self.input.most_bytes / 4 {
                return Err(Stop::TooLarge);
            }

            let places = own.filter(|place| counts_at(*place) == Counts::Sometimes);
            let places = UInt32Array::from_iter_values(places.map(|place| place as u32));
            let arguments = take_arrays(&columns, &places, None).map_err(|error| Stop::Failed(error.into()))?;
            for (&place, state) in places.values().iter().zip(row_states(&self.fold, &arguments, None)?) {
                heap_bytes += F::heap_bytes(&state);
                disputed.push(Disputed { row: rows.start + place as usize, previous: previous[place as usize], state });
            }
            if heap_bytes > 2 * BATCH_BYTES {
                return Ok(None);
            }
            next = rows.end;
        }
        Ok(Some(disputed))
    }

    fn halve(
        &self,
        frames: &[Range<usize>],
        mut agreed: F::State,
        disputed: &[&Disputed<F::State>],
        unfinished: &mut Unfinished<F>,
    ) {
        let mut still_disputed = Vec::new();
        for &row in disputed {
            match counts(row.row, row.previous, &frames[0], &frames[frames.len() - 1]) {
                Counts::Never => {}
                Counts::Sometimes => still_disputed.push(row),
                Counts::Always => self.fold.combine(&mut agreed, &row.state),
            }
        }
        if frames.len() == 1 {
            return unfinished.push(agreed);
        }
        let (earlier, later) = frames.split_at(frames.len() / 2);
        self.halve(earlier, agreed.clone(), &still_disputed, unfinished);
        if !unfinished.is_full() {
            self.halve(later, agreed, &still_disputed, unfinished);
        }
    }
}

impl<F: Fold> Slider for DistinctFrames<F> {
    fn slide(&mut self, frames: &[Range<usize>]) -> Result<Option<ArrayRef>> {
        let mut unfinished = Unfinished::with_capacity(frames.len());
        let outcome = self.slide_near(frames, &mut unfinished);
        unfinished.finish(&self.fold, outcome)
    }
}
