//! Worker processes, a server that uses them, and their plans.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::server::{NUMBERS, Server, Session, skep};

pub struct Worker {
    pub address: String,
    pub process: Child,
}

impl Worker {
    /// It may use the files in `home`.
    pub fn start(home: &Path, flags: &[&str]) -> Self {
        Self::of_threads(1, home, flags)
    }

    fn of_threads(threads: usize, home: &Path, flags: &[&str]) -> Self {
        Self::of(
            skep().args(["worker", "--port", "0", "--threads", &threads.to_string()]).args(flags).current_dir(home),
        )
    }

    pub fn of(command: &mut std::process::Command) -> Self {
        let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
        let greeting = BufReader::new(process.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
        assert!(greeting.contains(" works on "), "{greeting}");
        Self { address: greeting.rsplit(' ').next().unwrap().to_owned(), process }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    pub fn kill(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }

    /// The processor time that it has used, in hundredths of a second.
    pub fn ticks(&self) -> u64 {
        status_of(self.process.id()).unwrap()[11..13].iter().map(|ticks| ticks.parse::<u64>().unwrap()).sum()
    }

    /// Waits until it has done some work.
    pub fn wait_until_busy(&self) {
        let before = self.ticks();
        wait_until("the worker is busy", || self.ticks() >= before + 10);
    }

    pub fn wait_until_idle(&self) {
        wait_until("the worker is idle", || {
            let before = self.ticks();
            std::thread::sleep(Duration::from_millis(300));
            self.ticks() == before
        });
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.kill();
    }
}

/// The kernel's fields for a process, from its state on.
pub fn status_of(process: u32) -> Option<Vec<String>> {
    let status = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    Some(status.rsplit_once(") ")?.1.split(' ').map(String::from).collect())
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "it never happened that {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub struct Cluster {
    pub server: Server,
    pub workers: [Worker; 2],
}

impl Cluster {
    /// `numbers` has 0 to 2,999, in two files. `facts` has `v` from 0 to 59,999, with `k` 7 in every other row.
    /// `dims` has one row for each `k` below 30,000.
    pub fn start(worker_flags: &[&str]) -> (Self, Session) {
        Self::of_threads([1, 1], worker_flags)
    }

    pub fn of_threads(threads: [usize; 2], worker_flags: &[&str]) -> (Self, Session) {
        let home = tempfile::tempdir().unwrap();
        let workers = threads.map(|threads| Worker::of_threads(threads, home.path(), worker_flags));
        let server = serve_with(home, &workers.each_ref().map(|worker| worker.address.as_str()), &[]);
        let mut session = server.connect();
        session.run(&format!(
            "{} WHERE pos % 2 = 0; INSERT INTO numbers SELECT n + 1 FROM numbers; COMMIT;
             CREATE VIEW many AS SELECT a.n * 20 + b.n AS n FROM numbers a JOIN numbers b WHERE b.n < 20;
             CREATE TABLE facts STORED AS PARQUET AS SELECT if(n % 2 = 0, 7, n) AS k, n AS v FROM many;
             CREATE TABLE dims STORED AS PARQUET AS SELECT n AS k, n % 10 AS v FROM many WHERE n < 30000",
            NUMBERS
        ));
        (Self { server, workers }, session)
    }
}

pub fn serve_with(home: tempfile::TempDir, workers: &[&str], flags: &[&str]) -> Server {
    let settings =
        ["skep.cluster.min.bytes=0", "hive.compute.query.using.stats=false", "hive.query.results.cache.enabled=false"];
    let settings = settings.into_iter().flat_map(|setting| ["--hiveconf", setting]);
    let workers = workers.iter().flat_map(|worker| ["--worker", worker]);
    Server::start_in(home, &settings.chain(workers).chain(flags.iter().copied()).collect::<Vec<_>>())
}

/// The steps of a plan that has run, from the top.
pub struct Plan(pub Vec<Value>);

impl Plan {
    pub fn of(session: &mut Session, sql: &str) -> Self {
        let root: Value = serde_json::from_str(&session.run(&format!("EXPLAIN ANALYZE FORMATTED {sql}"))[0]).unwrap();
        let (mut pending, mut steps) = (vec![&root], Vec::new());
        while let Some(step) = pending.pop() {
            pending.extend(step["children"].as_array().unwrap().iter().rev());
            steps.push(step.clone());
        }
        Self(steps)
    }

    pub fn all(&self, operator: &str) -> Vec<&Value> {
        self.0.iter().filter(|step| step["operator"] == operator).collect()
    }

    #[track_caller]
    pub fn first(&self, operator: &str) -> &Value {
        self.all(operator).first().unwrap_or_else(|| panic!("no {operator} in {:#}", self.0[0]))
    }

    pub fn sent_bytes(&self) -> u64 {
        self.0.iter().filter_map(|step| step["sent_bytes"].as_u64()).sum()
    }

    /// Why the statement used no worker.
    pub fn local(&self) -> &str {
        self.0[0]["local"].as_str().unwrap_or_default()
    }
}

pub fn partition_rows(step: &Value) -> Vec<u64> {
    step["partition_rows"].as_array().unwrap().iter().filter_map(Value::as_u64).collect()
}
