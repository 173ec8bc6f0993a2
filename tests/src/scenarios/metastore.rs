//! Reading through a live metastore.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, thread};

use itertools::Itertools;
use skep_thrift::Value;

use crate::mock_metastore::{Fault, MockMetastore, WriteIds, columns};
use crate::server::{ON_WORKERS, Server, skep};

pub(super) const QUICK_TIMEOUT: [&str; 2] = ["--hiveconf", "skep.metastore.timeout=2"];
pub(super) const INSERT_ONLY: [(&str, &str); 2] =
    [("transactional", "true"), ("transactional_properties", "insert_only")];

/// A server on a metastore whose tables are in `hive`, beside its warehouse.
pub(super) fn attached(flags: &[&str]) -> (Server, MockMetastore) {
    let home = tempfile::tempdir().unwrap();
    let hive = MockMetastore::start(&home.path().join("hive"));
    (Server::start_in(home, &[&["--metastore", &hive.url], flags].concat()), hive)
}

/// `file` is as in `shop/sales/000000_0`.
pub(super) fn write(home: &Path, file: &str, rows: &str) -> PathBuf {
    let path = home.join("hive").join(file);
    fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, rows)).unwrap();
    path
}

#[track_caller]
pub(super) fn eventually(holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "it never came about");
        thread::sleep(Duration::from_millis(10));
    }
}

fn each_statement_sees_the_definitions_as_they_are() {
    let (server, hive) = attached(&[]);
    let mut session = server.connect();
    assert_eq!(session.run("SHOW DATABASES"), ["default", "shop"]);
    assert_eq!(session.error("SELECT * FROM shop.sales").state, "42P01");
    hive.state().add_table("shop.sales", "day string", &[("comment", "What was sold")]);
    hive.state().add_view("shop.total", "SELECT sum(`sales`.`n`) AS `n` FROM `shop`.`sales`");
    write(server.home(), "shop/sales/day=a/000000_0", "1\u{1}x");
    write(server.home(), "shop/sales/day=b%2Fc/000000_0", "2");
    hive.state().add_partition("shop.sales", "day=a");
    assert_eq!(session.run("USE shop; SELECT * FROM sales"), ["1 | a"]);
    hive.state().add_partition("shop.sales", "day=b%2Fc");
    assert_eq!(session.run("SELECT * FROM total"), ["3"]);
    assert_eq!(session.run("SELECT n FROM sales WHERE day = 'b/c'"), ["2"]);
    assert_eq!(session.run("SHOW PARTITIONS sales"), ["day=a", "day=b%2Fc"]);
    assert_eq!(session.run("SHOW TABLES"), ["sales", "total"]);
    assert!(session.run("SHOW CREATE TABLE sales").concat().contains("What was sold"));
    assert_eq!(session.error("SELECT * FROM salez").hint.unwrap(), "The closest name is \"sales\".");

    *hive.state().definition("shop.sales").field_mut(7).field_mut(1) = columns("n int, note string");
    let listed =
        "SELECT column_name FROM information_schema.columns WHERE table_name = 'sales' ORDER BY ordinal_position";
    assert_eq!(session.run(listed), ["n", "note", "day"]);
    hive.state().take_methods();
    session.run("SELECT * FROM sales a JOIN sales b ON a.n = b.n JOIN sales c ON a.n = c.n");
    assert_eq!(hive.state().take_methods().iter().filter(|method| *method == "get_table_req").count(), 1);
    hive.state().tables.remove("shop.sales");
    assert_eq!(session.error("SELECT * FROM sales").state, "42P01");
}

