//! Chooses how to join while running, from the rows that it sees.

use std::sync::Arc;

use datafusion_common::Result;

use super::broadcast::broadcast;
use super::skew::shuffle_and_join;
use super::{JoinSpec, JoinStrategy, KeyFilter, Skew};
use crate::buffer::{Buffer, BufferLimit};
use crate::lanes::lanes;
use crate::task::deferred;
use crate::{Operator, Partitions, Task};

/// Its output is in no particular partitions or order, since that depends on the choice.
#[derive(Debug)]
pub struct AdaptiveJoin {
    pub spec: Arc<JoinSpec>,
    /// A side that ends within this many bytes is broadcast. `None` always shuffles.
    pub broadcast_bytes: Option<usize>,
    pub filters: Vec<KeyFilter>,
    pub skew: Skew,
}

impl Operator for AdaptiveJoin {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let (probe, build) = (inputs.remove(0), inputs.remove(0));
        Ok(deferred(task.partitions, async move {
            let (chose, partitions) = self.decide(probe, build, &task).await?;
            task.metrics.note_choice(chose);
            Ok(partitions)
        }))
    }
}

impl AdaptiveJoin {
    pub(super) async fn decide(
        &self,
        mut probe: Partitions,
        mut build: Partitions,
        task: &Task,
    ) -> Result<(JoinStrategy, Partitions)> {
        if let Some(bytes) = self.broadcast_bytes {
            let limit = |sharers| BufferLimit { bytes, ..BufferLimit::memory(task.allowance(sharers)) };
            let build_start = Buffer::fill_all(build, limit(1), task).await?;
            if build_start.iter().all(Buffer::is_whole) {
                let probe = lanes(probe, task.partitions);
                return Ok((
                    JoinStrategy::Map,
                    broadcast(Arc::clone(&self.spec), probe, build_start, &self.filters, task)?,
                ));
            }
            build = replay(build_start);
            let probe_start = Buffer::fill_all(probe, limit(2), task).await?;
            if probe_start.iter().all(Buffer::is_whole) {
                task.metrics.note("the side that was to be streamed turned out small, and was held instead");
                let build = lanes(build, task.partitions);
                return Ok((JoinStrategy::Map, broadcast(self.spec.swapped(), build, probe_start, &[], task)?));
            }
            probe = replay(probe_start);
        }
        Ok((JoinStrategy::Common, shuffle_and_join(&self.spec, &self.skew, probe, build, task).await?))
    }
}

pub(super) fn replay(buffers: Vec<Buffer>) -> Partitions {
    buffers.into_iter().map(Buffer::replay).collect()
}
