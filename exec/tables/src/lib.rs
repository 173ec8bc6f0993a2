//! Scans, bucketed writes, transactions, and the earlier versions of tables.
//!
//! A table's [`TableSource`] plans its files as a [`ReadView`] shows them. A [`Snapshot`] holds them, and a
//! [`ScanExec`] reads them. A [`WriteExec`] writes hidden files, and a [`UnitOfWork`] publishes them together with its
//! changes to the catalog.

mod backup;
mod history;
pub mod iceberg;
mod layout;
mod read;
pub mod shell;
mod source;
mod table_format;
mod transaction;
mod trust;
mod view;
mod warehouse;
mod write;

pub use backup::{BackupProgress, back_up, open_backup};
pub use history::{AsOf, Author, History, Reach, expire_versions, start_expiry};
pub use iceberg::Deletes;
pub use layout::bucket_in_name;
pub use read::{
    Arrangement, ColumnEstimate, ColumnOrigin, Delivery, Demand, Handout, LayoutFault, LayoutVerdict, LoneFile, ROW_ID,
    Recount, Scan, ScanExec, ScanFile, Snapshot, SnapshotRecipe, Snapshotter, Summary, Supplier, TableStatistics,
    VIRTUAL_COLUMNS, analyze, column_statistics, estimate_statistics, hot_values, partition_batch, recount,
    sample_batches, sample_buckets, scan_schema, verify_layout,
};
pub use skep_formats::{FileShape, LineCodec, Observations, StorageContext};
pub use source::{
    AcidPartition, FileRequest, HiveFolders, NamedFiles, PlannedFile, PlannedFiles, PlannedPartition, TableSource,
    Wanted, check_writable, claimed_layout, is_full_acid, row_id_type, source_of,
};
pub use table_format::{apply_serde_schema, check_format, storage_context};
pub use transaction::{
    ChangeSet, LockKey, LockMode, LockRequest, Locks, Owner, Replace, Savepoint, UnitOfWork, WantedLocks,
};
pub use trust::has_outside_schema;
pub use view::{Folders, PartitionImage, PinnedFile, ReadView, TableImage};
pub use warehouse::{Paths, Warehouse, WorkerFiles, WorkerNeed};
pub use write::{Deletions, NewFile, TaskPosition, TrialWrite, WriteExec, WriteRecipe, WriteTarget};
