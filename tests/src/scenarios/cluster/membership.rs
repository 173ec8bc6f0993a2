//! Workers that are added and dropped while the server runs.

use itertools::Itertools;

use super::access::tls_flags;
use super::failures::workers_in_use;
use super::workers::{Cluster, Plan, Worker, serve_with, wait_until};
use crate::server::{ENDLESS, NUMBERS, ON_WORKERS, Server, skep};

fn add(address: &str) -> String {
    format!("ALTER SYSTEM ADD WORKER '{address}'")
}

fn remove(address: &str) -> String {
    format!("ALTER SYSTEM DROP WORKER '{address}'")
}

pub fn a_server_takes_its_first_worker_later_and_forgets_it_at_a_restart() {
    let (home, member) = (tempfile::tempdir().unwrap(), tls_flags("member"));
    let member = member.iter().map(String::as_str).collect_vec();
    let (worker, without_tls) = (Worker::start(home.path(), &member), Worker::start(home.path(), &[]));
    let mut server = serve_with(home, &[], &member);
    let mut session = server.connect();
    session.run(NUMBERS);
    assert_eq!(workers_in_use(&mut session), 0);

    let added = session.ask(&add(&worker.address), b"");
    let notice = format!("https://{} is a worker until the server stops", worker.address);
    assert_eq!((added.tag.as_str(), &added.notices[0].message, added.notices.len()), ("ALTER SYSTEM", &notice, 1));
    let listing = "SELECT address, in_use, reason, threads, memory_bytes > 0, statements FROM sys.workers";
    assert_eq!(session.run(listing), [format!("https://{} | true | NULL | 1 | true | 0", worker.address)]);

    let warning = &session.ask(&add(&without_tls.address), b"").notices[1].message;
    assert!(warning.contains(" is not in use: "), "{warning}");
    assert_eq!(session.run("SELECT in_use, threads FROM sys.workers WHERE reason IS NOT NULL"), ["false | NULL"]);
    assert_eq!(workers_in_use(&mut session), 1);

    server.restart();
    assert!(server.connect().run(listing).is_empty());
}

pub fn a_dropped_worker_finishes_its_statements_and_gets_no_more() {
    let (cluster, mut session) = Cluster::start(&[]);
    let [first, second] = &cluster.workers;
    // Its rows wait to be fetched, for as long as the test likes.
    let mut reader = cluster.server.connect();
    reader.run("BEGIN; DECLARE pairs CURSOR FOR SELECT v FROM facts JOIN numbers WHERE n < 3; FETCH 1 FROM pairs");
    let notices = session.ask(&remove(&second.address), b"").notices;
    assert_eq!(notices[0].message, format!("the worker http://{} is finishing its statements", second.address));
    let states = "SELECT in_use, reason, statements FROM sys.workers";
    assert_eq!(session.run(states), ["true | NULL | 1", "false | it was dropped, and is finishing its statements | 1"]);
    assert_eq!(workers_in_use(&mut session), 1);
    assert_eq!(reader.run("FETCH ALL FROM pairs").len(), 3 * 60_000 - 1);
    reader.run("COMMIT");
    wait_until("the worker has gone", || session.run(states) == ["true | NULL | 0"]);

    session.run(&remove(&first.address));
    let plan = Plan::of(&mut session, "SELECT sum(n) FROM numbers");
    assert!(plan.all("Stage").is_empty() && plan.local().is_empty());
    for worker in &cluster.workers {
        session.run(&add(&worker.address));
    }
    assert_eq!(workers_in_use(&mut session), 2);
}

pub fn a_statement_starts_again_if_a_dropped_worker_is_stopped_too_soon() {
    let (mut cluster, mut session) = Cluster::start(&[]);
    let runner = cluster.server.connect();
    let cancel = runner.0.canceler();
    let running = runner.start(ENDLESS);
    cluster.workers.iter().for_each(Worker::wait_until_busy);
    session.run(&remove(&cluster.workers[1].address));
    cluster.workers[1].kill();
    wait_until("the other has it alone", || session.run("SELECT statements FROM sys.workers") == ["1"]);
    cancel();
    let answer = running.join().unwrap();
    assert_eq!(answer.error.unwrap().state, "57014");
    assert!(answer.notices[0].message.ends_with("so the statement starts again without it"));
}

pub fn a_worker_with_two_names_is_used_once() {
    let (cluster, mut session) = Cluster::start(&[]);
    let address = &cluster.workers[0].address;
    session.run(&add(&address.replace("127.0.0.1", "localhost")));
    let reasons = session.run("SELECT reason FROM sys.workers WHERE NOT in_use");
    assert_eq!(reasons, [format!("it is the same process as http://{address}")]);
    assert_eq!(workers_in_use(&mut session), 2);
}

pub fn only_an_administrator_changes_or_sees_the_workers() {
    let (cluster, mut session) = Cluster::start(&[]);
    session.run("CREATE USER queen PASSWORD 'jelly'; CREATE USER drone PASSWORD 'nectar'");
    let [mut queen, mut drone] = ["queen:jelly", "drone:nectar"].map(|login| cluster.server.connect_as(login).unwrap());
    let address = &cluster.workers[0].address;
    for sql in [add(address), remove(address), remove("no address")] {
        assert_eq!(drone.error(&sql).state, "42501");
    }
    let count = "SELECT count(*) FROM sys.workers";
    assert_eq!([queen.run(count), drone.run(count)], [["2"], ["0"]]);
}

pub fn changes_of_workers_that_make_no_sense_are_refused() {
    let home = tempfile::tempdir().unwrap();
    let worker = Worker::start(home.path(), &[]);
    let server = serve_with(home, &[&worker.address], &[]);
    let mut session = server.connect();
    let address = &worker.address;
    let other_name = address.replace("127.0.0.1", "localhost");
    for (sql, state, phrase) in [
        (add(address), "42710", "is a worker already"),
        (remove(&other_name), "42704", "is not a worker"),
        (add(""), "F0000", "is not the address of a worker"),
        (add("localhost"), "F0000", "is not the address of a worker"),
        (add(&format!("{address}/path")), "F0000", "is not the address of a worker"),
        (add(&format!("{address}?x")), "F0000", "is not the address of a worker"),
        (add(&address.replace("127.0.0.1", "0.0.0.0")), "F0000", "needs mutual TLS"),
        (add(&format!("https://{address}")), "F0000", "needs mutual TLS"),
        ("ALTER SYSTEM SET work_mem = 1".into(), "0A000", "ALTER SYSTEM SET"),
        (format!("BEGIN; {}", remove(address)), "25001", "cannot run inside a transaction block"),
    ] {
        let error = session.error(&sql);
        assert!(error.state == state && error.message.contains(phrase), "{sql}: {error}");
    }
    session.run("ROLLBACK");
    session.run(&format!("ALTER SYSTEM ADD WORKER IF NOT EXISTS '{address}'"));
    session.run(&format!("ALTER SYSTEM DROP WORKER IF EXISTS '{other_name}'"));
    assert_eq!(session.run("SELECT address FROM sys.workers"), [format!("http://{address}")]);

    assert_eq!(Server::start_with(&ON_WORKERS).connect().error(&add(address)).state, "55000");
    let folder = tempfile::tempdir().unwrap();
    let alone = skep().args(["sql", "--warehouse", "own", "-e", &add(address)]).current_dir(&folder).output().unwrap();
    assert!(String::from_utf8_lossy(&alone.stderr).contains("only a server has workers"));
}
