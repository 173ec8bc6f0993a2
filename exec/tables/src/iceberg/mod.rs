//! Apache Iceberg tables: versions 1 to 3 are read, and version 2 is written.
//!
//! The catalog holds little more than a [`pointer`] to the metadata file. Each statement takes the table's
//! [`definition`] from that file, and [`read`] plans its scans from the manifests. A statement that writes puts its
//! files in their final places, where nothing refers to them, and adds to the transaction's draft of the next metadata
//! file. The commit swaps the pointer, and builds the draft again if another writer came first.
//!
//! The `iceberg` crate is not used: it cannot overwrite or delete, and refuses manifests that Java reads.

mod columns;
mod definition;
mod delete_index;
mod layout;
mod metadata_tables;
mod open_table;
mod pointer;
mod read;
mod spec;
mod write;

pub use columns::stored_type;
pub(crate) use definition::field_ids_of;
pub use definition::{
    Moment, Organization, PartitionTerm, SortTerm, definition, definition_at, description, is_derived_property,
    same_definition,
};
pub use metadata_tables::{MetadataTable, partition_names};
pub use pointer::{has_metadata, locate_metadata};
pub use read::Deletes;
pub(crate) use read::Iceberg;
pub use spec::{ReferenceKind, Transform};
pub use write::{ColumnPlace, Edit, Expiry, IcebergChanges, NewTable};
pub(crate) use write::{DATA_FOLDER, Drafts, TransactionState, Turns, WriteSpec};
