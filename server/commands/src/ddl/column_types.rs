//! What holds for the types of every stored column.

use std::sync::Arc;

use skep_analyzer::MAX_COLUMNS;
use skep_catalog::{Storage, Table};
use skep_common::{Column, Container, Error, HiveType, Result, SqlState, StructField, TextKind};
use skep_values::nested::{check_type_size, holds};

pub fn check_sizes(columns: &[Column]) -> Result<()> {
    if columns.len() > MAX_COLUMNS {
        let message = format!("a table can have at most {MAX_COLUMNS} columns");
        return Err(Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, message));
    }
    columns.iter().try_for_each(|column| check_type_size(&column.ty))
}

pub fn check_storable(table: &Table) -> Result<()> {
    if let Some(column) = table.all_columns().find(|column| holds(&column.ty, |ty| *ty == HiveType::Interval)) {
        return Err(Error::unsupported(format_args!("storing an interval, as column \"{}\" would,", column.name))
            .with_hint("Store its seconds, from extract(epoch FROM ...), or its text."));
    }
    if let Some(column) =
        table.all_columns().find(|column| holds(&column.ty, |ty| matches!(ty, HiveType::Reference(_))))
    {
        return Err(Error::unsupported(format_args!("storing a {}, as column \"{}\" would,", column.ty, column.name))
            .with_hint("Cast it to text or to oid."));
    }
    if let Some(column) = table.partition_columns.iter().find(|column| matches!(column.ty, HiveType::Checked(_))) {
        return Err(Error::unsupported(format_args!("a partition column of type {}", column.ty))
            .with_hint(format!("Declare \"{}\" as text.", column.name)));
    }
    Ok(())
}

/// Files hold the system catalog's oids as numbers, and its names as strings.
pub fn use_stored_types(table: &mut Table) {
    use TextKind::{ArrayFromZero, Letter, Name, Vector};
    for column in Arc::make_mut(&mut table.storage).columns.iter_mut().chain(&mut table.partition_columns) {
        column.ty = with_primitives(&column.ty, |primitive| match primitive {
            HiveType::Oid => HiveType::BigInt,
            HiveType::Checked(Name | Letter | Vector(_) | ArrayFromZero(_)) => HiveType::String,
            other => other.clone(),
        });
    }
}

/// The type as Hive is told of it, to which checked text is a string.
pub fn as_in_hive(ty: &HiveType) -> HiveType {
    with_primitives(
        ty,
        |primitive| if let HiveType::Checked(_) = primitive { HiveType::String } else { primitive.clone() },
    )
}

fn with_primitives(ty: &HiveType, replace: fn(&HiveType) -> HiveType) -> HiveType {
    let member = |ty: &HiveType| with_primitives(ty, replace);
    let field = |field: &StructField| StructField::new(field.name.clone(), member(&field.ty));
    match ty {
        HiveType::Array(element) => HiveType::array(member(element)),
        HiveType::Map(key, value) => HiveType::map(member(key), member(value)),
        HiveType::Struct(fields) => HiveType::Struct(fields.iter().map(field).collect()),
        HiveType::Union(members) => HiveType::Union(members.iter().map(member).collect()),
        primitive => replace(primitive),
    }
}

/// An Avro schema has only strings where the `declared` columns have checked text.
pub fn keep_checks(storage: &mut Storage, declared: &[Column]) {
    if storage.format.container() == Some(Container::Avro) {
        let pairs = storage.columns.iter_mut().zip(declared);
        for (column, declared) in
            pairs.filter(|(column, declared)| column.name == declared.name && column.ty == as_in_hive(&declared.ty))
        {
            column.ty = declared.ty.clone();
        }
    }
}

/// As in Hive, only Parquet keeps the capitals in the names of a struct's fields.
pub fn spell_fields(storage: &mut Storage) {
    if storage.format.container() != Some(Container::Parquet) {
        storage.columns.iter_mut().for_each(|column| column.ty = in_lower_case(&column.ty));
    }
}

fn in_lower_case(ty: &HiveType) -> HiveType {
    let field = |field: &StructField| StructField::new(field.name.to_lowercase(), in_lower_case(&field.ty));
    match ty {
        HiveType::Array(element) => HiveType::array(in_lower_case(element)),
        HiveType::Map(key, value) => HiveType::map(in_lower_case(key), in_lower_case(value)),
        HiveType::Struct(fields) => HiveType::Struct(fields.iter().map(field).collect()),
        HiveType::Union(members) => HiveType::Union(members.iter().map(in_lower_case).collect()),
        primitive => primitive.clone(),
    }
}
