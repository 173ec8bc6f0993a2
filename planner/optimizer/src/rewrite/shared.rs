//! Decides for each sub-plan with several uses whether each gets a copy, or all read one spool.

use std::collections::HashMap;

use datafusion_expr::LogicalPlan;
use datafusion_expr::utils::disjunction;
use itertools::Itertools;
use skep_common::Result;
use skep_plan::logical::{Node, Shared, Sharing, has_volatile_call};

use crate::tree::{Names, column, filter, map_inputs, named, nodes, output_names, project, select, substitute};

/// The plans to spool, with their ids. A plan only uses those before it.
pub(super) type Spooled = Vec<(u64, LogicalPlan)>;

fn as_shared(plan: &LogicalPlan) -> Option<&Shared> {
    match Node::of(plan) {
        Some(Node::Shared(shared)) => Some(shared),
        _ => None,
    }
}

struct SharedUses {
    plan: LogicalPlan,
    uses: usize,
    sharing: Sharing,
}

/// Applies `prepare` to every plan and sub-plan, since that may share more, and then inlines those not worth a spool.
pub(super) fn separate(
    plans: Vec<LogicalPlan>,
    prepare: fn(LogicalPlan) -> Result<LogicalPlan>,
) -> Result<(Vec<LogicalPlan>, Spooled)> {
    let plans: Vec<_> = plans.into_iter().map(prepare).try_collect()?;
    let mut sources = HashMap::new();
    let mut finished = Vec::new();
    plans.iter().try_for_each(|plan| find_sources(plan, prepare, &mut sources, &mut finished))?;

    let (mut inlined, mut spooled) = (HashMap::new(), Vec::new());
    for (id, source) in finished.into_iter().filter_map(|id| sources.remove_entry(&id)) {
        let plan = inline(source.plan, &inlined)?;
        if source.uses == 1 || source.sharing == Sharing::MayCopy && is_cheap_to_repeat(&plan) {
            inlined.insert(id, plan);
        } else {
            spooled.push((id, plan));
        }
    }
    Ok((plans.into_iter().map(|plan| inline(plan, &inlined)).try_collect()?, spooled))
}

/// `finished` lists each source after those that it uses.
fn find_sources(
    plan: &LogicalPlan,
    prepare: fn(LogicalPlan) -> Result<LogicalPlan>,
    sources: &mut HashMap<u64, SharedUses>,
    finished: &mut Vec<u64>,
) -> Result<()> {
    for source in nodes(plan).filter_map(as_shared).map(|shared| &shared.source) {
        if let Some(known) = sources.get_mut(&source.id) {
            known.uses += 1;
            continue;
        }
        let plan = prepare(source.plan.clone())?;
        find_sources(&plan, prepare, sources, finished)?;
        sources.insert(source.id, SharedUses { plan, uses: 1, sharing: source.sharing });
        finished.push(source.id);
    }
    Ok(())
}

/// A copy of a mere scan can take its own filters and use the table's layout, which beats reading a spool.
fn is_cheap_to_repeat(plan: &LogicalPlan) -> bool {
    nodes(plan).all(|node| match node {
        LogicalPlan::Projection(_) | LogicalPlan::Filter(_) => !has_volatile_call(node),
        _ => node.inputs().is_empty() || matches!(Node::of(node), Some(Node::Barrier(_))),
    })
}

fn inline(plan: LogicalPlan, inlined: &HashMap<u64, LogicalPlan>) -> Result<LogicalPlan> {
    match as_shared(&plan).and_then(|shared| Some((shared, inlined.get(&shared.source.id)?))) {
        Some((shared, source)) => {
            project(source.clone(), shared.columns.iter().map(|(from, to)| named(column(from), to.name())).collect())
        }
        None => map_inputs(plan, |input| inline(input, inlined)),
    }
}

/// Spools only the rows and columns that some use wants.
pub(super) fn narrow_to_uses(
    plans: &[LogicalPlan],
    spooled: &mut Spooled,
    narrow: fn(LogicalPlan) -> Result<LogicalPlan>,
) -> Result<()> {
    for position in (0..spooled.len()).rev() {
        let (id, source) = spooled[position].clone();
        let users = plans.iter().chain(spooled[position + 1..].iter().map(|(_, plan)| plan));
        let (mut columns, mut uses, mut conditions) = (Names::default(), 0, Vec::new());
        for node in users.flat_map(nodes) {
            let used = |plan| as_shared(plan).filter(|shared| shared.source.id == id);
            if let Some(shared) = used(node) {
                uses += 1;
                columns.extend(shared.columns.iter().map(|(from, _)| from.clone()));
            } else if let LogicalPlan::Filter(node) = node
                && let Some(shared) = used(&node.input).filter(|_| !node.predicate.is_volatile())
            {
                let in_source =
                    |name: &str| shared.columns.iter().find(|(_, to)| to.name() == name).map(|it| column(&it.0));
                conditions.push(substitute(node.predicate.clone(), in_source)?);
            }
        }
        let wanted = (conditions.len() == uses).then(|| disjunction(conditions.into_iter().unique())).flatten();
        let names = output_names(&source).filter(|name| columns.contains(*name));
        spooled[position].1 = narrow(select(filter(source.clone(), wanted.into_iter().collect())?, names)?)?;
    }
    Ok(())
}
