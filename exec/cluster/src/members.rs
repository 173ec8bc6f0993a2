//! A server's workers: adding and dropping them, and choosing those for a statement.

use std::sync::Arc;

use futures::future::join_all;
use itertools::Itertools;
use parking_lot::Mutex;
use skep_common::{Error, Result, SqlState};
use skep_plan::physical::Capacity;
use url::Url;

use crate::failure::{cause_of_loss, is_loss_of, lost, name_of};
use crate::member::{Member, Standing, review};
use crate::network::{Credentials, Network};
use crate::paces::Paces;
use crate::watch::Watch;

/// The coordinator takes only results, for which a few threads are enough.
const NETWORK_THREADS: usize = 2;

pub struct Cluster {
    watch: Arc<Watch>,
    paces: Arc<Paces>,
    /// Those workers share a secret with it, which no other may be sent.
    starts_its_own: bool,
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
    pub claim: Arc<Claim>,
}

/// While it lasts, these workers count as having a statement.
pub struct Claim(Vec<(Url, Arc<()>)>);

/// The workers that a statement has lost. It does without them even if they answer again, so that its attempts end.
#[derive(Default)]
pub struct Losses(Vec<Url>);

pub struct WorkerStatus {
    pub address: String,
    /// Why it gets no new statements.
    pub reason: Option<String>,
    /// `None` while it does not answer.
    pub capacity: Option<Capacity>,
    pub statements: usize,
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
        // Unusable TLS files stop the start, and not the first ADD WORKER.
        network.server()?;
        let urls: Vec<_> = workers.iter().map(|worker| network.address(worker)).try_collect()?;
        let urls = urls.into_iter().unique().collect_vec();
        let watch = Arc::new(Watch { network, members: Mutex::new(urls.iter().cloned().map(Member::new).collect()) });
        watch.network.threads().block_on(join_all(urls.iter().map(|url| watch.probe(url))));
        urls.into_iter().for_each(|url| watch.begin(url));
        Ok(Self { watch, paces: Arc::default(), starts_its_own: credentials.secret.is_some() })
    }

    /// Gives its status once it has been asked, or `None` if it was a worker already.
    pub async fn add(&self, address: &str) -> Result<Option<WorkerStatus>> {
        let url = self.url_to_change(address)?;
        {
            let mut members = self.watch.members.lock();
            match members.iter_mut().find(|member| member.url == url) {
                Some(member) if member.is_dropped => member.is_dropped = false,
                Some(_) => return Ok(None),
                None => {
                    members.push(Member::new(url.clone()));
                    self.watch.begin(url.clone());
                }
            }
            review(&mut members);
        }
        self.watch.probe(&url).await;
        Ok(self.watch.members.lock().iter().find(|member| member.url == url).map(status_of))
    }

    /// It finishes the statements that it has. Gives its status, or `None` if it was no worker.
    pub fn remove(&self, address: &str) -> Result<Option<WorkerStatus>> {
        let (url, mut status) = (self.url_to_change(address)?, None);
        self.watch.change(&url, |member| {
            status = (!member.is_dropped).then(|| status_of(member));
            member.is_dropped = true;
        });
        Ok(status)
    }

    fn url_to_change(&self, address: &str) -> Result<Url> {
        if self.starts_its_own {
            return Err(Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, "this server starts its own workers")
                .with_hint("Start it without --local-workers to add and drop workers."));
        }
        self.watch.network.address(address)
    }

    pub fn workers(&self) -> Vec<WorkerStatus> {
        self.watch.members.lock().iter().filter(|member| !member.has_left()).map(status_of).collect()
    }

    pub fn size(&self) -> usize {
        self.watch.members.lock().iter().filter(|member| !member.is_dropped).count()
    }

    /// The workers that are in use and that the statement has not lost, or why there is none.
    pub fn answering(&self, Losses(losses): &Losses) -> Result<Answering, String> {
        let members = self.watch.members.lock();
        let usable = members.iter().filter_map(|member| match member.standing {
            Standing::InUse(capacity) if !losses.contains(&member.url) => {
                Some((member.url.clone(), capacity, (member.url.clone(), Arc::clone(&member.token))))
            }
            _ => None,
        });
        let (workers, capacities, tokens): (Vec<_>, Vec<_>, Vec<_>) = usable.multiunzip();
        let for_both =
            |a: Capacity, b: Capacity| Capacity { threads: a.threads.max(b.threads), memory: a.memory.min(b.memory) };
        let Some(capacity) = capacities.iter().copied().reduce(for_both) else {
            let first = members.iter().find(|member| !member.is_dropped).map(|member| {
                let error = lost(&member.url, &member.standing.reason().unwrap_or("it failed this statement".into()));
                format!(": {error}. {}", error.detail().unwrap_or_default())
            });
            return Err(format!("no worker is in use{}", first.unwrap_or_default()));
        };
        let (network, claim) = (Arc::clone(&self.watch.network), Arc::new(Claim(tokens)));
        Ok(Answering { network, workers, capacities, paces: Arc::clone(&self.paces), capacity, claim })
    }

    /// If the error is the loss of a claimed worker, notes the one that is to blame, and gives the error that names it.
    pub fn note_loss(&self, error: &Error, Claim(claimed): &Claim, Losses(losses): &mut Losses) -> Option<Error> {
        let claimed = claimed.iter().map(|(url, _)| url).collect_vec();
        let named = *claimed.iter().find(|url| is_loss_of(error, url))?;
        // A worker that is cut off from the others reports them as lost.
        let is_to_blame = |member: &&Member| {
            claimed.contains(&&member.url)
                && matches!(&member.standing, Standing::CutOffFrom(others) if member.url == *named || others.contains(named))
        };
        let cut_off =
            self.watch.members.lock().iter().find(is_to_blame).map(|it| (it.url.clone(), it.standing.reason()));
        let (worker, error) = match cut_off {
            Some((worker, reason)) => (worker.clone(), lost(&worker, &reason.unwrap_or_default())),
            None => {
                self.watch.change(named, |member| member.answer = Some(Err(cause_of_loss(error))));
                (named.clone(), error.clone())
            }
        };
        losses.push(worker);
        Some(error)
    }
}

fn status_of(member: &Member) -> WorkerStatus {
    WorkerStatus {
        address: name_of(&member.url).to_owned(),
        reason: member.standing.reason(),
        capacity: member.introduction().map(|it| it.capacity),
        statements: member.statements(),
    }
}
