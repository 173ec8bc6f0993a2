//! Asks the workers, before a statement is planned for them, whether they have the folders and the Java that it needs.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::to_bytes;
use axum::extract::{Path, State};
use axum::routing::get;
use futures::future::join_all;
use itertools::Itertools;
use skep_runtime::Cancel;
use skep_tables::{WorkerFiles, WorkerNeed};
use tokio::time::timeout;
use url::{Url, form_urlencoded};

use crate::Answering;
use crate::failure::name_of;
use crate::network::Network;

/// A worker that is silent is taken to reach everything. Running the statement then shows whether it is lost.
const PATIENCE: Duration = Duration::from_secs(5);
const MOST_ANSWER_BYTES: usize = 64 << 10;

impl Answering {
    /// A function that says why some worker cannot meet one of the needs. It blocks.
    pub fn hindrance(&self) -> impl Fn(&[WorkerNeed]) -> Option<String> + Send + Sync + use<> {
        let (network, workers) = (Arc::clone(&self.network), self.workers.clone());
        move |needs| {
            let questions = needs.iter().cloned().cartesian_product(&workers);
            let answers = join_all(questions.map(|(need, worker)| ask(Arc::clone(&network), worker.clone(), need)));
            let answers = Cancel::current().wait_for(network.threads().spawn(answers)).ok()?.ok()?;
            answers.into_iter().flatten().next()
        }
    }
}

async fn ask(network: Arc<Network>, worker: Url, need: WorkerNeed) -> Option<String> {
    // A query would spell a space with a plus, which a path does not.
    let need = form_urlencoded::byte_serialize(&serde_json::to_vec(&need).ok()?).join("").replace('+', "%20");
    let answer = async {
        let body = network.get(&worker, &format!("/need/{need}")).await.ok()?;
        to_bytes(body, MOST_ANSWER_BYTES).await.ok()
    };
    let why: Option<String> = serde_json::from_slice(&timeout(PATIENCE, answer).await.ok()??).ok()?;
    Some(format!("the worker {} {}", name_of(&worker), why?))
}

pub(crate) fn routes(files: &Arc<WorkerFiles>) -> Router {
    Router::new().route("/need/{need}", get(answer)).with_state(Arc::clone(files))
}

async fn answer(State(files): State<Arc<WorkerFiles>>, Path(need): Path<String>) -> Vec<u8> {
    // A shared folder may be slow.
    let why = tokio::task::spawn_blocking(move || files.hindrance(&serde_json::from_str(&need).ok()?)).await;
    serde_json::to_vec(&why.ok().flatten()).unwrap_or_default()
}
