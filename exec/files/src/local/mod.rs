//! The local file system.

mod checksum_file;
mod permissions;
mod reader;

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use bytes::Bytes;
use rustix::fs::Access;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use skep_common::{Error, FileVersion, Inode, Result, SqlState};
use skep_runtime::Cancel;

pub use checksum_file::checksum_file_of;
pub use permissions::inherit_permissions;
pub(crate) use reader::{LocalFile, open_unnamed, read_exactly};

use super::open_file::OpenFile;
use crate::file_system::{Folders, draft_of};
use crate::{Attributes, Entry, FileSystem, Kind, Latency, Listing, Place, is_hidden};

/// Deeper than this, a table's folder must hold a cycle of links.
const DEEPEST_FOLDER: usize = 32;
const SYNCS_PER_THREAD: usize = 4;
const MOST_SYNCING_THREADS: usize = 16;

#[derive(Debug)]
pub(crate) struct LocalDisk;

impl FileSystem for LocalDisk {
    fn list(&self, folder: &Place, listing: Listing) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        visit(path_of(folder), String::new(), false, listing, &mut entries)?;
        Ok(entries)
    }

    fn children(&self, folder: &Place) -> Result<Vec<(String, Kind)>> {
        children(path_of(folder))
    }

    fn version(&self, file: &Place) -> Result<Option<FileVersion>> {
        let metadata = if_present(fs::metadata(path_of(file))).map_err(failed("read", path_of(file)))?;
        Ok(metadata.filter(Metadata::is_file).map(|metadata| version_of(&metadata)))
    }

    fn attributes(&self, place: &Place) -> Result<Option<Attributes>> {
        let metadata = if_present(fs::symlink_metadata(path_of(place))).map_err(failed("read", path_of(place)))?;
        Ok(metadata.map(|found| Attributes {
            mode: Some(found.mode()),
            owner: Some(found.uid().to_string()),
            group: Some(found.gid().to_string()),
            bytes: found.len(),
            modified: found.mtime(),
        }))
    }

    fn open(&self, file: &Place, version: &FileVersion, fallback: Option<&Path>) -> Result<OpenFile> {
        reader::open(file, version, fallback)
    }

    fn write(&self, file: &Place, contents: &OpenFile) -> Result<()> {
        let path = path_of(file);
        create_parent(path)?;
        let mut file = File::create(path).map_err(failed("create", path))?;
        io::copy(&mut contents.reader_from(0), &mut file).and_then(|_| file.sync_all()).map_err(failed("write", path))
    }

    fn write_new(&self, file: &Place, contents: Bytes) -> Result<bool> {
        let (path, draft) = (path_of(file), draft_of(file));
        create_parent(path)?;
        let draft = path_of(&draft);
        // Unlike a rename, a link fails if the name is taken.
        let linked = fs::write(draft, contents).and_then(|()| sync(draft)).and_then(|()| fs::hard_link(draft, path));
        let _ = fs::remove_file(draft);
        match linked {
            Ok(()) => sync(path_of(&file.parent())).map(|()| true).map_err(failed("sync the name of", path)),
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(false),
            Err(cause) => Err(failed("write", path)(cause)),
        }
    }

    fn rename(&self, from: &Place, to: &Place) -> Result<bool> {
        let (from, to) = (path_of(from), path_of(to));
        if if_present(fs::symlink_metadata(from)).map_err(failed("read", from))?.is_none() {
            return Ok(true);
        }
        create_parent(to)?;
        match fs::rename(from, to) {
            Err(cause) if cause.kind() == ErrorKind::CrossesDevices => Ok(false),
            outcome => outcome.map(|()| true).map_err(failed("move a file to", to)),
        }
    }

    fn remove(&self, file: &Place) -> Result<()> {
        if_present(fs::remove_file(path_of(file))).map(drop).map_err(failed("remove", path_of(file)))
    }

    fn check_writable(&self, folder: &Place) -> Result<()> {
        let verdict = rustix::fs::access(path_of(folder), Access::WRITE_OK).map_err(io::Error::from);
        if_present(verdict).map(drop).map_err(failed("change the folder", path_of(folder)))
    }

    fn remove_empty_folders(&self, folder: &Place, may_go: &dyn Fn(&Place) -> bool) {
        let entries = fs::read_dir(path_of(folder)).into_iter().flatten().flatten();
        let inner = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        for inner in inner.filter_map(|entry| Place::of_path(&entry.path()).ok()) {
            self.remove_empty_folders(&inner, may_go);
        }
        if may_go(folder) {
            self.remove_if_empty(folder);
        }
    }

    fn latency(&self) -> Latency {
        Latency::Low
    }

    fn remove_if_empty(&self, folder: &Place) {
        // A folder that is not empty stays, so failure means nothing.
        let _ = fs::remove_dir(path_of(folder));
    }

    fn folders(&self) -> Option<&dyn Folders> {
        Some(self)
    }
}

impl Folders for LocalDisk {
    fn kind(&self, place: &Place) -> Result<Option<Kind>> {
        Ok(path_of(place).metadata().ok().map(|found| if found.is_dir() { Kind::Folder } else { Kind::File }))
    }

    fn create(&self, folder: &Place) -> Result<()> {
        create_folder(path_of(folder))
    }
}

fn path_of(place: &Place) -> &Path {
    Path::new(place.as_str())
}

