//! The steps that move rows between processes. Each ends a stage, and what reads it begins the next.

use skep_plan::physical::{Destination, Kind, Operator, Routing, Stage, WorkerRouting};

use super::exchange::gather;
use super::parallelism::Parallelism;
use super::planned::{Planned, Site};
use crate::text::counted;

/// A stage that has been cut off, and waits for a step to read it.
pub(super) struct Sent(Planned);

impl Sent {
    pub fn read_by(self, kind: Kind, operator: Operator, partitions: usize) -> Planned {
        let schema = self.0.schema();
        Planned::new(kind, operator, vec![self.0], schema, partitions)
    }
}

/// Ends a stage with `head`, which makes a partition for each process that will read it.
pub(super) fn send(parallelism: Parallelism, input: Planned, head: Operator, destination: Destination) -> Sent {
    let schema = input.schema();
    let tasks = if input.is_on_workers() { parallelism.workers } else { 1 };
    let (partitions, site) = match destination {
        Destination::Workers => (parallelism.workers, Site::Workers),
        Destination::One => (1, Site::Gathered),
        Destination::Spool { .. } => (input.partitions(), Site::Workers),
    };
    let unnumbered = Kind::Stage(Stage { number: 0, tasks, destination });
    Sent(Planned { site, ..Planned::new(unnumbered, head, vec![input], schema, partitions) })
}

/// Deals rows to the workers by `across`, each of which deals its own to `count` partitions by `within`.
pub(super) fn shuffle_across(
    parallelism: Parallelism,
    input: Planned,
    (across, within): (WorkerRouting, Routing),
    count: usize,
    how: &str,
) -> Planned {
    let shuffled = send(parallelism, input, Operator::WorkerShuffle(across), Destination::Workers).read_by(
        Kind::Shuffle,
        Operator::Shuffle(within),
        count,
    );
    shuffled.described(format!("{how}, into {} on each worker", counted(count, "partition")))
}

/// Gives every worker all the rows.
pub(super) fn broadcast(parallelism: Parallelism, input: Planned) -> Planned {
    let sent = send(parallelism, input, Operator::WorkerShuffle(WorkerRouting::Everywhere), Destination::Workers);
    sent.read_by(Kind::Broadcast, Operator::Receive, 1)
}

/// Makes the source of a spool a stage, whose rows stay on the workers that made them.
pub(super) fn kept_on_workers(parallelism: Parallelism, mut source: Planned, spool: u64) -> Planned {
    // Readers run on every worker. Rows that were in one process stay together, and so in their order.
    if !source.is_on_workers() {
        let to_first = Operator::WorkerShuffle(WorkerRouting::First);
        source = send(parallelism, source, to_first, Destination::Workers).read_by(Kind::Gather, Operator::Receive, 1);
    }
    // Numbering the stages also counts the readers.
    send(parallelism, source, Operator::Fold, Destination::Spool { id: spool, readers: 0 }).0
}

/// Brings the rows into one process, if they are on several.
pub(super) fn off_workers(parallelism: Parallelism, input: Planned) -> Planned {
    if !input.is_on_workers() {
        return input;
    }
    let sent = send(parallelism, input, Operator::Gather, Destination::One);
    if parallelism.is_small {
        sent.read_by(Kind::Gather, Operator::Gather, 1)
    } else {
        sent.read_by(Kind::Gather, Operator::Receive, 1)
    }
}

/// A step for the coordinator that starts the stages below `input`, if there are any.
pub(super) fn started_here(parallelism: Parallelism, input: Planned) -> Planned {
    if input.site == Site::Local {
        return input;
    }
    let schema = input.schema();
    let started = gather(parallelism, input).then(Kind::Dispatch, Operator::Dispatch, schema).hidden();
    Planned { site: Site::Local, hashed_on: Vec::new(), ..started }
}
