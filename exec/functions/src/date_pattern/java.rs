//! Java's patterns, such as `yyyy-MM-dd'T'HH:mm`.

use itertools::Itertools;
use skep_common::Result;

use super::{Case, DatePattern, Field, MONTHS, QUARTERS, Token, WEEKDAYS, Window, invalid};

impl DatePattern {
    /// As `DateTimeFormatter` reads it.
    pub fn java(pattern: &str) -> Result<Self> {
        compile(pattern, false)
    }

    /// As `SimpleDateFormat` reads it: `S` counts milliseconds, `u` is the weekday, and text may go on after the end.
    pub fn simple_java(pattern: &str) -> Result<Self> {
        compile(pattern, true)
    }
}

fn compile(pattern: &str, is_simple: bool) -> Result<DatePattern> {
    let mut tokens = Vec::new();
    let mut characters = pattern.chars().peekable();
    let mut in_quotes = false;
    while let Some(character) = characters.next() {
        if character == '\'' && characters.next_if_eq(&'\'').is_none() {
            in_quotes = !in_quotes;
        } else if in_quotes || !character.is_ascii_alphabetic() {
            tokens.push(Token::Literal(character.into()));
        } else {
            let count = 1 + characters.peeking_take_while(|next| *next == character).count();
            // A number takes all the digits that it finds, unless another field follows at once.
            let abuts = characters.peek().is_some_and(char::is_ascii_alphabetic);
            let token = letters(character, count, abuts, is_simple);
            tokens.push(token.ok_or_else(|| invalid(pattern, format_args!("{character} is not a pattern letter")))?);
        }
    }
    if in_quotes {
        Err(invalid(pattern, "a quote is never closed"))
    } else {
        Ok(DatePattern { tokens, allows_rest: is_simple })
    }
}

fn letters(letter: char, count: usize, abuts: bool, is_simple: bool) -> Option<Token> {
    let number = |field| Token::Number { field, pad: count, least: 1, most: if abuts { count } else { 9 } };
    let year = |field| {
        if count == 2 { Token::ShortYear { field, digits: 2, pad: 2, window: Window::Sliding } } else { number(field) }
    };
    let name = |field, names| {
        let length = if count < 4 {
            3
        } else if count == 5 && !is_simple {
            1
        } else {
            usize::MAX
        };
        Token::Name { field, names, length, pad: 0, case: Case::Capitalized }
    };
    Some(match letter {
        'G' => name(Field::Era, &["BC", "AD"]),
        'u' if is_simple && count == 1 => number(Field::WeekdayFromMonday),
        'y' | 'u' => year(Field::Year),
        'Y' => year(Field::AmericanYear),
        'Q' | 'q' if count == 3 => name(Field::Quarter, &["Q1", "Q2", "Q3", "Q4"]),
        'Q' | 'q' if count == 4 => name(Field::Quarter, &QUARTERS),
        'Q' | 'q' => number(Field::Quarter),
        'M' | 'L' if count > 2 => name(Field::Month, &MONTHS),
        'M' | 'L' => number(Field::Month),
        'w' => number(Field::AmericanWeek),
        'W' => number(Field::AmericanWeekOfMonth),
        'F' => number(Field::WeekOfMonth),
        'D' => number(Field::DayOfYear),
        'd' => number(Field::Day),
        'e' | 'c' if count < 3 => number(Field::WeekdayFromSunday),
        'E' | 'e' | 'c' => name(Field::WeekdayFromMonday, &WEEKDAYS),
        'a' => name(Field::HalfOfDay, &["AM", "PM"]),
        'H' => number(Field::Hour),
        'k' => number(Field::HourFromOne),
        'K' => number(Field::HourOfHalf),
        'h' => number(Field::HourOfHalfFromOne),
        'm' => number(Field::Minute),
        's' => number(Field::Second),
        'S' if is_simple && count <= 3 => number(Field::Millisecond),
        'S' => Token::Fraction(Some(count.min(9))),
        'n' => number(Field::Nanosecond),
        'z' => Token::ZoneAbbreviation,
        'V' => Token::ZoneName,
        'Z' => Token::Offset { colon: count == 5, zero_is_z: count == 5, always_minutes: true },
        'X' | 'x' => {
            Token::Offset { colon: count % 2 == 1 && count > 1, zero_is_z: letter == 'X', always_minutes: count > 1 }
        }
        _ => return None,
    })
}
