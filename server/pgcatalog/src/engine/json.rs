//! Makes JSON of values and of whole rows. Only its type tells JSON from other text, so this is done while compiling.

use itertools::Itertools;

use super::{Expr, Fields, values};
use crate::types::{Base, PgType};
use crate::value::Value;

/// `None` unless the function is one that makes JSON.
pub fn call(name: &str, arguments: &[Expr]) -> Option<Expr> {
    let all = |arguments: Vec<Expr>, join: fn(Vec<Value>) -> Value| {
        Expr::new(Base::Json, move |frame| Ok(join(values(&arguments, frame)?)))
    };
    match (name, arguments) {
        ("to_json" | "to_jsonb" | "row_to_json" | "array_to_json", [value]) => {
            let (ty, fields) = (value.ty, value.fields.clone());
            Some(value.clone().map(Base::Json, move |it| (!it.is_null()).then(|| written(&it, ty, &fields)).into()))
        }
        ("json_build_array" | "jsonb_build_array", _) => {
            Some(all(arguments.iter().cloned().map(json_of).collect(), |elements| array(elements.into_iter())))
        }
        ("json_build_object" | "jsonb_build_object", _) if arguments.len().is_multiple_of(2) => {
            Some(all(members(arguments.to_vec()), |members| object(members.into_iter())))
        }
        _ => None,
    }
}

/// The arguments as the aggregate of that name takes them.
pub fn prepare_for_aggregate(name: &str, arguments: Vec<Expr>) -> Vec<Expr> {
    match name {
        "json_agg" | "jsonb_agg" => arguments.into_iter().map(json_of).collect(),
        "json_object_agg" | "jsonb_object_agg" => members(arguments),
        _ => arguments,
    }
}

/// The elements are JSON already.
pub fn array(elements: impl Iterator<Item = Value>) -> Value {
    format!("[{}]", elements.filter_map(|element| element.text()).join(", ")).into()
}

/// Names and values take turns, and the values are JSON already.
pub fn object(members: impl Iterator<Item = Value>) -> Value {
    let texts = members.map(|member| member.text().unwrap_or_default());
    format!("{{{}}}", texts.tuples().map(|(name, value)| format!("{} : {value}", quoted(&name))).join(", ")).into()
}

fn members(arguments: Vec<Expr>) -> Vec<Expr> {
    arguments
        .into_iter()
        .enumerate()
        .map(|(at, argument)| if at % 2 == 1 { json_of(argument) } else { argument })
        .collect()
}

fn json_of(value: Expr) -> Expr {
    let (ty, fields) = (value.ty, value.fields.clone());
    value.map(Base::Json, move |value| written(&value, ty, &fields).into())
}

fn written(value: &Value, ty: PgType, fields: &Fields) -> String {
    let Some(text) = value.text() else { return "null".to_owned() };
    match value.elements() {
        Some(cells) if !ty.is_array && !fields.is_empty() => {
            let member = |((name, ty), cell): (&(std::rc::Rc<str>, PgType), &Value)| {
                format!("{}:{}", quoted(name), written(cell, *ty, &Fields::default()))
            };
            format!("{{{}}}", fields.iter().zip(cells).map(member).join(","))
        }
        Some(elements) => format!("[{}]", elements.iter().map(|it| written(it, ty.element(), fields)).join(",")),
        None if matches!(ty.base, Base::Json | Base::Jsonb)
            || matches!(value, Value::Bool(_) | Value::Int(_) | Value::Float(_)) =>
        {
            text.to_string()
        }
        None => quoted(&text),
    }
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
