//! Lists the files of many tables for one page, without waiting long for any.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use itertools::Itertools;
use skep_catalog::{Table, TableId};
use skep_common::{Result, STACK_SIZE};
use skep_engine::Engine;
use skep_tables::{Snapshot, bucket_in_name};
use tokio::sync::Semaphore;

const PATIENCE: Duration = Duration::from_secs(3);
const THREADS_PER_PAGE: usize = 4;

/// A store that does not answer keeps a thread long after its page has gone.
static THREADS: Semaphore = Semaphore::const_new(32);

pub struct Sizes {
    pub bytes: u64,
    pub files: usize,
    /// Of each bucket over all partitions, if the table is bucketed and the names of its files tell.
    pub buckets: Option<Vec<u64>>,
}

impl Sizes {
    pub fn of(snapshot: &Snapshot) -> Self {
        Self { bytes: snapshot.bytes(), files: snapshot.files.len(), buckets: bucket_bytes(snapshot) }
    }
}

fn bucket_bytes(snapshot: &Snapshot) -> Option<Vec<u64>> {
    let mut buckets = vec![0; snapshot.layout().bucketing.as_ref()?.count as usize];
    for file in &snapshot.files {
        *buckets.get_mut(bucket_in_name(&file.record.name)? as usize)? += file.record.version.bytes;
    }
    Some(buckets).filter(|_| !snapshot.files.is_empty())
}

/// It lacks the tables that were not listed in time.
pub fn sizes(engine: &Arc<Engine>, tables: Vec<Arc<Table>>) -> HashMap<TableId, Result<Sizes>> {
    let deadline = Instant::now() + PATIENCE;
    let local_first = tables.into_iter().sorted_by_key(|table| table.location.0.contains("://"));
    let waiting = Arc::new(Mutex::new(local_first));
    let (sender, listed) = mpsc::channel();
    for place in std::iter::from_fn(|| THREADS.try_acquire().ok()).take(THREADS_PER_PAGE) {
        let (engine, waiting, sender) = (Arc::clone(engine), Arc::clone(&waiting), sender.clone());
        let list = move || {
            let next = || waiting.lock().ok()?.next();
            while let Some(table) = next()
                && sender.send((table.id, engine.files_of(&table).map(|files| Sizes::of(&files)))).is_ok()
            {}
            drop(place);
        };
        if std::thread::Builder::new().name("skep-web-list".into()).stack_size(STACK_SIZE).spawn(list).is_err() {
            break;
        }
    }
    drop(sender);
    std::iter::from_fn(|| listed.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok()).collect()
}
