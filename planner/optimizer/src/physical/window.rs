//! Window functions: on the input's sorted buckets if they suit, and else after a shuffle and a sort.

use datafusion_expr::expr::WindowFunction;
use datafusion_expr::utils::split_conjunction;
use datafusion_expr::{
    Expr, LogicalPlan, Operator, WindowFrame, WindowFrameBound, WindowFrameUnits, WindowFunctionDefinition,
};
use itertools::Itertools;
use skep_common::{Error, Result};
use skep_functions::{Distance, Positional, Ranking, positional, unqualified};
use skep_plan::physical::{self, Edge, Expression, Frame, Kind, SortKey, WindowCall};

use super::Request;
use super::buckets::{BucketFinder, BucketOrder, BucketRequest, Bucketed, Finding, Proof};
use super::clues;
use super::exchange::bring_together;
use super::join::Declined;
use super::planned::{Planned, schema_of};
use super::planner::Planner;
use super::sort::{gather_in_order, sort_keeping, sort_partitions};
use crate::estimate::as_number;
use crate::text::{list_text, order_text};
use crate::tree::{as_binary, name_of, output_names, unaliased};

use datafusion_expr as logical;

/// Keeping more of each partition's first rows costs about as much as sorting them all.
const MOST_LEADERS: usize = 256;

/// All of a node's calls have the same PARTITION BY and ORDER BY.
fn calls_of(node: &logical::Window) -> Result<Vec<&WindowFunction>> {
    let call = |expr| match unaliased(expr) {
        Expr::WindowFunction(call) => Ok(call.as_ref()),
        other => Err(Error::internal(format!("{other} is not a window function"))),
    };
    node.window_expr.iter().map(call).collect()
}

/// The greatest rank that a filter on a window's output lets through, if no call looks at the rows that rank lower.
pub(super) fn ranks_kept(filter: &logical::Filter) -> Option<usize> {
    let LogicalPlan::Window(node) = filter.input.as_ref() else { return None };
    let is_rank = |call: &&WindowFunction| {
        matches!(&call.fun, WindowFunctionDefinition::WindowUDF(function)
            if matches!(positional(function), Some(Positional::Ranking(Ranking::RowNumber | Ranking::Rank))))
    };
    if !calls_of(node).ok()?.iter().all(is_rank) {
        return None;
    }
    let ranks = output_names(&filter.input).skip(node.input.schema().fields().len()).collect_vec();
    let bound = |predicate| match as_binary(predicate)? {
        (rank, Operator::Lt | Operator::LtEq | Operator::Eq, Expr::Literal(bound, _))
            if ranks.contains(&name_of(rank)?) =>
        {
            as_number(bound).map(|bound| bound.max(1.0) as usize)
        }
        _ => None,
    };
    split_conjunction(&filter.predicate).into_iter().filter_map(bound).min()
}

pub(super) fn plan_window<'a>(
    planner: &mut Planner<'a>,
    node: &'a logical::Window,
    request: Request,
) -> Result<Planned> {
    let calls = calls_of(node)?;
    let (keys, order) = (&calls[0].params.partition_by, &calls[0].params.order_by);
    let buckets = planner.buckets().worth_using(&node.input, keys)?;
    let adjacent = buckets.as_ref().is_some_and(|buckets| has_partitions_adjacent(buckets, keys));
    let wanted_buckets = buckets.as_ref().map(|buckets| BucketRequest {
        count: request.buckets.map_or(buckets.count, |wanted| wanted.count),
        order: if adjacent { BucketOrder::Sorted } else { BucketOrder::Any },
    });
    let mut input =
        planner.plan(&node.input, Request { buckets: wanted_buckets, ..request.also_reading(&node.window_expr) })?;
    let is_parallel = planner.parallelism().threads > 1 || input.is_on_workers();
    if let Some(ranks) =
        request.ranks.filter(|ranks| *ranks <= MOST_LEADERS && buckets.is_none() && is_parallel && !order.is_empty())
    {
        let leaders =
            physical::Operator::Leaders { partition_by: Expression::all(keys), order_by: SortKey::all(order), ranks };
        let schema = input.schema();
        input = input.then(Kind::TopRows, leaders, schema).described(format!("those that may rank within {ranks}"));
    }
    let window_calls: Vec<_> = calls.iter().map(|call| window_call(call)).try_collect()?;
    // Once the rows are sorted, only a call that looks for peers still reads the order's columns.
    let compared = if adjacent || window_calls.iter().any(compares_rows) { &order[..] } else { &[] };
    let by_keys = keys.iter().map(|key| key.clone().sort(true, false)).chain(order.iter().cloned()).collect_vec();
    if buckets.is_none() && keys.is_empty() && !order.is_empty() {
        let sorted = sort_partitions(input.fold(planner.parallelism().threads), &by_keys, None);
        input = gather_in_order(planner.parallelism(), sorted, &by_keys);
    } else if !adjacent {
        if buckets.is_none() {
            input = bring_together(planner.parallelism(), input, keys);
        }
        let arguments = calls.iter().flat_map(|call| &call.params.args);
        let read = arguments.chain(keys).chain(compared.iter().map(|key| &key.expr));
        let columns = input.positions(&request.also_reading(read).columns);
        input = sort_keeping(input, &by_keys, columns);
    }

    let outputs = node.schema.fields().iter().skip(node.input.schema().fields().len()).cloned().collect_vec();
    let window = physical::Operator::Window {
        partition_by: Expression::all(keys),
        order_by: SortKey::all(compared),
        ordered: !adjacent || order.is_empty(),
        calls: window_calls,
    };
    let mut summary = calls.iter().map(|call| unqualified(call.fun.name())).join(", ");
    summary.extend((!keys.is_empty()).then(|| format!(" by {}", list_text(keys))));
    summary.extend((!order.is_empty()).then(|| format!(" in the order of {}", order_text(order))));
    let schema = schema_of(input.schema().fields().iter().cloned().chain(outputs));
    if adjacent {
        input.sorted_on.clear();
    }
    let mut planned = input.then_in_order(Kind::Window, window, schema).described(summary);
    planned.notes().why = buckets.map(|buckets| format!("each partition is in one bucket of {}", buckets.scan.alias));
    let estimate = planner.facts.estimator.estimate(&node.input);
    planned.notes().clue = Some(Box::new(clues::of_window(&node.input, &estimate, &calls)));
    Ok(planned)
}

