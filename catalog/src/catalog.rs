//! The catalog as one session sees it: names in any letter case, and its temporary tables before the permanent ones.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use serde::de::DeserializeOwned;
use skep_common::{Error, Result, SqlState, nearest_name_hint};

use crate::attached::{Attachments, ID_RECORD_KIND};
use crate::overlay::OverlaidCatalog;
use crate::sqlite::SqliteCatalog;
use crate::{
    AttachedView, CatalogProvider, Change, Database, Files, Interpreter, Location, MetadataFile, Overlay, Partition,
    Partitions, RemoteCatalog, SessionId, Swap, Table, TableId, Version, Versions, Writes,
};

pub const DEFAULT_DATABASE: &str = "default";
/// How many attached tables are fetched to choose a hint among them.
const MOST_SUGGESTED: usize = 10;

/// A cheap handle. [`CatalogProvider`] describes the look-ups that are only passed on.
#[derive(Clone)]
pub struct Catalog {
    provider: Arc<dyn CatalogProvider>,
    session: Option<SessionId>,
    /// All handles on one file share them.
    attachments: Arc<OnceLock<Arc<Attachments>>>,
    /// Set if this handle shows the attached catalogs.
    attached: Option<Arc<AttachedView>>,
}

impl Catalog {
    /// The records that give attached tables their ids, which grants name.
    pub const ATTACHED_IDS: &str = ID_RECORD_KIND;

    /// Opens the file, creating or migrating it as needed. The caller makes sure that no other process has it open.
    pub fn open(path: &Path) -> Result<Self> {
        let provider = Arc::new(SqliteCatalog::open(path)?);
        Ok(Self { provider, session: None, attachments: Arc::default(), attached: None })
    }

    /// Call it once, on the handle that `open` gave. It asks the catalogs nothing.
    pub fn attach(
        &self,
        remotes: Vec<Arc<dyn RemoteCatalog>>,
        writes: Writes,
        interpreter: Box<dyn Interpreter>,
    ) -> Result<()> {
        let attachments = Arc::new(Attachments::new(self.provider.clone(), remotes, writes, interpreter)?);
        self.attachments.set(attachments).map_err(|_| Error::internal("catalogs were attached twice"))
    }

    /// From the handle that `open` gave, one that shows the attached catalogs too.
    pub fn with_attached(&self) -> Self {
        let Some(attachments) = self.attachments.get() else { return self.clone() };
        let view = Arc::new(AttachedView::new(attachments.clone()));
        Self { provider: view.clone(), attached: Some(view), ..self.clone() }
    }

    /// `None` unless this handle shows attached catalogs.
    pub fn attached(&self) -> Option<&AttachedView> {
        self.attached.as_deref()
    }

    /// From now on the attached catalogs are seen as they are now.
    pub fn refresh(&self) {
        if let Some(attached) = &self.attached {
            attached.refresh();
        }
    }

    /// Whether another program's catalog keeps the table, or is to keep this new one.
    pub fn is_attached(&self, table: &Table) -> bool {
        table.attached.is_some()
    }

    /// Whether the catalog of an attached Iceberg table makes the file for [`Self::swap_metadata`].
    pub fn writes_metadata_itself(&self, table: &Table) -> Result<bool> {
        self.attachments.get().map_or(Ok(false), |attachments| attachments.writes_metadata_itself(table))
    }

    /// Makes `new` the metadata file of an attached Iceberg table, if `base` still is. With no `base` it creates the
    /// table, which then needs no [`Change::PutTable`]. An error with SQLSTATE 40003 leaves the outcome unknown.
    pub fn swap_metadata(&self, table: &Table, base: Option<MetadataFile>, new: MetadataFile) -> Result<Swap> {
        let attachments = self.attachments.get().ok_or_else(|| Error::internal("no catalog is attached"))?;
        attachments.swap_metadata(table, base, new).inspect(|_| self.refresh())
    }

    /// Whether the warehouse has the database itself. It asks no attached catalog.
    pub fn own_database(&self, name: &str) -> Result<Option<Arc<Database>>> {
        self.provider.own_database(&name.to_lowercase())
    }

    /// The warehouse's own, ordered by name.
    pub fn own_databases(&self) -> Result<Vec<Arc<Database>>> {
        self.provider.own_databases()
    }

    /// A handle through which that session's temporary tables hide permanent ones of the same name.
    pub fn for_session(&self, session: SessionId) -> Self {
        Self { session: Some(session), ..self.clone() }
    }

    /// A handle that sees the overlay's changes, now and later, as if they had been stored.
    pub fn under(&self, overlay: Arc<Overlay>) -> Self {
        Self { provider: Arc::new(OverlaidCatalog { base: self.provider.clone(), overlay }), ..self.clone() }
    }

    /// A handle that sees no temporary table.
    pub fn permanent(&self) -> Self {
        Self { session: None, ..self.clone() }
    }

    pub fn session(&self) -> Option<SessionId> {
        self.session
    }

    pub fn database(&self, name: &str) -> Result<Option<Arc<Database>>> {
        self.provider.database(&name.to_lowercase())
    }

    pub fn require_database(&self, name: &str) -> Result<Arc<Database>> {
        if let Some(database) = self.database(name)? {
            return Ok(database);
        }
        Err(Error::new(SqlState::INVALID_SCHEMA_NAME, format!("database \"{name}\" does not exist"))
            .with_optional_hint(nearest_name_hint(name, self.databases()?.iter().map(|database| &database.name))))
    }

