//! What a scan must know of a full ACID partition, besides its files.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use skep_common::FileVersion;
use skep_files::{Place, identity};

use super::write_ids::ValidIds;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AcidPartition {
    /// By the name of each data file.
    pub(super) notes: Arc<BTreeMap<String, FileNote>>,
    /// The files whose events may remove rows.
    pub(super) removers: Arc<Vec<Remover>>,
    /// Only if some file may have events of other writes than these.
    pub(super) valid: Option<Arc<ValidIds>>,
    /// As in Hive 2, an ordinary delta may update and delete rows, and so is among the removers.
    pub(super) deltas_may_remove: bool,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct FileNote {
    pub is_in_delta: bool,
    pub has_invalid_writes: bool,
    /// Where its last footer ends, if it is still being written.
    pub flushed_bytes: Option<u64>,
    /// If it is a plain file: the id of its first row.
    pub first_id: Option<RowId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Remover {
    pub place: Place,
    pub version: FileVersion,
    pub note: FileNote,
    pub is_in_delete_delta: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct RowId {
    pub write: i64,
    pub bucket: i32,
    pub number: i64,
}

/// Hive 3's form of a bucket. Hive 2's is the writer's plain number.
pub(super) fn encoded_bucket(writer: i32, statement: i32) -> i32 {
    1 << 29 | (writer & 0xFFF) << 16 | statement & 0xFFF
}

impl AcidPartition {
    pub(super) fn note(&self, file: &str) -> FileNote {
        self.notes.get(file).copied().unwrap_or_default()
    }

    pub(crate) fn flushed_bytes(&self, file: &str) -> Option<u64> {
        self.note(file).flushed_bytes
    }

    /// Whether a scan gives every row that the file holds.
    pub(crate) fn keeps_all_of(&self, file: &str) -> bool {
        self.removers.is_empty() && !(self.valid.is_some() && self.note(file).has_invalid_writes)
    }

    /// The same, as if every write were valid and no row removed.
    pub(crate) fn with_every_row(&self) -> Self {
        Self { removers: Arc::default(), valid: None, ..self.clone() }
    }

    /// What a scan opens besides the data files.
    pub(crate) fn other_files(&self) -> impl Iterator<Item = &Place> {
        self.removers.iter().map(|remover| &remover.place)
    }

    /// Whether none of those could change and keep its version.
    pub fn is_settled(&self) -> bool {
        self.remover_versions().all(identity::is_settled)
    }

    pub(crate) fn remover_versions(&self) -> impl Iterator<Item = &FileVersion> {
        self.removers.iter().map(|remover| &remover.version)
    }
}
