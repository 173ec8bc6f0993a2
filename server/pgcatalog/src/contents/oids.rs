//! The number of each object. It stays the same from query to query, and from one start of the server to the next.

use skep_catalog::Table;

pub const PG_CATALOG: i64 = 11;
pub const DATABASE: i64 = 16_384;
pub const DEFAULT_TABLESPACE: i64 = 1663;
pub const DEFAULT_COLLATION: i64 = 100;
pub const HEAP: i64 = 2;
pub const BTREE: i64 = 403;
pub const INTERNAL_LANGUAGE: i64 = 12;

// The system tables by which other rows say what kind of object they mean.
pub const PG_AUTHID: i64 = 1260;
pub const PG_ATTRDEF: i64 = 2604;
pub const PG_CLASS: i64 = 1259;
pub const PG_CONSTRAINT: i64 = 2606;
pub const PG_NAMESPACE: i64 = 2615;
pub const PG_PROC: i64 = 1255;
pub const PG_REWRITE: i64 = 2618;

/// The parts of tables lie between the tables and what has only a name.
const FIRST_PART: i64 = 1 << 24;
const PARTS_PER_TABLE: i64 = 64;

pub fn of_name(kind: &str, name: &str) -> i64 {
    i64::from(crc32fast::hash(format!("{kind} {name}").as_bytes()) >> 2 | 1 << 30)
}

pub fn of_schema(name: &str) -> i64 {
    if name == "pg_catalog" { PG_CATALOG } else { of_name("schema", name) }
}

pub fn of_role(name: &str) -> i64 {
    of_name("role", name)
}

pub fn of_function(name: &str) -> i64 {
    of_name("function", name)
}

/// The rule that holds a view's query.
pub fn of_rule(view: &Table) -> i64 {
    FIRST_PART + view.id.0 * PARTS_PER_TABLE
}

/// The constraint or default at this place in [`Table::constraints`].
pub fn of_constraint(table: &Table, position: usize) -> i64 {
    match position as i64 + 1 {
        part @ ..PARTS_PER_TABLE => of_rule(table) + part,
        part => of_name("constraint", &format!("{} {part}", table.id.0)),
    }
}
