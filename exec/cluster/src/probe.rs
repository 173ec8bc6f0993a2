//! What a server asks a worker outside any statement: what it is, and which other workers it cannot reach.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::to_bytes;
use axum::extract::{Path, State};
use axum::routing::get;
use datafusion_distributed::GetWorkerInfoRequest;
use futures::future::join_all;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use skep_common::Result;
use skep_plan::physical::Capacity;
use tokio::time::timeout;
use url::{Url, form_urlencoded};
use uuid::Uuid;

use crate::failure::{cause_of, lost, name_of};
use crate::network::Network;

const PATIENCE: Duration = Duration::from_secs(10);
const MOST_ANSWER_BYTES: usize = 1 << 20;

/// It travels as the version that datafusion-distributed lets a worker give. Real versions are in each request's headers.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Introduction {
    /// Tells when two addresses lead to one process.
    pub process: u128,
    pub capacity: Capacity,
}

impl Introduction {
    pub fn text(capacity: Capacity) -> String {
        serde_json::to_string(&Self { process: Uuid::new_v4().as_u128(), capacity }).expect("it is plain data")
    }

    pub async fn of(worker: &Url, network: &Network) -> Result<Self> {
        let mut client = network.client(worker)?;
        let answer = timeout(PATIENCE, client.get_worker_info(GetWorkerInfoRequest {})).await;
        let answer = answer.map_err(|_| lost(worker, "it does not answer"))?;
        let info = answer.map_err(|error| lost(worker, &cause_of(&error)))?;
        serde_json::from_str(&info.version).map_err(|_| lost(worker, "it is not a worker"))
    }
}

/// Those of the peers that do not answer this worker. `None` if it does not say.
pub(crate) async fn unreachable_from(worker: &Url, peers: &[Url], network: &Network) -> Option<Vec<Url>> {
    let list = peers.iter().map(name_of).join(",");
    let path = format!("/reach/{}", form_urlencoded::byte_serialize(list.as_bytes()).join(""));
    let ask = async { to_bytes(network.get(worker, &path).await.ok()?, MOST_ANSWER_BYTES).await.ok() };
    let reached: Vec<bool> = postcard::from_bytes(&timeout(2 * PATIENCE, ask).await.ok()??).ok()?;
    Some(peers.iter().zip(reached).filter(|(_, is_reached)| !is_reached).map(|(peer, _)| peer.clone()).collect())
}

/// The worker's end of [`unreachable_from`].
pub(crate) fn routes(network: &Arc<Network>) -> Router {
    Router::new().route("/reach/{peers}", get(reach)).with_state(Arc::clone(network))
}

async fn reach(State(network): State<Arc<Network>>, Path(peers): Path<String>) -> Vec<u8> {
    let network = &*network;
    let answers = |peer: Result<Url>| async move { Introduction::of(&peer?, network).await };
    let peers = peers.split(',').map(|peer| network.address(peer)).collect_vec();
    let reached = join_all(peers.into_iter().map(answers)).await.iter().map(Result::is_ok).collect_vec();
    postcard::to_allocvec(&reached).unwrap_or_default()
}
