//! Window functions, over rows whose partition keys are adjacent.
//!
//! It works on one [`Span`] at a time: a batch of whole partitions, or one large partition that has been put aside.
//! Each call reads the span for itself and gives its results in pieces, which are set beside the rows.
//! Most calls work through a large partition on all threads ([`InParts`]).

mod aggregates;
mod distance;
mod distinct;
mod frames;
mod leaders;
mod offsets;
mod parts;
mod ranks;
mod span;

use std::fmt;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, UInt32Array, new_empty_array};
use arrow::compute::{LexicographicalComparator, take};
use arrow::datatypes::DataType;
use datafusion_common::{DataFusionError, Result, internal_datafusion_err};
use datafusion_execution::{TryEmitter, async_try_stream};
use datafusion_physical_expr::PhysicalSortExpr;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;
use skep_common::BATCH_BYTES;
use skep_functions::{AnyFold, Positional, TimeZone};
use skep_runtime::Cancel;
use skep_values::sizes::CopyCosts;

pub use frames::{Edge, Frame};
pub use leaders::Leaders;

use crate::rows::take_rows;
use crate::runs::{Runs, key_changes, whole_runs};
use crate::spill::{Stash, Stasher};
use crate::task::{Emitter, evaluate_all, produce};
use crate::{Expression, Operator, Partitions, Sort, Task};
use aggregates::Head;
use parts::InParts;
use span::{Part, Span};

/// The output has the input's columns, and then one for each call.
#[derive(Debug)]
pub struct Window {
    pub partition_by: Vec<Expression>,
    pub order_by: Vec<PhysicalSortExpr>,
    /// Whether each partition's rows already are in that order.
    pub ordered: bool,
    pub calls: Vec<WindowCall>,
    /// One frame may reach over any number of batches.
    pub cancel: Cancel,
    /// That in which a frame counts days from an instant.
    pub zone: TimeZone,
}

#[derive(Debug)]
pub struct WindowCall {
    pub function: WindowFunction,
    pub arguments: Vec<Expression>,
    /// Of the positional functions, only `first_value`, `last_value` and `nth_value` look at it.
    pub frame: Frame,
}

pub enum WindowFunction {
    Positional(Positional),
    Aggregate { fold: Arc<dyn AnyFold>, distinct: bool },
}

impl fmt::Debug for WindowFunction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Positional(function) => function.fmt(f),
            Self::Aggregate { .. } => f.write_str("Aggregate"),
        }
    }
}

/// Takes one call's results, in pieces of any length but zero.
type Results = TryEmitter<ArrayRef, DataFusionError>;

impl Operator for Window {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let window = |input| {
            let (window, task) = (Arc::clone(&self), task.clone());
            let mut partitions = whole_runs(input, window.partition_by.clone(), BATCH_BYTES, &task);
            produce(async move |mut output| {
                while let Some(partitions) = partitions.try_next().await? {
                    let span = match partitions {
                        Runs::Whole(batch) => Span::of_batch(&window, window.batch_in_order(batch)?)?,
                        Runs::Oversized(rows) => {
                            Span::of_partition(&window, window.partition_in_order(rows, &task).await?, &task).await?
                        }
                    };
                    window.emit(&Arc::new(span), &task, &mut output).await?;
                }
                Ok(())
            })
        };
        Ok(inputs.remove(0).into_iter().map(window).collect())
    }
}

impl Window {
    fn batch_in_order(&self, batch: RecordBatch) -> Result<RecordBatch> {
        if self.ordered {
            return Ok(batch);
        }
        let changes = key_changes(&evaluate_all(&self.partition_by, &batch)?, batch.num_rows())?;
        let keys: Vec<_> = self.order_by.iter().map(|key| key.evaluate_to_sort_column(&batch)).try_collect()?;
        let comparator = LexicographicalComparator::try_new(&keys)?;
        let mut order = (0..batch.num_rows() as u32).collect_vec();
        for partition in order.chunk_by_mut(|row, _| !changes.value(*row as usize)) {
            partition.sort_by(|&left, &right| comparator.compare(left as usize, right as usize));
        }
        take_rows(&batch, &order.into())
    }

    async fn partition_in_order(&self, rows: Stash, task: &Task) -> Result<Stash> {
        if self.ordered {
            return Ok(rows);
        }
        let columns = (0..task.schema.fields().len() - self.calls.len()).collect();
        let sorted = Arc::new(Sort { order: self.order_by.clone(), columns }).sorted(rows.into_batches(), task.clone());
        Stash::of(sorted, &mut Stasher::new(task.allowance(2 * task.threads()), task)).await
    }

    async fn emit(&self, span: &Arc<Span>, task: &Task, output: &mut Emitter) -> Result<()> {
        let whole = span.whole();
        let pending = |call| {
            let results = match InParts::of(span, call, task) {
                Some(parts) => async_try_stream(async move |mut output| parts.emit(&mut output).await).boxed(),
                None => results(span, &whole, None, call, task),
            };
            (results, new_empty_array(&DataType::Null))
        };
        let mut calls = (0..self.calls.len()).map(pending).collect_vec();
        let mut batches = span.rows.read();
        while let Some(batch) = batches.try_next().await? {
            let mut done = 0;
            while done < batch.num_rows() {
                let mut count = batch.num_rows() - done;
                for (results, piece) in &mut calls {
                    if piece.is_empty() {
                        *piece =
                            results.try_next().await?.ok_or_else(|| internal_datafusion_err!("too few results"))?;
                    }
                    count = count.min(piece.len());
                }
                let mut columns = batch.slice(done, count).columns().to_vec();
                for (_, piece) in &mut calls {
                    columns.push(piece.slice(0, count));
                    *piece = piece.slice(count, piece.len() - count);
                }
                output.emit(task.batch(columns, count)?).await;
                done += count;
            }
        }
        Ok(())
    }
}

fn result_type<'a>(window: &Window, call: usize, task: &'a Task) -> &'a DataType {
    task.schema.field(task.schema.fields().len() - window.calls.len() + call).data_type()
}

/// Those of one call, for the rows of one part.
fn results<'a>(
    span: &'a Span,
    part: &'a Part,
    head: Option<Head>,
    index: usize,
    task: &'a Task,
) -> BoxStream<'a, Result<ArrayRef>> {
    let (call, input, ty) = (&span.window.calls[index], &span.inputs[index], result_type(&span.window, index, task));
    let results = async_try_stream(async move |mut output| match &call.function {
        WindowFunction::Positional(Positional::Ranking(ranking)) => {
            ranks::emit(*ranking, span, part, ty, &mut output).await;
            Ok(())
        }
        WindowFunction::Positional(Positional::Shift { rows, .. }) => {
            offsets::emit_shifted(*rows, (span, part), input, ty, &mut output).await
        }
        WindowFunction::Positional(Positional::Edge { edge, skipped, .. }) => {
            offsets::emit_edges((*edge, *skipped), call.frame, (span, part), input, ty, &mut output).await
        }
        WindowFunction::Aggregate { fold, distinct } => {
            let aggregate =
                aggregates::FramedAggregate::new(fold.as_ref(), *distinct, call.frame, (span, part), input, task);
            aggregate.await?.emit(head, &mut output).await
        }
    });
    results.boxed()
}

/// Emits the values at these positions. Where many rows repeat a large array, it takes a few at a time.
async fn emit_taken(values: &ArrayRef, positions: &UInt32Array, output: &mut Results) -> Result<()> {
    for part in CopyCosts::of([values]).parts(positions.values()) {
        output.emit(take(values, &positions.slice(part.start, part.len()), None)?).await;
    }
    Ok(())
}
