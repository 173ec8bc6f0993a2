//! Rounding numbers.

use std::fmt::LowerExp;
use std::str::FromStr;

use skep_common::{HiveType, Result};
use skep_values::decimal::{POWERS_OF_TEN, rescale, within};

use crate::binding::{BigInt, Call, Double, Int, Unscaled};
use crate::registry::functions;
use crate::{Typed, cast};

functions! { Scalar "Rounding";
    /// The number rounded to `places` decimals, which may be negative. Halves go away from zero.
    "round(number[, places])", "round(2.345, 2)" => "2.35", |call| round(call, Mode::HalfUp);
    /// Like `round`, but halves go to the even neighbour.
    "bround(number[, places])", "bround(2.345, 2)" => "2.34", |call| round(call, Mode::HalfEven);
    /// The greatest whole number that is not more.
    "floor(number)", "floor(-1.5)" => "-2", |call| whole(call, Mode::Floor, f64::floor);
    /// The least whole number that is not less.
    "ceil(number)" | "ceiling", "ceil(1.2)" => "2", |call| whole(call, Mode::Ceiling, f64::ceil);
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    HalfUp,
    HalfEven,
    TowardZero,
    Floor,
    Ceiling,
}

impl Mode {
    /// The value without its last `digits` digits.
    pub fn shorten(self, value: i128, digits: i64) -> i128 {
        let Some(&unit) = POWERS_OF_TEN.get(digits.max(0) as usize) else { return 0 };
        let (kept, dropped) = (value / unit, value % unit);
        let against_half = dropped.abs().cmp(&(unit - dropped.abs()));
        let grows = match self {
            Self::HalfUp => against_half.is_ge(),
            Self::HalfEven => against_half.is_gt() || against_half.is_eq() && kept % 2 != 0,
            Self::TowardZero => false,
            Self::Floor => dropped < 0,
            Self::Ceiling => dropped > 0,
        };
        if grows { kept + dropped.signum() } else { kept }
    }

    /// The value with its last `digits` digits zero.
    pub fn clear(self, value: i128, digits: i64) -> Option<i128> {
        self.shorten(value, digits).checked_mul(POWERS_OF_TEN[digits.clamp(0, 38) as usize])
    }

    /// Rounds the digits that print, not the binary fraction, so that 1.005 goes up.
    fn of_float<T: LowerExp + FromStr + Copy>(self, value: T, places: i64) -> T {
        let rounded = || {
            let text = format!("{value:e}");
            let (mantissa, exponent) = text.split_once('e')?;
            let decimals = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i64)
                - exponent.parse::<i64>().ok()?;
            let digits = mantissa.replace('.', "").parse().ok().filter(|_| decimals > places)?;
            format!("{}e{}", self.shorten(digits, decimals - places), -places).parse().ok()
        };
        rounded().unwrap_or(value)
    }

    fn of_double(self, value: f64, places: i64) -> f64 {
        // Well away from a half, binary arithmetic gives the same answer much sooner.
        if (0..=15).contains(&places) && self != Self::TowardZero {
            let unit = POWERS_OF_TEN[places as usize] as i64 as f64;
            let scaled = value * unit;
            if scaled.abs() < 1e12 && (scaled.fract().abs() - 0.5).abs() > 1e-3 {
                return scaled.round() / unit + 0.0;
            }
        }
        self.of_float(value, places) + 0.0
    }
}

fn round(call: Call, mode: Mode) -> Result<Typed> {
    let call = call.or(1, 0);
    let HiveType::Decimal { precision, scale } = *call.ty(0) else { return round_binary(call, mode) };
    let places = call.args[1].constant_integer().unwrap_or(i64::from(scale) - 1);
    let new_scale = if call.args[1].constant_integer().is_some() { places.clamp(0, 38) as u8 } else { scale };
    let carry = u8::from(places < scale.into());
    let new_precision = (precision - scale + new_scale + carry).clamp(1, HiveType::MAX_PRECISION);
    round_decimal(call, mode, scale, (new_precision, new_scale))
}

pub fn truncate(call: Call) -> Result<Typed> {
    let mut call = call.or(1, 0);
    call.args[1] = crate::call("coalesce", vec![call.args[1].clone(), 0.into()], call.context)?;
    match *call.ty(0) {
        HiveType::Decimal { scale, .. } => round_decimal(call, Mode::TowardZero, scale, (38, 18)),
        _ => round_binary(call, Mode::TowardZero),
    }
}

fn round_decimal(call: Call, mode: Mode, scale: u8, (new_precision, new_scale): (u8, u8)) -> Result<Typed> {
    call.returning(HiveType::decimal(new_precision, new_scale)).map((Unscaled, Int), move |(value, places)| {
        within(rescale(mode.clear(value, i64::from(scale) - places)?, scale, new_scale)?, new_precision)
    })
}

fn round_binary(call: Call, mode: Mode) -> Result<Typed> {
    let ty = call.ty(0).clone();
    let context = call.context;
    match ty {
        HiveType::Float => call.map((Double, Int), move |(value, places)| mode.of_float(value as f32, places)),
        // Coming from a decimal, a result that the type cannot hold is NULL.
        _ if ty.is_integer() => {
            let call = call.returning(HiveType::decimal(38, 0));
            cast(call.map((BigInt, Int), move |(value, places)| mode.clear(value.into(), -places))?, &ty, context)
        }
        _ => call.map((Double, Int), move |(value, places)| mode.of_double(value, places)),
    }
}

fn whole(mut call: Call, mode: Mode, of_double: fn(f64) -> f64) -> Result<Typed> {
    match *call.ty(0) {
        HiveType::Decimal { precision, scale } => {
            let ty = HiveType::decimal((precision - scale + 1).min(HiveType::MAX_PRECISION), 0);
            call.returning(ty).map(Unscaled, move |value| mode.shorten(value, scale.into()))
        }
        ref ty if ty.is_integer() => cast(call.args.remove(0), &HiveType::BigInt, call.context),
        _ => call.map(Double, move |value| of_double(value) as i64),
    }
}
