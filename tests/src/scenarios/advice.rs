//! Each finding of EXPLAIN ANALYZE appears where it should, and goes when it is followed.

use serde_json::Value;

use crate::server::{Server, Session};

pub const JOIN: &str = "SELECT count(*), sum(f.v + d.v) FROM facts f JOIN dims d ON f.k = d.k";
pub const COMMON_JOINS: &str = "SET hive.auto.convert.join=false; SET hive.optimize.skewjoin=false";

/// Leaves the findings to the counts of rows alone, which are the same on any machine.
pub const ALL_ADVICE: &str = "SET skep.advice.min.ms=0; SET skep.advice.min.share=0";

/// The numbers below `count`, as a source with the column `n`.
pub fn numbers(count: usize) -> String {
    format!("(SELECT posexplode(split(space({}), ' ')) AS (n, blank)) numbers", count - 1)
}

/// `facts` has 60,000 rows, half of them with key 7. `dims` has one row for each of 30,000 keys.
pub fn skewed_tables() -> String {
    format!(
        "CREATE TABLE facts STORED AS PARQUET AS SELECT if(n % 2 = 0, 7, n) AS k, n AS v FROM {};
         CREATE TABLE dims STORED AS PARQUET AS SELECT n AS k, n % 10 AS v FROM {};
         SET mapreduce.job.reduces=4; {ALL_ADVICE}",
        numbers(60_000),
        numbers(30_000)
    )
}

fn with(setup: &str) -> (Server, Session) {
    let server = Server::start();
    let mut session = server.connect();
    session.run(&format!("{ALL_ADVICE}; {setup}"));
    (server, session)
}

fn advice(session: &mut Session, query: &str) -> Vec<Value> {
    let mut plan: Value = serde_json::from_str(&session.run(&format!("EXPLAIN ANALYZE FORMATTED {query}"))[0]).unwrap();
    serde_json::from_value(plan["advice"].take()).unwrap()
}

/// Checks that the query has one finding, that it has these words, and that after its statements `then` has none.
#[track_caller]
fn follow(session: &mut Session, query: &str, words: &[&str], then: &str) {
    let found = advice(session, query);
    assert!(found.len() == 1 && words.iter().all(|word| found[0].to_string().contains(word)), "{found:#?}");
    let answer = session.run(query);
    found[0]["sql"].as_array().unwrap().iter().for_each(|statement| drop(session.run(statement.as_str().unwrap())));
    assert_eq!(advice(session, then), [] as [Value; 0]);
    assert_eq!(session.run(then), answer);
}

fn healthy_queries_get_none() {
    let (_server, mut session) = with(&skewed_tables());
    for query in [JOIN, "SELECT v % 9, count(*) FROM facts GROUP BY v % 9", "SELECT * FROM facts LIMIT 3", "SELECT 1"] {
        assert_eq!(advice(&mut session, query), [] as [Value; 0], "{query}");
    }
    let text = session.run(&format!("EXPLAIN ANALYZE {JOIN}")).join("\n");
    assert!(text.contains("\nTime: ") && text.contains("% ") && !text.contains("Advice"), "{text}");
}

fn a_hot_key_in_a_join() {
    let (_server, mut session) = with(&format!("{}; {COMMON_JOINS}", skewed_tables()));
    let text = session.run(&format!("EXPLAIN ANALYZE {JOIN}")).join("\n");
    assert!(
        text.contains("\nAdvice: The key 7 has about ") && text.contains("\n    SET hive.optimize.skewjoin=true;"),
        "{text}"
    );
    follow(&mut session, JOIN, &["hot key", "The key 7 has", "hive.skewjoin.key"], JOIN);
}

fn a_hot_key_in_a_group_by() {
    let (_server, mut session) = with(&skewed_tables());
    for (keys, setting) in [("k", "hive.groupby.skewindata=true"), ("k % 1000", "hive.map.aggr=true")] {
        session.run("SET hive.map.aggr=false; SET hive.groupby.skewindata=false");
        let query = format!("SELECT max(total) FROM (SELECT sum(v) AS total FROM facts GROUP BY {keys}) totals");
        follow(&mut session, &query, &["hot key", "The key 7 has", setting], &query);
    }
}

