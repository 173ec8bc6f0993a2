//! DISTINCT aggregates, as two GROUP BYs.
//!
//! The first groups by the keys *and* the arguments, which leaves each distinct value once and spreads a hot key's
//! rows; it also starts the plain aggregates. The second groups by the keys alone. Several argument lists take turns:
//! each row is repeated once per list, with a number that says whose turn it is. Their values share columns by type.
//! Calls that differ only in which rows they count share a list: the first stage counts those rows for each value.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use datafusion_common::ScalarValue;
use datafusion_expr::utils::{conjunction, split_conjunction};
use datafusion_expr::{Case, Expr, LogicalPlan, Operator, lit};
use itertools::Itertools;
use skep_common::{Error, Result};
use skep_functions::{AggregateOptions, FunctionContext, aggregate, can_fail, has_growing_state};
use skep_plan::ColumnIndex;
use skep_plan::logical::fresh_id;
use skep_plan::physical::{AggregateMode, GroupStage, Method, Turn};

use super::Request;
use super::aggregate::{
    Aggregation, StagedGroupBy, buckets_to_group, group_buckets, group_rows, groups_of, state_name,
};
use super::distinct_marks::{group_marked_rows, values_to_mark};
use super::exchange::bring_together;
use super::facts::Facts;
use super::planned::{Planned, schema_of};
use super::planner::Planner;
use crate::text::expr_text;
use crate::tree::{as_binary, column, name_of, read_by};

const TURN: &str = "distinct list#";

/// What one DISTINCT call deduplicates: its arguments and its filter. Constants after the first stay in the call.
pub(super) fn deduplicated_inputs(aggregation: &Aggregation) -> Vec<Expr> {
    let params = &aggregation.call.params;
    let later = params.args.iter().skip(1).chain(params.filter.as_deref()).filter(|it| it.as_literal().is_none());
    params.args.first().into_iter().chain(later).unique().cloned().collect()
}

/// Makes a DISTINCT call a plain one over the first stage's output, where `columns` hold the list's values.
fn read_deduplicated(aggregation: &mut Aggregation, list: &[Expr], columns: &[Expr]) {
    let params = &mut aggregation.call.params;
    params.distinct = false;
    for input in params.args.iter_mut().chain(params.filter.as_deref_mut()) {
        if let Some(position) = list.iter().position(|listed| listed == input) {
            *input = columns[position].clone();
        }
    }
}

/// A DISTINCT call without its conditions, and those. `CASE WHEN condition THEN value END` is one, as NULL is not counted.
pub(super) fn without_conditions(aggregation: &Aggregation) -> (Aggregation, Option<Expr>) {
    let mut bare = aggregation.clone();
    let params = &mut bare.call.params;
    let mut conditions = Vec::from_iter(params.filter.take().map(|filter| *filter));
    if let Some(Expr::Case(Case { expr: None, when_then_expr, else_expr })) = params.args.first()
        && let [(condition, value)] = &when_then_expr[..]
        && else_expr.as_deref().is_none_or(|otherwise| otherwise.as_literal().is_some_and(ScalarValue::is_null))
        && !can_fail(value)
    {
        conditions.push((**condition).clone());
        params.args[0] = (**value).clone();
    }
    (bare, conjunction(conditions))
}

/// Takes the conditions off the calls if that leaves fewer lists, and gives a count for each that had one.
fn count_conditions(distinct: &mut [Aggregation], context: &FunctionContext) -> Result<Vec<Option<Aggregation>>> {
    let (bare, conditions): (Vec<_>, Vec<_>) = distinct.iter().map(without_conditions).unzip();
    let lists = |calls: &[Aggregation]| calls.iter().map(deduplicated_inputs).unique().count();
    if lists(&bare) >= lists(distinct) {
        return Ok(vec![None; distinct.len()]);
    }
    distinct.clone_from_slice(&bare);
    let Expr::AggregateFunction(count) = aggregate("count", Vec::new(), AggregateOptions::default(), context)?.expr
    else {
        return Err(Error::internal("count is no aggregate"));
    };
    let counting = |condition: Expr| {
        let mut call = count.clone();
        call.params.filter = Some(Box::new(condition));
        Aggregation { name: format!("counted#{}", fresh_id()), call, started: None }
    };
    Ok(conditions.into_iter().map(|condition| condition.map(counting)).collect())
}

