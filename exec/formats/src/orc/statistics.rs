//! The statistics of a row group, a stripe or a file, to and from ORC's messages.

use arrow::array::{Array, ArrayRef, AsArray, UInt64Array};
use arrow::compute::{max_binary_view, min_binary_view};
use itertools::Itertools;
use orc_rust::proto;
use skep_common::{Bound, HiveType};
use skep_values::strings::{bytes_column, has_stand_ins};
use skep_values::{parse, render};

use super::messages::{ColumnStatistics, TextStatistics};
use crate::bounds::{bounds_array, range_of, text_above, widest};
use crate::pruner::Zones;
use crate::trust::{orc_nulls, text_bounds};

const LONGEST_BOUND: usize = 1024;

/// NULL counts for any type, and bounds for those whose stored bounds are exact.
pub(super) fn zones(ty: &HiveType, runs: &[Option<&ColumnStatistics>], rows: &UInt64Array) -> Option<Zones> {
    let nulls =
        |(run, &rows): (&Option<&ColumnStatistics>, &u64)| orc_nulls(rows, (*run)?.number_of_values, (*run)?.has_null);
    let nulls: UInt64Array = runs.iter().zip(rows.values()).map(nulls).collect();
    let bounded =
        runs.iter().zip(&nulls).map(|(run, nulls)| run.filter(|run| nulls.is_some() && run.number_of_values() > 0));
    if *ty == HiveType::String {
        let texts = bounded.map(|run| run?.text.as_ref()).collect_vec();
        let (least, greatest) = text_bounds(
            texts.iter().map(|text| (*text)?.minimum.as_deref()),
            texts.iter().map(|text| (*text)?.maximum.as_deref()),
        );
        return Some(Zones { least, greatest, nulls });
    }
    let range = |run: &ColumnStatistics| match *ty {
        _ if ty.is_integer() => {
            run.integers.as_ref().map(|run| [run.minimum, run.maximum].map(|bound| Some(Bound::Whole(bound?.into()))))
        }
        HiveType::Date => {
            run.dates.as_ref().map(|run| [run.minimum, run.maximum].map(|bound| Some(Bound::Whole(bound?.into()))))
        }
        HiveType::Decimal { precision, scale } => {
            let bound =
                |text: &Option<String>| parse::decimal(text.as_ref()?.as_bytes(), precision, scale).map(Bound::Whole);
            run.decimals.as_ref().map(|run| [&run.minimum, &run.maximum].map(bound))
        }
        _ => None,
    };
    let ranges = bounded.map(|run| run.and_then(range).unwrap_or_default()).collect_vec();
    Some(Zones {
        least: bounds_array(ty, ranges.iter().map(|[least, _]| least.as_ref()))?,
        greatest: bounds_array(ty, ranges.iter().map(|[_, greatest]| greatest.as_ref()))?,
        nulls,
    })
}

#[derive(Clone, Default)]
pub(super) struct Statistics {
    values: u64,
    has_null: bool,
    /// Of the true booleans, the bytes of binary values or text, or the entries of arrays or maps.
    total: u64,
    /// Of numbers, or of the lengths of arrays or maps.
    range: Option<(Bound, Bound)>,
    /// Of text, in the order of its bytes.
    text_range: Option<(Vec<u8>, Vec<u8>)>,
}

impl Statistics {
    pub fn of(values: &ArrayRef) -> Self {
        let present = (values.len() - values.null_count()) as u64;
        let mut statistics = Self { values: present, has_null: values.null_count() > 0, ..Self::default() };
        if let Some(booleans) = values.as_boolean_opt() {
            statistics.total = booleans.true_count() as u64;
        } else if let Some(binary) = values.as_binary_opt::<i32>() {
            statistics.total = binary.iter().flatten().map(|bytes| bytes.len() as u64).sum();
        } else if let Some(list) = values.as_list_opt::<i32>() {
            let lengths = || (0..list.len()).filter(|&row| list.is_valid(row)).map(|row| list.value_length(row) as u64);
            let whole = |length: u64| Bound::Whole(length.into());
            statistics.total = lengths().sum();
            statistics.range = lengths().min().map(whole).zip(lengths().max().map(whole));
        } else if let Some(text) = values.as_string_view_opt().filter(|text| has_stand_ins(text)) {
            let bytes = bytes_column(text);
            statistics.total = bytes.iter().flatten().map(|bytes| bytes.len() as u64).sum();
            statistics.text_range = min_binary_view(&bytes).map(Vec::from).zip(max_binary_view(&bytes).map(Vec::from));
        } else {
            match range_of(values) {
                Some((Bound::Text(least), Bound::Text(greatest))) => {
                    statistics.total = values.as_string_view().iter().flatten().map(|text| text.len() as u64).sum();
                    statistics.text_range = Some((least.into(), greatest.into()))
                }
                Some((Bound::Float(least), Bound::Float(greatest))) if least.is_nan() || greatest.is_nan() => {
                    statistics.range = Some((Bound::Float(f64::NEG_INFINITY), Bound::Float(f64::INFINITY)))
                }
                range => statistics.range = range,
            }
        }
        statistics
    }

