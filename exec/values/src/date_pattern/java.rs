//! Java's patterns, such as `yyyy-MM-dd'T'HH:mm`.

use std::iter::Peekable;
use std::str::Chars;

use itertools::Itertools;
use skep_common::{Error, Result};

use super::{Case, DatePattern, Field, Minutes, QUARTERS, Strictness, Token, WEEKDAYS, Window, invalid};
use crate::calendar::MONTHS;

const MOST_NESTED_SECTIONS: usize = 20;

/// Which of Java's two classes gives a pattern its meaning, and how closely it is followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JavaStyle {
    DateTimeFormatter,
    SimpleDateFormat,
    /// The first one's letters, with numbers of any width, and brackets as plain text.
    Modern,
    /// The same, but `S` to `SSS` count milliseconds, `u` is the weekday, and text may go on after the end.
    Classic,
}

impl DatePattern {
    pub fn java(pattern: &str, style: JavaStyle) -> Result<Self> {
        let strictness = match style {
            JavaStyle::DateTimeFormatter => Strictness::Exact,
            JavaStyle::SimpleDateFormat => Strictness::Lenient,
            JavaStyle::Modern => Strictness::WholeText,
            JavaStyle::Classic => Strictness::Prefix,
        };
        Ok(Self::new(section(pattern, &mut pattern.chars().peekable(), style, 0)?, strictness))
    }
}

/// The tokens up to the end of the pattern, or of an optional section that is `depth` deep.
fn section(pattern: &str, characters: &mut Peekable<Chars>, style: JavaStyle, depth: usize) -> Result<Vec<Token>> {
    let mut tokens = Vec::new();
    let mut in_quotes = false;
    while let Some(character) = characters.next() {
        let is_syntax = !in_quotes && style == JavaStyle::DateTimeFormatter;
        match character {
            '\'' if characters.next_if_eq(&'\'').is_none() => in_quotes = !in_quotes,
            '[' if is_syntax && depth < MOST_NESTED_SECTIONS => {
                tokens.push(Token::Optional(section(pattern, characters, style, depth + 1)?));
            }
            ']' if is_syntax && depth > 0 => break,
            '[' | ']' | '{' | '}' | '#' if is_syntax => {
                return Err(invalid(pattern, format_args!("{character} cannot stand here without quotes")));
            }
            letter if letter.is_ascii_alphabetic() && !in_quotes => {
                let count = 1 + characters.peeking_take_while(|next| *next == letter).count();
                let abuts = characters.peek().is_some_and(char::is_ascii_alphabetic);
                let letters = Letters { letter, count, abuts, style };
                letters.refuse_if_not_built()?;
                let problem = || invalid(pattern, format_args!("{} is not a field", letter.to_string().repeat(count)));
                tokens.push(letters.token().ok_or_else(problem)?);
            }
            _ => tokens.push(Token::Literal(character.into())),
        }
    }
    if in_quotes { Err(invalid(pattern, "a quote is never closed")) } else { Ok(tokens) }
}

/// A run of one letter.
struct Letters {
    letter: char,
    count: usize,
    /// Whether another field follows at once.
    abuts: bool,
    style: JavaStyle,
}

impl Letters {
    fn refuse_if_not_built(&self) -> Result<()> {
        if self.style == JavaStyle::DateTimeFormatter && "ANOpgvB".contains(self.letter) {
            return Err(Error::unsupported(format!("the letter {} in a date pattern", self.letter)));
        }
        if self.style == JavaStyle::DateTimeFormatter && (self.letter, self.count) == ('Z', 4) {
            return Err(Error::unsupported("ZZZZ in a date pattern").with_hint("Write 'GMT'xxx instead."));
        }
        if self.letter == 'z' && self.count > 3 {
            return Err(Error::unsupported("the full name of a zone in a date pattern")
                .with_hint("Use z for its short name, or Z for its offset."));
        }
        Ok(())
    }

