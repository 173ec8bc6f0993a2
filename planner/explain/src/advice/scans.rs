//! Findings about the tables that were read.

use bytesize::ByteSize;
use itertools::Itertools;
use skep_plan::physical::TableScan;
use skep_tables::{ScanFile, Snapshot};

use super::{Case, Finding, MANY_ROWS, time_of};
use crate::{Explained, sql};

/// An estimate is bad if it is this many times too high or too low.
const BAD_FACTOR: f64 = 10.0;

const MANY_PARTITIONS: usize = 4;

/// Files are many and small if there are this many, of at most this size on average, and a quarter as many would do.
const MANY_FILES: usize = 32;
const SMALL_FILE_BYTES: u64 = 1 << 20;

/// Opening a file takes about as long as reading this much of one.
const OPENING_BYTES: f64 = 32_768.0;

/// A guess, for a file with no statistics.
const ROW_BYTES: u64 = 20;

pub(super) fn stored_rows(snapshot: &Snapshot) -> u64 {
    let rows_of =
        |file: &ScanFile| file.record.statistics.as_ref().map_or(file.record.version.bytes / ROW_BYTES, |it| it.rows);
    snapshot.files.iter().map(|file| rows_of(file)).sum()
}

/// The scan of a step that read all that it had to.
pub(super) fn whole_scan(step: &Explained) -> Option<(&TableScan, &Snapshot)> {
    step.scan.as_deref().filter(|scan| step.metrics.has_ended() && scan.limit.is_none()).zip(step.snapshot())
}

/// Estimates matter only to joins, and ANALYZE betters only those that had no statistics to go by.
pub(super) fn bad_estimate(case: &Case) -> Option<Finding> {
    let (scan, snapshot) = whole_scan(case.step)?;
    let (rows, expected) = (case.step.metrics.rows() as f64, case.step.shown_estimate()?);
    // A run-time filter drops rows that the estimate rightly counted.
    let is_bad = rows > BAD_FACTOR * expected || expected > BAD_FACTOR * rows && scan.key_filters.is_empty();
    let lacks_statistics = || snapshot.files.iter().any(|file| file.record.statistics.is_none());
    let joins = case.above.iter().copied().filter(|step| step.is_join()).collect_vec();
    if !is_bad || rows.max(expected) < MANY_ROWS as f64 || !lacks_statistics() || joins.is_empty() {
        return None;
    }
    let fact =
        format!("The joins were planned for {expected:.0} rows of {}, and there were {rows}.", snapshot.table.name);
    let sql = vec![format!("ANALYZE TABLE {} COMPUTE STATISTICS FOR COLUMNS", sql::table(&snapshot.table))];
    Some(case.finding(("bad estimate", time_of(joins) / 2), fact, "It has files with no statistics:", sql))
}

/// A query that wants most of a table is right to read all of it.
pub(super) fn no_partition_pruned(case: &Case) -> Option<Finding> {
    let (scan, snapshot) = whole_scan(case.step)?;
    let (column, total) = (snapshot.table.partition_columns.first()?, snapshot.partitions_total);
    let with_files = snapshot.files.iter().map(|file| &file.partition.name).dedup().count();
    let read = with_files.min(case.step.partitions_read()?);
    if scan.filter.is_none() || total < MANY_PARTITIONS || read < total {
        return None;
    }
    let rows = stored_rows(snapshot);
    let kept = case.step.metrics.rows();
    if rows < MANY_ROWS || kept > rows / 2 {
        return None;
    }
    let fact = format!("The scan of {} read all {total} partitions, and kept {kept} rows.", snapshot.table.name);
    let name = sql::name(&column.name);
    let value = sql::string(snapshot.files.last()?.partition.text_values.first()?);
    let remedy =
        format!("If they lie in only some, add a condition on the partition column, such as {name} = {value}.");
    let work = case.step.metrics.time().mul_f64(1.0 - (kept as f64 / rows as f64).max(1.0 / total as f64));
    Some(case.finding(("no pruning", work), fact, remedy, Vec::new()))
}

pub(super) fn small_files(case: &Case) -> Option<Finding> {
    let (_, snapshot) = whole_scan(case.step)?;
    let count = snapshot.files.len();
    if count < MANY_FILES || snapshot.bytes() / count as u64 > SMALL_FILE_BYTES {
        return None;
    }
    // Each folder and bucket needs a file of its own.
    let folders = snapshot.files.iter().map(|file| file.place.parent()).dedup().count();
    let needed = folders * snapshot.buckets_read().unwrap_or(1);
    let table = &snapshot.table;
    let average = ByteSize(snapshot.bytes() / count as u64);
    let fact = format!("The scan of {} opened {count} files, of {average} on average.", table.name);
    let sql = vec![format!("ALTER TABLE {} CONCATENATE", sql::table(table))];
    let opening = |files: usize| files as f64 * OPENING_BYTES;
    let spared_share = opening(count.saturating_sub(needed)) / (opening(count) + snapshot.bytes() as f64);
    let work = case.step.metrics.time().mul_f64(spared_share);
    (count >= 4 * needed).then(|| case.finding(("small files", work), fact, "Merge them:", sql))
}
