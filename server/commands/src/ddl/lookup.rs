//! Finds the tables and columns that a statement names.

use std::sync::Arc;

use itertools::Itertools;
use skep_catalog::{Table, TableKind};
use skep_common::{Column, Error, Result, SqlState, nearest_name_hint};
use skep_engine::StatementContext;
use skep_syntax::ast::{Ident, ObjectName, RelationKind};
use skep_tables::{LockMode, WantedLocks};

/// A table that nothing alters before the commit. Under a shared lock, other appends may run.
pub async fn locked_table(cx: &StatementContext, name: &ObjectName, mode: LockMode) -> Result<Arc<Table>> {
    let look_up = |wanted: &mut WantedLocks| cx.require_table(name).inspect(|found| wanted.add_table(found, mode));
    cx.work.look_up_and_lock(look_up).await
}

/// Whether a look-up failed because there is no such table.
pub fn is_missing(error: &Error) -> bool {
    [SqlState::UNDEFINED_TABLE, SqlState::INVALID_SCHEMA_NAME].contains(&error.state())
}

/// The user or role that a statement names.
pub fn principal<'a>(cx: &'a StatementContext, name: &'a Ident) -> &'a str {
    let is_own = name.exact.is_none() && ["current_user", "current_role", "session_user"].contains(&name.name.as_str());
    if is_own { cx.user() } else { &name.name }
}

pub fn kind_of(table: &Table) -> RelationKind {
    match table.kind {
        TableKind::Managed | TableKind::External => RelationKind::Table,
        TableKind::View(_) => RelationKind::View,
        TableKind::MaterializedView { .. } => RelationKind::MaterializedView,
    }
}

pub fn noun(kind: RelationKind) -> &'static str {
    match kind {
        RelationKind::Table => "table",
        RelationKind::View => "view",
        RelationKind::MaterializedView => "materialized view",
    }
}

pub fn require_kind(table: &Table, kind: RelationKind, name: &ObjectName) -> Result<()> {
    match kind_of(table) {
        actual if actual == kind => Ok(()),
        actual => {
            let message = format!("\"{name}\" is a {}, not a {}", noun(actual), noun(kind));
            Err(Error::new(SqlState::WRONG_OBJECT_TYPE, message).at(name.span()))
        }
    }
}

/// `role` says what kind of column it must be, as in "partition column".
pub fn column_index<'a>(columns: impl IntoIterator<Item = &'a Column>, name: &Ident, role: &str) -> Result<usize> {
    let names = columns.into_iter().map(|column| &column.name).collect_vec();
    names.iter().position(|known| **known == name.name).ok_or_else(|| {
        Error::new(SqlState::UNDEFINED_COLUMN, format!("there is no {role} \"{name}\""))
            .at(name.span)
            .with_optional_hint(nearest_name_hint(&name.name, names))
    })
}

/// The names of some of `columns`, none twice.
pub fn column_names<'a>(
    columns: &[Column],
    names: impl IntoIterator<Item = &'a Ident>,
    role: &str,
) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for name in names {
        column_index(columns, name, role)?;
        if found.contains(&name.name) {
            return Err(repeated_column(&name.name).at(name.span));
        }
        found.push(name.name.clone());
    }
    Ok(found)
}

pub fn repeated_column(name: &str) -> Error {
    Error::new(SqlState::DUPLICATE_COLUMN, format!("column \"{name}\" is named more than once"))
}
