//! The warehouse's own catalog. Look-ups come from memory, and each set of changes is one SQLite transaction.

mod connection;
mod memory;
mod versions;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};

use parking_lot::{Mutex, RwLock};
use serde_json::Value;
use skep_common::Result;

use self::connection::Sqlite;
pub(crate) use self::connection::damaged;
use self::memory::Memory;
use crate::{
    CatalogProvider, Change, DEFAULT_DATABASE, DataFile, Database, Files, Location, Partition, Partitions, SessionId,
    Table, TableId, Version, Versions,
};

pub(crate) struct SqliteCatalog {
    /// Held while `memory` is filled or changed, so that the two never disagree.
    sqlite: Mutex<Sqlite>,
    memory: RwLock<Memory>,
    last_table_id: AtomicI64,
    generation: AtomicU64,
}

impl SqliteCatalog {
    pub fn open(path: &Path) -> Result<Self> {
        let sqlite = Sqlite::open(path)?;
        let mut memory = Memory::default();
        for database in sqlite.databases()? {
            memory.apply(Change::PutDatabase(database.into()));
        }
        for table in sqlite.tables()? {
            memory.apply(Change::PutTable(table.into()));
        }
        let last_table_id = sqlite.last_table_id()?.into();
        let catalog = Self { sqlite: sqlite.into(), memory: memory.into(), last_table_id, generation: 0.into() };
        if catalog.database(DEFAULT_DATABASE)?.is_none() {
            let comment = Some("Default Hive database".into());
            let default =
                Database { name: DEFAULT_DATABASE.into(), comment, owner: "public".into(), ..Database::default() };
            catalog.store(vec![Change::PutDatabase(default.into())])?;
        }
        Ok(catalog)
    }
}

impl CatalogProvider for SqliteCatalog {
    fn database(&self, name: &str) -> Result<Option<Arc<Database>>> {
        Ok(self.memory.read().databases.get(name).cloned())
    }

    fn databases(&self) -> Result<Vec<Arc<Database>>> {
        Ok(self.memory.read().databases.values().cloned().collect())
    }

    fn table(&self, session: Option<SessionId>, database: &str, name: &str) -> Result<Option<Arc<Table>>> {
        let memory = self.memory.read();
        let id = memory.ids.get(&(session, database.to_owned(), name.to_owned()));
        Ok(id.map(|id| memory.tables[id].table.clone()))
    }

    fn table_by_id(&self, id: TableId) -> Result<Option<Arc<Table>>> {
        Ok(self.memory.read().tables.get(&id).map(|known| known.table.clone()))
    }

    fn tables(&self, session: Option<SessionId>, database: &str) -> Result<Vec<Arc<Table>>> {
        let memory = self.memory.read();
        let from_first = memory.ids.range((session, database.to_owned(), String::new())..);
        let inside = from_first.take_while(|((owner, parent, _), _)| *owner == session && parent == database);
        Ok(inside.map(|(_, id)| memory.tables[id].table.clone()).collect())
    }

    fn all_tables(&self) -> Result<Vec<Arc<Table>>> {
        Ok(self.memory.read().tables.values().map(|known| known.table.clone()).collect())
    }

    fn materialized_views(&self) -> Result<Vec<Arc<Table>>> {
        let memory = self.memory.read();
        Ok(memory.materialized_views.iter().map(|id| memory.tables[id].table.clone()).collect())
    }

    /// Every change of a definition replaces its `Arc`.
    fn is_current(&self, table: &Arc<Table>) -> Result<bool> {
        Ok(self.table_by_id(table.id)?.is_some_and(|current| Arc::ptr_eq(&current, table)))
    }

    fn partitions(&self, table: TableId) -> Result<Arc<Partitions>> {
        if let Some(known) = self.memory.read().tables.get(&table).and_then(|cached| cached.partitions.clone()) {
            return Ok(known);
        }
        let sqlite = self.sqlite.lock();
        let partitions = Arc::new(sqlite.partitions(table)?);
        if let Some(cached) = self.memory.write().tables.get_mut(&table) {
            cached.partitions = Some(partitions.clone());
        }
        Ok(partitions)
    }

    fn partition(&self, table: TableId, name: &str) -> Result<Option<Arc<Partition>>> {
        if let Some(known) = self.memory.read().tables.get(&table).and_then(|cached| cached.partitions.as_ref()) {
            return Ok(known.get(name).cloned());
        }
        Ok(self.sqlite.lock().partition(table, name)?.map(Arc::new))
    }

    fn partitions_within(&self, folder: &Location) -> Result<Vec<(TableId, String, Location)>> {
        self.sqlite.lock().partitions_within(folder)
    }

