//! Findings drawn from the measurements of a plan that has run, each with what to try.
//!
//! A rule goes by counts of rows, bytes and files, never by time, so that it finds the same on any machine. It speaks
//! only when it has a remedy, and when the rows are many enough to matter.

mod grouping;
mod joins;
mod scans;

use bytesize::ByteSize;
use itertools::Itertools;
use skep_catalog::{DEFAULT_DATABASE, Table};
use skep_conf::{Bytes, PlannerSettings};
use skep_operators::CommonKey;
use skep_syntax::{parse_expr, quote_name};

use crate::Explained;

/// No rule speaks of fewer rows than this.
const MANY_ROWS: u64 = 20_000;

/// A key is hot if it has this share of a shuffle's rows.
const HOT_SHARE: f64 = 0.2;

const MOST_FINDINGS: usize = 20;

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
}

/// A step of the plan, as a rule sees it.
struct Case<'a> {
    step: &'a Explained,
    number: usize,
    plan: &'a Explained,
    settings: &'a PlannerSettings,
}

const RULES: [fn(&Case) -> Option<Finding>; 10] = [
    joins::hot_key,
    grouping::hot_key,
    joins::small_side_was_shuffled,
    spill,
    grouping::map_side_did_not_reduce,
    scans::bad_estimate,
    joins::build_side_was_larger,
    scans::no_partition_pruned,
    scans::small_files,
    joins::buckets_would_help,
];

pub(crate) fn advise(plan: &Explained, settings: &PlannerSettings) -> Vec<Finding> {
    let cases =
        plan.shown_steps().enumerate().map(|(number, step)| Case { step, number, plan, settings }).collect_vec();
    let findings = RULES.iter().flat_map(|rule| cases.iter().filter_map(rule));
    // A table that is read twice needs its remedy once.
    findings.unique_by(|it| (it.kind, it.remedy.clone(), it.sql.clone())).take(MOST_FINDINGS).collect()
}

impl Case<'_> {
    fn finding(&self, kind: &'static str, fact: String, remedy: impl Into<String>, sql: Vec<String>) -> Finding {
        Finding { kind, step: self.number, fact, remedy: remedy.into(), sql }
    }

    /// The finding for a key that a shuffle below this step sent to one partition.
    fn hot_key_finding(&self, key: &CommonKey, remedy: &str, sql: Vec<String>) -> Finding {
        let fact = format!(
            "The key {} has about {:.0}% of the rows that were shuffled for the {}, and one partition got them all.",
            key.name,
            key.share * 100.0,
            self.step.kind
        );
        self.finding("hot key", fact, remedy, sql)
    }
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
    // An operator takes only a part of what is free, and its tables are larger than its rows.
    let enough_megabytes = (16 * (all + case.plan.peak_memory() as u64)).div_ceil(1 << 20).next_power_of_two();
    Some(match case.settings.query_memory_limit {
        Some(Bytes(limit)) if limit < enough_megabytes << 20 => {
            let sql = vec![format!("SET skep.query.memory.limit={enough_megabytes}MB")];
            case.finding("spill", fact, "Give it more, within the server's --memory-limit:", sql)
        }
        _ => case.finding(
            "spill",
            fact,
            "Raise the server's --memory-limit, or run it beside fewer queries.",
            Vec::new(),
        ),
    })
}

/// A name as a statement must write it: in backticks, unless it is a plain word.
fn written(name: &str) -> String {
    let is_plain = parse_expr(name, skep_common::Dialect::Hive)
        .is_ok_and(|expr| expr.as_name().is_some_and(|read| read.name == name));
    if is_plain { name.to_owned() } else { quote_name(name) }
}

fn table_name(table: &Table, suffix: &str) -> String {
    let name = written(&format!("{}{suffix}", table.name));
    if table.database == DEFAULT_DATABASE { name } else { format!("{}.{name}", written(&table.database)) }
}
