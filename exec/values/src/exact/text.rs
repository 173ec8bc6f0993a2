//! Reads the texts that a client sends as values of a type.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BooleanArray, Date32Array, StringViewArray};
use skep_common::{Error, HiveType, Result, SqlState, StructField};

use super::{Rounding, numbers};
use crate::calendar::{self, DAY};
use crate::cast::{cast_array, fit_text};
use crate::complex::parse_complex;
use crate::nested::{list_like, map_entries, members_of, struct_of};
use crate::parse;
use crate::postgres::{self, array_text};
use crate::zone::TimeZone;

const LONGEST_QUOTE: usize = 100;

pub struct BadValue {
    pub row: usize,
    pub error: Error,
}

impl From<Error> for BadValue {
    fn from(error: Error) -> Self {
        Self { row: 0, error }
    }
}

/// Reads a column of texts as `ty`, or finds one that `ty` cannot hold.
pub fn read_texts(
    texts: &StringViewArray,
    ty: &HiveType,
    rounding: Rounding,
    zone: TimeZone,
) -> Result<ArrayRef, BadValue> {
    let values = or_null(texts, ty, rounding, zone)?;
    if values.logical_null_count() > texts.null_count() {
        let row = (0..texts.len()).find(|&row| texts.is_valid(row) && values.is_null(row)).unwrap_or(0);
        return Err(BadValue { row, error: misfit(texts.value(row), ty) });
    }
    if ty.is_primitive() { Ok(values) } else { read_members(&values, ty, rounding, zone) }
}

/// A text that does not fit is NULL. The members of a complex value are left as texts.
fn or_null(texts: &StringViewArray, ty: &HiveType, rounding: Rounding, zone: TimeZone) -> Result<ArrayRef> {
    let cast = |texts: StringViewArray| cast_array(&(Arc::new(texts) as ArrayRef), &HiveType::String, ty, zone);
    let keep = |fits: &dyn Fn(&str) -> bool| cast(texts.iter().map(|text| text.filter(|text| fits(text))).collect());
    match *ty {
        HiveType::Boolean => Ok(Arc::new(texts.iter().map(|text| parse_boolean(text?)).collect::<BooleanArray>())),
        HiveType::Binary => Ok(Arc::new(texts.iter().map(|text| parse::bytea(text?)).collect::<BinaryArray>())),
        HiveType::Char(_) => keep(&|text| fit_text(text, ty).len() == text.trim_end_matches(' ').len()),
        HiveType::Varchar(_) => keep(&|text| fit_text(text, ty).len() == text.len()),
        HiveType::Decimal { scale, .. } => keep(&|text| numbers::fits_scale(text, scale, rounding)),
        HiveType::Timestamp | HiveType::TimestampLocalTz => keep(&is_plain_time),
        HiveType::Date => Ok(Arc::new(texts.iter().map(|text| parse_date(text?, rounding)).collect::<Date32Array>())),
        _ if ty.is_integer() => cast(texts.iter().map(|text| numbers::whole_number(text?, rounding)).collect()),
        _ if ty.is_floating() => cast(texts.iter().map(|text| numbers::floating_number(text?, ty, rounding)).collect()),
        HiveType::Array(ref element)
            if element.is_primitive() && texts.iter().flatten().all(|text| text.starts_with('{')) =>
        {
            let arrays = texts.iter().map(|text| text.filter(|text| array_text::parse(text).is_some()));
            let arrays: ArrayRef = Arc::new(arrays.collect::<StringViewArray>());
            postgres::cast_array(&arrays, &HiveType::String, &with_text_members(ty), zone)
        }
        _ if !ty.is_primitive() => parse_complex(texts, &with_text_members(ty), zone),
        _ => cast(texts.clone()),
    }
}

fn with_text_members(ty: &HiveType) -> HiveType {
    match ty {
        HiveType::Array(element) => HiveType::array(with_text_members(element)),
        HiveType::Map(key, value) => HiveType::map(with_text_members(key), with_text_members(value)),
        HiveType::Struct(fields) => HiveType::Struct(
            fields.iter().map(|field| StructField::new(field.name.clone(), with_text_members(&field.ty))).collect(),
        ),
        HiveType::Union(members) => HiveType::Union(members.iter().map(with_text_members).collect()),
        _ => HiveType::String,
    }
}

