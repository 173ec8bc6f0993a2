//! Materialized views: answering a query from one, and the plans that rebuild one.
//!
//! Both the query and the view are described as a `Block`, `answer` derives one from the other, and [`rewrite`] chooses
//! among the answers. Whether a view's rows are still those of its tables, and who may read them, is the caller's to say.

mod answer;
mod block;
mod call;
mod declined;
mod definition;
mod equivalence;
mod implication;
mod meaning;
mod rebuild;
mod rewriter;
mod roll_up;
mod sql;
mod stored_values;
mod walk;
mod wanted;

pub use declined::Declined;
pub use definition::Definition;
pub use rebuild::{Growth, is_overflow};
pub use rewriter::{Verdict, rewrite};
pub use walk::tables_in;
pub use wanted::{WantedFilter, WantedView, wanted_views};
