//! What a transaction does to files and folders.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use skep_catalog::{Location, TableId};
use skep_common::FileVersion;
use skep_files::Place;

use super::Owner;
use crate::Paths;
use crate::view::{Content, Layer, StoredFile};
use crate::warehouse::Phase;

/// Either the folders that one statement moves, or the net effect on files of the statements between two such.
#[derive(Clone, Default)]
pub(crate) struct Step {
    /// How things look after it.
    pub layer: Arc<Layer>,
    /// For each file of the layer.
    pub touches: BTreeMap<Place, Touch>,
    pub moves: Vec<FolderMove>,
    pub folders: FolderEdits,
    /// The folders that a table has left, with none of its files in them.
    pub vacated: Vec<(TableId, Place)>,
}

#[derive(Clone)]
pub(crate) struct Touch {
    pub before: Before,
    /// The table whose file was there.
    pub removed_from: Option<TableId>,
    /// The table whose file is there now.
    pub added_to: Option<TableId>,
}

/// What a place held before the step.
#[derive(Clone, PartialEq)]
pub(crate) enum Before {
    Nothing,
    File(FileVersion),
    /// Such as a link to a folder.
    Other,
}

#[derive(Clone)]
pub(crate) struct FolderMove {
    pub from: Place,
    pub to: Place,
    /// What lives in it, alone.
    pub owner: Owner,
}

/// As the fields of [`Phase`].
#[derive(Clone, Default)]
pub(crate) struct FolderEdits {
    pub create: BTreeSet<Place>,
    pub keep: BTreeSet<Place>,
    pub tidy: BTreeSet<Place>,
    pub prune: BTreeSet<Place>,
    /// Those in which the commit must find no data.
    pub fresh: BTreeSet<Place>,
}

impl FolderEdits {
    pub fn is_empty(&self) -> bool {
        self.create.is_empty() && self.tidy.is_empty() && self.prune.is_empty()
    }

    pub fn keeps_any_within(&self, folder: &Place) -> bool {
        members_within(&self.keep, folder).next().is_some()
    }

    pub fn may_remove(&self, folder: &Place) -> bool {
        self.prune.contains(folder) || folder.ancestors().any(|above| self.tidy.contains(&above))
    }

    fn absorb(&mut self, later: Self) {
        for folder in &later.tidy {
            for dropped in members_within(&self.keep, folder).cloned().collect::<Vec<_>>() {
                self.keep.remove(&dropped);
                if !later.keep.contains(&dropped) {
                    self.create.remove(&dropped);
                }
            }
        }
        self.create.extend(later.create);
        self.keep.extend(later.keep);
        self.tidy.extend(later.tidy);
        self.prune.extend(later.prune);
        self.fresh.extend(later.fresh);
    }
}

fn members_within<'a>(set: &'a BTreeSet<Place>, folder: &'a Place) -> impl Iterator<Item = &'a Place> {
    let nearby = set.range(folder.clone()..).take_while(|place| place.as_str().starts_with(folder.as_str()));
    nearby.filter(|place| place.is_within(folder))
}

impl Step {
    /// The files that it adds to tables or removes from them.
    pub fn files_of_tables(&self, paths: &Paths) -> Vec<(TableId, Location)> {
        let owners = self.touches.iter().flat_map(|(file, touch)| [(touch.removed_from, file), (touch.added_to, file)]);
        owners.filter_map(|(table, file)| Some((table?, paths.location_of(file)))).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.touches.is_empty() && self.moves.is_empty() && self.folders.is_empty()
    }

    pub fn remove(&mut self, place: Place, before: Before, table: Option<TableId>) {
        self.set(place, Content::Absent, Touch { before, removed_from: table, added_to: None });
    }

    /// The place must be free.
    pub fn add(&mut self, place: Place, file: StoredFile, table: Option<TableId>) {
        self.set(place, Content::File(file), Touch { before: Before::Nothing, removed_from: None, added_to: table });
    }

    /// Takes in a later step. Neither may move folders.
    pub fn absorb(&mut self, later: Step) {
        for ((place, touch), content) in later.touches.into_iter().zip(later.layer.files.values()) {
            self.set(place, content.clone(), touch);
        }
        self.folders.absorb(later.folders);
        self.vacated.extend(later.vacated);
    }

    fn set(&mut self, place: Place, content: Content, touch: Touch) {
        let touch = match self.touches.remove(&place) {
            Some(first) => Touch { added_to: touch.added_to, ..first },
            None => touch,
        };
        let files = &mut Arc::make_mut(&mut self.layer).files;
        if touch.before == Before::Nothing && matches!(content, Content::Absent) {
            files.remove(&place);
        } else {
            files.insert(place.clone(), content);
            self.touches.insert(place, touch);
        }
    }

    pub fn new_files(&self) -> impl Iterator<Item = (&Place, &StoredFile)> {
        self.layer.files.iter().filter_map(|(place, content)| match content {
            Content::File(file) => Some((place, file)),
            Content::Absent | Content::Lost => None,
        })
    }

    /// Whether a file is seen through a link that goes. The file itself then stays.
    pub fn only_unlinks(&self, file: &Place) -> bool {
        file.ancestors().skip(1).any(|above| self.touches.get(&above).is_some_and(|it| it.before == Before::Other))
    }

    pub fn phase(&self, paths: &Paths) -> Phase {
        let located =
            |places: &BTreeSet<Place>| places.iter().map(|it| paths.location_of(it)).collect::<Vec<Location>>();
        let removed = self.layer.files.iter().filter(|(_, content)| matches!(content, Content::Absent));
        let moved = self.moves.iter().map(|moved| (&moved.from, &moved.to));
        let moved = moved.chain(self.new_files().map(|(place, file)| (&file.place, place)));
        // They must be gone before a later phase moves the table's folder.
        let mut pruned = self.folders.prune.clone();
        pruned.extend(self.new_files().filter_map(|(_, file)| file.upload_folder()));
        Phase {
            create: located(&self.folders.create),
            remove: removed.filter(|(file, _)| !self.only_unlinks(file)).map(|(it, _)| paths.location_of(it)).collect(),
            moves: moved.map(|(from, to)| (paths.location_of(from), paths.location_of(to))).collect(),
            tidy: located(&self.folders.tidy),
            prune: located(&pruned).into_iter().rev().collect(),
            keep: located(&self.folders.keep),
        }
    }
}
