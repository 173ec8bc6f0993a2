//! The plans of statements that write. Each gives a table's data columns and then its partition columns.

mod change;
mod constant_rows;
mod insert;
mod reshape;
mod row;
mod upsert;

pub use change::{RowChanges, plan_delete, plan_merge, plan_update, rows_of_files};
pub use constant_rows::{ConstantRows, constant_rows};
pub use insert::{InsertPlan, plan_insert, plan_insert_batches, plan_load};
pub use reshape::{ColumnSource, plan_reshape};
pub use upsert::plan_upsert;
