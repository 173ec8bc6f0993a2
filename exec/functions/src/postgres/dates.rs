//! Making dates, times and intervals, and moving them between zones.

use std::sync::Arc;

use arrow::array::{Array, AsArray};
use arrow::datatypes::{Decimal128Type, Float64Type, Int64Type};
use itertools::Itertools;
use skep_common::{Error, HiveType, Result, SqlState};
use skep_values::calendar::{self, DAY, HOUR, MINUTE};
use skep_values::postgres::datetime::{checked_timestamp, instant, zone_named};
use skep_values::postgres::{Interval, out_of_range, time_text};
use skep_values::{decimal, primitives};

use super::coercion::{beside, no_such_function, unify_arguments};
use super::date_arithmetic::TIME;
use super::{cast, hive};
use crate::Typed;
use crate::binding::{BigInt, Call, Compiled, DayCount, Double, Int, Nanos, Parameter, Span, Unscaled};
use crate::registry::functions;

functions! { Scalar "Dates and times";
    /// The instant at which the statement began.
    "current_timestamp([precision])" | "transaction_timestamp" | "statement_timestamp" | "clock_timestamp",
        "current_timestamp = now()" => "true", |call| now_as(call, &HiveType::TimestampLocalTz);
    /// That instant on the session's wall clock.
    "localtimestamp([precision])", "localtimestamp > '2020-01-01'" => "true", |call| now_as(call, &HiveType::Timestamp);
    /// Its time of day.
    "localtime([precision])", "localtime <= '24:00'" => "true", |call| now_as(call, &TIME);
    /// The years, months and days from `start` to `end`. With one argument, from it to today's midnight.
    "age(end[, start])", "age(DATE '2024-03-01', DATE '2021-11-15')" => "2 years 3 mons 16 days", age;
    /// The start of the bin that holds the timestamp. The bins have the given length, and one begins at `origin`.
    "date_bin(length, timestamp, origin)",
        "date_bin('15 minutes', TIMESTAMP '2020-02-29 13:14:15', '2000-01-01')" => "2020-02-29 13:00:00", date_bin;
    /// `timestamp AT TIME ZONE zone`: an instant as the wall-clock time in `zone`, or a wall-clock time there as an instant.
    "timezone(zone, timestamp)", "TIMESTAMP '2020-07-01 12:00' AT TIME ZONE 'Asia/Tokyo'" => "2020-07-01 03:00:00+00", at_time_zone;
    /// `CAST(value AS DATE)`.
    "date(value)", "date('March 8, 2020')" => "2020-03-08", |mut call| cast(call.args.remove(0), &HiveType::Date, call.context);
    /// A date from its fields.
    "make_date(year, month, day)", "make_date(2020, 2, 29)" => "2020-02-29", |call| call.map((Int, Int, Int), make_date);
    /// A time of day from its fields.
    "make_time(hour, minute, second)", "make_time(8, 15, 23.5)" => "08:15:23.5",
        |call| call.returning(TIME).map((Int, Int, Double), make_time);
    /// A timestamp from its fields.
    "make_timestamp(year, month, day, hour, minute, second)", "make_timestamp(2020, 2, 29, 8, 15, 0)" => "2020-02-29 08:15:00", make_timestamp;
    /// The instant at which a zone's clocks show those fields.
    "make_timestamptz(year, month, day, hour, minute, second[, zone])",
        "make_timestamptz(2020, 2, 29, 8, 0, 0, 'Europe/Paris')" => "2020-02-29 07:00:00+00", make_instant;
    /// An interval from its fields, which may be named.
    "make_interval([years[, months[, weeks[, days[, hours[, mins[, secs]]]]]]])", "make_interval(days => 10)" => "10 days", make_interval;
    /// The interval with each 24 hours as a day.
    "justify_hours(interval)", "justify_hours('27 hours')" => "1 day 03:00:00", |call| call.map(Span, Interval::justified_hours);
    /// The interval with each 30 days as a month.
    "justify_days(interval)", "justify_days('35 days')" => "1 mon 5 days", |call| call.map(Span, Interval::justified_days);
    /// Both, with one sign for all fields.
    "justify_interval(interval)", "justify_interval('1 mon -1 hour')" => "29 days 23:00:00", |call| call.map(Span, Interval::justified);
    /// Whether it is not infinite, which no date here is.
    "isfinite(value)", "isfinite(DATE '2020-02-29')" => "true",
        |call| hive("when", [hive("isnotnull", call.args, call.context)?, true.into()], call.context);
    /// `(start, end) OVERLAPS (start, end)`. An end may be an interval.
    "overlaps(start, end, other_start, other_end)",
        "(DATE '2020-01-01', INTERVAL '10 days') OVERLAPS (DATE '2020-01-10', DATE '2020-02-01')" => "true", overlaps;
    /// `CAST(value AS TIMESTAMP(decimals))`, and the same for times and intervals.
    "round_seconds(value, decimals)", "TIMESTAMP '2020-02-29 13:14:15.5'::timestamp(0)" => "2020-02-29 13:14:16", round_seconds;
}

