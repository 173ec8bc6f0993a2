//! Watches the memory that the process really holds, and the slots that stalled clients do.
//!
//! Operators account for their tables, and spill. This catches the rest: batches of huge values, buffers, caches and
//! what the allocator keeps.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use skep_common::{Error, Result, SqlState};

use crate::{Engine, Interruption, Record};

/// How often it looks while statements run, and while none does.
const BUSY_INTERVAL: Duration = Duration::from_millis(10);
const IDLE_INTERVAL: Duration = Duration::from_millis(50);

/// The process may be over its limit by this factor, but only for so long.
const BRIEF_EXCESS: f64 = 1.15;
const BRIEF: Duration = Duration::from_secs(1);

/// A lower limit binds only the operators: the process needs room for its own threads and buffers.
const LEAST_LIMIT: u64 = 128 << 20;

/// A statement that is known to hold less than this, and has only just begun, is never to blame.
const LEAST_FOOTPRINT: usize = 4 << 20;
const JUST_BEGUN: Duration = Duration::from_millis(250);

/// The resident memory that no file backs. `None` where there is no `/proc`.
pub(crate) fn process_memory() -> Option<u64> {
    let pages = std::fs::read_to_string("/proc/self/statm").ok()?;
    let mut pages = pages.split(' ').skip(1).map(|count| count.parse::<u64>().ok());
    let (resident, shared) = (pages.next()??, pages.next()??);
    Some(resident.saturating_sub(shared) * rustix::param::page_size() as u64)
}

impl Engine {
    /// Refuses what would take the process past its limit.
    pub fn require_memory(&self, bytes: usize, purpose: &str) -> Result<()> {
        let fits = || process_memory().unwrap_or(0) + bytes as u64 <= self.memory_limit.max(LEAST_LIMIT);
        if !fits() {
            mimalloc::collect(true);
        }
        if fits() {
            return Ok(());
        }
        Err(Error::new(SqlState::OUT_OF_MEMORY, format!("the server has no memory for {purpose}"))
            .with_hint("Try again later, or raise the server's --memory-limit."))
    }
}

/// The thread ends when the engine does.
pub(crate) fn start_watchdog(engine: &Arc<Engine>) -> Result<()> {
    let (limit, engine) = (engine.memory_limit.max(LEAST_LIMIT), Arc::downgrade(engine));
    let guard = MemoryGuard { limit, resting: 0, last_collected: 0, over_since: None, stopping: None };
    // Dropping a plan recurses as deeply as building it.
    let thread = std::thread::Builder::new().name("skep-watchdog".into()).stack_size(skep_syntax::STACK_SIZE);
    Ok(thread.spawn(move || watch(&engine, guard)).map(drop)?)
}

fn watch(engine: &Weak<Engine>, mut guard: MemoryGuard) {
    while let Some(engine) = engine.upgrade() {
        let live = engine.history.live();
        live.iter().filter_map(|record| record.execution()).for_each(|execution| execution.release_slot_if_stalled());
        guard.check(&engine, &live);
        let interval = if live.is_empty() { IDLE_INTERVAL } else { BUSY_INTERVAL };
        drop((live, engine));
        std::thread::sleep(interval);
    }
}

struct MemoryGuard {
    limit: u64,
    /// What the process held when no statement was to blame. Stopping queries cannot bring it below that.
    resting: u64,
    /// The least that it has held since the allocator last gave memory back.
    last_collected: u64,
    over_since: Option<Instant>,
    /// The statement that was stopped last, and when.
    stopping: Option<(u64, Instant)>,
}

impl MemoryGuard {
    fn check(&mut self, engine: &Engine, live: &[Arc<Record>]) {
        let Some(used) = self.measure(live.is_empty()) else { return };
        self.resting = self.resting.min(used);
        let limit = self.limit.max(self.resting + self.limit / 8);
        if used <= limit {
            self.over_since = None;
            return;
        }
        let since = *self.over_since.get_or_insert_with(|| {
            engine.cache.clear();
            Instant::now()
        });
        let is_stopping = self.stopping.is_some_and(|(id, at)| {
            at.elapsed() < if live.iter().any(|it| it.id == id) { BRIEF } else { 5 * BUSY_INTERVAL }
        });
        if is_stopping || since.elapsed() < BRIEF && (used as f64) < limit as f64 * BRIEF_EXCESS {
            return;
        }
        let suspects = live.iter().map(|record| (record.footprint(), record)).filter(|(footprint, record)| {
            let summary = record.summary();
            let is_working = summary.state == crate::State::Running
                && summary.elapsed - summary.queued.min(summary.elapsed) >= JUST_BEGUN;
            summary.error.is_none() && (*footprint >= LEAST_FOOTPRINT || is_working && record.execution().is_some())
        });
        match suspects.max_by_key(|(footprint, _)| *footprint) {
            Some((_, largest)) => {
                tracing::warn!(id = largest.id, memory = %ByteSize(used), "stopping the largest statement: the process is over its memory limit");
                engine.metrics.memory_stops.inc();
                engine.stop(largest, Interruption::OutOfMemory);
                (self.stopping, self.over_since) = (Some((largest.id, Instant::now())), None);
            }
            None if since.elapsed() >= BRIEF => self.resting = used,
            None => {}
        }
    }

    /// The allocator keeps freed memory for a while. It is made to give that back near the limit.
    fn measure(&mut self, is_idle: bool) -> Option<u64> {
        let used = process_memory()?;
        self.last_collected = self.last_collected.min(used);
        let has_grown = used > self.last_collected + self.limit / 32;
        if used > self.limit && !is_idle || has_grown && used > self.limit / 8 * 7 {
            mimalloc::collect(true);
            self.last_collected = process_memory()?;
            return Some(self.last_collected);
        }
        Some(used)
    }
}
