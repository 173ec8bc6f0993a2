//! Whom a worker serves, and which files it touches.

use itertools::Itertools;

use super::failures::children_of;
use super::workers::{Plan, Worker, serve_with, wait_until};
use crate::project_root;
use crate::server::{NUMBERS, ON_WORKERS, Server, skep};

const QUERY: &str = "SELECT sum(n) FROM numbers";

/// The options for the test authority, and a certificate with its key.
pub fn tls_flags(name: &str) -> Vec<String> {
    let flag =
        |flag, file: &str| format!("--cluster-{flag}={}", project_root().join("tests/data/tls").join(file).display());
    vec![flag("ca", "authority.crt"), flag("cert", &format!("{name}.crt")), flag("key", &format!("{name}.key"))]
}

/// The plan of a query on a new server, in a folder of its own under `home`.
fn plan_with(home: &std::path::Path, workers: &[&str], flags: &[String]) -> Plan {
    let server =
        serve_with(tempfile::tempdir_in(home).unwrap(), workers, &flags.iter().map(String::as_str).collect_vec());
    let mut session = server.connect();
    session.run(NUMBERS);
    assert_eq!(session.run(QUERY), ["4498500"]);
    Plan::of(&mut session, "SELECT n, count(*) FROM numbers GROUP BY n")
}

pub fn beyond_loopback_both_ends_need_tls() {
    let home = tempfile::tempdir().unwrap();
    for command in [&["worker", "--host", "0.0.0.0"], &["serve", "--worker", "0.0.0.0:1"]] {
        let output = skep().args(command).args(["--port", "0"]).current_dir(&home).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && message.contains("needs mutual TLS"), "{message}");
    }
}

pub fn a_worker_with_tls_serves_only_its_authoritys_certificates() {
    let (home, member) = (tempfile::tempdir().unwrap(), tls_flags("member"));
    let workers = [(); 2].map(|()| Worker::start(home.path(), &member.iter().map(String::as_str).collect_vec()));
    let addresses = workers.each_ref().map(|worker| worker.address.as_str());
    let compressed = [member, vec!["--hiveconf=skep.cluster.compress=true".into()]].concat();
    let plan = plan_with(home.path(), &addresses, &compressed);
    assert!(plan.all("Stage").len() == 2 && plan.all("Stage").iter().all(|it| it["sent_bytes"].as_u64() > Some(0)));
    for stranger in [tls_flags("localhost"), Vec::new()] {
        assert!(plan_with(home.path(), &addresses, &stranger).local().starts_with("no worker is in use"));
    }
}

pub fn a_worker_refuses_another_version() {
    let home = tempfile::tempdir().unwrap();
    let worker =
        Worker::of(skep().args(["worker", "--port", "0"]).env("SKEP_PRETENDED_VERSION", "0.0.1").current_dir(&home));
    let plan = plan_with(home.path(), &[&worker.address], &[]);
    assert!(plan.local().contains("it is skep 0.0.1 for "), "{}", plan.local());
    // Each end names its build too, which two programs of one version need not share.
    assert_eq!(plan.local().matches(", build ").count(), 2, "{}", plan.local());
}

pub fn a_worker_keeps_to_its_own_paths() {
    let home = tempfile::tempdir().unwrap();
    let [shared, private, linked] = ["shared", "private", "shared/linked"].map(|name| home.path().join(name));
    for folder in [&shared.join("open"), &private, &linked] {
        std::fs::create_dir_all(folder).unwrap();
    }
    std::fs::write(shared.join("open/rows"), "1\n2\n").unwrap();
    std::fs::write(private.join("rows"), "3\n").unwrap();
    // The server asks the worker only about a table's first file.
    std::fs::write(linked.join("first"), "4\n").unwrap();
    std::os::unix::fs::symlink(private.join("rows"), linked.join("rows")).unwrap();
    let worker = Worker::start(home.path(), &["--allow-path", "shared"]);
    let server = serve_with(home, &[&worker.address], &[]);
    let mut session = server.connect();
    for (name, folder) in [("open_rows", "shared/open"), ("private_rows", "private"), ("linked_rows", "shared/linked")]
    {
        session.run(&format!("CREATE EXTERNAL TABLE {name} (n INT) LOCATION '{folder}'"));
    }
    assert_eq!(session.run("SELECT sum(n) FROM open_rows"), ["3"]);
    let error = session.error("SELECT sum(n) FROM linked_rows");
    assert!(error.state == "42501" && error.message.starts_with("a worker may not use the path"), "{error}");
    assert!(Plan::of(&mut session, "SELECT sum(n) FROM private_rows").local().contains("has no --allow-path"));
    assert_eq!(session.run("CREATE TABLE copy AS SELECT * FROM open_rows; SELECT sum(n) FROM copy"), ["3"]);
}

pub fn local_workers_serve_no_other_server() {
    let owner = Server::start_with(&ON_WORKERS);
    // A worker that is started again has its port on its command line.
    let victim = rustix::process::Pid::from_raw(children_of(owner.process_id())[0] as i32).unwrap();
    rustix::process::kill_process(victim, rustix::process::Signal::KILL).unwrap();
    let mut address = None;
    wait_until("the worker starts again", || {
        let command = |id| std::fs::read_to_string(format!("/proc/{id}/cmdline")).unwrap_or_default();
        let port = |id| command(id).split('\0').skip_while(|word| *word != "--port").nth(1).map(String::from);
        address = children_of(owner.process_id()).into_iter().filter_map(port).find(|port| port != "0");
        address.as_ref().is_some_and(|port| std::net::TcpStream::connect(format!("127.0.0.1:{port}")).is_ok())
    });
    let plan = plan_with(owner.home(), &[&format!("127.0.0.1:{}", address.unwrap())], &[]);
    assert!(plan.local().contains("it serves only the server that started it"), "{}", plan.local());
}
