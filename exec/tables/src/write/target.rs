//! The table that a statement writes to, and the files that it makes.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use itertools::Itertools;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_catalog::{Catalog, DataFile, Storage, Table, partition_name};
use skep_common::{Error, HashVersion, Notice, Result, SerDe, SqlState};
use skep_files::{FinishedFile, Place, StagedFile, Staging};
use skep_formats::{Definition, FileFormat, FileWriter, StorageContext, TextFile, describes_itself};

use super::Observer;
use super::recipe::WorkerFolder;
use super::router::too_many_partitions;
use crate::iceberg::WriteSpec;
use crate::layout::{Placement, bucket_in_name};
use crate::table_format::{definition_of, of_table};
use crate::trust::reading;
use crate::warehouse::STAGING;
use crate::{ReadView, TaskPosition, source_of};

const MOST_ICEBERG_PARTITIONS: usize = 100_000;

const UPDATE_COLUMNS: &str = "ALTER TABLE ... UPDATE COLUMNS CASCADE gives every partition the table's columns.";
/// About what gathering one column's statistics takes.
const OBSERVER_BYTES: usize = 2 << 10;

#[derive(Debug)]
pub struct WriteTarget {
    pub table: Arc<Table>,
    pub(crate) context: Arc<StorageContext>,
    pub(crate) staging: Arc<Staging>,
    /// A worker has none.
    pub(super) for_workers: Option<WorkerFolder>,
    pub(super) placement: Arc<Placement>,
    /// Set if the partitions' old files stay, so that new files must agree with them.
    pub(super) kept: Option<KeptPartitions>,
    pub(super) position: TaskPosition,
    pub(super) skipped_lines: SkippedLines,
    pub(super) iceberg: Option<WriteSpec>,
}

/// Where the header and footer of a new file come from, if its table skips any lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum SkippedLines {
    /// Skep adds them, so that every row is read back.
    Added,
    /// They are the first and last of the rows. Hive's scripts write a header so.
    AmongTheRows,
}

#[derive(Debug)]
pub(super) struct KeptPartitions {
    /// A worker has none. It is told beforehand of all that matter.
    pub catalog: Option<Catalog>,
    /// The storage that each had when this write first asked, or `None` if it did not exist.
    pub seen: Mutex<HashMap<String, Option<Arc<Storage>>>>,
}

impl KeptPartitions {
    fn storage_of(&self, table: &Table, name: &str) -> Result<Option<Arc<Storage>>> {
        let mut seen = self.seen.lock();
        if let Some(catalog) = self.catalog.as_ref().filter(|_| !seen.contains_key(name)) {
            seen.insert(name.to_owned(), catalog.partition(table.id, name)?.map(|old| old.storage.clone()));
        }
        Ok(seen.get(name).cloned().flatten())
    }

    /// Those whose storage is not the table's.
    pub fn unusual(&self, table: &Table) -> Result<HashMap<String, Option<Arc<Storage>>>> {
        let Some(catalog) = &self.catalog else { return Ok(self.seen.lock().clone()) };
        let names = catalog
            .partitions(table.id)?
            .values()
            .filter(|it| it.storage != table.storage)
            .map(|it| it.name.clone())
            .collect_vec();
        names.into_iter().map(|name| self.storage_of(table, &name).map(|storage| (name, storage))).collect()
    }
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

/// Ends a new file, and gives its hidden place and its record under the name that it should get.
pub(super) fn finish_as(output: StagedFile, name: String) -> Result<(Place, DataFile)> {
    Ok(described(output.finish()?, name))
}

pub(super) fn described(FinishedFile { place, version, checksum }: FinishedFile, name: String) -> (Place, DataFile) {
    (place, DataFile { name, version, checksum: Some(checksum), ..DataFile::default() })
}

impl WriteTarget {
    /// For files that replace all that their partitions held. Nothing is touched until rows arrive.
    pub fn replacing(view: &ReadView, table: Arc<Table>, context: &Arc<StorageContext>) -> Result<Arc<Self>> {
        Self::new(view, table, None, SkippedLines::Added, context)
    }

    /// The same for rows that bring their own header and footer.
    pub fn replacing_with_whole_files(
        view: &ReadView,
        table: Arc<Table>,
        context: &Arc<StorageContext>,
    ) -> Result<Arc<Self>> {
        Self::new(view, table, None, SkippedLines::AmongTheRows, context)
    }

