//! The leaves of a statement's plans: the files that each scan reads, and the sub-plans that are spooled.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion_expr::LogicalPlan;
use datafusion_expr::utils::conjunction;
use itertools::Itertools;
use skep_common::Result;
use skep_plan::logical::{Sample, Scan, ScanColumn, ScanFiles};
use skep_plan::physical::lower_for_scan;
use skep_tables::{Snapshot, Snapshotter, sample_buckets};

use crate::Environment;
use crate::estimate::{Estimate, Secrecy, scan_estimate};
use crate::physical::choose_bucket_columns;
use crate::tree::{read_by, scans};

#[derive(Default)]
pub(crate) struct Sources {
    scans: HashMap<u64, OpenScan>,
    pub spooled: HashMap<u64, LogicalPlan>,
}

pub(crate) struct OpenScan {
    pub snapshot: Snapshot,
    /// The rows that pass the scan's filters.
    pub estimate: Estimate,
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

    pub fn file_count(&self) -> usize {
        self.scans.values().map(|scan| scan.snapshot.files.len()).sum()
    }

    pub fn has_hidden_files(&self) -> bool {
        self.scans.values().flat_map(|scan| &scan.snapshot.files).any(|file| file.is_hidden())
    }

    pub fn bytes(&self) -> u64 {
        self.scans.values().map(|scan| scan.snapshot.bytes()).sum()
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
        let filter = |scan: &&Scan| {
            let lower = |filter| lower_for_scan(&filter, &filter_columns(scan), &scan.table);
            conjunction(scan.filters.clone()).map(lower).transpose()
        };
        for scan in &scans {
            let snapshot = match &scan.files {
                ScanFiles::Present => continue,
                ScanFiles::OfVersion(number) => snapshotter.of_version(&scan.table, *number, filter(scan)?.as_ref())?,
                ScanFiles::Listed(files) => snapshotter.narrowed(files, filter(scan)?.as_ref())?,
            };
            self.scans.insert(scan.id, OpenScan::new(scan, snapshot, secrecy, environment)?);
        }
        scans.retain(|scan| matches!(scan.files, ScanFiles::Present));
        let filters: Vec<_> = scans.iter().map(filter).try_collect()?;
        let wanted = scans
            .iter()
            .zip(&filters)
            .map(|(scan, filter)| (&scan.table, filter.as_ref(), bucketings.get(&scan.id)))
            .collect_vec();
        let snapshots = snapshotter.of_scans(&wanted)?;
        for (scan, snapshot) in scans.into_iter().zip(snapshots) {
            self.scans.insert(scan.id, OpenScan::new(scan, snapshot, secrecy, environment)?);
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
        Ok(Self { estimate: scan_estimate(scan, &snapshot, secrecy)?, snapshot })
    }
}

/// A column's index in its table's `scan_schema`, and its name in the plan.
pub(crate) fn numbered(scan: &Scan, column: &ScanColumn) -> (usize, String) {
    (column.source.index(&scan.table), column.field.name().clone())
}

pub(crate) fn filter_columns(scan: &Scan) -> Vec<(usize, String)> {
    let read = read_by(&scan.filters);
    scan.columns.iter().filter(|column| read.contains(column.field.name())).map(|it| numbered(scan, it)).collect()
}
