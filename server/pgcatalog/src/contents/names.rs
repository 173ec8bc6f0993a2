//! Finds objects by their names, along the search path, and gives objects their names.

use itertools::Itertools;
use skep_catalog::DEFAULT_DATABASE;
use skep_common::{Dialect, Error, ObjectKind, Result, SqlState, nearest_name_hint};
use skep_syntax::quote_identifier;

use super::class::Class;
use super::functions::procedures;
use super::relations::{SYSTEM_RELATIONS, SystemRelation, system_relation};
use super::text::parse_identifier;
use super::{SYSTEM_SCHEMAS, World, oids, ty};
use crate::value::Value;

/// What a name in FROM stands for.
pub enum Found {
    System(&'static SystemRelation),
    /// It is in a system schema, which has no such relation.
    Unknown,
    /// It is a user's table, if it is anything.
    Elsewhere,
}

impl World {
    /// The schemas that the user has asked to be searched.
    pub(super) fn search_path(&self) -> Vec<&str> {
        self.path().databases.iter().map(String::as_str).collect()
    }

    /// With `pg_catalog`, which is always searched.
    pub(super) fn whole_search_path(&self) -> Vec<&str> {
        [SYSTEM_SCHEMAS[0]].into_iter().chain(self.search_path()).collect()
    }

    fn searches_information_schema(&self) -> bool {
        self.search_path().contains(&SYSTEM_SCHEMAS[1])
    }

    fn find_table(&self, schema: Option<&str>, name: &str) -> Option<Class> {
        let table = self.looked_up(self.path().find(&self.session.catalog, schema, name));
        table.filter(|table| self.session.rights.sees(table)).map(Class::Table)
    }

    fn find_table_or_view(&self, schema: Option<&str>, name: &str) -> Option<Class> {
        let system = |schema| system_relation(schema, name).map(Class::System);
        let found = system(schema.unwrap_or(SYSTEM_SCHEMAS[0])).or_else(|| self.find_table(schema, name));
        found.or_else(|| system(SYSTEM_SCHEMAS[1]).filter(|_| schema.is_none() && self.searches_information_schema()))
    }

    fn find_class(&self, schema: Option<&str>, name: &str) -> Option<Class> {
        self.find_table_or_view(schema, name).or_else(|| {
            let schemas = schema.map_or_else(|| self.search_path(), |schema| vec![schema]);
            let index_in = |schema| self.indexes().find(|key| key.table.database == schema && key.name() == name);
            schemas.into_iter().find_map(index_in).map(Class::Index)
        })
    }

    pub fn find_relation(&self, schema: Option<&str>, name: &str) -> Found {
        let is_in_system_schema = schema.is_some_and(|schema| SYSTEM_SCHEMAS.contains(&schema));
        if !is_in_system_schema && SYSTEM_SCHEMAS.iter().all(|schema| system_relation(schema, name).is_none()) {
            return Found::Elsewhere;
        }
        // Hive reserves no names, so in HiveQL a table of the user's own comes first.
        let is_hiveql = self.session.context.settings.language.dialect() == Dialect::Hive;
        if is_hiveql && schema.is_none() && self.find_table(None, name).is_some() {
            return Found::Elsewhere;
        }
        match self.find_table_or_view(schema, name) {
            Some(Class::System(relation)) => Found::System(relation),
            None if is_in_system_schema => Found::Unknown,
            _ => Found::Elsewhere,
        }
    }

    pub fn no_such_relation(schema: Option<&str>, name: &str) -> Error {
        let full_name = schema.into_iter().chain([name]).join(".");
        Error::new(SqlState::UNDEFINED_TABLE, format!("relation \"{full_name}\" does not exist"))
            .with_optional_hint(nearest_name_hint(name, SYSTEM_RELATIONS.iter().map(|relation| relation.name)))
    }

    /// Whether its name alone would find it.
    pub(super) fn is_visible(&self, class: &Class) -> bool {
        let place = self.path().databases.iter().position(|schema| schema == class.schema());
        match class {
            Class::Index(_) => place.is_some(),
            Class::Table(table) if place.is_none() && table.session.is_none() => false,
            // This spares a listing of tables a look-up for each.
            Class::Table(table) if place == Some(0) && !self.has_temporary_tables() => {
                system_relation(SYSTEM_SCHEMAS[0], &table.name).is_none()
            }
            _ => self.find_table_or_view(None, class.name()).is_some_and(|found| found.oid() == class.oid()),
        }
    }

