//! SQL's patterns, such as `YYYY-MM-DD HH24:MI`, for `CAST ... FORMAT` and PostgreSQL's `to_char`.

use skep_common::Result;

use super::{Case, DatePattern, Field, Strictness, Token, WEEKDAYS, Window, invalid};
use crate::calendar::MONTHS;

pub const SEPARATORS: [char; 8] = ['-', '.', '/', ',', '\'', ';', ':', ' '];

enum Word {
    Number(Field, usize),
    Year(Field, usize, Window),
    Name(Field, &'static [&'static str], usize),
    Fraction(Option<usize>),
    Letter,
    /// `FM`: the next element is not padded.
    Fill,
    /// `FX`: separators and lengths must match exactly.
    Exact,
}

/// A word comes before any that is its prefix.
const WORDS: &[(&str, Word)] = &[
    ("yyyy", Word::Year(Field::Year, 4, Window::Prefix)),
    ("yyy", Word::Year(Field::Year, 3, Window::Prefix)),
    ("yy", Word::Year(Field::Year, 2, Window::Prefix)),
    ("y", Word::Year(Field::Year, 1, Window::Prefix)),
    ("rrrr", Word::Year(Field::Year, 4, Window::Rounded)),
    ("rr", Word::Year(Field::Year, 2, Window::Rounded)),
    ("iyyy", Word::Year(Field::IsoYear, 4, Window::Prefix)),
    ("iyy", Word::Year(Field::IsoYear, 3, Window::Prefix)),
    ("iy", Word::Year(Field::IsoYear, 2, Window::Prefix)),
    ("iw", Word::Number(Field::IsoWeek, 2)),
    ("id", Word::Number(Field::WeekdayFromMonday, 1)),
    ("i", Word::Year(Field::IsoYear, 1, Window::Prefix)),
    ("month", Word::Name(Field::Month, &MONTHS, 9)),
    ("mon", Word::Name(Field::Month, &MONTHS, 3)),
    ("mm", Word::Number(Field::Month, 2)),
    ("mi", Word::Number(Field::Minute, 2)),
    ("ms", Word::Fraction(Some(3))),
    ("us", Word::Fraction(Some(6))),
    ("day", Word::Name(Field::WeekdayFromMonday, &WEEKDAYS, 9)),
    ("dy", Word::Name(Field::WeekdayFromMonday, &WEEKDAYS, 3)),
    ("ddd", Word::Number(Field::DayOfYear, 3)),
    ("dd", Word::Number(Field::Day, 2)),
    ("d", Word::Number(Field::WeekdayFromSunday, 1)),
    ("hh24", Word::Number(Field::Hour, 2)),
    ("hh12", Word::Number(Field::HourOfHalfFromOne, 2)),
    ("hh", Word::Number(Field::HourOfHalfFromOne, 2)),
    ("sssss", Word::Number(Field::SecondOfDay, 5)),
    ("ss", Word::Number(Field::Second, 2)),
    ("ff", Word::Fraction(None)),
    ("a.m.", Word::Name(Field::HalfOfDay, &["A.M.", "P.M."], 4)),
    ("p.m.", Word::Name(Field::HalfOfDay, &["A.M.", "P.M."], 4)),
    ("am", Word::Name(Field::HalfOfDay, &["AM", "PM"], 2)),
    ("pm", Word::Name(Field::HalfOfDay, &["AM", "PM"], 2)),
    ("q", Word::Number(Field::Quarter, 1)),
    ("ww", Word::Number(Field::WeekOfYear, 2)),
    ("w", Word::Number(Field::WeekOfMonth, 1)),
    ("tzh", Word::Number(Field::OffsetHours, 2)),
    ("tzm", Word::Number(Field::OffsetMinutes, 2)),
    ("t", Word::Letter),
    ("z", Word::Letter),
    ("fm", Word::Fill),
    ("fx", Word::Exact),
];

