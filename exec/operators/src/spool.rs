//! Runs a plan once for several readers.

use std::fmt;
use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion_common::{Result, internal_datafusion_err};
use datafusion_physical_plan::ExecutionPlan;
use parking_lot::Mutex;

use crate::exchange::exchange;
use crate::step::open_all;
use crate::{Operator, Partitions, Task};

pub struct Spool {
    source: Arc<dyn ExecutionPlan>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    readers: usize,
    /// The copies that readers have yet to take, once the first has opened. Within a recursion they do so each round.
    copies: Vec<Partitions>,
}

impl Spool {
    pub fn new(source: Arc<dyn ExecutionPlan>) -> Arc<Self> {
        Arc::new(Self { source, state: Mutex::default() })
    }

    /// All readers must be made before any is opened, and have the same number of partitions.
    pub fn reader(self: &Arc<Self>) -> SpoolReader {
        self.state.lock().readers += 1;
        SpoolReader(Arc::clone(self))
    }

    /// One that serves as each of so many readers, for those who cannot all be made before the first is opened.
    pub fn for_readers(source: Arc<dyn ExecutionPlan>, readers: usize) -> SpoolReader {
        SpoolReader(Arc::new(Self { source, state: Mutex::new(State { readers, copies: Vec::new() }) }))
    }

    fn copies(&self, readers: usize, task: &Task) -> Result<Vec<Partitions>> {
        let partitions = task.partitions;
        let mut next = 0;
        let route = move |batch: RecordBatch| {
            next = (next + 1) % partitions;
            Ok((0..readers).map(|reader| (reader * partitions + next, batch.clone())).collect())
        };
        let source = open_all(self.source.as_ref(), &task.context)?;
        let mut outputs = exchange(source, readers * partitions, route, task).into_iter();
        Ok((0..readers).map(|_| outputs.by_ref().take(partitions).collect()).collect())
    }
}

pub struct SpoolReader(Arc<Spool>);

impl Operator for SpoolReader {
    fn open(self: Arc<Self>, _: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let mut state = self.0.state.lock();
        if state.copies.is_empty() {
            state.copies = self.0.copies(state.readers, &task)?;
        }
        state.copies.pop().ok_or_else(|| internal_datafusion_err!("a spool has no readers"))
    }
}

impl fmt::Debug for SpoolReader {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("SpoolReader").field(&self.0.source).finish()
    }
}
