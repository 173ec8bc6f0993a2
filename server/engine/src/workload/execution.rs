//! The running plans of one statement, which others can watch and stop.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use arrow::array::RecordBatch;
use datafusion_execution::memory_pool::MemoryPool;
use datafusion_physical_plan::ExecutionPlan;
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use skep_common::{Error, Result};
use skep_explain::Explained;
use skep_operators::Gate;
use tokio::runtime::Handle;
use tokio::sync::OwnedSemaphorePermit;

use crate::attempts::Operators;
use crate::history::ActiveStatement;
use crate::learner::Learner;
use crate::{State, StatementContext, Subject};

/// A query gives up its slot once it has waited this long in all for its client to take rows.
const CLIENT_PATIENCE: Duration = Duration::from_secs(1);

/// A shorter wait for the client does not show as a pause.
const LEAST_PAUSE: Duration = Duration::from_millis(100);

/// A batch, after the position of the plan that gave it.
pub(crate) type NumberedBatch = (usize, RecordBatch);

pub(crate) struct Execution {
    pub explained: Explained,
    memory: Arc<dyn MemoryPool>,
    gate: Gate,
    admission: Arc<Mutex<Admission>>,
    /// Locked while the plans are polled.
    plans: Mutex<Plans>,
    /// Why it was stopped from outside.
    stop_reason: Mutex<Option<Error>>,
}

struct Plans {
    batches: Option<BoxStream<'static, Result<NumberedBatch>>>,
    reader: Option<Waker>,
}

/// Its slot in the queue, and the time that it has waited for that and for its client.
#[derive(Default)]
struct Admission {
    standing: Standing,
    queued_since: Option<Instant>,
    queued: Duration,
    slot: Option<OwnedSemaphorePermit>,
    paused_since: Option<Instant>,
    paused: Duration,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Standing {
    #[default]
    Light,
    /// It has a slot, waits for one, or has given its own up.
    Heavy,
    Ended,
}

impl Admission {
    fn admit(&mut self, slot: Option<OwnedSemaphorePermit>) {
        if self.standing != Standing::Ended {
            (self.standing, self.slot) = (Standing::Heavy, slot);
            self.queued += self.queued_since.take().map_or(Duration::ZERO, |since| since.elapsed());
        }
    }

    fn end(&mut self) {
        (self.standing, self.slot) = (Standing::Ended, None);
    }
}

/// Runs the plans together, as the result is read. If they are heavy, they first wait for a slot.
///
/// A writer has its table locks by now, and takes none while it has a slot, so the two cannot deadlock.
pub(crate) fn execute(cx: &StatementContext, operators: Operators) -> Running {
    let Operators { outputs, context, explained, slot, learner } = operators;
    // Little is known of the system catalog's columns, so estimates would send tools' small queries to the queue.
    let lane = cx.engine.queue.lane_for(&explained).filter(|_| cx.subject != Subject::SystemCatalog);
    let has_slot = slot.is_some();
    let lane = if has_slot { Some(cx.engine.queue.heavy_lane()) } else { lane };
    let standing = if lane.is_some() { Standing::Heavy } else { Standing::Light };
    let admission = Arc::new(Mutex::new(Admission { standing, slot, ..Admission::default() }));
    let gate = Gate::of(&context);
    let memory = Arc::clone(context.memory_pool());
    let (slots, threads) = lane.map(|lane| (lane.slots, lane.threads)).unzip();
    let start = {
        let admission = Arc::clone(&admission);
        async move {
            if let Some(slots) = slots.filter(|_| !has_slot) {
                admission.lock().queued_since = Some(Instant::now());
                let slot = slots.acquire_owned().await.ok();
                admission.lock().admit(slot);
            }
            let run = |(position, output): (usize, Arc<dyn ExecutionPlan>)| {
                Ok(output.execute(0, Arc::clone(&context))?.map_ok(move |batch| (position, batch)).err_into::<Error>())
            };
            outputs.into_iter().enumerate().map(run).collect::<Result<Vec<_>>>().map(stream::select_all)
        }
    };
    let plans = Plans { batches: Some(stream::once(start).try_flatten().boxed()), reader: None };
    let execution =
        Arc::new(Execution { explained, memory, gate, admission, plans: plans.into(), stop_reason: Mutex::default() });
    if let Some(statement) = &cx.statement {
        statement.record.attach(Arc::clone(&execution));
    }
    Running { execution: Some(execution), statement: cx.statement.clone(), threads, learner }
}

impl Execution {
    pub fn state(&self) -> State {
        let admission = self.admission.lock();
        match (admission.queued_since, admission.paused_since) {
            (Some(_), _) => State::Queued,
            (_, Some(since)) if since.elapsed() >= LEAST_PAUSE => State::Paused,
            _ => State::Running,
        }
    }

