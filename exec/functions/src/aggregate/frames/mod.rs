//! An aggregate over many window frames, whose rows are read a batch at a time.

mod distinct;
mod two_stacks;

use std::ops::Range;

use arrow::array::{ArrayRef, BooleanArray};
use datafusion_common::{DataFusionError, Result};
use skep_common::BATCH_BYTES;

pub(super) use distinct::DistinctFrames;
pub(super) use two_stacks::TwoStacks;

use super::accumulators::{external, row_states};
use super::fold::{Fold, Rows};

/// Given a row, gives the numbers of the rows of its batch, and their arguments.
type BatchAt = dyn FnMut(usize) -> Result<(Range<usize>, Vec<ArrayRef>)> + Send;

pub struct FrameInput {
    pub batch_at: Box<BatchAt>,
    /// The most that one state may hold.
    pub most_bytes: usize,
}

pub trait Slider: Send {
    /// The results of as many leading frames as make a batch. Neither the starts nor the ends may ever decrease.
    /// After `None`, which means that a state has grown too large, it is of no more use.
    fn slide(&mut self, frames: &[Range<usize>]) -> Result<Option<ArrayRef>>;
}

enum Stop {
    TooLarge,
    Failed(DataFusionError),
}

impl From<DataFusionError> for Stop {
    fn from(error: DataFusionError) -> Self {
        Self::Failed(error)
    }
}

/// The states of frames that are yet to be finished.
struct Unfinished<F: Fold> {
    states: Vec<F::State>,
    heap_bytes: usize,
}

impl<F: Fold> Unfinished<F> {
    fn with_capacity(frames: usize) -> Self {
        Self { states: Vec::with_capacity(frames), heap_bytes: 0 }
    }

    #[inline]
    fn push(&mut self, state: F::State) {
        self.heap_bytes += F::heap_bytes(&state);
        self.states.push(state);
    }

    #[inline]
    fn is_full(&self) -> bool {
        self.heap_bytes >= BATCH_BYTES
    }

    fn finish(self, fold: &F, outcome: Result<(), Stop>) -> Result<Option<ArrayRef>> {
        match outcome {
            Ok(()) => fold.finish(&self.states).map(Some).map_err(external),
            Err(Stop::TooLarge) => Ok(None),
            Err(Stop::Failed(error)) => Err(error),
        }
    }
}

/// Adds some rows of a batch to a state, in one pass over their columns.
fn add_columns<F: Fold>(
    fold: &F,
    state: &mut F::State,
    columns: &[ArrayRef],
    rows: Range<usize>,
    filter: Option<&BooleanArray>,
) -> Result<()> {
    let inputs: Vec<_> = columns.iter().map(|column| column.slice(rows.start, rows.len())).collect();
    fold.update(std::slice::from_mut(state), &inputs, &Rows { groups: None, filter, count: rows.len() })
        .map_err(external)
}
