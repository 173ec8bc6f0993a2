//! Hiding the characters of sensitive values.

use std::ops::Range;

use chrono::{Datelike, NaiveDate};
use skep_common::{HiveType, Result};

use super::bytes::sha2;
use super::text::push;
use crate::binding::{BigInt, Call, Date, Text};
use crate::registry::functions;
use crate::{Typed, cast};

functions! { Scalar "Masking";
    /// The value with capitals as `X`, small letters as `x`, digits as `n` and the digits of an integer as 1. Each can be
    /// chosen, and -1 keeps that kind. A date takes the given day, month (from 0) and year.
    "mask(value[, upper[, lower[, digit[, other[, number[, day[, month[, year]]]]]]]])", "mask('Bee-42')" => "Xxx-nn",
        |call| mask(call, 1, |_, length| 0..length);
    /// Masks the first `n` characters, 4 unless told. Further arguments are those of `mask`.
    "mask_first_n(value[, n, ...])", "mask_first_n('1234-5678')" => "nnnn-5678", |call| mask(call.or(1, 4), 2, |n, _| 0..n);
    /// Masks the last `n` characters.
    "mask_last_n(value[, n, ...])", "mask_last_n('1234-5678', 2)" => "1234-56nn",
        |call| mask(call.or(1, 4), 2, |n, length| length.saturating_sub(n)..length);
    /// Masks all but the first `n` characters.
    "mask_show_first_n(value[, n, ...])", "mask_show_first_n('1234-5678')" => "1234-nnnn", |call| mask(call.or(1, 4), 2, |n, length| n..length);
    /// Masks all but the last `n` characters.
    "mask_show_last_n(value[, n, ...])", "mask_show_last_n('1234-5678')" => "nnnn-5678",
        |call| mask(call.or(1, 4), 2, |n, length| 0..length.saturating_sub(n));
    /// The digest of a string by `hive.masking.algo`. NULL for any other type.
    "mask_hash(value)", "substr(mask_hash(''), 1, 8)" => "e3b0c442", |call| {
        let bits = if call.context.settings.session.masking_digest == skep_conf::MaskingDigest::Sha512 { 512 } else { 256 };
        mask_text(call, move |text, out| push(out, &sha2(text.as_bytes(), bits)?))
    };
}

/// The options begin at `first`. `hidden` gives the places to mask, from `n` and the value's length.
fn mask(call: Call, first: usize, hidden: fn(usize, usize) -> Range<usize>) -> Result<Typed> {
    let context = call.context;
    if let Some(position) = call.args.iter().skip(1).position(|option| option.constant().is_none()) {
        return Err(call.not_constant(position + 1, "value"));
    }
    let number =
        |position: usize| cast(call.args.get(position)?.clone(), &HiveType::Int, context).ok()?.constant_integer();
    let character = |option: usize, default| match call.args.get(first + option).map(Typed::constant_text) {
        Some(Some(text)) => text.chars().next().or(default),
        _ => number(first + option).map_or(default, |code| char::from_u32(code.try_into().ok()?)),
    };
    let n = number(1).unwrap_or(0).max(0) as usize;
    match call.ty(0).clone() {
        HiveType::Date => {
            let [day, month, year] = [(5, 1), (6, 0), (7, 0)]
                .map(|(option, default)| u32::try_from(number(first + option).unwrap_or(default)).ok());
            call.map(Date, move |date| {
                let year = year.map_or(date.year(), |year| year as i32);
                NaiveDate::from_ymd_opt(
                    year,
                    month.map_or(date.month(), |month| month + 1),
                    day.map_or(date.day(), |day| day.max(1)),
                )
            })
        }
        ty if ty.is_integer() => {
            let digit = number(first + 4).filter(|digit| (0..=9).contains(digit)).unwrap_or(1);
            let masked = call.map(BigInt, move |value| {
                let digits = value.unsigned_abs().to_string();
                let hidden = hidden(n, digits.len());
                let digits = digits
                    .bytes()
                    .enumerate()
                    .map(|(place, own)| if hidden.contains(&place) { digit } else { i64::from(own - b'0') });
                digits
                    .fold(0i64, |total, digit| total.wrapping_mul(10).wrapping_add(digit))
                    .wrapping_mul(if value < 0 { -1 } else { 1 })
            })?;
            cast(masked, &ty, context)
        }
        _ => {
            let [upper, lower, digit, other] =
                [character(0, Some('X')), character(1, Some('x')), character(2, Some('n')), character(3, None)];
            mask_text(call, move |text, out| {
                let hidden = hidden(n, text.chars().count());
                out.extend(text.chars().enumerate().map(|(place, own)| match own {
                    _ if !hidden.contains(&place) => own,
                    _ if own.is_uppercase() => upper.unwrap_or(own),
                    _ if own.is_lowercase() => lower.unwrap_or(own),
                    _ if own.is_numeric() => digit.unwrap_or(own),
                    _ => other.unwrap_or(own),
                }));
                Some(())
            })
        }
    }
}

/// A CHAR is masked with its padding, and gives the longest CHAR. A type that is not text gives NULL.
fn mask_text(call: Call, function: impl Fn(&str, &mut String) -> Option<()> + Send + Sync + 'static) -> Result<Typed> {
    match call.ty(0).clone() {
        HiveType::Char(length) => call
            .returning(HiveType::Char(HiveType::MAX_CHAR_LENGTH))
            .write(Text, move |text, out| function(&format!("{text:0$}", length as usize), out)),
        ty if ty.is_text() => call.write(Text, function),
        other => Ok(Typed::null(other)),
    }
}
