//! The table functions over text and JSON.

use std::sync::Arc;

use arrow::array::AsArray;
use itertools::Itertools;
use skep_common::{HiveType, Result, StructField};
use skep_values::nested::{list_like, struct_of};

use super::json::{Wanted, elements_of, members_of};
use super::patterns::{matches, regex, take_global, with_flags};
use crate::Typed;
use crate::binding::{Call, Text};
use crate::registry::functions;

functions! { Table "Rows from text and JSON";
    /// A row of `regexp_match`'s groups for the first match, or with the flag `g` for each.
    "regexp_matches(text, regex[, flags])", r"regexp_matches('a1 b22', '\d+', 'g')" => "{1}; {22}", regexp_matches;
    /// A row for each piece of `regexp_split_to_array`.
    "regexp_split_to_table(text, regex[, flags])", "regexp_split_to_table('a,b', ',')" => "a; b", |call| each_piece(call, "regexp_split_to_array");
    /// A row for each piece of `string_to_array`.
    "string_to_table(text, delimiter[, null_text])", "string_to_table('a.b', '.')" => "a; b", |call| each_piece(call, "string_to_array");
    /// A row for each element of a JSON array (`value`).
    "json_array_elements(json)" | "jsonb_array_elements", r#"json_array_elements('[1, "a"]')"# => r#"1; "a""#, |call| each_element(call, Wanted::Json);
    /// The same as text.
    "json_array_elements_text(json)" | "jsonb_array_elements_text", r#"json_array_elements_text('[1, "a"]')"# => "1; a", |call| each_element(call, Wanted::Text);
    /// A row for each member of a JSON object (`key`, `value`).
    "json_each(json)" | "jsonb_each", r#"* FROM json_each('{"a": "x"}')"# => r#"a "x""#, |call| each_member(call, Wanted::Json);
    /// The same as text.
    "json_each_text(json)" | "jsonb_each_text", r#"* FROM json_each_text('{"a": "x"}')"# => "a x", |call| each_member(call, Wanted::Text);
    /// A row for each key of a JSON object.
    "json_object_keys(json)" | "jsonb_object_keys", r#"json_object_keys('{"b": 1, "a": 2}')"# => "b; a", |call| {
        let keys = keys(&call)?;
        rows_of(&call, [(call.name.as_str(), keys)])
    };
}

/// Rows whose columns are the elements of arrays that have the same lengths.
fn rows_of<const N: usize>(call: &Call, columns: [(&str, Typed); N]) -> Result<Typed> {
    let field = |(name, array): &(&str, Typed)| StructField::new(*name, crate::members_of(&array.ty)[0].clone());
    let row = HiveType::Struct(columns.iter().map(field).collect());
    let arrays = columns.into_iter().map(|(_, array)| array).collect();
    Ok(call.inner("rows", arrays).columns(HiveType::array(row.clone()), move |arrays| {
        let lists: Vec<_> = arrays.iter().map(|array| skep_values::nested::compacted(array.as_list())).try_collect()?;
        let columns = lists.iter().map(|lists| Arc::clone(lists.values())).collect();
        list_like(&lists[0], struct_of(&row, columns, None, lists[0].values().len())?)
    }))
}

fn regexp_matches(mut call: Call) -> Result<Typed> {
    let most = if take_global(&mut call, 2)? { usize::MAX } else { 1 };
    let call = with_flags(call, 2)?;
    let all = call.inner(if most == 1 { "first_match" } else { "all_matches" }, call.args.clone());
    let all =
        all.map((Text, regex()), move |(text, regex)| matches(text, regex).take(most).collect::<Result<Vec<_>>>())?;
    rows_of(&call, [(call.name.as_str(), all)])
}

fn each_piece(call: Call, split: &str) -> Result<Typed> {
    rows_of(&call, [(call.name.as_str(), super::call(split, call.args.clone(), call.context)?)])
}

/// A call on the same document that gives an array of what is wanted.
fn parts<'a>(call: &Call<'a>, name: &str, wanted: Wanted) -> Call<'a> {
    call.inner(name, call.args.clone()).returning(HiveType::array(wanted.type_within(call.ty(0))))
}

fn each_element(call: Call, wanted: Wanted) -> Result<Typed> {
    let values = parts(&call, "json_elements", wanted)
        .map(Text, move |json| elements_of(json).map(|all| all.into_iter().map(|it| wanted.of(it)).collect_vec()))?;
    rows_of(&call, [("value", values)])
}

fn keys(call: &Call) -> Result<Typed> {
    parts(call, "json_keys", Wanted::Text)
        .map(Text, |json| members_of(json).map(|all| all.into_iter().map(|(key, _)| key).collect_vec()))
}

fn each_member(call: Call, wanted: Wanted) -> Result<Typed> {
    let values = parts(&call, "json_values", wanted).map(Text, move |json| {
        members_of(json).map(|all| all.into_iter().map(|(_, it)| wanted.of(it)).collect_vec())
    })?;
    rows_of(&call, [("key", keys(&call)?), ("value", values)])
}