/// A window that runs on buckets keeps them. It reorders rows only within its partitions, if those are adjacent.
pub(super) fn buckets_after_window<'a>(
    finder: BucketFinder<'_, 'a>,
    node: &'a logical::Window,
    keys: &[Option<&str>],
    proof: Proof,
) -> Result<Finding<'a>> {
    let Ok(mut found) = finder.find(&node.input, keys, proof)? else { return Ok(Err(Declined::NotFromTable)) };
    let own_keys = &calls_of(node)?[0].params.partition_by;
    Ok(match finder.worth_using(&node.input, own_keys)? {
        Some(own) if has_partitions_adjacent(&own, own_keys) => {
            if let Ok(sorted) = &mut found.sorted {
                sorted.truncate(own_keys.len());
            }
            Ok(found)
        }
        Some(_) => Ok(found.unsorted()),
        None => Err(Declined::NotFromTable),
    })
}

fn has_partitions_adjacent(buckets: &Bucketed, keys: &[Expr]) -> bool {
    buckets.sorted_keys().len() == keys.len()
}

fn compares_rows(call: &WindowCall) -> bool {
    match call.function {
        physical::WindowFunction::Positional(Positional::Ranking(Ranking::RowNumber | Ranking::Tile(_)))
        | physical::WindowFunction::Positional(Positional::Shift { .. }) => false,
        physical::WindowFunction::Positional(Positional::Ranking(_)) => true,
        _ => call.frame.compares_rows(),
    }
}

fn window_call(call: &WindowFunction) -> Result<WindowCall> {
    let function = match &call.fun {
        WindowFunctionDefinition::AggregateUDF(_) => {
            physical::WindowFunction::Aggregate { function: call.fun.clone().into(), distinct: call.params.distinct }
        }
        WindowFunctionDefinition::WindowUDF(function) => physical::WindowFunction::Positional(
            positional(function).ok_or_else(|| Error::internal("a foreign window function"))?,
        ),
    };
    Ok(WindowCall {
        function,
        arguments: Expression::all(&call.params.args),
        frame: frame_of(&call.params.window_frame),
    })
}

fn frame_of(frame: &WindowFrame) -> Frame {
    let edge = |bound: &WindowFrameBound| {
        let distance = match bound {
            WindowFrameBound::Preceding(distance) => Distance::of_bound(distance).map(Distance::negated),
            WindowFrameBound::Following(distance) => Distance::of_bound(distance),
            WindowFrameBound::CurrentRow => Some(Distance::whole(0)),
        };
        match (distance, frame.units) {
            (None, _) => Edge::Partition,
            (Some(distance), WindowFrameUnits::Rows) => {
                Edge::Rows(distance.amount.clamp(isize::MIN as i128, isize::MAX as i128) as isize)
            }
            (Some(Distance { amount: 0, .. }), _) => Edge::Peers,
            (Some(distance), _) => Edge::Distance(distance),
        }
    };
    Frame { first: edge(&frame.start_bound), last: edge(&frame.end_bound) }
}