/// Converts an array whose type is `ty` [`with_text_members`].
fn read_members(array: &ArrayRef, ty: &HiveType, rounding: Rounding, zone: TimeZone) -> Result<ArrayRef, BadValue> {
    let read_each = |columns: &[ArrayRef]| {
        let members = columns.iter().zip(members_of(ty));
        members.map(|(column, ty)| read_members(column, ty, rounding, zone)).collect::<Result<Vec<_>, _>>()
    };
    match ty {
        HiveType::Array(_) | HiveType::Map(..) => {
            let lists = array.as_list::<i32>();
            let in_its_list = |bad: BadValue| BadValue {
                row: lists.value_offsets().partition_point(|&start| start as usize <= bad.row).saturating_sub(1),
                ..bad
            };
            let elements = match ty {
                HiveType::Array(element) => {
                    read_members(lists.values(), element, rounding, zone).map_err(in_its_list)?
                }
                _ => map_entries(read_each(lists.values().as_struct().columns()).map_err(in_its_list)?)?,
            };
            Ok(list_like(lists, elements)?)
        }
        HiveType::Struct(_) | HiveType::Union(_) => {
            let (tag, members) = array.as_struct().columns().split_at(usize::from(matches!(ty, HiveType::Union(_))));
            Ok(struct_of(ty, [tag, &read_each(members)?].concat(), array.nulls().cloned(), array.len())?)
        }
        // Inside a complex value, bytes are written as they are and a fixed zone as Java names it.
        HiveType::Binary => Ok(cast_array(array, &HiveType::String, ty, zone)?),
        HiveType::TimestampLocalTz => {
            let as_offset = |text: &str| text.replace(" GMT+", " +").replace(" GMT-", " -");
            read_texts(&array.as_string_view().iter().map(|text| text.map(as_offset)).collect(), ty, rounding, zone)
        }
        _ => read_texts(array.as_string_view(), ty, rounding, zone),
    }
}

pub fn parse_boolean(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "t" | "true" | "y" | "yes" | "on" | "1" => Some(true),
        "f" | "false" | "n" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

fn parse_date(text: &str, rounding: Rounding) -> Option<i32> {
    let wall_clock = parse::timestamp(text.as_bytes()).filter(|_| is_plain_time(text))?;
    (wall_clock % DAY == 0 || rounding == Rounding::Allowed).then(|| calendar::day_of(wall_clock))
}

/// Whether a date and time mean the same to Hive and to PostgreSQL. The two differ on short years, on abbreviations
/// such as `BST` and on the sign in `UTC+3`.
fn is_plain_time(text: &str) -> bool {
    let mut fields = text.trim().splitn(3, '-');
    let (Some(year), Some(from_day)) = (fields.next(), fields.nth(1)) else { return false };
    let after_day = from_day.trim_start_matches(|next: char| next.is_ascii_digit());
    let time = after_day.strip_prefix('T').unwrap_or(after_day).trim_start();
    let zone = time.trim_start_matches(|next: char| next.is_ascii_digit() || matches!(next, ':' | '.'));
    let clock = &time[..time.len() - zone.len()];
    let zone = zone.trim_start();
    let fits_nanoseconds = clock.split_once('.').is_none_or(|(_, fraction)| fraction.trim_end_matches('0').len() <= 9);
    let has_one_meaning = zone.starts_with(['+', '-'])
        || zone.contains('/')
        || ["Z", "UTC", "GMT"].iter().any(|name| name.eq_ignore_ascii_case(zone));
    year.len() >= 4
        && fits_nanoseconds
        && (zone.is_empty() || has_one_meaning && TimeZone::parse(zone).is_some())
        && parse::timestamp(text.as_bytes()).is_some()
}

fn misfit(text: &str, ty: &HiveType) -> Error {
    let shown = &text[..text.floor_char_boundary(LONGEST_QUOTE)];
    let fits_if_rounded =
        || or_null(&vec![text].into(), ty, Rounding::Allowed, TimeZone::UTC).is_ok_and(|value| value.is_valid(0));
    if matches!(ty, HiveType::Varchar(_) | HiveType::Char(_)) {
        Error::new(SqlState::STRING_DATA_RIGHT_TRUNCATION, format!("\"{shown}\" is too long for {ty}"))
    } else if *ty == HiveType::Date && fits_if_rounded() {
        Error::new(
            SqlState::INVALID_DATETIME_FORMAT,
            format!("\"{shown}\" has a time of day, which a date does not keep"),
        )
    } else if ty.is_datetime() {
        Error::new(SqlState::INVALID_DATETIME_FORMAT, format!("\"{shown}\" is not a valid {ty}")).with_hint(
            "Write dates as 2020-01-31, timestamps as 2020-01-31 23:59:59, and zones as +01:00 or Europe/London.",
        )
    } else if !ty.is_numeric()
        || !numbers::fits_scale(text, 0, Rounding::Allowed)
        || parse::double(text.as_bytes()).is_none()
    {
        Error::new(SqlState::INVALID_TEXT_REPRESENTATION, format!("\"{shown}\" is not a valid {ty}"))
    } else if fits_if_rounded() {
        let state =
            if ty.is_integer() { SqlState::INVALID_TEXT_REPRESENTATION } else { SqlState::NUMERIC_VALUE_OUT_OF_RANGE };
        Error::new(state, format!("\"{shown}\" has more digits than {ty} keeps"))
            .with_hint("Round it first, or give the column a type that holds it.")
    } else {
        Error::new(SqlState::NUMERIC_VALUE_OUT_OF_RANGE, format!("\"{shown}\" is out of range for {ty}"))
    }
}
