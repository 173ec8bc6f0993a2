//! What a source of definitions must answer, whether it is skep's own file or a service.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use skep_common::Result;

use crate::{
    Change, DataFile, Database, Location, Partition, Partitions, SessionId, Table, TableId, Version, Versions,
};

/// What is known of a partition's files, by name.
pub type Files = BTreeMap<String, DataFile>;

/// Any look-up may fail, and may block the calling thread. Names are in lower case.
///
/// A `session` of `None` stands for the permanent tables, and any other for that session's temporary ones.
pub trait CatalogProvider: Send + Sync {
    fn database(&self, name: &str) -> Result<Option<Arc<Database>>>;

    /// Ordered by name.
    fn databases(&self) -> Result<Vec<Arc<Database>>>;

    /// The same two without those of attached catalogs.
    fn own_database(&self, name: &str) -> Result<Option<Arc<Database>>> {
        self.database(name)
    }

    fn own_databases(&self) -> Result<Vec<Arc<Database>>> {
        self.databases()
    }

    fn table(&self, session: Option<SessionId>, database: &str, name: &str) -> Result<Option<Arc<Table>>>;

    fn table_by_id(&self, id: TableId) -> Result<Option<Arc<Table>>>;

    /// The tables and views of a database.
    fn tables(&self, session: Option<SessionId>, database: &str) -> Result<Vec<Arc<Table>>>;

    /// Every table and view of every database and session, in no order. Attached ones are left out.
    fn all_tables(&self) -> Result<Vec<Arc<Table>>>;

    /// The materialized views among those, without a pass over the others.
    fn materialized_views(&self) -> Result<Vec<Arc<Table>>>;

    /// Whether nothing has altered or dropped the table since this provider gave it out.
    fn is_current(&self, table: &Arc<Table>) -> Result<bool>;

    fn partitions(&self, table: TableId) -> Result<Arc<Partitions>>;

    /// One partition, without reading the others.
    fn partition(&self, table: TableId, name: &str) -> Result<Option<Arc<Partition>>>;

    /// The partitions of any table that live in `folder` or under it: the table, name and location of each.
    fn partitions_within(&self, folder: &Location) -> Result<Vec<(TableId, String, Location)>>;

    /// An unpartitioned table has the partition `""`.
    fn files(&self, table: TableId, partition: &str) -> Result<Arc<Files>>;

    /// The values stored by [`Change::put_record`], ordered by key.
    fn records(&self, kind: &str) -> Result<Vec<(String, Value)>>;

    fn record(&self, kind: &'static str, key: &str) -> Result<Option<Value>>;

    fn versions(&self, wanted: Versions) -> Result<Vec<Version>>;

    /// What [`Change::AddVersion`] stored with a version, unless that has been forgotten.
    fn undo(&self, table: TableId, number: u64) -> Result<Option<String>>;

    /// The sum over all versions that have not been expired.
    fn kept_bytes(&self) -> Result<u64>;

    fn new_table_id(&self) -> TableId;

    /// Grows with every change, for caches of what is derived from the catalog.
    fn generation(&self) -> u64;

    /// Makes all of the changes durable, or none. It checks no rule: callers do, under their own locks.
    fn store(&self, changes: Vec<Change>) -> Result<()>;
}
