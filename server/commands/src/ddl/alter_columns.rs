//! ADD, CHANGE, REPLACE and UPDATE COLUMNS. No file is rewritten.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use skep_catalog::{Partition, Storage, Table};
use skep_common::{Column, Container, Error, HiveType, Result, SerDe, SqlState};
use skep_engine::StatementContext;
use skep_syntax::ast::{AlterRelation, Change, ColumnChange, ColumnPosition};
use skep_values::nested::members_of;

use super::alter::Draft;
use super::create::{column_of, settle_columns};
use super::lookup::{column_index, repeated_column};
use super::{column_types, constraints, drop_column};

pub fn edit(cx: &StatementContext, draft: &mut Draft, alter: &AlterRelation) -> Result<()> {
    let old = draft.table.columns().to_vec();
    edit_draft(cx, draft, alter)?;
    drop_column::refuse_revival(cx, &mut draft.table, &old)?;
    refuse_other_encodings(cx, draft)
}

fn edit_draft(cx: &StatementContext, draft: &mut Draft, alter: &AlterRelation) -> Result<()> {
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
    if let Some(name) = storage.columns.iter().map(|column| &column.name).duplicates().next() {
        return Err(repeated_column(name));
    }
    if !is_table {
        return Ok(());
    }
    check_layout_columns(storage)?;
    let by_name = matches!(storage.format.container(), Some(Container::Parquet | Container::Avro));
    if cx.settings().storage.refuse_lossy_type_changes {
        refuse_lossy_changes(&old, &storage.columns, by_name)?;
    }
    Ok(())
}

/// Fails if the layout names a column that is gone.
pub(super) fn check_layout_columns(storage: &mut Storage) -> Result<()> {
    let names = storage.columns.iter().map(|column| column.name.clone()).collect_vec();
    let Some(name) = layout_columns(storage).find(|name| !names.contains(name)) else { return Ok(()) };
    let message = format!("the table is bucketed, sorted or skewed by column \"{name}\"");
    Err(Error::new(SqlState::DEPENDENT_OBJECTS_STILL_EXIST, message)
        .with_hint("First ALTER TABLE ... NOT CLUSTERED or NOT SKEWED."))
}

/// The name and present storage of each partition that has a file, among those `named` or all. An unpartitioned
/// table is one partition with no name.
pub(super) fn stored_partitions(
    cx: &StatementContext,
    table: &Table,
    named: Option<Vec<&str>>,
) -> Result<Vec<(String, Arc<Storage>)>> {
    let Some(table) = cx.catalog.table_by_id(table.id)? else { return Ok(Vec::new()) };
    let all = cx.catalog.partitions(table.id)?;
    let names = named.unwrap_or_else(|| all.keys().map(String::as_str).collect());
    let files = cx.snapshotter().of_partitions(&table, names)?.files;
    let partitions = files.iter().map(|file| &file.partition).dedup_by(|left, right| left.name == right.name);
    Ok(partitions.map(|partition| (partition.name.clone(), partition.storage.clone())).collect())
}

/// LazyBinary's bytes do not say what type they have, so files would be misread as another.
fn refuse_other_encodings(cx: &StatementContext, draft: &Draft) -> Result<()> {
    let whole = (!draft.table.is_partitioned()).then_some(("", &draft.table.storage));
    let partitions = draft.partitions.iter().map(|partition| (partition.name.as_str(), &partition.storage));
    let is_binary = |storage: &Storage| {
        matches!(SerDe::of_class(&storage.format.serde), Some(SerDe::LazyBinary | SerDe::ColumnarBinary))
    };
    let changed: HashMap<_, _> = partitions.chain(whole).filter(|(_, storage)| is_binary(storage)).collect();
    if changed.is_empty() {
        return Ok(());
    }
    for (name, old) in stored_partitions(cx, &draft.table, Some(changed.keys().copied().collect()))? {
        let mut pairs = old.columns.iter().zip(&changed[name.as_str()].columns);
        if let Some((old, new)) = pairs.find(|(old, new)| !is_encoded_alike(&old.ty, &new.ty)) {
            let message =
                format!("column \"{}\" of type {} would misread the stored {} values", new.name, new.ty, old.ty);
            return Err(Error::new(SqlState::DATATYPE_MISMATCH, message)
                .with_detail("The table's SerDe stores each type in its own binary form, and does not say which.")
                .with_hint("Copy the rows to a new table. In a partitioned table, leave out CASCADE: old partitions are then converted as they are read."));
        }
    }
    Ok(())
}

fn is_encoded_alike(old: &HiveType, new: &HiveType) -> bool {
    match (old, new) {
        (HiveType::Int, HiveType::BigInt) => true,
        _ if old.is_text() => new.is_text(),
        _ => {
            same_kind(old, new)
                && members_of(old).into_iter().zip(members_of(new)).all(|(old, new)| is_encoded_alike(old, new))
        }
    }
}

pub(super) fn layout_columns(storage: &mut Storage) -> impl Iterator<Item = &mut String> {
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
