//! Writes values as PostgreSQL prints them.

use std::fmt::{Display, LowerExp};

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{Decimal128Type, Float32Type, Float64Type, Int32Type};
use itertools::Itertools;
use skep_common::{HiveType, Result};

use super::{Interval, array_text};
use crate::TimeZone;
use crate::decimal::trim_zeros;
use crate::nested::elements;
use crate::render::{Renderer, WriteRow, primitive, write_decimal, write_timestamp};

pub fn renderer(array: &ArrayRef, ty: &HiveType, zone: TimeZone) -> Renderer {
    let to_micros = |nanos: i128| nanos - nanos.rem_euclid(1000);
    let write: WriteRow = match ty {
        HiveType::Boolean => {
            let values = array.as_boolean().clone();
            Box::new(move |row, out| out.push(if values.value(row) { b't' } else { b'f' }))
        }
        HiveType::Float => primitive::<Float32Type>(array, |value, out| write_float(value, f32::DIGITS, out)),
        HiveType::Double => primitive::<Float64Type>(array, |value, out| write_float(value, f64::DIGITS, out)),
        // Its scale is not one that the user chose.
        &HiveType::Decimal { scale, .. } if *ty == HiveType::BARE_NUMERIC => {
            primitive::<Decimal128Type>(array, move |value, out| {
                let (value, scale) = trim_zeros(value, scale);
                write_decimal(value, scale, out);
            })
        }
        HiveType::Binary => {
            let values = array.as_binary::<i32>().clone();
            Box::new(move |row, out| out.extend(b"\\x".iter().chain(hex::encode(values.value(row)).as_bytes())))
        }
        HiveType::Timestamp => {
            primitive::<Decimal128Type>(array, move |nanos, out| write_timestamp(to_micros(nanos), out))
        }
        HiveType::TimestampLocalTz => primitive::<Decimal128Type>(array, move |instant, out| {
            write_timestamp(to_micros(zone.wall_clock(instant)), out);
            out.extend_from_slice(offset_text(zone.offset_at(instant)).as_bytes());
        }),
        HiveType::IntervalYearMonth => {
            primitive::<Int32Type>(array, |months, out| write_interval(Interval::new(months.into(), 0, 0), out))
        }
        HiveType::IntervalDayTime => {
            primitive::<Decimal128Type>(array, |nanos, out| write_interval(Interval::of_nanos(nanos), out))
        }
        HiveType::Interval => {
            primitive::<Decimal128Type>(array, |packed, out| write_interval(Interval::unpack(packed), out))
        }
        HiveType::Array(element) => array_writer(array, element, zone),
        HiveType::Struct(fields) => {
            let columns = fields.iter().zip(array.as_struct().columns());
            let members = columns.map(|(field, column)| renderer(column, &field.ty, zone)).collect_vec();
            Box::new(move |row, out| {
                let mut texts = members.iter().map(|member| member.text(row).map(record_field).unwrap_or_default());
                out.extend_from_slice(format!("({})", texts.join(",")).as_bytes());
            })
        }
        _ => return Renderer::new(array, ty, zone),
    };
    Renderer::with(array, write)
}

fn array_writer(array: &ArrayRef, element: &HiveType, zone: TimeZone) -> WriteRow {
    let lists = array.as_list::<i32>().clone();
    let values = renderer(lists.values(), element, zone);
    let is_nested = matches!(element, HiveType::Array(_));
    Box::new(move |row, out| {
        let texts = elements(&lists, row).unwrap_or_default().map(|place| values.text(place));
        let text = if is_nested {
            format!("{{{}}}", texts.map(|text| text.unwrap_or_else(|| "NULL".into())).join(","))
        } else {
            array_text::write(texts)
        };
        out.extend_from_slice(text.as_bytes());
    })
}

fn record_field(text: String) -> String {
    if text.is_empty() || text.contains(|next: char| next.is_whitespace() || "(),\"\\".contains(next)) {
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\"\""))
    } else {
        text
    }
}

/// Only one of Hive's intervals can be too long for PostgreSQL's.
fn write_interval(interval: Result<Interval>, out: &mut Vec<u8>) {
    out.extend_from_slice(interval.map_or_else(|error| error.to_string(), |it| it.to_string()).as_bytes());
}

/// The shortest digits that read back as the value. It has an exponent from `digits` digits before the point.
fn write_float<T: Display + LowerExp + Into<f64> + Copy>(value: T, digits: u32, out: &mut Vec<u8>) {
    let wide: f64 = value.into();
    let scientific = format!("{value:e}");
    let parts =
        scientific.split_once('e').and_then(|(mantissa, exponent)| Some((mantissa, exponent.parse::<i32>().ok()?)));
    let text = match parts {
        None if wide.is_nan() => "NaN".to_owned(),
        None => if wide < 0.0 { "-Infinity" } else { "Infinity" }.to_owned(),
        Some((_, exponent)) if (-4..digits as i32).contains(&exponent) => value.to_string(),
        Some((mantissa, exponent)) => format!("{mantissa}e{exponent:+03}"),
    };
    out.extend_from_slice(text.as_bytes());
}

/// Such as `+01` or `-03:30`.
pub fn offset_text(seconds_east: i32) -> String {
    let sign = if seconds_east < 0 { '-' } else { '+' };
    let seconds = seconds_east.abs();
    let full = format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    format!("{sign}{}", full.trim_end_matches(":00"))
}
