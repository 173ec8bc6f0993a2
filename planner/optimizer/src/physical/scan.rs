//! Table scans.

use std::sync::Arc;
use std::time::Duration;

use datafusion_expr::utils::conjunction;
use itertools::Itertools;
use skep_common::Result;
use skep_plan::logical::{Sample, Scan};
use skep_plan::physical::{Expression, KeyFilter, Kind, Operator, TableScan};
use skep_tables::Arrangement;

use super::Request;
use super::buckets::BucketOrder;
use super::clues;
use super::facts::SMALL_BYTES;
use super::placement::Reach;
use super::planned::{Planned, Site, schema_of};
use super::planner::Planner;
use crate::sources::{filter_columns, numbered};
use crate::text::{expr_text, label};

/// In bytes a second. A scan waits for a filter no longer than it would take at best without it.
const FASTEST_SCAN: f64 = 1e9;

/// A filter on a scan's column that a join will fill in.
pub(super) struct PendingFilter {
    pub filter: KeyFilter,
    /// Each worker fills it in, perhaps after another has asked for the scan's rows.
    pub is_on_workers: bool,
}

pub(super) fn plan_scan(planner: &mut Planner, scan: &Scan, request: Request) -> Result<Planned> {
    let open = planner.facts.sources.scan(scan);
    let sampled_rows = match scan.sample {
        Some(Sample::Rows(rows)) => Some(rows as usize),
        _ => None,
    };
    let limit = [request.limit, sampled_rows].into_iter().flatten().min();
    let stops_early = limit.is_some() && scan.filters.is_empty();
    let is_divided = request.buckets.is_some() || !stops_early && sampled_rows.is_none();
    let arrangement = match request.buckets {
        Some(buckets) => {
            Arrangement::Buckets { count: buckets.count as _, merge_sorted: buckets.order == BucketOrder::Sorted }
        }
        None if open.snapshot.bytes() < SMALL_BYTES || stops_early => Arrangement::InOrder,
        None => Arrangement::Balanced(planner.parallelism().threads),
    };
    let columns = scan.projection.iter().map(|&index| &scan.columns[index]);
    let projection = columns.filter(|column| request.columns.contains(column.field.name()));
    let pending = planner.key_filters.remove(&scan.id).unwrap_or_default();
    let (top_bound, top_key) = planner.top_bounds.remove(&scan.id).unzip();
    let filter = conjunction(scan.filters.clone());
    let fields = projection.clone().map(|column| column.field.clone());
    let patience = if pending.iter().any(|pending| pending.is_on_workers) {
        Duration::from_secs_f64(open.snapshot.bytes() as f64 / planner.parallelism().workers as f64 / FASTEST_SCAN)
    } else {
        Duration::ZERO
    };
    let operator = Operator::Scan(Arc::new(TableScan {
        snapshot: open.snapshot.clone().into(),
        projection: projection.map(|column| numbered(scan, column)).collect(),
        filter: filter.as_ref().map(Expression::of),
        filter_columns: filter_columns(scan),
        key_filters: pending.iter().map(|pending| pending.filter.clone()).collect(),
        top_bound,
        patience,
        limit,
        arrangement,
    }));

    let table = &scan.table.name;
    let summary = if scan.alias == *table { table.clone() } else { format!("{table} {}", scan.alias) };
    let mut planned = Planned::new(Kind::TableScan, operator, Vec::new(), schema_of(fields), arrangement.partitions())
        .described(summary);
    if is_divided && planner.reach == Reach::Workers {
        planned.site = Site::Workers;
    }
    planned.notes().clue = clues::of_scan(scan, &open.estimate).map(Box::new);
    let facts = &mut planned.notes().facts;
    facts.extend(filter.map(|filter| ("filter", expr_text(&filter))));
    if !pending.is_empty() {
        facts.push(("run-time filter", pending.iter().map(|it| label(&it.filter.column.1)).unique().join(", ")));
    }
    facts.extend(top_key.map(|key| ("bounded by the first rows so far", expr_text(&key))));
    Ok(if sampled_rows.is_some() { planned.limit(0, sampled_rows) } else { planned })
}
