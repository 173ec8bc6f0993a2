//! No strategy changes an answer: random tables, joins and aggregations, against a naive evaluator.

mod naive;
mod tables;
mod views;
mod wrong_estimates;

use std::ops::Range;

use rand::prelude::*;

use crate::server::{Server, Session};
use naive::{Condition, Join, Kind};
use tables::Table;
use views::{
    views_agree_with_their_tables, views_agree_with_their_tables_on_workers, views_are_rebuilt_while_rows_are_appended,
    views_merge_the_small_files_of_many_rebuilds,
};
use wrong_estimates::{plans_that_change_agree_with_the_order_written, wrong_estimates};

const ALL_OFF: &str = "RESET; SET mapreduce.job.reduces=3; SET hive.auto.convert.join=false; \
    SET hive.auto.convert.sortmerge.join=false; SET hive.optimize.bucketmapjoin=false; \
    SET hive.optimize.bucketmapjoin.sortedmerge=false; SET hive.optimize.skewjoin=false; \
    SET hive.optimize.skewjoin.compiletime=false; SET hive.map.groupby.sorted=false";

/// Settings on top of [`ALL_OFF`], and a hint.
const JOIN_STRATEGIES: &[(&str, &str)] = &[
    ("RESET", ""),
    ("SET hive.map.aggr=false", "/*+ STREAMTABLE(b) */"),
    ("SET hive.map.aggr=true", "/*+ MAPJOIN(b) */"),
    ("SET hive.optimize.bucketmapjoin=true", "/*+ MAPJOIN(a) */"),
    ("SET hive.auto.convert.sortmerge.join=true", ""),
    ("SET hive.auto.convert.sortmerge.join=true", "/*+ STREAMTABLE(b) */"),
    ("SET hive.auto.convert.join=true; SET hive.auto.convert.join.noconditionaltask=false", "/*+ STREAMTABLE(b) */"),
    (
        "SET hive.auto.convert.join=true; SET hive.auto.convert.join.noconditionaltask.size=0; SET hive.mapjoin.smalltable.filesize=2000",
        "/*+ STREAMTABLE(a) */",
    ),
    ("SET hive.optimize.skewjoin.compiletime=true", ""),
    ("SET hive.optimize.skewjoin=true; SET hive.skewjoin.key=3", ""),
];

const GROUP_STRATEGIES: &[&str] = &[
    "RESET",
    "SET hive.map.aggr=true; SET hive.groupby.mapaggr.checkinterval=10; SET hive.map.aggr.hash.min.reduction=0.1",
    "SET hive.map.aggr=true; SET skep.groupby.distinct.mark.values=0",
    "SET hive.map.aggr=false",
    "SET hive.map.aggr=true; SET hive.groupby.skewindata=true",
    "SET hive.map.aggr=false; SET hive.groupby.skewindata=true",
    "SET hive.map.groupby.sorted=true",
];

/// `SKEP_SEEDS=500` searches for longer.
fn seeds() -> Range<u64> {
    0..std::env::var("SKEP_SEEDS").map_or(12, |count| count.parse().unwrap())
}

/// Runs a query under some settings, with little memory half of the time, and wrong estimates a third of the time.
fn check(session: &mut Session, rng: &mut StdRng, settings: &str, sql: &str, expected: &[String], tables: &[&Table]) {
    let memory = ["64KB", "1GB"].choose(rng).unwrap();
    let mut settings = format!("{ALL_OFF}; {settings}; SET skep.query.memory.limit={memory}");
    if rng.random_ratio(1, 3) {
        settings += &format!("; {}", wrong_estimates(rng));
    }
    session.run(&settings);
    let mut rows = session.run(sql);
    rows.sort();
    if rows != expected {
        let first_difference = rows.iter().zip(expected).find(|(got, wanted)| got != wanted);
        let tables: Vec<_> = tables.iter().map(|table| &table.definition).collect();
        let plan = session.run(&format!("EXPLAIN ANALYZE {sql}")).join("\n");
        let (got, wanted) = (rows.len(), expected.len());
        panic!("{tables:#?}\n{settings}\n{sql}\n{plan}\n{got} rows, expected {wanted}; first at {first_difference:?}");
    }
}

