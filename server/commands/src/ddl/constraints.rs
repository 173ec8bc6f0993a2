//! NOT NULL, DEFAULT, CHECK and the keys, which are recorded but not enforced.

use std::sync::Arc;

use itertools::Itertools;
use skep_catalog::{Change, Constraint, ConstraintKind, Table, TableName};
use skep_common::{Dialect, Error, Result, SqlState, nearest_name_hint};
use skep_engine::StatementContext;
use skep_functions::{cast, condition};
use skep_syntax::ast::{self, Ident, ObjectName};
use skep_tables::{LockMode, WantedLocks};

use super::lookup::column_names;

pub fn add(cx: &StatementContext, table: &mut Table, given: &ast::Constraint) -> Result<()> {
    let invalid = |message: &str| Error::new(SqlState::INVALID_TABLE_DEFINITION, message).at(given.span);
    let columns = column_names(&table.all_columns().cloned().collect_vec(), &given.columns, "column")?;
    let (kind, prefix) = match &given.kind {
        ast::ConstraintKind::NotNull => (ConstraintKind::NotNull, "nn"),
        ast::ConstraintKind::Default(value) => {
            let column = table
                .all_columns()
                .find(|column| columns.contains(&column.name))
                .ok_or_else(|| invalid("DEFAULT needs a column"))?;
            cast(cx.analyzer().scalar(&value.tree, &[])?, &column.ty, &cx.functions)
                .map_err(|error| error.at(value.tree.span))?;
            // A column has one default, so a new one takes the old one's place.
            table.constraints.retain(|old| !(matches!(old.kind, ConstraintKind::Default(_)) && old.columns == columns));
            (ConstraintKind::Default(value.text.clone()), "dc")
        }
        ast::ConstraintKind::Check(test) => {
            bind_check(cx, table, &test.tree, cx.dialect())?;
            (ConstraintKind::Check(test.text.clone()), "ch")
        }
        ast::ConstraintKind::PrimaryKey
            if table.constraints.iter().any(|old| old.kind == ConstraintKind::PrimaryKey) =>
        {
            return Err(invalid("a table can have only one primary key"));
        }
        ast::ConstraintKind::PrimaryKey => (ConstraintKind::PrimaryKey, "pk"),
        ast::ConstraintKind::Unique => (ConstraintKind::Unique, "uk"),
        ast::ConstraintKind::ForeignKey { table: parent, columns: referenced } => {
            (foreign_key(cx, table, parent, referenced, columns.len())?, "fk")
        }
    };
    let is_key =
        matches!(kind, ConstraintKind::PrimaryKey | ConstraintKind::Unique | ConstraintKind::ForeignKey { .. });
    if given.validate == Some(true) || is_key && given.enabled == Some(true) {
        let error = Error::unsupported(if is_key { "enforcing or validating a key" } else { "validating old rows" });
        return Err(error.at(given.span).with_hint(if is_key {
            "Write DISABLE NOVALIDATE."
        } else {
            "Write NOVALIDATE."
        }));
    }
    let is_free = |name: &String| table.constraints.iter().all(|old| old.name != *name);
    let name = match &given.name {
        Some(name) if is_free(&name.name) => name.name.clone(),
        Some(name) => {
            return Err(
                Error::new(SqlState::DUPLICATE_OBJECT, format!("constraint \"{name}\" already exists")).at(name.span)
            );
        }
        None => (1..=table.constraints.len() + 1)
            .map(|number| format!("{prefix}_{}_{number}", table.name))
            .find(is_free)
            .unwrap_or_default(),
    };
    let enabled = given.enabled.unwrap_or(!is_key);
    table.constraints.push(Constraint {
        name,
        kind,
        columns,
        enabled,
        rely: given.rely.unwrap_or(enabled),
        dialect: cx.dialect(),
    });
    Ok(())
}

fn bind_check(cx: &StatementContext, table: &Table, test: &ast::Expr, dialect: Dialect) -> Result<()> {
    let columns = table.all_columns().map(|column| (column.name.clone(), column.ty.clone())).collect_vec();
    condition(cx.analyzer().with_dialect(dialect).scalar(test, &columns)?, &cx.functions)
        .map(drop)
        .map_err(|error| error.at(test.span))
}

