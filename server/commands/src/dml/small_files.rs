//! Merges the small files that many small writes leave. That changes no row.

use skep_catalog::TableId;
use skep_common::{Result, SqlState};
use skep_engine::StatementContext;
use skep_tables::{LockKey, LockMode};
use skep_views::seen_by_a_view;

use super::compact;

const SMALL_FILE_BYTES: u64 = 1 << 20;
/// A partition may have this many small files for each bucket before they are merged.
const MOST_SMALL_FILES: usize = 3;
/// Files that a materialized view was built from may be this many times more, since merging them costs it a whole rebuild.
const MOST_SEEN_FILES: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Merging {
    /// Only those that the transaction has written.
    NewFiles,
    /// The committed ones beside them too, unless another transaction is rewriting the table, or has a snapshot
    /// under which a write to those files would then fail.
    AllFiles,
}

pub async fn merge_small_files(cx: &StatementContext, table: TableId, merging: Merging) -> Result<()> {
    let Some(table) =
        cx.catalog.table_by_id(table)?.filter(|table| !table.is_iceberg() && !table.is_materialized_view())
    else {
        return Ok(());
    };
    let most = MOST_SMALL_FILES * table.layout().bucketing.as_ref().map_or(1, |bucketing| bucketing.count as usize);
    let takes_all = merging == Merging::AllFiles
        && !cx.work.is_any_snapshot_open()
        && cx.work.try_lock(&LockKey::Table(table.id), LockMode::Rewrite);
    let names = cx.work.partitions_with_new_files(table.id, if takes_all { 0 } else { most });
    if names.is_empty() {
        return Ok(());
    }
    let mut small = cx.snapshotter().of_partitions(&table, names.iter().map(String::as_str))?;
    small.files.retain(|file| {
        file.record.is_own() && file.record.version.bytes < SMALL_FILE_BYTES && (takes_all || file.is_uncommitted())
    });
    let seen = seen_by_a_view(cx.into(), &small)?;
    if seen.iter().filter(|is_seen| **is_seen).count() <= MOST_SEEN_FILES * most * names.len() {
        small.files =
            small.files.into_iter().zip(seen).filter_map(|(file, is_seen)| (!is_seen).then_some(file)).collect();
    }
    let partitions = small.files.chunk_by(|left, right| left.partition.name == right.partition.name);
    let crowded = partitions.filter(|files| files.len() > most).flatten().cloned().collect();
    match compact::rewrite(cx, small.with_files(crowded), &[]).await {
        // A file may hold columns that the table has lost since. That is no reason to fail the transaction.
        Err(error)
            if [SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, SqlState::READ_ONLY_SQL_TRANSACTION]
                .contains(&error.state()) =>
        {
            Ok(())
        }
        outcome => outcome,
    }
}
