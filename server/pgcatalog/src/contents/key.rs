//! Hive's constraints, as PostgreSQL's catalog shows them. A primary or unique key also appears as an index.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use skep_catalog::{Constraint, ConstraintKind, Table};
use skep_syntax::quote_identifier;

use super::class::Class;
use super::{World, oids};

#[derive(Clone)]
pub struct Key {
    pub table: Arc<Table>,
    position: usize,
    /// `p`, `u`, `f` or `c`, as `contype` has it.
    pub kind: &'static str,
}

/// What a foreign key refers to.
pub struct Parent {
    pub table: Arc<Table>,
    pub column_numbers: Vec<usize>,
    /// Hive does not demand one.
    pub key: Option<Key>,
}

pub fn keys_of(table: &Arc<Table>) -> impl Iterator<Item = Key> {
    table.constraints.iter().enumerate().filter_map(|(position, constraint)| {
        let kind = match constraint.kind {
            ConstraintKind::PrimaryKey => "p",
            ConstraintKind::Unique => "u",
            ConstraintKind::ForeignKey { .. } => "f",
            ConstraintKind::Check(_) => "c",
            ConstraintKind::NotNull | ConstraintKind::Default(_) => return None,
        };
        Some(Key { table: Arc::clone(table), position, kind })
    })
}

fn column_numbers(table: &Table, names: &[String]) -> Vec<usize> {
    names.iter().filter_map(|name| Some(table.all_columns().position(|column| column.name == *name)? + 1)).collect()
}

fn name_list(names: &[String]) -> String {
    names.iter().map(|name| quote_identifier(name)).join(", ")
}

impl World {
    /// By oid. A foreign key to a table that the user may not know of is left out.
    pub(super) fn keys(&self) -> &BTreeMap<i64, Key> {
        self.keys.get_or_init(|| {
            let keys = self.tables().values().flat_map(keys_of);
            keys.filter(|key| key.kind != "f" || key.parent(self).is_some()).map(|key| (key.oid(), key)).collect()
        })
    }

    /// Those whose `contype` is one of these letters.
    pub(super) fn keys_of(&self, kinds: &'static str) -> impl Iterator<Item = Key> {
        self.keys().values().filter(|key| kinds.contains(key.kind)).cloned()
    }

    pub(super) fn indexes(&self) -> impl Iterator<Item = Key> {
        self.keys_of("pu")
    }
}

impl Key {
    pub fn constraint(&self) -> &Constraint {
        &self.table.constraints[self.position]
    }

    /// Of the constraint, and of its index if it has one.
    pub fn oid(&self) -> i64 {
        oids::of_constraint(&self.table, self.position)
    }

    pub fn name(&self) -> &str {
        &self.constraint().name
    }

    pub fn class(&self) -> Class {
        Class::Table(Arc::clone(&self.table))
    }

    pub fn has_index(&self) -> bool {
        matches!(self.kind, "p" | "u")
    }

    pub fn is_enforced(&self) -> bool {
        self.kind == "c" && self.constraint().enabled
    }

    /// A key counts as valid, since tools leave out those that are not.
    pub fn is_valid(&self) -> bool {
        self.kind != "c" || self.is_enforced()
    }

    /// From 1.
    pub fn column_numbers(&self) -> Vec<usize> {
        column_numbers(&self.table, &self.constraint().columns)
    }

    pub fn parent(&self, world: &World) -> Option<Parent> {
        let ConstraintKind::ForeignKey { parent, columns } = &self.constraint().kind else { return None };
        let table = world.referenced_table(parent)?;
        let has_the_columns = |key: &Key| key.constraint().columns.iter().sorted().eq(columns.iter().sorted());
        let key = keys_of(&table).find(|key| key.has_index() && has_the_columns(key));
        Some(Parent { column_numbers: column_numbers(&table, columns), key, table })
    }

    /// That of a CHECK.
    pub fn condition(&self, world: &World) -> Option<String> {
        world.expression_of(&self.table, self.constraint()).map(|condition| format!("({condition})"))
    }

    pub fn definition(&self, world: &World) -> Option<String> {
        let columns = name_list(&self.constraint().columns);
        Some(match &self.constraint().kind {
            ConstraintKind::PrimaryKey => format!("PRIMARY KEY ({columns})"),
            ConstraintKind::Check(_) => {
                format!("CHECK {}{}", self.condition(world)?, if self.is_valid() { "" } else { " NOT VALID" })
            }
            ConstraintKind::ForeignKey { columns: referenced, .. } => {
                let parent = world.shortest_name(&Class::Table(self.parent(world)?.table));
                format!("FOREIGN KEY ({columns}) REFERENCES {parent}({})", name_list(referenced))
            }
            _ => format!("UNIQUE ({columns})"),
        })
    }

    pub fn index_definition(&self) -> String {
        let [name, schema, table] = [self.name(), &self.table.database, &self.table.name].map(quote_identifier);
        format!(
            "CREATE UNIQUE INDEX {name} ON {schema}.{table} USING btree ({})",
            name_list(&self.constraint().columns)
        )
    }
}
