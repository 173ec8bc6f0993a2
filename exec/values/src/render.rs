//! Writes values as Hive prints them.

use std::fmt::UpperExp;

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
};
use chrono::Datelike;
use skep_common::HiveType;
use skep_common::raw_bytes::text_of;

use super::calendar;
use super::decimal::trim_zeros;
use super::zone::TimeZone;

/// Appends the value of a row that is not NULL.
pub type WriteRow = Box<dyn Fn(usize, &mut Vec<u8>) + Send + Sync>;

/// Writes the rows of one column. The type is looked at once, not for each row.
pub struct Renderer {
    nulls: Option<NullBuffer>,
    write: WriteRow,
}

impl Renderer {
    pub fn new(array: &ArrayRef, ty: &HiveType, zone: TimeZone) -> Self {
        Self::with(array, writer(array, ty, zone))
    }

    /// Writes the column in some other form than Hive's.
    pub fn with(array: &ArrayRef, write: WriteRow) -> Self {
        Self { nulls: array.logical_nulls(), write }
    }

    /// Writes values as they look inside an array, map or struct.
    fn nested(array: &ArrayRef, ty: &HiveType, zone: TimeZone) -> Self {
        let mut renderer = Self::new(array, ty, zone);
        let plain = renderer.write;
        renderer.write = match *ty {
            HiveType::Decimal { scale, .. } => primitive::<Decimal128Type>(array, move |value, out| {
                let (value, scale) = trim_zeros(value, scale);
                write_decimal(value, scale, out);
            }),
            _ if ty.is_text() || ty.is_datetime() || matches!(ty, HiveType::Reference(_)) => {
                Box::new(move |row, out| {
                    let start = out.len();
                    plain(row, out);
                    let text = out.split_off(start);
                    write_quoted(&text, out);
                })
            }
            _ => plain,
        };
        renderer
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// Appends the value of a row that is not NULL.
    #[inline]
    pub fn write(&self, row: usize, out: &mut Vec<u8>) {
        (self.write)(row, out);
    }

    /// The value of a row, or `None` if it is NULL.
    pub fn text(&self, row: usize) -> Option<String> {
        let mut bytes = Vec::new();
        (!self.is_null(row)).then(|| {
            self.write(row, &mut bytes);
            String::from_utf8_lossy(&bytes).into_owned()
        })
    }

    fn write_member(&self, row: usize, out: &mut Vec<u8>) {
        if self.is_null(row) { out.extend_from_slice(b"null") } else { self.write(row, out) }
    }
}

fn writer(array: &ArrayRef, ty: &HiveType, zone: TimeZone) -> WriteRow {
    match ty {
        HiveType::Void => Box::new(|_, _| {}),
        HiveType::Boolean => {
            let values = array.as_boolean().clone();
            Box::new(move |row, out| out.extend_from_slice(if values.value(row) { b"true" } else { b"false" }))
        }
        HiveType::TinyInt => primitive::<Int8Type>(array, write_integer),
        HiveType::SmallInt => primitive::<Int16Type>(array, write_integer),
        HiveType::Int => primitive::<Int32Type>(array, write_integer),
        HiveType::BigInt | HiveType::Oid => primitive::<Int64Type>(array, write_integer),
        HiveType::Float => primitive::<Float32Type>(array, write_float),
        HiveType::Double => primitive::<Float64Type>(array, write_float),
        &HiveType::Decimal { scale, .. } => {
            primitive::<Decimal128Type>(array, move |value, out| write_decimal(value, scale, out))
        }
        HiveType::String | HiveType::Varchar(_) | HiveType::Checked(_) => {
            let values = array.as_string_view().clone();
            Box::new(move |row, out| out.extend_from_slice(values.value(row).as_bytes()))
        }
        HiveType::Reference(_) => writer(&crate::postgres::reference::names(array), &HiveType::String, zone),
        &HiveType::Char(length) => {
            let values = array.as_string_view().clone();
            Box::new(move |row, out| {
                let text = values.value(row);
                out.extend_from_slice(text.as_bytes());
                out.resize(out.len() + (length as usize).saturating_sub(text.chars().count()), b' ');
            })
        }
        HiveType::Binary => {
            let values = array.as_binary::<i32>().clone();
            Box::new(move |row, out| out.extend_from_slice(text_of(values.value(row)).as_bytes()))
        }
        HiveType::Date => primitive::<Date32Type>(array, write_date),
        HiveType::Timestamp => primitive::<Decimal128Type>(array, write_timestamp),
        HiveType::TimestampLocalTz => {
            let suffix = format!(" {zone}");
            primitive::<Decimal128Type>(array, move |instant, out| {
                write_timestamp(zone.wall_clock(instant), out);
                if instant % calendar::SECOND == 0 {
                    out.extend_from_slice(b".0");
                }
                out.extend_from_slice(suffix.as_bytes());
            })
        }
        HiveType::IntervalYearMonth => primitive::<Int32Type>(array, write_year_month),
        HiveType::IntervalDayTime => primitive::<Decimal128Type>(array, write_day_time),
        HiveType::Interval => crate::postgres::renderer(array, ty, zone).write,
        HiveType::Array(element) => {
            let elements = Renderer::nested(array.as_list::<i32>().values(), element, zone);
            list(array, *b"[]", move |row, out| elements.write_member(row, out))
        }
        HiveType::Map(key, value) => {
            let entries = array.as_list::<i32>().values().as_struct();
            let keys = Renderer::nested(entries.column(0), key, zone);
            let values = Renderer::nested(entries.column(1), value, zone);
            list(array, *b"{}", move |row, out| {
                keys.write_member(row, out);
                out.push(b':');
                values.write_member(row, out);
            })
        }
        HiveType::Struct(fields) => {
            let columns = fields.iter().zip(array.as_struct().columns());
            let members: Vec<_> = columns
                .map(|(field, column)| (field.name.clone(), Renderer::nested(column, &field.ty, zone)))
                .collect();
            Box::new(move |row, out| {
                write_joined(*b"{}", &members, out, |(name, member), out| {
                    write_quoted(name.as_bytes(), out);
                    out.push(b':');
                    member.write_member(row, out);
                });
            })
        }
        HiveType::Union(types) => {
            let columns = array.as_struct().columns();
            let tags = columns[0].as_primitive::<Int8Type>().clone();
            let members: Vec<_> =
                columns[1..].iter().zip(types.iter()).map(|(column, ty)| Renderer::nested(column, ty, zone)).collect();
            Box::new(move |row, out| {
                let tag = tags.value(row);
                write_joined(*b"{}", members.get(tag as usize), out, |member, out| {
                    write_integer(tag, out);
                    out.push(b':');
                    member.write_member(row, out);
                });
            })
        }
    }
}

/// A writer for a column of fixed-width values.
pub fn primitive<T: ArrowPrimitiveType>(
    array: &ArrayRef,
    write: impl Fn(T::Native, &mut Vec<u8>) + Send + Sync + 'static,
) -> WriteRow {
    let values = array.as_primitive::<T>().values().clone();
    Box::new(move |row, out| write(values[row], out))
}

fn list(array: &ArrayRef, brackets: [u8; 2], write: impl Fn(usize, &mut Vec<u8>) + Send + Sync + 'static) -> WriteRow {
    let offsets = array.as_list::<i32>().offsets().clone();
    Box::new(move |row, out| write_joined(brackets, offsets[row] as usize..offsets[row + 1] as usize, out, &write))
}

fn write_joined<T>(
    [open, close]: [u8; 2],
    items: impl IntoIterator<Item = T>,
    out: &mut Vec<u8>,
    write: impl Fn(T, &mut Vec<u8>),
) {
    out.push(open);
    for (position, item) in items.into_iter().enumerate() {
        if position > 0 {
            out.push(b',');
        }
        write(item, out);
    }
    out.push(close);
}

fn write_quoted(text: &[u8], out: &mut Vec<u8>) {
    // Writing to a vector cannot fail.
    let _ = serde_json::to_writer(out, &String::from_utf8_lossy(text));
}

#[inline]
pub fn write_integer(value: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// Writes a float or double as Java does.
pub fn write_float<T: ryu::Float + UpperExp + Into<f64>>(value: T, out: &mut Vec<u8>) {
    let wide: f64 = value.into();
    if wide == 0.0 || (1e-3..1e7).contains(&wide.abs()) || wide.is_nan() {
        out.extend_from_slice(ryu::Buffer::new().format(value).as_bytes());
    } else if wide.is_infinite() {
        out.extend_from_slice(if wide < 0.0 { b"-Infinity" } else { b"Infinity" });
    } else if size_of::<T>() == size_of::<f32>() && (1e7..i64::MAX as f64).contains(&wide.abs()) {
        // Java 8 prints a large float as the whole number that it is, less the digits that are surely noise.
        let whole = wide.abs() as u64;
        let unit = 10u64.pow((1u64 << whole.ilog2().saturating_sub(f32::MANTISSA_DIGITS + 1)).ilog10());
        write_float::<f64>((((whole + unit / 2) / unit * unit) as f64).copysign(wide), out);
    } else {
        let shortest = format!("{value:E}");
        out.extend_from_slice(if shortest.contains('.') { shortest } else { format!("{value:.1E}") }.as_bytes());
    }
}

#[inline]
pub fn write_decimal(value: i128, scale: u8, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = match u64::try_from(value.unsigned_abs()) {
        Ok(narrow) => buffer.format(narrow),
        Err(_) => buffer.format(value.unsigned_abs()),
    };
    let scale = usize::from(scale);
    let (whole, fraction) = digits.as_bytes().split_at(digits.len().saturating_sub(scale));
    if value < 0 {
        out.push(b'-');
    }
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if scale > 0 {
        out.push(b'.');
        out.resize(out.len() + scale - fraction.len(), b'0');
        out.extend_from_slice(fraction);
    }
}

#[inline]
pub fn write_date(days: i32, out: &mut Vec<u8>) {
    let [year, month, day] = if calendar::CIVIL_DAYS.contains(&days) {
        calendar::civil(days)
    } else {
        let date = calendar::date(days);
        out.extend((date.year() < 0).then_some(b'-'));
        [date.year().unsigned_abs(), date.month(), date.day()]
    };
    if year > 9999 {
        write_integer(year / 10_000, out);
    }
    let [century, year, month, day] = [year / 100 % 100, year % 100, month, day].map(two_digits);
    out.extend_from_slice(&[century[0], century[1], year[0], year[1], b'-', month[0], month[1], b'-', day[0], day[1]]);
}

pub fn write_timestamp(nanos: i128, out: &mut Vec<u8>) {
    let (seconds, fraction) = calendar::split_seconds(nanos);
    write_date(calendar::day_of(nanos), out);
    write_clock(seconds.rem_euclid(86_400) as u32, out);
    if fraction != 0 {
        write_nine_decimals(fraction, out);
        while out.pop_if(|digit| *digit == b'0').is_some() {}
    }
}

fn write_year_month(months: i32, out: &mut Vec<u8>) {
    let sign = if months < 0 { "-" } else { "" };
    out.extend_from_slice(format!("{sign}{}-{}", months.unsigned_abs() / 12, months.unsigned_abs() % 12).as_bytes());
}

pub fn write_day_time(nanos: i128, out: &mut Vec<u8>) {
    if nanos < 0 {
        out.push(b'-');
    }
    let (seconds, fraction) = calendar::split_seconds(nanos.saturating_abs());
    write_integer(seconds / 86_400, out);
    write_clock(seconds.rem_euclid(86_400) as u32, out);
    write_nine_decimals(fraction, out);
}

/// Writes a space and `HH:mm:ss`.
fn write_clock(second_of_day: u32, out: &mut Vec<u8>) {
    let [hour, minute, second] = [second_of_day / 3600, second_of_day / 60 % 60, second_of_day % 60].map(two_digits);
    out.extend_from_slice(&[b' ', hour[0], hour[1], b':', minute[0], minute[1], b':', second[0], second[1]]);
}

fn write_nine_decimals(fraction: u32, out: &mut Vec<u8>) {
    // The leading 1 keeps the zeros, and then makes way for the point.
    let point = out.len();
    write_integer(1_000_000_000 + fraction, out);
    out[point] = b'.';
}

#[inline]
fn two_digits(value: u32) -> [u8; 2] {
    [b'0' + (value / 10) as u8, b'0' + (value % 10) as u8]
}
