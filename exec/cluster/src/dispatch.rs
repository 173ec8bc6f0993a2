//! Joins a team's stages to the steps that the coordinator runs itself.

use std::fmt;
use std::pin::pin;
use std::sync::Arc;

use datafusion_common::DataFusionError;
use datafusion_execution::async_try_stream;
use datafusion_physical_plan::ExecutionPlan;
use futures::{StreamExt, TryStreamExt};
use skep_common::{Error, Result};
use skep_driver::{Builder, Remote};
use skep_operators::{Operator, Partitions, Step, Task};
use skep_plan::physical::{Kind, Node};

use crate::Team;

/// A team, as the builder of the coordinator's steps sees it.
pub struct Coordinator(pub Arc<Team>);

impl Remote for Coordinator {
    fn rows_of(&self, node: &Node, builder: &Builder) -> Result<Arc<dyn ExecutionPlan>> {
        if node.kind != Kind::Dispatch {
            return self.0.stage_rows(node, builder);
        }
        let dispatch = Dispatch { team: Arc::clone(&self.0), root: builder.step(&node.inputs[0])? };
        Ok(Step::new(&node.kind.to_string(), Arc::new(dispatch), Vec::new(), Arc::clone(&node.schema), 1))
    }
}

/// Starts all stages below `root`, and gives its one partition.
struct Dispatch {
    team: Arc<Team>,
    root: Arc<Step>,
}

impl Operator for Dispatch {
    fn open(self: Arc<Self>, _: Vec<Partitions>, task: Task) -> datafusion_common::Result<Partitions> {
        let rows = async_try_stream(async move |mut output| {
            let Self { team, root } = &*self;
            let mut rows = team.start(Arc::clone(root), &task.context).await?;
            let mut loss = pin!(team.supervisor.loss());
            loop {
                tokio::select! {
                    biased;
                    batch = rows.try_next() => match batch? {
                        Some(batch) => output.emit(batch).await,
                        None => break,
                    },
                    error = &mut loss => return Err(error),
                }
            }
            // All rows have come, so a worker that is lost now costs only its figures.
            let _ = team.supervisor.collect_reports().await;
            Ok::<_, Error>(())
        });
        Ok(vec![rows.map_err(|error| DataFusionError::External(error.boxed())).boxed()])
    }
}

impl fmt::Debug for Dispatch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Dispatch").field(&self.root).finish()
    }
}
