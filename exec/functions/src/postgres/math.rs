//! Rounding, and mathematical functions. An argument outside a function's domain is an error.

use skep_common::{Dialect, Error, HiveType, Result, SqlState};
use skep_values::decimal::{rescale, within};
use skep_values::postgres::out_of_range;

use super::coercion::{beside, no_such_function, unify_arguments};
use super::{as_hive, cast};
use crate::Typed;
use crate::binding::{BigInt, Call, Double, Int, Unscaled};
use crate::coercion::decimal_shape;
use crate::registry::functions;
use crate::scalar::{RoundingMode, fitting_decimal};

functions! { Scalar "Mathematics";
    /// The number rounded to `places` decimals. A numeric's halves go away from zero, and a double's to the even neighbour.
    "round(number[, places])", "round(2.5::float8) || ' ' || round(2.5)" => "2 3", |call| round(call, RoundingMode::HalfUp, f64::round_ties_even);
    /// The number cut to `places` decimals.
    "trunc(number[, places])", "trunc(-2.75, 1)" => "-2.7", |call| round(call, RoundingMode::TowardZero, f64::trunc);
    /// The greatest whole number that is not more, as a numeric or a double.
    "floor(number)", "floor(2.5::float8) / 4" => "0.5", |call| round(call, RoundingMode::Floor, f64::floor);
    /// The least whole number that is not less.
    "ceil(number)" | "ceiling", "ceil(-1.2)" => "-1", |call| round(call, RoundingMode::Ceiling, f64::ceil);
    /// The number without its sign, also written `@ number`.
    "abs(number)", "@ -3" => "3", abs;
    /// -1, 0 or 1.
    "sign(number)", "sign(-8.4)" => "-1", |call| match call.ty(0) {
        HiveType::Decimal { .. } => call.returning(HiveType::decimal(1, 0)).map(Unscaled, i128::signum),
        _ => as_hive(call),
    };
    /// `base ^ exponent`.
    "power(base, exponent)" | "pow" | "^", "2 ^ 10" => "1024", |call| inexact(call, |call| call.map((Double, Double), power));
    /// The square root, also written `|/ number`.
    "sqrt(number)", "sqrt(6.25)" => "2.5", |call| inexact(call, |call| call.map(Double, square_root));
    /// e to that power.
    "exp(number)", "exp(0)" => "1", |call| inexact(call, |call| call.map(Double, |value| finite(value.exp(), value)));
    /// The natural logarithm.
    "ln(number)", "ln(1)" => "0", |call| inexact(call, |call| call.map(Double, |value| logarithm(value, f64::ln)));
    /// The logarithm to the base 10, or that of `b` to the base `a`.
    "log(a[, b])" | "log10", "log(100)" => "2", log;
    /// The angle whose sine it is.
    "asin(number)", "asin(0)" => "0", |call| partial(call, libm::asin);
    /// The angle whose cosine it is.
    "acos(number)", "acos(1)" => "0", |call| partial(call, libm::acos);
    /// The angle of the point (x, y).
    "atan2(y, x)", "atan2(0, 1)" => "0", |call| call.map((Double, Double), |(y, x)| libm::atan2(y, x));
    /// The cotangent.
    "cot(radians)", "round(cot(0.5)::numeric, 2)" => "1.83", |call| partial(call, |radians| 1.0 / libm::tan(radians));
    /// The sine of an angle in degrees.
    "sind(degrees)", "sind(30)" => "0.5", |call| partial(call, |degrees| tidied(libm::sin((degrees % 360.0).to_radians())));
    /// The cosine of an angle in degrees.
    "cosd(degrees)", "cosd(90)" => "0", |call| partial(call, |degrees| tidied(libm::cos((degrees % 360.0).to_radians())));
    /// The tangent of an angle in degrees.
    "tand(degrees)", "tand(45)" => "1", |call| partial(call, |degrees| {
        let radians = (degrees % 360.0).to_radians();
        tidied(tidied(libm::sin(radians)) / tidied(libm::cos(radians)))
    });
    /// `asin` in degrees.
    "asind(number)", "asind(0.5)" => "30", |call| partial(call, |value| tidied(libm::asin(value).to_degrees()));
    /// `acos` in degrees.
    "acosd(number)", "acosd(0.5)" => "60", |call| partial(call, |value| tidied(libm::acos(value).to_degrees()));
    /// `atan` in degrees.
    "atand(number)", "atand(1)" => "45", |call| partial(call, |value| tidied(libm::atan(value).to_degrees()));
    /// `atan2` in degrees.
    "atan2d(y, x)", "atan2d(1, 0)" => "90", |call| call.map((Double, Double), |(y, x)| tidied(libm::atan2(y, x).to_degrees()));
    /// The inverse of `sinh`.
    "asinh(number)", "asinh(0)" => "0", |call| partial(call, libm::asinh);
    /// The inverse of `cosh`.
    "acosh(number)", "acosh(1)" => "0", |call| partial(call, libm::acosh);
    /// The inverse of `tanh`.
    "atanh(number)", "atanh(0)" => "0", |call| partial(call, libm::atanh);
    /// The greatest common divisor of two integers.
    "gcd(a, b)", "gcd(12, 18)" => "6", |call| of_integers(call, gcd);
    /// The least common multiple of two integers.
    "lcm(a, b)", "lcm(4, 6)" => "12", |call| of_integers(call, |a, b| (a * b).checked_div(gcd(a, b)).unwrap_or(0));
    /// The product of the integers up to `n`, as a numeric.
    "factorial(n)", "factorial(21)" => "51090942171709440000", |call| call.returning(WIDEST).map(BigInt, factorial);
    /// The decimals that a numeric needs.
    "min_scale(number)", "min_scale(8.4100)" => "2", |call| match decimal_shape(call.ty(0)) {
        Some((precision, scale)) => {
            let mut call = call;
            call.cast(0, &HiveType::decimal(precision, scale))?;
            call.map(Unscaled, move |value| i32::from(skep_values::decimal::trim_zeros(value, scale).1))
        }
        None => Err(no_such_function(&call)),
    };
    /// The numeric without the zeros that end its fraction.
    "trim_scale(number)", "trim_scale(8.4100)" => "8.41", |mut call| cast(call.args.remove(0), &HiveType::BARE_NUMERIC, call.context);
}

