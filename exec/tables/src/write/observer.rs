//! Gathers a file's statistics and checks its layout as its rows go by.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, PrimitiveArray, RecordBatch, StringViewArray};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type,
};
use skep_catalog::{ColumnStatistics, DataFile, FileStatistics, Reading, SketchBuilder};
use skep_common::{Bound, Column, HiveType, Result};
use skep_formats::{bounds_array, range_of, widest};

use super::common_values::CommonValues;
use crate::layout::{LayoutChecker, Placement};

/// Longer bounds would swell the catalog.
const LONGEST_BOUND: usize = 256;

pub(crate) struct Observer {
    rows: u64,
    columns: Vec<ColumnObserver>,
    layout: LayoutChecker,
    reading: Reading,
}

impl Observer {
    pub fn new(columns: &[Column], placement: Arc<Placement>, file_name: &str, reading: Reading) -> Self {
        let columns = columns.iter().map(|column| ColumnObserver::new(&column.ty)).collect();
        Self { rows: 0, columns, layout: LayoutChecker::new(placement, file_name, reading.clone()), reading }
    }

    /// For rows that skep itself sent to this file, by their bucket and skewed values.
    pub fn observe(&mut self, batch: &RecordBatch) -> Result<()> {
        self.rows += batch.num_rows() as u64;
        self.columns.iter_mut().zip(batch.columns()).for_each(|(observer, values)| observer.observe(values));
        self.layout.check_order(&|index| batch.column(index).clone())
    }

    pub fn observe_foreign(&mut self, batch: &RecordBatch) -> Result<()> {
        self.layout.check_placement(&|index| batch.column(index).clone())?;
        self.observe(batch)
    }

    pub fn describe(self, file: DataFile) -> DataFile {
        let columns = self.columns.into_iter().map(ColumnObserver::finish).collect();
        DataFile {
            statistics: Some(Arc::new(FileStatistics { rows: self.rows, columns, reading: Some(self.reading) })),
            layout: self.layout.finish(),
            ..file
        }
    }
}

pub(crate) struct ColumnObserver {
    statistics: ColumnStatistics,
    sketch: SketchBuilder,
    has_bounds: bool,
    rows: u64,
    /// Missing for a type whose values the catalog cannot hold.
    common: Option<CommonValues>,
}

impl ColumnObserver {
    pub fn new(ty: &HiveType) -> Self {
        Self {
            statistics: ColumnStatistics::default(),
            sketch: SketchBuilder::default(),
            has_bounds: ty.is_primitive(),
            rows: 0,
            common: bounds_array(ty, std::iter::empty()).map(|_| CommonValues::default()),
        }
    }

    pub fn observe(&mut self, values: &ArrayRef) {
        self.rows += values.len() as u64;
        // They only guide estimates, so no write fails for their sake.
        self.common.take_if(|common| common.observe(values).is_err());
        self.statistics.nulls += values.logical_null_count() as u64;
        self.statistics.bytes += match values.data_type() {
            DataType::Utf8View => 16 * values.len() + values.as_string_view().total_buffer_bytes_used(),
            other => match other.primitive_width() {
                Some(width) => width * values.len(),
                None => values.to_data().get_slice_memory_size().unwrap_or_default(),
            },
        } as u64;
        self.statistics.range = widest(self.statistics.range.take().into_iter().chain(range_of(values)));
        match values.data_type() {
            DataType::Int8 => self.observe_whole(values.as_primitive::<Int8Type>()),
            DataType::Int16 => self.observe_whole(values.as_primitive::<Int16Type>()),
            DataType::Int32 => self.observe_whole(values.as_primitive::<Int32Type>()),
            DataType::Int64 => self.observe_whole(values.as_primitive::<Int64Type>()),
            DataType::Date32 => self.observe_whole(values.as_primitive::<Date32Type>()),
            DataType::Decimal128(..) => self.observe_whole(values.as_primitive::<Decimal128Type>()),
            DataType::Float32 => self.observe_floats(values.as_primitive::<Float32Type>()),
            DataType::Float64 => self.observe_floats(values.as_primitive::<Float64Type>()),
            DataType::Boolean => {
                self.statistics.trues += values.as_boolean().true_count() as u64;
                self.observe_whole(
                    &values.as_boolean().iter().map(|value| value.map(i8::from)).collect::<PrimitiveArray<Int8Type>>(),
                );
            }
            DataType::Utf8View => self.observe_text(values.as_string_view()),
            DataType::Binary => self.observe_bytes(values.as_binary::<i32>().iter().flatten()),
            _ => {}
        }
    }

    fn observe_whole<T: ArrowPrimitiveType<Native: Into<i128>>>(&mut self, values: &PrimitiveArray<T>) {
        let add = |value: T::Native| {
            let value: i128 = value.into();
            self.sketch.add_number(value as u64 ^ ((value >> 64) as u64).rotate_left(32));
        };
        match values.nulls() {
            None => values.values().iter().copied().for_each(add),
            Some(_) => values.iter().flatten().for_each(add),
        }
    }

    fn observe_floats<T: ArrowPrimitiveType<Native: Into<f64>>>(&mut self, values: &PrimitiveArray<T>) {
        for value in values.iter().flatten().map(Into::<f64>::into) {
            self.sketch.add_number(value.to_bits());
            self.has_bounds &= !value.is_nan();
        }
    }

    /// Equal views are equal text, so one that was met lately adds nothing to the sketch.
    fn observe_text(&mut self, text: &StringViewArray) {
        let mut recent = [u128::MAX; 256];
        let (mut total, mut longest) = (0, 0);
        for (row, &view) in text.views().iter().enumerate().filter(|(row, _)| text.is_valid(*row)) {
            let slot = ((view as u64 ^ (view >> 64) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56) as usize;
            if recent[slot] != view {
                recent[slot] = view;
                self.sketch.add_bytes(text.value(row).as_bytes());
                longest = longest.max(view as u32);
            }
            total += u64::from(view as u32);
        }
        self.count_lengths(total, longest.into());
    }

    fn count_lengths(&mut self, total: u64, longest: u64) {
        self.statistics.total_length += total;
        self.statistics.longest = self.statistics.longest.max(longest);
    }

    fn observe_bytes<'a>(&mut self, values: impl Iterator<Item = &'a [u8]>) {
        for value in values {
            self.sketch.add_bytes(value);
            self.count_lengths(value.len() as u64, value.len() as u64);
        }
    }

    pub fn finish(self) -> ColumnStatistics {
        let is_short = |bound: &Bound| !matches!(bound, Bound::Text(text) if text.len() > LONGEST_BOUND);
        let range =
            self.statistics.range.filter(|(least, greatest)| self.has_bounds && is_short(least) && is_short(greatest));
        let common = self.common.and_then(|common| common.finish(self.rows).ok()).unwrap_or_default();
        ColumnStatistics { range, distinct: self.sketch.finish(), common: Some(common), ..self.statistics }
    }
}
