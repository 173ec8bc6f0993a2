//! The leaves of a statement's plans: the files that each scan reads, and the sub-plans that are spooled.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use datafusion_expr::LogicalPlan;
use datafusion_expr::utils::conjunction;
use datafusion_physical_expr::PhysicalExpr;
use foldhash::quality::FixedState;
use itertools::Itertools;
use skep_catalog::Table;
use skep_common::Result;
use skep_conf::PlannerSettings;
use skep_plan::logical::{Sample, Scan, ScanColumn, ScanFiles};
use skep_plan::physical::{self, lower_for_scan};
use skep_tables::{Snapshot, Snapshotter, WorkerNeed, sample_buckets};

use crate::Environment;
use crate::estimate::{Estimate, Secrecy, scan_estimate};
use crate::feedback::{LessonBook, Lessons, Signature, StatementKey};
use crate::physical::choose_bucket_columns;
use crate::tree::{read_by, scans};

#[derive(Clone, Default)]
pub(crate) struct Sources {
    scans: HashMap<u64, OpenScan>,
    pub spooled: HashMap<u64, LogicalPlan>,
    /// Set if the statement may be planned again.
    pub statement: Option<StatementKey>,
    pub lessons: Lessons,
    /// The steps of earlier plans that made each checkpoint's kept rows.
    pub finished: HashMap<u64, Arc<physical::Node>>,
}

#[derive(Clone)]
pub(crate) struct OpenScan {
    /// Its place among the statement's scans, which is the same in each run.
    pub number: usize,
    pub snapshot: Snapshot,
    /// The rows that pass the scan's filters.
    pub estimate: Estimate,
    /// The share of the rows that statistics say pass them.
    pub selectivity: f64,
}

impl Sources {
    pub fn scan(&self, scan: &Scan) -> &OpenScan {
        &self.scans[&scan.id]
    }

    /// In the order in which the statement names the tables.
    pub fn snapshots(&self) -> Arc<[Snapshot]> {
        self.scans.iter().sorted_by_key(|(id, _)| **id).map(|(_, scan)| scan.snapshot.clone()).collect()
    }

    pub fn has_scans(&self) -> bool {
        !self.scans.is_empty()
    }

    pub fn has_hidden_files(&self) -> bool {
        self.scans.values().flat_map(|scan| &scan.snapshot.files).any(|file| file.is_hidden())
    }

    /// What workers must have, if they are to read the tables and call the statement's functions.
    pub fn needs(&self, Environment { view, context, .. }: &Environment) -> Vec<WorkerNeed> {
        let snapshots = self.scans.values().sorted_by_key(|scan| scan.number).map(|scan| &scan.snapshot);
        let of_tables = snapshots.filter(|snapshot| snapshot.table.is_in_catalog());
        let of_java = context.java.iter().filter_map(|java| java.resources()).flat_map(WorkerNeed::of_java);
        of_tables.filter_map(|snapshot| WorkerNeed::of_reading(snapshot, view)).chain(of_java).unique().collect()
    }

    pub fn bytes(&self) -> u64 {
        self.scans.values().map(|scan| scan.snapshot.bytes()).sum()
    }

    /// By the scans' numbers.
    pub fn scan_bytes(&self) -> Vec<u64> {
        self.scans.values().sorted_by_key(|scan| scan.number).map(|scan| scan.snapshot.bytes()).collect()
    }

    /// Takes up what earlier runs of the statement have shown.
    pub fn recall(&mut self, statement: StatementKey, book: &LessonBook) {
        self.learn(book.recall(&statement, self.scan_bytes()));
        self.statement = Some(statement);
    }

    pub fn learn(&mut self, lessons: Lessons) {
        for OpenScan { number, estimate, .. } in self.scans.values_mut() {
            if let Some(count) = lessons.steps.get(&Signature::of_scan(*number)) {
                estimate.rows = count.corrected(estimate.rows);
                let most_rows = lessons.table_rows.get(number).copied().or(estimate.most_rows);
                estimate.most_rows = most_rows.map(|most| most.max(estimate.rows));
            }
        }
        self.lessons = lessons;
    }

