//! The statements that are running, and the latest that have ended.

mod log;
mod metrics;
mod record;
pub(crate) mod table;

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use itertools::Itertools;
use parking_lot::Mutex;
use skep_cluster::Claim;
use skep_common::{Error, Result, SqlState};
use skep_conf::Settings;
use skep_functions::JavaLease;

pub(crate) use metrics::Metrics;
pub use record::{KEPT_BYTES, Record, State, Summary};

use crate::{Activity, Engine, Interruption, Peer, Rights};

/// Statements that end sooner than this are kept apart, so that a flood of them cannot push out the others.
const QUICK: Duration = Duration::from_millis(200);

pub(crate) struct History {
    last_id: AtomicU64,
    records: Mutex<Records>,
    most_records: usize,
    most_bytes: usize,
}

#[derive(Default)]
struct Records {
    live: BTreeMap<u64, Arc<Record>>,
    /// The quick ones and the others, oldest first, each with its size.
    ended: [VecDeque<(Arc<Record>, usize)>; 2],
    bytes: [usize; 2],
}

impl History {
    pub fn new(most_records: usize, most_bytes: usize) -> Self {
        Self { last_id: AtomicU64::new(0), records: Mutex::default(), most_records, most_bytes }
    }

    pub fn live(&self) -> Vec<Arc<Record>> {
        self.records.lock().live.values().cloned().collect()
    }

    pub fn is_kept(&self) -> bool {
        self.most_records > 0
    }

    fn end(&self, record: &Arc<Record>, elapsed: Duration) {
        let kind = usize::from(elapsed >= QUICK);
        let bytes = record.shrink_to(self.most_bytes / 8);
        let mut records = self.records.lock();
        records.live.remove(&record.id);
        records.ended[kind].push_back((Arc::clone(record), bytes));
        records.bytes[kind] += bytes;
        let mut forgotten = Vec::new();
        loop {
            let (counts, bytes) = (records.ended.each_ref().map(VecDeque::len), records.bytes);
            let measures = [(counts, self.most_records), (bytes, self.most_bytes)];
            let Some(([quick, slow], _)) = measures.into_iter().find(|([quick, slow], most)| quick + slow > *most)
            else {
                break;
            };
            let larger = usize::from(slow > quick);
            let Some((oldest, bytes)) = records.ended[larger].pop_front() else { break };
            records.bytes[larger] -= bytes;
            forgotten.push(oldest);
        }
        // They are freed once the lock is.
        drop(records);
    }
}

impl Engine {
    /// The running and recent statements that these rights show, newest first.
    pub fn statements(&self, rights: &Rights) -> Vec<Arc<Record>> {
        let records = self.history.records.lock();
        let ended = records.ended.iter().flatten().map(|(record, _)| record);
        let shown =
            records.live.values().chain(ended).filter(|record| rights.acts_for(&record.user, record.session_started));
        shown.cloned().sorted_by_key(|record| std::cmp::Reverse(record.id)).collect()
    }

    /// Enters a statement in the history.
    pub fn open_record(
        self: &Arc<Self>,
        activity: &Activity,
        database: &str,
        settings: &Arc<Settings>,
        text: &str,
    ) -> Arc<ActiveStatement> {
        let record = Arc::new(Record::new(self.history.last_id.fetch_add(1, Relaxed) + 1, activity, database, text));
        self.history.records.lock().live.insert(record.id, Arc::clone(&record));
        // The owner's scripts report to their own terminal.
        let is_logged = self.defaults.settings().server.log_statements && !matches!(activity.peer, Peer::Owner);
        Arc::new(ActiveStatement {
            java: OnceLock::new(),
            workers: Mutex::default(),
            record,
            engine: Arc::clone(self),
            settings: Arc::clone(settings),
            is_logged,
        })
    }

    /// KILL QUERY. Another user's statement is as unknown as one that never ran. One that has ended needs no stopping.
    pub fn kill(&self, ids: &[String], rights: &Rights) -> Result<()> {
        let shown = self.statements(rights);
        let find = |id: &String| {
            shown.iter().find(|record| id.trim().parse() == Ok(record.id)).ok_or_else(|| {
                Error::new(SqlState::UNDEFINED_OBJECT, format!("there is no query {id} that you may stop"))
                    .with_hint("SELECT id, state, text FROM sys.queries lists them.")
            })
        };
        for record in ids.iter().map(find).collect::<Result<Vec<_>>>()? {
            self.stop(record, Interruption::Killed);
        }
        Ok(())
    }

    /// Stops a statement, also one that waits in an open cursor.
    pub(crate) fn stop(&self, record: &Record, reason: Interruption) {
        if record.stop(reason.error())
            && let Some(session) = self.activity(record.session)
        {
            session.interrupt_statement(record.id, reason);
        }
    }
}

/// A statement that has not ended. It ends when its session and its unread rows have both dropped this.
pub struct ActiveStatement {
    /// Its Java processes, if the server has Java.
    pub java: OnceLock<Arc<JavaLease>>,
    /// Those of its latest plan.
    pub(crate) workers: Mutex<Option<Arc<Claim>>>,
    pub record: Arc<Record>,
    pub engine: Arc<Engine>,
    pub settings: Arc<Settings>,
    is_logged: bool,
}

impl Drop for ActiveStatement {
    fn drop(&mut self) {
        self.java.get().inspect(|java| java.end());
        let summary = self.record.end();
        self.engine.metrics.count(&summary);
        if self.is_logged {
            log::statement(&self.record, &summary);
        }
        if self.settings.session.slow_query_ms.is_some_and(|least| summary.elapsed >= Duration::from_millis(least)) {
            log::slow_statement(&self.record, &summary);
        }
        self.engine.history.end(&self.record, summary.elapsed);
    }
}
