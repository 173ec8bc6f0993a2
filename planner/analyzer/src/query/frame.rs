//! Window frames, and the sort keys in which their distances are measured.

use datafusion_common::ScalarValue;
use datafusion_expr::{WindowFrame, WindowFrameBound, WindowFrameUnits};
use skep_common::{Error, HiveType, Result, SqlState};
use skep_functions::{Distance, Measure, Typed, postgres};
use skep_syntax::ast::{self, Frame, FrameBound, FrameUnit};
use skep_values::decimal::trim_zeros;

use crate::analysis::Analysis;
use crate::expr::bind_expecting;
use crate::functions::Functions;
use crate::plan::Plan;
use crate::relation::Columns;
use crate::scope::{Outer, Scope};

/// What a window must be ordered by for its frame.
pub struct MeasuredOrder {
    pub keys: Vec<Typed>,
    /// The frame is a RANGE of the dense rank under these keys.
    pub counts_groups: bool,
}

pub fn bind_frame(
    analysis: &mut Analysis,
    written: Option<&Frame>,
    mut keys: Vec<Typed>,
) -> Result<(WindowFrame, MeasuredOrder)> {
    let default = Frame { unit: FrameUnit::Range, start: FrameBound::Preceding(None), end: FrameBound::CurrentRow };
    let Frame { unit, start, end } = written.unwrap_or(&default);
    let is_postgres = analysis.functions.is_postgres();
    let has_distance = distance_of(start).or(distance_of(end)).is_some();
    let measures_key = *unit == FrameUnit::Range && has_distance;
    if measures_key && (keys.len() > 1 || keys.is_empty() && is_postgres) {
        return Err(invalid("a RANGE frame with a distance needs exactly one sort key"));
    }
    if *unit == FrameUnit::Groups && keys.is_empty() {
        return Err(invalid("a GROUPS frame needs an ORDER BY"));
    }
    let key_type = keys.first().filter(|_| measures_key).map(|key| key.ty.clone());
    let mut bind = |bound| distance_of(bound).map(|it| bind_distance(analysis, it, key_type.as_ref())).transpose();
    let distances = [bind(start)?, bind(end)?];
    let mut bounds = [frame_bound(start, distances[0]), frame_bound(end, distances[1])];
    check_order([start, end], distances, is_postgres)?;

    let is_constant = keys.iter().all(|key| key.constant().is_some());
    let units = match (unit, &mut keys[..]) {
        (FrameUnit::Rows, _) => WindowFrameUnits::Rows,
        (FrameUnit::Groups, _) if has_distance => WindowFrameUnits::Range,
        // All the rows are peers.
        _ if is_constant => {
            let has_no_peers = is_postgres && (place(start, distances[0]) > 0 || place(end, distances[1]) < 0);
            bounds = match has_no_peers {
                true => [1, 0].map(|rows| WindowFrameBound::Following(Distance::whole(rows).to_bound())),
                false => [FrameBound::Preceding(None), FrameBound::Following(None)].map(|it| frame_bound(&it, None)),
            };
            WindowFrameUnits::Rows
        }
        (_, [key]) if measures_key && (key.ty.is_numeric() || key.ty.is_datetime()) => {
            *key = measurable(analysis.functions, key.clone(), distances)?;
            WindowFrameUnits::Range
        }
        (_, [key]) if measures_key && is_postgres => {
            return Err(Error::unsupported(format!("a RANGE frame with a distance over a key of type {}", key.ty)));
        }
        // To Hive, different values of any other type are further apart than any distance.
        _ => {
            for (bound, _) in bounds.iter_mut().zip(distances).filter(|(_, distance)| distance.is_some()) {
                *bound = WindowFrameBound::CurrentRow;
            }
            WindowFrameUnits::Range
        }
    };
    let [start, end] = bounds;
    let counts_groups = *unit == FrameUnit::Groups && has_distance;
    Ok((WindowFrame::new_bounds(units, start, end), MeasuredOrder { keys, counts_groups }))
}

fn invalid(message: &str) -> Error {
    Error::new(SqlState::WINDOWING_ERROR, message)
}

fn distance_of(bound: &FrameBound) -> Option<&ast::Expr> {
    match bound {
        FrameBound::Preceding(distance) | FrameBound::Following(distance) => distance.as_deref(),
        FrameBound::CurrentRow => None,
    }
}

/// `key` is the type of the sort key, if the distance is measured in that and not in rows or groups.
fn bind_distance(analysis: &mut Analysis, written: &ast::Expr, key: Option<&HiveType>) -> Result<Distance> {
    let suggested = match key {
        Some(key) if key.is_datetime() => &HiveType::Interval,
        Some(key) if key.is_numeric() && !key.is_integer() => &HiveType::BARE_NUMERIC,
        _ => &HiveType::BigInt,
    };
    let no_columns = Columns::default();
    let value =
        bind_expecting(analysis, written, suggested, Scope::new(&no_columns, Outer::default()), &mut Plan::one_row())?;
    // A parameter has no value while its statement is only described.
    if value.is_null()
        && matches!(written.kind, ast::ExprKind::Parameter(index) if matches!(analysis.parameters.values.get(index), Some(None)))
    {
        return Ok(Distance::whole(0));
    }
    constant_distance(analysis.functions, value, key, suggested).map_err(|error| error.at(written.span))
}

