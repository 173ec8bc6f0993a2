//! Chooses materialized views. Each shape that the history has gets the smallest view that answers it, and views of the
//! same joined rows are then merged while they stay small.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use skep_catalog::Table;

use super::shape::{Shape, Source};
use super::sizes::Sizes;
use super::view_sql::ViewWriter;
use super::{MOST_CANDIDATES, Proposal, Reader, Run, newest_first};

/// A view with more than this share of its largest table's rows is not worth its upkeep.
const MOST_ROWS_SHARE: f64 = 0.1;

/// Two views become one if that has few more rows than both, or has under this share of the table's anyway.
const MERGED_GROWTH: f64 = 1.5;
const TRIFLING_ROWS_SHARE: f64 = 0.001;

/// A view of some [`Source`].
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Definition {
    pub filters: BTreeSet<String>,
    pub keys: BTreeSet<String>,
    pub calls: BTreeSet<String>,
}

impl Definition {
    /// The least that answers the shape, with these of its filters built in and the others left to its keys.
    pub fn of(shape: &Shape, filters: BTreeSet<String>) -> Self {
        let left = shape.filters.iter().filter(|it| it.sql.as_ref().is_none_or(|sql| !filters.contains(sql)));
        let keys = shape.keys.iter().chain(left.flat_map(|filter| &filter.subjects)).cloned().collect();
        Self { filters, keys, calls: shape.calls.clone() }
    }

    pub fn answers(&self, shape: &Shape) -> bool {
        let has = |sql: &String| shape.filters.iter().any(|filter| filter.sql.as_ref() == Some(sql));
        let needed = Self::of(shape, self.filters.clone());
        self.filters.iter().all(has) && needed.keys.is_subset(&self.keys) && needed.calls.is_subset(&self.calls)
    }

    fn merged_with(&self, other: &Self) -> Option<Self> {
        let merged = || Self {
            filters: self.filters.clone(),
            keys: &self.keys | &other.keys,
            calls: &self.calls | &other.calls,
        };
        (self.filters == other.filters).then(merged)
    }
}

/// The runs of one shape, each with its statement's id and its part of that statement's time.
struct Demand {
    shape: Shape,
    runs: Vec<(u64, Duration)>,
}

impl Demand {
    fn time(&self) -> Duration {
        self.runs.iter().map(|(_, time)| *time).sum()
    }
}

struct Candidate {
    definition: Definition,
    rows: f64,
}

pub(super) fn propose(reader: &Reader, runs: &[Run]) -> Vec<Proposal> {
    let mut by_source = BTreeMap::<Source, Vec<Demand>>::new();
    for demand in demands(runs) {
        by_source.entry(demand.shape.source.clone()).or_default().push(demand);
    }
    let context = reader.engine.plain_context();
    let (mut sizes, mut writer) = (Sizes::new(reader.engine, &context), ViewWriter::new(reader, &context));
    let total = |demands: &[Demand]| demands.iter().map(Demand::time).sum::<Duration>();
    let mut proposals = Vec::new();
    for (source, mut demands) in by_source.into_iter().sorted_by_key(|(_, it)| Reverse(total(it))).take(MOST_CANDIDATES)
    {
        let find = |(id, alias): &(_, String)| Some((reader.table(*id)?, alias.clone()));
        let Some(tables) = source.tables.iter().map(find).collect::<Option<Vec<_>>>() else { continue };
        let Some((largest, table_rows)) = sizes.largest(&tables) else { continue };
        // One shape that cannot be written must not spoil the view that it would have shared with others.
        demands.retain(|Demand { shape, .. }| {
            !writer.exists_for(shape)
                && writer.query(&source, &tables, &Definition::of(shape, BTreeSet::new())).is_some()
        });
        for Candidate { definition, rows } in candidates(&demands, table_rows, |keys| sizes.groups(&tables, keys)) {
            let (served, others): (Vec<_>, _) = demands.into_iter().partition(|it| definition.answers(&it.shape));
            demands = others;
            let statements = newest_first(served.iter().flat_map(|demand| &demand.runs).map(|(id, _)| *id));
            let saves = total(&served).mul_f64(1.0 - rows / table_rows);
            if reader.is_worth(&statements, saves)
                && let Some(sql) = writer.create(&source, &tables, &largest, &definition)
            {
                let reason = reason(&largest, table_rows, rows);
                let tables = tables.iter().map(|(table, _)| table.full_name()).unique().collect();
                proposals.push(Proposal { kind: "materialized view", tables, statements, saves, reason, sql });
            }
        }
    }
    proposals
}

fn reason(largest: &Arc<Table>, table_rows: f64, rows: f64) -> String {
    format!("Queries would read its {rows:.0} rows or so, and not the {table_rows:.0} of {}.", largest.name)
}

/// The costliest first.
fn demands(runs: &[Run]) -> Vec<Demand> {
    let each = runs.iter().flat_map(|Run { record, profile }| {
        let shapes = record.shapes();
        let time = profile.elapsed.min(profile.busy_time()) / shapes.len().max(1) as u32;
        shapes.into_iter().map(move |shape| (shape, (record.id, time)))
    });
    let demands = each.into_group_map().into_iter().map(|(shape, runs)| Demand { shape, runs });
    demands.sorted_by_key(|demand| Reverse((demand.time(), demand.runs[0].0))).collect()
}

/// `groups` estimates the rows of a view with those keys.
fn candidates(
    demands: &[Demand],
    table_rows: f64,
    mut groups: impl FnMut(&BTreeSet<String>) -> Option<f64>,
) -> Vec<Candidate> {
    let mut sized = |definition: Definition| {
        let rows = groups(&definition.keys).filter(|rows| *rows <= MOST_ROWS_SHARE * table_rows)?;
        Some(Candidate { definition, rows })
    };
    let mut chosen: Vec<Candidate> = Vec::new();
    for Demand { shape, .. } in demands.iter().take(MOST_CANDIDATES) {
        if chosen.iter().any(|known| known.definition.answers(shape)) {
            continue;
        }
        // A filter that is left to the keys may have other constants next time, so as few as possible are built in.
        let written = || shape.filters.iter().filter_map(|filter| filter.sql.clone());
        let one_each = written().map(|sql| BTreeSet::from([sql]));
        let own = sized(Definition::of(shape, BTreeSet::new()))
            .or_else(|| {
                let possible = one_each.filter_map(|filters| sized(Definition::of(shape, filters)));
                possible.min_by(|left, right| left.rows.total_cmp(&right.rows))
            })
            .or_else(|| sized(Definition::of(shape, written().collect())));
        let Some(own) = own else { continue };
        let merges = chosen.iter().enumerate().filter_map(|(position, known)| {
            let merged = sized(known.definition.merged_with(&own.definition)?)?;
            let most_rows = (MERGED_GROWTH * (known.rows + own.rows)).max(TRIFLING_ROWS_SHARE * table_rows);
            (merged.rows <= most_rows).then_some((position, merged))
        });
        match merges.min_by(|left, right| left.1.rows.total_cmp(&right.1.rows)) {
            Some((position, merged)) => chosen[position] = merged,
            None => chosen.push(own),
        }
    }
    // A query takes the smallest view that answers it.
    chosen.sort_by(|left, right| left.rows.total_cmp(&right.rows));
    chosen
}
