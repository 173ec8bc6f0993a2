//! Moving a new file to its name changes its inode's time or its ETag, so its record is brought up to date after the move.

use skep_catalog::{Catalog, Change, DataFile, TableId};
use skep_common::{FileVersion, Result};
use skep_files::Place;

use super::Paths;

/// A new file of a table.
#[derive(Clone, Debug)]
pub(crate) struct Arrival {
    pub place: Place,
    pub table: TableId,
    pub partition: String,
    pub name: String,
}

impl Arrival {
    pub fn record_after_move(&self, catalog: &Catalog, paths: &Paths) -> Result<Option<Change>> {
        let Self { place, table, partition, name } = self;
        let files = catalog.files(*table, partition)?;
        let (Some(record), Some(version)) = (files.get(name), paths.file_systems.version(place)?) else {
            return Ok(None);
        };
        let number = |version: &FileVersion| version.inode.map(|inode| inode.number);
        let is_same = match number(&version) {
            None => version.bytes == record.version.bytes,
            inode => version.resembles(&record.version) && inode == number(&record.version),
        };
        if !is_same || version == record.version {
            return Ok(None);
        }
        let file = DataFile { version, ..record.clone() };
        Ok(Some(Change::PutFile { table: *table, partition: partition.clone(), file: Box::new(file) }))
    }
}
