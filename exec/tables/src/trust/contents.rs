//! Digests by which a later statement knows that a file still holds the same rows.

use skep_catalog::{Hashed, Storage, Table};
use skep_common::{Column, HiveType};
use skep_files::identity;
use skep_values::nested::holds;

use crate::{ScanFile, Snapshot};

impl Snapshot {
    /// Covers what a scan takes from the table's definition, beyond what [`Self::file_digests`] does.
    pub fn definition_digest(&self) -> u64 {
        Hashed::default().with(shape(self.table.all_columns())).finish_short()
    }

    /// One for each file. `None` if a file, or the way in which it is read, could change and keep its digest.
    pub fn file_digests(&self) -> Option<Vec<u64>> {
        let mut digests = Vec::with_capacity(self.files.len());
        for files in self.files.chunk_by(|a, b| std::sync::Arc::ptr_eq(&a.partition, &b.partition)) {
            let partition = &files[0].partition;
            if has_outside_schema(&self.table, &partition.storage)
                || partition.acid.as_ref().is_some_and(|acid| !acid.is_settled())
                || !files.iter().all(|file| file.is_settled())
            {
                return None;
            }
            let read_as = (partition.reading.rules, shape(&partition.storage.columns), &partition.field_ids);
            let common = Hashed::default().with((read_as, &partition.text_values, &partition.acid));
            digests.extend(files.iter().map(|file| identified(common.clone(), file).finish_short()));
        }
        Some(digests)
    }

    /// Waits until no file, of rows or of deletes, is so new that it could change and keep its version.
    pub fn wait_until_settled(&self) {
        let partitions = self.files.chunk_by(|a, b| std::sync::Arc::ptr_eq(&a.partition, &b.partition));
        let removers = partitions.flat_map(|files| &files[0].partition.acid).flat_map(|acid| acid.remover_versions());
        identity::wait_until_settled(self.files.iter().map(|file| &file.record.version).chain(removers));
    }

    /// Whether a session in another time zone might read other values.
    pub fn depends_on_zone(&self) -> bool {
        // Another program's file may hold an instant under a column of any type.
        let may_convert = |file: &ScanFile| {
            file.partition.reading.zone.is_some()
                && !(file.record.is_own() && file.partition.storage.columns == self.table.columns())
        };
        self.table.all_columns().any(|column| holds(&column.ty, |ty| *ty == HiveType::TimestampLocalTz))
            || self.files.iter().any(|file| may_convert(file))
    }
}

/// A file of skep's own keeps its digest when a commit, a rename or an undo moves it.
fn identified(common: Hashed, file: &ScanFile) -> Hashed {
    let version = &file.record.version;
    match file.record.checksum {
        Some(checksum) => common.with((checksum, version.bytes, &version.tag, &file.deletes)),
        None => common.with((&file.place, version, &file.deletes)),
    }
}

fn shape<'c>(columns: impl IntoIterator<Item = &'c Column>) -> Vec<(&'c String, &'c HiveType)> {
    columns.into_iter().map(|column| (&column.name, &column.ty)).collect()
}

/// Whether a property names a file, as `avro.schema.url` does.
pub fn has_outside_schema(table: &Table, storage: &Storage) -> bool {
    let formats = [storage, &table.storage].map(|storage| &storage.format.serde_properties);
    formats.into_iter().chain([&table.properties]).flat_map(|all| all.keys()).any(|name| name.ends_with(".url"))
}
