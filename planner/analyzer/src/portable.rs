//! Stored text as PostgreSQL must be given it, so that a dump means there what it means here.
//!
//! HiveQL is not translated. Its text is read in both dialects, and passes only if the two give the same plan.

use std::collections::HashMap;

use arrow::array::RecordBatch;
use datafusion_expr::{Expr, LogicalPlan};
use itertools::Itertools;
use skep_catalog::{Catalog, SearchPath, Table, View};
use skep_common::Dialect;
use skep_functions::FunctionContext;
use skep_plan::logical::Node;
use skep_syntax::ast::{RelationKind, Stored};
use skep_syntax::{Quoting, in_standard_quoting, parse_expr, parse_query, quote_identifier};

use crate::plan::{column, substitute};
use crate::{Analyzer, ViewPlan};

/// A view's query with every table's schema, giving columns of the view's names. `None` if there is no such text.
pub fn query_for_postgres(catalog: &Catalog, context: &FunctionContext, view: &Table) -> Option<String> {
    let View { text, dialect, database, .. } = view.query()?;
    let catalog = catalog.permanent();
    let read = |text: String, dialect| {
        let query = Stored { tree: parse_query(&text, dialect).ok()?, text, dialect };
        let analyzer = Analyzer::new(&catalog, context).with_search_path(SearchPath::of_one(database));
        analyzer.with_dialect(dialect).view(&query, RelationKind::View).ok()
    };
    let ViewPlan { text: portable, rows, .. } = read(respelled(text, *dialect), Dialect::Postgres)?;
    if *dialect == Dialect::Hive && !Twins::default().plans(&read(text.clone(), *dialect)?.rows.plan, &rows.plan) {
        return None;
    }
    let portable = respelled(&portable, Dialect::Postgres);
    let names = view.all_columns().map(|column| &column.name);
    if names.clone().eq(rows.columns.iter().map(|column| &column.label)) {
        return Some(portable);
    }
    let names = names.map(|name| quote_identifier(name)).join(", ");
    Some(format!("SELECT * FROM ({portable}) AS {} ({names})", quote_identifier(&view.name)))
}

/// A default or a check of the table. `None` if it would mean something else.
pub fn expression_for_postgres(
    catalog: &Catalog,
    context: &FunctionContext,
    table: &Table,
    (text, dialect): (&str, Dialect),
) -> Option<String> {
    let columns = table.all_columns().map(|column| (column.name.clone(), column.ty.clone())).collect_vec();
    let read = |text: &str, dialect| {
        let mut analyzer = Analyzer::new(catalog, context).with_dialect(dialect);
        analyzer.scalar(&parse_expr(text, dialect).ok()?, &columns).ok()
    };
    let portable = respelled(text, dialect);
    (dialect == Dialect::Postgres || read(text, dialect)? == read(&portable, Dialect::Postgres)?).then_some(portable)
}

fn respelled(text: &str, dialect: Dialect) -> String {
    in_standard_quoting(text, if dialect == Dialect::Hive { Quoting::Hive } else { Quoting::Standard })
}

/// Compares two plans of one text, whose columns have different names.
#[derive(Default)]
struct Twins {
    /// For each column of the first plan, the second's in its place.
    columns: HashMap<String, Expr>,
}

impl Twins {
    fn plans(&mut self, first: &LogicalPlan, second: &LogicalPlan) -> bool {
        let fields = [first, second].map(|plan| plan.schema().fields());
        let is_alike = first.inputs().len() == second.inputs().len()
            && first.inputs().into_iter().zip(second.inputs()).all(|(first, second)| self.plans(first, second))
            && self.nodes(first, second)
            && fields[0].iter().map(|field| field.data_type()).eq(fields[1].iter().map(|field| field.data_type()));
        if !is_alike {
            return false;
        }
        for (first, second) in fields[0].iter().zip(fields[1]) {
            self.columns.entry(first.name().clone()).or_insert_with(|| column(second));
        }
        let renamed = expressions(first).into_iter().map(|expr| substitute(expr, &self.columns).ok());
        renamed.eq(expressions(second).into_iter().map(Some))
    }

    /// Compares what is neither an input nor an expression.
    fn nodes(&mut self, first: &LogicalPlan, second: &LogicalPlan) -> bool {
        use std::mem::discriminant;
        match (first, second, Node::of(first), Node::of(second)) {
            (LogicalPlan::Sort(first), LogicalPlan::Sort(second), ..) => {
                let order = |key: &datafusion_expr::SortExpr| (key.asc, key.nulls_first);
                first.expr.iter().map(order).eq(second.expr.iter().map(order))
            }
            (LogicalPlan::Join(first), LogicalPlan::Join(second), ..) => first.join_type == second.join_type,
            (.., Some(Node::Shared(first)), Some(Node::Shared(second))) => {
                self.plans(&first.source.plan, &second.source.plan)
            }
            (.., Some(Node::Rows(first)), Some(Node::Rows(second))) => {
                first.batches.iter().map(RecordBatch::columns).eq(second.batches.iter().map(RecordBatch::columns))
            }
            (.., Some(first), Some(second)) => discriminant(first) == discriminant(second),
            _ => discriminant(first) == discriminant(second),
        }
    }
}

fn expressions(plan: &LogicalPlan) -> Vec<Expr> {
    plan.expressions().into_iter().map(Expr::unalias).collect()
}
