//! What an operator is given while it runs.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion_common::{DataFusionError, Result};
use datafusion_common_runtime::SpawnedTask;
use datafusion_execution::{TaskContext, TryEmitter, async_try_stream};
use datafusion_physical_expr::PhysicalExpr;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use skep_common::{Error, SqlState};
use skep_values::sizes::slices;

use crate::Metrics;

/// One partition's rows. It does no work until it is polled, and stops all its work when it is dropped.
pub type Batches = BoxStream<'static, Result<RecordBatch>>;
pub type Partitions = Vec<Batches>;
pub type Expression = Arc<dyn PhysicalExpr>;
pub(crate) type Emitter = TryEmitter<RecordBatch, DataFusionError>;

#[derive(Clone)]
pub struct Task {
    /// The operator's name, for errors.
    pub name: Arc<str>,
    /// The schema and partition count of the operator's output.
    pub schema: SchemaRef,
    pub partitions: usize,
    pub context: Arc<TaskContext>,
    pub metrics: Arc<Metrics>,
}

impl Task {
    /// How many partitions the query works on at once.
    pub fn threads(&self) -> usize {
        self.context.session_config().target_partitions()
    }

    /// Runs work on another thread until the handle is dropped, and counts its time as this operator's.
    pub fn spawn<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> SpawnedTask<T> {
        let metrics = Arc::clone(&self.metrics);
        let mut work = work.boxed();
        SpawnedTask::spawn(std::future::poll_fn(move |waker| metrics.timed(|| work.poll_unpin(waker))))
    }

    /// A batch of the operator's output.
    pub fn batch(&self, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
        batch_of(&self.schema, columns, rows)
    }
}

/// A batch knows its row count even when it has no columns, as under `count(*)`.
pub(crate) fn batch_of(schema: &SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(Arc::clone(schema), columns, &options)?)
}

/// At least one column, for rows that only this operator reads.
pub(crate) fn unnamed(columns: Vec<ArrayRef>) -> Result<RecordBatch> {
    let fields: Vec<_> = columns.iter().map(|column| Field::new("", column.data_type().clone(), true)).collect();
    Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?)
}

pub(crate) fn evaluate(expression: &Expression, batch: &RecordBatch) -> Result<ArrayRef> {
    expression.evaluate(batch)?.into_array(batch.num_rows())
}

pub(crate) fn evaluate_all(expressions: &[Expression], batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
    expressions.iter().map(|expression| evaluate(expression, batch)).collect()
}

/// `None` if a function refused to make so much of so many rows at once, and may do it for fewer.
pub(crate) fn unless_too_much<T>(made: Result<T>, rows: usize) -> Result<Option<T>> {
    match made.map_err(Error::from) {
        Ok(made) => Ok(Some(made)),
        Err(error)
            if rows > 1 && [SqlState::OUT_OF_MEMORY, SqlState::PROGRAM_LIMIT_EXCEEDED].contains(&error.state()) =>
        {
            Ok(None)
        }
        Err(error) => Err(DataFusionError::External(error.boxed())),
    }
}

/// A stream written as a loop that emits batches.
pub(crate) fn produce<F>(producer: impl FnOnce(Emitter) -> F + Send + 'static) -> Batches
where
    F: Future<Output = Result<()>> + Send + 'static,
{
    async_try_stream(producer).boxed()
}

pub(crate) async fn emit_sliced(batch: RecordBatch, output: &mut Emitter) {
    for slice in slices(&batch) {
        output.emit(slice).await;
    }
}

pub(crate) async fn emit_all(mut batches: Batches, output: &mut Emitter) -> Result<()> {
    while let Some(batch) = batches.try_next().await? {
        output.emit(batch).await;
    }
    Ok(())
}

/// `count` partitions that are decided once, when the first of them is polled.
pub(crate) fn deferred(count: usize, decide: impl Future<Output = Result<Partitions>> + Send + 'static) -> Partitions {
    let decided = decide
        .map(|partitions| {
            let slots = partitions.map_err(Arc::new)?.into_iter().map(|partition| Mutex::new(Some(partition)));
            Ok::<Arc<[_]>, Arc<DataFusionError>>(slots.collect())
        })
        .boxed()
        .shared();
    let claim = |index: usize| {
        let partition = decided.clone().map(move |slots| {
            let claimed = slots.map_err(DataFusionError::Shared)?.get(index).and_then(|slot| slot.lock().take());
            Ok::<_, DataFusionError>(claimed.unwrap_or_else(|| futures::stream::empty().boxed()))
        });
        partition.into_stream().try_flatten().boxed()
    };
    (0..count).map(claim).collect()
}
