//! Dates, times and numbers to and from text, by PostgreSQL's templates.

use skep_common::{HiveType, Result};
use skep_values::calendar;
use skep_values::postgres::date_template::{DateTemplate, Moment};
use skep_values::postgres::datetime::{checked_timestamp, instant};
use skep_values::postgres::number_template::NumberTemplate;
use skep_values::postgres::{Interval, out_of_range};

use super::cast;
use super::coercion::no_such_function;
use super::date_arithmetic::TIME;
use crate::Typed;
use crate::binding::{Call, Compiled, DayCount, Double, Span, Text, Unscaled};
use crate::coercion::decimal_shape;
use crate::registry::functions;

functions! { Scalar "Templates";
    /// A date, time, interval or number written by one of PostgreSQL's templates.
    "to_char(value, template)", "to_char(1234.5, 'FM9,990.00')" => "1,234.50", to_char;
    /// A date read by a template.
    "to_date(text[, template])", "to_date('5 Dec 2000', 'DD Mon YYYY')" => "2000-12-05", |call| match call.args.len() {
        1 => super::as_hive(call),
        _ => call.map((Text, date_template()), |(text, template)| template.read(text).map(|(time, _)| DayCount(calendar::day_of(time)))),
    };
    /// An instant read by a template, or that of a number of seconds since the epoch.
    "to_timestamp(value[, template])", "to_timestamp(86400)" => "1970-01-02 00:00:00+00", to_timestamp;
    /// A number read by a template.
    "to_number(text, template)", "to_number('12,454.8-', '99G999D9S')" => "-12454.8", |call| {
        let context = call.context;
        let digits = call.map((Text, Compiled::by(NumberTemplate::new)), |(text, template)| (!text.is_empty()).then(|| template.read(text)))?;
        cast(digits, &HiveType::BARE_NUMERIC, context)
    };
    /// `INTERVAL 'text' unit`: a bare number counts that unit, and smaller fields are cut off.
    "interval_of(text, unit)", "INTERVAL '3' DAY" => "3 days", interval_of;
}

fn date_template() -> Compiled<DateTemplate> {
    Compiled::by(|template| Ok(DateTemplate::new(template)))
}

fn to_char(mut call: Call) -> Result<Typed> {
    let zone = call.context.zone;
    match call.ty(0).clone() {
        HiveType::Void => Ok(Typed::null(HiveType::String)),
        HiveType::Timestamp => call.try_write((Unscaled, date_template()), |(time, template), out| {
            template.write(Moment::WallClock(time), out).map(Some)
        }),
        ty if ty.is_datetime() => {
            call.cast(0, &HiveType::TimestampLocalTz)?;
            call.try_write((Unscaled, date_template()), move |(time, template), out| {
                template.write(Moment::Instant(time, zone), out).map(Some)
            })
        }
        ty if ty.is_interval() || ty == TIME => call.try_write((Span, date_template()), |(interval, template), out| {
            template.write(Moment::Interval(interval), out).map(Some)
        }),
        ty if ty.is_numeric() => {
            let (precision, scale) = decimal_shape(&ty).unwrap_or((HiveType::MAX_PRECISION, 18));
            call.cast(0, &HiveType::decimal(precision, scale))?;
            call.write((Unscaled, Compiled::by(NumberTemplate::new)), move |(value, template), out| {
                template.write(value, scale, out);
                Some(())
            })
        }
        _ => Err(no_such_function(&call)),
    }
}

fn to_timestamp(call: Call) -> Result<Typed> {
    let zone = call.context.zone;
    let call = call.returning(HiveType::TimestampLocalTz);
    if call.args.len() == 1 {
        return call.map(Double, |seconds| {
            let seconds =
                Some(seconds).filter(|it| it.abs() < 1e15).ok_or_else(|| out_of_range(&HiveType::Timestamp))?;
            let whole = seconds.trunc() as i128 * 1_000_000;
            checked_timestamp((whole + (seconds.fract() * 1e6).round_ties_even() as i128) * 1000)
        });
    }
    call.map((Text, date_template()), move |(text, template)| {
        template.read(text).map(|(time, written)| instant(written.unwrap_or(zone), time))
    })
}

fn interval_of(call: Call) -> Result<Typed> {
    let (unit, context) = (call.args[1].clone(), call.context);
    // A bad literal is an error even if no row needs it.
    if let Some((text, unit)) = call.args[0].constant_text().zip(unit.constant_text()) {
        Interval::parse(text, unit)?;
    }
    let interval = call.map((Text, Text), |(text, unit)| Interval::parse(text, unit))?;
    if matches!(unit.constant_text(), Some("second" | "week")) {
        return Ok(interval);
    }
    super::call("date_trunc", [unit, interval], context)
}
