//! A warehouse across kills, copies, edits by hand and concurrent statements.

use std::fs;
use std::process::Command;
use std::thread;
use std::time::Duration;

use crate::server::Server;

const SETUP: &str = "CREATE TABLE t (k INT, v STRING) PARTITIONED BY (p INT) CLUSTERED BY (k) SORTED BY (k) INTO 2 BUCKETS STORED AS PARQUET;
                     INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 1), (3, 'c', 2)";

fn tables_rows_and_layout_survive_a_restart_a_kill_and_a_copy() {
    let look = |server: &Server| {
        let queries =
            ["SELECT * FROM t ORDER BY k", "EXPLAIN SELECT k, count(*) FROM t GROUP BY k", "DESCRIBE FORMATTED t k"];
        queries.map(|query| server.connect().run(query))
    };
    let mut server = Server::start();
    server.connect().run(SETUP);
    let before = look(&server);
    assert!(before[1].concat().contains("sorted") && before[2].concat().contains('3'), "{before:?}");
    for signal in ["TERM", "KILL"] {
        server.stop(signal);
        server.restart();
        assert_eq!(look(&server), before);
    }
    let elsewhere = tempfile::tempdir().unwrap();
    server.stop("KILL");
    assert!(Command::new("cp").arg("-r").arg(server.warehouse()).arg(elsewhere.path()).status().unwrap().success());
    drop(server);
    assert_eq!(look(&Server::start_in(elsewhere, &[])), before);
}

fn a_kill_leaves_each_statement_whole_or_absent() {
    let mut server = Server::start();
    server.connect().run("CREATE TABLE a (n INT) PARTITIONED BY (p INT); CREATE TABLE b (n INT); INSERT INTO a VALUES (0, 1), (0, 2); INSERT INTO b VALUES (0), (0)");
    let mut acknowledged = 0;
    for round in 0..6 {
        let mut session = server.connect();
        let step = "FROM a INSERT OVERWRITE TABLE a SELECT n + 1, p INSERT OVERWRITE TABLE b SELECT n + 1";
        let writer = thread::spawn(move || (0..).take_while(|_| session.ask(step, &[]).error.is_none()).count());
        thread::sleep(Duration::from_millis(100 + 37 * round));
        server.restart();
        acknowledged += writer.join().unwrap();
        let values = server.connect().run("SELECT n FROM a UNION ALL SELECT n FROM b");
        let reached: usize = values[0].parse().unwrap();
        assert!(
            values == vec![values[0].clone(); 4] && (acknowledged..=acknowledged + 1).contains(&reached),
            "{values:?} after {acknowledged}"
        );
        assert!(!server.warehouse().join(".skep/staging").exists());
        acknowledged = reached;
    }
}

/// A folder in the way of a new file's name stops the commit after the catalog has it.
fn a_commit_that_stops_halfway_is_finished_later() {
    let mut server = Server::start();
    server.connect().run("CREATE TABLE t (n INT) PARTITIONED BY (p INT)");
    let obstacle = server.warehouse().join("t/p=2/000000_0");
    fs::create_dir_all(&obstacle).unwrap();
    assert!(server.connect().error("INSERT INTO t VALUES (1, 1), (2, 2)").message.contains("could not be finished"));
    assert!(server.connect().error("SELECT * FROM t").message.contains("could not be finished"));
    server.stop("KILL");
    fs::remove_dir(obstacle).unwrap();
    server.restart();
    assert_eq!(server.connect().run("SELECT n FROM t ORDER BY n"), ["1", "2"]);
}

fn a_reader_finishes_on_the_files_that_it_began_with() {
    let server = Server::start();
    let (mut reader, mut writer) = (server.connect(), server.connect());
    for change in
        ["INSERT OVERWRITE TABLE t VALUES (9, 'z', 1), (9, 'z', 2)", "ALTER TABLE t RENAME TO u", "DROP TABLE t"]
    {
        writer.run(&format!("DROP TABLE IF EXISTS t; {SETUP}"));
        reader.run("BEGIN; DECLARE c CURSOR FOR SELECT k FROM t ORDER BY k");
        writer.run(change);
        assert_eq!(reader.run("FETCH ALL FROM c"), ["1", "2", "3"], "{change}");
        reader.run("COMMIT");
    }
}

