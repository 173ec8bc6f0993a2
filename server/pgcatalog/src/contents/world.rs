//! The server as one catalog query sees it: only what its user may know of.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use skep_catalog::{Database, SearchPath, TEMPORARY_SCHEMA, Table, TableName};
use skep_common::{Dialect, Error, Result};
use skep_engine::Rights;
use skep_functions::FunctionContext;
use skep_session::Session;

use super::key::Key;
use super::settings::Assignment;
use crate::types::{Arrays, table_oid};

pub const SYSTEM_SCHEMAS: [&str; 2] = ["pg_catalog", "information_schema"];

pub struct World<'a> {
    pub session: &'a Session,
    pub rights: Rights,
    pub context: FunctionContext,
    pub(super) search_path: SearchPath,
    pub(super) arrays: Arrays,
    databases: OnceCell<Vec<Arc<Database>>>,
    tables: OnceCell<BTreeMap<i64, Arc<Table>>>,
    has_temporary_tables: OnceCell<bool>,
    pub(super) keys: OnceCell<BTreeMap<i64, Key>>,
    pub(super) roles: OnceCell<BTreeMap<i64, String>>,
    /// The first look-up that failed. The query goes on as if it had found nothing, and `finish` fails.
    failure: OnceCell<Error>,
    pub(super) assignments: RefCell<Vec<Assignment>>,
}

impl<'a> World<'a> {
    pub fn new(session: &'a Session) -> Self {
        Self {
            session,
            rights: session.rights(),
            context: session.function_context(),
            search_path: session.search_path(),
            arrays: Arrays::in_session(session.preferences()),
            databases: OnceCell::new(),
            tables: OnceCell::new(),
            has_temporary_tables: OnceCell::new(),
            keys: OnceCell::new(),
            roles: OnceCell::new(),
            failure: OnceCell::new(),
            assignments: RefCell::default(),
        }
    }

    /// Ends the query, and gives what `set_config` is to set.
    pub fn finish(self) -> Result<Vec<Assignment>> {
        self.failure.into_inner().map_or(Ok(self.assignments.into_inner()), Err)
    }

    pub(super) fn looked_up<T: Default>(&self, found: Result<T>) -> T {
        found.unwrap_or_else(|error| {
            self.failure.get_or_init(|| error);
            T::default()
        })
    }

    /// Grows with every change to the catalog.
    pub fn version(&self) -> i64 {
        self.session.catalog().generation() as i64 + 1
    }

    /// Ordered by name.
    pub(super) fn databases(&self) -> &[Arc<Database>] {
        self.databases.get_or_init(|| self.looked_up(self.session.catalog().databases()))
    }

    pub(super) fn database(&self, name: &str) -> Option<&Arc<Database>> {
        self.databases().iter().find(|database| database.name == name)
    }

    pub(super) fn schemas(&self) -> Vec<String> {
        let databases = self.databases().iter().map(|database| database.name.as_str());
        SYSTEM_SCHEMAS.into_iter().chain(databases).chain(self.temporary_schema()).unique().map(String::from).collect()
    }

    /// To PostgreSQL's dialect, temporary tables have a schema of their own while there are any.
    pub(super) fn temporary_schema(&self) -> Option<&'static str> {
        (self.search_path.dialect == Dialect::Postgres && self.has_temporary_tables()).then_some(TEMPORARY_SCHEMA)
    }

    pub(super) fn has_temporary_tables(&self) -> bool {
        *self.has_temporary_tables.get_or_init(|| self.tables().values().any(|table| table.session.is_some()))
    }

    /// By oid.
    pub(super) fn tables(&self) -> &BTreeMap<i64, Arc<Table>> {
        self.tables.get_or_init(|| {
            let tables = self.databases().iter().flat_map(|database| self.looked_up(self.tables_in(&database.name)));
            tables.filter(|table| self.rights.sees(table)).map(|table| (table_oid(table.id), table)).collect()
        })
    }

    fn tables_in(&self, database: &str) -> Result<Vec<Arc<Table>>> {
        let catalog = self.session.catalog();
        let mut tables = catalog.tables(database)?;
        if self.search_path.dialect == Dialect::Postgres && tables.iter().any(|table| table.session.is_some()) {
            let moved = |table: Arc<Table>| Arc::new(Table { database: TEMPORARY_SCHEMA.into(), ..(*table).clone() });
            tables = tables.into_iter().filter(|table| table.session.is_some()).map(moved).collect();
            tables.extend(catalog.permanent().tables(database)?);
        }
        Ok(tables)
    }

    /// A table that a view or a foreign key names.
    pub(super) fn referenced_table(&self, TableName { database, name }: &TableName) -> Option<Arc<Table>> {
        let catalog = self.session.catalog();
        let catalog = if database == TEMPORARY_SCHEMA { catalog.clone() } else { catalog.permanent() };
        let table = self.looked_up(self.search_path.find(&catalog, Some(database), name))?;
        self.tables().get(&table_oid(table.id)).cloned()
    }
}
