//! The views that read a table, and what becomes of them when it is dropped, renamed or altered.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;
use skep_analyzer::{Analyzer, OutputColumn, name_in_views};
use skep_catalog::{Catalog, Change, Overlay, Table, TableKind};
use skep_common::{Dialect, Error, Notice, Result, SqlState};
use skep_engine::StatementContext;
use skep_syntax::rename_in_query;
use skep_tables::{LockMode, WantedLocks};

use super::lookup::{kind_of, noun};

/// Another session's temporary views hold nothing up.
fn all_views(cx: &StatementContext) -> Result<Vec<Arc<Table>>> {
    let is_seen = |view: &Table| view.session.is_none() || view.session == cx.catalog.session();
    let views = cx.catalog.all_tables()?.into_iter().filter(|view| view.query().is_some() && is_seen(view));
    Ok(views.sorted_by_key(|view| view.id).collect())
}

/// The views whose own text names the table.
fn readers_of(cx: &StatementContext, table: &Table) -> Result<Vec<Arc<Table>>> {
    let name = name_in_views(table);
    let mut views = all_views(cx)?;
    views.retain(|view| view.query().is_some_and(|query| query.reads.contains(&name)));
    Ok(views)
}

/// The other views that read any of the tables, directly or through each other. Those that do so directly come first.
pub fn views_over(cx: &StatementContext, tables: &[Arc<Table>]) -> Result<Vec<Arc<Table>>> {
    let mut others = all_views(cx)?;
    let given: HashSet<_> = tables.iter().map(|table| table.id).collect();
    others.retain(|view| !given.contains(&view.id));
    let own = tables.iter().filter(|table| table.session.is_none() || table.session == cx.catalog.session());
    let mut names: HashSet<_> = own.map(|table| name_in_views(table)).collect();
    let mut found = Vec::new();
    while !names.is_empty() {
        let reads_one = |view: &mut Arc<Table>| {
            view.query().is_some_and(|query| query.reads.iter().any(|read| names.contains(read)))
        };
        let readers = others.extract_if(.., reads_one).collect_vec();
        names = readers.iter().map(|view| name_in_views(view)).collect();
        found.extend(readers);
    }
    Ok(found)
}

/// How a message may name it to this user.
pub fn described(cx: &StatementContext, table: &Table) -> String {
    let noun = noun(kind_of(table));
    if cx.rights.sees(table) { format!("{noun} {}", table.full_name()) } else { format!("a {noun} of another user") }
}

/// `action` completes "cannot".
pub fn still_needed(cx: &StatementContext, action: &str, dependent: &Table) -> Error {
    let message = format!("cannot {action}, since {} depends on it", described(cx, dependent));
    Error::new(SqlState::DEPENDENT_OBJECTS_STILL_EXIST, message)
}

/// Asks for the locks with which CASCADE drops these views. It drops none that the user could not drop by name.
pub fn want_to_drop(cx: &StatementContext, views: &[Arc<Table>], wanted: &mut WantedLocks) -> Result<()> {
    for view in views {
        if !cx.rights.owns(view) {
            let message = format!(
                "permission denied: CASCADE would drop {}, which {} does not own",
                described(cx, view),
                cx.user()
            );
            return Err(Error::new(SqlState::INSUFFICIENT_PRIVILEGE, message)
                .with_hint("Its owner or an administrator can drop it."));
        }
        wanted.add_table(view, LockMode::Exclusive);
    }
    Ok(())
}

pub fn drop_views(cx: &StatementContext, views: &[Arc<Table>]) -> Result<()> {
    for view in views {
        cx.notify(Notice::new(format!("drop cascades to {}", described(cx, view))));
        cx.work.changes().drop_table(view)?;
    }
    Ok(())
}

/// A view in the postgres dialect reads a table under whatever name. One in HiveQL reads whatever has the name.
pub fn followers_of(cx: &StatementContext, table: &Table) -> Result<Vec<Arc<Table>>> {
    let mut views = readers_of(cx, table)?;
    views.retain(|view| view.id != table.id && view.query().is_some_and(|query| query.dialect == Dialect::Postgres));
    Ok(views)
}

/// The caller has locked the followers.
pub fn follow_rename(cx: &StatementContext, old: &Table, new: &Table) -> Result<()> {
    let (from, to) = (name_in_views(old), name_in_views(new));
    for follower in followers_of(cx, old)? {
        let mut follower = Table::clone(&follower);
        if let TableKind::View(view) | TableKind::MaterializedView { view, .. } = &mut follower.kind {
            view.text = rename_in_query(&view.text, (&from.database, &from.name), (&to.database, &to.name))?;
            view.reads.iter_mut().filter(|read| **read == from).for_each(|read| read.clone_from(&to));
        }
        cx.work.changes().change(Change::PutTable(Arc::new(follower)));
    }
    Ok(())
}

/// The views that work now, and would fail or give other columns once the table has this definition.
pub fn broken_by(cx: &StatementContext, next: &Table) -> Result<Vec<Arc<Table>>> {
    let overlay = Arc::new(Overlay::default());
    overlay.apply(vec![Change::PutTable(Arc::new(next.clone()))]);
    let altered = cx.catalog.under(overlay);
    // A list of column aliases goes by position, so a dropped column could be replaced by its neighbour.
    let drops_column = cx.catalog.table_by_id(next.id)?.is_some_and(|old| old.columns().len() > next.columns().len());
    let meaning = |column: OutputColumn| {
        let origin = column.origin.filter(|_| drops_column);
        (column.ty, origin.and_then(|(table, index)| Some(table.all_columns().nth(index)?.name.clone())))
    };
    let output = |catalog: &Catalog, view: &Arc<Table>| {
        let rows = Analyzer::new(catalog, &cx.functions).rebuild(view).ok()?;
        Some(rows.columns.into_iter().map(meaning).collect_vec())
    };
    let mut views = readers_of(cx, next)?;
    views.retain(|view| output(&cx.catalog, view).is_some_and(|before| output(&altered, view) != Some(before)));
    cx.functions.cancel.check().map(|()| views)
}
