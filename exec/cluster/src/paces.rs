//! How fast each worker has lately been, so that a slow one gets a smaller share of what cannot be handed out.

use std::collections::HashMap;
use std::time::Duration;

use itertools::izip;
use parking_lot::Mutex;
use url::Url;

/// So much time in scans would settle a worker's pace, if one statement could.
const CONVINCING: Duration = Duration::from_secs(2);
const MOST_TRUST_IN_ONE_STATEMENT: f64 = 0.5;

/// Like workers differ by this much, and even shares serve them best.
const NEARLY_FULL: f64 = 0.75;
const SLOWEST: f64 = 0.1;

/// A slow worker gets less than its speed would earn. It still hashes every broadcast, and all wait if its share is too
/// large, while with one that is too small it just reads more files.
const CAUTION: f64 = 1.5;

/// The speed of each worker's threads over that of the fastest worker's.
#[derive(Default)]
pub(crate) struct Paces(Mutex<HashMap<Url, f64>>);

impl Paces {
    /// What each of a worker's threads counts for in its share.
    pub fn weight_of(&self, worker: &Url) -> f64 {
        let pace = self.0.lock().get(worker).copied().filter(|&pace| pace < NEARLY_FULL);
        pace.map_or(1.0, |pace| pace.max(SLOWEST).powf(CAUTION))
    }

    /// For each scan of a statement, `efforts` has the rows that each worker examined and the time that it took.
    pub fn learn(&self, workers: &[Url], efforts: &[Vec<(u64, Duration)>]) {
        let mut taken = vec![0.0; workers.len()];
        // What the same rows would have taken at the usual speed of their scan.
        let mut usual = vec![0.0; workers.len()];
        for scan in efforts {
            let busy = || scan.iter().enumerate().filter(|(_, (rows, _))| *rows > 0);
            if busy().count() < 2 {
                continue;
            }
            let all_rows: u64 = busy().map(|(_, (rows, _))| rows).sum();
            let all_time: Duration = busy().map(|(_, (_, time))| time).sum();
            for (worker, (rows, time)) in busy() {
                taken[worker] += time.as_secs_f64();
                usual[worker] += all_time.as_secs_f64() * *rows as f64 / all_rows as f64;
            }
        }
        let measured = || izip!(workers, &usual, &taken).filter(|(_, _, taken)| **taken > 0.0);
        let fastest = measured().map(|(_, usual, taken)| usual / taken).fold(0.0, f64::max);
        let mut paces = self.0.lock();
        for (worker, usual, taken) in measured() {
            let trust = (taken / CONVINCING.as_secs_f64()).min(MOST_TRUST_IN_ONE_STATEMENT);
            let pace = paces.entry(worker.clone()).or_insert(1.0);
            *pace += trust * (usual / taken / fastest - *pace);
        }
    }
}
