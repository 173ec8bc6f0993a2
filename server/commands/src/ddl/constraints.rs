//! NOT NULL, DEFAULT, CHECK and the keys, which are recorded but not enforced.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use skep_catalog::{Change, Constraint, ConstraintKind, Table, TableName};
use skep_common::{Dialect, Error, Notice, Result, SqlState, nearest_name_hint};
use skep_engine::{Privilege, StatementContext};
use skep_functions::{cast, condition};
use skep_syntax::ast::{self, ColumnDetail, Ident, ObjectName};

use super::lookup::{column_index, column_names};

pub fn add(cx: &StatementContext, table: &mut Table, given: &ast::Constraint) -> Result<()> {
    let invalid = |message: &str| Error::new(SqlState::INVALID_TABLE_DEFINITION, message).at(given.span);
    let columns = column_names(&table.all_columns().cloned().collect_vec(), &given.columns, "column")?;
    let (kind, prefix) = match &given.kind {
        ast::ConstraintKind::NotNull
            if given.name.is_none() && given.enabled.is_none() && is_not_null(table, &columns) =>
        {
            return Ok(());
        }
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
        None if let Some(stem) = postgres_name(table, &kind, &checked_column(given).unwrap_or(columns.clone()))
            .filter(|_| cx.dialect() == Dialect::Postgres) =>
        {
            let numbered = (1..=table.constraints.len()).map(|number| format!("{stem}{number}"));
            [stem.clone()].into_iter().chain(numbered).find(is_free).unwrap_or_default()
        }
        None => (1..=table.constraints.len() + 1)
            .map(|number| format!("{prefix}_{}_{number}", table.name))
            .find(is_free)
            .unwrap_or_default(),
    };
    let enabled = given.enabled.unwrap_or(!is_key);
    let is_postgres_key = is_key && cx.dialect() == Dialect::Postgres;
    if is_postgres_key {
        let notice = Notice::new(format!("the key \"{name}\" is recorded, but not enforced"));
        cx.notify(notice.with_hint("Only INSERT ... ON CONFLICT looks for rows with the same key."));
    }
    table.constraints.push(Constraint {
        name,
        kind,
        columns,
        enabled,
        rely: given.rely.unwrap_or(enabled),
        dialect: cx.dialect(),
    });
    if is_postgres_key && matches!(given.kind, ast::ConstraintKind::PrimaryKey) {
        for column in &given.columns {
            let (kind, columns) = (ast::ConstraintKind::NotNull, vec![column.clone()]);
            add(
                cx,
                table,
                &ast::Constraint {
                    name: None,
                    columns,
                    kind,
                    enabled: None,
                    validate: None,
                    rely: None,
                    span: given.span,
                },
            )?;
        }
    }
    Ok(())
}

/// The column of a CHECK that names just one.
fn checked_column(constraint: &ast::Constraint) -> Option<Vec<String>> {
    let ast::ConstraintKind::Check(test) = &constraint.kind else { return None };
    let (mut pending, mut names) = (vec![&test.tree], BTreeSet::new());
    while let Some(expr) = pending.pop() {
        names.extend(expr.as_name().map(|name| name.name.clone()));
        pending.extend(expr.children());
    }
    Some(names.into_iter().exactly_one().into_iter().collect())
}

fn is_not_null(table: &Table, columns: &[String]) -> bool {
    table.constraints.iter().any(|old| old.kind == ConstraintKind::NotNull && old.enabled && old.columns == columns)
}

/// The name that PostgreSQL would give it, by which scripts refer to it.
fn postgres_name(table: &Table, kind: &ConstraintKind, columns: &[String]) -> Option<String> {
    let (columns, suffix) = match kind {
        ConstraintKind::PrimaryKey => (&[][..], "pkey"),
        ConstraintKind::Unique => (columns, "key"),
        ConstraintKind::ForeignKey { .. } => (columns, "fkey"),
        ConstraintKind::Check(_) => (columns, "check"),
        ConstraintKind::NotNull | ConstraintKind::Default(_) => return None,
    };
    Some([&table.name].into_iter().chain(columns).map(String::as_str).chain([suffix]).join("_"))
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
    let is_itself = parent.database_or(if child.session.is_some() { &child.database } else { cx.database() })
        == child.database
        && parent.name.name == child.name;
    let found = if is_itself { Arc::new(child.clone()) } else { cx.require_table(parent)? };
    let mut columns = column_names(&found.all_columns().cloned().collect_vec(), referenced, "column")?;
    if let Some(key) = found.constraints.iter().find(|it| it.kind == ConstraintKind::PrimaryKey && columns.is_empty()) {
        if !is_itself && !cx.rights.sees(&found) {
            cx.rights.require(Privilege::Select, &found)?;
        }
        columns.clone_from(&key.columns);
    }
    if columns.len() != count {
        let message = format!("the foreign key has {count} columns, but references {}", columns.len());
        return Err(Error::new(SqlState::INVALID_TABLE_DEFINITION, message).at(parent.span()));
    }
    Ok(ConstraintKind::ForeignKey { parent: found.full_name(), columns })
}

