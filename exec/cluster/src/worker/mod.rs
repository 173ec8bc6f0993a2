//! The `skep worker` process: datafusion-distributed's service, behind a gate and under the memory governor.

mod governed;
mod lease;
mod requests;
mod served;
mod statement;
mod task;

use std::fmt;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use dashmap::DashMap;
use datafusion::execution::SessionStateBuilder;
use datafusion_distributed::{DistributedExt, Worker, WorkerQueryContext};
use futures::TryStreamExt;
use skep_common::local_account::{Ends, LocalTrust};
use skep_common::{Error, Result};
use skep_conf::Settings;
use skep_files::Access;
use skep_operators::Resources;
use skep_plan::physical::Capacity;
use skep_runtime::default_memory_limit;
use skep_tables::WorkerFiles;
use tokio::net::TcpStream;
use tokio::runtime::Runtime;
use tonic::service::{InterceptorLayer, Routes};
use tonic::transport::server::TcpIncoming;
use url::Url;

use crate::codec::Codec;
use crate::failure::lost;
use crate::network::{Credentials, Network, needs_tls};
use crate::probe::Introduction;
use crate::question;
use crate::stage::MOST_STAGE_BYTES;
use lease::Lease;
pub(crate) use lease::Leaseholder;
pub(crate) use served::Served;

/// One thread moves the bytes for this many that run operators.
const THREADS_PER_NETWORK_THREAD: usize = 4;

pub struct WorkerOptions {
    pub host: String,
    pub port: u16,
    pub credentials: Credentials,
    /// Who gets in if the credentials have neither a certificate nor a secret.
    pub trust: LocalTrust,
    pub allowed_paths: Vec<String>,
    /// Files that no plan may read, such as the config file and keys.
    pub secret_files: Vec<PathBuf>,
    /// For remote storage and Java. All other settings come with each statement.
    pub settings: Arc<Settings>,
    /// `None` takes one for each core.
    pub threads: Option<usize>,
    pub memory_limit: Option<u64>,
    pub spill_folder: PathBuf,
    pub spill_limit: Option<u64>,
}

/// What the statements on a worker share.
pub(crate) struct Host {
    network: Arc<Network>,
    files: Arc<WorkerFiles>,
    /// Its own Java, whatever the coordinator's settings say.
    java: Option<Arc<skep_java::Pool>>,
    resources: Resources,
    operators: Runtime,
    service: OnceLock<Worker>,
    leases: DashMap<u128, Arc<Lease>>,
}

/// Serves until the process is ended. It holds nothing that outlives it, so any signal will do.
pub fn work(options: WorkerOptions, announce: impl FnOnce(SocketAddr)) -> Result<()> {
    let failed = |cause| Error::io(format!("could not listen on {} port {}", options.host, options.port), &cause);
    let addresses = (options.host.as_str(), options.port).to_socket_addrs().map_err(failed)?;
    let address =
        addresses.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| failed(std::io::ErrorKind::NotFound.into()))?;
    if !address.ip().is_loopback() && options.credentials.tls.is_none() {
        return Err(needs_tls(&format!("listening on {}", options.host)));
    }
    let memory_limit = options.memory_limit.unwrap_or_else(default_memory_limit);
    skep_runtime::set_memory_limit(memory_limit);
    skep_runtime::keep_freed_memory_between_statements();
    let host = Host::new(&options, memory_limit)?;
    skep_runtime::start_governor(&host)?;

    let gate = Arc::clone(&host.network);
    let admit = move |request: tonic::Request<()>| gate.admit(request.metadata()).map(|()| request);
    let server = host.network.server()?.layer(InterceptorLayer::new(admit)).add_routes(host.routes());
    host.network.threads().block_on(async {
        let clients = TcpIncoming::bind(address).map_err(failed)?.with_nodelay(Some(true));
        announce(clients.local_addr()?);
        let asks_for_proof = options.credentials.tls.is_some() || options.credentials.secret.is_some();
        let is_let_in = |socket: &TcpStream| {
            let ends = socket.local_addr().and_then(|own| Ok(Ends { own, peer: socket.peer_addr()? })).ok();
            async move { asks_for_proof || is_trusted(ends, options.trust).await }
        };
        Ok(server.serve_with_incoming(clients.try_filter(is_let_in)).await?)
    })
}

/// A worker runs any plan that it is sent, with the rights of its own account.
async fn is_trusted(ends: Option<Ends>, trust: LocalTrust) -> bool {
    let Some(ends) = ends else { return false };
    let is_trusted = tokio::task::spawn_blocking(move || trust.admits(ends)).await.unwrap_or(false);
    if !is_trusted {
        tracing::warn!(
            "refused {}: it is not the account that runs this worker, and there is no --trust-local",
            ends.peer
        );
    }
    is_trusted
}

impl Host {
    fn new(options: &WorkerOptions, memory_limit: u64) -> Result<Arc<Self>> {
        let spill_limit = options.spill_limit.map(|limit| limit as usize);
        let resources = Resources::new(memory_limit as usize, &options.spill_folder, spill_limit).map_err(|cause| {
            let cause = Error::from(cause);
            Error::new(cause.state(), format!("could not spill to {}: {cause}", options.spill_folder.display()))
        })?;
        let threads = options.threads.unwrap_or(resources.threads());
        let access = Access { allowed: options.allowed_paths.clone(), secret: options.secret_files.clone() };
        let files = Arc::new(WorkerFiles::new(access, &options.settings, resources.clone())?);
        Ok(Arc::new(Self {
            network: Arc::new(Network::new(&options.credentials, threads.div_ceil(THREADS_PER_NETWORK_THREAD))?),
            files: Arc::clone(&files),
            java: skep_java::Pool::new(&options.settings.server, move |file| files.open_resource(file)),
            resources: resources.with_threads(threads),
            operators: skep_runtime::pool("skep-cpu")
                .worker_threads(threads)
                // What the network wakes would wait behind dozens of long turns, and another worker with it.
                .global_queue_interval(1)
                .build()?,
            service: OnceLock::new(),
            leases: DashMap::new(),
        }))
    }

    fn service(self: &Arc<Self>) -> &Worker {
        self.service.get_or_init(|| {
            let host = Arc::clone(self);
            let capacity = Capacity { threads: self.resources.threads(), memory: self.resources.query_memory(None) };
            // A stage needs none of the functions and rules that the given builder would set up for each.
            Worker::from_session_builder(move |mut given: WorkerQueryContext| {
                let config = given.builder.config().take().unwrap_or_default();
                let config = config.with_distributed_user_codec(Codec::Worker(Arc::clone(&host)));
                let state =
                    SessionStateBuilder::new().with_config(config.with_create_default_catalog_and_schema(false));
                std::future::ready(Ok(state.build()))
            })
            .with_version(Introduction::text(capacity))
        })
    }

    fn routes(self: &Arc<Self>) -> Routes {
        let service = self.service().clone().into_worker_server().max_decoding_message_size(MOST_STAGE_BYTES);
        Routes::from(question::route(&self.network, &self.files)).add_service(service)
    }
}

/// The error of a task whose statement this worker has let go of.
fn abandoned(worker: &Url) -> Error {
    lost(worker, "its connection to the coordinator broke")
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Host")
    }
}
