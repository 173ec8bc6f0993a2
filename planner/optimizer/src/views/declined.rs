//! Why a query does not use a materialized view.

use std::fmt;

use skep_catalog::Obstacle;
use skep_common::Error;

#[derive(Clone, Debug)]
pub enum Declined {
    TurnedOff,
    Disabled,
    MayNotReadView,
    MayNotReadTables,
    /// An earlier release filled it.
    NoRecord,
    Never(Obstacle),
    /// Its query cannot be analyzed in this session.
    Broken,
    MeaningChanged,
    TableDropped,
    /// With its name.
    SettingDiffers(String),
    /// Each with the table's name.
    TableAltered(String),
    RowsAdded(String),
    RowsChanged(String),
    OwnFilesChanged,
    /// A commit changed it or its tables while the statement was planned.
    Overtaken,
    TablesDiffer,
    PartOfTable,
    Hinted,
    /// With a condition of the view that the query's do not imply.
    FewerRows(String),
    NotGrouped,
    /// It has a HAVING or no keys, and so answers only a query that has the same groups.
    OtherGroups,
    /// With what the query needs.
    Lacks(String),
    CostsMore,
    /// With the name of the view that is used.
    AnotherIsCheaper(String),
    Failed(Error),
}

impl From<Error> for Declined {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl fmt::Display for Declined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TurnedOff => write!(f, "hive.materializedview.rewriting is off"),
            Self::Disabled => write!(f, "it has DISABLE REWRITE"),
            Self::MayNotReadView => write!(f, "you may not read it"),
            Self::MayNotReadTables => write!(f, "you may not read all that it reads"),
            Self::NoRecord => write!(f, "it needs a REBUILD, since there is no record of what it was built from"),
            Self::Never(obstacle) => write!(f, "{obstacle}"),
            Self::Broken => write!(f, "its query no longer works, or not in this session"),
            Self::MeaningChanged => write!(f, "its query now means something else than when it was built"),
            Self::SettingDiffers(name) => write!(f, "it was built with another {name}"),
            Self::TableAltered(table) => write!(f, "{table} has been altered since it was built"),
            Self::RowsAdded(table) => write!(f, "rows have been added to {table} since it was built"),
            Self::RowsChanged(table) => write!(f, "the files of {table} have changed since it was built"),
            Self::OwnFilesChanged => write!(f, "its own files or definition have changed since it was built"),
            Self::TableDropped => write!(f, "a table that it was built from has been dropped"),
            Self::Overtaken => write!(f, "a view went out of date while the statement was planned"),
            Self::TablesDiffer => write!(f, "no part of the query has inner joins of all its tables"),
            Self::PartOfTable => write!(f, "the query reads a sample or another version of its tables"),
            Self::Hinted => write!(f, "a join hint names one of its tables"),
            Self::FewerRows(condition) => write!(f, "it has only the rows with {condition}"),
            Self::NotGrouped => write!(f, "it holds groups, and the query needs rows"),
            Self::OtherGroups => write!(f, "its groups are not the query's, and cannot be made into them"),
            Self::Lacks(value) => write!(f, "{value} cannot be computed from it"),
            Self::CostsMore => write!(f, "reading the tables costs less"),
            Self::AnotherIsCheaper(view) => write!(f, "reading {view} costs no more"),
            Self::Failed(error) => write!(f, "using it failed: {}", error.message()),
        }
    }
}