    pub(super) fn shortest_name(&self, class: &Class) -> String {
        let schema = (!self.is_visible(class)).then(|| class.schema());
        schema.into_iter().chain([class.name()]).map(quote_identifier).join(".")
    }

    /// The name with its schema, as `regclass` reads it.
    pub fn qualified_name(&self, written: &str) -> Option<String> {
        let class = self.class(self.oid_named(ObjectKind::Class, written).ok()?)?;
        Some([class.schema(), class.name()].map(quote_identifier).join("."))
    }

    /// A cast to `regclass` or one of its kin, from an oid or a name.
    pub fn reference(&self, kind: ObjectKind, key: &Value) -> Result<Value> {
        let oid = self.oid_of(kind, key)?;
        let name = match kind {
            _ if oid == 0 => Some("-".to_owned()),
            ObjectKind::Class => self.class(oid).map(|class| self.shortest_name(&class)),
            ObjectKind::Type => ty::name_of(oid, -1),
            ObjectKind::Namespace => self.schema_numbered(oid).map(|name| quote_identifier(&name)),
            ObjectKind::Role => self.roles().get(&oid).map(|name| quote_identifier(name)),
            ObjectKind::Procedure => procedures().get(&oid).map(|procedure| procedure.name.clone()),
        };
        Ok(Value::reference(oid, &name.unwrap_or_else(|| oid.to_string())))
    }

    pub(super) fn oid_of(&self, kind: ObjectKind, key: &Value) -> Result<i64> {
        let text = key.as_str().unwrap_or_default();
        match key.integer().or_else(|| text.parse::<u32>().ok().map(i64::from)) {
            Some(oid) => Ok(oid),
            None if text == "-" => Ok(0),
            None => self.oid_named(kind, text),
        }
    }

    pub(super) fn schema_numbered(&self, oid: i64) -> Option<String> {
        self.schemas().into_iter().find(|name| oids::of_schema(name) == oid)
    }

    fn oid_named(&self, kind: ObjectKind, text: &str) -> Result<i64> {
        let missing = |state, what| Error::new(state, format!("{what} \"{text}\" does not exist"));
        if kind == ObjectKind::Type {
            return ty::oid_named(text).ok_or_else(|| missing(SqlState::UNDEFINED_OBJECT, "type"));
        }
        let without_arguments =
            if kind == ObjectKind::Procedure { text.split('(').next().unwrap_or(text) } else { text };
        // Every name is stored in lower case, however it was quoted.
        let parts = parse_identifier(&without_arguments.to_lowercase()).unwrap_or_default();
        let (schema, name) = match &parts[..] {
            [name] => (None, name),
            [schema, name] => (Some(schema.as_str()), name),
            [database, schema, name] if database == DEFAULT_DATABASE => (Some(schema.as_str()), name),
            [_, _, _] => return Err(Error::unsupported(format!("a reference to another database, as in {text},"))),
            _ => return Err(Error::new(SqlState::INVALID_NAME, format!("\"{text}\" is not a valid name"))),
        };
        match kind {
            ObjectKind::Class => self
                .find_class(schema, name)
                .map(|class| class.oid())
                .ok_or_else(|| missing(SqlState::UNDEFINED_TABLE, "relation")),
            ObjectKind::Namespace => Some(oids::of_schema(name))
                .filter(|_| self.schemas().contains(name))
                .ok_or_else(|| missing(SqlState::INVALID_SCHEMA_NAME, "schema")),
            ObjectKind::Role => Some(oids::of_role(name))
                .filter(|oid| self.roles().contains_key(oid))
                .ok_or_else(|| missing(SqlState::UNDEFINED_OBJECT, "role")),
            _ => Some(oids::of_function(name))
                .filter(|oid| procedures().contains_key(oid))
                .ok_or_else(|| missing(SqlState::UNDEFINED_FUNCTION, "function")),
        }
    }
}
