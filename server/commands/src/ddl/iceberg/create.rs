//! CREATE TABLE ... STORED BY ICEBERG, which makes a table or opens one that is there.

use std::sync::Arc;

use itertools::Itertools;
use skep_analyzer::QueryPlan;
use skep_catalog::{Change, Storage, Table, TableKind};
use skep_common::{Column, Error, Notice, Properties, Result, SqlState};
use skep_engine::StatementContext;
use skep_syntax::ast::{CreateTable, FileFormat, Partitioning, RowFormat, Side};
use skep_tables::iceberg::{self, NewTable, Organization, PartitionTerm, Transform};
use skep_tables::{Replace, WriteTarget, check_format};

use super::properties::{names_iceberg, take_for_metadata};
use super::{partition_terms, sort_terms};
use crate::ddl::create::lock_new_table;
use crate::ddl::folders::{self, location_for};
use crate::ddl::{column_types, constraints, lookup};
use crate::dml;

const HANDLER: &str = "org.apache.iceberg.mr.hive.HiveIcebergStorageHandler";
const FILE_FORMAT: &str = "write.format.default";

/// `model` is the table after LIKE.
pub(in crate::ddl) fn is_wanted(create: &CreateTable, model: Option<&Table>) -> Result<bool> {
    let is_wanted = names_iceberg(&create.properties)
        || match &create.storage.file_format {
            Some(FileFormat::Handler { class, .. }) => {
                class.value.eq_ignore_ascii_case("iceberg") || class.value == HANDLER
            }
            Some(_) => false,
            None => model.is_some_and(Table::is_iceberg),
        };
    if !is_wanted && (matches!(create.partitioning, Some(Partitioning::Spec(_))) || !create.write_order.is_empty()) {
        let message = "only an Iceberg table takes PARTITIONED BY SPEC and WRITE ORDERED BY";
        return Err(Error::new(SqlState::INVALID_TABLE_DEFINITION, message).with_hint("Add STORED BY ICEBERG."));
    }
    Ok(is_wanted)
}

/// `table` has the columns and properties that the statement gives it, and `rows` come with their columns' names.
/// Gives the number of rows.
pub(in crate::ddl) async fn create(
    cx: &StatementContext,
    create: &CreateTable,
    mut table: Table,
    model: Option<&Table>,
    rows: Option<(QueryPlan, Vec<String>)>,
) -> Result<u64> {
    refuse_other_clauses(create, &table)?;
    let organization = organization_of(create, &mut table, model)?;
    let mut properties = take_for_metadata(&mut table);
    if let Some(FileFormat::Handler { stored_as: Some(format), .. } | FileFormat::Named(format)) =
        &create.storage.file_format
    {
        properties.insert(FILE_FORMAT.into(), format.name.clone());
    }
    if let Some(FileFormat::Handler { properties: more, .. }) = &create.storage.file_format {
        properties.extend(more.iter().filter(|(key, _)| key.starts_with("write.")).cloned());
    }
    table.properties.insert(Table::TABLE_TYPE.into(), "ICEBERG".into());
    if locate(cx, create, &mut table)? {
        if rows.is_some() {
            let message = "CREATE TABLE AS cannot fill an Iceberg table that exists already";
            return Err(Error::new(SqlState::OBJECT_IN_USE, message).with_hint("Give another LOCATION."));
        }
        return open(cx, create, table, &organization, &properties).await.map(|()| 0);
    }
    check_columns(cx, &mut table)?;
    create.constraints.iter().try_for_each(|constraint| constraints::add(cx, &mut table, constraint))?;
    let new = NewTable::new(cx.view(), table, &organization, &properties)?;
    let definition = new.definition()?;
    check_format(&definition, &definition.storage, &cx.storage)?;
    let target = WriteTarget::replacing(cx.view(), definition.clone(), &cx.storage)?;
    let files = match rows {
        Some((rows, names)) => {
            dml::write_files(cx, rows.in_table_order(&definition, &names, &cx.functions)?, &target).await?
        }
        None => Vec::new(),
    };
    if !lock_new_table(cx, new.table(), &create.name, create.if_not_exists).await? {
        return Ok(0);
    }
    let count = files.iter().map(|file| file.rows).sum();
    let mut changes = cx.work.changes();
    if !cx.catalog.is_attached(new.table()) {
        changes.change(Change::PutTable(new.table().clone()));
    }
    changes.iceberg().create(new)?;
    changes.iceberg().add_files(&target, files, Replace::Nothing).map(|()| count)
}

fn refuse_other_clauses(create: &CreateTable, table: &Table) -> Result<()> {
    let refuse = |what: &str| Error::unsupported(format_args!("{what} for an Iceberg table"));
    if let Some(buckets) = &create.buckets {
        let hint = "Write PARTITIONED BY SPEC (bucket(8, column)) WRITE ORDERED BY column.";
        return Err(refuse("CLUSTERED BY").at(buckets.span).with_hint(hint));
    }
    if let Some(skew) = &create.skew {
        return Err(refuse("SKEWED BY").at(skew.span));
    }
    // Hive's SHOW CREATE TABLE names Iceberg's own SerDe.
    let is_own_serde =
        |format: &_| matches!(format, RowFormat::Serde { class, .. } if class.value.contains("HiveIceberg"));
    if create.storage.row_format.as_ref().is_some_and(|format| !is_own_serde(format)) {
        return Err(refuse("ROW FORMAT"));
    }
    if matches!(create.storage.file_format, Some(FileFormat::Classes { .. })) {
        return Err(refuse("INPUTFORMAT"));
    }
    if create.temporary {
        return Err(refuse("TEMPORARY"));
    }
    match table.properties.get(Table::ICEBERG_CATALOG).filter(|_| !table.is_found_by_location()) {
        Some(name) => Err(Error::unsupported(format_args!("the Iceberg catalog '{name}'")).with_hint(
            "Start skep with --metastore or --iceberg-catalog, which shows that catalog's tables by their names.",
        )),
        None => Ok(()),
    }
}

