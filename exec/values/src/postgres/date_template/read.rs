//! Reads a date and time by a template. Like PostgreSQL, it is lenient about what stands between the fields.

use chrono::{FixedOffset, NaiveDate, Weekday};
use skep_common::{Error, Result, SqlState};

use super::{DateTemplate, Field, Item, JULIAN_EPOCH, Padding, ROMAN_MONTHS, Word};
use crate::TimeZone;
use crate::calendar::{self, HOUR, MINUTE, MONTHS, SECOND};
use crate::postgres::datetime::{WEEKDAYS, checked_date};
use crate::postgres::shown;

impl DateTemplate {
    /// A wall-clock time, and the zone that the text gives.
    pub fn read(&self, text: &str) -> Result<(i128, Option<TimeZone>)> {
        let mut reader = Reader { rest: text, found: Vec::new() };
        for (position, item) in self.0.iter().enumerate() {
            match *item {
                _ if reader.rest.is_empty() => break,
                Item::Plain(character) => reader.skip(character),
                Item::Field { field, padding, ordinal, .. } => {
                    let touches_number = match self.0.get(position + 1) {
                        Some(Item::Field { field, .. }) => !matches!(field, Field::Word(_) | Field::OffsetHours),
                        Some(Item::Plain(next)) => next.is_ascii_digit(),
                        None => false,
                    };
                    let is_fixed = touches_number && padding == Padding::Kept && ordinal.is_none();
                    reader.field(field, if is_fixed { field.width() } else { 9 })?;
                    if ordinal.is_some() {
                        reader.rest = reader.rest.get(2..).unwrap_or_default();
                    }
                }
            }
        }
        reader.moment().ok_or_else(|| {
            let message = format!("date/time field value out of range: \"{}\"", shown(text));
            Error::new(SqlState::DATETIME_FIELD_OVERFLOW, message)
        })
    }
}

struct Reader<'t> {
    rest: &'t str,
    found: Vec<(Field, i64)>,
}

