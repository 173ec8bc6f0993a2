//! The requests for splits that a statement's scans have sent to the coordinator.

use std::collections::HashMap;

use futures::channel::mpsc::UnboundedSender;
use futures::channel::oneshot;
use futures::future::BoxFuture;
use futures::{FutureExt, TryFutureExt};
use parking_lot::Mutex;
use skep_common::Result;
use skep_plan::physical::NodeId;
use skep_tables::{Delivery, Demand};
use url::Url;

use super::abandoned;
use crate::control::News;

pub(super) struct Requests {
    /// This worker, as the coordinator knows it.
    url: Url,
    news: UnboundedSender<News>,
    /// A scan has one at a time.
    unanswered: Mutex<HashMap<NodeId, oneshot::Sender<Delivery>>>,
}

impl Requests {
    pub fn new(url: Url, news: UnboundedSender<News>) -> Self {
        Self { url, news, unanswered: Mutex::default() }
    }

    pub fn ask(&self, scan: NodeId, demand: Demand) -> BoxFuture<'static, Result<Delivery>> {
        let (sender, answer) = oneshot::channel();
        self.unanswered.lock().insert(scan, sender);
        // If the lease has ended, the scan is about to be dropped.
        let _ = self.news.unbounded_send(News::Wants(scan, demand));
        let url = self.url.clone();
        answer.map_err(move |_| abandoned(&url)).boxed()
    }

    pub fn answer(&self, scan: NodeId, delivery: Delivery) {
        if let Some(sender) = self.unanswered.lock().remove(&scan) {
            // A scan whose rows are no longer wanted has gone.
            let _ = sender.send(delivery);
        }
    }
}
