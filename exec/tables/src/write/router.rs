//! Sends each row of one stream to the file of its partition, skew directory and bucket.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::take_record_batch;
use itertools::Itertools;
use skep_common::{Error, Result, SqlState};
use skep_files::LONGEST_NAME;
use skep_formats::compacted;

use super::destination::{Destination, Partitions, group_by_destination};
use super::target::FileInProgress;
use super::{NewFile, WriteTarget};

/// Fewer waiting rows than this take less memory than an open file.
const WORTH_ENCODING: usize = 2 << 20;

/// A smaller row group would be read less well than a further file.
const WORTH_FLUSHING: usize = 4 << 20;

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

    fn add(&mut self, rows: RecordBatch, destination: &Destination, target: &WriteTarget) -> Result<()> {
        if let Some(file) = &mut self.file {
            return file.write(&rows);
        }
        let rows = RecordBatch::try_new(rows.schema(), rows.columns().iter().map(compacted).collect())?;
        self.waiting_bytes += rows.get_array_memory_size();
        self.waiting.push(rows);
        if self.waiting_bytes as u64 >= target.context.settings().small_file_size.0 {
            self.file = Some(std::mem::take(self).into_file(destination, target)?);
        }
        Ok(())
    }

    fn into_file(self, destination: &Destination, target: &WriteTarget) -> Result<FileInProgress> {
        if let Some(file) = self.file {
            return Ok(file);
        }
        let folder = target.placement.skew_folder_name(destination.skew_folder).map(|folder| format!("{folder}/"));
        let stem = format!("{}{:06}_0", folder.unwrap_or_default(), destination.bucket.unwrap_or(0));
        let mut file = target.begin_file(&destination.partition, &stem)?;
        self.waiting.into_iter().try_for_each(|rows| file.write(&rows))?;
        Ok(file)
    }
}

pub(super) struct Router {
    target: Arc<WriteTarget>,
    outputs: BTreeMap<Destination, Output>,
    /// The memory of all outputs.
    held: usize,
    partitions: HashSet<Vec<String>>,
    finished: Vec<NewFile>,
    /// The memory of the descriptions of the finished files.
    described: usize,
}

impl Router {
    pub fn new(target: Arc<WriteTarget>) -> Self {
        Self {
            target,
            outputs: BTreeMap::new(),
            held: 0,
            partitions: HashSet::new(),
            finished: Vec::new(),
            described: 0,
        }
    }

