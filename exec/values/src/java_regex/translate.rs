//! Reads a pattern as Java does, and writes one with the same meaning that relies on none of Rust's flags.

use skep_common::{Error, Result};

use super::class::{self, one_character};
use super::escape::{Escape, escape};
use super::invalid;

/// Java's `$` also matches before a line end that closes the text, which takes the slower engine.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dollar {
    AtTheEnd,
    Full,
}

/// The letters of the inline flags that are on.
#[derive(Clone, Default)]
pub struct Flags(String);

impl Flags {
    pub fn has(&self, letter: char) -> bool {
        self.0.contains(letter)
    }

    /// `i` alone ignores the case of ASCII letters only.
    pub fn ignore_any_case(&self) -> bool {
        self.has('i') && (self.has('u') || self.has('U'))
    }

    /// A pattern that matches a line end, as the inside of a class.
    fn line_ends(&self) -> &'static str {
        if self.has('d') { r"\n" } else { r"\n\r\x{85}\x{2028}\x{2029}" }
    }

    /// A place that a line end follows. `\r\n` is one line end.
    fn before_line_end(&self, and_then: &str) -> String {
        if self.has('d') {
            return format!(r"(?=\n{and_then})");
        }
        format!(r"(?=(?:\r\n?|[\x{{85}}\x{{2028}}\x{{2029}}]){and_then})|(?<!\r)(?=\n{and_then})")
    }

    /// The end of the text, or the place before a line end that closes it.
    pub fn end_of_last_line(&self) -> String {
        format!(r"(?:\z|{})", self.before_line_end(r"\z"))
    }
}

/// What is left of a pattern, and the flags at that place.
pub struct Reader<'a> {
    pattern: &'a str,
    pub rest: &'a str,
    pub flags: Flags,
    /// Between `\Q` and `\E`.
    pub is_quoting: bool,
    /// The capturing groups that have begun.
    pub groups: u32,
}

impl<'a> Reader<'a> {
    pub fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    pub fn take(&mut self) -> Result<char> {
        let character = self.rest.chars().next().ok_or_else(|| self.invalid("It ends too soon."))?;
        self.rest = &self.rest[character.len_utf8()..];
        Ok(character)
    }

    /// The text up to a character, which is taken too.
    pub fn until(&mut self, end: char) -> Result<&'a str> {
        let found;
        (found, self.rest) = self.rest.split_once(end).ok_or_else(|| self.invalid(&format!("A {end} is missing.")))?;
        Ok(found)
    }

    /// Skips the marks around quoted text, and under `x` spaces and comments. Returns whether anything is left.
    pub fn has_more(&mut self) -> bool {
        loop {
            let skips_comments = !self.is_quoting && self.flags.has('x');
            if skips_comments {
                self.rest = self.rest.trim_ascii_start();
            }
            if self.eat(if self.is_quoting { r"\E" } else { r"\Q" }) {
                self.is_quoting = !self.is_quoting;
            } else if skips_comments && self.eat("#") {
                self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest);
            } else {
                return !self.rest.is_empty();
            }
        }
    }

    pub fn invalid(&self, problem: &str) -> Error {
        invalid(self.pattern, problem)
    }
}

pub fn translate(pattern: &str, dollar: Dollar) -> Result<String> {
    let mut reader = Reader { pattern, rest: pattern, flags: Flags(String::new()), is_quoting: false, groups: 0 };
    // The flags to go back to at the end of each open group.
    let (mut translated, mut outer_flags) = (String::new(), Vec::new());
    while reader.has_more() {
        let character = reader.take()?;
        let flags = reader.flags.clone();
        translated += &match character {
            _ if reader.is_quoting => one_character(character.into(), &flags),
            '\\' => match escape(&mut reader)? {
                Escape::Character(code) => one_character(code, &flags),
                Escape::Class(spelling) | Escape::Other(spelling) => spelling,
            },
            '[' => class::class(&mut reader)?,
            '(' => {
                let opening = group(&mut reader)?;
                outer_flags.extend(opening.is_some().then_some(flags));
                opening.unwrap_or_default()
            }
            ')' => {
                reader.flags = outer_flags.pop().ok_or_else(|| reader.invalid("A ) closes no group."))?;
                ")".into()
            }
            '{' if reader.rest.starts_with(|next: char| next.is_ascii_digit()) => format!("{{{}}}", reader.until('}')?),
            '{' if reader.rest.starts_with(',') => return Err(reader.invalid("A repetition lacks its least count.")),
            '*' | '+' | '?' | '|' => character.into(),
            '.' if flags.has('s') => "(?s:.)".into(),
            '.' => format!("[^{}]", flags.line_ends()),
            '^' if flags.has('m') && flags.has('d') => r"(?:(?!\z)(?:\A|(?<=\n)))".into(),
            '^' if flags.has('m') => r"(?:(?!\z)(?:\A|(?<=[\n\x{85}\x{2028}\x{2029}])|(?<=\r)(?!\n)))".into(),
            '^' => r"(?:\A)".into(),
            '$' if flags.has('m') => format!(r"(?:\z|{})", flags.before_line_end("")),
            '$' if dollar == Dollar::Full => flags.end_of_last_line(),
            '$' => r"(?:\z)".into(),
            _ => one_character(character.into(), &flags),
        };
    }
    Ok(translated)
}

/// What follows a `(`. `None` if it only sets flags, and opens no group.
fn group(reader: &mut Reader) -> Result<Option<String>> {
    if let Some(kind) = ["?=", "?!", "?<=", "?<!", "?>"].into_iter().find(|kind| reader.eat(kind)) {
        return Ok(Some(format!("({kind}")));
    }
    if reader.eat("?<") {
        reader.groups += 1;
        return Ok(Some(format!("(?<{}>", reader.until('>')?)));
    }
    if !reader.eat("?") {
        reader.groups += 1;
        return Ok(Some("(".into()));
    }
    let mut turns_off = false;
    loop {
        match reader.take()? {
            ')' => return Ok(None),
            ':' => return Ok(Some("(?:".into())),
            '-' => turns_off = true,
            letter @ ('i' | 'd' | 'm' | 's' | 'u' | 'x' | 'U') => {
                reader.flags.0.retain(|flag| flag != letter);
                reader.flags.0.extend((!turns_off).then_some(letter));
            }
            other => return Err(reader.invalid(&format!("{other} is not a flag."))),
        }
    }
}
