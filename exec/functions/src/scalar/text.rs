//! Measuring, cutting and joining text. Positions count characters from 1.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryBuilder};
use itertools::Itertools;
use skep_common::raw_bytes::bytes_of;
use skep_common::{Error, HiveType, Result, SqlState};
use skep_values::TextBuilder;
use skep_values::nested::elements;

use crate::binding::{Budget, Bytes, Call, Int, Needle, Nullable, Parameter, Sought, Text};
use crate::registry::functions;
use crate::{Typed, cast};

functions! { Scalar "Text";
    /// The number of characters, or of bytes in a binary value.
    "length(text)", "length('façade')" => "6", length;
    /// The number of characters.
    "character_length(text)" | "char_length", "char_length('façade')" => "6",
        |call| call.map(Text, |text| count_characters(text) as i32);
    /// The number of bytes.
    "octet_length(text)", "octet_length('façade')" => "7", octet_length;
    /// The values joined, or NULL if any is NULL. Also written `a || b`.
    "concat(value, ...)" | "||", "concat('bee', 'hive', 1)" => "beehive1", concat;
    /// The strings, and the elements of arrays of strings, joined by a separator. NULL arguments are left out.
    "concat_ws(separator, value, ...)", "concat_ws('-', 'a', NULL, array('b', 'c'))" => "a-b-c", concat_ws;
    /// Part of a string or binary value. A negative `start` counts from the end.
    "substr(text, start[, length])" | "substring" | "mid", "substr('beehive', -4, 2)" => "hi", substr;
    /// The text before the `count`th delimiter, or after it from the end if `count` is negative.
    "substring_index(text, delimiter, count)", "substring_index('a.b.c', '.', 2)" => "a.b",
        |call| call.cut((Sought::default(), Int), |text, (delimiter, count)| Some(substring_index(text, delimiter, count)));
    /// The `n`th of the fields between delimiters, or the empty string. A negative `n` counts from the end.
    "split_part(text, delimiter, n)", "split_part('a.b.c', '.', 2)" => "b",
        |call| call.cut((Sought::default(), Int), |text, (delimiter, n)| split_part(text, delimiter, n));
    /// The text in upper case.
    "upper(text)" | "ucase", "upper('Hive')" => "HIVE", |call| recase(call, str::make_ascii_uppercase, str::to_uppercase);
    /// The text in lower case.
    "lower(text)" | "lcase", "lower('Hive')" => "hive", |call| recase(call, str::make_ascii_lowercase, str::to_lowercase);
    /// Each word with a capital, and the rest in lower case.
    "initcap(text)", "initcap('the hONEY-bee')" => "The Honey-bee", |call| call.write(Text, initcap);
    /// The text without spaces, or the given characters, at either end.
    "trim(text[, characters])" | "btrim", "trim('  bee ')" => "bee", |call| trim(call, &[End::Left, End::Right]);
    /// The text without spaces, or the given characters, at its start.
    "ltrim(text[, characters])", "ltrim('xxbee', 'x')" => "bee", |call| trim(call, &[End::Left]);
    /// The text without spaces, or the given characters, at its end.
    "rtrim(text[, characters])", "rtrim('beexx', 'x')" => "bee", |call| trim(call, &[End::Right]);
    /// The text padded on the left, or cut, to `length` characters.
    "lpad(text, length, padding)", "lpad('7', 3, '0')" => "007",
        |call| call.try_write((Text, Int, Text), |arguments, out| pad(arguments, End::Left, out));
    /// The text padded on the right, or cut, to `length` characters.
    "rpad(text, length, padding)", "rpad('7', 3, '0')" => "700",
        |call| call.try_write((Text, Int, Text), |arguments, out| pad(arguments, End::Right, out));
    /// The text `n` times over.
    "repeat(text, n)", "repeat('bz', 3)" => "bzbzbz", |call| call.map((Text, Int), |(text, n)| repeat(text, n));
    /// A string of `n` spaces.
    "space(n)", "concat('a', space(2), 'b')" => "a  b", |call| call.map(Int, |n| repeat(" ", n));
    /// The characters in reverse order.
    "reverse(text)", "reverse('drone')" => "enord", |call| call.write(Text, |text, out| {
        out.extend(text.chars().rev());
        Some(())
    });
    /// The text with every `old` replaced by `new`.
    "replace(text, old, new)", "replace('buzz', 'z', 's')" => "buss", |call| call.try_write((Text, Sought::default(), Text), replace);
    /// The text with each character of `from` replaced by the one in its place in `to`, or dropped if there is none.
    "translate(text, from, to)", "translate('hive', 'hv', 'w')" => "wie", translate;
    /// Where `part` first occurs in the text, or 0.
    "instr(text, part)" | "strpos", "instr('beehive', 'hi')" => "4", |call| call.map((Text, Sought::default()), |(text, part)| locate(part, text, 1));
    /// Where `part` first occurs in the text at or after `start`, or 0.
    "locate(part, text[, start])" | "position", "locate('e', 'beehive', 4)" => "7", |call| {
        call.or(2, 1).map((Sought::default(), Text, Nullable(Int)), |(part, text, start)| start.map_or(0, |start| locate(part, text, start)))
    };
    /// Which of the comma-separated items equals the text, or 0.
    "find_in_set(text, items)", "find_in_set('b', 'a,b,c')" => "2",
        |call| call.map((Text, Text), |(text, items)| items.split(',').position(|item| item == text).map_or(0, |at| at as i32 + 1));
    /// The first byte, as a signed number.
    "ascii(text)", "ascii('A')" => "65", |call| call.map(Text, |text| bytes_of(text).first().map_or(0, |byte| i32::from(*byte as i8)));
    /// The character with the code `n % 256`. A negative `n` gives the empty string.
    "chr(n)", "chr(65)" => "A", chr;
    /// The text in single quotes, with a backslash before each one inside.
    "quote(text)", r#"quote("bee's")"# => r"'bee\'s'", |call| call.map(Text, |text| format!("'{}'", text.replace('\'', "\\'")));
    /// How many single-character edits turn one string into the other.
    "levenshtein(a, b)", "levenshtein('hive', 'five')" => "1", |call| call.map((Text, Text), levenshtein);
    /// A four-character code that is the same for English names that sound alike.
    "soundex(text)", "soundex('Miller')" => "M460", |call| call.map(Text, soundex);
}

