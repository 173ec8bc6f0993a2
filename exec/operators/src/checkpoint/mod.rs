//! Stops a plan where a step's rows turn out far from their estimate, and keeps finished steps' rows for a better plan.

mod held_back;
mod passing;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion_common::{Result, internal_datafusion_err};
use datafusion_execution::memory_pool::MemoryReservation;
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_values::sizes::batch_bytes;
use tokio::sync::{mpsc, oneshot};

use crate::task::deferred;
use crate::{Batches, Metrics, Operator, Partitions, Task};
use held_back::hold_back;
use passing::keep_in_passing;

/// All kept rows together may take this part of what one operator may hold.
const MEMORY_SHARERS: usize = 4;

/// The counts of rows for which the plan was made.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Expected {
    pub least: usize,
    pub most: usize,
    /// Beyond this many, it is not worth waiting for the end.
    pub most_awaited: usize,
    /// If the step is a scan, those before its filters.
    pub most_examined: Option<u64>,
    pub keeping: Keeping,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Keeping {
    /// For a build side. It may filter other steps once it has ended, so the plan can change only while it is kept.
    InPassing,
    /// For a spool. Each of its readers must get these very rows, so the same holds from its first.
    HeldBack,
    /// They are streamed. If there are more than are awaited, they pass like any other unfinished work.
    IfFew,
}

/// Counts and keeps a step's rows, and passes each partition on as it was.
#[derive(Debug)]
pub struct Checkpoint {
    pub id: u64,
    pub expected: Expected,
    /// Those of the step.
    pub measured: Arc<Metrics>,
    pub all: Arc<Checkpoints>,
}

/// What the checkpoints of one running plan share.
#[derive(Debug)]
pub struct Checkpoints {
    /// `None` once the plan can no longer change.
    open: Mutex<Option<Open>>,
}

#[derive(Debug)]
struct Open {
    unpassed: usize,
    kept: Kept,
    surprises: mpsc::UnboundedSender<Surprise>,
}

/// By the id of the checkpoint that they came to.
pub type Kept = HashMap<u64, Arc<KeptRows>>;

/// A checkpoint's rows were not as expected. It waits until this is dropped.
#[derive(Debug)]
pub struct Surprise {
    pub checkpoint: u64,
    _resume: oneshot::Sender<()>,
}

/// All the rows of a step.
pub struct KeptRows {
    partitions: Vec<Vec<RecordBatch>>,
    memory: MemoryReservation,
}

impl Checkpoints {
    /// For a plan that has `count` of them, and may read what earlier plans have kept.
    pub fn new(count: usize, kept: Kept) -> (Arc<Self>, mpsc::UnboundedReceiver<Surprise>) {
        let (surprises, receiver) = mpsc::unbounded_channel();
        let open = (count > 0).then_some(Open { unpassed: count, kept, surprises });
        (Arc::new(Self { open: Mutex::new(open) }), receiver)
    }

    /// The rows of every checkpoint on which another step depends, unless the plan can no longer change.
    pub fn kept(&self) -> Option<Kept> {
        self.open.lock().as_ref().map(|open| open.kept.clone())
    }

    /// Frees the kept rows. From now on all rows pass at once.
    pub fn close(&self) {
        *self.open.lock() = None;
    }

    fn is_open(&self) -> bool {
        self.open.lock().is_some()
    }

    /// The bytes that one more step's rows may take, unless the plan can no longer change.
    fn room(&self, task: &Task) -> Option<usize> {
        let kept_bytes = self.open.lock().as_ref()?.kept.values().map(|rows| rows.memory.size()).sum();
        Some(task.allowance(MEMORY_SHARERS).saturating_sub(kept_bytes))
    }

    async fn report(&self, checkpoint: u64) {
        let (_resume, resumed) = oneshot::channel();
        let surprises = self.open.lock().as_ref().map(|open| open.surprises.clone());
        if surprises.is_some_and(|surprises| surprises.send(Surprise { checkpoint, _resume }).is_ok()) {
            // It is only ever dropped.
            let _ = resumed.await;
        }
    }

    fn count_passed(&self) {
        self.open.lock().take_if(|open| {
            open.unpassed -= 1;
            open.unpassed == 0
        });
    }
}

impl Operator for Checkpoint {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let input = inputs.remove(0);
        Ok(match self.expected.keeping {
            Keeping::InPassing => keep_in_passing(self, input, task),
            Keeping::HeldBack | Keeping::IfFew => {
                deferred(task.partitions, async move { hold_back(&self, input, &task).await })
            }
        })
    }
}

impl Checkpoint {
    /// Takes all the step's rows, and waits for a verdict if they are a surprise.
    async fn conclude(&self, rows: Arc<KeptRows>, count: usize) {
        let Expected { least, most, most_examined, .. } = self.expected;
        if let Some(open) = &mut *self.all.open.lock() {
            open.kept.insert(self.id, rows);
        }
        if count < least || count > most || most_examined.is_some_and(|most| self.measured.rows_examined() > most) {
            self.all.report(self.id).await;
        }
        self.all.count_passed();
    }
}

impl KeptRows {
    fn new(partitions: Vec<Vec<RecordBatch>>, task: &Task) -> Self {
        let memory = task.reservation();
        memory.grow(partitions.iter().flatten().map(batch_bytes).sum());
        Self { partitions, memory }
    }

    /// Their memory stays reserved for as long as the stream lives.
    fn stream(self: &Arc<Self>, batches: Vec<RecordBatch>) -> Batches {
        let next = async |(mut batches, rows): (std::vec::IntoIter<_>, Arc<Self>)| {
            batches.next().map(|batch| (Ok(batch), (batches, rows)))
        };
        stream::unfold((batches.into_iter(), Arc::clone(self)), next).boxed()
    }
}

/// Gives rows that an earlier plan has kept, dealt to any number of partitions. It lets go of them as it does.
#[derive(Debug)]
pub struct Replay(Mutex<Option<Arc<KeptRows>>>);

impl Replay {
    pub fn new(rows: Arc<KeptRows>) -> Self {
        Self(Mutex::new(Some(rows)))
    }
}

impl Operator for Replay {
    fn open(self: Arc<Self>, _: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let rows = self.0.lock().take().ok_or_else(|| internal_datafusion_err!("kept rows are read twice"))?;
        let share = |partition| rows.partitions.iter().flatten().skip(partition).step_by(task.partitions).cloned();
        Ok((0..task.partitions).map(|partition| rows.stream(share(partition).collect())).collect())
    }
}

impl fmt::Debug for KeptRows {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} bytes of kept rows", self.memory.size())
    }
}
