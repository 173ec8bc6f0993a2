//! Plain views.

use std::mem::discriminant;
use std::sync::Arc;

use skep_analyzer::{TableRead, ViewPlan, name_in_views};
use skep_catalog::{Change, Storage, Table, TableKind, View};
use skep_common::{Column, Dialect, Error, Notice, Result, SqlState};
use skep_engine::{Outcome, StatementContext};
use skep_syntax::ast::{CreateView, Query, RelationKind, Stored};
use skep_tables::{LockMode, WantedLocks};

use super::create::{add_table, is_taken, lock_name, new_own_table, set_properties, settle_columns, take_columns};
use super::lookup;
use super::temporary::new_temporary_table;

/// Analyzes the query of the view `table`, which must not depend on the view itself. Only a temporary view may read a
/// temporary table. It asks for the locks that keep a table of a PostgreSQL view from being dropped unnoticed.
pub(super) fn define(
    cx: &StatementContext,
    table: &Table,
    (query, kind): (&Stored<Query>, RelationKind),
    wanted: &mut WantedLocks,
) -> Result<(View, ViewPlan)> {
    let mut analyzer = cx.analyzer();
    let plan = analyzer.view(query, kind)?;
    let invalid = |message: String| Err(Error::new(SqlState::INVALID_TABLE_DEFINITION, message));
    for TableRead { table: read, through_view } in analyzer.reads() {
        if read.session.is_some() && table.session.is_none() {
            return invalid(format!("a view cannot read the temporary table \"{}\"", read.name));
        }
        if name_in_views(read) == name_in_views(table) {
            return invalid(format!("view \"{}\" would read itself", table.name));
        }
        if through_view.is_none() && query.dialect == Dialect::Postgres {
            wanted.add_table(read, LockMode::Shared);
        }
    }
    let (text, reads) = (plan.text.clone(), plan.reads.clone());
    Ok((View { text, dialect: query.dialect, database: cx.database().to_owned(), reads }, plan))
}

fn columns_of(plan: &ViewPlan) -> Vec<Column> {
    plan.rows.columns.iter().map(|column| Column::new(&column.name, column.ty.clone())).collect()
}

/// As in PostgreSQL, a view that reads a temporary table is temporary too.
fn is_temporary(cx: &StatementContext, create: &CreateView) -> Result<bool> {
    if create.temporary || cx.dialect() == Dialect::Hive || create.name.database.is_some() {
        return Ok(create.temporary);
    }
    let mut analyzer = cx.analyzer();
    analyzer.query(&create.query.tree)?;
    let reads_temporary = analyzer.reads().iter().any(|read| read.table.session.is_some());
    if reads_temporary {
        cx.notify(Notice::new(format!("view \"{}\" will be a temporary view", create.name)));
    }
    Ok(reads_temporary)
}

