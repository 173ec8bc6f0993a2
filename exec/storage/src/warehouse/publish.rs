//! The steps that bring the folders in line with a commit.
//!
//! They are stored in the commit's own SQLite transaction and deleted once done. Running them a second time
//! changes nothing, so start-up finishes a job that a crash interrupted by running it again.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use skep_catalog::{Change, Location};
use skep_common::{Error, Result};

use super::Warehouse;
use crate::Place;
use crate::write::Staging;

const RECORD_KIND: &str = "publish";

/// Stored in the catalog, so its serde names are part of the catalog's format.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Job {
    #[serde(skip)]
    pub key: String,
    /// Files to remove. None of them is the target of a move, or a second run would remove the new file.
    pub remove: Vec<Location>,
    /// Files and folders, each with its new place.
    pub moves: Vec<(Location, Location)>,
    /// Folders to remove, with those under them, as far as they are empty.
    pub tidy: Vec<Location>,
    /// Folders that stay, even if they are empty.
    pub keep: Vec<Location>,
    /// The folders that the moves take files from, which must outlive the job.
    #[serde(skip)]
    pub staging: Vec<Arc<Staging>>,
}

impl Job {
    pub fn is_empty(&self) -> bool {
        self.remove.is_empty() && self.moves.is_empty() && self.tidy.is_empty()
    }

    /// Names the job, and gives the change that stores it.
    pub fn record(&mut self) -> Result<Change> {
        self.key = uuid::Uuid::new_v4().simple().to_string();
        Change::put_record(RECORD_KIND, &self.key, self)
    }

    pub fn erasure(&self) -> Change {
        Change::DropRecord { kind: RECORD_KIND, key: self.key.clone() }
    }
}

impl Warehouse {
    pub(super) fn finish_interrupted_jobs(&self) -> Result<()> {
        let jobs = self.catalog.records::<Job>(RECORD_KIND)?;
        jobs.into_iter().try_for_each(|(key, job)| self.finish_job(&mut Some(Job { key, ..job })))
    }

    /// Runs the job and takes it away, or leaves it to be tried again.
    pub(super) fn finish_job(&self, pending: &mut Option<Job>) -> Result<()> {
        let Some(job) = pending else { return Ok(()) };
        self.run(job).and_then(|()| self.catalog.commit(vec![job.erasure()])).map_err(|cause| {
            Error::new(cause.state(), format!("a committed change could not be finished: {cause}"))
                .with_hint("Nothing is lost. Mend the cause, and the next statement will finish the change.")
        })?;
        pending.take().into_iter().flat_map(|job| job.staging).for_each(|staging| staging.release());
        Ok(())
    }

    /// Every place that the job empties or writes over.
    pub(super) fn places_changed_by(&self, job: &Job) -> HashSet<Place> {
        let moved = job.moves.iter().flat_map(|(from, to)| [from, to]);
        job.remove.iter().chain(moved).map(|location| self.resolve(location)).collect()
    }

    fn run(&self, job: &Job) -> Result<()> {
        job.remove.iter().try_for_each(|file| self.stores.remove(&self.resolve(file)))?;
        job.moves.iter().try_for_each(|(from, to)| self.stores.rename(&self.resolve(from), &self.resolve(to)))?;
        let keep: Vec<_> = job.keep.iter().map(|folder| self.resolve(folder)).collect();
        job.tidy.iter().for_each(|folder| self.stores.remove_empty_folders(&self.resolve(folder), &keep));
        let changed: BTreeSet<_> = self.places_changed_by(job).iter().map(Place::parent).collect();
        changed.iter().try_for_each(|folder| self.stores.sync_folder(folder))
    }
}
