//! Joins partition i with partition i in a hash table, and spills when that does not fit.

use std::sync::Arc;

use datafusion_common::Result;
use futures::{StreamExt, stream};

use super::table::JoinTable;
use super::{JoinSpec, Lone};
use crate::buffer::{Buffer, BufferLimit};
use crate::spill::Stash;
use crate::split::Splitter;
use crate::task::{Output, emit_all, produce};
use crate::{Batches, Operator, Partitions, Task};

/// How many pieces one level of spilling makes.
const PIECES: usize = 64;

/// Equal keys must already be in partitions of the same number, by a shuffle or by buckets.
#[derive(Debug)]
pub struct PartitionedJoin(pub Arc<JoinSpec>);

impl Operator for PartitionedJoin {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        Ok(join_partitions(&self.0, inputs.remove(0), inputs.remove(0), &task))
    }
}

pub(super) fn join_partitions(spec: &Arc<JoinSpec>, streamed: Partitions, held: Partitions, task: &Task) -> Partitions {
    let join = |(streamed, held)| join_partition(Arc::clone(spec), streamed, held, 0, task.clone());
    streamed.into_iter().zip(held).map(join).collect()
}

/// `level` counts how often these rows have been split already.
pub(super) fn join_partition(spec: Arc<JoinSpec>, streamed: Batches, held: Batches, level: u64, task: Task) -> Batches {
    produce(async move |mut output| {
        let held = Buffer::fill(held, BufferLimit::memory(task.allowance(task.threads())), &task).await?;
        if held.is_whole() {
            return join_in_memory(&spec, streamed, held, &task, &mut output).await;
        }
        let held = Splitter::new(spec.held.keys.clone(), PIECES, level, 0, &task).split_all(held.replay()).await?;
        let streamed = Splitter::new(spec.streamed.keys.clone(), PIECES, level, 0, &task).split_all(streamed).await?;
        let held_rows: usize = held.iter().map(|piece| piece.rows).sum();
        for (streamed, held) in streamed.into_iter().zip(held) {
            let (spec, streamed, held) = match streamed.rows < held.rows {
                true => (spec.swapped(), held, streamed),
                false => (Arc::clone(&spec), streamed, held),
            };
            // A piece that did not shrink is mostly one key, and no hash can split that.
            if held.rows > held_rows / 2 {
                join_in_blocks(&spec, &streamed, &held, &task, &mut output).await?;
            } else {
                let joined =
                    join_partition(spec, streamed.into_batches(), held.into_batches(), level + 1, task.clone());
                emit_all(joined, &mut output).await?;
            }
        }
        Ok(())
    })
}

async fn join_in_memory(
    spec: &Arc<JoinSpec>,
    streamed: Batches,
    held: Buffer,
    task: &Task,
    output: &mut Output,
) -> Result<()> {
    let table = JoinTable::build(Arc::clone(spec), vec![held], task)?;
    table.probe(streamed, output).await?;
    table.matcher.finish(output).await
}

/// Holds one side a block at a time, and streams the whole of the other past each block.
///
/// That settles the pairs and the held side's lone rows. The streamed side's take a second round, with the sides swapped.
pub(super) async fn join_in_blocks(
    spec: &JoinSpec,
    streamed: &Stash,
    held: &Stash,
    task: &Task,
    output: &mut Output,
) -> Result<()> {
    let second_round = JoinSpec { pairs: false, ..Arc::unwrap_or_clone(spec.swapped()) };
    for (mut round, streamed, held) in [(spec.clone(), streamed, held), (second_round, held, streamed)] {
        round.streamed.lone = Lone::None;
        let mut rest = (round.pairs || round.held.lone != Lone::None).then(|| held.read());
        let round = Arc::new(round);
        while let Some(unread) = rest {
            let mut block = Buffer::fill(unread, BufferLimit::memory(task.allowance(task.threads())), task).await?;
            rest = block.rest.take();
            join_in_memory(&round, streamed.read(), block, task, output).await?;
        }
    }
    Ok(())
}

/// All partitions, one after another.
pub(super) fn chain(partitions: Partitions) -> Batches {
    stream::iter(partitions).flatten().boxed()
}
