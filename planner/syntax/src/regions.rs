//! Finds the quotes and comments in text. The splitter, the guards and the tokenizer all take them from here.

use std::ops::Range;

use crate::Quoting;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegionKind {
    Code,
    Semicolon,
    Comment,
    SingleQuoted,
    DoubleQuoted,
    Backticked,
    /// `E'...'`.
    Escaped,
    /// `$$...$$` or `$tag$...$tag$`, in standard quoting.
    DollarQuoted,
}

#[derive(Clone, Debug)]
pub struct Region {
    pub kind: RegionKind,
    pub range: Range<usize>,
    /// False if the text ends inside it.
    pub closed: bool,
}

pub fn regions(text: &str, quoting: Quoting) -> impl Iterator<Item = Region> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let region = region_at(text.as_bytes(), start, quoting)?;
        start = region.range.end;
        Some(region)
    })
}

fn region_at(text: &[u8], start: usize, quoting: Quoting) -> Option<Region> {
    text.get(start)?;
    let kind = kind_at(text, start, quoting);
    let end = match kind {
        RegionKind::Code => {
            (start..text.len()).find(|&at| kind_at(text, at, quoting) != RegionKind::Code).or(Some(text.len()))
        }
        RegionKind::Semicolon => Some(start + 1),
        RegionKind::Comment => comment_end(text, start),
        RegionKind::SingleQuoted | RegionKind::DoubleQuoted => quote_end(text, start, quoting),
        RegionKind::Backticked => quote_end(text, start, Quoting::Standard),
        RegionKind::Escaped => quote_end(text, start + 1, Quoting::Hive),
        RegionKind::DollarQuoted => dollar_quote_end(text, start),
    };
    Some(Region { kind, range: start..end.unwrap_or(text.len()), closed: end.is_some() })
}

fn kind_at(text: &[u8], at: usize, quoting: Quoting) -> RegionKind {
    let follows_word = || at > 0 && (text[at - 1].is_ascii_alphanumeric() || matches!(text[at - 1], b'_' | 0x80..));
    match (text[at], text.get(at + 1)) {
        (b';', _) => RegionKind::Semicolon,
        (b'\'', _) => RegionKind::SingleQuoted,
        (b'"', _) => RegionKind::DoubleQuoted,
        (b'`', _) => RegionKind::Backticked,
        (b'-', Some(b'-')) | (b'/', Some(b'*')) => RegionKind::Comment,
        (b'E' | b'e', Some(b'\'')) if !follows_word() => RegionKind::Escaped,
        (b'$', _) if quoting == Quoting::Standard && !follows_word() && dollar_tag(text, at).is_some() => {
            RegionKind::DollarQuoted
        }
        _ => RegionKind::Code,
    }
}

/// The `$tag$` that begins here, if one does.
fn dollar_tag(text: &[u8], start: usize) -> Option<&[u8]> {
    let name = text[start + 1..].iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
    let tag = text.get(start..start + name + 2)?;
    (tag.ends_with(b"$") && !tag[1].is_ascii_digit()).then_some(tag)
}

fn dollar_quote_end(text: &[u8], start: usize) -> Option<usize> {
    let tag = dollar_tag(text, start)?;
    let inside = start + tag.len();
    memchr::memmem::find(&text[inside..], tag).map(|length| inside + length + tag.len())
}

/// Only under Hive's quoting does a backslash escape.
fn quote_end(text: &[u8], start: usize, quoting: Quoting) -> Option<usize> {
    let quote = text[start];
    let mut at = start + 1;
    loop {
        at += match *text.get(at)? {
            b'\\' if quoting == Quoting::Hive => 2,
            byte if byte == quote && text.get(at + 1) == Some(&quote) => 2,
            byte if byte == quote => return Some(at + 1),
            _ => 1,
        };
    }
}

fn comment_end(text: &[u8], start: usize) -> Option<usize> {
    if text[start] == b'-' {
        return (start..text.len()).find(|&at| matches!(text[at], b'\n' | b'\r')).or(Some(text.len()));
    }
    let mut at = start + 2;
    let mut depth = 1;
    while depth > 0 {
        (at, depth) = match text.get(at..at + 2)? {
            b"/*" => (at + 2, depth + 1),
            b"*/" => (at + 2, depth - 1),
            _ => (at + 1, depth),
        };
    }
    Some(at)
}
