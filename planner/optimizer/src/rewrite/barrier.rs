//! Which of a reader's predicates may run on the rows that a view hides.
//!
//! A predicate tells of a row that it drops only by failing. So it may pass a view's barrier if (1) it cannot fail
//! for any value, and (2) neither can the view's own expressions, which take the place of its columns on the way down.

use datafusion_expr::{Expr, LogicalPlan};
use itertools::Itertools;
use skep_plan::logical::Node;

use crate::tree::{Names, output_names, read_by};

/// The predicates that may go below a barrier over `view`, and those that must stay above it.
pub(super) fn divide(view: &LogicalPlan, predicates: Vec<Expr>) -> (Vec<Expr>, Vec<Expr>) {
    let fallible = if predicates.is_empty() { Names::default() } else { fallible_columns(view) };
    predicates.into_iter().partition(|predicate| !can_fail(predicate, &fallible))
}

fn can_fail(expr: &Expr, fallible: &Names) -> bool {
    !read_by([expr]).is_disjoint(fallible) || skep_functions::can_fail(expr)
}

/// The columns that are computed by something that can fail.
fn fallible_columns(plan: &LogicalPlan) -> Names {
    let inputs = plan.inputs().into_iter().map(|input| (input, fallible_columns(input))).collect_vec();
    let is_fallible = |position: usize, name: &str| match (plan, Node::of(plan)) {
        (LogicalPlan::Projection(node), _) => can_fail(&node.expr[position], &inputs[0].1),
        (LogicalPlan::Union(_), _) => {
            inputs.iter().any(|(input, fallible)| fallible.contains(input.schema().field(position).name()))
        }
        (_, Some(Node::Shared(_) | Node::Recursion(_))) => true,
        _ => inputs.iter().any(|(_, fallible)| fallible.contains(name)),
    };
    let names = output_names(plan).enumerate().filter(|&(position, name)| is_fallible(position, name));
    names.map(|(_, name)| name.to_owned()).collect()
}
