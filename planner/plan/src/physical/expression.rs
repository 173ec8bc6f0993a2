//! The expressions of a physical plan. They name their input's columns, and are lowered when an operator is built.

use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion_common::DFSchema;
use datafusion_expr::{Expr, SortExpr, WindowFunctionDefinition};
use datafusion_physical_expr::{PhysicalExpr, create_physical_expr};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use skep_catalog::Table;
use skep_common::{Error, Result};
use skep_functions::{FunctionContext, SetRecipe};
use skep_tables::scan_schema;

use super::{HasRecipe, Portable};
use crate::column_index::renumbered;

pub type Expression = Portable<Expr>;

/// An aggregate or window function.
pub type SetFunction = Portable<WindowFunctionDefinition>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SortKey {
    pub value: Expression,
    pub descending: bool,
    pub nulls_first: bool,
}

impl SortKey {
    pub fn all(order: &[SortExpr]) -> Vec<Self> {
        let key = |key: &SortExpr| Self {
            value: Expression::of(&key.expr),
            descending: !key.asc,
            nulls_first: key.nulls_first,
        };
        order.iter().map(key).collect()
    }
}

impl Expression {
    pub fn of(expr: &Expr) -> Self {
        Self::Made(expr.clone().unalias())
    }

    pub fn all<'e>(exprs: impl IntoIterator<Item = &'e Expr>) -> Vec<Self> {
        exprs.into_iter().map(Self::of).collect()
    }

    pub fn bind(&self, context: &FunctionContext) -> Result<Expr> {
        self.get_or_make(|recipe| recipe.bind(context))
    }
}

pub fn lower(expr: &Expr, schema: &DFSchema) -> Result<Arc<dyn PhysicalExpr>> {
    Ok(create_physical_expr(expr, schema, &Default::default(), &Default::default())?)
}

/// Lowers it over the table's `scan_schema`. `columns` has each name that it reads, with its index there.
pub fn lower_for_scan(expr: &Expr, columns: &[(usize, String)], table: &Table) -> Result<Arc<dyn PhysicalExpr>> {
    let whole = scan_schema(table);
    let fields = columns.iter().map(|(index, name)| whole.field(*index).clone().with_name(name)).collect_vec();
    let positions = columns.iter().map(|(index, _)| *index).collect_vec();
    renumbered(lower(expr, &DFSchema::try_from(Schema::new(fields))?)?, &positions)
}

impl HasRecipe for WindowFunctionDefinition {
    type Recipe = SetRecipe;

    fn recipe(&self) -> Result<SetRecipe> {
        SetRecipe::of(self).ok_or_else(|| Error::internal(format!("{self} cannot be sent to a worker")))
    }
}
