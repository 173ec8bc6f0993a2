//! Literals and intervals.

use datafusion_common::ScalarValue;
use skep_common::{Error, HiveType, Result, SqlState};
use skep_functions::{Typed, postgres, typed_literal};
use skep_syntax::ast::{IntervalUnit, Literal};

use crate::functions::Functions;

pub fn literal(literal: &Literal, functions: Functions) -> Result<Typed> {
    let context = functions.context;
    match literal {
        Literal::Null => Ok(Typed::null(HiveType::Void)),
        Literal::Boolean(value) => Ok((*value).into()),
        Literal::String(text, _) => Ok(text.as_str().into()),
        Literal::Typed(text, ty) if functions.is_postgres() => postgres::cast(text.as_str().into(), ty, context),
        // PostgreSQL keeps the zeros that end a fraction.
        Literal::Number(digits, HiveType::Decimal { .. })
            if functions.is_postgres()
                && let Some(number) = Typed::decimal_as_written(digits) =>
        {
            Ok(number)
        }
        Literal::Number(digits, HiveType::Decimal { .. }) if functions.is_postgres() && digits.contains(['e', 'E']) => {
            postgres::cast(digits.as_str().into(), &HiveType::Double, context)
        }
        Literal::Typed(text, ty) => typed_literal(text, ty, context),
        Literal::Number(digits, ty) => number(digits, ty).ok_or_else(|| {
            Error::new(SqlState::NUMERIC_VALUE_OUT_OF_RANGE, format!("{digits} is out of range for {ty}"))
        }),
    }
}

fn number(digits: &str, ty: &HiveType) -> Option<Typed> {
    match ty {
        HiveType::TinyInt => digits.parse::<i8>().ok().map(Typed::from),
        HiveType::SmallInt => digits.parse::<i16>().ok().map(Typed::from),
        HiveType::Int => digits.parse::<i32>().ok().map(Typed::from),
        HiveType::BigInt => digits.parse::<i64>().ok().map(Typed::from),
        HiveType::Double => digits.parse::<f64>().ok().map(Typed::from),
        _ => Typed::decimal_literal(digits),
    }
}

pub fn interval(amount: Typed, unit: IntervalUnit, functions: Functions) -> Result<Typed> {
    let context = functions.context;
    let from_text = |ty| match amount.constant_text() {
        Some(text) => typed_literal(text, &ty, context),
        None => functions.cast(amount.clone(), &ty),
    };
    let last_field = match unit {
        IntervalUnit::Year => "year",
        IntervalUnit::Month | IntervalUnit::YearToMonth => "month",
        IntervalUnit::Week => "week",
        IntervalUnit::Day => "day",
        IntervalUnit::Hour => "hour",
        IntervalUnit::Minute => "minute",
        IntervalUnit::Second | IntervalUnit::DayToSecond | IntervalUnit::InText => "second",
    };
    match unit {
        _ if functions.is_postgres() => postgres::call("interval_of", [amount, last_field.into()], context),
        IntervalUnit::YearToMonth => from_text(HiveType::IntervalYearMonth),
        IntervalUnit::DayToSecond => from_text(HiveType::IntervalDayTime),
        IntervalUnit::InText => skep_functions::interval_text(amount.constant_text().unwrap_or_default()),
        _ => skep_functions::interval(amount, last_field, context),
    }
}

/// The elements of a constant array. A NULL array compares as one NULL element does.
pub fn elements(array: &Typed) -> Result<Option<Vec<Typed>>> {
    match (array.constant(), &array.ty) {
        _ if array.is_null() => Ok(Some(vec![Typed::null(HiveType::Void)])),
        (Some(ScalarValue::List(list)), HiveType::Array(ty)) => {
            let values = list.value(0);
            (0..values.len()).map(|at| Typed::first_of(&values.slice(at, 1), (**ty).clone()).map(Some)).collect()
        }
        _ => Ok(None),
    }
}
