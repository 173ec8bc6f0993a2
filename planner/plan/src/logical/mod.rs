//! The logical nodes that HiveQL needs and DataFusion lacks.
//!
//! Every column of a plan has an unqualified name that is unique in the statement, so nodes refer to columns by name.

mod extension;
mod node_ref;
mod scan;
mod script;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow::datatypes::{FieldRef, SchemaRef};
use arrow::record_batch::RecordBatch;
use datafusion_common::tree_node::TreeNodeRecursion;
use datafusion_expr::{Expr, LogicalPlan, SortExpr};
use skep_common::HiveType;
use skep_functions::RowSource;

pub use node_ref::NodeRef;
pub use scan::{HintKind, HintMark, Sample, Scan, ScanColumn, ScanColumns, ScanFiles};
pub use script::Script;

#[derive(Clone, Debug)]
pub enum Node {
    Scan(Scan),
    Rows(Rows),
    Shared(Shared),
    Expand(Expand),
    Generate(Generate),
    Distribute(Distribute),
    Script(Box<Script>),
    Barrier(Barrier),
    Recursion(Recursion),
    LastRound(LastRound),
    /// Its input is the same in every round of a recursion, and so runs once.
    Invariant,
    Finished(Finished),
}

/// Constant rows. It has no input.
#[derive(Clone, Debug)]
pub struct Rows {
    pub schema: SchemaRef,
    /// Their columns match `schema` by position.
    pub batches: Arc<[RecordBatch]>,
}

/// One use of a sub-plan that may have several. It has no input, so that rewrites meet the sub-plan only once.
#[derive(Clone, Debug)]
pub struct Shared {
    pub source: Arc<SharedPlan>,
    /// Each column of this use, after the name of the source's column that fills it.
    pub columns: Vec<(String, FieldRef)>,
}

#[derive(Debug)]
pub struct SharedPlan {
    pub id: u64,
    /// What EXPLAIN calls it, such as a CTE's name.
    pub name: String,
    pub plan: LogicalPlan,
    pub sharing: Sharing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// Every use must see the same rows, as those of a multi-insert's source must.
    RunOnce,
    /// The optimizer may give each use a copy.
    MayCopy,
}

impl SharedPlan {
    pub fn new(name: impl Into<String>, plan: LogicalPlan, sharing: Sharing) -> Arc<Self> {
        Arc::new(Self { id: fresh_id(), name: name.into(), plan, sharing })
    }
}

/// Gives each input row once per projection, as grouping sets need.
#[derive(Clone, Debug)]
pub struct Expand {
    /// Each has one expression per field.
    pub projections: Vec<Vec<Expr>>,
    pub fields: Vec<FieldRef>,
}

/// Gives each input row once for each row that its table functions make of it, followed by their columns.
#[derive(Clone, Debug)]
pub struct Generate {
    /// Their rows stand side by side. One that has run out gives NULLs.
    pub sources: Vec<RowSource<Expr>>,
    /// Whether a last column numbers the rows that are made of each input row, from 1.
    pub numbered: bool,
    pub fields: Vec<FieldRef>,
    /// A row of which none are made stays, with NULL in those columns.
    pub outer: bool,
}

/// Gives its first input's rows, and then its second's again and again, until a round gives none.
#[derive(Clone, Debug)]
pub struct Recursion {
    pub id: u64,
    pub name: String,
    /// The columns of both inputs match these by position.
    pub fields: Vec<FieldRef>,
    /// Those of the query's own columns. Any later ones carry an outer query's values.
    pub types: Vec<HiveType>,
    /// Whether a row that has come before is dropped.
    pub distinct: bool,
}

/// The rows that the [`Recursion`] of this id gave in the round before. It has no input.
#[derive(Clone, Debug)]
pub struct LastRound {
    pub recursion: u64,
    pub fields: Vec<FieldRef>,
}

/// DISTRIBUTE BY and SORT BY. Either list may be empty.
#[derive(Clone, Debug)]
pub struct Distribute {
    pub keys: Vec<Expr>,
    pub order: Vec<SortExpr>,
}

/// Gives its input's rows, which are those of a view whose reader may not read what they are made from.
///
/// Nothing of the reader's that can fail is moved below it, and no error or plan shows a value from there.
#[derive(Clone, Debug)]
pub struct Barrier {
    pub view: String,
}

/// Its input has run under an earlier plan of the statement, which kept those columns that are read above.
#[derive(Clone, Debug)]
pub struct Finished {
    /// The id of the checkpoint that has the rows.
    pub checkpoint: u64,
    pub rows: u64,
    /// A run-time filter may have taken some of them.
    pub is_thinned: bool,
}

/// Whether one of the node's own expressions may give another value each time.
pub fn has_volatile_call(node: &LogicalPlan) -> bool {
    let search = node.apply_expressions(|expr| {
        Ok(if expr.is_volatile() { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    });
    !matches!(search, Ok(TreeNodeRecursion::Continue))
}

/// A number that no other scan, hint or shared plan has.
pub fn fresh_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
