//! Writes a date, time or interval by a template.

use chrono::Datelike;
use skep_common::{Error, Result, SqlState};

use super::{DateTemplate, Field, Item, JULIAN_EPOCH, Padding, ROMAN_MONTHS, Word, ordinal_suffix};
use crate::TimeZone;
use crate::calendar::{self, DAY, MONTHS};
use crate::postgres::datetime::WEEKDAYS;
use crate::postgres::{Interval, offset_text};

/// What a template is filled in from.
#[derive(Clone, Copy)]
pub enum Moment {
    WallClock(i128),
    Instant(i128, TimeZone),
    Interval(Interval),
}

/// The longest names of months and weekdays have so many letters.
const NAME_WIDTH: usize = 9;

impl DateTemplate {
    pub fn write(&self, moment: Moment, out: &mut String) -> Result<()> {
        for item in &self.0 {
            let &Item::Field { field, case, padding, ordinal } = item else {
                out.extend(if let Item::Plain(character) = item { Some(character) } else { None });
                continue;
            };
            let padded = |width| if padding == Padding::Kept { width } else { 0 };
            *out += &match field {
                Field::Word(word) => {
                    let width = match word {
                        Word::Month | Word::Weekday => NAME_WIDTH,
                        Word::RomanMonth => 4,
                        _ => 0,
                    };
                    format!("{:1$}", case.applied_to(&moment.word(word)?), padded(width))
                }
                Field::Offset => offset_text(moment.offset()),
                Field::OffsetHours => offset_text(moment.offset())[..3].to_owned(),
                Field::YearWithComma => {
                    let year = moment.number(Field::Year(4))?;
                    format!("{},{:03}", year / 1000, year % 1000)
                }
                _ => {
                    let number = moment.number(field)?;
                    let width = if let Field::Fraction(digits) = field { digits } else { padded(field.width()) };
                    let suffix = ordinal.map(|case| case.applied_to(ordinal_suffix(number.unsigned_abs().into())));
                    let sign = if number < 0 { "-" } else { "" };
                    format!("{sign}{:0width$}{}", number.unsigned_abs(), suffix.unwrap_or_default())
                }
            };
        }
        Ok(())
    }
}

impl Moment {
    fn offset(self) -> i32 {
        if let Self::Instant(instant, zone) = self { zone.offset_at(instant) } else { 0 }
    }

    fn wall_clock(self) -> Result<i128> {
        match self {
            Self::WallClock(time) => Ok(time),
            Self::Instant(instant, zone) => Ok(zone.wall_clock(instant)),
            Self::Interval(_) => {
                Err(Error::new(SqlState::INVALID_DATETIME_FORMAT, "invalid format specification for an interval value")
                    .with_hint("Intervals are not tied to specific calendar dates."))
            }
        }
    }

    fn micros(self) -> Result<i64> {
        match self {
            Self::Interval(interval) => Ok(interval.micros()),
            _ => Ok((self.wall_clock()?.rem_euclid(DAY) / 1000) as i64),
        }
    }

    fn number(self, field: Field) -> Result<i64> {
        let micros = self.micros()?;
        let seconds = micros / 1_000_000;
        let last = |year: i32, digits: usize| if digits < 4 { year % 10i32.pow(digits as u32) } else { year };
        Ok(match (field, self) {
            (Field::Hour24, _) => seconds / 3600,
            (Field::Hour12, _) => Some(seconds / 3600 % 12).filter(|hour| *hour != 0).unwrap_or(12),
            (Field::Minute, _) => seconds / 60 % 60,
            (Field::Second, _) => seconds % 60,
            (Field::SecondOfDay, _) => seconds,
            (Field::Fraction(digits), _) => micros % 1_000_000 / 10i64.pow(6 - digits as u32),
            (Field::OffsetMinutes, _) => (self.offset().abs() / 60 % 60).into(),
            (Field::Year(digits), Self::Interval(interval)) => last(interval.months() / 12, digits).into(),
            (Field::Month, Self::Interval(interval)) => (interval.months() % 12).into(),
            (Field::Day, Self::Interval(interval)) => interval.days().into(),
            _ => {
                let days = calendar::day_of(self.wall_clock()?);
                let date = calendar::date(days);
                let iso_weekday = date.weekday().number_from_monday();
                match field {
                    Field::Year(digits) => last(date.year(), digits).into(),
                    Field::IsoYear(digits) => last(date.iso_week().year(), digits).into(),
                    Field::Century => ((date.year() + 99) / 100).into(),
                    Field::Quarter => date.quarter().into(),
                    Field::Month => date.month().into(),
                    Field::Day => date.day().into(),
                    Field::DayOfYear => date.ordinal().into(),
                    Field::IsoDayOfYear => (date.iso_week().week0() * 7 + iso_weekday).into(),
                    Field::Weekday => date.weekday().number_from_sunday().into(),
                    Field::IsoWeekday => iso_weekday.into(),
                    Field::WeekOfMonth => (date.day0() / 7 + 1).into(),
                    Field::WeekOfYear => (date.ordinal0() / 7 + 1).into(),
                    Field::IsoWeek => date.iso_week().week().into(),
                    _ => i64::from(days) + JULIAN_EPOCH,
                }
            }
        })
    }

    fn word(self, word: Word) -> Result<String> {
        let date = || self.wall_clock().map(|time| calendar::date(calendar::day_of(time)));
        let weekday = || date().map(|date| WEEKDAYS[date.weekday().num_days_from_sunday() as usize]);
        let half = usize::from(self.number(Field::Hour24)? % 24 >= 12);
        let text = match (word, self) {
            (Word::HalfOfDay, _) => ["AM", "PM"][half],
            (Word::DottedHalfOfDay, _) => ["A.M.", "P.M."][half],
            (Word::Era, _) => date().map(|_| "AD")?,
            (Word::Month, _) => MONTHS[date()?.month0() as usize],
            (Word::ShortMonth, _) => &MONTHS[date()?.month0() as usize][..3],
            (Word::RomanMonth, _) => ROMAN_MONTHS[date()?.month0() as usize],
            (Word::Weekday, _) => weekday()?,
            (Word::ShortWeekday, _) => &weekday()?[..3],
            (Word::Zone, Self::Instant(instant, zone)) => return Ok(zone.abbreviation_at(instant)),
            (Word::Zone, _) => "",
        };
        Ok(text.to_owned())
    }
}
