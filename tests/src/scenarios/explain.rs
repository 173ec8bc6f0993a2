//! What EXPLAIN ANALYZE reports of the choices that are made while a query runs.

use serde_json::{Value, json};

use crate::server::{Server, Session};

/// `facts` has 60,000 rows, half of them with key 7. `dims` has one row for each of 30,000 keys.
fn with_tables(settings: &str) -> (Server, Session) {
    let server = Server::start();
    let mut session = server.connect();
    session.run(&format!(
        "CREATE VIEW numbers AS SELECT n FROM (SELECT posexplode(split(space(59999), ' ')) AS (n, blank)) exploded;
         CREATE TABLE facts STORED AS PARQUET AS SELECT if(n % 2 = 0, 7, n) AS k, n AS v FROM numbers;
         CREATE TABLE dims STORED AS PARQUET AS SELECT n AS k, n % 10 AS v FROM numbers WHERE n < 30000;
         SET mapreduce.job.reduces=4; {settings}"
    ));
    (server, session)
}

/// The first node with this operator.
fn analyzed(session: &mut Session, sql: &str, operator: &str) -> Value {
    let plan: Value = serde_json::from_str(&session.run(&format!("EXPLAIN ANALYZE FORMATTED {sql}"))[0]).unwrap();
    let mut pending = vec![&plan];
    while let Some(node) = pending.pop() {
        if node["operator"] == operator {
            return node.clone();
        }
        pending.extend(node["children"].as_array().unwrap());
    }
    panic!("no {operator} in {plan:#}");
}

const JOIN: &str = "count(*), sum(f.v + d.v) FROM facts f JOIN dims d ON f.k = d.k";
const JOINED: &str = "45000 | 1125255000";

fn a_conditional_join_follows_the_real_size() {
    let (_server, mut session) =
        with_tables("SET hive.auto.convert.join.noconditionaltask=false; SET hive.mapjoin.smalltable.filesize=50000");
    // No estimate can tell these two filters apart.
    let mut chose =
        |filter| analyzed(&mut session, &format!("SELECT {JOIN} AND {filter}"), "Conditional Join")["chose"].take();
    assert_eq!(chose("d.k % 1000 < 1"), "Map Join");
    assert_eq!(chose("d.k % 1000 < 999"), "Common Join");
    assert_eq!(chose("f.v % 1000 < 1"), "Map Join");
}

fn a_skew_join_spreads_the_key_that_a_common_join_does_not() {
    let (_server, mut session) = with_tables("SET hive.auto.convert.join=false; SET hive.skewjoin.key=1000");
    let fullest =
        |join: &Value| join["partition_rows"].as_array().unwrap().iter().filter_map(Value::as_u64).max().unwrap();
    let skew = analyzed(&mut session, &format!("SELECT {JOIN}"), "Skew Join");
    assert_eq!(skew["hot_keys"], json!(["7"]));
    assert!(fullest(&skew) < 12_500, "{skew}");
    session.run("SET hive.optimize.skewjoin=false");
    assert!(fullest(&analyzed(&mut session, &format!("SELECT {JOIN}"), "Common Join")) > 30_000);
}

fn joins_that_outgrow_memory_spill_and_are_right() {
    let (_server, mut session) = with_tables(
        "SET hive.auto.convert.join=false; SET hive.optimize.skewjoin=false; SET skep.query.memory.limit=64KB",
    );
    for (hint, operator) in [("MAPJOIN(d)", "Map Join"), ("STREAMTABLE(d)", "Common Join")] {
        let sql = format!("SELECT /*+ {hint} */ {JOIN}");
        assert_ne!(analyzed(&mut session, &sql, operator)["spilled_bytes"], 0);
        assert_eq!(session.run(&sql), [JOINED]);
    }
    // Here one key alone outgrows memory, on both sides.
    let hot_on_both = "SELECT count(*) FROM facts a LEFT SEMI JOIN facts b ON a.k = b.k";
    assert_ne!(analyzed(&mut session, hot_on_both, "Common Join")["spilled_bytes"], 0);
    assert_eq!(session.run(hot_on_both), ["60000"]);
}

