//! The nodes that leave nothing to choose.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions, new_null_array};
use datafusion_expr::{EmptyRelation, LogicalPlan, Projection};
use itertools::Itertools;
use skep_common::Result;
use skep_plan::logical::{Barrier, Expand, Generate, Rows, Script};
use skep_plan::physical::{Expression, Kind, Operator};

use super::Request;
use super::exchange::{gather, spread_to_workers};
use super::planned::{Planned, schema_of};
use super::planner::Planner;
use super::window::ranks_kept;
use crate::text::{counted, expr_text, list_text};
use crate::tree::{read_by, row_count};

use datafusion_expr as logical;

pub(super) fn plan_empty(node: &EmptyRelation) -> Result<Planned> {
    let schema = schema_of(node.schema.fields().iter().cloned());
    let rows = usize::from(node.produce_one_row);
    let columns = schema.fields().iter().map(|field| new_null_array(field.data_type(), rows)).collect();
    let batch = RecordBatch::try_new_with_options(
        schema.clone(),
        columns,
        &RecordBatchOptions::new().with_row_count(Some(rows)),
    )?;
    Ok(plan_rows(&Rows { schema, batches: Arc::new([batch]) }))
}

pub(super) fn plan_rows(rows: &Rows) -> Planned {
    let count: usize = rows.batches.iter().map(RecordBatch::num_rows).sum();
    Planned::new(
        Kind::Values,
        Operator::Constant(rows.batches.to_vec()),
        Vec::new(),
        schema_of(rows.schema.fields().iter().cloned()),
        1,
    )
    .described(counted(count, "row"))
}

pub(super) fn plan_projection<'a>(
    planner: &mut Planner<'a>,
    node: &'a Projection,
    request: Request,
) -> Result<Planned> {
    let columns = node.schema.fields().iter().map(|field| field.name().as_str()).zip(&node.expr);
    let columns = columns.filter(|(name, _)| request.columns.contains(*name)).collect_vec();
    let read = read_by(columns.iter().map(|(_, expr)| *expr));
    planner.plan(&node.input, Request { columns: read, ..request })?.project(&columns)
}

pub(super) fn plan_filter<'a>(
    planner: &mut Planner<'a>,
    node: &'a logical::Filter,
    request: Request,
) -> Result<Planned> {
    let input =
        planner.plan(&node.input, Request { ranks: ranks_kept(node), ..request.also_reading([&node.predicate]) })?;
    let columns = input.positions(&request.columns);
    let schema = Arc::new(input.schema().project(&columns)?);
    let filter = Operator::Filter { predicate: Expression::of(&node.predicate), columns };
    Ok(input.then_in_order(Kind::Filter, filter, schema).described(expr_text(&node.predicate)))
}

pub(super) fn plan_barrier<'a>(
    planner: &mut Planner<'a>,
    node: &Barrier,
    input: &'a LogicalPlan,
    request: Request,
) -> Result<Planned> {
    let input = planner.plan(input, Request { ranks: None, ..request })?;
    let schema = input.schema();
    Ok(input.then(Kind::View, Operator::Barrier, schema).described(&node.view))
}

pub(super) fn plan_limit<'a>(planner: &mut Planner<'a>, node: &'a logical::Limit, request: Request) -> Result<Planned> {
    let (skip, fetch) = (row_count(&node.skip).unwrap_or(0), row_count(&node.fetch));
    let limit = fetch.map(|fetch| fetch.saturating_add(skip));
    let input = planner.plan(&node.input, Request { limit, ..Request::for_columns(request.columns) })?;
    Ok(gather(planner.parallelism(), input).limit(skip, fetch))
}

pub(super) fn plan_union<'a>(planner: &mut Planner<'a>, node: &'a logical::Union, request: Request) -> Result<Planned> {
    let positions = node.schema.fields().iter().positions(|field| request.columns.contains(field.name())).collect_vec();
    let plan_branch = |branch: &'a Arc<LogicalPlan>| {
        let columns = positions.iter().map(|&position| branch.schema().field(position).name().clone()).collect();
        planner.plan_exactly(branch, Request { limit: request.limit, ..Request::for_columns(columns) })
    };
    let mut branches: Vec<_> = node.inputs.iter().map(plan_branch).try_collect()?;
    if branches.iter().any(Planned::is_on_workers) {
        let on_workers =
            |it: Planned| if it.is_on_workers() { it } else { spread_to_workers(planner.parallelism(), it) };
        branches = branches.into_iter().map(on_workers).collect();
    }
    let schema = schema_of(positions.iter().map(|&position| node.schema.fields()[position].clone()));
    let partitions = branches.iter().map(Planned::partitions).sum();
    Ok(Planned::new(Kind::Union, Operator::Union, branches, schema, partitions).fold(planner.parallelism().threads))
}

pub(super) fn plan_script<'a>(planner: &mut Planner<'a>, node: &Script, input: &'a LogicalPlan) -> Result<Planned> {
    let input = planner.plan(input, Request::for_columns(read_by(&node.inputs)))?;
    let schema = schema_of(node.fields.iter().cloned());
    let partitions = input.partitions();
    let script = Operator::Script(Box::new(node.clone()));
    Ok(Planned::new(Kind::Transform, script, vec![input], schema, partitions).described(node.command.join(" ")))
}

pub(super) fn plan_expand<'a>(planner: &mut Planner<'a>, node: &Expand, input: &'a LogicalPlan) -> Result<Planned> {
    let input = planner.plan(input, Request::for_columns(read_by(node.projections.iter().flatten())))?;
    Ok(input.expand(&node.projections, schema_of(node.fields.iter().cloned())))
}

pub(super) fn plan_generate<'a>(
    planner: &mut Planner<'a>,
    node: &Generate,
    input: &'a LogicalPlan,
    request: Request,
) -> Result<Planned> {
    let values = || node.sources.iter().map(|source| &source.value);
    let input = planner.plan(input, request.also_reading(values()))?;
    let columns = input.positions(&request.columns);
    let schema = schema_of(input.schema().project(&columns)?.fields().iter().chain(&node.fields).cloned());
    let sources = node.sources.iter().map(|source| source.with_value(Expression::of(&source.value))).collect();
    let generate = Operator::Generate { sources, numbered: node.numbered, columns, outer: node.outer };
    Ok(input.then(Kind::LateralView, generate, schema).described(list_text(values())))
}
