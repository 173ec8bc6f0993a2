//! Brings rows to a table's writer in the buckets and order that the table declares.

use std::sync::Arc;

use datafusion_expr::{Expr, LogicalPlan, SortExpr};
use itertools::Itertools;
use skep_catalog::{Bucketing, Table};
use skep_common::{Error, HashVersion, Result};
use skep_functions::{Typed, bucket_number};
use skep_plan::logical::Node;
use skep_plan::physical::{Expression, Kind, Operator, Routing, WorkerRouting};
use skep_tables::iceberg::{Organization, PartitionTerm, SortTerm, Transform};
use skep_tables::{WriteExec, WriteTarget, source_of};

use super::Request;
use super::buckets::{BucketOrder, BucketRequest};
use super::facts::Facts;
use super::network::shuffle_across;
use super::parallelism::Parallelism;
use super::placement::Reach;
use super::planned::Planned;
use super::planner::Planner;
use super::sort::sort_partitions;
use crate::Environment;
use crate::tree::{column, name_set, nodes, output_names};

/// About the most that the writer holds for one file.
const OPEN_FILE_BYTES: f64 = 16e6;
const FEW_PARTITIONS: f64 = 4.0;

pub(super) fn plan_write<'a>(
    planner: &mut Planner<'a>,
    plan: &'a LogicalPlan,
    target: Arc<WriteTarget>,
) -> Result<Planned> {
    if planner.reach == Reach::Workers
        && let Some(reason) = why_the_server_writes(planner.facts.environment, &target)?
    {
        let mut planned = planner.with_reach(Reach::Coordinator, |planner| plan_write(planner, plan, target))?;
        planned.notes().local = Some(reason);
        return Ok(planned);
    }
    let table = Arc::clone(&target.table);
    let request = Request::for_columns(name_set(plan));
    let (rows, is_grouped) = match &source_of(&table).write_layout(&table)?.bucketing {
        _ if let Some(organization) = Organization::of(&table)? => {
            plan_iceberg(planner, plan, &table, &organization, request)?
        }
        Some(bucketing) => plan_buckets(planner, plan, &table, bucketing, request)?,
        None if would_scatter(&planner.facts, plan, dynamic_partitions(&planner.facts, plan, &table)) => {
            let rows = planner.plan_exactly(plan, request)?.fold(planner.parallelism().threads);
            (sort_partitions(rows, &partition_order(plan, &table), None), true)
        }
        None => (planner.plan_exactly(plan, request)?, false),
    };
    let write = Operator::Write { target: target.into(), is_grouped };
    let mut planned =
        Planned::new(Kind::Write, write, vec![rows], WriteExec::output_schema(), 1).described(&table.name);
    // Its own rows describe files.
    planned.notes().estimated_rows = None;
    Ok(planned)
}

fn why_the_server_writes(environment: &Environment, target: &WriteTarget) -> Result<Option<String>> {
    if !environment.context.settings.cluster.workers_write {
        return Ok(Some("skep.cluster.writes is off".into()));
    }
    Ok(environment.workers.hindrance(&[target.need()?]))
}

/// The writer finds each row's partition itself. Each thread's rows are sorted, so those of each of its files are.
/// Also says whether the rows of each file arrive together.
fn plan_iceberg<'a>(
    planner: &mut Planner<'a>,
    plan: &'a LogicalPlan,
    table: &Table,
    organization: &Organization,
    request: Request,
) -> Result<(Planned, bool)> {
    let estimate = planner.facts.estimator.estimate(plan);
    let mut rows = planner.plan_exactly(plan, request)?;
    // Sorting by a key of the first kind brings a partition together and leaves the order within it free.
    let (mut exact_keys, mut rounded_keys) = (Vec::new(), Vec::new());
    let (mut partitions, mut is_shuffled) = (1.0, false);
    for PartitionTerm { column, transform } in &organization.partitioning {
        let source = value_of(plan, table, column)?;
        partitions *= estimate.values_of(&source.expr).distinct_among(estimate.rows).min(usual_most_values(transform));
        match *transform {
            Transform::Bucket(count) => {
                let context = planner.facts.environment.context;
                let bucket = bucket_number(vec![source], HashVersion::Iceberg, count, context)?.expr;
                if !is_shuffled {
                    is_shuffled = true;
                    rows = shuffle_by_bucket(planner.parallelism(), rows, &bucket, count as usize);
                }
                exact_keys.push(bucket.sort(true, true));
            }
            Transform::Identity => exact_keys.push(source.expr.sort(true, true)),
            _ => rounded_keys.push(source.expr.sort(true, true)),
        }
    }
    let key = |term: &SortTerm| {
        value_of(plan, table, &term.column).map(|value| value.expr.sort(!term.descending, term.nulls_first))
    };
    let mut order: Vec<_> = organization.order.iter().map(key).try_collect()?;
    let mut is_grouped = false;
    if would_scatter(&planner.facts, plan, partitions) {
        is_grouped = rounded_keys.len() <= usize::from(order.is_empty());
        order = [exact_keys, if order.is_empty() { rounded_keys } else { order }].concat();
    }
    if order.is_empty() {
        return Ok((rows, false));
    }
    Ok((sort_partitions(rows.fold(planner.parallelism().threads), &order, None), is_grouped))
}

