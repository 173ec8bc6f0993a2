//! What a statement leaves in the history of each GROUP BY that a materialized view could have answered.

use std::collections::BTreeSet;

use datafusion_expr::LogicalPlan;
use skep_catalog::TableId;
use skep_common::Dialect;
use skep_optimizer::views::{WantedView, wanted_views};
use skep_plan::physical::PhysicalPlan;
use skep_syntax::parse_expr;
use skep_tables::Snapshot;

use crate::StatementContext;

/// A query gets through at least this many bytes of its files in a millisecond.
const BYTES_PER_MS: u64 = 20_000;

const MOST_SHAPES: usize = 16;

/// All text is HiveQL, in which each column follows its table's alias.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub source: Source,
    pub filters: Vec<Filter>,
    pub keys: BTreeSet<String>,
    pub calls: BTreeSet<String>,
}

/// The joined rows that are filtered and grouped.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Source {
    /// Each with its alias.
    pub tables: Vec<(TableId, String)>,
    pub joins: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Filter {
    /// `None` if it cannot be written.
    pub sql: Option<String>,
    /// The keys that a view needs for the filter to run on it.
    pub subjects: Vec<String>,
}

impl From<WantedView> for Shape {
    fn from(WantedView { tables, joins, filters, keys, calls }: WantedView) -> Self {
        let unquoted = |alias: String| {
            parse_expr(&alias, Dialect::Hive).ok().and_then(|it| Some(it.as_name()?.name.clone())).unwrap_or(alias)
        };
        let tables = tables.into_iter().map(|(table, alias)| (table.id, unquoted(alias))).collect();
        Self {
            source: Source { tables, joins },
            filters: filters.into_iter().map(|filter| Filter { sql: filter.sql, subjects: filter.subjects }).collect(),
            keys: keys.into_iter().collect(),
            calls: calls.into_iter().collect(),
        }
    }
}

impl Shape {
    /// About the memory that it takes.
    pub fn bytes(&self) -> usize {
        let of_filters = self.filters.iter().flat_map(|filter| filter.sql.iter().chain(&filter.subjects));
        let aliases = self.source.tables.iter().map(|(_, alias)| alias);
        let texts = aliases.chain(&self.source.joins).chain(of_filters).chain(&self.keys).chain(&self.calls);
        size_of::<Self>() + texts.map(|text| 64 + text.len()).sum::<usize>()
    }
}

/// `query` is the analyzer's plan. One that groups nothing or reads little is passed over, so that it pays nothing.
///
/// The work is left to the future, so that it can be done while the plan's first steps run.
pub fn note_wanted_views<'a>(
    cx: &'a StatementContext,
    query: &'a LogicalPlan,
    plan: &PhysicalPlan,
) -> impl Future<Output = ()> + use<'a> {
    let bytes: u64 = plan.snapshots.iter().map(Snapshot::bytes).sum();
    let is_wanted = cx.engine.history.is_kept()
        && bytes / BYTES_PER_MS >= cx.settings().session.advice_least_ms
        && plan.nodes().any(|node| node.kind.group_stage().is_some());
    let read: Vec<_> = plan.snapshots.iter().map(|snapshot| snapshot.table.id).collect();
    async move {
        let Some(statement) = cx.statement.as_ref().filter(|_| is_wanted) else { return };
        // Where a table is not read, a view has answered already. Advice is never a reason for a query to fail.
        let shapes = wanted_views(query).unwrap_or_default().into_iter().map(Shape::from);
        let unanswered = shapes.filter(|shape| shape.source.tables.iter().all(|(id, _)| read.contains(id)));
        statement.record.note_shapes(unanswered.take(MOST_SHAPES).collect());
    }
}
