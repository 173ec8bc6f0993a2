//! Keys that turn hot after the first rows.

use itertools::Itertools;
use rand::prelude::*;
use serde_json::json;

use super::{fullest, seeds, step};
use crate::scenarios::advice::numbers;
use crate::server::Server;

const SHUFFLED: &str = "SET hive.query.results.cache.enabled=false; SET hive.auto.convert.join=false";

/// Each with the columns that it gives.
const KINDS: [(&str, &str); 6] = [
    ("JOIN", "a.v, b.v"),
    ("LEFT JOIN", "a.v, b.v"),
    ("RIGHT JOIN", "a.v, b.v"),
    ("FULL JOIN", "a.v, b.v"),
    ("LEFT SEMI JOIN", "a.v"),
    ("LEFT ANTI JOIN", "a.v"),
];

/// Under the last two, some of a hot key's partners are matched only by its late rows, and some never.
const CONDITIONS: [&str; 6] = [
    "a.k = b.k",
    "a.k <=> b.k",
    "a.s = b.s",
    "a.k = b.k AND a.s <=> b.s",
    "a.k = b.k AND (a.v + b.v) % 30011 = 5",
    "a.k <=> b.k AND a.v % 7 = b.v % 9 AND a.v + b.v > 50000",
];

pub fn a_key_that_turns_hot_late_is_spread_on_either_side() {
    let server = Server::start();
    let mut session = server.connect();
    session.run(&format!(
        "CREATE TABLE dims STORED AS PARQUET AS SELECT n AS k FROM {};
         {SHUFFLED}; SET mapreduce.job.reduces=4; SET hive.skewjoin.key=2000",
        numbers(40_000)
    ));
    for key in ["7", "NULL"] {
        session.run(&format!(
            "DROP TABLE IF EXISTS facts;
             CREATE TABLE facts STORED AS PARQUET AS SELECT if(n < 40000, n, {key}) AS k FROM {}",
            numbers(200_000)
        ));
        for (streamed, memory) in ["f", "d"].into_iter().cartesian_product(["1GB", "64KB"]) {
            session.run(&format!("SET skep.query.memory.limit={memory}"));
            let sql =
                format!("SELECT /*+ STREAMTABLE({streamed}) */ count(*) FROM facts f FULL JOIN dims d ON f.k = d.k");
            let join = step(&mut session, "EXPLAIN ANALYZE", &sql, "Skew Join");
            assert_eq!((&join["hot_keys"], &join["rows"]), (&json!([key]), &json!(200_000)), "{join:#}");
            assert!(fullest(&join) < 0.35, "{join:#}");
        }
    }
}

pub fn late_keys_change_no_answer() {
    let server = Server::start();
    let mut session = server.connect();
    let mut spread = 0;
    for seed in seeds() {
        let rng = &mut StdRng::seed_from_u64(seed);
        let keys = ["7", "NULL", "-1", "11"].sample(rng, 2).collect_vec();
        let (first, second) = (rng.random_range(17_000..25_000), rng.random_range(35_000..45_000));
        let (hot_keys, other_keys) = (rng.random_range(2..5), rng.random_range(3_000..9_000));
        let tables = [
            (
                "late",
                format!(
                    "CASE WHEN n < {first} OR n % {hot_keys} = 0 THEN n WHEN n < {second} THEN {} ELSE {} END",
                    keys[0], keys[1]
                ),
            ),
            ("even", format!("nullif(n % {other_keys}, 3)")),
        ];
        for (name, key) in &tables {
            session.run(&format!(
                "RESET; DROP TABLE IF EXISTS {name}; CREATE TABLE {name} STORED AS PARQUET AS
                 SELECT k, concat('a key that is long: ', k) AS s, v FROM (SELECT {key} AS k, n AS v FROM {}) keyed",
                numbers(if *name == "late" { 70_000 } else { 30_000 })
            ));
        }
        for (kind, columns) in KINDS {
            let (condition, streamed) = (CONDITIONS.choose(rng).unwrap(), ["a", "b"].choose(rng).unwrap());
            let sides = if rng.random() { format!("late a {kind} even b") } else { format!("even a {kind} late b") };
            let sql = format!(
                "SELECT /*+ STREAMTABLE({streamed}) */ count(*), sum(hash({columns})) FROM {sides} ON {condition}"
            );
            let (partitions, memory) = (rng.random_range(2..8), ["64KB", "1GB"].choose(rng).unwrap());
            session.run(&format!(
                "RESET; {SHUFFLED}; SET mapreduce.job.reduces={partitions}; SET hive.optimize.skewjoin=false"
            ));
            let expected = session.run(&sql);
            let settings = format!("SET hive.skewjoin.key=500; SET skep.query.memory.limit={memory}");
            session.run(&format!("SET hive.optimize.skewjoin=true; {settings}"));
            assert_eq!(session.run(&sql), expected, "{tables:?}\n{partitions} partitions; {settings}\n{sql}");
            spread += usize::from(session.run(&format!("EXPLAIN ANALYZE {sql}")).join("\n").contains("hot keys: "));
        }
    }
    assert!(spread >= 2 * seeds().count(), "only {spread} joins had hot keys");
}

pub fn a_map_side_that_gave_up_still_aggregates_a_hot_key() {
    let server = Server::start();
    let mut session = server.connect();
    session.run(&format!(
        "CREATE TABLE facts STORED AS PARQUET AS SELECT if(n < 30000 OR n % 5 = 0, n, 7) AS k, n AS v FROM {};
         SET mapreduce.job.reduces=4; SET hive.groupby.mapaggr.checkinterval=10000",
        numbers(150_000)
    ));
    let sql = "SELECT count(*), max(n), sum(total) FROM (SELECT count(*) n, sum(v) total FROM facts GROUP BY k) t";
    assert_eq!(session.run(sql), ["54000 | 96001 | 11249925000"]);
    let map_side = step(&mut session, "EXPLAIN ANALYZE", sql, "Group By");
    assert!(map_side["mode"] == "hash" && map_side["rows"].as_u64() < Some(65_000), "{map_side:#}");
    assert!(session.run(&format!("EXPLAIN ANALYZE {sql}")).join("\n").contains("hot keys: 7"));
}