pub async fn create_view(cx: &StatementContext, create: &CreateView) -> Result<Outcome> {
    let new = if is_temporary(cx, create)? {
        new_temporary_table(cx, &create.name)?
    } else {
        new_own_table(cx, &create.name)?
    };
    let mut table = Table { properties: Default::default(), ..new };
    let replaced = cx.catalog.table_of(table.session, &table.database, &table.name)?.filter(|_| create.or_replace);
    if replaced.is_none() && is_taken(cx, &table, &create.name, create.if_not_exists)? {
        return Ok(Outcome::done("CREATE VIEW"));
    }
    let (view, plan) =
        cx.work.look_up_and_lock(|wanted| define(cx, &table, (&create.query, RelationKind::View), wanted)).await?;
    let mut columns = columns_of(&plan);
    let may_name_fewer = cx.dialect() == Dialect::Postgres;
    let is_misfit = create.columns.len() > columns.len() || create.columns.len() < columns.len() && !may_name_fewer;
    if let Some((first, _)) = create.columns.first().filter(|_| is_misfit) {
        let message = format!("the view names {} columns, but its query has {}", create.columns.len(), columns.len());
        return Err(Error::new(SqlState::SYNTAX_ERROR, message).at(first.span));
    }
    for (column, (name, comment)) in columns.iter_mut().zip(&create.columns) {
        (column.name, column.comment) = (name.name.clone(), comment.clone());
    }
    let last =
        columns.iter().skip(columns.len().saturating_sub(create.partitioned_on.len())).map(|column| &column.name);
    if let Some(first) =
        create.partitioned_on.first().filter(|_| !last.eq(create.partitioned_on.iter().map(|name| &name.name)))
    {
        return Err(Error::new(
            SqlState::INVALID_TABLE_DEFINITION,
            "PARTITIONED ON must name the view's last columns, in order",
        )
        .at(first.span));
    }
    table.partition_columns = take_columns(&mut columns, &create.partitioned_on)?;
    (table.kind, table.comment) = (TableKind::View(view), create.comment.clone());
    table.storage = Arc::new(Storage { columns, ..Storage::default() });
    set_properties(&mut table, &create.properties);
    settle_columns(cx, &mut table).map_err(|error| error.at(create.name.span()))?;
    lock_name(cx, &table).await?;
    let look_up = |wanted: &mut WantedLocks| {
        let replaced = cx.catalog.table_of(table.session, &table.database, &table.name)?.filter(|_| create.or_replace);
        Ok(replaced.inspect(|old| wanted.add_table(old, LockMode::Exclusive)))
    };
    match cx.work.look_up_and_lock(look_up).await? {
        Some(old) => {
            lookup::require_kind(&old, RelationKind::View, &create.name)?;
            cx.rights.require_owner(&old)?;
            keep_partitions_valid(cx, &old, &table)?;
            if cx.dialect() == Dialect::Postgres {
                keep_columns(&old, &mut table).map_err(|error| error.at(create.name.span()))?;
            }
            let owner = owner_once_redefined(cx, &old);
            cx.work.changes().change(Change::PutTable(Arc::new(Table { id: old.id, owner, ..table })));
        }
        None => {
            add_table(cx, &Arc::new(table), &create.name, create.if_not_exists)?;
        }
    }
    Ok(Outcome::done("CREATE VIEW"))
}

/// PostgreSQL lets a new query only add columns, so that the view's readers go on working. The comments stay.
fn keep_columns(old: &Table, new: &mut Table) -> Result<()> {
    let columns = &mut Arc::make_mut(&mut new.storage).columns;
    for (index, kept) in old.columns().iter().enumerate() {
        let is_same =
            |column: &&mut Column| column.name == kept.name && discriminant(&column.ty) == discriminant(&kept.ty);
        let Some(column) = columns.get_mut(index).filter(is_same) else {
            let message = format!("the new query would drop, rename or retype the view's column \"{}\"", kept.name);
            return Err(Error::new(SqlState::INVALID_TABLE_DEFINITION, message)
                .with_hint("Drop the view, and create it again."));
        };
        column.comment = column.comment.take().or(kept.comment.clone());
    }
    new.comment = new.comment.take().or(old.comment.clone());
    Ok(())
}

/// A view reads with its owner's rights, so the owner of its database cannot give it a query and leave it another's.
fn owner_once_redefined(cx: &StatementContext, view: &Table) -> String {
    if cx.rights.is_owner(&view.owner) { view.owner.clone() } else { cx.rights.user().to_owned() }
}

fn keep_partitions_valid(cx: &StatementContext, old: &Table, new: &Table) -> Result<()> {
    if old.partition_columns == new.partition_columns || cx.catalog.partitions(old.id)?.is_empty() {
        return Ok(());
    }
    let message = format!("view \"{}\" has partitions, so its partition columns cannot change", old.name);
    Err(Error::new(SqlState::DEPENDENT_OBJECTS_STILL_EXIST, message).with_hint("Drop its partitions first."))
}

/// ALTER VIEW ... AS.
pub fn set_query(cx: &StatementContext, table: &mut Table, query: &Stored<Query>) -> Result<()> {
    let (view, plan) = define(cx, table, (query, RelationKind::View), &mut WantedLocks::default())?;
    let old = table.clone();
    table.owner = owner_once_redefined(cx, &old);
    (table.kind, table.partition_columns) = (TableKind::View(view), Vec::new());
    Arc::make_mut(&mut table.storage).columns = columns_of(&plan);
    keep_partitions_valid(cx, &old, table)?;
    settle_columns(cx, table)
}
