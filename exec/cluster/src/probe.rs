//! What a worker says of itself when a server, or another worker, checks that it is there.

use std::time::Duration;

use datafusion_distributed::GetWorkerInfoRequest;
use serde::{Deserialize, Serialize};
use skep_common::Result;
use skep_plan::physical::Capacity;
use tokio::time::timeout;
use url::Url;
use uuid::Uuid;

use crate::failure::{cause_of, lost};
use crate::network::Network;

pub(crate) const PATIENCE: Duration = Duration::from_secs(10);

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