/// The most bytes that a function may make of one value.
const LONGEST_RESULT: usize = 64 << 20;

pub fn check_length(bytes: usize) -> Result<()> {
    if bytes > LONGEST_RESULT {
        let message = format!("a string of {bytes} bytes is longer than the {LONGEST_RESULT} that a function may make");
        return Err(Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, message));
    }
    Ok(())
}

pub fn push(out: &mut String, text: &str) -> Option<()> {
    out.push_str(text);
    Some(())
}

fn length(call: Call) -> Result<Typed> {
    if *call.ty(0) == HiveType::Binary {
        octet_length(call)
    } else {
        call.map(Text, |text| count_characters(text) as i32)
    }
}

/// Eight bytes at a time, however short the text.
#[inline]
fn count_characters(text: &str) -> usize {
    const LOW_BITS: u64 = u64::from_le_bytes([1; 8]);
    let continuations = |word: u64| ((word >> 7 & !word >> 6 & LOW_BITS).wrapping_mul(LOW_BITS) >> 56) as usize;
    let Some(last) = text.as_bytes().last_chunk() else { return text.chars().count() };
    let (words, rest) = text.as_bytes().as_chunks();
    let in_rest = continuations(u64::from_le_bytes(*last).unbounded_shr(64 - 8 * rest.len() as u32));
    text.len() - in_rest - words.iter().map(|word| continuations(u64::from_le_bytes(*word))).sum::<usize>()
}

