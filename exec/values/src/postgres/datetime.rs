//! Reads dates, times and zones in PostgreSQL's spellings, with the month before the day.

use chrono::FixedOffset;
use skep_common::{Error, HiveType, Result, SqlState, TextKind};

use super::{invalid_text, out_of_range, shown};
use crate::calendar::{self, DAY, HOUR, MINUTE, MONTHS, SECOND};
use crate::{TimeZone, parse};

pub(super) const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// The commonest of PostgreSQL's abbreviations, with their minutes east of Greenwich. Each is a fixed offset.
const ABBREVIATIONS: [(&str, i32); 36] = [
    ("Z", 0),
    ("ZULU", 0),
    ("UT", 0),
    ("UTC", 0),
    ("GMT", 0),
    ("WET", 0),
    ("BST", 60),
    ("CET", 60),
    ("MET", 60),
    ("CEST", 120),
    ("EET", 120),
    ("IST", 120),
    ("SAST", 120),
    ("EEST", 180),
    ("MSK", 180),
    ("HKT", 480),
    ("SGT", 480),
    ("JST", 540),
    ("KST", 540),
    ("AEST", 600),
    ("AEDT", 660),
    ("NZST", 720),
    ("NZDT", 780),
    ("BRT", -180),
    ("ADT", -180),
    ("AST", -240),
    ("EDT", -240),
    ("EST", -300),
    ("CDT", -300),
    ("CST", -360),
    ("MDT", -360),
    ("MST", -420),
    ("PDT", -420),
    ("PST", -480),
    ("AKST", -540),
    ("HST", -600),
];

pub fn checked_timestamp(nanos: i128) -> Result<i128> {
    let is_in_range = calendar::checked_nanos(nanos).is_some() && calendar::day_of(nanos) >= calendar::CIVIL_DAYS.start;
    if is_in_range { Ok(nanos) } else { Err(out_of_range(&HiveType::Timestamp)) }
}

pub fn checked_date(days: i64) -> Result<i32> {
    let days = calendar::checked_days(days).filter(|days| *days >= calendar::CIVIL_DAYS.start);
    days.ok_or_else(|| out_of_range(&HiveType::Date))
}

/// The instant of a wall-clock time. One that the zone's clocks showed twice is the later.
pub fn instant(zone: TimeZone, wall_clock: i128) -> i128 {
    let earlier = zone.instant(wall_clock);
    let offset_after = zone.offset_at(earlier + 3 * HOUR);
    let later = wall_clock - i128::from(offset_after) * SECOND;
    if later > earlier && zone.offset_at(later) == offset_after { later } else { earlier }
}

/// A zone as AT TIME ZONE names it. As in POSIX, the offset of `UTC+3` or `+3` lies west of Greenwich.
pub fn zone_named(name: &str) -> Result<TimeZone> {
    let name = name.trim();
    if let Some((_, minutes)) = ABBREVIATIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
        return Ok(FixedOffset::east_opt(minutes * 60).map_or(TimeZone::UTC, TimeZone::Fixed));
    }
    match TimeZone::require(name)? {
        TimeZone::Fixed(offset) => {
            Ok(FixedOffset::west_opt(offset.local_minus_utc()).map_or(TimeZone::UTC, TimeZone::Fixed))
        }
        // Java's three-letter names are not PostgreSQL's.
        TimeZone::Region(region) if !region.name().eq_ignore_ascii_case(name) => {
            Err(Error::new(SqlState::INVALID_PARAMETER_VALUE, format!("time zone \"{name}\" not recognized")))
        }
        region => Ok(region),
    }
}

/// A wall-clock time, and the zone that the text names. `ty` is for the error.
pub fn read(text: &str, ty: &HiveType) -> Result<(i128, Option<TimeZone>)> {
    // The usual spelling, with no fraction to round and no zone.
    if matches!(text.as_bytes(), [b'1'..=b'9', _, _, _, b'-', ..] if text.len() == 10 || text.len() == 19)
        && text.bytes().skip(10).all(|byte| matches!(byte, b'0'..=b'9' | b':' | b' '))
        && let Some(wall_clock) = parse::timestamp(text.as_bytes())
    {
        return Ok((wall_clock, None));
    }
    let parts = Parts::of(text, ty)?;
    let days = parts.days().map_err(|fault| fault.error(text, ty))?;
    Ok((calendar::midnight(days) + parts.time.unwrap_or(0), parts.zone))
}

/// The nanoseconds since midnight. Any date and zone are ignored.
pub(super) fn read_time(text: &str) -> Result<i128> {
    let ty = HiveType::Checked(TextKind::Time);
    Parts::of(text, &ty)?.time.ok_or_else(|| invalid_text(text, &ty))
}

#[derive(Clone, Copy)]
enum Fault {
    Syntax,
    Range,
}

impl Fault {
    fn error(self, text: &str, ty: &HiveType) -> Error {
        match self {
            Self::Syntax => invalid_text(text, ty),
            Self::Range => {
                let message = format!("date/time field value out of range: \"{}\"", shown(text));
                Error::new(SqlState::DATETIME_FIELD_OVERFLOW, message)
            }
        }
    }
}

#[derive(Default)]
struct Parts<'t> {
    /// The numbers of the date, as they were written.
    numbers: Vec<&'t str>,
    named_month: Option<u32>,
    time: Option<i128>,
    zone: Option<TimeZone>,
}

