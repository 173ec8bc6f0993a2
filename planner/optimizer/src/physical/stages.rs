//! Numbers the stages of a finished plan, and tells those that feed a spool how many readers it has.

use itertools::Itertools;
use skep_plan::physical::{Destination, Kind, Node, Operator};

use crate::text::counted;

/// In the order in which they were made, so that each comes after those that it reads.
pub(super) fn number_stages(outputs: &mut [Node]) {
    let spool_of = |node: &Node| if let Operator::Spool(id) = node.operator { Some(id) } else { None };
    let reader_counts = outputs.iter().flat_map(Node::nodes).filter_map(spool_of).counts();
    let (mut pending, mut stages) = (Vec::from_iter(outputs), Vec::new());
    while let Some(Node { id, kind, notes, inputs, .. }) = pending.pop() {
        if let Kind::Stage(stage) = kind {
            stages.push((*id, stage, notes));
        }
        pending.extend(inputs);
    }
    stages.sort_by_key(|(id, ..)| *id);
    for (number, (_, stage, notes)) in (1..).zip(stages) {
        stage.number = number;
        if let Destination::Spool { id, readers } = &mut stage.destination {
            *readers = reader_counts[id];
        }
        notes.summary = format!("{number}, on {}", counted(stage.tasks, "worker"));
    }
}
