//! Feeds batches to the aggregate functions.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, StructArray, new_empty_array};
use arrow::compute::{filter, prep_null_mask_filter};
use datafusion_common::Result;
use datafusion_expr::{EmitTo, GroupsAccumulator};
use futures::TryStreamExt;
use itertools::Itertools;
use skep_functions::fold_of;

use super::turns::RowsByTurn;
use super::{Aggregate, AggregateMode, Call, Overflow, Reads};
use crate::task::{Emitter, evaluate, evaluate_all, unless_too_much};
use crate::{Batches, Task};

/// What one call reads of one batch.
enum Input<'a> {
    Rows(Vec<ArrayRef>, Option<BooleanArray>),
    States(&'a [ArrayRef]),
}

impl Call {
    fn input<'a>(&self, batch: &'a RecordBatch) -> Result<Input<'a>> {
        match &self.reads {
            Reads::States(columns) => Ok(Input::States(&batch.columns()[columns.clone()])),
            Reads::Unfinished(column) => Ok(Input::States(batch.column(*column).as_struct().columns())),
            Reads::Rows { filter } => {
                let passes = filter.as_ref().map(|filter| evaluate(filter, batch)).transpose()?;
                let passes = passes.map(|passes| match passes.as_boolean() {
                    passes if passes.nulls().is_some() => prep_null_mask_filter(passes),
                    passes => passes.clone(),
                });
                Ok(Input::Rows(evaluate_all(&self.function.expressions(), batch)?, passes))
            }
        }
    }

    /// Gives `take` the input of each of some parts of the batch, with the part's rows. Usually there is one.
    fn each_input(&self, batch: &RecordBatch, mut take: impl FnMut(Input, Range<usize>) -> Result<()>) -> Result<()> {
        if let Some(input) = unless_too_much(self.input(batch), batch.num_rows())? {
            return take(input, 0..batch.num_rows());
        }
        let (mut start, mut most) = (0, batch.num_rows().div_ceil(4));
        while start < batch.num_rows() {
            let part = batch.slice(start, most.min(batch.num_rows() - start));
            match unless_too_much(self.input(&part), part.num_rows())? {
                Some(input) => {
                    take(input, start..start + part.num_rows())?;
                    start += part.num_rows();
                }
                None => most = part.num_rows().div_ceil(4),
            }
        }
        Ok(())
    }

    fn emit(&self, states: &mut dyn GroupsAccumulator, groups: EmitTo, mode: AggregateMode) -> Result<Vec<ArrayRef>> {
        match mode {
            AggregateMode::Partial => states.state(groups),
            AggregateMode::Final if self.unfinished => Ok(vec![self.pack(states.state(groups)?)?]),
            AggregateMode::Final => Ok(vec![states.evaluate(groups)?]),
        }
    }

    fn pack(&self, states: Vec<ArrayRef>) -> Result<ArrayRef> {
        Ok(Arc::new(StructArray::try_new(self.function.state_fields()?.into(), states, None)?))
    }
}

/// Every call's state for every group.
pub(super) struct Accumulators<'a> {
    calls: &'a [Call],
    states: Vec<Box<dyn GroupsAccumulator>>,
    /// By call, what has been put aside of the first group's state.
    overflows: HashMap<usize, Overflow>,
}

impl<'a> Accumulators<'a> {
    pub fn new(calls: &'a [Call]) -> Result<Self> {
        let states = calls.iter().map(|call| call.function.create_groups_accumulator()).try_collect()?;
        Ok(Self { calls, states, overflows: HashMap::new() })
    }

    /// Makes one group of no rows, where there was no group.
    pub fn open_group(&mut self) -> Result<()> {
        self.calls.iter().zip(&mut self.states).try_for_each(|(call, state)| {
            let none = call.function.state_fields()?.iter().map(|it| new_empty_array(it.data_type())).collect_vec();
            state.merge_batch(&none, &[], 1)
        })
    }

