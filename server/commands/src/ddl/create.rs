//! CREATE TABLE in its three forms, and DROP.

use std::sync::Arc;

use itertools::Itertools;
use skep_catalog::{Change, Storage, Table, TableKind, seconds_since_epoch};
use skep_common::{Column, Error, HiveType, Notice, Result, SqlState};
use skep_engine::{Outcome, StatementContext};
use skep_syntax::ast::{
    self, ColumnDefinition, CreateTable, DropRelation, Ident, ObjectName, Partitioning, RelationKind,
};
use skep_tables::{LockKey, LockMode, Replace, WantedLocks, WriteTarget, check_format};

use super::folders::{folder_name, location_for};
use super::format::{default_format, format_of};
use super::lookup::{self, column_index, noun, repeated_column};
use super::{column_types, constraints, layout};
use crate::dml;

pub async fn create_table(cx: &StatementContext, create: &CreateTable) -> Result<Outcome> {
    let mut table = new_table(cx, &create.name)?;
    table.kind = if create.external { TableKind::External } else { TableKind::Managed };
    table.session = cx.catalog.session().filter(|_| create.temporary);
    if is_taken(cx, &table, &create.name, create.if_not_exists)? {
        return Ok(Outcome::done("CREATE TABLE"));
    }
    let mut storage = Storage { format: default_format(cx, &table)?, ..Storage::default() };
    table.comment = create.comment.clone();
    if let Some(model) = &create.like {
        copy_definition(&*cx.require_table(model)?, &mut table, &mut storage);
    }
    if create.transactional {
        table.properties.insert("transactional".into(), "true".into());
    }
    set_properties(&mut table, &create.properties);
    storage.format = format_of(cx, &create.storage, storage.format)?;
    storage.columns.extend(create.columns.iter().map(column_of));
    let rows = create.query.as_ref().map(|query| cx.analyzer().query(query)).transpose()?;
    if let Some(rows) = &rows {
        if let Some(listed) = create.columns.first() {
            let message = "CREATE TABLE AS takes its columns from the query";
            return Err(Error::new(SqlState::SYNTAX_ERROR, message)
                .at(listed.name.span)
                .with_hint("Name them there, with AS."));
        }
        storage.columns = rows.columns.iter().map(|column| Column::new(&column.name, column.ty.clone())).collect();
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
        None => {}
    }
    table.storage = Arc::new(storage);
    settle_columns(cx, &mut table).map_err(|error| error.at(create.name.span()))?;
    layout::declare(&mut table, create.buckets.as_ref(), create.skew.as_ref())?;
    create.constraints.iter().try_for_each(|constraint| constraints::add(cx, &mut table, constraint))?;
    table.location = location_for(cx, &table, &create.name.name, create.location.as_ref())?;
    let table = Arc::new(table);
    match rows {
        Some(rows) => {
            let plan = dml::in_table_order(cx, &table, rows, &selected)?;
            create_with_rows(cx, table, plan, &create.name, create.if_not_exists)
                .await
                .map(|_| Outcome::done("CREATE TABLE AS"))
        }
        None => {
            lock_name(cx, &table).await?;
            add_table(cx, &table, &create.name, create.if_not_exists).map(|_| Outcome::done("CREATE TABLE"))
        }
    }
}

/// A managed table with no columns and no location yet.
pub fn new_table(cx: &StatementContext, name: &ObjectName) -> Result<Table> {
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

/// False if another table has taken the name, and the statement allows that. The caller has locked the name.
pub fn add_table(cx: &StatementContext, table: &Arc<Table>, name: &ObjectName, if_not_exists: bool) -> Result<bool> {
    cx.catalog.require_database(&table.database)?;
    if !cx.rights.is_administrator() && !cx.accounts().knows(&table.owner) {
        return Err(Error::new(SqlState::UNDEFINED_OBJECT, format!("the user {} has been dropped", table.owner)));
    }
    if is_taken(cx, table, name, if_not_exists)? {
        return Ok(false);
    }
    let mut changes = cx.work.changes();
    if table.as_view().is_none() {
        changes.create_folder(&table.location)?;
    }
    changes.change(Change::PutTable(table.clone()));
    Ok(true)
}

/// The table appears together with its rows, or not at all.
pub(super) async fn create_with_rows(
    cx: &StatementContext,
    table: Arc<Table>,
    rows: datafusion_expr::LogicalPlan,
    name: &ObjectName,
    if_not_exists: bool,
) -> Result<()> {
    let target = WriteTarget::replacing(cx.view(), table.clone(), &cx.storage)?;
    let files = dml::write_files(cx, rows, &target).await?;
    lock_name(cx, &table).await?;
    if !add_table(cx, &table, name, if_not_exists)? {
        return Ok(());
    }
    let mut changes = cx.work.changes();
    changes.require_fresh_folder(&table.location)?;
    changes.add_files(&target, files, Replace::Nothing, None)
}

fn copy_definition(model: &Table, table: &mut Table, storage: &mut Storage) {
    table.partition_columns = model.partition_columns.clone();
    if model.as_view().is_some() {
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
        skep_tables::apply_serde_schema(cx.warehouse(), table)?;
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

pub async fn drop_relation(cx: &StatementContext, drop: &DropRelation) -> Result<Outcome> {
    let is_missing =
        |error: &Error| [SqlState::UNDEFINED_TABLE, SqlState::INVALID_SCHEMA_NAME].contains(&error.state());
    let look_up = |wanted: &mut WantedLocks| {
        let table = cx.require_table(&drop.name)?;
        lookup::require_kind(&table, drop.kind, &drop.name)?;
        wanted.add_table(&table, LockMode::Exclusive);
        constraints::want_children(cx, &table, wanted).map(|()| table)
    };
    match cx.work.look_up_and_lock(look_up).await {
        Ok(table) => {
            constraints::update_references(cx, &table, None)?;
            cx.work.changes().drop_table(&table)?;
            if drop.purge {
                cx.work.changes().forgo_undo(table.id);
            }
        }
        Err(error) if is_missing(&error) && (drop.if_exists || cx.settings().storage.drop_ignores_missing) => {
            cx.notify(Notice::new(format!("{} \"{}\" does not exist, skipping", noun(drop.kind), drop.name)));
        }
        Err(error) if error.state() == SqlState::WRONG_OBJECT_TYPE && drop.if_exists => {
            cx.notify(Notice::new(format!("{error}, skipping")))
        }
        Err(error) => return Err(error),
    }
    Ok(Outcome::done(match drop.kind {
        RelationKind::Table => "DROP TABLE",
        RelationKind::View => "DROP VIEW",
        RelationKind::MaterializedView => "DROP MATERIALIZED VIEW",
    }))
}