fn concurrent_writers_lose_no_update() {
    let server = Server::start();
    server.connect().run("CREATE TABLE t (k INT, n INT); INSERT INTO t VALUES (0, 0)");
    thread::scope(|scope| {
        for statement in [
            "UPDATE t SET n = n + 1 WHERE k = 0",
            "INSERT INTO t VALUES (1, 1)",
            "INSERT OVERWRITE TABLE t SELECT * FROM t",
        ]
        .repeat(2)
        {
            let mut session = server.connect();
            scope.spawn(move || (0..5).for_each(|_| drop(session.run(statement))));
        }
    });
    assert_eq!(server.connect().run("SELECT sum(n) FROM t GROUP BY k"), ["10", "10"]);
}

fn a_file_changed_by_hand_is_not_judged_by_its_old_statistics() {
    let server = Server::start();
    let mut session = server.connect();
    session.run("CREATE TABLE t (n INT); INSERT INTO t VALUES (1)");
    thread::sleep(Duration::from_millis(20));
    fs::write(server.warehouse().join("t/000000_0"), "7\n").unwrap();
    assert_eq!(session.run("SELECT n FROM t WHERE n = 7"), ["7"]);
}

fn show_create_table_makes_the_same_table() {
    let server = Server::start();
    let mut session = server.connect();
    session.run(
        r"CREATE EXTERNAL TABLE `odd name` (a INT NOT NULL COMMENT 'it\'s; \\', s STRUCT<`from`:CHAR(3)>, b STRING DEFAULT 'x',
          CHECK (a > 0), UNIQUE (a) DISABLE NOVALIDATE) PARTITIONED BY (p DATE) CLUSTERED BY (a) SORTED BY (b DESC) INTO 2 BUCKETS
          SKEWED BY (b) ON ('x', 'y') STORED AS DIRECTORIES ROW FORMAT DELIMITED FIELDS TERMINATED BY '\002' ESCAPED BY '\\'",
    );
    let statement = session.run("SHOW CREATE TABLE `odd name`").join("\n");
    session.run(&format!("DROP TABLE `odd name`; {statement}"));
    assert_eq!(session.run("SHOW CREATE TABLE `odd name`").join("\n"), statement);
}

fn links_do_not_lead_out_of_the_allowed_folders() {
    let (server, outside) = (Server::start(), tempfile::tempdir().unwrap());
    let mut session = server.connect();
    session.run("CREATE TABLE t (line STRING)");
    fs::write(outside.path().join("private"), "private").unwrap();
    for link in [server.home().join("link"), server.warehouse().join("t/link")] {
        std::os::unix::fs::symlink(outside.path(), link).unwrap();
    }
    for statement in [
        "LOAD DATA LOCAL INPATH 'link/private' INTO TABLE t",
        "SELECT * FROM t",
        "INSERT OVERWRITE DIRECTORY 'link/new' SELECT 1",
    ] {
        assert_eq!(session.error(statement).state, "42501", "{statement}");
    }
    session.run("DROP TABLE t");
    assert!(outside.path().join("private").exists());
}

scenarios![
    tables_rows_and_layout_survive_a_restart_a_kill_and_a_copy,
    a_kill_leaves_each_statement_whole_or_absent,
    a_commit_that_stops_halfway_is_finished_later,
    a_reader_finishes_on_the_files_that_it_began_with,
    concurrent_writers_lose_no_update,
    a_file_changed_by_hand_is_not_judged_by_its_old_statistics,
    show_create_table_makes_the_same_table,
    links_do_not_lead_out_of_the_allowed_folders,
];
