//! Workers that are killed, return, are cancelled or run out of memory.

use std::path::Path;

use itertools::Itertools;
use skep_cli::client::Event;

use super::workers::{Cluster, Plan, Worker, status_of, wait_until};
use crate::server::{Answer, ENDLESS, NUMBERS, ON_WORKERS, Server, Session, skep};

/// Enough work that a worker can be caught in the middle of it. It gives each `v` of `facts` ten times.
const SLOW_ROWS: &str = "SELECT v, md5(concat(v, n)) AS digest FROM facts JOIN numbers WHERE n < 10";

#[track_caller]
fn assert_retried(answer: &Answer, lost: &Worker) {
    assert!(answer.error.is_none(), "{}", answer.error.as_ref().unwrap());
    let notice = format!("lost the worker http://{}, so the statement starts again without it", lost.address);
    assert_eq!(answer.notices.iter().map(|notice| &notice.message).collect_vec(), [&notice]);
}

/// How many workers a new statement gets.
pub fn workers_in_use(session: &mut Session) -> usize {
    let plan = Plan::of(session, "SELECT sum(n) FROM numbers");
    plan.all("Stage").first().map_or(0, |stage| stage["partition_rows"].as_array().unwrap().len())
}

fn files_under(folder: &Path) -> usize {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| if entry.path().is_dir() { files_under(&entry.path()) } else { 1 }).sum()
}

pub fn a_query_is_retried_when_a_worker_is_killed() {
    let (mut cluster, mut session) = Cluster::start(&[]);
    let sql = format!("SELECT count(*), sum(n) FROM (SELECT v, count(digest) AS n FROM ({SLOW_ROWS}) a GROUP BY v) b");
    let running = cluster.server.connect().start(&sql);
    cluster.workers[0].wait_until_busy();
    cluster.workers[0].kill();
    let answer = running.join().unwrap();
    assert_retried(&answer, &cluster.workers[0]);
    assert_eq!(answer.rows, [["60000", "600000"]]);
    assert_eq!(session.run(&format!("SELECT state FROM sys.queries WHERE text = '{sql}'")), ["finished"]);
    assert_eq!(workers_in_use(&mut session), 1);
}

pub fn an_insert_is_whole_and_single_when_a_worker_is_killed() {
    let (mut cluster, mut session) = Cluster::start(&[]);
    session.run("CREATE TABLE digests (v INT, digest STRING); INSERT INTO digests VALUES (-1, 'old')");
    let mut writer = cluster.server.connect();
    writer.run("SET hive.merge.smallfiles.avgsize=0");
    let running = writer.start(&format!("INSERT INTO digests {SLOW_ROWS}"));
    let staging = cluster.server.warehouse().join(".skep/staging");
    wait_until("both workers have begun a file", || files_under(&staging) == 2);
    cluster.workers[1].kill();
    let answer = running.join().unwrap();
    assert_retried(&answer, &cluster.workers[1]);
    assert_eq!(answer.tag, "INSERT 0 600000");
    let counts = "SELECT n, count(*) FROM (SELECT count(*) AS n FROM digests GROUP BY v) t GROUP BY n ORDER BY n";
    assert_eq!(session.run(counts), ["1 | 1", "10 | 60000"]);
    assert_eq!((files_under(&staging), files_under(&cluster.server.warehouse().join("digests"))), (0, 2));
}

pub fn a_worker_that_is_lost_after_rows_went_out_fails_the_query() {
    let (mut cluster, mut session) = Cluster::start(&[]);
    session.0.send_query("SELECT a.n + b.n + c.n FROM numbers a, numbers b, numbers c").unwrap();
    let mut events = std::iter::from_fn(|| session.0.next_event().unwrap());
    assert!(events.any(|event| matches!(event, Event::Row(_))));
    cluster.workers[1].kill();
    let errors = events.filter_map(|event| if let Event::Error(error) = event { Some(error) } else { None });
    let errors = errors.map(|error| (error.state, error.message)).collect_vec();
    assert_eq!(errors, [("08006".into(), format!("lost the worker http://{}", cluster.workers[1].address))]);
    assert_eq!(session.run("SELECT sum(n) FROM numbers"), ["4498500"]);
}

pub fn a_worker_that_returns_is_used_again() {
    let (mut cluster, mut session) = Cluster::start(&[]);
    cluster.workers.iter_mut().for_each(Worker::kill);
    assert_eq!(session.run("SELECT sum(n) FROM numbers"), ["4498500"]);
    let plan = Plan::of(&mut session, "SELECT sum(n) FROM numbers");
    assert!(plan.local().starts_with("no worker is in use: lost the worker"), "{}", plan.local());
    for count in 1..=2 {
        let port = cluster.workers[count - 1].address.rsplit(':').next().unwrap().to_owned();
        cluster.workers[count - 1] =
            Worker::of(skep().args(["worker", "--port", &port]).current_dir(cluster.server.home()));
        wait_until("the worker is used again", || workers_in_use(&mut session) == count);
    }
}

pub fn a_cancel_and_a_killed_server_stop_the_workers() {
    let (mut cluster, session) = Cluster::start(&[]);
    let cancel = session.0.canceler();
    let running = session.start(ENDLESS);
    cluster.workers.iter().for_each(Worker::wait_until_busy);
    cancel();
    assert_eq!(running.join().unwrap().error.unwrap().state, "57014");
    cluster.workers.iter().for_each(Worker::wait_until_idle);

    let running = cluster.server.connect().start(ENDLESS);
    cluster.workers.iter().for_each(Worker::wait_until_busy);
    cluster.server.stop("KILL");
    assert!(running.join().unwrap().error.is_some());
    cluster.workers.iter().for_each(Worker::wait_until_idle);
}

pub fn what_cannot_spill_fails_alone_on_a_worker() {
    let (_cluster, mut session) = Cluster::start(&["--memory-limit", "16MB"]);
    let one_list = "SELECT size(collect_list(repeat('x', 1000 + v % 2))) FROM facts GROUP BY v < 0";
    assert_eq!(session.error(one_list).state, "53200");
    assert_eq!(workers_in_use(&mut session), 2);
}

/// The processes that this one has started, and that are still running.
pub fn children_of(parent: u32) -> Vec<u32> {
    let all = std::fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    all.filter(|&id| status_of(id).is_some_and(|status| status[0] != "Z" && status[1] == parent.to_string())).collect()
}

pub fn local_workers_are_restarted_and_end_with_their_server() {
    let mut server = Server::start_with(&ON_WORKERS);
    let mut session = server.connect();
    session.run(NUMBERS);
    let first = children_of(server.process_id());
    assert_eq!((first.len(), workers_in_use(&mut session)), (2, 2));
    let victim = rustix::process::Pid::from_raw(first[0] as i32).unwrap();
    rustix::process::kill_process(victim, rustix::process::Signal::KILL).unwrap();
    wait_until("a new worker starts", || children_of(server.process_id()).iter().any(|id| !first.contains(id)));
    wait_until("it is used", || workers_in_use(&mut session) == 2);

    let workers = children_of(server.process_id());
    server.stop("KILL");
    wait_until("the workers end", || workers.iter().all(|&id| status_of(id).is_none_or(|status| status[0] == "Z")));
}
