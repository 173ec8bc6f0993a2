//! What a node is for. One operator may serve several kinds, as a shuffle also ends a stage.

use std::fmt;

use serde::{Deserialize, Serialize};
use skep_operators::join::JoinStrategy;

/// It displays as the name that EXPLAIN gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Broadcast,
    /// Keeps its input's rows for another plan of the statement, or gives those that an earlier plan kept.
    Checkpoint,
    /// Starts the stages below it.
    Dispatch,
    Expand,
    Filter,
    Fold,
    Gather,
    GroupBy(GroupStage),
    /// Keeps its input for every round of a recursion.
    Invariant,
    Join(JoinStrategy),
    LastRound,
    LateralView,
    Limit,
    MarkDistinct,
    OwnShare,
    Recursion,
    Select,
    Shuffle,
    Sort,
    Spool,
    /// Sends rows to another process, or keeps them for a spool on the same worker.
    Stage(Stage),
    /// Stands above the outputs of a statement that has several.
    Statement,
    Statistics,
    TableScan,
    TopRows,
    Transform,
    Union,
    Values,
    /// A view that hides rows from its reader. Of what is below it, only the tables are shown.
    View,
    Window,
    Write,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GroupStage {
    /// Shrinks the rows before a shuffle.
    Hash,
    Partial,
    /// Merges states, and gives values.
    Final,
    /// Reads rows, and gives values.
    Complete,
    /// The same on rows that come in the order of the keys.
    Sorted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stage {
    /// From 1.
    pub number: usize,
    /// It runs on so many of the first workers.
    pub tasks: usize,
    pub destination: Destination,
}

/// Who takes a stage's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Destination {
    /// Each worker takes one partition of every task, and sees them as one.
    Workers,
    /// One process takes the one partition of every task, and sees them side by side.
    One,
    /// Each worker keeps its task's rows, for so many readers of a spool in its other tasks.
    Spool { id: u64, readers: usize },
}

impl Kind {
    pub fn stage(self) -> Option<Stage> {
        if let Self::Stage(stage) = self { Some(stage) } else { None }
    }

    pub fn group_stage(self) -> Option<GroupStage> {
        if let Self::GroupBy(stage) = self { Some(stage) } else { None }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Join(strategy) => return strategy.fmt(f),
            Self::Broadcast => "Broadcast",
            Self::Checkpoint => "Kept Rows",
            Self::Dispatch => "Dispatch",
            Self::Expand => "Expand",
            Self::Filter => "Filter",
            Self::Fold => "Fold",
            Self::Gather => "Gather",
            Self::GroupBy(_) => "Group By",
            Self::Invariant => "Invariant",
            Self::LastRound => "Last Round",
            Self::LateralView => "Lateral View",
            Self::Limit => "Limit",
            Self::MarkDistinct => "Mark Distinct",
            Self::OwnShare => "Own Share",
            Self::Recursion => "Recursion",
            Self::Select => "Select",
            Self::Shuffle => "Shuffle",
            Self::Sort => "Sort",
            Self::Spool => "Spool",
            Self::Stage(_) => "Stage",
            Self::Statement => "Statement",
            Self::Statistics => "Statistics",
            Self::TableScan => "Table Scan",
            Self::TopRows => "Top Rows",
            Self::Transform => "Transform",
            Self::Union => "Union",
            Self::Values => "Values",
            Self::View => "View",
            Self::Window => "Window",
            Self::Write => "Write",
        })
    }
}

impl fmt::Display for GroupStage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Hash => "hash",
            Self::Partial => "partial",
            Self::Final => "final",
            Self::Complete => "complete",
            Self::Sorted => "sorted",
        })
    }
}
