//! The copy of the catalog's file from which look-ups are answered.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use skep_runtime::Cache;

use crate::table::{NameKey, name_key};
use crate::{Change, Database, Files, Partitions, Table, TableId};

#[derive(Default)]
pub(super) struct Memory {
    pub databases: BTreeMap<String, Arc<Database>>,
    pub ids: BTreeMap<NameKey, TableId>,
    pub tables: HashMap<TableId, KnownTable>,
    pub materialized_views: BTreeSet<TableId>,
    /// By table and partition.
    pub files: Cache<(TableId, String), Files>,
}

pub(super) struct KnownTable {
    pub table: Arc<Table>,
    /// Read when they are first asked for.
    pub partitions: Option<Arc<Partitions>>,
}

impl Memory {
    pub fn apply(&mut self, change: Change) {
        match change {
            Change::PutDatabase(database) => {
                self.databases.insert(database.name.clone(), database);
            }
            Change::DropDatabase(name) => {
                self.databases.remove(&name);
            }
            Change::PutTable(table) => {
                let fresh = || KnownTable { table: table.clone(), partitions: None };
                let cached = self.tables.entry(table.id).or_insert_with(fresh);
                let old = std::mem::replace(&mut cached.table, table.clone());
                self.free_name(&old);
                self.ids.insert(name_key(&table), table.id);
                if table.is_materialized_view() {
                    self.materialized_views.insert(table.id);
                }
            }
            Change::DropTable(id) => {
                self.materialized_views.remove(&id);
                if let Some(cached) = self.tables.remove(&id) {
                    self.free_name(&cached.table);
                }
                self.apply(Change::ForgetFiles { table: id, partition: None });
            }
            Change::PutPartition(table, partition) => {
                self.edit_partitions(table, |partitions| partitions.insert(partition.name.clone(), partition));
            }
            Change::DropPartition(table, name) => {
                self.edit_partitions(table, |partitions| partitions.remove(&name));
                self.apply(Change::ForgetFiles { table, partition: Some(name) });
            }
            Change::PutFile { table, partition, file } => self.files.edit((table, partition), |files| {
                let bytes = file.memory();
                files.insert(file.name.clone(), *file);
                bytes
            }),
            Change::DropFile { table, partition, name } => self.files.edit((table, partition), |files| {
                files.remove(&name);
                0
            }),
            Change::ForgetFiles { table, partition: Some(partition) } => self.files.remove(&(table, partition)),
            Change::ForgetFiles { table, partition: None } => self.files.retain(|(owner, _)| *owner != table),
            Change::PutRecord { .. }
            | Change::DropRecord { .. }
            | Change::AddVersion { .. }
            | Change::ExpireVersion(..)
            | Change::ForgetUndo(..) => {}
        }
    }

    /// Another table of the same commit may have taken it already.
    fn free_name(&mut self, table: &Table) {
        let key = name_key(table);
        if self.ids.get(&key) == Some(&table.id) {
            self.ids.remove(&key);
        }
    }

    fn edit_partitions<T>(&mut self, table: TableId, edit: impl FnOnce(&mut Partitions) -> T) {
        if let Some(partitions) = self.tables.get_mut(&table).and_then(|cached| cached.partitions.as_mut()) {
            edit(Arc::make_mut(partitions));
        }
    }
}
