//! The stored rows of a table, as those of its next definition.

use datafusion_expr::LogicalPlan;
use skep_catalog::Table;
use skep_common::Result;
use skep_syntax::ast;
use skep_tables::Snapshot;

use super::row::{assigned_value, table_rows};
use crate::analysis::Analysis;
use crate::output::finish_query;
use crate::query::plan_file_scan;
use crate::relation::Relation;
use crate::scope::{Outer, Scope};

/// Where a column of the next definition gets its values.
#[derive(Clone, Copy)]
pub enum ColumnSource<'a> {
    /// An index into the present [`Table::all_columns`].
    Stored(usize),
    /// An expression on the present columns.
    Computed(&'a ast::Expr),
    Default,
}

/// `sources` has one entry for each column of `next`, whose constraints the rows must keep.
pub fn plan_reshape(
    analysis: &mut Analysis,
    files: Snapshot,
    next: &Table,
    sources: &[ColumnSource],
) -> Result<LogicalPlan> {
    let Relation { mut plan, columns } = plan_file_scan(&analysis.hints, files)?;
    let mut values = Vec::new();
    for (index, source) in sources.iter().enumerate() {
        match *source {
            ColumnSource::Stored(stored) => values.push((index, columns[stored].slot.typed())),
            ColumnSource::Computed(expr) => {
                let scope = Scope::new(&columns, Outer::default());
                values.push((index, assigned_value(analysis, expr, next, index, scope, &mut plan)?));
            }
            ColumnSource::Default => {}
        }
    }
    let rows = table_rows(analysis, next, values, plan)?;
    Ok(finish_query(analysis.functions, rows)?.plan)
}
