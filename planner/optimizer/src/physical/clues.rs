//! Notes, of scans, GROUP BYs and windows, what advice needs to know.

use std::sync::Arc;

use datafusion_expr::expr::WindowFunction;
use datafusion_expr::{Expr, LogicalPlan, Operator, WindowFunctionDefinition};
use itertools::Itertools;
use skep_catalog::SortColumn;
use skep_functions::unqualified;
use skep_plan::logical::{Node, Scan};
use skep_plan::physical::{Clue, Distinct, TableKeys, WindowClue};
use skep_tables::ColumnOrigin;

use super::aggregate::{StagedGroupBy, groups_of};
use crate::estimate::Estimate;
use crate::text::{expr_text, list_text};
use crate::tree::{as_binary, definition, name_of};

/// The data column behind a name, if only filters and projections lie between.
pub(super) fn table_column<'p>(plan: &'p LogicalPlan, name: &str) -> Option<(&'p Scan, usize)> {
    match (plan, Node::of(plan)) {
        (LogicalPlan::Filter(node), _) => table_column(&node.input, name),
        (LogicalPlan::Projection(node), _) => table_column(&node.input, name_of(definition(node, name)?)?),
        (_, Some(Node::Scan(scan))) => Some((scan, data_column(scan, name)?)),
        _ => None,
    }
}

fn data_column(scan: &Scan, name: &str) -> Option<usize> {
    if let ColumnOrigin::Data(index) = scan.column(name)?.source { Some(index) } else { None }
}

/// The keys as columns of a table, if the plan reads one table and they are not computed.
pub(super) fn table_keys<'e>(plan: &LogicalPlan, keys: impl IntoIterator<Item = &'e Expr>) -> Option<TableKeys> {
    let found: Vec<_> = keys.into_iter().map(|key| table_column(plan, name_of(key)?)).collect::<Option<_>>()?;
    Some(keys_of(found.first()?.0, found.iter().map(|&(_, index)| index)))
}

fn keys_of(scan: &Scan, indexes: impl IntoIterator<Item = usize>) -> TableKeys {
    let columns = indexes.into_iter().map(|index| scan.table.columns()[index].clone()).collect();
    TableKeys { table: Arc::clone(&scan.table), alias: scan.alias.clone(), columns }
}

/// `estimate` is that of the rows that pass the filters.
pub(super) fn of_scan(scan: &Scan, estimate: &Estimate) -> Option<Clue> {
    use Operator::{Eq, Gt, GtEq, Lt, LtEq};
    let compared = scan.filters.iter().filter_map(|filter| match (filter, as_binary(filter)) {
        (_, Some((subject, Eq | Lt | LtEq | Gt | GtEq, Expr::Literal(..)))) => name_of(subject),
        (Expr::InList(list), _) if !list.negated => name_of(&list.expr),
        _ => None,
    });
    let columns = compared.filter_map(|name| Some((data_column(scan, name)?, estimate.column(name).source_rows)));
    let (index, rows) = columns.min_by(|left, right| left.1.total_cmp(&right.1))?;
    Some(Clue::Filter { column: keys_of(scan, [index]), rows })
}

pub(super) fn of_grouping(input: &LogicalPlan, grouping: &StagedGroupBy) -> Clue {
    let calls = grouping.calls.iter().map(|it| &it.call).filter(|call| call.params.distinct).collect_vec();
    let counted = calls.iter().map(|call| match &call.params.args[..] {
        [value] if unqualified(call.func.name()) == "count" => Some(expr_text(value)),
        _ => None,
    });
    let distinct = match counted.collect() {
        _ if grouping.calls.is_empty() => Some(Distinct::Rows),
        _ if calls.is_empty() => None,
        Some(values) => Some(Distinct::Counts(values)),
        None => Some(Distinct::OtherCalls),
    };
    // Buckets serve DISTINCT calls only if all of them take the same plain columns.
    let shared = calls.iter().map(|call| &call.params.args).all_equal();
    let are_plain = calls.iter().flat_map(|call| &call.params.args).all(|value| name_of(value).is_some());
    Clue::Grouping { keys: table_keys(input, &grouping.keys).filter(|_| shared && are_plain), distinct }
}

/// `estimate` is that of the input.
pub(super) fn of_window(input: &LogicalPlan, estimate: &Estimate, calls: &[&WindowFunction]) -> Clue {
    let (keys, order) = (&calls[0].params.partition_by, &calls[0].params.order_by);
    let sort_columns = order.iter().map_while(|key| {
        let (scan, index) = table_column(input, name_of(&key.expr)?)?;
        Some(SortColumn { name: scan.table.columns()[index].name.clone(), descending: !key.asc })
    });
    let is_total = |call: &&WindowFunction| {
        let frame = &call.params.window_frame;
        matches!(call.fun, WindowFunctionDefinition::AggregateUDF(_))
            && frame.start_bound.is_unbounded()
            && frame.end_bound.is_unbounded()
    };
    Clue::Window(WindowClue {
        keys: table_keys(input, keys),
        order: sort_columns.collect(),
        expected_partitions: groups_of(estimate, keys),
        totals_by: (!keys.is_empty() && order.is_empty() && calls.iter().all(is_total)).then(|| list_text(keys)),
    })
}
