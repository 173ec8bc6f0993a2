//! The plans of statements that write. Each gives a table's data columns and then its partition columns.

mod change;
mod insert;
mod row;

pub use change::RowChanges;
pub use insert::InsertPlan;
