//! A worker's end of a scan: it asks the coordinator for more splits before it runs out.

use std::fmt;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use skep_common::{Error, Result};
use tokio::task::unconstrained;

use super::recipe::Unpacker;
use super::splits::Split;
use super::{Delivery, Demand};
use crate::WorkerFiles;

/// How one scan of a worker gets its splits.
#[derive(Clone)]
pub struct Supplier {
    /// Says which of them it may read.
    pub files: Arc<WorkerFiles>,
    /// Sends the request at once, whether or not the answer is awaited.
    pub ask: Arc<dyn Fn(Demand) -> BoxFuture<'static, Result<Delivery>> + Send + Sync>,
}

/// Any of a scan's partitions may wait for it.
pub(super) type Answer = Shared<BoxFuture<'static, Result<Arc<Delivery>>>>;

pub(super) struct Supply {
    supplier: Supplier,
    unpacker: Unpacker,
    state: State,
}

enum State {
    Idle,
    Asked(Answer),
    Ended,
    /// Splits were lost, so no partition may take the end of the queue for the end of the table.
    Failed(Error),
}

impl Supply {
    pub fn new(supplier: Supplier, unpacker: Unpacker) -> Self {
        Self { supplier, unpacker, state: State::Idle }
    }

    /// The splits of an answer that has come since the last call.
    pub fn arrived(&mut self) -> Result<Option<Vec<Split>>> {
        let answer = match &self.state {
            State::Asked(answer) => unconstrained(answer.clone()).now_or_never(),
            State::Failed(error) => return Err(error.clone()),
            State::Idle | State::Ended => None,
        };
        let Some(delivery) = answer.transpose()? else { return Ok(None) };
        self.state = if delivery.is_last { State::Ended } else { State::Idle };
        let splits = self.unpacker.unpack(Arc::unwrap_or_clone(delivery));
        splits.map(Some).inspect_err(|error| self.state = State::Failed(error.clone()))
    }

    /// Asks for more, unless it has done so or there is none.
    pub fn ask(&mut self, held_bytes: impl FnOnce() -> u64) {
        if matches!(self.state, State::Idle) {
            let answer = (self.supplier.ask)(Demand { held_bytes: held_bytes() });
            self.state = State::Asked(answer.map(|delivery| delivery.map(Arc::new)).boxed().shared());
        }
    }

    /// All the splits that are left.
    pub async fn drain(mut self) -> Result<Vec<Split>> {
        let mut splits = Vec::new();
        loop {
            self.ask(|| 0);
            let Some(answer) = self.awaited() else { return Ok(splits) };
            answer.await?;
            splits.extend(self.arrived()?.into_iter().flatten());
        }
    }

    /// What a partition that has nothing to read must wait for, unless the scan is over.
    pub fn awaited(&self) -> Option<Answer> {
        let State::Asked(answer) = &self.state else { return None };
        Some(answer.clone())
    }
}

impl fmt::Debug for Supplier {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Supplier")
    }
}
