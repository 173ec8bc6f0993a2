//! What a materialized view's rows were made from, by which it is known whether they are still right.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::TableId;

/// The record of a materialized view's last CREATE or REBUILD.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Build {
    /// Missing if the same inputs might give other rows.
    pub inputs: Option<Inputs>,
    pub obstacle: Option<Obstacle>,
    /// Whether rows that are appended to its tables can be added to its own.
    pub is_incremental: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inputs {
    /// A digest of the analyzed query, which covers the views and functions that it uses.
    pub meaning: u64,
    /// The values of the settings that can change a row without changing that digest.
    pub settings: BTreeMap<String, String>,
    pub tables: Vec<Contents>,
    /// The view's own files.
    pub stored: Contents,
}

/// The rows of a table, as digests.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    pub table: TableId,
    pub definition: u64,
    /// Sorted. Two files may have the same.
    pub files: Vec<u64>,
}

/// Why no query can use a view's rows, however fresh they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    Volatile,
    Clock,
    PartOfTable,
    VirtualColumn,
    Shape,
    HiddenTable,
    UnversionedFiles,
    Format,
    PartitionValues,
    Overflow,
}

impl Build {
    pub fn unrepeatable(obstacle: Obstacle) -> Self {
        Self { inputs: None, obstacle: Some(obstacle), is_incremental: false }
    }
}

/// A definition is hashed by this text for each cached query, and a table may have a great many files.
impl fmt::Debug for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} files of {:?}", self.files.len(), self.table)
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Volatile => "its query calls a function whose value may differ each time",
            Self::Clock => "its query depends on the time, a file or a program",
            Self::PartOfTable => "its query reads a sample or an earlier version of a table",
            Self::VirtualColumn => "its query reads a virtual column",
            Self::Shape => "its query is more than filters, inner joins and one GROUP BY over tables",
            Self::HiddenTable => "it was built by a user who may not read or run all that its query does",
            Self::UnversionedFiles => "a change to its tables' files or schemas might go unnoticed",
            Self::Format => "it is not stored as ORC or Parquet",
            Self::PartitionValues => "the names of its partitions do not keep their values exactly",
            Self::Overflow => "one of its sums overflowed",
        })
    }
}
