//! One statement's changes to the catalog and the folders, which happen whole or not at all.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use skep_catalog::{Catalog, Change, Location, Partition, Table, TableId};
use skep_common::{Error, Result, SqlState};

use super::publish::Job;
use super::{OWN_FOLDER, Warehouse};
use crate::Place;
use crate::store::Listing;

/// Nothing happens until the closure given to [`Warehouse::commit`] returns.
pub struct Transaction<'a> {
    pub(super) warehouse: &'a Warehouse,
    pub(super) changes: Vec<Change>,
    pub(super) job: Job,
    new_folders: Vec<Place>,
    pub(super) written_folders: HashSet<Place>,
    emptied: Vec<Emptied>,
    /// The files to be published outside the warehouse: the index of each in `job.moves` and in `changes`.
    pub(super) deliveries: Vec<(usize, Option<usize>)>,
}

struct Emptied {
    folder: Place,
    /// The table and partition on whose behalf. A table stands for all its partitions.
    owner: Option<(TableId, Option<String>)>,
    keep_folder: bool,
}

impl Warehouse {
    /// Runs `plan` while no other commit can, so that what it checks in the catalog stays true, and then commits.
    pub fn commit<T>(&self, plan: impl FnOnce(&mut Transaction) -> Result<T>) -> Result<T> {
        let _committing = self.committing.lock();
        drop(self.begin_listing()?);
        let mut transaction = Transaction {
            warehouse: self,
            changes: Vec::new(),
            job: Job::default(),
            new_folders: Vec::new(),
            written_folders: HashSet::new(),
            emptied: Vec::new(),
            deliveries: Vec::new(),
        };
        let outcome = plan(&mut transaction)?;
        transaction.finish()?;
        Ok(outcome)
    }
}