fn now_as(mut call: Call, ty: &HiveType) -> Result<Typed> {
    let now = cast(Typed::nanoseconds(call.context.clock.now(), HiveType::TimestampLocalTz), ty, call.context)?;
    match call.args.pop() {
        Some(decimals) => super::call("round_seconds", [now, decimals], call.context),
        None => Ok(now),
    }
}

/// Makes the arguments one kind of timestamp.
fn as_timestamps(call: &mut Call) -> Result<HiveType> {
    let ty = match unify_arguments(call)? {
        HiveType::Timestamp => HiveType::Timestamp,
        HiveType::Date | HiveType::TimestampLocalTz | HiveType::String | HiveType::Void => HiveType::TimestampLocalTz,
        _ => return Err(no_such_function(call)),
    };
    (0..call.args.len()).try_for_each(|position| call.cast(position, &ty)).map(|()| ty)
}

fn age(mut call: Call) -> Result<Typed> {
    if call.args.len() == 1 {
        call.args.insert(0, hive("current_date", [], call.context)?);
    }
    as_timestamps(&mut call)?;
    call.map((Nanos, Nanos), |(end, start)| Interval::age(end, start))
}

fn date_bin(mut call: Call) -> Result<Typed> {
    let length = call.args.remove(0);
    let ty = as_timestamps(&mut call)?;
    call.args.push(length);
    call.returning(ty).map((Unscaled, Unscaled, Span), |(time, origin, length)| {
        if length.months() != 0 {
            return Err(Error::unsupported("binning by months or years").with_hint("Use date_trunc."));
        }
        if length.length() <= 0 {
            return Err(Error::new(SqlState::DATETIME_FIELD_OVERFLOW, "stride must be greater than zero"));
        }
        checked_timestamp(time - (time - origin).rem_euclid(length.length() * 1000))
    })
}

fn at_time_zone(mut call: Call) -> Result<Typed> {
    if *call.ty(1) != HiveType::Timestamp {
        call.coerce(1, "a timestamp", |ty| ty.is_datetime() || *ty == HiveType::String, &HiveType::TimestampLocalTz)?;
    }
    let is_wall_clock = *call.ty(1) == HiveType::Timestamp;
    let call = call.returning(if is_wall_clock { HiveType::TimestampLocalTz } else { HiveType::Timestamp });
    if call.ty(0).is_interval() {
        let sign = if is_wall_clock { -1000 } else { 1000 };
        return call.map((Span, Unscaled), move |(offset, time)| checked_timestamp(time + sign * offset.length()));
    }
    call.map((Compiled::by(zone_named), Unscaled), move |(zone, time)| {
        if is_wall_clock { instant(*zone, time) } else { zone.wall_clock(time) }
    })
}

fn field_out_of_range(fields: std::fmt::Arguments) -> Error {
    Error::new(SqlState::DATETIME_FIELD_OVERFLOW, format!("date/time field value out of range: {fields}"))
}

fn make_date((year, month, day): (i64, i64, i64)) -> Result<DayCount> {
    let is_small = [year, month, day].iter().all(|field| (1..100_000).contains(field));
    let days = is_small.then(|| calendar::days_of_civil([year, month, day].map(|field| field as u32))).flatten();
    days.map(DayCount).ok_or_else(|| field_out_of_range(format_args!("{year}-{month:02}-{day:02}")))
}

fn make_time((hour, minute, second): (i64, i64, f64)) -> Result<String> {
    let nanos = i128::from(hour) * HOUR + i128::from(minute) * MINUTE + micros_of(second.clamp(-1.0, 61.0)) * 1000;
    if hour < 0 || !(0..60).contains(&minute) || !(0.0..=60.0).contains(&second) || nanos > DAY {
        return Err(field_out_of_range(format_args!("{hour}:{minute:02}:{second:02}")));
    }
    Ok(time_text((nanos / 1000) as u64))
}

