//! Keeps the memory that the process really holds within its limit.
//!
//! Operators account for their tables, and spill. This catches the rest: batches of huge values, buffers, caches and
//! what the allocator keeps.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use skep_common::{Result, STACK_SIZE};

use crate::allocator::{announce_shortage, end_shortage};
use crate::process::{memory_limit, process_memory};

/// How often it looks while statements run, and while none does.
const BUSY_INTERVAL: Duration = Duration::from_millis(10);
const IDLE_INTERVAL: Duration = Duration::from_millis(50);

/// The process may be over its limit by this factor, but only for so long.
const BRIEF_EXCESS: f64 = 1.05;
const BRIEF: Duration = Duration::from_secs(1);

/// The time that a stopped plan's tasks get to end on their own threads, and then those threads to tidy up.
const SETTLING: Duration = Duration::from_millis(25);

/// A stopped statement's memory counts as freed once the process has not shrunk for this long.
const STEADY: Duration = Duration::from_millis(100);
const LONGEST_STOP: Duration = Duration::from_secs(10);

/// The statements of a server or a worker.
pub trait Workload: Send + Sync + 'static {
    /// Called at each round. Gives whether any statement runs.
    fn patrol(&self) -> bool;

    /// Frees what is only kept in case it is asked for again, and is in no [`crate::Cache`].
    fn shed(&self) {}

    /// Stops a statement whose planning has gone on for long, since a plan cannot spill. Gives whether there is one.
    fn stop_long_planning(&self) -> bool {
        false
    }

    /// Stops the statement that holds the most, unless none that is known to hold `least_bytes` can be to blame.
    fn stop_largest(&self, least_bytes: usize) -> Option<Box<dyn Culprit>>;
}

/// A statement that was stopped for its memory.
pub trait Culprit: Send {
    fn holds_work(&self) -> bool;
}

/// Its thread ends when the workload does.
pub fn start_governor<W: Workload>(workload: &Arc<W>) -> Result<()> {
    let governor = Governor { limit: memory_limit(), resting: 0, last_collected: 0, over_since: None, stopping: None };
    let workload = Arc::downgrade(workload);
    // Dropping a plan recurses as deeply as building it.
    let thread = std::thread::Builder::new().name("skep-governor".into()).stack_size(STACK_SIZE);
    thread.spawn(move || governor.watch(&workload))?;
    Ok(())
}

struct Governor {
    limit: u64,
    /// What the process held when no statement was to blame. Stopping queries cannot bring it below that.
    resting: u64,
    /// The least that it has held since the allocator last gave memory back.
    last_collected: u64,
    over_since: Option<Instant>,
    stopping: Option<Stopping>,
}

/// The statement that was stopped last.
struct Stopping {
    culprit: Box<dyn Culprit>,
    since: Instant,
    /// The least that the process has held since, and when it last got on with stopping.
    least: u64,
    progressed: Instant,
}

impl Stopping {
    /// Whether more of its memory may yet be freed. That is not waited for while another statement keeps growing.
    fn is_awaited(&mut self, used: u64, limit: u64) -> bool {
        if used + limit / 256 < self.least || self.culprit.holds_work() {
            (self.least, self.progressed) = (self.least.min(used), Instant::now());
        }
        self.progressed.elapsed() < STEADY && self.since.elapsed() < LONGEST_STOP && used < self.least + limit / 4
    }
}

impl Governor {
    fn watch(mut self, workload: &Weak<impl Workload>) {
        while let Some(workload) = workload.upgrade() {
            let is_busy = workload.patrol();
            if let Some(used) = self.measure(!is_busy) {
                self.stopping.take_if(|stopping| !stopping.is_awaited(used, self.limit));
                self.check(&*workload, used);
            }
            drop(workload);
            std::thread::sleep(if is_busy { BUSY_INTERVAL } else { IDLE_INTERVAL });
        }
    }

    fn check(&mut self, workload: &impl Workload, used: u64) {
        self.resting = self.resting.min(used);
        let limit = self.limit.max(self.resting + self.limit / 8);
        if used <= limit {
            end_shortage();
            self.over_since = None;
            return;
        }
        let since = *self.over_since.get_or_insert_with(|| {
            workload.shed();
            crate::cache::clear_all();
            announce_shortage();
            Instant::now()
        });
        if workload.stop_long_planning() {
            self.over_since = None;
            std::thread::sleep(SETTLING);
            return;
        }
        if self.stopping.is_some() || since.elapsed() < BRIEF && (used as f64) < limit as f64 * BRIEF_EXCESS {
            return;
        }
        // A small statement is to blame only if nothing else has brought the memory down.
        let least_bytes = if since.elapsed() < 2 * BRIEF { self.limit / 128 } else { 0 };
        match workload.stop_largest(least_bytes as usize) {
            Some(culprit) => {
                tracing::warn!(memory = %ByteSize(used), "over the memory limit: stopping the largest statement");
                self.stopping =
                    Some(Stopping { culprit, since: Instant::now(), least: used, progressed: Instant::now() });
                self.over_since = None;
                std::thread::sleep(SETTLING);
                announce_shortage();
            }
            None if least_bytes == 0 => self.resting = used,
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
