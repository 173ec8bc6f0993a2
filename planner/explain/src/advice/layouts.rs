//! The buckets and orders that would have spared a step its work. Findings offer them as copies of the tables, and the
//! history adds them up over many statements.

use std::time::Duration;

use itertools::Itertools;
use skep_catalog::{SortColumn, Table, TableId};
use skep_plan::physical::{Clue, GroupStage, Kind, TableKeys, WindowClue};
use skep_tables::claimed_layout;

use super::{Case, grouping, joins, scans, time_of, windows};
use crate::sql;

/// With fewer groups than this, a GROUP BY's hash table stays in the cache, and is as quick as sorted buckets.
const MANY_GROUPS: u64 = 100_000;

/// A window sorts each of its partitions by itself, which is cheap only if they are this short.
const SHORT_PARTITION_ROWS: f64 = 1000.0;

/// A filter gains from an order only if it keeps less than this share of the rows.
const SELECTIVE_SHARE: f64 = 0.25;

/// The share of a step's hashing or sorting that is saved when its rows come in sorted buckets.
const STREAMING_GAIN: f64 = 0.6;

const BUCKET_ROWS: u64 = 4_000_000;

#[derive(Clone, Debug)]
pub struct WantedLayout {
    pub serves: LayoutUse,
    /// A join needs two, with as many buckets each.
    pub tables: Vec<TableLayout>,
    /// About how much sooner the query would have ended.
    pub saves: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum LayoutUse {
    Join,
    GroupBy,
    Window,
    Filter,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TableLayout {
    pub table: TableId,
    pub keys: Vec<String>,
    /// It begins with the keys.
    pub sort: Vec<SortColumn>,
}

impl TableLayout {
    fn new(keys: &TableKeys, order: &[SortColumn]) -> Self {
        let names = keys.columns.iter().map(|column| column.name.clone()).unique().collect_vec();
        let by_keys = names.iter().map(|name| SortColumn { name: name.clone(), descending: false });
        let sort = by_keys.chain(order.iter().cloned()).unique_by(|column| column.name.clone()).collect();
        Self { table: keys.table.id, keys: names, sort }
    }
}

/// For a table, or a partition, of so many rows.
pub fn bucket_count(rows: u64) -> u32 {
    (rows / BUCKET_ROWS).next_power_of_two().clamp(16, 256) as u32
}

/// The statement that copies a table into sorted buckets.
pub(super) fn bucketed_copy(keys: &TableKeys, order: &[SortColumn], count: u32) -> String {
    let (table, layout) = (&keys.table, TableLayout::new(keys, order));
    format!(
        "CREATE TABLE {} {} STORED AS PARQUET AS SELECT * FROM {}",
        sql::beside(table, &format!("{}_bucketed", table.name)),
        sql::buckets(&layout.keys, &layout.sort, count),
        sql::table(table)
    )
}

pub(super) fn wanted(case: &Case) -> Option<WantedLayout> {
    let (serves, tables, work) = match case.clue() {
        Some(Clue::Filter { column, rows }) => {
            (LayoutUse::Filter, vec![TableLayout::new(column, &[])], for_filter(case, *rows)?)
        }
        Some(Clue::Grouping { .. }) => {
            let (keys, work) = for_group_by(case)?;
            (LayoutUse::GroupBy, vec![TableLayout::new(keys, &[])], work)
        }
        Some(Clue::Window(window)) => {
            let (keys, work) = for_window(case, window)?;
            (LayoutUse::Window, vec![TableLayout::new(keys, &window.order)], work)
        }
        Some(Clue::NoKey(_)) | None => {
            let (sides, work) = joins::mergeable(case.step)?;
            (LayoutUse::Join, sides.map(|keys| TableLayout::new(keys, &[])).into_iter().unique().collect(), work)
        }
    };
    Some(WantedLayout { serves, tables, saves: case.clock.saved_by(work) })
}

/// Each of these gives the time in operators that the layout would spare.
fn for_filter(case: &Case, expected_rows: f64) -> Option<Duration> {
    let (_, snapshot) = scans::whole_scan(case.step)?;
    let kept_share = expected_rows.max(case.step.metrics.rows() as f64) / scans::stored_rows(snapshot).max(1) as f64;
    (kept_share < SELECTIVE_SHARE).then(|| case.step.metrics.time().mul_f64(1.0 - kept_share))
}

pub(super) fn for_group_by<'a>(case: &Case<'a>) -> Option<(&'a TableKeys, Duration)> {
    let Clue::Grouping { keys: Some(keys), .. } = case.step.notes.clue.as_deref()? else { return None };
    let is_early = case.step.kind == Kind::GroupBy(GroupStage::Hash);
    (!is_early && case.step.metrics.rows() >= MANY_GROUPS && could_gain_buckets(keys))
        .then(|| (keys, time_of(grouping::stages(case.step)).mul_f64(STREAMING_GAIN)))
}

pub(super) fn for_window<'a>(case: &Case, window: &'a WindowClue) -> Option<(&'a TableKeys, Duration)> {
    let keys = window.keys.as_ref().filter(|keys| could_gain_buckets(keys))?;
    let (rows, time) = windows::sorting(case.step)?;
    (rows as f64 <= SHORT_PARTITION_ROWS * window.expected_partitions).then(|| (keys, time.mul_f64(STREAMING_GAIN)))
}

fn could_gain_buckets(keys: &TableKeys) -> bool {
    keys.columns.iter().all(|column| column.ty.is_primitive()) && !is_bucketed_within(&keys.table, keys)
}

fn is_bucketed_within(table: &Table, keys: &TableKeys) -> bool {
    let is_key = |name: &String| keys.columns.iter().any(|column| column.name == *name);
    claimed_layout(table).bucketing.as_ref().is_some_and(|bucketing| bucketing.columns.iter().all(is_key))
}