fn a_materialized_view_follows_the_partitions_that_another_program_adds() {
    let (server, hive) = attached(&[]);
    let mut session = server.connect();
    hive.state().add_table("shop.sales", "day string", &[]);
    write(server.home(), "shop/sales/day=a/000000_0", "1");
    write(server.home(), "shop/sales/day=b/000000_0", "2");
    hive.state().add_partition("shop.sales", "day=a");
    session.run("CREATE MATERIALIZED VIEW v AS SELECT sum(n) AS n FROM shop.sales");
    assert!(session.run("EXPLAIN SELECT sum(n) FROM shop.sales").concat().contains("uses materialized view: v"));
    hive.state().add_partition("shop.sales", "day=b");
    assert_eq!(session.run("SELECT sum(n) FROM shop.sales"), ["3"]);
    assert!(session.run("DESCRIBE FORMATTED v").iter().any(|row| row.contains("Outdated") && row.contains("Yes")));
    assert!(session.ask("ALTER MATERIALIZED VIEW v REBUILD", &[]).notices[0].to_string().contains("took in"));
    assert_eq!(session.run("SELECT * FROM v"), ["3"]);
}

fn databases_of_one_name_are_one_and_the_warehouse_comes_first() {
    let (server, hive) = attached(&[]);
    let mut session = server.connect();
    session.run("CREATE TABLE mine AS SELECT 1 AS n");
    for name in ["mine", "theirs"] {
        hive.state().add_table(&format!("default.{name}"), "", &[]);
        write(server.home(), &format!("default/{name}/000000_0"), "2");
    }
    assert_eq!(session.run("SHOW TABLES"), ["mine", "theirs"]);
    hive.state().take_methods();
    assert_eq!(session.run("SELECT n FROM mine"), ["1"]);
    assert_eq!(hive.state().take_methods(), [""; 0]);
    assert_eq!(session.run("CREATE TABLE copy AS SELECT n FROM theirs; SELECT n FROM copy"), ["2"]);
    assert!(server.warehouse().join("copy").exists());
    assert_eq!(session.error("CREATE TABLE theirs (n INT)").state, "42P07");
    assert_eq!(session.error("CREATE DATABASE shop").state, "42P06");
    session.run("DROP TABLE mine");
    assert_eq!(session.run("SELECT n FROM mine"), ["2"]);
    assert_eq!(session.run("CREATE TEMPORARY TABLE shop.scratch AS SELECT 3 AS n; SELECT n FROM shop.scratch"), ["3"]);
}

