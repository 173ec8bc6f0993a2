//! FROM clauses.

use skep_common::{Error, Result};
use skep_plan::logical::{Distribute, Node};
use skep_syntax::ast::{self, FromItemKind, FromStep};

use super::arrange::sort_exprs;
use super::function_source::plan_function_source;
use super::generate::plan_lateral_view;
use super::hints::with_marks;
use super::join::plan_join;
use super::match_path::plan_match_path;
use super::table::named_source;
use super::unique_join::plan_unique_join;
use super::{RowOrder, plan_query};
use crate::analysis::Analysis;
use crate::expr::bind_exprs;
use crate::limits;
use crate::relation::{Relation, Visibility};
use crate::scope::{Outer, Scope};
use crate::subquery::number_rows;

/// Hive's partitioned table functions that give their rows back unchanged.
const IDENTITY_FUNCTIONS: [&str; 4] = ["noop", "noopstreaming", "noopwithmap", "noopwithmapstreaming"];

pub fn plan_from(analysis: &mut Analysis, from: &ast::FromClause, outer: Outer) -> Result<Relation> {
    limits::check_joins(from.steps.len())?;
    let first = analysis.nested(from.steps.len(), |analysis| plan_from_item(analysis, &from.first, outer))?;
    from.steps.iter().try_fold(first, |left, step| match step {
        FromStep::Join(join) => plan_join(analysis, left, join, outer),
        FromStep::LateralView(view) => plan_lateral_view(analysis, left, view, outer),
    })
}

pub fn plan_from_item(analysis: &mut Analysis, source: &ast::FromItem, outer: Outer) -> Result<Relation> {
    let Relation { plan, columns } = with_marks(analysis, source, |analysis| match &source.kind {
        FromItemKind::Table(table) => {
            named_source(analysis, table, source.alias.as_ref(), outer)?.with_separate_columns()
        }
        FromItemKind::Query(query) => plan_query(analysis, query, outer, RowOrder::Unseen)?.with_separate_columns(),
        FromItemKind::Joined(from) if source.alias.is_some() => plan_from(analysis, from, outer).map(only_visible),
        FromItemKind::Joined(from) => plan_from(analysis, from, outer),
        FromItemKind::Functions(functions) => plan_function_source(analysis, functions, source.alias.as_ref(), outer),
        FromItemKind::PartitionedFunction(function) => plan_partitioned_function(analysis, function, outer),
        FromItemKind::UniqueJoin(sources) => plan_unique_join(analysis, sources, outer),
    })?;
    let columns = if source.columns.is_empty() { columns } else { columns.renamed(&source.columns)? };
    let hides_names = source.alias.is_some() || matches!(source.kind, FromItemKind::Query(_));
    Ok(Relation { plan, columns: if hides_names { columns.aliased(source.alias.as_ref()) } else { columns } })
}

/// An alias hides the tables of a join, and so the columns that only their names reach.
fn only_visible(Relation { plan, columns }: Relation) -> Relation {
    Relation { plan, columns: columns.into_iter().filter(|column| column.visibility == Visibility::Always).collect() }
}

fn plan_partitioned_function(
    analysis: &mut Analysis,
    function: &ast::PartitionedFunction,
    outer: Outer,
) -> Result<Relation> {
    let name = &function.name;
    if !IDENTITY_FUNCTIONS.contains(&name.name.as_str()) && name.name != "matchpath" {
        return Err(Error::unsupported(format!("the partitioned table function {name}")).at(name.span));
    }
    let Relation { mut plan, columns } = plan_from_item(analysis, &function.source, outer)?;
    let scope = Scope::new(&columns, outer);
    let keys = bind_exprs(analysis, &function.partition_by, scope, &mut plan)?;
    let keys = plan.key_slots(keys)?;
    let values = bind_exprs(analysis, function.order_by.iter().map(|key| &key.expr), scope, &mut plan)?;
    let within = sort_exprs(analysis.language(), &function.order_by, values, &mut plan)?;
    if name.name == "matchpath" {
        let number = number_rows(analysis.context(), keys.iter().map(|key| key.expr()).collect(), within, &mut plan)?;
        return plan_match_path(analysis, function, Relation { plan, columns }, (keys, number), outer);
    }
    let order: Vec<_> = keys.iter().map(|key| key.expr().sort(true, true)).chain(within).collect();
    if keys.is_empty() {
        plan.sort(order);
    } else {
        plan.push(Node::Distribute(Distribute { keys: keys.iter().map(|key| key.expr()).collect(), order }))?;
    }
    Ok(Relation {
        plan,
        columns: columns.into_iter().filter(|column| column.visibility != Visibility::Virtual).collect(),
    })
}
