//! Measuring, cutting and joining text. Positions count characters from 1.

use std::sync::Arc;

use itertools::Itertools;
use skep_common::{Error, HiveType, Result, SqlState, TextKind};
use skep_values::TextBuilder;

use super::coercion::{is_untyped, no_such_function, type_operands};
use super::formatting::of_printed_values;
use super::{arrays, as_hive, hive, json, patterns};
use crate::Typed;
use crate::binding::{BigInt, Budget, Bytes, Call, Int, Nullable, Sought, Text};
use crate::registry::functions;
use crate::scalar::{check_length, split_part as nth_part};

functions! { Scalar "Text";
    /// `a || b`, of text and any value, of bytes, of arrays, or of `jsonb`.
    "||(a, b)", "'is ' || true" => "is true", join_operator;
    /// The values as one text. NULLs are skipped.
    "concat(value, ...)", "concat('bee', NULL, 1)" => "bee1", |mut call| {
        call.args.insert(0, "".into());
        concat(call)
    };
    /// The same with a separator between the values.
    "concat_ws(separator, value, ...)", "concat_ws('-', 'a', NULL, 2)" => "a-2", concat;
    /// `substring(text FROM start FOR length)`. Places before the first count toward the length. With a text for `start`, it is `regexp_substr`'s group.
    "substr(text, start[, length])" | "substring", "substr('beehive', 0, 4)" => "bee", substring;
    /// The first `n` characters, or if `n` is negative all but the last.
    "left(text, n)", "left('beehive', -4)" => "bee", |call| call.cut(Int, |text, n| Some(&text[..boundary(text, n)]));
    /// The last `n` characters, or if `n` is negative all but the first.
    "right(text, n)", "right('beehive', 4)" => "hive",
        |call| call.cut(Int, |text, n| Some(if n == 0 { "" } else { &text[boundary(text, -n)..] }));
    /// `overlay(text PLACING new FROM start FOR length)`.
    "overlay(text, new, start[, length])", "overlay('beehive' PLACING 'HI' FROM 4)" => "beeHIve", overlay;
    /// The text with each `old` replaced. An empty `old` is found nowhere.
    "replace(text, old, new)", "replace('buzz', '', '-')" => "buzz", replace;
    /// The `n`th piece between delimiters, from the end if `n` is negative.
    "split_part(text, delimiter, n)", "split_part('a.b.c', '.', -1)" => "c", split_part;
    /// The text filled on the left, or cut, to a length.
    "lpad(text, length[, padding])", "lpad('7', 3, '0')" => "007",
        |call| call.or(2, " ").try_write((Text, Int, Text), |arguments, out| pad(arguments, Side::Left, out));
    /// The text filled on the right, or cut, to a length.
    "rpad(text, length[, padding])", "rpad('7', 3, '.')" => "7..",
        |call| call.or(2, " ").try_write((Text, Int, Text), |arguments, out| pad(arguments, Side::Right, out));
    /// Each run of letters and digits with a capital first.
    "initcap(text)", "initcap('the hONEY-bee')" => "The Honey-Bee", |call| call.write(Text, initcap);
    /// Whether the text begins with the prefix, also written `^@`.
    "starts_with(text, prefix)" | "^@", "starts_with('beehive', 'bee')" => "true",
        |call| call.map((Text, Text), |(text, prefix)| text.starts_with(prefix));
    /// The code point of the first character.
    "ascii(text)", "ascii('é')" => "233", |call| call.map(Text, |text| text.chars().next().map_or(0, |first| first as i32));
    /// The character of a code point.
    "chr(n)", "chr(8364)" => "€", |call| call.map(BigInt, character);
    /// The length in bits.
    "bit_length(text)", "bit_length('é')" => "16", |call| super::call("*", [hive("octet_length", call.args, call.context)?, 8.into()], call.context);
    /// The pieces between delimiters, or the characters if the delimiter is NULL. A piece that equals `null_text` is NULL.
    "string_to_array(text, delimiter[, null_text])", "string_to_array('a.b', '.')" => "{a,b}",
        |call| call.or(2, Typed::null(HiveType::String)).map((Text, Nullable(Text), Nullable(Text)), pieces);
}

fn join_operator(mut call: Call) -> Result<Typed> {
    let has = |test: fn(&HiveType) -> bool| call.args.iter().any(|operand| test(&operand.ty));
    let are_all = |ty: HiveType| call.args.iter().all(|operand| operand.ty == ty || is_untyped(operand));
    if has(|ty| matches!(ty, HiveType::Array(_))) {
        return arrays::concatenate(call);
    }
    if has(|ty| *ty == HiveType::Binary) && are_all(HiveType::Binary) {
        type_operands(&mut call)?;
    } else if has(|ty| *ty == HiveType::Checked(TextKind::Jsonb)) && are_all(HiveType::Checked(TextKind::Jsonb)) {
        return json::concatenate(call);
    } else if has(|ty| ty.is_text() || *ty == HiveType::Void) {
        call.cast(0, &HiveType::String)?;
        call.cast(1, &HiveType::String)?;
    } else {
        return Err(no_such_function(&call));
    }
    hive("concat", call.args, call.context)
}

