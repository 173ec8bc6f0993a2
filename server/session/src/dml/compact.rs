//! Rewrites files as fewer, well-sized ones in the declared layout: CONCATENATE, COMPACT and their like.

use std::sync::Arc;

use itertools::Itertools;
use skep_analyzer::Analyzer;
use skep_catalog::{Column, Table};
use skep_common::Result;
use skep_storage::{Replace, ScanFile};
use skep_syntax::ast::PartitionSpec;
use skep_syntax::{parse_query, quote_name, quote_string};

use super::write_files;
use crate::StatementContext;
use crate::ddl::spec;

/// The files of the partitions that a clause matches, or of the whole table.
pub(super) fn files_of(
    cx: &StatementContext,
    table: &Arc<Table>,
    partition: Option<&PartitionSpec>,
) -> Result<Vec<Arc<ScanFile>>> {
    let partitions = spec::existing(cx, table, partition)?;
    let names = partitions.iter().map(|partition| partition.name.as_str());
    Ok(cx.warehouse().snapshot_of(table, names, &cx.storage)?.files)
}

/// The caller has locked the table.
pub(crate) async fn compact(
    cx: &StatementContext,
    table: &Arc<Table>,
    partition: Option<&PartitionSpec>,
) -> Result<()> {
    rewrite(cx, table, &files_of(cx, table, partition)?, &[]).await
}

/// Puts the rows of some files in new ones, with NULL in the `cleared` columns. The caller has locked the table.
pub(super) async fn rewrite(
    cx: &StatementContext,
    table: &Arc<Table>,
    files: &[Arc<ScanFile>],
    cleared: &[String],
) -> Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    let target = cx.warehouse().append_target(table.clone(), &cx.storage)?;
    files.iter().try_for_each(|file| target.check_rewritable(&file.partition.text_values))?;
    let value =
        |column: &Column| if cleared.contains(&column.name) { "NULL".to_owned() } else { quote_name(&column.name) };
    let query = format!(
        "SELECT {} FROM {}.{} WHERE input__file__name IN ({})",
        table.all_columns().map(value).join(", "),
        quote_name(&table.database),
        quote_name(&table.name),
        files.iter().map(|file| quote_string(&file.place.url())).join(", ")
    );
    // Rows that are only moved are not held to constraints that came after them.
    let constraints = if cleared.is_empty() { Vec::new() } else { table.constraints.clone() };
    let shape = Arc::new(Table { constraints, ..Table::clone(table) });
    let rows = Analyzer::new(&cx.catalog, &cx.functions).insert_query(&shape, &parse_query(&query)?);
    let new_files = write_files(cx, rows.map_err(|error| error.moved_to(None))?, &target).await?;
    cx.warehouse().commit(|transaction| {
        files.iter().for_each(|file| transaction.retire(table, file));
        transaction.add_files(&target, new_files, Replace::Nothing, None)
    })
}
