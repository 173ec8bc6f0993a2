//! From a statement's new files and deleted rows to a commit.

mod changes;
mod commit;
mod draft;
mod edit;
mod expiry;
mod new_files;
mod new_table;
mod next_snapshot;
mod organize;
mod row_change;
mod transaction;
mod transforms;
mod write_spec;

pub use changes::IcebergChanges;
pub(crate) use commit::Turns;
pub(crate) use draft::Drafts;
pub use edit::{ColumnPlace, Edit};
pub use expiry::Expiry;
pub(crate) use new_files::DATA_FOLDER;
pub use new_table::NewTable;
pub(crate) use transaction::TransactionState;
pub(crate) use write_spec::WriteSpec;
