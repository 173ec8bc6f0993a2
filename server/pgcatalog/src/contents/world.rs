//! The server as one catalog query sees it: only what its user may know of.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;

use skep_catalog::{Database, SearchPath, Table, TableName};
use skep_common::{Error, Result};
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
        let databases = self.databases().iter().map(|database| database.name.clone());
        SYSTEM_SCHEMAS.map(String::from).into_iter().chain(databases).collect()
    }

    /// By oid.
    pub(super) fn tables(&self) -> &BTreeMap<i64, Arc<Table>> {
        self.tables.get_or_init(|| {
            let catalog = self.session.catalog();
            let tables = self.databases().iter().flat_map(|database| self.looked_up(catalog.tables(&database.name)));
            tables.filter(|table| self.rights.sees(table)).map(|table| (table_oid(table.id), table)).collect()
        })
    }

    /// A table that a view or a foreign key names, which is never a temporary one.
    pub(super) fn referenced_table(&self, name: &TableName) -> Option<Arc<Table>> {
        let found = self.session.catalog().permanent().table(&name.database, &name.name);
        self.looked_up(found).filter(|table| self.rights.sees(table))
    }
}
