//! Turns subqueries into joins.
//!
//! A subquery's plan first names the outer query's columns as if they were its own. [`lift`] then moves every such
//! mention into conditions on its rows, which become the conditions of a join.

mod array;
mod domain;
mod graft;
mod lift;
mod one_row;
mod quantified;

use datafusion_common::JoinType;
use datafusion_expr::{Expr, LogicalPlan, SortExpr, WindowFrame, lit};
use skep_common::{Error, HiveType, Result, SqlState};
use skep_functions::{AggregateOptions, Assertion, FunctionContext, Typed, WindowOptions};
use skep_syntax::ast::{self, ExprKind, Operator, SubqueryUsage};

pub use graft::graft;
pub use lift::decorrelate;
pub use one_row::or_value_on_no_rows;

use crate::analysis::Analysis;
use crate::expr::bind_condition;
use crate::functions::Functions;
use crate::plan::{Plan, Slot};
use crate::query::{RowOrder, plan_query};
use crate::relation::{Column, Relation};
use crate::scope::Scope;
use one_row::attach;
use quantified::{bind_any, compared_pairs, equalities};

/// Keeps the rows that satisfy a condition. A subquery that is one of its conjuncts becomes a semi or anti join.
pub fn plan_filter(analysis: &mut Analysis, condition: &ast::Expr, scope: Scope, input: &mut Plan) -> Result<()> {
    let mut conjuncts = Vec::new();
    collect_conjuncts(condition, &mut conjuncts);
    let is_key = scope.grouping.is_some_and(|grouping| grouping.computed_key(condition, &scope).is_some());
    let (with_subquery, plain): (Vec<_>, Vec<_>) =
        if is_key { vec![condition] } else { conjuncts }.into_iter().partition(|part| part.has_subquery());
    let plain = plain.into_iter().map(|part| bind_condition(analysis, part, scope, input)).collect::<Result<_>>()?;
    input.filter(plain);
    for part in with_subquery {
        if !filter_by_join(analysis, part, scope, input).map_err(|error| error.at(part.span))? {
            let condition = bind_condition(analysis, part, scope, input)?;
            input.filter(vec![condition]);
        }
    }
    Ok(())
}

/// Applies a conjunct as a semi or anti join, if it can be one.
fn filter_by_join(analysis: &mut Analysis, mut conjunct: &ast::Expr, scope: Scope, input: &mut Plan) -> Result<bool> {
    let mut negated = false;
    while let ExprKind::Operator(Operator::Not, operands) = &conjunct.kind {
        conjunct = &operands[0];
        negated = !negated;
    }
    let ExprKind::Subquery(subquery) = &conjunct.kind else { return Ok(false) };
    let (rows, matching, negated) = match &subquery.usage {
        SubqueryUsage::Exists => {
            (without_select_list(inner_query(analysis, subquery, scope)?.plan), Vec::new(), negated)
        }
        SubqueryUsage::Quantified(left, operator, quantifier) => {
            let (Operator::Equal, inverted) = quantified::as_any(*operator, *quantifier)? else { return Ok(false) };
            let (rows, pairs) = compared_pairs(analysis, left, subquery, scope, input)?;
            let negated = negated != inverted;
            // To Hive, text that is not a number differs from every number here, although `=` would give NULL.
            if negated
                && !analysis.functions.is_postgres()
                && pairs.iter().any(|(outer, inner)| outer.ty.is_text() != inner.ty.is_text())
            {
                let found = bind_any(analysis.functions, rows, pairs, Operator::Equal, input)?;
                input.filter(vec![!found.expr]);
                return Ok(true);
            }
            // NOT IN drops a row if a comparison is unknown, too.
            let matching = equalities(analysis.functions, pairs)?
                .into_iter()
                .map(|equal| if negated { equal.is_not_false() } else { equal });
            (rows, matching.collect(), negated)
        }
        SubqueryUsage::Scalar | SubqueryUsage::Array => return Ok(false),
    };
    let mut lifted = decorrelate(analysis.functions, rows, input)?;
    lifted.conditions.extend(matching);
    if lifted.conditions.is_empty() {
        lifted.plan.limit(None, Some(1));
    }
    input.join(lifted.plan, if negated { JoinType::LeftAnti } else { JoinType::LeftSemi }, lifted.conditions)?;
    Ok(true)
}

/// A subquery's value for each row of `input`.
pub fn bind_subquery(
    analysis: &mut Analysis,
    subquery: &ast::Subquery,
    scope: Scope,
    input: &mut Plan,
) -> Result<Typed> {
    match &subquery.usage {
        SubqueryUsage::Scalar => {
            let relation = inner_query(analysis, subquery, scope)?;
            scalar_subquery(analysis.functions, relation, input)
        }
        SubqueryUsage::Array => {
            let relation = inner_query(analysis, subquery, scope)?;
            array::array_subquery(analysis.functions, relation, input)
        }
        SubqueryUsage::Exists => {
            let rows = without_select_list(inner_query(analysis, subquery, scope)?.plan);
            bind_exists(analysis.functions, rows, input)
        }
        SubqueryUsage::Quantified(left, operator, quantifier) => {
            let (operator, inverted) = quantified::as_any(*operator, *quantifier)?;
            let (rows, pairs) = compared_pairs(analysis, left, subquery, scope, input)?;
            let any = bind_any(analysis.functions, rows, pairs, operator, input)?;
            if inverted { analysis.functions.call("not", [any]) } else { Ok(any) }
        }
    }
}

