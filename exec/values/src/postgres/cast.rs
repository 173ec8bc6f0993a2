//! Converts a column as PostgreSQL's CAST does.

use std::num::IntErrorKind;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, BinaryArray, BooleanArray, StringViewArray};
use arrow::compute::{self, CastOptions};
use arrow::datatypes::{DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type};
use itertools::Itertools;
use skep_common::{Error, HiveType, Result, SqlState, TextKind};

use super::interval::DAY_MICROS;
use super::{
    Interval, array_text, checked_text, datetime, invalid_text, out_of_range, reference, renderer, time_of_day,
    time_text,
};
use crate::calendar::{self, DAY};
use crate::decimal::rescale;
use crate::exact::parse_boolean;
use crate::nested::{compacted, list_like, list_of, struct_of};
use crate::{TimeZone, parse, primitives};

const TIME: HiveType = HiveType::Checked(TextKind::Time);

/// PostgreSQL's name for a type, without its size.
pub fn type_name(ty: &HiveType) -> String {
    let name = match ty {
        HiveType::Void => "unknown",
        HiveType::TinyInt => "smallint",
        HiveType::Int => "integer",
        HiveType::Float => "real",
        HiveType::Double => "double precision",
        HiveType::Decimal { .. } => "numeric",
        HiveType::String => "text",
        HiveType::Varchar(_) => "character varying",
        HiveType::Char(_) => "character",
        HiveType::Checked(TextKind::Time) => "time without time zone",
        HiveType::Binary => "bytea",
        HiveType::Timestamp => "timestamp without time zone",
        HiveType::TimestampLocalTz => "timestamp with time zone",
        HiveType::IntervalYearMonth | HiveType::IntervalDayTime => "interval",
        HiveType::Array(element) => return type_name(element) + "[]",
        HiveType::Struct(_) => "record",
        other => return other.to_string(),
    };
    name.to_owned()
}

pub fn cast_array(array: &ArrayRef, from: &HiveType, to: &HiveType, zone: TimeZone) -> Result<ArrayRef> {
    use HiveType as T;
    let as_hive = || crate::cast_array(array, from, to, zone);
    let via = |middle: &HiveType| cast_array(&cast_array(array, from, middle, zone)?, middle, to, zone);
    match (from, to) {
        _ if from == to || *from == T::Void => as_hive(),
        (T::Checked(TextKind::Time), T::Interval) => {
            each_text::<Decimal128Type>(array, to, |text| Ok(Interval::new(0, 0, time_of_day(text)?.into())?.pack()))
        }
        (_, T::Array(element)) if from.is_vector() => {
            let vectors = || array.as_string_view().iter().map(|vector| vector.map(str::split_whitespace));
            let numbers: ArrayRef = Arc::new(StringViewArray::from_iter_values(vectors().flatten().flatten()));
            list_of(vectors().map(|vector| vector.map(Iterator::count)), from_text(&numbers, element, zone)?)
        }
        (_, T::String) if from.is_array_from_zero() => via(&from.vector_as_array()),
        (_, T::Oid) if from.is_integer() || from.is_oid() => {
            // A negative `int` wraps round.
            let unsigned = |number: i64| u32::try_from(number).or(i32::try_from(number).map(i32::cast_unsigned));
            each::<Int64Type, Int64Type>(&cast_array(array, from, &T::BigInt, zone)?, to, |number| {
                unsigned(number).map(i64::from).map_err(|_| out_of_range(to))
            })
        }
        (T::Oid, _) if to.is_numeric() => cast_array(array, &T::BigInt, to, zone),
        (T::Reference(_), _) if to.is_numeric() => cast_array(&reference::oids(array), &T::BigInt, to, zone),
        _ if from.is_text() => from_text(array, to, zone),
        (T::Boolean, T::String) => {
            let words = array.as_boolean().iter().map(|value| value.map(|value| if value { "true" } else { "false" }));
            Ok(Arc::new(words.collect::<StringViewArray>()))
        }
        (_, T::String) => {
            let renderer = renderer(array, from, zone);
            Ok(Arc::new((0..array.len()).map(|row| renderer.text(row)).collect::<StringViewArray>()))
        }
        (_, T::Varchar(_) | T::Char(_) | T::Checked(TextKind::Name)) => via(&T::String),
        _ if from.is_numeric() && to.is_numeric() => between_numbers(array, from, to),
        (T::Boolean, _) if to.is_integer() => as_hive(),
        (_, T::Boolean) if from.is_integer() => as_hive(),
        (T::Timestamp, T::TimestampLocalTz) => {
            each::<Decimal128Type, Decimal128Type>(array, to, |time| Ok(datetime::instant(zone, time)))
        }
        (T::Date, T::TimestampLocalTz) => via(&T::Timestamp),
        _ if from.is_datetime() && to.is_datetime() => as_hive(),
        (T::TimestampLocalTz, &TIME) => via(&T::Timestamp),
        (T::Timestamp, &TIME) => as_times(array, |nanos| Ok((nanos.rem_euclid(DAY) / 1000) as i64)),
        (T::Interval, &TIME) => as_times(array, |packed| Ok(Interval::unpack(packed)?.micros().rem_euclid(DAY_MICROS))),
        (T::IntervalYearMonth, T::Interval) => {
            each::<Int32Type, Decimal128Type>(array, to, |months| Ok(Interval::new(months.into(), 0, 0)?.pack()))
        }
        (T::IntervalDayTime, T::Interval) => {
            each::<Decimal128Type, Decimal128Type>(array, to, |nanos| Ok(Interval::of_nanos(nanos)?.pack()))
        }
        (T::Array(from), T::Array(to)) => {
            // An element that no row holds must not fail the cast.
            let lists = compacted(array.as_list())?;
            list_like(&lists, cast_array(lists.values(), from, to, zone)?)
        }
        (T::Struct(from), T::Struct(fields)) if from.len() == fields.len() => {
            let columns = itertools::izip!(array.as_struct().columns(), from.iter(), fields.iter());
            let columns = columns.map(|(column, from, to)| cast_array(column, &from.ty, &to.ty, zone)).try_collect()?;
            struct_of(to, columns, array.nulls().cloned(), array.len())
        }
        (T::Map(..), T::Map(..)) | (T::Union(_), T::Union(_)) => as_hive(),
        _ => Err(cannot_cast(from, to)),
    }
}

