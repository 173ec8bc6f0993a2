//! ANALYZE: reads the files that the catalog knows too little about.

use std::sync::Arc;

use itertools::Itertools;
use skep_catalog::FileStatistics;
use skep_common::Result;
use skep_files::identity::wait_until_settled;
use skep_runtime::in_parallel;

use super::{FileRows, ReadPlan, ScanFile, Snapshot};
use crate::ReadView;
use crate::layout::Placement;
use crate::write::Observer;

/// Stores statistics and a layout check for each file of the snapshot that lacks them.
pub fn analyze(view: &ReadView, snapshot: &Snapshot) -> Result<()> {
    let table = &snapshot.table;
    let width = table.columns().len();
    let is_whole = |known: &FileStatistics| {
        known.columns.len() >= width && known.columns.iter().all(|column| column.common.is_some())
    };
    let is_known = |file: &ScanFile| file.believed_statistics().is_some_and(is_whole);
    let unknown = snapshot.files.iter().map(|file| file.without_deletes()).filter(|file| !is_known(file)).collect_vec();
    wait_until_settled(unknown.iter().map(|file| &file.record.version));
    let placement = Arc::new(Placement::new(snapshot.layout(), table.columns(), snapshot.context.zone)?);
    let plan = ReadPlan::unfiltered(snapshot, (0..width).collect())?;
    let facts = in_parallel(&unknown, |file| {
        let reading = file.partition.reading.clone();
        let mut observer = Observer::new(table.columns(), placement.clone(), &file.record.name, reading);
        for batch in FileRows::whole(&plan, file)? {
            snapshot.context.check_cancelled()?;
            observer.observe_foreign(&batch?)?;
        }
        Ok(file.fact(table, observer.describe(file.record.clone())))
    })?;
    view.remember(table, facts)
}