/// A subquery that a row is compared with. Its columns make a struct, unless it has only one.
pub fn bind_row_subquery(
    analysis: &mut Analysis,
    subquery: &ast::Subquery,
    scope: Scope,
    input: &mut Plan,
) -> Result<Typed> {
    let mut relation = inner_query(analysis, subquery, scope)?;
    if relation.columns.len() > 1 {
        let row = analysis.functions.call("struct", relation.columns.iter().map(|column| column.slot.typed()))?;
        relation.columns = [Column::new("row", relation.plan.slot("row", row)?)].into_iter().collect();
    }
    scalar_subquery(analysis.functions, relation, input)
}

fn inner_query(analysis: &mut Analysis, subquery: &ast::Subquery, scope: Scope) -> Result<Relation> {
    analysis.size.add_subquery_or_window()?;
    let marks = std::mem::take(&mut analysis.hints.marks);
    let order = if matches!(subquery.usage, SubqueryUsage::Array) { RowOrder::Kept } else { RowOrder::Unseen };
    let relation = plan_query(analysis, &subquery.query, scope.for_subquery(), order);
    analysis.hints.marks = marks;
    relation
}

/// The value of the subquery's only row, or NULL if it has none. A second row is an error at run time.
fn scalar_subquery(functions: Functions, Relation { mut plan, columns }: Relation, input: &mut Plan) -> Result<Typed> {
    let [column] = &columns[..] else { return Err(wrong_column_count(1, columns.len())) };
    let value = column.slot.typed();
    if one_row::has_at_most_one_row(plan.logical()) {
        return match attach(functions, &plan, input)? {
            Some(present) => functions.call("when", [Typed::new(present, HiveType::Boolean), value]),
            None => Ok(value),
        };
    }
    let only = if value.ty.is_primitive() { "max" } else { "collect_list" };
    let [count, found] = summarize(functions.context, [("count", Vec::new()), (only, vec![value.clone()])], &mut plan)?;
    attach(functions, &plan, input)?;
    let found = if value.ty.is_primitive() { found } else { functions.call("index", [found, 0.into()])? };
    let too_many = Assertion::new(SqlState::CARDINALITY_VIOLATION, "a subquery used as a value gave more than one row");
    Ok(Typed::new(too_many.guard(functions.cast(found, &value.ty)?.expr, count.expr.lt_eq(lit(1i64))), value.ty))
}

fn bind_exists(functions: Functions, mut rows: Plan, input: &mut Plan) -> Result<Typed> {
    let [count] = summarize(functions.context, [("count", Vec::new())], &mut rows)?;
    attach(functions, &rows, input)?;
    functions.call(">", [count, 0i64.into()])
}

/// Reduces the rows to one, and gives the values of the aggregate functions.
fn summarize<const N: usize>(
    context: &FunctionContext,
    calls: [(&str, Vec<Typed>); N],
    rows: &mut Plan,
) -> Result<[Typed; N]> {
    let (mut aggregates, mut values) = (Vec::new(), Vec::new());
    for (name, args) in calls {
        let call = skep_functions::aggregate(name, args, AggregateOptions::default(), context)?;
        let slot = Slot::new(name, call.ty);
        values.push(slot.typed());
        aggregates.push((call.expr, slot.field));
    }
    rows.aggregate([], aggregates)?;
    values.try_into().map_err(|_| Error::internal("an aggregate was lost"))
}

/// Adds a column that numbers the rows of each partition, from 1.
pub fn number_rows(
    context: &FunctionContext,
    partition_by: Vec<Expr>,
    order_by: Vec<SortExpr>,
    rows: &mut Plan,
) -> Result<Slot> {
    rank_rows("row_number", context, partition_by, order_by, rows)
}

/// Adds a column with one of Hive's ranking functions.
pub fn rank_rows(
    name: &str,
    context: &FunctionContext,
    partition_by: Vec<Expr>,
    order_by: Vec<SortExpr>,
    rows: &mut Plan,
) -> Result<Slot> {
    let frame = WindowFrame::new(None);
    let options =
        WindowOptions { distinct: false, ignore_nulls: false, within_group: None, partition_by, order_by, frame };
    let function = skep_functions::window(name, Vec::new(), options, context)?;
    let slot = Slot::new(name, function.ty);
    rows.window(vec![(function.expr, slot.field.clone())])?;
    Ok(slot)
}

fn collect_conjuncts<'q>(condition: &'q ast::Expr, conjuncts: &mut Vec<&'q ast::Expr>) {
    match &condition.kind {
        ExprKind::Operator(Operator::And, operands) => {
            for operand in operands.iter() {
                collect_conjuncts(operand, conjuncts);
            }
        }
        _ => conjuncts.push(condition),
    }
}

/// EXISTS needs no values, and they might mention the outer query.
fn without_select_list(rows: Plan) -> Plan {
    match rows.logical() {
        LogicalPlan::Projection(projection) => without_select_list(LogicalPlan::clone(&projection.input).into()),
        _ => rows,
    }
}

fn wrong_column_count(expected: usize, found: usize) -> Error {
    Error::new(SqlState::SYNTAX_ERROR, format!("the subquery has {found} columns, but it needs {expected}"))
}
