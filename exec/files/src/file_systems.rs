//! Sends each call to the file system of its path, and moves files from one to another.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use bytes::Bytes;
use skep_common::{Error, FileVersion, Result, SqlState};
use skep_conf::Settings;

use super::local::inherit_permissions;
use super::open_file::OpenFile;
use crate::hdfs::Hdfs;
use crate::local::{LocalDisk, sync_all};
use crate::objects::ObjectStores;
use crate::{Entry, FileSystem, Kind, Listing, Place, is_hidden};

#[derive(Debug)]
pub struct FileSystems {
    hdfs: Hdfs,
    object_stores: ObjectStores,
}

impl FileSystems {
    pub fn new(settings: &Settings) -> Self {
        Self { hdfs: Hdfs::new(&settings.server), object_stores: ObjectStores::new(settings) }
    }

    pub fn of(&self, place: &Place) -> &dyn FileSystem {
        match place.scheme() {
            None => &LocalDisk,
            Some("hdfs") => &self.hdfs,
            Some(_) => &self.object_stores,
        }
    }

    /// The files at any depth under a folder, ordered by name. A missing folder has none.
    pub fn list(&self, folder: &Place, listing: Listing) -> Result<Vec<Entry>> {
        let mut entries = self.of(folder).list(folder, listing)?;
        entries.sort_unstable_by(|left, right| left.name.cmp(&right.name));
        Ok(entries)
    }

    /// The same for each of many folders.
    pub fn list_all(&self, folders: &[Place], listing: Listing) -> Result<Vec<Vec<Entry>>> {
        let mut listings = Vec::with_capacity(folders.len());
        for together in folders.chunk_by(Place::has_file_system_of) {
            listings.extend(self.of(&together[0]).list_all(together, listing)?);
        }
        for entries in &mut listings {
            entries.sort_unstable_by(|left, right| left.name.cmp(&right.name));
        }
        Ok(listings)
    }

    /// What lies directly in a folder and is not hidden, ordered by name.
    pub fn children(&self, folder: &Place) -> Result<Vec<(String, Kind)>> {
        let mut children = self.of(folder).children(folder)?;
        children.retain(|(name, _)| !is_hidden(name));
        children.sort_unstable();
        Ok(children)
    }

    /// `None` if there is no such file.
    pub fn version(&self, file: &Place) -> Result<Option<FileVersion>> {
        self.of(file).version(file)
    }

    /// The same for each of many files, which a remote file system looks up side by side.
    pub fn versions(&self, files: &[Place]) -> Result<Vec<Option<FileVersion>>> {
        if files.iter().all(|file| file.local().is_some()) {
            return files.iter().map(|file| self.version(file)).collect();
        }
        let itself = |entries: Vec<Entry>| entries.into_iter().find(|entry| entry.name.is_empty()).map(|it| it.version);
        Ok(self.list_all(files, Listing::Everything)?.into_iter().map(itself).collect())
    }

    pub fn open(&self, file: &Place, version: &FileVersion, fallback: Option<&Path>) -> Result<OpenFile> {
        self.of(file).open(file, version, fallback)
    }

    /// Opens whichever version a file has now.
    pub fn open_current(&self, file: &Place) -> Result<OpenFile> {
        let missing = || Error::new(SqlState::UNDEFINED_FILE, format!("there is no file \"{file}\""));
        self.open(file, &self.version(file)?.ok_or_else(missing)?, None)
    }

    /// Stores a small file durably and in one step, with its folders. False if the name is taken.
    pub fn write_new(&self, file: &Place, contents: Bytes) -> Result<bool> {
        self.of(file).write_new(file, contents)
    }

    /// What has this name, and so stands in the way of the other kind. In an object store nothing does.
    pub fn kind(&self, place: &Place) -> Result<Option<Kind>> {
        self.of(place).folders().map_or(Ok(None), |folders| folders.kind(place))
    }

    /// False for an object store.
    pub fn has_folders(&self, place: &Place) -> bool {
        self.of(place).folders().is_some()
    }

    /// In an object store a folder exists only while it has a file.
    pub fn exists(&self, place: &Place) -> Result<bool> {
        match self.of(place).folders() {
            Some(folders) => Ok(folders.kind(place)?.is_some()),
            None => Ok(!self.list(place, Listing::Everything)?.is_empty()),
        }
    }

    /// Those of the folders and of their parents that would have to be made.
    pub fn missing_folders(&self, folders: &[Place]) -> Result<BTreeSet<Place>> {
        let (mut missing, mut seen) = (BTreeSet::new(), HashSet::new());
        for folder in folders.iter().filter(|folder| self.has_folders(folder)) {
            for place in folder.ancestors() {
                if !seen.insert(place.clone()) || self.kind(&place)?.is_some() {
                    break;
                }
                missing.insert(place);
            }
        }
        Ok(missing)
    }

    pub fn create_folder(&self, folder: &Place) -> Result<()> {
        self.of(folder).folders().map_or(Ok(()), |folders| folders.create(folder))
    }

    /// A rename changes the time of an inode, and an object store may give a copy another ETag.
    pub fn moving_changes_versions(&self, folder: &Place) -> bool {
        folder.local().is_some() || !self.has_folders(folder)
    }

    /// Moves a file or a folder over `to`. Does nothing if `from` is gone, so it can be repeated.
    pub fn rename(&self, from: &Place, to: &Place) -> Result<()> {
        if from.has_file_system_of(to) && self.of(to).rename(from, to)? {
            return Ok(());
        }
        for Entry { name, version, .. } in self.list(from, Listing::Everything)? {
            let (from, to) = (from.join(&name), to.join(&name));
            self.copy(&from, &version, &to)?;
            inherit_permissions([&to], [&from])?;
            self.of(&from).remove(&from)?;
        }
        Ok(())
    }

    /// Makes a durable copy of a file.
    pub fn copy(&self, from: &Place, version: &FileVersion, to: &Place) -> Result<()> {
        if from.has_file_system_of(to) && self.of(to).copy(from, version, to)? {
            return Ok(());
        }
        self.of(to).write(to, &self.open(from, version, None)?)
    }

    /// Makes durable the names of these files and folders, or their absence.
    pub fn sync_names<'a>(&self, places: impl IntoIterator<Item = &'a Place>) -> Result<()> {
        let folders: HashSet<_> = places.into_iter().filter_map(|place| place.local()?.parent()).collect();
        sync_all(&Vec::from_iter(folders))
    }
}
