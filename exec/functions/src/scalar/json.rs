//! Reading JSON text.

use arrow::array::{Array, AsArray};
use regex::Regex;
use serde_json::Value;
use skep_common::{Error, Result, SqlState};

use crate::binding::{Call, Compiled, Text};
use crate::registry::functions;
use crate::{Typed, parse_complex};

functions! { Scalar "JSON";
    /// The part of a JSON text that a path such as `$.a[0].b` or `$.a[*]` names. NULL if there is none or the text is not JSON.
    "get_json_object(json, path)", r#"get_json_object('{"a":[{"b":7}]}', '$.a[0].b')"# => "7",
        |call| call.map((Text, Compiled::by(parse_path)), |(json, path)| text_of(path.as_ref()?.iter().try_fold(parse(json)?, follow)?));
    /// The JSON text as a value of the given complex type. Text that does not fit the type is an error.
    "json_read(json, type)", r#"json_read('{"a":[1,2]}', 'struct<a:array<int>,b:string>')"# => r#"{"a":[1,2],"b":null}"#, read_typed;
}

fn read_typed(mut call: Call) -> Result<Typed> {
    // Here a field's name needs no quotes, whatever it holds.
    let quoted = Regex::new(r"([<,])\s*([^<>,:`]+):")?.replace_all(call.constant_text(1)?, "$1`$2`:");
    let ty = skep_syntax::parse_type(&quoted).map_err(|error| call.invalid(error))?;
    call.bind_from(0, Text)?;
    let zone = call.context.zone;
    Ok(call.strict().columns(ty.clone(), move |columns| {
        let (texts, values) = (columns[0].as_string_view(), parse_complex(columns[0].as_string_view(), &ty, zone)?);
        match (0..texts.len()).find(|row| {
            values.is_null(*row) && texts.is_valid(*row) && !["", "null"].contains(&texts.value(*row).trim())
        }) {
            Some(row) => Err(Error::new(
                SqlState::INVALID_TEXT_REPRESENTATION,
                format!("json_read: {:.100} is not a {ty}", texts.value(row)),
            )),
            None => Ok(values),
        }
    }))
}

enum Step {
    Member(String),
    /// Subscripts that follow each other. `None` is `[*]`.
    Elements(Vec<Option<usize>>),
}

/// `None` for a path that is not well formed, which matches nothing.
fn parse_path(path: &str) -> Result<Option<Vec<Step>>> {
    let steps = || {
        let mut steps = Vec::new();
        for (position, segment) in path.strip_prefix('$')?.split('.').enumerate() {
            let mut parts = segment.split('[');
            match parts.next()? {
                "" if position == 0 || position == 1 && path.starts_with("$.[") => {}
                name if position > 0 && !name.is_empty() => steps.push(Step::Member(name.to_owned())),
                _ => return None,
            }
            let subscript = |part: &str| match part.strip_suffix(']')? {
                "*" => Some(None),
                number => number.parse().ok().map(Some),
            };
            let subscripts: Vec<_> = parts.map(subscript).collect::<Option<_>>()?;
            if !subscripts.is_empty() {
                steps.push(Step::Elements(subscripts));
            }
        }
        Some(steps)
    };
    Ok(steps())
}

/// Like Hive, this lets control characters stand in strings and ignores what follows the first value.
fn parse(json: &str) -> Option<Value> {
    let first_value = |json: &str| serde_json::Deserializer::from_str(json).into_iter().next()?.ok();
    first_value(json).or_else(|| first_value(&escape_control_characters(json)))
}

fn escape_control_characters(json: &str) -> String {
    let (mut escaped, mut in_string, mut after_backslash) = (String::new(), false, false);
    for character in json.chars() {
        in_string ^= character == '"' && !after_backslash;
        after_backslash = character == '\\' && !after_backslash;
        match character {
            ..' ' if in_string => escaped.push_str(&format!("\\u{:04x}", u32::from(character))),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// A member of an array means that member of each element. Arrays among the results are flattened.
fn follow(value: Value, step: &Step) -> Option<Value> {
    let flattened = |values: &mut dyn Iterator<Item = Value>| -> Vec<Value> {
        values.flat_map(|value| if let Value::Array(inner) = value { inner } else { vec![value] }).collect()
    };
    match (value, step) {
        (Value::Object(mut members), Step::Member(name)) => members.swap_remove(name),
        (Value::Array(elements), Step::Member(name)) => {
            let found = flattened(
                &mut elements.into_iter().filter_map(|mut element| element.as_object_mut()?.swap_remove(name)),
            );
            (!found.is_empty()).then_some(Value::Array(found))
        }
        (value, Step::Elements(subscripts)) => {
            let mut found = subscripts.iter().fold(vec![value], |arrays, subscript| pick(arrays, *subscript));
            if found.len() > 1 { Some(Value::Array(found)) } else { found.pop() }
        }
        _ => None,
    }
}

/// One element, or every element, of each value that is an array.
fn pick(values: Vec<Value>, subscript: Option<usize>) -> Vec<Value> {
    let (skipped, taken) = subscript.map_or((0, usize::MAX), |index| (index, 1));
    let elements = |value| if let Value::Array(elements) = value { elements } else { Vec::new() };
    values.into_iter().flat_map(|value| elements(value).into_iter().skip(skipped).take(taken)).collect()
}

fn text_of(value: Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text),
        other => Some(other.to_string()),
    }
}

pub fn json_member(json: &str, name: &str) -> Option<String> {
    text_of(parse(json)?.as_object_mut()?.swap_remove(name)?)
}
