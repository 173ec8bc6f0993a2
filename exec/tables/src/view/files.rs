//! Lists folders through layers.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use itertools::Itertools;
use skep_common::{Error, Result, SqlState};
use skep_files::{Entry, Kind, Listing, Place, is_hidden, is_staged_remotely};

use super::layer::{Content, Layer, StoredFile, within};
use crate::Paths;

/// The files as they are seen through some layers.
#[derive(Clone)]
pub(crate) struct FileView<'a> {
    pub paths: &'a Paths,
    /// The lowest first.
    pub layers: Vec<Arc<Layer>>,
}

#[derive(Clone)]
pub(crate) struct Listed {
    /// Relative to the folder. Empty if the "folder" is itself this file.
    pub name: String,
    pub file: StoredFile,
    pub is_regular: bool,
}

/// By name. `None` is a file that is lost.
type Found = BTreeMap<String, Option<(StoredFile, bool)>>;

/// Listings of the disk that have been made already.
type Fetched = HashMap<Place, Vec<Entry>>;

impl FileView<'_> {
    /// The folder on disk whose files show in this one.
    pub fn origin(&self, folder: &Place) -> Option<Place> {
        self.layers.iter().rev().try_fold(folder.clone(), |place, layer| layer.origin(&place))
    }

    /// The files at any depth under a folder, ordered by name.
    pub fn list(&self, folder: &Place, listing: Listing) -> Result<Vec<Listed>> {
        self.list_with(folder, listing, &mut Fetched::new())
    }

    /// The data files of many folders, which a remote file system lists side by side.
    pub fn list_all_data(&self, folders: &[Place]) -> Result<Vec<Vec<Listed>>> {
        let origins = folders.iter().filter_map(|folder| self.origin(folder)).collect_vec();
        let listings = self.paths.list_all_data(&origins)?;
        let mut fetched = origins.into_iter().zip(listings).collect();
        folders.iter().map(|folder| self.list_with(folder, Listing::Data, &mut fetched)).collect()
    }

    /// All that deleting the folder would delete, and after each link the data files that it leads to.
    pub fn list_through_links(&self, folder: &Place) -> Result<Vec<Listed>> {
        let mut listed = Vec::new();
        for entry in self.list(folder, Listing::Everything)? {
            // A link that leads nowhere, or out of the allowed folders, has no data.
            let is_link = !entry.is_regular;
            let linked = is_link.then(|| self.linked_data(&entry)).and_then(Result::ok).unwrap_or_default();
            if linked.first().is_none_or(|first| first.name != entry.name) {
                listed.push(entry);
            }
            listed.extend(linked);
        }
        Ok(listed)
    }

    fn linked_data(&self, link: &Listed) -> Result<Vec<Listed>> {
        let entries = self.paths.list_data(&link.file.place)?.into_iter();
        let listed = entries.map(|entry| listed_on_disk(&link.file.place, entry));
        Ok(listed.map(|inner| Listed { name: joined(&link.name, &inner.name), ..inner }).collect())
    }

    pub fn holds_data(&self, folder: &Place) -> Result<bool> {
        Ok(self.list(folder, Listing::Data)?.iter().any(|listed| listed.file.version.bytes > 0))
    }

    /// The names in a folder on disk and in the layers, hidden ones too. Some may be of what the layers remove.
    pub fn possible_children(&self, folder: &Place) -> Result<BTreeSet<(String, Kind)>> {
        let mut children = BTreeSet::new();
        let mut next = Some(folder.clone());
        for layer in self.layers.iter().rev() {
            let Some(folder) = next else { break };
            children.extend(within(&layer.folders, &folder).filter_map(|(way, _)| first_step(way, Kind::Folder)));
            children.extend(within(&layer.files, &folder).filter_map(|(way, _)| first_step(way, Kind::File)));
            next = layer.origin(&folder);
        }
        if let Some(origin) = next {
            children.extend(self.paths.file_systems.of(&origin).children(&origin)?);
        }
        Ok(children)
    }

    fn list_with(&self, folder: &Place, listing: Listing, fetched: &mut Fetched) -> Result<Vec<Listed>> {
        if self.layers.is_empty() {
            let entries = self.on_disk(folder, listing, fetched)?;
            return Ok(entries.into_iter().map(|entry| listed_on_disk(folder, entry)).collect());
        }
        let mut found = self.find(&self.layers, folder, listing, fetched)?;
        if listing == Listing::Data {
            found.retain(|name, _| !name.split('/').any(is_hidden));
        }
        let listed = |(name, file): (String, Option<_>)| match file {
            Some((file, is_regular)) => Ok(Listed { name, file, is_regular }),
            None => Err(lost(&folder.join(&name))),
        };
        found.into_iter().map(listed).collect()
    }

    fn find(&self, layers: &[Arc<Layer>], folder: &Place, listing: Listing, fetched: &mut Fetched) -> Result<Found> {
        let (mut way_down, mut next) = (Vec::new(), Some(folder.clone()));
        for (depth, layer) in layers.iter().enumerate().rev() {
            let Some(folder) = next else { break };
            next = layer.origin(&folder);
            way_down.push((depth, folder));
        }
        let mut found = Found::new();
        if let Some(origin) = next {
            let listed = self.on_disk(&origin, listing, fetched)?.into_iter().map(|it| listed_on_disk(&origin, it));
            found.extend(listed.map(|listed| (listed.name, Some((listed.file, listed.is_regular)))));
        }
        for (depth, folder) in way_down.into_iter().rev() {
            for (name, origin) in within(&layers[depth].folders, &folder).filter(|(name, _)| !name.is_empty()) {
                remove_with_contents(&mut found, name);
                if let Some(origin) = origin {
                    let inside = self.find(&layers[..depth], origin, listing, fetched)?;
                    found.extend(inside.into_iter().map(|(inner, file)| (joined(name, &inner), file)));
                }
            }
            for (name, content) in within(&layers[depth].files, &folder) {
                remove_with_contents(&mut found, name);
                match content {
                    Content::Absent => None,
                    Content::File(file) => found.insert(name.to_owned(), Some((file.clone(), true))),
                    Content::Lost => found.insert(name.to_owned(), None),
                };
            }
        }
        Ok(found)
    }

    fn on_disk(&self, folder: &Place, listing: Listing, fetched: &mut Fetched) -> Result<Vec<Entry>> {
        match (fetched.remove(folder), listing) {
            (Some(entries), _) => Ok(entries),
            (None, Listing::Data) => self.paths.list_data(folder),
            (None, Listing::Everything) => {
                // What workers have uploaded belongs to a write that has yet to commit.
                let mut entries = self.paths.file_systems.list(folder, listing)?;
                entries.retain(|entry| !is_staged_remotely(&entry.name));
                Ok(entries)
            }
        }
    }
}

fn listed_on_disk(folder: &Place, Entry { name, version, is_regular, .. }: Entry) -> Listed {
    Listed { file: StoredFile { place: folder.join(&name), version, staging: None }, name, is_regular }
}

fn remove_with_contents(found: &mut Found, name: &str) {
    found.remove(name);
    found.extract_if(format!("{name}/")..format!("{name}0"), |_, _| true).for_each(drop);
}

fn joined(outer: &str, inner: &str) -> String {
    if inner.is_empty() { outer.to_owned() } else { format!("{outer}/{inner}") }
}

/// The first name on the way to something of this kind.
fn first_step(way: &str, kind: Kind) -> Option<(String, Kind)> {
    match way.split_once('/') {
        Some((folder, _)) => Some((folder.to_owned(), Kind::Folder)),
        None => (!way.is_empty()).then(|| (way.to_owned(), kind)),
    }
}

fn lost(file: &Place) -> Error {
    Error::new(SqlState::SNAPSHOT_TOO_OLD, format!("the file \"{file}\" has been deleted since the snapshot was taken"))
        .with_hint("Run the transaction again.")
}
