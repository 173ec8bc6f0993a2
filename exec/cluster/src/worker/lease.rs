//! All that a worker holds for one statement. It goes when the coordinator stops reading the control stage.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use datafusion_distributed::{ExecuteTaskRequest, ProducerHead};
use datafusion_execution::{TaskContext, async_try_stream};
use futures::channel::mpsc::unbounded;
use futures::future::join_all;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;
use parking_lot::Mutex;
use skep_common::{Error, Result};
use skep_operators::{Operator, Partitions};
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::requests::Requests;
use super::statement::Statement;
use super::task::Task;
use super::{Host, abandoned};
use crate::control::{ControlStage, News, Order, Report};
use crate::failure::for_sending;

/// How often a running statement's figures are brought up to date.
const REPORT_INTERVAL: Duration = Duration::from_millis(500);

/// datafusion-distributed forgets a task that nobody has asked for in ten minutes, as a late stage of a long query is.
const REMINDER_INTERVAL: Duration = Duration::from_secs(60);

pub(super) struct Lease {
    pub statement: Arc<Statement>,
    pub tasks: Mutex<Vec<Arc<Task>>>,
    pub ending: Arc<Ending>,
}

#[derive(Default)]
pub(super) struct Ending {
    pub signal: CancellationToken,
    /// Why, unless the coordinator ended it.
    pub verdict: OnceLock<Error>,
}

impl Lease {
    pub fn reserved_memory(&self) -> usize {
        self.statement.context.memory_pool().reserved()
    }

    fn report(&self) -> News {
        let stages = self.tasks.lock().iter().filter_map(|task| task.figures()).collect();
        News::Report(Report { stages, observations: self.statement.storage.take_observations() })
    }

    async fn remind(&self, host: &Arc<Host>) {
        let keys = self.tasks.lock().iter().map(|task| task.key()).collect_vec();
        let no_partitions = |task_key| ExecuteTaskRequest {
            task_key,
            target_partition_start: 0,
            target_partition_end: 0,
            producer_head: ProducerHead::None,
        };
        join_all(keys.into_iter().map(|key| host.service().execute_task(no_partitions(key)))).await;
    }
}

/// A worker's task of the control stage. It holds the lease for as long as its rows are read.
#[derive(Debug)]
pub(crate) struct Leaseholder {
    pub host: Arc<Host>,
    pub stage: ControlStage,
    pub worker: usize,
}

impl Operator for Leaseholder {
    fn open(self: Arc<Self>, _: Vec<Partitions>, task: skep_operators::Task) -> datafusion_common::Result<Partitions> {
        let worker = self.worker;
        let rows = self.news(task.context).map(move |news| news?.into_row(worker));
        Ok(vec![rows.map_err(for_sending).boxed()])
    }
}

impl Leaseholder {
    fn news(self: Arc<Self>, context: Arc<TaskContext>) -> BoxStream<'static, Result<News>> {
        let news = async_try_stream(async move |mut output| {
            let Self { host, stage: ControlStage { settings, orders }, worker } = &*self;
            let url = Url::parse(&settings.workers[*worker])?;
            let mut orders = orders.feed(0, context)?;
            let (sender, mut requests) = unbounded();
            let statement = Arc::new(Statement::new(settings, host, Requests::new(url.clone(), sender))?);
            let lease = Arc::new(Lease { statement, tasks: Mutex::default(), ending: Arc::default() });
            let _granted = Granted::new(host, settings.statement, &lease);
            output.emit(News::Done).await;
            let (mut reports, mut reminders) = (every(REPORT_INTERVAL), every(REMINDER_INTERVAL));
            loop {
                tokio::select! {
                    Some(request) = requests.next() => output.emit(request).await,
                    order = orders.try_next() => match postcard::from_bytes(&order?.ok_or_else(|| abandoned(&url))?)? {
                        Order::Read(scan, delivery) => lease.statement.requests.answer(scan, delivery),
                        Order::Report => {
                            output.emit(lease.report()).await;
                            output.emit(News::Done).await;
                        }
                    },
                    _ = reports.tick() => output.emit(lease.report()).await,
                    _ = reminders.tick() => lease.remind(host).await,
                }
            }
        });
        news.boxed()
    }
}

fn every(period: Duration) -> Interval {
    let mut ticks = interval_at(Instant::now() + period, period);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    ticks
}

/// Ends the lease when it is dropped.
struct Granted<'a> {
    host: &'a Host,
    statement: u128,
    lease: &'a Lease,
}

impl<'a> Granted<'a> {
    fn new(host: &'a Host, statement: u128, lease: &'a Arc<Lease>) -> Self {
        host.leases.insert(statement, Arc::clone(lease));
        Self { host, statement, lease }
    }
}

impl Drop for Granted<'_> {
    fn drop(&mut self) {
        self.host.leases.remove(&self.statement);
        self.lease.ending.signal.cancel();
        self.lease.statement.end();
    }
}
