//! Starts a GROUP BY early: before grouping sets repeat each row, and before joins that only look up names for its keys.
//!
//! The early GROUP BY merely shrinks its input, and stops trying if it cannot. The original one then merges its states.

use std::sync::Arc;

use datafusion_common::DFSchema;
use datafusion_expr::expr::AggregateFunction;
use datafusion_expr::{Aggregate, Expr, LogicalPlan};
use itertools::Itertools;
use skep_common::{Error, Result};
use skep_plan::logical::{Expand, Node, fresh_id};
use skep_tables::claimed_layout;

use super::join_graph::{JoinGraph, Set, is_reorderable, members};
use super::join_order::{is_hinted, order_joins};
use crate::estimate::Estimator;
use crate::sources::Sources;
use crate::tree::{
    self, Names, column, definition, map_inputs, name_of, name_set, named, output_names, project, read_by, reads_only,
    scans, substitute, unaliased,
};
use crate::unfinished::Part;

/// Fewer rows are not worth a second GROUP BY.
const LEAST_ROWS: f64 = 200_000.0;

/// Grouping before a join pays if it is expected to shrink the rows this much.
const LEAST_REDUCTION: f64 = 8.0;

/// With a DISTINCT call's values among its keys, grouping before grouping sets must be expected to shrink them this much.
const LEAST_DEDUPLICATION: f64 = 2.0;

/// It also pays with no such estimate if this many keys are text that is only looked up, as when a report groups by a
/// customer's id, name, address and phone. Each is then copied and hashed once for a group, and not once for a row.
const MANY_TEXT_KEYS: usize = 3;

pub(super) fn group_early(plan: LogicalPlan, sources: &Sources) -> Result<LogicalPlan> {
    if matches!(Node::of(&plan), Some(Node::Finished(_))) {
        return Ok(plan);
    }
    let mut rewritten = None;
    if let LogicalPlan::Aggregate(node) = &plan
        && let Some(grouping) = InlinedGroupBy::of(node)?
    {
        rewritten = match Node::of(grouping.input) {
            Some(Node::Expand(expand)) => grouping.before_expand(expand, sources)?,
            _ if grouping.distinct_calls().next().is_some() => None,
            _ => grouping.before_joins(sources)?,
        };
    }
    map_inputs(rewritten.unwrap_or(plan), |input| group_early(input, sources))
}