/// A column in plain PARTITIONED BY becomes one of the table's last, and a partition field.
pub(super) fn identity_terms(table: &mut Table) -> Vec<PartitionTerm> {
    let partition_columns = std::mem::take(&mut table.partition_columns);
    let term = |column: &Column| PartitionTerm { column: column.name.clone(), transform: Transform::Identity };
    let terms = partition_columns.iter().map(term).collect();
    let columns = [table.columns(), &partition_columns].concat();
    table.storage = Arc::new(Storage { columns, ..Storage::default() });
    terms
}

fn organization_of(create: &CreateTable, table: &mut Table, model: Option<&Table>) -> Result<Organization> {
    let mut organization = model.map(Organization::of).transpose()?.flatten().unwrap_or_default();
    organization.partitioning.extend(identity_terms(table));
    if let Some(Partitioning::Spec(fields)) = &create.partitioning {
        organization.partitioning = partition_terms(fields);
    }
    if !create.write_order.is_empty() {
        organization.order = sort_terms(&create.write_order);
    }
    Ok(organization)
}

/// Gives the table its location, and tells whether an Iceberg table is there.
fn locate(cx: &StatementContext, create: &CreateTable, table: &mut Table) -> Result<bool> {
    if let Some(text) = table.properties.remove(Table::METADATA_LOCATION).filter(|_| !table.is_found_by_location()) {
        let (file, folder) = iceberg::locate_metadata(cx.paths(), &cx.whole_path(&text, Side::Cluster)?)?;
        table.location = create.location.as_ref().map_or(Ok(folder), |path| folders::locate(cx, path))?;
        table.properties.insert(Table::METADATA_LOCATION.into(), file.0);
        // Its own catalog would not see skep's commits, and may delete their files as orphans.
        table.properties.entry(Table::READ_ONLY.into()).or_insert_with(|| "true".into());
        return Ok(true);
    }
    table.location = location_for(cx, table, &create.name.name, create.location.as_ref())?;
    let is_there = iceberg::has_metadata(cx.paths(), &table.location)?;
    if is_there || table.columns().is_empty() && table.kind == TableKind::External {
        table.properties.insert(Table::ICEBERG_CATALOG.into(), Table::BY_LOCATION.into());
        return Ok(true);
    }
    if table.is_found_by_location() {
        table.attached = None;
    }
    Ok(false)
}

/// What the statement says of the table must be true of it.
async fn open(
    cx: &StatementContext,
    create: &CreateTable,
    mut table: Table,
    organization: &Organization,
    properties: &Properties,
) -> Result<()> {
    table.attached = None;
    let found = iceberg::description(cx.view(), &Arc::new(table.clone()))?;
    let shape = |table: &Table| {
        table.columns().iter().map(|it| (it.name.clone(), it.ty.to_string().to_lowercase())).collect::<Vec<_>>()
    };
    let own = Organization::of(&found)?.unwrap_or_default();
    let is_set = |(key, value): &(&String, &String)| {
        found.properties.get(*key).is_some_and(|own| own.eq_ignore_ascii_case(value))
            || *key == FILE_FORMAT
                && found.storage.format.container().is_some_and(|own| own.name().eq_ignore_ascii_case(value))
    };
    let difference = if !table.columns().is_empty() && shape(&table) != shape(&found) {
        Some("other columns".to_owned())
    } else if !organization.partitioning.is_empty() && organization.partitioning != own.partitioning {
        Some("another partition spec".to_owned())
    } else if !organization.order.is_empty() && organization.order != own.order {
        Some("another sort order".to_owned())
    } else {
        properties.iter().find(|property| !is_set(property)).map(|(key, _)| format!("another '{key}'"))
    };
    if let Some(difference) = difference {
        let message = format!("the Iceberg table in \"{}\" has {difference}", cx.paths().resolve(&table.location));
        return Err(Error::new(SqlState::INVALID_TABLE_DEFINITION, message)
            .with_hint("To open it, give only its name and where it is. ALTER TABLE can then change it."));
    }
    table.storage = found.storage.clone();
    create.constraints.iter().try_for_each(|constraint| constraints::add(cx, &mut table, constraint))?;
    let table = Arc::new(table);
    if lock_new_table(cx, &table, &create.name, create.if_not_exists).await? {
        cx.work.changes().change(Change::PutTable(table));
    }
    Ok(())
}

pub(super) fn check_columns(cx: &StatementContext, table: &mut Table) -> Result<()> {
    column_types::use_stored_types(table);
    column_types::check_sizes(table.columns())?;
    if table.columns().is_empty() {
        return Err(Error::new(SqlState::INVALID_TABLE_DEFINITION, "a new table needs a column"));
    }
    if let Some(name) = table.columns().iter().map(|column| &column.name).duplicates().next() {
        return Err(lookup::repeated_column(name));
    }
    table.columns().iter().try_for_each(|column| notify_of_wider_type(cx, column))
}

pub(super) fn notify_of_wider_type(cx: &StatementContext, column: &Column) -> Result<()> {
    let stored = iceberg::stored_type(&column.ty)
        .map_err(|error| error.with_detail(format!("It is column \"{}\".", column.name)))?;
    if stored != column.ty {
        cx.notify(Notice::new(format!("column \"{}\" is {stored}, since Iceberg has no {}", column.name, column.ty)));
    }
    Ok(())
}
