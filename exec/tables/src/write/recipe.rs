//! A write as plain data, so that workers can make its files. They upload those of a remote table to a hidden
//! folder in the table's, and write any other inside the write's own folder in the warehouse. Only what a worker
//! describes in the end is committed.

use std::collections::HashMap;
use std::fs::File;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use skep_catalog::{Storage, Table};
use skep_common::{Error, Result};
use skep_files::{Latency, NewScratch, Place, RemoteFolder, Scratch, Staging, Uploads, is_staged_remotely};
use skep_formats::StorageContext;
use skep_operators::SpillFile;

use super::WriteTarget;
use super::target::{KeptPartitions, SkippedLines};
use crate::iceberg::{DATA_FOLDER, WriteSpec};
use crate::layout::Placement;
use crate::{Paths, ReadView, TaskPosition, WorkerFiles, WorkerNeed};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WriteRecipe {
    table: Arc<Table>,
    staging: Place,
    /// The partitions whose new files are not written as the table's are.
    unusual: HashMap<String, Option<Arc<Storage>>>,
    skipped_lines: SkippedLines,
}

/// Where the workers of a write put its files.
pub(super) struct WorkerFolder {
    paths: Arc<Paths>,
    /// Without it, they need the warehouse.
    remote: Option<Place>,
}

impl WorkerFolder {
    /// Inside the table's folder, new files need no further rights, and get the group and ACL of its others.
    pub fn of(view: &ReadView, table: &Table) -> Self {
        let (paths, steps) = (Arc::clone(&view.warehouse.paths), view.steps.read());
        let moved = || steps.iter().flat_map(|step| &step.moves).flat_map(|moved| [&moved.from, &moved.to]);
        // The commit moves these before it gets to this write's files.
        let stays = |place: &Place| moved().all(|folder| !place.is_within(folder));
        let folder = paths.resolve(&table.location);
        let is_remote = paths.file_systems.of(&folder).latency() == Latency::High;
        let home = folder.ancestors().find(stays).filter(|home| is_remote && paths.rules.check(home).is_ok());
        let place_in = |home: Place| {
            if table.is_iceberg() && home == folder {
                RemoteFolder::place_among_iceberg_files(&home.join(DATA_FOLDER))
            } else {
                RemoteFolder::place_in(&home)
            }
        };
        Self { paths, remote: home.map(place_in) }
    }
}

impl std::fmt::Debug for WorkerFolder {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("WorkerFolder").field(&self.remote).finish()
    }
}

impl WriteTarget {
    /// What a worker must be able to do, if it is to write.
    pub fn need(&self) -> Result<WorkerNeed> {
        match self.worker_folder()? {
            WorkerFolder { remote: Some(staging), .. } => Ok(WorkerNeed::Upload { staging: staging.clone() }),
            WorkerFolder { paths, .. } => WorkerNeed::of_writing_in(self.staging.place()?, &paths.file_systems),
        }
    }

    fn worker_folder(&self) -> Result<&WorkerFolder> {
        self.for_workers.as_ref().ok_or_else(|| Error::internal("a worker passed on a write"))
    }

    /// Makes the folder that the recipe names, if it is not there.
    pub fn open_to_workers(&self) -> Result<()> {
        let WorkerFolder { paths, remote } = self.worker_folder()?;
        match remote {
            Some(folder) => self.context.cancel.during(|| self.staging.open_remote_folder(folder, &paths.file_systems)),
            None => self.staging.open_to_workers(),
        }
    }

    pub fn recipe(&self) -> Result<WriteRecipe> {
        let unusual = self.kept.as_ref().map(|kept| kept.unusual(&self.table)).transpose()?.unwrap_or_default();
        Ok(WriteRecipe {
            table: Arc::clone(&self.table),
            staging: self.worker_folder()?.remote.clone().map_or_else(|| self.staging.place(), Ok)?,
            unusual,
            skipped_lines: self.skipped_lines,
        })
    }
}

impl WorkerFiles {
    pub fn write_target(
        &self,
        recipe: WriteRecipe,
        position: TaskPosition,
        context: &Arc<StorageContext>,
    ) -> Result<WriteTarget> {
        let WriteRecipe { table, staging, unusual, skipped_lines } = recipe;
        self.check_staging(&staging)?;
        Ok(WriteTarget {
            placement: Arc::new(Placement::new(table.layout(), table.columns(), context.zone)?),
            iceberg: WriteSpec::of(&table)?,
            table,
            context: Arc::clone(context),
            staging: self.part_of(staging, context)?,
            for_workers: None,
            position,
            skipped_lines,
            kept: Some(KeptPartitions { catalog: None, seen: unusual.into() }),
        })
    }

    fn part_of(&self, staging: Place, context: &StorageContext) -> Result<Arc<Staging>> {
        if !is_staged_remotely(staging.name()) {
            return Staging::inside(&staging);
        }
        let resources = self.resources.clone();
        let new_scratch: NewScratch = Box::new(move || Ok(Box::new(Spilled(resources.spill_file()?))));
        let file_systems = Arc::clone(&self.file_systems);
        Ok(Staging::uploading(Uploads::new(staging, file_systems, new_scratch, context.cancel.clone())))
    }
}

struct Spilled(SpillFile);

impl Scratch for Spilled {
    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        Ok(self.0.append(bytes, "a file that waits for its upload").map(drop)?)
    }

    fn file(&self) -> &File {
        self.0.file()
    }
}
