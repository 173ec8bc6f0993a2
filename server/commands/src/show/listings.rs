//! Lists of databases, tables, views and columns.

use std::sync::Arc;

use arrow::array::{Array, StringArray};
use arrow::compute::kernels::comparison::ilike;
use itertools::Itertools;
use skep_catalog::{Table, TableKind};
use skep_common::{Error, Result, SqlState};
use skep_engine::{Outcome, Privilege, StatementContext};
use skep_syntax::ast::{Listing, PartitionSpec, Text};

use super::{one_column, size_properties};
use crate::ddl::spec;

/// Keeps what matches a LIKE pattern. The older `*` and `|` work too.
fn matching<T>(items: Vec<T>, name_of: impl Fn(&T) -> &str, pattern: Option<&str>) -> Result<Vec<T>> {
    let Some(pattern) = pattern else { return Ok(items) };
    let names = StringArray::from_iter_values(items.iter().map(name_of));
    let alternatives =
        pattern.split('|').map(|part| ilike(&names, &StringArray::new_scalar(part.trim().replace('*', "%"))));
    let alternatives: Vec<_> = alternatives.try_collect()?;
    let matches = |row| alternatives.iter().any(|matched| matched.is_valid(row) && matched.value(row));
    Ok(items.into_iter().enumerate().filter_map(|(row, item)| matches(row).then_some(item)).collect())
}

pub fn databases(cx: &StatementContext, pattern: Option<&str>) -> Result<Outcome> {
    let databases = matching(cx.catalog.databases()?, |database| &database.name, pattern)?;
    one_column("database_name", databases.iter().map(|database| &database.name))
}

fn listed(cx: &StatementContext, listing: &Listing) -> Result<Vec<Arc<Table>>> {
    let database = listing.database.as_ref().map(|name| super::database(cx, name)).transpose()?;
    let mut tables = cx.catalog.tables(cx.search_path.database_for(database.as_ref().map(|it| it.name.as_str()))?)?;
    tables.retain(|table| cx.rights.sees(table));
    matching(tables, |table| &table.name, listing.pattern.as_deref())
}

pub fn tables(cx: &StatementContext, listing: &Listing, extended: bool, table_type: Option<&Text>) -> Result<Outcome> {
    const TYPES: [&str; 4] = ["MANAGED_TABLE", "EXTERNAL_TABLE", "VIRTUAL_VIEW", "MATERIALIZED_VIEW"];
    if let Some(unknown) =
        table_type.filter(|given| !TYPES.iter().any(|known| known.eq_ignore_ascii_case(&given.value)))
    {
        let error =
            Error::new(SqlState::INVALID_PARAMETER_VALUE, format!("there is no table type '{}'", unknown.value));
        return Err(error.at(unknown.span).with_hint(format!("The types are {}.", TYPES.join(", "))));
    }
    let mut tables = listed(cx, listing)?;
    tables.retain(|table| table_type.is_none_or(|wanted| wanted.value.eq_ignore_ascii_case(table.kind.label())));
    let labels = &["tab_name", "table_type"][..1 + usize::from(extended)];
    Outcome::text(labels, tables.iter().map(|table| [table.name.clone(), table.kind.label().to_owned()]))
}

pub fn views(cx: &StatementContext, listing: &Listing) -> Result<Outcome> {
    one_column("tab_name", listed(cx, listing)?.iter().filter(|table| table.as_view().is_some()).map(|view| &view.name))
}

pub fn materialized_views(cx: &StatementContext, listing: &Listing) -> Result<Outcome> {
    let rows = listed(cx, listing)?.into_iter().filter_map(|table| {
        let TableKind::MaterializedView { rewrite_enabled, .. } = table.kind else { return None };
        let incremental = match table.build() {
            Some(build) if build.is_incremental => "Available for insert operations only",
            Some(_) => "Not available",
            None => "Unknown",
        };
        Some(
            [table.name.as_str(), if rewrite_enabled { "Yes" } else { "No" }, "Manual refresh", incremental]
                .map(str::to_owned),
        )
    });
    Outcome::text(&["mv_name", "rewrite_enabled", "mode", "incremental_rebuild"], rows)
}

pub fn columns(table: &Table, pattern: Option<&str>, sorted: bool) -> Result<Outcome> {
    let mut names = matching(table.all_columns().map(|column| column.name.clone()).collect(), |name| name, pattern)?;
    if sorted {
        names.sort();
    }
    one_column("Field", names)
}

/// SHOW TABLE EXTENDED.
pub fn tables_in_detail(
    cx: &StatementContext,
    listing: &Listing,
    partition: Option<&PartitionSpec>,
) -> Result<Outcome> {
    let mut lines = Vec::new();
    for table in listed(cx, listing)? {
        if partition.is_some() {
            cx.rights.require(Privilege::Select, &table)?;
        }
        let partition = partition.map(|partition| spec::single(cx, &table, partition)).transpose()?;
        let (location, storage) =
            partition.as_ref().map_or((&table.location, &table.storage), |one| (&one.location, &one.storage));
        let fields = |columns: &[skep_common::Column]| {
            columns.iter().map(|column| format!("{} {}", column.ty, column.name)).join(", ")
        };
        lines.extend([format!("tableName:{}", table.name), format!("owner:{}", table.owner)]);
        if table.as_view().is_none() {
            lines.push(format!("location:{}", cx.paths().resolve(location).url()));
            lines.extend([
                format!("inputformat:{}", storage.format.input_format),
                format!("outputformat:{}", storage.format.output_format),
            ]);
        }
        lines.extend([
            format!("columns:struct columns {{ {}}}", fields(table.columns())),
            format!("partitioned:{}", table.is_partitioned()),
        ]);
        let keys = table
            .is_partitioned()
            .then(|| format!("struct partition_columns {{ {}}}", fields(&table.partition_columns)));
        lines.push(format!("partitionColumns:{}", keys.unwrap_or_default()));
        if table.as_view().is_none() {
            let sizes = size_properties(cx, &table, partition.as_deref())?;
            lines.extend([
                format!("totalNumberFiles:{}", sizes["numFiles"]),
                format!("totalFileSize:{}", sizes["totalSize"]),
            ]);
        }
        lines.push(String::new());
    }
    one_column("tab_name", lines)
}
