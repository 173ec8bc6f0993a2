//! The operators that look at one batch at a time and hold no rows.

use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch, UInt32Array};
use arrow::compute::{filter_record_batch, take_arrays};
use arrow::datatypes::{DataType, FieldRef};
use datafusion_common::Result;
use datafusion_physical_expr::expressions::Column;
use futures::{StreamExt, TryStreamExt, future, stream};
use itertools::Itertools;
use skep_common::{BATCH_BYTES, BATCH_ROWS};
use skep_values::sizes::column_bytes;

use crate::task::{batch_of, evaluate, evaluate_all, produce, unless_too_much};
use crate::{Batches, Expression, Operator, Partitions, Task};

pub(crate) fn take_rows(batch: &RecordBatch, rows: &UInt32Array) -> Result<RecordBatch> {
    batch_of(batch.schema_ref(), take_arrays(batch.columns(), rows, None)?, rows.len())
}

/// The first rows are few, in case what is made of them is large.
const TRIAL_ROWS: usize = 256;

/// Makes batches of a partition's rows, from as many at a time as keep the results to the usual size.
fn in_pieces(
    mut input: Batches,
    first_rows: usize,
    make: impl Fn(&RecordBatch) -> Result<RecordBatch> + Send + 'static,
    made_bytes: impl Fn(&RecordBatch) -> usize + Send + 'static,
) -> Batches {
    produce(async move |mut output| {
        let (mut wanted, mut most) = (first_rows, BATCH_ROWS);
        while let Some(mut rest) = input.try_next().await? {
            while rest.num_rows() > 0 {
                let rows = wanted.min(most).min(rest.num_rows());
                let is_last = rows == rest.num_rows();
                match unless_too_much(make(&if is_last { rest.clone() } else { rest.slice(0, rows) }), rows)? {
                    None => most = rows.div_ceil(4),
                    Some(made) => {
                        wanted = (rows * BATCH_BYTES / made_bytes(&made).max(1)).max(1);
                        output.emit(made).await;
                        if is_last {
                            break;
                        }
                        rest = rest.slice(rows, rest.num_rows() - rows);
                    }
                }
            }
        }
        Ok(())
    })
}

pub(crate) fn renamed(batches: Batches, task: Task) -> Batches {
    batches.and_then(move |batch| future::ready(task.batch(batch.columns().to_vec(), batch.num_rows()))).boxed()
}

/// Rows that are known while planning, in one partition.
#[derive(Debug)]
pub struct Constant(pub Vec<RecordBatch>);

impl Operator for Constant {
    fn open(self: Arc<Self>, _: Vec<Partitions>, task: Task) -> Result<Partitions> {
        Ok(vec![renamed(stream::iter(self.0.clone()).map(Ok).boxed(), task)])
    }
}

#[derive(Debug)]
pub struct Project(pub Vec<Expression>);

impl Operator for Project {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let may_be_large = |(value, field): (&Expression, &FieldRef)| {
            !value.is::<Column>() && !field.data_type().is_primitive() && *field.data_type() != DataType::Boolean
        };
        let measured: Arc<[usize]> = self.0.iter().zip(task.schema.fields()).positions(may_be_large).collect();
        let project = |input| {
            let (project, task, measured) = (Arc::clone(&self), task.clone(), Arc::clone(&measured));
            in_pieces(
                input,
                if measured.is_empty() { BATCH_ROWS } else { TRIAL_ROWS },
                move |batch| task.batch(evaluate_all(&project.0, batch)?, batch.num_rows()),
                move |made| measured.iter().map(|column| column_bytes(made.column(*column))).sum(),
            )
        };
        Ok(inputs.remove(0).into_iter().map(project).collect())
    }
}

#[derive(Debug)]
pub struct Filter {
    pub predicate: Expression,
    /// The input columns to keep, so that those which only the predicate reads are not copied.
    pub columns: Vec<usize>,
}

impl Operator for Filter {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, _: Task) -> Result<Partitions> {
        let filter = |input| {
            let filter = Arc::clone(&self);
            let passing = move |batch: &RecordBatch| {
                let passes = evaluate(&filter.predicate, batch)?;
                Ok(filter_record_batch(&batch.project(&filter.columns)?, passes.as_boolean())?)
            };
            in_pieces(input, BATCH_ROWS, passing, |_| 0)
        };
        Ok(inputs.remove(0).into_iter().map(filter).collect())
    }
}

/// The partitions of all inputs, side by side.
#[derive(Debug)]
pub struct Union;

impl Operator for Union {
    fn open(self: Arc<Self>, inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        Ok(inputs.into_iter().flatten().map(|batches| renamed(batches, task.clone())).collect())
    }
}

/// Limits each partition by itself.
#[derive(Debug)]
pub struct Limit {
    pub skip: usize,
    pub fetch: Option<usize>,
}

impl Operator for Limit {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, _: Task) -> Result<Partitions> {
        Ok(inputs.remove(0).into_iter().map(|batches| self.of(batches)).collect())
    }
}

impl Limit {
    pub(crate) fn of(&self, mut batches: Batches) -> Batches {
        let mut skip = self.skip;
        let mut wanted = self.fetch.unwrap_or(usize::MAX);
        produce(async move |mut output| {
            while wanted > 0
                && let Some(batch) = batches.try_next().await?
            {
                let skipped = skip.min(batch.num_rows());
                let taken = wanted.min(batch.num_rows() - skipped);
                (skip, wanted) = (skip - skipped, wanted - taken);
                output.emit(batch.slice(skipped, taken)).await;
            }
            Ok(())
        })
    }
}