pub fn position(table: &Table, name: &Ident) -> Result<usize> {
    table.constraints.iter().position(|constraint| constraint.name == name.name).ok_or_else(|| {
        Error::new(SqlState::UNDEFINED_OBJECT, format!("table \"{}\" has no constraint \"{name}\"", table.name))
            .at(name.span)
            .with_optional_hint(nearest_name_hint(
                &name.name,
                table.constraints.iter().map(|constraint| &constraint.name),
            ))
    })
}

pub fn remove(cx: &StatementContext, table: &mut Table, name: &Ident, if_exists: bool) -> Result<()> {
    match position(table, name) {
        Ok(position) => drop(table.constraints.remove(position)),
        Err(error) if if_exists => cx.notify(Notice::new(format!("{}, skipping", error.message()))),
        Err(error) => return Err(error),
    }
    Ok(())
}

pub fn rename(table: &mut Table, old: &Ident, new: &Ident) -> Result<()> {
    if position(table, new).is_ok() {
        return Err(Error::new(SqlState::DUPLICATE_OBJECT, format!("constraint \"{new}\" already exists")).at(new.span));
    }
    let position = position(table, old)?;
    table.constraints[position].name.clone_from(&new.name);
    Ok(())
}

/// Removes a column's constraints of one kind.
pub fn remove_from_column(table: &mut Table, column: &Ident, is_meant: fn(&ConstraintKind) -> bool) -> Result<()> {
    column_index(table.all_columns(), column, "column")?;
    table.constraints.retain(|constraint| !(is_meant(&constraint.kind) && constraint.columns.contains(&column.name)));
    Ok(())
}

/// Gives a new table the NOT NULL constraints of another, and those of the other kinds that are asked for.
pub fn copy(model: &Table, table: &mut Table, including: &[ColumnDetail]) {
    for constraint in &model.constraints {
        let is_copied = match constraint.kind {
            ConstraintKind::NotNull => true,
            ConstraintKind::Default(_) => including.contains(&ColumnDetail::Defaults),
            ConstraintKind::Check(_) => including.contains(&ColumnDetail::Checks),
            ConstraintKind::PrimaryKey | ConstraintKind::Unique => including.contains(&ColumnDetail::Keys),
            ConstraintKind::ForeignKey { .. } => false,
        };
        let is_key = matches!(constraint.kind, ConstraintKind::PrimaryKey | ConstraintKind::Unique);
        let name = postgres_name(table, &constraint.kind, &constraint.columns).filter(|_| is_key);
        table.constraints.extend(
            is_copied.then(|| Constraint { name: name.unwrap_or(constraint.name.clone()), ..constraint.clone() }),
        );
    }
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

/// Points the foreign keys of other tables at a table's new name, or drops them with their tables.
pub fn update_references(cx: &StatementContext, parents: &[Arc<Table>], new_name: Option<&TableName>) -> Result<()> {
    for child in children(cx, parents)? {
        let mut child = Table::clone(&child);
        parents.iter().for_each(|parent| redirect(&mut child, parent, new_name));
        cx.work.changes().change(Change::PutTable(Arc::new(child)));
    }
    Ok(())
}

pub fn redirect(child: &mut Table, parent: &Table, new_name: Option<&TableName>) {
    child.constraints.retain(|constraint| new_name.is_some() || !refers_to(constraint, parent));
    for constraint in child.constraints.iter_mut().filter(|constraint| refers_to(constraint, parent)) {
        if let (ConstraintKind::ForeignKey { parent, .. }, Some(new_name)) = (&mut constraint.kind, new_name) {
            parent.clone_from(new_name);
        }
    }
}

/// The other tables that have a foreign key to one of these.
pub fn children(cx: &StatementContext, parents: &[Arc<Table>]) -> Result<Vec<Arc<Table>>> {
    let is_child =
        |child: &Table| parents.iter().any(|parent| child.constraints.iter().any(|it| refers_to(it, parent)));
    let mut tables = cx.catalog.all_tables()?;
    tables.retain(|child| is_child(child) && parents.iter().all(|parent| parent.id != child.id));
    Ok(tables)
}

fn refers_to(constraint: &Constraint, table: &Table) -> bool {
    table.session.is_none()
        && matches!(&constraint.kind, ConstraintKind::ForeignKey { parent, .. } if *parent == table.full_name())
}
