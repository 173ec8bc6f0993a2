//! No materialized view changes an answer: random views and queries, with writes and rebuilds between them.
//!
//! The oracle is the same query with rewriting turned off.

use std::ops::Range;

use itertools::Itertools;
use rand::prelude::*;

use super::seeds;
use crate::server::{Server, Session};

const STEPS: usize = 40;
const VIEWS: usize = 4;

const LAYOUTS: [&str; 6] = [
    "",
    "STORED AS ORC",
    "STORED AS PARQUET",
    "CLUSTERED BY (k) SORTED BY (k) INTO 2 BUCKETS STORED AS ORC",
    "STORED BY ICEBERG",
    "STORED AS AVRO",
];

/// A column's definition, and the values that it gets.
type Column = (&'static str, &'static [&'static str]);

const TABLES: [(&str, &[Column]); 3] = [
    (
        "f",
        &[
            ("k INT", &["1", "2", "3", "4", "NULL"]),
            ("j INT", &["1", "2", "3", "NULL"]),
            ("n BIGINT", &["1", "-7", "40", "NULL", "3", "5", "11", "2", "8", "13", "21", "4611686018427387904"]),
            ("m DECIMAL(9,2)", &["1.25", "0.01", "-3.50", "9999999.99", "NULL"]),
            (
                "w DECIMAL(38,0)",
                &["1", "2", "NULL", "5", "-9", "7", "3", "4", "6", "8", "-1", "30000000000000000000000000000000000000"],
            ),
            ("x DOUBLE", &["0.5D", "-0.0D", "0.0D", "2.25D", "NULL", "-8D", "1D", "CAST('NaN' AS DOUBLE)"]),
            ("p STRING", &["'a'", "'b'", "'c/d'"]),
        ],
    ),
    (
        "d",
        &[
            ("k INT", &["1", "2", "3", "5", "NULL"]),
            ("s STRING", &["'u'", "'v'", "''", "NULL"]),
            ("g INT", &["1", "2", "NULL"]),
        ],
    ),
    ("e", &[("k INT", &["1", "2", "NULL"]), ("t DATE", &["DATE '2020-01-05'", "DATE '2021-03-01'", "NULL"])]),
];

/// What a query can join to `f`: an alias and its condition. `h` is `d` once more.
const JOINS: [(&str, &str); 3] = [("d", "{f}.k = {d}.k"), ("e", "{e}.k = {f}.j"), ("h", "{h}.k = {f}.j")];

const KEYS: [&str; 12] = [
    "{f}.k",
    "{f}.j",
    "{f}.p",
    "{f}.x",
    "{f}.k % 2",
    "{f}.m",
    "{d}.s",
    "{d}.g",
    "{d}.k",
    "{e}.t",
    "year({e}.t)",
    "{h}.s",
];

const FILTERS: [&str; 23] = [
    "{f}.k > 1",
    "{f}.k >= 3",
    "{f}.k BETWEEN 2 AND 3",
    "{f}.k IN (2, 3, 4, 9)",
    "{f}.k NOT IN (1, 7, 8, 9)",
    "{f}.k <> 1",
    "{f}.k = 3",
    "{f}.k = {f}.j",
    "{f}.j IS NOT NULL",
    "{f}.j < 3",
    "({f}.k = 2 OR {f}.j = 2)",
    "{f}.p <> 'b'",
    "{f}.p = 'a'",
    "{f}.x >= 0",
    "{f}.x > -0.0D",
    "{f}.x > 0.4",
    "{f}.m < 2",
    "{d}.s = 'u'",
    "{d}.s IS NULL",
    "{d}.g < {f}.k",
    "{d}.k > 2",
    "{e}.t > DATE '2020-06-01'",
    "{h}.g = 1",
];

const CALLS: [&str; 26] = [
    "count(*)",
    "count(1)",
    "count({f}.n)",
    "sum({f}.n)",
    "avg({f}.n)",
    "count({f}.m)",
    "sum({f}.m)",
    "avg({f}.m)",
    "count({f}.x)",
    "sum({f}.x + 1)",
    "sum({f}.k)",
    "count({f}.k)",
    "avg({f}.k)",
    "max({f}.w)",
    "sum({f}.w)",
    "min({f}.m)",
    "max({f}.p)",
    "min({f}.k)",
    "count(DISTINCT {f}.k)",
    "sum(DISTINCT {f}.j)",
    "sum({f}.m * {f}.k)",
    "sum({f}.n) FILTER (WHERE {f}.k > 2)",
    "round(sum({f}.m) / count(*), 1)",
    "sum({d}.g)",
    "max({d}.s)",
    "count({e}.t)",
];

/// A query in parts, each of which names its tables as `{f}`.
#[derive(Clone)]
struct Block {
    joined: Vec<(&'static str, &'static str)>,
    filters: Vec<&'static str>,
    keys: Vec<&'static str>,
    /// `None` if it does not group.
    calls: Option<Vec<&'static str>>,
    /// What follows the keys of its GROUP BY.
    tail: &'static str,
}

impl Block {
    fn random(rng: &mut StdRng) -> Self {
        let joined = JOINS.into_iter().filter(|_| rng.random_bool(0.35)).collect();
        let mut block = Self { joined, filters: Vec::new(), keys: Vec::new(), calls: None, tail: "" };
        block.filters = block.some_of(&FILTERS, 0..2, rng);
        if rng.random_bool(0.25) {
            block.keys = block.some_of(&[&KEYS[..], &["{f}.n", "{f}.w"]].concat(), 4..12, rng);
        } else {
            block.keys = block.some_of(&KEYS, 0..6, rng);
            block.calls = Some(block.some_of(&CALLS, 3..16, rng));
            block.tail = if rng.random_bool(0.1) { "HAVING count(*) > 1" } else { "" };
        }
        block
    }

    /// A query that this view can often answer, and often just not.
    fn variant(&self, rng: &mut StdRng) -> Self {
        let mut query = self.clone();
        query.joined.extend(JOINS.into_iter().filter(|join| !self.joined.contains(join) && rng.random_bool(0.15)));
        query.filters.retain(|_| rng.random_bool(0.85));
        if rng.random_bool(0.6) {
            query.filters.extend(query.some_of(&FILTERS, 1..2, rng));
        }
        if rng.random_bool(0.7) {
            query.keys.retain(|_| rng.random_bool(0.5));
        }
        if rng.random_bool(0.2) {
            query.keys.extend(query.some_of(&KEYS, 1..2, rng));
        }
        if self.calls.is_some() || query.keys.is_empty() || rng.random_bool(0.5) {
            let mut calls = query.some_of(self.calls.as_deref().unwrap_or(&CALLS), 1..4, rng);
            if rng.random_bool(0.3) {
                calls.extend(query.some_of(&CALLS, 1..2, rng));
            }
            query.calls = Some(calls);
            query.tail = [self.tail, self.tail, self.tail, "HAVING count(*) > 2", "WITH ROLLUP"].choose(rng).unwrap();
        }
        query
    }

    /// Some of the parts that name only its tables.
    fn some_of(&self, parts: &[&'static str], count: Range<usize>, rng: &mut StdRng) -> Vec<&'static str> {
        let is_absent = |join: &&(&str, &str)| !self.joined.contains(join);
        let fits =
            |part: &&str| JOINS.iter().filter(is_absent).all(|(alias, _)| !part.contains(&format!("{{{alias}}}")));
        let count = rng.random_range(count);
        parts.iter().copied().filter(fits).sample(rng, count)
    }

    /// With its tables in any order, and under any aliases.
    fn sql(&self, rng: &mut StdRng) -> String {
        let table = |alias| format!("{} {{{alias}}}", if alias == "h" { "d" } else { alias });
        let mut conditions = self.filters.clone();
        let from = if rng.random_bool(0.5) {
            let joins = self.joined.iter().map(|(alias, condition)| format!(" JOIN {} ON {condition}", table(*alias)));
            table("f") + &joins.collect::<String>()
        } else {
            conditions.extend(self.joined.iter().map(|(_, condition)| condition));
            let mut tables = self.joined.iter().map(|(alias, _)| *alias).chain(["f"]).map(table).collect_vec();
            tables.shuffle(rng);
            tables.join(", ")
        };
        conditions.shuffle(rng);
        let items = self.keys.iter().chain(self.calls.iter().flatten()).enumerate();
        let mut sql =
            format!("SELECT {} FROM {from}", items.map(|(index, item)| format!("{item} AS c{index}")).join(", "));
        if !conditions.is_empty() {
            sql += &format!(" WHERE {}", conditions.join(" AND "));
        }
        if self.calls.is_some() && !self.keys.is_empty() {
            sql += &format!(" GROUP BY {} {}", self.keys.join(", "), self.tail);
        }
        let suffix = rng.random_range(0..3);
        ["f", "d", "e", "h"]
            .iter()
            .fold(sql, |sql, alias| sql.replace(&format!("{{{alias}}}"), &format!("{alias}{suffix}")))
    }
}

/// How often each thing that the test is about has happened.
#[derive(Debug, Default)]
struct Tally {
    queries: usize,
    answered_by_views: usize,
    found_stale: usize,
    increments: usize,
}

struct Run<'a> {
    session: &'a mut Session,
    rng: StdRng,
    tally: &'a mut Tally,
    /// The statements so far, to be shown on a failure.
    log: Vec<String>,
}

impl Run<'_> {
    fn run(&mut self, sql: String) -> Vec<String> {
        let answer = self.session.ask(&sql, &[]);
        self.log.push(sql);
        assert!(answer.error.is_none(), "{};\n{:?}", self.log.join(";\n"), answer.error);
        answer.notices.iter().map(ToString::to_string).collect()
    }

    fn create_tables(&mut self) {
        for (name, columns) in TABLES {
            let (layout, mut columns) =
                (LAYOUTS.choose(&mut self.rng).unwrap(), columns.iter().map(|it| it.0).collect_vec());
            let partition = columns.pop_if(|_| name == "f" && self.rng.random_bool(0.5));
            let partitions = partition.map(|column| format!("PARTITIONED BY ({column})")).unwrap_or_default();
            self.run(format!("CREATE TABLE {name} ({}) {partitions} {layout}", columns.join(", ")));
        }
        for table in 0..TABLES.len() {
            if self.rng.random_bool(0.9) {
                self.insert("INTO", table);
            }
        }
    }

    fn insert(&mut self, verb: &str, table: usize) {
        let ((name, columns), rng) = (TABLES[table], &mut self.rng);
        let count = rng.random_range(1..if name == "f" { 14 } else { 5 });
        let mut rows = (0..count).map(|_| columns.iter().map(|(_, values)| values.choose(rng).unwrap()).join(", "));
        let rows = rows.join("), (");
        self.run(format!("INSERT {verb} TABLE {name} VALUES ({rows})"));
    }

    fn write(&mut self) {
        let table = self.rng.random_range(0..TABLES.len());
        let (name, key) = (TABLES[table].0, self.rng.random_range(1..4));
        match self.rng.random_range(0..12) {
            0 => self.insert("OVERWRITE", table),
            1 => drop(self.run(format!("DELETE FROM {name} WHERE k = {key}"))),
            2 => drop(self.run(format!("UPDATE d SET g = {key} WHERE k = {key}"))),
            3..6 => (0..TABLES.len()).for_each(|table| self.insert("INTO", table)),
            _ => self.insert("INTO", table),
        }
    }

    /// The names and types of the columns, and the sorted rows.
    fn result(&mut self, sql: &str, rewriting: bool) -> Vec<String> {
        self.session.run(&format!("SET hive.materializedview.rewriting={rewriting}"));
        let answer = self.session.ask(sql, &[]);
        assert!(answer.error.is_none(), "{};\n{sql}\n{:?}", self.log.join(";\n"), answer.error);
        let columns = answer.columns.iter().map(|it| format!("{} {} {}", it.name, it.ty, it.type_modifier)).join(", ");
        [columns].into_iter().chain(answer.rows.iter().map(|row| row.join(" | ")).sorted()).collect()
    }

    fn check(&mut self, sql: &str, same_as: &str) -> String {
        let (expected, rows) = (self.result(same_as, false), self.result(sql, true));
        let plan = self.session.run(&format!("EXPLAIN {sql}")).join("\n");
        assert_eq!(rows, expected, "{};\n{sql}\n{plan}", self.log.join(";\n"));
        plan
    }

    fn query(&mut self, view: &Block) {
        let block = view.variant(&mut self.rng).sql(&mut self.rng);
        let sql = match self.rng.random_range(0..8) {
            0 => format!("WITH q AS ({block}) SELECT * FROM q UNION ALL SELECT * FROM q"),
            1 => format!("SELECT q.c0, e.k FROM ({block}) q LEFT JOIN e ON e.k = 1"),
            _ => block,
        };
        let plan = self.check(&sql, &sql);
        self.tally.queries += 1;
        self.tally.answered_by_views += usize::from(plan.contains("uses materialized view"));
        self.tally.found_stale += usize::from(plan.contains("since it was built"));
    }

    fn rebuild(&mut self, number: usize, query: &str) {
        let notices = self.run(format!("ALTER MATERIALIZED VIEW v{number} REBUILD"));
        self.tally.increments += notices.iter().filter(|notice| notice.contains("took in")).count();
        self.check(&format!("SELECT * FROM v{number}"), query);
    }
}

fn check_views(server: Server, seeds: Range<u64>) {
    let (mut session, mut tally) = (server.connect(), Tally::default());
    session.run("SET hive.query.results.cache.enabled=false");
    for seed in seeds {
        let mut run =
            Run { session: &mut session, rng: StdRng::seed_from_u64(seed), tally: &mut tally, log: Vec::new() };
        run.run(format!("CREATE DATABASE s{seed}; USE s{seed}"));
        run.create_tables();
        let views = (0..VIEWS).map(|_| Block::random(&mut run.rng)).collect_vec();
        let queries = views.iter().map(|view| view.sql(&mut run.rng)).collect_vec();
        for (number, query) in queries.iter().enumerate() {
            let format = ["ORC", "PARQUET"].choose(&mut run.rng).unwrap();
            run.run(format!("CREATE MATERIALIZED VIEW v{number} STORED AS {format} AS {query}"));
        }
        let rebuild_some = |run: &mut Run| {
            for (number, query) in queries.iter().enumerate() {
                if run.rng.random_bool(0.8) {
                    run.rebuild(number, query);
                }
            }
        };
        for _ in 0..STEPS {
            let view = views.choose(&mut run.rng).unwrap();
            match run.rng.random_range(0..12) {
                0 => {
                    run.write();
                    run.query(view);
                    rebuild_some(&mut run);
                }
                1 if run.rng.random_bool(0.5) => {
                    run.run("BEGIN".into());
                    run.insert("INTO", 0);
                    run.query(view);
                    rebuild_some(&mut run);
                    run.query(view);
                    let end = ["COMMIT", "ROLLBACK"].choose(&mut run.rng).unwrap();
                    run.run(end.to_string());
                }
                _ => run.query(view),
            }
        }
    }
    assert!(tally.answered_by_views * 5 > tally.queries && tally.found_stale > 0 && tally.increments > 0, "{tally:?}");
}

pub(super) fn views_agree_with_their_tables() {
    check_views(Server::start(), 0..seeds().end / 2);
}

pub(super) fn views_agree_with_their_tables_on_workers() {
    let server = Server::start_with(&["--local-workers", "2", "--hiveconf", "skep.cluster.min.bytes=0"]);
    check_views(server, 100..100 + seeds().end / 6);
}

/// Each REBUILD takes in whole commits, and each append is taken in once.
pub(super) fn views_are_rebuilt_while_rows_are_appended() {
    const APPENDS: usize = 40;
    const TOTALS: &str = "SELECT count(*) AS n, sum(a.k) AS total FROM a JOIN b ON a.k = b.k";
    let server = Server::start();
    let (mut writer, mut rebuilder, mut reader) = (server.connect(), server.connect(), server.connect());
    writer.run(&format!("CREATE TABLE a (k INT); CREATE TABLE b (k INT); CREATE MATERIALIZED VIEW v AS {TOTALS}"));
    let is_whole = |row: &str| {
        let count: usize = row.split(' ').next().unwrap().parse().unwrap();
        count == 0 || row == format!("{count} | {}", count * (count + 1) / 2)
    };
    std::thread::scope(|scope| {
        let appending = scope.spawn(|| {
            for key in 1..=APPENDS {
                writer.run(&format!("BEGIN; INSERT INTO a SELECT {key}; INSERT INTO b SELECT {key}; COMMIT"));
                assert_eq!(reader.run(TOTALS), [format!("{key} | {}", key * (key + 1) / 2)]);
            }
        });
        while !appending.is_finished() {
            let stored = rebuilder.run("ALTER MATERIALIZED VIEW v REBUILD; SELECT * FROM v");
            assert!(is_whole(&stored[0]), "{stored:?}");
        }
    });
    let stored = rebuilder.run("ALTER MATERIALIZED VIEW v REBUILD; SELECT * FROM v");
    assert_eq!(stored, [format!("{APPENDS} | {}", APPENDS * (APPENDS + 1) / 2)]);
    assert!(reader.run(&format!("EXPLAIN {TOTALS}")).join("\n").contains("uses materialized view: v"));
}

pub(super) fn views_merge_the_small_files_of_many_rebuilds() {
    let server = Server::start();
    let mut session = server.connect();
    session.run("CREATE TABLE t (k INT); CREATE MATERIALIZED VIEW v AS SELECT k FROM t WHERE k > 0");
    for key in 1..=20 {
        session.run(&format!("INSERT INTO t SELECT {key}; ALTER MATERIALIZED VIEW v REBUILD"));
    }
    assert_eq!(session.run("SELECT sum(k), count(DISTINCT input__file__name) < 10 FROM v"), ["210 | true"]);
    assert!(session.run("EXPLAIN SELECT k FROM t WHERE k > 5").concat().contains("uses materialized view: v"));
}
