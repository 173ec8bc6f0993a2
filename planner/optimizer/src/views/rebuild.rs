//! The plans that fill a view from files that the statement has listed: all of them, or only the new ones.
//!
//! An inner join distributes over UNION ALL. So what appends add to it is the sum of one term for each table that grew:
//! its new rows, joined to all rows of the tables before it, and to the old rows of those after it. Groups of those rows
//! are then rolled up together with the stored groups.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion_expr::utils::conjunction;
use datafusion_expr::{Aggregate, Expr, ExprSchemable, LogicalPlan, Operator, binary_expr, lit};
use itertools::Itertools;
use skep_catalog::TableId;
use skep_common::{Error, HiveType, Result, SqlState};
use skep_functions::{AggregateOptions, Assertion, FunctionContext, Typed};
use skep_plan::logical::{Node, Scan, ScanFiles, fresh_id};
use skep_tables::Snapshot;

use super::Definition;
use super::answer::{Groups, ViewRows, answer};
use super::block::fresh_name;
use super::call::{Call, Function};
use super::definition::ViewBlock;
use super::walk::map_shared;
use crate::tree::{aggregate, as_scan, column, filter, map_inputs, output_names, scans, select, unaliased, union};

const OVERFLOW: &str = "a sum of the materialized view overflowed";

/// A sum of decimals that have no more digits than this has room for ten more, and so does not overflow.
const MOST_SAFE_DIGITS: u8 = HiveType::MAX_PRECISION - 10;

/// The files of a table, as those that a view has seen and the others.
pub struct Growth {
    pub all: Arc<Snapshot>,
    pub old: Arc<Snapshot>,
    pub new: Arc<Snapshot>,
}

/// Whether a plan failed only because of [`Definition::checking_sums`].
pub fn is_overflow(error: &Error) -> bool {
    error.state() == SqlState::NUMERIC_VALUE_OUT_OF_RANGE && error.message() == OVERFLOW
}

impl Definition {
    /// The whole query, over these files of each table.
    pub fn over(&self, files: &HashMap<TableId, Arc<Snapshot>>) -> Result<LogicalPlan> {
        let list = |plan: LogicalPlan| with_files(plan, &mut |scan| files.get(&scan.table.id).cloned());
        map_shared(list(self.plan.clone())?, &mut HashMap::new(), &mut |shared| list(shared.plan.clone()))
    }

    /// Whether appended rows can be added to the stored ones. The order of an ORDER BY would be lost.
    pub fn is_incremental(&self, context: &FunctionContext) -> bool {
        let can_merge =
            |view: &ViewBlock| self.scan(ScanFiles::Present).is_ok_and(|rows| merged(view, &rows, context).is_some());
        !self.is_ordered() && self.block.as_ref().is_some_and(|view| view.block.grouping.is_none() || can_merge(view))
    }

    /// The rows that appends add to a view that [`Self::is_incremental`], together with those of its `stored` files.
    /// If it has groups, those must be all its files. `None` if the appends add nothing.
    pub fn increment(
        &self,
        growth: &HashMap<TableId, Growth>,
        stored: Snapshot,
        context: &FunctionContext,
    ) -> Result<Option<LogicalPlan>> {
        let unfit = || Error::internal("the materialized view cannot take in new rows");
        let view = self.block.as_ref().ok_or_else(unfit)?;
        let tables: Vec<_> =
            scans(&view.plan).map(|scan| growth.get(&scan.table.id).ok_or_else(unfit)).try_collect()?;
        let mut terms = Vec::new();
        for grown in 0..tables.len() {
            let files = tables[..grown].iter().map(|table| &table.all).chain([&tables[grown].new]);
            let mut files = files.chain(tables[grown + 1..].iter().map(|table| &table.old));
            if files.clone().all(|snapshot| !snapshot.files.is_empty()) {
                terms.push(with_files(view.plan.clone(), &mut |_| files.next().cloned())?);
            }
        }
        if terms.is_empty() {
            return Ok(None);
        }
        if !stored.files.is_empty() {
            terms.insert(0, self.scan(ScanFiles::Listed(Arc::new(stored)))?);
        }
        let rows = all_of(terms)?;
        if self.is_grouped() { merged(view, &rows, context).ok_or_else(unfit) } else { Ok(rows) }.map(Some)
    }

