//! Gives a join that shuffles among workers its run-time filters.
//!
//! A side whose rows are output by themselves cannot be joined on every worker. But if it is small, each worker can
//! still be sent all of it, to filter the other side's scans by its keys, and then keep only its own share.

use std::sync::Arc;

use arrow::array::{BooleanArray, RecordBatch};
use arrow::compute::{concat, filter_record_batch};
use datafusion_common::Result;
use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;

use super::KeyFilter;
use crate::buffer::{Buffer, BufferLimit};
use crate::task::{evaluate, evaluate_all, produce};
use crate::{Expression, Operator, Partitions, Shares, Task};

/// It has one partition, in and out.
#[derive(Debug)]
pub struct OwnShare {
    /// All of the join's keys, to which the filters refer.
    pub keys: Vec<Expression>,
    pub filters: Vec<KeyFilter>,
    /// The keys by which the other side is dealt to the workers.
    pub dealt_by: Vec<Expression>,
    /// Each worker puts in its own number.
    pub worker: usize,
    pub shares: Shares,
}

impl Operator for OwnShare {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let rows = inputs.remove(0).remove(0);
        let share = produce(async move |mut output| {
            let all = Buffer::fill(rows, BufferLimit::memory(task.allowance(1)), &task).await?;
            if all.is_whole() {
                self.filters.iter().try_for_each(|filter| self.publish(filter, &all.batches))?;
            }
            for filter in &self.filters {
                filter.settle();
            }
            let mut own = all.replay().map(|batch| self.own_rows(&batch?));
            while let Some(batch) = own.try_next().await? {
                output.emit(batch).await;
            }
            Ok(())
        });
        Ok(vec![share.try_filter(|batch| std::future::ready(batch.num_rows() > 0)).boxed()])
    }
}

impl OwnShare {
    fn publish(&self, filter: &KeyFilter, batches: &[RecordBatch]) -> Result<()> {
        let keys: Vec<_> = batches.iter().map(|batch| evaluate(&self.keys[filter.key], batch)).try_collect()?;
        match keys.iter().map(AsRef::as_ref).collect_vec() {
            keys if keys.is_empty() => Ok(()),
            keys => filter.publish_keys(&concat(&keys)?),
        }
    }

    fn own_rows(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let routes = self.shares.routes(&evaluate_all(&self.dealt_by, batch)?, batch.num_rows())?;
        let is_own = BooleanArray::from(routes.into_iter().map(|route| route as usize == self.worker).collect_vec());
        Ok(filter_record_batch(batch, &is_own)?)
    }
}
