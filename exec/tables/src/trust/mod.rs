//! The one rule for when a claim about a file's rows may be believed.
//!
//! Whatever skips rows, answers without reading them, or keeps something for a later statement asks here. A claim that
//! fails may still feed an estimate, where being wrong costs only speed. A claim holds if:
//!
//! 1. It is about this very file: the same size, times and inode, or the same ETag ([`identity`]).
//! 2. If skep made it, the file is now read as it was then: by the same format, properties, settings and zone
//!    ([`reading`]).
//! 3. If it is in the file's footer, its writer is not known to get such claims wrong, and it makes sense
//!    (the formats' own `trust` module).
//! 4. If it counts rows, none of the file's rows has been deleted.

mod contents;
pub(crate) mod reading;

use skep_catalog::{DataFile, FileStatistics, Layout, LayoutCheck};
use skep_files::identity;

pub use contents::has_outside_schema;

use crate::ScanFile;

impl ScanFile {
    /// The catalog's statistics, if they are what a scan of the whole file would find now.
    pub fn believed_statistics(&self) -> Option<&FileStatistics> {
        self.record
            .statistics
            .as_deref()
            .filter(|known| self.has_all_its_rows() && self.is_read_as(known.reading.as_ref()))
    }

    /// The verdict in a record, if it is about this file and this declaration.
    pub(crate) fn believed_layout(&self, record: &DataFile, declared: &Layout) -> Option<LayoutCheck> {
        let check = record.layout.as_ref().filter(|_| record.version == self.record.version)?;
        (check.declared == *declared && self.is_read_as(check.reading.as_ref())).then(|| check.clone())
    }

    /// Whether what is read from it now may be kept under its version.
    pub fn is_settled(&self) -> bool {
        self.record.is_own() || identity::is_settled(&self.record.version)
    }

    fn has_all_its_rows(&self) -> bool {
        self.deletes.is_none() && self.partition.acid.as_ref().is_none_or(|acid| acid.keeps_all_of(&self.record.name))
    }

    fn is_read_as(&self, earlier: Option<&skep_catalog::Reading>) -> bool {
        // A side file can show more of the same version.
        let is_streamed =
            self.partition.acid.as_ref().is_some_and(|acid| acid.flushed_bytes(&self.record.name).is_some());
        identity::is_known(&self.record.version)
            && !is_streamed
            && earlier.is_some_and(|earlier| reading::agree(earlier, &self.partition.reading))
    }
}
