//! What holds for the types of every stored column.

use skep_analyzer::MAX_COLUMNS;
use skep_catalog::{Storage, Table};
use skep_common::{Column, Container, Error, HiveType, Result, SqlState, StructField};
use skep_values::nested::{check_type_size, members_of};

pub fn check_sizes(columns: &[Column]) -> Result<()> {
    if columns.len() > MAX_COLUMNS {
        let message = format!("a table can have at most {MAX_COLUMNS} columns");
        return Err(Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, message));
    }
    columns.iter().try_for_each(|column| check_type_size(&column.ty))
}

pub fn check_storable(table: &Table) -> Result<()> {
    if let Some(column) = table.all_columns().find(|column| holds_interval(&column.ty)) {
        return Err(Error::unsupported(format_args!("storing an interval, as column \"{}\" would,", column.name))
            .with_hint("Store its seconds, from extract(epoch FROM ...), or its text."));
    }
    if let Some(column) = table.partition_columns.iter().find(|column| matches!(column.ty, HiveType::Checked(_))) {
        return Err(Error::unsupported(format_args!("a partition column of type {}", column.ty))
            .with_hint(format!("Declare \"{}\" as text.", column.name)));
    }
    Ok(())
}

fn holds_interval(ty: &HiveType) -> bool {
    *ty == HiveType::Interval || members_of(ty).into_iter().any(holds_interval)
}

/// The type as Hive is told of it, to which checked text is a string.
pub fn as_in_hive(ty: &HiveType) -> HiveType {
    let field = |field: &StructField| StructField::new(field.name.clone(), as_in_hive(&field.ty));
    match ty {
        HiveType::Checked(_) => HiveType::String,
        HiveType::Array(element) => HiveType::array(as_in_hive(element)),
        HiveType::Map(key, value) => HiveType::map(as_in_hive(key), as_in_hive(value)),
        HiveType::Struct(fields) => HiveType::Struct(fields.iter().map(field).collect()),
        HiveType::Union(members) => HiveType::Union(members.iter().map(as_in_hive).collect()),
        primitive => primitive.clone(),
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
