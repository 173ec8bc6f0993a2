//! The server as one catalog query sees it: only the tables that its user may know of, each with a lasting oid.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;
use skep_catalog::{Database, Table};
use skep_common::{Error, Result, SqlState, nearest_name_hint};
use skep_engine::Rights;
use skep_functions::FunctionContext;
use skep_session::Session;
use skep_syntax::quote_identifier;

use super::schema::{SYSTEM_RELATIONS, SYSTEM_SCHEMAS, SystemRelation, system_relation};
use super::text::{format_type, parse_identifier};
use crate::engine::{Row, type_named};
use crate::types::{Base, table_oid};
use crate::value::Value;

pub struct World<'a> {
    pub session: &'a Session,
    pub rights: Rights,
    pub context: FunctionContext,
    databases: OnceCell<Vec<Arc<Database>>>,
    tables: OnceCell<BTreeMap<i64, Arc<Table>>>,
    /// The first look-up that failed. The query goes on as if it had found nothing, and `finish` fails.
    failure: OnceCell<Error>,
    roles: OnceCell<BTreeMap<i64, String>>,
    rows: RefCell<HashMap<i64, Rc<[Row]>>>,
    /// What `set_config` is to set once the query has ended.
    pub(super) assignments: RefCell<Vec<(String, String)>>,
}

/// An oid for what has only a name. It lies above those of tables.
pub fn oid_of(kind: &str, name: &str) -> i64 {
    i64::from(crc32fast::hash(format!("{kind} {name}").as_bytes()) >> 2 | 1 << 30)
}

pub fn schema_oid(name: &str) -> i64 {
    if name == SYSTEM_SCHEMAS[0] { 11 } else { oid_of("schema", name) }
}

pub fn role_oid(name: &str) -> i64 {
    oid_of("role", name)
}

pub fn procedure(name: &str) -> Value {
    Value::named(oid_of("function", name), name)
}

impl<'a> World<'a> {
    pub fn new(session: &'a Session) -> Self {
        Self {
            session,
            rights: session.rights(),
            context: session.function_context(),
            databases: OnceCell::new(),
            tables: OnceCell::new(),
            failure: OnceCell::new(),
            roles: OnceCell::new(),
            rows: RefCell::default(),
            assignments: RefCell::default(),
        }
    }

    /// Ends the query, and gives what `set_config` is to set.
    pub fn finish(self) -> Result<Vec<(String, String)>> {
        self.failure.into_inner().map_or(Ok(self.assignments.into_inner()), Err)
    }

    pub fn looked_up<T: Default>(&self, found: Result<T>) -> T {
        found.unwrap_or_else(|error| {
            self.failure.get_or_init(|| error);
            T::default()
        })
    }

    /// Ordered by name.
    pub fn databases(&self) -> &[Arc<Database>] {
        self.databases.get_or_init(|| self.looked_up(self.session.catalog().databases()))
    }

    /// Grows with every change to the catalog.
    pub fn version(&self) -> i64 {
        self.session.catalog().generation() as i64 + 1
    }

    pub fn tables(&self) -> &BTreeMap<i64, Arc<Table>> {
        self.tables.get_or_init(|| {
            let catalog = self.session.catalog();
            let tables = self.databases().iter().flat_map(|database| self.looked_up(catalog.tables(&database.name)));
            tables.filter(|table| self.rights.sees(table)).map(|table| (table_oid(table.id), table)).collect()
        })
    }

    pub fn table(&self, oid: &Value) -> Option<&Arc<Table>> {
        self.tables().get(&oid.integer()?)
    }

    /// The accounts, and the names without one that own something or are connected.
    pub fn roles(&self) -> &BTreeMap<i64, String> {
        self.roles.get_or_init(|| {
            let engine = self.session.engine();
            let mut names: BTreeSet<String> =
                self.session.accounts().principals().map(|(name, _)| name.to_owned()).collect();
            names.extend(engine.activities().iter().map(|session| session.user.clone()));
            names.extend(self.databases().iter().map(|database| database.owner.clone()));
            names.extend(self.tables().values().map(|table| &table.owner).dedup().cloned());
            names.into_iter().filter(|name| name != "public").map(|name| (role_oid(&name), name)).collect()
        })
    }

