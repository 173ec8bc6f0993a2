//! LIMIT, OFFSET and FETCH.

use datafusion_expr::SortExpr;
use skep_common::{Error, HiveType, Result, SqlState};
use skep_functions::{Assertion, Typed};
use skep_syntax::ast::{self, OrderAndLimit};

use super::common_type::convert;
use crate::analysis::Analysis;
use crate::expr::bind_expecting;
use crate::functions::Functions;
use crate::plan::Plan;
use crate::relation::Columns;
use crate::scope::{Outer, Scope};
use crate::subquery::{number_rows, rank_rows};

const LIMIT: (&str, SqlState) = ("LIMIT", SqlState::INVALID_ROW_COUNT_IN_LIMIT_CLAUSE);
const OFFSET: (&str, SqlState) = ("OFFSET", SqlState::INVALID_ROW_COUNT_IN_RESULT_OFFSET_CLAUSE);

pub fn sort_and_limit(
    analysis: &mut Analysis,
    clauses: &OrderAndLimit,
    order: Vec<SortExpr>,
    outer: Outer,
    rows: &mut Plan,
) -> Result<()> {
    let skip = row_count(analysis, clauses.offset.as_deref(), OFFSET, outer, rows)?;
    let fetch = row_count(analysis, clauses.limit.as_deref(), LIMIT, outer, rows)?;
    if clauses.with_ties || [&skip, &fetch].iter().any(|count| count.constant().is_none()) {
        filter_by_place(analysis.functions, clauses, [skip, fetch], &order, rows)?;
        rows.sort(order);
    } else {
        rows.sort(order);
        rows.limit(skip.constant_integer(), fetch.constant_integer());
    }
    Ok(())
}

/// Keeps the rows by their numbers, as it takes for ties, and for a count that only a subquery or an outer row gives.
fn filter_by_place(
    functions: Functions,
    clauses: &OrderAndLimit,
    [skip, fetch]: [Typed; 2],
    order: &[SortExpr],
    rows: &mut Plan,
) -> Result<()> {
    let skip = functions.call("coalesce", [skip, 0i64.into()])?;
    if !fetch.is_null() {
        let ranking = if clauses.with_ties { "rank" } else { "row_number" };
        let place = rank_rows(ranking, functions.context, Vec::new(), order.to_vec(), rows)?;
        // No row has a greater number, and so the sum cannot overflow.
        let capped = |count: &Typed| functions.call("least", [count.clone(), i64::from(i32::MAX).into()]);
        let last = functions.call("+", [capped(&skip)?, capped(&fetch)?])?;
        let tests = [functions.call("<=", [place.typed(), last])?, functions.call(">", [fetch, 0i64.into()])?];
        rows.filter(tests.map(|test| test.expr.is_not_false()).into());
    }
    if skip.constant_integer() != Some(0) {
        let place = number_rows(functions.context, Vec::new(), order.to_vec(), rows)?;
        rows.filter(vec![functions.call(">", [place.typed(), skip])?.expr]);
    }
    Ok(())
}

/// A bigint. NULL, as in PostgreSQL, is the same as none.
fn row_count(
    analysis: &mut Analysis,
    count: Option<&ast::Expr>,
    (clause, state): (&str, SqlState),
    outer: Outer,
    rows: &mut Plan,
) -> Result<Typed> {
    let Some(count) = count else { return Ok(Typed::null(HiveType::BigInt)) };
    let (functions, no_columns) = (analysis.functions, Columns::default());
    let written = bind_expecting(analysis, count, &HiveType::BigInt, Scope::new(&no_columns, outer), rows)?;
    let is_null = written.is_null();
    let value = convert(functions, written, &HiveType::BigInt).map_err(|error| error.at(count.span))?;
    let value =
        if value.expr.any_column_refs() { value } else { value.evaluated().map_err(|error| error.at(count.span))? };
    let message = format!("{clause} must be a number that is not negative");
    if value.constant().is_none() {
        let rule = functions.call(">=", [value.clone(), 0i64.into()])?;
        return Ok(Typed::new(Assertion::new(state, message).guard(value.expr, rule.expr), value.ty));
    }
    if is_null || value.constant_integer() >= Some(0) {
        Ok(value)
    } else {
        Err(Error::new(state, message).at(count.span))
    }
}
