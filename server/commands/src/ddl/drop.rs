//! DROP TABLE, VIEW and MATERIALIZED VIEW.

use std::sync::Arc;

use itertools::Itertools;
use skep_catalog::Table;
use skep_common::{Dialect, Notice, Result, SqlState};
use skep_engine::{Outcome, StatementContext};
use skep_syntax::ast::{Dependents, DropRelation, ObjectName, RelationKind};
use skep_tables::{LockMode, WantedLocks};

use super::lookup::{self, noun};
use super::{constraints, dependents};

pub async fn drop_relations(cx: &StatementContext, drop: &DropRelation) -> Result<Outcome> {
    let on_dependents = drop.dependents.or((cx.dialect() == Dialect::Postgres).then_some(Dependents::Restrict));
    let look_up = |wanted: &mut WantedLocks| {
        let mut skipped = Vec::new();
        let found: Vec<_> =
            drop.names.iter().map(|name| find(cx, drop, name, &mut skipped)).flatten_ok().try_collect()?;
        let tables = found.into_iter().unique_by(|table| table.id).collect_vec();
        let views = if on_dependents.is_some() { dependents::views_over(cx, &tables)? } else { Vec::new() };
        let children = constraints::children(cx, &tables)?;
        if let Some(dependent) =
            views.iter().chain(&children).next().filter(|_| on_dependents == Some(Dependents::Restrict))
        {
            let action = format!("drop {} {}", noun(drop.kind), drop.names.iter().join(", "));
            return Err(dependents::still_needed(cx, &action, dependent)
                .at(drop.names[0].span())
                .with_hint("Add CASCADE to drop the views and foreign keys that depend on it."));
        }
        dependents::want_to_drop(cx, &views, wanted)?;
        tables.iter().chain(&children).for_each(|table| wanted.add_table(table, LockMode::Exclusive));
        Ok((tables, views, skipped))
    };
    let (tables, views, skipped) = cx.work.look_up_and_lock(look_up).await?;
    skipped.into_iter().for_each(|why| cx.notify(Notice::new(format!("{why}, skipping"))));
    constraints::update_references(cx, &tables, None)?;
    dependents::drop_views(cx, &views)?;
    for table in &tables {
        cx.work.changes().drop_table(table)?;
        if drop.purge {
            cx.work.changes().forgo_undo(table.id);
        }
    }
    Ok(Outcome::done(match drop.kind {
        RelationKind::Table => "DROP TABLE",
        RelationKind::View => "DROP VIEW",
        RelationKind::MaterializedView => "DROP MATERIALIZED VIEW",
    }))
}

/// `None` if the statement passes over the name, and then `skipped` gets the reason.
fn find(
    cx: &StatementContext,
    drop: &DropRelation,
    name: &ObjectName,
    skipped: &mut Vec<String>,
) -> Result<Option<Arc<Table>>> {
    let is_hive = cx.dialect() == Dialect::Hive;
    let may_be_missing = drop.if_exists || is_hive && cx.settings().storage.drop_ignores_missing;
    match cx.require_table(name).and_then(|table| lookup::require_kind(&table, drop.kind, name).map(|()| table)) {
        Ok(table) => return Ok(Some(table)),
        Err(error) if lookup::is_missing(&error) && may_be_missing => {
            skipped.push(format!("{} \"{name}\" does not exist", noun(drop.kind)));
        }
        Err(error) if error.state() == SqlState::WRONG_OBJECT_TYPE && drop.if_exists && is_hive => {
            skipped.push(error.to_string())
        }
        Err(error) => return Err(error),
    }
    Ok(None)
}
