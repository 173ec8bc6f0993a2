//! The hidden folder of one write, and the files in it.

mod file;
mod remote;
mod uploads;

use std::collections::HashSet;
use std::fs;
use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use parking_lot::Mutex;
use skep_common::{Error, Result, SqlState};
use skep_runtime::Cancel;

pub use file::{FinishedFile, StagedFile};
pub use remote::{RemoteFolder, is_staged_remotely};
pub use uploads::{NewScratch, Scratch, Uploads};

use super::faults::Faults;
use super::local::{keep_copy, sync_all};
use crate::{FileSystems, OpenFile, Place};

/// The file in which a write notes its remote folder, for the start-up after a crash.
const NOTE: &str = "remote";

/// Removes its folder when dropped, so a write that fails or is cancelled leaves nothing.
#[derive(Debug)]
pub struct Staging {
    folder: PathBuf,
    files: AtomicUsize,
    unsynced: Mutex<Vec<PathBuf>>,
    retained: AtomicBool,
    role: Role,
    remote: Mutex<Option<Remote>>,
    faults: Arc<Faults>,
}

#[derive(Debug)]
enum Role {
    Whole,
    /// A worker's part of a write, in a folder that it shares with the server.
    SharedPart,
    /// A worker's part that has no local folder.
    UploadedPart(Arc<Uploads>),
}

/// Where the workers of a write upload their files.
#[derive(Debug)]
struct Remote {
    folder: RemoteFolder,
    file_systems: Arc<FileSystems>,
    /// Those of the attempts that ended.
    accepted: HashSet<Place>,
    is_open: bool,
}

impl Staging {
    pub fn new(folder: PathBuf, faults: Arc<Faults>) -> Arc<Self> {
        Arc::new(Self {
            folder,
            files: 0.into(),
            unsynced: Mutex::default(),
            retained: false.into(),
            role: Role::Whole,
            remote: Mutex::default(),
            faults,
        })
    }

    fn of_worker(folder: PathBuf, role: Role) -> Arc<Self> {
        Arc::new(Self {
            folder,
            files: 0.into(),
            unsynced: Mutex::default(),
            retained: false.into(),
            role,
            remote: Mutex::default(),
            faults: Arc::new(Faults::new(PathBuf::new())),
        })
    }

    /// A worker never makes the outer folder, so one that is late leaves nothing behind.
    pub fn inside(outer: &Place) -> Result<Arc<Self>> {
        let folder = Path::new(outer.as_str()).join(uuid::Uuid::new_v4().simple().to_string());
        fs::create_dir(&folder).map_err(|cause| {
            Error::io(format_args!("a worker could not write in \"{outer}\""), &cause)
                .with_hint("Share the warehouse's folder with the workers, or SET skep.cluster.writes=false.")
        })?;
        Ok(Self::of_worker(folder, Role::SharedPart))
    }

    pub fn uploading(uploads: Arc<Uploads>) -> Arc<Self> {
        Self::of_worker(PathBuf::new(), Role::UploadedPart(uploads))
    }

    pub fn place(&self) -> Result<Place> {
        Place::of_path(&self.folder)
    }

    /// Makes the folder, so that workers can make theirs in it.
    pub fn open_to_workers(&self) -> Result<()> {
        self.files.fetch_add(1, Ordering::Relaxed);
        fs::create_dir_all(&self.folder).map_err(write_failed)
    }

    /// Makes a folder in remote storage for the workers, which goes when this one does. Each call names the same one.
    pub fn open_remote_folder(&self, place: &Place, file_systems: &Arc<FileSystems>) -> Result<()> {
        let (mut remote, note) = (self.remote.lock(), self.folder.join(NOTE));
        let remote = match &mut *remote {
            Some(remote) => remote,
            unmade => {
                let folder = RemoteFolder::at(place.clone(), file_systems)?;
                // A note of a folder that may not be changed would stay for ever.
                folder.check_writable(file_systems)?;
                self.open_to_workers()?;
                self.faults.before("record what to undo")?;
                fs::write(&note, serde_json::to_vec(&folder)?).map_err(write_failed)?;
                sync_all(&note.ancestors().take(4).collect::<Vec<_>>())?;
                let file_systems = Arc::clone(file_systems);
                unmade.insert(Remote { folder, file_systems, accepted: HashSet::new(), is_open: false })
            }
        };
        if !remote.is_open {
            remote.folder.open(&file_systems.open_current(&Place::of_path(&note)?)?, file_systems)?;
            remote.is_open = true;
        }
        Ok(())
    }

    pub fn remote_folder(&self) -> Option<Place> {
        self.remote.lock().as_ref().map(|remote| remote.folder.place().clone())
    }

