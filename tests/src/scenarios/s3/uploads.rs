//! Workers that write to S3, and may use no folder of the server's.

use itertools::Itertools;
use rustix::process::Signal;
use serde_json::Value;
use tempfile::TempDir;

use super::{SECRET, Seaweed};
use crate::scenarios::cluster::workers::{Plan, Worker, wait_until};
use crate::server::{Server, Session, skep};

const ALLOWED: &str = "s3://lake/allowed";

/// Enough work that a worker can be caught in the middle of it. It gives each `n` of `numbers` a hundred times.
const SLOW_ROWS: &str = "SELECT a.n, md5(concat(a.n, b.n)) FROM numbers a JOIN numbers b WHERE b.n < 100";

struct Lake {
    server: Server,
    workers: [Worker; 2],
    storage: Seaweed,
    _home: TempDir,
}

impl Lake {
    /// `numbers` has 0 to 2,999, in two files in S3.
    fn start() -> (Self, Session) {
        let home = tempfile::tempdir().unwrap();
        let storage = Seaweed::start(home.path());
        let workers = [(); 2].map(|()| {
            let mut command = skep();
            command.args(["worker", "--port", "0", "--threads", "1", "--allow-path", ALLOWED]);
            Worker::of(command.envs(storage.variables(SECRET)).current_dir(&home))
        });
        let settings = ["skep.cluster.min.bytes=0", "hive.compute.query.using.stats=false"];
        let flags = settings.into_iter().flat_map(|setting| ["--hiveconf", setting]);
        let flags = flags.chain(workers.iter().flat_map(|worker| ["--worker", &worker.address]));
        let flags = flags.chain(["--allow-path", ALLOWED]).collect_vec();
        let server = Server::start_with_variables(tempfile::tempdir().unwrap(), &flags, storage.variables(SECRET));
        let mut session = server.connect();
        let half = "SELECT 2 * pos AS n FROM (SELECT posexplode(split(space(1499), ' '))) t";
        session.run(&format!("CREATE TABLE numbers LOCATION '{ALLOWED}/numbers' AS {half}"));
        session.run(&format!("INSERT INTO numbers SELECT n + 1 FROM ({half}) evens"));
        (Self { server, workers, storage, _home: home }, session)
    }

    /// The paths of the objects under a folder, as the storage itself lists them.
    fn objects(&self, folder: &str) -> Vec<String> {
        let listing = self.storage.ask_filer(&format!("GET /buckets/lake/allowed/{folder}/?limit=10000")).unwrap();
        let paths = |entry: &Value| {
            let path = entry["FullPath"].as_str().unwrap().trim_start_matches("/buckets/lake/allowed/");
            let is_folder = entry["Mode"].as_u64().unwrap() >> 31 == 1;
            if is_folder { self.objects(path) } else { vec![path.to_owned()] }
        };
        listing["Entries"].as_array().into_iter().flatten().flat_map(paths).sorted().collect()
    }

    fn hidden(&self, folder: &str) -> usize {
        self.objects(folder).iter().filter(|path| path.contains("/.") || path.contains("/_")).count()
    }

    /// It has made the table `digests`.
    fn writer_of_small_files(&self) -> Session {
        let mut writer = self.server.connect();
        writer.run("SET hive.merge.smallfiles.avgsize=0; SET hive.merge.size.per.task=500000");
        writer.run(&format!("CREATE TABLE IF NOT EXISTS digests (n INT, digest STRING) LOCATION '{ALLOWED}/digests'"));
        writer
    }
}

pub fn uploads_stay_hidden_until_the_commit() {
    let (lake, mut session) = Lake::start();
    session.run(&format!("CREATE TABLE t (n INT) PARTITIONED BY (p INT) STORED AS PARQUET LOCATION '{ALLOWED}/t'"));
    let insert = "INSERT INTO t SELECT n, n % 2 FROM numbers";
    assert!(Plan::of(&mut session, insert).first("Stage").to_string().contains("Write"));
    assert_eq!(lake.objects("t"), [""; 0], "EXPLAIN ANALYZE leaves nothing");
    for (end, files, sum) in [("ROLLBACK", 0, "NULL"), ("COMMIT", 2, "4498500")] {
        session.run(&format!("BEGIN; {insert}"));
        assert_eq!((lake.objects("t").len(), lake.hidden("t")), (2, 2));
        assert_eq!(lake.server.connect().run("SELECT count(*) FROM t"), ["0"]);
        assert_eq!(session.run("SELECT sum(n) FROM t"), ["4498500"]);
        session.run(end);
        assert_eq!((lake.objects("t").len(), lake.hidden("t")), (files, 0));
        assert_eq!(session.run("SELECT sum(n) FROM t"), [sum]);
    }
    // What the workers learned of their files is believed, so none is read.
    let highest = "SELECT max(n) FROM t";
    assert_eq!(session.run(&format!("SET hive.compute.query.using.stats=true; {highest}")), ["2999"]);
    assert_eq!(session.run(&format!("SELECT bytes_read FROM sys.queries WHERE text = '{highest}'")), ["0"]);

    session.run(&format!("BEGIN; {insert}; SAVEPOINT s; {insert}; ROLLBACK TO s; DELETE FROM t WHERE n >= 10; COMMIT"));
    assert_eq!(session.run("SELECT count(*), sum(n) FROM t"), ["20 | 90"]);
    session.run("INSERT OVERWRITE TABLE t SELECT n, 0 FROM numbers WHERE n < 3");
    assert_eq!(session.run("SELECT count(*), sum(n) FROM t"), ["13 | 53"]);
    assert_eq!(session.run("RESTORE TABLE t TO VERSION 2; SELECT sum(n) FROM t"), ["4498500"]);

    // A folder is moved after one write to it, and before another.
    session.run(&format!("CREATE DATABASE far LOCATION '{ALLOWED}/far'"));
    session.run(
        "BEGIN; CREATE TABLE far.a AS SELECT n FROM numbers; ALTER TABLE far.a RENAME TO far.b;
         INSERT INTO far.b SELECT n FROM numbers; COMMIT",
    );
    assert_eq!(session.run("SELECT count(*) FROM far.b"), ["6000"]);
    session.run(&format!("INSERT OVERWRITE DIRECTORY '{ALLOWED}/far/out' SELECT n FROM numbers"));
    assert!(!lake.objects("far/out").is_empty() && lake.objects("far/a").is_empty());
    assert_eq!((lake.hidden("t"), lake.hidden("far")), (0, 0));

    session.run(&format!("CREATE TABLE ice STORED BY ICEBERG LOCATION '{ALLOWED}/ice' AS SELECT n FROM numbers"));
    let committed = lake.objects("ice");
    session.run("BEGIN; INSERT INTO ice SELECT n FROM numbers; ROLLBACK");
    assert_eq!(lake.objects("ice"), committed);
    session.run("UPDATE ice SET n = -n WHERE n < 10");
    assert_eq!(session.run("SELECT count(*), min(n) FROM ice"), ["3000 | -9"]);
    assert_eq!(lake.hidden("ice"), 0);

    // The workers still read for a table on the server's own disk.
    session.run("CREATE TABLE near AS SELECT n FROM numbers");
    let plan = Plan::of(&mut session, "INSERT INTO near SELECT n FROM numbers");
    assert!(plan.local().ends_with("the server's warehouse") && plan.all("Stage").len() == 1, "{:#}", plan.0[0]);
    assert_eq!(session.run("SELECT count(*) FROM near JOIN numbers USING (n)"), ["3000"]);
}

