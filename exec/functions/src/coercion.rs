//! Hive's rules for bringing two values to one type.

use std::sync::Arc;

use skep_common::{Error, HiveType, Notice, Result, SqlState, StructField};

use crate::nested_keys::{keys_against, needs_keys};
use crate::{FunctionContext, Grid, Typed, cast, normalize_key};

/// Why two types must become one. Hive has different rules for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unify {
    /// Comparisons, IN, `greatest` and `least`.
    Comparison,
    /// CASE, `if`, `coalesce`, and the members of `array` and `map`.
    Branches,
    /// UNION, INTERSECT and EXCEPT.
    SetOperation,
}

pub fn common_type(left: &HiveType, right: &HiveType, purpose: Unify) -> Option<HiveType> {
    use HiveType as T;
    // The variants are declared in order of rank: numbers, then text, then dates.
    let (lower, higher) = if left <= right { (left, right) } else { (right, left) };
    let both = |left: &Arc<T>, right: &Arc<T>| common_type(left, right, purpose);
    Some(match (lower, higher) {
        _ if left == right => left.clone(),
        (T::Void, other) => other.clone(),
        (T::Float | T::Double, T::Decimal { .. }) => lower.clone(),
        (_, T::Decimal { .. }) if lower.is_numeric() => common_decimal(decimal_shape(lower)?, decimal_shape(higher)?),
        _ if lower.is_numeric() && higher.is_numeric() => higher.clone(),
        (T::Char(_), T::Char(_)) | (T::Varchar(_), T::Varchar(_)) => higher.clone(),
        _ if higher.is_oid() && (lower.is_oid() || lower.is_integer()) => T::Oid,
        _ if lower.is_text() && higher.is_text() => T::String,
        _ if lower.is_datetime() && higher.is_datetime() => higher.clone(),
        (T::Array(left), T::Array(right)) => T::array(both(left, right)?),
        (T::Map(left_key, left), T::Map(right_key, right)) => T::map(both(left_key, right_key)?, both(left, right)?),
        (T::Struct(_), T::Struct(_)) => common_struct(left, right, purpose)?,
        _ if !higher.is_primitive() => return None,
        _ => match purpose {
            Unify::Comparison if lower.is_text() && (higher.is_datetime() || higher.is_interval()) => higher.clone(),
            Unify::Comparison if lower.is_text() && *higher == T::Binary => T::Binary,
            Unify::Comparison if lower.is_numeric() && *higher == T::Date => T::String,
            Unify::Comparison if *higher == T::Binary || *higher == T::Date || higher.is_interval() => return None,
            Unify::Comparison => T::Double,
            Unify::Branches if lower.is_numeric() && higher.is_text() => higher.clone(),
            Unify::Branches if lower.is_text() && higher.is_datetime() => lower.clone(),
            Unify::Branches | Unify::SetOperation => return None,
        },
    })
}

fn common_struct(left: &HiveType, right: &HiveType, purpose: Unify) -> Option<HiveType> {
    let (HiveType::Struct(left), HiveType::Struct(right)) = (left, right) else { return None };
    let fields = left.iter().zip(right.iter()).map(|(left, right)| {
        let names_agree = purpose == Unify::Comparison || left.name.eq_ignore_ascii_case(&right.name);
        Some(StructField::new(&left.name, common_type(&left.ty, &right.ty, purpose).filter(|_| names_agree)?))
    });
    fields.collect::<Option<_>>().filter(|_| left.len() == right.len()).map(HiveType::Struct)
}

/// The precision and scale of a decimal, or of the decimal that holds an integer type.
pub(crate) fn decimal_shape(ty: &HiveType) -> Option<(u8, u8)> {
    match *ty {
        HiveType::TinyInt => Some((3, 0)),
        HiveType::SmallInt => Some((5, 0)),
        HiveType::Int => Some((10, 0)),
        HiveType::BigInt => Some((19, 0)),
        HiveType::Decimal { precision, scale } => Some((precision, scale)),
        _ => None,
    }
}

fn common_decimal((left_precision, left_scale): (u8, u8), (right_precision, right_scale): (u8, u8)) -> HiveType {
    let whole_digits = (left_precision - left_scale).max(right_precision - right_scale);
    let scale = left_scale.max(right_scale).min(HiveType::MAX_PRECISION - whole_digits);
    HiveType::decimal(whole_digits + scale, scale)
}

/// Casts all the values to their common type. `what` names them in an error.
pub(crate) fn unify(
    what: &str,
    values: Vec<Typed>,
    purpose: Unify,
    context: &FunctionContext,
) -> Result<(Vec<Typed>, HiveType)> {
    let ty = values.iter().try_fold(HiveType::Void, |common, value| {
        common_type(&common, &value.ty, purpose).ok_or_else(|| {
            Error::new(SqlState::DATATYPE_MISMATCH, format!("{what} cannot mix {common} and {}", value.ty))
                .with_hint("Cast them to one type.")
        })
    })?;
    Ok((values.into_iter().map(|value| cast(value, &ty, context)).collect::<Result<_>>()?, ty))
}

