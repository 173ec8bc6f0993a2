//! Readers, writers and DDL at the same time.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use itertools::Itertools;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use skep_cli::client::Event;

use crate::server::Server;

fn a_reader_finishes_on_the_files_that_it_began_with() {
    let server = Server::start();
    let (mut reader, mut writer) = (server.connect(), server.connect());
    for change in [
        "INSERT OVERWRITE TABLE t VALUES (9, 1), (9, 2)",
        "DELETE FROM t WHERE k > 1",
        "TRUNCATE TABLE t",
        "ALTER TABLE t DROP PARTITION (p = 2)",
        "ALTER TABLE t RENAME TO u",
        "DROP TABLE t",
    ] {
        writer.run("DROP TABLE IF EXISTS t; CREATE TABLE t (k INT) PARTITIONED BY (p INT) STORED AS PARQUET");
        writer.run("INSERT INTO t VALUES (1, 1), (2, 1), (3, 2)");
        reader.run("BEGIN; DECLARE c CURSOR FOR SELECT k FROM t ORDER BY k");
        writer.run(change);
        assert_eq!(reader.run("FETCH ALL FROM c"), ["1", "2", "3"], "{change}");
        reader.run("COMMIT");
    }
}

fn all_scans_of_a_statement_see_the_same_commits() {
    let server = Server::start();
    let (mut reader, mut writer) = (server.connect(), server.connect());
    writer.run("CREATE TABLE a AS SELECT 0 AS n; CREATE TABLE b AS SELECT 0 AS n");
    let scans = ["a", "b"].repeat(15).iter().map(|table| format!("SELECT n FROM {table}")).join(" UNION ALL ");
    let step = "FROM a INSERT OVERWRITE TABLE a SELECT n + 1 INSERT OVERWRITE TABLE b SELECT n + 1";
    let writer = thread::spawn(move || (0..40).for_each(|_| drop(writer.run(step))));
    while !writer.is_finished() {
        let seen = reader.run(&scans);
        assert!(seen.len() == 30 && seen.iter().all_equal(), "{seen:?}");
    }
    writer.join().unwrap();
}

fn upserts_add_each_key_once() {
    let server = Server::start();
    server.connect().run("CREATE TABLE t (k INT PRIMARY KEY, n INT)");
    let upsert = |key: u32| format!("INSERT INTO t VALUES ({key}, 1) ON CONFLICT (k) DO UPDATE SET n = t.n + 1");
    thread::scope(|scope| {
        for mut session in (0..4).map(|_| server.connect()) {
            scope.spawn(move || (0..3).for_each(|key| drop(session.run(&upsert(key)))));
        }
    });
    let (mut first, mut second) = (server.connect(), server.connect());
    assert_eq!(first.run("SELECT n FROM t"), ["4", "4", "4"]);

    first.run("BEGIN; INSERT INTO t VALUES (7, 10)");
    let waiting = server.connect().start(&upsert(7));
    second.wait_for("SELECT 1 FROM sys.queries WHERE text LIKE 'INSERT INTO t VALUES (7, 1) ON%'");
    first.run("COMMIT");
    waiting.join().unwrap();
    assert_eq!(first.run("SELECT n FROM t WHERE k = 7"), ["11"]);

    // A snapshot does not show the key that another has added since.
    first.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t");
    second.run(&upsert(8));
    assert_eq!(first.error(&upsert(8)).state, "40001");
}

fn concurrent_writers_lose_no_update() {
    let server = Server::start();
    server.connect().run("CREATE TABLE t (k INT, n INT); INSERT INTO t VALUES (0, 0)");
    let statements = [
        "UPDATE t SET n = n + 1 WHERE k = 0",
        "INSERT INTO t VALUES (1, 1)",
        "INSERT OVERWRITE TABLE t SELECT * FROM t",
    ];
    thread::scope(|scope| {
        for statement in statements.repeat(2) {
            let mut session = server.connect();
            scope.spawn(move || (0..5).for_each(|_| drop(session.run(statement))));
        }
    });
    assert_eq!(server.connect().run("SELECT sum(n) FROM t GROUP BY k"), ["10", "10"]);
}

fn of_statements_that_race_for_a_name_one_wins() {
    let server = Server::start();
    server
        .connect()
        .run("CREATE TABLE a (n INT); CREATE TABLE b (n INT); INSERT INTO a VALUES (1); INSERT INTO b VALUES (1)");
    let statements = [
        "CREATE TABLE t AS SELECT 1 AS n",
        "CREATE TABLE t STORED AS ORC AS SELECT 1 AS n",
        "CREATE VIEW t AS SELECT 1 AS n",
        "ALTER TABLE a RENAME TO t",
        "ALTER TABLE b RENAME TO t",
    ];
    let winners = AtomicUsize::new(0);
    thread::scope(|scope| {
        for (statement, mut session) in statements.map(|statement| (statement, server.connect())) {
            let winners = &winners;
            scope.spawn(move || {
                winners.fetch_add(usize::from(session.ask(statement, &[]).error.is_none()), Ordering::Relaxed)
            });
        }
    });
    assert_eq!(winners.into_inner(), 1);
    assert_eq!(server.connect().run("SELECT * FROM t"), ["1"]);
}

