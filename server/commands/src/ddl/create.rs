//! CREATE TABLE in all its forms.

use std::sync::Arc;

use itertools::Itertools;
use skep_analyzer::{OutputColumn, QueryPlan};
use skep_catalog::{Change, Storage, Table, TableKind, seconds_since_epoch};
use skep_common::{Column, Dialect, Error, HiveType, Notice, Result, SqlState};
use skep_engine::{Outcome, StatementContext};
use skep_syntax::ast::{
    self, ColumnDefinition, ColumnDetail, CopiedColumns, CreateTable, Ident, ObjectName, Partitioning,
};
use skep_tables::iceberg::description;
use skep_tables::{LockKey, LockMode, NewFile, Replace, WriteTarget, check_format};

use super::folders::{folder_name, location_for};
use super::format::{default_format, format_of, named};
use super::lookup::{self, column_index, noun, repeated_column};
use super::temporary::{new_temporary_table, set_on_commit};
use super::{column_types, constraints, iceberg, layout, like_file};
use crate::dml;

pub async fn create_table(cx: &StatementContext, create: &CreateTable) -> Result<Outcome> {
    let mut table =
        if create.temporary { new_temporary_table(cx, &create.name)? } else { new_table(cx, &create.name)? };
    table.kind = if create.external { TableKind::External } else { TableKind::Managed };

    if is_taken(cx, &table, &create.name, create.if_not_exists)? {
        return Ok(Outcome::done("CREATE TABLE"));
    }
    let ast::Storage { row_format, file_format } = &create.storage;
    let names_storage = row_format.is_some() || file_format.is_some() || create.location.is_some() || create.external;
    // PostgreSQL's clients expect a table to hold any string, which delimited text does not.
    let format =
        if create.is_postgres_style && !names_storage { named(cx, "parquet")? } else { default_format(cx, &table)? };
    let mut storage = Storage { format, ..Storage::default() };
    table.comment = create.comment.clone();
    let model_of = |name| description(cx.view(), &cx.require_table(name)?);
    let model = create.like.as_ref().map(model_of).transpose()?;
    let is_iceberg = iceberg::is_wanted(create, model.as_deref())?;
    if let Some(model) = &model {
        copy_definition(model, &mut table, &mut storage);
    }
    let shape = create.like_file.as_ref().map(|like| like_file::shape_of(cx, create, like)).transpose()?;
    if let Some(shape) = &shape {
        storage.columns.clone_from(&shape.columns);
        storage.format = like_file::base_format(shape, &create.storage);
    }
    if create.transactional {
        table.properties.insert("transactional".into(), "true".into());
    }
    set_properties(&mut table, &create.properties);
    if !is_iceberg {
        storage.format = format_of(cx, &create.storage, storage.format)?;
        if let Some(shape) = &shape {
            like_file::adopt_layout(shape, &mut storage.format, &mut table);
        }
    }
    storage.columns.extend(create.columns.iter().map(column_of));
    if let Some(CopiedColumns { table: model, position, including }) = &create.copied_columns {
        let model = model_of(model)?;
        let comment = |column: &Column| column.comment.clone().filter(|_| including.contains(&ColumnDetail::Comments));
        let copies = model.all_columns().map(|column| Column { comment: comment(column), ..column.clone() });
        storage.columns.splice(*position..*position, copies);
        constraints::copy(&model, &mut table, including);
    }
    if let Some(action) = create.on_commit {
        set_on_commit(&mut table, action);
    }
    let rows = create.query.as_ref().map(|query| cx.analyzer().query(query)).transpose()?;
    if let Some(rows) = &rows {
        if let Some(listed) = create.columns.first() {
            let message = "CREATE TABLE AS takes its columns from the query";
            return Err(Error::new(SqlState::SYNTAX_ERROR, message)
                .at(listed.name.span)
                .with_hint("Name them there, with AS."));
        }
        storage.columns = columns_of_query(cx, rows, &create.column_names)?;
    }
    let selected = storage.columns.iter().map(|column| column.name.clone()).collect_vec();
    match &create.partitioning {
        Some(Partitioning::Columns(columns)) if rows.is_some() => {
            let error =
                Error::new(SqlState::SYNTAX_ERROR, "in CREATE TABLE AS, PARTITIONED BY names columns of the query");
            return Err(error.at(columns[0].name.span).with_hint("Leave out their types."));
        }
        Some(Partitioning::Columns(columns)) => table.partition_columns = columns.iter().map(column_of).collect(),
        Some(Partitioning::Names(names)) => table.partition_columns = take_columns(&mut storage.columns, names)?,
        Some(Partitioning::Spec(_)) | None => {}
    }
    table.storage = Arc::new(storage);
    if is_iceberg {
        let rows = rows.filter(|_| !create.starts_empty).map(|rows| (rows, selected));
        let is_filled = rows.is_some();
        let count = iceberg::create(cx, create, table, model.as_deref(), rows)
            .await
            .map_err(|error| error.at(create.name.span()))?;
        return Ok(if is_filled { filled(cx, count) } else { Outcome::done("CREATE TABLE") });
    }
    settle_columns(cx, &mut table).map_err(|error| error.at(create.name.span()))?;
    layout::declare(&mut table, create.buckets.as_ref(), create.skew.as_ref())?;
    create.constraints.iter().try_for_each(|constraint| constraints::add(cx, &mut table, constraint))?;
    table.location = location_for(cx, &table, &create.name.name, create.location.as_ref())?;
    let table = Arc::new(table);
    match rows.filter(|_| !create.starts_empty) {
        Some(rows) => {
            let plan = rows.in_table_order(&table, &selected, &cx.functions)?;
            Ok(filled(cx, create_with_rows(cx, table, plan, &create.name, create.if_not_exists).await?))
        }
        None => {
            lock_name(cx, &table).await?;
            add_table(cx, &table, &create.name, create.if_not_exists).map(|_| Outcome::done("CREATE TABLE"))
        }
    }
}