/// A GROUP BY with its keys and calls as expressions over what is below its projection, if it has one.
struct InlinedGroupBy<'a> {
    keys: Vec<(&'a str, Expr)>,
    calls: Vec<(&'a str, Expr)>,
    input: &'a LogicalPlan,
}

impl<'a> InlinedGroupBy<'a> {
    fn of(node: &'a Aggregate) -> Result<Option<Self>> {
        let (projection, input) = match node.input.as_ref() {
            LogicalPlan::Projection(projection) => (Some(projection), projection.input.as_ref()),
            input => (None, input),
        };
        let inline = |expr: &Expr| substitute(unaliased(expr).clone(), |name| definition(projection?, name).cloned());
        let exprs: Vec<_> = node.group_expr.iter().chain(&node.aggr_expr).map(inline).try_collect()?;
        if node.group_expr.is_empty() || exprs.iter().any(Expr::is_volatile) {
            return Ok(None);
        }
        let mut keys = node.schema.fields().iter().map(|field| field.name().as_str()).zip(exprs).collect_vec();
        Ok(Some(Self { calls: keys.split_off(node.group_expr.len()), keys, input }))
    }

    fn arguments(&self) -> Names {
        read_by(self.calls.iter().map(|(_, call)| call))
    }

    fn distinct_calls(&self) -> impl Iterator<Item = &AggregateFunction> {
        self.calls.iter().filter_map(|(_, call)| match call {
            Expr::AggregateFunction(call) if call.params.distinct => Some(call),
            _ => None,
        })
    }

    /// The calls of the early GROUP BY over these columns, and those of the late one.
    fn split_calls(&self, input: &DFSchema) -> Result<(Vec<Expr>, Vec<Expr>)> {
        let (mut early_calls, mut late_calls) = (Vec::new(), Vec::new());
        for (name, call) in &self.calls {
            let Expr::AggregateFunction(function) = call else { return Err(Error::internal(call)) };
            if function.params.distinct {
                late_calls.push(call.clone().alias(*name));
                continue;
            }
            let states = format!("{}#{}", function.func.name(), fresh_id());
            let [early, late] = Part::split(function, input, column(&states))?;
            early_calls.push(early.alias(states));
            late_calls.push(late.alias(*name));
        }
        Ok((early_calls, late_calls))
    }

    fn before_expand(&self, expand: &Expand, sources: &Sources) -> Result<Option<LogicalPlan>> {
        let input = self.input.inputs()[0];
        let read = read_by(self.keys.iter().map(|(_, key)| key));
        // What a DISTINCT call reads is a key of the early GROUP BY. States cannot take turns with several lists.
        let lists = self.distinct_calls().map(|call| (&call.params.args, &call.params.filter)).unique().collect_vec();
        let read =
            &read | &read_by(lists.iter().flat_map(|(arguments, filter)| arguments.iter().chain(filter.as_deref())));
        let is_key = |position: &usize| read.contains(expand.fields[*position].name());
        let key_positions = (0..expand.fields.len()).filter(is_key).collect_vec();
        let keys_of = |all: &Vec<Expr>| key_positions.iter().map(|&position| all[position].clone()).collect_vec();
        let mut projections = expand.projections.iter().map(keys_of).collect_vec();
        let early_keys = read_by(projections.iter().flatten()).iter().sorted().map(|name| column(name)).collect_vec();
        // The calls must see the same values in each copy of a row.
        let passes_through = |name: &String| {
            let position = expand.fields.iter().position(|field| field.name() == name);
            position.is_some_and(|at| expand.projections.iter().all(|all| name_of(unaliased(&all[at])) == Some(name)))
        };
        if projections.len() < 2
            || lists.len() > 1
            || early_keys.is_empty()
            || is_grouped_by(input, &early_keys)
            || !self.arguments().iter().all(passes_through)
            || scans(input).all(|scan| sources.scan(scan).estimate.rows < LEAST_ROWS)
        {
            return Ok(None);
        }
        let (early_calls, late_calls) = self.split_calls(input.schema())?;
        let early = aggregate(input.clone(), early_keys.clone(), early_calls)?;
        if !lists.is_empty() && rows_of(&early, sources) * LEAST_DEDUPLICATION > rows_of(input, sources) {
            return Ok(None);
        }
        let states = early.schema().fields()[early_keys.len()..].to_vec();
        for exprs in projections.iter_mut() {
            exprs.extend(states.iter().map(|field| column(field.name())));
        }
        let fields = key_positions.iter().map(|&position| Arc::clone(&expand.fields[position])).chain(states).collect();
        let expanded = Node::Expand(Expand { projections, fields }).over(early)?;
        aggregate_on(expanded, &self.keys, late_calls).map(Some)
    }

    fn before_joins(&self, sources: &Sources) -> Result<Option<LogicalPlan>> {
        let graph = (is_reorderable(self.input) && !is_hinted(self.input)).then(|| JoinGraph::of(self.input));
        let Some(graph) = graph.flatten() else { return Ok(None) };
        let all = Set::MAX >> (Set::BITS as usize - graph.relations.len());
        let names = read_by(self.keys.iter().map(|(_, key)| key));
        let text_keys = |index: usize| {
            let fields = graph.relations[index].plan.schema().fields().iter();
            fields.filter(|field| names.contains(field.name()) && !field.data_type().is_primitive()).count()
        };
        let looked_up =
            members(all).filter(|&index| text_keys(index) > 0 && self.only_looks_up(&graph, index, sources));
        let looked_up = looked_up.fold(0, |set: Set, index| set | 1 << index);
        let rest = all & !looked_up;
        if looked_up == 0 || !graph.is_connected(rest) {
            return Ok(None);
        }

        let estimator = Estimator::new(sources);
        let rows = graph.relations.iter().map(|relation| estimator.estimate(&relation.plan).rows).collect_vec();
        if members(rest).all(|index| rows[index] < LEAST_ROWS) {
            return Ok(None);
        }
        let joined = order_joins(graph.join_in_turn(None, rest, &rows)?, sources)?;
        let own = name_set(&joined);
        let (own_keys, other_keys): (Vec<_>, Vec<_>) = self.keys.iter().partition(|(_, key)| reads_only(key, &own));
        let join_keys = graph.keys_towards(rest, looked_up, &rows);
        let passed = read_by(other_keys.iter().map(|(_, key)| key).chain(&join_keys));
        let passed = output_names(&joined).filter(|name| passed.contains(*name)).map(|name| (name, column(name)));
        let early_keys = own_keys.iter().copied().cloned().chain(passed).unique_by(|(name, _)| *name).collect_vec();
        if early_keys.is_empty() || is_grouped_by(&joined, early_keys.iter().map(|(_, key)| key)) {
            return Ok(None);
        }
        let (early_calls, late_calls) = self.split_calls(joined.schema())?;
        let early = aggregate_on(joined.clone(), &early_keys, early_calls)?;
        let (rows_in, rows_out) = (rows_of(&joined, sources), rows_of(&early, sources));
        let spares_much = members(looked_up).map(text_keys).sum::<usize>() >= MANY_TEXT_KEYS;
        if rows_in < LEAST_ROWS || !spares_much && rows_out * LEAST_REDUCTION > rows_in {
            return Ok(None);
        }
        let late_key =
            |key: &(&'a str, Expr)| if own_keys.contains(&key) { (key.0, column(key.0)) } else { key.clone() };
        let rejoined = graph.join_in_turn(Some((early, rest)), looked_up, &rows)?;
        aggregate_on(rejoined, &self.keys.iter().map(late_key).collect_vec(), late_calls).map(Some)
    }

    /// Whether joining a relation drops few rows, and only its keys and those of the GROUP BY are read from it.
    fn only_looks_up(&self, graph: &JoinGraph, index: usize, sources: &Sources) -> bool {
        let relation = &graph.relations[index];
        let arguments = self.arguments();
        let estimate = Estimator::new(sources).estimate(&relation.plan);
        graph.joins_by_keys_alone(index)
            && estimate.most_rows.is_some_and(|most| estimate.rows >= most / 2.0)
            && !output_names(&relation.plan).any(|name| arguments.contains(name))
            // A join of buckets needs the other side's rows as they are stored.
            && scans(&relation.plan).all(|scan| claimed_layout(&scan.table).bucketing.is_none())
    }
}

/// Whether a GROUP BY on no other keys has just made its rows, as when an earlier plan has had this rewrite.
fn is_grouped_by<'e>(plan: &LogicalPlan, keys: impl IntoIterator<Item = &'e Expr>) -> bool {
    match (plan, Node::of(plan)) {
        (LogicalPlan::Aggregate(node), _) => {
            let names: Names = keys.into_iter().filter_map(name_of).map(String::from).collect();
            node.group_expr.iter().all(|key| reads_only(key, &names))
        }
        (_, Some(Node::Finished(_))) => is_grouped_by(plan.inputs()[0], keys),
        _ => false,
    }
}

fn rows_of(plan: &LogicalPlan, sources: &Sources) -> f64 {
    Estimator::new(sources).estimate(plan).rows
}

fn aggregate(input: LogicalPlan, keys: Vec<Expr>, calls: Vec<Expr>) -> Result<LogicalPlan> {
    tree::aggregate(input, keys, calls)
}

/// Computes the keys first, unless they are columns already.
fn aggregate_on(mut input: LogicalPlan, keys: &[(&str, Expr)], calls: Vec<Expr>) -> Result<LogicalPlan> {
    if keys.iter().any(|(name, key)| name_of(key) != Some(name)) {
        let arguments = read_by(&calls);
        let kept = output_names(&input).filter(|name| arguments.contains(*name)).map(|name| (name, column(name)));
        let exprs = keys.iter().cloned().chain(kept).unique_by(|(name, _)| *name).map(|(name, expr)| named(expr, name));
        let exprs = exprs.collect();
        input = project(input, exprs)?;
    }
    aggregate(input, keys.iter().map(|(name, _)| column(name)).collect(), calls)
}
