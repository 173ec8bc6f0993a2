//! Mathematical functions, and numbers in other bases.
//!
//! Angles go through `libm`, which gives the same digits on every system and, like Java, descends from fdlibm.

use std::f64::consts;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow::array::Float64Array;
use skep_common::{Error, HiveType, Result, SqlState};

use crate::binding::{BigInt, Call, Double, Int, Text, Unscaled};
use crate::coercion::unify;
use crate::registry::functions;
use crate::{Typed, Unify, cast};

functions! { Scalar "Mathematics";
    /// The number without its sign.
    "abs(number)", "abs(-1.5)" => "1.5", abs;
    /// -1, 0 or 1, by the number's sign.
    "sign(number)", "sign(-7)" => "-1.0", |call| match call.ty(0) {
        HiveType::Decimal { .. } => call.map(Unscaled, |value| value.signum() as i32),
        _ => call.map(Double, |value| f64::from(i8::from(value > 0.0) - i8::from(value < 0.0))),
    };
    /// The square root, or NULL of a negative number.
    "sqrt(number)", "sqrt(6.25)" => "2.5", |call| call.map(Double, |value| (value >= 0.0 || value.is_nan()).then(|| value.sqrt()));
    /// The cube root.
    "cbrt(number)", "cbrt(27)" => "3.0", |call| call.map(Double, f64::cbrt);
    /// `base` to the power of `exponent`.
    "power(base, exponent)" | "pow", "power(2, 10)" => "1024.0", |call| call.map((Double, Double), |(base, exponent)| base.powf(exponent));
    /// e to the power of the number.
    "exp(number)", "exp(0)" => "1.0", |call| call.map(Double, f64::exp);
    /// The natural logarithm, or NULL unless the number is positive.
    "ln(number)", "ln(1)" => "0.0", |call| logarithm(call, f64::ln);
    /// The logarithm to base 2.
    "log2(number)", "log2(8)" => "3.0", |call| logarithm(call, |value| value.ln() / consts::LN_2);
    /// The logarithm to base 10.
    "log10(number)", "log10(100)" => "2.0", |call| logarithm(call, f64::log10);
    /// The natural logarithm of `a`, or that of `b` to the base `a`. NULL unless the base is over 1.
    "log(a[, b])", "log(2, 8)" => "3.0", |call| match call.args.len() {
        1 => logarithm(call, f64::ln),
        _ => call.map((Double, Double), |(base, value)| (base > 1.0 && value > 0.0).then(|| value.ln() / base.ln())),
    };
    /// The factorial of 0 to 20, and otherwise NULL.
    "factorial(n)", "factorial(5)" => "120", |call| call.map(Int, |n| (0..=20).contains(&n).then(|| (1..=n).product::<i64>()));
    /// The sine.
    "sin(radians)", "sin(0)" => "0.0", |call| call.map(Double, libm::sin);
    /// The cosine.
    "cos(radians)", "cos(0)" => "1.0", |call| call.map(Double, libm::cos);
    /// The tangent.
    "tan(radians)", "tan(0)" => "0.0", |call| call.map(Double, libm::tan);
    /// The arc sine, or NULL outside -1 to 1.
    "asin(number)", "asin(2)" => "NULL", |call| call.map(Double, |value| (value.abs() <= 1.0 || value.is_nan()).then(|| libm::asin(value)));
    /// The arc cosine, or NULL outside -1 to 1.
    "acos(number)", "acos(1)" => "0.0", |call| call.map(Double, |value| (value.abs() <= 1.0 || value.is_nan()).then(|| libm::acos(value)));
    /// The arc tangent.
    "atan(number)", "atan(0)" => "0.0", |call| call.map(Double, libm::atan);
    /// The hyperbolic sine.
    "sinh(number)", "sinh(0)" => "0.0", |call| call.map(Double, f64::sinh);
    /// The hyperbolic cosine.
    "cosh(number)", "cosh(0)" => "1.0", |call| call.map(Double, f64::cosh);
    /// The hyperbolic tangent.
    "tanh(number)", "tanh(0)" => "0.0", |call| call.map(Double, f64::tanh);
    /// The angle in degrees.
    "degrees(radians)", "degrees(pi())" => "180.0", |call| call.map(Double, |radians| radians * 180.0 / consts::PI);
    /// The angle in radians.
    "radians(degrees)", "radians(180) = pi()" => "true", |call| call.map(Double, |degrees| degrees / 180.0 * consts::PI);
    /// The base of natural logarithms.
    "e()", "e()" => "2.718281828459045", |_| Ok(consts::E.into());
    /// The circumference of a circle of diameter 1.
    "pi()", "pi()" => "3.141592653589793", |_| Ok(consts::PI.into());
    /// A random number from 0 up to 1. A seed gives Java's sequence, dealt to rows in the order that they are computed.
    "rand([seed])" | "random", "rand(3)" => "0.731057369148862", random;
    /// Which of `count` equal ranges from `low` to `high` holds the number: 0 before them, and `count + 1` after.
    "width_bucket(number, low, high, count)", "width_bucket(35, 0, 100, 10)" => "4", width_bucket;
    /// The bits moved left.
    "shiftleft(n, places)", "shiftleft(1, 4)" => "16", |call| shift(call, i32::wrapping_shl, i64::wrapping_shl);
    /// The bits moved right, keeping the sign.
    "shiftright(n, places)", "shiftright(-16, 2)" => "-4", |call| shift(call, i32::wrapping_shr, i64::wrapping_shr);
    /// The bits moved right, with zeros coming in.
    "shiftrightunsigned(n, places)", "shiftrightunsigned(-16, 28)" => "15", |call| {
        shift(call, |n, places| (n as u32).wrapping_shr(places) as i32, |n, places| (n as u64).wrapping_shr(places) as i64)
    };
    /// The number in base 2.
    "bin(n)", "bin(13)" => "1101", |call| call.map(BigInt, |n| format!("{n:b}"));
    /// Digits in one base, from 2 to 36, as digits in another. The number is unsigned unless `to` is negative.
    "conv(digits, from, to)", "conv('ff', 16, 10)" => "255", |call| call.map((Text, Int, Int), convert_base);
}

