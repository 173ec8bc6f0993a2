//! Tables of very many partitions, buckets and files.

use std::fs;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rustix::process::{Pid, Resource, Rlimit, prlimit};

use crate::server::Server;

fn numbers(count: usize) -> String {
    format!(
        "CREATE TABLE numbers STORED AS PARQUET AS SELECT pos AS n FROM (SELECT posexplode(split(space({}), ' '))) s",
        count - 1
    )
}

fn condition(random: &mut StdRng, depth: u32) -> String {
    const CONSTANTS: [(&str, &[&str]); 5] = [
        ("i", &["-3", "0", "2", "10", "'2'", "2.5", "5000000000", "NULL"]),
        ("s", &["''", "'1'", "'10'", "'a'", "'ab'", "'é'"]),
        ("s", &["0", "1", "9.5", "10"]),
        ("s", &["DATE '2020-01-02'", "DATE '2021-01-01'"]),
        ("d", &["'2020-01-01'", "DATE '2020-01-02'", "'2020-02-01'"]),
    ];
    let (column, constants) = *CONSTANTS.choose(random).unwrap();
    let [a, b, c, d] = [(); 4].map(|()| *constants.choose(random).unwrap());
    let operator = *["=", "=", "<", "<=", ">", ">=", "<>", "<=>"].choose(random).unwrap();
    match random.random_range(if depth == 0 { 4..10 } else { 0..7 }) {
        0..3 => format!("({} AND {})", condition(random, depth - 1), condition(random, depth - 1)),
        3 => format!("({} OR {})", condition(random, depth - 1), condition(random, depth - 1)),
        4 => format!("{column} IN ({a}, {b}, {c}, {d})"),
        5 => format!("{column} BETWEEN {a} AND {b}"),
        6 => format!("{a} {operator} {column}"),
        7 => format!("{column} NOT IN ({a}, {b}, {c}, {d})"),
        _ => format!("{column} {operator} {a}"),
    }
}

/// The oracle is the same condition in the select list, where it prunes nothing.
fn pruning_keeps_every_matching_partition_as_partitions_come_and_go() {
    let server = Server::start();
    let (mut session, mut random) = (server.connect(), StdRng::seed_from_u64(1));
    session.run("CREATE TABLE t (n INT) PARTITIONED BY (i INT, s STRING, d DATE)");
    for round in 0..30 {
        let mut row = || {
            let i = ["-3", "0", "2", "10", "NULL"].choose(&mut random).unwrap();
            let s = ["'1'", "'01'", "'-0'", "'10'", "'a'", "'ab'", "'é'", "'2020-01-02'", "NULL"]
                .choose(&mut random)
                .unwrap();
            let d = ["'2020-01-01'", "'2020-01-02'", "'2020-03-01'", "NULL"].choose(&mut random).unwrap();
            format!("({round}, {i}, {s}, {d})")
        };
        session.run(&format!("INSERT INTO t VALUES {}, {}", row(), row()));
        if round % 7 == 6 {
            session.run("ALTER TABLE t DROP IF EXISTS PARTITION (i = 2)");
        }
        for _ in 0..4 {
            let test = condition(&mut random, 2);
            let mut expected =
                session.run(&format!("SELECT if({test}, concat_ws('/', string(n), string(i), s), '') FROM t"));
            expected.retain(|row| !row.is_empty());
            let pruned = session.run(&format!("SELECT concat_ws('/', string(n), string(i), s) FROM t WHERE {test}"));
            assert_eq!(pruned, expected, "{test}");
        }
    }
}

/// The record of another partition is made unreadable, so that any statement that reads them all fails.
fn writing_one_partition_reads_no_other() {
    let mut server = Server::start();
    server.connect().run("CREATE TABLE t (n INT) PARTITIONED BY (p INT); INSERT INTO t VALUES (1, 1), (2, 2)");
    server.stop("TERM");
    let catalog = rusqlite::Connection::open(server.warehouse().join(".skep/catalog.sqlite")).unwrap();
    catalog
        .execute("UPDATE partitions SET definition = json_remove(definition, '$.values') WHERE name = 'p=2'", [])
        .unwrap();
    drop(catalog);
    server.restart();
    let mut session = server.connect();
    session.run("INSERT INTO t VALUES (3, 1), (3, 3); INSERT OVERWRITE TABLE t PARTITION (p = 1) VALUES (4)");
    session.run("ALTER TABLE t ADD PARTITION (p = 4); TRUNCATE TABLE t PARTITION (p = 3)");
    assert_eq!(session.error("SHOW PARTITIONS t").state, "XX001");
}

fn many_partitions_are_written_within_a_little_memory() {
    let server = Server::start();
    let mut session = server.connect();
    session.run(&numbers(100_000));
    session.run("CREATE TABLE wide STORED AS PARQUET AS SELECT n, repeat('x', 200) AS text, n % 40 AS p FROM numbers");
    session.run("CREATE TABLE t (n INT, text STRING) PARTITIONED BY (p INT) STORED AS PARQUET");
    session.run("SET skep.query.memory.limit=16MB");
    let files = || fs::read_dir(server.warehouse().join("t/p=7")).unwrap().count();
    // Rows that the query distributes are not sorted, so there the writer must close files to free memory.
    for (clause, is_one_file) in [("", true), ("DISTRIBUTE BY 1 + 1", false)] {
        session.run(&format!("INSERT OVERWRITE TABLE t SELECT * FROM wide {clause}"));
        assert_eq!(
            session.run("SELECT count(DISTINCT p), sum(n), sum(length(text)) FROM t"),
            ["40 | 4999950000 | 20000000"]
        );
        assert_eq!(files() == 1, is_one_file, "{clause}: {} files", files());
    }
}

fn more_files_than_may_be_open_are_written_and_merged() {
    let server = Server::start();
    let mut session = server.connect();
    let process = Pid::from_raw(server.process_id() as i32);
    let most = 64 + fs::read_dir(format!("/proc/{}/fd", server.process_id())).unwrap().count() as u64;
    prlimit(process, Resource::Nofile, Rlimit { current: Some(most), maximum: Some(most) }).unwrap();
    session.run(&numbers(3000));
    session.run(
        "CREATE TABLE t (k INT) PARTITIONED BY (p INT) CLUSTERED BY (k) SORTED BY (k) INTO 1 BUCKETS STORED AS PARQUET",
    );
    session.run("INSERT INTO t SELECT n DIV 150, n % 150 FROM numbers");
    let query = "SELECT k, count(*) FROM t GROUP BY k";
    assert!(session.run(&format!("EXPLAIN {query}")).concat().contains("sorted"));
    assert_eq!(session.run(query), (0..20).map(|k| format!("{k} | 150")).collect::<Vec<_>>());
}

scenarios![
    pruning_keeps_every_matching_partition_as_partitions_come_and_go,
    writing_one_partition_reads_no_other,
    many_partitions_are_written_within_a_little_memory,
    more_files_than_may_be_open_are_written_and_merged,
];
