//! Findings about joins.

use std::time::Duration;

use bytesize::ByteSize;
use datafusion_common::JoinType;
use itertools::Itertools;
use skep_common::HashVersion;
use skep_conf::Bytes;
use skep_operators::CommonKey;
use skep_operators::join::JoinStrategy;
use skep_plan::physical::{Kind, TableKeys};
use skep_tables::claimed_layout;

use super::layouts::{bucket_count, bucketed_copy};
use super::{Case, Finding, MANY_ROWS, downwards, hot_key_of, is_exchange, tables_of, time_of};
use crate::{Explained, sql};

/// A side is small if it is under this size, and has this many times fewer rows than the other.
const SMALL_BYTES: u64 = 16 << 20;
const FAR_FEWER: u64 = 10;

/// Buckets are worth a rewrite of both tables if the smaller has this many rows. A map join is cheaper than a shuffle.
const ROWS_FOR_BUCKETS: u64 = 100_000;
const BUILD_ROWS_FOR_BUCKETS: u64 = 1_000_000;

fn is_shuffled(step: &Explained) -> bool {
    matches!(step.kind, Kind::Join(JoinStrategy::Common | JoinStrategy::Skew))
        || step.chose() == Some(JoinStrategy::Common)
}

/// A join's inputs, the one with fewer rows first.
fn sides_by_size(join: &Explained) -> Option<[&Explained; 2]> {
    let [probe, build] = &join.children[..] else { return None };
    Some(if probe.metrics.rows() < build.metrics.rows() { [probe, build] } else { [build, probe] })
}

/// The time of a join, and of the shuffles that feed it.
fn time_with_shuffles(join: &Explained) -> Duration {
    let shuffles = join.children.iter().flat_map(|side| downwards(side).take_while(|step| is_exchange(step)));
    time_of(shuffles.chain([join]))
}

/// The key that a join left on one partition.
fn unspread_key(join: &Explained) -> Option<CommonKey> {
    let has_spread_keys = !join.metrics.hot_keys().is_empty();
    let shuffles = join.children.iter().filter(|child| child.kind == Kind::Shuffle);
    (is_shuffled(join) && !has_spread_keys).then(|| hot_key_of(shuffles.chain([join])))?
}

pub(super) fn hot_key(case: &Case) -> Option<Finding> {
    let key = unspread_key(case.step)?;
    let settings = case.settings;
    // With skew joins on, a common join is chosen only to keep an earlier shuffle.
    if case.step.kind == Kind::Join(JoinStrategy::Common) && settings.detected_skew_join {
        return None;
    }
    let half = key.rows / 2;
    let mut sql = Vec::new();
    sql.extend((!settings.detected_skew_join).then(|| "SET hive.optimize.skewjoin=true".to_owned()));
    sql.extend((settings.hot_key_rows > half).then(|| format!("SET hive.skewjoin.key={}", half / 1000 * 1000)));
    (!sql.is_empty()).then(|| case.hot_key_finding(&key, "A skew join would spread them:", sql))
}

pub(super) fn small_side_was_shuffled(case: &Case) -> Option<Finding> {
    let [small, large] = sides_by_size(case.step).filter(|_| is_shuffled(case.step))?;
    let rows = small.metrics.rows();
    let bytes = small.metrics.bytes();
    let settings = case.settings;
    let room = settings.query_memory_limit.map_or(SMALL_BYTES, |Bytes(limit)| SMALL_BYTES.min(limit / 16));
    if !small.metrics.has_ended() || bytes > room || large.metrics.rows() < MANY_ROWS.max(FAR_FEWER * rows) {
        return None;
    }
    let fact = format!(
        "The {} shuffled {} rows to meet {rows} rows ({}) of {}.",
        case.step.kind,
        large.metrics.rows(),
        ByteSize(bytes),
        tables_of(small)
    );
    let mut sql = Vec::new();
    sql.extend((!settings.auto_map_join).then(|| "SET hive.auto.convert.join=true".to_owned()));
    if settings.conditional_map_join_bytes.is_some_and(|Bytes(limit)| limit < 2 * bytes) {
        sql.push(format!("SET hive.mapjoin.smalltable.filesize={}MB", (2 * bytes).div_ceil(1 << 20)));
    }
    let remedy = if !sql.is_empty() {
        "A map join would hold that side, and shuffle nothing:"
    } else if case.step.chose().is_none() && !case.step.has_stages() {
        "Without the hint MAPJOIN(None), a map join would shuffle nothing."
    } else {
        return None;
    };
    Some(case.finding(("small side", time_with_shuffles(case.step) / 2), fact, remedy, sql))
}

