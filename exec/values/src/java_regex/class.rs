//! Classes of characters, such as `[a-z&&[^q]]`.

use std::ops::RangeInclusive;

use skep_common::Result;
use skep_common::raw_bytes::STAND_INS;

use super::escape::{Escape, escape};
use super::translate::{Flags, Reader};

const MOST_NESTED_CLASSES: usize = 100;
const NO_CHARACTER: &str = r"[^\x{0}-\x{10FFFF}]";

/// The pattern for one character, which may be half a surrogate pair.
pub fn one_character(code: u32, flags: &Flags) -> String {
    match char::from_u32(code) {
        Some(character) if !flags.has('i') && character != char::REPLACEMENT_CHARACTER => format!(r"\x{{{code:x}}}"),
        _ => under_flags(range(code..=code, flags), flags),
    }
}

/// What follows a `[`, up to its `]`.
pub fn class(reader: &mut Reader) -> Result<String> {
    Ok(under_flags(nested_class(reader, MOST_NESTED_CLASSES)?, &reader.flags))
}

fn under_flags(class: String, flags: &Flags) -> String {
    if flags.ignore_any_case() { format!("(?i:{class})") } else { class }
}

fn nested_class(reader: &mut Reader, levels_left: usize) -> Result<String> {
    let levels_left = levels_left.checked_sub(1).ok_or_else(|| reader.invalid("Its classes nest too deeply."))?;
    let negation = if reader.eat("^") { "^" } else { "" };
    // What lies between the `&&`s.
    let (mut operands, mut members) = (Vec::new(), String::new());
    while reader.has_more() {
        if reader.is_quoting {
            members += &member(reader)?;
        } else if !(members.is_empty() && operands.is_empty()) && reader.eat("]") {
            operands.push(members);
            operands.retain(|operand| !operand.is_empty());
            let inside = if operands.is_empty() { NO_CHARACTER.into() } else { operands.join("&&") };
            return Ok(format!("[{negation}{inside}]"));
        } else if reader.eat("&&") {
            operands.push(std::mem::take(&mut members));
        } else if reader.eat("[") {
            members += &nested_class(reader, levels_left)?;
        } else {
            members += &member(reader)?;
        }
    }
    Err(reader.invalid("A class of characters is never closed."))
}

/// A character, a range of them, or a class such as `\d`.
fn member(reader: &mut Reader) -> Result<String> {
    let first = match character_or_escape(reader)? {
        Escape::Character(code) => code,
        Escape::Class(spelling) => return Ok(spelling),
        Escape::Other(_) => return Err(reader.invalid("A class holds an escape that stands for no character.")),
    };
    let is_range =
        reader.has_more() && !reader.is_quoting && !reader.rest.starts_with("-]") && !reader.rest.starts_with("-[");
    if !(is_range && reader.eat("-") && reader.has_more()) {
        return Ok(range(first..=first, &reader.flags));
    }
    match character_or_escape(reader)? {
        Escape::Character(last) if last >= first => Ok(range(first..=last, &reader.flags)),
        _ => Err(reader.invalid("A range of characters does not end at or after its start.")),
    }
}

fn character_or_escape(reader: &mut Reader) -> Result<Escape> {
    match reader.take()? {
        '\\' if !reader.is_quoting => escape(reader),
        character => Ok(Escape::Character(character.into())),
    }
}

/// A class of all that Java would match. Text holds no surrogates, and Java sees a stray byte as U+FFFD.
fn range(codes: RangeInclusive<u32>, flags: &Flags) -> String {
    let within = |low: u32, high: u32| low.max(*codes.start())..=high.min(*codes.end());
    let mut ranges = vec![within(0, 0xD7FF), within(0xE000, char::MAX.into())];
    if flags.has('i') {
        let letters = [within('a'.into(), 'z'.into()), within('A'.into(), 'Z'.into())];
        let other_case = |letters: RangeInclusive<u32>| letters.start() ^ 0x20..=letters.end() ^ 0x20;
        ranges.extend(letters.into_iter().filter(|letters| !letters.is_empty()).map(other_case));
    }
    if codes.contains(&char::REPLACEMENT_CHARACTER.into()) {
        ranges.push(STAND_INS);
    }
    let spelled = |range: &RangeInclusive<u32>| format!(r"\x{{{:x}}}-\x{{{:x}}}", range.start(), range.end());
    let inside: String = ranges.iter().filter(|range| !range.is_empty()).map(spelled).collect();
    if inside.is_empty() { NO_CHARACTER.into() } else { format!("[{inside}]") }
}
