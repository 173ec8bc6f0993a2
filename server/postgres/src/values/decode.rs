//! Reads the values that a client sends. Unlike a cast, it refuses what it cannot keep.

use std::borrow::Cow;

use bytes::Buf;
use skep_common::raw_bytes::text_of;
use skep_common::{Dialect, Error, HiveType, Result, SqlState};
use skep_functions::{FunctionContext, Typed, postgres};
use skep_pgcatalog::{Base, PgType};
use skep_values::calendar;
use skep_values::exact::{self, Rounding};
use skep_values::postgres::{Interval, array_text, time_text};
use skep_values::render;

use super::{EPOCH_DAYS, EPOCH_NANOS, Format, JSONB_VERSION, numeric};

/// A client's text as skep holds it, if it is UTF-8.
#[inline]
pub fn client_text(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let text = str::from_utf8(bytes).ok()?;
    Some(if text.is_ascii() { text.into() } else { text_of(bytes) })
}

/// Respells a binary value as text, so that one reader serves both formats.
pub fn binary_as_text(bytes: &[u8], ty: PgType) -> Result<String> {
    let text = if ty.is_array { array_as_text(bytes) } else { scalar_as_text(bytes, ty.base) };
    text.ok_or_else(|| {
        let brackets = if ty.is_array { "[]" } else { "" };
        Error::new(
            SqlState::INVALID_BINARY_REPRESENTATION,
            format!("{} bytes are not a binary value of {}{brackets}", bytes.len(), ty.base.facts().sql_name),
        )
    })
}

fn scalar_as_text(mut bytes: &[u8], ty: Base) -> Option<String> {
    let mut text = Vec::new();
    match (ty, bytes.len()) {
        (Base::Bool, 1) => text.push(if bytes[0] == 0 { b'f' } else { b't' }),
        (Base::Int2, length @ 2) | (Base::Int4, length @ 4) | (Base::Int8, length @ 8) => {
            render::write_integer(bytes.get_int(length), &mut text)
        }
        (
            Base::Oid | Base::Xid | Base::RegClass | Base::RegType | Base::RegProc | Base::RegNamespace | Base::RegRole,
            4,
        ) => render::write_integer(bytes.get_u32(), &mut text),
        (Base::Float4, 4) => render::write_float(bytes.get_f32(), &mut text),
        (Base::Float8, 8) => render::write_float(bytes.get_f64(), &mut text),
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
            let (micros, days, months) = (bytes.get_i64(), bytes.get_i32(), bytes.get_i32());
            return Some(Interval::new(months.into(), days.into(), micros.into()).ok()?.to_string());
        }
        (Base::Time, 8) => return Some(time_text(bytes.get_u64())),
        (Base::Uuid, 16) => return Some(hex::encode(bytes)),
        (Base::Json, _) => return client_text(bytes).map(Cow::into_owned),
        (Base::Jsonb, _) => return client_text(bytes.strip_prefix(&[JSONB_VERSION])?).map(Cow::into_owned),
        (Base::Numeric, _) => return numeric::to_text(bytes),
        (Base::Bytea, _) => return Some(format!("\\x{}", hex::encode(bytes))),
        _ if ["S", "X", "Z"].contains(&ty.facts().category) => return client_text(bytes).map(Cow::into_owned),
        _ => return None,
    }
    String::from_utf8(text).ok()
}

fn array_as_text(mut bytes: &[u8]) -> Option<String> {
    let dimensions = bytes.try_get_u32().ok()?;
    let _has_nulls = bytes.try_get_u32().ok()?;
    let oid = bytes.try_get_u32().ok()?;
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
    let elements = (0..count).map(element).collect::<Option<Vec<_>>>()?;
    bytes.is_empty().then(|| array_text::write(elements.into_iter()))
}

/// A bound value as a literal. It was sent as `sent_as`, and `ty` is the Hive type that this stands for.
pub fn decode_parameter(
    bytes: Option<&[u8]>,
    format: Format,
    sent_as: PgType,
    ty: &HiveType,
    context: &FunctionContext,
) -> Result<Typed> {
    let text = match (bytes, format) {
        (None, _) => return Ok(Typed::null(ty.clone())),
        (Some(bytes), Format::Binary) => binary_as_text(bytes, sent_as)?.into(),
        (Some(bytes), Format::Text) => client_text(bytes)
            .ok_or_else(|| Error::new(SqlState::CHARACTER_NOT_IN_REPERTOIRE, "the value is not UTF-8"))?,
    };
    literal(&text, ty, context)
}

/// The value keeps all its digits and characters: it must not be cut to fit the column that it is compared with.
fn literal(text: &str, ty: &HiveType, context: &FunctionContext) -> Result<Typed> {
    match ty {
        HiveType::Decimal { .. } => Typed::decimal_as_written(text).ok_or_else(|| not_a_decimal(text)),
        HiveType::Array(element) if let Some(elements) = array_text::parse(text) => {
            let value = |text: &Option<String>| {
                text.as_ref().map_or(Ok(Typed::null((**element).clone())), |text| literal(text, element, context))
            };
            let array = skep_functions::call("array", elements.iter().map(value).collect::<Result<_>>()?, context)?;
            if elements.is_empty() { skep_functions::cast(array, ty, context) } else { Ok(array) }
        }
        HiveType::Checked(_) | HiveType::Interval | HiveType::Oid => postgres::cast(text.into(), ty, context),
        _ if ty.is_text() => Ok(text.into()),
        _ if ty.is_interval() => {
            skep_functions::interval_text(text).or_else(|_| skep_functions::typed_literal(text, ty, context))
        }
        _ if context.settings.language.dialect() == Dialect::Postgres && *ty != HiveType::TinyInt => {
            postgres::cast(text.into(), ty, context)
        }
        _ => {
            let read = |ty: &HiveType| {
                let values = exact::read_texts(&vec![text].into(), ty, Rounding::Refused, context.zone);
                Typed::first_of(&values.map_err(|bad| bad.error)?, ty.clone())
            };
            // A value that a column could not hold is still one to compare the column with.
            let wider = match ty {
                HiveType::TinyInt => HiveType::SmallInt,
                HiveType::Float => HiveType::Double,
                HiveType::Date => HiveType::Timestamp,
                _ => return read(ty),
            };
            read(ty).or_else(|error| read(&wider).map_err(|_| error))
        }
    }
}

fn not_a_decimal(text: &str) -> Error {
    let shown = &text[..text.floor_char_boundary(100)];
    if text.trim().parse::<f64>().is_ok_and(f64::is_finite) {
        Error::new(
            SqlState::NUMERIC_VALUE_OUT_OF_RANGE,
            format!("\"{shown}\" has more than the 38 digits of a decimal"),
        )
    } else {
        Error::new(SqlState::INVALID_TEXT_REPRESENTATION, format!("\"{shown}\" is not a valid decimal"))
    }
}