    /// Takes the table's data columns, then its partition columns. Gives the destination of the last row.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<Option<Destination>> {
        let data = batch.project(&(0..self.target.table.columns().len()).collect_vec())?;
        let partitions = Partitions::OfColumns(&batch.columns()[data.num_columns()..]);
        self.route(&data, partitions)
    }

    /// Takes the data columns of rows that all belong to one partition.
    pub fn write_partition(&mut self, partition: &[String], data: &RecordBatch) -> Result<()> {
        self.route(data, Partitions::One(partition)).map(drop)
    }

    fn route(&mut self, data: &RecordBatch, partitions: Partitions) -> Result<Option<Destination>> {
        let groups = group_by_destination(&self.target, data, partitions)?;
        let is_one_group = groups.len() == 1;
        let last = groups.iter().max_by_key(|(_, rows)| rows.last()).map(|(destination, _)| destination.clone());
        for (destination, rows) in groups {
            let rows = if is_one_group { data.clone() } else { take_record_batch(data, &UInt32Array::from(rows))? };
            self.write_to(destination, rows)?;
        }
        Ok(last)
    }

    fn write_to(&mut self, destination: Destination, rows: RecordBatch) -> Result<()> {
        self.admit(&destination.partition)?;
        let output = self.outputs.entry(destination.clone()).or_default();
        self.held -= output.memory();
        let added = output.add(rows, &destination, &self.target);
        self.held += output.memory();
        added?;
        let is_full =
            output.file.as_ref().is_some_and(|file| file.bytes() >= self.target.context.settings().file_size.0);
        if is_full && destination.bucket.is_none() { self.close(&destination) } else { Ok(()) }
    }

    fn admit(&mut self, partition: &[String]) -> Result<()> {
        if self.partitions.contains(partition) {
            return Ok(());
        }
        let name = skep_catalog::partition_name(&self.target.table.partition_columns, partition);
        if let Some(long) = name.split('/').find(|level| level.len() > LONGEST_NAME) {
            let message = format!("the partition \"{long:.40}...\" has a name longer than {LONGEST_NAME} bytes");
            return Err(Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, message)
                .with_hint("Partition columns come last in the SELECT list."));
        }
        let most = self.target.most_partitions();
        if self.partitions.len() >= most {
            return Err(too_many_partitions(most));
        }
        self.partitions.insert(partition.to_vec());
        Ok(())
    }

    fn close(&mut self, destination: &Destination) -> Result<()> {
        let Some(output) = self.outputs.remove(destination) else { return Ok(()) };
        self.held -= output.memory();
        let new = output.into_file(destination, &self.target)?.finish()?;
        self.described += new.file.memory();
        self.finished.push(new);
        Ok(())
    }

    fn close_where(&mut self, is_done: impl Fn(&Destination, &Output) -> bool) -> Result<()> {
        let done = self.outputs.iter().filter(|(destination, output)| is_done(destination, output));
        let done = done.map(|(destination, _)| destination.clone()).collect_vec();
        done.iter().try_for_each(|destination| self.close(destination))
    }

    /// What closing files would free.
    pub fn held_memory(&self) -> usize {
        self.held
    }

    /// What it would not.
    pub fn described_memory(&self) -> usize {
        self.described
    }

    /// Encodes the rows that are waiting, where they are many, or ends a large row group. Failing that, closes the
    /// largest outputs until half of the memory is free, at the price of more files.
    pub fn shed_memory(&mut self) -> Result<()> {
        if let Some((destination, output)) = self.outputs.iter_mut().find(|(_, it)| it.waiting_bytes >= WORTH_ENCODING)
        {
            self.held -= output.memory();
            output.file = Some(std::mem::take(output).into_file(destination, &self.target)?);
            self.held += output.memory();
            return Ok(());
        }
        let largest = self.outputs.values_mut().filter_map(|it| it.file.as_mut()).max_by_key(|file| file.memory());
        if let Some(file) = largest.filter(|file| file.memory() >= WORTH_FLUSHING) {
            let before = file.memory();
            file.flush()?;
            self.held = self.held - before + file.memory();
            if file.memory() < before / 2 {
                return Ok(());
            }
        }
        let by_size = self.outputs.iter().sorted_by_cached_key(|(_, output)| Reverse(output.memory()));
        let (by_size, wanted) = (by_size.map(|(destination, _)| destination.clone()).collect_vec(), self.held / 2);
        for destination in by_size {
            self.close(&destination)?;
            if self.held <= wanted {
                break;
            }
        }
        Ok(())
    }

    /// Finishes the files of all other partitions and buckets.
    pub fn close_all_but(&mut self, kept: &Destination) -> Result<()> {
        self.close_where(|other, _| (&other.partition, other.bucket) != (&kept.partition, kept.bucket))
    }

    /// Finishes the files that have been begun, and keeps the rows that are waiting.
    pub fn close_files(&mut self) -> Result<()> {
        self.close_where(|_, output| output.file.is_some())
    }

    /// Takes over a router whose files are closed. Its waiting rows follow this one's, in the same files.
    pub fn absorb(&mut self, other: Router) -> Result<()> {
        other.partitions.iter().try_for_each(|partition| self.admit(partition))?;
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
        self.close(&destination).map(|()| true)
    }

    /// Finishes every file. Those of an unbucketed table are numbered in order within each folder.
    pub fn finish(mut self) -> Result<Vec<NewFile>> {
        while self.close_next()? {}
        if self.target.table.layout().bucketing.is_none() {
            let (mut numbers, position) = (HashMap::new(), self.target.position);
            for new in &mut self.finished {
                let Some((folder, extension)) = new.file.name.rsplit_once(FIRST_FILE) else { continue };
                let number = numbers.entry((new.partition.clone(), folder.to_owned())).or_insert(position.index);
                new.file.name = format!("{folder}{number:06}_0{extension}");
                *number += position.count;
            }
        }
        Ok(self.finished)
    }
}

const FIRST_FILE: &str = "000000_0";

pub(super) fn too_many_partitions(most: usize) -> Error {
    Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, format!("the statement writes more than {most} partitions")).with_hint(
        "Check that the partition columns come last in the SELECT list, or raise hive.exec.max.dynamic.partitions.",
    )
}
