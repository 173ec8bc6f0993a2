//! Findings about joins whose condition has no equality between the two sides.

use skep_plan::physical::{Clue, Pairing};

use super::{Case, Finding, tables_of};

/// A join is cheap if it forms fewer pairs than this, or if one side has only so few rows, as a subquery's value has.
const MANY_PAIRS: u64 = 1_000_000;
const FEW_ROWS: u64 = 20;

pub(super) fn too_many_pairs(case: &Case) -> Option<Finding> {
    let (join, Clue::NoKey(pairing)) = (case.step, case.clue()?) else { return None };
    let [probe, build] = &join.children[..] else { return None };
    let (probe_rows, build_rows, rows) = (probe.metrics.rows(), build.metrics.rows(), join.metrics.rows());
    let pairs = probe_rows.saturating_mul(build_rows);
    if pairs < MANY_PAIRS || probe_rows.min(build_rows) < FEW_ROWS {
        return None;
    }
    let sides = format!("{probe_rows} rows of {} with {build_rows} of {}", tables_of(probe), tables_of(build));
    let compared = format!("The {} has no equal keys, so it compared {sides}, and kept {rows} pairs.", join.kind);
    // A search spares the pairs that fail. Where none is to be had, the steps above would get fewer rows too.
    let failing = join.metrics.time().mul_f64(1.0 - (rows as f64 / pairs as f64).min(1.0));
    let (work, fact, remedy) = match pairing {
        Pairing::SearchIsOff => {
            let sql = vec!["SET skep.optimize.join.search=true".into()];
            return Some(case.finding(("no key", failing), compared, "It could search for them instead:", sql));
        }
        Pairing::LacksCondition(condition) => {
            (failing, compared, format!("To let it search for them, add AND {condition} to its condition."))
        }
        Pairing::InArray { array, value } => {
            let remedy =
                format!("Give each element a row with LATERAL VIEW explode({array}), and join that to {value}.");
            (failing, compared, remedy)
        }
        Pairing::EveryPair => {
            let remedy = "Add an equality that all wanted pairs have, such as the same day, prefix or cell of a grid; \
                          or a range, with one table on each side of its comparisons.";
            (failing, compared, remedy.into())
        }
        Pairing::OpenRange if rows >= MANY_PAIRS.max(FEW_ROWS * probe_rows.max(build_rows)) => {
            let fact = format!("The {} has a range with one end, so it made {rows} pairs from {sides}.", join.kind);
            let remedy =
                "Bound the other end too. For a running total or the latest earlier row, use a window function.";
            (case.pipeline_time(), fact, remedy.into())
        }
        Pairing::NoCondition if rows >= MANY_PAIRS => {
            let fact = format!("The {} has no condition, so it paired each of {sides}.", join.kind);
            let remedy = "If only some pairs are meant, add ON with their keys. If all are, aggregate each side first.";
            (case.pipeline_time(), fact, remedy.into())
        }
        Pairing::Searched | Pairing::OpenRange | Pairing::NoCondition => return None,
    };
    Some(case.finding(("no key", work), fact, remedy, Vec::new()))
}