fn abs(call: Call) -> Result<Typed> {
    match call.ty(0).clone() {
        ty @ HiveType::Decimal { .. } => call.returning(ty).map(Unscaled, i128::wrapping_abs),
        HiveType::BigInt => call.map(BigInt, i64::wrapping_abs),
        ty if ty.is_integer() => call.map(BigInt, |value| (value as i32).wrapping_abs()),
        _ => call.map(Double, f64::abs),
    }
}

fn logarithm(call: Call, function: fn(f64) -> f64) -> Result<Typed> {
    call.map(Double, move |value| (value > 0.0 || value.is_nan()).then(|| function(value)))
}

fn random(mut call: Call) -> Result<Typed> {
    const MULTIPLIER: u64 = 0x5_DEEC_E66D;
    let step = |state: u64| state.wrapping_mul(MULTIPLIER).wrapping_add(11) & ((1 << 48) - 1);
    call.bind_from(0, BigInt)?;
    let seed = match call.args.first() {
        Some(seed) if seed.is_null() => 0,
        Some(seed) => seed.constant_integer().map_or_else(rand::random, |seed| seed as u64),
        None => rand::random(),
    };
    let shared = AtomicU64::new(seed ^ MULTIPLIER);
    Ok(call.volatile().kernel(HiveType::Double, move |_, rows| {
        let advance = |state| Some((0..2 * rows).fold(state, |state, _| step(state)));
        let mut state = shared.fetch_update(Ordering::Relaxed, Ordering::Relaxed, advance).unwrap_or_default();
        Ok(Arc::new(Float64Array::from_iter_values((0..rows).map(|_| {
            let high = step(state);
            state = step(high);
            ((high >> 22 << 27) + (state >> 21)) as f64 / (1u64 << 53) as f64
        }))))
    }))
}

fn width_bucket(mut call: Call) -> Result<Typed> {
    /// `position` and `width` count from `low`.
    fn bucket<T: num_traits::Signed + PartialOrd + Copy>(
        position: T,
        width: T,
        count: i64,
        inside: impl Fn() -> Option<i64>,
    ) -> Result<Option<i32>> {
        if count <= 0 || width.is_zero() {
            return Err(Error::new(
                SqlState::INVALID_ARGUMENT_FOR_WIDTH_BUCKET_FUNCTION,
                "width_bucket needs a positive count and two different bounds",
            ));
        }
        let along = position * width.signum();
        let before = if along < T::zero() {
            Some(-1)
        } else if along >= width.abs() {
            Some(count)
        } else {
            inside()
        };
        Ok(before.and_then(|before| i32::try_from(before + 1).ok()))
    }
    let count = call.args.split_off(3);
    let (numbers, ty) = unify(&call.name, std::mem::take(&mut call.args), Unify::Comparison, call.context)?;
    call.args = [numbers, count].concat();
    if !matches!(ty, HiveType::Decimal { .. }) {
        return call.map((Double, Double, Double, Int), |(value, low, high, count)| {
            bucket(value - low, high - low, count, || Some((count as f64 * (value - low) / (high - low)) as i64))
        });
    }
    call.map((Unscaled, Unscaled, Unscaled, Int), |(value, low, high, count)| {
        let (position, width) = (value.saturating_sub(low).max(-i128::MAX), high.saturating_sub(low).max(-i128::MAX));
        bucket(position, width, count, || Some((position.checked_mul(count.into())? / width) as i64))
    })
}

fn shift(call: Call, narrow: fn(i32, u32) -> i32, wide: fn(i64, u32) -> i64) -> Result<Typed> {
    let context = call.context;
    match call.ty(0) {
        HiveType::BigInt => call.map((BigInt, Int), move |(n, places)| wide(n, places as u32)),
        _ => {
            cast(call.map((BigInt, Int), move |(n, places)| narrow(n as i32, places as u32))?, &HiveType::Int, context)
        }
    }
}

/// Reads up to the first character that is no digit. A number past 64 bits becomes all ones.
fn convert_base((text, from, to): (&str, i64, i64)) -> Option<String> {
    if !(2..=36).contains(&from) || !(2..=36).contains(&to.abs()) || text.is_empty() {
        return None;
    }
    let digits = text.strip_prefix('-').unwrap_or(text).chars().map_while(|digit| digit.to_digit(from as u32));
    let magnitude = digits.fold(0u64, |value, digit| value.saturating_mul(from as u64).saturating_add(digit.into()));
    let is_negative = text.starts_with('-');
    let (has_sign, mut value) = match ((magnitude as i64) < 0, to < 0) {
        (true, true) => (true, magnitude.wrapping_neg()),
        (true, false) if is_negative => (false, u64::MAX),
        (false, false) if is_negative => (false, magnitude.wrapping_neg()),
        (_, is_signed) => (is_negative && is_signed, magnitude),
    };
    let mut reversed = Vec::new();
    while value > 0 || reversed.is_empty() {
        reversed.push(char::from_digit((value % to.unsigned_abs()) as u32, 36)?.to_ascii_uppercase());
        value /= to.unsigned_abs();
    }
    Some(has_sign.then_some('-').into_iter().chain(reversed.into_iter().rev()).collect())
}
