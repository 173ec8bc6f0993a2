//! The aggregates that depend on the order of their values. Each collects them with their sort keys, and sorts the array.

use std::sync::Arc;

use arrow::array::{Array, AsArray, UInt32Array};
use arrow::compute::take;
use itertools::Itertools;
use skep_common::{HiveType, Result, TextKind};
use skep_values::nested::{comparable_rows, elements};

use super::coercion::no_such_function;
use super::to_json::{JSON, or_null};
use super::{cast, hive};
use crate::aggregate::discrete_percentiles;
use crate::binding::{Call, Text};
use crate::registry::functions;
use crate::{AggregateOptions, FunctionContext, Typed, normalize_key};

functions! { Aggregate "Aggregates in order";
    /// The values, NULLs too, as an array. Like the next five, it takes DISTINCT and ORDER BY.
    "array_agg(value)", "array_agg(s ORDER BY y DESC)" => "{NULL,b,b,a}", |mut call| {
        let value = call.args.remove(0);
        collected(&call, value, Nulls::Kept)
    };
    /// The texts that are not NULL, with the separator between them.
    "string_agg(text, separator)", "string_agg(DISTINCT s, '-' ORDER BY s)" => "a-b", string_agg;
    /// The values as a JSON array.
    "json_agg(value)", "json_agg(x ORDER BY y)" => "[1, 2, 2, 7]", json_array;
    /// The same as `jsonb`.
    "jsonb_agg(value)", "jsonb_agg(s ORDER BY y)" => r#"["a", "b", "b", null]"#, |call| as_jsonb(call, json_array);
    /// The keys and values as a JSON object.
    "json_object_agg(key, value)", "json_object_agg(y, x ORDER BY y) FILTER (WHERE y < 5)" => r#"{ "2" : 1, "4" : 2 }"#, json_object;
    /// The same as `jsonb`.
    "jsonb_object_agg(key, value)", "jsonb_object_agg(y, x) FILTER (WHERE y < 5)" => r#"{"2": 1, "4": 2}"#, |call| as_jsonb(call, json_object);
    /// `mode() WITHIN GROUP (ORDER BY value)`: the commonest value, and of several the first.
    "mode(value)", "mode() WITHIN GROUP (ORDER BY s)" => "b", mode;
    /// `percentile_disc(fraction) WITHIN GROUP (ORDER BY value)`: the first value that has that share of the rows at or before it.
    "percentile_disc(value, fraction)", "percentile_disc(0.5) WITHIN GROUP (ORDER BY y)" => "4", percentile_disc;
    /// The same between the nearest two values, as a double or an interval.
    "percentile_cont(value, fraction)", "percentile_cont(0.5) WITHIN GROUP (ORDER BY y)" => "4.5", percentile_cont;
}

#[derive(Clone, Copy, PartialEq)]
enum Nulls {
    Kept,
    Skipped,
}

/// An array of the values in the call's order, or NULL if there are none.
fn collected(call: &Call, value: Typed, nulls: Nulls) -> Result<Typed> {
    let context = call.context;
    let value = if value.ty == HiveType::Void { cast(value, &HiveType::String, context)? } else { value };
    value.check_copies(3)?;
    // As in PostgreSQL, DISTINCT sorts the values.
    let by_value = || crate::sort_key(vec![(value.clone(), crate::Direction::default())], context);
    let key = call.order.clone().map(Ok).or_else(|| call.modifiers.distinct.then(by_value)).transpose()?;
    let is_sorted = key.is_some();
    let mut entry = hive("struct", [key.unwrap_or(false.into()), value.clone()], context)?;
    if nulls == Nulls::Skipped {
        entry = hive("when", [hive("isnotnull", [value], context)?, entry], context)?;
    }
    let entries = crate::aggregate("collect_list", vec![entry], AggregateOptions::default(), context)?;
    let has_any = hive(">", [hive("size", [entries.clone()], context)?, 0.into()], context)?;
    let entries = if is_sorted { hive("sort_array_by", [entries, "col1".into()], context)? } else { entries };
    hive("when", [has_any, crate::field(entries, "col2", context)?], context)
}

fn joined(texts: Typed, separator: Typed, context: &FunctionContext) -> Result<Typed> {
    super::call("array_to_string", [texts, separator], context)
}

fn string_agg(mut call: Call) -> Result<Typed> {
    let context = call.context;
    if !call.args.iter().all(|argument| argument.ty.is_text() || argument.ty == HiveType::Void) {
        return Err(no_such_function(&call));
    }
    call.bind_from(0, Text)?;
    let [text, separator] = call.take();
    let separator = hive("coalesce", [separator, "".into()], context)?;
    if separator.constant().is_some() {
        return joined(collected(&call, text, Nulls::Skipped)?, separator, context);
    }
    // Each text follows its own separator, and the first one's is cut off.
    let is_present = hive("isnotnull", [text.clone()], context)?;
    let parts = [hive("concat", [separator.clone(), text], context)?, hive("length", [separator], context)?];
    let parts =
        collected(&call, hive("when", [is_present, hive("struct", parts, context)?], context)?, Nulls::Skipped)?;
    let first_length = hive("index", [crate::field(parts.clone(), "col2", context)?, 0.into()], context)?;
    let whole = joined(crate::field(parts, "col1", context)?, "".into(), context)?;
    hive("substr", [whole, hive("+", [first_length, 1.into()], context)?], context)
}

