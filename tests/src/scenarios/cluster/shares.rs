//! Who reads which files, and gets which rows.

use std::fs;
use std::time::Duration;

use itertools::Itertools;
use rustix::process::Signal;

use super::workers::{Cluster, Plan, Worker, partition_rows, serve_with, wait_until};
use crate::server::{NUMBERS, Server, Session};

/// The rows of each worker, from those of each of its partitions.
fn rows_by_worker(plan: &Plan, operator: &str, workers: usize) -> Vec<u64> {
    let rows = partition_rows(plan.first(operator));
    rows.chunks(rows.len() / workers).map(|own| own.iter().sum()).collect()
}

fn shuffled_rows(session: &mut Session) -> Vec<u64> {
    rows_by_worker(&Plan::of(session, "SELECT v, count(*) FROM facts GROUP BY v"), "Shuffle", 2)
}

pub fn a_stalled_worker_gets_few_files_and_then_a_smaller_share() {
    let (cluster, mut session) = Cluster::start(&[]);
    session.run("CREATE TABLE lines (line STRING)");
    for file in 0..60 {
        let text = format!("{}\n", "x".repeat(199)).repeat(1000);
        fs::write(cluster.server.warehouse().join(format!("lines/{file}")), text).unwrap();
    }
    assert!(shuffled_rows(&mut session).iter().all(|&rows| rows > 28_000));

    let sql = "SELECT count(*) FROM lines WHERE md5(repeat(line, 5)) <> ''";
    let [stalled, other] = &cluster.workers;
    let mut has_stalled_in_the_scan = false;
    wait_until("the stalled worker's share shrinks", || {
        let mut watched = cluster.server.connect();
        let running = std::thread::spawn(move || rows_by_worker(&Plan::of(&mut watched, sql), "Table Scan", 2));
        stalled.wait_until_busy();
        stalled.signal(Signal::STOP);
        other.wait_until_idle();
        std::thread::sleep(Duration::from_secs(1));
        stalled.signal(Signal::CONT);
        let scanned = running.join().unwrap();
        assert_eq!(scanned.iter().sum::<u64>(), 60_000);
        has_stalled_in_the_scan |= scanned.iter().any(|&rows| rows < 20_000);
        has_stalled_in_the_scan && shuffled_rows(&mut session)[1] < 26_000
    });
}

pub fn workers_of_different_sizes_get_different_shares() {
    let (_cluster, mut session) = Cluster::of_threads([1, 3], &[]);
    let rows = shuffled_rows(&mut session);
    assert!((44_000..46_000).contains(&rows[0]) && rows[0] + rows[1] == 60_000, "{rows:?}");

    // Both sides of each kind of join must agree on the shares.
    for (name, buckets) in [("facts", 8), ("dims", 4)] {
        session.run(&format!(
            "CREATE TABLE sorted_{name} CLUSTERED BY (k) SORTED BY (k) INTO {buckets} BUCKETS AS SELECT * FROM {name}"
        ));
    }
    let join = "SELECT count(*), sum(f.v + d.v) FROM facts f JOIN dims d ON f.k = d.k";
    let of_buckets = join.replace("facts", "sorted_facts").replace("dims", "sorted_dims");
    session.run("CREATE TABLE few AS SELECT k FROM dims WHERE k < 100");
    let outer = "SELECT count(*), count(f.k) FROM few d LEFT JOIN facts f ON f.k = d.k";
    let shuffling = "SET hive.auto.convert.join=false";
    for (settings, sql, step, expected) in [
        ("", of_buckets.as_str(), "Sort Merge Bucket Join", "45000 | 1125255000"),
        ("", outer, "Own Share", "30100 | 30050"),
        (&format!("{shuffling}; SET hive.optimize.skewjoin=false"), join, "Common Join", "45000 | 1125255000"),
        (&format!("{shuffling}; SET hive.skewjoin.key=1000"), join, "Skew Join", "45000 | 1125255000"),
    ] {
        session.run(&format!("RESET; {settings}"));
        assert_eq!(session.run(sql), [expected], "{step}");
        Plan::of(&mut session, sql).first(step);
    }
    let scanned = partition_rows(Plan::of(&mut session, &of_buckets).first("Table Scan"));
    assert_eq!(
        scanned.iter().map(|&rows| rows > 0).collect_vec(),
        [true, true, true, false, false, false, false, true]
    );
}