/// No statistics tell how much time the rows span, so a few years are assumed.
fn usual_most_values(transform: &Transform) -> f64 {
    match transform {
        Transform::Bucket(count) => f64::from(*count),
        Transform::Year => 3.0,
        Transform::Month => 36.0,
        Transform::Day => 1000.0,
        _ => f64::INFINITY,
    }
}

/// What the plan gives for one of the table's data columns.
fn value_of(plan: &LogicalPlan, table: &Table, name: &str) -> Result<Typed> {
    let found = table.storage.column_index(name).and_then(|index| Some((index, output_names(plan).nth(index)?)));
    let (index, output) = found.ok_or_else(|| Error::internal(format!("no column {name}")))?;
    Ok(Typed::new(column(output), table.columns()[index].ty.clone()))
}

fn dynamic_partitions<'a>(facts: &Facts<'a>, plan: &'a LogicalPlan, table: &Table) -> f64 {
    let estimate = facts.estimator.estimate(plan);
    let keys = output_names(plan).skip(table.columns().len());
    keys.map(|name| estimate.column(name).distinct_among(estimate.rows)).product()
}

/// Whether so many partitions would be open at once that memory would run out, and each get many small files.
/// Rows that the query itself orders or distributes are left as they come.
fn would_scatter<'a>(facts: &Facts<'a>, plan: &'a LogicalPlan, partitions: f64) -> bool {
    let estimate = facts.estimator.estimate(plan);
    let held =
        (estimate.rows * estimate.row_bytes(plan)).min(partitions * facts.parallelism.threads as f64 * OPEN_FILE_BYTES);
    let arranges = |step| matches!(step, &LogicalPlan::Sort(_)) || matches!(Node::of(step), Some(Node::Distribute(_)));
    partitions > FEW_PARTITIONS && held > facts.parallelism.memory as f64 / 2.0 && !nodes(plan).any(arranges)
}

/// Also says whether the rows of each file arrive together.
fn plan_buckets<'a>(
    planner: &mut Planner<'a>,
    plan: &'a LogicalPlan,
    table: &Table,
    bucketing: &Bucketing,
    request: Request,
) -> Result<(Planned, bool)> {
    let hashed: Vec<_> = bucketing.columns.iter().map(|name| value_of(plan, table, name)).try_collect()?;
    let sort = &source_of(table).write_layout(table)?.sort;
    let mut order: Vec<_> = sort
        .iter()
        .map(|key| value_of(plan, table, &key.name).map(|it| it.expr.sort(!key.descending, key.nulls_first())))
        .try_collect()?;

    let keys =
        hashed.iter().map(|it| &it.expr).chain(order.iter().map(|key| &key.expr)).unique().cloned().collect_vec();
    let source = planner.buckets().worth_using(plan, &keys)?.filter(|source| {
        let same_keys =
            source.hashed.iter().map(|(key, ty)| (&keys[*key], ty)).eq(hashed.iter().map(|it| (&it.expr, &it.ty)));
        same_keys && source.version == bucketing.version && bucketing.count.is_multiple_of(source.count)
    });
    let bucket =
        bucket_number(hashed.clone(), bucketing.version, bucketing.count, planner.facts.environment.context)?.expr;
    let rows = match source {
        Some(source) => {
            let source_order = source.sorted_keys().iter().map(|&(key, descending)| (&keys[key], descending));
            let sorted = source_order.take(order.len()).eq(order.iter().map(|key| (&key.expr, !key.asc)));
            let wanted_buckets = BucketRequest {
                count: source.count,
                order: if sorted && !order.is_empty() { BucketOrder::Sorted } else { BucketOrder::Any },
            };
            let rows = planner.plan_exactly(plan, Request { buckets: Some(wanted_buckets), ..request })?;
            if sorted {
                return Ok((rows.fold(planner.parallelism().threads), false));
            }
            rows
        }
        None => {
            let rows = planner.plan_exactly(plan, request)?;
            shuffle_by_bucket(planner.parallelism(), rows, &bucket, bucketing.count as usize)
        }
    };
    if order.is_empty() && planner.facts.settings().sort_unsorted_buckets {
        order = hashed.into_iter().map(|it| it.expr.sort(true, true)).collect();
    }
    let by_file = [partition_order(plan, table), vec![bucket.sort(true, true)], order].concat();
    Ok((sort_partitions(rows.fold(planner.parallelism().threads), &by_file, None), true))
}

fn shuffle_by_bucket(parallelism: Parallelism, rows: Planned, bucket: &Expr, buckets: usize) -> Planned {
    let routing = Routing::Number(Expression::of(bucket));
    let partitions = parallelism.threads.min(buckets);
    if !rows.is_on_workers() {
        return rows.shuffle(routing, partitions, "by bucket");
    }
    let across = WorkerRouting::Bucket(Expression::of(bucket), buckets);
    shuffle_across(parallelism, rows, (across, routing), partitions, "by bucket")
}

fn partition_order(plan: &LogicalPlan, table: &Table) -> Vec<SortExpr> {
    output_names(plan).skip(table.columns().len()).map(|name| column(name).sort(true, true)).collect()
}
