//! EXPORT and IMPORT, in Hive's layout: `_metadata`, and the files in `data/` or in a folder for each partition.

mod export;
mod import;
mod metadata;
mod thrift_json;

use skep_catalog::Location;

pub(crate) use export::export;
pub(crate) use import::import;
pub use metadata::read as read_export;

const METADATA: &str = "_metadata";

/// An unpartitioned table has the partition `""`.
fn data_folder(export: &Location, partition: &str) -> Location {
    export.join(if partition.is_empty() { "data" } else { partition })
}