    pub fn table(&self, database: &str, name: &str) -> Result<Option<Arc<Table>>> {
        match self.table_of(self.session, database, name)? {
            None if self.session.is_some() => self.table_of(None, database, name),
            found => Ok(found),
        }
    }

    /// A temporary table of that session alone, or with `None` a permanent one.
    pub fn table_of(&self, session: Option<SessionId>, database: &str, name: &str) -> Result<Option<Arc<Table>>> {
        self.provider.table(session, &database.to_lowercase(), &name.to_lowercase())
    }

    /// If there is no such table, the error suggests another of those that pass `may_suggest`.
    pub fn require_table(
        &self,
        database: &str,
        name: &str,
        may_suggest: impl Fn(&Table) -> bool,
    ) -> Result<Arc<Table>> {
        self.require_database(database)?;
        if let Some(table) = self.table(database, name)? {
            return Ok(table);
        }
        let tables =
            if self.attached.is_some() { self.tables_named_like(database, name)? } else { self.tables(database)? };
        let names = tables.iter().filter(|table| may_suggest(table)).map(|table| &table.name);
        Err(Error::new(SqlState::UNDEFINED_TABLE, format!("table \"{name}\" does not exist"))
            .with_optional_hint(nearest_name_hint(name, names)))
    }

    /// An attached database may have too many to fetch for a hint.
    fn tables_named_like(&self, database: &str, name: &str) -> Result<Vec<Arc<Table>>> {
        let database = database.to_lowercase();
        let own = self.all_tables()?.into_iter().filter(|table| table.database == database);
        let mut names = self.attached.as_ref().map_or(Ok(Vec::new()), |attached| attached.table_names(&database))?;
        names.extend(own.map(|table| table.name.clone()));
        let near = names.iter().filter(|other| nearest_name_hint(name, [other]).is_some()).take(MOST_SUGGESTED);
        near.filter_map(|other| self.table(&database, other).transpose()).collect()
    }

    /// The tables and views of a database, ordered by name.
    pub fn tables(&self, database: &str) -> Result<Vec<Arc<Table>>> {
        let database = database.to_lowercase();
        let mut tables = self.provider.tables(None, &database)?;
        if self.session.is_some() {
            tables.extend(self.provider.tables(self.session, &database)?);
        }
        let by_name: BTreeMap<_, _> = tables.iter().map(|table| (&table.name, table)).collect();
        Ok(by_name.into_values().cloned().collect())
    }

    /// The values stored by [`Change::put_record`], ordered by key.
    pub fn records<T: DeserializeOwned>(&self, kind: &str) -> Result<Vec<(String, T)>> {
        let parse = |(key, value)| Ok((key, serde_json::from_value(value).map_err(crate::sqlite::damaged)?));
        self.provider.records(kind)?.into_iter().map(parse).collect()
    }

    pub fn record<T: DeserializeOwned>(&self, kind: &'static str, key: &str) -> Result<Option<T>> {
        self.provider
            .record(kind, key)?
            .map(|value| serde_json::from_value(value).map_err(crate::sqlite::damaged))
            .transpose()
    }

    pub fn databases(&self) -> Result<Vec<Arc<Database>>> {
        self.provider.databases()
    }

    pub fn table_by_id(&self, id: TableId) -> Result<Option<Arc<Table>>> {
        self.provider.table_by_id(id)
    }

    pub fn all_tables(&self) -> Result<Vec<Arc<Table>>> {
        self.provider.all_tables()
    }

    pub fn materialized_views(&self) -> Result<Vec<Arc<Table>>> {
        self.provider.materialized_views()
    }

    pub fn is_current(&self, table: &Arc<Table>) -> Result<bool> {
        self.provider.is_current(table)
    }

    pub fn partitions(&self, table: TableId) -> Result<Arc<Partitions>> {
        self.provider.partitions(table)
    }

    pub fn partition(&self, table: TableId, name: &str) -> Result<Option<Arc<Partition>>> {
        self.provider.partition(table, name)
    }

    pub fn partitions_within(&self, folder: &Location) -> Result<Vec<(TableId, String, Location)>> {
        self.provider.partitions_within(folder)
    }

    pub fn files(&self, table: TableId, partition: &str) -> Result<Arc<Files>> {
        self.provider.files(table, partition)
    }

    pub fn versions(&self, wanted: Versions) -> Result<Vec<Version>> {
        self.provider.versions(wanted)
    }

    pub fn undo<T: DeserializeOwned>(&self, version: &Version) -> Result<Option<T>> {
        let json = self.provider.undo(version.table, version.number)?;
        json.map(|json| serde_json::from_str(&json).map_err(crate::sqlite::damaged)).transpose()
    }

    pub fn kept_bytes(&self) -> Result<u64> {
        self.provider.kept_bytes()
    }

    pub fn new_table_id(&self) -> TableId {
        self.provider.new_table_id()
    }

    pub fn generation(&self) -> u64 {
        self.provider.generation()
    }

    pub fn store(&self, changes: Vec<Change>) -> Result<()> {
        self.provider.store(changes)
    }
}

impl std::fmt::Debug for Catalog {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Catalog").field("session", &self.session).finish_non_exhaustive()
    }
}
