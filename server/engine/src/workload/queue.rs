//! The slots that heavy queries wait for, and the threads on which they then run.

use std::ops::Range;
use std::sync::Arc;

use skep_common::Result;
use skep_conf::ServerSettings;
use skep_explain::Explained;
use tokio::runtime::{Handle, Runtime};
use tokio::sync::Semaphore;

use super::Execution;

/// By default there is a slot for no less memory than this.
const SLOT_BYTES: u64 = 256 << 20;

/// A query that began as light may handle so many times a heavy one's rows, and hold a sixteenth of the memory within
/// these bounds. Beyond either, its estimate was wrong.
const LIGHT_EXCESS: f64 = 8.0;
const LIGHT_BYTES: Range<u64> = 16 << 20..SLOT_BYTES;

pub(crate) struct Queue {
    lane: HeavyLane,
    heavy_rows: f64,
    heavy_bytes: usize,
    runtime: Option<Runtime>,
}

#[derive(Clone)]
pub(super) struct HeavyLane {
    /// Given out in the order of asking.
    pub slots: Arc<Semaphore>,
    /// On threads of their own, heavy queries' long tasks never stand ahead of a light query's.
    pub threads: Handle,
}

impl Queue {
    pub fn new(settings: &ServerSettings, cores: usize, memory_limit: u64) -> Result<Self> {
        let slots = match settings.queue_slots {
            0 => cores.min((memory_limit / SLOT_BYTES) as usize).max(2),
            chosen => chosen,
        };
        let runtime = skep_runtime::operator_pool("skep-heavy", cores)?;
        let lane = HeavyLane { slots: Arc::new(Semaphore::new(slots)), threads: runtime.handle().clone() };
        let heavy_bytes = (memory_limit / 16).clamp(LIGHT_BYTES.start, LIGHT_BYTES.end) as usize;
        Ok(Self { lane, heavy_rows: settings.heavy_rows as f64, heavy_bytes, runtime: Some(runtime) })
    }

    /// `None` for a light plan.
    pub(super) fn lane_for(&self, plan: &Explained) -> Option<HeavyLane> {
        (plan.expected_work() >= self.heavy_rows).then(|| self.lane.clone())
    }

    pub(super) fn heavy_lane(&self) -> HeavyLane {
        self.lane.clone()
    }

    /// Makes a query that has turned out heavy wait for a slot, where it stands.
    pub(super) fn hold_back_if_heavy(&self, execution: &Arc<Execution>) {
        let is_heavy = || {
            execution.reserved() > self.heavy_bytes || execution.explained.work_done() > LIGHT_EXCESS * self.heavy_rows
        };
        if !execution.is_light() || !is_heavy() {
            return;
        }
        if let Ok(slot) = Arc::clone(&self.lane.slots).try_acquire_owned() {
            return execution.admit(Some(slot));
        }
        execution.hold_back();
        let (slots, execution) = (Arc::clone(&self.lane.slots), Arc::downgrade(execution));
        self.lane.threads.spawn(async move {
            let slot = slots.acquire_owned().await.ok();
            if let Some(execution) = execution.upgrade() {
                execution.admit(slot);
            }
        });
    }
}

impl Drop for Queue {
    /// Waiting for the threads would panic inside another runtime.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
