//! Proposes buckets or a sort order for tables that have neither.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use skep_catalog::{Table, TableId, TableKind};
use skep_common::Container;
use skep_explain::{LayoutUse, TableLayout, WantedLayout, bucket_count, sql};

use super::sample::TableSample;
use super::{MOST_CANDIDATES, Proposal, Reader, Run, newest_first};

/// In a partition with fewer rows, buckets would only make small files.
const LEAST_PARTITION_ROWS: u64 = 100_000;

/// The steps, of any statements, that want the same keys of the same tables. Each comes with its statement's id.
struct Demand<'a>(Vec<(u64, &'a WantedLayout)>);

pub(super) fn propose(reader: &Reader, runs: &[Run]) -> Vec<Proposal> {
    let mut by_keys = BTreeMap::<_, Vec<_>>::new();
    for run in runs {
        for wanted in &run.profile.layouts {
            let keys = wanted.tables.iter().map(|layout| (layout.table, &layout.keys)).sorted().collect_vec();
            by_keys.entry(keys).or_default().push((run.record.id, wanted));
        }
    }
    let demands = by_keys.into_values().map(Demand).filter(|it| reader.is_worth(&it.statements(), it.saves()));
    // A table can lie in only one way, so it gets the layout that saves most.
    let mut taken = BTreeSet::<TableId>::new();
    let mut proposals = Vec::new();
    for demand in demands.sorted_by_key(|demand| Reverse(demand.saves())).take(MOST_CANDIDATES) {
        let ids = || demand.layouts().iter().map(|layout| layout.table);
        if ids().all(|id| !taken.contains(&id))
            && let Some(proposal) = demand.proposal(reader)
        {
            taken.extend(ids());
            proposals.push(proposal);
        }
    }
    proposals
}

impl Demand<'_> {
    fn statements(&self) -> Vec<u64> {
        newest_first(self.0.iter().map(|(id, _)| *id))
    }

    fn saves(&self) -> Duration {
        self.0.iter().map(|(_, wanted)| wanted.saves).sum()
    }

    /// Those with the longest sort order, which serve the others too.
    fn layouts(&self) -> &[TableLayout] {
        let longest = self.0.iter().map(|(_, wanted)| &wanted.tables).max_by_key(|tables| tables[0].sort.len());
        longest.map_or(&[], Vec::as_slice)
    }

    fn proposal(&self, reader: &Reader) -> Option<Proposal> {
        let uses = self.0.iter().map(|(_, wanted)| wanted.serves).sorted().dedup().collect_vec();

        let tables: Vec<(Arc<Table>, &TableLayout)> =
            self.layouts().iter().map(|layout| Some((reader.table(layout.table)?, layout))).collect::<Option<_>>()?;
        let (ready, changed): (Vec<_>, Vec<_>) = tables.iter().partition(|(table, layout)| has_layout(table, layout));
        if changed.is_empty()
            || !changed.iter().all(|(table, layout)| reader.rights.owns(table) && can_take(table, layout))
            || !tables.iter().map(|(table, _)| table.hash_version()).all_equal()
        {
            return None;
        }
        let samples: Vec<_> =
            changed.iter().map(|(table, _)| TableSample::new(reader.engine, table)).try_collect().ok()?;
        let (kind, count) = if uses == [LayoutUse::Filter] {
            ("sort order", would_skip_rows(changed[0], &samples[0]).then_some(1)?)
        } else {
            let rows = samples.iter().map(|sample| sample.rows / sample.partitions() as u64).collect_vec();
            let is_too_fine =
                |(sample, rows): (&TableSample, &u64)| sample.partitions() > 1 && *rows < LEAST_PARTITION_ROWS;
            if samples.iter().zip(&rows).any(is_too_fine) {
                return None;
            }
            let present = ready.iter().find_map(|(table, _)| Some(table.layout().bucketing.as_ref()?.count));
            ("buckets", present.unwrap_or(bucket_count(rows.into_iter().max()?)))
        };
        let statements = changed.iter().flat_map(|(table, layout)| {
            let (table, buckets) = (sql::table(table), sql::buckets(&layout.keys, &layout.sort, count));
            [format!("ALTER TABLE {table} {buckets}"), format!("ALTER TABLE {table} COMPACT 'major'")]
        });
        let keys = tables.iter().map(|(table, layout)| format!("{} by {}", table.name, layout.keys.join(", ")));
        let effects = uses.iter().map(|serves| match serves {
            LayoutUse::Join => "joins merge the rows instead of hashing them",
            LayoutUse::GroupBy => "GROUP BY needs no shuffle or hash table",
            LayoutUse::Window => "windows need no shuffle or sort",
            LayoutUse::Filter => "filters skip most of the rows",
        });
        Some(Proposal {
            kind,
            tables: changed.iter().map(|(table, _)| table.full_name()).collect(),
            statements: self.statements(),
            saves: self.saves(),
            reason: format!("With the rows of {} in order, {}.", keys.format(" and of "), effects.format(", and ")),
            sql: statements.collect(),
        })
    }
}

fn has_layout(table: &Table, wanted: &TableLayout) -> bool {
    let own = table.layout();
    own.bucketing.as_ref().is_some_and(|bucketing| bucketing.columns == wanted.keys)
        && own.sort.starts_with(&wanted.sort[..wanted.keys.len()])
}

/// Files that other programs share are never rewritten on skep's advice, nor is a layout that someone chose replaced.
fn can_take(table: &Table, wanted: &TableLayout) -> bool {
    let is_own =
        table.kind == TableKind::Managed && table.owns_files() && !table.is_iceberg() && table.attached.is_none();
    let is_sortable = |name| table.columns().iter().any(|column| column.name == name && column.ty.is_primitive());
    is_own
        && table.check_writable().is_ok()
        && table.layout().bucketing.is_none()
        && wanted.sort.iter().all(|column| is_sortable(column.name.as_str()))
}

/// Only these formats have bounds for the parts of a file, and rows that came in order are skipped already.
fn would_skip_rows((table, layout): &(Arc<Table>, &TableLayout), sample: &TableSample) -> bool {
    matches!(table.storage.format.container(), Some(Container::Parquet | Container::Orc))
        && table.storage.column_index(&layout.keys[0]).is_some_and(|index| sample.is_scattered(index).unwrap_or(false))
}
