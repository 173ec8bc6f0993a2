//! Databases, tables, partitions, files, statistics and histories, and the providers that keep them.
//!
//! Definitions are stored as JSON, so the serde names of the structs here are part of the catalog's format.
//! The catalog never touches a data file.

mod attached;
mod build;
mod catalog;
mod change;
mod file;
mod function;
mod hashed;
mod layout;
mod overlay;
mod partition;
mod provider;
mod search_path;
mod sketch;
mod sqlite;
mod table;
mod version;

pub use attached::{
    Attached, AttachedView, Comparison, Constant, GivenMetadata, Interpreter, Lease, MetadataFile, PartitionFilter,
    RemoteCatalog, RemoteCommit, RemoteTable, Swap, Unfinished, Writes,
};
pub use build::{Build, Contents, Inputs, Obstacle};
pub use catalog::{Catalog, DEFAULT_DATABASE};
pub use change::Change;
pub use file::{ColumnStatistics, DataFile, FileStatistics, LayoutCheck, Reading};
pub use function::{Function, FunctionBody, SqlBody};
pub use hashed::Hashed;
pub use layout::{Bucketing, Layout, Skew, SortColumn};
pub use overlay::{Edits, Overlay};
pub use partition::{DEFAULT_PARTITION, Partition, Partitions, escape_path_name, partition_name, unescape_path_name};
pub use provider::{CatalogProvider, Files};
pub use search_path::{SearchPath, TEMPORARY_SCHEMA};
pub use skep_common::{Container, Format, SerDe};
pub use sketch::{Sketch, SketchBuilder};
pub use table::{
    Constraint, ConstraintKind, Database, Location, SessionId, Storage, Table, TableId, TableKind, TableName, View,
    seconds_since_epoch,
};
pub use version::{Version, Versions, milliseconds_since_epoch};
