//! What runs on workers, and what EXPLAIN says of the parts that do not.

use super::workers::{Cluster, Plan, Worker, serve_with};
use crate::server::{NUMBERS, Session};

/// The reasons of all steps that stay on the server, and whether any other runs on workers.
fn placement(session: &mut Session, sql: &str) -> (String, bool) {
    let plan = Plan::of(session, sql);
    (plan.0.iter().filter_map(|step| step["local"].as_str()).collect(), !plan.all("Stage").is_empty())
}

#[track_caller]
fn assert_all_on_workers(session: &mut Session, sql: &str) {
    assert_eq!(placement(session, sql), (String::new(), true), "{sql}");
}

pub fn the_server_reads_and_writes_what_a_worker_cannot_reach() {
    let home = tempfile::tempdir().unwrap();
    // A name that a URL must escape.
    let shared = home.path().join("a b+c%20é");
    std::fs::create_dir(&shared).and_then(|()| std::fs::write(shared.join("rows"), "1\n2\n")).unwrap();
    let workers = [Worker::start(home.path(), &[]), Worker::start(&shared, &[])];
    let server = serve_with(home, &workers.each_ref().map(|worker| worker.address.as_str()), &[]);
    let mut session = server.connect();
    session.run(&format!("{NUMBERS}; CREATE EXTERNAL TABLE seen (n INT) LOCATION '{}'", shared.display()));
    let lacks = |what: &str| format!("the worker http://{} has no --allow-path for {what}", workers[1].address);

    assert_all_on_workers(&mut session, "SELECT sum(n) FROM seen");
    let join = "SELECT count(*) FROM seen JOIN numbers USING (n)";
    assert_eq!(placement(&mut session, join), (lacks("a table that it reads from the server's disk"), false));
    assert_eq!(session.run(join), ["2"]);

    let insert = "INSERT INTO numbers SELECT n + 2999 FROM seen";
    assert_eq!(placement(&mut session, insert), (lacks("the server's warehouse"), true));
    assert_eq!(session.run(&format!("{insert}; SELECT count(*), max(n) FROM numbers")), ["3002 | 3001"]);
    session.run("SET skep.cluster.writes=false");
    assert_eq!(placement(&mut session, insert), ("skep.cluster.writes is off".into(), true));
}

pub fn a_transaction_uses_workers_until_it_reads_its_own_files() {
    let (cluster, mut session) = Cluster::start(&[]);
    let (insert, sum) = ("INSERT INTO t SELECT n FROM numbers", "SELECT sum(n) FROM t");
    session.run("CREATE TABLE t (n INT); BEGIN");
    assert_all_on_workers(&mut session, insert);
    session.run(insert);
    let hidden = ("it reads files that are not committed, or no longer current".to_owned(), false);
    assert_eq!((placement(&mut session, sum), session.run(sum)), (hidden.clone(), vec!["4498500".into()]));
    assert_all_on_workers(&mut session, "SELECT sum(n) FROM numbers");
    session.run("COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ");
    assert_all_on_workers(&mut session, sum);
    cluster.server.connect().run("TRUNCATE TABLE t");
    assert_eq!((placement(&mut session, sum), session.run(sum)), (hidden, vec!["4498500".into()]));
}

pub fn workers_find_and_write_changed_rows_and_the_server_removes_the_old() {
    let (_cluster, mut session) = Cluster::start(&[]);
    for (name, storage) in [("hive", "STORED AS PARQUET"), ("ice", "STORED BY ICEBERG")] {
        session.run(&format!("CREATE TABLE {name} (n INT, v INT) {storage}; BEGIN"));
        let insert = format!("INSERT INTO {name} SELECT n, 0 FROM numbers");
        assert_all_on_workers(&mut session, &insert);
        session.run(&format!("{insert}; COMMIT"));
        let merge = format!("MERGE INTO {name} t USING numbers s ON t.n = s.n + 2990");
        for change in [
            format!("DELETE FROM {name} WHERE n < 1000"),
            format!("UPDATE {name} SET v = 1 WHERE n % 2 = 0"),
            format!("{merge} WHEN MATCHED THEN DELETE WHEN NOT MATCHED AND s.n < 20 THEN INSERT VALUES (-s.n, 100)"),
        ] {
            let (reason, has_stages) = placement(&mut session, &change);
            assert!(has_stages && reason.starts_with("the server rewrites the files that lose"), "{change}: {reason}");
            session.run(&change);
        }
        assert_all_on_workers(&mut session, &format!("{merge} WHEN NOT MATCHED THEN INSERT VALUES (0, 0)"));
        let totals = format!("SELECT count(*), sum(v) FROM {name}");
        assert_all_on_workers(&mut session, &totals);
        assert_eq!(session.run(&totals), ["2000 | 1995"]);
    }
    // An Iceberg table's new files are at their places before the commit, so workers read those too.
    session.run("BEGIN; DELETE FROM ice WHERE v = 100");
    assert_all_on_workers(&mut session, "SELECT sum(v) FROM ice");
    assert_eq!(session.run("SELECT sum(v) FROM ice"), ["995"]);
}

pub fn sql_functions_and_macros_run_on_workers() {
    let (_cluster, mut session) = Cluster::start(&[]);
    session.run("CREATE FUNCTION twice(x INT) RETURNS INT RETURN 2 * x; CREATE TEMPORARY MACRO plus_one(x INT) x + 1");
    let sql = "SELECT sum(twice(plus_one(n))) FROM numbers";
    assert_all_on_workers(&mut session, sql);
    assert_eq!(session.run(sql), ["9003000"]);
}
