//! Aggregation of rows whose equal keys are adjacent. It holds one group's state between batches.

use arrow::array::{ArrayRef, UInt32Array};
use arrow::compute::take_arrays;
use datafusion_common::Result;
use datafusion_expr::EmitTo;
use futures::TryStreamExt;
use itertools::Itertools;

use super::Aggregate;
use super::accumulators::Accumulators;
use crate::runs::KeyChanges;
use crate::task::Emitter;
use crate::{Batches, Task};

/// With no keys it gives one row, even of no rows.
pub(super) async fn stream(aggregate: &Aggregate, mut input: Batches, task: &Task, output: &mut Emitter) -> Result<()> {
    let mut accumulators = Accumulators::new(&aggregate.calls)?;
    let reservation = task.reservation();
    let mut changes = KeyChanges::default();
    // The key of the group that the last batch left open, which is group 0.
    let mut open_key: Option<Vec<ArrayRef>> = None;
    while let Some(batch) = input.try_next().await? {
        let rows = batch.num_rows();
        if rows == 0 {
            continue;
        }
        let keys = aggregate.keys_of(&batch);
        let starts = changes.starts(&keys, rows)?;
        let mut count = usize::from(open_key.is_some());
        let groups = starts.iter().map(|is_start| {
            count += usize::from(is_start);
            count - 1
        });
        let groups = groups.collect_vec();
        accumulators.update(&batch, &groups, count)?;

        // Every group but the last has ended.
        let mut first_rows = starts.set_indices_u32().collect_vec();
        if first_rows.pop().is_some()
            && let Some(key) = open_key
        {
            output.emit(task.batch([key, accumulators.emit_first(aggregate.mode, task).await?].concat(), 1)?).await;
        }
        if let ended @ 1.. = first_rows.len() {
            let mut columns = take_arrays(&keys, &UInt32Array::from(first_rows), None)?;
            columns.extend(accumulators.emit(EmitTo::First(ended), aggregate.mode)?);
            output.emit(task.batch(columns, ended)?).await;
        }

        let key = keys.iter().map(|key| key.slice(rows - 1, 1)).collect_vec();
        if accumulators.bytes() > task.state_allowance(&reservation) && aggregate.has_growing_states() {
            if aggregate.gives_states() {
                let states = accumulators.emit(EmitTo::All, aggregate.mode)?;
                output.emit(task.batch([&key[..], &states].concat(), 1)?).await;
                accumulators.open_group()?;
            } else {
                accumulators.relieve(task)?;
            }
        }
        task.require(&reservation, accumulators.bytes())?;
        open_key = Some(key);
    }
    drop(input);
    if open_key.is_none() && aggregate.keys.is_empty() {
        accumulators.open_group()?;
        open_key = Some(Vec::new());
    }
    if let Some(key) = open_key {
        output.emit(task.batch([key, accumulators.emit_first(aggregate.mode, task).await?].concat(), 1)?).await;
    }
    Ok(())
}