fn appends_to_tables_that_share_a_folder_lose_no_file() {
    let server = Server::start();
    let folder = server.warehouse().join("shared");
    for name in ["a", "b"] {
        server.connect().run(&format!("CREATE EXTERNAL TABLE {name} (n INT) LOCATION '{}'", folder.display()));
    }
    thread::scope(|scope| {
        for name in ["a", "b", "a", "b"] {
            let mut session = server.connect();
            scope.spawn(move || session.run(&format!("INSERT INTO {name} VALUES (1);").repeat(10)));
        }
    });
    assert_eq!(server.connect().run("SELECT count(*) FROM a"), ["40"]);
}

/// The statements name the two tables in both orders, which would deadlock if they were locked as named.
fn racing_writers_and_ddl_keep_every_acknowledged_row() {
    // Each with the rows that it adds. The others only move rows about.
    const STATEMENTS: [(&str, usize); 10] = [
        ("INSERT INTO @1 VALUES (1, #)", 1),
        ("FROM (SELECT 1 AS n) s INSERT INTO @1 SELECT n, # INSERT INTO @2 SELECT n, #", 2),
        ("FROM @1 INSERT OVERWRITE TABLE @1 SELECT n, p INSERT INTO @2 SELECT n, p WHERE n < 0", 0),
        ("MERGE INTO @1 USING (SELECT 0 AS n) s ON @1.n = s.n WHEN NOT MATCHED THEN INSERT VALUES (1, #)", 1),
        ("ALTER TABLE @1 EXCHANGE PARTITION (p = #) WITH TABLE @2", 0),
        ("ALTER TABLE @1 PARTITION (p = #) RENAME TO PARTITION (p = 1#)", 0),
        ("ALTER TABLE @1 COMPACT 'major'", 0),
        ("ALTER TABLE @1 SET TBLPROPERTIES ('touched' = '#')", 0),
        ("ALTER TABLE @1 RENAME TO @1_away; ALTER TABLE @1_away RENAME TO @1", 0),
        ("ANALYZE TABLE @1 COMPUTE STATISTICS", 0),
    ];
    // The table is away, it changed as the statement began, or the partition is missing or taken.
    const REFUSALS: [&str; 4] = ["42P01", "40001", "42704", "42710"];
    let (server, acknowledged) = (Server::start(), AtomicUsize::new(0));
    server.connect().run("CREATE TABLE a (n INT) PARTITIONED BY (p INT); CREATE TABLE b LIKE a");
    thread::scope(|scope| {
        for seed in 0..6 {
            let (mut session, mut random, acknowledged) =
                (server.connect(), StdRng::seed_from_u64(seed), &acknowledged);
            scope.spawn(move || {
                for _ in 0..20 {
                    let (statement, rows) = STATEMENTS[random.random_range(0..STATEMENTS.len())];
                    let (first, second) = if random.random_bool(0.5) { ("a", "b") } else { ("b", "a") };
                    let partition = random.random_range(0..4).to_string();
                    let sql = statement.replace("@1", first).replace("@2", second).replace('#', &partition);
                    match session.ask(&sql, b"").error {
                        Some(error) => assert!(REFUSALS.contains(&error.state.as_str()), "{sql}\n{error}"),
                        None => drop(acknowledged.fetch_add(rows, Ordering::Relaxed)),
                    }
                }
            });
        }
    });
    let found = server.connect().run("SELECT n FROM a UNION ALL SELECT n FROM b").len();
    assert!(found > 0 && found == acknowledged.into_inner(), "{found} rows");
}

fn a_stalled_client_blocks_no_writer() {
    let server = Server::start();
    let (mut reader, mut loader, mut writer) = (server.connect(), server.connect(), server.connect());
    writer.run("CREATE TABLE t AS SELECT pos AS n FROM (SELECT posexplode(split(space(19999), ' '))) s");
    // Far more than the sockets hold, so the query is stuck until the client reads on.
    reader.0.send_query("SELECT n, space(2000) FROM t").unwrap();
    while !matches!(reader.0.next_event().unwrap().unwrap(), Event::Row(_)) {}
    loader.0.send_query("COPY t FROM STDIN").unwrap();
    while !matches!(loader.0.next_event().unwrap().unwrap(), Event::WantsData) {}
    writer.run("INSERT INTO t VALUES (-1); INSERT OVERWRITE TABLE t VALUES (-2); TRUNCATE TABLE t; DROP TABLE t");
    let rest = std::iter::from_fn(|| reader.0.next_event().unwrap());
    assert_eq!(rest.filter(|event| matches!(event, Event::Row(_))).count(), 19_999);
}

scenarios![
    a_reader_finishes_on_the_files_that_it_began_with,
    all_scans_of_a_statement_see_the_same_commits,
    concurrent_writers_lose_no_update,
    upserts_add_each_key_once,
    of_statements_that_race_for_a_name_one_wins,
    appends_to_tables_that_share_a_folder_lose_no_file,
    racing_writers_and_ddl_keep_every_acknowledged_row,
    a_stalled_client_blocks_no_writer,
];
