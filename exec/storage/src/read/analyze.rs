//! ANALYZE: reads the files that the catalog knows too little about.

use std::sync::Arc;

use itertools::Itertools;
use skep_catalog::DataFile;
use skep_common::{HiveType, Result};

use super::{FileRows, ReadPlan, Snapshot};
use crate::Warehouse;
use crate::formats::describes_itself;
use crate::layout::Placement;
use crate::parallel::in_parallel;
use crate::write::Observer;

impl Warehouse {
    /// Stores statistics and a layout check for each file of the snapshot that lacks them.
    pub fn analyze(&self, snapshot: &Snapshot) -> Result<()> {
        let table = &snapshot.table;
        let width = table.columns().len();
        let is_usual = snapshot.context.reads_as_usual();
        let is_known = |record: &DataFile| {
            let known = record.statistics.as_ref();
            known.is_some_and(|known| known.columns.len() >= width && !(known.depend_on_settings && is_usual))
        };
        let unknown = snapshot.files.iter().filter(|file| !is_known(&file.record)).collect_vec();
        let placement = Arc::new(Placement::new(table.layout(), table.columns(), snapshot.context.zone)?);
        let plan = ReadPlan::unfiltered(snapshot, (0..width).collect())?;
        let facts = in_parallel(&unknown, |file| {
            let mut observer = Observer::new(table.columns(), placement.clone(), &file.record.name);
            for batch in FileRows::whole(&plan, file)? {
                snapshot.context.check_cancelled()?;
                observer.observe_foreign(&batch?)?;
            }
            if describes_itself(&file.partition.storage.format) {
                // Such a file's timestamps may depend on the session's time zone.
                table
                    .columns()
                    .iter()
                    .positions(|column| column.ty == HiveType::Timestamp)
                    .for_each(|column| observer.forget_range(column));
            }
            let mut record = observer.describe(file.record.clone());
            record.statistics.iter_mut().for_each(|known| Arc::make_mut(known).depend_on_settings = !is_usual);
            Ok(file.fact(table, record))
        })?;
        self.remember(table, facts)
    }
}