/// Statistics cannot foresee every filter. Planning again mends that, and where it did not, a hint does.
pub(super) fn build_side_was_larger(case: &Case) -> Option<Finding> {
    let [probe, build] = &case.step.children[..] else { return None };
    let (rows, expected) = (build.metrics.rows(), build.shown_estimate()?);
    let probe_rows = probe.notes.estimated_rows?.max(probe.metrics.rows() as f64);
    let is_wrong = rows >= 5 * MANY_ROWS && rows as f64 >= (10.0 * expected).max(4.0 * probe_rows);
    if case.step.kind != Kind::Join(JoinStrategy::Map)
        || case.step.notes.join.as_ref()?.kind != JoinType::Inner
        || !is_wrong
    {
        return None;
    }
    let fact = format!("The Map Join held {rows} rows of {}, where {expected:.0} were expected.", tables_of(build));
    let worth = ("bad estimate", case.step.metrics.time().mul_f64(1.0 - probe_rows / rows as f64));
    if !case.settings.replanning && rows >= case.settings.least_replanned_rows {
        let sql = vec!["SET hive.query.reexecution.enabled=true".into()];
        return Some(case.finding(worth, fact, "Let the query be planned again once that shows:", sql));
    }
    let alias = sql::name(&case.step.notes.join.as_ref()?.table_keys[0].as_ref()?.alias);
    let remedy = format!("The other side is smaller: write /*+ MAPJOIN({alias}) */ after SELECT.");
    Some(case.finding(worth, fact, remedy, Vec::new()))
}

/// The keys of a join that sorted buckets would speed up, and the time in operators that they would spare.
pub(super) fn mergeable(join: &Explained) -> Option<([&TableKeys; 2], Duration)> {
    let [Some(probe), Some(build)] = &join.notes.join.as_ref()?.table_keys else { return None };
    let [smaller, larger] = sides_by_size(join)?.map(|side| side.metrics.rows());
    let reads_whole_tables = join.steps().filter_map(|step| step.scan.as_ref()).all(|scan| scan.filter.is_none());
    let least_rows = match join.kind {
        _ if is_shuffled(join) => ROWS_FOR_BUCKETS,
        Kind::Join(JoinStrategy::Map | JoinStrategy::Conditional) if reads_whole_tables => BUILD_ROWS_FOR_BUCKETS,
        _ => return None,
    };
    let has_same_types =
        probe.columns.iter().zip(&build.columns).all(|(left, right)| left.ty == right.ty && left.ty.is_primitive());
    if smaller < least_rows || larger >= FAR_FEWER * smaller || !has_same_types || unspread_key(join).is_some() {
        return None;
    }
    // One table cannot be bucketed in two ways.
    if probe.table.id == build.table.id && probe.columns != build.columns {
        return None;
    }
    // Merging rows takes about as long as reading them.
    let merging = time_of(join.steps().filter(|step| step.scan.is_some()));
    Some(([probe, build], time_with_shuffles(join).saturating_sub(merging)))
}

pub(super) fn buckets_would_help(case: &Case) -> Option<Finding> {
    let join = case.step;
    let ([probe, build], work) = mergeable(join)?;
    let [smaller, larger] = sides_by_size(join)?.map(|side| side.metrics.rows());
    let done = if is_shuffled(join) { "shuffled and hashed" } else { "hashed" };
    let (first, second) = (&probe.table.name, &build.table.name);
    let fact = format!("The {} {done} {} rows of {first} and {second}.", join.kind, smaller + larger);
    let count = sorted_buckets(probe).or(sorted_buckets(build)).unwrap_or(bucket_count(larger));
    let suits =
        |keys: &TableKeys| sorted_buckets(keys).is_some_and(|own| own.max(count).is_multiple_of(own.min(count)));
    let unsuited = [probe, build].into_iter().filter(|keys| !suits(keys));
    let mut sql = unsuited.map(|keys| bucketed_copy(keys, &[], count)).dedup().collect_vec();
    let remedy = if sql.is_empty() {
        "Their buckets match, and could be merged instead:"
    } else {
        "If they are often joined, join copies with matching sorted buckets, which can be merged instead:"
    };
    sql.extend((!case.settings.auto_merge_join).then(|| "SET hive.auto.convert.sortmerge.join=true".to_owned()));
    (!sql.is_empty()).then(|| case.finding(("buckets", work), fact, remedy, sql))
}

/// The number of buckets, if the table is bucketed and sorted on the keys.
fn sorted_buckets(keys: &TableKeys) -> Option<u32> {
    let layout = claimed_layout(&keys.table);
    let names = || keys.columns.iter().map(|column| &column.name);
    let is_sorted = layout.sort.iter().map(|column| &column.name).take(keys.columns.len()).eq(names());
    // The copies that are advised have Hive's hash.
    let bucketing = layout.bucketing.as_ref().filter(|bucketing| bucketing.version != HashVersion::Iceberg);
    bucketing.filter(|bucketing| is_sorted && bucketing.columns.iter().eq(names())).map(|it| it.count)
}
