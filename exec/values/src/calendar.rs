//! Converts between chrono's types and the day and nanosecond counts that columns hold.

use chrono::{DateTime, Datelike, Months, NaiveDate, NaiveDateTime};

pub const SECOND: i128 = 1_000_000_000;
pub const MINUTE: i128 = 60 * SECOND;
pub const HOUR: i128 = 60 * MINUTE;
pub const DAY: i128 = 24 * HOUR;

pub(crate) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

/// Days from 0000-12-31, where chrono starts counting, to 1970-01-01.
const EPOCH_FROM_CE: i32 = 719_163;
/// About 246,000 years. It leaves chrono room to shift any value by a zone or round it to a year.
const MOST_DAYS: i32 = 90_000_000;

/// The date of a day count. Counts that no calendar holds, as from a damaged file, give the nearest date.
#[inline]
pub fn date(days: i32) -> NaiveDate {
    NaiveDate::from_num_days_from_ce_opt(days.clamp(-MOST_DAYS, MOST_DAYS) + EPOCH_FROM_CE).unwrap_or_default()
}

#[inline]
pub fn days(date: NaiveDate) -> i32 {
    date.num_days_from_ce() - EPOCH_FROM_CE
}

/// The years 1 to 9999.
pub const CIVIL_DAYS: std::ops::Range<i32> = -719_162..2_932_897;
/// Counted from 1 March of the year 0, a leap day ends its year.
const EPOCH_FROM_MARCH: i32 = 719_468;

/// The year, month and day of one of the [`CIVIL_DAYS`]. It takes a fraction of chrono's time.
#[inline]
pub fn civil(days: i32) -> [u32; 3] {
    let quarters = 4 * (days + EPOCH_FROM_MARCH) as u32 + 3;
    let (century, of_century) = (quarters / 146_097, (quarters % 146_097) | 3);
    let (year, of_year) = (100 * century + of_century / 1461, of_century % 1461 / 4);
    let month = (5 * of_year + 2) / 153;
    let day = of_year - (153 * month + 2) / 5 + 1;
    if month < 10 { [year, month + 3, day] } else { [year + 1, month - 9, day] }
}

/// The day count of a year of up to five digits, a month and a day, if there is such a date.
#[inline]
pub fn days_of_civil([year, month, day]: [u32; 3]) -> Option<i32> {
    if year == 0 || !(1..=12).contains(&month) || !(1..=28).contains(&day) {
        return NaiveDate::from_ymd_opt(year as i32, month, day).map(days);
    }
    let (year, month) = if month > 2 { (year, month - 3) } else { (year - 1, month + 9) };
    Some((365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day - 1) as i32 - EPOCH_FROM_MARCH)
}

/// Whole seconds, rounded down, and the nanoseconds left over.
#[inline]
pub fn split_seconds(nanos: i128) -> (i64, u32) {
    match i64::try_from(nanos) {
        Ok(narrow) => (narrow.div_euclid(SECOND as i64), narrow.rem_euclid(SECOND as i64) as u32),
        Err(_) => (nanos.div_euclid(SECOND) as i64, nanos.rem_euclid(SECOND) as u32),
    }
}

#[inline]
pub fn datetime(nanos: i128) -> NaiveDateTime {
    let limit = midnight(MOST_DAYS);
    let (seconds, fraction) = split_seconds(nanos.clamp(-limit, limit));
    DateTime::from_timestamp(seconds, fraction).unwrap_or_default().naive_utc()
}

#[inline]
pub fn nanos(datetime: NaiveDateTime) -> i128 {
    let instant = datetime.and_utc();
    i128::from(instant.timestamp()) * SECOND + i128::from(instant.timestamp_subsec_nanos())
}

#[inline]
pub fn midnight(days: i32) -> i128 {
    i128::from(days) * DAY
}

#[inline]
pub fn day_of(nanos: i128) -> i32 {
    split_seconds(nanos).0.div_euclid(86_400) as i32
}

/// The day count, if it names a date.
#[inline]
pub fn checked_days(days: i64) -> Option<i32> {
    (days.unsigned_abs() <= MOST_DAYS as u64).then_some(days as i32)
}

/// The nanosecond count, if it names a timestamp.
#[inline]
pub fn checked_nanos(nanos: i128) -> Option<i128> {
    (nanos.unsigned_abs() <= midnight(MOST_DAYS) as u128).then_some(nanos)
}

/// Moves by whole months. A day that the new month lacks becomes its last.
pub fn add_months(datetime: NaiveDateTime, months: i64) -> Option<NaiveDateTime> {
    let distance = Months::new(months.unsigned_abs().try_into().ok()?);
    if months < 0 { datetime.checked_sub_months(distance) } else { datetime.checked_add_months(distance) }
}

pub fn last_day_of_month(date: NaiveDate) -> NaiveDate {
    date.with_day(date.num_days_in_month().into()).unwrap_or(date)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_conversions_agree_with_chrono() {
        for days in CIVIL_DAYS.step_by(3).chain([CIVIL_DAYS.end - 1]) {
            let fields = [date(days).year() as u32, date(days).month(), date(days).day()];
            assert_eq!((civil(days), days_of_civil(fields)), (fields, Some(days)));
        }
        assert_eq!([civil(CIVIL_DAYS.start), civil(CIVIL_DAYS.end - 1)], [[1, 1, 1], [9999, 12, 31]]);
    }
}