fn filled(cx: &StatementContext, rows: u64) -> Outcome {
    match cx.dialect() {
        Dialect::Hive => Outcome::done("CREATE TABLE AS"),
        Dialect::Postgres => Outcome::changed("SELECT", rows),
    }
}

/// The columns that hold a query's rows. The first of them get `names`.
pub(super) fn columns_of_query(cx: &StatementContext, rows: &QueryPlan, names: &[Ident]) -> Result<Vec<Column>> {
    if let Some(extra) = names.get(rows.columns.len()) {
        let message = format!("{} columns are named, but the query has {}", names.len(), rows.columns.len());
        return Err(Error::new(SqlState::SYNTAX_ERROR, message).at(extra.span));
    }
    let column = |(index, column): (usize, &OutputColumn)| {
        let is_text = column.ty == HiveType::Void && cx.dialect() == Dialect::Postgres;
        let ty = if is_text { HiveType::String } else { column.ty.clone() };
        Column::new(names.get(index).map_or(&column.name, |name| &name.name), ty)
    };
    Ok(rows.columns.iter().enumerate().map(column).collect())
}

/// A managed table with no columns and no location yet, in the catalog that takes the new tables of its database.
pub fn new_table(cx: &StatementContext, name: &ObjectName) -> Result<Table> {
    let table = new_own_table(cx, name)?;
    let attached = cx.catalog.attached().map_or(Ok(None), |attached| attached.home_of_new_table(&table.database));
    Ok(Table { attached: attached.map_err(|error| error.at(name.span()))?, ..table })
}

/// The same for what only the warehouse's own catalog can keep.
pub fn new_own_table(cx: &StatementContext, name: &ObjectName) -> Result<Table> {
    let database = cx
        .search_path
        .database_for(name.database_name())
        .and_then(|name| cx.catalog.require_database(name))
        .map_err(|error| error.at(name.span()))?;
    folder_name(&name.name)?;
    Ok(Table {
        id: cx.catalog.new_table_id(),
        database: database.name.clone(),
        name: name.name.name.clone(),
        owner: cx.rights.user().to_owned(),
        created: seconds_since_epoch(),
        properties: [(Table::BUCKETING_VERSION.to_owned(), "2".to_owned())].into(),
        ..Table::default()
    })
}

/// Whether the name is in use and the statement is to do nothing. Without IF NOT EXISTS that is an error.
pub(crate) fn is_taken(cx: &StatementContext, table: &Table, name: &ObjectName, if_not_exists: bool) -> Result<bool> {
    let Some(existing) = cx.catalog.table_of(table.session, &table.database, &table.name)? else { return Ok(false) };
    let exists = format!("{} \"{name}\" already exists", noun(lookup::kind_of(&existing)));
    if !if_not_exists {
        return Err(Error::new(SqlState::DUPLICATE_TABLE, exists).at(name.span()));
    }
    cx.notify(Notice::new(format!("{exists}, skipping")));
    Ok(true)
}

/// Keeps the name free, and the table's database and owner in being, until the commit.
pub(crate) async fn lock_name(cx: &StatementContext, table: &Table) -> Result<()> {
    let owner = (LockKey::Principal(table.owner.clone()), LockMode::Shared);
    let database = (LockKey::Database(table.database.clone()), LockMode::Shared);
    cx.work.lock([owner, database, (LockKey::name_of(table), LockMode::Exclusive)]).await
}

/// The same, and false if another table has taken the name and the statement allows that.
pub(super) async fn lock_new_table(
    cx: &StatementContext,
    table: &Table,
    name: &ObjectName,
    if_not_exists: bool,
) -> Result<bool> {
    lock_name(cx, table).await?;
    may_add(cx, table, name, if_not_exists)
}

fn may_add(cx: &StatementContext, table: &Table, name: &ObjectName, if_not_exists: bool) -> Result<bool> {
    cx.catalog.require_database(&table.database)?;
    if !cx.rights.is_administrator() && !cx.accounts().knows(&table.owner) {
        return Err(Error::new(SqlState::UNDEFINED_OBJECT, format!("the user {} has been dropped", table.owner)));
    }
    Ok(!is_taken(cx, table, name, if_not_exists)?)
}

