//! Reads the values that a client sends. Unlike a cast, it refuses what it cannot keep.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryArray, BooleanArray, StringViewArray};
use bytes::Buf;
use skep_common::{Error, HiveType, Result, SqlState};
use skep_functions::calendar::{self, DAY};
use skep_functions::{Context, TimeZone, Typed, cast_array, fit_text, parse, render};

use super::encode::interval_text;
use super::{EPOCH_DAYS, EPOCH_NANOS, Format, array_text, numeric};
use crate::types::{Base, PgType};

pub struct BadValue {
    pub row: usize,
    pub error: Error,
}

/// Reads a column of texts as `ty`, or finds the first that is no such value.
pub fn decode_texts(texts: &StringViewArray, ty: &HiveType, zone: TimeZone) -> Result<ArrayRef, BadValue> {
    let cast = |texts: StringViewArray| cast_array(&(Arc::new(texts) as ArrayRef), &HiveType::String, ty, zone);
    let keep =
        |is_exact: &dyn Fn(&str) -> bool| cast(texts.iter().map(|text| text.filter(|text| is_exact(text))).collect());
    let values: Result<ArrayRef> = match ty {
        HiveType::Boolean => Ok(Arc::new(texts.iter().map(|text| parse_boolean(text?)).collect::<BooleanArray>())),
        HiveType::Binary => Ok(Arc::new(texts.iter().map(|text| parse::bytea(text?)).collect::<BinaryArray>())),
        HiveType::Char(_) | HiveType::Varchar(_) => {
            keep(&|text| fit_text(text, ty).len() >= text.trim_end_matches(' ').len())
        }
        _ if ty.is_integer() => keep(&|text| {
            text.split_once('.').is_none_or(|(_, fraction)| fraction.trim().bytes().all(|digit| digit == b'0'))
        }),
        HiveType::Timestamp | HiveType::TimestampLocalTz => keep(&|text| parse::timestamp(text.as_bytes()).is_some()),
        _ if ty.is_floating() => cast(texts.iter().map(|text| text.map(java_spelling)).collect()),
        _ if !ty.is_primitive() => skep_functions::parse_complex(texts, ty, zone),
        _ => cast(texts.clone()),
    };
    let values = values.map_err(|error| BadValue { row: 0, error })?;
    if values.logical_null_count() == texts.null_count() {
        return Ok(values);
    }
    let row = (0..texts.len()).find(|row| texts.is_valid(*row) && values.is_null(*row)).unwrap_or(0);
    Err(BadValue { row, error: not_a(ty, texts.value(row)) })
}

fn not_a(ty: &HiveType, text: &str) -> Error {
    let shown = &text[..text.floor_char_boundary(100)];
    match ty {
        _ if ty.is_text() => Error::new(SqlState::DATA_EXCEPTION, format!("\"{shown}\" is too long for {ty}")),
        _ if ty.is_datetime() => {
            Error::new(SqlState::INVALID_DATETIME_FORMAT, format!("\"{shown}\" is not a valid {ty}"))
                .with_hint("Write dates as 2020-01-31, and timestamps as 2020-01-31 23:59:59.")
        }
        _ => Error::new(SqlState::INVALID_TEXT_REPRESENTATION, format!("\"{shown}\" is not a valid {ty}")),
    }
}

