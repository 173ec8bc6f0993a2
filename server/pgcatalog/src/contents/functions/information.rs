//! The helpers of `information_schema`, which drivers call too.

use super::functions;
use crate::contents::ty::Modified;
use crate::contents::{SYSTEM_SCHEMAS, system_relation};
use crate::value::Value;

functions! {
    "_pg_expandarray(any) setof numbered_element" => |_, array: &Value| {
        let numbered = array.elements().into_iter().flatten().zip(1..);
        Value::from_iter(numbered.map(|(element, number)| Value::from_iter([element.clone(), Value::Int(number)])))
    };
    // These look through a domain, and skep has none.
    "_pg_truetypid(any, any) oid" => |_, attribute: &Value| of_attribute(attribute, "atttypid");
    "_pg_truetypmod(any, any) int4" => |_, attribute: &Value| of_attribute(attribute, "atttypmod");
    "_pg_char_max_length(oid, int4) int4" => |_, ty: &[Value]| measure(ty, Modified::character_length);
    "_pg_char_octet_length(oid, int4) int4" => |_, ty: &[Value]| measure(ty, Modified::octet_length);
    "_pg_numeric_precision(oid, int4) int4" => |_, ty: &[Value]| measure(ty, Modified::numeric_precision);
    "_pg_numeric_precision_radix(oid, int4) int4" => |_, ty: &[Value]| measure(ty, Modified::numeric_radix);
    "_pg_numeric_scale(oid, int4) int4" => |_, ty: &[Value]| measure(ty, Modified::numeric_scale);
    "_pg_datetime_precision(oid, int4) int4" => |_, ty: &[Value]| measure(ty, Modified::datetime_precision);
    "_pg_interval_type(oid, int4) text" => |_| Value::Null;
    "_pg_index_position(oid, int2) int4" => |world, oid: i64, column: i64| {
        let key = world.keys().get(&oid).filter(|key| key.has_index());
        key.and_then(|key| Some(key.column_numbers().iter().position(|number| *number as i64 == column)? + 1))
    };
}

/// A field of a row of `pg_attribute`.
fn of_attribute(row: &Value, name: &str) -> Option<Value> {
    let columns = system_relation(SYSTEM_SCHEMAS[0], "pg_attribute")?.columns;
    row.elements()?.get(columns.iter().position(|(column, _)| *column == name)?).cloned()
}

/// Takes a type's oid and its modifier.
fn measure(ty: &[Value], measure: fn(Modified) -> Option<i64>) -> Option<i64> {
    measure(Modified::with_oid(ty.first()?.integer()?, ty.get(1)?.integer()?)?)
}