fn enclosed(call: &Call, [open, close]: [&str; 2], item: Typed) -> Result<Typed> {
    let items = joined(collected(call, item, Nulls::Kept)?, ", ".into(), call.context)?;
    Ok(Typed::new(hive("concat", [open.into(), items, close.into()], call.context)?.expr, JSON))
}

fn json_array(mut call: Call) -> Result<Typed> {
    let value = call.args.remove(0);
    if call.order.is_none() && call.modifiers.distinct {
        call.order = Some(crate::sort_key(vec![(value.clone(), crate::Direction::default())], call.context)?);
    }
    enclosed(&call, ["[", "]"], or_null(value, call.context)?)
}

fn json_object(call: Call) -> Result<Typed> {
    enclosed(&call, ["{ ", " }"], super::call("json_member", call.args.clone(), call.context)?)
}

fn as_jsonb(call: Call, as_json: fn(Call) -> Result<Typed>) -> Result<Typed> {
    let context = call.context;
    cast(as_json(call)?, &HiveType::Checked(TextKind::Jsonb), context)
}

/// The values of WITHIN GROUP that are not NULL, in its order.
fn within_group(call: &mut Call) -> Result<Typed> {
    let value = normalize_key(call.args[0].clone());
    let direction = crate::Direction { descending: call.modifiers.descending, nulls_first: false };
    call.order = Some(crate::sort_key(vec![(value.clone(), direction)], call.context)?);
    collected(call, value, Nulls::Skipped)
}

fn mode(mut call: Call) -> Result<Typed> {
    let values = within_group(&mut call)?;
    let ty = crate::members_of(&values.ty)[0].clone();
    Ok(call.inner("commonest", vec![values]).strict().columns(ty, |columns| {
        let lists = columns[0].as_list();
        let keys = comparable_rows(lists.values())?;
        let commonest = |row| {
            let runs = elements(lists, row)?.dedup_by_with_count(|left, right| keys.row(*left) == keys.row(*right));
            runs.min_by_key(|(count, _)| std::cmp::Reverse(*count)).map(|(_, place)| place as u32)
        };
        Ok(Arc::new(take(lists.values(), &(0..lists.len()).map(commonest).collect::<UInt32Array>(), None)?))
    }))
}

/// Gives the fraction its type. A text constant in braces is an array of them.
fn type_fraction(call: &mut Call) -> Result<()> {
    let is_array =
        matches!(call.ty(1), HiveType::Array(_)) || call.args[1].constant_text().is_some_and(|it| it.contains('{'));
    call.cast(1, &if is_array { HiveType::array(HiveType::Double) } else { HiveType::Double })
}

fn percentile_disc(mut call: Call) -> Result<Typed> {
    type_fraction(&mut call)?;
    let (ty, context) = (call.ty(0).clone(), call.context);
    let is_array = *call.ty(1) != HiveType::Double;
    // A double holds these exactly, and their counts can spill.
    if ty.is_floating()
        || ty.is_integer() && ty != HiveType::BigInt
        || matches!(ty, HiveType::Decimal { precision: ..=15, .. })
    {
        return cast(discrete_percentiles(call)?, &if is_array { HiveType::array(ty) } else { ty }, context);
    }
    let fractions = crate::aggregate::fractions(&call)?;
    let values = within_group(&mut call)?;
    let count = hive("size", [values.clone()], context)?;
    let pick = |fraction: f64| {
        let rows = hive("ceil", [hive("*", [count.clone(), fraction.into()], context)?], context)?;
        super::call("index", [values.clone(), hive("greatest", [rows, 1.into()], context)?], context)
    };
    let mut picked: Vec<_> = fractions.into_iter().map(pick).try_collect()?;
    if !is_array {
        return Ok(picked.remove(0));
    }
    hive("when", [hive("isnotnull", [values], context)?, hive("array", picked, context)?], context)
}

fn percentile_cont(mut call: Call) -> Result<Typed> {
    type_fraction(&mut call)?;
    let (context, descending) = (call.context, call.modifiers.descending);
    let refusal = no_such_function(&call);
    let [value, fraction] = call.take();
    let of = |value, fraction| {
        let options = AggregateOptions { within_group: Some((value, descending)), ..AggregateOptions::default() };
        crate::aggregate("percentile_cont", vec![fraction], options, context)
    };
    if value.ty.is_numeric() {
        return of(value, fraction);
    }
    if !value.ty.is_interval() || fraction.ty != HiveType::Double {
        return Err(refusal);
    }
    let micros = of(crate::comparison_key(cast(value, &HiveType::Interval, context)?), fraction)?;
    let interval = super::call("*", [cast("1 microsecond".into(), &HiveType::Interval, context)?, micros], context)?;
    super::call("justify_hours", [interval], context)
}
