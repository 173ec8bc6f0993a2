//! The commonest values that statistics keep.

use serde_json::json;

use super::{fullest, step};
use crate::scenarios::advice::numbers;
use crate::server::{ON_WORKERS, Server, Session};

/// Of 60,000 rows in three files, half have the key 7 and a tenth the key 9. The others have one each.
fn facts() -> String {
    let insert = |part| {
        format!(
            "INSERT INTO facts SELECT k, concat('key ', k), k / 4, n
             FROM (SELECT CASE WHEN n % 2 = 0 THEN 7 WHEN n % 10 = 1 THEN 9 ELSE n + 10 END AS k, n FROM {}) keyed
             WHERE n DIV 20000 = {part}",
            numbers(60_000)
        )
    };
    let inserts = [0, 1, 2].map(insert).join(";");
    format!("CREATE TABLE facts (k INT, s STRING, d DECIMAL(9, 2), v INT) STORED AS PARQUET; {inserts}")
}

fn estimate(session: &mut Session, condition: &str) -> f64 {
    let sql = format!("SELECT v FROM facts WHERE {condition}");
    step(session, "EXPLAIN", &sql, "Table Scan")["estimated_rows"].as_f64().unwrap()
}

fn is_near(estimate: f64, rows: f64) -> bool {
    (0.75..1.33).contains(&(estimate / rows))
}

pub fn estimates_know_the_commonest_values() {
    let server = Server::start();
    let mut session = server.connect();
    session.run(&facts());
    for (condition, rows) in [
        ("k = 7", 30_000.0),
        ("s = 'key 9'", 6_000.0),
        ("d = 1.75", 30_000.0),
        ("k = 13", 1.0),
        ("k IN (7, 9, 13)", 36_001.0),
        ("k <> 7", 30_000.0),
        ("k NOT IN (7, 9)", 24_000.0),
        ("k = 7 OR k = 9", 36_000.0),
    ] {
        let estimate = estimate(&mut session, condition);
        assert!(is_near(estimate, rows), "{estimate} for {condition}");
    }
    session.run("SET hive.auto.convert.join=false");
    for (condition, rows) in [("", 936e6), ("WHERE a.k <> 7", 36e6)] {
        let sql = format!("SELECT a.v, b.v FROM facts a JOIN facts b ON a.k = b.k {condition}");
        let estimate = step(&mut session, "EXPLAIN", &sql, "Skew Join")["estimated_rows"].as_f64().unwrap();
        assert!(is_near(estimate.sqrt(), f64::sqrt(rows)), "{estimate} for {sql}");
    }
}

pub fn analyze_adds_them_to_the_statistics_of_earlier_releases() {
    let mut server = Server::start();
    server.connect().run(&facts());
    server.stop("TERM");
    let removed = [0, 1, 2, 3].map(|column| format!("'$.statistics.columns[{column}].common'")).join(", ");
    let catalog = rusqlite::Connection::open(server.warehouse().join(".skep/catalog.sqlite")).unwrap();
    catalog.execute(&format!("UPDATE files SET definition = json_remove(definition, {removed})"), []).unwrap();
    drop(catalog);
    server.restart();
    let mut session = server.connect();
    assert!(estimate(&mut session, "k = 7") < 10.0);
    session.run("ANALYZE TABLE facts COMPUTE STATISTICS FOR COLUMNS");
    assert!(is_near(estimate(&mut session, "k = 7"), 30_000.0));
}

/// A sample of each file's first rows would miss it.
pub fn workers_spread_a_key_that_only_statistics_know() {
    let server = Server::start_with(&ON_WORKERS);
    let mut session = server.connect();
    session.run(&format!(
        "CREATE TABLE facts STORED AS PARQUET AS SELECT if(n < 20000, n, 7) AS k, n % 3 AS v FROM {};
         CREATE TABLE dims STORED AS PARQUET AS SELECT n AS k FROM {};
         CREATE TABLE small STORED AS PARQUET AS SELECT k AS v FROM dims WHERE k < 3;
         SET hive.auto.convert.join=false; SET hive.skewjoin.key=1000; SET mapreduce.job.reduces=4",
        numbers(100_000),
        numbers(20_000)
    ));
    for facts in ["facts", "(SELECT /*+ MAPJOIN(s) */ k FROM facts JOIN small s ON facts.v = s.v)"] {
        let sql = format!("SELECT count(*) FROM {facts} f LEFT JOIN dims d ON f.k = d.k");
        assert_eq!(session.run(&sql), ["100000"]);
        let join = step(&mut session, "EXPLAIN ANALYZE", &sql, "Skew Join");
        assert!(join["hot_keys"] == json!(["7"]) && fullest(&join) < 0.35, "{join:#}");
    }
}

/// Not even from the choice of a strategy, which follows the estimates.
pub fn a_views_reader_learns_nothing_of_them() {
    let server = Server::start_with(&ON_WORKERS);
    server.connect().run(&format!(
        "{}; CREATE VIEW rare AS SELECT s, v FROM facts WHERE length(s) > 5;
         CREATE TABLE own STORED AS PARQUET AS SELECT concat('key ', n + 100) AS s, n AS v FROM {};
         CREATE USER queen PASSWORD 'jelly'; CREATE USER drone PASSWORD 'nectar';
         GRANT SELECT ON TABLE rare TO drone; GRANT SELECT ON TABLE own TO drone",
        facts(),
        numbers(3_000)
    ));
    let mut session = server.connect_as("drone:nectar").unwrap();
    let mut plan = |guess| {
        let sql = format!("EXPLAIN SELECT count(*) FROM rare r JOIN own o ON r.v = o.v WHERE r.s = '{guess}'");
        session.run(&sql).join("\n").replace(guess, "")
    };
    assert_eq!(plan("key 7"), plan("key 8"));
    session.run("SET hive.auto.convert.join=false; SET hive.skewjoin.key=1000");
    let analyzed = session.run("EXPLAIN ANALYZE SELECT count(*) FROM rare r JOIN own o ON r.s = o.s").join("\n");
    assert!(!analyzed.contains("key 7"), "{analyzed}");
}