fn a_small_side_that_was_shuffled() {
    let (_server, mut session) = with(&skewed_tables());
    let query = "SELECT count(*) FROM facts f LEFT JOIN dims d ON f.v = d.k AND d.k % 100 = 0";
    session.run("SET hive.auto.convert.join=false");
    follow(&mut session, query, &["small side", "300 rows", "hive.auto.convert.join=true"], query);
    session.run("SET hive.auto.convert.join.noconditionaltask=false; SET hive.mapjoin.smalltable.filesize=100");
    follow(&mut session, query, &["small side", "hive.mapjoin.smalltable.filesize=1MB"], query);
}

fn a_spill() {
    let (_server, mut session) =
        with(&format!("{}; SET skep.query.memory.limit=64KB; SET hive.map.aggr=false", skewed_tables()));
    let query = "SELECT max(most) FROM (SELECT max(k) AS most FROM facts GROUP BY v) groups";
    follow(&mut session, query, &["spill", "SET skep.query.memory.limit="], query);
}

fn a_map_side_that_did_not_reduce() {
    let (_server, mut session) = with(&skewed_tables());
    let query = "SELECT max(most) FROM (SELECT max(k) AS most FROM facts GROUP BY v) groups";
    follow(&mut session, query, &["map side", "60000 rows", "hive.map.aggr=false"], query);
}

/// Values are guessed from the largest file, which has only two.
fn a_bad_estimate_for_lack_of_statistics() {
    let (server, mut session) = with(&format!("{}; CREATE EXTERNAL TABLE raw (k INT, v INT)", skewed_tables()));
    let varied: String = (0..40_000).map(|n| format!("{n}\x01{n}\n")).collect();
    for (name, lines) in [("raw/largest", "10000000\x010\n10000000\x019\n".repeat(25_000)), ("raw/varied", varied)] {
        std::fs::write(server.warehouse().join(name), lines).unwrap();
    }
    let query = "SELECT count(d.k) FROM raw r LEFT JOIN dims d ON r.k = d.k WHERE r.v = 5";
    follow(&mut session, query, &["bad estimate", "there were 1.", "ANALYZE TABLE default.raw"], query);
    let plan: Value = serde_json::from_str(&session.run("EXPLAIN FORMATTED SELECT k FROM raw WHERE v = 5")[0]).unwrap();
    assert!(plan["estimated_rows"].as_u64().unwrap() < 10, "{plan}");
}

/// Conditions that always hold together seem to leave few rows.
fn a_bad_estimate_that_held_the_larger_side() {
    let big = format!("CREATE TABLE big STORED AS PARQUET AS SELECT n AS k FROM {}", numbers(130_000));
    let (_server, mut session) = with(&format!("{}; {big}", skewed_tables()));
    let query = "SELECT count(*) FROM big b JOIN dims d ON b.k = d.k WHERE sign(b.k + 1) = 1 AND sign(b.k + 2) = 1 AND sign(b.k + 3) = 1";
    follow(
        &mut session,
        query,
        &["bad estimate", "/*+ MAPJOIN(d) */"],
        &query.replace("SELECT", "SELECT /*+ MAPJOIN(d) */"),
    );
    session.run("SET hive.query.reexecution.enabled=false; SET skep.query.reexecution.min.rows=50000");
    follow(&mut session, query, &["bad estimate", "hive.query.reexecution.enabled=true"], query);
}

fn a_scan_with_no_partition_pruned() {
    let (_server, mut session) =
        with(&format!("CREATE TABLE days PARTITIONED BY (day) AS SELECT n, n % 5 AS day FROM {}", numbers(30_000)));
    let query = "SELECT sum(n) FROM days WHERE n % 5 = 4";
    follow(&mut session, query, &["no pruning", "all 5 partitions", "day = '4'"], &format!("{query} AND day = '4'"));
    assert_eq!(advice(&mut session, "SELECT sum(n) FROM days WHERE n <> 3"), [] as [Value; 0]);
}

fn many_small_files() {
    let (server, mut session) = with("CREATE TABLE crumbs (n INT); INSERT INTO crumbs VALUES (0)");
    (1..40).for_each(|n| std::fs::write(server.warehouse().join(format!("crumbs/{n}")), format!("{n}\n")).unwrap());
    let query = "SELECT sum(n) FROM crumbs";
    follow(&mut session, query, &["small files", "40 files", "ALTER TABLE default.crumbs CONCATENATE"], query);
}

