//! Values as PostgreSQL reads, writes and converts them. Unlike Hive, it fails where a value does not fit.

pub mod array_text;
mod cast;
mod checked_text;
pub mod date_template;
pub mod datetime;
mod interval;
mod interval_text;
pub mod json;
pub mod keys;
pub mod number_template;
pub mod reference;
pub(crate) mod regex;
mod render;

use skep_common::{Error, HiveType, SqlState};

pub use cast::{cast_array, type_name};
pub use checked_text::{checked_text, time_of_day, time_text};
pub use interval::Interval;
pub use render::{offset_text, renderer};

/// An error shows no more of a user's text than this many bytes.
const LONGEST_QUOTE: usize = 100;

fn shown(text: &str) -> &str {
    &text[..text.floor_char_boundary(LONGEST_QUOTE)]
}

fn invalid_text(text: &str, ty: &HiveType) -> Error {
    let is_time = ty.is_datetime() || ty.is_interval() || *ty == HiveType::Checked(skep_common::TextKind::Time);
    let state = if is_time { SqlState::INVALID_DATETIME_FORMAT } else { SqlState::INVALID_TEXT_REPRESENTATION };
    Error::new(state, format!("invalid input syntax for type {}: \"{}\"", type_name(ty), shown(text)))
}

pub fn out_of_range(ty: &HiveType) -> Error {
    match *ty {
        HiveType::Decimal { precision, scale } => {
            Error::new(SqlState::NUMERIC_VALUE_OUT_OF_RANGE, "numeric field overflow").with_detail(format!(
                "A value of numeric({precision},{scale}) has at most {} digits before the point.",
                precision - scale
            ))
        }
        _ if ty.is_numeric() || ty.is_oid() => {
            Error::new(SqlState::NUMERIC_VALUE_OUT_OF_RANGE, format!("{} out of range", type_name(ty)))
        }
        _ => Error::new(SqlState::DATETIME_FIELD_OVERFLOW, format!("{} out of range", type_name(ty))),
    }
}

pub fn division_by_zero() -> Error {
    Error::new(SqlState::DIVISION_BY_ZERO, "division by zero").with_hint("Divide by nullif(divisor, 0) to get NULL.")
}