/// Above 2 MB a statement has a partition for each thread of the largest worker, on the small one too.
pub fn a_small_worker_works_through_the_partitions_of_a_large_one() {
    let (_cluster, mut session) = Cluster::of_threads([1, 3], &[]);
    session.run("CREATE TABLE wide AS SELECT k, v, md5(string(v)) AS digest FROM facts");
    let sql = "WITH t AS (SELECT digest, max(v) AS v FROM wide GROUP BY digest)
               SELECT count(*), sum(a.v) FROM t a FULL JOIN t b ON a.digest = b.digest AND a.v = b.v";
    assert_eq!(session.run(sql), ["60000 | 1799970000"]);
    let rows = partition_rows(Plan::of(&mut session, sql).first("Common Join"));
    assert!(rows.len() == 6 && rows[..3].iter().all(|&large| rows[3..].iter().all(|&small| large > small)), "{rows:?}");
}

/// Each may use only its own folder, so a name from the other's would be an error.
pub fn a_worker_is_sent_only_the_files_that_it_reads() {
    let home = tempfile::tempdir().unwrap();
    // The server asks every worker about a table's first file.
    let common = home.path().join("t/p=0");
    fs::create_dir_all(&common).unwrap();
    fs::write(common.join("0"), "1\n").unwrap();
    let workers = ["a", "b"].map(|partition| {
        let folder = home.path().join(format!("t/p={partition}"));
        fs::create_dir_all(&folder).unwrap();
        // They take several deliveries.
        for file in usize::from(partition == "a")..2500 {
            fs::write(folder.join(file.to_string()), "1\n").unwrap();
        }
        Worker::start(&folder, &["--allow-path", ".", "--allow-path", common.to_str().unwrap()])
    });
    let server = serve_with(home, &workers.each_ref().map(|worker| worker.address.as_str()), &[]);
    let mut session = server.connect();
    session.run("CREATE EXTERNAL TABLE t (n INT) PARTITIONED BY (p STRING) LOCATION 't'; MSCK REPAIR TABLE t");
    let sql = "SELECT p, sum(n) FROM t GROUP BY p ORDER BY p";
    assert_eq!(session.run(sql), ["0 | 1", "a | 2499", "b | 2500"]);
    assert_eq!(partition_rows(Plan::of(&mut session, sql).first("Table Scan")), [2500, 2500]);
}

pub fn a_cte_and_the_source_of_a_multi_insert_are_computed_once() {
    let (_cluster, mut session) = Cluster::start(&[]);
    let sql = "WITH drawn AS (SELECT v, rand() AS r FROM facts), halves AS (SELECT v % 2 AS h, max(r) AS r FROM drawn GROUP BY v % 2)
               SELECT count(*) FROM drawn JOIN halves a ON drawn.r = a.r JOIN halves b ON a.h = b.h";
    assert_eq!(session.run(sql), ["2"]);
    let plan = Plan::of(&mut session, sql);
    assert_eq!(plan.all("Table Scan").into_iter().map(partition_rows).collect_vec(), [[30_000, 30_000]]);
    assert!(plan.all("Spool").iter().all(|spool| partition_rows(spool).len() == 2), "{:#}", plan.0[0]);

    session.run("CREATE TABLE low (k INT, r DOUBLE); CREATE TABLE high (k INT, r DOUBLE)");
    let insert = "FROM (SELECT k, rand() AS r FROM dims) d
                  INSERT OVERWRITE TABLE low SELECT k, r WHERE r < 0.5 INSERT OVERWRITE TABLE high SELECT k, r WHERE r >= 0.5";
    let plan = Plan::of(&mut session, insert);
    assert_eq!(plan.all("Table Scan").len(), 1);
    assert_eq!(plan.all("Write").into_iter().map(partition_rows).collect_vec(), [[1, 1], [1, 1]]);
    session.run(insert);
    let both = "SELECT count(*), count(DISTINCT k) FROM (SELECT k FROM low UNION ALL SELECT k FROM high) t";
    assert_eq!(session.run(both), ["30000 | 30000"]);
}

pub fn a_side_that_two_workers_copy_is_shuffled_among_many() {
    for (workers, strategy) in [("2", "Map Join"), ("6", "Common Join")] {
        let server = Server::start_with(&["--local-workers", workers, "--hiveconf", "skep.cluster.min.bytes=0"]);
        let mut session = server.connect();
        session.run(&format!(
            "{NUMBERS}; CREATE TABLE texts STORED AS PARQUET AS SELECT a.n * 40 + b.n AS n, repeat('x', 100) AS text
             FROM numbers a JOIN numbers b WHERE b.n < 40"
        ));
        let sql =
            "EXPLAIN SELECT max(a.text), max(b.text) FROM texts a JOIN texts b ON a.n + 1 = b.n * 2 WHERE b.n < 12000";
        let plan = session.run(sql).concat();
        assert!(plan.contains(&format!("─ {strategy}:")), "{plan}");
    }
}
