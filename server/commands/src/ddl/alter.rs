//! ALTER TABLE, VIEW and MATERIALIZED VIEW.

use std::sync::Arc;

use skep_catalog::{Change as Edit, Constraint, ConstraintKind, Partition, Table, TableKind};
use skep_common::{Error, Notice, Result, SqlState};
use skep_engine::{Outcome, StatementContext};
use skep_syntax::ast::{AlterRelation, Change, IcebergChange, Ident, RelationKind, Reshape};
use skep_tables::{LockKey, LockMode, WantedLocks};

use super::create::{column_of, set_properties, settle_columns};
use super::folders::locate;
use super::lookup::{self, column_index, noun};
use super::{
    alter_columns, alter_storage, constraints, drop_column, iceberg, layout, partitions, rename, reshape, spec, view,
};
use crate::dml;

/// A table and some of its partitions as they will be.
pub(super) struct Draft {
    pub table: Table,
    pub partitions: Vec<Partition>,
}

pub async fn alter(cx: &StatementContext, alter: &AlterRelation) -> Result<Outcome> {
    if alter.if_exists && cx.find_table(&alter.name)?.is_none() {
        cx.notify(Notice::new(format!("{} \"{}\" does not exist, skipping", noun(alter.kind), alter.name)));
    } else {
        run(cx, alter).await.map_err(|error| error.at(alter.span))?;
    }
    Ok(Outcome::done(match alter.kind {
        RelationKind::Table => "ALTER TABLE",
        RelationKind::View => "ALTER VIEW",
        RelationKind::MaterializedView => "ALTER MATERIALIZED VIEW",
    }))
}

async fn run(cx: &StatementContext, alter: &AlterRelation) -> Result<()> {
    if let Change::ExchangePartition { partition, source } = &alter.change {
        return rename::exchange(cx, &alter.name, source, partition).await;
    }
    let table = cx.work.look_up_and_lock(|wanted| look_up(cx, alter, wanted)).await?;
    if !(alter.kind == RelationKind::Table && is_shared_with_tables(&alter.change, &table)) {
        lookup::require_kind(&table, alter.kind, &alter.name)?;
    }
    if let Some(to) = rename::new_name(cx, &table, &alter.change)? {
        return rename::rename_table(cx, &table, &alter.name, &to);
    }
    let spec = alter.partition.as_ref();
    match (&alter.change, &table.kind) {
        (Change::Iceberg(IcebergChange::Convert), _) => iceberg::convert(cx, &table, &alter.name.name).await,
        (change, _) if table.is_iceberg() && !is_the_catalogs(change) => iceberg::alter(cx, &table, alter).await,
        (Change::Iceberg(_), _) => {
            let message = format!("\"{}\" is not an Iceberg table", alter.name);
            Err(Error::new(SqlState::WRONG_OBJECT_TYPE, message)
                .with_hint("ALTER TABLE ... CONVERT TO ICEBERG makes it one."))
        }
        (Change::Reshape(change), _) => reshape::reshape(cx, &table, change).await,
        (Change::RenamePartition(to), _) => rename::rename_partition(cx, &table, spec, to),
        (Change::AddPartitions { partitions, if_not_exists }, _) => {
            partitions::add(cx, &table, partitions, *if_not_exists)
        }
        (Change::DropPartitions { filters, if_exists, purge }, _) => {
            if *purge {
                cx.work.changes().forgo_undo(table.id);
            }
            partitions::drop(cx, &table, filters, *if_exists)
        }
        (Change::Concatenate | Change::Compact { .. }, _) => dml::compact(cx, &table, spec).await,
        (Change::Rebuild, TableKind::MaterializedView { .. }) => {
            super::materialized_view::rebuild(cx, &table, &alter.name).await
        }
        (Change::Archive | Change::Unarchive, _) => {
            Err(Error::unsupported("a Hadoop archive")
                .with_hint("To have fewer files, use ALTER TABLE ... CONCATENATE."))
        }
        _ => {
            let partitions = if spec.is_some() { spec::existing(cx, &table, spec)? } else { Vec::new() };
            let mut draft = Draft {
                table: Table::clone(&table),
                partitions: partitions.iter().map(|old| Partition::clone(old)).collect(),
            };
            edit(cx, &mut draft, alter)?;
            // What happens in the old folder from now on is not in the table's history.
            if matches!(alter.change, Change::SetLocation(_)) {
                cx.work.changes().forgo_undo(table.id);
            }
            store_draft(cx, &table, draft)
        }
    }
}

