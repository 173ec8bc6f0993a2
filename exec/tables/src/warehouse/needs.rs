//! What a statement needs of its workers' disks, so that they can be asked before it is planned for them.

use serde::{Deserialize, Serialize};
use skep_common::{Error, FileVersion, Result, SqlState};
use skep_files::{FileSystems, Latency, Place};

use super::LOCK;
use crate::{ReadView, Snapshot, WorkerFiles};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FileNeed {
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
}

impl FileNeed {
    /// `None` if no file of the snapshot is local.
    pub fn of_reading(snapshot: &Snapshot, view: &ReadView) -> Option<Self> {
        let is_local = |file: &Place| view.warehouse.paths.file_systems.of(file).latency() == Latency::Low;
        let file = snapshot.files.iter().find(|file| is_local(&file.place))?;
        Some(Self::Read { file: file.place.clone(), version: file.record.version.clone() })
    }

    pub(crate) fn of_writing_in(staging: Place, file_systems: &FileSystems) -> Result<Self> {
        Ok(Self::WriteInWarehouse { lock: file_systems.version(&lock_beside(&staging))?, staging })
    }
}

impl WorkerFiles {
    /// The error's message continues "the worker ...".
    pub fn check_need(&self, need: &FileNeed) -> Result<()> {
        let refuse = |why: String| Err(Error::new(SqlState::INSUFFICIENT_PRIVILEGE, why));
        let has = |file: &Place, version: &FileVersion| {
            self.file_systems.version(file).is_ok_and(|found| found.is_some_and(|found| found.resembles(version)))
        };
        match need {
            FileNeed::Read { file, .. } if self.check(file).is_err() => {
                refuse(format!("has no --allow-path for \"{}\"", file.parent()))
            }
            FileNeed::Read { file, version } if !has(file, version) => {
                refuse(format!("does not share the server's folder \"{}\"", file.parent()))
            }
            FileNeed::Upload { staging } if self.check_staging(staging).is_err() => {
                refuse(format!("has no --allow-path for \"{}\"", staging.parent()))
            }
            FileNeed::WriteInWarehouse { staging, .. } if self.check_staging(staging).is_err() => {
                refuse(format!("has no --allow-path for the warehouse \"{}\"", warehouse_of(staging)))
            }
            FileNeed::WriteInWarehouse { staging, lock: Some(lock) } if !has(&lock_beside(staging), lock) => {
                refuse(format!("does not share the server's warehouse \"{}\"", warehouse_of(staging)))
            }
            _ => Ok(()),
        }
    }
}

fn warehouse_of(staging: &Place) -> Place {
    staging.parent().parent().parent()
}

fn lock_beside(staging: &Place) -> Place {
    warehouse_of(staging).join(LOCK)
}