fn a_join_that_buckets_would_speed_up() {
    let create = |name| format!("CREATE TABLE {name} STORED AS PARQUET AS SELECT n AS k FROM {}", numbers(100_000));
    let (_server, mut session) = with(&format!("{}; {}; SET hive.auto.convert.join=false", create("a"), create("b")));
    let merged = "SELECT count(*) FROM a_bucketed a JOIN b_bucketed b ON a.k = b.k";
    follow(
        &mut session,
        "SELECT count(*) FROM a JOIN b ON a.k = b.k",
        &["buckets", "CLUSTERED BY (k) SORTED BY (k)"],
        merged,
    );
    session.run("SET hive.auto.convert.sortmerge.join=false");
    follow(&mut session, merged, &["buckets", "hive.auto.convert.sortmerge.join=true"], merged);
}

fn a_distinct_count_that_a_sketch_could_do() {
    let (_server, mut session) = with(&format!("{}; SET mapreduce.job.reduces=1", skewed_tables()));
    let query = "SELECT round(count(DISTINCT v), -4) FROM facts";
    let words = ["distinct", "approx_distinct(v) for count(DISTINCT v)"];
    follow(&mut session, query, &words, "SELECT round(approx_distinct(v), -4) FROM facts");
    assert_eq!(advice(&mut session, "SELECT count(DISTINCT v % 100) FROM facts"), [] as [Value; 0]);
}

fn a_distinct_that_dropped_nothing() {
    let (_server, mut session) = with(&format!("{}; SET mapreduce.job.reduces=1", skewed_tables()));
    let query = "SELECT sum(v) FROM (SELECT v FROM facts UNION SELECT -1 - k FROM dims) t";
    follow(&mut session, query, &["distinct", "found none", "UNION ALL"], &query.replace("UNION", "UNION ALL"));
}

fn a_distinct_in_many_groups() {
    let rows = format!("SELECT n DIV 2 AS k, n % 3 AS v FROM {}", numbers(200_000));
    let (_server, mut session) = with(&format!("CREATE TABLE pairs STORED AS PARQUET AS {rows}"));
    let query = "SELECT sum(n) FROM (SELECT count(DISTINCT v) AS n FROM pairs GROUP BY k) t";
    follow(&mut session, query, &["distinct", "CLUSTERED BY (k)"], &query.replace("pairs", "pairs_bucketed"));
}

fn a_window_that_sorted_a_table() {
    let rows = format!("SELECT n DIV 9 AS `the key`, n AS v FROM {}", numbers(30_000));
    let (_server, mut session) = with(&format!("CREATE DATABASE `from`; CREATE TABLE `from`.runs AS {rows}"));
    let query =
        "SELECT sum(n) FROM (SELECT lag(v) OVER (PARTITION BY `the key` ORDER BY v DESC) AS n FROM `from`.runs) t";
    let words = ["window", "CLUSTERED BY (`the key`) SORTED BY (`the key`, v DESC)"];
    follow(&mut session, query, &words, &query.replace("runs", "runs_bucketed"));
}

fn a_window_that_only_takes_totals() {
    let (_server, mut session) = with(&skewed_tables());
    follow(
        &mut session,
        "SELECT sum(n - k) FROM (SELECT k, max(k) OVER (PARTITION BY v) AS n FROM dims) t",
        &["window", "GROUP BY v"],
        "SELECT sum(n - k) FROM dims d JOIN (SELECT v, max(k) AS n FROM dims GROUP BY v) t ON d.v <=> t.v",
    );
}

fn points() -> String {
    let columns = "n AS x, date_add('2020-01-01', n) AS day, array(n, n + 1) AS near";
    format!("CREATE TABLE points STORED AS PARQUET AS SELECT {columns} FROM {}", numbers(1500))
}

