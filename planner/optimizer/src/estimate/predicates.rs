//! The share of rows that a predicate keeps, taking columns to be independent, and all values but the commonest to be
//! spread evenly.

use std::slice::from_ref;

use datafusion_common::ScalarValue;
use datafusion_expr::{Expr, Operator};

use super::values::{Common, Listed};
use super::{Estimate, Values};
use crate::tree::{as_binary, name_of};

const UNKNOWN_SHARE: f64 = 0.25;
const INEQUALITY_SHARE: f64 = 1.0 / 3.0;
const PATTERN_SHARE: f64 = 0.1;
/// The shares of common values come from samples, which may have missed this much.
const LEAST_LEFT: f64 = 0.002;

/// Also narrows what the estimate knows of a compared column, so that the second bound of a range counts rightly.
pub(crate) fn selectivity(predicate: &Expr, estimate: &mut Estimate) -> f64 {
    if let Some(share) = by_common_values(predicate, estimate) {
        return share;
    }
    let share = match (predicate, as_binary(predicate)) {
        (_, Some((left, Operator::And, right))) => selectivity(left, estimate) * selectivity(right, estimate),
        (_, Some((left, Operator::Or, right))) => {
            let [left, right] = [left, right].map(|branch| selectivity(branch, &mut only_columns_of(branch, estimate)));
            left + right - left * right
        }
        (_, Some((subject, operator, Expr::Literal(bound, _)))) => compared(subject, operator, bound, estimate),
        (_, Some((left, Operator::Eq | Operator::IsNotDistinctFrom, right))) => {
            1.0 / estimate.values_of(left).domain.max(estimate.values_of(right).domain)
        }
        (_, Some((_, Operator::NotEq | Operator::IsDistinctFrom, _))) => 1.0 - PATTERN_SHARE,
        (_, Some(_)) => INEQUALITY_SHARE,
        (Expr::InList(list), _) if list.negated => {
            1.0 - share_of_values(&list.expr, list.list.len(), estimate).min(0.9)
        }
        (Expr::InList(list), _) => {
            narrow(&list.expr, share_of_values(&list.expr, list.list.len(), estimate), None, estimate)
        }
        (Expr::Like(like), _) if like.negated => 1.0 - PATTERN_SHARE,
        (Expr::Like(_), _) => PATTERN_SHARE,
        (Expr::ScalarFunction(call), _) if ["like", "rlike"].contains(&call.name()) => PATTERN_SHARE,
        (Expr::IsNull(subject), _) => estimate.values_of(subject).null_share.max(0.01),
        (Expr::IsNotNull(subject), _) => 1.0 - estimate.values_of(subject).null_share,
        (Expr::Not(inner), _) => 1.0 - selectivity(inner, &mut only_columns_of(inner, estimate)).min(0.9),
        _ => UNKNOWN_SHARE,
    };
    share.clamp(0.0, 1.0)
}

/// For `=`, `<>`, IN and NOT IN of constants, on a column that has common values.
fn by_common_values(predicate: &Expr, estimate: &mut Estimate) -> Option<f64> {
    let (subject, list, listed) = match (predicate, as_binary(predicate)) {
        (_, Some((subject, Operator::Eq, value))) => (subject, from_ref(value), Listed::Kept),
        (_, Some((subject, Operator::NotEq, value))) => (subject, from_ref(value), Listed::Dropped),
        (Expr::InList(list), _) => {
            (&*list.expr, &list.list[..], if list.negated { Listed::Dropped } else { Listed::Kept })
        }
        _ => return None,
    };
    let values = estimate.columns.get_mut(name_of(subject)?).filter(|values| !values.common.is_empty())?;
    let list: Vec<_> = list.iter().map(Expr::as_literal).collect::<Option<_>>()?;
    let (count, share) = (list.len() as f64, list.iter().map(|value| values.share_of(value)).sum::<f64>().min(1.0));
    let (domain, share, range) = match listed {
        Listed::Kept => (count.min(values.domain), share, None),
        Listed::Dropped => (values.domain - count, (1.0 - share).max(LEAST_LEFT), values.range),
    };
    let (domain, kept) = (domain.max(1.0), share * (1.0 - values.null_share));
    let (source_rows, common) = ((values.source_rows * kept).max(domain), values.common.after(&list, listed, share));
    *values = Values { domain, source_rows, range, null_share: 0.0, width: values.width, common };
    Some(kept)
}

fn only_columns_of(expr: &Expr, estimate: &Estimate) -> Estimate {
    let columns = expr.column_refs().into_iter().map(|column| (column.name.clone(), estimate.column(&column.name)));
    Estimate { columns: columns.collect(), ..*estimate }
}

fn share_of_values(subject: &Expr, count: usize, estimate: &Estimate) -> f64 {
    let domain = estimate.values_of(subject).domain;
    // A function that is compared with constants, such as a prefix or a year, has far fewer values than its argument.
    let domain = if name_of(subject).is_some() { domain } else { domain.min(1.0 / PATTERN_SHARE + count as f64) };
    (count as f64 / domain).min(1.0)
}

fn compared(subject: &Expr, operator: Operator, bound: &ScalarValue, estimate: &mut Estimate) -> f64 {
    let values = estimate.values_of(subject);
    let keeps_below = match operator {
        Operator::Eq | Operator::IsNotDistinctFrom => {
            return narrow(subject, share_of_values(subject, 1, estimate), None, estimate);
        }
        Operator::NotEq | Operator::IsDistinctFrom => return 1.0 - share_of_values(subject, 1, estimate).min(0.5),
        Operator::Lt | Operator::LtEq => true,
        Operator::Gt | Operator::GtEq => false,
        _ => return UNKNOWN_SHARE,
    };
    let Some(((low, high), bound)) = values.range.zip(as_number(bound)) else { return INEQUALITY_SHARE };
    let bound = bound.max(low).min(high);
    let range = if keeps_below { (low, bound) } else { (bound, high) };
    let share = if high > low { (range.1 - range.0) / (high - low) } else { 1.0 };
    narrow(subject, (share + 1.0 / values.domain).min(1.0), Some(range), estimate)
}

fn narrow(subject: &Expr, share: f64, range: Option<(f64, f64)>, estimate: &mut Estimate) -> f64 {
    let Some(values) = name_of(subject).and_then(|name| estimate.columns.get_mut(name)) else { return share };
    let kept = share * (1.0 - values.null_share);
    let (domain, source_rows) = ((values.domain * share).max(1.0), (values.source_rows * kept).max(1.0));
    *values = Values { domain, source_rows, range, null_share: 0.0, width: values.width, common: Common::default() };
    kept
}

/// A value's place on a line. Two decimals of one type compare as their unscaled values do.
pub(crate) fn as_number(value: &ScalarValue) -> Option<f64> {
    let number = match *value {
        ScalarValue::Int8(value) => value?.into(),
        ScalarValue::Int16(value) => value?.into(),
        ScalarValue::Int32(value) | ScalarValue::Date32(value) => value?.into(),
        ScalarValue::Int64(value) => value? as f64,
        ScalarValue::Decimal128(value, ..) => value? as f64,
        ScalarValue::Float32(value) => value?.into(),
        ScalarValue::Float64(value) => value?,
        _ => return None,
    };
    number.is_finite().then_some(number)
}
