//! VALUES.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use datafusion_common::ScalarValue;
use itertools::Itertools;
use skep_common::{BATCH_ROWS, Error, HiveType, Result, SqlState};
use skep_functions::{Typed, Unify};
use skep_plan::logical::{Node, Rows};
use skep_syntax::ast;

use super::common_type::{column_type, convert};
use crate::analysis::Analysis;
use crate::expr::bind_exprs;
use crate::functions::Functions;
use crate::plan::{Plan, Slot};
use crate::relation::{Column, Columns, Relation};
use crate::scope::{Outer, Scope};

/// A row's values, and the plan of one row that computes any subqueries in them.
pub type BoundRow = (Vec<Typed>, Plan);

pub fn plan_values(analysis: &mut Analysis, values: &ast::Values, outer: Outer) -> Result<Relation> {
    let no_columns = Columns::default();
    let mut rows: Vec<BoundRow> = Vec::new();
    for row in &values.rows {
        let mut plan = Plan::one_row();
        rows.push((bind_exprs(analysis, row, Scope::new(&no_columns, outer), &mut plan)?, plan));
    }
    let mut types = Vec::new();
    for column in 0..values.names.len() {
        let place = |row: usize| values.rows[row][column].span;
        let mismatch = |row: usize, above: &HiveType| {
            let message = format!("this value is {}, but those above it are {above}", rows[row].0[column].ty);
            Error::new(SqlState::DATATYPE_MISMATCH, message).at(place(row))
        };
        let cells = rows.iter().map(|(cells, _)| cells[column].clone()).collect();
        let ty = column_type(analysis.functions, ("VALUES", Unify::Branches), cells, mismatch);
        let ty = ty.map_err(|error| error.at(place(0)))?;
        for (cells, _) in rows.iter_mut().filter(|(cells, _)| cells[column].ty != ty) {
            analysis.context().cancel.planning_step()?;
            cells[column] = convert(analysis.functions, cells[column].clone(), &ty)?;
        }
        types.push(ty);
    }
    let prefix = if analysis.functions.is_postgres() { "column" } else { "col" };
    let labels = (1..)
        .zip(&values.names)
        .map(|(number, name)| name.as_ref().map_or(format!("{prefix}{number}"), |name| name.label().to_owned()));
    let columns = labels.zip(types).map(|(label, ty)| Column::new(&label, Slot::new(&label, ty)));
    plan_rows(analysis.functions, rows, columns.collect())
}

/// A relation of the given rows, whose values are cast to the columns' types.
pub fn plan_rows(functions: Functions, mut rows: Vec<BoundRow>, columns: Columns) -> Result<Relation> {
    for (cells, _) in &mut rows {
        functions.context.cancel.planning_step()?;
        *cells = cells
            .drain(..)
            .zip(columns.iter())
            .map(|(cell, column)| functions.cast(cell, &column.slot.ty))
            .try_collect()?;
    }
    let is_constant = |(cells, _): &BoundRow| cells.iter().all(|cell| cell.constant().is_some());
    let mut inputs = Vec::new();
    for run in rows.chunk_by(|a, b| is_constant(a) && is_constant(b)) {
        let field =
            |column: &Column| if inputs.is_empty() { column.slot.field.clone() } else { column.slot.twin().field };
        let fields = columns.iter().map(field).collect_vec();
        let (cells, plan) = &run[0];
        inputs.push(if is_constant(&run[0]) {
            let schema = Arc::new(Schema::new(fields));
            let batches = run.chunks(BATCH_ROWS).map(|rows| constant_batch(rows, &schema)).try_collect()?;
            Node::Rows(Rows { schema, batches }).leaf()?.into()
        } else {
            let mut plan = plan.clone();
            plan.project(cells.iter().map(|cell| cell.expr.clone()).zip(fields))?;
            plan
        });
    }
    Ok(Relation { plan: Plan::union(inputs), columns })
}

fn constant_batch(rows: &[BoundRow], schema: &Arc<Schema>) -> Result<RecordBatch> {
    let column = |index: usize| {
        ScalarValue::iter_to_array(rows.iter().filter_map(|(cells, _)| cells[index].constant().cloned()))
    };
    Ok(RecordBatch::try_new(Arc::clone(schema), (0..schema.fields().len()).map(column).try_collect()?)?)
}