    pub fn schemas(&self) -> Vec<String> {
        let databases = self.databases().iter().map(|database| database.name.clone());
        SYSTEM_SCHEMAS.map(String::from).into_iter().chain(databases).collect()
    }

    pub fn rows_of(&self, relation: &SystemRelation) -> Rc<[Row]> {
        Rc::clone(
            self.rows
                .borrow_mut()
                .entry(relation.oid)
                .or_insert_with(|| super::rows::rows_of(relation.name, self).into()),
        )
    }

    pub fn no_such_relation(&self, schema: Option<&str>, name: &str) -> Error {
        if self.find_table(schema, name).is_some() {
            return Error::unsupported("a query on both the system catalog and a Hive table");
        }
        let full_name = schema.into_iter().chain([name]).join(".");
        Error::new(SqlState::UNDEFINED_TABLE, format!("relation \"{full_name}\" does not exist"))
            .with_optional_hint(nearest_name_hint(name, SYSTEM_RELATIONS.iter().map(|relation| relation.name)))
    }

    fn find_table(&self, schema: Option<&str>, name: &str) -> Option<Arc<Table>> {
        let table = self.session.search_path().find(self.session.catalog(), schema, name);
        self.looked_up(table).filter(|table| self.rights.sees(table))
    }

    /// The schema and name of a table, view or index.
    pub fn relation_name(&self, oid: i64) -> Option<(String, String)> {
        let of_table = self.tables().get(&oid).map(|table| (table.database.clone(), table.name.clone()));
        let of_system = || {
            SYSTEM_RELATIONS
                .iter()
                .find(|relation| relation.oid == oid)
                .map(|relation| (relation.schema.into(), relation.name.into()))
        };
        of_table
            .or_else(of_system)
            .or_else(|| self.key(oid).map(|key| (key.table.database.clone(), key.constraint.name.clone())))
    }

    /// Whether a relation in this schema can be named without it.
    pub fn is_on_path(&self, schema: &str) -> bool {
        schema == SYSTEM_SCHEMAS[0] || self.session.search_path().databases.iter().any(|database| database == schema)
    }

    pub fn qualified_name(&self, schema: &str, name: &str) -> String {
        if self.is_on_path(schema) {
            quote_identifier(name)
        } else {
            format!("{}.{}", quote_identifier(schema), quote_identifier(name))
        }
    }

    /// A cast to `regclass` or one of its kin, from an oid or a name.
    pub fn named_object(&self, kind: Base, value: &Value) -> Result<Value> {
        let text = value.text().unwrap_or_default();
        let parts = parse_identifier(&text).unwrap_or_default();
        let (schema, name) = (parts.iter().rev().nth(1).map(String::as_str), parts.last().map_or("", String::as_str));
        let missing = |state, what| Error::new(state, format!("{what} \"{text}\" does not exist"));
        let oid = match (value.integer().or_else(|| text.parse().ok()), kind) {
            (Some(oid), _) => oid,
            (None, Base::RegProc) => return Ok(procedure(name)),
            (None, Base::RegType) => {
                type_named(&text).ok_or_else(|| missing(SqlState::UNDEFINED_OBJECT, "type"))?.oid().into()
            }
            (None, Base::RegNamespace) if self.schemas().iter().any(|known| known == name) => schema_oid(name),
            (None, Base::RegNamespace) => return Err(missing(SqlState::INVALID_SCHEMA_NAME, "schema")),
            (None, _) => {
                let of_table = || self.find_table(schema, name).map(|table| table_oid(table.id));
                system_relation(schema, name)
                    .map(|relation| relation.oid)
                    .or_else(of_table)
                    .ok_or_else(|| missing(SqlState::UNDEFINED_TABLE, "relation"))?
            }
        };
        let name = match kind {
            _ if oid == 0 => Some("-".to_owned()),
            Base::RegClass => self.relation_name(oid).map(|(schema, name)| self.qualified_name(&schema, &name)),
            Base::RegType => format_type(oid, -1),
            Base::RegNamespace => {
                self.schemas().iter().find(|name| schema_oid(name) == oid).map(|name| quote_identifier(name))
            }
            _ => Some(text.to_string()),
        };
        Ok(Value::named(oid, name.unwrap_or_else(|| oid.to_string())))
    }
}