fn cannot_cast(from: &HiveType, to: &HiveType) -> Error {
    Error::new(SqlState::CANNOT_COERCE, format!("cannot cast type {} to {}", type_name(from), type_name(to)))
}

/// Converts each value that is not NULL.
fn each<F: ArrowPrimitiveType, T: ArrowPrimitiveType>(
    array: &ArrayRef,
    to: &HiveType,
    convert: impl Fn(F::Native) -> Result<T::Native>,
) -> Result<ArrayRef> {
    Ok(Arc::new(array.as_primitive::<F>().try_unary::<_, T, _>(convert)?.with_data_type(to.to_arrow())))
}

fn each_text<T: ArrowPrimitiveType>(
    array: &ArrayRef,
    to: &HiveType,
    read: impl Fn(&str) -> Result<T::Native>,
) -> Result<ArrayRef> {
    let values = array.as_string_view().iter().map(|text| text.map(&read).transpose());
    Ok(Arc::new(values.process_results(|values| primitives::<T>(values))?.with_data_type(to.to_arrow())))
}

fn as_times(array: &ArrayRef, micros_of: impl Fn(i128) -> Result<i64>) -> Result<ArrayRef> {
    let text = |value| Ok(time_text(micros_of(value)? as u64));
    let times = array.as_primitive::<Decimal128Type>().iter().map(|value| value.map(text).transpose());
    Ok(Arc::new(times.collect::<Result<StringViewArray>>()?))
}

fn narrowed(integers: &ArrayRef, to: &HiveType) -> Result<ArrayRef> {
    let checked = CastOptions { safe: false, ..CastOptions::default() };
    compute::cast_with_options(integers, &to.to_arrow(), &checked).map_err(|_| out_of_range(to))
}

fn between_numbers(array: &ArrayRef, from: &HiveType, to: &HiveType) -> Result<ArrayRef> {
    let overflow = || out_of_range(to);
    let doubles = || compute::cast(array, &DataType::Float64);
    match (from, to) {
        _ if from.is_integer() && to.is_integer() => narrowed(array, to),
        (&HiveType::Decimal { scale, .. }, _) if to.is_integer() => {
            let round = |value| rescale(value, scale, 0).and_then(|whole| whole.try_into().ok()).ok_or_else(overflow);
            narrowed(&each::<Decimal128Type, Int64Type>(array, &HiveType::BigInt, round)?, to)
        }
        _ if to.is_integer() => {
            let round = |value: f64| num_traits::cast(value.round_ties_even()).ok_or_else(overflow);
            narrowed(&each::<Float64Type, Int64Type>(&doubles()?, &HiveType::BigInt, round)?, to)
        }
        (HiveType::Float | HiveType::Double, &HiveType::Decimal { precision, scale }) => {
            // Only the digits that the type is sure of count.
            let decimals = if *from == HiveType::Float { f32::DIGITS } else { f64::DIGITS } as usize - 1;
            each::<Float64Type, Decimal128Type>(&doubles()?, to, |value| {
                parse::decimal(format!("{value:.decimals$e}").as_bytes(), precision, scale).ok_or_else(overflow)
            })
        }
        (HiveType::Double, HiveType::Float) => each::<Float64Type, Float32Type>(array, to, |value| {
            let narrow = value as f32;
            let is_lost = narrow.is_infinite() && value.is_finite() || narrow == 0.0 && value != 0.0;
            if is_lost { Err(overflow()) } else { Ok(narrow) }
        }),
        _ => {
            let converted = crate::cast_array(array, from, to, TimeZone::UTC)?;
            if converted.null_count() > array.null_count() { Err(overflow()) } else { Ok(converted) }
        }
    }
}

