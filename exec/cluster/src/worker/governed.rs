//! What the memory governor may do to a worker's statements.

use std::sync::{Arc, Weak};

use skep_common::{Error, SqlState};
use skep_runtime::{Culprit, Workload};

use super::Host;
use super::lease::Lease;

impl Workload for Host {
    fn patrol(&self) -> bool {
        !self.leases.is_empty()
    }

    fn stop_largest(&self, least_bytes: usize) -> Option<Box<dyn Culprit>> {
        let running = self.leases.iter().filter(|lease| !lease.ending.signal.is_cancelled());
        let running = running.filter(|lease| lease.reserved_memory() >= least_bytes);
        let largest = running.map(|lease| Arc::clone(&lease)).max_by_key(|lease| lease.reserved_memory())?;
        let error =
            Error::new(SqlState::OUT_OF_MEMORY, "a worker ran out of memory, and stopped its largest statement");
        largest.ending.verdict.get_or_init(|| error.with_hint("Raise the workers' --memory-limit, or add workers."));
        largest.ending.signal.cancel();
        Some(Box::new(Stopped(Arc::downgrade(&largest))))
    }
}

struct Stopped(Weak<Lease>);

impl Culprit for Stopped {
    fn holds_work(&self) -> bool {
        self.0.strong_count() > 0
    }
}
