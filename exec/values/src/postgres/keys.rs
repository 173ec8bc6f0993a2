//! Keys for the values that are equal though they are spelled differently: `1 day` and `24 hours`, or 1.0 and 1 in `jsonb`.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray};
use arrow::datatypes::{Decimal128Type, Int64Type};
use itertools::Itertools;
use skep_common::{HiveType, Result, StructField, TextKind};

use super::Interval;
use super::json::{Json, MOST_LEVELS, too_deep};
use crate::nested::{list_like, struct_of};
use crate::normalized;

pub fn has_several_spellings(ty: &HiveType) -> bool {
    match ty {
        HiveType::Array(element) => has_several_spellings(element),
        HiveType::Struct(fields) => fields.iter().any(|field| has_several_spellings(&field.ty)),
        _ => matches!(ty, HiveType::Interval | HiveType::Checked(TextKind::Jsonb)),
    }
}

pub fn key_type(ty: &HiveType) -> HiveType {
    match ty {
        HiveType::Interval => HiveType::BigInt,
        HiveType::Checked(TextKind::Jsonb) => HiveType::Binary,
        HiveType::Array(element) => HiveType::array(key_type(element)),
        HiveType::Struct(fields) => {
            HiveType::Struct(fields.iter().map(|field| StructField::new(&field.name, key_type(&field.ty))).collect())
        }
        other => other.clone(),
    }
}

/// A column whose bytes are equal, and sort, as the values do.
pub fn keys(values: &ArrayRef, ty: &HiveType) -> Result<ArrayRef> {
    match ty {
        HiveType::Interval => {
            let length = |packed| Interval::unpack(packed).map(|interval| interval.length() as i64);
            Ok(Arc::new(values.as_primitive::<Decimal128Type>().try_unary::<_, Int64Type, _>(length)?))
        }
        HiveType::Checked(TextKind::Jsonb) => {
            let key = |text: Option<&str>| text.map(jsonb_key).transpose();
            Ok(Arc::new(values.as_string_view().iter().map(key).collect::<Result<BinaryArray>>()?))
        }
        HiveType::Array(element) => list_like(values.as_list(), keys(values.as_list::<i32>().values(), element)?),
        HiveType::Struct(fields) => {
            let members = values.as_struct().columns().iter().zip(fields.iter());
            let members = members.map(|(member, field)| keys(member, &field.ty)).try_collect()?;
            struct_of(&key_type(ty), members, values.nulls().cloned(), values.len())
        }
        _ => normalized(values, ty),
    }
}

/// In the order in which PostgreSQL sorts them.
const KINDS: [&str; 6] = ["null", "string", "number", "boolean", "array", "object"];

fn jsonb_key(text: &str) -> Result<Vec<u8>> {
    let mut key = Vec::new();
    // An empty array that is inside nothing comes first of all.
    if text != "[]" {
        write_key(Json::parse(text)?, MOST_LEVELS, &mut key)?;
    }
    Ok(key)
}

/// A longer array or object comes after a shorter one, whatever they hold.
fn write_key(json: Json, levels_left: usize, key: &mut Vec<u8>) -> Result<()> {
    let levels_left = levels_left.checked_sub(1).ok_or_else(too_deep)?;
    // No byte of UTF-8 is 255, and 0 is left to end the text.
    let write_text = |text: &str, key: &mut Vec<u8>| key.extend(text.bytes().map(|byte| byte + 1).chain([0]));
    key.extend(KINDS.iter().position(|kind| *kind == json.kind()).map(|rank| rank as u8));
    match json.kind() {
        "array" => {
            let elements = json.elements().unwrap_or_default();
            key.extend((elements.len() as u32).to_be_bytes());
            for element in elements {
                write_key(element, levels_left, key)?;
            }
        }
        "object" => {
            let members = json.members().unwrap_or_default();
            key.extend((members.len() as u32).to_be_bytes());
            for (name, value) in members {
                write_text(&name, key);
                write_key(value, levels_left, key)?;
            }
        }
        "number" => write_number(json.spelling(), key),
        _ => write_text(&json.text().unwrap_or_default(), key),
    }
    Ok(())
}

/// Its sign, the power of ten of its first digit, and its digits.
fn write_number(number: &str, key: &mut Vec<u8>) {
    let unsigned = number.trim_start_matches('-');
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    let significant = digits.trim_start_matches('0');
    if significant.is_empty() {
        return key.push(1);
    }
    let exponent = exponent.parse::<f64>().unwrap_or_default() as i64;
    let power = exponent.saturating_add(significant.len() as i64 - fraction.len() as i64);
    let magnitude =
        (power ^ i64::MIN).to_be_bytes().into_iter().chain(significant.trim_end_matches('0').bytes()).chain([0]);
    if number.starts_with('-') {
        key.extend([0].into_iter().chain(magnitude.map(|byte| !byte)));
    } else {
        key.extend([2].into_iter().chain(magnitude));
    }
}
