//! Finds, for a DISTINCT call, the nearest earlier row of each row's partition that has the same arguments.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, Int64Array, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::nullif;
use arrow::datatypes::Int64Type;
use datafusion_common::Result;
use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;

use super::span::Span;
use crate::runs::KeyChanges;
use crate::sort::sorted_on;
use crate::spill::{Stash, Stasher};
use crate::task::unnamed;
use crate::{Task, number_keys};

const NO_ROW: i64 = -1;

/// The arguments, and then a column with the number of that row.
pub(super) async fn with_previous_rows(arguments: &Stash, span: &Span, task: &Task) -> Result<Stash> {
    if span.is_large {
        return by_sorting(arguments, task).await;
    }
    let (_, batch) = arguments.batch_at(0)?;
    let (numbers, first_rows) = number_keys(batch.columns())?;
    let mut latest = vec![NO_ROW; first_rows.len()];
    let mut partition_start = 0;
    let previous = numbers.iter().zip(&span.partition_starts).zip(0..).map(|((number, is_start), row)| {
        partition_start = if is_start { row } else { partition_start };
        let previous = std::mem::replace(&mut latest[*number as usize], row);
        if previous >= partition_start { previous } else { NO_ROW }
    });
    let mut stash = Stash::default();
    stash.lend(with_column(batch.columns(), previous.collect())?);
    Ok(stash)
}

/// Equal arguments are brought together, and then the rows are put back in their order.
async fn by_sorting(arguments: &Stash, task: &Task) -> Result<Stash> {
    let width = arguments.first_row()?.num_columns();
    let mut next_row = 0;
    let numbered = arguments.read().map(move |batch| {
        let batch = batch?;
        let rows = next_row..next_row + batch.num_rows() as i64;
        next_row = rows.end;
        with_column(batch.columns(), rows.collect())
    });
    let (mut changes, mut latest) = (KeyChanges::default(), NO_ROW);
    let linked = sorted_on(0..width, width + 1, numbered.boxed(), task).map(move |batch| {
        let batch = batch?;
        let starts = changes.starts(&batch.columns()[..width], batch.num_rows())?;
        let rows = batch.column(width).as_primitive::<Int64Type>().values();
        let previous = rows.iter().zip(&starts).map(|(row, is_first)| {
            let before = std::mem::replace(&mut latest, *row);
            if is_first { NO_ROW } else { before }
        });
        with_column(batch.columns(), previous.collect())
    });
    let kept = (0..width).chain([width + 1]).collect_vec();
    let in_order = sorted_on(width..width + 1, width + 2, linked.boxed(), task);
    let in_order = in_order.and_then(move |batch| std::future::ready(batch.project(&kept).map_err(Into::into)));
    Stash::of(in_order.boxed(), &mut Stasher::new(task.allowance(2 * task.threads()), task)).await
}

fn with_column(columns: &[ArrayRef], numbers: Vec<i64>) -> Result<RecordBatch> {
    unnamed([columns, &[Arc::new(Int64Array::from(numbers)) as ArrayRef]].concat())
}

/// Drops the column of previous rows. A row that repeats one from `start` on gets a NULL, which aggregates skip.
pub(super) fn without_repeats(mut columns: Vec<ArrayRef>, start: usize) -> Result<Vec<ArrayRef>> {
    let previous = columns.remove(columns.len() - 1);
    let previous = previous.as_primitive::<Int64Type>().values();
    let repeats = BooleanBuffer::collect_bool(previous.len(), |row| previous[row] >= start as i64);
    columns[0] = nullif(&columns[0], &BooleanArray::new(repeats, None))?;
    Ok(columns)
}
