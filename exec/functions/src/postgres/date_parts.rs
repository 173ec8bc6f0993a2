//! The fields of dates, times and intervals: taking one out, and cutting off the smaller ones.

use chrono::{Datelike, NaiveDate};
use skep_common::{Error, HiveType, Result, SqlState};
use skep_values::calendar::{self, DAY, HOUR, MINUTE, SECOND};
use skep_values::postgres::date_template::JULIAN_EPOCH;
use skep_values::postgres::datetime::{checked_timestamp, instant, zone_named};
use skep_values::postgres::{Interval, type_name};
use skep_values::{TimeZone, decimal};

use super::cast;
use super::coercion::no_such_function;
use super::date_arithmetic::TIME;
use crate::Typed;
use crate::binding::{Call, Compiled, Days, Nanos, Span, Unscaled};
use crate::registry::functions;
use crate::scalar::period_start;

functions! { Scalar "Parts of dates";
    /// `EXTRACT(field FROM source)`, as a numeric. The fields run from `microseconds` to `millennium`, with `epoch`, `dow`, `isodow`, `doy`, `week`, `isoyear`, `julian` and `timezone`.
    "extract(field, source)", "extract(epoch FROM INTERVAL '1 minute')" => "60.000000", extract;
    /// The same as a double.
    "date_part(field, source)", "date_part('hour', TIMESTAMP '2020-02-29 13:14:15') / 2" => "6.5",
        |call| cast(super::call("extract", call.args, call.context)?, &HiveType::Double, call.context);
    /// A timestamp or interval without the fields below `field`. An instant is cut in `zone`, or else the session's.
    "date_trunc(field, source[, zone])", "date_trunc('decade', TIMESTAMP '2024-02-29 13:14:15')" => "2020-01-01 00:00:00", truncate;
}

#[derive(Clone, Copy, PartialEq)]
enum Field {
    /// A field of the clock, by its nanoseconds.
    Clock(i128),
    Day,
    Week,
    Month,
    Quarter,
    /// A year, decade, century or millennium.
    Years(i32),
    Weekday,
    IsoWeekday,
    DayOfYear,
    IsoYear,
    Julian,
    Epoch,
    /// The zone's offset, in units of so many seconds.
    Offset(i32),
}

impl Field {
    fn named(name: &str) -> Result<Self> {
        Ok(match name.to_ascii_lowercase().as_str() {
            "microsecond" | "microseconds" | "us" | "usec" => Self::Clock(1000),
            "millisecond" | "milliseconds" | "ms" | "msec" => Self::Clock(1_000_000),
            "second" | "seconds" | "s" | "sec" | "secs" => Self::Clock(SECOND),
            "minute" | "minutes" | "m" | "min" | "mins" => Self::Clock(MINUTE),
            "hour" | "hours" | "h" | "hr" | "hrs" => Self::Clock(HOUR),
            "day" | "days" | "d" => Self::Day,
            "week" | "weeks" | "w" => Self::Week,
            "month" | "months" | "mon" | "mons" => Self::Month,
            "quarter" | "qtr" => Self::Quarter,
            "year" | "years" | "y" | "yr" | "yrs" => Self::Years(1),
            "decade" | "decades" => Self::Years(10),
            "century" | "centuries" => Self::Years(100),
            "millennium" | "millennia" => Self::Years(1000),
            "dow" => Self::Weekday,
            "isodow" => Self::IsoWeekday,
            "doy" => Self::DayOfYear,
            "isoyear" => Self::IsoYear,
            "julian" => Self::Julian,
            "epoch" => Self::Epoch,
            "timezone" => Self::Offset(1),
            "timezone_minute" => Self::Offset(60),
            "timezone_hour" => Self::Offset(3600),
            _ => return Err(Error::new(SqlState::INVALID_PARAMETER_VALUE, format!("unit \"{name}\" not recognized"))),
        })
    }

    /// The decimals of its value.
    fn scale(self) -> u8 {
        match self {
            Self::Clock(SECOND) | Self::Epoch => 6,
            Self::Clock(1_000_000) => 3,
            _ => 0,
        }
    }

    fn of_date(self) -> Option<fn(NaiveDate) -> i32> {
        Some(match self {
            Self::Day => |date| date.day() as i32,
            Self::Week => |date| date.iso_week().week() as i32,
            Self::Month => |date| date.month() as i32,
            Self::Quarter => |date| date.quarter() as i32,
            Self::Years(1) => |date| date.year(),
            Self::Years(10) => |date| date.year() / 10,
            Self::Years(100) => |date| (date.year() + 99) / 100,
            Self::Years(_) => |date| (date.year() + 999) / 1000,
            Self::Weekday => |date| date.weekday().num_days_from_sunday() as i32,
            Self::IsoWeekday => |date| date.weekday().number_from_monday() as i32,
            Self::DayOfYear => |date| date.ordinal() as i32,
            Self::IsoYear => |date| date.iso_week().year(),
            _ => return None,
        })
    }
}

/// The unscaled value of a field of the clock. The seconds include their fraction, in any of their units.
fn of_clock(nanos: i128, unit: i128) -> i128 {
    match unit {
        HOUR => nanos / HOUR,
        MINUTE => nanos % HOUR / MINUTE,
        _ => nanos % MINUTE / 1000,
    }
}

fn unsupported_field(name: &str, ty: &HiveType) -> Error {
    Error::unsupported(format_args!("the unit \"{name}\" for type {}", type_name(ty)))
}

