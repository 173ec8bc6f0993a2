//! What is known about one version of one data file.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Layout, Sketch};

/// The folder, not the catalog, says which files a table has. This counts only while `version` matches the file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DataFile {
    /// Relative to the folder of its table or partition.
    pub name: String,
    pub version: FileVersion,
    /// The CRC-32 of a file that skep wrote, by which it is recognised after the warehouse is copied.
    pub checksum: Option<u32>,
    pub statistics: Option<Arc<FileStatistics>>,
    pub layout: Option<LayoutCheck>,
}

impl DataFile {
    /// Whether skep encoded its rows, so that writing them again would lose nothing.
    pub fn is_own(&self) -> bool {
        self.checksum.is_some() && self.statistics.is_some()
    }

    /// Roughly how many bytes this record takes.
    pub fn memory(&self) -> usize {
        let columns = self.statistics.iter().flat_map(|statistics| &statistics.columns);
        2 * size_of::<Self>()
            + columns.map(|column| size_of::<ColumnStatistics>() + column.distinct.memory()).sum::<usize>()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileVersion {
    pub bytes: u64,
    /// Changes when the contents do: a modification time, or an object store's ETag.
    pub tag: String,
}

/// Whether a file's rows obey a declaration. It says nothing about any other declaration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LayoutCheck {
    pub declared: Layout,
    /// Every row hashes to the bucket in the file's name.
    pub bucketed: bool,
    pub sorted: bool,
    /// Every row belongs in the skew directory that the file is in.
    pub skewed: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileStatistics {
    pub rows: u64,
    /// In the order of the table's data columns. Columns added later are missing.
    pub columns: Vec<ColumnStatistics>,
    /// They were gathered under settings that change how the file reads, so they serve for estimates only.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub depend_on_settings: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ColumnStatistics {
    pub nulls: u64,
    /// The exact least and greatest value. Missing if all are NULL, any is NaN, text is long or the type is complex.
    pub range: Option<(Bound, Bound)>,
    pub distinct: Sketch,
    /// The total size of the values in memory.
    pub bytes: u64,
    /// The length of the longest text or binary value.
    pub longest: u64,
    pub total_length: u64,
    pub trues: u64,
}

#[derive(Clone, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    /// Any type that is held as an integer, a decimal's unscaled value included.
    Whole(i128),
    Float(#[serde(with = "float_bits")] f64),
    Text(String),
}

/// JSON has no infinity, and reading it may round.
mod float_bits {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(value.to_bits())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
        u64::deserialize(deserializer).map(f64::from_bits)
    }
}
