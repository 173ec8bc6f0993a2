//! Look-ups in a catalog with an overlay on it.
//!
//! Each asks the base first. A commit gives an overlay its inverse before it changes the base, so no look-up finds a
//! change without that.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use skep_common::Result;

use super::Overlay;
use super::edits::{Edits, TableEdits};
use crate::{
    CatalogProvider, Change, Database, Files, Location, Partition, Partitions, SessionId, Table, TableId, Version,
    Versions,
};

pub(crate) struct OverlaidCatalog {
    pub base: Arc<dyn CatalogProvider>,
    pub overlay: Arc<Overlay>,
}

impl OverlaidCatalog {
    fn merge_database(&self, name: &str, stored: Option<Arc<Database>>) -> Option<Arc<Database>> {
        self.overlay.0.read().databases.get(name).cloned().unwrap_or(stored)
    }

    fn merge_databases(&self, stored: Vec<Arc<Database>>) -> Vec<Arc<Database>> {
        let mut databases = stored.into_iter().map(|it| (it.name.clone(), it)).collect();
        for (name, database) in &self.overlay.0.read().databases {
            set(&mut databases, name, database.clone());
        }
        databases.into_values().collect()
    }

    /// `stored` without what the overlay replaces, and with the tables of the overlay that are `wanted`.
    fn merge_tables(&self, mut stored: Vec<Arc<Table>>, wanted: impl Fn(&Table) -> bool) -> Vec<Arc<Table>> {
        let edits = self.overlay.0.read();
        stored.retain(|table| !hides(&edits, table));
        stored.extend(edits.tables.values().filter_map(|edits| edits.definition.clone()).filter(|table| wanted(table)));
        stored
    }
}

fn hides(edits: &Edits, table: &Table) -> bool {
    edits.tables.get(&table.id).is_some_and(TableEdits::hides_definition)
}

fn set<V>(map: &mut BTreeMap<String, V>, name: &str, value: Option<V>) {
    match value {
        Some(value) => map.insert(name.to_owned(), value),
        None => map.remove(name),
    };
}

impl CatalogProvider for OverlaidCatalog {
    fn database(&self, name: &str) -> Result<Option<Arc<Database>>> {
        Ok(self.merge_database(name, self.base.database(name)?))
    }

    fn databases(&self) -> Result<Vec<Arc<Database>>> {
        Ok(self.merge_databases(self.base.databases()?))
    }

    fn own_database(&self, name: &str) -> Result<Option<Arc<Database>>> {
        Ok(self.merge_database(name, self.base.own_database(name)?))
    }

    fn own_databases(&self) -> Result<Vec<Arc<Database>>> {
        Ok(self.merge_databases(self.base.own_databases()?))
    }

    fn table(&self, session: Option<SessionId>, database: &str, name: &str) -> Result<Option<Arc<Table>>> {
        let stored = self.base.table(session, database, name)?;
        let edits = self.overlay.0.read();
        Ok(match edits.ids.get(&(session, database.to_owned(), name.to_owned())) {
            Some(id) => edits.tables[id].definition.clone(),
            None => stored.filter(|table| !hides(&edits, table)),
        })
    }

    fn table_by_id(&self, id: TableId) -> Result<Option<Arc<Table>>> {
        let stored = self.base.table_by_id(id)?;
        let edits = self.overlay.0.read();
        Ok(edits.tables.get(&id).filter(|edits| edits.hides_definition()).map_or(stored, |it| it.definition.clone()))
    }

    fn tables(&self, session: Option<SessionId>, database: &str) -> Result<Vec<Arc<Table>>> {
        let stored = self.base.tables(session, database)?;
        Ok(self.merge_tables(stored, |table| table.session == session && table.database == database))
    }

    fn all_tables(&self) -> Result<Vec<Arc<Table>>> {
        Ok(self.merge_tables(self.base.all_tables()?, |_| true))
    }

