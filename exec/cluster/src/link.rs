//! Skep's end of datafusion-distributed's calls to one worker.

use std::sync::Arc;

use arrow::array::RecordBatch;
use async_trait::async_trait;
use axum::http::HeaderMap;
use datafusion_common::{DataFusionError, Result};
use datafusion_distributed::{
    ChannelResolver, CoordinatorToWorkerMsg, DistributedExt, ExecuteTaskRequest, GetWorkerInfoRequest,
    GetWorkerInfoResponse, ProducerHead, SetPlanRequest, Worker, WorkerChannel, WorkerToCoordinatorMsg,
};
use datafusion_execution::TaskContext;
use datafusion_execution::config::SessionConfig;
use datafusion_physical_plan::metrics::ExecutionPlanMetricsSet;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, future};
use url::Url;

use crate::failure::received;
use crate::network::Network;

/// What is read from one worker ahead of the operator that wants it.
const READ_AHEAD_BYTES: usize = 2 << 20;

#[derive(Clone)]
pub(crate) struct Links {
    pub network: Arc<Network>,
    /// The worker that this process is. Its rows reach it without the network.
    pub own: Option<(Url, Worker)>,
}

impl Links {
    /// A context like `base`, in which a boundary between stages can run.
    pub fn context(
        self,
        base: &TaskContext,
        adjust: impl FnOnce(SessionConfig) -> Result<SessionConfig>,
    ) -> Result<Arc<TaskContext>> {
        let config = base.session_config().clone().with_distributed_channel_resolver(self);
        let config = adjust(config.with_distributed_worker_connection_buffer_budget_bytes(READ_AHEAD_BYTES)?)?;
        Ok(Arc::new(TaskContext::default().with_session_config(config).with_runtime(base.runtime_env())))
    }
}

#[async_trait]
impl ChannelResolver for Links {
    async fn get_worker_client_for_url(&self, url: &Url) -> Result<Box<dyn WorkerChannel>> {
        let remote = self.network.client(url).map_err(|error| DataFusionError::External(error.boxed()))?;
        let local = self.own.as_ref().filter(|(own, _)| own == url).map(|(_, worker)| worker.clone());
        Ok(Box::new(Link { url: url.clone(), remote, local }))
    }
}

struct Link {
    url: Url,
    remote: Box<dyn WorkerChannel>,
    local: Option<Worker>,
}

/// The library subtracts this time from the worker's own, which overflows if the worker's clock is behind.
fn undated(mut request: CoordinatorToWorkerMsg) -> CoordinatorToWorkerMsg {
    if let CoordinatorToWorkerMsg::WorkUnitBatch(units) = &mut request {
        for unit in &mut units.batch {
            unit.created_timestamp_unix_nanos = 0;
        }
    }
    request
}

#[async_trait]
impl WorkerChannel for Link {
    async fn coordinator_channel(
        &mut self,
        headers: HeaderMap,
        plan: SetPlanRequest,
        requests: BoxStream<'static, CoordinatorToWorkerMsg>,
        metrics: ExecutionPlanMetricsSet,
        context: &Arc<TaskContext>,
    ) -> Result<BoxStream<'static, Result<WorkerToCoordinatorMsg>>> {
        let replies =
            self.remote.coordinator_channel(headers, plan, requests.map(undated).boxed(), metrics, context).await;
        // A worker that is lost after its last row has cost nothing. Before that, its rows end in an error.
        Ok(replies
            .map_err(|error| received(error, &self.url))?
            .take_while(|reply| future::ready(reply.is_ok()))
            .boxed())
    }

    async fn execute_task(
        &mut self,
        headers: HeaderMap,
        request: ExecuteTaskRequest,
        metrics: ExecutionPlanMetricsSet,
        context: &Arc<TaskContext>,
    ) -> Result<Vec<BoxStream<'static, Result<RecordBatch>>>> {
        // The stage has dealt its rows already. Asked for a head, the worker would deal them again, by another hash.
        let request = ExecuteTaskRequest { producer_head: ProducerHead::None, ..request };
        let streams = match &self.local {
            Some(worker) => {
                worker.execute_task(request).await.map(|it| it.0.into_iter().map(StreamExt::boxed).collect())
            }
            None => self.remote.execute_task(headers, request, metrics, context).await,
        };
        let with_own_errors = |rows: BoxStream<'static, Result<RecordBatch>>| {
            let url = self.url.clone();
            rows.map_err(move |error| received(error, &url)).boxed()
        };
        Ok(streams.map_err(|error| received(error, &self.url))?.into_iter().map(with_own_errors).collect())
    }

    async fn get_worker_info(&mut self, request: GetWorkerInfoRequest) -> Result<GetWorkerInfoResponse> {
        self.remote.get_worker_info(request).await
    }
}
