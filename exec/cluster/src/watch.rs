//! Keeps what a server knows of its workers up to date.

use std::sync::{Arc, Weak};
use std::time::Duration;

use itertools::Itertools;
use parking_lot::Mutex;
use url::Url;

use crate::failure::cause_of_loss;
use crate::member::{Member, review};
use crate::network::{Network, is_loopback};
use crate::probe::Introduction;
use crate::question::unreachable_from;

const PROBE_INTERVAL: Duration = Duration::from_secs(1);

/// With a probe's patience it is less than a connection's, so a broken link is known by the time a statement fails on it.
const LINK_INTERVAL: Duration = Duration::from_secs(2);

pub(crate) struct Watch {
    pub network: Arc<Network>,
    pub members: Mutex<Vec<Member>>,
}

impl Watch {
    /// Asks a new member again and again, until it has left.
    pub fn begin(self: &Arc<Self>, worker: Url) {
        let watch = Arc::downgrade(self);
        self.network.threads().spawn(async move {
            tokio::select! {
                () = keep_probing(&watch, &worker) => {}
                () = keep_checking_links(&watch, &worker) => {}
            }
        });
    }

    pub async fn probe(&self, worker: &Url) {
        let answer = Introduction::of(worker, &self.network).await;
        self.change(worker, |member| member.answer = Some(answer.map_err(|error| cause_of_loss(&error))));
    }

    async fn check_links(&self, worker: &Url) {
        let peers = self.peers_of(worker);
        let unreachable = if peers.is_empty() { None } else { unreachable_from(worker, &peers, &self.network).await };
        self.change(worker, |member| member.unreachable = unreachable.unwrap_or_default());
    }

    /// The others that it may have to reach. Within one machine no link breaks.
    fn peers_of(&self, worker: &Url) -> Vec<Url> {
        let members = self.members.lock();
        let answering = members.iter().filter(|member| !member.is_dropped && member.introduction().is_some());
        let answering = answering.map(|member| &member.url).collect_vec();
        if !answering.contains(&worker) || answering.iter().copied().all(is_loopback) {
            return Vec::new();
        }
        answering.into_iter().filter(|&url| url != worker).cloned().collect()
    }

    pub fn change(&self, worker: &Url, change: impl FnOnce(&mut Member)) {
        let mut members = self.members.lock();
        if let Some(member) = members.iter_mut().find(|member| member.url == *worker) {
            change(member);
            review(&mut members);
        }
    }

    fn forget_if_left(&self, worker: &Url) -> bool {
        let has_left =
            self.members.lock().extract_if(.., |member| member.url == *worker && member.has_left()).count() > 0;
        if has_left {
            self.network.disconnect(worker);
        }
        has_left
    }
}

async fn keep_probing(watch: &Weak<Watch>, worker: &Url) {
    loop {
        tokio::time::sleep(PROBE_INTERVAL).await;
        let Some(watch) = watch.upgrade().filter(|watch| !watch.forget_if_left(worker)) else { return };
        watch.probe(worker).await;
    }
}

async fn keep_checking_links(watch: &Weak<Watch>, worker: &Url) {
    loop {
        tokio::time::sleep(LINK_INTERVAL).await;
        let Some(watch) = watch.upgrade() else { return };
        watch.check_links(worker).await;
    }
}
