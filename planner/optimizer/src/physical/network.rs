//! The steps that move rows between processes. Each ends a stage, and what reads it begins the next.

use std::sync::Arc;

use datafusion_physical_plan::ExecutionPlan;
use skep_cluster::{Destination, Team};
use skep_common::{Error, Result};
use skep_operators::{Gather, Operator, Receive, Routing, Shuffle, Step};

use super::planned::Site;
use super::{Planned, Planner};
use crate::explain::{Explained, STAGE, counted};

/// A stage that has been cut off, and waits for a step to read it.
pub(super) struct Sent {
    rows: Arc<dyn ExecutionPlan>,
    explained: Explained,
    site: Site,
}

impl Sent {
    pub fn read_by(self, name: &'static str, operator: impl Operator, partitions: usize) -> Planned {
        let schema = self.rows.schema();
        let step = Step::new(name, Arc::new(operator), vec![self.rows], schema, partitions);
        let explained = Explained::new(name, Arc::clone(step.measured()), vec![self.explained]);
        Planned { step, hashed_on: Vec::new(), site: self.site, explained }
    }
}

impl Planner<'_> {
    fn team(&self) -> Result<&Arc<Team>> {
        self.placement.team.as_ref().ok_or_else(|| Error::internal("a stage with no workers"))
    }

    pub(super) fn workers(&self) -> usize {
        self.placement.team.as_ref().map_or(1, |team| team.size())
    }

    /// Ends a stage with `head`, which makes a partition for each process that will read it.
    pub(super) fn send(&self, input: Planned, head: impl Operator, destination: Destination) -> Result<Sent> {
        let (schema, tasks) = (input.schema(), if input.is_on_workers() { self.workers() } else { 1 });
        let (readers, site) = match destination {
            Destination::Workers => (self.workers(), Site::Workers),
            Destination::One => (1, Site::Gathered),
        };
        let head = Planned::new(STAGE, head, vec![input], schema, readers);
        let (number, rows) = self.team()?.stage(&head.step, tasks, destination)?;
        Ok(Sent {
            rows,
            site,
            explained: head.described(format!("{number}, on {}", counted(tasks, "worker"))).explained,
        })
    }

    /// Deals rows to the workers by `across`, each of which deals its own to `count` partitions by `within`.
    pub(super) fn shuffle_across(
        &self,
        input: Planned,
        [across, within]: [Routing; 2],
        count: usize,
        how: &str,
    ) -> Result<Planned> {
        let shuffled =
            self.send(input, Shuffle(across), Destination::Workers)?.read_by("Shuffle", Shuffle(within), count);
        Ok(shuffled.described(format!("{how}, into {} on each worker", counted(count, "partition"))))
    }

    /// Gives every worker all the rows.
    pub(super) fn broadcast(&self, input: Planned) -> Result<Planned> {
        let sent = self.send(input, Shuffle(Routing::Everywhere), Destination::Workers)?;
        Ok(sent.read_by("Broadcast", Receive, 1))
    }

    /// Brings the rows into one process, if they are on several.
    pub(super) fn off_workers(&self, input: Planned) -> Result<Planned> {
        if !input.is_on_workers() {
            return Ok(input);
        }
        let sent = self.send(input, Gather, Destination::One)?;
        Ok(if self.is_small { sent.read_by("Gather", Gather, 1) } else { sent.read_by("Gather", Receive, 1) })
    }

    /// A step for the coordinator that starts the stages below `input`, if there are any.
    pub(super) fn started_here(&self, input: Planned) -> Result<Planned> {
        if input.site == Site::Local {
            return Ok(input);
        }
        let Planned { step, explained, .. } = self.gather(input)?;
        let schema = step.schema();
        Ok(Planned { explained, ..Planned::new("Dispatch", self.team()?.dispatch(step), Vec::new(), schema, 1) })
    }
}
