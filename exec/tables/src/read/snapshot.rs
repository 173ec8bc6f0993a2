//! The files of a table at one moment. They stay readable for as long as the snapshot lives.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::RecordBatch;
use parking_lot::RwLock;
use skep_catalog::{Change, DataFile, Layout, Lease, Reading, Storage, Table};
use skep_common::{FileVersion, Result};
use skep_files::{FileSystems, Latency, OpenFile, Place, is_staged_remotely};
use skep_formats::{FieldIds, FileFormat, StorageContext};

use crate::view::Fact;
use crate::warehouse::{Pin, STAGING};
use crate::{AcidPartition, Deletes, claimed_layout};

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub table: Arc<Table>,
    /// By partition, then by name. Empty files are left out.
    pub files: Vec<Arc<ScanFile>>,
    pub partitions_total: usize,
    pub(super) partitions_read: usize,
    pub(super) buckets_read: Option<usize>,
    pub(crate) context: Arc<StorageContext>,
    pub(super) file_systems: Arc<FileSystems>,
    /// Where the pin keeps each file of deletes, if a commit removes it. A worker learns of them split by split.
    pub(super) other_fallbacks: Arc<RwLock<HashMap<Place, PathBuf>>>,
    /// A worker has none, since its coordinator holds it.
    pub(super) _pin: Option<Arc<Pin>>,
    /// These keep another program from removing the files.
    pub(super) leases: Vec<Lease>,
}

#[derive(Clone, Debug)]
pub struct ScanFile {
    pub place: Place,
    /// Where its bytes are, if not at `place`: it is new in this transaction, or of an earlier version.
    pub(super) stored_at: Option<Place>,
    /// Its name and version, and whatever the catalog knows of that version.
    pub record: DataFile,
    pub partition: Arc<ScanPartition>,
    pub deletes: Option<Deletes>,
    /// How much of it is read: all, unless the table is sampled.
    pub(super) length: u64,
    pub(super) fallback: PathBuf,
}

/// A partition, or the whole of an unpartitioned table.
#[derive(Clone, Debug)]
pub struct ScanPartition {
    pub name: String,
    pub storage: Arc<Storage>,
    pub field_ids: Option<FieldIds>,
    pub acid: Option<AcidPartition>,
    /// Its values as they are written in its name.
    pub text_values: Vec<String>,
    /// The same as one typed row.
    pub(crate) values: RecordBatch,
    pub(crate) format: Arc<dyn FileFormat>,
    pub(crate) reading: Reading,
}

impl Snapshot {
    /// What the table claims. A plan relies on it only after `verify_layout`.
    pub fn layout(&self) -> &Layout {
        claimed_layout(&self.table)
    }

    pub fn partitions_read(&self) -> usize {
        self.partitions_read
    }

    /// `None` unless the table is bucketed.
    pub fn buckets_read(&self) -> Option<usize> {
        self.buckets_read
    }

    /// The same, with only these of its files.
    pub fn with_files(&self, files: Vec<Arc<ScanFile>>) -> Self {
        Self { files, ..self.clone() }
    }

    /// The size on disk of what will be read.
    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.length).sum()
    }

    /// Keeps the leading files, and as much of the next as makes up `bytes`.
    pub fn sample_bytes(&mut self, mut bytes: u64) {
        self.files.retain_mut(|file| {
            let length = file.length.min(bytes);
            bytes -= length;
            Arc::make_mut(file).length = length;
            length > 0
        });
    }

    pub(super) fn latency(&self, file: &ScanFile) -> Latency {
        self.file_systems.of(file.storage_place()).latency()
    }

    pub(crate) fn open(&self, file: &ScanFile) -> Result<OpenFile> {
        let opened = self.file_systems.open(file.storage_place(), &file.record.version, Some(&file.fallback))?;
        let flushed = file.partition.acid.as_ref().and_then(|acid| acid.flushed_bytes(&file.record.name));
        Ok(opened.known_as(&file.place).counted_in(&self.context.bytes_read).up_to(flushed))
    }

    /// Opens a file that the table's source named, and that has none of its rows.
    pub(crate) fn open_beside(&self, place: &Place, version: &FileVersion) -> Result<OpenFile> {
        let fallback = self.other_fallbacks.read().get(place).cloned();
        Ok(self.file_systems.open(place, version, fallback.as_deref())?.counted_in(&self.context.bytes_read))
    }
}

impl ScanFile {
    /// Whether other programs do not find it at its place.
    pub fn is_hidden(&self) -> bool {
        self.stored_at.is_some()
    }

    pub fn is_uncommitted(&self) -> bool {
        self.stored_at.as_ref().is_some_and(|place| {
            is_staged_remotely(place.as_str()) || place.ancestors().any(|above| above.as_str().ends_with(STAGING))
        })
    }

    pub(crate) fn storage_place(&self) -> &Place {
        self.stored_at.as_ref().unwrap_or(&self.place)
    }

    /// Whether its deletes can be applied only by counting every row from the first.
    pub(super) fn needs_every_row(&self) -> bool {
        self.deletes.is_some() && !self.partition.format.knows_row_positions()
    }

    pub(super) fn is_splittable(&self) -> bool {
        self.partition.format.is_splittable(&self.place) && !self.needs_every_row()
    }

    /// What is kept under the file's version must be true of all its rows, since another snapshot may have them.
    pub(super) fn without_deletes(&self) -> Arc<Self> {
        let partition = match &self.partition.acid {
            Some(acid) => {
                Arc::new(ScanPartition { acid: Some(acid.with_every_row()), ..ScanPartition::clone(&self.partition) })
            }
            None => self.partition.clone(),
        };
        Arc::new(Self { deletes: None, partition, ..self.clone() })
    }

    /// That `record` is what is known of this file.
    pub(super) fn fact(&self, table: &Table, record: DataFile) -> Fact {
        let change =
            Change::PutFile { table: table.id, partition: self.partition.name.clone(), file: Box::new(record) };
        Fact { change, is_of_hidden_file: self.is_hidden() }
    }
}