const WIDEST: HiveType = HiveType::Decimal { precision: HiveType::MAX_PRECISION, scale: 0 };

/// Makes the first argument a number.
fn number(call: &mut Call, if_untyped: &HiveType) -> Result<()> {
    call.args[0] = beside(call.args[0].clone(), if_untyped, call.context)?;
    if call.ty(0).is_numeric() { Ok(()) } else { Err(no_such_function(call)) }
}

fn round(mut call: Call, mode: RoundingMode, of_double: fn(f64) -> f64) -> Result<Typed> {
    let has_places = call.args.len() > 1;
    number(&mut call, if has_places { &HiveType::BARE_NUMERIC } else { &HiveType::Double })?;
    let (precision, scale) = match decimal_shape(call.ty(0)) {
        Some(shape) if has_places || !call.ty(0).is_integer() => shape,
        None if has_places => return as_hive(call),
        _ => return call.map(Double, of_double),
    };
    call.cast(0, &HiveType::decimal(precision, scale))?;
    let call = call.or(1, 0);
    let decimals = call.args[1].constant_integer().map_or(scale, |places| places.clamp(0, 38) as u8);
    // Rounding to hundreds may carry into a digit that the number lacks, but only into one.
    let ty = fitting_decimal(precision - scale + 1, decimals, Dialect::Postgres);
    let (new_precision, new_scale) = decimal_shape(&ty).unwrap_or((precision, scale));
    call.returning(ty.clone()).map((Unscaled, Int), move |(value, places)| {
        let rounded = mode.clear(value, i64::from(scale) - places).and_then(|it| rescale(it, scale, new_scale));
        rounded.and_then(|rounded| within(rounded, new_precision)).ok_or_else(|| out_of_range(&ty))
    })
}

fn abs(mut call: Call) -> Result<Typed> {
    number(&mut call, &HiveType::Double)?;
    let (ty, context) = (call.ty(0).clone(), call.context);
    let magnitude = if ty.is_integer() {
        call.map(BigInt, |value| value.checked_abs().ok_or_else(|| out_of_range(&HiveType::BigInt)))?
    } else {
        as_hive(call)?
    };
    cast(magnitude, &ty, context)
}

