//! DataFusion's accumulators, each written once for every [`Fold`].

use std::fmt;
use std::mem::needs_drop;

use arrow::array::{ArrayRef, BooleanArray};
use datafusion_common::{DataFusionError, Result, ScalarValue};
use datafusion_expr::{Accumulator, EmitTo, GroupsAccumulator};
use itertools::Itertools;

use super::fold::{Fold, Rows};

pub fn external(error: skep_common::Error) -> DataFusionError {
    DataFusionError::External(error.boxed())
}

fn row_count(columns: &[ArrayRef]) -> usize {
    columns.first().map_or(0, |column| column.len())
}

fn result_of<F: Fold>(fold: &F, state: &F::State) -> Result<ScalarValue> {
    ScalarValue::try_from_array(&fold.finish(std::slice::from_ref(state)).map_err(external)?, 0)
}

/// The state of each row by itself.
pub(super) fn row_states<F: Fold>(
    fold: &F,
    inputs: &[ArrayRef],
    filter: Option<&BooleanArray>,
) -> Result<Vec<F::State>> {
    let count = row_count(inputs);
    let mut states = vec![F::State::default(); count];
    fold.update(&mut states, inputs, &Rows { groups: Some(&(0..count).collect_vec()), filter, count })
        .map_err(external)?;
    Ok(states)
}

/// A state for each group.
pub struct Grouped<F: Fold> {
    fold: F,
    states: Vec<F::State>,
    heap_bytes: usize,
}

impl<F: Fold> Grouped<F> {
    pub fn new(fold: F) -> Self {
        Self { fold, states: Vec::new(), heap_bytes: 0 }
    }

    /// Makes a change to the states of `groups`, and keeps count of what they hold on the heap.
    fn change(
        &mut self,
        groups: &[usize],
        change: impl FnOnce(&F, &mut [F::State]) -> skep_common::Result<()>,
    ) -> Result<()> {
        let touched = if !needs_drop::<F::State>() {
            Vec::new()
        } else if self.states.len() <= groups.len() {
            (0..self.states.len()).collect()
        } else {
            groups.iter().copied().sorted_unstable().dedup().collect()
        };
        let held = |states: &[F::State]| touched.iter().map(|group| F::heap_bytes(&states[*group])).sum::<usize>();
        self.heap_bytes -= held(&self.states);
        let outcome = change(&self.fold, &mut self.states);
        self.heap_bytes += held(&self.states);
        outcome.map_err(external)
    }

    fn update(&mut self, inputs: &[ArrayRef], groups: Option<&[usize]>, filter: Option<&BooleanArray>) -> Result<()> {
        self.change(groups.unwrap_or(&[0]), |fold, states| {
            fold.update(states, inputs, &Rows { groups, filter, count: row_count(inputs) })
        })
    }

    fn take(&mut self, emit_to: EmitTo) -> Vec<F::State> {
        let taken = emit_to.take_needed(&mut self.states);
        self.heap_bytes -= taken.iter().map(F::heap_bytes).sum::<usize>();
        taken
    }
}

impl<F: Fold> GroupsAccumulator for Grouped<F> {
    fn update_batch(
        &mut self,
        inputs: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        self.states.resize(total, F::State::default());
        self.update(inputs, Some(groups), filter)
    }

    fn merge_batch(&mut self, columns: &[ArrayRef], groups: &[usize], total: usize) -> Result<()> {
        self.states.resize(total, F::State::default());
        if F::STATE_IS_INPUT {
            return self.update(columns, Some(groups), None);
        }
        self.change(groups, |fold, states| {
            for (group, partial) in groups.iter().zip(&fold.load(columns)?) {
                fold.combine(&mut states[*group], partial);
            }
            Ok(())
        })
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        let states = self.take(emit_to);
        self.fold.finish(&states).map_err(external)
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        let states = self.take(emit_to);
        self.fold.save(&states).map_err(external)
    }

    fn convert_to_state(&self, inputs: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        if F::STATE_IS_INPUT && filter.is_none() {
            return Ok(inputs.to_vec());
        }
        self.fold.save(&row_states(&self.fold, inputs, filter)?).map_err(external)
    }

    fn size(&self) -> usize {
        self.states.capacity() * size_of::<F::State>() + self.heap_bytes
    }
}

/// One state for all rows.
pub struct Whole<F: Fold>(Grouped<F>);

impl<F: Fold> Whole<F> {
    pub fn new(fold: F) -> Self {
        Self(Grouped { states: vec![F::State::default()], ..Grouped::new(fold) })
    }
}

impl<F: Fold> Accumulator for Whole<F> {
    fn update_batch(&mut self, inputs: &[ArrayRef]) -> Result<()> {
        self.0.update(inputs, None, None)
    }

    fn merge_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        self.0.merge_batch(columns, &vec![0; row_count(columns)], 1)
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        result_of(&self.0.fold, &self.0.states[0])
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        let columns = self.0.fold.save(&self.0.states).map_err(external)?;
        columns.iter().map(|column| ScalarValue::try_from_array(column, 0)).collect()
    }

    fn size(&self) -> usize {
        self.0.size()
    }
}

impl<F: Fold> fmt::Debug for Whole<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(std::any::type_name::<Self>())
    }
}
