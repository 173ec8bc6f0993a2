//! The hidden folder in remote storage to which workers upload the files of one write.
//!
//! A worker that was cut off may upload long after the write has ended. So the folder has a mark while it takes files.
//! The server removes the mark before it lists what to delete, and a worker looks for the mark after its last upload.
//! Whichever comes second deletes the file.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use skep_common::{Error, Result, SqlState};
use skep_runtime::side_by_side;

use crate::{FileSystems, Listing, OpenFile, Place};

const NAME_PREFIX: &str = ".skep-staging-";
/// Stores that are made for Iceberg take only plain names of folders, and files that end as data files do.
const PLAIN_NAME_PREFIX: &str = "_skep-staging-";
const PLAIN_ENDING: &str = ".parquet";
const MARK: &str = "open";

/// Whether a path or a name leads through such a folder.
pub fn is_staged_remotely(path: &str) -> bool {
    path.split('/').any(|name| name.starts_with(NAME_PREFIX) || name.starts_with(PLAIN_NAME_PREFIX))
}

pub(super) fn file_in(folder: &Place, stem: &str) -> Place {
    let ending = if folder.name().starts_with(PLAIN_NAME_PREFIX) { PLAIN_ENDING } else { "" };
    folder.join(&format!("{stem}{ending}"))
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RemoteFolder {
    place: Place,
    /// The folders that were made for its sake, the innermost first.
    parents: Vec<Place>,
}

impl RemoteFolder {
    /// A place for a new one.
    pub fn place_in(home: &Place) -> Place {
        home.join(&format!("{NAME_PREFIX}{}", uuid::Uuid::new_v4().simple()))
    }

    /// The same for an Iceberg table's folder of data files.
    pub fn place_among_iceberg_files(home: &Place) -> Place {
        home.join(&format!("{PLAIN_NAME_PREFIX}{}", uuid::Uuid::new_v4().simple()))
    }

    /// It makes nothing yet.
    pub(super) fn at(place: Place, file_systems: &FileSystems) -> Result<Self> {
        let parents = file_systems.missing_folders(&[place.parent()])?.into_iter().rev().collect();
        Ok(Self { place, parents })
    }

    pub(super) fn place(&self) -> &Place {
        &self.place
    }

    /// Without the right to delete, nothing could be taken back.
    pub(super) fn check_writable(&self, file_systems: &FileSystems) -> Result<()> {
        file_systems.of(&self.place).remove(&file_in(&self.place, MARK))
    }

    /// The mark is a copy of any small file.
    pub(super) fn open(&self, contents: &OpenFile, file_systems: &FileSystems) -> Result<()> {
        file_systems.of(&self.place).write(&file_in(&self.place, MARK), contents)
    }

    pub(super) fn is_open(place: &Place, file_systems: &FileSystems) -> Result<bool> {
        Ok(file_systems.version(&file_in(place, MARK))?.is_some())
    }

    /// Takes no more files, and removes all but these.
    pub(super) fn close(&self, kept: &HashSet<Place>, file_systems: &Arc<FileSystems>) -> Result<()> {
        let file_system = file_systems.of(&self.place);
        file_system.remove(&file_in(&self.place, MARK))?;
        let files = self.list_expecting(kept, file_systems)?;
        side_by_side(&files.difference(kept).collect_vec(), |file| file_system.remove(file)).map(drop)
    }

    /// All its files. Fails unless they include these.
    pub(super) fn list_expecting(
        &self,
        expected: &HashSet<Place>,
        file_systems: &FileSystems,
    ) -> Result<HashSet<Place>> {
        let entries = file_systems.list(&self.place, Listing::Everything)?;
        let files = entries.iter().map(|entry| self.place.join(&entry.name)).collect();
        match expected.difference(&files).next() {
            None => Ok(files),
            Some(missing) => {
                Err(Error::new(SqlState::SERIALIZATION_FAILURE, format!("the new file \"{missing}\" is gone"))
                    .with_detail("Another program has removed it, or the workers reach other storage by that name.")
                    .with_hint("Run the transaction again."))
            }
        }
    }

    pub(super) fn remove(&self, file_systems: &Arc<FileSystems>) -> Result<()> {
        self.close(&HashSet::new(), file_systems)?;
        for folder in [&self.place].into_iter().chain(&self.parents).filter(|it| file_systems.has_folders(it)) {
            file_systems.of(folder).remove_if_empty(folder);
        }
        Ok(())
    }
}
