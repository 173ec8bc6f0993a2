//! Runs a recursive query round by round. All its operators have one partition.

mod seen;

use std::fmt;
use std::sync::{Arc, OnceLock};

use datafusion_common::{DataFusionError, Result};
use datafusion_physical_plan::ExecutionPlan;
use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use skep_common::{Error, SqlState};

use crate::rows::renamed;
use crate::spill::{Stash, Stasher};
use crate::step::open_all;
use crate::task::produce;
use crate::{Expression, Operator, Partitions, Task};
use seen::Seen;

/// It ends a query that would otherwise run until it is cancelled.
const MOST_ROUNDS: usize = 100_000;

/// Gives its input's rows, and then those of `step` again and again, until a round gives none.
#[derive(Debug)]
pub struct Recursion {
    pub step: Arc<dyn ExecutionPlan>,
    pub last_round: Arc<LastRound>,
    /// A row is dropped if one with these keys has come before.
    pub distinct_on: Option<Vec<Expression>>,
}

impl Operator for Recursion {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let mut rows = inputs.remove(0).remove(0);
        Ok(vec![produce(async move |mut output| {
            let mut seen = self.distinct_on.as_ref().map(|keys| Seen::new(keys, &task));
            for _ in 0..=MOST_ROUNDS {
                let (mut found, mut stasher) = (Stash::default(), Stasher::new(task.allowance(4), &task));
                while let Some(batch) = rows.try_next().await? {
                    let batch = task.batch(batch.columns().to_vec(), batch.num_rows())?;
                    let new = match &mut seen {
                        Some(seen) => seen.new_rows(&batch)?,
                        None => Some(batch),
                    };
                    if let Some(batch) = new {
                        found.push(&batch, &mut stasher)?;
                        output.emit(batch).await;
                    }
                }
                if let Some(seen) = &mut seen {
                    let late = seen.end_round().await?;
                    found.extend(&late);
                    let mut batches = late.into_batches();
                    while let Some(batch) = batches.try_next().await? {
                        output.emit(batch).await;
                    }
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