pub fn uploads_of_writes_that_never_commit_are_removed() {
    let (mut lake, mut session) = Lake::start();
    let writer = lake.writer_of_small_files();
    let cancel = writer.0.canceler();
    let running = writer.start("INSERT INTO digests SELECT a.n, md5(b.n || c.n) FROM numbers a, numbers b, numbers c");
    wait_until("files are uploaded", || lake.hidden("digests") > 2);
    cancel();
    assert_eq!(running.join().unwrap().error.unwrap().state, "57014");
    wait_until("they are removed", || lake.objects("digests").is_empty());

    // Another program empties the table's folder.
    let insert = "INSERT INTO digests SELECT n, '' FROM numbers";
    session.run(&format!("BEGIN; {insert}"));
    lake.storage.ask_filer(&format!("DELETE /buckets/lake/allowed/{}", lake.objects("digests")[0])).unwrap();
    assert_eq!(session.error("COMMIT").state, "40001");
    assert_eq!(lake.objects("digests"), [""; 0]);

    // The server dies at each step in turn, where the build has faults to order.
    let mut rows = 0;
    for step in (0..).take_while(|_| cfg!(debug_assertions)) {
        let control = lake.server.warehouse().join(".skep/fault");
        std::fs::write(&control, format!("{step} kill")).unwrap();
        let has_ended = lake.server.connect().ask(insert, &[]).error.is_none();
        std::fs::remove_file(control).unwrap();
        lake.server.restart();
        let now: usize = lake.server.connect().run("SELECT count(*) FROM digests")[0].parse().unwrap();
        assert!(now == rows + 3000 || now == rows && !has_ended, "{now} rows after step {step}");
        assert_eq!(lake.hidden("digests"), 0, "after step {step}");
        rows = now;
        if has_ended {
            assert!(step > 3);
            break;
        }
    }
}

pub fn a_frozen_worker_that_wakes_after_the_commit_adds_nothing() {
    let (lake, mut session) = Lake::start();
    let running = lake.writer_of_small_files().start(&format!("INSERT INTO digests {SLOW_ROWS}"));
    wait_until("files are uploaded", || lake.hidden("digests") > 2);
    lake.workers[0].signal(Signal::STOP);
    let answer = running.join().unwrap();
    assert_eq!((answer.tag.as_str(), answer.notices.len()), ("INSERT 0 300000", 1));
    lake.workers[0].signal(Signal::CONT);
    lake.workers[0].wait_until_idle();
    wait_until("only the table's files are left", || lake.hidden("digests") == 0);
    let counts = "SELECT c, count(*) FROM (SELECT count(*) AS c FROM digests GROUP BY n) t GROUP BY c";
    assert_eq!(session.run(counts), ["100 | 3000"]);
}

pub fn a_query_whose_files_are_replaced_under_its_workers_keeps_its_rows() {
    let (lake, mut session) = Lake::start();
    let mut reader = lake.server.connect();
    reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT max(n) FROM numbers");
    lake.workers[0].signal(Signal::STOP);
    let running = reader.start("SELECT count(*), sum(n) FROM numbers");
    wait_until("it has its workers", || session.run("SELECT max(statements) FROM sys.workers") == ["1"]);
    session.run("SET skep.cluster.min.bytes=1GB; INSERT OVERWRITE TABLE numbers VALUES (1)");
    lake.workers[0].signal(Signal::CONT);
    let answer = running.join().unwrap();
    assert!(answer.error.is_none(), "{}", answer.error.unwrap());
    assert_eq!(answer.rows, [["3000", "4498500"]]);
}