fn from_text(array: &ArrayRef, to: &HiveType, zone: TimeZone) -> Result<ArrayRef> {
    let texts = array.as_string_view();
    let invalid = |text: &str| invalid_text(text, to);
    Ok(match *to {
        HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) => {
            crate::cast_array(array, &HiveType::String, to, zone)?
        }
        HiveType::Checked(kind) => {
            let checked = texts.iter().map(|text| text.map(|text| checked_text(text, kind)).transpose());
            Arc::new(checked.collect::<Result<StringViewArray>>()?)
        }
        HiveType::Boolean => {
            let read = |text| parse_boolean(text).ok_or_else(|| invalid(text));
            Arc::new(texts.iter().map(|text| text.map(read).transpose()).collect::<Result<BooleanArray>>()?)
        }
        HiveType::Binary => {
            let read = |text| parse::bytea(text).ok_or_else(|| invalid(text));
            Arc::new(texts.iter().map(|text| text.map(read).transpose()).collect::<Result<BinaryArray>>()?)
        }
        _ if to.is_integer() => {
            let read = |text: &str| {
                text.trim_ascii().parse().map_err(|cause: std::num::ParseIntError| match cause.kind() {
                    IntErrorKind::PosOverflow | IntErrorKind::NegOverflow => out_of_range(to),
                    _ => invalid(text),
                })
            };
            narrowed(&each_text::<Int64Type>(array, &HiveType::BigInt, read)?, to)?
        }
        HiveType::Oid => {
            let read = |text: &str| text.trim_ascii().parse().map_err(|_| invalid(text));
            cast_array(&each_text::<Int64Type>(array, &HiveType::BigInt, read)?, &HiveType::BigInt, to, zone)?
        }
        HiveType::Float => each_text::<Float32Type>(array, to, |text| read_float(text, to))?,
        HiveType::Double => each_text::<Float64Type>(array, to, |text| read_float(text, to))?,
        HiveType::Decimal { precision, scale } => each_text::<Decimal128Type>(array, to, |text| {
            parse::decimal(text.trim_ascii().as_bytes(), precision, scale).ok_or_else(|| not_a_numeric(text, to))
        })?,
        HiveType::Date => each_text::<Date32Type>(array, to, |text| Ok(calendar::day_of(datetime::read(text, to)?.0)))?,
        HiveType::Timestamp => each_text::<Decimal128Type>(array, to, |text| Ok(datetime::read(text, to)?.0))?,
        HiveType::TimestampLocalTz => each_text::<Decimal128Type>(array, to, |text| {
            datetime::read(text, to).map(|(time, written)| datetime::instant(written.unwrap_or(zone), time))
        })?,
        HiveType::Interval => each_text::<Decimal128Type>(array, to, |text| text.parse().map(Interval::pack))?,
        HiveType::Array(ref element) => {
            let read = |text| array_text::parse(text).ok_or_else(|| not_an_array(text, to));
            let lists: Vec<_> = texts.iter().map(|text| text.map(read).transpose()).try_collect()?;
            let values: StringViewArray = lists.iter().flatten().flatten().map(Option::as_deref).collect();
            let lengths = lists.iter().map(|list| list.as_ref().map(Vec::len));
            list_of(lengths, from_text(&(Arc::new(values) as ArrayRef), element, zone)?)?
        }
        _ => return Err(cannot_cast(&HiveType::String, to)),
    })
}

fn read_float<T: num_traits::Float + std::str::FromStr>(text: &str, ty: &HiveType) -> Result<T> {
    let value: T = text.trim_ascii().parse().map_err(|_| invalid_text(text, ty))?;
    let mantissa = text.split(['e', 'E']).next().unwrap_or_default();
    let is_lost = (value.is_infinite() || value.is_zero()) && mantissa.contains(|digit| matches!(digit, '1'..='9'));
    if is_lost { Err(out_of_range(ty)) } else { Ok(crate::one_nan(value)) }
}

fn not_a_numeric(text: &str, ty: &HiveType) -> Error {
    match text.trim_ascii().parse::<f64>() {
        Ok(_) if text.contains(|next: char| next.is_ascii_digit()) => out_of_range(ty),
        Ok(_) => Error::unsupported("a numeric that is NaN or infinite").with_hint("Use double precision."),
        Err(_) => invalid_text(text, ty),
    }
}

fn not_an_array(text: &str, ty: &HiveType) -> Error {
    if text.replace(' ', "").starts_with("{{") {
        Error::unsupported("the text of an array of several dimensions").with_hint("Write ARRAY[ARRAY[...], ...].")
    } else {
        invalid_text(text, ty)
    }
}