    /// For files that join those that their partitions hold. The caller has locked the table.
    pub fn appending(view: &ReadView, table: Arc<Table>, context: &Arc<StorageContext>) -> Result<Arc<Self>> {
        let kept = KeptPartitions { catalog: Some(view.catalog().clone()), seen: Mutex::default() };
        let kept = table.is_partitioned().then_some(kept);
        Self::new(view, table, kept, SkippedLines::Added, context)
    }

    fn new(
        view: &ReadView,
        table: Arc<Table>,
        kept: Option<KeptPartitions>,
        skipped_lines: SkippedLines,
        context: &Arc<StorageContext>,
    ) -> Result<Arc<Self>> {
        let placement =
            Arc::new(Placement::new(source_of(&table).write_layout(&table)?, table.columns(), context.zone)?);
        let staging = view.warehouse.new_staging(STAGING);
        Ok(Arc::new(Self {
            iceberg: WriteSpec::of(&table)?,
            for_workers: Some(WorkerFolder::of(view, &table)),
            table,
            context: context.clone(),
            staging,
            placement,
            kept,
            position: TaskPosition::ALONE,
            skipped_lines,
        }))
    }

    /// The setting guards against columns in the wrong order, which Iceberg's hidden partitions do not invite.
    pub(super) fn most_partitions(&self) -> usize {
        let most = self.context.settings().max_dynamic_partitions;
        if self.table.is_iceberg() { most.max(MOST_ICEBERG_PARTITIONS) } else { most }
    }

    /// Reads the output of its `WriteExec`s.
    pub fn files_described_in(&self, batches: &[RecordBatch]) -> Result<Vec<NewFile>> {
        let descriptions = batches.iter().flat_map(|batch| batch.column(0).as_string_view().iter().flatten());
        let files: Vec<NewFile> = descriptions.map(serde_json::from_str).try_collect()?;
        // Each worker has counted only its own.
        let most = self.most_partitions();
        if files.iter().map(|file| &file.partition).unique().count() > most {
            return Err(too_many_partitions(most));
        }
        self.staging.accept(files.iter().map(|file| &file.staged))?;
        Ok(files)
    }

    /// What a partition's storage is once this write is in it.
    ///
    /// An old partition keeps its format and its declared layout. As in Hive it keeps its columns too, unless its
    /// files describe their own.
    pub fn storage_after_write(&self, partition: &str) -> Result<Arc<Storage>> {
        let old = self.kept.as_ref().map_or(Ok(None), |kept| kept.storage_of(&self.table, partition))?;
        let Some(old) = old else { return Ok(self.table.storage.clone()) };
        if old.format.has_manifests() {
            return Err(Error::unsupported(format_args!(
                "writing to partition {partition}, whose files are manifests,"
            )));
        }
        if old.columns != self.table.columns() && describes_itself(&old.format) {
            return Ok(Arc::new(Storage { columns: self.table.columns().to_vec(), ..Storage::clone(&old) }));
        }
        Ok(old)
    }