impl Transaction<'_> {
    /// The catalog as it is before this transaction.
    pub fn catalog(&self) -> &Catalog {
        self.warehouse.catalog()
    }

    pub fn change(&mut self, change: Change) {
        self.changes.push(change);
    }

    pub fn create_folder(&mut self, location: &Location) -> Result<()> {
        let folder = self.warehouse.reach(location)?;
        self.job.keep.push(location.clone());
        self.new_folders.push(folder);
        Ok(())
    }

    pub fn holds_data(&self, location: &Location) -> Result<bool> {
        Ok(self.warehouse.list_data(&self.warehouse.reach(location)?)?.iter().any(|entry| entry.version.bytes > 0))
    }

    /// Drops a table or view, and the files that it owns.
    pub fn drop_table(&mut self, table: &Table) -> Result<()> {
        if table.owns_files() {
            let partitions = self.catalog().partitions(table.id)?;
            let root = self.warehouse.resolve(&table.location);
            let elsewhere = partitions.values().map(|partition| &partition.location);
            let elsewhere = elsewhere.filter(|location| !self.warehouse.resolve(location).is_within(&root));
            for location in elsewhere.chain([&table.location]).collect::<Vec<_>>() {
                self.empty(location, Some((table.id, None)), false)?;
            }
        }
        self.change(Change::DropTable(table.id));
        Ok(())
    }

    pub fn drop_partition(&mut self, table: &Table, partition: &Partition) -> Result<()> {
        if table.owns_files() {
            self.empty(&partition.location, Some((table.id, Some(partition.name.clone()))), false)?;
            self.tidy_above(table, partition);
        }
        self.change(Change::DropPartition(table.id, partition.name.clone()));
        Ok(())
    }

    /// Removes the outer partition folders that a partition leaves empty.
    pub fn tidy_above(&mut self, table: &Table, partition: &Partition) {
        let outermost = partition.name.split_once('/').map(|(outermost, _)| table.location.join(outermost));
        if let Some(folder) = outermost.filter(|folder| !self.job.tidy.contains(folder)) {
            self.job.tidy.push(folder);
        }
    }

    /// Deletes the files of a partition, or with the name `""` those of an unpartitioned table.
    pub fn truncate(&mut self, table: TableId, partition: &str, location: &Location) -> Result<()> {
        self.change(Change::ForgetFiles { table, partition: Some(partition.to_owned()) });
        self.empty(location, Some((table, (!partition.is_empty()).then(|| partition.to_owned()))), true)
    }

    /// Deletes the files of a folder that belongs to no table.
    pub fn empty_folder(&mut self, location: &Location) -> Result<()> {
        self.empty(location, None, true)
    }

    /// Removes a folder if nothing is left in it.
    pub fn tidy(&mut self, location: &Location) {
        self.job.tidy.push(location.clone());
    }

    /// Removes a file, and the checksum file that Hadoop may keep beside it.
    pub fn remove_file(&mut self, file: &Place) {
        let checksum = file.parent().join(&format!(".{}.crc", file.name()));
        self.job.remove.extend([file, &checksum].map(|file| self.warehouse.location_of(file)));
    }

    pub fn move_folder(&mut self, from: &Location, to: &Location) -> Result<()> {
        let (source, target) = (self.warehouse.reach(from)?, self.warehouse.reach(to)?);
        if target.is_within(&source) || !self.warehouse.stores.list(&target, Listing::Everything)?.is_empty() {
            let message = format!("cannot move \"{source}\" to \"{target}\", which is in use");
            return Err(Error::new(SqlState::OBJECT_IN_USE, message).with_hint("Move or remove what is there."));
        }
        self.warehouse.stores.remove_empty_folders(&target, &[]);
        self.job.moves.push((from.clone(), to.clone()));
        Ok(())
    }

    fn empty(
        &mut self,
        location: &Location,
        owner: Option<(TableId, Option<String>)>,
        keep_folder: bool,
    ) -> Result<()> {
        let folder = self.warehouse.reach(location)?;
        if !self.warehouse.is_precious(&folder) {
            self.emptied.push(Emptied { folder, owner, keep_folder });
        } else if keep_folder {
            return Err(Error::new(
                SqlState::INSUFFICIENT_PRIVILEGE,
                format!("cannot overwrite the folder \"{folder}\""),
            )
            .with_detail("It holds the warehouse, the config file or a key."));
        }
        Ok(())
    }

    /// The folders of the tables and partitions that live on, and are not being emptied themselves.
    fn folders_of_others(&self) -> Result<HashSet<Place>> {
        let going: HashSet<_> = self.emptied.iter().filter_map(|emptied| emptied.owner.clone()).collect();
        let mut folders = HashSet::new();
        for table in self.catalog().all_tables() {
            if table.as_view().is_some() || going.contains(&(table.id, None)) {
                continue;
            }
            folders.insert(self.warehouse.resolve(&table.location));
            if table.is_partitioned() {
                let partitions = self.catalog().partitions(table.id)?;
                let staying = partitions.values().filter(|kept| !going.contains(&(table.id, Some(kept.name.clone()))));
                folders.extend(staying.map(|partition| self.warehouse.resolve(&partition.location)));
            }
        }
        Ok(folders)
    }

    /// Lists the files to delete. A folder inside an emptied one is spared if another table or partition lives there.
    fn plan_removals(&mut self) -> Result<()> {
        if self.emptied.is_empty() {
            return Ok(());
        }
        let warehouse = self.warehouse;
        let others = self.folders_of_others()?;
        let mut spared: HashMap<&Path, Vec<&Place>> =
            self.emptied.iter().map(|emptied| (Path::new(emptied.folder.as_str()), Vec::new())).collect();
        for other in &others {
            for above in Path::new(other.as_str()).ancestors().skip(1) {
                spared.get_mut(above).into_iter().for_each(|inside| inside.push(other));
            }
        }
        for Emptied { folder, keep_folder, .. } in &self.emptied {
            let spared = &spared[Path::new(folder.as_str())];
            for entry in warehouse.stores.list(folder, Listing::Everything)? {
                let file = folder.join(&entry.name);
                let is_a_catalog = entry.name.split('/').any(|name| name == OWN_FOLDER);
                if !is_a_catalog && !spared.iter().any(|other| file.is_within(other)) {
                    self.job.remove.push(warehouse.location_of(&file));
                }
            }
            let kept = spared.iter().copied().chain(keep_folder.then_some(folder));
            self.job.keep.extend(kept.map(|folder| warehouse.location_of(folder)));
            self.job.tidy.push(warehouse.location_of(folder));
        }
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        let warehouse = self.warehouse;
        self.plan_removals()?;
        let targets: HashSet<_> = self.job.moves.iter().map(|(_, to)| to).collect();
        self.job.remove.retain(|file| !targets.contains(file));
        for folder in &self.new_folders {
            // An external table may be one file.
            if folder.local().is_some_and(|path| !path.is_file()) {
                warehouse.stores.create_folder(folder)?;
            }
        }
        let mut undo_delivery = None;
        let outcome = self.deliver(&mut undo_delivery).and_then(|()| self.commit_and_publish(&mut undo_delivery));
        outcome.and(warehouse.finish_job(&mut undo_delivery))
    }

    /// Moves files bound for outside the warehouse to hidden names beside their targets. Crossing a device or
    /// a network is slow and may fail, so it is done before the commit, and `undo` removes them if none follows.
    fn deliver(&mut self, undo: &mut Option<Job>) -> Result<()> {
        if self.deliveries.is_empty() {
            return Ok(());
        }
        let warehouse = self.warehouse;
        let beside = |target: &Location| {
            let hidden = format!("{OWN_FOLDER}-{}", uuid::Uuid::new_v4().simple());
            warehouse.location_of(&warehouse.resolve(target).parent().join(&hidden))
        };
        let hidden: Vec<_> = self.deliveries.iter().map(|&(step, _)| beside(&self.job.moves[step].1)).collect();
        let mut removal = Job { remove: hidden.clone(), ..Job::default() };
        warehouse.catalog.commit(vec![removal.record()?])?;
        *undo = Some(removal);
        for (&(step, change), hidden) in self.deliveries.iter().zip(hidden) {
            let place = warehouse.resolve(&hidden);
            let staged = std::mem::replace(&mut self.job.moves[step].0, hidden);
            warehouse.stores.rename(&warehouse.resolve(&staged), &place)?;
            warehouse.stores.sync_folder(&place.parent())?;
            if let Some(Change::PutFile { file, .. }) = change.map(|index| &mut self.changes[index]) {
                file.version = warehouse.stores.version(&place)?.unwrap_or_default();
            }
        }
        Ok(())
    }

    fn commit_and_publish(self, undo_delivery: &mut Option<Job>) -> Result<()> {
        let Self { warehouse, mut changes, mut job, .. } = self;
        changes.extend(undo_delivery.as_ref().map(Job::erasure));
        if !job.is_empty() {
            changes.push(job.record()?);
        }
        job.staging.iter().try_for_each(|staging| staging.sync())?;
        let mut pending = warehouse.publishing.write();
        warehouse.pins.preserve(&warehouse.places_changed_by(&job), &warehouse.stores)?;
        warehouse.catalog.commit(changes)?;
        *undo_delivery = None;
        job.staging.iter().for_each(|staging| staging.retain());
        *pending = Some(job).filter(|job| !job.is_empty());
        warehouse.finish_job(&mut pending)
    }
}
