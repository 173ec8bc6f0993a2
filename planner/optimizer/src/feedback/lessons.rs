//! The counts that have proved a statement's estimates wrong, kept for its next run.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, Hasher};
use std::mem::discriminant;

use datafusion_common::tree_node::TreeNodeRecursion;
use datafusion_expr::LogicalPlan;
use foldhash::quality::FixedState;
use skep_common::Result;
use skep_functions::FunctionContext;
use skep_plan::logical::Node;
use skep_runtime::Cache;

use super::Signature;
use crate::text::expr_text;
use crate::tree::nodes;

/// Lessons hold until a scan's files have grown or shrunk by this share.
const MUCH_CHANGE: f64 = 0.2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Count {
    Exactly(f64),
    /// The step did not run to its end, or a run-time filter took some of its rows.
    AtLeast(f64),
}

impl Count {
    pub fn corrected(self, estimate: f64) -> f64 {
        match self {
            Self::Exactly(rows) => rows.max(1.0),
            Self::AtLeast(rows) => rows.max(estimate),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Lessons {
    pub steps: HashMap<Signature, Count>,
    /// The rows of scans before their filters, by the scans' numbers.
    pub table_rows: HashMap<usize, f64>,
    /// The size of each scan's files when the first was learned.
    scan_bytes: Vec<u64>,
}

impl Lessons {
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    pub fn add(&mut self, step: Signature, count: Count) {
        let known = self.steps.entry(step).or_insert(count);
        let (Count::Exactly(known_rows) | Count::AtLeast(known_rows)) = *known;
        if !matches!(count, Count::AtLeast(rows) if rows <= known_rows) {
            *known = count;
        }
    }

    fn hold_for(&self, scan_bytes: &[u64]) -> bool {
        let is_alike = |(&then, &now): (&u64, &u64)| then.abs_diff(now) as f64 <= MUCH_CHANGE * then as f64;
        self.scan_bytes.len() == scan_bytes.len() && self.scan_bytes.iter().zip(scan_bytes).all(is_alike)
    }
}

/// Equal for the runs of one statement by one user, who thus learns nothing from the counts of another's.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct StatementKey {
    user: String,
    digest: u64,
}

impl StatementKey {
    /// The plans have yet to be ordered by estimates.
    pub fn of<'a>(plans: impl Iterator<Item = &'a LogicalPlan>, context: &FunctionContext) -> Result<Self> {
        let mut hasher = FixedState::default().build_hasher();
        let settings = &context.settings.planner;
        (settings.estimate_factor.to_bits(), settings.estimate_seed).hash(&mut hasher);
        for node in plans.flat_map(nodes) {
            discriminant(node).hash(&mut hasher);
            node.apply_expressions(|expr| {
                expr_text(expr).hash(&mut hasher);
                Ok(TreeNodeRecursion::Continue)
            })?;
            match (node, Node::of(node)) {
                (LogicalPlan::Join(join), _) => join.join_type.hash(&mut hasher),
                (_, Some(Node::Scan(scan))) => {
                    (scan.table.id, &scan.alias).hash(&mut hasher);
                    scan.filters.iter().for_each(|filter| expr_text(filter).hash(&mut hasher));
                }
                _ => {}
            }
        }
        Ok(Self { user: context.user.clone(), digest: hasher.finish() })
    }
}

/// The lessons of all statements, in bounded memory. Those that have been used least are forgotten first.
#[derive(Default)]
pub struct LessonBook(Cache<StatementKey, Lessons>);

impl LessonBook {
    /// What is known of a statement whose scans now read so many bytes.
    pub(crate) fn recall(&self, statement: &StatementKey, scan_bytes: Vec<u64>) -> Lessons {
        match self.0.get(statement).filter(|lessons| lessons.hold_for(&scan_bytes)) {
            Some(lessons) => Lessons::clone(&lessons),
            None => Lessons { scan_bytes, ..Lessons::default() },
        }
    }

    pub(super) fn record(&self, statement: StatementKey, lessons: Lessons) {
        if lessons.is_empty() {
            return;
        }
        let entries = lessons.steps.len() + lessons.table_rows.len() + lessons.scan_bytes.len();
        let bytes = size_of::<Lessons>() + entries * size_of::<(Signature, Count)>();
        self.0.insert(statement, lessons, bytes);
    }
}
