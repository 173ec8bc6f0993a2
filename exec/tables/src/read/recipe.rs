//! A scan's table and splits as plain data, from which a worker that has no catalog reads the same bytes.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexSet;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use skep_catalog::{DataFile, Storage, Table};
use skep_common::{Error, FileVersion, Result};
use skep_files::Place;
use skep_formats::{FieldIds, StorageContext};
use skep_operators::Metrics;

use super::partitions::scan_partitions;
use super::snapshot::ScanPartition;
use super::splits::Split;
use super::{ReadPlan, ScanFile, Snapshot};
use crate::source::PlannedPartition;
use crate::{AcidPartition, Deletes, WorkerFiles};

/// It has no files. Each worker is sent only those that it reads, in [`Delivery`]s.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SnapshotRecipe {
    table: Arc<Table>,
}

/// Some splits for one worker. It leaves out the files' statistics, which are far larger than their names.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Delivery {
    pub(super) storages: Vec<(Arc<Storage>, Option<FieldIds>)>,
    /// Those of which this worker has had no split before.
    pub(super) partitions: Vec<ListedPartition>,
    pub(super) splits: Vec<ListedSplit>,
    /// Of the splits' files of deletes.
    pub(super) other_fallbacks: HashMap<Place, PathBuf>,
    pub(super) is_last: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ListedPartition {
    number: usize,
    /// No other worker has been told of it, so this one counts it if it is pruned.
    is_first_mention: bool,
    name: String,
    values: Vec<String>,
    /// An index into the storages.
    storage: usize,
    acid: Option<AcidPartition>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ListedSplit {
    /// The number of its partition.
    partition: usize,
    place: Place,
    name: String,
    version: FileVersion,
    deletes: Option<Deletes>,
    length: u64,
    fallback: PathBuf,
    range: Range<u64>,
}

impl SnapshotRecipe {
    pub fn of(snapshot: &Snapshot) -> Self {
        Self { table: Arc::clone(&snapshot.table) }
    }

    pub fn snapshot(&self, files: &WorkerFiles, context: &Arc<StorageContext>) -> Snapshot {
        Snapshot {
            table: Arc::clone(&self.table),
            files: Vec::new(),
            partitions_total: 0,
            partitions_read: 0,
            buckets_read: None,
            context: Arc::clone(context),
            file_systems: Arc::clone(&files.file_systems),
            other_fallbacks: Arc::default(),
            _pin: None,
            leases: Vec::new(),
        }
    }
}

/// Makes the deliveries of one scan, on the coordinator.
pub(super) struct Packer {
    /// It keeps the files readable, and the partitions at their addresses.
    snapshot: Snapshot,
    /// The address of each partition that has been mentioned, by its number.
    partitions: IndexSet<usize>,
    /// Pairs of a worker and a partition that it knows.
    known: HashSet<(usize, usize)>,
}

impl Packer {
    pub fn new(snapshot: &Snapshot) -> Self {
        Self { snapshot: snapshot.clone(), partitions: IndexSet::new(), known: HashSet::new() }
    }

    pub fn pack(&mut self, worker: usize, splits: &[Split]) -> Delivery {
        let mut delivery = Delivery::default();
        let mut storages = IndexSet::new();
        let fallbacks = self.snapshot.other_fallbacks.read();
        for (file, range) in splits {
            let partition = &file.partition;
            let (number, is_first_mention) = self.partitions.insert_full(Arc::as_ptr(partition).addr());
            if self.known.insert((worker, number)) {
                delivery.partitions.push(ListedPartition {
                    number,
                    is_first_mention,
                    name: partition.name.clone(),
                    values: partition.text_values.clone(),
                    storage: storages.insert_full((partition.storage.clone(), partition.field_ids.clone())).0,
                    acid: partition.acid.clone(),
                });
            }
            for deletes in file.deletes.iter().flat_map(Deletes::files) {
                let fallback = fallbacks.get(&deletes.place).cloned();
                delivery.other_fallbacks.extend(fallback.map(|fallback| (deletes.place, fallback)));
            }
            delivery.splits.push(ListedSplit {
                partition: number,
                place: file.place.clone(),
                name: file.record.name.clone(),
                version: file.record.version.clone(),
                deletes: file.deletes.clone(),
                length: file.length,
                fallback: file.fallback.clone(),
                range: range.clone(),
            });
        }
        Delivery { storages: storages.into_iter().collect(), ..delivery }
    }
}

/// Opens the deliveries of one scan, on a worker.
pub(super) struct Unpacker {
    files: Arc<WorkerFiles>,
    plan: Arc<ReadPlan>,
    metrics: Arc<Metrics>,
    /// By their numbers. One that the run-time filters rule out is `None`.
    partitions: HashMap<usize, Option<Arc<ScanPartition>>>,
}

impl Unpacker {
    pub fn new(files: Arc<WorkerFiles>, plan: Arc<ReadPlan>, metrics: Arc<Metrics>) -> Self {
        Self { files, plan, metrics, partitions: HashMap::new() }
    }

    /// The splits that are worth reading.
    pub fn unpack(&mut self, delivery: Delivery) -> Result<Vec<Split>> {
        let Delivery { storages, partitions, splits, mut other_fallbacks, .. } = delivery;
        self.learn_partitions(&partitions, &storages)?;
        other_fallbacks.retain(|_, fallback| self.files.may_fall_back_on(fallback));
        self.plan.snapshot.other_fallbacks.write().extend(other_fallbacks);
        splits.into_iter().filter_map(|listed| self.split(listed).transpose()).collect()
    }

    fn learn_partitions(
        &mut self,
        all: &[ListedPartition],
        storages: &[(Arc<Storage>, Option<FieldIds>)],
    ) -> Result<()> {
        let planned = |listed: &ListedPartition| {
            let (storage, field_ids) = storages[listed.storage].clone();
            let (name, values) = (listed.name.clone(), listed.values.clone());
            PlannedPartition { name, values, storage, field_ids, acid: listed.acid.clone(), files: Vec::new() }
        };
        let Snapshot { table, context, .. } = &self.plan.snapshot;
        let opened = scan_partitions(table, &all.iter().map(planned).collect_vec(), context)?;
        for (partition, listed) in opened.into_iter().zip(all) {
            listed.acid.iter().flat_map(AcidPartition::other_files).try_for_each(|place| self.files.check(place))?;
            let is_wanted = self.plan.wants(&partition)?;
            if !is_wanted && listed.is_first_mention {
                self.metrics.count_pruned_partition();
            }
            self.partitions.insert(listed.number, is_wanted.then_some(partition));
        }
        Ok(())
    }

    fn split(&self, listed: ListedSplit) -> Result<Option<Split>> {
        let ListedSplit { partition, place, name, version, deletes, length, fallback, range } = listed;
        let partition = self.partitions.get(&partition).ok_or_else(|| Error::internal("a split of no partition"))?;
        let Some(partition) = partition.clone() else { return Ok(None) };
        self.files.check(&place)?;
        deletes.iter().flat_map(Deletes::files).try_for_each(|file| self.files.check(&file.place))?;
        let record = DataFile { name, version, ..DataFile::default() };
        let fallback = if self.files.may_fall_back_on(&fallback) { fallback } else { PathBuf::new() };
        Ok(Some((Arc::new(ScanFile { place, stored_at: None, record, partition, deletes, length, fallback }), range)))
    }
}
