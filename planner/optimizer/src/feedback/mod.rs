//! Corrects estimates by what a running plan shows.
//!
//! A plan has a checkpoint at each join's build side, after each shared sub-plan that a join reads, and after a
//! GROUP BY on a probe side that may prove small enough to build on. When one counts far more or fewer rows than
//! expected, [`Draft::revise`] plans the rest of the statement again. The counts are also kept as `lessons`, from which
//! the next run of the statement starts.

mod changes;
mod draft;
mod expectations;
mod lessons;
mod recount;
mod signature;

use datafusion_expr::LogicalPlan;
use skep_conf::PlannerSettings;
use skep_plan::logical::{Node, Scan};

use crate::sources::Sources;
pub(crate) use changes::JoinShape;
pub use draft::{Draft, Progress};
pub(crate) use draft::{Trail, is_revisable};
pub(crate) use expectations::is_thinned;
pub use expectations::{Observation, Observed};
pub use lessons::LessonBook;
pub(crate) use lessons::{Lessons, StatementKey};
pub(crate) use signature::{Signature, Signatures};

/// A count is far from its estimate if one is this many times the other.
pub(crate) const FAR: f64 = 8.0;

/// To weigh a scan against other steps, this many bytes of its files count as one row.
const BYTES_PER_ROW: f64 = 20.0;

/// Whatever the plan of a statement that is not, it ends soon, unless a step makes many rows of few.
pub(crate) fn is_large(sources: &Sources, settings: &PlannerSettings) -> bool {
    sources.bytes() as f64 / BYTES_PER_ROW >= settings.least_replanned_rows as f64
}

/// The scan that a plan is, but for projections.
pub(crate) fn only_scan(plan: &LogicalPlan) -> Option<&Scan> {
    match (plan, Node::of(plan)) {
        (LogicalPlan::Projection(node), _) => only_scan(&node.input),
        (_, Some(Node::Scan(scan))) => Some(scan),
        _ => None,
    }
}

fn are_far_apart(a: f64, b: f64) -> bool {
    a.max(b) > FAR * a.min(b).max(1.0)
}
