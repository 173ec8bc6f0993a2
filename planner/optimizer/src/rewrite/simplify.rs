//! Folds constants and simplifies expressions, with DataFusion's simplifier.

use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_common::{DFSchemaRef, ScalarValue};
use datafusion_expr::simplify::SimplifyContext;
use datafusion_expr::{Expr, LogicalPlan};
use datafusion_optimizer::simplify_expressions::ExprSimplifier;
use skep_common::Result;

use crate::tree::{input_schema, map_inputs};

/// DataFusion spells a boolean CASE out as a disjunction whose size is the square of its branches.
const MOST_CASE_BRANCHES: usize = 16;

pub(super) struct Simplifier(ExprSimplifier);

pub(super) fn simplifier(schema: DFSchemaRef) -> Simplifier {
    Simplifier(ExprSimplifier::new(SimplifyContext::builder().with_schema(schema).build()))
}

impl Simplifier {
    pub fn simplify(&self, expr: Expr) -> datafusion_common::Result<Expr> {
        let is_long_case =
            |expr: &Expr| Ok(matches!(expr, Expr::Case(case) if case.when_then_expr.len() > MOST_CASE_BRANCHES));
        if expr.exists(is_long_case)? { Ok(expr) } else { self.0.simplify(expr) }
    }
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
