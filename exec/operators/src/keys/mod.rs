//! Numbers the distinct keys of a join or GROUP BY.

mod bytes;
mod dense;
mod filling;
mod map;
mod packing;
mod tables;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::{DataType, Date32Type, Int8Type, Int16Type, Int32Type, Int64Type};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use datafusion_common::Result;
use itertools::Itertools;

pub(crate) use dense::DenseSet;
pub(crate) use map::KeyMap;
pub use map::number_keys;
pub(crate) use tables::FETCH_AHEAD;

/// The number of a key that is not there.
pub(crate) const MISSING: u32 = u32::MAX;

/// An integer or date column as 64-bit values. Those under a NULL mean nothing.
pub(crate) fn as_integers(column: &ArrayRef) -> Option<ScalarBuffer<i64>> {
    fn widen<T: Copy + Into<i64>>(values: &[T]) -> Option<ScalarBuffer<i64>> {
        Some(values.iter().map(|&value| value.into()).collect())
    }
    match column.data_type() {
        DataType::Int64 => Some(column.as_primitive::<Int64Type>().values().clone()),
        DataType::Int32 => widen(column.as_primitive::<Int32Type>().values()),
        DataType::Date32 => widen(column.as_primitive::<Date32Type>().values()),
        DataType::Int16 => widen(column.as_primitive::<Int16Type>().values()),
        DataType::Int8 => widen(column.as_primitive::<Int8Type>().values()),
        _ => None,
    }
}

/// One row's key, as EXPLAIN and advice name it.
pub(crate) fn key_text(keys: &[ArrayRef], row: usize) -> Result<String> {
    let options = FormatOptions::new().with_null("NULL");
    let columns: Vec<_> = keys.iter().map(|key| ArrayFormatter::try_new(key, &options)).try_collect()?;
    Ok(columns.iter().map(|column| column.value(row)).join(", "))
}
