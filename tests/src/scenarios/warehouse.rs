//! A warehouse across restarts, copies and edits by hand.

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

fn a_file_changed_by_hand_is_not_judged_by_its_old_statistics() {
    let server = Server::start();
    let mut session = server.connect();
    session.run("CREATE TABLE t (n INT); INSERT INTO t VALUES (1)");
    assert_eq!(session.run("SELECT count(*), max(n) FROM t"), ["1 | 1"]);
    thread::sleep(Duration::from_millis(20));
    fs::write(server.warehouse().join("t/000000_0"), "7\n").unwrap();
    assert_eq!(session.run("SELECT n FROM t WHERE n = 7"), ["7"]);
    assert_eq!(session.run("SELECT count(*), max(n) FROM t"), ["1 | 7"]);
    session.run("ANALYZE TABLE t COMPUTE STATISTICS");
    fs::remove_file(server.warehouse().join("t/000000_0")).unwrap();
    assert_eq!(session.run("SELECT count(*), max(n) FROM t"), ["0 | NULL"]);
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

fn dropping_a_partition_leaves_the_folders_of_its_empty_siblings() {
    let server = Server::start();
    let mut session = server.connect();
    session.run("CREATE TABLE t (n INT) PARTITIONED BY (a INT, b INT)");
    session.run("ALTER TABLE t ADD PARTITION (a=1, b=1) PARTITION (a=1, b=2) PARTITION (a=2, b=1)");
    session.run("ALTER TABLE t DROP PARTITION (b=1)");
    assert!(server.warehouse().join("t/a=1/b=2").exists() && !server.warehouse().join("t/a=2").exists());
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
    a_file_changed_by_hand_is_not_judged_by_its_old_statistics,
    show_create_table_makes_the_same_table,
    dropping_a_partition_leaves_the_folders_of_its_empty_siblings,
    links_do_not_lead_out_of_the_allowed_folders,
];
