//! Window functions, over rows whose partition keys are adjacent. It holds one batch, or one partition if larger.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array, RecordBatch, UInt32Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{LexicographicalComparator, concat, take};
use datafusion_common::Result;
use datafusion_expr::EmitTo;
use datafusion_physical_expr::PhysicalSortExpr;
use datafusion_physical_expr::aggregate::AggregateFunctionExpr;
use datafusion_physical_expr::window::WindowExpr;
use futures::TryStreamExt;
use itertools::Itertools;

use crate::aggregate::groups_accumulator;
use crate::rows::take_rows;
use crate::runs::{key_changes, whole_runs};
use crate::task::{emit_sliced, evaluate, evaluate_all, produce};
use crate::{Expression, Operator, Partitions, Task};

/// The output has the input's columns, and then one for each call.
#[derive(Debug)]
pub struct Window {
    pub partition_by: Vec<Expression>,
    pub order_by: Vec<PhysicalSortExpr>,
    /// Whether each partition's rows already are in that order.
    pub ordered: bool,
    pub calls: Vec<WindowCall>,
}

/// The commonest calls are computed for all of a batch's partitions at once.
#[derive(Debug)]
pub enum WindowCall {
    RowNumber,
    Rank,
    DenseRank,
    /// An aggregate whose frame is the whole partition.
    Total(Arc<AggregateFunctionExpr>),
    PerPartition(Arc<dyn WindowExpr>),
}

impl Operator for Window {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let window = |input| {
            let (window, task) = (Arc::clone(&self), task.clone());
            let mut batches = whole_runs(input, window.partition_by.clone(), &task);
            produce(async move |mut output| {
                while let Some(batch) = batches.try_next().await? {
                    emit_sliced(window.compute(batch, &task)?, &mut output).await;
                }
                Ok(())
            })
        };
        Ok(inputs.remove(0).into_iter().map(window).collect())
    }
}

impl Window {
    fn compute(&self, mut batch: RecordBatch, task: &Task) -> Result<RecordBatch> {
        let rows = batch.num_rows();
        let changes = key_changes(&evaluate_all(&self.partition_by, &batch)?, rows)?;
        let bounds = std::iter::once(0).chain(changes.set_indices().map(|row| row + 1)).chain([rows]);
        let partitions = bounds.tuple_windows().map(|(start, end)| start..end).collect_vec();
        if !self.ordered {
            batch = self.sort_within(&batch, &partitions)?;
        }
        let mut columns = batch.columns().to_vec();
        for call in &self.calls {
            columns.push(match call {
                WindowCall::RowNumber => number(&changes, &BooleanBuffer::new_set(rows - 1), false),
                WindowCall::Rank => number(&changes, &self.peer_changes(&batch)?, false),
                WindowCall::DenseRank => number(&changes, &self.peer_changes(&batch)?, true),
                WindowCall::Total(function) => total(function, &batch, &partitions)?,
                WindowCall::PerPartition(function) => {
                    let slices = partitions.iter().map(|rows| batch.slice(rows.start, rows.len()));
                    let results: Vec<_> = slices.map(|partition| function.evaluate(&partition)).try_collect()?;
                    concat(&results.iter().map(AsRef::as_ref).collect_vec())?
                }
            });
        }
        task.batch(columns, rows)
    }

    fn sort_within(&self, batch: &RecordBatch, partitions: &[Range<usize>]) -> Result<RecordBatch> {
        let keys: Vec<_> = self.order_by.iter().map(|key| key.evaluate_to_sort_column(batch)).try_collect()?;
        let comparator = LexicographicalComparator::try_new(&keys)?;
        let mut order = (0..batch.num_rows() as u32).collect_vec();
        for rows in partitions {
            order[rows.clone()].sort_by(|&left, &right| comparator.compare(left as usize, right as usize));
        }
        take_rows(batch, &order.into())
    }

    fn peer_changes(&self, batch: &RecordBatch) -> Result<BooleanBuffer> {
        let keys: Vec<_> = self.order_by.iter().map(|key| evaluate(&key.expr, batch)).try_collect()?;
        key_changes(&keys, batch.num_rows())
    }
}

/// Ranks the rows of each partition, giving peers the same rank.
fn number(partition_changes: &BooleanBuffer, peer_changes: &BooleanBuffer, dense: bool) -> ArrayRef {
    let (mut position, mut rank) = (1, 1);
    let later_ranks = partition_changes.iter().zip(peer_changes).map(|(new_partition, new_peers)| {
        position = if new_partition { 1 } else { position + 1 };
        let next_rank = if dense && !new_partition { rank + 1 } else { position };
        rank = if new_partition | new_peers { next_rank } else { rank };
        rank
    });
    Arc::new(Int32Array::from(std::iter::once(1).chain(later_ranks).collect_vec()))
}

fn total(function: &Arc<AggregateFunctionExpr>, batch: &RecordBatch, partitions: &[Range<usize>]) -> Result<ArrayRef> {
    let groups = partitions.iter().enumerate().flat_map(|(group, rows)| std::iter::repeat_n(group, rows.len()));
    let groups = groups.collect_vec();
    let mut totals = groups_accumulator(function)?;
    totals.update_batch(&evaluate_all(&function.expressions(), batch)?, &groups, None, partitions.len())?;
    let groups = UInt32Array::from_iter_values(groups.into_iter().map(|group| group as u32));
    Ok(take(&totals.evaluate(EmitTo::All)?, &groups, None)?)
}