pub fn parse_boolean(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "t" | "true" | "y" | "yes" | "on" | "1" => Some(true),
        "f" | "false" | "n" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

fn java_spelling(number: &str) -> &str {
    let spellings = [
        ("nan", "NaN"),
        ("inf", "Infinity"),
        ("infinity", "Infinity"),
        ("-inf", "-Infinity"),
        ("-infinity", "-Infinity"),
    ];
    spellings.iter().find(|(other, _)| other.eq_ignore_ascii_case(number)).map_or(number, |(_, java)| java)
}

/// Respells a binary value as text, so that one reader serves both formats.
pub fn binary_as_text(bytes: &[u8], ty: PgType) -> Result<String> {
    let text = if ty.is_array { array_as_text(bytes) } else { scalar_as_text(bytes, ty.base) };
    text.ok_or_else(|| {
        let brackets = if ty.is_array { "[]" } else { "" };
        Error::new(
            SqlState::INVALID_BINARY_REPRESENTATION,
            format!("invalid binary value for {}{brackets}", ty.base.facts().sql_name),
        )
    })
}

fn scalar_as_text(mut bytes: &[u8], ty: Base) -> Option<String> {
    let mut text = Vec::new();
    match (ty, bytes.len()) {
        (Base::Bool, 1) => text.push(if bytes[0] == 0 { b'f' } else { b't' }),
        (Base::Int2 | Base::Int4 | Base::Int8, length @ (2 | 4 | 8)) => {
            render::write_integer(bytes.get_int(length), &mut text)
        }
        (Base::Oid | Base::Xid | Base::RegClass | Base::RegType | Base::RegProc, 4) => {
            render::write_integer(bytes.get_u32(), &mut text)
        }
        (Base::Float4 | Base::Float8, 4) => render::write_float(bytes.get_f32(), &mut text),
        (Base::Float4 | Base::Float8, 8) => render::write_float(bytes.get_f64(), &mut text),
        (Base::Date, 4) => {
            render::write_date(calendar::checked_days(i64::from(bytes.get_i32()) + i64::from(EPOCH_DAYS))?, &mut text)
        }
        (Base::Timestamp | Base::TimestampTz, 8) => {
            render::write_timestamp(
                calendar::checked_nanos(i128::from(bytes.get_i64()) * 1000 + EPOCH_NANOS)?,
                &mut text,
            );
            text.push(b'Z');
        }
        (Base::Interval, 16) => {
            let nanos = i128::from(bytes.get_i64()) * 1000 + i128::from(bytes.get_i32()) * DAY;
            return Some(interval_text(bytes.get_i32().into(), nanos));
        }
        (Base::Numeric, _) => return numeric::to_text(bytes),
        (Base::Bytea, _) => return Some(format!("\\x{}", hex::encode(bytes))),
        _ if ty.hive_type() == HiveType::String => text = bytes.to_vec(),
        _ => return None,
    }
    String::from_utf8(text).ok()
}

fn array_as_text(mut bytes: &[u8]) -> Option<String> {
    let (dimensions, _has_nulls, oid) =
        (bytes.try_get_u32().ok()?, bytes.try_get_u32().ok()?, bytes.try_get_u32().ok()?);
    let (count, _lower_bound) = match dimensions {
        0 => (0, 1),
        1 => (bytes.try_get_u32().ok()?, bytes.try_get_i32().ok()?),
        _ => return None,
    };
    let base = PgType::with_oid(oid)?.base;
    let element = |_| match usize::try_from(bytes.try_get_i32().ok()?) {
        Ok(length) => Some(Some(scalar_as_text(bytes.split_off(..length)?, base)?)),
        Err(_) => Some(None),
    };
    Some(array_text::write((0..count).map(element).collect::<Option<Vec<_>>>()?.into_iter()))
}

/// A bound value as a literal. It was sent as `sent_as`, and `ty` is the Hive type that this stands for.
pub fn decode_parameter(
    bytes: Option<&[u8]>,
    format: Format,
    sent_as: PgType,
    ty: &HiveType,
    context: &Context,
) -> Result<Typed> {
    let text = match (bytes, format) {
        (None, _) => return Ok(Typed::null(ty.clone())),
        (Some(bytes), Format::Binary) => binary_as_text(bytes, sent_as)?,
        (Some(bytes), Format::Text) => String::from_utf8(bytes.to_vec())
            .map_err(|_| Error::new(SqlState::CHARACTER_NOT_IN_REPERTOIRE, "the value is not UTF-8"))?,
    };
    literal(&text, ty, context)
}

/// The value keeps all its digits and characters: it must not be cut to fit the column that it is compared with.
fn literal(text: &str, ty: &HiveType, context: &Context) -> Result<Typed> {
    match ty {
        HiveType::Decimal { .. } => Typed::decimal_literal(text).ok_or_else(|| not_a(&HiveType::decimal(38, 0), text)),
        HiveType::Array(element) if let Some(elements) = array_text::parse(text) => {
            let value = |text: &Option<String>| {
                text.as_ref().map_or(Ok(Typed::null((**element).clone())), |text| literal(text, element, context))
            };
            let array = skep_functions::call("array", elements.iter().map(value).collect::<Result<_>>()?, context)?;
            if elements.is_empty() { skep_functions::cast(array, ty, context) } else { Ok(array) }
        }
        _ if ty.is_text() => Ok(text.into()),
        _ if ty.is_interval() => {
            skep_functions::interval_text(text).or_else(|_| skep_functions::typed_literal(text, ty, context))
        }
        _ => {
            // A number too wide for a small column is still a number to compare it with.
            let read = |ty: &HiveType| {
                Typed::first_of(
                    &decode_texts(&vec![text].into(), ty, context.zone).map_err(|bad| bad.error)?,
                    ty.clone(),
                )
            };
            read(ty).or_else(|error| if *ty == HiveType::TinyInt { read(&HiveType::SmallInt) } else { Err(error) })
        }
    }
}
