//! Computes once the parts that a node's expressions have in common.

use std::sync::Arc;

use datafusion_expr::{LogicalPlan, Window};
use datafusion_optimizer::common_subexpr_eliminate::CommonSubexprEliminate;
use datafusion_optimizer::{OptimizerContext, OptimizerRule};
use skep_common::Result;

use crate::tree::{column, map_inputs, name_set, output_names, project, reads_only};

/// The one stock rule. It moves out only what every row evaluates anyway: never a branch of a CASE, or a volatile call.
pub(super) fn compute_once(plan: LogicalPlan) -> Result<LogicalPlan> {
    Ok(CommonSubexprEliminate::new().rewrite(separate_windows(plan)?, &OptimizerContext::new())?.data)
}

/// The rule moves a part below all adjacent windows, so a projection must part those that read each other's results.
fn separate_windows(plan: LogicalPlan) -> Result<LogicalPlan> {
    let plan = map_inputs(plan, separate_windows)?;
    let LogicalPlan::Window(window) = plan else { return Ok(plan) };
    let mut below = window.input.as_ref();
    while let LogicalPlan::Window(lower) = below {
        below = &lower.input;
    }
    let names = name_set(below);
    if window.window_expr.iter().all(|call| reads_only(call, &names)) {
        return Ok(LogicalPlan::Window(window));
    }
    let input = project(LogicalPlan::clone(&window.input), output_names(&window.input).map(column).collect())?;
    Ok(LogicalPlan::Window(Window { input: Arc::new(input), ..window }))
}
