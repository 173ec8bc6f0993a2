//! Sends each row of one stream to the file of its partition, skew directory and bucket.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::compute::{partition, take_record_batch};
use itertools::Itertools;
use skep_common::{Error, Result, SqlState};
use skep_functions::Renderer;

use super::target::FileInProgress;
use super::{NewFile, WriteTarget};

/// The longest name that common file systems take.
const LONGEST_FOLDER_NAME: usize = 255;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Destination {
    partition: Vec<String>,
    skew_folder: u32,
    bucket: Option<u32>,
}

/// The rows of one destination. They wait in memory until they are enough for a file of their own.
#[derive(Default)]
struct Output {
    waiting: Vec<RecordBatch>,
    waiting_bytes: usize,
    file: Option<FileInProgress>,
}

impl Output {
    fn memory(&self) -> usize {
        self.waiting_bytes + self.file.as_ref().map_or(0, FileInProgress::memory)
    }
}

pub(super) struct Router {
    target: Arc<WriteTarget>,
    outputs: BTreeMap<Destination, Output>,
    finished: Vec<NewFile>,
}

impl Router {
    pub fn new(target: Arc<WriteTarget>) -> Self {
        Self { target, outputs: BTreeMap::new(), finished: Vec::new() }
    }

    /// Takes the table's data columns, then its partition columns.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let data = batch.project(&(0..self.target.table.columns().len()).collect_vec())?;
        let (partitions, partition_of_row) = self.partitions(batch)?;
        self.route(&data, &partitions, &partition_of_row)
    }

    /// Takes the data columns of rows that all belong to one partition.
    pub fn write_partition(&mut self, partition: &[String], data: &RecordBatch) -> Result<()> {
        self.route(data, &[partition.to_vec()], &vec![0; data.num_rows()])
    }

    fn route(&mut self, data: &RecordBatch, partitions: &[Vec<String>], partition_of_row: &[usize]) -> Result<()> {
        let groups = self.group(data, partitions, partition_of_row)?;
        let is_one_group = groups.len() == 1;
        for (destination, rows) in groups {
            let rows = if is_one_group { data.clone() } else { take_record_batch(data, &UInt32Array::from(rows))? };
            self.write_to(destination, rows)?;
        }
        Ok(())
    }

    fn group(
        &self,
        batch: &RecordBatch,
        partitions: &[Vec<String>],
        partition_of_row: &[usize],
    ) -> Result<Vec<(Destination, Vec<u32>)>> {
        let column = |index| batch.column(index).clone();
        let (buckets, folders) = (self.target.placement.buckets(&column), self.target.placement.skew_folders(&column)?);
        let mut groups: BTreeMap<_, Vec<u32>> = BTreeMap::new();
        let key = |row: &usize| {
            (
                partition_of_row[*row],
                folders.as_ref().map_or(0, |folders| folders[*row]),
                buckets.as_ref().map(|buckets| buckets[*row]),
            )
        };
        for (key, rows) in &(0..batch.num_rows()).chunk_by(key) {
            groups.entry(key).or_default().extend(rows.map(|row| row as u32));
        }
        let named = |((partition, skew_folder, bucket), rows): ((usize, _, _), _)| {
            (Destination { partition: partitions[partition].clone(), skew_folder, bucket }, rows)
        };
        Ok(groups.into_iter().map(named).collect())
    }

    /// The distinct partitions of a batch, and each row's index among them.
    fn partitions(&self, batch: &RecordBatch) -> Result<(Vec<Vec<String>>, Vec<usize>)> {
        let (table, context) = (&self.target.table, &self.target.context);
        let keys = &batch.columns()[table.columns().len()..];
        if keys.is_empty() {
            return Ok((vec![Vec::new()], vec![0; batch.num_rows()]));
        }
        let renderers = keys
            .iter()
            .zip(&table.partition_columns)
            .map(|(values, column)| Renderer::new(values, &column.ty, context.zone))
            .collect_vec();
        let mut indexes: HashMap<Vec<String>, usize> = HashMap::new();
        let mut partition_of_row = Vec::with_capacity(batch.num_rows());
        for run in partition(keys)?.ranges() {
            let values = renderers.iter().map(|renderer| {
                let mut text = Vec::new();
                if !renderer.is_null(run.start) {
                    renderer.write(run.start, &mut text);
                }
                if text.is_empty() {
                    context.settings().default_partition.clone()
                } else {
                    String::from_utf8_lossy(&text).into_owned()
                }
            });
            let next = indexes.len();
            partition_of_row.resize(run.end, *indexes.entry(values.collect()).or_insert(next));
        }
        Ok((
            indexes.into_iter().sorted_by_key(|(_, index)| *index).map(|(values, _)| values).collect(),
            partition_of_row,
        ))
    }

    fn write_to(&mut self, destination: Destination, rows: RecordBatch) -> Result<()> {
        if !self.outputs.contains_key(&destination) {
            self.admit(&destination.partition)?;
        }
        let settings = self.target.context.settings();
        let (small, full) = (settings.small_file_size.0, settings.file_size.0);
        let output = self.outputs.entry(destination.clone()).or_default();
        if let Some(file) = &mut output.file {
            file.write(&rows)?;
            if destination.bucket.is_none() && file.bytes() >= full {
                self.close(&destination)?;
            }
            return Ok(());
        }
        let rows = RecordBatch::try_new(rows.schema(), rows.columns().iter().map(compacted).collect())?;
        output.waiting_bytes += rows.get_array_memory_size();
        output.waiting.push(rows);
        if output.waiting_bytes as u64 >= small {
            begin_file(&self.target, &destination, output)?;
        }
        Ok(())
    }

    fn admit(&self, partition: &[String]) -> Result<()> {
        let table = &self.target.table;
        let name = skep_catalog::partition_name(&table.partition_columns, partition);
        if let Some(long) = name.split('/').find(|level| level.len() > LONGEST_FOLDER_NAME) {
            let message = format!("the partition \"{long:.40}...\" has a name longer than {LONGEST_FOLDER_NAME} bytes");
            return Err(Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, message)
                .with_hint("Partition columns come last in the SELECT list."));
        }
        let most = self.target.context.settings().max_dynamic_partitions;
        let others =
            || self.outputs.keys().map(|known| &known.partition).dedup().filter(|known| *known != partition).count();
        if self.outputs.len() >= most && others() >= most {
            return Err(too_many_partitions(most));
        }
        Ok(())
    }

    fn close(&mut self, destination: &Destination) -> Result<()> {
        let Some(output) = self.outputs.get_mut(destination) else { return Ok(()) };
        if !output.waiting.is_empty() {
            begin_file(&self.target, destination, output)?;
        }
        self.finished.extend(output.file.take().map(FileInProgress::finish).transpose()?);
        Ok(())
    }

    pub fn memory(&self) -> usize {
        self.outputs.values().map(Output::memory).sum()
    }

    /// Frees what the largest output holds, at the price of one more file. False if nothing is held.
    pub fn shed_memory(&mut self) -> Result<bool> {
        let largest =
            self.outputs.iter().max_by_key(|(_, output)| output.memory()).filter(|(_, output)| output.memory() > 0);
        let Some(destination) = largest.map(|(destination, _)| destination.clone()) else { return Ok(false) };
        self.close(&destination).map(|()| true)
    }

    /// Finishes the files that have been begun, and keeps the rows that are waiting.
    pub fn close_files(&mut self) -> Result<()> {
        for file in self.outputs.values_mut().filter_map(|output| output.file.take()) {
            self.finished.push(file.finish()?);
        }
        Ok(())
    }

    /// Takes over a router whose files are closed. Its waiting rows follow this one's, in the same files.
    pub fn absorb(&mut self, other: Router) -> Result<()> {
        self.finished.extend(other.finished);
        let merges = self.target.context.settings().merge_small_files && self.target.placement.sort.is_empty();
        for (destination, output) in other.outputs {
            if !merges {
                self.close(&destination)?;
            }
            output.waiting.into_iter().try_for_each(|rows| self.write_to(destination.clone(), rows))?;
        }
        Ok(())
    }

    /// Finishes one file. False if there was none left.
    pub fn close_next(&mut self) -> Result<bool> {
        let Some(destination) = self.outputs.keys().next().cloned() else { return Ok(false) };
        self.close(&destination)?;
        self.outputs.remove(&destination);
        Ok(true)
    }

    /// Finishes every file. Those of an unbucketed table are numbered in order within each folder.
    pub fn finish(mut self) -> Result<Vec<NewFile>> {
        while self.close_next()? {}
        let most = self.target.context.settings().max_dynamic_partitions;
        if self.finished.iter().map(|new| &new.partition).unique().count() > most {
            return Err(too_many_partitions(most));
        }
        if self.target.table.layout().bucketing.is_none() {
            let mut counts: HashMap<_, u32> = HashMap::new();
            for new in &mut self.finished {
                let Some((folder, extension)) = new.file.name.rsplit_once(FIRST_FILE) else { continue };
                let count = counts.entry((new.partition.clone(), folder.to_owned())).or_default();
                new.file.name = format!("{folder}{count:06}_0{extension}");
                *count += 1;
            }
        }
        Ok(self.finished)
    }
}

/// Text for keeping. As it is, it might keep a whole input buffer alive.
pub(crate) fn compacted(values: &ArrayRef) -> ArrayRef {
    values.as_string_view_opt().map_or_else(|| values.clone(), |text| Arc::new(text.gc()))
}

const FIRST_FILE: &str = "000000_0";

fn begin_file(target: &WriteTarget, destination: &Destination, output: &mut Output) -> Result<()> {
    let folder = target.placement.skew_folder_name(destination.skew_folder).map(|folder| format!("{folder}/"));
    let stem = format!("{}{:06}_0", folder.unwrap_or_default(), destination.bucket.unwrap_or(0));
    let mut file = target.begin_file(&destination.partition, &stem)?;
    std::mem::take(&mut output.waiting).iter().try_for_each(|rows| file.write(rows))?;
    *output = Output { file: Some(file), ..Output::default() };
    Ok(())
}

fn too_many_partitions(most: usize) -> Error {
    Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, format!("the statement writes more than {most} partitions")).with_hint(
        "Check that the partition columns come last in the SELECT list, or raise hive.exec.max.dynamic.partitions.",
    )
}
