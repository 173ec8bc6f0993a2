//! From rows to hidden files, ready for a transaction to publish.

mod exec;
mod load;
mod observer;
mod rewrite;
mod router;
mod staging;
mod target;

pub use exec::WriteExec;
pub(crate) use observer::{ColumnObserver, Observer, bounds_array};
pub use rewrite::Deletions;
pub(crate) use staging::{StagedFile, Staging};
pub use target::{NewFile, WriteTarget};
