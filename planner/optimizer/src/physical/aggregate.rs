//! GROUP BY: on the input's buckets if they suit, and else by one of Hive's four plans.
//!
//! | `hive.map.aggr` | `hive.groupby.skewindata` | Stages |
//! |---|---|---|
//! | on | off | hash, shuffle by key, final |
//! | off | off | shuffle by key, complete |
//! | on | on | hash, shuffle at random, partial, shuffle by key, final |
//! | off | on | shuffle at random, partial, shuffle by key, final |

use std::sync::Arc;

use arrow::datatypes::{Field, FieldRef};
use datafusion_common::ScalarValue;
use datafusion_expr::expr::AggregateFunction;
use datafusion_expr::{Expr, LogicalPlan, WindowFunctionDefinition, lit};
use itertools::Itertools;
use skep_common::{Error, Result};
use skep_plan::ColumnIndex;
use skep_plan::physical::{
    AggregateCall, AggregateMode, Expression, GroupStage, Kind, MapSide, Method, Operator, Reads,
};

use super::Request;
use super::buckets::{BucketFinder, BucketOrder, BucketRequest, Bucketed, Finding, Proof};
use super::clues;
use super::distinct::{plan_distinct, turn_of};
use super::exchange::{gather, needs_no_shuffle, shuffle_at_random, shuffle_by};
use super::facts::Facts;
use super::join::Declined;
use super::planned::{Planned, schema_of};
use super::planner::Planner;
use crate::estimate::Estimate;
use crate::text::{expr_text, list_text};
use crate::tree::{name_of, read_by, unaliased};
use crate::unfinished::{Part, fields_of};

use datafusion_expr as logical;

/// An aggregate call on its way through the stages.
#[derive(Clone)]
pub(super) struct Aggregation {
    /// The name of its result.
    pub name: String,
    pub call: AggregateFunction,
    /// NULLs of the arguments' types, once a stage has read the rows. Later ones merge its states.
    pub started: Option<Vec<Expr>>,
}

/// Keys that are plain columns, and the calls to compute for each of their values.
pub(super) struct StagedGroupBy {
    pub keys: Vec<Expr>,
    pub calls: Vec<Aggregation>,
    pub mode: AggregateMode,
    /// How many are expected.
    pub groups: f64,
}

impl StagedGroupBy {
    fn of(node: &logical::Aggregate, groups: f64) -> Result<Self> {
        let names = node.schema.fields().iter().skip(node.group_expr.len());
        let call = |(expr, field): (_, &FieldRef)| match unaliased(expr) {
            Expr::AggregateFunction(call) => {
                Ok(Aggregation { name: field.name().clone(), call: call.clone(), started: None })
            }
            other => Err(Error::internal(format!("{other} is not an aggregate"))),
        };
        let calls = node.aggr_expr.iter().zip(names).map(call).try_collect()?;
        Ok(Self { keys: node.group_expr.clone(), calls, mode: AggregateMode::Final, groups })
    }

    pub fn has_distinct(&self) -> bool {
        self.calls.iter().any(|it| it.call.params.distinct)
    }

    /// Whether a later GROUP BY will merge its groups, so that it need not give each key once.
    fn is_early(&self) -> bool {
        self.calls.iter().any(|it| Part::of(&it.call).is_some_and(|part| part.unfinished))
    }

    /// The last stage: `complete` if it reads rows, `final` if it merges.
    pub fn finish(&mut self, input: Planned) -> Result<Planned> {
        let sorted_key = input.sorted_on.first().filter(|first| self.keys.contains(&first.expr));
        let method = match sorted_key.and_then(|first| name_of(&first.expr)) {
            Some(name) => Method::Clustered(input.position(name)?),
            None => Method::Hashed,
        };
        self.stage(input, GroupStage::Complete, method, self.mode)
    }

    pub fn stage(&mut self, input: Planned, stage: GroupStage, method: Method, mode: AggregateMode) -> Result<Planned> {
        let (schema, columns) = (input.schema(), input.columns()?);
        let keys: Vec<_> = self.keys.iter().filter_map(name_of).map(|key| columns.position(key)).try_collect()?;
        let mut fields = keys.iter().map(|&key| Arc::clone(&schema.fields()[key])).collect_vec();
        let mut calls = Vec::new();
        for aggregation in &mut self.calls {
            let (call, value, states) = aggregation.next_call(&columns)?;
            let (name, field) = (&aggregation.name, |name, field: &FieldRef| {
                Arc::new(Field::new(name, field.data_type().clone(), true))
            });
            match mode {
                AggregateMode::Final if call.unfinished => {
                    fields.push(Arc::new(Field::new_struct(name, states, true)));
                }
                AggregateMode::Final => fields.push(field(name.clone(), &value)),
                AggregateMode::Partial => {
                    fields
                        .extend(states.iter().enumerate().map(|(index, state)| field(state_name(name, index), state)));
                }
            }
            calls.push(call);
        }
        let computed = self.calls.iter().map(|it| expr_text(&Expr::AggregateFunction(it.call.clone()))).join(", ");
        let by = if self.keys.is_empty() { String::new() } else { format!("by {}", list_text(&self.keys)) };
        let rows = self.rows_after(&input, stage);
        let mut planned =
            input.then(Kind::GroupBy(stage), Operator::Aggregate { keys, calls, mode, method }, schema_of(fields));
        planned.notes().estimated_rows = rows;
        Ok(planned.described(format!("{computed} {by}").trim()))
    }

