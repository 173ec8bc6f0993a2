//! What a statement needs of its workers' machines, so that they can be asked before it is planned for them.

use serde::{Deserialize, Serialize};
use skep_common::{FileVersion, Result};
use skep_files::{FileSystems, Latency, Place};

use super::LOCK;
use crate::{ReadView, Snapshot, WorkerFiles};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum WorkerNeed {
    /// One local file stands for its table.
    Read {
        file: Place,
        version: FileVersion,
    },
    /// Another machine may have a warehouse at the same path, but not with this version of the lock.
    WriteInWarehouse {
        staging: Place,
        lock: Option<FileVersion>,
    },
    Upload {
        staging: Place,
    },
    Java,
    /// A jar, or another file of a Java function.
    Resource(Place),
}

impl WorkerNeed {
    /// `None` if no file of the snapshot is local.
    pub fn of_reading(snapshot: &Snapshot, view: &ReadView) -> Option<Self> {
        let is_local = |file: &Place| view.warehouse.paths.file_systems.of(file).latency() == Latency::Low;
        let file = snapshot.files.iter().find(|file| is_local(&file.place))?;
        Some(Self::Read { file: file.place.clone(), version: file.record.version.clone() })
    }

    /// For a statement that calls Java functions, with the places of their jars and files.
    pub fn of_java(resources: impl IntoIterator<Item = String>) -> impl Iterator<Item = Self> {
        [Self::Java].into_iter().chain(resources.into_iter().map(Place::new).map(Self::Resource))
    }

    pub(crate) fn of_writing_in(staging: Place, file_systems: &FileSystems) -> Result<Self> {
        Ok(Self::WriteInWarehouse { lock: file_systems.version(&lock_beside(&staging))?, staging })
    }
}

impl WorkerFiles {
    /// What keeps this worker from meeting the need, to follow "the worker". It names no table's folder, which
    /// whoever reads through a view is not to learn.
    pub fn hindrance(&self, need: &WorkerNeed) -> Option<String> {
        let has = |file: &Place, version: &FileVersion| {
            self.file_systems.version(file).is_ok_and(|found| found.is_some_and(|found| found.resembles(version)))
        };
        let why = match need {
            WorkerNeed::Read { file, .. } if self.check(file).is_err() => {
                "has no --allow-path for a table that it reads from the server's disk"
            }
            WorkerNeed::Read { file, version } if !has(file, version) => {
                "does not see a table that it reads from the server's disk"
            }
            WorkerNeed::Upload { staging } if self.check_staging(staging).is_err() => {
                "has no --allow-path for the folder that it writes"
            }
            WorkerNeed::WriteInWarehouse { staging, .. } if self.check_staging(staging).is_err() => {
                "has no --allow-path for the server's warehouse"
            }
            WorkerNeed::WriteInWarehouse { staging, lock: Some(lock) } if !has(&lock_beside(staging), lock) => {
                "does not share the server's warehouse"
            }
            WorkerNeed::Java if !self.has_java => "has no --java-classpath",
            WorkerNeed::Resource(file) if self.open_resource(file).is_err() => {
                "cannot read a jar or file of a Java function that it calls"
            }
            _ => return None,
        };
        Some(why.to_owned())
    }
}

fn warehouse_of(staging: &Place) -> Place {
    staging.parent().parent().parent()
}

fn lock_beside(staging: &Place) -> Place {
    warehouse_of(staging).join(LOCK)
}
