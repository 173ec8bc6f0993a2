//! A worker's part of a write to remote storage. Each file waits on the worker's disk only until it is whole.

use std::fs::File;
use std::sync::Arc;

use parking_lot::Mutex;
use skep_common::{Error, FileVersion, Result, SqlState};
use skep_runtime::Cancel;

use super::remote::{RemoteFolder, file_in};
use crate::local::open_unnamed;
use crate::{FileSystems, Place};

/// A local file without a name.
pub trait Scratch: Send {
    fn append(&mut self, bytes: &[u8]) -> Result<()>;

    fn file(&self) -> &File;
}

pub type NewScratch = Box<dyn Fn() -> Result<Box<dyn Scratch>> + Send + Sync>;

/// Dropping it removes its files, unless they have been handed over.
pub struct Uploads {
    folder: Place,
    file_systems: Arc<FileSystems>,
    pub(super) new_scratch: NewScratch,
    cancel: Cancel,
    files: Mutex<Vec<Place>>,
}

impl Uploads {
    pub fn new(folder: Place, file_systems: Arc<FileSystems>, new_scratch: NewScratch, cancel: Cancel) -> Arc<Self> {
        Arc::new(Self { folder, file_systems, new_scratch, cancel, files: Mutex::default() })
    }

    /// No other worker or attempt uses the name that it gets.
    pub(super) fn upload(&self, contents: &dyn Scratch) -> Result<(Place, FileVersion)> {
        let place = file_in(&self.folder, &uuid::Uuid::new_v4().simple().to_string());
        self.files.lock().push(place.clone());
        let version = self.cancel.during(|| {
            self.file_systems.of(&place).write(&place, &open_unnamed(contents.file(), &place)?)?;
            self.file_systems.version(&place)?.ok_or_else(|| self.closed())
        })?;
        Ok((place, version))
    }

    /// From now on its files are the server's to commit or remove.
    pub fn hand_over(&self) -> Result<()> {
        if !self.cancel.during(|| RemoteFolder::is_open(&self.folder, &self.file_systems))? {
            return Err(self.closed());
        }
        self.files.lock().clear();
        Ok(())
    }

    fn closed(&self) -> Error {
        Error::new(SqlState::IO_ERROR, format!("a worker does not find the folder \"{}\"", self.folder))
            .with_detail("Another program has removed it, or the worker reaches other storage by that name.")
            .with_hint("Give the workers the server's settings for remote storage, or SET skep.cluster.writes=false.")
    }
}

impl Drop for Uploads {
    fn drop(&mut self) {
        let (files, folder) = (std::mem::take(self.files.get_mut()), self.folder.clone());
        if files.is_empty() {
            return;
        }
        let file_systems = Arc::clone(&self.file_systems);
        let remove = move || {
            let file_system = file_systems.of(&folder);
            // What this leaves is hidden, and holds no row of any table.
            if files.iter().try_for_each(|file| file_system.remove(file)).is_ok() {
                file_system.remove_if_empty(&folder);
            }
        };
        // Storage may be out of reach for long, and this thread may be one that serves the network.
        let _ = std::thread::Builder::new().name("skep-litter".into()).spawn(remove);
    }
}

impl std::fmt::Debug for Uploads {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("Uploads").field(&self.folder).finish()
    }
}
