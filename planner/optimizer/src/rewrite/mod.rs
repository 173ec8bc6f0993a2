//! Logical rewrites. None of them depends on how a join or GROUP BY will run.

mod barrier;
mod columns;
mod common_parts;
mod documents;
mod early_grouping;
mod filters;
mod invariants;
mod join_filters;
mod join_graph;
mod join_order;
mod not_in;
mod shared;
mod shifted_sums;
mod simplify;

use datafusion_expr::{Expr, LogicalPlan};
use itertools::Itertools;
use skep_common::Result;
use skep_conf::PlannerSettings;
use skep_functions::FunctionContext;

use crate::Environment;
use crate::feedback::{StatementKey, is_revisable};
use crate::sources::Sources;
use crate::tree::unaliased;

/// These run first, in this order. They make every step give as few rows and columns as it can, and need no sizes.
const NARROWING: [fn(LogicalPlan) -> Result<LogicalPlan>; 3] =
    [simplify::simplify_plan, |plan| filters::push_down(plan, Vec::new()), columns::prune];

/// These run next, in this order, once the files of each scan are known.
const ORDERING: [Rule; 6] = [SHARE_SUMS, GROUP_EARLY, ORDER_JOINS, READ_DOCUMENTS_ONCE, COMPUTE_ONCE, MARK_INVARIANTS];

/// Those of them that run again when estimates have proved wrong.
const REORDERING: [Rule; 2] = [GROUP_EARLY, ORDER_JOINS];

struct Rule {
    is_on: fn(&PlannerSettings) -> bool,
    apply: fn(LogicalPlan, &Sources, &FunctionContext) -> Result<LogicalPlan>,
}

const SHARE_SUMS: Rule = Rule { is_on: |_| true, apply: |plan, _, context| shifted_sums::share_sums(plan, context) };

const GROUP_EARLY: Rule = Rule {
    is_on: |settings| settings.order_joins_by_cost && settings.group_early && settings.map_side_aggregation,
    apply: |plan, sources, _| early_grouping::group_early(plan, sources),
};

const ORDER_JOINS: Rule = Rule {
    is_on: |settings| settings.order_joins_by_cost,
    apply: |plan, sources, _| columns::prune(join_order::order_joins(plan, sources)?),
};

const READ_DOCUMENTS_ONCE: Rule =
    Rule { is_on: |_| true, apply: |plan, _, context| documents::read_documents_once(plan, context) };

const COMPUTE_ONCE: Rule = Rule { is_on: |_| true, apply: |plan, _, _| common_parts::compute_once(plan) };

const MARK_INVARIANTS: Rule =
    Rule { is_on: |_| true, apply: |plan, sources, _| invariants::mark_invariants(plan, sources) };

/// Rewrites the plans of one statement together, since they may share sub-plans.
pub(crate) fn rewrite(plans: Vec<LogicalPlan>, environment: &Environment) -> Result<(Vec<LogicalPlan>, Sources)> {
    if plans.iter().all(is_constant_row) {
        return Ok((plans, Sources::default()));
    }
    let (plans, spooled) = narrow_all(plans)?;
    let mut sources = Sources::default();
    let all = || spooled.iter().map(|(_, plan)| plan).chain(&plans);
    sources.open_scans(all(), environment)?;
    if let Some(book) = environment.lessons.filter(|_| sources.has_scans() && is_revisable(all())) {
        sources.recall(StatementKey::of(all(), environment.context)?, book);
    }
    for (id, plan) in spooled {
        let plan = apply(&ORDERING, plan, &sources, environment)?;
        sources.spooled.insert(id, plan);
    }
    let plans = plans.into_iter().map(|plan| apply(&ORDERING, plan, &sources, environment)).try_collect()?;
    Ok((plans, sources))
}

/// Decides again what [`rewrite`] decided by estimates.
pub(crate) fn reorder(
    plans: Vec<LogicalPlan>,
    mut sources: Sources,
    environment: &Environment,
) -> Result<(Vec<LogicalPlan>, Sources)> {
    for id in sources.spooled.keys().copied().sorted() {
        let plan = apply(&REORDERING, sources.spooled[&id].clone(), &sources, environment)?;
        sources.spooled.insert(id, plan);
    }
    let plans = plans.into_iter().map(|plan| apply(&REORDERING, plan, &sources, environment)).try_collect()?;
    Ok((plans, sources))
}

/// The rewrites that need no sizes. It also gives the sub-plans to spool, each with its id and after those that it uses.
pub(crate) fn narrow_all(plans: Vec<LogicalPlan>) -> Result<(Vec<LogicalPlan>, shared::Spooled)> {
    let (plans, mut spooled) = shared::separate(plans, not_in::split_not_in)?;
    let plans: Vec<_> = plans.into_iter().map(narrow).try_collect()?;
    shared::narrow_to_uses(&plans, &mut spooled, narrow)?;
    Ok((plans, spooled))
}

/// Connection pools send such a query before each use, and no rewrite would change it.
fn is_constant_row(plan: &LogicalPlan) -> bool {
    let is_plain = |expr| matches!(unaliased(expr), Expr::Literal(..) | Expr::Column(_));
    match plan {
        LogicalPlan::Projection(node) => node.expr.iter().all(is_plain) && is_constant_row(&node.input),
        _ => matches!(plan, LogicalPlan::EmptyRelation(_)),
    }
}

pub(crate) fn narrow(plan: LogicalPlan) -> Result<LogicalPlan> {
    NARROWING.iter().try_fold(plan, |plan, rule| rule(plan))
}

fn apply(rules: &[Rule], plan: LogicalPlan, sources: &Sources, environment: &Environment) -> Result<LogicalPlan> {
    let mut rules = rules.iter().filter(|rule| (rule.is_on)(environment.settings()));
    rules.try_fold(plan, |plan, rule| (rule.apply)(plan, sources, environment.context))
}
