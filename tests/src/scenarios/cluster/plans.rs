//! Each strategy keeps its point on workers.

use itertools::Itertools;

use super::workers::{Cluster, Plan, partition_rows};

const JOIN: &str = "count(*), sum(f.v + d.v) FROM facts f JOIN dims d ON f.k = d.k";
const JOINED: &str = "45000 | 1125255000";

pub fn each_worker_scans_and_aggregates_its_share() {
    let (_cluster, mut session) = Cluster::start(&[]);
    let sql = "SELECT v % 3, count(*), sum(v) FROM facts GROUP BY v % 3 ORDER BY 1";
    assert_eq!(session.run(sql), ["0 | 20000 | 599970000", "1 | 20000 | 599990000", "2 | 20000 | 600010000"]);
    let plan = Plan::of(&mut session, sql);
    assert_eq!(partition_rows(plan.first("Table Scan")), [30_000, 30_000]);
    assert_eq!(plan.first("Shuffle")["rows"], 6, "only each worker's three groups cross the network");
    assert!((1..1000).contains(&plan.sent_bytes()), "{}", plan.sent_bytes());
    let read = session.run(&format!("SELECT bytes_read > 0 FROM sys.queries WHERE text = '{sql}'"));
    assert_eq!(read, ["true"]);
}

pub fn a_bucket_join_sends_only_its_results() {
    let (_cluster, mut session) = Cluster::start(&[]);
    for (name, buckets) in [("facts", 8), ("dims", 4)] {
        session.run(&format!(
            "CREATE TABLE sorted_{name} CLUSTERED BY (k) SORTED BY (k) INTO {buckets} BUCKETS AS SELECT * FROM {name}"
        ));
    }
    let rows = "SELECT f.v FROM sorted_facts f JOIN sorted_dims d ON f.k = d.k AND (f.v + d.v) % 1000 = 2";
    let expected = session.run(&rows.replace("sorted_", "")).into_iter().sorted().collect_vec();
    for (merges, strategy) in [(true, "Sort Merge Bucket Join"), (false, "Bucket Map Join")] {
        session.run(&format!("SET hive.auto.convert.sortmerge.join={merges}"));
        assert_eq!(session.run(rows).into_iter().sorted().collect_vec(), expected);
        let plan = Plan::of(&mut session, rows);
        assert_eq!(plan.first(strategy)["rows"], expected.len());
        assert_eq!((plan.all("Stage").len(), plan.sent_bytes()), (1, 4 * expected.len() as u64));
        let scanned = partition_rows(plan.first("Table Scan"));
        assert_eq!(
            scanned.iter().map(|&rows| rows > 0).collect_vec(),
            [true, true, false, false, false, false, true, true]
        );
    }
}

pub fn a_map_join_broadcasts_only_the_small_side() {
    let (_cluster, mut session) = Cluster::start(&[]);
    let sql = format!("SELECT {JOIN} AND d.k < 100");
    assert_eq!(session.run(&sql), ["30050 | 900182750"]);
    let plan = Plan::of(&mut session, &sql);
    assert_eq!(partition_rows(plan.first("Broadcast")), [100, 100]);
    assert!(plan.all("Shuffle").is_empty() && plan.sent_bytes() < 2000, "{:#}", plan.0[0]);
}

pub fn a_common_join_spills_within_each_workers_limit() {
    let (_cluster, mut session) = Cluster::start(&["--memory-limit", "16MB"]);
    session.run("SET hive.auto.convert.join=false; SET hive.optimize.skewjoin=false");
    let side = "(SELECT v, repeat('x', 200 + v % 2) AS text FROM facts)";
    let sql = format!("SELECT count(*), max(length(a.text || b.text)) FROM {side} a JOIN {side} b ON a.v = b.v");
    assert_eq!(session.run(&sql), ["60000 | 402"]);
    let plan = Plan::of(&mut session, &sql);
    assert!(plan.first("Common Join")["spilled_bytes"].as_u64() > Some(0), "{:#}", plan.0[0]);
    assert_eq!(plan.all("Shuffle").len(), 2);
}

pub fn declared_and_sampled_hot_keys_are_spread_over_workers() {
    let (_cluster, mut session) = Cluster::start(&[]);
    let sql = format!("SELECT {JOIN}");
    let mut fullest = |settings: &str, strategy: &str| {
        session.run(&format!("RESET; SET hive.auto.convert.join=false; {settings}"));
        assert_eq!(session.run(&sql), [JOINED]);
        partition_rows(Plan::of(&mut session, &sql).first(strategy)).into_iter().max().unwrap()
    };
    assert!(fullest("SET hive.optimize.skewjoin=false", "Common Join") > 36_000);
    assert!(fullest("SET hive.skewjoin.key=1000", "Skew Join") < 24_000);
    assert!(fullest("SET hive.optimize.skewjoin=false; ALTER TABLE facts SKEWED BY (k) ON (7)", "Skew Join") < 24_000);

    // Copies of a preserved row would each come out where they meet no partner.
    let outer = "SELECT count(*), count(f.k) FROM facts f RIGHT JOIN dims d ON f.k = d.k AND f.v < 1";
    assert_eq!(session.run(outer), ["30000 | 1"]);
    assert!(Plan::of(&mut session, outer).all("Skew Join").is_empty());
}

pub fn workers_write_one_file_for_each_bucket() {
    let (cluster, mut session) = Cluster::start(&[]);
    let insert = "INSERT INTO copy PARTITION (p) SELECT v, v % 2 FROM facts";
    session.run("CREATE TABLE copy (v INT) PARTITIONED BY (p INT) CLUSTERED BY (v) SORTED BY (v) INTO 3 BUCKETS");
    assert_eq!(partition_rows(Plan::of(&mut session, insert).first("Write")), [2, 4]);
    session.run(insert);
    let files = std::fs::read_dir(cluster.server.warehouse().join("copy/p=1")).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap()).sorted().collect_vec();
    assert_eq!(names, ["000000_0", "000001_0", "000002_0"]);
    let sql = "SELECT count(*), sum(a.v) FROM copy a JOIN copy b ON a.v = b.v";
    assert_eq!(session.run(sql), ["60000 | 1799970000"]);
    Plan::of(&mut session, sql).first("Sort Merge Bucket Join");

    // Each worker stays within the limit, but the statement does not.
    session.run("CREATE TABLE parts (v INT) PARTITIONED BY (p INT); SET hive.exec.max.dynamic.partitions=1");
    assert_eq!(session.error("INSERT INTO parts PARTITION (p) SELECT n, n % 2 FROM numbers").state, "54000");
}
