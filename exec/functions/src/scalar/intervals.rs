//! Intervals, and the arithmetic operators on dates and times.

use datafusion_common::ScalarValue;
use skep_common::{Error, HiveType, Result, SqlState};
use skep_values::calendar::{self, DAY, HOUR, MINUTE, SECOND};
use skep_values::decimal;
use skep_values::postgres::Interval;

use super::arithmetic::{Operation, no_such_operator};
use crate::binding::{BigInt, Call, Date, Double, Timestamp, Unscaled};
use crate::{Binder, FunctionContext, Typed, cast};

#[derive(Clone, Copy)]
enum Unit {
    Months(i64),
    Nanos(i128),
}

impl Unit {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "year" => Self::Months(12),
            "month" => Self::Months(1),
            "week" => Self::Nanos(7 * DAY),
            "day" => Self::Nanos(DAY),
            "hour" => Self::Nanos(HOUR),
            "minute" => Self::Nanos(MINUTE),
            "second" => Self::Nanos(SECOND),
            _ => return None,
        })
    }
}

/// `INTERVAL (amount) unit`.
pub fn interval(amount: Typed, unit: &str, context: &FunctionContext) -> Result<Typed> {
    let name = format!("{unit}s");
    let mut call = Call::new(Binder::Interval(unit.to_owned()), name, vec![amount], context);
    match Unit::named(unit) {
        Some(Unit::Months(months)) => call
            .returning(HiveType::IntervalYearMonth)
            .map(BigInt, move |amount| i32::try_from(amount.checked_mul(months)?).ok()),
        Some(Unit::Nanos(nanos)) => {
            call.coerce(0, "a number", |ty| ty.is_numeric() || ty.is_text(), &HiveType::decimal(38, 9))?;
            call.returning(HiveType::IntervalDayTime).map(Unscaled, move |amount| times_unit(amount, nanos))
        }
        None => Err(Error::new(SqlState::INVALID_DATETIME_FORMAT, format!("\"{unit}\" is not a unit of time"))),
    }
}

/// `amount` has nine decimals.
fn times_unit(amount: i128, unit: i128) -> Option<i128> {
    calendar::checked_nanos(amount.checked_mul(unit)? / SECOND)
}

/// PostgreSQL's form of an interval, such as `1 day 2 hours`. It is one of Hive's two kinds if it can be.
pub fn interval_text(text: &str) -> Result<Typed> {
    let interval: Interval = text.parse()?;
    Ok(match (interval.months(), interval.days(), interval.micros()) {
        (0, ..) => Typed::nanoseconds(interval.length() * 1000, HiveType::IntervalDayTime),
        (months, 0, 0) => Typed::literal(ScalarValue::Int32(Some(months)), HiveType::IntervalYearMonth),
        _ => Typed::literal(ScalarValue::Decimal128(Some(interval.pack()), 38, 0), HiveType::Interval),
    })
}

pub fn arithmetic(mut call: Call, operation: Operation) -> Result<Typed> {
    use HiveType::{IntervalDayTime as DayTime, IntervalYearMonth as YearMonth};
    let refusal = no_such_operator(&call);
    let rank = |ty: &HiveType| (ty.is_datetime(), ty.is_interval());
    if matches!(operation, Operation::Add | Operation::Multiply) && rank(call.ty(0)) < rank(call.ty(1)) {
        call.args.swap(0, 1);
    }
    let (left, right) = (call.ty(0).clone(), call.ty(1).clone());
    let sign = match operation {
        Operation::Add => 1,
        Operation::Subtract => -1,
        Operation::Multiply | Operation::Divide if left.is_interval() && right.is_numeric() => {
            return scale(call, operation);
        }
        _ => return Err(refusal),
    };
    let shift = move |(start, distance): (i128, i128)| calendar::checked_nanos(start + i128::from(sign) * distance);
    match (&left, &right) {
        (HiveType::Void, ty) | (ty, HiveType::Void) => Ok(Typed::null(ty.clone())),
        (HiveType::Date, days) if days.is_integer() => call.map((Date, BigInt), move |(date, days)| {
            calendar::checked_days(days.checked_mul(sign)?.checked_add(calendar::days(date).into())?)
                .map(calendar::date)
        }),
        (_, YearMonth) if left.is_datetime() => {
            let context = call.context;
            call.args[1].ty = HiveType::Int;
            let moved =
                call.map((Timestamp, BigInt), move |(start, months)| calendar::add_months(start, sign * months))?;
            cast(moved, &left, context)
        }
        (HiveType::Date, DayTime) => {
            call.cast(0, &HiveType::Timestamp)?;
            call.map((Unscaled, Unscaled), shift)
        }
        (HiveType::Timestamp | HiveType::TimestampLocalTz | DayTime, DayTime) => {
            call.returning(left).map((Unscaled, Unscaled), shift)
        }
        (YearMonth, YearMonth) => {
            for months in call.args.iter_mut() {
                months.ty = HiveType::Int;
            }
            call.returning(YearMonth)
                .map((BigInt, BigInt), move |(left, right)| i32::try_from(left + sign * right).ok())
        }
        _ if left.is_datetime() && right.is_datetime() && sign < 0 => {
            let common = left.max(right).max(HiveType::Timestamp);
            call.cast(0, &common)?;
            call.cast(1, &common)?;
            call.returning(DayTime).map((Unscaled, Unscaled), shift)
        }
        _ => Err(refusal),
    }
}

/// An interval times, or divided by, a number.
fn scale(mut call: Call, operation: Operation) -> Result<Typed> {
    let ty = call.ty(0).clone();
    let divides = operation == Operation::Divide;
    if ty == HiveType::IntervalYearMonth {
        call.args[0].ty = HiveType::Int;
        return call.returning(ty).map((Double, Double), move |(months, number)| {
            num_traits::cast::<f64, i32>(if divides { months / number } else { months * number })
        });
    }
    call.cast(1, &HiveType::decimal(38, 9))?;
    call.returning(ty).map((Unscaled, Unscaled), move |(nanos, number)| {
        if divides {
            calendar::checked_nanos(decimal::divide_shifted(nanos, 9, number)?)
        } else {
            times_unit(number, nanos)
        }
    })
}
