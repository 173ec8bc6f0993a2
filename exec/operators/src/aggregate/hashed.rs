//! Aggregation that gives each key once. Groups that would outgrow the cache or memory are split by key into pieces,
//! which are then aggregated one at a time.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion_common::Result;
use datafusion_physical_expr::expressions::Column;
use futures::{StreamExt, TryStreamExt, stream};
use skep_common::{BATCH_BYTES, BATCH_ROWS};
use skep_values::sizes::{batch_bytes, slices};

use super::groups::Groups;
use super::{Aggregate, AggregateMode, Call, Method, Reads, sorted};
use crate::resources::fits;
use crate::runs::key_changes;
use crate::sort::sorted_on;
use crate::split::{Splitter, fan_out};
use crate::task::{Emitter, unnamed};
use crate::{Batches, Expression, Task};

/// A clustered aggregation empties its table at about this size, which keeps it in the cache.
const CLUSTERED_GROUPS: usize = 4096;

/// A table of this size is split, if it looks set to grow beyond [`LARGE_BYTES`].
const CACHED_BYTES: usize = 16 << 20;
const LARGE_BYTES: f64 = 512e6;

/// Where some rows stand in the splitting.
#[derive(Clone, Copy, Default)]
pub(super) struct Depth {
    /// How often they have been split already.
    level: u64,
    /// How many groups they are likely to make.
    expected: usize,
}

/// Gives the number of groups in its last table.
pub(super) async fn run(
    aggregate: &Aggregate,
    mut input: Batches,
    Depth { level, expected }: Depth,
    task: &Task,
    output: &mut Emitter,
) -> Result<usize> {
    let mut groups = Groups::new(aggregate, expected)?;
    let reservation = task.reservation();
    let (mut splitter, mut allowance) = (None, None);
    while let Some(mut batch) = input.try_next().await? {
        if let Method::Clustered(column) = aggregate.method
            && splitter.is_none()
            && groups.len() >= CLUSTERED_GROUPS
            && batch.num_rows() > 0
            && let Some(last) = key_changes(&batch.columns()[column..=column], batch.num_rows())?.set_indices().next()
        {
            groups.add(&batch.slice(0, last + 1))?;
            groups.emit(task, output).await?;
            batch = batch.slice(last + 1, batch.num_rows() - last - 1);
        }
        groups.add(&batch)?;
        let bytes = groups.bytes();
        let allowance = *allowance.get_or_insert_with(|| task.allowance(task.threads()));
        let is_too_large = level == 0 && bytes > CACHED_BYTES && bytes as f64 * groups.likely_growth() > LARGE_BYTES;
        if !is_too_large && fits(&reservation, bytes, allowance) {
            continue;
        }
        // Splitting again cannot shrink what one batch brings, or the state of one group.
        if level > 0 && splitter.is_none() && groups.len() <= BATCH_ROWS {
            if fits(&reservation, bytes, 2 * BATCH_BYTES) {
                continue;
            }
            drop(reservation);
            return finish_by_sorting(aggregate, groups, input, task, output).await.map(|()| 0);
        }
        let room = if is_too_large { allowance.saturating_sub(2 * CACHED_BYTES) } else { 0 };
        let pieces = fan_out(batch_bytes(&batch) / batch.num_rows().max(1), task);
        let splitter =
            splitter.get_or_insert_with(|| Splitter::new(aggregate.key_columns(), pieces, level, room, task));
        let reduces = groups.rows >= 2 * groups.len();
        move_groups(&mut groups, splitter)?;
        reservation.free();
        if !reduces {
            while let Some(batch) = input.try_next().await? {
                splitter.add(&unnamed(groups.each_row_alone(&batch, AggregateMode::Partial)?)?)?;
            }
            break;
        }
    }
    drop(input);
    let count = groups.len();
    let Some(mut splitter) = splitter else { return groups.emit(task, output).await.map(|()| count) };
    move_groups(&mut groups, &mut splitter)?;
    reservation.free();
    let merging = aggregate.merging()?;
    let mut depth = Depth { level: level + 1, expected: 0 };
    for piece in splitter.finish()? {
        depth.expected = Box::pin(run(&merging, piece.into_batches(), depth, task, output)).await?;
    }
    Ok(0)
}

fn move_groups(groups: &mut Groups, splitter: &mut Splitter) -> Result<()> {
    take_states(groups)?.iter().try_for_each(|rows| splitter.add(rows))
}

fn take_states(groups: &mut Groups) -> Result<Vec<RecordBatch>> {
    let states = groups.drain(AggregateMode::Partial, 0)?.map(unnamed).transpose()?;
    Ok(states.iter().flat_map(slices).collect())
}

/// For a few groups with large keys or states. The rest of the input is keys and states too.
async fn finish_by_sorting(
    aggregate: &Aggregate,
    mut groups: Groups<'_>,
    rest: Batches,
    task: &Task,
    output: &mut Emitter,
) -> Result<()> {
    let states = take_states(&mut groups)?;
    let width = states.first().map_or(0, RecordBatch::num_columns);
    let all = stream::iter(states).map(Ok).chain(rest).boxed();
    sorted::stream(aggregate, sorted_on(0..aggregate.keys.len(), width, all, task), task, output).await
}

impl Aggregate {
    /// The keys, in a batch of keys and states.
    fn key_columns(&self) -> Vec<Expression> {
        (0..self.keys.len()).map(|key| Arc::new(Column::new("", key)) as _).collect()
    }

    /// The stage that finishes this one's work from its states.
    fn merging(&self) -> Result<Self> {
        let mut next_column = self.keys.len();
        let merge = |call: &Call| {
            let start = next_column;
            next_column += call.function.state_fields()?.len();
            Ok(Call { reads: Reads::States(start..next_column), ..call.clone() })
        };
        let calls = self.calls.iter().map(merge).collect::<Result<_>>()?;
        Ok(Self { keys: (0..self.keys.len()).collect(), calls, mode: self.mode, method: Method::Hashed })
    }
}
