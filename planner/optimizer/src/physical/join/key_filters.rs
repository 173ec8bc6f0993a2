//! Sends a build side's keys to the scans that feed the probe side.

use datafusion_expr::{Expr, LogicalPlan};
use skep_plan::logical::{Node, Sample, Scan, ScanColumn, fresh_id};
use skep_plan::physical::{KeyFilter, Preserved};
use skep_tables::ColumnOrigin;

use super::{EquiJoin, Side, other};
use crate::estimate::matched_share;
use crate::physical::facts::Facts;
use crate::physical::placement::Reach;
use crate::physical::planner::Planner;
use crate::physical::scan::PendingFilter;
use crate::sources::numbered;
use crate::tree::{definition, name_of, output_names, side_of, unaliased};

/// A filter that is expected to pass more than this is not worth applying.
const MOST_PASSED: f64 = 0.7;

/// A filter goes no further down, or each join of a long chain would send one to every table before it.
const FURTHEST_STEPS: usize = 32;

/// Must come before the probe side is planned.
pub(crate) fn plant_key_filters<'a>(planner: &mut Planner<'a>, join: &EquiJoin<'a>, probe: Side) -> Vec<KeyFilter> {
    let is_on_workers = planner.reach == Reach::Workers;
    let wanted = wanted_key_filters(&planner.facts, join, probe);
    let plant = |(position, scan, source): (usize, &Scan, &ScanColumn)| {
        let filter = KeyFilter { id: fresh_id(), key: position, column: numbered(scan, source) };
        planner.key_filters.entry(scan.id).or_default().push(PendingFilter { filter: filter.clone(), is_on_workers });
        filter
    };
    wanted.into_iter().map(plant).collect()
}

/// The position of each key that is worth filtering a scan's column by.
pub(crate) fn wanted_key_filters<'a>(
    facts: &Facts<'a>,
    join: &EquiJoin<'a>,
    probe: Side,
) -> Vec<(usize, &'a Scan, &'a ScanColumn)> {
    let mut filters = Vec::new();
    if join.preserved(probe) == Preserved::Unmatched {
        return filters;
    }
    let settings = facts.settings();
    let build = facts.estimator.estimate(join.inputs[other(probe)]);
    for (position, key) in join.keys.iter().enumerate().filter(|(_, key)| !key.null_safe) {
        let Some(name) = name_of(&key.sides[probe]) else { continue };
        for (scan, source) in origins(join.inputs[probe], name, FURTHEST_STEPS) {
            let values = facts.sources.scan(scan).estimate.column(source.field.name());
            let wanted = match source.source {
                ColumnOrigin::Partition(_) => settings.run_time_partition_pruning,
                _ => {
                    settings.run_time_filters
                        && matched_share(values, build.values_of(&key.sides[other(probe)]), build.rows) < MOST_PASSED
                }
            };
            filters.extend(wanted.then_some((position, scan, source)));
        }
    }
    filters
}

/// The scanned columns whose rows matter to the plan's output only where the named column has the same value.
fn origins<'p>(plan: &'p LogicalPlan, name: &str, steps: usize) -> Vec<(&'p Scan, &'p ScanColumn)> {
    let Some(steps) = steps.checked_sub(1) else { return Vec::new() };
    let from_input = |input: &'p LogicalPlan, name: Option<&str>| {
        name.filter(|name| output_names(input).any(|it| it == *name))
            .map_or_else(Vec::new, |name| origins(input, name, steps))
    };
    let among = |keys: &[Expr]| keys.iter().any(|key| name_of(key) == Some(name)).then_some(name);
    match (plan, Node::of(plan)) {
        (_, Some(Node::Scan(scan))) if !matches!(scan.sample, Some(Sample::Rows(_))) => {
            scan.column(name).map(|column| (scan, column)).into_iter().collect()
        }
        (LogicalPlan::Filter(_), _) | (_, Some(Node::Generate(_) | Node::Barrier(_))) => {
            from_input(plan.inputs()[0], Some(name))
        }
        (LogicalPlan::Projection(node), _) => from_input(&node.input, definition(node, name).and_then(name_of)),
        (LogicalPlan::Aggregate(node), _) => from_input(&node.input, among(&node.group_expr)),
        (LogicalPlan::Window(node), _) => match node.window_expr.first().map(unaliased) {
            Some(Expr::WindowFunction(call)) => from_input(&node.input, among(&call.params.partition_by)),
            _ => Vec::new(),
        },
        (LogicalPlan::Union(node), _) => {
            let position = output_names(plan).position(|it| it == name);
            let in_branch =
                |branch: &'p LogicalPlan| from_input(branch, position.and_then(|it| output_names(branch).nth(it)));
            node.inputs.iter().flat_map(|branch| in_branch(branch)).collect()
        }
        (LogicalPlan::Join(node), _) => {
            let join = EquiJoin::of(node);
            let side = side_of(join.inputs, name);
            [
                from_input(join.inputs[side], Some(name)),
                from_input(join.inputs[other(side)], join.partner_of(name, other(side))),
            ]
            .concat()
        }
        _ => Vec::new(),
    }
}
