//! Splits a script into statements.

use crate::Quoting;
use crate::regions::{RegionKind, regions};

/// One statement of a script, without its semicolon or the comments and white space before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece<'a> {
    /// Where `text` starts in the script, in bytes.
    pub offset: usize,
    pub text: &'a str,
}

/// The statements of a script. An unclosed quote or comment stays in the last one, for the parser to report.
pub fn split(script: &str, quoting: Quoting) -> impl Iterator<Item = Piece<'_>> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        offset += blank_prefix(&script[offset..], quoting);
        let rest = &script[offset..];
        let length = statement_length(rest, quoting);
        let piece = Piece { offset, text: rest[..length].trim_end() };
        offset += length;
        (length > 0).then_some(piece)
    })
}

/// The length of the white space, comments and semicolons at the start.
pub(crate) fn blank_prefix(text: &str, quoting: Quoting) -> usize {
    let is_content = |c: char| !c.is_whitespace() && c != '\u{feff}';
    let content = regions(text, quoting).find_map(|region| match region.kind {
        RegionKind::Semicolon => None,
        RegionKind::Comment if region.closed => None,
        _ => text[region.range.clone()].find(is_content).map(|at| region.range.start + at),
    });
    content.unwrap_or(text.len())
}

fn statement_length(text: &str, quoting: Quoting) -> usize {
    // The value of a Hive setting is raw text, in which `/*` is part of a path and opens no comment.
    let is_set = text.split(char::is_whitespace).next().is_some_and(|word| word.eq_ignore_ascii_case("set"));
    let mut start = 0;
    while let Some(region) = regions(&text[start..], quoting).find(|region| {
        let glued = || !text[..start + region.range.start].ends_with(char::is_whitespace);
        region.kind == RegionKind::Semicolon || (is_set && region.kind == RegionKind::Comment && glued())
    }) {
        if region.kind == RegionKind::Semicolon {
            return start + region.range.start;
        }
        start += region.range.start + 2;
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(script: &str, quoting: Quoting) -> Vec<&str> {
        split(script, quoting).map(|piece| piece.text).collect()
    }

    #[test]
    fn semicolons_in_quotes_and_comments_split_nothing() {
        let script = "\u{feff}-- a;\r\nSELECT ';', `;` /* ; /* ; */ ; */;; SELECT \"\\\";\"; -- done";
        assert_eq!(texts(script, Quoting::Hive), ["SELECT ';', `;` /* ; /* ; */ ; */", "SELECT \"\\\";\""]);
    }

    #[test]
    fn a_backslash_follows_the_quoting() {
        assert_eq!(texts(r"SELECT '\'; SELECT E'\';'", Quoting::Standard), [r"SELECT '\'", r"SELECT E'\';'"]);
        assert_eq!(texts(r"SELECT '\'; SELECT 1", Quoting::Hive), [r"SELECT '\'; SELECT 1"]);
    }

    #[test]
    fn a_setting_may_hold_a_glob() {
        assert_eq!(texts("SET dir=/data/*; SELECT 1", Quoting::Hive), ["SET dir=/data/*", "SELECT 1"]);
    }
}
