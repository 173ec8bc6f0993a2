//! Every relation of PostgreSQL 15's `pg_catalog` and `information_schema`, with the columns that it has there.

mod activity;
mod built_in;
mod declare;
mod dependencies;
mod empty;
mod empty_information;
mod information;
mod information_keys;
mod information_roles;
mod roles;
mod tables;

use std::collections::HashMap;
use std::sync::LazyLock;

use super::{SYSTEM_SCHEMAS, World};
use crate::types::PgType;
use crate::value::Value;

const FIRST_VIEW_OID: i64 = 12_000;

struct Declaration {
    name: &'static str,
    /// That of a table. Clients know these by heart.
    oid: Option<i64>,
    columns: &'static [(&'static str, PgType)],
    read: fn(&World) -> Cells,
}

pub struct SystemRelation {
    pub oid: i64,
    pub schema: &'static str,
    pub name: &'static str,
    pub is_view: bool,
    pub columns: &'static [(&'static str, PgType)],
    pub read: fn(&World) -> Cells,
}

impl SystemRelation {
    /// The columns of its primary key, where tools may rely on one.
    pub fn key(&self) -> &'static [&'static str] {
        match self.name {
            "pg_index" => &["indexrelid"],
            "pg_attribute" => &["attrelid", "attnum"],
            _ if !self.is_view && self.columns[0].0 == "oid" => &["oid"],
            _ => &[],
        }
    }
}

type Cell = dyn Fn(&World, usize, usize) -> Value + Send + Sync;

/// A relation's values. Each is found only when it is asked for.
pub struct Cells {
    pub row_count: usize,
    cell: Box<Cell>,
}

impl Cells {
    fn new(row_count: usize, cell: impl Fn(&World, usize, usize) -> Value + Send + Sync + 'static) -> Self {
        Self { row_count, cell: Box::new(cell) }
    }

    fn none(_: &World) -> Self {
        Self::new(0, |_, _, _| Value::Null)
    }

    pub fn get(&self, world: &World, row: usize, column: usize) -> Value {
        (self.cell)(world, row, column)
    }
}

pub static SYSTEM_RELATIONS: LazyLock<Vec<SystemRelation>> = LazyLock::new(|| {
    let by_schema: [&[&[Declaration]]; 2] = [
        &[
            tables::RELATIONS,
            dependencies::RELATIONS,
            built_in::RELATIONS,
            roles::RELATIONS,
            activity::RELATIONS,
            empty::RELATIONS,
        ],
        &[
            information::RELATIONS,
            information_keys::RELATIONS,
            information_roles::RELATIONS,
            empty_information::RELATIONS,
        ],
    ];
    let declarations = SYSTEM_SCHEMAS
        .into_iter()
        .zip(by_schema)
        .flat_map(|(schema, groups)| groups.iter().copied().flatten().map(move |declared| (schema, declared)));
    let relation = |((schema, declared), view_oid): ((_, &Declaration), _)| {
        let &Declaration { name, oid, columns, read } = declared;
        SystemRelation { oid: oid.unwrap_or(view_oid), schema, name, is_view: oid.is_none(), columns, read }
    };
    declarations.zip(FIRST_VIEW_OID..).map(relation).collect()
});

pub fn system_relation(schema: &str, name: &str) -> Option<&'static SystemRelation> {
    static BY_NAME: LazyLock<HashMap<&str, &SystemRelation>> =
        LazyLock::new(|| SYSTEM_RELATIONS.iter().map(|relation| (relation.name, relation)).collect());
    BY_NAME.get(name).copied().filter(|relation| relation.schema == schema)
}

fn yes_or_no(truth: bool) -> &'static str {
    if truth { "YES" } else { "NO" }
}
