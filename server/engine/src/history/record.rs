//! What is known of one statement, while it runs and afterwards.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

use arrow::array::RecordBatch;
use parking_lot::Mutex;
use skep_common::{Error, SqlState};
use skep_explain::Profile;

use crate::Activity;
use crate::advisor::Shape;
use crate::workload::Execution;

/// How much of a statement's text is kept.
pub const KEPT_BYTES: usize = 16 << 10;

/// The progress of a statement that has not ended, however wrong its estimates.
const MOST_PROGRESS: f64 = 0.99;

pub struct Record {
    pub id: u64,
    pub session: i32,
    pub user: String,
    pub(super) session_started: SystemTime,
    pub database: String,
    /// Cut short, and without any password.
    pub text: String,
    pub started: SystemTime,
    begun: Instant,
    tracked: Mutex<Tracked>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    Queued,
    #[default]
    Running,
    /// Its client has yet to ask for more rows.
    Paused,
    Finished,
    Failed,
    Canceled,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Paused => "paused",
            Self::Finished => "finished",
            Self::Failed => "failed",
            Self::Canceled => "canceled",
        }
    }

    fn after(error: &Error) -> Self {
        if error.state() == SqlState::QUERY_CANCELED { Self::Canceled } else { Self::Failed }
    }

    pub fn has_ended(self) -> bool {
        matches!(self, Self::Finished | Self::Failed | Self::Canceled)
    }
}

/// A statement's figures at one moment.
#[derive(Clone, Default)]
pub struct Summary {
    pub state: State,
    /// From 0 to 1.
    pub progress: f64,
    pub elapsed: Duration,
    /// The part of `elapsed` that it spent in the queue.
    pub queued: Duration,
    /// The rows that it returned or changed.
    pub rows: u64,
    pub bytes_read: u64,
    pub bytes_spilled: u64,
    pub peak_memory: u64,
    pub strategies: Vec<String>,
    pub was_cached: bool,
    /// The kinds of finding.
    pub advice: Vec<&'static str>,
    pub error: Option<Error>,
}

#[derive(Default)]
struct Tracked {
    /// Without the figures of the plan that is running.
    summary: Summary,
    execution: Option<Arc<Execution>>,
    /// The profile of the plan that ran last.
    profile: Option<Arc<Profile>>,
    /// What materialized views could have done for it.
    shapes: Vec<Shape>,
    bytes_read: Arc<AtomicU64>,
    /// What a condition lets a scan skip would tell of the rows that a view hides, so only the log has the bytes.
    reads_hidden_table: bool,
    /// The memory that it holds outside any plan.
    held_bytes: usize,
    /// Rows that its client has yet to ask for. They are here so that stopping it frees them.
    unread: Option<RecordBatch>,
}

impl Record {
    pub fn new(id: u64, session: &Activity, database: &str, text: &str) -> Self {
        Self {
            id,
            session: session.id,
            user: session.user.clone(),
            session_started: session.started,
            database: database.to_owned(),
            text: text[..text.floor_char_boundary(KEPT_BYTES)].to_owned(),
            started: SystemTime::now(),
            begun: Instant::now(),
            tracked: Mutex::default(),
        }
    }

    pub fn summary(&self) -> Summary {
        let mut tracked = self.tracked.lock();
        let mut summary = tracked.summary.clone();
        summary.bytes_read = if tracked.reads_hidden_table { 0 } else { tracked.bytes_read.load(Relaxed) };
        if summary.state.has_ended() {
            return summary;
        }
        summary.elapsed = self.begun.elapsed();
        if let Some(execution) = &tracked.execution {
            summary.include(execution);
            summary.state = summary.error.as_ref().map_or_else(|| execution.state(), State::after);
            tracked.summary.progress = summary.progress;
        }
        summary
    }

    /// The plan with its figures, so far or in the end.
    pub fn profile(&self) -> Option<Arc<Profile>> {
        match self.execution() {
            Some(execution) => Some(Arc::new(execution.explained.profile(self.begun.elapsed(), None))),
            None => self.tracked.lock().profile.clone(),
        }
    }

    pub(crate) fn execution(&self) -> Option<Arc<Execution>> {
        self.tracked.lock().execution.clone()
    }

    pub fn elapsed(&self) -> Duration {
        self.begun.elapsed()
    }

    /// About the memory that stopping it would free.
    pub(crate) fn footprint(&self) -> usize {
        let tracked = self.tracked.lock();
        tracked.held_bytes + tracked.execution.as_ref().map_or(0, |execution| execution.footprint())
    }