/// False if another table has taken the name, and the statement allows that. The caller has locked the name.
pub fn add_table(cx: &StatementContext, table: &Arc<Table>, name: &ObjectName, if_not_exists: bool) -> Result<bool> {
    if !may_add(cx, table, name, if_not_exists)? {
        return Ok(false);
    }
    let mut changes = cx.work.changes();
    if table.as_view().is_none() {
        changes.create_folder(&table.location)?;
    }
    changes.change(Change::PutTable(table.clone()));
    Ok(true)
}

/// The table appears together with its rows, or not at all. Gives their number.
pub(super) async fn create_with_rows(
    cx: &StatementContext,
    table: Arc<Table>,
    rows: datafusion_expr::LogicalPlan,
    name: &ObjectName,
    if_not_exists: bool,
) -> Result<u64> {
    let target = WriteTarget::replacing(cx.view(), table.clone(), &cx.storage)?;
    let files = dml::write_files(cx, rows, &target).await?;
    add_with_files(cx, &table, (&target, files), name, if_not_exists).await
}

/// The same for rows that have been written.
pub(super) async fn add_with_files(
    cx: &StatementContext,
    table: &Arc<Table>,
    (target, files): (&Arc<WriteTarget>, Vec<NewFile>),
    name: &ObjectName,
    if_not_exists: bool,
) -> Result<u64> {
    lock_name(cx, table).await?;
    if !add_table(cx, table, name, if_not_exists)? {
        return Ok(0);
    }
    let count = files.iter().map(|file| file.rows).sum();
    let mut changes = cx.work.changes();
    changes.require_fresh_folder(&table.location)?;
    changes.add_files(target, files, Replace::Nothing, None).map(|()| count)
}

fn copy_definition(model: &Table, table: &mut Table, storage: &mut Storage) {
    table.partition_columns = model.partition_columns.clone();
    if model.is_iceberg() {
        let of_writes = model.properties.iter().filter(|(key, _)| key.starts_with("write.") && !key.ends_with("path"));
        table.properties.extend(of_writes.map(|(key, value)| (key.clone(), value.clone())));
    }
    if model.as_view().is_some() || model.is_iceberg() {
        storage.columns = model.columns().to_vec();
        return;
    }
    *storage = Storage::clone(&model.storage);
    // Only what decides how files are read and written comes along.
    let describes_files = |key: &str| {
        ["avro.", "orc.", "parquet.", "serialization.", Table::BUCKETING_VERSION]
            .iter()
            .any(|prefix| key.starts_with(prefix))
    };
    table.properties = model.properties.clone();
    table.properties.retain(|key, _| describes_files(key));
}

/// Hive keeps a table's comment, and whether it is external, among its properties.
pub(super) fn set_properties(table: &mut Table, properties: &ast::Properties) {
    for (key, value) in properties {
        match (key.as_str(), &table.kind) {
            ("comment", _) => table.comment = Some(value.clone()),
            ("EXTERNAL", TableKind::Managed | TableKind::External) => {
                table.kind = if value.eq_ignore_ascii_case("true") { TableKind::External } else { TableKind::Managed };
            }
            _ => {
                table.properties.insert(key.clone(), value.clone());
            }
        }
    }
}

pub(super) fn column_of(definition: &ColumnDefinition) -> Column {
    Column { name: definition.name.name.clone(), ty: definition.ty.clone(), comment: definition.comment.clone() }
}

/// Takes the named columns out of `columns`.
pub(super) fn take_columns(columns: &mut Vec<Column>, names: &[Ident]) -> Result<Vec<Column>> {
    names.iter().map(|name| Ok(columns.remove(column_index(&*columns, name, "column")?))).collect()
}

/// Lets the SerDe have its say on the columns, and checks that the table could be read.
pub(crate) fn settle_columns(cx: &StatementContext, table: &mut Table) -> Result<()> {
    let invalid = |message: String| Error::new(SqlState::INVALID_TABLE_DEFINITION, message);
    column_types::spell_fields(Arc::make_mut(&mut table.storage));
    if table.as_view().is_none() {
        column_types::use_stored_types(table);
        column_types::check_storable(table)?;
        let declared = table.columns().to_vec();
        skep_tables::apply_serde_schema(cx.warehouse(), table)?;
        column_types::keep_checks(Arc::make_mut(&mut table.storage), &declared);
        if let Some(untyped) = table.all_columns().find(|column| column.ty == HiveType::Void) {
            return Err(
                invalid(format!("column \"{}\" has no type", untyped.name)).with_hint("Write CAST(NULL AS type).")
            );
        }
        check_format(table, &table.storage, &cx.storage)?;
    }
    column_types::check_sizes(table.columns())?;
    if table.columns().is_empty() {
        return Err(invalid("a table needs a column that is not a partition column".into()));
    }
    if let Some(complex) = table.partition_columns.iter().find(|column| !column.ty.is_primitive()) {
        return Err(invalid(format!(
            "the partition column \"{}\" must have a primitive type, not {}",
            complex.name, complex.ty
        )));
    }
    table.all_columns().map(|column| &column.name).duplicates().next().map_or(Ok(()), |name| Err(repeated_column(name)))
}
