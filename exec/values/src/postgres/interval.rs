//! An interval of months, days and microseconds, none of which is a fixed number of another.

use chrono::{Datelike, Timelike};
use skep_common::{HiveType, Result};

use super::datetime::{checked_timestamp, instant};
use super::out_of_range;
use crate::TimeZone;
use crate::calendar::{self, DAY};

pub(super) const DAY_MICROS: i64 = 86_400_000_000;
/// What a month counts as where intervals are compared or divided.
pub(super) const MONTH_DAYS: i64 = 30;

const DAY_BITS: u32 = 32;
const MONTH_BITS: u32 = 26;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Interval {
    months: i32,
    days: i32,
    micros: i64,
}

impl Interval {
    pub fn new(months: i128, days: i128, micros: i128) -> Result<Self> {
        let checked = || {
            let months = i32::try_from(months).ok().filter(|months| months.unsigned_abs() < 1 << (MONTH_BITS - 1))?;
            let interval = Self { months, days: days.try_into().ok()?, micros: micros.try_into().ok()? };
            i64::try_from(interval.length()).is_ok().then_some(interval)
        };
        checked().ok_or_else(|| out_of_range(&HiveType::Interval))
    }

    /// A length of time, in days of 24 hours and the rest.
    pub fn of_nanos(nanos: i128) -> Result<Self> {
        Self::new(0, nanos / DAY, nanos % DAY / 1000)
    }

    pub fn months(self) -> i32 {
        self.months
    }

    pub fn days(self) -> i32 {
        self.days
    }

    pub fn micros(self) -> i64 {
        self.micros
    }

    /// In microseconds. Intervals compare by it.
    pub fn length(self) -> i128 {
        (i128::from(self.months) * i128::from(MONTH_DAYS) + i128::from(self.days)) * i128::from(DAY_MICROS)
            + i128::from(self.micros)
    }

    /// The length, then the months, then the days. So packed intervals sort by length, and add as integers.
    pub fn pack(self) -> i128 {
        (((self.length() << MONTH_BITS) + i128::from(self.months)) << DAY_BITS) + i128::from(self.days)
    }

    pub fn unpack(packed: i128) -> Result<Self> {
        let low_bits = |value: i128, bits: u32| value << (i128::BITS - bits) >> (i128::BITS - bits);
        let days = low_bits(packed, DAY_BITS);
        let rest = packed.wrapping_sub(days) >> DAY_BITS;
        let months = low_bits(rest, MONTH_BITS);
        let length = (rest - months) >> MONTH_BITS;
        Self::new(months, days, length - (months * i128::from(MONTH_DAYS) + days) * i128::from(DAY_MICROS))
    }

    pub fn plus(self, other: Self) -> Result<Self> {
        Self::unpack(self.pack() + other.pack())
    }

    pub fn negated(self) -> Result<Self> {
        Self::unpack(-self.pack())
    }

    /// Applies a multiplication or division. A fraction of a month becomes days, and one of a day microseconds.
    pub fn scaled(self, scale: impl Fn(f64) -> f64) -> Result<Self> {
        let to_micro = |value: f64| (value * 1e6).round_ties_even() / 1e6;
        let (months, days) = (scale(self.months.into()), scale(self.days.into()));
        let days_of_months = to_micro(months.fract() * MONTH_DAYS as f64);
        let seconds = to_micro((days.fract() + days_of_months.fract()) * 86_400.0);
        let whole_days = days.trunc() + days_of_months.trunc() + (seconds / 86_400.0).trunc();
        let micros = (scale(self.micros as f64) + seconds % 86_400.0 * 1e6).round_ties_even();
        if !micros.is_finite() {
            return Err(out_of_range(&HiveType::Interval));
        }
        Self::new(months as i128, whole_days as i128, micros as i128)
    }

    /// With each 24 hours as a day.
    pub fn justified_hours(self) -> Result<Self> {
        let micros = i128::from(self.days) * i128::from(DAY_MICROS) + i128::from(self.micros);
        Self::new(self.months.into(), micros / i128::from(DAY_MICROS), micros % i128::from(DAY_MICROS))
    }

    /// With each 30 days as a month.
    pub fn justified_days(self) -> Result<Self> {
        let days = i64::from(self.months) * MONTH_DAYS + i64::from(self.days);
        Self::new((days / MONTH_DAYS).into(), (days % MONTH_DAYS).into(), self.micros.into())
    }

    pub fn justified(self) -> Result<Self> {
        Self::new(0, 0, self.length())?.justified_hours()?.justified_days()
    }

    /// A wall-clock time so much later.
    pub fn after(self, start: i128) -> Result<i128> {
        let moved = self.months_after(start)? + i128::from(self.days) * DAY;
        checked_timestamp(moved + i128::from(self.micros) * 1000)
    }

    /// An instant so much later. Months and days keep the time on the zone's clocks.
    pub fn after_instant(self, mut start: i128, zone: TimeZone) -> Result<i128> {
        if self.months != 0 {
            start = instant(zone, self.months_after(zone.wall_clock(start))?);
        }
        if self.days != 0 {
            start = instant(zone, checked_timestamp(zone.wall_clock(start) + i128::from(self.days) * DAY)?);
        }
        checked_timestamp(start + i128::from(self.micros) * 1000)
    }

    fn months_after(self, start: i128) -> Result<i128> {
        if self.months == 0 {
            return Ok(start);
        }
        let moved = calendar::add_months(calendar::datetime(start), self.months.into());
        moved.map(calendar::nanos).ok_or_else(|| out_of_range(&HiveType::Timestamp))
    }

    /// The years, months, days and time between two wall-clock times, as a person's age is told.
    pub fn age(end: i128, start: i128) -> Result<Self> {
        if end < start {
            return Self::age(start, end)?.negated();
        }
        let (end, start) = (calendar::datetime(end), calendar::datetime(start));
        let time = |at: chrono::NaiveDateTime| {
            i64::from(at.num_seconds_from_midnight()) * 1_000_000 + i64::from(at.nanosecond() / 1000)
        };
        let micros = time(end) - time(start);
        let mut days = i64::from(end.day()) - i64::from(start.day()) + micros.div_euclid(DAY_MICROS);
        let mut months = i64::from(end.year() - start.year()) * 12 + i64::from(end.month()) - i64::from(start.month());
        if days < 0 {
            days += i64::from(start.num_days_in_month());
            months -= 1;
        }
        Self::new(months.into(), days.into(), micros.rem_euclid(DAY_MICROS).into())
    }
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;

    #[test]
    fn packing_keeps_the_fields_and_the_order_of_lengths() {
        let fields = iproduct!([-3_000_000, -1, 0, 14], [-45, 0, 1, 1_000_000], [-1, 0, 86_400_000_001]);
        let intervals: Vec<_> =
            fields.map(|(months, days, micros)| Interval::new(months, days, micros).unwrap()).collect();
        for (left, right) in iproduct!(&intervals, &intervals) {
            assert_eq!(Interval::unpack(left.pack()).unwrap(), *left);
            assert!(left.length() >= right.length() || left.pack() < right.pack());
        }
    }
}
