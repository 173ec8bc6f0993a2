//! PostgreSQL's casts: those that a statement writes, and those that storing a value implies.

use std::sync::Arc;

use arrow::array::{AsArray, new_empty_array};
use skep_common::{Error, HiveType, Result, SqlState, TextKind, VectorElement};
use skep_values::calendar::DAY;
use skep_values::fit_text;
use skep_values::postgres::{cast_array, type_name};

use crate::binding::Call;
use crate::coercion::decimal_shape;
use crate::system::cast_to_reference;
use crate::{Binder, FunctionContext, Typed};

pub fn cast(value: Typed, to: &HiveType, context: &FunctionContext) -> Result<Typed> {
    let (from, zone) = (value.ty.clone(), context.zone);
    if from == *to || agrees_with_hive(&from, to) {
        return crate::cast(value, to, context);
    }
    match to {
        &HiveType::Reference(kind) => return cast_to_reference(value, (to, kind), context),
        HiveType::Array(element) if let HiveType::Reference(kind) = **element => {
            return cast_to_reference(value, (to, kind), context);
        }
        _ => {}
    }
    if from.is_text()
        && let Some(text) = value.constant()
    {
        if let Some(moment) = value.constant_text().and_then(|word| relative_moment(word, to, context)) {
            return cast(moment, to, context);
        }
        return Typed::first_of(&cast_array(&text.to_array()?, &from, to, zone)?, to.clone());
    }
    // Casting no rows finds out now whether the types convert at all.
    cast_array(&new_empty_array(&from.to_arrow()), &from, to, zone)?;
    let target = to.clone();
    let call = Call::new(Binder::PostgresCast(to.clone()), to.to_string(), vec![value], context).strict();
    Ok(call.columns(to.clone(), move |columns| cast_array(&columns[0], &from, &target, zone)))
}

/// A cast that a statement writes. As in PostgreSQL, a vector that becomes an array still counts from 0.
pub fn explicit_cast(value: Typed, to: &HiveType, context: &FunctionContext) -> Result<Typed> {
    let is_target = |element: &VectorElement| value.ty.is_vector() && *to == HiveType::array(element.ty());
    match VectorElement::ALL.into_iter().find(is_target) {
        Some(element) => Ok(Typed::new(value.expr, HiveType::Checked(TextKind::ArrayFromZero(element)))),
        None => cast(value, to, context),
    }
}

/// These never fail, and the optimizer and the pruners know Hive's.
fn agrees_with_hive(from: &HiveType, to: &HiveType) -> bool {
    use HiveType as T;
    match (from, to) {
        (T::Void, _) | (T::Date, T::Timestamp) | (T::Timestamp | T::TimestampLocalTz, T::Date) => true,
        (T::TimestampLocalTz, T::Timestamp) | (T::Oid, T::BigInt) => true,
        (T::Checked(TextKind::ArrayFromZero(_)), _) => false,
        (_, T::String) => from.is_text() || from.is_integer() || *from == T::Date,
        (_, T::Double) => from.is_numeric(),
        _ if from.is_integer() && to.is_integer() => from < to,
        (_, &T::Decimal { precision, scale }) => decimal_shape(from)
            .is_some_and(|(digits, decimals)| decimals <= scale && digits - decimals <= precision - scale),
        _ => false,
    }
}

/// What `'now'`, `'today'` and their kin stand for.
fn relative_moment(word: &str, ty: &HiveType, context: &FunctionContext) -> Option<Typed> {
    let words = ["yesterday", "today", "tomorrow", "now"];
    let position = words.iter().position(|known| known.eq_ignore_ascii_case(word.trim()))?;
    if !ty.is_datetime() && *ty != HiveType::Checked(TextKind::Time) {
        return None;
    }
    if words[position] == "now" {
        return Some(Typed::nanoseconds(context.clock.now(), HiveType::TimestampLocalTz));
    }
    let now = context.zone.wall_clock(context.clock.now());
    Some(Typed::nanoseconds(now - now.rem_euclid(DAY) + (position as i128 - 1) * DAY, HiveType::Timestamp))
}

/// A value for a column. Unlike a cast, it cuts no text short, and makes no number of a boolean.
pub fn assign(value: Typed, to: &HiveType, context: &FunctionContext) -> Result<Typed> {
    if !is_assignable(&value.ty, to) {
        let message = format!("a value of type {} cannot be stored as {}", type_name(&value.ty), type_name(to));
        return Err(Error::new(SqlState::DATATYPE_MISMATCH, message).with_hint("Cast the value."));
    }
    if value.ty == *to || !matches!(to, HiveType::Varchar(_) | HiveType::Char(_)) {
        return cast(value, to, context);
    }
    let text = cast(value, &HiveType::String, context)?;
    let limited = to.clone();
    let call = Call::new(Binder::Assignment(to.clone()), format!("fitting_{to}"), vec![text], context).strict();
    let fitting = call.columns(HiveType::String, move |columns| {
        let is_cut = |text: &str| fit_text(text, &limited).len() < text.trim_end_matches(' ').len();
        if columns[0].as_string_view().iter().flatten().any(is_cut) {
            return Err(Error::new(
                SqlState::STRING_DATA_RIGHT_TRUNCATION,
                format!("value too long for type {limited}"),
            ));
        }
        Ok(Arc::clone(&columns[0]))
    });
    crate::cast(fitting, to, context)
}

fn is_assignable(from: &HiveType, to: &HiveType) -> bool {
    match (from, to) {
        (HiveType::Array(from), HiveType::Array(to)) => is_assignable(from, to),
        (HiveType::Void, _) => true,
        _ if from.is_text() || to.is_text() => true,
        _ if !from.is_primitive() => !to.is_primitive(),
        _ if from.is_oid() => to.is_integer(),
        _ => from == to || from.is_numeric() && to.is_numeric() || from.is_datetime() && to.is_datetime(),
    }
}
