//! Runs a plan that is not made of [`crate::Step`]s: a scan, a write, or DataFusion's heap of the first rows.

use std::sync::Arc;

use datafusion_common::Result;
use datafusion_physical_plan::ExecutionPlan;
use futures::{StreamExt, TryStreamExt, stream};

use crate::{Operator, Partitions, Task};

/// The plan holds its own inputs.
#[derive(Debug)]
pub struct Stock(pub Arc<dyn ExecutionPlan>);

impl Operator for Stock {
    fn open(self: Arc<Self>, _: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let open = |partition| {
            let (plan, context) = (Arc::clone(&self.0), Arc::clone(&task.context));
            // Some of DataFusion's operators start work in `execute`.
            stream::once(async move { plan.execute(partition, context) }).try_flatten().boxed()
        };
        Ok((0..task.partitions).map(open).collect())
    }
}
