//! Findings about window functions.

use std::time::Duration;

use skep_plan::physical::{Clue, Kind};

use super::layouts::{bucket_count, bucketed_copy, for_window};
use super::{Case, Finding, MANY_ROWS, downwards, is_exchange, time_of};
use crate::Explained;

/// Totals are cheaper to join than to sort for, if each stands for this many rows.
const ROWS_PER_TOTAL: f64 = 100.0;

/// The share of the sort's time that is left over after a GROUP BY and a join have taken its place.
const TOTALS_GAIN: f64 = 0.6;

/// The rows that were shuffled and sorted for a window, if they are many, and the time that took.
pub(super) fn sorting(window: &Explained) -> Option<(u64, Duration)> {
    let sort = window.children.first().filter(|child| child.kind == Kind::Sort)?;
    let time = time_of(downwards(sort).skip(1).take_while(|step| is_exchange(step)).chain([sort]));
    Some((sort.metrics.rows(), time)).filter(|(rows, _)| *rows >= MANY_ROWS)
}

pub(super) fn costly_sort(case: &Case) -> Option<Finding> {
    let Clue::Window(window) = case.clue()? else { return None };
    let (rows, time) = sorting(case.step)?;
    if let Some(keys) = window.totals_by.as_ref().filter(|_| rows as f64 >= ROWS_PER_TOTAL * window.expected_partitions)
    {
        let fact = format!("The Window sorted {rows} rows, only to give each the totals of its partition.");
        let remedy =
            format!("Compute those in a subquery with GROUP BY {keys}, and join it with <=> on the same keys.");
        return Some(case.finding(("window", time.mul_f64(TOTALS_GAIN)), fact, remedy, Vec::new()));
    }
    let (keys, work) = for_window(case, window)?;
    let fact = format!("The Window had to sort {rows} rows of {}.", keys.table.name);
    let remedy = "If it is run often, read a copy in sorted buckets, which needs no shuffle or sort:";
    Some(case.finding(("window", work), fact, remedy, vec![bucketed_copy(keys, &window.order, bucket_count(rows))]))
}