fn only_in_turn(aggregation: &mut Aggregation, turn: usize) {
    let is_turn = column(TURN).eq(lit(turn as i32));
    let filter = &mut aggregation.call.params.filter;
    *filter = Some(Box::new(filter.take().into_iter().fold(is_turn, |is_turn, own| is_turn.and(*own))));
}

/// The turn that a call's filter holds it to, if any.
pub(super) fn turn_of(filter: &Expr, input: &ColumnIndex) -> Option<Turn> {
    match as_binary(split_conjunction(filter)[0])? {
        (turn, Operator::Eq, Expr::Literal(ScalarValue::Int32(Some(number)), _)) if name_of(turn) == Some(TURN) => {
            Some(Turn { column: input.position(TURN).ok()?, number: *number })
        }
        _ => None,
    }
}

/// The columns of the first stage that hold each list's values.
fn list_columns(lists: &[Vec<Expr>], input: &ColumnIndex) -> Result<Vec<Vec<Expr>>> {
    // Each is named after the first value that it holds.
    let mut shared = HashMap::new();
    let mut columns_of = |(turn, list): (usize, &Vec<Expr>)| {
        let types: Vec<_> = list.iter().map(|expr| input.type_of(expr)).try_collect()?;
        let column_for = |(position, expr): (usize, &Expr)| match name_of(expr) {
            Some(_) if lists.len() == 1 => expr.clone(),
            _ => {
                let earlier_of_type = types[..position].iter().filter(|ty| **ty == types[position]).count();
                let new = || column(&format!("{}#{turn}.{position}", expr_text(expr)));
                Expr::clone(shared.entry((types[position].clone(), earlier_of_type)).or_insert_with(new))
            }
        };
        Ok(list.iter().enumerate().map(column_for).collect())
    };
    lists.iter().enumerate().map(&mut columns_of).collect()
}

pub(super) fn plan_distinct<'a>(
    planner: &mut Planner<'a>,
    input: &'a LogicalPlan,
    grouping: StagedGroupBy,
    request: Request,
) -> Result<Planned> {
    if let Some(values) = values_to_mark(&planner.facts, input, &grouping)
        && buckets_to_group(planner.buckets(), input, &[&grouping.keys[..], &values].concat())?.is_none()
    {
        let rows = planner.plan(input, request)?;
        return group_marked_rows(&planner.facts, rows, grouping, &values);
    }
    let (mut distinct, mut plain): (Vec<_>, Vec<_>) =
        grouping.calls.into_iter().partition(|it| it.call.params.distinct);
    let mut counts = count_conditions(&mut distinct, planner.facts.environment.context)?;
    // The first stage may give a growing state in several rows, so those must not be rows that a DISTINCT call counts.
    let own_turn = plain.iter().any(|it| has_growing_state(&it.call.func)).then(Vec::new);
    let lists = own_turn.into_iter().chain(distinct.iter().map(deduplicated_inputs)).unique().collect_vec();
    let turns: HashMap<_, _> = lists.iter().zip(0..).collect();
    let take_turns = lists.len() > 1;
    let columns = list_columns(&lists, &ColumnIndex::new(input.schema().inner())?)?;
    for (aggregation, count) in distinct.iter_mut().zip(&mut counts) {
        let turn = turns[&deduplicated_inputs(aggregation)];
        read_deduplicated(aggregation, &lists[turn], &columns[turn]);
        if let Some(count) = count {
            aggregation.call.params.filter = Some(Box::new(column(&state_name(&count.name, 0)).gt(lit(0i64))));
        }
        if take_turns {
            only_in_turn(count.as_mut().unwrap_or(aggregation), turn);
        }
    }
    // The plain aggregates must see each row once, so they go with the first list.
    if take_turns {
        for aggregation in &mut plain {
            only_in_turn(aggregation, 0);
        }
    }

    let turn = take_turns.then(|| column(TURN));
    let keys = grouping.keys.iter().chain(columns.iter().flatten()).cloned().chain(turn).unique().collect();
    let plain_calls = plain.len();
    plain.extend(counts.into_iter().flatten());
    let estimate = planner.facts.estimator.estimate(input);
    let groups = lists.iter().map(|list| groups_of(&estimate, grouping.keys.iter().chain(list))).sum();
    let mut first = StagedGroupBy { keys, calls: plain, mode: AggregateMode::Partial, groups };
    let deduplicated = match (lists == columns)
        .then(|| buckets_to_group(planner.buckets(), input, &first.keys))
        .transpose()?
        .flatten()
    {
        Some(buckets) => group_buckets(planner, input, &mut first, &buckets, request)?,
        None => {
            let mut rows = planner.plan(input, request)?;
            if lists != columns {
                rows = with_lists(rows, &grouping.keys, &first.calls, &lists, &columns)?;
            }
            deduplicate(&planner.facts, rows, &mut first, &grouping.keys)?
        }
    };
    first.calls.truncate(plain_calls);
    let mut second = StagedGroupBy { calls: [distinct, first.calls].concat(), ..grouping };
    if planner.facts.settings().spread_group_by && !planner.facts.settings().map_side_aggregation {
        let partial = second.stage(deduplicated, GroupStage::Partial, Method::Hashed, AggregateMode::Partial)?;
        return group_rows(&planner.facts, partial, &mut second);
    }
    group_rows(&planner.facts, deduplicated, &mut second)
}