    pub fn queued(&self) -> Duration {
        let admission = self.admission.lock();
        admission.queued + admission.queued_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    pub(super) fn is_light(&self) -> bool {
        self.admission.lock().standing == Standing::Light
    }

    /// Its operators wait, each after its next batch, until it is admitted.
    pub(super) fn hold_back(&self) {
        let mut admission = self.admission.lock();
        if admission.standing == Standing::Light {
            (admission.standing, admission.queued_since) = (Standing::Heavy, Some(Instant::now()));
            self.gate.close();
        }
    }

    pub(super) fn admit(&self, slot: Option<OwnedSemaphorePermit>) {
        self.admission.lock().admit(slot);
        self.gate.open();
    }

    pub(super) fn reserved(&self) -> usize {
        self.memory.reserved()
    }

    pub fn footprint(&self) -> usize {
        match *self.stop_reason.lock() {
            Some(_) => 0,
            None => self.memory.reserved() + self.explained.bytes_in_flight(),
        }
    }

    /// Frees the plans' memory and slot at once, unless they are being polled. Their reader gets the error.
    pub fn stop(&self, error: Error) {
        self.stop_reason.lock().get_or_insert(error);
        self.admission.lock().end();
        if let Some(mut plans) = self.plans.try_lock() {
            plans.batches = None;
            if let Some(reader) = plans.reader.take() {
                reader.wake();
            }
        }
    }

    pub fn has_stopped(&self) -> bool {
        self.plans.try_lock().is_some_and(|plans| plans.batches.is_none())
    }

    /// A query that its client holds up goes on without a slot, so that it holds up no other.
    pub(super) fn release_slot_if_stalled(&self) {
        let mut admission = self.admission.lock();
        if admission.paused + admission.paused_since.map_or(Duration::ZERO, |since| since.elapsed()) > CLIENT_PATIENCE {
            admission.slot = None;
        }
    }

    fn poll(&self, context: &mut Context) -> Poll<Option<Result<NumberedBatch>>> {
        let mut admission = self.admission.lock();
        let pause = admission.paused_since.take().map_or(Duration::ZERO, |since| since.elapsed());
        admission.paused += pause;
        drop(admission);
        let mut plans = self.plans.lock();
        let polled = plans.batches.as_mut().map_or(Poll::Ready(None), |batches| batches.poll_next_unpin(context));
        plans.reader = polled.is_pending().then(|| context.waker().clone());
        drop(plans);
        self.admission.lock().paused_since = polled.is_ready().then(Instant::now);
        self.stop_reason.lock().clone().map_or(polled, |error| Poll::Ready(Some(Err(error))))
    }
}

/// The batches of an [`Execution`]. Dropping it stops the work.
pub(crate) struct Running {
    execution: Option<Arc<Execution>>,
    statement: Option<Arc<ActiveStatement>>,
    /// Where its tasks go, if not to the caller's runtime.
    threads: Option<Handle>,
    learner: Option<Learner>,
}

impl Running {
    /// Stops the work, and gives its slot for the plan that replaces it.
    pub fn into_slot(self) -> Option<OwnedSemaphorePermit> {
        self.execution.as_ref().and_then(|execution| execution.admission.lock().slot.take())
    }

    fn end(&mut self, is_whole: bool) {
        let Some(execution) = self.execution.take() else { return };
        execution.plans.lock().batches = None;
        execution.admission.lock().end();
        self.learner = None;
        if let Some(statement) = self.statement.take() {
            let ActiveStatement { record, engine, settings, .. } = &*statement;
            let is_wanted = engine.history.is_kept() || settings.session.slow_query_ms.is_some();
            let profile =
                is_wanted.then(|| execution.explained.profile(record.elapsed(), is_whole.then_some(settings)));
            record.detach(&execution, profile);
            // A request to stop it came too late.
            if is_whole {
                record.forget_error();
            }
        }
    }
}

impl Stream for Running {
    type Item = Result<NumberedBatch>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Self::Item>> {
        let Some(execution) = &self.execution else { return Poll::Ready(None) };
        let inside = self.threads.as_ref().map(Handle::enter);
        let polled = execution.poll(context);
        drop(inside);
        match &polled {
            Poll::Ready(None) => self.end(true),
            Poll::Ready(Some(Err(error))) => {
                if let Some(statement) = &self.statement {
                    statement.record.fail(error);
                }
                self.end(false);
            }
            _ => {}
        }
        polled
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.end(false);
    }
}