    /// Whether it has yet to end, or if it was stopped, to let go of its plan.
    pub(crate) fn holds_work(&self) -> bool {
        self.execution()
            .map_or_else(|| !self.tracked.lock().summary.state.has_ended(), |execution| !execution.has_stopped())
    }

    /// Swaps the rows that the client has yet to ask for. Stopping the statement frees them, and its next read fails.
    pub(crate) fn swap_unread(&self, rows: Option<RecordBatch>) -> Option<RecordBatch> {
        std::mem::replace(&mut self.tracked.lock().unread, rows)
    }

    pub fn count_reads_in(&self, bytes_read: &Arc<AtomicU64>) {
        self.tracked.lock().bytes_read = Arc::clone(bytes_read);
    }

    pub(crate) fn note_hidden_table(&self) {
        self.tracked.lock().reads_hidden_table = true;
    }

    pub(crate) fn reads_hidden_table(&self) -> bool {
        self.tracked.lock().reads_hidden_table
    }

    pub(crate) fn note_shapes(&self, shapes: Vec<Shape>) {
        self.tracked.lock().shapes = shapes;
    }

    pub(crate) fn shapes(&self) -> Vec<Shape> {
        self.tracked.lock().shapes.clone()
    }

    pub fn note_held(&self, bytes: usize) {
        self.tracked.lock().held_bytes = bytes;
    }

    pub fn update(&self, change: impl FnOnce(&mut Summary)) {
        change(&mut self.tracked.lock().summary);
    }

    /// The statement has got past an error, so the history is not to show it as failed.
    pub fn forget_error(&self) {
        self.update(|summary| summary.error = None);
    }

    pub(crate) fn attach(&self, execution: Arc<Execution>) {
        self.tracked.lock().execution = Some(execution);
    }

    /// Takes over the figures of a plan that has stopped, and lets go of the plan and its files.
    pub(crate) fn detach(&self, execution: &Execution, profile: Option<Profile>) {
        let mut tracked = self.tracked.lock();
        tracked.summary.include(execution);
        tracked.summary.advice =
            profile.iter().flat_map(|profile| &profile.advice).map(|finding| finding.kind).collect();
        (tracked.execution, tracked.profile) = (None, profile.map(Arc::new));
    }

    /// The first error is the cause of any other.
    pub fn fail(&self, error: &Error) {
        self.tracked.lock().summary.error.get_or_insert_with(|| error.clone());
    }

    /// Stops its plan, if it has one. Returns whether it had yet to end.
    pub(super) fn stop(&self, error: Error) -> bool {
        if let Some(execution) = self.execution() {
            self.fail(&error);
            execution.stop(error);
            self.swap_unread(None);
        }
        !self.tracked.lock().summary.state.has_ended()
    }

    pub(super) fn end(&self) -> Summary {
        let mut tracked = self.tracked.lock();
        tracked.unread = None;
        let Tracked { summary, bytes_read, .. } = &mut *tracked;
        (summary.elapsed, summary.bytes_read) = (self.begun.elapsed(), bytes_read.load(Relaxed));
        match &summary.error {
            None => (summary.state, summary.progress) = (State::Finished, 1.0),
            Some(error) => summary.state = State::after(error),
        }
        summary.clone()
    }

    /// Forgets a plan that takes more than `most_bytes`, and gives about the memory that the record then takes.
    pub(super) fn shrink_to(&self, most_bytes: usize) -> usize {
        let mut tracked = self.tracked.lock();
        let shape_bytes: usize = tracked.shapes.iter().map(Shape::bytes).sum();
        let plan_bytes =
            tracked.profile.as_ref().map(|it| it.bytes() + shape_bytes).filter(|bytes| *bytes <= most_bytes);
        if plan_bytes.is_none() {
            (tracked.profile, tracked.shapes) = (None, Vec::new());
        }
        let error_bytes = tracked.summary.error.as_ref().map_or(0, |error| error.message().len());
        2 * size_of::<Self>() + self.user.len() + self.text.len() + error_bytes + plan_bytes.unwrap_or(0)
    }
}

impl Summary {
    fn include(&mut self, execution: &Execution) {
        let plan = &execution.explained;
        self.progress = self.progress.max(plan.progress().min(MOST_PROGRESS));
        self.queued += execution.queued();
        self.bytes_spilled += plan.spilled_bytes() as u64;
        self.peak_memory = self.peak_memory.max(plan.peak_memory() as u64);
        self.strategies = plan.strategies();
    }
}
