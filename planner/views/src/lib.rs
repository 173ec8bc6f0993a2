//! Materialized views: which of them a statement may use, whether they are fresh, and what a REBUILD must read.
//!
//! Matching a query against a view is the optimizer's part.

mod analysis;
mod context;
mod planning;
mod record;
mod survey;

pub use context::Context;
pub use planning::plan_with_views;
pub use record::seen_by_a_view;
pub use skep_optimizer::views::is_overflow;
pub use survey::{Increment, Survey, Work, is_outdated};
