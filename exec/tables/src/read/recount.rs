//! Measures a scan on its files, for a plan whose estimates have proved wrong.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::buffer::BooleanBuffer;
use datafusion_physical_expr::PhysicalExpr;
use itertools::Itertools;
use skep_common::{BATCH_ROWS, Result};

use super::estimates::rows_in_files;
use super::sample::{read_at, spots};
use super::{Condition, Necessity, Snapshot};

/// A filter is tried on all rows of a table that has no more than this, in no more than so many files.
const WHOLLY_TRIED_ROWS: u64 = 1 << 17;
const WHOLLY_TRIED_FILES: usize = 8;

/// On a larger table it is tried on a batch at so many places.
const SPOTS: u64 = 4;

/// If the shares that pass at two places differ by more, the rows are clustered, and a sample says little.
const LIKE_SHARES: f64 = 3.0;

pub struct Recount {
    /// Before the filter.
    pub rows: u64,
    /// The share of them that the filter keeps, if a sample can tell.
    pub passing: Option<f64>,
}

pub fn recount(snapshot: &Snapshot, filter: Option<&Arc<dyn PhysicalExpr>>) -> Result<Recount> {
    let rows = rows_in_files(snapshot)?;
    let Some(filter) = filter else { return Ok(Recount { rows, passing: Some(1.0) }) };
    let is_small = rows <= WHOLLY_TRIED_ROWS && snapshot.files.len() <= WHOLLY_TRIED_FILES;
    let (spots, batches) = if is_small {
        // The rows of a compressed text file were a guess.
        let whole_files = snapshot.files.iter().map(|file| (Arc::clone(file), 0..file.length));
        (whole_files.collect(), 2 * WHOLLY_TRIED_ROWS as usize / BATCH_ROWS)
    } else {
        (spots(snapshot, SPOTS), 1)
    };
    let conditions = Condition::all_of(&snapshot.table, [filter], Necessity::Required)?;
    let columns = conditions.iter().flat_map(|it| &it.columns).copied().sorted().dedup().collect_vec();
    let (mut seen, mut passed, mut least, mut most) = (Vec::new(), 0, 1.0_f64, 0.0_f64);
    for batch in read_at(snapshot, columns.clone(), &spots, batches)?.iter().filter(|batch| batch.num_rows() > 0) {
        snapshot.context.check_cancelled()?;
        let passing = passing_rows(batch, &columns, &conditions)?;
        let share = passing as f64 / batch.num_rows() as f64;
        seen.push(batch.num_rows());
        (passed, least, most) = (passed + passing, least.min(share), most.max(share));
    }
    let is_even = seen.len() > 1 && least > 0.0 && most <= LIKE_SHARES * least;
    let share = passed as f64 / seen.iter().sum::<usize>().max(1) as f64;
    Ok(Recount { rows, passing: (is_small || is_even).then_some(share) })
}

/// The batch has these columns of the table, which ascend.
fn passing_rows(batch: &RecordBatch, columns: &[usize], conditions: &[Condition]) -> Result<usize> {
    let rows = batch.num_rows();
    let column = |index: &usize| Arc::clone(batch.column(columns.partition_point(|it| it < index)));
    let mut passing = BooleanBuffer::new_set(rows);
    for condition in conditions {
        passing = &passing & condition.evaluate(condition.columns.iter().map(column).collect(), rows)?.values();
    }
    Ok(passing.count_set_bits())
}
