//! The rows of a join, taking the side with fewer key values to have only values that the other has too.

use datafusion_common::JoinType;
use datafusion_expr::{Expr, Operator};

use super::{Estimate, Values};
use crate::tree::as_binary;

/// An anti join is never taken to remove more than this.
const MOST_REMOVED: f64 = 0.8;

/// A column that spans less than this share of another's range may be what a filter on the other aims at.
const NARROW: f64 = 0.25;

/// Two joined columns, each with its side's rows.
///
/// A calendar has far more days than there are facts for, and a filter that leaves few of them aims at those days.
pub(crate) fn paired(left: (Values, f64), right: (Values, f64)) -> (Values, Values) {
    let aimed = |(values, rows): (Values, f64), other: Values| {
        let span = |values: Values| values.range.map(|(low, high)| high - low + 1.0);
        let share = span(other).zip(span(values)).map_or(1.0, |(other, own)| other / own);
        let within = values.domain * share;
        if share < NARROW && values.distinct_among(rows) < within {
            Values { domain: within, ..values }
        } else {
            values
        }
    };
    (aimed(left, right.0), aimed(right, left.0))
}

/// How many values a key of these pairs of columns has, or how many even ones would make as many pairs.
pub(crate) fn key_values(keys: &[(Values, Values)]) -> f64 {
    let even = even_key_values(keys);
    let [(left, right)] = keys else { return even };
    // A value that is common on one side only makes no more pairs than any other.
    let (mut paired, mut rest) = (0.0, [1.0_f64; 2]);
    for (left, right) in left.common.shared_with(&right.common) {
        (paired, rest) = (paired + left * right, [rest[0] - left, rest[1] - right]);
    }
    if paired > 0.0 { (1.0 / (paired + rest[0].max(0.0) * rest[1].max(0.0) / even)).clamp(1.0, even) } else { even }
}

fn even_key_values(keys: &[(Values, Values)]) -> f64 {
    let domains = keys.iter().map(|(left, right)| left.domain.max(right.domain));
    // The columns of a compound key are rarely independent: it has no more values than the smaller table has rows.
    let rows = keys.iter().map(|(left, right)| left.source_rows.min(right.source_rows)).fold(1.0, f64::max);
    domains.clone().product::<f64>().min(rows).max(domains.fold(1.0, f64::max))
}

/// The share of a column's rows whose value is among `rows` rows of another.
pub(crate) fn matched_share(column: Values, other: Values, rows: f64) -> f64 {
    (other.distinct_among(rows) / column.domain.max(other.domain)).min(1.0)
}

pub(crate) fn join_estimate(kind: JoinType, left: &Estimate, right: &Estimate, condition: &[Expr]) -> Estimate {
    let (mut keys, mut residual) = (Vec::new(), Vec::new());
    for predicate in condition {
        match key_of(predicate, left, right) {
            Some(key) => keys.push(key),
            None => residual.push(predicate),
        }
    }
    let mut pairs = Estimate::side_by_side([left, right]);
    pairs.rows = (pairs.rows / key_values(&keys)).max(1.0);
    let pairs = pairs.filtered(residual);
    let matched = keys.iter().map(|&(column, other)| matched_share(column, other, right.rows));
    let matched = matched.fold((pairs.rows / left.rows).min(1.0), f64::min);
    match kind {
        // With no key, it only asks whether the right side has a row that should not be there, as NOT IN does.
        JoinType::LeftAnti if keys.is_empty() => left.clone(),
        JoinType::LeftSemi => Estimate { rows: (left.rows * matched).max(1.0), ..left.clone() },
        JoinType::LeftAnti => {
            Estimate { rows: (left.rows * (1.0 - matched.min(MOST_REMOVED))).max(1.0), ..left.clone() }
        }
        JoinType::Left => Estimate { rows: pairs.rows.max(left.rows), ..pairs },
        JoinType::Right => Estimate { rows: pairs.rows.max(right.rows), ..pairs },
        JoinType::Full => Estimate { rows: pairs.rows.max(left.rows).max(right.rows), ..pairs },
        _ => pairs,
    }
}

fn key_of(predicate: &Expr, left: &Estimate, right: &Estimate) -> Option<(Values, Values)> {
    let (a, Operator::Eq | Operator::IsNotDistinctFrom, b) = as_binary(predicate)? else { return None };
    let is_from = |expr: &Expr, side: &Estimate| {
        expr.any_column_refs() && expr.column_refs().iter().all(|column| side.columns.contains_key(&column.name))
    };
    let (a, b) = [(a, b), (b, a)].into_iter().find(|(a, b)| is_from(a, left) && is_from(b, right))?;
    Some(paired((left.values_of(a), left.rows), (right.values_of(b), right.rows)))
}
