//! Reads a time by a pattern.

use chrono::{NaiveDate, NaiveDateTime, NaiveTime, Weekday};

use super::sql::SEPARATORS;
use super::{DatePattern, Field, Token, Window};
use crate::TimeZone;

/// The values read so far, by [`Field`].
struct Fields([Option<u32>; Field::OffsetMinutes as usize + 1]);

impl DatePattern {
    /// The wall-clock time, and the zone if the text names one. Fields that the pattern lacks are those of 1970-01-01.
    pub fn read(&self, text: &str, this_year: i32) -> Option<(NaiveDateTime, Option<TimeZone>)> {
        let (mut fields, mut zone, mut rest) = (Fields([None; _]), None, text.trim());
        for token in &self.tokens {
            let (field, value) = match *token {
                Token::Number { field: Field::OffsetHours, .. } => {
                    rest = rest.trim_start_matches(['+', '-']);
                    (Field::OffsetHours, digits(&mut rest, 2, 2)?.parse().ok()?)
                }
                Token::Number { field, least, most, .. } => {
                    rest = rest.trim_start_matches(' ');
                    (field, digits(&mut rest, least, most)?.parse().ok()?)
                }
                Token::ShortYear { field, digits: most, window, .. } => {
                    (field, full_year(digits(&mut rest, 1, most)?, window, this_year)?)
                }
                Token::Fraction(most) => {
                    (Field::Nanosecond, format!("{:0<9}", digits(&mut rest, 1, most.unwrap_or(9))?).parse().ok()?)
                }
                Token::Name { field: Field::HalfOfDay, .. } => {
                    (Field::HalfOfDay, name(&mut rest, &["A.M.", "P.M."]).or_else(|| name(&mut rest, &["AM", "PM"]))?)
                }
                Token::Name { field, names, .. } => (field, name(&mut rest, names)?),
                Token::Literal(ref literal) => {
                    rest = strip_in_any_case(rest, literal)?;
                    continue;
                }
                Token::Separators(_) => {
                    rest = Some(rest.trim_start_matches(SEPARATORS)).filter(|after| after.len() < rest.len())?;
                    continue;
                }
                Token::ZoneAbbreviation | Token::ZoneName | Token::Offset { .. } => {
                    let written;
                    (written, rest) = rest.split_at(rest.find([' ', ']', ')', ',']).unwrap_or(rest.len()));
                    zone = Some(TimeZone::parse(written)?);
                    continue;
                }
            };
            fields.0[field as usize] = Some(value);
        }
        (rest.is_empty() || self.allows_rest).then_some((fields.date()?.and_time(fields.time()?), zone))
    }
}

fn digits<'a>(text: &mut &'a str, least: usize, most: usize) -> Option<&'a str> {
    let found;
    (found, *text) = text.split_at(text.bytes().take(most).take_while(u8::is_ascii_digit).count());
    (found.len() >= least).then_some(found)
}

fn strip_in_any_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    text.split_at_checked(prefix.len()).filter(|(start, _)| start.eq_ignore_ascii_case(prefix)).map(|(_, rest)| rest)
}

/// Which name comes next, in full or by its first three letters, counting from 1.
fn name(text: &mut &str, names: &[&str]) -> Option<u32> {
    let strip = |name: &str| strip_in_any_case(text, name).or_else(|| strip_in_any_case(text, name.get(..3)?));
    let (number, rest) = (1..).zip(names).find_map(|(number, name)| Some((number, strip(name)?)))?;
    *text = rest;
    Some(number)
}

fn full_year(digits: &str, window: Window, this_year: i32) -> Option<u32> {
    let (written, span) = (digits.parse::<i32>().ok()?, 10i32.pow(digits.len() as u32));
    let year = match window {
        Window::Sliding => this_year - 80 + (written - (this_year - 80)).rem_euclid(100),
        Window::Rounded if span == 100 => (this_year + 50) / 100 * 100 + written - if written < 50 { 0 } else { 100 },
        Window::Rounded | Window::Prefix => this_year - this_year % span + written,
    };
    year.try_into().ok()
}

impl Fields {
    fn get(&self, field: Field) -> Option<u32> {
        self.0[field as usize]
    }

    fn date(&self) -> Option<NaiveDate> {
        if let (Some(year), Some(week)) = (self.get(Field::IsoYear), self.get(Field::IsoWeek)) {
            let weekday = self.get(Field::WeekdayFromMonday).unwrap_or(1).checked_sub(1)?;
            return NaiveDate::from_isoywd_opt(year as i32, week, Weekday::try_from(u8::try_from(weekday).ok()?).ok()?);
        }
        let year = self.get(Field::Year).or(self.get(Field::AmericanYear)).unwrap_or(1970) as i32;
        let year = if self.get(Field::Era) == Some(1) { 1 - year } else { year };
        let date = match self.get(Field::DayOfYear) {
            Some(day) => NaiveDate::from_yo_opt(year, day),
            None => {
                NaiveDate::from_ymd_opt(year, self.get(Field::Month).unwrap_or(1), self.get(Field::Day).unwrap_or(1))
            }
        };
        date.filter(|_| year.abs() < 100_000)
    }

    fn time(&self) -> Option<NaiveTime> {
        let from_milliseconds =
            || self.get(Field::Millisecond).map(|milliseconds| milliseconds.saturating_mul(1_000_000));
        let nanos = Some(self.get(Field::Nanosecond).or_else(from_milliseconds).unwrap_or(0))
            .filter(|nanos| *nanos < 1_000_000_000)?;
        if let Some(seconds) = self.get(Field::SecondOfDay) {
            return NaiveTime::from_num_seconds_from_midnight_opt(seconds, nanos);
        }
        let of_half = self
            .get(Field::HourOfHalf)
            .or(self.get(Field::HourOfHalfFromOne).map(|hour| if hour == 12 { 0 } else { hour }));
        let of_day =
            self.get(Field::Hour).or(self.get(Field::HourFromOne).map(|hour| if hour == 24 { 0 } else { hour }));
        let hour = of_day.unwrap_or(of_half.unwrap_or(0) + if self.get(Field::HalfOfDay) == Some(2) { 12 } else { 0 });
        NaiveTime::from_hms_nano_opt(
            hour,
            self.get(Field::Minute).unwrap_or(0),
            self.get(Field::Second).unwrap_or(0),
            nanos,
        )
    }
}