    /// Lists the files of all the scans at one moment, so that no commit falls between two of them.
    pub fn open_scans<'a>(
        &mut self,
        plans: impl IntoIterator<Item = &'a LogicalPlan>,
        environment: &Environment,
    ) -> Result<()> {
        let plans = plans.into_iter().collect_vec();
        let mut scans = plans.iter().copied().flat_map(scans).collect_vec();
        let bucketings = choose_bucket_columns(&plans)?;
        let secrecy = Secrecy::of(&plans);
        let snapshotter = Snapshotter::new(environment.view, environment.storage);
        for scan in &scans {
            let snapshot = match &scan.files {
                ScanFiles::Present => continue,
                ScanFiles::OfVersion(number) => {
                    snapshotter.of_version(&scan.table, *number, lowered_filter(scan)?.as_ref())?
                }
                ScanFiles::Listed(files) => snapshotter.narrowed(files, lowered_filter(scan)?.as_ref())?,
            };
            self.scans.insert(scan.id, OpenScan::new(scan, snapshot, secrecy, environment)?);
        }
        scans.retain(|scan| matches!(scan.files, ScanFiles::Present));
        let filters: Vec<_> = scans.iter().copied().map(lowered_filter).try_collect()?;
        let wanted = scans
            .iter()
            .zip(&filters)
            .map(|(scan, filter)| (&scan.table, filter.as_ref(), bucketings.get(&scan.id)))
            .collect_vec();
        let snapshots = snapshotter.of_scans(&wanted)?;
        for (scan, snapshot) in scans.into_iter().zip(snapshots) {
            self.scans.insert(scan.id, OpenScan::new(scan, snapshot, secrecy, environment)?);
        }
        for (number, (_, scan)) in self.scans.iter_mut().sorted_by_key(|(id, _)| **id).enumerate() {
            scan.number = number;
        }
        Ok(())
    }
}

impl OpenScan {
    fn new(scan: &Scan, mut snapshot: Snapshot, secrecy: Secrecy, environment: &Environment) -> Result<Self> {
        match scan.sample {
            Some(Sample::Bucket { bucket, out_of }) => {
                sample_buckets(environment.view, &mut snapshot, bucket + 1, out_of)?
            }
            Some(Sample::Percent(percent)) => {
                snapshot.sample_bytes((snapshot.bytes() as f64 * percent / 100.0).ceil() as u64)
            }
            Some(Sample::Bytes(bytes)) => snapshot.sample_bytes(bytes),
            Some(Sample::Rows(_)) | None => {}
        }
        let mut estimate = scan_estimate(scan, &snapshot, secrecy)?;
        let selectivity = estimate.most_rows.map_or(1.0, |most| (estimate.rows / most).min(1.0));
        let error = deliberate_error(&scan.table, environment.settings());
        estimate.rows = (estimate.rows * error).max(1.0);
        estimate.most_rows = estimate.most_rows.map(|most| most * error);
        Ok(Self { number: 0, snapshot, estimate, selectivity })
    }
}

/// The factor by which the session wants a table's estimate to be wrong.
fn deliberate_error(table: &Table, settings: &PlannerSettings) -> f64 {
    let is_picked = |seed| FixedState::default().hash_one((seed, &table.name)) % 2 == 1;
    if settings.estimate_seed.is_some_and(is_picked) {
        1.0 / settings.estimate_factor
    } else {
        settings.estimate_factor
    }
}

pub(crate) fn lowered_filter(scan: &Scan) -> Result<Option<Arc<dyn PhysicalExpr>>> {
    let lower = |filter| lower_for_scan(&filter, &filter_columns(scan), &scan.table);
    conjunction(scan.filters.clone()).map(lower).transpose()
}

/// A column's index in its table's `scan_schema`, and its name in the plan.
pub(crate) fn numbered(scan: &Scan, column: &ScanColumn) -> (usize, String) {
    (column.source.index(&scan.table), column.field.name().clone())
}

pub(crate) fn filter_columns(scan: &Scan) -> Vec<(usize, String)> {
    let read = read_by(&scan.filters);
    scan.columns.iter().filter(|column| read.contains(column.field.name())).map(|it| numbered(scan, it)).collect()
}
