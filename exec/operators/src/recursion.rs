//! Runs a recursive query round by round. All its operators have one partition.

use std::fmt;
use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatch;
use datafusion_common::{DataFusionError, Result};
use datafusion_execution::memory_pool::MemoryReservation;
use datafusion_physical_plan::ExecutionPlan;
use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use skep_common::{Error, SqlState};

use crate::keys::KeyMap;
use crate::rows::{renamed, take_rows};
use crate::spill::{Stash, Stasher};
use crate::step::open_all;
use crate::task::produce;
use crate::{Operator, Partitions, Task};

/// It ends a query that would otherwise run until it is cancelled.
const MOST_ROUNDS: usize = 100_000;

/// Gives its input's rows, and then those of `step` again and again, until a round gives none.
#[derive(Debug)]
pub struct Recursion {
    pub step: Arc<dyn ExecutionPlan>,
    pub last_round: Arc<LastRound>,
    /// Whether a row that has come before is dropped.
    pub distinct: bool,
}

impl Operator for Recursion {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let mut rows = inputs.remove(0).remove(0);
        Ok(vec![produce(async move |mut output| {
            let mut seen = Seen { keys: None, memory: task.reservation() };
            for _ in 0..=MOST_ROUNDS {
                let (mut found, mut stasher) = (Stash::default(), Stasher::new(task.allowance(4), &task));
                while let Some(batch) = rows.try_next().await? {
                    let batch = if self.distinct { seen.new_rows(&batch)? } else { batch };
                    let batch = task.batch(batch.columns().to_vec(), batch.num_rows())?;
                    found.push(&batch, &mut stasher)?;
                    output.emit(batch).await;
                }
                if found.rows == 0 {
                    return Ok(());
                }
                *self.last_round.0.lock() = found;
                rows = open_all(self.step.as_ref(), &task.context)?.remove(0);
            }
            let message = format!("a recursive query has not ended after {MOST_ROUNDS} rounds");
            let error = Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, message).with_hint(
                "Give it a condition that stops it. If the rows form a cycle, UNION ends where UNION ALL does not.",
            );
            Err(DataFusionError::External(error.boxed()))
        })])
    }
}

/// All the rows so far. They cannot spill.
struct Seen {
    keys: Option<KeyMap>,
    memory: MemoryReservation,
}

impl Seen {
    fn new_rows(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        let keys = KeyMap::get_or_create(&mut self.keys, batch.columns(), 0)?;
        let (_, new) = keys.insert(batch.columns())?;
        self.memory.try_resize(keys.bytes())?;
        take_rows(batch, &new)
    }
}

/// Gives the rows of its recursion's last round.
#[derive(Default)]
pub struct LastRound(Mutex<Stash>);

impl Operator for LastRound {
    fn open(self: Arc<Self>, _: Vec<Partitions>, task: Task) -> Result<Partitions> {
        Ok(vec![renamed(self.0.lock().read(), task)])
    }
}

type PendingRows = Shared<BoxFuture<'static, Result<Stash, Arc<DataFusionError>>>>;

/// Runs its source once, and gives the rows each time that it is opened.
pub struct Invariant {
    source: Arc<dyn ExecutionPlan>,
    rows: OnceLock<PendingRows>,
}

impl Invariant {
    pub fn new(source: Arc<dyn ExecutionPlan>) -> Self {
        Self { source, rows: OnceLock::new() }
    }
}

impl Operator for Invariant {
    fn open(self: Arc<Self>, _: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let source = Arc::clone(&self.source);
        let keep = async move {
            let rows = open_all(source.as_ref(), &task.context)?.remove(0);
            Stash::of(rows, &mut Stasher::new(task.allowance(2), &task)).await
        };
        let kept = self.rows.get_or_init(|| keep.map(|rows| rows.map_err(Arc::new)).boxed().shared()).clone();
        let batches = kept.map(|rows| rows.map(Stash::into_batches).map_err(DataFusionError::Shared));
        Ok(vec![batches.into_stream().try_flatten().boxed()])
    }
}

impl fmt::Debug for LastRound {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("LastRound")
    }
}

impl fmt::Debug for Invariant {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Invariant").field(&self.source).finish()
    }
}