    fn token(&self) -> Option<Token> {
        let Self { letter, count, style, .. } = *self;
        let (is_simple, is_classic) = (style == JavaStyle::SimpleDateFormat, style == JavaStyle::Classic);
        Some(match letter {
            'Q' | 'q' | 'e' | 'c' | 'n' | 'V' | 'x' if is_simple => return None,
            'd' | 'H' | 'k' | 'K' | 'h' | 'm' | 's' if count > 2 && style == JavaStyle::DateTimeFormatter => {
                return None;
            }
            'G' if count == 4 && matches!(style, JavaStyle::DateTimeFormatter | JavaStyle::Modern) => {
                self.name(Field::Era, &["Before Christ", "Anno Domini"])
            }
            'G' => self.name(Field::Era, &["BC", "AD"]),
            'u' if is_simple || is_classic && count == 1 => self.number(Field::WeekdayFromMonday),
            'y' | 'u' => self.year(Field::Year),
            'Y' => self.year(Field::AmericanYear),
            'Q' | 'q' if count == 3 => self.name(Field::Quarter, &["Q1", "Q2", "Q3", "Q4"]),
            'Q' | 'q' if count == 4 => self.name(Field::Quarter, &QUARTERS),
            'Q' | 'q' if count == 5 => self.name(Field::Quarter, &QUARTERS),
            'Q' | 'q' => self.number(Field::Quarter),
            'M' | 'L' if count > 2 => self.name(Field::Month, &MONTHS),
            'M' | 'L' => self.number(Field::Month),
            'w' => self.number(Field::AmericanWeek),
            'W' => self.number(Field::AmericanWeekOfMonth),
            'F' => self.number(Field::WeekOfMonth),
            'D' => self.number(Field::DayOfYear),
            'd' => self.number(Field::Day),
            'e' | 'c' if count < 3 => self.number(Field::WeekdayFromSunday),
            'E' | 'e' | 'c' => self.name(Field::WeekdayFromMonday, &WEEKDAYS),
            'a' => self.name(Field::HalfOfDay, &["AM", "PM"]),
            'H' => self.number(Field::Hour),
            'k' => self.number(Field::HourFromOne),
            'K' => self.number(Field::HourOfHalf),
            'h' => self.number(Field::HourOfHalfFromOne),
            'm' => self.number(Field::Minute),
            's' => self.number(Field::Second),
            'S' if is_simple || is_classic && count <= 3 => self.number(Field::Millisecond),
            'S' => Token::Fraction(Some(count.min(9))),
            'n' => self.number(Field::Nanosecond),
            'z' => Token::ZoneAbbreviation,
            'V' => Token::ZoneName,
            'Z' => {
                let is_iso = count == 5 && !is_simple;
                Token::Offset { colon: is_iso, zero_is_z: is_iso, minutes: Minutes::Always }
            }
            'X' | 'x' => Token::Offset {
                colon: count % 2 == 1 && count > 1,
                zero_is_z: letter == 'X',
                minutes: match count {
                    1 if is_simple => Minutes::Never,
                    1 => Minutes::UnlessZero,
                    _ => Minutes::Always,
                },
            },
            _ => return None,
        })
    }

    /// A number takes all the digits that it finds, unless another field follows at once or its width is exact.
    fn number(&self, field: Field) -> Token {
        let is_exact = self.style == JavaStyle::DateTimeFormatter && self.count > 1;
        let is_fixed = self.abuts || is_exact && !matches!((self.letter, self.count), ('D', 2) | ('y' | 'u', 3));
        let least = if is_exact { self.count } else { 1 };
        Token::Number { field, pad: self.count, least, most: if is_fixed { self.count } else { 9 } }
    }

    fn year(&self, field: Field) -> Token {
        let is_simple = matches!(self.style, JavaStyle::SimpleDateFormat | JavaStyle::Classic);
        if is_simple && self.count == 1 && !self.abuts {
            return Token::ShortYear { field, digits: 9, pad: 1, window: Window::SlidingOrWhole };
        }
        let window = match self.style {
            _ if self.count != 2 => return self.number(field),
            JavaStyle::DateTimeFormatter => Window::From2000,
            JavaStyle::SimpleDateFormat if !self.abuts => Window::SlidingOrWhole,
            _ => Window::Sliding,
        };
        Token::ShortYear { field, digits: 2, pad: 2, window }
    }

    fn name(&self, field: Field, names: &'static [&'static str]) -> Token {
        let length = match self.count {
            ..=3 => 3,
            5 if matches!(self.style, JavaStyle::DateTimeFormatter | JavaStyle::Modern) => 1,
            _ => usize::MAX,
        };
        Token::Name { field, names, length, pad: 0, case: Case::Capitalized }
    }
}