    fn files(&self, table: TableId, partition: &str) -> Result<Arc<Files>> {
        let key = (table, partition.to_owned());
        if let Some(known) = self.memory.read().files.get(&key) {
            return Ok(known);
        }
        let sqlite = self.sqlite.lock();
        self.memory.read().files.get_or_load(key, || {
            let files: Files =
                sqlite.files(table, partition)?.into_iter().map(|file| (file.name.clone(), file)).collect();
            let bytes = files.values().map(DataFile::memory).sum();
            Ok((files, bytes))
        })
    }

    fn new_table_id(&self) -> TableId {
        TableId(self.last_table_id.fetch_add(1, Ordering::Relaxed) + 1)
    }

    fn generation(&self) -> u64 {
        self.generation.load(Ordering::Acquire)
    }

    fn records(&self, kind: &str) -> Result<Vec<(String, Value)>> {
        self.sqlite.lock().records(kind)
    }

    fn record(&self, kind: &'static str, key: &str) -> Result<Option<Value>> {
        self.sqlite.lock().record(kind, key)
    }

    fn versions(&self, wanted: Versions) -> Result<Vec<Version>> {
        versions::find(self.sqlite.lock().connection(), wanted)
    }

    fn undo(&self, table: TableId, number: u64) -> Result<Option<String>> {
        versions::undo(self.sqlite.lock().connection(), table, number)
    }

    fn kept_bytes(&self) -> Result<u64> {
        versions::kept_bytes(self.sqlite.lock().connection())
    }

    fn store(&self, changes: Vec<Change>) -> Result<()> {
        let mut sqlite = self.sqlite.lock();
        sqlite.store(&changes)?;
        let mut memory = self.memory.write();
        for change in changes {
            memory.apply(change);
        }
        self.generation.fetch_add(1, Ordering::Release);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use skep_common::Bound;

    use super::*;
    use crate::{Catalog, ColumnStatistics, FileStatistics};

    fn table(catalog: &Catalog, name: &str) -> Table {
        Table { id: catalog.new_table_id(), database: DEFAULT_DATABASE.into(), name: name.into(), ..Table::default() }
    }

    #[test]
    fn a_renamed_table_keeps_its_partitions_and_files_after_reopening() {
        let folder = tempfile::tempdir().unwrap();
        let catalog = Catalog::open(&folder.path().join("catalog")).unwrap();
        let before = table(&catalog, "before");
        let partition = Arc::new(Partition { name: "p=1".into(), ..Partition::default() });
        let ranges = [(Bound::Whole(i128::MIN), Bound::Whole(0)), (Bound::Float(0.1), Bound::Float(f64::INFINITY))];
        let columns = ranges.map(|range| ColumnStatistics { range: Some(range), ..Default::default() }).into();
        let statistics = Some(Arc::new(FileStatistics { rows: 2, columns, ..Default::default() }));
        let file = DataFile { name: "000000_0".into(), statistics, ..DataFile::default() };
        let changes = vec![
            Change::PutTable(before.clone().into()),
            Change::PutPartition(before.id, partition.clone()),
            Change::PutFile { table: before.id, partition: "p=1".into(), file: Box::new(file.clone()) },
            Change::PutTable(Table { name: "after".into(), ..before.clone() }.into()),
        ];
        catalog.store(changes).unwrap();
        for catalog in [catalog, Catalog::open(&folder.path().join("catalog")).unwrap()] {
            assert_eq!(
                catalog.tables(DEFAULT_DATABASE).unwrap().iter().map(|table| &table.name).collect::<Vec<_>>(),
                ["after"]
            );
            assert_eq!(catalog.partitions(before.id).unwrap()["p=1"], partition);
            assert_eq!(catalog.files(before.id, "p=1").unwrap()["000000_0"], file);
            assert!(catalog.new_table_id() > before.id);
        }
    }

    #[test]
    fn changes_that_fail_store_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let catalog = Catalog::open(&folder.path().join("catalog")).unwrap();
        let orphan = Change::PutPartition(TableId(99), Arc::default());
        assert!(catalog.store(vec![Change::PutTable(table(&catalog, "t").into()), orphan]).is_err());
        assert!(catalog.all_tables().unwrap().is_empty());
        assert!(Catalog::open(&folder.path().join("catalog")).unwrap().all_tables().unwrap().is_empty());
    }

    #[test]
    fn a_newer_format_is_refused_untouched() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("catalog");
        rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 1000).unwrap();
        let before = std::fs::read(&path).unwrap();
        assert!(Catalog::open(&path).unwrap_err().message().contains("newer skep"));
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }
}
