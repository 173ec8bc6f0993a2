//! Findings drawn from the measurements of a plan that has run, each with what to try and the time that could save.
//!
//! Whether a rule has a remedy depends on counts of rows, bytes and files. What the remedy is worth depends on the time
//! of the steps that it would shorten, and [`ranking`] keeps only those that are worth enough.

mod distinct;
mod grouping;
mod joins;
mod layouts;
mod no_key;
mod ranking;
mod scans;
mod windows;

use std::time::Duration;

use bytesize::ByteSize;
use itertools::Itertools;
use skep_conf::{Bytes, PlannerSettings, Settings};
use skep_operators::CommonKey;
use skep_plan::physical::{Clue, Kind};

pub use layouts::{LayoutUse, TableLayout, WantedLayout, bucket_count};
use ranking::Clock;

use crate::Explained;

/// No rule speaks of fewer rows than this.
const MANY_ROWS: u64 = 20_000;

/// A key is hot if it has this share of a shuffle's rows.
const HOT_SHARE: f64 = 0.2;

#[derive(Clone, Debug)]
pub struct Finding {
    /// A short name, such as `hot key`.
    pub kind: &'static str,
    /// The number of the step that it is about.
    pub step: usize,
    /// What was measured.
    pub fact: String,
    pub remedy: String,
    /// The statements that carry out the remedy, unless it is a change to the query or to the server.
    pub sql: Vec<String>,
    /// About how much sooner the query would end.
    pub saves: Duration,
    /// The same as a share of its time.
    pub share: f64,
}

#[derive(Debug, Default)]
pub(crate) struct Advice {
    /// The one that could save most comes first.
    pub findings: Vec<Finding>,
    pub layouts: Vec<WantedLayout>,
}

/// A step of the plan, as a rule sees it.
struct Case<'a> {
    step: &'a Explained,
    number: usize,
    /// The steps that its rows pass, from the root down.
    above: &'a [&'a Explained],
    plan: &'a Explained,
    settings: &'a PlannerSettings,
    clock: Clock,
}

const RULES: [fn(&Case) -> Option<Finding>; 13] = [
    joins::hot_key,
    grouping::hot_key,
    joins::small_side_was_shuffled,
    no_key::too_many_pairs,
    spill,
    grouping::map_side_did_not_reduce,
    distinct::costly_distinct,
    windows::costly_sort,
    scans::bad_estimate,
    joins::build_side_was_larger,
    scans::no_partition_pruned,
    scans::small_files,
    joins::buckets_would_help,
];

pub(crate) fn advise(plan: &Explained, elapsed: Duration, settings: &Settings) -> Advice {
    let clock = Clock::new(time_of(plan.steps()), elapsed);
    let mut advice = Advice::default();
    let (mut above, mut pending) = (Vec::new(), vec![(plan, 0)]);
    for number in 0.. {
        let Some((step, depth)) = pending.pop() else { break };
        above.truncate(depth);
        let case = Case { step, number, above: &above, plan, settings: &settings.planner, clock };
        advice.findings.extend(RULES.iter().filter_map(|rule| rule(&case)));
        advice.layouts.extend(layouts::wanted(&case));
        above.push(step);
        pending.extend(step.shown_children().iter().rev().map(|child| (child, depth + 1)));
    }
    advice.layouts.retain(|layout| clock.share_of(layout.saves) >= settings.session.advice_least_share);
    Advice { findings: ranking::rank(advice.findings, &settings.session), ..advice }
}

impl Case<'_> {
    /// `work` is the time in operators that the remedy would spare.
    fn finding(
        &self,
        (kind, work): (&'static str, Duration),
        fact: String,
        remedy: impl Into<String>,
        sql: Vec<String>,
    ) -> Finding {
        let saves = self.clock.saved_by(work);
        Finding { kind, step: self.number, fact, remedy: remedy.into(), sql, saves, share: self.clock.share_of(saves) }
    }

    fn clue(&self) -> Option<&Clue> {
        self.step.notes.clue.as_deref()
    }

    /// The time of this step, and of those that take its rows in the same partitions.
    fn pipeline_time(&self) -> Duration {
        time_of(self.above.iter().rev().copied().take_while(|step| !is_exchange(step)).chain([self.step]))
    }

    /// The finding for a key that a shuffle below this step sent to one partition.
    fn hot_key_finding(&self, key: &CommonKey, remedy: &str, sql: Vec<String>) -> Finding {
        let fact = format!(
            "The key {} has about {:.0}% of the rows that were shuffled for the {}, and one partition got them all.",
            key.name,
            key.share * 100.0,
            self.step.kind
        );
        let even_share = 1.0 / self.step.metrics.partition_rows().len().max(1) as f64;
        let work = self.pipeline_time().mul_f64(key.share * (1.0 - even_share));
        self.finding(("hot key", work), fact, remedy, sql)
    }
}

fn time_of<'a>(steps: impl IntoIterator<Item = &'a Explained>) -> Duration {
    steps.into_iter().map(|step| step.metrics.time()).sum()
}

fn is_exchange(step: &Explained) -> bool {
    matches!(step.kind, Kind::Shuffle | Kind::Gather | Kind::Stage(_))
}

/// A step and its first inputs, from the top down, as far as EXPLAIN shows them.
fn downwards(step: &Explained) -> impl Iterator<Item = &Explained> {
    std::iter::successors(Some(step), |step| step.shown_children().first())
}

fn tables_of(side: &Explained) -> String {
    let names = side.steps().filter_map(|step| Some(&step.snapshot()?.table.name)).unique().join(", ");
    if names.is_empty() { "one side".into() } else { names }
}

/// The hottest of the keys that these steps shuffled, if it is hot.
fn hot_key_of<'a>(steps: impl IntoIterator<Item = &'a Explained>) -> Option<CommonKey> {
    let with_stages = |step: &'a Explained| step.children.iter().filter(|it| it.kind.stage().is_some()).chain([step]);
    let keys = steps.into_iter().flat_map(with_stages).filter_map(|step| step.metrics.commonest_key());
    keys.filter(|key| key.share >= HOT_SHARE && key.rows >= MANY_ROWS).max_by_key(|key| key.rows)
}

fn spill(case: &Case) -> Option<Finding> {
    let own = case.step.metrics.spilled_bytes();
    if own == 0 || case.plan.steps().any(|other| other.metrics.spilled_bytes() > own) {
        return None;
    }
    let all = case.plan.spilled_bytes() as u64;
    let fact =
        format!("The query wrote {} to disk for lack of memory, most of it in the {}.", ByteSize(all), case.step.kind);
    // A row that spills is handled twice.
    let worth = ("spill", time_of(case.plan.steps().filter(|step| step.metrics.spilled_bytes() > 0)) / 2);
    // An operator takes only a part of what is free, and its tables are larger than its rows.
    let enough_megabytes = (16 * (all + case.plan.peak_memory() as u64)).div_ceil(1 << 20).next_power_of_two();
    Some(match case.settings.query_memory_limit {
        Some(Bytes(limit)) if limit < enough_megabytes << 20 => {
            let sql = vec![format!("SET skep.query.memory.limit={enough_megabytes}MB")];
            case.finding(worth, fact, "Give it more, within the server's --memory-limit:", sql)
        }
        _ => {
            case.finding(worth, fact, "Raise the server's --memory-limit, or run it beside fewer queries.", Vec::new())
        }
    })
}