fn joins_agree_with_nested_loops() {
    check_joins(Server::start(), seeds());
}

fn searches_agree_with_nested_loops() {
    check_searches(Server::start(), seeds());
}

fn aggregations_agree_with_a_sorted_map() {
    check_aggregations(Server::start(), seeds());
}

/// Three, so that no count of buckets or partitions need divide among them.
fn joins_and_aggregations_agree_on_three_workers() {
    let start = || Server::start_with(&["--local-workers", "3", "--hiveconf", "skep.cluster.min.bytes=0"]);
    let seeds = 100..100 + seeds().end / 2;
    check_joins(start(), seeds.clone());
    check_searches(start(), seeds.clone());
    check_aggregations(start(), seeds);
}

fn check_joins(server: Server, seeds: Range<u64>) {
    let mut session = server.connect();
    for seed in seeds {
        let rng = &mut StdRng::seed_from_u64(seed);
        session.run("RESET");
        let [a, b] = Table::pair(seed, rng, &server, &mut session);
        for kind in Kind::ALL.sample(rng, 3).copied().collect::<Vec<_>>() {
            let join = Join { kind, condition: Condition::random(rng, a.rows.len() * b.rows.len()) };
            let expected = join.evaluate(&a.rows, &b.rows);
            for (settings, hint) in JOIN_STRATEGIES {
                check(&mut session, rng, settings, &join.sql(&a.name, &b.name, hint), &expected, &[&a, &b]);
            }
        }
    }
}

fn check_searches(server: Server, seeds: Range<u64>) {
    const MOST_PAIRS: usize = 100_000;
    let mut session = server.connect();
    for seed in seeds {
        let rng = &mut StdRng::seed_from_u64(seed);
        session.run("RESET");
        let [a, b] = Table::pair(seed, rng, &server, &mut session);
        if a.rows.len() * b.rows.len() > MOST_PAIRS {
            continue;
        }
        for search in naive::SEARCHES {
            let join = Join { kind: *Kind::ALL.choose(rng).unwrap(), condition: Condition::searching(search, rng) };
            let expected = join.evaluate(&a.rows, &b.rows);
            for (settings, hint) in JOIN_STRATEGIES.sample(rng, 2).collect::<Vec<_>>() {
                check(&mut session, rng, settings, &join.sql(&a.name, &b.name, hint), &expected, &[&a, &b]);
            }
        }
    }
}

fn check_aggregations(server: Server, seeds: Range<u64>) {
    let mut session = server.connect();
    for seed in seeds {
        let rng = &mut StdRng::seed_from_u64(seed);
        session.run("RESET");
        let [table, _] = Table::pair(seed, rng, &server, &mut session);
        for distinct_calls in 0..4 {
            let keys = *[&[][..], &["k"], &["s"], &["k", "s"], &["v", "k"], &["s", "v", "k"]].choose(rng).unwrap();
            let (sql, expected) = naive::group_by(&table, keys, distinct_calls);
            for settings in GROUP_STRATEGIES {
                check(&mut session, rng, settings, &sql, &expected, &[&table]);
            }
        }
    }
}

scenarios![
    views_agree_with_their_tables,
    views_agree_with_their_tables_on_workers,
    views_are_rebuilt_while_rows_are_appended,
    views_merge_the_small_files_of_many_rebuilds,
    joins_agree_with_nested_loops,
    searches_agree_with_nested_loops,
    aggregations_agree_with_a_sorted_map,
    plans_that_change_agree_with_the_order_written,
    joins_and_aggregations_agree_on_three_workers
];
