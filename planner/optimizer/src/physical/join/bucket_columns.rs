//! An Iceberg table can be in buckets of several columns at once. A scan is arranged by one: that which it is joined on.

use std::collections::HashMap;

use datafusion_expr::{Expr, LogicalPlan};
use itertools::Itertools;
use skep_catalog::Bucketing;
use skep_common::Result;
use skep_plan::logical::Scan;
use skep_tables::{ColumnOrigin, source_of};

use super::pairing::widened_column;
use super::{EquiJoin, LEFT, RIGHT};
use crate::physical::clues::table_column;
use crate::tree::{nodes, scans};

/// For the scans that are to go by other buckets than their table's first: those, by the scan's id.
pub(crate) fn choose_bucket_columns(plans: &[&LogicalPlan]) -> Result<HashMap<u64, Bucketing>> {
    let mut choices = HashMap::new();
    for scan in plans.iter().flat_map(|plan| scans(plan)) {
        choices.insert(scan.id, source_of(&scan.table).bucketings(&scan.table)?);
    }
    if choices.values().all(|bucketings| bucketings.len() < 2) {
        return Ok(HashMap::new());
    }
    // Each use has the scans that it could find in buckets.
    let mut uses: Vec<Vec<(&Scan, &Bucketing)>> = Vec::new();
    for node in plans.iter().flat_map(|plan| nodes(plan)).collect_vec().into_iter().rev() {
        match node {
            LogicalPlan::Join(node) => {
                let join = EquiJoin::of(node);
                let sides = |key: &super::Key| {
                    [LEFT, RIGHT].map(|side| bucketed_by(&choices, join.inputs[side], &key.sides[side]))
                };
                uses.extend(join.keys.iter().map(sides).filter_map(|[left, right]| Some(vec![left?, right?])));
            }
            LogicalPlan::Aggregate(node) => {
                uses.extend(
                    node.group_expr.iter().filter_map(|key| Some(vec![bucketed_by(&choices, &node.input, key)?])),
                );
            }
            _ => {}
        }
    }
    // Joins come first, and the lowest of them. A use counts only if it agrees with all that was chosen before it.
    uses.sort_by_key(|scans| std::cmp::Reverse(scans.len()));
    let mut chosen: HashMap<u64, (&Scan, &Bucketing)> = HashMap::new();
    for scans in uses {
        if scans.iter().all(|(scan, wanted)| chosen.get(&scan.id).is_none_or(|(_, taken)| taken == wanted)) {
            chosen.extend(scans.into_iter().map(|choice| (choice.0.id, choice)));
        }
    }
    let changed =
        chosen.into_values().filter(|(scan, bucketing)| scan.table.layout().bucketing.as_ref() != Some(bucketing));
    Ok(changed.map(|(scan, bucketing)| (scan.id, bucketing.clone())).collect())
}

/// The scan that a key comes from, if it can be in buckets of that key alone.
fn bucketed_by<'a>(
    choices: &'a HashMap<u64, Vec<Bucketing>>,
    input: &'a LogicalPlan,
    key: &Expr,
) -> Option<(&'a Scan, &'a Bucketing)> {
    let name = widened_column(key)?;
    let of_scan = |scan: &'a Scan| match scan.column(name)?.source {
        ColumnOrigin::Data(index) => Some((scan, index)),
        _ => None,
    };
    let (scan, index) = table_column(input, name).or_else(|| scans(input).find_map(of_scan))?;
    let column = std::slice::from_ref(&scan.table.columns()[index].name);
    Some((scan, choices.get(&scan.id)?.iter().find(|bucketing| bucketing.columns == column)?))
}
