//! The arithmetic operators on dates, timestamps, times and intervals.

use skep_common::{HiveType, Result, TextKind};
use skep_values::postgres::datetime::checked_date;
use skep_values::postgres::{Interval, division_by_zero};

use super::cast;
use super::coercion::{beside, is_untyped, no_such_function};
use crate::Typed;
use crate::binding::{Call, DayCount, Days, Double, Int, Nanos, Span, Unscaled};
use crate::scalar::Operation;

pub const TIME: HiveType = HiveType::Checked(TextKind::Time);

pub fn is_temporal(ty: &HiveType) -> bool {
    ty.is_datetime() || ty.is_interval() || *ty == TIME
}

pub fn bind(mut call: Call, operation: Operation) -> Result<Typed> {
    let (refusal, context) = (no_such_function(&call), call.context);
    let rank = |ty: &HiveType| (ty.is_datetime(), *ty == TIME, ty.is_interval());
    if matches!(operation, Operation::Add | Operation::Multiply) && rank(call.ty(0)) < rank(call.ty(1)) {
        call.args.swap(0, 1);
    }
    type_operands(&mut call, operation)?;
    let (left, right) = (call.ty(0).clone(), call.ty(1).clone());
    let signed = move |interval: Interval| if operation == Operation::Add { Ok(interval) } else { interval.negated() };
    let is_span = |ty: &HiveType| ty.is_interval() || *ty == TIME;
    match operation {
        Operation::Multiply if left.is_interval() && right.is_numeric() => {
            call.map((Span, Double), |(interval, factor)| interval.scaled(|field| field * factor))
        }
        Operation::Divide if left.is_interval() && right.is_numeric() => {
            call.map((Span, Double), |(interval, divisor)| {
                if divisor == 0.0 { Err(division_by_zero()) } else { interval.scaled(|field| field / divisor) }
            })
        }
        Operation::Multiply | Operation::Divide | Operation::Remainder | Operation::PositiveRemainder => Err(refusal),
        _ if left == HiveType::Date && right.is_integer() => {
            let sign = if operation == Operation::Add { 1 } else { -1 };
            call.map((Days, Int), move |(date, days)| checked_date(date + sign * days).map(DayCount))
        }
        _ if left == HiveType::TimestampLocalTz && is_span(&right) => {
            let zone = context.zone;
            call.returning(left)
                .map((Unscaled, Span), move |(start, interval)| signed(interval)?.after_instant(start, zone))
        }
        _ if left.is_datetime() && is_span(&right) => {
            call.map((Nanos, Span), move |(start, interval)| signed(interval)?.after(start))
        }
        _ if is_span(&left) && right.is_interval()
            || operation == Operation::Subtract && left == TIME && right == TIME =>
        {
            let sum = call.map((Span, Span), move |(left, right)| left.plus(signed(right)?))?;
            if left == TIME && right != TIME { cast(sum, &TIME, context) } else { Ok(sum) }
        }
        Operation::Subtract if left == HiveType::Date && right == HiveType::Date => {
            call.map((Days, Days), |(end, start)| (end - start) as i32)
        }
        Operation::Subtract if left.is_datetime() && right.is_datetime() => {
            let common = left.max(right);
            call.cast(0, &common)?;
            call.cast(1, &common)?;
            call.map((Unscaled, Unscaled), |(end, start)| Interval::of_nanos(end - start))
        }
        _ => Err(refusal),
    }
}

/// A text constant is a number to multiply by, an interval to add, or the other side's type to subtract.
fn type_operands(call: &mut Call, operation: Operation) -> Result<()> {
    let Some(untyped) = call.args.iter().position(is_untyped) else { return Ok(()) };
    let typed_as = |ty: &HiveType| beside(call.args[untyped].clone(), ty, call.context);
    call.args[untyped] = match operation {
        Operation::Add => typed_as(&HiveType::Interval)?,
        Operation::Subtract => {
            typed_as(call.ty(1 - untyped)).or_else(|error| typed_as(&HiveType::Interval).map_err(|_| error))?
        }
        _ => typed_as(&HiveType::Double)?,
    };
    Ok(())
}
