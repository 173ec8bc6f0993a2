//! Takes snapshots: asks each table's source for its files, pins them, and adds what the catalog knows of them.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion_physical_expr::PhysicalExpr;
use itertools::Itertools;
use parking_lot::RwLock;
use skep_catalog::{Bucketing, DataFile, Lease, Table};
use skep_common::{Error, FileVersion, Result, SqlState};
use skep_files::Latency;
use skep_files::identity::wait_until_settled;
use skep_formats::StorageContext;
use skep_runtime::{in_parallel, side_by_side};

use super::file_pruning::{prune_files, prune_partitions};
use super::partitions::scan_partitions;
use super::{ScanFile, Snapshot};
use crate::history::view_as_of;
use crate::source::{FileRequest, PlannedFile, PlannedFiles, TableSource, Wanted, source_of};
use crate::view::{ListingLock, StoredFile};
use crate::{AsOf, Deletes, ReadView, iceberg};

/// An expression on `scan_schema`.
type Filter<'a> = Option<&'a Arc<dyn PhysicalExpr>>;

/// The files that have the size of one that skep wrote but another version: the index of each, and its old record.
type Copies = Vec<(usize, DataFile)>;

pub struct Snapshotter<'a> {
    view: &'a ReadView,
    context: &'a Arc<StorageContext>,
}

impl<'a> Snapshotter<'a> {
    pub fn new(view: &'a ReadView, context: &'a Arc<StorageContext>) -> Self {
        Self { view, context }
    }

    pub fn of_table(&self, table: &Arc<Table>) -> Result<Snapshot> {
        Ok(self.of_scans(&[(&iceberg::definition(self.view, table)?, None, None)])?.swap_remove(0))
    }

    /// A snapshot for each scan of a statement, with no commit between one and the next. Each leaves out the files in
    /// which no row can pass its filter, and claims the buckets that it is given in place of the table's first.
    pub fn of_scans(&self, scans: &[(&Arc<Table>, Filter, Option<&Bucketing>)]) -> Result<Vec<Snapshot>> {
        if scans.is_empty() {
            return Ok(Vec::new());
        }
        let lock = ListingLock::new(self.view, scans.iter().map(|(table, ..)| table.id))?;
        // No lock keeps other programs from an Iceberg table, so each table is looked at once.
        let distinct = scans.iter().map(|(table, ..)| table).unique_by(|table| (table.id, &table.storage));
        let current = distinct.map(|table| Ok(((table.id, &table.storage), self.current(table)?)));
        let current: HashMap<_, _> = current.collect::<Result<_>>()?;
        let mut tables = scans.iter().map(|(table, ..)| current[&(table.id, &table.storage)].clone()).collect_vec();
        let leases = self.begin_reading(&mut tables)?;
        for (table, (.., bucketing)) in tables.iter_mut().zip(scans) {
            if let Some(&bucketing) = bucketing.as_ref() {
                Arc::make_mut(&mut Arc::make_mut(table).storage).layout.bucketing = Some(bucketing.clone());
            }
        }
        let scans = tables.into_iter().zip(scans.iter().map(|(_, filter, _)| *filter)).collect_vec();
        let list = |(table, filter): &(Arc<Table>, Filter)| {
            self.take(source_of(table), table.clone(), Wanted::Rows(*filter), &lock)
        };
        let paths = &self.view.warehouse.paths;
        let is_remote =
            |table: &Table| paths.file_systems.of(&paths.resolve(&table.location)).latency() == Latency::High;
        let listed = if scans.iter().any(|(table, _)| is_remote(table)) {
            side_by_side(&scans, list)?
        } else {
            scans.iter().map(list).try_collect()?
        };
        drop(lock);
        let mut snapshots = Vec::new();
        for ((mut snapshot, copies), (_, filter)) in listed.into_iter().zip(scans) {
            snapshot.leases.clone_from(&leases);
            self.recognize_copies(&mut snapshot, copies)?;
            if let Some(filter) = filter {
                prune_files(self.view, &mut snapshot, filter)?;
            }
            snapshots.push(snapshot);
        }
        Ok(snapshots)
    }

