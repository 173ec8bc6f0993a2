//! Moves batches between threads: the one mechanism under shuffles, gathers and spools.
//!
//! Writers pause only while *no* reader is waiting for rows, so readers may run in any order without deadlock.
//! What a slow or late reader has yet to take queues in memory, and then on disk.

use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use arrow::array::RecordBatch;
use datafusion_common::{DataFusionError, Result, internal_err};
use datafusion_common_runtime::SpawnedTask;
use datafusion_execution::memory_pool::MemoryReservation;
use futures::{FutureExt, TryStreamExt};
use skep_values::sizes::batch_bytes;
use tokio::sync::Notify;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::buffer::compact;
use crate::lanes::lanes;
use crate::spill::{Stashed, Stasher};
use crate::task::produce;
use crate::{Batches, Partitions, Task};

/// A reader with less than this in its queue is about to wait. Each batch weighs one, and one more for each full unit.
const SHORT_QUEUE: usize = 8;
const WEIGHT_UNIT_BYTES: usize = 1 << 20;

/// Queues get a smaller share of memory than hash tables, because they spill more cheaply.
const QUEUE_SHARERS: usize = 4;

/// As much as stays in a core's cache.
const BURST_BYTES: usize = 1 << 20;

/// Rows, each with its output.
pub(crate) type Routed = Vec<(usize, RecordBatch)>;

/// Decides which outputs get which rows of a batch.
pub(crate) trait Router: Clone + Send + 'static {
    fn route(&mut self, batch: RecordBatch) -> impl Future<Output = Result<Routed>> + Send;
}

/// A router that never has to wait.
pub(crate) trait Route: FnMut(RecordBatch) -> Result<Routed> + Clone + Send + 'static {}
impl<F: FnMut(RecordBatch) -> Result<Routed> + Clone + Send + 'static> Route for F {}

#[derive(Clone)]
struct AtOnce<F>(F);

impl<F: Route> Router for AtOnce<F> {
    fn route(&mut self, batch: RecordBatch) -> impl Future<Output = Result<Routed>> + Send {
        std::future::ready((self.0)(batch))
    }
}

enum Message {
    /// With its size, which is reserved.
    Rows(RecordBatch, usize),
    Spilled(Stashed, usize),
    Failed(Arc<DataFusionError>),
}

impl Message {
    fn weight(&self) -> usize {
        match self {
            Self::Rows(_, bytes) | Self::Spilled(_, bytes) => 1 + bytes / WEIGHT_UNIT_BYTES,
            Self::Failed(_) => 0,
        }
    }
}

struct Queues {
    weights: Vec<AtomicUsize>,
    reservation: MemoryReservation,
    /// Signalled when a queue runs low.
    drained: Notify,
}

type Writers = LazyLock<Vec<SpawnedTask<()>>, Box<dyn FnOnce() -> Vec<SpawnedTask<()>> + Send>>;

pub(crate) fn exchange(input: Partitions, outputs: usize, route: impl Route, task: &Task) -> Partitions {
    exchange_by(input, outputs, AtOnce(route), task)
}

pub(crate) fn exchange_by(input: Partitions, outputs: usize, router: impl Router, task: &Task) -> Partitions {
    start(input, outputs, router, 0, task)
}

/// With one output for each worker. The network's thread takes a core from the operators whenever rows are queued for
/// it, so that happens in bursts.
pub(crate) fn exchange_among_workers(input: Partitions, route: impl Route, task: &Task) -> Partitions {
    start(input, task.partitions, AtOnce(route), BURST_BYTES.min(task.allowance(QUEUE_SHARERS)), task)
}

fn start(input: Partitions, outputs: usize, router: impl Router, burst_bytes: usize, task: &Task) -> Partitions {
    let weights = (0..outputs).map(|_| AtomicUsize::new(0)).collect();
    let queues = Arc::new(Queues { weights, reservation: task.reservation(), drained: Notify::new() });
    let (senders, receivers): (Vec<_>, Vec<_>) = (0..outputs).map(|_| unbounded_channel()).unzip();
    let spawn_writers = {
        let (queues, task) = (Arc::clone(&queues), task.clone());
        move || {
            let writer =
                Writer { queues, senders, burst_bytes, allowance: task.allowance(QUEUE_SHARERS), task: task.clone() };
            let spawn = |lane| task.spawn(writer.clone().run(lane, router.clone()));
            lanes(input, task.threads()).into_iter().map(spawn).collect()
        }
    };
    let writers: Arc<Writers> = Arc::new(LazyLock::new(Box::new(spawn_writers)));
    let reader =
        |(index, messages)| Reader { index, messages, queues: Arc::clone(&queues), writers: Arc::clone(&writers) };
    receivers.into_iter().enumerate().map(reader).map(Reader::into_batches).collect()
}

