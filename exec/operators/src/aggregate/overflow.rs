//! The state of one group that outgrows memory.
//!
//! An exact percentile or a count of phrases keeps each distinct value with its count. Those entries are put aside,
//! sorted, and then read once by the function's [`Digest`].

use arrow::array::{ArrayRef, AsArray};
use datafusion_common::Result;
use datafusion_expr::{EmitTo, GroupsAccumulator};
use futures::TryStreamExt;
use skep_functions::{AnyFold, Digest};

use crate::Task;
use crate::sort::sorted_on;
use crate::spill::{Stash, Stasher};
use crate::task::unnamed;

pub(crate) struct Overflow {
    digest: Box<dyn Digest>,
    entries: Stash,
    stasher: Stasher,
}

impl Overflow {
    /// `None` for a function whose state is small, or no larger than its result.
    pub fn of(fold: &dyn AnyFold, task: &Task) -> Option<Self> {
        Some(Self { digest: fold.digest()?, entries: Stash::default(), stasher: Stasher::to_disk(task) })
    }

    /// Empties the state of the only group.
    pub fn relieve(&mut self, states: &mut dyn GroupsAccumulator) -> Result<()> {
        let state = self.take_first(states)?;
        states.merge_batch(&[state.slice(0, 0)], &[], 1)
    }

    fn take_first(&mut self, states: &mut dyn GroupsAccumulator) -> Result<ArrayRef> {
        let state = states.state(EmitTo::First(1))?.remove(0);
        let entries = state.as_list::<i32>().value(0);
        self.digest.count(entries.as_struct().columns());
        self.entries.push(&unnamed(entries.as_struct().columns().to_vec())?, &mut self.stasher)?;
        Ok(state)
    }

    /// Takes the first group out of `states`, and gives its result.
    pub async fn finish(mut self, states: &mut dyn GroupsAccumulator, task: &Task) -> Result<ArrayRef> {
        self.take_first(states)?;
        let mut entries = sorted_on(0..1, 2, self.entries.into_batches(), task);
        while let Some(entries) = entries.try_next().await? {
            self.digest.add(entries.columns());
        }
        self.digest.finish()
    }
}