fn a_join_with_no_key() {
    let (_server, mut session) = with(&points());
    let join = "SELECT count(*) FROM points a JOIN points b ON";
    for (condition, added) in [
        ("abs(a.x - b.x) < 3", "a.x BETWEEN b.x - 3 AND b.x + 3"),
        ("a.x - b.x = 3", "a.x = b.x + 3"),
        ("datediff(a.day, b.day) BETWEEN 0 AND 7", "a.day >= date_add(b.day, 0) AND a.day <= date_add(b.day, 7)"),
    ] {
        let (query, remedy) = (format!("{join} {condition}"), format!("add AND {added} to"));
        follow(&mut session, &query, &["no key", "1500 rows of points", &remedy], &format!("{query} AND {added}"));
    }
    let exploded = "SELECT count(*) FROM (SELECT explode(near) AS x FROM points) a JOIN points b ON a.x = b.x";
    follow(&mut session, &format!("{join} array_contains(a.near, b.x)"), &["explode(a.near)"], exploded);
    follow(&mut session, &format!("{join} a.x * b.x = 0"), &["Add an equality"], "SELECT 2999");
    follow(&mut session, &format!("{join} a.x <= b.x"), &["one end", "window"], "SELECT sum(x + 1) FROM points");
    follow(&mut session, &format!("{join} true"), &["no condition"], "SELECT 1500 * 1500");
    let range = format!("{join} a.x BETWEEN b.x AND b.x + 1");
    session.run("SET skep.optimize.join.search=false");
    follow(&mut session, &range, &["no key", "skep.optimize.join.search=true"], &range);
}

/// The join compares 36 million pairs, and the scan reads 30,000 numbers.
fn a_slow_join_is_not_told_to_prune_a_quick_scan() {
    let (_server, mut session) =
        with(&format!("CREATE TABLE days PARTITIONED BY (day) AS SELECT n, n % 5 AS day FROM {}", numbers(30_000)));
    let query = "SELECT count(*) FROM days a JOIN days b ON a.n * b.n = 16 WHERE a.n % 5 = 4 AND b.day = 4";
    let found = advice(&mut session, query);
    assert!(found.iter().map(|it| &it["kind"]).eq(["no key", "no pruning"]), "{found:#?}");
    assert!(found[0]["saves_seconds"].as_f64() > found[1]["saves_seconds"].as_f64(), "{found:#?}");
    session.run("RESET skep.advice.min.share");
    let text = session.run(&format!("EXPLAIN ANALYZE {query}")).join("\n");
    assert!(
        text.contains("no equal keys") && text.contains("\n  It could save about ") && !text.contains("all 5"),
        "{text}"
    );
}

fn a_saving_under_the_least_time_gets_none() {
    let (_server, mut session) = with(&format!("{}; {COMMON_JOINS}; SET skep.advice.min.ms=3600000", skewed_tables()));
    assert_eq!(advice(&mut session, JOIN), [] as [Value; 0]);
}

fn its_statements_mean_the_same_under_any_quoting() {
    let day = "concat('it''s ', chr(92), chr(36), '{x}', n % 5) AS day";
    let (_server, mut session) =
        with(&format!("CREATE TABLE days PARTITIONED BY (day) AS SELECT n, {day} FROM {}", numbers(30_000)));
    let found = advice(&mut session, "SELECT sum(n) FROM days WHERE n % 5 = 4");
    let (_, condition) = found[0]["remedy"].as_str().unwrap().trim_end_matches('.').split_once("such as ").unwrap();
    for setting in ["standard_conforming_strings=off", "standard_conforming_strings=on", "skep.dialect=postgres"] {
        session.run(&format!("SET {setting}"));
        assert_eq!(session.run(&format!("SELECT count(n) FROM days WHERE {condition}")), ["6000"]);
    }
}

scenarios![
    healthy_queries_get_none,
    a_hot_key_in_a_join,
    a_hot_key_in_a_group_by,
    a_small_side_that_was_shuffled,
    a_spill,
    a_map_side_that_did_not_reduce,
    a_bad_estimate_for_lack_of_statistics,
    a_bad_estimate_that_held_the_larger_side,
    a_scan_with_no_partition_pruned,
    many_small_files,
    a_join_that_buckets_would_speed_up,
    a_distinct_count_that_a_sketch_could_do,
    a_distinct_that_dropped_nothing,
    a_distinct_in_many_groups,
    a_window_that_sorted_a_table,
    a_window_that_only_takes_totals,
    a_join_with_no_key,
    a_slow_join_is_not_told_to_prune_a_quick_scan,
    a_saving_under_the_least_time_gets_none,
    its_statements_mean_the_same_under_any_quoting,
];
