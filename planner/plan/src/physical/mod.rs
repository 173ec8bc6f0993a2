//! The physical plan: a tree of plain data that says which operators run, on how many partitions, and why.
//!
//! The optimizer makes it. The cluster cuts it into stages, the driver builds operators from it, and EXPLAIN shows it.

mod clues;
mod expr_recipe;
mod expression;
mod kind;
mod notes;
mod operator;
mod portable;

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use serde::{Deserialize, Serialize};
use skep_functions::ipc;
use skep_tables::Snapshot;

pub use clues::{Clue, Distinct, Pairing, TableKeys, WindowClue};
pub use expression::{Expression, SetFunction, SortKey, lower, lower_for_scan};
pub use kind::{Destination, GroupStage, Kind, Stage};
pub use notes::{JoinNotes, Notes, ViewNote};
pub use operator::{
    AggregateCall, Join, JoinInput, JoinMethod, KeyFilter, Operator, Reads, Routing, TableScan, TopBound, WindowCall,
    WindowFunction, WorkerRouting,
};
pub use portable::{HasRecipe, Portable};
pub use skep_operators::aggregate::{AggregateMode, MapSide, Method, Turn};
pub use skep_operators::checkpoint::{Expected, Keeping};
pub use skep_operators::join::{DeclaredKeys, JoinStrategy, Preserved, Role, Search, Skew, is_searchable};
pub use skep_operators::window::{Edge, Frame};

// These need no expression, so a plan holds them as its operators do.

/// All that one statement runs.
pub struct PhysicalPlan {
    /// Each has one partition. They may share a spool, so all of them must be run, and at the same time.
    pub outputs: Vec<Node>,
    /// What it may use of each process that works on it.
    pub capacity: Capacity,
    /// All the files on which its rows depend.
    pub snapshots: Arc<[Snapshot]>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Capacity {
    pub threads: usize,
    /// What a statement's operators may hold.
    pub memory: usize,
}

/// No other node of the statement has it, in any process. A node that is made later has a greater one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeId(u64);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node {
    pub id: NodeId,
    pub kind: Kind,
    pub operator: Operator,
    pub inputs: Vec<Node>,
    #[serde(with = "ipc")]
    pub schema: SchemaRef,
    pub partitions: usize,
    #[serde(skip)]
    pub notes: Notes,
}

impl PhysicalPlan {
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.outputs.iter().flat_map(Node::nodes)
    }

    /// Whether workers run any of it.
    pub fn has_stages(&self) -> bool {
        self.outputs.iter().any(Node::has_stages)
    }
}

impl Node {
    /// Until it is told otherwise, it is expected to give as many rows as its first input.
    pub fn new(kind: Kind, operator: Operator, inputs: Vec<Node>, schema: SchemaRef, partitions: usize) -> Self {
        let notes = Notes {
            estimated_rows: inputs.first().and_then(|input| input.shown().notes.estimated_rows),
            is_confidential: inputs.iter().any(|input| input.shown().notes.is_confidential),
            ..Notes::default()
        };
        Self { id: NodeId(crate::logical::fresh_id()), kind, operator, inputs, schema, partitions, notes }
    }

    /// This node and all below it, each before its inputs.
    pub fn nodes(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|node| pending.extend(node.inputs.iter().rev())))
    }

    pub fn has_stages(&self) -> bool {
        self.nodes().any(|node| node.kind.stage().is_some())
    }

    /// The files of a scan, in the process that planned it.
    pub fn snapshot(&self) -> Option<&Snapshot> {
        match &self.operator {
            Operator::Scan(scan) if let Portable::Made(snapshot) = &scan.snapshot => Some(snapshot),
            _ => None,
        }
    }

    /// The node that stands for this one in EXPLAIN.
    pub fn shown(&self) -> &Self {
        if self.notes.is_hidden { self.inputs[0].shown() } else { self }
    }

    pub fn shown_mut(&mut self) -> &mut Self {
        if self.notes.is_hidden { self.inputs[0].shown_mut() } else { self }
    }
}
