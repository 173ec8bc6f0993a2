//! An interval as text, such as `1 year 2 mons -3 days +04:05:06.5`.

use std::fmt;
use std::str::FromStr;

use skep_common::{Error, HiveType, Result};

use super::interval::{DAY_MICROS, MONTH_DAYS};
use super::{Interval, invalid_text, out_of_range};
use crate::decimal::divide_rounding;
use crate::parse;

const SECOND: i128 = 1_000_000;
const MINUTE: i128 = 60 * SECOND;
const HOUR: i128 = 60 * MINUTE;

/// Amounts are read with twelve decimals.
const DECIMALS: u8 = 12;
const ONE: i128 = 10i128.pow(DECIMALS as u32);

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Years(i128),
    Month,
    Days(i128),
    Micros(i128),
}

impl Unit {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "millennium" | "millennia" | "millenniums" | "mil" | "mils" => Self::Years(1000),
            "century" | "centuries" | "c" | "cent" => Self::Years(100),
            "decade" | "decades" | "dec" | "decs" => Self::Years(10),
            "year" | "years" | "y" | "yr" | "yrs" => Self::Years(1),
            "month" | "months" | "mon" | "mons" => Self::Month,
            "week" | "weeks" | "w" => Self::Days(7),
            "day" | "days" | "d" => Self::Days(1),
            "hour" | "hours" | "h" | "hr" | "hrs" => Self::Micros(HOUR),
            "minute" | "minutes" | "m" | "min" | "mins" => Self::Micros(MINUTE),
            "second" | "seconds" | "s" | "sec" | "secs" => Self::Micros(SECOND),
            "millisecond" | "milliseconds" | "ms" | "msec" | "msecs" => Self::Micros(1000),
            "microsecond" | "microseconds" | "us" | "usec" | "usecs" => Self::Micros(1),
            _ => return None,
        })
    }
}

#[derive(Default)]
struct Fields {
    months: i128,
    days: i128,
    micros: i128,
    /// Each unit may be named once.
    named: Vec<Unit>,
}

impl Fields {
    /// A fraction passes down to the next smaller field.
    fn add(&mut self, amount: &str, unit: Unit) -> Option<()> {
        let amount = parse::decimal(amount.as_bytes(), 34, DECIMALS).filter(|_| !self.named.contains(&unit))?;
        self.named.push(unit);
        let days = match unit {
            Unit::Years(years) => {
                self.months += divide_rounding(amount * years * 12, ONE);
                0
            }
            Unit::Month => {
                self.months += amount / ONE;
                amount % ONE * i128::from(MONTH_DAYS)
            }
            Unit::Days(days) => amount * days,
            Unit::Micros(micros) => {
                self.micros += amount / ONE * micros + divide_rounding(amount % ONE * micros, ONE);
                0
            }
        };
        self.days += days / ONE;
        self.micros += divide_rounding(days % ONE * i128::from(DAY_MICROS), ONE);
        Some(())
    }

    /// `hours:minutes[:seconds]`, or `minutes:seconds.fraction`.
    fn add_clock(&mut self, sign: &str, clock: &str) -> Option<()> {
        let parts: Vec<_> = clock.split(':').collect();
        let units: &[_] =
            if parts.len() == 2 && clock.contains('.') { &[MINUTE, SECOND] } else { &[HOUR, MINUTE, SECOND] };
        let is_within_its_unit = |part: &&str| part.parse::<f64>().is_ok_and(|number| (0.0..60.0).contains(&number));
        (parts.len() <= units.len() && parts[1..].iter().all(is_within_its_unit)).then_some(())?;
        parts.iter().zip(units).try_for_each(|(part, unit)| self.add(&format!("{sign}{part}"), Unit::Micros(*unit)))
    }
}

impl Interval {
    /// `bare_unit` is that of a number that names none, such as `day`.
    pub fn parse(text: &str, bare_unit: &str) -> Result<Self> {
        let lower = text.trim().to_ascii_lowercase();
        let fields = match lower.strip_prefix('p') {
            Some(designated) => read_iso(designated),
            None => Unit::named(bare_unit).and_then(|unit| read_words(&lower, unit)),
        };
        let Some(Fields { months, days, micros, .. }) = fields.filter(|fields| !fields.named.is_empty()) else {
            let hint = "Write it like '1 month 2 days 03:00:00'.";
            return Err(invalid_text(text, &HiveType::Interval).with_hint(hint));
        };
        let interval = Self::new(months, days, micros).map_err(|_| out_of_range(&HiveType::Interval))?;
        if lower.ends_with(" ago") { interval.negated() } else { Ok(interval) }
    }
}

impl FromStr for Interval {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text, "second")
    }
}

fn split_while(text: &str, belongs: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|next| !belongs(next)).unwrap_or(text.len()))
}

fn read_words(text: &str, bare_unit: Unit) -> Option<Fields> {
    let mut fields = Fields::default();
    let mut rest = text.strip_suffix(" ago").unwrap_or(text).trim_start_matches(['@', ' ']);
    while !rest.is_empty() {
        let (sign, unsigned) = rest.split_at(usize::from(rest.starts_with(['+', '-'])));
        let (number, after) = split_while(unsigned.trim_start(), |next| next.is_ascii_digit() || ".:-".contains(next));
        let (unit, after) = split_while(after.trim_start(), |next| next.is_ascii_alphabetic());
        rest = after.trim_start_matches([' ', ',']);
        if !unit.is_empty() {
            fields.add(&format!("{sign}{number}"), Unit::named(unit)?)?;
        } else if number.contains(':') {
            fields.add_clock(sign, number)?;
        } else if let Some((years, months)) = number.split_once('-') {
            months.parse::<u8>().ok().filter(|months| *months < 12)?;
            fields.add(&format!("{sign}{years}"), Unit::Years(1))?;
            fields.add(&format!("{sign}{months}"), Unit::Month)?;
        } else {
            fields.add(&format!("{sign}{number}"), if rest.contains(':') { Unit::Days(1) } else { bare_unit })?;
        }
    }
    Some(fields)
}

/// What follows the `P` of ISO 8601's `P1Y2M3DT4H5M6S`.
fn read_iso(text: &str) -> Option<Fields> {
    let (date, time) = text.split_once('t').unwrap_or((text, ""));
    let mut fields = Fields::default();
    for (part, letters, m) in [(date, "ymwd", Unit::Month), (time, "hms", Unit::Micros(MINUTE))] {
        for term in part.split_inclusive(|next: char| next.is_ascii_alphabetic()) {
            let (amount, letter) = term.split_at_checked(term.len() - 1).filter(|(_, it)| letters.contains(it))?;
            fields.add(amount, if letter == "m" { m } else { Unit::named(letter)? })?;
        }
    }
    Some(fields)
}

impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = [(self.months() / 12, "year"), (self.months() % 12, "mon"), (self.days(), "day")];
        // What goes before a positive field: after a negative one, it shows its sign.
        let mut before = "";
        for (count, unit) in counts.into_iter().filter(|(count, _)| *count != 0) {
            let lead = if count < 0 { before.trim_end_matches('+') } else { before };
            write!(f, "{lead}{count} {unit}{}", if count == 1 { "" } else { "s" })?;
            before = if count < 0 { " +" } else { " " };
        }
        if self.micros() == 0 && !before.is_empty() {
            return Ok(());
        }
        if self.micros() < 0 {
            write!(f, "{}-", before.trim_end_matches('+'))?;
        } else {
            f.write_str(before)?;
        }
        f.write_str(&super::time_text(self.micros().unsigned_abs()))
    }
}
