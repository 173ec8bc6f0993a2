//! Window functions: on the input's sorted buckets if they suit, and else after a shuffle and a sort.

use std::sync::Arc;

use arrow::datatypes::{Field, FieldRef};
use datafusion_expr::expr::{NullTreatment, WindowFunction};
use datafusion_expr::{self as logical, Expr, WindowFunctionDefinition};
use datafusion_physical_plan::windows::create_window_expr;
use itertools::Itertools;
use skep_common::{Error, Result};
use skep_operators::window::{Window, WindowCall};

use super::buckets::{Arrangement, Bucketed, Finding, Proof};
use super::join::Declined;
use super::planned::schema_of;
use super::{Planned, Planner, Request};
use crate::explain::{list_text, order_text};
use crate::tree::unaliased;

/// All of a node's calls have the same PARTITION BY and ORDER BY.
fn calls_of(node: &logical::Window) -> Result<Vec<&WindowFunction>> {
    let call = |expr| match unaliased(expr) {
        Expr::WindowFunction(call) => Ok(call.as_ref()),
        other => Err(Error::internal(format!("{other} is not a window function"))),
    };
    node.window_expr.iter().map(call).collect()
}

impl<'a> Planner<'a> {
    pub(super) fn plan_window(&mut self, node: &'a logical::Window, request: Request) -> Result<Planned> {
        let calls = calls_of(node)?;
        let (keys, order) = (&calls[0].params.partition_by, &calls[0].params.order_by);
        let buckets = self.buckets_worth_using(&node.input, keys)?;
        let adjacent = buckets.as_ref().is_some_and(|buckets| has_partitions_adjacent(buckets, keys));
        let arrangement = buckets.as_ref().map(|buckets| Arrangement {
            count: request.buckets.map_or(buckets.count, |wanted| wanted.count),
            sorted: adjacent,
        });
        let mut input =
            self.plan(&node.input, Request { buckets: arrangement, ..request.also_reading(&node.window_expr) })?;
        if buckets.is_none() {
            input = self.bring_together(input, keys)?;
        }
        if !adjacent {
            let by_keys = keys.iter().map(|key| key.clone().sort(true, false));
            input = self.sort(input, &by_keys.chain(order.iter().cloned()).collect_vec(), None)?;
        }

        let outputs = node.schema.fields().iter().skip(node.input.schema().fields().len()).cloned().collect_vec();
        let window = Window {
            partition_by: input.lower_all(keys)?,
            order_by: input.lower_order(order)?,
            ordered: !adjacent || order.is_empty(),
            calls: calls.iter().zip(&outputs).map(|(call, field)| window_call(call, field, &input)).try_collect()?,
        };
        let mut summary = calls.iter().map(|call| call.fun.name()).join(", ");
        summary.extend((!keys.is_empty()).then(|| format!(" by {}", list_text(keys))));
        summary.extend((!order.is_empty()).then(|| format!(" in the order of {}", order_text(order))));
        let schema = schema_of(input.schema().fields().iter().cloned().chain(outputs));
        let mut planned = input.then("Window", window, schema).described(summary);
        planned.explained.why =
            buckets.map(|buckets| format!("each partition is in one bucket of {}", buckets.scan.alias));
        Ok(planned)
    }

    /// A window that runs on buckets keeps them. It reorders rows only within its partitions, if those are adjacent.
    pub(super) fn buckets_after_window(
        &mut self,
        node: &'a logical::Window,
        keys: &[Option<&str>],
        proof: Proof,
    ) -> Result<Finding<'a>> {
        let Ok(mut found) = self.buckets_on(&node.input, keys, proof)? else { return Ok(Err(Declined::NotFromTable)) };
        let own_keys = &calls_of(node)?[0].params.partition_by;
        Ok(match self.buckets_worth_using(&node.input, own_keys)? {
            Some(own) if has_partitions_adjacent(&own, own_keys) => {
                found.sorted.iter_mut().for_each(|sorted| sorted.truncate(own_keys.len()));
                Ok(found)
            }
            Some(_) => Ok(found.unsorted()),
            None => Err(Declined::NotFromTable),
        })
    }
}

fn has_partitions_adjacent(buckets: &Bucketed, keys: &[Expr]) -> bool {
    buckets.sorted_keys().len() == keys.len()
}

fn window_call(call: &WindowFunction, output: &FieldRef, input: &Planned) -> Result<WindowCall> {
    let (params, frame) = (&call.params, &call.params.window_frame);
    let sees_all = frame.start_bound.is_unbounded() && frame.end_bound.is_unbounded() && !params.distinct;
    Ok(match (&call.fun, call.fun.name()) {
        (WindowFunctionDefinition::AggregateUDF(function), _) if sees_all => {
            WindowCall::Total(input.aggregate_function(function, &params.args, Field::name(output))?)
        }
        (_, "row_number") => WindowCall::RowNumber,
        (_, "rank") => WindowCall::Rank,
        (_, "dense_rank") => WindowCall::DenseRank,
        _ => WindowCall::PerPartition(create_window_expr(
            &call.fun,
            output.name().clone(),
            &input.lower_all(&params.args)?,
            &input.lower_all(&params.partition_by)?,
            &input.lower_order(&params.order_by)?,
            Arc::new(frame.clone()),
            input.schema(),
            params.null_treatment == Some(NullTreatment::IgnoreNulls),
            params.distinct,
            None,
        )?),
    })
}