    /// Before the shuffle by key, a group has a row in each partition that holds any of its rows.
    fn rows_after(&self, input: &Planned, stage: GroupStage) -> Option<f64> {
        let rows = input.node.shown().notes.estimated_rows?.max(1.0);
        let groups = self.groups.clamp(1.0, rows);
        let partitions = input.partitions() as f64;
        Some(match stage {
            GroupStage::Hash | GroupStage::Partial => {
                partitions * groups * (1.0 - (1.0 - 1.0 / partitions).powf(rows / groups))
            }
            GroupStage::Final | GroupStage::Complete | GroupStage::Sorted => groups,
        })
    }
}

/// How many combinations of these keys the rows are expected to have.
pub(super) fn groups_of<'e>(rows: &Estimate, keys: impl IntoIterator<Item = &'e Expr>) -> f64 {
    keys.into_iter().unique().map(|key| rows.values_of(key).distinct_among(rows.rows)).product::<f64>().min(rows.rows)
}

pub(super) fn state_name(call: &str, index: usize) -> String {
    format!("{call}[{index}]")
}

impl Aggregation {
    /// The call for the next stage, the field of its value, and those of its state.
    fn next_call(&mut self, input: &ColumnIndex) -> Result<(AggregateCall, FieldRef, Vec<FieldRef>)> {
        let part = Part::of(&self.call);
        let params = &self.call.params;
        let function = part.map_or(&self.call.func, Part::whole);
        let nulls = match (&self.started, part) {
            (Some(nulls), _) => nulls.clone(),
            (None, Some(part)) => part.null_arguments(),
            (None, None) => {
                let null = |argument| Ok(lit(ScalarValue::try_from(input.type_of(argument)?)?));
                params.args.iter().map(null).collect::<Result<_>>()?
            }
        };
        let (value, states) = fields_of(function, &nulls)?;
        let (arguments, reads) = if self.started.is_some() {
            let start = input.position(&state_name(&self.name, 0))?;
            (&nulls, Reads::States(start..start + states.len()))
        } else if part.is_some_and(|part| part.continues) {
            let column = name_of(&params.args[0]).ok_or_else(|| Error::internal("states are not in a column"))?;
            (&nulls, Reads::Unfinished(input.position(column)?))
        } else {
            (&params.args, Reads::Rows { filter: params.filter.as_deref().map(Expression::of) })
        };
        let filter = params.filter.as_deref().filter(|_| matches!(reads, Reads::Rows { .. }));
        let call = AggregateCall {
            turn: filter.and_then(|filter| turn_of(filter, input)),
            function: WindowFunctionDefinition::from(Arc::clone(function)).into(),
            arguments: Expression::all(arguments),
            reads,
            unfinished: part.is_some_and(|part| part.unfinished),
        };
        self.started = Some(nulls);
        Ok((call, value, states))
    }
}

pub(super) fn plan_aggregate<'a>(
    planner: &mut Planner<'a>,
    plan: &'a LogicalPlan,
    node: &'a logical::Aggregate,
    request: Request,
) -> Result<Planned> {
    let grouping = StagedGroupBy::of(node, planner.facts.estimator.rows(plan))?;
    let clue = clues::of_grouping(&node.input, &grouping);
    let mut planned = plan_stages(planner, node, grouping, request)?;
    planned.notes().clue = Some(Box::new(clue));
    Ok(planned)
}

fn plan_stages<'a>(
    planner: &mut Planner<'a>,
    node: &'a logical::Aggregate,
    mut grouping: StagedGroupBy,
    request: Request,
) -> Result<Planned> {
    let below = Request::for_columns(read_by(node.group_expr.iter().chain(&node.aggr_expr)));
    if grouping.has_distinct() {
        return plan_distinct(planner, &node.input, grouping, below);
    }
    match buckets_to_group(planner.buckets(), &node.input, &grouping.keys)? {
        Some(buckets) => {
            let count = request.buckets.map_or(buckets.count, |wanted| wanted.count);
            group_buckets(planner, &node.input, &mut grouping, &Bucketed { count, ..buckets }, below)
        }
        None if grouping.is_early() => {
            let input = planner.plan(&node.input, below)?;
            let mut planned = shrink(&planner.facts, input, &mut grouping, AggregateMode::Final)?;
            planned.notes().why = Some("grouping early leaves fewer rows for the steps above".into());
            Ok(planned)
        }
        None => {
            let input = planner.plan(&node.input, below)?;
            if planner.facts.settings().spread_group_by && !grouping.keys.is_empty() {
                group_skewed_rows(&planner.facts, input, &mut grouping)
            } else {
                group_rows(&planner.facts, input, &mut grouping)
            }
        }
    }
}

