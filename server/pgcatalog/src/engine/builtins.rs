//! General functions that the evaluator computes by itself, since tools call them for each row or on its own kinds of
//! value. Any other is the analyzer's.

use std::sync::LazyLock;

use itertools::Itertools;
use skep_common::{Error, Result, SqlState};
use skep_syntax::quote_identifier;

use crate::contents::text::{self, parse_identifier, quote_literal};
use crate::contents::{Function, Functions, functions};
use crate::types::PgType;
use crate::value::Value;

pub fn builtin(name: &str, arguments: &[PgType]) -> Option<&'static Function> {
    static BUILTINS: LazyLock<Functions> = LazyLock::new(|| Functions::new(&[FUNCTIONS]));
    BUILTINS.find(name, arguments)
}

functions! {
    // Choices.
    "coalesce(any, ...) any called on null" => |_, values: &[Value]| {
        values.iter().find(|value| !value.is_null()).cloned()
    };
    "nullif(any, any) any called on null" => |_, value: &Value, other: &Value| (value != other).then(|| value.clone());
    "greatest(any, ...) any called on null" => |_, values: &[Value]| {
        values.iter().filter(|value| !value.is_null()).max().cloned()
    };
    "least(any, ...) any called on null" => |_, values: &[Value]| values.iter().min().cloned();

    // Text.
    "lower(text) text" => |_, string: &str| string.to_lowercase();
    "upper(text) text" => |_, string: &str| string.to_uppercase();
    "length(text) int4" => |_, string: &str| string.chars().count();
    "substring(text, int8, int8?) text" => |_, string: &str, start: i64, count: Option<i64>| {
        let end = count.map_or(i64::MAX, |count| start.saturating_add(count));
        (1..end).zip(string.chars()).filter(|(position, _)| *position >= start).map(|(_, character)| character).collect::<String>()
    };
    "left(text, int8) text" => |_, string: &str, count: i64| {
        string.chars().take(kept_characters(string, count)).collect::<String>()
    };
    "right(text, int8) text" => |_, string: &str, count: i64| {
        string.chars().tail(kept_characters(string, count)).collect::<String>()
    };
    "starts_with(text, text) bool" => |_, string: &str, prefix: &str| string.starts_with(prefix);
    "concat(...) text called on null" => |_, values: &[Value]| values.iter().filter_map(Value::text).join("");
    "concat_ws(text, ...) text called on null" => |_, separator: &Value, values: &[Value]| {
        separator.text().map(|separator| values.iter().filter_map(Value::text).join(&separator))
    };
    "format(text, ...) text called on null" => |_, template: &Value, values: &[Value]| {
        template.as_str().map(|template| text::format(template, values)).transpose()?
    };
    "replace(text, text, text) text" => |_, string: &str, old: &str, new: &str| {
        if old.is_empty() { string.to_owned() } else { string.replace(old, new) }
    };
    // An address is text here, and has no mask.
    "host(text) text" => |_, address: &str| address;
    "quote_ident(text) text" => |_, name: &str| quote_identifier(name);
    "quote_literal(text) text" => |_, string: &str| quote_literal(string);
    "parse_ident(text, bool?) text[]" => |_, name: &str| {
        let invalid = || Error::new(SqlState::INVALID_PARAMETER_VALUE, format!("string is not a valid identifier: \"{name}\""));
        Value::from_iter(parse_identifier(name).ok_or_else(invalid)?)
    };

    // Arrays.
    "string_to_array(text, text) text[]" => |_, string: &str, separator: &str| {
        Value::from_iter(string.split(separator).filter(|_| !string.is_empty()))
    };
    "array_to_string(any, text, text?) text" => |_, array: &Value, separator: &str, for_null: &Value| {
        elements(array).iter().filter_map(|element| element.text().or_else(|| for_null.text())).join(separator)
    };
    "cardinality(any) int4" => |_, array: &Value| elements(array).len();
    "array_length(any, int4) int4" => |_, array: &Value, dimension: i64| {
        subscripts(array, dimension).map(|range| range.count())
    };
    "array_lower(any, int4) int4" => |_, array: &Value, dimension: i64| {
        subscripts(array, dimension).and_then(Iterator::min)
    };
    "array_upper(any, int4) int4" => |_, array: &Value, dimension: i64| {
        subscripts(array, dimension).and_then(Iterator::max)
    };
    "array_position(any, any) int4" => |_, array: &Value, wanted: &Value| {
        (array.lower_bound()..).zip(elements(array)).find(|(_, element)| *element == wanted).map(|(position, _)| position)
    };
    "array_remove(any, any) any called on null" => |_, array: &Value, unwanted: &Value| {
        array.elements().map(|all| all.iter().filter(|element| *element != unwanted).cloned().collect::<Value>())
    };
    "array_append(any, any) any called on null" => |_, array: &Value, last: &Value| {
        Value::from_iter(elements(array).iter().chain([last]).cloned())
    };
    "unnest(any) setof element" => |_, array: &Value| array.clone();
    "generate_subscripts(any, int4) setof int4" => |_, array: &Value, dimension: i64| {
        subscripts(array, dimension).map(Value::from_iter)
    };
    "generate_series(any, int8, int8?) setof any" => |_, first: i64, last: i64, step: Option<i64>| {
        series(first, last, step.unwrap_or(1))?
    };
}

fn elements(array: &Value) -> &[Value] {
    array.elements().unwrap_or_default()
}

/// `None` if the array is empty, or a dimension other than the first is asked for.
fn subscripts(array: &Value, dimension: i64) -> Option<std::ops::Range<i64>> {
    let first = array.lower_bound();
    Some(first..first + elements(array).len() as i64).filter(|range| !range.is_empty() && dimension == 1)
}

/// A negative count says how many characters to leave out.
fn kept_characters(string: &str, count: i64) -> usize {
    let length = string.chars().count() as i64;
    if count < 0 { (length + count).max(0) as usize } else { count.min(length) as usize }
}

fn series(first: i64, last: i64, step: i64) -> Result<Value> {
    let count = (i128::from(last) - i128::from(first) + i128::from(step))
        .checked_div(step.into())
        .filter(|count| *count <= 1_000_000);
    let count = count.ok_or_else(|| {
        Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, "generate_series can give at most 1,000,000 rows")
    })?;
    Ok((0..count.max(0) as i64).map(|position| first.wrapping_add(position.wrapping_mul(step))).collect())
}
