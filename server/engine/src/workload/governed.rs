//! What the memory governor may do to the server's statements. Its rounds also see to the queue's slots.

use std::sync::Arc;
use std::time::Duration;

use skep_common::{Error, SqlState};
use skep_runtime::{Cancel, Culprit, Workload};

use crate::{Engine, Interruption, Record, State};

/// A statement that is known to hold less than this, and has only just begun, is never to blame.
const LEAST_FOOTPRINT: usize = 1 << 20;
const JUST_BEGUN: Duration = Duration::from_millis(250);

/// An everyday statement is planned in less.
const LONG_PLANNING: Duration = Duration::from_millis(100);

impl Workload for Engine {
    fn patrol(&self) -> bool {
        let live = self.history.live();
        for execution in live.iter().filter_map(|record| record.execution()) {
            execution.release_slot_if_stalled();
            self.queue.hold_back_if_heavy(&execution);
        }
        !live.is_empty()
    }

    fn shed(&self) {
        self.cache.clear();
    }

    fn stop_long_planning(&self) -> bool {
        let tokens = self.activities().into_iter().filter_map(|session| session.cancel());
        let Some(cancel) =
            tokens.max_by_key(Cancel::planning_for).filter(|token| token.planning_for() >= Some(LONG_PLANNING))
        else {
            return false;
        };
        if cancel.check().is_ok() {
            tracing::warn!("over the memory limit: stopping a statement that is still being planned");
            self.metrics.memory_stops.inc();
            cancel.stop(
                Error::new(SqlState::OUT_OF_MEMORY, "out of memory: the server passed its limit while planning")
                    .with_hint("Store a part of the statement in a table first, or raise the server's --memory-limit."),
            );
        }
        true
    }

    fn stop_largest(&self, least_bytes: usize) -> Option<Box<dyn Culprit>> {
        let suspects = self.history.live().into_iter().filter(|record| may_be_to_blame(record));
        let suspects = suspects.map(|record| (record.footprint(), record)).filter(|(bytes, _)| *bytes >= least_bytes);
        let (paused, running): (Vec<_>, Vec<_>) = suspects.partition(|(_, it)| it.summary().state == State::Paused);
        // Many stalled clients may each hold less than a query that runs, and yet be the cause.
        let paused_bytes: usize = paused.iter().map(|(bytes, _)| bytes).sum();
        let suspects = if running.iter().all(|(bytes, _)| *bytes <= paused_bytes) && !paused.is_empty() {
            paused
        } else {
            running
        };
        let (_, largest) = suspects.into_iter().max_by_key(|(bytes, _)| *bytes)?;
        self.metrics.memory_stops.inc();
        self.stop(&largest, Interruption::OutOfMemory);
        Some(Box::new(Stopped(largest)))
    }
}

struct Stopped(Arc<Record>);

impl Culprit for Stopped {
    fn holds_work(&self) -> bool {
        self.0.holds_work()
    }
}

fn may_be_to_blame(record: &Record) -> bool {
    let summary = record.summary();
    let has_worked = summary.state == State::Running && summary.elapsed >= summary.queued + JUST_BEGUN;
    summary.error.is_none() && (record.footprint() >= LEAST_FOOTPRINT || has_worked && record.execution().is_some())
}
