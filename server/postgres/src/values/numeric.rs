//! PostgreSQL's binary form of a decimal: four words of header, then digits in base 10,000.

use std::fmt::Write;

const NEGATIVE: u16 = 0x4000;

pub fn write(value: i128, scale: u8, out: &mut Vec<u8>) {
    // The digits, last first. The last is filled with zeros on its right, so that the point falls between two.
    let mut digits = [0u16; 12];
    let (mut rest, mut count) = (value.unsigned_abs(), 0);
    let mut width = 10u128.pow((u32::from(scale) + 3) % 4 + 1);
    while rest > 0 {
        digits[count] = (rest % width * (10_000 / width)) as u16;
        (rest, width, count) = (rest / width, 10_000, count + 1);
    }
    let weight = if count == 0 { 0 } else { count as i16 - 1 - i16::from(scale.div_ceil(4)) };
    let significant = &digits[digits[..count].iter().take_while(|digit| **digit == 0).count()..count];
    let header = [significant.len() as u16, weight as u16, if value < 0 { NEGATIVE } else { 0 }, scale.into()];
    out.extend(header.iter().chain(significant.iter().rev()).flat_map(|word| word.to_be_bytes()));
}

pub fn to_text(bytes: &[u8]) -> Option<String> {
    let (words, []) = bytes.as_chunks() else { return None };
    let words: Vec<_> = words.iter().map(|word| u16::from_be_bytes(*word)).collect();
    let [count, weight, sign, _, digits @ ..] = &words[..] else { return None };
    let mut text = match *sign {
        _ if digits.len() != usize::from(*count) || digits.iter().any(|digit| *digit > 9999) => return None,
        0 => String::from("0."),
        NEGATIVE => String::from("-0."),
        _ => return Some("NaN".to_owned()),
    };
    digits.iter().try_for_each(|digit| write!(text, "{digit:04}")).ok()?;
    write!(text, "0e{}", 4 * (i32::from(*weight as i16) + 1)).ok()?;
    Some(text)
}
