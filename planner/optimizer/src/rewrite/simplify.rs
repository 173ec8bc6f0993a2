//! Folds constants and simplifies expressions, with DataFusion's simplifier.

use datafusion_common::tree_node::Transformed;
use datafusion_common::{DFSchemaRef, ScalarValue};
use datafusion_expr::simplify::SimplifyContext;
use datafusion_expr::{Expr, LogicalPlan};
use datafusion_optimizer::simplify_expressions::ExprSimplifier;
use skep_common::Result;

use crate::tree::{input_schema, map_inputs};

pub(super) fn simplifier(schema: DFSchemaRef) -> ExprSimplifier {
    ExprSimplifier::new(SimplifyContext::builder().with_schema(schema).build())
}

/// Simplifies the conditions of filters and joins, so that pushdown sees their conjuncts.
pub(super) fn simplify_plan(plan: LogicalPlan) -> Result<LogicalPlan> {
    let plan = map_inputs(plan, simplify_plan)?;
    if !matches!(plan, LogicalPlan::Filter(_) | LogicalPlan::Join(_)) {
        return Ok(plan);
    }
    let simplifier = simplifier(input_schema(&plan)?);
    Ok(plan.map_expressions(|condition| simplifier.simplify(condition).map(Transformed::yes))?.data)
}

/// Whether a predicate is a constant that passes every row, or none.
pub(super) fn constant_verdict(predicate: &Expr) -> Option<bool> {
    predicate.as_literal().map(|value| value == &ScalarValue::Boolean(Some(true)))
}