/// Works in doubles. The result is a numeric, of 15 significant digits, if the arguments are numerics.
fn inexact(call: Call, in_doubles: impl FnOnce(Call) -> Result<Typed>) -> Result<Typed> {
    let has = |test: fn(&HiveType) -> bool| call.args.iter().any(|argument| test(&argument.ty));
    let is_numeric = has(|ty| matches!(ty, HiveType::Decimal { .. })) && !has(HiveType::is_floating);
    let context = call.context;
    let result = in_doubles(call)?;
    if is_numeric { cast(result, &HiveType::BARE_NUMERIC, context) } else { Ok(result) }
}

fn finite(result: f64, argument: f64) -> Result<f64> {
    if result.is_infinite() && argument.is_finite() { Err(out_of_range(&HiveType::Double)) } else { Ok(result) }
}

fn power((base, exponent): (f64, f64)) -> Result<f64> {
    let undefined = |message| Err(Error::new(SqlState::INVALID_ARGUMENT_FOR_POWER_FUNCTION, message));
    if base == 0.0 && exponent < 0.0 {
        return undefined("zero raised to a negative power is undefined");
    }
    if base < 0.0 && exponent.is_finite() && exponent.fract() != 0.0 {
        return undefined("a negative number raised to a non-integer power yields a complex result");
    }
    finite(base.powf(exponent), base.abs().max(exponent.abs()))
}

fn square_root(value: f64) -> Result<f64> {
    if value < 0.0 {
        let message = "cannot take square root of a negative number";
        return Err(Error::new(SqlState::INVALID_ARGUMENT_FOR_POWER_FUNCTION, message));
    }
    Ok(value.sqrt())
}

fn logarithm(value: f64, function: fn(f64) -> f64) -> Result<f64> {
    if value <= 0.0 {
        let what = if value == 0.0 { "zero" } else { "a negative number" };
        return Err(Error::new(SqlState::INVALID_ARGUMENT_FOR_LOGARITHM, format!("cannot take logarithm of {what}")));
    }
    Ok(function(value))
}

fn log(call: Call) -> Result<Typed> {
    if call.args.len() == 1 {
        return inexact(call, |call| call.map(Double, |value| logarithm(value, f64::log10)));
    }
    let context = call.context;
    let in_doubles = call.map((Double, Double), |(base, value)| {
        let (divisor, dividend) = (logarithm(base, f64::ln)?, logarithm(value, f64::ln)?);
        if divisor == 0.0 { Err(skep_values::postgres::division_by_zero()) } else { Ok(dividend / divisor) }
    })?;
    cast(in_doubles, &HiveType::BARE_NUMERIC, context)
}

/// A function that gives NaN outside its domain.
fn partial(call: Call, function: fn(f64) -> f64) -> Result<Typed> {
    call.map(Double, move |value| match function(value) {
        result if result.is_nan() && !value.is_nan() => {
            Err(Error::new(SqlState::NUMERIC_VALUE_OUT_OF_RANGE, "input is out of range"))
        }
        result => Ok(result),
    })
}

/// Makes the results at the familiar angles exact, which going through radians spoils.
fn tidied(value: f64) -> f64 {
    let halves = (value * 2.0).round();
    if (value * 2.0 - halves).abs() < 1e-15 * halves.abs().max(1.0) { halves / 2.0 + 0.0 } else { value }
}

fn of_integers(mut call: Call, function: fn(u128, u128) -> u128) -> Result<Typed> {
    let (ty, context) = (unify_arguments(&mut call)?.max(HiveType::Int), call.context);
    if !ty.is_integer() {
        return Err(no_such_function(&call));
    }
    let result = call.map((BigInt, BigInt), move |(a, b)| {
        i64::try_from(function(a.unsigned_abs().into(), b.unsigned_abs().into()))
            .map_err(|_| out_of_range(&HiveType::BigInt))
    })?;
    cast(result, &ty, context)
}

fn gcd(a: u128, b: u128) -> u128 {
    if b == 0 { a } else { gcd(b, a % b) }
}

fn factorial(n: i64) -> Result<i128> {
    let product = (1..=i128::from(n)).try_fold(1, i128::checked_mul).filter(|_| n >= 0);
    product.and_then(|product| within(product, HiveType::MAX_PRECISION)).ok_or_else(|| out_of_range(&WIDEST))
}
