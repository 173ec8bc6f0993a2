//! Statements that change rows.
//!
//! Each locks its tables before it reads anything, writes hidden files, and adds them to the session's unit of work.

mod append;
mod change_rows;
mod compact;
mod insert;
mod load;
mod small_files;
mod truncate;

use std::sync::Arc;

use datafusion_expr::LogicalPlan;
use skep_catalog::{Table, partition_name};
use skep_common::Result;
use skep_engine::{Outcome, StatementContext};
use skep_syntax::ast::Write;
use skep_tables::{LockMode, NewFile, WriteTarget};

pub use append::Append;
pub(crate) use compact::compact;
pub use insert::allow_dynamic_partitions;
pub use small_files::{Merging, merge_small_files};

use crate::ddl::lookup;
use crate::{exchange, query};

pub async fn run(cx: &StatementContext, write: &Write) -> Result<Outcome> {
    match write {
        Write::Insert(insert) => insert::insert(cx, insert).await,
        Write::Upsert(upsert) => {
            // The first lock keeps out other changes of rows, and the second appends, any of which might have the key.
            lookup::locked_table(cx, &upsert.table, LockMode::Rewrite).await?;
            lookup::locked_table(cx, &upsert.table, LockMode::Frozen).await?;
            change_rows::run(cx, "INSERT", || cx.analyzer().upsert(upsert)).await
        }
        Write::Update(update) => change_rows::run(cx, "UPDATE", || cx.analyzer().update(update)).await,
        Write::Delete(delete) => change_rows::run(cx, "DELETE", || cx.analyzer().delete(delete)).await,
        Write::Merge(merge) => change_rows::run(cx, "MERGE", || cx.analyzer().merge(merge)).await,
        Write::Load(load) => load::load(cx, load).await,
        Write::Truncate(truncate) => truncate::truncate(cx, truncate).await,
        Write::Export(export) => exchange::export(cx, export),
        Write::Import(import) => exchange::import(cx, import).await,
    }
}

/// An overwrite gives a partition the table's format, in which a file that is appended meanwhile might not be.
/// `fixed` has the values that the PARTITION clause gives.
fn lock_for_overwrite(cx: &StatementContext, table: &Table, fixed: &[Option<String>]) -> Result<LockMode> {
    if table.is_iceberg() {
        return Ok(LockMode::Rewrite);
    }
    let partitions = match fixed.iter().cloned().collect::<Option<Vec<_>>>() {
        Some(values) => {
            Vec::from_iter(cx.catalog.partition(table.id, &partition_name(&table.partition_columns, &values))?)
        }
        None => cx.catalog.partitions(table.id)?.values().cloned().collect(),
    };
    let has_one_storage = partitions.iter().all(|partition| partition.storage == table.storage);
    Ok(if has_one_storage { LockMode::Rewrite } else { LockMode::Exclusive })
}

/// Fails if a row breaks a constraint. Nothing is written.
pub async fn check_rows(cx: &StatementContext, rows: LogicalPlan) -> Result<()> {
    query::fold_writes(cx, vec![(rows, None)], || (), |(), _, _| ()).await
}

pub(crate) async fn write_files(
    cx: &StatementContext,
    rows: LogicalPlan,
    target: &Arc<WriteTarget>,
) -> Result<Vec<NewFile>> {
    let files =
        target.files_described_in(&query::run_writes(cx, vec![(rows, Some(target.clone()))]).await?.concat())?;
    let rows: u64 = files.iter().map(|file| file.rows).sum();
    cx.statement.iter().for_each(|statement| statement.record.update(|summary| summary.rows += rows));
    Ok(files)
}
