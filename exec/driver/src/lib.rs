//! Builds the operators that a physical plan describes.

mod builder;
mod joins;
mod lowering;
mod script;

use std::collections::HashMap;
use std::sync::Arc;

use datafusion_physical_plan::ExecutionPlan;
use parking_lot::Mutex;
use skep_common::Result;
use skep_operators::join::KeyFilter;
use skep_operators::{Shares, SpoolReader};
use skep_plan::physical::{Node, NodeId};
use skep_tables::{Supplier, TaskPosition, WorkerFiles};

pub use builder::Builder;

/// The run-time filters that a statement's joins and scans share in this process, by their ids.
pub type KeyFilters = Mutex<HashMap<u64, KeyFilter>>;

/// What a worker brings to its task of a stage.
pub struct OnWorker<'a> {
    pub files: &'a WorkerFiles,
    pub position: TaskPosition,
    pub shares: &'a Shares,
    /// Gives the scan of this id its splits.
    pub supplier: &'a dyn Fn(NodeId) -> Supplier,
    /// Those whose sources other tasks run here, by their ids.
    pub spools: HashMap<u64, Arc<SpoolReader>>,
}

/// Gives the rows of the nodes that this process does not run by itself: stages, and the dispatch that starts them.
pub trait Remote {
    fn rows_of(&self, node: &Node, builder: &Builder) -> Result<Arc<dyn ExecutionPlan>>;
}