impl Reader<'_> {
    fn invalid(&self) -> Error {
        let message = format!("the text \"{}\" does not match its place in the template", shown(self.rest));
        Error::new(SqlState::INVALID_DATETIME_FORMAT, message)
    }

    /// A separator in the template takes any one in the text, and a letter takes any character.
    fn skip(&mut self, written: char) {
        let rest = self.rest.strip_prefix(|next: char| written.is_alphanumeric() || !next.is_alphanumeric());
        // The sign of an offset is no separator.
        if written != ' ' || !self.rest.starts_with(['+', '-']) {
            self.rest = rest.unwrap_or(self.rest);
        }
    }

    fn field(&mut self, field: Field, most_digits: usize) -> Result<()> {
        self.rest = self.rest.trim_start();
        let found = match field {
            Field::Word(Word::Zone)
            | Field::Offset
            | Field::YearWithComma
            | Field::Century
            | Field::WeekOfMonth
            | Field::IsoDayOfYear => {
                return Err(Error::unsupported("reading TZ, OF, Y,YYY, CC, W or IDDD by a template"));
            }
            Field::Word(Word::HalfOfDay) => (field, self.choice(&["AM", "PM"])?),
            Field::Word(Word::DottedHalfOfDay) => (Field::Word(Word::HalfOfDay), self.choice(&["A.M.", "P.M."])?),
            Field::Word(Word::Era) => (field, self.choice(&["AD", "A.D."])?),
            Field::Word(Word::Month) => (Field::Month, self.choice(&MONTHS)? + 1),
            Field::Word(Word::ShortMonth) => (Field::Month, self.choice(&MONTHS.map(|name| &name[..3]))? + 1),
            Field::Word(Word::RomanMonth) => (Field::Month, self.choice(&ROMAN_MONTHS)? + 1),
            Field::Word(Word::Weekday) => (Field::Weekday, self.choice(&WEEKDAYS)? + 1),
            Field::Word(Word::ShortWeekday) => (Field::Weekday, self.choice(&WEEKDAYS.map(|name| &name[..3]))? + 1),
            Field::OffsetHours => {
                let sign = if super::eat(&mut self.rest, &["-"]) { -1 } else { 1 };
                super::eat(&mut self.rest, &["+"]);
                self.found.push((Field::Offset, sign));
                (field, self.number(most_digits)?.0)
            }
            Field::Fraction(_) => {
                let (number, digits) = self.number(most_digits)?;
                (Field::Fraction(6), number * 10i64.pow(9 - digits as u32) / 1000)
            }
            Field::Year(width) => (Field::Year(4), self.year(width, most_digits)?),
            Field::IsoYear(width) => (Field::IsoYear(4), self.year(width, most_digits)?),
            _ => (field, self.number(most_digits)?.0),
        };
        self.found.push(found);
        Ok(())
    }

    /// The position of the longest of the names that is next.
    fn choice(&mut self, names: &[&str]) -> Result<i64> {
        let is_next = |name: &str| self.rest.get(..name.len()).is_some_and(|next| next.eq_ignore_ascii_case(name));
        let found = (0..).zip(names).filter(|(_, name)| is_next(name)).max_by_key(|(_, name)| name.len());
        let (position, name) = found.ok_or_else(|| self.invalid())?;
        self.rest = &self.rest[name.len()..];
        Ok(position)
    }

    /// The number, and how many digits it has.
    fn number(&mut self, most_digits: usize) -> Result<(i64, usize)> {
        let digits = self.rest.bytes().take(most_digits).take_while(u8::is_ascii_digit).count();
        let number = self.rest[..digits].parse().map_err(|_| self.invalid())?;
        self.rest = &self.rest[digits..];
        Ok((number, digits))
    }

    /// A short year is the nearest to 2020.
    fn year(&mut self, width: usize, most_digits: usize) -> Result<i64> {
        Ok(match self.number(most_digits)? {
            (year, digits) if width == 4 || digits >= 4 => year,
            (year @ (..70 | 100..520), _) => 2000 + year,
            (year @ ..100, _) => 1900 + year,
            (year, _) => 1000 + year,
        })
    }

    fn get(&self, wanted: Field) -> Option<i64> {
        self.found.iter().find(|(field, _)| *field == wanted).map(|(_, value)| *value)
    }

    /// `None` if a field is out of range.
    fn moment(&self) -> Option<(i128, Option<TimeZone>)> {
        let below = |field, limit| Some(self.get(field).unwrap_or(0)).filter(|value| *value < limit).map(i128::from);
        let hour = match (self.get(Field::Hour12), self.get(Field::Word(Word::HalfOfDay))) {
            (None, None) => below(Field::Hour24, 24)?,
            (hour, half) => {
                let hour = hour.or(self.get(Field::Hour24)).filter(|hour| (1..=12).contains(hour))?;
                (hour % 12 + 12 * half.unwrap_or(0)).into()
            }
        };
        let seconds = below(Field::Second, 60)? + below(Field::SecondOfDay, 86_400)?;
        let time = hour * HOUR + below(Field::Minute, 60)? * MINUTE + seconds * SECOND;
        let zone = match self.get(Field::Offset) {
            Some(sign) => {
                let minutes = below(Field::OffsetHours, 16)? * 60 + below(Field::OffsetMinutes, 60)?;
                Some(TimeZone::Fixed(FixedOffset::east_opt(sign as i32 * minutes as i32 * 60)?))
            }
            None => None,
        };
        Some((calendar::midnight(self.days()?) + time + below(Field::Fraction(6), 1_000_000)? * 1000, zone))
    }

    fn days(&self) -> Option<i32> {
        let or_first = |field| self.get(field).unwrap_or(1) as u32;
        let year = or_first(Field::Year(4)) as i32;
        let date = if let Some(julian) = self.get(Field::JulianDay) {
            return checked_date(julian - JULIAN_EPOCH).ok();
        } else if let Some(iso_year) = self.get(Field::IsoYear(4)) {
            let weekday = Weekday::try_from(u8::try_from(or_first(Field::IsoWeekday)).ok()?.checked_sub(1)?).ok()?;
            NaiveDate::from_isoywd_opt(iso_year as i32, or_first(Field::IsoWeek), weekday)?
        } else if let Some(week) = self.get(Field::WeekOfYear) {
            NaiveDate::from_yo_opt(year, u32::try_from(week * 7 - 6).ok()?)?
        } else if let Some(day) = self.get(Field::DayOfYear) {
            NaiveDate::from_yo_opt(year, day as u32)?
        } else {
            NaiveDate::from_ymd_opt(year, or_first(Field::Month), or_first(Field::Day))?
        };
        checked_date(calendar::days(date).into()).ok()
    }
}