fn foreign_key(
    cx: &StatementContext,
    child: &Table,
    parent: &ObjectName,
    referenced: &[Ident],
    count: usize,
) -> Result<ConstraintKind> {
    let is_itself = parent.database_or(cx.database()) == child.database && parent.name.name == child.name;
    let found = if is_itself { Arc::new(child.clone()) } else { cx.require_table(parent)? };
    let columns = column_names(&found.all_columns().cloned().collect_vec(), referenced, "column")?;
    if columns.len() != count {
        let message = format!("the foreign key has {count} columns, but references {}", columns.len());
        return Err(Error::new(SqlState::INVALID_TABLE_DEFINITION, message).at(parent.span()));
    }
    Ok(ConstraintKind::ForeignKey { parent: found.full_name(), columns })
}

pub fn remove(table: &mut Table, name: &Ident) -> Result<()> {
    let position = table.constraints.iter().position(|constraint| constraint.name == name.name).ok_or_else(|| {
        Error::new(SqlState::UNDEFINED_OBJECT, format!("table \"{}\" has no constraint \"{name}\"", table.name))
            .at(name.span)
            .with_optional_hint(nearest_name_hint(
                &name.name,
                table.constraints.iter().map(|constraint| &constraint.name),
            ))
    })?;
    table.constraints.remove(position);
    Ok(())
}

/// Drops the constraints whose columns have gone, and fails if a CHECK would no longer make sense.
pub fn follow_columns(cx: &StatementContext, table: &mut Table) -> Result<()> {
    let names = table.all_columns().map(|column| column.name.clone()).collect_vec();
    table.constraints.retain(|constraint| constraint.columns.iter().all(|column| names.contains(column)));
    for constraint in &table.constraints {
        let ConstraintKind::Check(text) = &constraint.kind else { continue };
        skep_syntax::parse_expr(text, constraint.dialect)
            .and_then(|test| bind_check(cx, table, &test, constraint.dialect))
            .map_err(|cause| {
                Error::new(
                    SqlState::DEPENDENT_OBJECTS_STILL_EXIST,
                    format!("the change would break CHECK {text}: {cause}"),
                )
                .with_hint(format!("First DROP CONSTRAINT {}.", constraint.name))
            })?;
    }
    Ok(())
}

/// Points the foreign keys of other tables at a table's new name, or drops them with it.
pub fn update_references(cx: &StatementContext, parent: &Table, new_name: Option<&TableName>) -> Result<()> {
    let refers = |constraint: &Constraint| refers_to(constraint, parent);
    for child in children(cx, parent)? {
        let mut child = Table::clone(&child);
        child.constraints.retain(|constraint| new_name.is_some() || !refers(constraint));
        for constraint in child.constraints.iter_mut().filter(|constraint| refers(constraint)) {
            if let (ConstraintKind::ForeignKey { parent, .. }, Some(new_name)) = (&mut constraint.kind, new_name) {
                parent.clone_from(new_name);
            }
        }
        cx.work.changes().change(Change::PutTable(Arc::new(child)));
    }
    Ok(())
}

/// Asks for the locks that `update_references` needs.
pub fn want_children(cx: &StatementContext, parent: &Table, wanted: &mut WantedLocks) -> Result<()> {
    for child in children(cx, parent)? {
        wanted.add_table(&child, LockMode::Exclusive);
    }
    Ok(())
}

/// The other tables that have a foreign key to this one.
fn children(cx: &StatementContext, parent: &Table) -> Result<Vec<Arc<Table>>> {
    let mut tables = if parent.session.is_some() { Vec::new() } else { cx.catalog.all_tables()? };
    tables.retain(|child| child.id != parent.id && child.constraints.iter().any(|it| refers_to(it, parent)));
    Ok(tables)
}

fn refers_to(constraint: &Constraint, table: &Table) -> bool {
    matches!(&constraint.kind, ConstraintKind::ForeignKey { parent, .. } if *parent == table.full_name())
}
