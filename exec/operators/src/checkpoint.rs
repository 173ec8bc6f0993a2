//! Stops a plan where a step's rows turn out far from their estimate, and keeps finished steps' rows for a better plan.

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

use crate::buffer::{Buffer, BufferLimit};
use crate::task::deferred;
use crate::{Batches, Metrics, Operator, Partitions, Task};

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
    /// Other steps come to depend on these very rows, so the plan can change only while they are kept.
    Always,
    /// They are streamed. If there are more than are awaited, they pass like any other unfinished work.
    IfFew,
}

/// Holds its input's rows back until they have all come, and then passes each partition on as it was.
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

    /// The rows of every checkpoint that has passed any on, unless the plan can no longer change.
    pub fn kept(&self) -> Option<Kept> {
        self.open.lock().as_ref().map(|open| open.kept.clone())
    }

    /// Frees the kept rows. From now on all rows pass at once.
    pub fn close(&self) {
        *self.open.lock() = None;
    }

    fn kept_bytes(&self) -> Option<usize> {
        self.open.lock().as_ref().map(|open| open.kept.values().map(|rows| rows.memory.size()).sum())
    }

    fn keep(&self, checkpoint: u64, rows: &Arc<KeptRows>) {
        if let Some(open) = &mut *self.open.lock() {
            open.kept.insert(checkpoint, Arc::clone(rows));
        }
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
        Ok(deferred(task.partitions, async move { self.pass(input, &task).await }))
    }
}

impl Checkpoint {
    async fn pass(&self, mut input: Partitions, task: &Task) -> Result<Partitions> {
        let mut expected = self.expected;
        while let Some(kept_bytes) = self.all.kept_bytes() {
            let limit = BufferLimit::memory(task.allowance(MEMORY_SHARERS).saturating_sub(kept_bytes));
            let limit = BufferLimit { rows: limit.rows.min(expected.most_awaited), ..limit };
            let buffers = Buffer::fill_each(input, limit, task).await?;
            let count: usize = buffers.iter().flat_map(|buffer| &buffer.batches).map(RecordBatch::num_rows).sum();
            let is_expected = (expected.least..=expected.most).contains(&count)
                && expected.most_examined.is_none_or(|most| self.measured.rows_examined() <= most);
            if buffers.iter().all(Buffer::is_whole) {
                let rows = Arc::new(KeptRows::of(buffers, task));
                self.all.keep(self.id, &rows);
                if !is_expected {
                    self.all.report(self.id).await;
                }
                self.all.count_passed();
                return Ok(rows.partitions.iter().map(|batches| rows.stream(batches.clone())).collect());
            }
            input = buffers.into_iter().map(Buffer::replay).collect();
            if expected.keeping == Keeping::IfFew {
                self.all.count_passed();
                break;
            }
            if count > expected.most {
                self.all.report(self.id).await;
            }
            // It was memory that ran out.
            if count <= expected.most_awaited {
                self.all.close();
            }
            expected.most_awaited = usize::MAX;
        }
        Ok(input)
    }
}

impl KeptRows {
    fn of(buffers: Vec<Buffer>, task: &Task) -> Self {
        let partitions: Vec<_> = buffers.into_iter().map(|buffer| buffer.batches).collect();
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