/// Whether only skep's catalog keeps what it changes, even for an Iceberg table.
fn is_the_catalogs(change: &Change) -> bool {
    matches!(
        change,
        Change::SetOwner(_)
            | Change::AddConstraint(_)
            | Change::DropConstraint { .. }
            | Change::RenameConstraint { .. }
            | Change::DropDefault(_)
            | Change::Touch
    )
}

/// Whether ALTER TABLE may make this change to a view. Hive lets it reach what a materialized view shares with a table,
/// and PostgreSQL the names and owner of any view.
fn is_shared_with_tables(change: &Change, view: &Table) -> bool {
    match change {
        Change::SetProperties(_) | Change::UnsetProperties { .. } => view.as_view().is_none(),
        Change::Reshape(reshape) => matches!(**reshape, Reshape::RenameColumn { .. }),
        change => change.renames() || matches!(change, Change::SetOwner(_)),
    }
}

fn look_up(cx: &StatementContext, alter: &AlterRelation, wanted: &mut WantedLocks) -> Result<Arc<Table>> {
    let table = cx.require_table(&alter.name)?;
    let only_rewrites = matches!(alter.change, Change::Concatenate | Change::Compact { .. });
    wanted.add_table(&table, if only_rewrites { LockMode::Rewrite } else { LockMode::Exclusive });
    if let Some(to) = rename::new_name(cx, &table, &alter.change)? {
        rename::want_rename(cx, &table, &to, wanted)?;
    }
    if let Change::SetOwner(owner) = &alter.change {
        wanted.add(LockKey::Principal(lookup::principal(cx, &owner.name).to_owned()), LockMode::Shared);
    }
    Ok(table)
}

