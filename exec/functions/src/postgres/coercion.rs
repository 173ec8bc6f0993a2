//! PostgreSQL's rules for bringing values to one type. A text constant has no type until it meets one.

use itertools::Itertools;
use skep_common::{Error, HiveType, Result, SqlState, StructField, TextKind};
use skep_values::postgres::type_name;

use super::cast;
use crate::binding::Call;
use crate::coercion::decimal_shape;
use crate::{FunctionContext, Typed, Unify};

pub fn is_untyped(value: &Typed) -> bool {
    value.ty == HiveType::Void || value.ty == HiveType::String && value.constant().is_some()
}

/// An untyped constant as the type that it meets, but not cut to that type's size. Other values stay as they are.
pub fn beside(value: Typed, other: &HiveType, context: &FunctionContext) -> Result<Typed> {
    match other {
        _ if !is_untyped(&value) => Ok(value),
        HiveType::Void | HiveType::Varchar(_) | HiveType::Char(_) => Ok(value),
        HiveType::Checked(TextKind::Letter)
            if value.constant_text().is_some_and(|text| text.chars().nth(1).is_some()) =>
        {
            Ok(value)
        }
        HiveType::Decimal { .. } => match value.constant_text().and_then(Typed::decimal_as_written) {
            Some(number) => Ok(number),
            None => cast(value, other, context),
        },
        _ => cast(value, &without_size(other), context),
    }
}

fn without_size(ty: &HiveType) -> HiveType {
    match ty {
        HiveType::Array(element) => HiveType::array(without_size(element)),
        HiveType::Varchar(_) | HiveType::Char(_) => HiveType::String,
        HiveType::Decimal { .. } => HiveType::BARE_NUMERIC,
        HiveType::TinyInt => HiveType::SmallInt,
        _ if ty.is_array_from_zero() => ty.vector_as_array(),
        _ if ty.is_interval() => HiveType::Interval,
        _ => ty.clone(),
    }
}

/// Gives each of two operands that has no type the other's.
pub fn type_operands(call: &mut Call) -> Result<()> {
    let [left, right] = call.take();
    let left = beside(left, &right.ty, call.context)?;
    let right = beside(right, &left.ty, call.context)?;
    call.args = vec![left, right];
    Ok(())
}

/// Values of different families have none.
pub fn common_type(left: &HiveType, right: &HiveType) -> Option<HiveType> {
    use HiveType as T;
    match (left, right) {
        _ if left == right => Some(left.clone()),
        (T::Void, other) | (other, T::Void) => Some(other.clone()),
        (T::Array(left), T::Array(right)) => common_type(left, right).map(T::array),
        (T::Reference(_), _) if right.is_oid() || right.is_integer() => Some(left.clone()),
        (_, T::Reference(_)) if left.is_integer() => Some(right.clone()),
        (vector, array @ T::Array(_)) | (array @ T::Array(_), vector) if vector.is_vector() => {
            common_type(&vector.vector_as_array(), array)
        }
        (T::Struct(left), T::Struct(right)) if left.len() == right.len() => {
            let field = |(left, right): (&StructField, &StructField)| {
                Some(StructField::new(&left.name, common_type(&left.ty, &right.ty)?))
            };
            left.iter().zip(right.iter()).map(field).collect::<Option<_>>().map(T::Struct)
        }
        (T::Decimal { .. }, _) | (_, T::Decimal { .. })
            if let Some((left, right)) = decimal_shape(left).zip(decimal_shape(right)) =>
        {
            let whole_digits = (left.0 - left.1).max(right.0 - right.1);
            Some(crate::scalar::fitting_decimal(whole_digits, left.1.max(right.1), skep_common::Dialect::Postgres))
        }
        _ if left.is_interval() && right.is_interval() => Some(T::Interval),
        _ if left.is_text() && right.is_text() => Some(T::String),
        _ => crate::common_type(left, right, Unify::SetOperation),
    }
}

/// Casts all the values to their common type. `what` names them in an error.
pub fn unify(what: &str, values: Vec<Typed>, context: &FunctionContext) -> Result<(Vec<Typed>, HiveType)> {
    let common = |values: &mut dyn Iterator<Item = &Typed>| {
        let mut common = HiveType::Void;
        for value in values {
            common = common_type(&common, &value.ty).ok_or_else(|| {
                let message =
                    format!("{what} types {} and {} cannot be matched", type_name(&common), type_name(&value.ty));
                Error::new(SqlState::DATATYPE_MISMATCH, message).with_hint("Cast them to one type.")
            })?;
        }
        Ok::<_, Error>(common)
    };
    let known = common(&mut values.iter().filter(|value| !is_untyped(value)))?;
    let values: Vec<_> = values.into_iter().map(|value| beside(value, &known, context)).try_collect()?;
    let ty = common(&mut values.iter())?;
    Ok((values.into_iter().map(|value| cast(value, &ty, context)).try_collect()?, ty))
}

/// Makes the call's arguments one type.
pub fn unify_arguments(call: &mut Call) -> Result<HiveType> {
    let ty;
    (call.args, ty) = unify(&call.name.to_uppercase(), std::mem::take(&mut call.args), call.context)?;
    Ok(ty)
}

/// A value as the condition of a WHERE, ON, HAVING or WHEN.
pub fn condition(value: Typed, context: &FunctionContext) -> Result<Typed> {
    let value = beside(value, &HiveType::Boolean, context)?;
    if value.ty == HiveType::Boolean {
        return Ok(value);
    }
    Err(Error::new(SqlState::DATATYPE_MISMATCH, format!("a condition must be boolean, not {}", type_name(&value.ty))))
}

pub fn no_such_operator(left: &HiveType, operator: &str, right: &HiveType) -> Error {
    let message = format!("operator does not exist: {} {operator} {}", type_name(left), type_name(right));
    Error::new(SqlState::UNDEFINED_FUNCTION, message).with_hint("Cast one side to the type of the other.")
}

/// The error for a call whose arguments have the wrong types.
pub fn no_such_function(call: &Call) -> Error {
    if let [left, right] = &call.args[..]
        && !call.name.contains(char::is_alphabetic)
    {
        return no_such_operator(&left.ty, &call.name, &right.ty);
    }
    let types = call.args.iter().map(|argument| type_name(&argument.ty)).join(", ");
    Error::new(SqlState::UNDEFINED_FUNCTION, format!("function {}({types}) does not exist", call.name))
        .with_hint("Cast the arguments to the types that it takes.")
}