fn concat(call: Call) -> Result<Typed> {
    of_printed_values(call, |columns, rows| {
        let (mut joined, mut text, mut budget) = (TextBuilder::with_capacity(rows), Vec::new(), Budget::default());
        for row in 0..rows {
            let mut values = columns.iter().map(|(operand, values)| (values, operand.position(row)));
            let Some((separators, at)) = values.next().filter(|(separators, at)| !separators.is_null(*at)) else {
                joined.push_option(None);
                continue;
            };
            text.clear();
            for (count, (values, place)) in values.filter(|(values, place)| !values.is_null(*place)).enumerate() {
                if count > 0 {
                    separators.write(at, &mut text);
                }
                values.write(place, &mut text);
                check_length(text.len())?;
            }
            budget.spend(text.len())?;
            joined.push(&String::from_utf8_lossy(&text));
        }
        Ok(Arc::new(joined.finish()))
    })
}

/// The byte after `n` characters, or before the last `-n`.
fn boundary(text: &str, n: i64) -> usize {
    let mut starts = text.char_indices().map(|(at, _)| at);
    if n < 0 { starts.nth_back((-n - 1) as usize).unwrap_or(0) } else { starts.nth(n as usize).unwrap_or(text.len()) }
}

/// How many to skip, and how many to take.
fn extent(start: i64, length: i64) -> Result<(i64, i64)> {
    if length < 0 {
        return Err(Error::new(SqlState::SUBSTRING_ERROR, "negative substring length not allowed"));
    }
    Ok(((start - 1).max(0), (length + (start - 1).min(0)).max(0)))
}

fn substring(call: Call) -> Result<Typed> {
    if call.ty(1).is_text() {
        return patterns::substring(call);
    }
    let length = call.args.get(2).map_or(Some(0), Typed::constant_integer);
    // Hive's is the same from the first character on, and is known never to fail.
    if call.args[1].constant_integer() >= Some(1) && length >= Some(0) {
        return as_hive(call);
    }
    let has_length = call.args.len() > 2;
    let call = call.or(2, 0);
    let extent =
        move |start, length| if has_length { extent(start, length) } else { Ok(((start - 1).max(0), i64::MAX)) };
    if *call.ty(0) == HiveType::Binary {
        return call.map((Bytes, Int, Int), move |(bytes, start, length)| {
            extent(start, length)
                .map(|(skipped, taken)| bytes.iter().copied().skip(skipped as usize).take(taken as usize).collect_vec())
        });
    }
    call.try_write((Text, Int, Int), move |(text, start, length), out| {
        let (skipped, taken) = extent(start, length)?;
        let rest = &text[boundary(text, skipped)..];
        out.push_str(&rest[..boundary(rest, taken)]);
        Ok(Some(()))
    })
}

fn overlay(call: Call) -> Result<Typed> {
    let length = hive("length", [call.args[1].clone()], call.context)?;
    call.or(3, length).try_write((Text, Text, Int, Int), |(text, new, start, length), out| {
        let (_, kept) = extent(1, start - 1)?;
        out.extend([&text[..boundary(text, kept)], new, &text[boundary(text, (kept + length).max(0))..]]);
        Ok(Some(()))
    })
}

fn replace(call: Call) -> Result<Typed> {
    if call.args[1].constant_text().is_some_and(|old| !old.is_empty()) {
        return as_hive(call);
    }
    call.map((Text, Text, Text), |(text, old, new)| match old {
        "" => Ok(text.to_owned()),
        _ => check_length(text.matches(old).count() * new.len()).map(|()| text.replace(old, new)),
    })
}

fn split_part(call: Call) -> Result<Typed> {
    if call.args[2].constant_integer().is_some_and(|n| n != 0) {
        return as_hive(call);
    }
    call.try_write((Text, Sought::default(), Int), |(text, delimiter, n), out| {
        let zero = || Error::new(SqlState::INVALID_PARAMETER_VALUE, "field position must not be zero");
        out.push_str(nth_part(text, delimiter, n).ok_or_else(zero)?);
        Ok(Some(()))
    })
}

#[derive(Clone, Copy)]
enum Side {
    Left,
    Right,
}

fn pad((text, length, padding): (&str, i64, &str), side: Side, out: &mut String) -> Result<Option<()>> {
    let length = length.max(0);
    check_length(length as usize)?;
    let missing = (length as usize).saturating_sub(text.chars().count());
    let (kept, fill) = (text[..boundary(text, length)].chars(), padding.chars().cycle().take(missing));
    match side {
        Side::Left => out.extend(fill.chain(kept)),
        Side::Right => out.extend(kept.chain(fill)),
    }
    Ok(Some(()))
}

fn initcap(text: &str, out: &mut String) -> Option<()> {
    for word in text.split_inclusive(|next: char| !next.is_alphanumeric()) {
        let mut letters = word.chars();
        out.extend(letters.next().into_iter().flat_map(char::to_uppercase));
        out.extend(letters.flat_map(char::to_lowercase));
    }
    Some(())
}

fn character(code: i64) -> Result<String> {
    let character = u32::try_from(code).ok().filter(|code| *code > 0).and_then(char::from_u32);
    // Its bytes are UTF-8, but it may be one of the characters that stand in for a stray byte.
    let text = character.map(|it| skep_common::raw_bytes::text_of(it.to_string().as_bytes()).into_owned());
    text.ok_or_else(|| {
        Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, format!("there is no character with the code {code}"))
    })
}

fn pieces((text, delimiter, null_text): (&str, Option<&str>, Option<&str>)) -> Vec<Option<String>> {
    let piece = |piece: &str| (Some(piece) != null_text).then(|| piece.to_owned());
    match delimiter {
        _ if text.is_empty() => Vec::new(),
        None => text.split_inclusive(|_| true).map(piece).collect(),
        Some("") => vec![piece(text)],
        Some(delimiter) => text.split(delimiter).map(piece).collect(),
    }
}
