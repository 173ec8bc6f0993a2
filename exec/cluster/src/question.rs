//! What a server asks a worker about its machine, outside any statement. datafusion-distributed has no call that could
//! carry it, so it is the one route that skep adds to the library's service.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Bytes, to_bytes};
use axum::extract::State;
use axum::routing::post;
use futures::future::join_all;
use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use skep_common::Result;
use skep_runtime::Cancel;
use skep_tables::{WorkerFiles, WorkerNeed};
use tokio::time::timeout;
use url::Url;

use crate::Answering;
use crate::failure::name_of;
use crate::network::Network;
use crate::probe::{Introduction, PATIENCE};

const ROUTE: &str = "/question";
const MOST_ANSWER_BYTES: usize = 1 << 20;

/// A worker that is silent for this long is taken to meet every need. Running the statement then shows whether it is lost.
const PATIENCE_IN_PLANNING: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize)]
enum Question {
    /// For each of these workers, whether it answers you.
    Reach(Vec<String>),
    /// Why you cannot meet one of these, if you cannot.
    Hindrance(Vec<WorkerNeed>),
}

impl Question {
    /// `None` if the worker does not say.
    async fn ask<T: DeserializeOwned>(&self, worker: &Url, network: &Network, patience: Duration) -> Option<T> {
        let question = postcard::to_allocvec(self).ok()?;
        let answer =
            async { to_bytes(network.post(worker, ROUTE, question).await.ok()?, MOST_ANSWER_BYTES).await.ok() };
        postcard::from_bytes(&timeout(patience, answer).await.ok()??).ok()
    }

    async fn answer(self, network: &Network, files: Arc<WorkerFiles>) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Reach(peers) => {
                let probe = async |peer: String| Introduction::of(&network.address(&peer)?, network).await;
                let answers = join_all(peers.into_iter().map(probe)).await;
                postcard::to_allocvec(&answers.iter().map(Result::is_ok).collect_vec())?
            }
            Self::Hindrance(needs) => {
                // A shared folder may be slow.
                let why = tokio::task::spawn_blocking(move || needs.iter().find_map(|need| files.hindrance(need)));
                postcard::to_allocvec(&why.await?)?
            }
        })
    }
}

/// Those of the peers that do not answer this worker. `None` if it does not say.
pub(crate) async fn unreachable_from(worker: &Url, peers: &[Url], network: &Network) -> Option<Vec<Url>> {
    let question = Question::Reach(peers.iter().map(Url::to_string).collect());
    let reached: Vec<bool> = question.ask(worker, network, 2 * PATIENCE).await?;
    Some(peers.iter().zip(reached).filter(|(_, is_reached)| !is_reached).map(|(peer, _)| peer.clone()).collect())
}

/// A function that says why one of the workers cannot meet one of the needs. It blocks.
pub fn hindrance(answering: &Answering) -> impl Fn(&[WorkerNeed]) -> Option<String> + Send + Sync + use<> {
    let (network, workers) = (Arc::clone(&answering.network), answering.workers.clone());
    move |needs| {
        let answers = first_hindrance(Question::Hindrance(needs.to_vec()), workers.clone(), Arc::clone(&network));
        Cancel::current().wait_for(network.threads().spawn(answers)).ok()?.ok()?
    }
}

async fn first_hindrance(question: Question, workers: Vec<Url>, network: Arc<Network>) -> Option<String> {
    let asked = workers.iter().map(|worker| question.ask::<Option<String>>(worker, &network, PATIENCE_IN_PLANNING));
    let answers = join_all(asked.collect_vec()).await;
    workers.iter().zip(answers).find_map(|(worker, why)| Some(format!("the worker {} {}", name_of(worker), why??)))
}

/// The worker's end. A question that fails gets an empty answer, which says nothing.
pub(crate) fn route(network: &Arc<Network>, files: &Arc<WorkerFiles>) -> Router {
    Router::new().route(ROUTE, post(respond)).with_state((Arc::clone(network), Arc::clone(files)))
}

async fn respond(State((network, files)): State<(Arc<Network>, Arc<WorkerFiles>)>, question: Bytes) -> Vec<u8> {
    let Ok(question) = postcard::from_bytes::<Question>(&question) else { return Vec::new() };
    question.answer(&network, files).await.unwrap_or_default()
}