    /// False if a partition that has been written to has been given another format since.
    pub fn partitions_are_as_seen(&self) -> Result<bool> {
        let Some(KeptPartitions { catalog: Some(catalog), seen }) = &self.kept else { return Ok(true) };
        for (name, storage) in seen.lock().iter() {
            let now =
                catalog.partition(self.table.id, name)?.map_or(self.table.storage.clone(), |it| it.storage.clone());
            if now.format != storage.as_ref().unwrap_or(&self.table.storage).format {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn has_old_columns(&self, storage: &Storage) -> bool {
        !storage.columns.iter().map(|column| &column.ty).eq(self.table.columns().iter().map(|column| &column.ty))
    }

    /// Fails if rows that are read from a partition and written to it again would not come back the same.
    pub fn check_rewritable(&self, partition: &[String]) -> Result<()> {
        let name = partition_name(&self.table.partition_columns, partition);
        let storage = self.storage_after_write(&name)?;
        let refuse =
            |why: String, way_out| Err(Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, why).with_hint(way_out));
        if self.has_old_columns(&storage) {
            return refuse(
                format!("partition {name} has older columns than its table, so its rows cannot be rewritten"),
                UPDATE_COLUMNS,
            );
        }
        let format = of_table(&self.table, &storage, &self.context)?;
        if format.as_text().is_some_and(TextFile::reads_other_records) {
            let why = "rows that are read under the session's textinputformat.record.delimiter cannot be rewritten";
            return refuse(why.into(), "Make it a property of the table, or RESET it.");
        }
        Ok(())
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
        let partition_name = partition_name(&self.table.partition_columns, partition);
        let mut storage = self.storage_after_write(&partition_name)?;
        let has_old_columns = self.has_old_columns(&storage);
        if has_old_columns {
            self.check_old_columns(&partition_name, &storage)?;
            Arc::make_mut(&mut storage).columns = self.table.columns().to_vec();
        }
        let format = self.format_of(&storage)?;
        let name = format!("{stem}{}", format.extension());
        let output = self.staging.new_file()?;
        let reading = match &self.iceberg {
            Some(spec) => reading::of_iceberg_file(&spec.field_ids),
            None => reading::of_new_file(&self.table, &storage, &self.context),
        };
        let mut observer =
            (!has_old_columns).then(|| Observer::new(self.table.columns(), self.placement.clone(), &name, reading));
        let writer = match format.as_text() {
            Some(text) if text.skips_lines() && self.skipped_lines == SkippedLines::AmongTheRows => {
                let warning =
                    Notice::warning("the first or last rows of each new file are the lines that its table skips");
                self.context
                    .warn(warning.with_hint("To have every row read back, TRUNCATE the table and use INSERT INTO."));
                observer = None;
                Arc::new(text.with_no_skipped_lines()).write(output.clone())?
            }
            _ => format.clone().write(output.clone())?,
        };
        Ok(FileInProgress { partition: partition.to_vec(), writer, observer, format, rows: 0, name, output })
    }

    pub(super) fn format_of(&self, storage: &Storage) -> Result<Arc<dyn FileFormat>> {
        let field_ids = self.iceberg.as_ref().map(|spec| spec.field_ids.clone());
        skep_formats::open(
            &storage.format,
            Definition { field_ids, ..definition_of(&self.table, storage, &self.context) },
        )
    }

    /// New files have the table's columns, so that they lose nothing. Text can be read as any type, but LazyBinary cannot.
    fn check_old_columns(&self, partition: &str, storage: &Storage) -> Result<()> {
        let is_binary =
            matches!(SerDe::of_class(&storage.format.serde), Some(SerDe::LazyBinary | SerDe::ColumnarBinary));
        if is_binary && storage.columns.iter().zip(self.table.columns()).any(|(old, new)| old.ty != new.ty) {
            let message = format!("partition {partition} has older types than its table, and cannot hold its new rows");
            return Err(Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, message)
                .with_hint("First overwrite the partition with a SELECT from itself."));
        }
        let warning =
            format!("partition {partition} has older columns than its table, and its new rows are read with those");
        self.context.warn(Notice::warning(warning).with_hint(UPDATE_COLUMNS));
        Ok(())
    }
}

pub(super) struct FileInProgress {
    partition: Vec<String>,
    name: String,
    output: StagedFile,
    format: Arc<dyn FileFormat>,
    rows: u64,
    writer: Box<dyn FileWriter>,
    /// Dropped once the file would not read back as it was written. It then counts as anyone else's.
    observer: Option<Observer>,
}

impl FileInProgress {
    /// Takes the table's data columns.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.writer.write(batch.columns())?;
        self.rows += batch.num_rows() as u64;
        if !self.format.keeps_exactly(batch.columns()) {
            self.observer = None;
        }
        self.observer.as_mut().map_or(Ok(()), |observer| observer.observe(batch))
    }

    pub fn flush(&mut self) -> Result<()> {
        self.writer.flush()
    }

    pub fn bytes(&self) -> u64 {
        self.output.bytes()
    }

    pub fn memory(&self) -> usize {
        self.writer.buffered_bytes() + self.output.buffered_bytes() + self.format.columns().len() * OBSERVER_BYTES
    }

    pub fn finish(self) -> Result<NewFile> {
        self.writer.finish()?;
        let (staged, file) = finish_as(self.output, self.name)?;
        let file = match self.observer {
            Some(observer) => observer.describe(DataFile { is_encoded: true, ..file }),
            None => file,
        };
        Ok(NewFile { partition: self.partition, staged, file, rows: self.rows })
    }
}