fn only_the_wanted_partitions_are_fetched() {
    let (server, hive) = attached(&[]);
    hive.state().add_table("default.t", "s string, i int, d date", &[]);
    for number in 1..=4 {
        let name = format!("s={number}/i={number}/d=2024-02-0{number}");
        hive.state().add_partition("default.t", &name);
        write(server.home(), &format!("default/t/{name}/000000_0"), &number.to_string());
    }
    let mut session = server.connect();
    hive.state().add_table("default.texts", "s string, u string", &[]);
    for name in ["s=a/u=b", "s=a/u=c"] {
        hive.state().add_partition("default.texts", name);
        write(server.home(), &format!("default/texts/{name}/000000_0"), "5");
    }
    // The mock refuses filters other than equalities, so that those are then applied to the names.
    for (source, rows, requests) in [
        ("texts WHERE s = 'a' AND u IN ('b', 'x')", "5", "fetch 2"),
        ("t WHERE s = '1' AND n > 0", "1", "names under 1; fetch 1"),
        ("t WHERE s IN ('1', '3') AND i > 1", "3", "names under 1; names under 3; fetch 1"),
        ("t WHERE i = 2L AND d = '2024-02-02'", "2", r#"(i = 2 and d = "2024-02-02")"#),
        ("t WHERE 3 < i", "4", "i > 3; names; fetch 1"),
        ("t WHERE s = '1' OR i = 3", "1 3", r#"(s = "1" or i = 3); names; fetch 2"#),
        ("t WHERE s >= '4' AND s < 'a'", "4", r#"(s >= "4"); names; fetch 1"#),
        ("t WHERE s = '1\" or s = \"2' OR i = 4", "4", "names; fetch 1"),
        ("t WHERE s = 1", "1", "names; fetch 1"),
        ("t WHERE day(d) = 3", "3", "names; fetch 1"),
        ("t WHERE i = 1 OR n = 2", "1 2", "names; fetch 4"),
    ] {
        hive.state().calls.clear();
        assert_eq!(session.run(&format!("SELECT n FROM {source} ORDER BY n")).join(" "), rows);
        let describe = |(method, arguments): &(String, Value)| match method.as_str() {
            "get_partition_names" => Some("names".to_owned()),
            "get_partition_names_ps" => Some(format!("names under {}", arguments.field(3).texts().join("/"))),
            "get_partitions_by_names" => Some(format!("fetch {}", arguments.field(3).items().len())),
            "get_partitions_by_filter" => Some(arguments.field(3).text().to_owned()),
            _ => None,
        };
        assert_eq!(hive.state().calls.iter().filter_map(describe).join("; "), requests, "{source}");
    }
}

fn grants_hold_across_a_restart_and_not_for_a_new_table_of_the_name() {
    let (mut server, hive) = attached(&[]);
    hive.state().add_table("shop.sales", "", &[]);
    hive.state().add_view("shop.peek", "SELECT n FROM default.secret");
    write(server.home(), "shop/sales/000000_0", "1");
    let mut admin = server.connect();
    admin.run("CREATE TABLE secret AS SELECT 7 AS n; CREATE USER boss PASSWORD 'b'; CREATE USER alice PASSWORD 'a'");
    let mut alice = server.connect_as("alice:a").unwrap();
    // In the metastore an alice owns all of them.
    assert_eq!(alice.error("SELECT * FROM shop.sales").state, "42501");
    assert_eq!(alice.run("SHOW TABLES IN shop"), [""; 0]);
    assert_eq!(alice.run("SELECT count(*) FROM pg_class WHERE relname = 'sales'"), ["0"]);
    admin.run("GRANT SELECT ON TABLE shop.sales TO alice; GRANT SELECT ON TABLE shop.peek TO alice");
    assert_eq!(alice.error("SELECT * FROM shop.peek").state, "42501");
    assert_eq!(alice.run("SHOW GRANT").len(), 2);
    let oid = "SELECT oid FROM pg_class WHERE relname = 'sales'";
    let first = alice.run(oid);

    assert!(skep().args(["backup", "copy"]).current_dir(server.home()).output().unwrap().status.success());
    let mut from_backup = skep();
    from_backup.args(["sql", "--warehouse", "copy", "--metastore", &hive.url, "-e", "SHOW GRANT ON TABLE shop.sales"]);
    assert!(from_backup.current_dir(server.home()).output().unwrap().stdout.starts_with(b"shop\tsales\talice"));

    server.restart();
    let mut alice = server.connect_as("alice:a").unwrap();
    assert_eq!((alice.run("SELECT * FROM shop.sales"), alice.run(oid)), (vec!["1".to_owned()], first));
    hive.state().add_table("shop.sales", "", &[]);
    assert_eq!(alice.error("SELECT * FROM shop.sales").state, "42501");
}

fn a_table_that_cannot_be_read_is_listed_and_refused() {
    let (server, hive) = attached(&[]);
    let elsewhere = tempfile::tempdir().unwrap();
    let outside = format!("file:{}", write(elsewhere.path(), "000000_0", "1").parent().unwrap().display());
    let mut state = hive.state();
    state.add_table("shop.hbase", "", &[("storage_handler", "org.example.Handler")]);
    *state.add_table("shop.odd", "", &[]).field_mut(7).field_mut(1) = columns("n geometry");
    *state.add_table("shop.ftp", "", &[]).field_mut(7).field_mut(2) = "ftp://127.0.0.1/t".into();
    *state.add_table("shop.outside", "", &[]).field_mut(7).field_mut(2) = (&outside).into();
    state.add_table("shop.strays", "p string", &[]);
    *state.add_partition("shop.strays", "p=a").field_mut(6).field_mut(2) = (&outside).into();
    drop(state);
    let mut session = server.connect();
    assert_eq!(session.run("SHOW TABLES IN shop"), ["ftp", "hbase", "odd", "outside", "strays"]);
    for (table, state, cause) in [
        ("hbase", "0A000", "org.example.Handler"),
        ("odd", "0A000", "geometry"),
        ("ftp", "0A000", "ftp://"),
        ("outside", "42501", "permission denied for path"),
        ("strays", "42501", "permission denied for path"),
    ] {
        let error = session.error(&format!("SELECT count(*) FROM shop.{table}"));
        assert!(error.state == state && error.message.contains(cause), "{error}");
    }
}

fn a_metastore_that_is_down_or_slow_fails_only_what_needs_it() {
    let (mut server, hive) = attached(&QUICK_TIMEOUT);
    hive.state().add_table("shop.sales", "", &[]);
    server.connect().run("CREATE TABLE mine AS SELECT 1 AS n");
    for (fault, state, cause) in [
        (Fault::HangUp, "08006", "closed"),
        (Fault::Refuse, "38000", "not today"),
        (Fault::Stall, "08006", "within 2 s"),
    ] {
        hive.state().faults.insert("*", fault);
        server.restart();
        let mut session = server.connect();
        assert_eq!(session.run("INSERT OVERWRITE TABLE mine VALUES (2); SELECT n FROM mine"), ["2"]);
        let error = session.error("SELECT * FROM shop.sales");
        assert!(error.state == state && error.message.contains(cause) && error.message.contains(&hive.url), "{error}");
        assert_eq!(session.error("SHOW TABLES").state, state);
    }
    let mut session = server.connect();
    let schemas = session.ask("SELECT nspname FROM pg_namespace WHERE nspname IN ('default', 'shop')", b"");
    assert!(schemas.rows == [["default"]] && schemas.notices[0].message.contains("some schemas are missing"));
    session.run("SET statement_timeout = 200");
    assert_eq!(session.error("SELECT * FROM shop.sales").state, "57014");
    hive.state().faults.clear();
    assert_eq!(session.run("RESET statement_timeout; SELECT count(*) FROM shop.sales"), ["0"]);
}

fn a_script_fails_over_to_the_next_server_of_a_site_file() {
    let home = tempfile::tempdir().unwrap();
    let (broken, hive) = (MockMetastore::start(home.path()), MockMetastore::start(&home.path().join("hive")));
    broken.state().faults.insert("*", Fault::HangUp);
    hive.state().add_table("default.t", "", &[]);
    write(home.path(), "default/t/000000_0", "5");
    let setting = format!("<name>hive.metastore.uris</name><value>{}, {}</value>", broken.url, hive.url);
    fs::write(
        home.path().join("hive-site.xml"),
        format!("<configuration><property>{setting}</property></configuration>"),
    )
    .unwrap();
    let sql = |metastore| {
        skep().args(["sql", "--metastore", metastore, "-e", "SELECT n FROM t"]).current_dir(&home).output().unwrap()
    };
    assert_eq!(sql("hive-site.xml").stdout, b"5\n");
    assert!(String::from_utf8(sql("localhost:9083").stderr).unwrap().contains("invalid metastore"));
}

fn an_answer_that_is_no_message_or_too_large_is_refused() {
    let opening = b"\x80\x01\x00\x02\0\0\0\x07set_ugi\0\0\0\x01";
    let deep = [&opening[..], &b"\x0c\0\0".repeat(100)].concat();
    let wide = [&opening[..], b"\x0f\0\0\x02\x00\x50\0\0", &vec![0; 5 << 20]].concat();
    for (answer, cause) in [(b"HTTP/1.1 400".to_vec(), "binary protocol"), (deep, "nests too deeply"), (wide, "values")]
    {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Server::start_with(&["--metastore", &format!("thrift://{}", listener.local_addr().unwrap())]);
        let asking = server.connect().start("SHOW DATABASES");
        let (mut client, _) = listener.accept().unwrap();
        let _ = std::io::Write::write_all(&mut client, &answer);
        let error = asking.join().unwrap().error.unwrap();
        assert!(error.state == "08006" && error.message.contains(cause), "{error}");
    }
}

/// Write `i` adds the row `i`.
pub(super) fn write_deltas(home: &Path, table: &str) {
    for id in 1..=12 {
        write(home, &format!("{table}/delta_{id:07}_{id:07}_0000/000000_0"), &id.to_string());
    }
}

fn a_transactional_table_is_read_under_a_lock_and_by_its_write_ids() {
    let (server, hive) = attached(&QUICK_TIMEOUT);
    *hive.state().add_table("shop.log", "", &INSERT_ONLY).field_mut(12) = "MANAGED_TABLE".into();
    write_deltas(server.home(), "shop/log");
    hive.state().write_ids = WriteIds { mark: 11, invalid: (2..=10).map(|id| (id, id != 3)).collect() };
    let mut session = server.connect();
    let query = "SELECT a.n FROM shop.log a JOIN shop.log b ON a.n = b.n ORDER BY a.n";
    assert_eq!(session.run(query), ["1", "11"]);
    eventually(|| hive.state().held.is_empty());
    let steps =
        ["open_txns", "lock", "get_open_txns", "get_valid_write_ids", "add_write_ids_to_min_history", "commit_txn"];
    assert_eq!(hive.state().take_methods()[1..], steps);
    hive.state().write_ids.invalid.retain(|(id, _)| *id != 3);
    assert_eq!(session.run(query), ["1", "3", "11"]);
    hive.state().is_hive_2 = true;
    assert_eq!(session.run(query), ["1", "3", "11"]);

    hive.state().is_locked = true;
    assert_eq!(session.error(query).state, "55P03");
    eventually(|| hive.state().held.is_empty());
    hive.state().is_locked = false;
    assert_eq!(session.error("INSERT INTO shop.log VALUES (1)").state, "0A000");
}

fn the_transaction_lasts_as_long_as_the_query_reads() {
    let (server, hive) = attached(&QUICK_TIMEOUT);
    hive.state().add_table("shop.log", "", &INSERT_ONLY);
    write(server.home(), "shop/log/delta_0000001_0000001/000000_0", &"1\n".repeat(500_000));
    hive.state().write_ids.mark = 1;
    let mut session = server.connect();
    session.run("BEGIN; DECLARE c CURSOR FOR SELECT n FROM shop.log; FETCH 1 FROM c");
    eventually(|| hive.state().arguments_of("heartbeat").is_some());
    let state = hive.state();
    assert_eq!(state.arguments_of("heartbeat").unwrap().field(1).field(2), &Value::I64(*state.held.first().unwrap()));
    drop(state);
    session.run("CLOSE c");
    eventually(|| hive.state().held.is_empty());
}

fn the_result_cache_and_the_workers_follow_the_metastore() {
    for flags in [&[][..], &ON_WORKERS] {
        let (server, hive) = attached(flags);
        hive.state().add_table("shop.log", "p string", &INSERT_ONLY);
        hive.state().add_partition("shop.log", "p=a");
        hive.state().write_ids.mark = 2;
        write_deltas(server.home(), "shop/log/p=a");
        write_deltas(server.home(), "shop/log/p=b");
        let (mut session, sum) = (server.connect(), "SELECT sum(n) FROM shop.log");
        let mut check = |rows: &str| {
            let was_cached = "SELECT cached FROM sys.queries WHERE state = 'finished' ORDER BY id DESC LIMIT 1";
            let is_cached = |_| {
                assert_eq!(session.run(sum), [rows]);
                session.run(was_cached) == ["true"]
            };
            assert!((0..500).any(is_cached), "the result was never cached");
        };
        check("3");
        hive.state().write_ids.mark = 3;
        check("6");
        hive.state().add_partition("shop.log", "p=b");
        check("12");
        eventually(|| hive.state().held.is_empty());
    }
}

scenarios![
    each_statement_sees_the_definitions_as_they_are,
    a_materialized_view_follows_the_partitions_that_another_program_adds,
    databases_of_one_name_are_one_and_the_warehouse_comes_first,
    only_the_wanted_partitions_are_fetched,
    grants_hold_across_a_restart_and_not_for_a_new_table_of_the_name,
    a_table_that_cannot_be_read_is_listed_and_refused,
    a_metastore_that_is_down_or_slow_fails_only_what_needs_it,
    a_script_fails_over_to_the_next_server_of_a_site_file,
    an_answer_that_is_no_message_or_too_large_is_refused,
    a_transactional_table_is_read_under_a_lock_and_by_its_write_ids,
    the_transaction_lasts_as_long_as_the_query_reads,
    the_result_cache_and_the_workers_follow_the_metastore,
];
