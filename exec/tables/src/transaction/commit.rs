//! The commit protocol: lock, validate, prepare, store, publish.
//!
//! Storing the changes in the catalog is the moment of the commit. A failure before it leaves nothing, and the job
//! that is stored with the changes finishes what comes after it, even across a crash.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;
use skep_catalog::{AttachedView, Catalog, Change, Edits, Location, Overlay, RemoteCommit, TableId, Unfinished};
use skep_common::{FileVersion, Notices, Result, SqlState};
use skep_files::{OWN_FOLDER, Place};

use super::step::Before;
use super::validation::{Replaced, validate};
use super::{Litter, LockKey, LockMode, Step};
use crate::Warehouse;
use crate::history::{Recorder, TableNote};
use crate::view::{Content, Layer, Reversal, StoredFile};
use crate::warehouse::{Arrival, Extent, Job, Phase, RETIRED};

/// A transaction that has ended.
pub(super) struct Commit<'a> {
    pub warehouse: &'a Warehouse,
    pub attached: Option<&'a AttachedView>,
    pub edits: Edits,
    pub steps: Vec<Arc<Step>>,
    pub notes: BTreeMap<TableId, TableNote>,
    pub locks: Vec<(LockKey, LockMode)>,
}

impl Commit<'_> {
    /// `when_stored` is called at the moment of the commit.
    pub fn run(self, notices: &Notices, when_stored: impl FnOnce()) -> Result<()> {
        let Warehouse { paths, publisher, folder_locks, faults, pins, partition_indexes, rewinds, .. } = self.warehouse;
        let catalog = self.warehouse.catalog();
        let mut changes = self.edits.changes();
        publisher.retry(folder_locks)?;
        let extent = self.extent(&changes);
        let remote = self.begin_remote_commit(&mut changes)?;
        let lock = folder_locks.lock_for_commit(extent)?;
        publisher.check_struck_off()?;
        let mut job = self.job(&changes)?;
        let replaced = validate(self.warehouse, &self.edits, &self.steps)?;
        let inverse = self.edits.inverse(catalog)?;

        let mut litter = Litter::new(self.warehouse);
        job.staging.iter().try_for_each(|staging| staging.check_uploads().and_then(|()| staging.sync()))?;
        self.prepare(&mut job, &mut changes, &mut litter)?;
        let mut recorder = Recorder::new(self.warehouse, &self.steps, &replaced, &mut litter);
        let history = recorder.record(&self.notes, &self.edits, &inverse)?;
        changes.extend(history.changes.into_iter().chain(litter.erasures()));
        if !job.is_empty() {
            changes.push(job.record()?);
        }

        lock.begin_publishing()?;
        pins.preserve(&job.changed_places(paths), &paths.file_systems)?;
        if let Some(remote) = &remote {
            changes.extend(remote.record()?);
            remote.before_files()?;
        }
        partition_indexes.expect(catalog, &changes)?;
        let keep_files = || self.reversing_layers(&replaced, &history.copies);
        rewinds.around(Reversal { inverse: &inverse, locks: &self.used_locks(), keep_files: &keep_files }, || {
            faults.before("commit")?;
            let stored = catalog.store(changes);
            // A commit whose sync failed may yet be found after a crash, so its files are left for the next start to judge.
            if stored.as_ref().err().is_none_or(|error| error.state() == SqlState::IO_ERROR) {
                litter.keep();
                for staging in job.staging.iter().chain(&history.folders) {
                    staging.retain();
                }
            }
            stored
        })?;
        when_stored();
        for warning in history.warnings {
            notices.push(warning);
        }
        let published = if job.is_empty() { Ok(()) } else { publisher.publish(Arc::new(job)) };
        match remote {
            Some(remote) => self.finish_remote_commit(remote, published),
            None => published,
        }
    }

    fn begin_remote_commit(&self, changes: &mut Vec<Change>) -> Result<Option<RemoteCommit>> {
        let Some(attached) = self.attached else { return Ok(None) };
        let touches = self.steps.iter().flat_map(|step| step.touches.values());
        let owners = touches.map(|touch| touch.added_to.or(touch.removed_from)).unique().collect_vec();
        attached.begin_commit(changes, &owners)
    }

    /// If the catalog refuses the table or partitions that the files are for, files that replaced none go again.
    fn finish_remote_commit(&self, remote: RemoteCommit, published: Result<()>) -> Result<()> {
        let (paths, table) = (&self.warehouse.paths, Some(remote.table()));
        let touches = self.steps.iter().flat_map(|step| &step.touches);
        let touches = touches.filter(|(_, touch)| [touch.added_to, touch.removed_from].contains(&table)).collect_vec();
        match remote.after_files(published, touches.iter().all(|(_, touch)| touch.before == Before::Nothing)) {
            Ok(()) => Ok(()),
            Err(Unfinished::Owed(error)) => Err(error),
            Err(Unfinished::Refused(error)) => {
                let created = self.steps.iter().flat_map(|step| &step.folders.create).sorted().rev();
                let removal = Job::of_phases([Phase {
                    remove: touches.iter().map(|(file, _)| paths.location_of(file)).collect(),
                    prune: created.map(|folder| paths.location_of(folder)).collect(),
                    ..Phase::default()
                }]);
                self.warehouse.catalog().store(vec![removal.record()?])?;
                self.warehouse.publisher.publish(Arc::new(removal)).and(Err(error))
            }
        }
    }

    /// The tables that change, and the places where files or folders come or go, or a table comes to live.
    fn extent(&self, changes: &[Change]) -> Extent {
        let mut extent = Extent::of_tables(changes.iter().filter_map(Change::table).chain(self.notes.keys().copied()));
        let homes = changes.iter().filter_map(|change| match change {
            Change::PutTable(table) => Some(&table.location),
            Change::PutPartition(_, partition) => Some(&partition.location),
            _ => None,
        });
        // A view has no location.
        let mut places = homes.filter(|it| !it.0.is_empty()).map(|it| self.warehouse.paths.resolve(it)).collect_vec();
        for step in &self.steps {
            let folders = &step.folders;
            places
                .extend(folders.keep.iter().chain(&folders.tidy).chain(&folders.prune).chain(&folders.fresh).cloned());
            places.extend(step.moves.iter().flat_map(|moved| [moved.from.clone(), moved.to.clone()]));
            let is_of_a_table = step.touches.values().map(|touch| touch.removed_from.or(touch.added_to).is_some());
            let files = step.touches.keys().zip(is_of_a_table);
            places.extend(files.map(|(file, is_of_a_table)| if is_of_a_table { file.parent() } else { file.clone() }));
        }
        for place in places.into_iter().unique() {
            extent.add_as_real(place);
        }
        extent
    }

    /// Also finds the usual reasons why the job would stop, while the transaction can still fail whole.
    fn job(&self, changes: &[Change]) -> Result<Job> {
        let Warehouse { paths, publisher, .. } = self.warehouse;
        let mut job = Job::of_phases(self.steps.iter().map(|step| step.phase(paths)));
        let new_files = || self.steps.iter().flat_map(|step| step.new_files()).map(|(_, file)| file);
        job.staging = new_files().filter_map(|file| file.staging.clone()).unique_by(Arc::as_ptr).collect();
        job.arrivals = self.arrivals(changes, &new_files().map(|file| &file.version).collect())?;
        let changed = job.changed_places(paths);
        if publisher.has_stalled_jobs() {
            let folders = self.steps.iter().flat_map(|step| step.folders.tidy.iter().chain(&step.folders.create));
            changed.iter().chain(folders).try_for_each(|place| publisher.check_whole(place))?;
        }
        let folders: HashSet<_> = changed.iter().map(Place::parent).collect();
        folders.iter().try_for_each(|folder| paths.file_systems.of(folder).check_writable(folder))?;
        Ok(job)
    }

    /// The records of the new files, with the places that those have in the end.
    fn arrivals(&self, changes: &[Change], new: &HashSet<&FileVersion>) -> Result<Vec<Arrival>> {
        let (paths, overlay) = (&self.warehouse.paths, Arc::<Overlay>::default());
        overlay.replace(self.edits.clone());
        let (catalog, mut arrivals) = (self.warehouse.catalog().under(overlay), Vec::new());
        for change in changes {
            if let Change::PutFile { table, partition, file } = change
                && new.contains(&file.version)
                && let Some(folder) = folder_of(&catalog, *table, partition)?.map(|folder| paths.resolve(&folder))
                && paths.file_systems.moving_changes_versions(&folder)
            {
                let (table, partition, name) = (*table, partition.clone(), file.name.clone());
                arrivals.push(Arrival { place: folder.join(&name), table, partition, name });
            }
        }
        Ok(arrivals)
    }

    /// Does what is slow or may well fail: creates the folders, and delivers the files that are bound for outside the
    /// warehouse to hidden names beside their targets, unless workers have uploaded them. What lies in a folder that
    /// has yet to move must wait for that.
    fn prepare(&self, job: &mut Job, changes: &mut [Change], litter: &mut Litter) -> Result<()> {
        let Warehouse { paths, faults, .. } = self.warehouse;
        let (mut moved, mut deliveries, mut created) = (HashSet::new(), Vec::new(), Vec::new());
        for step in &self.steps {
            let stays = |place: &Place| !place.ancestors().any(|above| moved.contains(&above));
            let is_far =
                |target: &Place, file: &StoredFile| !target.is_within(&paths.root) && !file.is_uploaded_for(target);
            deliveries.extend(step.new_files().filter(|(target, file)| is_far(target, file) && stays(target)));
            created.extend(step.folders.create.iter().filter(|folder| stays(folder)).cloned());
            moved.extend(step.moves.iter().flat_map(|moved| [moved.from.clone(), moved.to.clone()]));
        }
        let beside = |target: &Place| target.parent().join(&format!("{OWN_FOLDER}-{}", uuid::Uuid::new_v4().simple()));
        let hidden = deliveries.iter().map(|(target, _)| beside(target)).collect_vec();
        let folders = created.into_iter().chain(hidden.iter().map(Place::parent)).collect_vec();
        let missing = paths.file_systems.missing_folders(&folders)?;
        job.phase.create.clear();
        if missing.is_empty() && deliveries.is_empty() {
            return Ok(());
        }
        litter.expect(&hidden, missing.iter().rev())?;
        for folder in &missing {
            faults.before("create a folder")?;
            paths.file_systems.create_folder(folder)?;
        }
        let (mut sources, mut versions) = (HashMap::new(), HashMap::new());
        for ((_, file), place) in deliveries.into_iter().zip(&hidden) {
            faults.before("deliver a file")?;
            // A cursor of this transaction may be reading it.
            self.warehouse.pins.preserve(&HashSet::from([file.place.clone()]), &paths.file_systems)?;
            paths.file_systems.rename(&file.place, place)?;
            sources.insert(paths.location_of(&file.place), paths.location_of(place));
            // A record without a version matches no file, so a store that cannot tell it yet costs only the facts.
            versions.insert(&file.version, paths.file_systems.version(place)?.unwrap_or_default());
        }
        for (from, _) in [&mut job.phase].into_iter().chain(&mut job.later_phases).flat_map(|phase| &mut phase.moves) {
            *from = sources.remove(from).unwrap_or_else(|| from.clone());
        }
        for change in changes {
            if let Change::PutFile { file, .. } = change
                && let Some(delivered) = versions.get(&file.version)
            {
                file.version = delivered.clone();
            }
        }
        paths.file_systems.sync_names(missing.iter().chain(&hidden))
    }

    /// What an older snapshot must not write over. A table that was locked and not changed counts as only relied on.
    fn used_locks(&self) -> Vec<(LockKey, LockMode)> {
        let held = self.locks.iter().filter_map(|(key, mode)| match key {
            LockKey::Path(_) => None,
            LockKey::Table(table) if !self.notes.contains_key(table) && !self.edits.touches(*table) => {
                Some((key.clone(), LockMode::Shared))
            }
            _ => Some((key.clone(), *mode)),
        });
        let emptied = self.steps.iter().flat_map(|step| &step.folders.tidy);
        held.chain(emptied.map(|folder| (LockKey::Path(folder.clone()), LockMode::Exclusive))).collect()
    }

    /// Shows the files as they were before the commit. `copies` are those that the history keeps.
    fn reversing_layers(&self, replaced: &[Replaced], copies: &HashMap<Place, StoredFile>) -> Result<Vec<Arc<Layer>>> {
        let (retired, mut layers) = (self.warehouse.new_staging(RETIRED), Vec::new());
        for (step, replaced) in self.steps.iter().zip(replaced).rev() {
            let mut layer = Layer::of_moves(step.moves.iter().map(|moved| (&moved.to, &moved.from)));
            for place in step.touches.keys() {
                let content = match replaced.get(place) {
                    None => Content::Absent,
                    Some(old) => match retired.link(&old.place)? {
                        Some(link) => {
                            let (version, staging) = (old.version.clone(), Some(retired.clone()));
                            Content::File(StoredFile { place: link, version, staging })
                        }
                        None => copies.get(&old.place).cloned().map_or(Content::Lost, Content::File),
                    },
                };
                layer.files.insert(place.clone(), content);
            }
            layers.push(Arc::new(layer));
        }
        Ok(layers)
    }
}

fn folder_of(catalog: &Catalog, table: TableId, partition: &str) -> Result<Option<Location>> {
    Ok(match partition {
        "" => catalog.table_by_id(table)?.map(|table| table.location.clone()),
        name => catalog.partition(table, name)?.map(|partition| partition.location.clone()),
    })
}