    pub fn merge(&mut self, other: &Self) {
        self.values += other.values;
        self.has_null |= other.has_null;
        self.total += other.total;
        self.range = widest(self.range.take().into_iter().chain(other.range.clone()));
        let texts = self.text_range.take().into_iter().chain(other.text_range.clone());
        self.text_range = texts.reduce(|(least, greatest), (low, high)| (least.min(low), greatest.max(high)));
    }

    /// The part for the column's type is there even if it has no values, or Java would not merge the file with another.
    pub fn message(&self, ty: &HiveType) -> ColumnStatistics {
        let mut message = ColumnStatistics {
            number_of_values: Some(self.values),
            has_null: Some(self.has_null),
            ..Default::default()
        };
        let wholes = match self.range {
            Some((Bound::Whole(least), Bound::Whole(greatest))) => [Some(least), Some(greatest)],
            _ => [None, None],
        };
        match *ty {
            HiveType::Boolean => message.booleans = Some(proto::BucketStatistics { count: vec![self.total] }),
            HiveType::Binary => message.binary = Some(proto::BinaryStatistics { sum: Some(self.total as i64) }),
            HiveType::Float | HiveType::Double => message.doubles = Some(self.doubles()),
            HiveType::Date => {
                let [minimum, maximum] = wholes.map(|bound| Some(bound? as i32));
                message.dates = Some(proto::DateStatistics { minimum, maximum });
            }
            HiveType::Decimal { scale, .. } => {
                let [minimum, maximum] = wholes.map(|bound| {
                    let mut text = Vec::new();
                    render::write_decimal(bound?, scale, &mut text);
                    String::from_utf8(text).ok()
                });
                message.decimals = Some(proto::DecimalStatistics { minimum, maximum, sum: None });
            }
            HiveType::Timestamp | HiveType::TimestampLocalTz => {
                let millis = |nanos: i128| nanos.div_euclid(1_000_000) as i64;
                let minimum = wholes[0].map(millis);
                let maximum = wholes[1].map(|nanos| millis(nanos + 999_999));
                message.timestamps = Some(proto::TimestampStatistics {
                    minimum,
                    maximum,
                    minimum_utc: minimum,
                    maximum_utc: maximum,
                    ..Default::default()
                });
            }
            HiveType::Array(_) | HiveType::Map(..) => {
                let [min_children, max_children] = wholes.map(|bound| Some(bound? as u64));
                let total_children = Some(self.total);
                message.collections = Some(proto::CollectionStatistics { min_children, max_children, total_children });
            }
            _ if ty.is_integer() => {
                let [minimum, maximum] = wholes.map(|bound| Some(bound? as i64));
                message.integers = Some(proto::IntegerStatistics { minimum, maximum, sum: None });
            }
            _ if ty.is_text() => message.text = Some(self.text()),
            _ => {}
        }
        message
    }

    fn doubles(&self) -> proto::DoubleStatistics {
        let Some((Bound::Float(least), Bound::Float(greatest))) = self.range else { return Default::default() };
        // A sum that is not a number tells readers that the bounds may leave out NaN.
        let sum = (least.is_infinite() || greatest.is_infinite()).then_some(f64::NAN);
        proto::DoubleStatistics { minimum: Some(least), maximum: Some(greatest), sum }
    }

    /// Long bounds are cut, not left out: Hive 2 takes a column that has none to be all NULL.
    fn text(&self) -> TextStatistics {
        fn front(bytes: &[u8]) -> Option<&str> {
            Some(bytes.get(..LONGEST_BOUND)?.utf8_chunks().next()?.valid())
        }
        let Some((least, greatest)) = &self.text_range else { return TextStatistics::default() };
        TextStatistics {
            minimum: Some(front(least).map_or_else(|| least.clone(), Vec::from)),
            maximum: Some(front(greatest).and_then(text_above).map_or_else(|| greatest.clone(), Vec::from)),
            total_length: Some(self.total as i64),
        }
    }
}

#[cfg(test)]
mod tests {
    use arrow::array::new_null_array;

    use super::*;

    /// Java's `OrcFile.mergeFiles` refuses a file whose statistics lack the part for their column's type.
    #[test]
    fn a_column_of_nulls_has_the_statistics_of_its_type() {
        let message = |ty: HiveType| Statistics::of(&new_null_array(&ty.to_arrow(), 2)).message(&ty);
        assert!(message(HiveType::Int).integers.is_some());
        assert!(message(HiveType::String).text.is_some());
        assert!(message(HiveType::Double).doubles.is_some());
        assert!(message(HiveType::Date).dates.is_some());
        assert!(message(HiveType::Timestamp).timestamps.is_some());
        assert!(message(HiveType::decimal(9, 2)).decimals.is_some());
    }
}
