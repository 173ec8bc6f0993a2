//! What is known about one version of one data file.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use skep_common::{Bound, FileVersion};

use crate::{Layout, Sketch};

/// The folder, not the catalog, says which files a table has. This counts only while `version` matches the file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DataFile {
    /// Relative to the folder of its table or partition.
    pub name: String,
    pub version: FileVersion,
    /// The CRC-32 of a file that skep wrote, by which it is recognised after the warehouse is copied.
    pub checksum: Option<u32>,
    /// Skep encoded its rows, and did not merely copy the file.
    #[serde(default)]
    pub is_encoded: bool,
    pub statistics: Option<Arc<FileStatistics>>,
    pub layout: Option<LayoutCheck>,
}

impl DataFile {
    /// Whether skep encoded its rows, so that writing them again would lose nothing.
    pub fn is_own(&self) -> bool {
        self.checksum.is_some() && self.is_encoded
    }

    /// Roughly how many bytes this record takes.
    pub fn memory(&self) -> usize {
        let columns = self.statistics.iter().flat_map(|statistics| &statistics.columns);
        2 * size_of::<Self>() + columns.map(ColumnStatistics::memory).sum::<usize>()
    }
}

/// How a file was read when something was learned of its rows. Read in another way, it may hold other rows.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Reading {
    /// A digest of the format, its properties and the settings.
    pub rules: u32,
    /// The session's time zone, unless no value can depend on it.
    pub zone: Option<String>,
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
    /// Missing in the records of skep 0.1.
    #[serde(default)]
    pub reading: Option<Reading>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileStatistics {
    pub rows: u64,
    /// In the order of the table's data columns. Columns added later are missing.
    pub columns: Vec<ColumnStatistics>,
    /// Missing in the records of skep 0.1.
    #[serde(default)]
    pub reading: Option<Reading>,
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
    /// The commonest values, each with about its rows. Missing in the records of earlier releases.
    #[serde(default)]
    pub common: Option<Vec<(Bound, u64)>>,
}

impl ColumnStatistics {
    fn memory(&self) -> usize {
        let text = |value: &Bound| if let Bound::Text(text) = value { text.len() } else { 0 };
        let common: usize = self.common.iter().flatten().map(|common| size_of_val(common) + text(&common.0)).sum();
        size_of::<Self>() + self.distinct.memory() + common
    }
}