fn deduplicate(facts: &Facts, rows: Planned, first: &mut StagedGroupBy, keys: &[Expr]) -> Result<Planned> {
    let settings = facts.settings();
    if settings.map_side_aggregation || settings.spread_group_by || keys.is_empty() {
        return group_rows(facts, rows, first);
    }
    // With neither setting, one shuffle by the keys serves both stages.
    first.finish(bring_together(facts.parallelism, rows, keys))
}

/// The columns that the keys and plain calls read, and then those of the lists.
fn with_lists(
    rows: Planned,
    keys: &[Expr],
    plain: &[Aggregation],
    lists: &[Vec<Expr>],
    columns: &[Vec<Expr>],
) -> Result<Planned> {
    let inputs = plain.iter().flat_map(|it| it.call.params.args.iter().chain(it.call.params.filter.as_deref()));
    let read = read_by(keys.iter().chain(inputs));
    let schema = rows.schema();
    let kept = schema.fields().iter().filter(|field| read.contains(field.name())).cloned().collect_vec();
    let kept_columns = kept.iter().map(|field| column(field.name())).collect_vec();
    let listed = columns.iter().flatten().filter_map(name_of).zip(lists.iter().flatten());
    if lists.len() == 1 {
        let all = kept_columns.iter().filter_map(name_of).zip(&kept_columns).chain(listed);
        return rows.project(&all.unique_by(|(name, _)| *name).collect_vec());
    }
    let mut fields = kept;
    let (input, mut nulls) = (rows.columns()?, Vec::new());
    for (name, expr) in listed.unique_by(|(name, _)| *name) {
        let data_type = input.type_of(expr)?;
        nulls.push((column(name), lit(ScalarValue::try_from(&data_type)?)));
        fields.push(Arc::new(Field::new(name, data_type, true)));
    }
    fields.push(Arc::new(Field::new(TURN, DataType::Int32, true)));
    let projection = |turn: usize| {
        let own = |shared| columns[turn].iter().position(|it| it == shared).map(|position| &lists[turn][position]);
        let listed = nulls.iter().map(|(shared, null)| own(shared).unwrap_or(null));
        kept_columns.iter().chain(listed).cloned().chain([lit(turn as i32)]).collect()
    };
    let mut expanded = rows.expand(&(0..lists.len()).map(projection).collect_vec(), schema_of(fields));
    let notes = expanded.notes();
    notes.estimated_rows = notes.estimated_rows.map(|rows| rows * lists.len() as f64);
    Ok(expanded)
}
