//! Findings about GROUP BY.

use skep_plan::physical::{GroupStage, Kind};

use super::{Case, Finding, MANY_ROWS, downwards, hot_key_of, is_exchange};
use crate::Explained;

/// The map side was of no use if there are this many groups for each row.
const USELESS_REDUCTION: f64 = 0.9;

/// The steps of the GROUP BY that ends in this one, from the top down.
pub(super) fn stages(last: &Explained) -> Vec<&Explained> {
    let belongs = |step: &&Explained| {
        let is_stage = matches!(step.kind, Kind::GroupBy(_) | Kind::MarkDistinct | Kind::Expand) || is_exchange(step);
        // The last stage of another GROUP BY has a clue of its own.
        is_stage && step.notes.clue.is_none()
    };
    [last].into_iter().chain(downwards(last).skip(1).take_while(belongs)).collect()
}

/// The shuffle that feeds a GROUP BY's last stage.
fn shuffle_below(step: &Explained) -> Option<&Explained> {
    step.children.first().filter(|child| {
        matches!(step.kind.group_stage(), Some(GroupStage::Final | GroupStage::Complete)) && child.kind == Kind::Shuffle
    })
}

pub(super) fn hot_key(case: &Case) -> Option<Finding> {
    let shuffle = shuffle_below(case.step)?;
    let settings = case.settings;
    let key = hot_key_of([shuffle]).filter(|_| !settings.spread_group_by)?;
    let has_few_groups = case.step.metrics.rows() < shuffle.metrics.rows() / 10;
    let (remedy, setting) = if has_few_groups && !settings.map_side_aggregation {
        ("Aggregating before the shuffle would leave few of them:", "hive.map.aggr")
    } else {
        ("A first shuffle at random would spread them:", "hive.groupby.skewindata")
    };
    Some(case.hot_key_finding(&key, remedy, vec![format!("SET {setting}=true")]))
}

pub(super) fn map_side_did_not_reduce(case: &Case) -> Option<Finding> {
    let map_side = shuffle_below(case.step)?
        .children
        .first()
        .filter(|child| child.kind.group_stage() == Some(GroupStage::Hash))?;
    let rows = map_side.children.first()?.metrics.rows();
    let groups = case.step.metrics.rows();
    // The setting holds for the whole query. Beside a join, a map side wastes little before it would give up.
    let was_brief = map_side.metrics.remark().is_some() || rows < 2 * case.settings.map_side_check_rows as u64;
    let helps_elsewhere = |step: &Explained| {
        step.kind.group_stage() == Some(GroupStage::Hash)
            && step.metrics.rows() * 2 < step.children[0].metrics.rows()
            && step.metrics.rows() > 100
    };
    let is_minor = was_brief && case.plan.steps().any(Explained::is_join) || case.plan.steps().any(helps_elsewhere);
    if rows < MANY_ROWS || (groups as f64) < rows as f64 * USELESS_REDUCTION || is_minor {
        return None;
    }
    let fact = format!(
        "Map-side aggregation took {rows} rows and gave {}: nearly every row has a key of its own.",
        map_side.metrics.rows()
    );
    Some(case.finding(
        ("map side", map_side.metrics.time()),
        fact,
        "Leave that stage out:",
        vec!["SET hive.map.aggr=false".into()],
    ))
}
