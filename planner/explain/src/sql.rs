//! Names and strings for the statements that advice gives, which must mean the same under any dialect and quoting.

use std::fmt::Write;

use itertools::Itertools;
use skep_catalog::{SortColumn, Table};
use skep_common::Dialect;
use skep_syntax::{parse_expr, quote_name};

/// In backticks, unless it is a plain word.
pub fn name(name: &str) -> String {
    let reads_back = |dialect| parse_expr(name, dialect).is_ok_and(|it| it.as_name().is_some_and(|it| it.name == name));
    if [Dialect::Hive, Dialect::Postgres].into_iter().all(reads_back) { name.to_owned() } else { quote_name(name) }
}

/// With its database, since the statement may be run in any.
pub fn table(table: &Table) -> String {
    beside(table, &table.name)
}

/// A name in the database of this table.
pub fn beside(table: &Table, own_name: &str) -> String {
    match table.session {
        Some(_) => name(own_name),
        // After a dot, or before one, this keyword is a name.
        None if table.database == skep_catalog::DEFAULT_DATABASE => format!("{}.{}", table.database, name(own_name)),
        None => format!("{}.{}", name(&table.database), name(own_name)),
    }
}

/// Only `E'...'` reads a backslash alike in all sessions, and expands no `${...}`.
pub fn string(value: &str) -> String {
    if !value.contains(|c: char| c == '\\' || c == '$' || c.is_control()) {
        return format!("'{}'", value.replace('\'', "''"));
    }
    let mut quoted = String::from("E'");
    for c in value.chars() {
        match c {
            '\'' | '\\' => quoted.extend([c, c]),
            _ if c.is_control() => write!(quoted, "\\u{:04X}", u32::from(c)).expect("a string takes any text"),
            _ => quoted.push(c),
        }
    }
    quoted + "'"
}

/// `CLUSTERED BY ... SORTED BY ... INTO ... BUCKETS`.
pub fn buckets(columns: &[String], sort: &[SortColumn], count: u32) -> String {
    let columns = columns.iter().map(|column| name(column)).join(", ");
    let sort = sort.iter().map(|column| name(&column.name) + if column.descending { " DESC" } else { "" }).join(", ");
    format!("CLUSTERED BY ({columns}) SORTED BY ({sort}) INTO {count} BUCKETS")
}