pub(super) fn buckets_to_group<'a>(
    finder: BucketFinder<'_, 'a>,
    input: &'a LogicalPlan,
    keys: &[Expr],
) -> Result<Option<Bucketed<'a>>> {
    if finder.facts.settings().sorted_group_by { finder.worth_using(input, keys) } else { Ok(None) }
}

/// All rows of a group are in one bucket, so one stage does it all.
pub(super) fn group_buckets<'a>(
    planner: &mut Planner<'a>,
    input: &'a LogicalPlan,
    grouping: &mut StagedGroupBy,
    buckets: &Bucketed,
    request: Request,
) -> Result<Planned> {
    let sorted = buckets.sorted_keys();
    let wanted_buckets = BucketRequest {
        count: buckets.count,
        order: if sorted.is_empty() { BucketOrder::Any } else { BucketOrder::Sorted },
    };
    let input = planner.plan(input, Request { buckets: Some(wanted_buckets), ..request })?;
    let (stage, method) = match sorted {
        [] => (GroupStage::Complete, Method::Hashed),
        _ if sorted.len() == grouping.keys.len() => (GroupStage::Sorted, Method::Sorted),
        [(first, _), ..] => (
            GroupStage::Sorted,
            Method::Clustered(input.position(name_of(&grouping.keys[*first]).expect("a sorted key is a column"))?),
        ),
    };
    let mut planned = grouping.stage(input, stage, method, grouping.mode)?;
    planned.notes().why = Some(format!("each group is in one bucket of {}", buckets.scan.alias));
    Ok(planned)
}

/// An aggregation that runs on buckets keeps them, and keeps their order if it needs no hash table.
pub(super) fn buckets_after_aggregate<'a>(
    finder: BucketFinder<'_, 'a>,
    node: &'a logical::Aggregate,
    keys: &[Option<&str>],
    proof: Proof,
) -> Result<Finding<'a>> {
    let Ok(found) = finder.find(&node.input, keys, proof)? else { return Ok(Err(Declined::NotFromTable)) };
    let is_distinct = |call| matches!(unaliased(call), Expr::AggregateFunction(call) if call.params.distinct);
    Ok(match buckets_to_group(finder, &node.input, &node.group_expr)? {
        _ if node.aggr_expr.iter().any(is_distinct) => Err(Declined::NotFromTable),
        Some(own) if own.sorted_keys().len() == node.group_expr.len() => Ok(found),
        Some(_) => Ok(found.unsorted()),
        None => Err(Declined::NotFromTable),
    })
}

fn shrink(facts: &Facts, input: Planned, grouping: &mut StagedGroupBy, mode: AggregateMode) -> Result<Planned> {
    let settings = facts.settings();
    let rows = input.node.shown().notes.estimated_rows.unwrap_or(0.0);
    let input = input.fold(facts.parallelism.threads);
    let method = Method::MapSide(MapSide {
        check_rows: settings.map_side_check_rows,
        min_reduction: settings.map_side_min_reduction,
        expected_rows: rows
            / (input.partitions() * if input.is_on_workers() { facts.parallelism.workers } else { 1 }) as f64,
    });
    grouping.stage(input, GroupStage::Hash, method, mode)
}

/// Rows are first dealt at random, so that no partition gets all those of a hot key.
fn group_skewed_rows(facts: &Facts, mut input: Planned, grouping: &mut StagedGroupBy) -> Result<Planned> {
    if facts.settings().map_side_aggregation {
        input = shrink(facts, input, grouping, AggregateMode::Partial)?;
    }
    input = grouping.stage(
        shuffle_at_random(facts.parallelism, input),
        GroupStage::Partial,
        Method::Hashed,
        AggregateMode::Partial,
    )?;
    grouping.stage(
        shuffle_by(facts.parallelism, input, &grouping.keys),
        GroupStage::Final,
        Method::Hashed,
        grouping.mode,
    )
}

pub(super) fn group_rows(facts: &Facts, mut input: Planned, grouping: &mut StagedGroupBy) -> Result<Planned> {
    let settings = facts.settings();
    if needs_no_shuffle(facts.parallelism, &input, &grouping.keys) {
        return grouping.finish(input);
    }
    if settings.map_side_aggregation {
        input = shrink(facts, input, grouping, AggregateMode::Partial)?;
    }
    input = if grouping.keys.is_empty() {
        gather(facts.parallelism, input)
    } else {
        shuffle_by(facts.parallelism, input, &grouping.keys)
    };
    let stage = if settings.map_side_aggregation { GroupStage::Final } else { GroupStage::Complete };
    grouping.stage(input, stage, Method::Hashed, grouping.mode)
}