    /// These files are those of the attempt that ended. Whatever else workers have uploaded is removed.
    pub fn accept<'a>(&self, files: impl Iterator<Item = &'a Place>) -> Result<()> {
        let mut remote = self.remote.lock();
        let Some(Remote { folder, file_systems, accepted, is_open }) = &mut *remote else { return Ok(()) };
        accepted.extend(files.filter(|file| file.is_within(folder.place())).cloned());
        *is_open = false;
        folder.close(accepted, file_systems)
    }

    /// Fails if an accepted file is gone. Other programs may empty the table's folder, which holds them.
    pub fn check_uploads(&self) -> Result<()> {
        let check = |remote: &Remote| remote.folder.list_expecting(&remote.accepted, &remote.file_systems).map(drop);
        self.remote.lock().as_ref().map_or(Ok(()), check)
    }

    /// Removes `parent` with the folders that a crash left. One whose remote folder is out of reach stays for the next start.
    pub fn remove_leftovers(parent: &Path, file_systems: &Arc<FileSystems>) -> io::Result<()> {
        // A failure may take most of a minute, so each bucket or cluster is allowed one.
        let mut unreachable = HashSet::new();
        for entry in fs::read_dir(parent).into_iter().flatten() {
            let folder = entry?.path();
            // A note that is not whole was never acted on.
            let note = fs::read(folder.join(NOTE)).ok();
            if let Some(remote) = note.and_then(|note| serde_json::from_slice::<RemoteFolder>(&note).ok()) {
                let storage = remote.place().ancestors().last();
                if unreachable.contains(&storage) {
                    continue;
                }
                if let Err(error) = remote.remove(file_systems) {
                    unreachable.extend((error.state() == SqlState::IO_ERROR).then_some(storage));
                    continue;
                }
            }
            if folder.is_dir() { fs::remove_dir_all(folder) } else { fs::remove_file(folder) }?;
        }
        // It may be missing, or hold a folder that stays.
        let _ = fs::remove_dir(parent);
        Ok(())
    }

    pub fn new_file(self: &Arc<Self>) -> Result<StagedFile> {
        Ok(match &self.role {
            Role::UploadedPart(uploads) => StagedFile::bound_for(Arc::clone(uploads)),
            Role::Whole | Role::SharedPart => StagedFile::at(self.next_path()?, Arc::clone(self)),
        })
    }

    /// Gives a file a second name in this folder. `None` if the file is on another device.
    pub fn link(&self, file: &Place) -> Result<Option<Place>> {
        if file.local().is_none() {
            return Ok(None);
        }
        let path = self.next_path()?;
        keep_copy(file, &path).then(|| Place::of_path(&path)).transpose()
    }

    /// `after_each` is told the size of each piece that has been copied, and may stop the copy.
    pub fn copy(
        self: &Arc<Self>,
        file: &OpenFile,
        after_each: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<FinishedFile> {
        let (mut input, mut output) = (file.reader_from(0), self.new_file()?);
        while let piece @ [_, ..] = input.fill_buf()? {
            let bytes = piece.len();
            output.write_all(piece)?;
            input.consume(bytes);
            after_each(bytes)?;
        }
        output.finish()
    }

    fn next_path(&self) -> Result<PathBuf> {
        let path = self.folder.join(self.files.fetch_add(1, Ordering::Relaxed).to_string());
        if matches!(self.role, Role::Whole) {
            fs::create_dir_all(&self.folder).map_err(write_failed)?;
        }
        Ok(path)
    }

    /// Makes the contents of its finished files durable. That may take long, so writers do it before they commit.
    pub fn sync_files(&self) -> Result<()> {
        let files = std::mem::take(&mut *self.unsynced.lock());
        if files.is_empty() {
            return Ok(());
        }
        self.faults.before("sync the new files")?;
        sync_all(&files)
    }

    /// A worker's part is then its coordinator's to remove, and no commit will sync the names in it.
    pub fn finish_writing(&self) -> Result<()> {
        match &self.role {
            Role::Whole => self.sync_files(),
            Role::SharedPart => self.sync().map(|()| self.retain()),
            Role::UploadedPart(uploads) => uploads.hand_over(),
        }
    }

    /// Makes its finished files durable, with their names.
    pub fn sync(&self) -> Result<()> {
        self.sync_files()?;
        let folders = self.folder.ancestors().take(3).filter(|_| self.files.load(Ordering::Relaxed) > 0);
        sync_all(&folders.collect::<Vec<_>>())
    }

    /// From a commit until its files are published, they must survive even a shutdown.
    pub fn retain(&self) {
        self.retained.store(true, Ordering::Relaxed);
    }

    pub fn release(&self) {
        self.retained.store(false, Ordering::Relaxed);
    }
}

impl Drop for Staging {
    /// The next start-up collects whatever this leaves.
    fn drop(&mut self) {
        if *self.files.get_mut() == 0 || *self.retained.get_mut() {
            return;
        }
        // The statement that is running may be one that has been stopped.
        let remove = |remote: &Remote| Cancel::default().during(|| remote.folder.remove(&remote.file_systems));
        if self.remote.get_mut().as_ref().map_or(Ok(()), remove).is_ok() {
            let _ = fs::remove_dir_all(&self.folder);
        }
    }
}

fn write_failed(cause: io::Error) -> Error {
    Error::io("could not write a new file", &cause).naming_its_file()
}
