//! Making JSON of values.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StringViewArray};
use itertools::Itertools;
use skep_common::{Error, HiveType, Result, SqlState, TextKind};
use skep_values::TimeZone;
use skep_values::nested::elements;
use skep_values::postgres::json::quoted;
use skep_values::postgres::renderer;

use super::{cast, hive};
use crate::binding::{Budget, Call, Nullable, Text};
use crate::registry::functions;
use crate::{FunctionContext, Typed};

pub const JSON: HiveType = HiveType::Checked(TextKind::Json);

functions! { Scalar "Making JSON";
    /// The value as JSON. A struct or a map becomes an object.
    "to_json(value)" | "row_to_json" | "array_to_json", "to_json(ARRAY['a', NULL])" => r#"["a",null]"#, to_json;
    /// The same as `jsonb`.
    "to_jsonb(value)", "to_jsonb(ARRAY[1, 2])" => "[1, 2]", |call| binary(call, "to_json");
    /// An object of the keys and values.
    "json_build_object([key, value, ...])", "json_build_object('a', 1, 'b', NULL)" => r#"{"a" : 1, "b" : null}"#, build_object;
    /// The same as `jsonb`.
    "jsonb_build_object([key, value, ...])", "jsonb_build_object('b', 1, 'a', 2)" => r#"{"a": 2, "b": 1}"#, |call| binary(call, "json_build_object");
    /// An array of the values.
    "json_build_array([value, ...])", "json_build_array(1, 'a')" => r#"[1, "a"]"#, |call| {
        let values = call.args.into_iter().map(|value| or_null(value, call.context)).try_collect()?;
        enclosed(["[", "]"], values, call.context)
    };
    /// The same as `jsonb`.
    "jsonb_build_array([value, ...])", "jsonb_build_array(1, true)" => "[1, true]", |call| binary(call, "json_build_array");
    /// `"key" : value`, as an object holds it.
    "json_member(key, value)", "json_member('a', 1)" => r#""a" : 1"#, |mut call| {
        call.args[1] = or_null(call.args[1].clone(), call.context)?;
        call.map((Nullable(Text), Text), |(key, value)| match key {
            Some(key) => Ok(format!("{} : {value}", quoted(key))),
            None => Err(Error::new(SqlState::NULL_VALUE_NOT_ALLOWED, "the key of a JSON object cannot be NULL")),
        })
    };
}

fn binary(call: Call, function: &str) -> Result<Typed> {
    cast(super::call(function, call.args, call.context)?, &HiveType::Checked(TextKind::Jsonb), call.context)
}

/// The value's JSON as text, with `null` for NULL.
pub fn or_null(value: Typed, context: &FunctionContext) -> Result<Typed> {
    let json = cast(super::call("to_json", [value], context)?, &HiveType::String, context)?;
    hive("coalesce", [json, "null".into()], context)
}

fn enclosed([open, close]: [&str; 2], items: Vec<Typed>, context: &FunctionContext) -> Result<Typed> {
    let items = Itertools::intersperse(items.into_iter(), ", ".into());
    let text = hive("concat", [open.into()].into_iter().chain(items).chain([close.into()]), context)?;
    Ok(Typed::new(text.expr, JSON))
}

fn build_object(call: Call) -> Result<Typed> {
    if call.args.len() % 2 == 1 {
        return Err(call.invalid("each key needs a value"));
    }
    let members =
        call.args.into_iter().tuples().map(|(key, value)| super::call("json_member", [key, value], call.context));
    enclosed(["{", "}"], members.try_collect()?, call.context)
}

fn to_json(call: Call) -> Result<Typed> {
    let (ty, zone) = (call.ty(0).clone(), call.context.zone);
    Ok(call.strict().columns(JSON, move |columns| {
        let (write, mut budget) = (writer(&columns[0], &ty, zone), Budget::default());
        let texts = (0..columns[0].len()).map(write);
        let paid = texts.map(|text| budget.spend(text.as_ref().map_or(0, String::len)).map(|()| text));
        Ok(Arc::new(paid.collect::<Result<StringViewArray>>()?))
    }))
}

/// Gives each row's JSON, or `None` for NULL.
fn writer<'a>(values: &'a ArrayRef, ty: &'a HiveType, zone: TimeZone) -> Box<dyn Fn(usize) -> Option<String> + 'a> {
    let or_null = |json: Option<String>| json.unwrap_or_else(|| "null".to_owned());
    match ty {
        HiveType::Array(element) => {
            let write = writer(values.as_list::<i32>().values(), element, zone);
            Box::new(move |row| {
                Some(format!("[{}]", elements(values.as_list(), row)?.map(&write).map(or_null).join(",")))
            })
        }
        HiveType::Map(key, value) => {
            let entries = values.as_list::<i32>().values().as_struct();
            let (keys, write) = (renderer(entries.column(0), key, zone), writer(entries.column(1), value, zone));
            let member =
                move |entry| format!("{}:{}", quoted(&keys.text(entry).unwrap_or_default()), or_null(write(entry)));
            Box::new(move |row| Some(format!("{{{}}}", elements(values.as_list(), row)?.map(&member).join(","))))
        }
        HiveType::Struct(fields) => {
            let columns = fields.iter().zip(values.as_struct().columns());
            let members =
                columns.map(|(field, column)| (quoted(&field.name), writer(column, &field.ty, zone))).collect_vec();
            Box::new(move |row| {
                let mut members = members.iter().map(|(name, write)| format!("{name}:{}", or_null(write(row))));
                values.is_valid(row).then(|| format!("{{{}}}", members.join(",")))
            })
        }
        _ => {
            let texts = renderer(values, ty, zone);
            Box::new(move |row| texts.text(row).map(|text| scalar(text, ty)))
        }
    }
}

fn scalar(text: String, ty: &HiveType) -> String {
    match ty {
        HiveType::Checked(TextKind::Json | TextKind::Jsonb) => text,
        HiveType::Boolean => (text == "t").to_string(),
        HiveType::Timestamp => quoted(&text.replace(' ', "T")),
        HiveType::TimestampLocalTz => {
            let has_minutes = text[..text.len() - 2].ends_with(':');
            quoted(&(text.replace(' ', "T") + if has_minutes { "" } else { ":00" }))
        }
        _ if ty.is_numeric() && text.ends_with(|last: char| last.is_ascii_digit()) => text,
        _ => quoted(&text),
    }
}