impl<'t> Parts<'t> {
    fn of(text: &'t str, ty: &HiveType) -> Result<Self> {
        let mut parts = Self::default();
        for word in text.split(|next: char| next.is_whitespace() || next == ',').filter(|word| !word.is_empty()) {
            if ["infinity", "-infinity", "bc"].iter().any(|special| special.eq_ignore_ascii_case(word)) {
                return Err(Error::unsupported(format_args!("the date \"{}\"", shown(text))));
            }
            parts.take(word).map_err(|fault| fault.error(text, ty))?;
        }
        Ok(parts)
    }

    fn take(&mut self, word: &'t str) -> Result<(), Fault> {
        let starts_with_digit = word.starts_with(|first: char| first.is_ascii_digit());
        if word.eq_ignore_ascii_case("epoch") {
            (self.numbers, self.zone) = (vec!["1970", "1", "1"], Some(TimeZone::UTC));
        } else if word.starts_with(['+', '-']) {
            self.zone = Some(TimeZone::parse(word).ok_or(Fault::Syntax)?);
        } else if starts_with_digit && let Some((date, time)) = split_at_t(word) {
            self.take(date)?;
            self.take_time(time)?;
        } else if starts_with_digit && (word.contains(':') || self.numbers.len() == 3 && self.time.is_none()) {
            self.take_time(word)?;
        } else if starts_with_digit
            && let Some(date) = word.strip_suffix(['Z', 'z']).filter(|date| !date.ends_with(['Z', 'z']))
        {
            self.zone = Some(TimeZone::UTC);
            self.take(date)?;
        } else if let Some(half) = ["am", "pm"].iter().position(|half| half.eq_ignore_ascii_case(word)) {
            let time = self.time.ok_or(Fault::Syntax)?;
            if time >= 13 * HOUR {
                return Err(Fault::Range);
            }
            self.time = Some(time % (12 * HOUR) + half as i128 * 12 * HOUR);
        } else if !starts_with_digit && let Ok(zone) = zone_named(word) {
            self.zone = Some(zone);
        } else if word.len() == 8 && word.bytes().all(|byte| byte.is_ascii_digit()) {
            self.numbers.extend([&word[..4], &word[4..6], &word[6..]]);
        } else {
            word.split(['-', '/', '.']).try_for_each(|field| self.take_field(field))?;
        }
        Ok(())
    }

    fn take_field(&mut self, field: &'t str) -> Result<(), Fault> {
        let is_name = |name: &&str| name.eq_ignore_ascii_case(field) || name[..3].eq_ignore_ascii_case(field);
        if !field.is_empty() && field.bytes().all(|byte| byte.is_ascii_digit()) {
            self.numbers.push(field);
        } else if let Some(month) = MONTHS.iter().position(is_name).filter(|_| self.named_month.is_none()) {
            self.named_month = Some(month as u32 + 1);
        } else if !WEEKDAYS.iter().any(is_name) && !field.eq_ignore_ascii_case("ad") {
            return Err(Fault::Syntax);
        }
        Ok(())
    }

    /// `HH:MM[:SS[.fraction]]` or `HHMMSS`, and whatever touches it.
    fn take_time(&mut self, word: &'t str) -> Result<(), Fault> {
        let (clock, rest) =
            word.split_at(word.find(|next: char| !matches!(next, '0'..='9' | ':' | '.')).unwrap_or(word.len()));
        let fields: Vec<_> = if clock.contains(':') || clock.len() < 6 {
            clock.split(':').collect()
        } else {
            vec![&clock[..2], &clock[2..4], &clock[4..]]
        };
        let (hours, minutes, seconds) = match fields[..] {
            [hours, minutes] if self.time.is_none() => (hours, minutes, "0"),
            [hours, minutes, seconds] if self.time.is_none() => (hours, minutes, seconds),
            _ => return Err(Fault::Syntax),
        };
        let number = |digits: &str| digits.parse::<u32>().map(i128::from).map_err(|_| Fault::Syntax);
        let (hours, minutes) = (number(hours)?, number(minutes)?);
        let seconds = parse::decimal(seconds.as_bytes(), 20, 6).ok_or(Fault::Syntax)? * 1000;
        let time = hours * HOUR + minutes * MINUTE + seconds;
        if minutes >= 60 || seconds > MINUTE || time > DAY {
            return Err(Fault::Range);
        }
        self.time = Some(time);
        if rest.is_empty() { Ok(()) } else { self.take(rest) }
    }

    fn days(&self) -> Result<i32, Fault> {
        let number = |digits: &str| digits.parse::<u32>().ok().filter(|number| *number < 100_000).ok_or(Fault::Range);
        let (year, month, day) = match (&self.numbers[..], self.named_month) {
            (&[year, month, day], None) if year.len() > 2 => (year, number(month)?, day),
            (&[month, day, year], None) => (year, number(month)?, day),
            (&[year, day], Some(month)) if year.len() > 2 => (year, month, day),
            (&[day, year], Some(month)) => (year, month, day),
            _ => return Err(Fault::Syntax),
        };
        let year = match number(year)? {
            short @ ..70 if year.len() <= 2 => 2000 + short,
            short if year.len() <= 2 => 1900 + short,
            0 => return Err(Fault::Range),
            full => full,
        };
        calendar::days_of_civil([year, month, number(day)?]).ok_or(Fault::Range)
    }
}

/// The date and the time of ISO 8601's `2020-01-31T12:00`.
fn split_at_t(word: &str) -> Option<(&str, &str)> {
    let is_digit = |next: char| next.is_ascii_digit();
    word.split_once(['T', 't']).filter(|(date, time)| date.ends_with(is_digit) && time.starts_with(is_digit))
}
