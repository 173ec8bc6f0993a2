//! Passes over a statement's plans that also enter their shared sub-plans.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use datafusion_expr::LogicalPlan;
use itertools::Itertools;
use skep_catalog::Table;
use skep_common::Result;
use skep_plan::logical::{Node, ScanFiles, Shared, SharedPlan};

use crate::tree::{as_scan, map_inputs};

/// Every node once, but none below a node that `is_closed`.
pub(super) fn all_nodes<'p>(
    plans: impl IntoIterator<Item = &'p LogicalPlan>,
    is_closed: fn(&LogicalPlan) -> bool,
) -> impl Iterator<Item = &'p LogicalPlan> {
    let (mut pending, mut entered) = (plans.into_iter().collect_vec(), HashSet::new());
    std::iter::from_fn(move || {
        pending.pop().inspect(|node| match Node::of(node) {
            _ if is_closed(node) => {}
            Some(Node::Shared(used)) if entered.insert(used.source.id) => pending.push(&used.source.plan),
            _ => pending.extend(node.inputs().into_iter().rev()),
        })
    })
}

pub(super) fn is_barrier(plan: &LogicalPlan) -> bool {
    matches!(Node::of(plan), Some(Node::Barrier(_)))
}

/// The tables that the plans read, other than through a view that hides them, or from files that the statement chose.
pub fn tables_in<'p>(plans: impl IntoIterator<Item = &'p LogicalPlan>) -> Vec<Arc<Table>> {
    let scans = all_nodes(plans, is_barrier).filter_map(as_scan);
    let tables = scans.filter(|scan| !matches!(scan.files, ScanFiles::Listed(_))).map(|scan| &scan.table);
    tables.unique_by(|table| table.id).cloned().collect()
}

/// Gives each use of a shared sub-plan the plan that `replace` makes of it, which is asked once for each.
pub(super) fn map_shared(
    plan: LogicalPlan,
    done: &mut HashMap<u64, Arc<SharedPlan>>,
    replace: &mut impl FnMut(&SharedPlan) -> Result<LogicalPlan>,
) -> Result<LogicalPlan> {
    let Some(Node::Shared(Shared { source, columns })) = Node::of(&plan) else {
        return map_inputs(plan, |input| map_shared(input, done, replace));
    };
    if !done.contains_key(&source.id) {
        let plan = map_shared(replace(source)?, done, replace)?;
        done.insert(source.id, SharedPlan::new(&source.name, plan, source.sharing));
    }
    Ok(Node::Shared(Shared { source: Arc::clone(&done[&source.id]), columns: columns.clone() }).leaf()?)
}
