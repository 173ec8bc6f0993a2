//! Keeps what a plan's run shows of its estimates, for the next run of its statement.

use std::sync::Arc;

use skep_explain::Measurements;
use skep_optimizer::{Observation, Observed};
use skep_plan::physical::NodeId;

use crate::Engine;

/// It learns when it is dropped, so also from a run that was stopped.
pub(crate) struct Learner {
    pub observation: Option<Observation>,
    pub measurements: Arc<Measurements>,
    pub engine: Arc<Engine>,
}

impl Drop for Learner {
    fn drop(&mut self) {
        if let Some(observation) = self.observation.take() {
            observation.conclude(&|node| observed(&self.measurements, node), &self.engine.lessons);
        }
    }
}

pub(crate) fn observed(measurements: &Measurements, node: NodeId) -> Observed {
    let metrics = measurements.of_id(node);
    Observed {
        rows: metrics.rows(),
        rows_examined: metrics.rows_examined(),
        has_ended: metrics.has_ended(),
        file_bytes: metrics.file_bytes_done(),
    }
}