fn octet_length(call: Call) -> Result<Typed> {
    match call.ty(0) {
        HiveType::Binary => call.map(Bytes, |bytes| bytes.len() as i32),
        _ => call.map(Text, |text| bytes_of(text).len() as i32),
    }
}

/// CHARs join to a CHAR, and with VARCHARs to a VARCHAR, if the lengths allow.
fn concatenated_type(values: &[Typed]) -> HiveType {
    let length = |value: &Typed| match value.ty {
        HiveType::Char(length) | HiveType::Varchar(length) => Some(u64::from(length)),
        _ => None,
    };
    let are_chars = values.iter().all(|value| matches!(value.ty, HiveType::Char(_)));
    match values.iter().map(length).sum::<Option<u64>>() {
        Some(total) if are_chars && total <= HiveType::MAX_CHAR_LENGTH.into() => HiveType::Char(total as u32),
        Some(total) if !are_chars && total <= HiveType::MAX_VARCHAR_LENGTH.into() => HiveType::Varchar(total as u32),
        _ => HiveType::String,
    }
}

fn concat(mut call: Call) -> Result<Typed> {
    if call.args.iter().all(|value| value.ty == HiveType::Binary) {
        return Ok(call.strict().columns(HiveType::Binary, concat_binary));
    }
    let ty = concatenated_type(&call.args);
    call.bind_from(0, Text)?;
    Ok(call.strict().kernel(ty, |operands, rows| {
        let columns = operands.iter().map(|operand| (operand, operand.array().as_string_view())).collect_vec();
        let mut joined = TextBuilder::with_capacity(rows);
        let mut text = String::new();
        let mut budget = Budget::default();
        for row in 0..rows {
            text.clear();
            let whole = columns
                .iter()
                .try_for_each(|(operand, column)| push(&mut text, Text::value(column, operand.position(row))?));
            check_length(text.len()).and(budget.spend(text.len()))?;
            joined.push_option(whole.map(|()| text.as_str()));
        }
        Ok(Arc::new(joined.finish()))
    }))
}

fn concat_binary(columns: &[ArrayRef]) -> Result<ArrayRef> {
    let mut joined = BinaryBuilder::new();
    for row in 0..columns[0].len() {
        let parts: Option<Vec<_>> = columns.iter().map(|column| Bytes::value(column.as_binary(), row)).collect();
        joined.append_option(parts.map(|parts| parts.concat()));
    }
    Ok(Arc::new(joined.finish()))
}

fn concat_ws(mut call: Call) -> Result<Typed> {
    for position in 0..call.args.len() {
        match call.ty(position) {
            HiveType::Array(element) if position > 0 && element.is_text() => {}
            _ => call.coerce(position, "a string or an array of strings", HiveType::is_text, &HiveType::String)?,
        }
    }
    Ok(call.kernel(HiveType::String, |operands, rows| {
        let mut joined = TextBuilder::with_capacity(rows);
        let mut parts = Vec::new();
        let mut text = String::new();
        let mut budget = Budget::default();
        for row in 0..rows {
            parts.clear();
            for operand in &operands[1..] {
                let column = operand.array();
                let at = operand.position(row);
                match column.as_list_opt() {
                    Some(lists) => {
                        let element = |place| Text::value(lists.values().as_string_view(), place).unwrap_or("null");
                        parts.extend(elements(lists, at).unwrap_or_default().map(element));
                    }
                    None => parts.extend(Text::value(column.as_string_view(), at)),
                }
            }
            let separator = Text::value(operands[0].array().as_string_view(), operands[0].position(row));
            budget.spend(parts.iter().map(|part| part.len() + separator.map_or(0, str::len)).sum())?;
            text.clear();
            text.extend(Itertools::intersperse(parts.iter().copied(), separator.unwrap_or_default()));
            joined.push_option(separator.map(|_| text.as_str()));
        }
        Ok(Arc::new(joined.finish()))
    }))
}