fn micros_of(seconds: f64) -> i128 {
    (seconds * 1e6).round_ties_even() as i128
}

fn make_timestamp(mut call: Call) -> Result<Typed> {
    let time = super::call("make_time", call.args.split_off(3), call.context)?;
    super::call("+", [super::call("make_date", call.args, call.context)?, time], call.context)
}

fn make_instant(mut call: Call) -> Result<Typed> {
    let (zone, context) = (call.args.split_off(6).pop(), call.context);
    let wall_clock = make_timestamp(call)?;
    match zone {
        Some(zone) => super::call("timezone", [zone, wall_clock], context),
        None => cast(wall_clock, &HiveType::TimestampLocalTz, context),
    }
}

fn make_interval(call: Call) -> Result<Typed> {
    let mut call = (0..7).fold(call, |call, position| call.or(position, 0));
    (0..6).try_for_each(|position| BigInt.bind(&mut call, position))?;
    Double.bind(&mut call, 6)?;
    Ok(call.strict().columns(HiveType::Interval, |columns| {
        let packed = |row| {
            let [years, months, weeks, days, hours, minutes] =
                std::array::from_fn(|field| i128::from(columns[field].as_primitive::<Int64Type>().value(row)));
            let seconds =
                Some(columns[6].as_primitive::<Float64Type>().value(row)).filter(|seconds| seconds.abs() < 1e15);
            let seconds = seconds.ok_or_else(|| out_of_range(&HiveType::Interval))?;
            let micros = (hours * HOUR + minutes * MINUTE) / 1000 + micros_of(seconds);
            Interval::new(years * 12 + months, weeks * 7 + days, micros).map(Interval::pack)
        };
        let rows =
            (0..columns[0].len()).map(|row| columns.iter().all(|it| it.is_valid(row)).then(|| packed(row)).transpose());
        let values = rows.process_results(|values| primitives::<Decimal128Type>(values))?;
        Ok(Arc::new(values.with_data_type(HiveType::Interval.to_arrow())))
    }))
}

/// A period includes its start and not its end, unless they are the same.
fn overlaps(mut call: Call) -> Result<Typed> {
    let context = call.context;
    let apply = |name, left: &Typed, right: &Typed| super::call(name, [left.clone(), right.clone()], context);
    let period = |start: Typed, end: Typed| -> Result<_> {
        start.check_copies(8).and(end.check_copies(8))?;
        let end = if end.ty.is_interval() { apply("+", &start, &end)? } else { beside(end, &start.ty, context)? };
        let is_known = hive(
            "and",
            [hive("isnotnull", [start.clone()], context)?, hive("isnotnull", [end.clone()], context)?],
            context,
        )?;
        Ok((apply("least", &start, &end)?, hive("when", [is_known, apply("greatest", &start, &end)?], context)?))
    };
    let [start, end, other_start, other_end] = call.take();
    let ((start, end), (other_start, other_end)) = (period(start, end)?, period(other_start, other_end)?);
    let begins_within = |time, start, end| apply("and", &apply(">", time, start)?, &apply("<", time, end)?);
    let are_known =
        apply("and", &hive("isnotnull", [end.clone()], context)?, &hive("isnotnull", [other_end.clone()], context)?)?;
    let begin_together = hive("when", [are_known, apply("=", &start, &other_start)?], context)?;
    hive(
        "or",
        [begins_within(&start, &other_start, &other_end)?, begins_within(&other_start, &start, &end)?, begin_together],
        context,
    )
}

fn round_seconds(call: Call) -> Result<Typed> {
    let (ty, context) = (call.ty(0).clone(), call.context);
    let unit = decimal::power_of_ten(6 - call.constant_integer(1)?.clamp(0, 6) as u8);
    if ty.is_datetime() && ty != HiveType::Date {
        // Halves go away from the start of 2000.
        let (origin, unit) = (calendar::midnight(10_957), unit * 1000);
        return call
            .returning(ty)
            .map(Unscaled, move |time| origin + decimal::divide_rounding(time - origin, unit) * unit);
    }
    let rounded = call.map(Span, move |interval| {
        let micros = decimal::divide_rounding(interval.micros().into(), unit) * unit;
        Interval::new(interval.months().into(), interval.days().into(), micros)
    })?;
    if ty == TIME { cast(rounded, &TIME, context) } else { Ok(rounded) }
}
