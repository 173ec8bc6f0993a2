//! Moves each predicate as far down as it can go.

use std::sync::Arc;

use datafusion_expr::{EmptyRelation, Expr, LogicalPlan, Projection, Union};
use itertools::Itertools;
use skep_common::Result;
use skep_functions::calls_java;
use skep_plan::logical::{Node, Sample, Scan, fresh_id};

use super::barrier;
use super::join_filters::{implied_by_or, push_into_join};
use super::simplify::{constant_verdict, simplifier};
use crate::tree::{
    DEEPEST_INLINING, Names, column, conjuncts, definition, depth, filter, map_inputs, name_of, name_set,
    nullable_schema, output_names, read_by, reads_only, size, substitute, unaliased, union,
};

/// A predicate stops at a projection that would make it larger than this, or nested views could double it at each level.
const MAX_SUBSTITUTED_NODES: usize = 256;

/// The plan filtered by the predicates, none of which is volatile.
pub(super) fn push_down(plan: LogicalPlan, mut predicates: Vec<Expr>) -> Result<LogicalPlan> {
    predicates.retain(|predicate| constant_verdict(predicate) != Some(true));
    if predicates.iter().any(|predicate| constant_verdict(predicate) == Some(false)) {
        let schema = nullable_schema(plan.schema().fields())?;
        return Ok(LogicalPlan::EmptyRelation(EmptyRelation { produce_one_row: false, schema }));
    }
    match plan {
        LogicalPlan::Filter(node) => {
            let (volatile, own): (Vec<_>, Vec<_>) =
                conjuncts(Some(node.predicate)).into_iter().partition(Expr::is_volatile);
            filter(
                push_down(Arc::unwrap_or_clone(node.input), own.into_iter().chain(predicates).unique().collect())?,
                volatile,
            )
        }
        LogicalPlan::Join(join) => push_into_join(join, predicates),
        LogicalPlan::Projection(projection) => through_projection(projection, predicates),
        LogicalPlan::Union(node) => into_branches(node, &predicates),
        plan => match Node::of(&plan) {
            Some(Node::Scan(scan)) => into_scan(scan, predicates),
            Some(Node::Barrier(_)) => {
                let (mut below, above) = barrier::divide(plan.inputs()[0], predicates);
                filter(map_inputs(plan, |input| push_down(input, std::mem::take(&mut below)))?, above)
            }
            _ => {
                let open = open_columns(&plan);
                let (mut below, above): (Vec<_>, Vec<_>) =
                    predicates.into_iter().partition(|predicate| !open.is_empty() && reads_only(predicate, &open));
                below.extend(
                    above.iter().filter(|_| !open.is_empty()).filter_map(|predicate| implied_by_or(predicate, &open)),
                );
                filter(map_inputs(plan, |input| push_down(input, below.clone()))?, above)
            }
        },
    }
}

/// The columns on which filtering a node's input is the same as filtering its output.
fn open_columns(plan: &LogicalPlan) -> Names {
    match (plan, Node::of(plan)) {
        (LogicalPlan::Sort(sort), _) if sort.fetch.is_none() => name_set(plan),
        (LogicalPlan::Aggregate(aggregate), _) => read_by(&aggregate.group_expr),
        (LogicalPlan::Window(window), _) => match window.window_expr.first().map(unaliased) {
            Some(Expr::WindowFunction(call)) => read_by(&call.params.partition_by),
            _ => Names::default(),
        },
        (_, Some(Node::Generate(_) | Node::Distribute(_))) => name_set(plan.inputs()[0]),
        (_, Some(Node::Expand(expand))) => {
            let unchanged = |&(position, name): &(usize, &str)| {
                expand.projections.iter().all(|projection| name_of(unaliased(&projection[position])) == Some(name))
            };
            output_names(plan).enumerate().filter(unchanged).map(|(_, name)| name.into()).collect()
        }
        _ => Names::default(),
    }
}

fn through_projection(projection: Projection, predicates: Vec<Expr>) -> Result<LogicalPlan> {
    let (mut below, mut above) = (Vec::new(), Vec::new());
    for predicate in predicates {
        let rewritten = substitute(predicate.clone(), |name| definition(&projection, name).cloned())?;
        let is_too_deep = depth(&rewritten) > DEEPEST_INLINING.max(depth(&predicate));
        let copies_java = read_by([&predicate]).iter().filter_map(|name| definition(&projection, name)).any(calls_java);
        if rewritten.is_volatile()
            || copies_java
            || is_too_deep
            || size(&rewritten) > size(&predicate) + MAX_SUBSTITUTED_NODES
        {
            above.push(predicate);
        } else if rewritten == predicate {
            below.push(predicate);
        } else {
            let simplifier = simplifier(nullable_schema(projection.input.schema().fields())?);
            below.extend(conjuncts(Some(simplifier.simplify(rewritten)?)));
        }
    }
    filter(
        map_inputs(LogicalPlan::Projection(projection), |input| push_down(input, std::mem::take(&mut below)))?,
        above,
    )
}

fn into_branches(node: Union, predicates: &[Expr]) -> Result<LogicalPlan> {
    let fields = node.schema.fields();
    let branches = node.inputs.into_iter().map(|branch| {
        let rename = |name: &str| fields.find(name).map(|(position, _)| column(branch.schema().field(position).name()));
        let renamed = predicates.iter().map(|predicate| substitute(predicate.clone(), rename)).try_collect()?;
        push_down(Arc::unwrap_or_clone(branch), renamed)
    });
    union(branches.try_collect()?, fields)
}

fn into_scan(scan: &Scan, predicates: Vec<Expr>) -> Result<LogicalPlan> {
    // A sample of so many rows is taken before it is filtered.
    let (inside, above) = match scan.sample {
        Some(Sample::Rows(_)) => (Vec::new(), predicates),
        _ => (predicates, Vec::new()),
    };
    let filters = scan.filters.iter().cloned().chain(inside).unique().collect();
    // Copies of one scan may now read different files.
    filter(Node::Scan(Scan { id: fresh_id(), filters, ..scan.clone() }).leaf()?, above)
}