    /// The same rows, but the plan fails where a sum overflows that a coarser sum or an average could be taken from.
    pub fn checking_sums(&self, plan: LogicalPlan, context: &FunctionContext) -> Result<LogicalPlan> {
        let Some(grouping) = self.block.as_ref().and_then(|view| view.block.grouping.as_ref()) else { return Ok(plan) };
        let mut calls = grouping.calls.iter().filter_map(|(_, call)| Call::of(call));
        // Sums of integers that wrapped still add up, but give no average. That also takes a count of the values.
        let may_average = calls.any(|call| call.function == Function::Count && !call.values.is_empty());
        SumChecks { may_average, context }.added_to(plan)
    }
}

/// Gives each scan, from left to right, the files that `files_of` does.
fn with_files(plan: LogicalPlan, files_of: &mut impl FnMut(&Scan) -> Option<Arc<Snapshot>>) -> Result<LogicalPlan> {
    let Some(scan) = as_scan(&plan) else { return map_inputs(plan, |input| with_files(input, files_of)) };
    let files = files_of(scan).ok_or_else(|| Error::internal("a table of a materialized view was not listed"))?;
    Ok(Node::Scan(Scan { id: fresh_id(), files: ScanFiles::Listed(files), ..scan.clone() }).leaf()?)
}

fn all_of(mut plans: Vec<LogicalPlan>) -> Result<LogicalPlan> {
    let fields = plans[0].schema().fields().clone();
    if plans.len() == 1 { Ok(plans.remove(0)) } else { union(plans, &fields) }
}

/// One row for each group, of which `parts` may have several.
fn merged(view: &ViewBlock, parts: &LogicalPlan, context: &FunctionContext) -> Option<LogicalPlan> {
    answer(&view.block, ViewRows { block: &view.block, plan: parts, groups: Groups::InParts }, context).ok()
}

struct SumChecks<'a> {
    may_average: bool,
    context: &'a FunctionContext,
}

impl SumChecks<'_> {
    fn added_to(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let plan = map_inputs(plan, |input| self.added_to(input))?;
        let LogicalPlan::Aggregate(node) = &plan else { return Ok(plan) };
        let (mut calls, mut rules) = (node.aggr_expr.clone(), Vec::new());
        for (call, name) in node.aggr_expr.iter().zip(output_names(&plan).skip(node.group_expr.len())) {
            let Some(sum) = Call::of(unaliased(call)).filter(|call| call.name() == "sum" && !call.is_distinct()) else {
                continue;
            };
            let witness = fresh_name("check");
            if let Some((mut call, rule)) = self.check(&sum, column(name), column(&witness), node)? {
                if let Expr::AggregateFunction(call) = &mut call {
                    call.params.filter = sum.filter().cloned().map(Box::new);
                }
                calls.push(call.alias(witness));
                rules.push(rule);
            }
        }
        let Some(rule) = conjunction(rules) else { return Ok(plan) };
        let checked = Assertion::new(SqlState::NUMERIC_VALUE_OUT_OF_RANGE, OVERFLOW).filter(rule);
        let groups = aggregate(LogicalPlan::clone(&node.input), node.group_expr.clone(), calls)?;
        select(filter(groups, vec![checked])?, output_names(&plan).collect_vec().into_iter())
    }

    /// A further call, whose value is `witness`, and what holds for the two unless the sum overflowed.
    fn check(&self, sum: &Call, total: Expr, witness: Expr, node: &Aggregate) -> Result<Option<(Expr, Expr)>> {
        let call =
            |name, value| skep_functions::aggregate(name, vec![value], AggregateOptions::default(), self.context);
        let [value] = &sum.written.params.args[..] else { return Ok(None) };
        Ok(match value.get_type(node.input.schema())? {
            DataType::Decimal128(precision, scale) if precision > MOST_SAFE_DIGITS => {
                let count = call("count", Typed::new(value.clone(), HiveType::decimal(precision, scale as u8)))?;
                Some((count.expr, total.is_not_null().or(witness.eq(lit(0i64)))))
            }
            DataType::Int64 if self.may_average => {
                let widened =
                    |value, ty: &HiveType| skep_functions::cast(Typed::new(value, HiveType::BigInt), ty, self.context);
                let exact = call("sum", widened(value.clone(), &HiveType::decimal(19, 0))?)?;
                Some((exact.expr, binary_expr(widened(total, &exact.ty)?.expr, Operator::IsNotDistinctFrom, witness)))
            }
            _ => None,
        })
    }
}
