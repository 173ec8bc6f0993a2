//! From rows to hidden files, ready for a transaction to publish.

mod common_values;
mod copy;
mod destination;
mod exec;
mod load;
mod observer;
mod position;
mod recipe;
mod rewrite;
mod router;
mod target;
mod trial;

pub use exec::WriteExec;
pub(crate) use observer::{ColumnObserver, Observer};
pub use position::TaskPosition;
pub use recipe::WriteRecipe;
pub use rewrite::Deletions;
pub use target::{NewFile, WriteTarget};
pub use trial::TrialWrite;