/// Gives the operands of a comparison one Arrow type. A column stays as it is wherever a constant can change instead.
pub fn comparable(left: Typed, right: Typed, context: &FunctionContext) -> Result<(Typed, Typed)> {
    let Some(common) = common_type(&left.ty, &right.ty, Unify::Comparison) else {
        return Err(Error::new(SqlState::DATATYPE_MISMATCH, format!("cannot compare {} with {}", left.ty, right.ty))
            .with_hint("Cast one side to the type of the other."));
    };
    let mixes = |test: fn(&HiveType, &HiveType) -> bool| test(&left.ty, &right.ty) || test(&right.ty, &left.ty);
    let is_lossy = mixes(|exact, other| *exact == HiveType::BigInt && *other == HiveType::Double);
    let is_unsafe_in_hive = is_lossy
        || mixes(|exact, other| matches!(exact, HiveType::BigInt | HiveType::Decimal { .. }) && other.is_text());
    if is_unsafe_in_hive && context.settings.session.strict_type_safety {
        let message = format!("comparing {} with {} is refused as unsafe", left.ty, right.ty);
        return Err(Error::new(SqlState::DATATYPE_MISMATCH, message)
            .with_hint("Cast one side, or SET hive.strict.checks.type.safety=false."));
    }
    if let Some(grid) = grid_to_compare_on(&left.ty, &right.ty, &common) {
        return on_grid(grid, left, right, context);
    }
    if let Some(grid) = grid_to_compare_on(&right.ty, &left.ty, &common) {
        return on_grid(grid, right, left, context).map(|(right, left)| (left, right));
    }
    if needs_keys(&left.ty, &right.ty) {
        let key = |value, other| normalize_key(keys_against(value, other, context));
        return Ok((key(left.clone(), &right.ty), key(right.clone(), &left.ty)));
    }
    if let Some(right) = constant_as(&right, &left, &common, context) {
        return Ok((left, right));
    }
    if let Some(left) = constant_as(&left, &right, &common, context) {
        return Ok((left, right));
    }
    if left.ty.is_text() && right.ty.is_text() {
        return Ok((left, right));
    }
    if is_lossy {
        let message = format!("comparing {} with {} converts both to double, which can lose digits", left.ty, right.ty);
        context.notices.push(Notice::warning(message).with_hint("Cast one side to the type of the other."));
    }
    // DataFusion has no comparison of two untyped NULLs.
    let common = if common == HiveType::Void { HiveType::Boolean } else { common };
    // DataFusion's comparisons take the two zeros as equal, but not inside a complex value.
    let operand =
        |value| cast(value, &common, context).map(|it| if common.is_primitive() { it } else { normalize_key(it) });
    Ok((operand(left)?, operand(right)?))
}

/// The values of `number`, if the common type would drop digits of what it is compared with.
pub(crate) fn grid_to_compare_on(number: &HiveType, other: &HiveType, common: &HiveType) -> Option<Grid> {
    let scale = |ty| decimal_shape(ty).map(|(_, scale)| scale);
    let is_cut = scale(common).is_some_and(|common| scale(other) > Some(common));
    Grid::of(number).filter(|_| other.is_text() || is_cut)
}

fn on_grid(grid: Grid, number: Typed, other: Typed, context: &FunctionContext) -> Result<(Typed, Typed)> {
    let point = other.constant_text().and_then(|text| grid.point_spelled_by(text, context));
    match point.map(|point| cast(point, &number.ty, context)).transpose()?.filter(|point| !point.is_null()) {
        Some(point) => Ok((number, point)),
        None => Ok((grid.key_of_point(number, context)?, grid.key(other))),
    }
}

/// A constant in the type of the operand that it is compared with, if that changes no answer.
fn constant_as(constant: &Typed, other: &Typed, common: &HiveType, context: &FunctionContext) -> Option<Typed> {
    constant.constant()?;
    let convert = |value: &Typed, to: &HiveType| cast(value.clone(), to, context).ok();
    match (&other.ty, constant.constant_text()) {
        (HiveType::Char(_), Some(text)) => return Some(text.trim_end_matches(' ').into()),
        (HiveType::Float, Some(_)) => return convert(constant, &other.ty),
        (HiveType::Boolean, Some("true" | "TRUE" | "t")) => return Some(true.into()),
        (HiveType::Boolean, Some("false" | "FALSE" | "f")) => return Some(false.into()),
        _ => {}
    }
    let same_family = other.ty.is_numeric() && common.is_numeric() || other.ty.is_datetime() && common.is_datetime();
    if !same_family || other.constant().is_some() {
        return None;
    }
    let converted = convert(constant, &other.ty)?;
    (convert(&converted, common)? == convert(constant, common)?).then_some(converted)
}
