//! Copy on write: a file that loses rows is written again without them, which keeps its bucket and order.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::array::{AsArray, BooleanArray, BooleanBufferBuilder, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::datatypes::Int64Type;
use itertools::Itertools;
use skep_catalog::{Change, Table};
use skep_common::{Error, Result, SqlState};

use super::router::Router;
use super::{NewFile, WriteTarget};
use crate::parallel::in_parallel;
use crate::read::{FileRows, ReadPlan};
use crate::{ScanFile, Snapshot, Transaction};

/// The rows to delete, as one bit for each row of each file.
#[derive(Default)]
pub struct Deletions {
    by_file: HashMap<String, BooleanBufferBuilder>,
    /// Whether some row was named twice, as by a MERGE that matches it with two source rows.
    pub has_repeats: bool,
}

impl Deletions {
    /// Takes the virtual columns `input__file__name` and `row__position`.
    pub fn add(&mut self, batch: &RecordBatch) {
        let rows = batch.column(0).as_string_view().iter().zip(batch.column(1).as_primitive::<Int64Type>());
        for (file, rows) in &rows.filter_map(|(file, position)| file.zip(position)).chunk_by(|(file, _)| *file) {
            let deleted = self.by_file.entry(file.to_owned()).or_insert_with(|| BooleanBufferBuilder::new(0));
            for position in rows.map(|(_, position)| position as usize) {
                deleted.resize(deleted.len().max(position + 1));
                self.has_repeats |= deleted.get_bit(position);
                deleted.set_bit(position, true);
            }
        }
    }

    /// The URL of every folder above a file that loses rows.
    pub fn folders(&self) -> HashSet<&str> {
        self.by_file.keys().flat_map(|file| file.match_indices('/').map(|(end, _)| &file[..end])).collect()
    }

    /// Writes the files of the snapshot that lose rows again, and leaves only those in the snapshot.
    pub fn rewrite(&self, snapshot: &mut Snapshot, target: &Arc<WriteTarget>) -> Result<Vec<NewFile>> {
        snapshot.files.retain(|file| self.by_file.contains_key(&file.place.url()));
        if snapshot.files.len() != self.by_file.len() {
            let message = format!("the files of table \"{}\" changed while the statement ran", snapshot.table.name);
            return Err(Error::new(SqlState::SERIALIZATION_FAILURE, message).with_hint("Run the statement again."));
        }
        let plan = ReadPlan::unfiltered(snapshot, (0..snapshot.table.columns().len()).collect())?;
        let rewritten = in_parallel(&snapshot.files, |file| {
            let deleted = &self.by_file[&file.place.url()];
            let (mut router, mut position) = (Router::new(target.clone()), 0);
            for batch in FileRows::whole(&plan, file)? {
                target.context.check_cancelled()?;
                let batch = batch?;
                let rows = position..position + batch.num_rows();
                position = rows.end;
                let kept: BooleanArray = rows.map(|row| row >= deleted.len() || !deleted.get_bit(row)).collect();
                router.write_partition(&file.partition.text_values, &filter_record_batch(&batch, &kept)?)?;
            }
            router.finish()
        })?;
        target.staging.sync_files()?;
        Ok(rewritten.concat())
    }
}

impl Transaction<'_> {
    /// Removes one file from its table.
    pub fn retire(&mut self, table: &Table, file: &ScanFile) {
        self.remove_file(&file.place);
        let (partition, name) = (file.partition.name.clone(), file.record.name.clone());
        self.change(Change::DropFile { table: table.id, partition, name });
    }
}
