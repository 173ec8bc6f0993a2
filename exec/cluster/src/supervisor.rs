//! The coordinator's end of the control stage: it hands out splits, and takes in the workers' measurements.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use datafusion_execution::SendableRecordBatchStream;
use futures::TryStreamExt;
use futures::channel::mpsc::{UnboundedSender, unbounded};
use parking_lot::Mutex;
use skep_common::{Error, Result};
use skep_explain::Measurements;
use skep_formats::StorageContext;
use skep_plan::physical::NodeId;
use skep_tables::Handout;
use tokio::sync::watch;

use crate::control::{News, Order, Orders, Report};

pub(crate) struct Supervisor {
    /// For each worker.
    orders: Vec<UnboundedSender<Vec<u8>>>,
    /// For each scan.
    handouts: Mutex<HashMap<NodeId, Handout>>,
    storage: Arc<StorageContext>,
    measurements: Arc<Measurements>,
    /// How many times each worker should have said [`News::Done`].
    expected: AtomicUsize,
    /// How many times each has, or what ended the news.
    done: watch::Sender<Result<Vec<usize>>>,
}

impl Supervisor {
    pub fn new(workers: usize, storage: &Arc<StorageContext>, measurements: &Arc<Measurements>) -> (Self, Orders) {
        let (orders, feeds) = (0..workers).map(|_| unbounded()).map(|(orders, feed)| (orders, Some(feed))).unzip();
        let supervisor = Self {
            orders,
            handouts: Mutex::default(),
            storage: Arc::clone(storage),
            measurements: Arc::clone(measurements),
            expected: AtomicUsize::new(0),
            done: watch::Sender::new(Ok(vec![0; workers])),
        };
        (supervisor, Orders(Mutex::new(feeds)))
    }

    pub fn hand_out(&self, scan: NodeId, handout: Handout) {
        self.handouts.lock().insert(scan, handout);
    }

    /// For each scan, the rows that each worker has examined and the time that it took.
    pub fn efforts(&self) -> Vec<Vec<(u64, Duration)>> {
        self.handouts.lock().keys().map(|&scan| self.measurements.of_id(scan).efforts_of_workers()).collect()
    }

    /// Acts on the rows of a stage that gives news. They end only in a failure.
    pub async fn listen(self: Arc<Self>, mut rows: SendableRecordBatchStream) {
        let listening = async {
            while let Some(rows) = rows.try_next().await? {
                News::of_rows(&rows)?.into_iter().try_for_each(|(worker, news)| self.hear(worker, news))?;
            }
            Ok(())
        };
        let error = listening.await.err().unwrap_or_else(|| Error::internal("the workers' news has ended"));
        self.done.send_modify(|done| *done = done.clone().and(Err(error)));
    }

    fn hear(&self, worker: usize, news: News) -> Result<()> {
        match news {
            News::Done => self.done.send_modify(|done| {
                if let Ok(counts) = done {
                    counts[worker] += 1;
                }
            }),
            News::Wants(scan, demand) => {
                let delivery = self.handouts.lock().get_mut(&scan).map(|handout| handout.deliver(worker, demand));
                let delivery = delivery.ok_or_else(|| Error::internal("a worker runs an unknown scan"))?;
                self.order(worker, &Order::Read(scan, delivery))?;
            }
            News::Report(Report { stages, observations }) => {
                for (stage, figures) in stages {
                    self.measurements.report(worker, stage.tasks, figures);
                }
                self.storage.add_observations(observations)?;
            }
        }
        Ok(())
    }

    fn order(&self, worker: usize, order: &Order) -> Result<()> {
        // If the feed has ended, so has the worker's news, with the reason.
        let _ = self.orders[worker].unbounded_send(postcard::to_allocvec(order)?);
        Ok(())
    }

    /// Every worker has been given one more thing to do.
    pub fn expect_done(&self) {
        self.expected.fetch_add(1, Relaxed);
    }

    /// Waits until every worker has done all that it was given.
    pub async fn all_done(&self) -> Result<()> {
        let expected = self.expected.load(Relaxed);
        self.wait_for(|counts| counts.iter().all(|&count| count >= expected)).await
    }

    /// Brings the measurements and warnings up to date.
    pub async fn collect_reports(&self) -> Result<()> {
        (0..self.orders.len()).try_for_each(|worker| self.order(worker, &Order::Report))?;
        self.expect_done();
        self.all_done().await
    }

    /// Waits until a worker is lost.
    pub async fn loss(&self) -> Error {
        self.wait_for(|_| false).await.expect_err("only an error ends the wait")
    }

    async fn wait_for(&self, holds: impl Fn(&[usize]) -> bool) -> Result<()> {
        let mut done = self.done.subscribe();
        done.wait_for(|done| done.as_deref().map_or(true, &holds)).await?.clone().map(drop)
    }
}
