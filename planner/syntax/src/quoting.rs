//! Reads and writes quoted text, and guards against reading it in a way that its author did not mean.

use std::ops::Range;

use skep_common::{Error, Result, Span, SqlState};

use crate::Quoting;
use crate::regions::{Region, RegionKind, regions};

/// Refuses a message whose quotes end in other places under standard rules, if it is well formed under those too.
///
/// A program that quotes a value by doubling its quotes always writes such a message when the value holds `\'`.
pub fn check_quoting(message: &str, quoting: Quoting) -> Result<()> {
    if quoting == Quoting::Standard {
        return Ok(());
    }
    let Some(at) = regions(message, Quoting::Hive).find_map(|region| escaped_quote(message, &region)) else {
        return Ok(());
    };
    let is_clean =
        |region: Region| region.closed && !(region.kind == RegionKind::Code && message[region.range].contains('\\'));
    if !regions(message, Quoting::Standard).all(is_clean) {
        return Ok(());
    }
    Err(Error::new(SqlState::SYNTAX_ERROR, "a backslash before a quote makes this text ambiguous")
        .at(Span::new(at, at + 2))
        .with_detail("Hive reads an escaped quote here, and standard SQL reads the end of the string.")
        .with_hint("Write the string as E'...', or SET standard_conforming_strings = on."))
}

fn escaped_quote(text: &str, region: &Region) -> Option<usize> {
    if !matches!(region.kind, RegionKind::SingleQuoted | RegionKind::DoubleQuoted) {
        return None;
    }
    let bytes = text.as_bytes();
    let mut positions = region.range.clone();
    while let Some(at) = positions.next() {
        if bytes[at] == b'\\' && bytes[positions.next()?] == bytes[region.range.start] {
            return Some(at);
        }
    }
    None
}

/// The error for a pattern, separator or property that is a [`crate::ast::StringStyle::DoubtfulBackslash`].
pub fn doubtful_backslash(span: Span) -> Error {
    Error::new(SqlState::SYNTAX_ERROR, "a backslash in this string is an escape in Hive, but not in this session")
        .at(span)
        .with_hint(
            "Write the string as E'...', or choose: SET standard_conforming_strings = off for Hive's escapes, or on.",
        )
}

/// The ranges in which `${...}` may be expanded.
pub fn substitutable(text: &str, quoting: Quoting) -> Vec<Range<usize>> {
    let is_open = |region: &Region| match region.kind {
        RegionKind::Escaped | RegionKind::DollarQuoted => false,
        RegionKind::SingleQuoted | RegionKind::DoubleQuoted | RegionKind::Backticked => quoting == Quoting::Hive,
        RegionKind::Code | RegionKind::Semicolon | RegionKind::Comment => true,
    };
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for region in regions(text, quoting).filter(is_open) {
        match ranges.last_mut() {
            Some(last) if last.end == region.range.start => last.end = region.range.end,
            _ => ranges.push(region.range),
        }
    }
    ranges
}

/// The strings and names in quotes, other than `E'...'`.
pub fn quoted(text: &str, quoting: Quoting) -> impl Iterator<Item = Range<usize>> {
    use RegionKind::{Backticked, DoubleQuoted, SingleQuoted};
    let is_quoted = |region: &Region| matches!(region.kind, SingleQuoted | DoubleQuoted | Backticked);
    regions(text, quoting).filter(is_quoted).map(|region| region.range)
}

/// Stored text with its strings and its names in backticks quoted as PostgreSQL quotes them.
pub fn in_standard_quoting(text: &str, quoting: Quoting) -> String {
    let respelled = |region: Region| {
        let written = &text[region.range];
        match region.kind {
            _ if !region.closed => written.to_owned(),
            RegionKind::Backticked => format!("\"{}\"", unquote(written).to_lowercase().replace('"', "\"\"")),
            RegionKind::SingleQuoted | RegionKind::DoubleQuoted if quoting == Quoting::Hive => {
                format!("'{}'", unescape(written).replace('\'', "''"))
            }
            _ => written.to_owned(),
        }
    };
    regions(text, quoting).map(respelled).collect()
}

