//! What datafusion-distributed holds of a task, and asks for its rows.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Weak};

use arrow::array::RecordBatch;
use datafusion_physical_plan::ExecutionPlan;
use datafusion_physical_plan::stream::RecordBatchReceiverStreamBuilder;
use futures::{FutureExt, StreamExt, TryStreamExt, future, stream};
use skep_common::{Error, Result};
use skep_operators::{Operator, Partitions, Step};
use tokio::sync::mpsc::Sender;
use url::Url;

use super::lease::Ending;
use super::task::Task;
use super::{Host, abandoned};
use crate::failure::for_sending;
use crate::stage::SentStage;

/// The library lets go of it late, so the lease alone owns the task, and with it the statement's memory.
pub(crate) struct Served {
    host: Arc<Host>,
    task: Weak<Task>,
    url: Url,
    ending: Arc<Ending>,
}

impl Operator for Served {
    fn open(self: Arc<Self>, _: Vec<Partitions>, task: skep_operators::Task) -> datafusion_common::Result<Partitions> {
        let rows = |partition| {
            let (served, schema) = (Arc::clone(&self), Arc::clone(&task.schema));
            let start = future::lazy(move |_| {
                let mut rows = RecordBatchReceiverStreamBuilder::new(schema, 1);
                // Behind the operators' long turns, the queue would drain so slowly that its reader stood idle.
                let is_light = served.task.upgrade().is_some_and(|task| task.is_queued_for_another(partition));
                let threads = if is_light { served.host.network.threads() } else { served.host.operators.handle() };
                let sending = Arc::clone(&served).run(partition, rows.tx());
                rows.spawn_on(sending.map(|outcome| outcome.map_err(for_sending)), threads);
                rows.build()
            });
            start.flatten_stream().boxed()
        };
        Ok((0..task.partitions).map(rows).collect())
    }
}

impl Served {
    /// Adds a task to its statement's lease. `worker` is this one's number in the statement.
    pub fn accept(
        host: &Arc<Host>,
        sent: SentStage,
        boundaries: Vec<Arc<dyn ExecutionPlan>>,
        worker: usize,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let url = Url::parse(sent.workers.get(worker).map_or("", String::as_str))?;
        let lease = host.leases.get(&sent.statement).map(|lease| Arc::clone(&lease));
        let lease = lease.ok_or_else(|| abandoned(&url))?;
        let (schema, partitions) = (Arc::clone(&sent.schema), sent.partitions);
        let task = Arc::new(Task::new(sent, boundaries, (worker, url.clone()), Arc::clone(&lease.statement)));
        let served =
            Self { host: Arc::clone(host), task: Arc::downgrade(&task), url, ending: Arc::clone(&lease.ending) };
        lease.tasks.lock().push(task);
        Ok(Step::new("Stage", Arc::new(served), Vec::new(), schema, partitions))
    }

    /// Unless all rows were sent it fails, even in a panic: a stream that just ended would pass for whole.
    async fn run(
        self: Arc<Self>,
        partition: usize,
        output: Sender<datafusion_common::Result<RecordBatch>>,
    ) -> Result<()> {
        let send_all = async {
            let task = self.task.upgrade().ok_or_else(|| abandoned(&self.url))?;
            let host = Arc::clone(&self.host);
            let operators = self.host.operators.handle();
            let mut rows = operators.spawn(async move { task.open(partition, &host) }).await??;
            // Whichever thread polls, the tasks that operators start go to theirs.
            let mut rows = stream::poll_fn(|waker| {
                let _inside = operators.enter();
                rows.poll_next_unpin(waker)
            });
            while let Some(batch) = rows.try_next().await? {
                if output.send(Ok(batch)).await.is_err() {
                    break;
                }
            }
            Ok(())
        };
        match self.ending.signal.run_until_cancelled(AssertUnwindSafe(send_all).catch_unwind()).await {
            Some(Ok(outcome)) => outcome,
            Some(Err(_)) => Err(Error::internal("a panic on a worker")),
            None => Err(self.ending.verdict.get().cloned().unwrap_or_else(|| abandoned(&self.url))),
        }
    }
}

impl std::fmt::Debug for Served {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Served")
    }
}
