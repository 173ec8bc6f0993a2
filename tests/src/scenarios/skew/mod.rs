//! Skew is found wherever it is, and spreading it changes no answer.

mod late_keys;
mod statistics;
mod windows;

use std::ops::Range;

use late_keys::*;
use serde_json::Value;
use statistics::*;
use windows::*;

use crate::server::Session;

/// `SKEP_SEEDS=100` searches for longer.
fn seeds() -> Range<u64> {
    0..std::env::var("SKEP_SEEDS").map_or(4, |count| count.parse().unwrap())
}

/// The lowest step with this operator, of the first inputs. `explain` reads like `EXPLAIN ANALYZE`.
fn step(session: &mut Session, explain: &str, sql: &str, operator: &str) -> Value {
    let plan: Value = serde_json::from_str(&session.run(&format!("{explain} FORMATTED {sql}"))[0]).unwrap();
    let downwards = std::iter::successors(Some(&plan), |step| step["children"].get(0));
    downwards.filter(|step| step["operator"] == operator).last().unwrap_or_else(|| panic!("{plan:#}")).clone()
}

/// The share of a step's rows that its fullest partition has.
fn fullest(step: &Value) -> f64 {
    let rows = step["partition_rows"].as_array().unwrap().iter().filter_map(Value::as_f64);
    rows.fold(0.0, f64::max) / step["rows"].as_f64().unwrap()
}

scenarios![
    a_key_that_turns_hot_late_is_spread_on_either_side,
    late_keys_change_no_answer,
    a_map_side_that_gave_up_still_aggregates_a_hot_key,
    estimates_know_the_commonest_values,
    analyze_adds_them_to_the_statistics_of_earlier_releases,
    workers_spread_a_key_that_only_statistics_know,
    a_views_reader_learns_nothing_of_them,
    windows_over_a_hot_partition_agree_with_a_plain_loop,
];