fn substr(call: Call) -> Result<Typed> {
    let call = call.or(2, i32::MAX);
    if *call.ty(0) == HiveType::Binary {
        return call.map((Bytes, Int, Int), |(bytes, start, length)| bytes[span(bytes.len(), start, length)].to_vec());
    }
    call.cut((Int, Int), |text, (start, length)| {
        let bytes = span(text.len(), start, length);
        // Bytes are characters as far as the text is ASCII, from the end at which they are counted.
        let counted = if start < 0 { bytes.start..text.len() } else { 0..bytes.end };
        if bytes.is_empty() || text.as_bytes()[counted].is_ascii() {
            return Some(text.get(bytes).unwrap_or_default());
        }
        let characters = span(count_characters(text), start, length);
        let rest = &text[after_characters(text, characters.start)?..];
        Some(&rest[..after_characters(rest, characters.len())?])
    })
}

/// The byte that follows so many characters, if the text has them.
fn after_characters(text: &str, count: usize) -> Option<usize> {
    text.char_indices().map(|(at, _)| at).chain([text.len()]).nth(count)
}

#[inline]
fn span(total: usize, start: i64, length: i64) -> std::ops::Range<usize> {
    let total = total as i64;
    if length <= 0 || start.abs() > total {
        return 0..0;
    }
    let first = if start < 0 { total + start } else { (start - 1).max(0) };
    first as usize..(first + length).min(total) as usize
}

fn substring_index<'a>(text: &'a str, delimiter: Needle, count: i64) -> &'a str {
    match count {
        _ if count == 0 || delimiter.text.is_empty() => "",
        1.. => delimiter.each_in(text).nth(count as usize - 1).map_or(text, |at| &text[..at]),
        _ => text
            .rmatch_indices(delimiter.text)
            .nth(-count as usize - 1)
            .map_or(text, |(at, _)| &text[at + delimiter.text.len()..]),
    }
}

pub fn split_part<'a>(text: &'a str, delimiter: Needle, n: i64) -> Option<&'a str> {
    let skipped = (n.unsigned_abs() as usize).checked_sub(1)?;
    let part = match n {
        _ if delimiter.text.is_empty() => (skipped == 0).then_some(text),
        1.. => {
            let mut ends = delimiter.each_in(text);
            let start = if skipped == 0 { Some(0) } else { ends.nth(skipped - 1).map(|at| at + delimiter.text.len()) };
            start.map(|start| &text[start..ends.next().unwrap_or(text.len())])
        }
        _ => text.rsplit(delimiter.text).nth(skipped),
    };
    Some(part.unwrap_or_default())
}

fn recase(call: Call, ascii: fn(&mut str), unicode: fn(&str) -> String) -> Result<Typed> {
    let ty = if matches!(call.ty(0), HiveType::Varchar(_) | HiveType::Char(_)) {
        call.ty(0).clone()
    } else {
        HiveType::String
    };
    call.returning(ty).write(Text, move |text, out| {
        if text.is_ascii() { push(out, text).map(|()| ascii(out)) } else { push(out, &unicode(text)) }
    })
}

fn initcap(text: &str, out: &mut String) -> Option<()> {
    for word in text.split_inclusive(char::is_whitespace) {
        let mut letters = word.chars();
        out.extend(letters.next().into_iter().flat_map(char::to_uppercase));
        out.extend(letters.flat_map(char::to_lowercase));
    }
    Some(())
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Left,
    Right,
}

fn trim(call: Call, ends: &[End]) -> Result<Typed> {
    let (at_start, at_end) = (ends.contains(&End::Left), ends.contains(&End::Right));
    call.or(1, " ").cut(Text, move |text, characters| {
        let is_trimmed = |character| characters.chars().contains(&character);
        let text = if at_start { text.trim_start_matches(is_trimmed) } else { text };
        Some(if at_end { text.trim_end_matches(is_trimmed) } else { text })
    })
}

