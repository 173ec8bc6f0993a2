//! What a scan of a table is to give.

use std::sync::Arc;
use std::time::Duration;

use datafusion_physical_expr::PhysicalExpr;
use serde::{Deserialize, Serialize};
use skep_operators::{Metrics, TopBound};

use super::{Snapshot, Supplier};

/// Which output partition gets which rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Arrangement {
    /// One partition, with the files in order of name.
    InOrder,
    /// This many partitions, which take pieces of files from one queue.
    Balanced(usize),
    /// Partition `i` has the buckets that are `i` modulo `count`. The layout must have been verified.
    /// With `merge_sorted`, its files are merged on as many leading sort columns as the projection has.
    Buckets { count: usize, merge_sorted: bool },
}

impl Arrangement {
    pub fn partitions(self) -> usize {
        match self {
            Self::InOrder => 1,
            Self::Balanced(count) | Self::Buckets { count, .. } => count,
        }
    }
}

/// Columns are indexes into `scan_schema`.
#[derive(Clone, Debug)]
pub struct Scan {
    pub snapshot: Snapshot,
    /// Each column with its name in the output.
    pub projection: Vec<(usize, String)>,
    /// Applied exactly.
    pub filter: Option<Arc<dyn PhysicalExpr>>,
    /// Read when the scan is first polled, and applied as far as that saves work.
    pub runtime_filters: Vec<Arc<dyn PhysicalExpr>>,
    /// Like those, but used only to skip files, row groups and pages.
    pub runtime_bounds: Vec<Arc<dyn PhysicalExpr>>,
    /// How long it waits for those to be filled in, by joins in other stages.
    pub patience: Duration,
    /// It tightens while the scan runs.
    pub top_bound: Option<TopBound>,
    /// The most rows that each partition gives.
    pub limit: Option<usize>,
    pub arrangement: Arrangement,
    /// On a worker, whose snapshot has no files.
    pub supplier: Option<Supplier>,
    pub metrics: Arc<Metrics>,
}
