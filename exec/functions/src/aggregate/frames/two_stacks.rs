//! A frame that rows enter and leave, as a queue made of two stacks.
//!
//! Nothing is ever subtracted, so it serves `min` as well as `sum`, and a NaN or an overflow leaves with its row.

use std::ops::Range;

use arrow::array::ArrayRef;
use datafusion_common::Result;

use super::{Fold, FrameInput, Slider, Stop, Unfinished, add_columns, row_states};

/// Fewer rows than this are added to a state one at a time.
const FEW_ROWS: usize = 64;

/// The older rows have a state each as long as those take no more than this. Beyond, their states are ever further
/// apart, and the gaps are filled as the frame's start comes near.
const DENSE_BYTES: usize = 256 << 10;

/// Adding a row costs about as much as copying this much of a state, so larger states are kept for fewer rows.
const BYTES_PER_ROW: usize = 256;

pub(in crate::aggregate) struct TwoStacks<F: Fold> {
    rows: FrameRows<F>,
    /// The earliest is on top. Each state covers the rows from its own up to `middle`.
    older: Vec<(usize, F::State)>,
    middle: usize,
    /// Covers the rows from `middle` to `end`.
    newer: F::State,
    end: usize,
}

impl<F: Fold> TwoStacks<F> {
    pub fn new(fold: F, input: FrameInput) -> Self {
        let rows = FrameRows { fold, input, batches: [Batch::none(), Batch::none()] };
        Self { rows, older: Vec::new(), middle: 0, newer: F::State::default(), end: 0 }
    }

    /// As if it had been given the frame of so many first rows, which have this state.
    pub fn after(self, rows: usize, state: F::State) -> Self {
        Self { newer: state, end: rows, ..self }
    }

    #[inline]
    fn state_of(&mut self, frame: &Range<usize>) -> Result<F::State, Stop> {
        if frame.start >= self.end {
            self.start_again(frame.start);
        } else if frame.start > self.middle {
            self.start_again(frame.end);
        }
        self.rows.add(&mut self.newer, self.end..frame.end)?;
        self.end = frame.end;
        if frame.start == self.middle {
            return Ok(self.newer.clone());
        }
        let mut state = self.older_from(frame.start)?;
        self.rows.fold.combine(&mut state, &self.newer);
        Ok(state)
    }

    fn start_again(&mut self, middle: usize) {
        self.older.clear();
        (self.middle, self.end, self.newer) = (middle, middle, F::State::default());
    }

    /// The state of the rows from `start` up to the middle.
    #[inline]
    fn older_from(&mut self, start: usize) -> Result<F::State, Stop> {
        while self.older.pop_if(|(row, _)| *row < start).is_some() {}
        loop {
            let (next, heap_bytes) = self.older.last().map_or((self.middle, 0), |(row, it)| (*row, F::heap_bytes(it)));
            let (distance, least_step) = (next - start, heap_bytes / BYTES_PER_ROW);
            if distance <= least_step {
                return self.extended_back(start..next);
            }
            let sparse_step = distance.saturating_mul(heap_bytes + size_of::<(usize, F::State)>()) / DENSE_BYTES;
            let row = next - sparse_step.min(distance / 2).max(least_step).max(1);
            let state = self.extended_back(row..next)?;
            self.older.push((row, state));
        }
    }

    /// The top state, with these rows before its own.
    #[inline]
    fn extended_back(&mut self, rows: Range<usize>) -> Result<F::State, Stop> {
        let mut state = F::State::default();
        self.rows.add(&mut state, rows)?;
        if let Some((_, later)) = self.older.last() {
            self.rows.fold.combine(&mut state, later);
        }
        // A few such states are held at once.
        if F::heap_bytes(&state) > self.rows.input.most_bytes / 4 { Err(Stop::TooLarge) } else { Ok(state) }
    }
}

impl<F: Fold> Slider for TwoStacks<F> {
    fn slide(&mut self, frames: &[Range<usize>]) -> Result<Option<ArrayRef>> {
        let mut unfinished = Unfinished::<F>::with_capacity(frames.len());
        let mut slide = || {
            for frame in frames {
                unfinished.push(self.state_of(frame)?);
                if unfinished.is_full() {
                    break;
                }
            }
            Ok(())
        };
        let outcome = slide();
        unfinished.finish(&self.rows.fold, outcome)
    }
}

struct FrameRows<F: Fold> {
    fold: F,
    input: FrameInput,
    /// One for each end of the frame. The one that was used last is first.
    batches: [Batch<F>; 2],
}

struct Batch<F: Fold> {
    rows: Range<usize>,
    columns: Vec<ArrayRef>,
    /// The state of each row by itself, once that is needed.
    states: Vec<F::State>,
}

impl<F: Fold> Batch<F> {
    fn none() -> Self {
        Self { rows: 0..0, columns: Vec::new(), states: Vec::new() }
    }
}

impl<F: Fold> FrameRows<F> {
    #[inline]
    fn add(&mut self, state: &mut F::State, mut rows: Range<usize>) -> Result<(), Stop> {
        while !rows.is_empty() {
            if !self.batches[0].rows.contains(&rows.start) {
                self.move_to(rows.start)?;
            }
            let batch = &mut self.batches[0];
            let own = rows.start - batch.rows.start..rows.end.min(batch.rows.end) - batch.rows.start;
            rows.start += own.len();
            if own.len() >= FEW_ROWS {
                add_columns(&self.fold, state, &batch.columns, own, None)?;
            } else {
                if batch.states.is_empty() {
                    batch.states = row_states(&self.fold, &batch.columns, None)?;
                }
                for later in &batch.states[own] {
                    self.fold.combine(state, later);
                }
            }
            if F::heap_bytes(state) > self.input.most_bytes {
                return Err(Stop::TooLarge);
            }
        }
        Ok(())
    }

    #[cold]
    fn move_to(&mut self, row: usize) -> Result<()> {
        self.batches.swap(0, 1);
        if !self.batches[0].rows.contains(&row) {
            let (rows, columns) = (self.input.batch_at)(row)?;
            self.batches[0] = Batch { rows, columns, states: Vec::new() };
        }
        Ok(())
    }
}