fn aggregation_spills_and_the_map_side_gives_up() {
    let (_server, mut session) = with_tables("SET hive.groupby.mapaggr.checkinterval=1000");
    let sql = "SELECT v, max(k) FROM facts GROUP BY v";
    let map_side = analyzed(&mut session, sql, "Shuffle")["children"][0].take();
    assert_eq!(map_side["remark"], "it stopped hashing, because few rows had the same key");
    session.run("SET skep.query.memory.limit=64KB");
    let last = analyzed(&mut session, sql, "Group By");
    assert!(last["spilled_bytes"] != 0 && last["rows"] == 60_000, "{last}");
}

fn what_cannot_spill_fails_alone() {
    let (_server, mut session) = with_tables("SET skep.query.memory.limit=64KB");
    let error = session.error("SELECT size(collect_list(repeat('x', 100 + v % 2))) FROM facts").to_string();
    assert!(error.contains("53200") && error.contains("Group By"), "{error}");
    assert_eq!(session.run("SELECT count(*) FROM facts"), ["60000"]);
}

fn a_join_filters_the_scan_that_feeds_it() {
    let (_server, mut session) =
        with_tables("CREATE TABLE parts PARTITIONED BY (p) AS SELECT v, v % 10 AS p FROM facts");
    let mut streamed = |sql| analyzed(&mut session, sql, "Map Join")["children"][0].take();
    assert_eq!(streamed("SELECT count(*) FROM facts f JOIN dims d ON f.v = d.k WHERE d.v = 3")["rows"], 3000);
    assert_eq!(streamed("SELECT sum(f.v) FROM parts f JOIN dims d ON f.p = d.v WHERE d.k = 12")["partitions_read"], 1);
}

fn a_filter_on_rank_drops_rows_before_the_sort() {
    let (_server, mut session) = with_tables(
        "CREATE TABLE wide AS SELECT v % 3 AS k, v * 7919 % 20000 AS score, repeat('x', 40) AS padding FROM facts",
    );
    let sql = "SELECT k, score, place FROM (SELECT *, rank() OVER (PARTITION BY k ORDER BY score DESC) AS place FROM wide) ranked";
    let mut rows = |condition| session.run(&format!("{sql} WHERE {condition} ORDER BY k, place"));
    assert_eq!(rows("place <= 5"), rows("place * 2 <= 10"));
    if std::thread::available_parallelism().unwrap().get() > 1 {
        let sorted = analyzed(&mut session, &format!("{sql} WHERE place <= 5"), "Sort")["rows"].as_u64().unwrap();
        assert!((15..2000).contains(&sorted), "{sorted}");
    }
}

fn a_large_join_declines_buckets_that_would_leave_cores_idle() {
    let (_server, mut session) =
        with_tables("CREATE TABLE single (k INT) CLUSTERED BY (k) SORTED BY (k) INTO 1 BUCKETS");
    session.run("INSERT INTO single SELECT k % 10 FROM dims");
    let plan = session.run("EXPLAIN FORMATTED SELECT 1 FROM single a JOIN single b ON a.k = b.k").concat();
    let has_several_cores = std::thread::available_parallelism().unwrap().get() > 1;
    assert_eq!(plan.contains("threads need more buckets than 1"), has_several_cores, "{plan}");
}

scenarios![
    a_filter_on_rank_drops_rows_before_the_sort,
    a_large_join_declines_buckets_that_would_leave_cores_idle,
    a_conditional_join_follows_the_real_size,
    a_skew_join_spreads_the_key_that_a_common_join_does_not,
    joins_that_outgrow_memory_spill_and_are_right,
    aggregation_spills_and_the_map_side_gives_up,
    what_cannot_spill_fails_alone,
    a_join_filters_the_scan_that_feeds_it,
];