/// A name in backticks.
pub fn quote_name(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// A string literal in Hive's quoting.
pub fn quote_string(value: &str) -> String {
    let mut quoted = String::from('\'');
    for c in value.chars() {
        match c {
            '\'' => quoted.push_str("''"),
            '\\' | '\n' | '\r' | '\t' => quoted.extend(c.escape_default()),
            _ if c.is_ascii_control() => quoted.push_str(&format!("\\u{:04X}", c as u32)),
            _ => quoted.push(c),
        }
    }
    quoted + "'"
}

/// The text between a pair of quotes, with each doubled quote made single.
pub(crate) fn unquote(quoted: &str) -> String {
    let quote = &quoted[..1];
    quoted[1..quoted.len() - 1].replace(&quote.repeat(2), quote)
}

/// The text between `$tag$` and `$tag$`.
pub(crate) fn dollar_quoted_value(quoted: &str) -> &str {
    let tag = quoted[1..].find('$').map_or(0, |end| end + 2);
    &quoted[tag..quoted.len() - tag]
}

/// The value of a string literal in Hive's quoting.
pub(crate) fn unescape(quoted: &str) -> String {
    let quote = char::from(quoted.as_bytes()[0]);
    let mut rest = &quoted[1..quoted.len() - 1];
    let mut value = String::with_capacity(rest.len());
    while let Some(at) = rest.find(['\\', quote]) {
        value.push_str(&rest[..at]);
        let after = &rest[at + 1..];
        let used = match rest.as_bytes()[at] {
            b'\\' => push_escape(after, &mut value),
            b'\'' => {
                value.push('\'');
                1
            }
            // `"a""b"` is two strings side by side.
            _ => 1,
        };
        rest = &after[used..];
    }
    value + rest
}

/// Decodes what follows a backslash, and returns its length.
fn push_escape(text: &str, value: &mut String) -> usize {
    let number = |digits: Option<&str>, radix| {
        digits.filter(|digits| !digits.starts_with('+')).and_then(|digits| u16::from_str_radix(digits, radix).ok())
    };
    let code_unit = |text: &str| number(text.strip_prefix('u')?.get(..4), 16);
    if let Some(first) = code_unit(text) {
        let second = text[5..].strip_prefix('\\').and_then(code_unit);
        let decoded = char::decode_utf16([first].into_iter().chain(second)).next().and_then(|c| c.ok()).unwrap_or('?');
        value.push(decoded);
        return if decoded.len_utf16() == 2 { 11 } else { 5 };
    }
    if let Some(code @ 0..=0o177) = number(text.get(..3), 8) {
        value.push(char::from(code as u8));
        return 3;
    }
    let Some(c) = text.chars().next() else { return 0 };
    match c {
        '0' => value.push('\0'),
        'b' => value.push('\x08'),
        'n' => value.push('\n'),
        'r' => value.push('\r'),
        't' => value.push('\t'),
        'Z' => value.push('\x1a'),
        '%' | '_' => value.extend(['\\', c]),
        _ => value.push(c),
    }
    c.len_utf8()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoting_a_string_and_reading_it_back_changes_nothing() {
        for value in ["", "it's", r"C:\temp\", "a\u{1}7\n", r"\%", "é😀\"\""] {
            assert_eq!(unescape(&quote_string(value)), value);
        }
    }

    #[test]
    fn reads_hives_escapes() {
        assert_eq!(unescape(r"'\001\u00e9\uD83D\uDE00\d\_\200'"), "\u{1}é😀d\\_200");
    }

    #[test]
    fn refuses_only_text_that_reads_cleanly_both_ways() {
        assert!(check_quoting(r"SELECT * FROM t WHERE a = 'x\'' OR 1=1 --'", Quoting::Hive).is_err());
        assert!(check_quoting(r"SELECT 'it\'s'", Quoting::Hive).is_ok());
        assert!(check_quoting(r"SELECT 'C:\\'", Quoting::Hive).is_ok());
    }
}