fn edit(cx: &StatementContext, draft: &mut Draft, alter: &AlterRelation) -> Result<()> {
    let table = &mut draft.table;
    match &alter.change {
        Change::SetProperties(properties) => {
            iceberg::refuse_table_type(properties)?;
            set_properties(table, properties);
            settle_columns(cx, table)?;
            layout::declare(table, None, None)?;
        }
        Change::UnsetProperties { keys, if_exists } => {
            for key in keys {
                let old = if key == "comment" { table.comment.take() } else { table.properties.remove(key) };
                if old.is_none() && !if_exists && !cx.settings().storage.drop_ignores_missing {
                    return Err(Error::new(SqlState::UNDEFINED_OBJECT, format!("there is no property '{key}'"))
                        .with_hint("Add IF EXISTS."));
                }
            }
            layout::declare(table, None, None)?;
        }
        Change::SetOwner(owner) => {
            let (name, accounts) = (Ident::new(lookup::principal(cx, &owner.name), owner.name.span), cx.accounts());
            // A view with an unknown owner reads as an administrator.
            if table.query().is_some() && accounts.has_users() && !accounts.knows(&name.name) {
                let message = format!("there is no user or role \"{name}\"");
                return Err(Error::new(SqlState::UNDEFINED_OBJECT, message).at(name.span));
            }
            table.owner.clone_from(&name.name);
        }
        Change::AddConstraint(constraint) => constraints::add(cx, table, constraint)?,
        Change::DropConstraint { name, if_exists } => constraints::remove(cx, table, name, *if_exists)?,
        Change::RenameConstraint { old, new } => constraints::rename(table, old, new)?,
        Change::DropDefault(column) => {
            constraints::remove_from_column(table, column, |kind| matches!(kind, ConstraintKind::Default(_)))?
        }
        Change::DropNotNull(column) => {
            let is_its_key =
                |key: &Constraint| key.kind == ConstraintKind::PrimaryKey && key.columns.contains(&column.name);
            if table.constraints.iter().any(is_its_key) {
                let message = format!("column \"{column}\" is in the primary key");
                return Err(Error::new(SqlState::INVALID_TABLE_DEFINITION, message).at(column.span));
            }
            constraints::remove_from_column(table, column, |kind| *kind == ConstraintKind::NotNull)?
        }
        Change::PartitionColumn(definition) => {
            let index = column_index(&table.partition_columns, &definition.name, "partition column")?;
            table.partition_columns[index] = column_of(definition);
            settle_columns(cx, table)?;
        }
        Change::SetLocation(path) => match &mut draft.partitions[..] {
            [] => table.location = locate(cx, path)?,
            [partition] => partition.location = locate(cx, path)?,
            _ => {
                return Err(Error::new(
                    SqlState::SYNTAX_ERROR,
                    "SET LOCATION needs a value for every partition column",
                ));
            }
        },
        Change::SetQuery(query) => view::set_query(cx, table, query)?,
        Change::SetRewrite(enabled) => match &mut table.kind {
            TableKind::MaterializedView { rewrite_enabled, .. } => *rewrite_enabled = *enabled,
            _ => return Err(Error::unsupported(format_args!("query rewriting for a {}", noun(alter.kind)))),
        },
        // Hive runs its hooks, and changes nothing.
        Change::Touch => {}
        Change::UpdateStatistics { column, .. } => {
            column.as_ref().map(|name| column_index(table.all_columns(), name, "column")).transpose()?;
            let notice = Notice::new("statistics that are set by hand have no effect");
            cx.notify(
                notice.with_hint("skep keeps statistics for each file. ANALYZE TABLE gathers any that are missing."),
            );
        }
        Change::AddColumns { .. }
        | Change::ReplaceColumns { .. }
        | Change::ChangeColumn(_)
        | Change::UpdateColumns { .. } => {
            alter_columns::edit(cx, draft, alter)?;
        }
        Change::DropColumn { name, if_exists } => drop_column::edit(cx, draft, name, *if_exists)?,
        change => alter_storage::edit(cx, draft, change, alter.partition.is_some())?,
    }
    Ok(())
}

/// Stores the draft, and forgets the statistics and layout checks of files that would now be read differently.
pub(super) fn store_draft(cx: &StatementContext, old: &Table, Draft { table, partitions }: Draft) -> Result<()> {
    let moved_or_recoded =
        !table.is_partitioned() && (old.location != table.location || old.storage.format != table.storage.format);
    let is_extended = table.columns().len() >= old.columns().len()
        && old.columns().iter().zip(table.columns()).all(|(old, new)| (&old.name, &old.ty) == (&new.name, &new.ty));
    let reads_differently = moved_or_recoded || !is_extended || old.properties != table.properties;
    let mut changes = cx.work.changes();
    if reads_differently {
        changes.change(Edit::ForgetFiles { table: table.id, partition: None });
    }
    let known = cx.catalog.partitions(table.id)?;
    for partition in partitions {
        let same = |old: &Arc<Partition>| {
            (&old.location, &old.storage.format, &old.storage.columns)
                == (&partition.location, &partition.storage.format, &partition.storage.columns)
        };
        if !known.get(&partition.name).is_some_and(same) {
            changes.change(Edit::ForgetFiles { table: table.id, partition: Some(partition.name.clone()) });
        }
        changes.change(Edit::PutPartition(table.id, Arc::new(partition)));
    }
    changes.change(Edit::PutTable(Arc::new(table)));
    Ok(())
}