pub fn version_of(metadata: &Metadata) -> FileVersion {
    let changed = Duration::new(metadata.ctime().unsigned_abs(), metadata.ctime_nsec() as u32);
    FileVersion {
        bytes: metadata.len(),
        tag: format!("{}.{:09}", metadata.mtime(), metadata.mtime_nsec()),
        inode: Some(Inode { number: metadata.ino(), changed }),
    }
}

fn failed(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::io(format_args!("could not {action} \"{}\"", path.display()), &cause)
}

fn if_present<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

fn visit(path: &Path, name: String, mut linked: bool, listing: Listing, entries: &mut Vec<Entry>) -> Result<()> {
    let mut metadata = if_present(fs::symlink_metadata(path)).map_err(failed("read", path))?;
    if metadata.as_ref().is_some_and(Metadata::is_symlink) && (listing == Listing::Data || name.is_empty()) {
        linked = true;
        metadata = if_present(fs::metadata(path)).map_err(failed("read", path))?;
    }
    let Some(metadata) = metadata else { return Ok(()) };
    if metadata.is_dir() {
        if name.matches('/').count() > DEEPEST_FOLDER {
            let message = format!("the folders of \"{}\" nest more than {DEEPEST_FOLDER} deep", path.display());
            return Err(Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, message).with_hint("Look for a link to a parent."));
        }
        for (child, _) in children(path)? {
            if listing == Listing::Everything || !is_hidden(&child) {
                let relative = if name.is_empty() { child.clone() } else { format!("{name}/{child}") };
                visit(&path.join(child), relative, linked, listing, entries)?;
            }
        }
    } else if metadata.is_file() || listing == Listing::Everything {
        let target = || Place::of_path(&path.canonicalize().map_err(failed("resolve", path))?);
        let link_target = (linked && listing == Listing::Data).then(target).transpose()?;
        entries.push(Entry { name, version: version_of(&metadata), link_target, is_regular: metadata.is_file() });
    }
    Ok(())
}

fn children(folder: &Path) -> Result<Vec<(String, Kind)>> {
    let entries = if_present(fs::read_dir(folder)).map_err(failed("list", folder))?;
    let describe = |entry: io::Result<fs::DirEntry>| {
        let entry = entry.map_err(failed("list", folder))?;
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir() || kind.is_symlink() && entry.path().is_dir());
        Ok((Place::of_path(&entry.path())?.name().to_owned(), if is_folder { Kind::Folder } else { Kind::File }))
    };
    entries.into_iter().flatten().map(describe).collect()
}

fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(failed("create the folder", path))
}

/// Also makes the name of each folder that it creates durable.
fn create_parent(path: &Path) -> Result<()> {
    let missing = path.ancestors().skip(1).take_while(|folder| !folder.is_dir()).count();
    path.parent().map_or(Ok(()), create_folder)?;
    sync_all(&path.ancestors().skip(2).take(missing).collect::<Vec<_>>())
}

/// Syncs files and folders, many at once so that they can share a write of the file system's journal.
pub fn sync_all<P: AsRef<Path> + Sync>(paths: &[P]) -> Result<()> {
    let cancel = Cancel::current();
    let sync_each = |paths: &[P]| {
        paths.iter().map(AsRef::as_ref).try_for_each(|path| {
            cancel.check()?;
            if_present(sync(path)).map(drop).map_err(failed("sync", path))
        })
    };
    // These threads only wait for the disk, so they take no core from the pools.
    let threads = (paths.len() / SYNCS_PER_THREAD).min(MOST_SYNCING_THREADS);
    if threads <= 1 {
        return sync_each(paths);
    }
    std::thread::scope(|scope| {
        let shares = paths.chunks(paths.len().div_ceil(threads));
        let threads: Vec<_> = shares.map(|paths| scope.spawn(|| sync_each(paths))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().map_err(|_| Error::internal("a thread panicked"))?)
    })
}

/// Some file systems, such as CIFS and those of virtual machines' shared folders, have no way to sync a folder.
fn sync(path: &Path) -> io::Result<()> {
    match File::open(path)?.sync_all() {
        Err(cause) if matches!(cause.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) && path.is_dir() => {
            Ok(())
        }
        outcome => outcome,
    }
}

/// The usual soft limit is 1,024, which connections alone may use up. If this fails, that limit stands.
pub fn raise_open_file_limit() {
    let limit = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
}

pub fn most_open_files() -> usize {
    getrlimit(Resource::Nofile).current.map_or(usize::MAX, |most| most as usize)
}

/// The size of a disk, and the room on it that an ordinary account may use.
pub struct DiskSpace {
    pub total: u64,
    pub free: u64,
}

pub fn disk_space(folder: &Path) -> Result<DiskSpace> {
    let disk = rustix::fs::statvfs(folder).map_err(io::Error::from).map_err(failed("measure", folder))?;
    Ok(DiskSpace { total: disk.f_blocks * disk.f_frsize, free: disk.f_bavail * disk.f_frsize })
}

/// Gives a local file a second name, if both can be on one device.
pub fn keep_copy(file: &Place, copy: &Path) -> bool {
    file.local().is_some_and(|path| path.canonicalize().and_then(|real| fs::hard_link(real, copy)).is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Nothing in `/proc` can be synced.
    #[test]
    #[cfg(target_os = "linux")]
    fn a_folder_may_lack_a_way_to_be_synced_but_a_file_may_not() {
        assert!(sync_all(&["/proc"]).is_ok());
        assert!(sync_all(&["/proc/version"]).is_err());
    }
}