impl DatePattern {
    pub fn sql(pattern: &str) -> Result<Self> {
        let lower = pattern.to_ascii_lowercase();
        let is_exact = lower.split('"').step_by(2).any(|unquoted| unquoted.contains("fx"));
        let mut tokens = Vec::new();
        let mut rest = pattern;
        let mut is_filled = false;
        while let Some(first) = rest.chars().next() {
            let known = WORDS.iter().find(|(word, _)| lower[pattern.len() - rest.len()..].starts_with(word));
            let (token, length) = match known {
                Some((word, Word::Fill | Word::Exact)) => {
                    (is_filled, rest) = (*word == "fm", &rest[2..]);
                    continue;
                }
                Some((_, Word::Fraction(None))) if let Some(count @ b'1'..=b'9') = rest.as_bytes().get(2) => {
                    (Token::Fraction(Some(usize::from(count - b'0'))), 3)
                }
                Some((word, meaning)) => (element(meaning, &rest[..word.len()], is_filled, is_exact), word.len()),
                None if first == '"' => quoted(rest).ok_or_else(|| invalid(pattern, "a quote is never closed"))?,
                None if SEPARATORS.contains(&first) && !is_exact => {
                    let run = &rest[..rest.len() - rest.trim_start_matches(SEPARATORS).len()];
                    (Token::Separators(run.to_owned()), run.len())
                }
                None if first.is_ascii_alphabetic() => {
                    return Err(invalid(pattern, format_args!("\"{rest}\" begins with no known element"))
                        .with_hint("Put plain text in double quotes."));
                }
                None => (Token::Literal(first.into()), first.len_utf8()),
            };
            tokens.push(token);
            (is_filled, rest) = (false, &rest[length..]);
        }
        Ok(Self::new(tokens, Strictness::WholeText))
    }

    /// Like [`Self::sql`], but the pattern must pin down a date.
    pub fn sql_for_reading(pattern: &str) -> Result<Self> {
        let compiled = Self::sql(pattern)?;
        let fields: Vec<_> = compiled.tokens.iter().filter_map(Token::field).collect();
        let has = |wanted: &[Field]| wanted.iter().all(|field| fields.contains(field));
        if !itertools::Itertools::all_unique(&mut fields.iter()) {
            Err(invalid(pattern, "it has an element twice"))
        } else if has(&[Field::Year, Field::Month, Field::Day])
            || has(&[Field::Year, Field::DayOfYear])
            || has(&[Field::IsoYear, Field::IsoWeek, Field::WeekdayFromMonday])
        {
            Ok(compiled)
        } else {
            Err(invalid(pattern, "it needs a year, a month and a day"))
        }
    }
}

impl Token {
    fn field(&self) -> Option<Field> {
        match *self {
            Self::Number { field, .. } | Self::ShortYear { field, .. } | Self::Name { field, .. } => Some(field),
            _ => None,
        }
    }
}

fn element(meaning: &Word, written: &str, is_filled: bool, is_exact: bool) -> Token {
    let padded = |width| if is_filled { 0 } else { width };
    match *meaning {
        Word::Number(field, digits) => Token::Number {
            field,
            pad: padded(digits),
            least: if is_exact { padded(digits).max(1) } else { 1 },
            most: digits,
        },
        Word::Year(field, digits, window) => Token::ShortYear { field, digits, pad: padded(digits), window },
        Word::Fraction(digits) => Token::Fraction(digits),
        Word::Name(field, names, length) => {
            let case = match written.as_bytes() {
                [first, ..] if first.is_ascii_lowercase() => Case::Lower,
                [_, second, ..] if second.is_ascii_lowercase() => Case::Capitalized,
                _ => Case::Upper,
            };
            Token::Name { field, names, length, pad: padded(length), case }
        }
        Word::Letter | Word::Fill | Word::Exact => Token::Literal(written.to_ascii_uppercase()),
    }
}

/// The text in double quotes at the start, and its length with them.
fn quoted(text: &str) -> Option<(Token, usize)> {
    let end = text.match_indices('"').skip(1).find(|(at, _)| !text[..*at].ends_with('\\'))?.0;
    Some((Token::Literal(text[1..end].replace("\\\"", "\"")), end + 1))
}
