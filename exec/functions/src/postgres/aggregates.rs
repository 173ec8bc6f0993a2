//! The aggregates that reduce their values to one. Most are expressions over Hive's.

use arrow::datatypes::Int64Type;
use skep_common::{HiveType, Result, TextKind};

use super::cast;
use super::coercion::{beside, condition, no_such_function};
use crate::aggregate::{Reduce, exact_average, exact_sum};
use crate::binding::{BigInt, Call};
use crate::coercion::decimal_shape;
use crate::registry::functions;
use crate::{AggregateOptions, Typed};

functions! { Aggregate "Aggregates";
    /// The sum: a bigint of smaller integers, a numeric of bigints and numerics, or an interval. Overflow is an error.
    "sum(value)", "sum(x::bigint) / 8" => "1.5000000000000000", sum;
    /// The mean: a numeric of integers and numerics, a double, or an interval.
    "avg(value)", "avg(x)" => "3.0000000000000000", average;
    /// The least value. `jsonb` has none.
    "min(value)", "min(x)" => "1", extreme;
    /// The greatest value.
    "max(value)", "max(x)" => "7", extreme;
    /// The variance of a sample.
    "variance(number)", "round(variance(x)::numeric, 2)" => "7.33", |call| of_hive(call, "var_samp");
    /// The standard deviation of a sample.
    "stddev_samp(number)" | "stddev", "round(stddev(x), 2)" => "2.71", |call| deviation(call, "stddev_samp");
    /// The standard deviation of a population.
    "stddev_pop(number)", "round(stddev_pop(x), 2)" => "2.35", |call| deviation(call, "stddev_pop");
    /// Whether every value is true.
    "every(condition)", "every(x < y)" => "true", |mut call| {
        call.args[0] = condition(call.args[0].clone(), call.context)?;
        of_hive(call, "min")
    };
    /// The bits that all values have.
    "bit_and(n)", "bit_and(y)" => "0", |call| bits(call, |left, right| left & right);
    /// The bits that any value has.
    "bit_or(n)", "bit_or(x)" => "7", |call| bits(call, |left, right| left | right);
    /// The bits that an odd number of values have.
    "bit_xor(n)", "bit_xor(x)" => "6", |call| bits(call, |left, right| left ^ right);
}

/// Hive's aggregate of the same arguments.
fn of_hive(call: Call, name: &str) -> Result<Typed> {
    crate::aggregate(name, call.args, AggregateOptions::default(), call.context)
}

fn extreme(call: Call) -> Result<Typed> {
    if *call.ty(0) == HiveType::Checked(TextKind::Jsonb) {
        return Err(no_such_function(&call));
    }
    crate::aggregate(&call.name, call.args, AggregateOptions::default(), call.context)
}

/// The digits that Hive's sum adds to a decimal's. It cannot overflow if there is room for them.
const SUM_DIGITS: u8 = 10;

fn summed_type(call: &mut Call) -> Result<HiveType> {
    call.args[0] = beside(call.args[0].clone(), &HiveType::Double, call.context)?;
    if call.ty(0).is_interval() {
        call.cast(0, &HiveType::Interval)?;
    } else if !call.ty(0).is_numeric() {
        return Err(no_such_function(call));
    }
    Ok(call.ty(0).clone())
}

fn sum(mut call: Call) -> Result<Typed> {
    let context = call.context;
    match summed_type(&mut call)? {
        HiveType::BigInt => exact_sum(call, HiveType::decimal(19 + SUM_DIGITS, 0)),
        HiveType::Decimal { precision, scale } if precision + SUM_DIGITS > HiveType::MAX_PRECISION => {
            exact_sum(call, HiveType::decimal(HiveType::MAX_PRECISION, scale))
        }
        HiveType::Interval => exact_sum(call, HiveType::Interval),
        HiveType::Float => cast(of_hive(call, "sum")?, &HiveType::Float, context),
        _ => of_hive(call, "sum"),
    }
}

fn average(mut call: Call) -> Result<Typed> {
    let (ty, context) = (summed_type(&mut call)?, call.context);
    if ty == HiveType::Interval {
        let total = |name| crate::aggregate(name, call.args.clone(), AggregateOptions::default(), context);
        return super::call("/", [total("pg_catalog.sum")?, total("count")?], context);
    }
    match decimal_shape(&ty) {
        Some((_, scale)) => {
            if ty < HiveType::Int {
                call.cast(0, &HiveType::Int)?;
            }
            exact_average(call, scale, scale.max(crate::scalar::QUOTIENT_SCALE))
        }
        None => of_hive(call, "avg"),
    }
}

/// It is worked out in doubles, but is a numeric unless its values are floats.
fn deviation(mut call: Call, name: &str) -> Result<Typed> {
    let (ty, context) = (summed_type(&mut call)?, call.context);
    let deviation = of_hive(call, name)?;
    if ty.is_floating() { Ok(deviation) } else { cast(deviation, &HiveType::BARE_NUMERIC, context) }
}

fn bits(mut call: Call, combine: fn(i64, i64) -> i64) -> Result<Typed> {
    let (ty, context) = (call.ty(0).clone(), call.context);
    if !ty.is_integer() {
        return Err(no_such_function(&call));
    }
    call.bind_from(0, BigInt)?;
    crate::cast(Reduce::<Int64Type, _>::call(call, combine)?, &ty, context)
}
