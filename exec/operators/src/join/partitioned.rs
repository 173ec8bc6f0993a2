//! Joins partition i with partition i in a hash table, and spills when that does not fit.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use datafusion_common::Result;
use futures::{StreamExt, TryStreamExt, stream};
use skep_functions::ViewCache;
use skep_values::sizes::slices;

use super::late_keys::Guests;
use super::table::JoinTable;
use super::{JoinSpec, Preserved};
use crate::buffer::{Buffer, BufferLimit};
use crate::spill::Stash;
use crate::split::{Splitter, pieces_of};
use crate::task::{Emitter, emit_all, produce};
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

pub(super) fn join_partitions(spec: &Arc<JoinSpec>, probe: Partitions, build: Partitions, task: &Task) -> Partitions {
    let join = |(probe, build)| join_partition(Arc::clone(spec), probe, build, 0, task.clone());
    probe.into_iter().zip(build).map(join).collect()
}

/// `level` counts how often these rows have been split already.
pub(super) fn join_partition(spec: Arc<JoinSpec>, probe: Batches, build: Batches, level: u64, task: Task) -> Batches {
    produce(async move |mut output| {
        let held = Held::read(Arc::clone(&spec), build, level, task.clone()).await?;
        held.join(&spec, probe, None, &task, &mut output).await
    })
}

/// One partition's build rows. Clones share them.
#[derive(Clone)]
pub(super) enum Held {
    Table(Arc<JoinTable>),
    /// Split by key on disk, for the first time at level 0.
    Pieces {
        pieces: Vec<Stash>,
        level: u64,
    },
}

impl Held {
    pub async fn read(spec: Arc<JoinSpec>, build: Batches, level: u64, task: Task) -> Result<Self> {
        let build = Buffer::fill(build, BufferLimit::memory(task.allowance(task.threads())), &task).await?;
        if build.is_whole() {
            return Ok(Self::Table(Arc::new(JoinTable::build(spec, vec![build], &task)?)));
        }
        let pieces = Splitter::new(spec.build.keys.clone(), PIECES, level, 0, &task).split_all(build.replay()).await?;
        Ok(Self::Pieces { pieces, level })
    }

    /// Rows among which are all that have this key.
    pub fn rows_around(&self, key: &[ArrayRef]) -> Result<Batches> {
        Ok(match self {
            Self::Table(table) => {
                let mut rows = Stash::default();
                slices(&table.matcher.build).into_iter().for_each(|slice| rows.lend(slice));
                rows.into_batches()
            }
            Self::Pieces { pieces, level } => pieces[pieces_of(key, 1, PIECES, *level)?[0] as usize].read(),
        })
    }

    pub async fn join(
        self,
        spec: &Arc<JoinSpec>,
        mut probe: Batches,
        guests: Option<&Guests>,
        task: &Task,
        output: &mut Emitter,
    ) -> Result<()> {
        match self {
            Self::Table(table) if guests.is_none() => {
                table.probe(probe, output).await?;
                table.matcher.finish(output).await
            }
            Self::Table(table) => {
                let mut by_view = ViewCache::default();
                while let Some(batch) = next_own(&mut probe, guests, output).await? {
                    table.probe_batch(&batch, &mut by_view, output).await?;
                }
                drop(probe);
                table.matcher.finish(output).await
            }
            Self::Pieces { pieces, level } => {
                let mut splitter = Splitter::new(spec.probe.keys.clone(), PIECES, level, 0, task);
                while let Some(batch) = next_own(&mut probe, guests, output).await? {
                    splitter.add(&batch)?;
                }
                drop(probe);
                join_pieces(spec, splitter.finish()?, pieces, level, task, output).await
            }
        }
    }
}

/// The next batch that is the partition's own. Guests are joined on the way.
async fn next_own(probe: &mut Batches, guests: Option<&Guests>, output: &mut Emitter) -> Result<Option<RecordBatch>> {
    while let Some(batch) = probe.try_next().await? {
        match guests {
            Some(guests) if guests.take(&batch, output).await? => {}
            _ => return Ok(Some(batch)),
        }
    }
    Ok(None)
}

async fn join_pieces(
    spec: &Arc<JoinSpec>,
    probe: Vec<Stash>,
    build: Vec<Stash>,
    level: u64,
    task: &Task,
    output: &mut Emitter,
) -> Result<()> {
    let build_rows: usize = build.iter().map(|piece| piece.rows).sum();
    for (probe, build) in probe.into_iter().zip(build) {
        let (spec, probe, build) =
            if probe.rows < build.rows { (spec.swapped(), build, probe) } else { (Arc::clone(spec), probe, build) };
        // A piece that did not shrink is mostly one key, and no hash can split that.
        if build.rows > build_rows / 2 {
            join_in_blocks(&spec, &probe, &build, task, output).await?;
        } else {
            let joined = join_partition(spec, probe.into_batches(), build.into_batches(), level + 1, task.clone());
            emit_all(joined, output).await?;
        }
    }
    Ok(())
}

async fn join_in_memory(
    spec: &Arc<JoinSpec>,
    probe: Batches,
    build: Buffer,
    task: &Task,
    output: &mut Emitter,
) -> Result<()> {
    let table = JoinTable::build(Arc::clone(spec), vec![build], task)?;
    table.probe(probe, output).await?;
    table.matcher.finish(output).await
}

/// Holds one side a block at a time, and streams the whole of the other past each block.
///
/// That settles the pairs and the build side's preserved rows. The probe side's take a second round, with the sides swapped.
pub(super) async fn join_in_blocks(
    spec: &JoinSpec,
    probe: &Stash,
    build: &Stash,
    task: &Task,
    output: &mut Emitter,
) -> Result<()> {
    let second_round = JoinSpec { pairs: false, ..Arc::unwrap_or_clone(spec.swapped()) };
    for (mut round, probe, build) in [(spec.clone(), probe, build), (second_round, build, probe)] {
        round.probe.preserved = Preserved::None;
        let mut rest = (round.pairs || round.build.preserved != Preserved::None).then(|| build.read());
        let round = Arc::new(round);
        while let Some(unread) = rest {
            let mut block = Buffer::fill(unread, BufferLimit::memory(task.allowance(task.threads())), task).await?;
            rest = block.rest.take();
            join_in_memory(&round, probe.read(), block, task, output).await?;
        }
    }
    Ok(())
}

/// All partitions, one after another.
pub(super) fn chain(partitions: Partitions) -> Batches {
    stream::iter(partitions).flatten().boxed()
}
