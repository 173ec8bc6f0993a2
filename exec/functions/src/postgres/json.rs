//! Reaching into JSON. Any text is taken as `json`, and must be valid.

use itertools::Itertools;
use skep_common::{Error, HiveType, Result, SqlState, TextKind};
use skep_values::postgres::json::{Json, quoted};

use super::coercion::type_operands;
use crate::Typed;
use crate::binding::{Call, Int, Text, Texts};
use crate::registry::functions;

functions! { Scalar "JSON";
    /// An object's member, or an array's element, counting from 0.
    "->(json, key)", r#"'{"a": [5, 6]}'::json -> 'a' -> 1"# => "6", |call| member(call, Wanted::Json);
    /// The same as text: a string without its quotes, and NULL for `null`.
    "->>(json, key)", r#"'{"a": "bee"}'::json ->> 'a'"# => "bee", |call| member(call, Wanted::Text);
    /// The value at the end of a path.
    "#>(json, path)", r#"'{"a": ["x"]}'::json #> '{a,0}'"# => "\"x\"", |call| at_path(call, Wanted::Json);
    /// The same as text.
    "#>>(json, path)", r#"'{"a": ["x"]}'::json #>> '{a,0}'"# => "x", |call| at_path(call, Wanted::Text);
    /// `#>` with the steps as arguments.
    "json_extract_path(json, step, ...)" | "jsonb_extract_path", r#"json_extract_path('{"a": {"b": 1}}', 'a')"# => r#"{"b": 1}"#,
        |call| at_path(steps_as_array(call)?, Wanted::Json);
    /// `#>>` with the steps as arguments.
    "json_extract_path_text(json, step, ...)" | "jsonb_extract_path_text", r#"json_extract_path_text('{"a": {"b": 1}}', 'a', 'b')"# => "1",
        |call| at_path(steps_as_array(call)?, Wanted::Text);
    /// Whether the text is one of an object's keys, or one of an array's strings.
    "?(json, key)" | "jsonb_exists", r#"'{"a": 1}'::jsonb ? 'a'"# => "true",
        |call| call.map((Text, Text), |(json, key)| Json::parse(json).map(|json| has_key(json, key)));
    /// Whether any of the texts is.
    "?|(json, keys)", r#"'{"a": 1}'::jsonb ?| ARRAY['a', 'b']"# => "true",
        |call| call.map((Text, Texts), |(json, keys)| Json::parse(json).map(|json| keys.iter().flatten().any(|key| has_key(json, key))));
    /// Whether all of them are.
    "?&(json, keys)", r#"'{"a": 1}'::jsonb ?& ARRAY['a', 'b']"# => "false",
        |call| call.map((Text, Texts), |(json, keys)| Json::parse(json).map(|json| keys.iter().flatten().all(|key| has_key(json, key))));
    /// `object`, `array`, `string`, `number`, `boolean` or `null`.
    "json_typeof(json)" | "jsonb_typeof", "json_typeof('[1]')" => "array", |call| call.map(Text, |json| Json::parse(json).map(|json| json.kind().to_owned()));
    /// The number of an array's elements.
    "json_array_length(json)" | "jsonb_array_length", "json_array_length('[1, [2, 3]]')" => "2",
        |call| call.map(Text, |json| elements_of(json).map(|elements| elements.len() as i32));
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Json,
    Text,
}

impl Wanted {
    /// A part of a `jsonb` is a `jsonb`.
    pub fn type_within(self, whole: &HiveType) -> HiveType {
        match (self, whole) {
            (Self::Text, _) => HiveType::String,
            (_, HiveType::Checked(TextKind::Jsonb)) => whole.clone(),
            _ => HiveType::Checked(TextKind::Json),
        }
    }

    pub fn of(self, json: Json) -> Option<String> {
        if self == Self::Text { json.text() } else { Some(json.spelling().to_owned()) }
    }
}

fn not_a(kind: &str, json: Json) -> Error {
    Error::new(SqlState::INVALID_PARAMETER_VALUE, format!("the JSON value is of type {}, not {kind}", json.kind()))
}

pub fn elements_of(text: &str) -> Result<Vec<Json<'_>>> {
    Json::parse(text).and_then(|json| json.elements().ok_or_else(|| not_a("array", json)))
}

pub fn members_of(text: &str) -> Result<Vec<(String, Json<'_>)>> {
    Json::parse(text).and_then(|json| json.members().ok_or_else(|| not_a("object", json)))
}

fn member(call: Call, wanted: Wanted) -> Result<Typed> {
    let ty = wanted.type_within(call.ty(0));
    let call = call.returning(ty);
    if call.ty(1).is_integer() {
        call.map((Text, Int), move |(json, position)| Json::parse(json).map(|json| wanted.of(json.element(position)?)))
    } else {
        call.map((Text, Text), move |(json, name)| Json::parse(json).map(|json| wanted.of(json.member(name)?)))
    }
}

fn steps_as_array(mut call: Call) -> Result<Call> {
    call.bind_from(1, Text)?;
    let steps = super::hive("array", call.args.split_off(1), call.context)?;
    call.args.push(steps);
    Ok(call)
}

fn at_path(call: Call, wanted: Wanted) -> Result<Typed> {
    let ty = wanted.type_within(call.ty(0));
    call.returning(ty).map((Text, Texts), move |(json, steps)| {
        Json::parse(json).map(|json| wanted.of(steps.into_iter().try_fold(json, |json, step| json.step(step?))?))
    })
}

fn has_key(json: Json, key: &str) -> bool {
    let is_key = |value: Json| value.kind() == "string" && value.text().is_some_and(|text| text == key);
    json.member(key).is_some() || is_key(json) || json.elements().into_iter().flatten().any(is_key)
}

fn as_jsonb(call: &mut Call) -> Result<()> {
    type_operands(call)?;
    (0..2).try_for_each(|side| call.cast(side, &HiveType::Checked(TextKind::Jsonb)))
}

pub fn contains(mut call: Call) -> Result<Typed> {
    as_jsonb(&mut call)?;
    call.map((Text, Text), |(whole, part)| Ok::<_, Error>(Json::parse(whole)?.contains(Json::parse(part)?)))
}

/// `||`: two objects are merged, and anything else makes an array.
pub fn concatenate(mut call: Call) -> Result<Typed> {
    as_jsonb(&mut call)?;
    call.returning(HiveType::Checked(TextKind::Jsonb)).map((Text, Text), |(left, right)| {
        let sides = [Json::parse(left)?, Json::parse(right)?];
        let joined = if sides.iter().all(|side| side.kind() == "object") {
            let members = sides.into_iter().flat_map(|side| side.members().unwrap_or_default());
            format!("{{{}}}", members.map(|(name, value)| format!("{}:{}", quoted(&name), value.spelling())).join(","))
        } else {
            let elements = sides.into_iter().flat_map(|side| side.elements().unwrap_or_else(|| vec![side]));
            format!("[{}]", elements.map(Json::spelling).join(","))
        };
        Json::parse(&joined)?.normalized()
    })
}
