//! What the planner notes of a step so that advice can name a remedy.

use std::sync::Arc;

use skep_catalog::{SortColumn, Table};
use skep_common::Column;

#[derive(Clone, Debug)]
pub enum Clue {
    /// On a scan: the column whose comparisons with constants are expected to leave the fewest rows, and those rows.
    Filter {
        column: TableKeys,
        rows: f64,
    },
    /// On the last stage of a GROUP BY.
    Grouping {
        keys: Option<TableKeys>,
        distinct: Option<Distinct>,
    },
    Window(WindowClue),
    /// On a join whose condition has no equality between its sides.
    NoKey(Pairing),
}

/// Keys that are plain columns of one table.
#[derive(Clone, Debug)]
pub struct TableKeys {
    pub table: Arc<Table>,
    pub alias: String,
    pub columns: Vec<Column>,
}

/// What a GROUP BY rids of repeats.
#[derive(Clone, Debug)]
pub enum Distinct {
    /// It has no calls.
    Rows,
    /// Each DISTINCT call counts one value, which is given as text.
    Counts(Vec<String>),
    OtherCalls,
}

#[derive(Clone, Debug)]
pub struct WindowClue {
    pub keys: Option<TableKeys>,
    /// As far as ORDER BY names columns of the same table.
    pub order: Vec<SortColumn>,
    pub expected_partitions: f64,
    /// The keys as text, if each call is an aggregate of a whole partition.
    pub totals_by: Option<String>,
}

/// How a join with no key finds its pairs.
#[derive(Clone, Debug)]
pub enum Pairing {
    /// It searches a range that has only one end.
    OpenRange,
    Searched,
    /// It could search, but a setting forbids that.
    SearchIsOff,
    /// It could search if it also had this condition, which follows from its own.
    LacksCondition(String),
    /// It looks for a value of one side in an array of the other. Both are given as text.
    InArray {
        array: String,
        value: String,
    },
    EveryPair,
    NoCondition,
}
