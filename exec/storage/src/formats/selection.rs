//! The rows of a run that are still in, after the conditions applied so far.

use arrow::array::{ArrayRef, BooleanArray, UInt32Array};
use arrow::compute::{FilterPredicate, take};
use skep_common::Result;

pub(crate) struct Selection {
    total: usize,
    /// Ascending. `None` if all are in.
    rows: Option<UInt32Array>,
    /// The same rows, while only one condition has dropped any. It copies long stretches faster.
    filter: Option<FilterPredicate>,
}

impl Selection {
    pub fn all(total: usize) -> Self {
        Self { total, rows: None, filter: None }
    }

    /// Keeps those of its rows for which `passed` is true. `filter` was built from `passed`.
    pub fn narrow(self, passed: &BooleanArray, filter: FilterPredicate) -> Self {
        let mut rows = Vec::with_capacity(filter.count());
        match self.rows() {
            None => rows.extend(passed.values().set_indices_u32()),
            Some(before) => rows.extend(passed.values().set_indices().map(|index| before[index])),
        }
        Self { total: self.total, filter: self.rows.is_none().then_some(filter), rows: Some(rows.into()) }
    }

    /// The length of the run.
    pub fn total(&self) -> usize {
        self.total
    }

    pub fn len(&self) -> usize {
        self.rows().map_or(self.total, <[u32]>::len)
    }

    pub fn rows(&self) -> Option<&[u32]> {
        self.rows.as_ref().map(|rows| &rows.values()[..])
    }

    #[inline]
    pub fn map<T>(&self, mut of_row: impl FnMut(usize) -> T) -> Vec<T> {
        match self.rows() {
            None => (0..self.total).map(of_row).collect(),
            Some(rows) => rows.iter().map(|&row| of_row(row as usize)).collect(),
        }
    }

    /// Picks from an array that holds the whole run.
    pub fn apply(&self, array: ArrayRef) -> Result<ArrayRef> {
        Ok(match (&self.filter, &self.rows) {
            (Some(filter), _) => filter.filter(&array)?,
            (None, Some(rows)) => take(&array, rows, None)?,
            (None, None) => array,
        })
    }
}
