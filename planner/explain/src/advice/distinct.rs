//! Findings about DISTINCT.

use itertools::Itertools;
use skep_plan::physical::{Clue, Distinct, GroupStage, Kind};

use super::layouts::{bucket_count, bucketed_copy, for_group_by};
use super::{Case, Finding, MANY_ROWS, downwards, grouping, time_of};
use crate::Explained;

/// A sketch is exact, and no quicker, for a few thousand values. So the groups must have far more.
const SKETCHED_VALUES: u64 = 20_000;

/// The share of the time that a sketch saves.
const SKETCH_GAIN: f64 = 0.7;

pub(super) fn costly_distinct(case: &Case) -> Option<Finding> {
    let Clue::Grouping { distinct: Some(distinct), .. } = case.clue()? else { return None };
    let stages = grouping::stages(case.step);
    let rows = downwards(stages.last()?).nth(1)?.metrics.rows();
    let (groups, time) = (case.step.metrics.rows(), time_of(stages.iter().copied()));
    if rows < MANY_ROWS || !case.step.metrics.has_ended() || case.step.kind == Kind::GroupBy(GroupStage::Hash) {
        return None;
    }
    // Without a GROUP BY of its own, the values were marked, and a quarter of the rows or more are expected to differ.
    let is_last =
        |step: &&&Explained| matches!(step.kind.group_stage(), Some(GroupStage::Final | GroupStage::Complete));
    let values = stages[1..].iter().find(is_last).map_or(rows / 4, |step| step.metrics.rows());
    match distinct {
        Distinct::Rows if groups == rows => {
            let fact = format!("The Group By looked for repeats in {rows} rows, and found none.");
            let remedy = "If there never are any, leave out the DISTINCT, or write UNION ALL for UNION.";
            Some(case.finding(("distinct", time), fact, remedy, Vec::new()))
        }
        Distinct::Counts(counted) if values >= SKETCHED_VALUES * groups.max(1) => {
            let fact = format!("Counting DISTINCT values exactly kept every one of them, out of {rows} rows.");
            let swap = |value: &String| format!("approx_distinct({value}) for count(DISTINCT {value})");
            let remedy = format!("If within 2% will do, write {}.", counted.iter().unique().map(swap).join(", and "));
            Some(case.finding(("distinct", time.mul_f64(SKETCH_GAIN)), fact, remedy, Vec::new()))
        }
        _ => {
            let (keys, work) = for_group_by(case)?;
            let fact = format!("DISTINCT hashed {rows} rows of {}, in {groups} groups.", keys.table.name);
            let remedy = "If it is run often, read a copy in sorted buckets, where each group's rows lie together:";
            Some(case.finding(("distinct", work), fact, remedy, vec![bucketed_copy(keys, &[], bucket_count(rows))]))
        }
    }
}