fn extract(mut call: Call) -> Result<Typed> {
    let name = call.constant_text(0)?.to_owned();
    let (field, zone) = (Field::named(&name)?, call.context.zone);
    let ty = call.ty(1).clone();
    if !ty.is_datetime() && !ty.is_interval() && ty != TIME && ty != HiveType::Void {
        return Err(no_such_function(&call));
    }
    call.args.remove(0);
    let whole = HiveType::decimal(14, 0);
    let mut call = call.returning(HiveType::decimal(14 + field.scale(), field.scale()));
    match (field, &ty) {
        (Field::Clock(unit), _) if ty.is_interval() || ty == TIME => {
            call.map(Span, move |interval| of_clock(i128::from(interval.micros()) * 1000, unit))
        }
        (Field::Epoch, _) if ty.is_interval() || ty == TIME => call.map(Span, |interval| {
            // A year counts as 365.25 days, not as 12 months of 30.
            interval.length() + i128::from(interval.months() / 12) * 21 * DAY / 4 / 1000
        }),
        (Field::Day, _) if ty.is_interval() => call.map(Span, |interval| i128::from(interval.days())),
        (Field::Month, _) if ty.is_interval() => call.map(Span, |interval| i128::from(interval.months() % 12)),
        (Field::Quarter, _) if ty.is_interval() => {
            call.map(Span, |interval| i128::from(interval.months() % 12 / 3 + 1))
        }
        (Field::Years(years), _) if ty.is_interval() => call.map(Span, move |it| i128::from(it.months() / 12 / years)),
        _ if ty.is_interval() || ty == TIME => Err(unsupported_field(&name, &ty)),
        _ if let Some(of_date) = field.of_date() => {
            call.map(Days, move |days| i128::from(of_date(calendar::date(days as i32))))
        }
        (Field::Epoch, HiveType::Date) => call.returning(whole).map(Days, |days| i128::from(days * 86_400)),
        (Field::Julian, HiveType::Date) => call.map(Days, |days| i128::from(days + JULIAN_EPOCH)),
        (Field::Julian, _) => call
            .returning(HiveType::BARE_NUMERIC)
            .map(Nanos, |nanos| decimal::divide_shifted(nanos + i128::from(JULIAN_EPOCH) * DAY, 18, DAY)),
        (Field::Epoch, _) => {
            call.cast(0, &ty.max(HiveType::Timestamp))?;
            call.map(Unscaled, |nanos| nanos.div_euclid(1000))
        }
        (Field::Clock(unit), _) if ty != HiveType::Date => {
            call.map(Nanos, move |nanos| of_clock(nanos.rem_euclid(DAY), unit))
        }
        (Field::Offset(unit), HiveType::TimestampLocalTz) => call.map(Unscaled, move |instant| {
            let count = zone.offset_at(instant) / unit;
            i128::from(if unit == 60 { count % 60 } else { count })
        }),
        _ => Err(unsupported_field(&name, &ty)),
    }
}

fn truncate(call: Call) -> Result<Typed> {
    let field = Compiled::by(Field::named);
    let session_zone = call.context.zone;
    let has_zone = call.args.len() > 2;
    match call.ty(1) {
        ty if ty.is_interval() || *ty == TIME => {
            call.map((field, Span), |(field, interval)| cut_interval(*field, interval))
        }
        HiveType::Timestamp if !has_zone => call.map((field, Unscaled), |(field, time)| cut_time(*field, time)),
        _ => {
            let mut call = call.or(2, "UTC").returning(HiveType::TimestampLocalTz);
            call.coerce(1, "a timestamp", |ty| ty.is_datetime() || ty.is_text(), &HiveType::TimestampLocalTz)?;
            call.map((field, Unscaled, Compiled::by(zone_named)), move |(field, time, zone)| {
                cut_instant(*field, time, if has_zone { *zone } else { session_zone })
            })
        }
    }
}

fn cannot_cut() -> Error {
    Error::unsupported("cutting this type to that unit")
}

fn cut_time(field: Field, time: i128) -> Result<i128> {
    let date = || calendar::date(calendar::day_of(time));
    let first_of = |period| period_start(period).and_then(|start| start(date()));
    let start = match field {
        Field::Clock(unit) => return Ok(time - time.rem_euclid(unit)),
        Field::Day => return Ok(calendar::midnight(calendar::day_of(time))),
        Field::Week => first_of("week"),
        Field::Month => first_of("month"),
        Field::Quarter => first_of("quarter"),
        Field::Years(years @ ..=10) => NaiveDate::from_yo_opt(date().year() / years * years, 1),
        // A century begins with its year 1.
        Field::Years(years) => NaiveDate::from_yo_opt((date().year() - 1) / years * years + 1, 1),
        _ => None,
    };
    checked_timestamp(calendar::midnight(calendar::days(start.ok_or_else(cannot_cut)?)))
}

fn cut_instant(field: Field, time: i128, zone: TimeZone) -> Result<i128> {
    let wall_clock = zone.wall_clock(time);
    let cut = cut_time(field, wall_clock)?;
    // Within a day the offset stays, so that an hour that came twice is not taken for the other.
    Ok(if matches!(field, Field::Clock(_)) { time - (wall_clock - cut) } else { instant(zone, cut) })
}

fn cut_interval(field: Field, interval: Interval) -> Result<Interval> {
    let [months, days, micros] = [interval.months().into(), interval.days().into(), i128::from(interval.micros())];
    match field {
        Field::Clock(unit) => Interval::new(months, days, micros - micros % (unit / 1000)),
        Field::Day => Interval::new(months, days, 0),
        Field::Month => Interval::new(months, 0, 0),
        Field::Quarter => Interval::new(months - months % 3, 0, 0),
        Field::Years(years) => Interval::new(months - months % i128::from(12 * years), 0, 0),
        _ => Err(cannot_cut()),
    }
}
