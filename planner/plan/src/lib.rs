//! Plans, as the analyzer, the optimizer and the driver hand them on.

mod column_index;
pub mod logical;
pub mod physical;

pub use column_index::ColumnIndex;
