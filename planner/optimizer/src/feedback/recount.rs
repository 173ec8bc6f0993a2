//! Once one scan has belied its estimate, measures the others before the plan relies on theirs.

use skep_common::Result;
use skep_plan::logical::Scan;
use skep_tables::recount;

use super::lessons::Count;
use super::{Lessons, Signature};
use crate::sources::{OpenScan, lowered_filter};

/// A sample is rough, so it replaces only an estimate that it puts out by this factor.
const CLEARLY_WRONG: f64 = 3.0;

pub(super) fn recount_scan(scan: &Scan, open: &OpenScan, lessons: &mut Lessons) -> Result<()> {
    // The scan itself may never come to the rows on which a sample fails.
    let Ok(counted) = recount(&open.snapshot, lowered_filter(scan)?.as_ref()) else { return Ok(()) };
    let differ = |a: f64, b: f64| a.max(b) > CLEARLY_WRONG * a.min(b).max(1.0);
    let mut table_rows = open.estimate.most_rows.unwrap_or(open.estimate.rows);
    if differ(table_rows, counted.rows as f64) {
        table_rows = counted.rows as f64;
        lessons.table_rows.insert(open.number, table_rows);
    }
    let expected = table_rows * open.selectivity;
    let rows = counted.passing.map(|share| share * table_rows).filter(|rows| differ(*rows, expected));
    if differ(rows.unwrap_or(expected), open.estimate.rows) {
        lessons.add(Signature::of_scan(open.number), Count::Exactly(rows.unwrap_or(expected)));
    }
    Ok(())
}
