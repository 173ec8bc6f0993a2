//! The node that reads a table.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use arrow::datatypes::FieldRef;
use datafusion_expr::Expr;
use skep_catalog::Table;
use skep_tables::{ColumnOrigin, Snapshot};

/// Reads a table. It has no input.
#[derive(Clone, Debug)]
pub struct Scan {
    /// From [`super::fresh_id`].
    pub id: u64,
    pub table: Arc<Table>,
    pub files: ScanFiles,
    /// The name that the query gives the table.
    pub alias: String,
    pub sample: Option<Sample>,
    /// The hints that name this table, or a subquery or view around it.
    pub hints: Vec<HintMark>,
    /// Every column that the plan or the filters may name.
    pub columns: ScanColumns,
    /// The indexes of the columns that are output. The analyzer lists them all, and the optimizer prunes.
    pub projection: Vec<usize>,
    /// What every row must satisfy. The optimizer pushes these down.
    pub filters: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub struct ScanColumn {
    pub source: ColumnOrigin,
    pub field: FieldRef,
}

/// Cheap to copy, and quick to search even if there are thousands.
#[derive(Clone, Debug)]
pub struct ScanColumns {
    list: Arc<[ScanColumn]>,
    /// Made at the first search.
    positions: Arc<OnceLock<HashMap<String, usize>>>,
}

impl ScanColumns {
    fn named(&self, name: &str) -> Option<&ScanColumn> {
        let positions = || self.list.iter().map(|column| column.field.name().clone()).zip(0..).collect();
        Some(&self.list[*self.positions.get_or_init(positions).get(name)?])
    }
}

impl FromIterator<ScanColumn> for ScanColumns {
    fn from_iter<I: IntoIterator<Item = ScanColumn>>(columns: I) -> Self {
        Self { list: columns.into_iter().collect(), positions: Arc::default() }
    }
}

impl Deref for ScanColumns {
    type Target = [ScanColumn];

    fn deref(&self) -> &[ScanColumn] {
        &self.list
    }
}

#[derive(Clone, Debug)]
pub enum ScanFiles {
    /// Those that the transaction sees.
    Present,
    /// Those that the table had in this version of its history, or in the Iceberg snapshot that has this id.
    OfVersion(u64),
    /// The statement has chosen them.
    Listed(Arc<Snapshot>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sample {
    /// `BUCKET x OUT OF y` on the table's bucket columns, with `bucket` counted from 0. This only lets the scan skip
    /// files: a filter on the hash above it picks the rows.
    Bucket {
        bucket: u32,
        out_of: u32,
    },
    Percent(f64),
    Bytes(u64),
    Rows(u64),
}

/// Marks every scan under an alias that a hint names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HintMark {
    /// From [`super::fresh_id`]: one for each alias that a hint names.
    pub id: u64,
    pub kind: HintKind,
    pub alias: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HintKind {
    MapJoin,
    StreamTable,
    /// `MAPJOIN(None)`, which marks every scan of its query.
    NoMapJoin,
}

impl Scan {
    pub fn column(&self, name: &str) -> Option<&ScanColumn> {
        self.columns.named(name)
    }
}
