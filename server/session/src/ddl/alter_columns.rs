//! ADD, CHANGE, REPLACE and UPDATE COLUMNS. No file is rewritten.

use std::sync::Arc;

use itertools::Itertools;
use skep_catalog::{Column, Container, Partition, Storage};
use skep_common::{Error, HiveType, Result, SqlState};
use skep_syntax::ast::{AlterRelation, Change, ColumnChange, ColumnPosition};

use super::alter::Draft;
use super::create::{column_of, settle_columns};
use super::lookup::{column_index, repeated_column};
use super::{column_types, constraints};
use crate::StatementContext;

pub fn edit(cx: &StatementContext, draft: &mut Draft, alter: &AlterRelation) -> Result<()> {
    let (added_constraints, cascade) = match &alter.change {
        Change::AddColumns { constraints, cascade, .. } | Change::ReplaceColumns { constraints, cascade, .. } => {
            (&constraints[..], *cascade)
        }
        Change::ChangeColumn(change) => (&change.constraints[..], change.cascade),
        other => (&[][..], matches!(other, Change::UpdateColumns { cascade: true })),
    };
    if alter.partition.is_some() {
        for partition in &mut draft.partitions {
            let mut storage = Storage::clone(&partition.storage);
            change_columns(cx, &mut storage, &alter.change, false)?;
            column_types::spell_fields(&mut storage);
            column_types::check_sizes(&storage.columns)?;
            partition.storage = Arc::new(storage);
        }
        return Ok(());
    }
    let table = &mut draft.table;
    change_columns(cx, Arc::make_mut(&mut table.storage), &alter.change, true)?;
    settle_columns(cx, table)?;
    if let Change::ChangeColumn(change) = &alter.change {
        table
            .constraints
            .iter_mut()
            .flat_map(|constraint| &mut constraint.columns)
            .for_each(|name| rename(name, change));
    }
    constraints::follow_columns(cx, table)?;
    added_constraints.iter().try_for_each(|constraint| constraints::add(cx, table, constraint))?;
    if cascade {
        let follow = |old: &Arc<Partition>| {
            let storage = Storage { columns: table.columns().to_vec(), ..Storage::clone(&old.storage) };
            Partition { storage: Arc::new(storage), ..Partition::clone(old) }
        };
        draft.partitions = cx.catalog.partitions(table.id)?.values().map(follow).collect();
    }
    Ok(())
}

fn rename(name: &mut String, change: &ColumnChange) {
    if *name == change.old_name.name {
        name.clone_from(&change.column.name.name);
    }
}

fn change_columns(cx: &StatementContext, storage: &mut Storage, change: &Change, is_table: bool) -> Result<()> {
    let old = storage.columns.clone();
    let guards_orc = cx.settings().storage.guard_orc_evolution && storage.format.container() == Some(Container::Orc);
    let misreads_orc = |what: &str| {
        Error::new(SqlState::INVALID_TABLE_DEFINITION, format!("{what} would make the table's ORC files read wrongly"))
            .with_detail("Their columns are matched by position.")
            .with_hint("Copy the rows to a new table, or SET hive.exec.schema.evolution=false.")
    };
    match change {
        Change::AddColumns { columns, .. } => storage.columns.extend(columns.iter().map(column_of)),
        Change::ReplaceColumns { columns, .. } if guards_orc && columns.len() < old.len() => {
            return Err(misreads_orc("dropping columns"));
        }
        Change::ReplaceColumns { columns, .. } => storage.columns = columns.iter().map(column_of).collect(),
        Change::ChangeColumn(change) => {
            let index = column_index(&old, &change.old_name, "data column")?;
            let mut column = column_of(&change.column);
            column.comment = column.comment.or(storage.columns.remove(index).comment);
            let position = match &change.position {
                None => index,
                Some(ColumnPosition::First) => 0,
                Some(ColumnPosition::After(name)) => column_index(&storage.columns, name, "other data column")? + 1,
            };
            if guards_orc && position != index {
                return Err(misreads_orc("moving a column"));
            }
            storage.columns.insert(position, column);
            layout_columns(storage).for_each(|name| rename(name, change));
        }
        _ => {}
    }
    let names = storage.columns.iter().map(|column| column.name.clone()).collect_vec();
    if let Some(name) = names.iter().duplicates().next() {
        return Err(repeated_column(name));
    }
    if let Some(name) = layout_columns(storage).find(|name| is_table && !names.contains(name)) {
        let message = format!("the table is bucketed, sorted or skewed by column \"{name}\"");
        return Err(Error::new(SqlState::DEPENDENT_OBJECTS_STILL_EXIST, message)
            .with_hint("First ALTER TABLE ... NOT CLUSTERED or NOT SKEWED."));
    }
    let by_name = matches!(storage.format.container(), Some(Container::Parquet | Container::Avro));
    match is_table && cx.settings().storage.refuse_lossy_type_changes {
        true => refuse_lossy_changes(&old, &storage.columns, by_name),
        false => Ok(()),
    }
}

fn layout_columns(storage: &mut Storage) -> impl Iterator<Item = &mut String> {
    let layout = &mut storage.layout;
    let bucketed = layout.bucketing.iter_mut().flat_map(|bucketing| &mut bucketing.columns);
    bucketed
        .chain(layout.sort.iter_mut().map(|key| &mut key.name))
        .chain(layout.skew.iter_mut().flat_map(|skew| &mut skew.columns))
}

fn refuse_lossy_changes(old: &[Column], new: &[Column], by_name: bool) -> Result<()> {
    for (position, column) in new.iter().enumerate() {
        let stored = if by_name { old.iter().find(|old| old.name == column.name) } else { old.get(position) };
        if let Some(stored) = stored.filter(|stored| !can_hold(&column.ty, &stored.ty)) {
            let message =
                format!("column \"{}\" of type {} cannot hold the stored {} values", column.name, column.ty, stored.ty);
            return Err(Error::new(SqlState::DATATYPE_MISMATCH, message)
                .with_hint("To read what does not convert as NULL, SET hive.metastore.disallow.incompatible.col.type.changes=false."));
        }
    }
    Ok(())
}

/// The changes of type that Hive's metastore takes to be safe.
fn can_hold(new: &HiveType, old: &HiveType) -> bool {
    use HiveType::{BigInt, Decimal, Double, Float, Int, SmallInt, TinyInt};
    let rank = |ty: &HiveType| {
        [TinyInt, SmallInt, Int, BigInt, Decimal { precision: 0, scale: 0 }, Float, Double]
            .iter()
            .position(|known| same_kind(known, ty))
    };
    match (rank(old), rank(new)) {
        (Some(old), Some(new)) => old <= new,
        _ if new.is_text() => old.is_text() || old.is_numeric() || old.is_datetime(),
        _ => same_kind(old, new) || old.is_text() && *new == Double,
    }
}

fn same_kind(left: &HiveType, right: &HiveType) -> bool {
    std::mem::discriminant(left) == std::mem::discriminant(right)
}
