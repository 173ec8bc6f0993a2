//! The statistics of a row group, a stripe or a file, to and from ORC's messages.

use arrow::array::{Array, ArrayRef, AsArray, UInt64Array};
use orc_rust::proto;
use skep_catalog::Bound;
use skep_common::HiveType;
use skep_functions::{parse, render};

use crate::read::Zones;
use crate::write::{bounds_array, range_of, widest};

const LONGEST_BOUND: usize = 1024;
/// Writers from before this version had wrong bounds for text.
const SOUND_TEXT_BOUNDS: u32 = 1;
/// Writers of this version had wrong bounds for short decimals.
const UNSOUND_DECIMAL_BOUNDS: u32 = 6;

/// Bounds for the types whose stored bounds are exact.
pub(super) fn zones(
    ty: &HiveType,
    runs: &[Option<&proto::ColumnStatistics>],
    rows: &UInt64Array,
    writer_version: u32,
) -> Option<Zones> {
    let range = |run: &proto::ColumnStatistics| match *ty {
        _ if ty.is_integer() => run
            .int_statistics
            .as_ref()
            .map(|run| [run.minimum, run.maximum].map(|bound| Some(Bound::Whole(bound?.into())))),
        HiveType::Date => run
            .date_statistics
            .as_ref()
            .map(|run| [run.minimum, run.maximum].map(|bound| Some(Bound::Whole(bound?.into())))),
        HiveType::String if writer_version >= SOUND_TEXT_BOUNDS => run
            .string_statistics
            .as_ref()
            .map(|run| [&run.minimum, &run.maximum].map(|bound| bound.clone().map(Bound::Text))),
        HiveType::Decimal { precision, scale } if writer_version != UNSOUND_DECIMAL_BOUNDS => {
            let bound =
                |text: &Option<String>| parse::decimal(text.as_ref()?.as_bytes(), precision, scale).map(Bound::Whole);
            run.decimal_statistics.as_ref().map(|run| [&run.minimum, &run.maximum].map(bound))
        }
        _ => None,
    };
    let ranges: Vec<_> = runs
        .iter()
        .map(|run| run.filter(|run| run.number_of_values() > 0).and_then(range).unwrap_or_default())
        .collect();
    Some(Zones {
        least: bounds_array(ty, ranges.iter().map(|[least, _]| least.as_ref()))?,
        greatest: bounds_array(ty, ranges.iter().map(|[_, greatest]| greatest.as_ref()))?,
        nulls: runs.iter().zip(rows.values()).map(|(run, rows)| rows.checked_sub((*run)?.number_of_values?)).collect(),
    })
}

#[derive(Clone, Default)]
pub(super) struct Statistics {
    values: u64,
    has_null: bool,
    trues: u64,
    range: Option<(Bound, Bound)>,
}

impl Statistics {
    pub fn of(values: &ArrayRef) -> Self {
        Self {
            values: (values.len() - values.null_count()) as u64,
            has_null: values.null_count() > 0,
            trues: values.as_boolean_opt().map_or(0, |values| values.true_count() as u64),
            range: range_of(values).map(|range| match range {
                (Bound::Float(least), Bound::Float(greatest)) if least.is_nan() || greatest.is_nan() => {
                    (Bound::Float(f64::NEG_INFINITY), Bound::Float(f64::INFINITY))
                }
                range => range,
            }),
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.values += other.values;
        self.has_null |= other.has_null;
        self.trues += other.trues;
        self.range = widest(self.range.take().into_iter().chain(other.range.clone()));
    }

    pub fn message(&self, ty: &HiveType) -> proto::ColumnStatistics {
        let mut message = proto::ColumnStatistics {
            number_of_values: Some(self.values),
            has_null: Some(self.has_null),
            ..Default::default()
        };
        match (ty, self.range.clone()) {
            (HiveType::Boolean, _) => {
                message.bucket_statistics = Some(proto::BucketStatistics { count: vec![self.trues] })
            }
            (_, Some((Bound::Float(least), Bound::Float(greatest)))) => {
                // A sum that is not a number tells readers that the bounds may leave out NaN.
                let sum = (least.is_infinite() || greatest.is_infinite()).then_some(f64::NAN);
                message.double_statistics =
                    Some(proto::DoubleStatistics { minimum: Some(least), maximum: Some(greatest), sum });
            }
            (_, Some((Bound::Text(least), Bound::Text(greatest))))
                if least.len().max(greatest.len()) <= LONGEST_BOUND =>
            {
                message.string_statistics = Some(proto::StringStatistics {
                    minimum: Some(least),
                    maximum: Some(greatest),
                    ..Default::default()
                });
            }
            (_, Some((Bound::Whole(least), Bound::Whole(greatest)))) => {
                set_whole_bounds(&mut message, ty, [least, greatest])
            }
            _ => {}
        }
        message
    }
}

fn set_whole_bounds(message: &mut proto::ColumnStatistics, ty: &HiveType, bounds: [i128; 2]) {
    match *ty {
        HiveType::Date => {
            let [minimum, maximum] = bounds.map(|bound| Some(bound as i32));
            message.date_statistics = Some(proto::DateStatistics { minimum, maximum });
        }
        HiveType::Decimal { scale, .. } => {
            let [minimum, maximum] = bounds.map(|bound| {
                let mut text = Vec::new();
                render::write_decimal(bound, scale, &mut text);
                String::from_utf8(text).ok()
            });
            message.decimal_statistics = Some(proto::DecimalStatistics { minimum, maximum, sum: None });
        }
        HiveType::Timestamp | HiveType::TimestampLocalTz => {
            let [minimum, maximum] =
                [bounds[0], bounds[1] + 999_999].map(|bound| Some(bound.div_euclid(1_000_000) as i64));
            message.timestamp_statistics = Some(proto::TimestampStatistics {
                minimum,
                maximum,
                minimum_utc: minimum,
                maximum_utc: maximum,
                ..Default::default()
            });
        }
        _ => {
            let [minimum, maximum] = bounds.map(|bound| Some(bound as i64));
            message.int_statistics = Some(proto::IntegerStatistics { minimum, maximum, sum: None });
        }
    }
}