#[derive(Clone)]
struct Writer {
    queues: Arc<Queues>,
    senders: Vec<UnboundedSender<Message>>,
    /// It holds routed rows back until it has read this much.
    burst_bytes: usize,
    allowance: usize,
    task: Task,
}

impl Writer {
    async fn run(self, input: Batches, router: impl Router) {
        // A panic would otherwise close the channels, which readers take for the end of the rows.
        let outcome = AssertUnwindSafe(self.write(input, router)).catch_unwind().await;
        if let Err(error) = outcome.unwrap_or_else(|_| internal_err!("a panic below {}", self.task.name)) {
            let error = Arc::new(error);
            for output in 0..self.senders.len() {
                self.send(output, Message::Failed(Arc::clone(&error)));
            }
        }
    }

    async fn write(&self, mut input: Batches, mut router: impl Router) -> Result<()> {
        let mut overflow = Stasher::to_disk(&self.task);
        let (mut held, mut held_bytes) = (Vec::new(), 0);
        while let Some(batch) = input.try_next().await? {
            if self.burst_bytes > 0 {
                // Rows with no columns must not wait for ever.
                held_bytes += batch_bytes(&batch).max(batch.num_rows());
            }
            held.extend(router.route(batch).await?);
            if held_bytes >= self.burst_bytes {
                self.enqueue(&mut held, &mut overflow)?;
                held_bytes = 0;
                self.wait_for_demand().await;
            }
        }
        self.enqueue(&mut held, &mut overflow)
    }

    fn enqueue(&self, routed: &mut Routed, overflow: &mut Stasher) -> Result<()> {
        for (output, rows) in routed.drain(..) {
            if rows.num_rows() > 0 && !self.senders[output].is_closed() {
                let message = self.message(output, rows, overflow)?;
                self.queues.weights[output].fetch_add(message.weight(), SeqCst);
                self.send(output, message);
            }
        }
        Ok(())
    }

    /// Keeps the rows in memory, unless there is no room.
    fn message(&self, output: usize, rows: RecordBatch, overflow: &mut Stasher) -> Result<Message> {
        let reservation = &self.queues.reservation;
        let bytes = batch_bytes(&rows);
        if self.is_hungry(output) {
            reservation.grow(bytes);
            Ok(Message::Rows(rows, bytes))
        } else if reservation.size() + bytes <= self.allowance && reservation.try_grow(bytes).is_ok() {
            Ok(Message::Rows(compact(&rows)?, bytes))
        } else {
            Ok(Message::Spilled(overflow.put(&rows)?, bytes))
        }
    }

    fn send(&self, output: usize, message: Message) {
        // A reader that has gone needs no more.
        drop(self.senders[output].send(message));
    }

    fn is_hungry(&self, output: usize) -> bool {
        self.queues.weights[output].load(SeqCst) < SHORT_QUEUE && !self.senders[output].is_closed()
    }

    async fn wait_for_demand(&self) {
        loop {
            let drained = self.queues.drained.notified();
            if (0..self.senders.len()).any(|output| self.is_hungry(output)) {
                return;
            }
            drained.await;
        }
    }
}

/// The writers stop when the last reader is dropped.
struct Reader {
    index: usize,
    messages: UnboundedReceiver<Message>,
    queues: Arc<Queues>,
    writers: Arc<Writers>,
}

impl Reader {
    fn into_batches(mut self) -> Batches {
        produce(async move |mut output| {
            LazyLock::force(&self.writers);
            while let Some(message) = self.messages.recv().await {
                let weight = message.weight();
                let rows = match message {
                    Message::Rows(rows, bytes) => {
                        self.queues.reservation.shrink(bytes);
                        rows
                    }
                    Message::Spilled(rows, _) => rows.read()?,
                    Message::Failed(error) => return Err(DataFusionError::Shared(error)),
                };
                if self.queues.weights[self.index].fetch_sub(weight, SeqCst) - weight < SHORT_QUEUE / 2 {
                    self.queues.drained.notify_waiters();
                }
                output.emit(rows).await;
            }
            Ok(())
        })
    }
}