fn constant_distance(
    functions: Functions,
    value: Typed,
    key: Option<&HiveType>,
    suggested: &HiveType,
) -> Result<Distance> {
    if value.constant().is_none() {
        return Err(Error::unsupported("a frame's distance that is not a constant"));
    }
    let is_interval = value.ty.is_interval() || value.ty.is_text() && *suggested == HiveType::Interval;
    let (ty, measure) = match key {
        Some(HiveType::TimestampLocalTz) if is_interval => (HiveType::Interval, Measure::Instant),
        Some(HiveType::Timestamp | HiveType::Date) if is_interval => (HiveType::Interval, Measure::WallClock),
        Some(key) if is_interval => return Err(Error::unsupported(format!("an interval as a distance from {key}"))),
        _ if value.ty.is_integer() => (HiveType::decimal(HiveType::MAX_PRECISION, 0), Measure::Number(0)),
        Some(HiveType::Date) | None => (HiveType::BigInt, Measure::Number(0)),
        _ if matches!(value.ty, HiveType::Decimal { .. }) => (value.ty.clone(), Measure::Number(0)),
        _ => (HiveType::BARE_NUMERIC, Measure::Number(0)),
    };
    let distance = match (postgres::cast(value, &ty, functions.context)?.evaluated()?.constant(), measure) {
        (Some(&ScalarValue::Int64(Some(count))), _) => Distance::whole(count.into()),
        (Some(&ScalarValue::Decimal128(Some(amount), _, scale)), Measure::Number(_)) => {
            let (amount, decimals) = trim_zeros(amount, scale as u8);
            Distance { amount, measure: Measure::Number(decimals) }
        }
        (Some(&ScalarValue::Decimal128(Some(amount), ..)), _) => Distance { amount, measure },
        _ => return Err(Error::new(SqlState::NULL_VALUE_NOT_ALLOWED, "a frame's distance cannot be NULL")),
    };
    if distance.amount < 0 {
        return Err(Error::new(SqlState::INVALID_PRECEDING_OR_FOLLOWING_SIZE, "a frame's distance cannot be negative"));
    }
    Ok(distance)
}

/// Where a bound is, counted from the current row in its distance's measure.
fn place(bound: &FrameBound, distance: Option<Distance>) -> i128 {
    match bound {
        FrameBound::Preceding(_) => distance.map_or(i128::MIN, |distance| -distance.amount),
        FrameBound::CurrentRow => 0,
        FrameBound::Following(_) => distance.map_or(i128::MAX, |distance| distance.amount),
    }
}

/// PostgreSQL goes only by the bounds' kinds, and lets two distances make a frame that is empty.
fn check_order([start, end]: [&FrameBound; 2], distances: [Option<Distance>; 2], is_postgres: bool) -> Result<()> {
    let goes_by_kind = is_postgres || distances.iter().flatten().any(|distance| distance.measure != Measure::Number(0));
    let [from, to] =
        distances.map(|distance| if goes_by_kind { distance.map(|_| Distance::whole(1)) } else { distance });
    let (start, end) = (place(start, from), place(end, to));
    if start > end || start == i128::MAX || end == i128::MIN {
        return Err(invalid("a window frame cannot start after its end"));
    }
    Ok(())
}

fn frame_bound(bound: &FrameBound, distance: Option<Distance>) -> WindowFrameBound {
    let distance = distance.map_or(ScalarValue::UInt64(None), Distance::to_bound);
    match bound {
        FrameBound::Preceding(_) => WindowFrameBound::Preceding(distance),
        FrameBound::CurrentRow => WindowFrameBound::CurrentRow,
        FrameBound::Following(_) => WindowFrameBound::Following(distance),
    }
}

/// The key as a bigint, a double, a decimal or a timestamp. A number counts the days of a date, and a timestamp's seconds.
fn measurable(functions: Functions, key: Typed, distances: [Option<Distance>; 2]) -> Result<Typed> {
    let numbers =
        distances.iter().flatten().filter(|distance| distance.amount != 0).map(|distance| match distance.measure {
            Measure::Number(decimals) => Some(decimals),
            Measure::WallClock | Measure::Instant => None,
        });
    let (has_interval, decimals) = (numbers.clone().any(|it| it.is_none()), numbers.flatten().max());
    let as_decimal =
        |key, scale| postgres::cast(key, &HiveType::decimal(HiveType::MAX_PRECISION, scale), functions.context);
    match (&key.ty, decimals.unwrap_or(0)) {
        (HiveType::Date, _) if has_interval && decimals.is_some() => {
            Err(invalid("the two distances of a frame must both be intervals, or both be numbers"))
        }
        (HiveType::Date, _) if has_interval => functions.cast(key, &HiveType::Timestamp),
        (HiveType::Date, _) => {
            let days = functions.call("datediff", [key, functions.cast("1970-01-01".into(), &HiveType::Date)?])?;
            functions.cast(days, &HiveType::BigInt)
        }
        (HiveType::Timestamp | HiveType::TimestampLocalTz, 10..) => Err(invalid("a time has at most nine decimals")),
        (HiveType::Timestamp | HiveType::TimestampLocalTz, _) => Ok(key),
        (HiveType::Float | HiveType::Double, _) => functions.cast(key, &HiveType::Double),
        (HiveType::Decimal { scale, .. }, decimals) if decimals <= *scale => Ok(key),
        (_, 0) => functions.cast(key, &HiveType::BigInt),
        (_, decimals) => as_decimal(key, decimals),
    }
}
