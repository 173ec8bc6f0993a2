//! Describes the view that would answer a block of a query, as SQL.

use std::sync::Arc;

use datafusion_expr::{Expr, LogicalPlan, Operator};
use itertools::Itertools;
use skep_catalog::Table;
use skep_common::Result;
use skep_functions::unqualified;
use skep_plan::logical::{Scan, ScanFiles};
use skep_tables::ColumnOrigin;

use super::block::Block;
use super::call::{Call, Function};
use super::equivalence::Equivalence;
use super::sql::{self, SqlWriter};
use super::walk::{all_nodes, is_barrier};
use crate::rewrite::narrow_all;
use crate::tree::{as_binary, as_scan, column, output_names, read_by};

/// A GROUP BY over inner joins of tables. Its text does not depend on the query's aliases or the order of its joins.
#[derive(Clone, Debug)]
pub struct WantedView {
    /// In the order of their names, each with the alias that the text uses.
    pub tables: Vec<(Arc<Table>, String)>,
    /// The conditions on several tables, sorted.
    pub joins: Vec<String>,
    pub filters: Vec<WantedFilter>,
    /// Those of the GROUP BY, and what DISTINCT calls read.
    pub keys: Vec<String>,
    /// The calls from which the query's can be rolled up.
    pub calls: Vec<String>,
}

/// A condition on one table.
#[derive(Clone, Debug)]
pub struct WantedFilter {
    /// `None` if it cannot be written as HiveQL.
    pub sql: Option<String>,
    /// The keys that let it run on a view.
    pub subjects: Vec<String>,
}

/// One for each GROUP BY in an analyzed plan that a view could answer.
pub fn wanted_views(plan: &LogicalPlan) -> Result<Vec<WantedView>> {
    let (plans, spooled) = narrow_all(vec![plan.clone()])?;
    let spooled = spooled.iter().map(|(_, plan)| plan).filter(|_| !all_nodes([plan], |_| false).any(is_barrier));
    let mut pending = plans.iter().chain(spooled).collect_vec();
    let mut wanted = Vec::new();
    while let Some(node) = pending.pop() {
        if matches!(node, LogicalPlan::Aggregate(_)) {
            wanted.extend(Block::of(node)?.as_ref().and_then(describe));
        }
        pending.extend(node.inputs().into_iter().filter(|_| !is_barrier(node)));
    }
    Ok(wanted)
}

fn describe(block: &Block) -> Option<WantedView> {
    let is_whole = |scan: &&Scan| {
        scan.sample.is_none() && matches!(scan.files, ScanFiles::Present) && scan.table.session.is_none()
    };
    let mut scans =
        block.relations.iter().map(|relation| as_scan(relation).filter(is_whole)).collect::<Option<Vec<_>>>()?;
    scans.sort_by_key(|scan| (&scan.table.name, &scan.table.database));
    let mut writer = SqlWriter(Default::default());
    let mut tables = Vec::new();
    for (position, scan) in scans.iter().enumerate() {
        let alias = match scans[..position].iter().filter(|earlier| earlier.table.name == scan.table.name).count() {
            0 => sql::name(&scan.table.name),
            earlier => sql::name(&format!("{}_{}", scan.table.name, earlier + 1)),
        };
        let declared =
            scan.columns.iter().filter(|it| matches!(it.source, ColumnOrigin::Data(_) | ColumnOrigin::Partition(_)));
        for (column, declared) in declared.zip(scan.table.all_columns()) {
            writer.0.insert(column.field.name().clone(), format!("{alias}.{}", sql::name(&declared.name)));
        }
        tables.push((Arc::clone(&scan.table), alias));
    }
    let is_on_one_table = |condition: &&Expr| {
        let read = read_by([*condition]);
        block.relations.iter().filter(|relation| output_names(relation).any(|name| read.contains(name))).count() < 2
    };
    let (filters, joins): (Vec<_>, Vec<_>) = block.filters.iter().partition(is_on_one_table);
    let joins = joins.into_iter().map(|condition| writer.condition(condition)).chain(equalities(block, &writer));
    let filter = |condition: &Expr| {
        Some(WantedFilter { sql: writer.condition(condition), subjects: subjects(condition, &writer)? })
    };
    let grouping = block.grouping.as_ref()?;
    let keys = grouping.keys.iter().map(|(_, key)| key).chain(grouping.sets.iter().flatten());
    let mut keys = keys.filter(|key| key.as_literal().is_none()).map(|key| writer.expr(key)).collect_vec();
    let mut calls = Vec::new();
    for (_, call) in &grouping.calls {
        let call = Call::of(call)?;
        match call.function {
            _ if call.is_distinct() => {
                keys.extend(call.values.iter().copied().chain(call.filter()).map(|it| writer.expr(it)))
            }
            Function::Average => calls.extend(["sum", "count"].map(|function| writer.call(function, &call))),
            Function::Other => return None,
            _ => calls.push(writer.call(Some(call.name()).filter(|name| unqualified(name) == *name)?, &call)),
        }
    }
    Some(WantedView {
        tables,
        joins: joins.sorted().dedup().collect::<Option<_>>()?,
        filters: filters.into_iter().map(filter).collect::<Option<_>>()?,
        keys: keys.into_iter().unique().collect::<Option<_>>()?,
        calls: calls.into_iter().unique().collect::<Option<_>>()?,
    })
}

/// Each column that equals others, compared with the first of those.
fn equalities(block: &Block, writer: &SqlWriter) -> Vec<Option<String>> {
    let classes = Equivalence::of(&block.equalities);
    let members = classes.members().sorted_by_key(|name| writer.0.get(*name)).collect_vec();
    let with_first = |name: &&str| {
        members
            .iter()
            .find(|first| classes.equates(first, name))
            .filter(|first| *first != name)
            .map(|first| column(first).eq(column(name)))
    };
    members.iter().filter_map(with_first).map(|equality| writer.expr(&equality)).collect()
}

/// What the condition compares with constants, or else the columns that it reads.
fn subjects(condition: &Expr, writer: &SqlWriter) -> Option<Vec<String>> {
    let subject = match (condition, as_binary(condition)) {
        (_, Some((left, Operator::And | Operator::Or, right))) => {
            return Some([subjects(left, writer)?, subjects(right, writer)?].concat().into_iter().unique().collect());
        }
        (_, Some((subject, _, Expr::Literal(..)))) => Some(subject),
        (Expr::InList(list), _) if list.list.iter().all(|item| item.as_literal().is_some()) => Some(list.expr.as_ref()),
        _ => None,
    };
    match subject.and_then(|subject| writer.expr(subject)) {
        Some(subject) => Some(vec![subject]),
        None => read_by([condition]).iter().map(|name| writer.0.get(name).cloned()).sorted().collect(),
    }
}
