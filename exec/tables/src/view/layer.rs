//! Differences between the files that a transaction sees and those on disk.

use std::collections::BTreeMap;
use std::sync::Arc;

use skep_common::FileVersion;
use skep_files::{Place, Staging};

/// What it says of a place overrides the layers beneath it, and the disk.
#[derive(Clone, Default)]
pub(crate) struct Layer {
    /// Folders that hold what another folder holds beneath this layer, or with `None` nothing.
    pub folders: BTreeMap<Place, Option<Place>>,
    /// These apply after `folders`.
    pub files: BTreeMap<Place, Content>,
}

#[derive(Clone)]
pub(crate) enum Content {
    Absent,
    File(StoredFile),
    /// A file was here, of which no copy has been kept.
    Lost,
}

/// Where a file's bytes are.
#[derive(Clone, Debug)]
pub(crate) struct StoredFile {
    pub place: Place,
    pub version: FileVersion,
    /// The hidden folder that it is in, if that goes when nothing needs it any more.
    pub staging: Option<Arc<Staging>>,
}

impl StoredFile {
    /// The hidden folder in remote storage that it is in, if a worker has uploaded it.
    pub fn upload_folder(&self) -> Option<Place> {
        self.staging.as_ref()?.remote_folder().filter(|folder| self.place.is_within(folder))
    }

    /// Whether a worker has put it in the storage of `target` already.
    pub fn is_uploaded_for(&self, target: &Place) -> bool {
        self.upload_folder().is_some_and(|folder| target.is_within(&folder.parent()))
    }

    /// A link or a move changes the time of an inode, and nothing else.
    pub fn has_contents_of(&self, other: &FileVersion) -> bool {
        let inode = |version: &FileVersion| version.inode.map(|inode| inode.number);
        self.version.resembles(other) && inode(&self.version) == inode(other)
    }
}

impl Layer {
    pub fn of_moves<'a>(moves: impl Iterator<Item = (&'a Place, &'a Place)>) -> Self {
        let mut folders = BTreeMap::new();
        for (from, to) in moves {
            folders.entry(from.clone()).or_insert(None);
            folders.insert(to.clone(), Some(from.clone()));
        }
        Self { folders, files: BTreeMap::new() }
    }

    /// Where the contents of a place are beneath this layer. `None` if nothing from there shows.
    pub fn origin(&self, place: &Place) -> Option<Place> {
        for above in place.ancestors() {
            // A link to a folder is removed as a file.
            if self.files.contains_key(&above) {
                return None;
            }
            if let Some(origin) = self.folders.get(&above) {
                return Some(origin.as_ref()?.join(place.relative_to(&above)?));
            }
        }
        Some(place.clone())
    }
}

/// The entries for a folder and for all that is under it, each with the way to it from the folder.
pub(crate) fn within<'a, V>(map: &'a BTreeMap<Place, V>, folder: &Place) -> impl Iterator<Item = (&'a str, &'a V)> {
    let stem = folder.as_str().trim_end_matches('/');
    let skipped = stem.len() + 1;
    // `0` is the character after `/`.
    let inside = map.range(Place::new(format!("{stem}/"))..Place::new(format!("{stem}0")));
    let itself = map.get(folder).map(|value| ("", value));
    itself.into_iter().chain(inside.map(move |(place, value)| (&place.as_str()[skipped..], value)))
}
