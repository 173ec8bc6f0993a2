//! Repeats each row for each grouping set.

use std::sync::Arc;

use datafusion_common::Result;
use futures::TryStreamExt;

use crate::task::{evaluate_all, produce};
use crate::{Batches, Expression, Operator, Partitions, Task};

/// Gives each row once per projection.
#[derive(Debug)]
pub struct Expand(pub Vec<Vec<Expression>>);

impl Operator for Expand {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let expand = |mut batches: Batches| {
            let (expand, task) = (Arc::clone(&self), task.clone());
            produce(async move |mut output| {
                while let Some(batch) = batches.try_next().await? {
                    for projection in &expand.0 {
                        output.emit(task.batch(evaluate_all(projection, &batch)?, batch.num_rows())?).await;
                    }
                }
                Ok(())
            })
        };
        Ok(inputs.remove(0).into_iter().map(expand).collect())
    }
}
