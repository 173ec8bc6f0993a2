//! The table that a statement writes to, and the files that it makes.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch, new_null_array};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use skep_catalog::{Column, DataFile, HashVersion, Partitions, Storage, Table, partition_name};
use skep_common::Result;
use skep_functions::TimeZone;

use super::{Observer, StagedFile, Staging};
use crate::formats::{self, FileFormat, FileWriter};
use crate::layout::{Placement, bucket_in_name};
use crate::{Place, StorageContext, Warehouse};

#[derive(Debug)]
pub struct WriteTarget {
    pub table: Arc<Table>,
    pub(crate) context: Arc<StorageContext>,
    pub(crate) staging: Arc<Staging>,
    pub(super) placement: Arc<Placement>,
    /// The partitions whose old files stay, and with which new files must therefore agree.
    kept: Arc<Partitions>,
}

/// A finished file that is still hidden.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NewFile {
    /// The values of its partition.
    pub partition: Vec<String>,
    pub(crate) staged: Place,
    /// Under the name that it gets if that is free.
    pub file: DataFile,
    /// Zero for a file that was loaded without being read.
    pub rows: u64,
}

impl NewFile {
    /// Reads the output of a `WriteExec`.
    pub fn from_batches(batches: &[RecordBatch]) -> Result<Vec<Self>> {
        let descriptions = batches.iter().flat_map(|batch| batch.column(0).as_string_view().iter().flatten());
        Ok(descriptions.map(serde_json::from_str).try_collect()?)
    }
}

impl Warehouse {
    /// For files that replace all that their partitions held. Nothing is touched until rows arrive.
    pub fn write_target(&self, table: Arc<Table>, context: &Arc<StorageContext>) -> Result<Arc<WriteTarget>> {
        self.target(table, Arc::default(), context)
    }

    /// For files that join those that their partitions hold. The caller has locked the table.
    pub fn append_target(&self, table: Arc<Table>, context: &Arc<StorageContext>) -> Result<Arc<WriteTarget>> {
        self.target(table.clone(), self.catalog().partitions(table.id)?, context)
    }

    fn target(
        &self,
        table: Arc<Table>,
        kept: Arc<Partitions>,
        context: &Arc<StorageContext>,
    ) -> Result<Arc<WriteTarget>> {
        let placement = Arc::new(Placement::new(table.layout(), table.columns(), context.zone)?);
        let staging = Staging::new(self.new_staging_folder());
        Ok(Arc::new(WriteTarget { table, context: context.clone(), staging, placement, kept }))
    }
}

impl WriteTarget {
    /// What a partition's storage is once this write is in it.
    ///
    /// An old partition keeps its format and its declared layout. It takes the table's columns if its old files
    /// read the same with them. If not, it keeps its own, and new rows are converted to those.
    pub(crate) fn storage_after_write(&self, partition: &str) -> Arc<Storage> {
        let Some(old) = self.kept.get(partition).map(|old| &old.storage) else { return self.table.storage.clone() };
        let columns = self.table.columns();
        let is_prefix =
            old.columns.len() <= columns.len() && old.columns.iter().zip(columns).all(|(old, new)| old.ty == new.ty);
        if old.columns != columns && (is_prefix || formats::describes_itself(&old.format)) {
            return Arc::new(Storage { columns: columns.to_vec(), ..Storage::clone(old) });
        }
        old.clone()
    }

    /// Hive's MapReduce joins count a version 1 table's files, so even an empty bucket needs one.
    pub(crate) fn has_file_per_bucket(&self) -> bool {
        let is_version_1 =
            self.table.layout().bucketing.as_ref().is_some_and(|bucketing| bucketing.version == HashVersion::V1);
        is_version_1 && self.placement.skew_columns.is_empty()
    }

    /// Completes the files of one partition, if skep wrote them.
    pub(crate) fn add_empty_buckets(&self, files: &mut Vec<NewFile>) -> Result<()> {
        let Some(partition) = files.first().filter(|first| first.rows > 0).map(|first| first.partition.clone()) else {
            return Ok(());
        };
        let present: HashSet<_> = files.iter().filter_map(|new| bucket_in_name(&new.file.name)).collect();
        let count = self.table.layout().bucketing.as_ref().map_or(0, |bucketing| bucketing.count);
        for bucket in (0..count).filter(|bucket| !present.contains(bucket)) {
            files.push(self.begin_file(&partition, &format!("{bucket:06}_0"))?.finish()?);
        }
        Ok(())
    }

    /// `stem` is the file's name without the extension of its codec.
    pub(super) fn begin_file(&self, partition: &[String], stem: &str) -> Result<FileInProgress> {
        let storage = self.storage_after_write(&partition_name(&self.table.partition_columns, partition));
        let format = formats::of_table(&self.table, &storage, &self.context)?;
        let name = format!("{stem}{}", format.extension());
        let output = self.staging.new_file()?;
        Ok(FileInProgress {
            partition: partition.to_vec(),
            writer: format.clone().write(output.clone())?,
            observer: Some(Observer::new(self.table.columns(), self.placement.clone(), &name)),
            table: self.table.clone(),
            zone: self.context.zone,
            format,
            rows: 0,
            name,
            output,
        })
    }
}

pub(super) struct FileInProgress {
    partition: Vec<String>,
    name: String,
    output: StagedFile,
    table: Arc<Table>,
    zone: TimeZone,
    format: Arc<dyn FileFormat>,
    rows: u64,
    writer: Box<dyn FileWriter>,
    /// Dropped once the file would not read back as it was written. It then counts as anyone else's.
    observer: Option<Observer>,
}

impl FileInProgress {
    /// Takes the table's data columns.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let (given, stored) = (self.table.columns(), self.format.columns());
        let convert = |(index, column): (usize, &Column)| match given.get(index) {
            Some(given) => formats::evolve(batch.column(index), &given.ty, &column.ty, self.zone),
            None => Ok(new_null_array(&column.ty.to_arrow(), batch.num_rows())),
        };
        let columns: Vec<_> = stored.iter().enumerate().map(convert).try_collect()?;
        self.writer.write(&columns)?;
        self.rows += batch.num_rows() as u64;
        let same_types = given.iter().map(|column| &column.ty).eq(stored.iter().map(|column| &column.ty));
        if !same_types || !self.format.keeps_exactly(&columns) {
            self.observer = None;
        }
        self.observer.as_mut().map_or(Ok(()), |observer| observer.observe(batch))
    }

    pub fn bytes(&self) -> u64 {
        self.output.bytes()
    }

    pub fn memory(&self) -> usize {
        self.writer.buffered_bytes() + self.output.buffered_bytes()
    }

    pub fn finish(self) -> Result<NewFile> {
        self.writer.finish()?;
        let (staged, file) = self.output.finish(self.name)?;
        let file = match self.observer {
            Some(observer) => observer.describe(file),
            None => file,
        };
        Ok(NewFile { partition: self.partition, staged, file, rows: self.rows })
    }
}
