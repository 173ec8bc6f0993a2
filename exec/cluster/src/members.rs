//! Which of a server's workers answer.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::join_all;
use itertools::Itertools;
use parking_lot::Mutex;
use skep_common::{Error, Result};
use skep_plan::physical::Capacity;
use url::Url;

use crate::failure::{is_loss_of, name_of};
use crate::network::{Credentials, Network};
use crate::paces::Paces;
use crate::probe::Introduction;

const PROBE_INTERVAL: Duration = Duration::from_secs(1);

/// The coordinator takes only results, for which a few threads are enough.
const NETWORK_THREADS: usize = 2;

pub struct Cluster {
    network: Arc<Network>,
    members: Vec<Arc<Member>>,
    paces: Arc<Paces>,
}

struct Member {
    url: Url,
    /// `None` until it has been asked.
    state: Mutex<Option<Result<Capacity>>>,
}

/// The workers that a statement may be planned for.
pub struct Answering {
    pub(crate) network: Arc<Network>,
    pub(crate) workers: Vec<Url>,
    /// Each worker's own, in the order of `workers`.
    pub(crate) capacities: Vec<Capacity>,
    pub(crate) paces: Arc<Paces>,
    /// What to plan for: partitions for the most threads that any has, and the least memory.
    pub capacity: Capacity,
}

impl Answering {
    pub fn count(&self) -> usize {
        self.workers.len()
    }
}

impl Cluster {
    /// Asks each worker once before it returns, and from then on every second. One that does not answer is no error.
    pub fn connect(workers: &[String], credentials: &Credentials) -> Result<Self> {
        let network = Arc::new(Network::new(credentials, NETWORK_THREADS)?);
        let urls: Vec<_> = workers.iter().map(|worker| network.address(worker)).try_collect()?;
        let members =
            urls.into_iter().unique().map(|url| Arc::new(Member { url, state: Mutex::default() })).collect_vec();
        network.threads().block_on(join_all(members.iter().map(|member| member.probe(&network))));
        for member in &members {
            let (member, watched) = (Arc::clone(member), Arc::downgrade(&network));
            network.threads().spawn(async move {
                while let Some(network) = tokio::time::sleep(PROBE_INTERVAL).map(|()| watched.upgrade()).await {
                    member.probe(&network).await;
                }
            });
        }
        Ok(Self { network, members, paces: Arc::default() })
    }

    pub fn size(&self) -> usize {
        self.members.len()
    }

    /// The workers that answer, or why there is none.
    pub fn answering(&self) -> Result<Answering, String> {
        let states = self.members.iter().filter_map(|member| Some((member, member.state.lock().clone()?)));
        let (answering, silent): (Vec<_>, Vec<_>) =
            states.map(|(member, state)| state.map(|capacity| (member.url.clone(), capacity))).partition_result();
        let (workers, capacities): (Vec<_>, Vec<_>) = answering.into_iter().unzip();
        let for_both =
            |a: Capacity, b: Capacity| Capacity { threads: a.threads.max(b.threads), memory: a.memory.min(b.memory) };
        let Some(capacity) = capacities.iter().copied().reduce(for_both) else {
            let first = silent.first().map(|error| format!(": {error}. {}", error.detail().unwrap_or_default()));
            return Err(format!("no worker is in use{}", first.unwrap_or_default()));
        };
        Ok(Answering {
            network: Arc::clone(&self.network),
            workers,
            capacities,
            paces: Arc::clone(&self.paces),
            capacity,
        })
    }

    /// If the error is the loss of a worker, does without that one until it answers again.
    pub fn drop_if_lost(&self, error: &Error) -> bool {
        let member = self.members.iter().find(|member| is_loss_of(error, &member.url));
        member.inspect(|member| member.change(Err(error.clone()))).is_some()
    }
}

impl Member {
    async fn probe(&self, network: &Network) {
        self.change(Introduction::of(&self.url, network).await.map(|it| it.capacity));
    }

    fn change(&self, state: Result<Capacity>) {
        let worker = name_of(&self.url);
        let was_in_use = self.state.lock().replace(state.clone()).map(|before| before.is_ok());
        match state {
            Ok(_) if was_in_use == Some(false) => tracing::info!(worker, "a worker is in use again"),
            Err(error) if was_in_use != Some(false) => {
                tracing::warn!(worker, detail = error.detail(), "a worker is not in use")
            }
            _ => {}
        }
    }
}
