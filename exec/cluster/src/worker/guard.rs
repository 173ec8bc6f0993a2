//! Keeps a worker's whole process within its memory limit. Operators spill; this catches what they do not count.

use std::sync::Arc;
use std::time::Duration;

use skep_common::{Error, Result, SqlState};
use skep_operators::{LEAST_PROCESS_MEMORY, process_memory};

use super::Host;

const INTERVAL: Duration = Duration::from_millis(20);

/// The process may be over its limit by this factor, for the batches that are on their way.
const EXCESS: f64 = 1.15;

/// The time that a stopped statement's tasks get to let go.
const SETTLING: Duration = Duration::from_millis(200);

pub(super) fn start(host: Arc<Host>, limit: u64) -> Result<()> {
    let limit = limit.max(LEAST_PROCESS_MEMORY);
    // A call holds its results twice while it makes a column of them.
    skep_functions::limit_call_memory((limit / 4) as usize);
    Ok(std::thread::Builder::new().name("skep-watchdog".into()).spawn(move || watch(&host, limit)).map(drop)?)
}

fn watch(host: &Host, limit: u64) {
    let is_over = |limit: f64| process_memory().is_some_and(|used| used as f64 > limit);
    loop {
        std::thread::sleep(INTERVAL);
        if host.leases.is_empty() || !is_over(limit as f64) {
            continue;
        }
        mimalloc::collect(true);
        let running = host.leases.iter().filter(|lease| !lease.ending.signal.is_cancelled());
        let largest = running.map(|lease| (lease.reserved_memory(), Arc::clone(&lease.ending))).max_by_key(|it| it.0);
        if let Some((_, ending)) = largest.filter(|_| is_over(limit as f64 * EXCESS)) {
            tracing::warn!("over the memory limit: stopping the largest statement");
            let error =
                Error::new(SqlState::OUT_OF_MEMORY, "a worker ran out of memory, and stopped its largest statement");
            ending.verdict.get_or_init(|| error.with_hint("Raise the workers' --memory-limit, or add workers."));
            ending.signal.cancel();
            std::thread::sleep(SETTLING);
        }
    }
}