    /// `groups` has each row's group, and `count` is the number of groups so far.
    pub fn update(&mut self, batch: &RecordBatch, groups: &[usize], count: usize) -> Result<()> {
        let by_turn = RowsByTurn::new(self.calls, batch, groups)?;
        self.calls.iter().zip(&mut self.states).try_for_each(|(call, state)| {
            let (batch, groups) = by_turn.of(call);
            call.each_input(batch, |input, rows| match input {
                Input::Rows(arguments, passes) => state.update_batch(&arguments, &groups[rows], passes.as_ref(), count),
                Input::States(states) => state.merge_batch(states, &groups[rows], count),
            })
        })
    }

    pub fn emit(&mut self, groups: EmitTo, mode: AggregateMode) -> Result<Vec<ArrayRef>> {
        let columns = self.calls.iter().zip(&mut self.states);
        columns.map(|(call, state)| call.emit(state.as_mut(), groups, mode)).flatten_ok().collect()
    }

    /// Puts aside what can be of the only group's states. Only [`Self::emit_first`] can then finish it.
    pub fn relieve(&mut self, task: &Task) -> Result<()> {
        for (index, (call, state)) in self.calls.iter().zip(&mut self.states).enumerate() {
            let known = self.overflows.remove(&index);
            if let Some(mut overflow) = known.or_else(|| Overflow::of(fold_of(call.function.fun())?.as_ref(), task)) {
                overflow.relieve(state.as_mut())?;
                self.overflows.insert(index, overflow);
            }
        }
        Ok(())
    }

    pub async fn emit_first(&mut self, mode: AggregateMode, task: &Task) -> Result<Vec<ArrayRef>> {
        let mut columns = Vec::new();
        for (index, (call, state)) in self.calls.iter().zip(&mut self.states).enumerate() {
            match self.overflows.remove(&index) {
                Some(overflow) => columns.push(overflow.finish(state.as_mut(), task).await?),
                None => columns.extend(call.emit(state.as_mut(), EmitTo::First(1), mode)?),
            }
        }
        Ok(columns)
    }

    /// The states as if each row were a group of its own. Only unfinished calls can give them as values.
    pub fn states_of_rows(&mut self, batch: &RecordBatch, mode: AggregateMode) -> Result<Vec<ArrayRef>> {
        let columns = self.calls.iter().zip(&self.states).map(|(call, state)| {
            let states = match call.input(batch)? {
                Input::Rows(arguments, passes) => state.convert_to_state(&arguments, passes.as_ref())?,
                Input::States(states) => states.to_vec(),
            };
            Ok(if mode == AggregateMode::Final { vec![call.pack(states)?] } else { states })
        });
        columns.flatten_ok().collect()
    }

    pub fn bytes(&self) -> usize {
        self.states.iter().map(|state| state.size()).sum()
    }
}

/// Aggregates with no keys and small states, which gives one row even of no rows.
pub(super) async fn total(aggregate: &Aggregate, mut input: Batches, task: &Task, output: &mut Emitter) -> Result<()> {
    let mut states: Vec<_> = aggregate.calls.iter().map(|call| call.function.create_accumulator()).try_collect()?;
    let reservation = task.reservation();
    while let Some(batch) = input.try_next().await? {
        let by_turn = RowsByTurn::new(&aggregate.calls, &batch, &[])?;
        for (call, state) in aggregate.calls.iter().zip(&mut states) {
            call.each_input(by_turn.of(call).0, |input, _| match input {
                Input::Rows(arguments, None) => state.update_batch(&arguments),
                Input::Rows(arguments, Some(passes)) => {
                    let passing: Vec<_> = arguments.iter().map(|argument| filter(argument, &passes)).try_collect()?;
                    state.update_batch(&passing)
                }
                Input::States(partial) => state.merge_batch(partial),
            })?;
        }
        task.require(&reservation, states.iter().map(|state| state.size()).sum())?;
    }
    let values: Vec<_> = match aggregate.mode {
        AggregateMode::Partial => states.iter_mut().map(|state| state.state()).flatten_ok().try_collect()?,
        AggregateMode::Final => states.iter_mut().map(|state| state.evaluate()).try_collect()?,
    };
    output.emit(task.batch(values.iter().map(|value| value.to_array()).try_collect()?, 1)?).await;
    Ok(())
}