fn pad((text, length, padding): (&str, i64, &str), end: End, out: &mut String) -> Result<Option<()>> {
    let Some(length) = usize::try_from(length).ok().filter(|_| !padding.is_empty()) else { return Ok(None) };
    check_length(length)?;
    let missing = length.saturating_sub(count_characters(text));
    let kept = if missing > 0 { text } else { &text[..after_characters(text, length).unwrap_or(text.len())] };
    let (before, after) = if end == End::Left { ("", kept) } else { (kept, "") };
    out.push_str(before);
    out.extend(padding.chars().cycle().take(missing));
    Ok(push(out, after))
}

fn repeat(text: &str, times: i64) -> Result<String> {
    let times = times.max(0) as usize;
    check_length(text.len().saturating_mul(times))?;
    Ok(text.repeat(times))
}

fn replace((text, old, new): (&str, Needle, &str), out: &mut String) -> Result<Option<()>> {
    if new.len() > old.text.len() && (text.len() + 1).saturating_mul(new.len()) > LONGEST_RESULT {
        check_length(text.len() + text.matches(old.text).count() * (new.len() - old.text.len()))?;
    }
    if old.text.is_empty() {
        return Ok(push(out, &text.replace("", new)));
    }
    let mut copied = 0;
    for start in old.each_in(text) {
        out.extend([&text[copied..start], new]);
        copied = start + old.text.len();
    }
    Ok(push(out, &text[copied..]))
}

fn translate(mut call: Call) -> Result<Typed> {
    fn translated(character: char, from: &str, to: &str) -> Option<char> {
        from.chars().position(|listed| listed == character).map_or(Some(character), |place| to.chars().nth(place))
    }
    call.bind_from(0, Text)?;
    let ascii: Vec<_> = match (call.args[1].constant_text(), call.args[2].constant_text()) {
        (Some(from), Some(to)) => ('\0'..='\x7F').map(|character| translated(character, from, to)).collect(),
        _ => Vec::new(),
    };
    call.write((Text, Text, Text), move |(text, from, to), out| {
        let each = |it: char| ascii.get(it as usize).copied().unwrap_or_else(|| translated(it, from, to));
        out.extend(text.chars().filter_map(each));
        Some(())
    })
}

fn locate(part: Needle, text: &str, start: i64) -> i32 {
    let found = || {
        let skipped = usize::try_from(start - 1).ok()?;
        let rest = &text[after_characters(text, skipped)?..];
        Some(skipped + count_characters(&rest[..part.first_in(rest)?]) + 1)
    };
    found().unwrap_or(0) as i32
}

fn chr(mut call: Call) -> Result<Typed> {
    if call.ty(0).is_numeric() {
        call.args[0] = cast(call.args[0].clone(), &HiveType::BigInt, call.context)?;
    }
    call.map(crate::binding::BigInt, |code| if code < 0 { String::new() } else { char::from(code as u8).into() })
}

fn levenshtein((left, right): (&str, &str)) -> Result<i32> {
    // The work is the product of the lengths, and cannot be interrupted.
    if left.len().saturating_mul(right.len()) > 1 << 28 {
        return Err(Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, "the strings are too long for levenshtein")
            .with_detail("The product of their lengths may be at most 268,435,456."));
    }
    Ok(strsim::levenshtein(left, right) as i32)
}

/// NULL for letters outside English.
fn soundex(text: &str) -> Option<String> {
    const CODES: &[u8; 26] = b"01230120022455012623010202";
    let letters = text.chars().filter(|character| character.is_alphabetic());
    let letters: Vec<u8> =
        letters.map(|letter| letter.is_ascii().then_some(letter.to_ascii_uppercase() as u8)).collect::<Option<_>>()?;
    let Some((first, rest)) = letters.split_first() else { return Some(String::new()) };
    let sounded = [first].into_iter().chain(rest.iter().filter(|letter| !b"HW".contains(letter)));
    let digits = sounded.map(|letter| CODES[usize::from(letter - b'A')]).dedup().skip(1).filter(|digit| *digit != b'0');
    Some([*first].into_iter().chain(digits).chain(*b"000").take(4).map(char::from).collect())
}
