//! Finds a schema's columns by name in constant time.
//!
//! DataFusion searches a schema from its start for each column of each expression, which for a wide table is quadratic.
//! So there it is shown only the columns that an expression reads.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use datafusion_common::DFSchema;
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_expr::{Expr, ExprSchemable};
use datafusion_physical_expr::{PhysicalExpr, expressions};
use itertools::Itertools;
use skep_common::Result;

use crate::physical::lower;

/// Searching so few costs less than indexing them.
const FEW_COLUMNS: usize = 64;

pub struct ColumnIndex {
    schema: DFSchema,
    /// Empty if the columns are few.
    positions: HashMap<String, usize>,
}

impl ColumnIndex {
    pub fn new(schema: &SchemaRef) -> Result<Self> {
        let fields = schema.fields().iter().enumerate().rev().filter(|_| schema.fields().len() > FEW_COLUMNS);
        let positions = fields.map(|(position, field)| (field.name().clone(), position)).collect();
        Ok(Self { schema: DFSchema::try_from(Arc::clone(schema))?, positions })
    }

    pub fn schema(&self) -> &SchemaRef {
        self.schema.inner()
    }

    pub fn position(&self, name: &str) -> Result<usize> {
        self.positions.get(name).map_or_else(|| Ok(self.schema().index_of(name)?), |position| Ok(*position))
    }

    pub fn type_of(&self, expr: &Expr) -> Result<DataType> {
        Ok(if self.positions.is_empty() {
            expr.get_type(&self.schema)?
        } else {
            expr.get_type(&self.read_by(expr)?.0)?
        })
    }

    /// The columns that the expressions make, any of which may be NULL.
    pub fn fields_of<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Result<Vec<FieldRef>> {
        let field = |expr: &Expr| Ok(Arc::new(Field::new(expr.qualified_name().1, self.type_of(expr)?, true)));
        exprs.into_iter().map(field).collect()
    }

    pub fn lower(&self, expr: &Expr) -> Result<Arc<dyn PhysicalExpr>> {
        if self.positions.is_empty() {
            return lower(expr, &self.schema);
        }
        let (narrow, positions) = self.read_by(expr)?;
        renumbered(lower(expr, &narrow)?, &positions)
    }

    /// The columns that it reads, and their positions.
    fn read_by(&self, expr: &Expr) -> Result<(DFSchema, Vec<usize>)> {
        let positions: Vec<_> = expr.column_refs().iter().map(|column| self.position(&column.name)).try_collect()?;
        let fields = positions.iter().map(|position| Arc::clone(&self.schema.fields()[*position])).collect_vec();
        Ok((DFSchema::try_from(Schema::new(fields))?, positions))
    }
}

/// Makes each column read the one whose number is at its own in `positions`.
pub(crate) fn renumbered(expression: Arc<dyn PhysicalExpr>, positions: &[usize]) -> Result<Arc<dyn PhysicalExpr>> {
    let renumber = |part: Arc<dyn PhysicalExpr>| {
        let Some(column) = part.downcast_ref::<expressions::Column>() else { return Ok(Transformed::no(part)) };
        Ok(Transformed::yes(Arc::new(expressions::Column::new(column.name(), positions[column.index()])) as _))
    };
    Ok(expression.transform_up(renumber)?.data)
}