    /// The files of the partitions that have these names, or all those of an unpartitioned table.
    pub fn of_partitions<'n>(&self, table: &Arc<Table>, names: impl IntoIterator<Item = &'n str>) -> Result<Snapshot> {
        let names = names.into_iter().sorted().dedup().collect_vec();
        let lock = ListingLock::new(self.view, [table.id])?;
        let mut table = self.current(&*iceberg::definition(self.view, table)?)?;
        let leases = self.begin_reading(std::slice::from_mut(&mut table))?;
        let (mut snapshot, copies) = self.take(source_of(&table), table, Wanted::Partitions(&names), &lock)?;
        snapshot.leases = leases;
        drop(lock);
        self.recognize_copies(&mut snapshot, copies)?;
        Ok(snapshot)
    }

    /// The same for an earlier version of a table. `table` is the definition that it had then.
    pub fn of_version(&self, table: &Arc<Table>, number: u64, filter: Filter) -> Result<Snapshot> {
        if table.is_iceberg() {
            let lock = ListingLock::new(self.view, [table.id])?;
            return Ok(self.take(source_of(table), table.clone(), Wanted::Rows(filter), &lock)?.0);
        }
        let past = ReadView::new(self.view.warehouse.clone(), None);
        let lock = ListingLock::new(&past, [table.id])?;
        view_as_of(&past, table, AsOf::Version(number))?;
        let snapshotter = Snapshotter::new(&past, self.context);
        let (mut snapshot, _) = snapshotter.take(source_of(table), table.clone(), Wanted::Rows(filter), &lock)?;
        drop(lock);
        if let Some(filter) = filter {
            prune_files(&past, &mut snapshot, filter)?;
        }
        Ok(snapshot)
    }

    /// Those of a snapshot's files in which a row can pass the filter.
    pub fn narrowed(&self, files: &Snapshot, filter: Filter) -> Result<Snapshot> {
        let mut snapshot = files.clone();
        if let Some(filter) = filter {
            prune_partitions(&mut snapshot, filter)?;
            prune_files(self.view, &mut snapshot, filter)?;
        }
        Ok(snapshot)
    }

    /// The files that `source` gives for an unpartitioned table that is not in the catalog.
    pub fn of_files(&self, source: &dyn TableSource, table: Table) -> Result<Snapshot> {
        let lock = ListingLock::new(self.view, [])?;
        Ok(self.take(source, Arc::new(table), Wanted::Rows(None), &lock)?.0)
    }

    fn take(
        &self,
        source: &dyn TableSource,
        table: Arc<Table>,
        wanted: Wanted,
        lock: &ListingLock,
    ) -> Result<(Snapshot, Copies)> {
        let Self { view, context } = *self;
        let PlannedFiles { mut partitions, partitions_total } =
            source.plan_files(&FileRequest { table: &table, wanted, context, view, lock })?;
        let partitions_read = partitions.iter().map(|partition| &partition.name).dedup().count();
        partitions.retain(|partition| !partition.files.is_empty());
        let all_files = partitions.iter().flat_map(|partition| &partition.files);
        let of_deletes = all_files.clone().flat_map(|file| &file.deletes).flat_map(Deletes::files);
        let of_deletes = of_deletes.unique_by(|file| file.place.clone()).collect_vec();
        let pin =
            view.warehouse.pins.pin(all_files.clone().map(|it| it.stored.clone()).chain(of_deletes.clone()).collect());
        let other_fallbacks =
            of_deletes.into_iter().zip(all_files.count()..).map(|(it, index)| (it.place, pin.fallback(index)));
        let other_fallbacks = Arc::new(RwLock::new(other_fallbacks.collect()));
        let mut files = Vec::new();
        let mut copies = Copies::new();
        for (partition, planned) in scan_partitions(&table, &partitions, context)?.into_iter().zip(partitions) {
            let known = view.catalog().files(table.id, &planned.name)?;
            for PlannedFile { place, name, stored: StoredFile { place: stored_at, version, .. }, deletes } in
                planned.files
            {
                let length = version.bytes;
                let old = known.get(&name);
                let record = old.and_then(|old| still_valid(old, &version)).unwrap_or_else(|| {
                    let copied =
                        old.filter(|old| old.checksum.is_some() && old.version.bytes == length && stored_at == place);
                    copies.extend(copied.map(|old| (files.len(), old.clone())));
                    DataFile { name, version, ..DataFile::default() }
                });
                let fallback = pin.fallback(files.len());
                files.push(Arc::new(ScanFile {
                    stored_at: (stored_at != place).then_some(stored_at),
                    place,
                    record,
                    partition: partition.clone(),
                    deletes,
                    length,
                    fallback,
                }));
            }
        }
        let snapshot = Snapshot {
            files,
            partitions_total,
            partitions_read,
            buckets_read: source.layout(&table).bucketing.as_ref().map(|bucketing| bucketing.count as usize),
            table,
            context: context.clone(),
            file_systems: view.warehouse.paths.file_systems.clone(),
            other_fallbacks,
            _pin: Some(pin),
            leases: Vec::new(),
        };
        Ok((snapshot, copies))
    }

    /// Gives the transactional tables of attached catalogs their write ids.
    fn begin_reading(&self, tables: &mut [Arc<Table>]) -> Result<Vec<Lease>> {
        tables.iter().try_for_each(|table| table.check_readable())?;
        self.view.catalog().attached().map_or(Ok(Vec::new()), |attached| attached.begin_reading(tables))
    }

    /// The table as it is now, which may have been renamed or moved since the statement looked it up.
    fn current(&self, table: &Table) -> Result<Arc<Table>> {
        let same_shape = |current: &Arc<Table>| {
            current.storage == table.storage && current.partition_columns == table.partition_columns
        };
        let stored = self.view.catalog().table_by_id(table.id)?;
        stored.map(|stored| iceberg::definition(self.view, &stored)).transpose()?.filter(same_shape).ok_or_else(|| {
            let message = format!("table \"{}\" was dropped or altered while the statement began", table.name);
            Error::new(SqlState::SERIALIZATION_FAILURE, message).with_hint("Run the statement again.")
        })
    }

    /// A copy, a link or a new owner gives a file another version. One that still has its checksum keeps its facts.
    fn recognize_copies(&self, snapshot: &mut Snapshot, copied: Copies) -> Result<()> {
        if copied.is_empty() {
            return Ok(());
        }
        wait_until_settled(copied.iter().map(|(index, _)| &snapshot.files[*index].record.version));
        let checksums = in_parallel(&copied, |(index, _)| {
            snapshot.open(&snapshot.files[*index])?.checksum(|| snapshot.context.check_cancelled())
        })?;
        let mut facts = Vec::new();
        for ((index, old), checksum) in copied.into_iter().zip(checksums) {
            let file = &snapshot.files[index];
            let same = Some(checksum) == old.checksum;
            let record =
                if same { DataFile { version: file.record.version.clone(), ..old } } else { file.record.clone() };
            facts.push(file.fact(&snapshot.table, record.clone()));
            Arc::make_mut(&mut snapshot.files[index]).record = record;
        }
        self.view.remember_if_possible(&snapshot.table, facts);
        Ok(())
    }
}

/// The catalog's record of a file, if it is about this version.
fn still_valid(old: &DataFile, version: &FileVersion) -> Option<DataFile> {
    // The facts that skep 0.1 stored serve for estimates only, so they are not worth a checksum.
    let is_valid = old.version == *version || old.version.inode.is_none() && old.version.resembles(version);
    is_valid.then(|| DataFile { version: version.clone(), ..old.clone() })
}
