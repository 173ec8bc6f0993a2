//! Look-ups in the warehouse's catalog and the attached ones together.

use std::collections::{BTreeMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::Value;
use skep_common::{Error, Result};

use super::AttachedView;
use crate::{
    CatalogProvider, Change, Database, Files, Location, Partition, Partitions, SessionId, Table, TableId, Version,
    Versions,
};

impl AttachedView {
    fn local(&self) -> &dyn CatalogProvider {
        &*self.shared.local
    }

    /// What was learned of a file under another definition does not count.
    fn key_of_files(&self, table: TableId, partition: &str) -> Result<(TableId, String, u64)> {
        let mut digest = DefaultHasher::new();
        self.table_by_id(table)?.map(|table| table.storage.clone()).hash(&mut digest);
        self.seen_partition(table, partition).map(|it| (it.storage.clone(), it.location.clone())).hash(&mut digest);
        Ok((table, partition.to_owned(), digest.finish()))
    }
}

impl CatalogProvider for AttachedView {
    fn database(&self, name: &str) -> Result<Option<Arc<Database>>> {
        self.local().database(name)?.map_or_else(|| self.database(name), |own| Ok(Some(own)))
    }

    fn databases(&self) -> Result<Vec<Arc<Database>>> {
        let mut by_name: BTreeMap<_, _> =
            self.local().databases()?.into_iter().map(|it| (it.name.clone(), it)).collect();
        for name in self.database_names()? {
            if !by_name.contains_key(&name)
                && let Some(database) = self.database(&name)?
            {
                by_name.insert(name, database);
            }
        }
        Ok(by_name.into_values().collect())
    }

    fn own_database(&self, name: &str) -> Result<Option<Arc<Database>>> {
        self.local().database(name)
    }

    fn own_databases(&self) -> Result<Vec<Arc<Database>>> {
        self.local().databases()
    }

    fn table(&self, session: Option<SessionId>, database: &str, name: &str) -> Result<Option<Arc<Table>>> {
        match self.local().table(session, database, name)? {
            None if session.is_none() => self.table(database, name),
            own => Ok(own),
        }
    }

    fn table_by_id(&self, id: TableId) -> Result<Option<Arc<Table>>> {
        if self.is_attached_id(id) { self.table_by_id(id) } else { self.local().table_by_id(id) }
    }

    fn tables(&self, session: Option<SessionId>, database: &str) -> Result<Vec<Arc<Table>>> {
        let mut tables = self.local().tables(session, database)?;
        if session.is_none() {
            let own: HashSet<_> = tables.iter().map(|table| table.name.clone()).collect();
            tables.extend(self.tables(database)?.into_iter().filter(|table| !own.contains(&table.name)));
        }
        Ok(tables)
    }

    fn all_tables(&self) -> Result<Vec<Arc<Table>>> {
        self.local().all_tables()
    }

    fn materialized_views(&self) -> Result<Vec<Arc<Table>>> {
        self.local().materialized_views()
    }

    fn is_current(&self, table: &Arc<Table>) -> Result<bool> {
        if table.attached.is_some() { self.is_current(table) } else { self.local().is_current(table) }
    }

    fn partitions(&self, table: TableId) -> Result<Arc<Partitions>> {
        if self.is_attached_id(table) { self.all_partitions(table) } else { self.local().partitions(table) }
    }

    fn partition(&self, table: TableId, name: &str) -> Result<Option<Arc<Partition>>> {
        if self.is_attached_id(table) { self.partition(table, name) } else { self.local().partition(table, name) }
    }

    fn partitions_within(&self, folder: &Location) -> Result<Vec<(TableId, String, Location)>> {
        self.local().partitions_within(folder)
    }

    fn files(&self, table: TableId, partition: &str) -> Result<Arc<Files>> {
        if !self.is_attached_id(table) {
            return self.local().files(table, partition);
        }
        Ok(self.shared.files.get(&self.key_of_files(table, partition)?).unwrap_or_default())
    }

    fn records(&self, kind: &str) -> Result<Vec<(String, Value)>> {
        self.local().records(kind)
    }

    fn record(&self, kind: &'static str, key: &str) -> Result<Option<Value>> {
        self.local().record(kind, key)
    }

    fn versions(&self, wanted: Versions) -> Result<Vec<Version>> {
        self.local().versions(wanted)
    }

    fn undo(&self, table: TableId, number: u64) -> Result<Option<String>> {
        self.local().undo(table, number)
    }

    fn kept_bytes(&self) -> Result<u64> {
        self.local().kept_bytes()
    }

    fn new_table_id(&self) -> TableId {
        self.local().new_table_id()
    }

    fn generation(&self) -> u64 {
        self.local().generation() + self.questions.load(Ordering::Relaxed)
    }

    /// Of an attached table it takes only what was learned of files, and keeps that in memory.
    fn store(&self, changes: Vec<Change>) -> Result<()> {
        let is_attached = |change: &Change| change.table().is_some_and(|table| self.is_attached_id(table));
        let (attached, own): (Vec<_>, Vec<_>) = changes.into_iter().partition(is_attached);
        for change in attached {
            let Change::PutFile { table, partition, file } = change else {
                return Err(Error::internal("only a commit changes an attached table"));
            };
            let key = self.key_of_files(table, &partition)?;
            self.shared.files.get_or_load(key.clone(), || Ok((Files::new(), 0)))?;
            self.shared.files.edit(key, |files| {
                let bytes = file.memory();
                files.insert(file.name.clone(), *file);
                bytes
            });
        }
        if own.is_empty() { Ok(()) } else { self.local().store(own) }
    }
}