    fn materialized_views(&self) -> Result<Vec<Arc<Table>>> {
        Ok(self.merge_tables(self.base.materialized_views()?, Table::is_materialized_view))
    }

    fn is_current(&self, table: &Arc<Table>) -> Result<bool> {
        let is_stored = self.base.is_current(table)?;
        Ok(match self.overlay.0.read().tables.get(&table.id).filter(|edits| edits.hides_definition()) {
            Some(edits) => edits.definition.as_ref().is_some_and(|current| Arc::ptr_eq(current, table)),
            None => is_stored,
        })
    }

    fn partitions(&self, table: TableId) -> Result<Arc<Partitions>> {
        let mut partitions = self.base.partitions(table)?;
        if let Some(edits) = self.overlay.0.read().tables.get(&table) {
            if edits.was_dropped {
                partitions = Arc::default();
            }
            for (name, partition) in &edits.partitions {
                set(Arc::make_mut(&mut partitions), name, partition.clone());
            }
        }
        Ok(partitions)
    }

    fn partition(&self, table: TableId, name: &str) -> Result<Option<Arc<Partition>>> {
        let stored = self.base.partition(table, name)?;
        Ok(match self.overlay.0.read().tables.get(&table).filter(|edits| edits.hides_partition(name)) {
            Some(edits) => edits.partitions.get(name).cloned().flatten(),
            None => stored,
        })
    }

    fn partitions_within(&self, folder: &Location) -> Result<Vec<(TableId, String, Location)>> {
        let mut found = self.base.partitions_within(folder)?;
        let edits = self.overlay.0.read();
        found.retain(|(table, name, _)| !edits.tables.get(table).is_some_and(|edits| edits.hides_partition(name)));
        for (table, edits) in &edits.tables {
            let inside = edits.partitions.values().flatten().filter(|partition| partition.location.is_within(folder));
            found.extend(inside.map(|partition| (*table, partition.name.clone(), partition.location.clone())));
        }
        Ok(found)
    }

    fn files(&self, table: TableId, partition: &str) -> Result<Arc<Files>> {
        let mut files = self.base.files(table, partition)?;
        if let Some(edits) = self.overlay.0.read().tables.get(&table) {
            let here = edits.files.get(partition);
            if edits.was_dropped || edits.forgot_files || here.is_some_and(|here| here.forgot_others) {
                files = Arc::default();
            }
            for (name, file) in here.iter().flat_map(|here| &here.by_name) {
                set(Arc::make_mut(&mut files), name, file.as_deref().cloned());
            }
        }
        Ok(files)
    }

    fn records(&self, kind: &str) -> Result<Vec<(String, Value)>> {
        let mut records = self.base.records(kind)?.into_iter().collect();
        for ((_, key), json) in self.overlay.0.read().records.iter().filter(|((edited, _), _)| *edited == kind) {
            set(&mut records, key, json.as_deref().map(serde_json::from_str).transpose()?);
        }
        Ok(records.into_iter().collect())
    }

    fn record(&self, kind: &'static str, key: &str) -> Result<Option<Value>> {
        let stored = self.base.record(kind, key)?;
        match self.overlay.0.read().records.get(&(kind, key.to_owned())) {
            Some(json) => Ok(json.as_deref().map(serde_json::from_str).transpose()?),
            None => Ok(stored),
        }
    }

    fn versions(&self, wanted: Versions) -> Result<Vec<Version>> {
        self.base.versions(wanted)
    }

    fn undo(&self, table: TableId, number: u64) -> Result<Option<String>> {
        self.base.undo(table, number)
    }

    fn kept_bytes(&self) -> Result<u64> {
        self.base.kept_bytes()
    }

    fn new_table_id(&self) -> TableId {
        self.base.new_table_id()
    }

    fn generation(&self) -> u64 {
        self.base.generation() + self.overlay.0.read().count
    }

    fn store(&self, changes: Vec<Change>) -> Result<()> {
        self.base.store(changes)
    }
}
