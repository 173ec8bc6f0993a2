//! `sys.advice` proposes what would help repeated queries, as SQL that runs, and only to those who may know of it.

use itertools::Itertools;

use super::advice::{ALL_ADVICE, numbers};
use crate::http;
use crate::server::{Server, Session};

const BY_SHOP: &str = "SELECT shop, sum(cents) FROM sales WHERE day >= '2020-01-05' GROUP BY shop ORDER BY shop";

/// `sales` has 30,000 rows, of 10 shops on 31 days, in no order.
fn tables() -> String {
    format!(
        "CREATE TABLE sales STORED AS PARQUET AS SELECT n AS id, n % 10 AS shop, date_add('2020-01-01', n % 31) AS day,
            n % 977 AS cents FROM {};
         CREATE TABLE shops AS SELECT n AS id, concat('town', n % 3) AS town FROM {}",
        numbers(30_000),
        numbers(10)
    )
}

fn start(flags: &[&str]) -> Server {
    let all = ["skep.advice.min.ms=0", "skep.advice.min.share=0", "hive.query.results.cache.enabled=false"];
    Server::start_with(&all.into_iter().flat_map(|it| ["--hiveconf", it]).chain(flags.iter().copied()).collect_vec())
}

fn with(setup: &str) -> (Server, Session) {
    let server = start(&[]);
    let mut session = server.connect();
    session.run(setup);
    (server, session)
}

fn twice(session: &mut Session, query: &str) -> Vec<String> {
    session.run(query);
    session.run(query)
}

fn proposed(session: &mut Session, kind: &str) -> Vec<String> {
    session.run(&format!("SELECT sql FROM sys.advice WHERE kind = '{kind}'"))
}

/// Runs the one proposal of a kind, which must have these words and then be gone. No answer may change.
#[track_caller]
fn follow(session: &mut Session, kind: &str, queries: &[&str], words: &[&str], in_plans: &str) {
    let answers = queries.iter().map(|query| twice(session, query)).collect_vec();
    let sql = proposed(session, kind);
    assert!(sql.len() == 1 && words.iter().all(|word| sql[0].contains(word)), "{sql:#?}");
    session.run(&sql[0]);
    for (query, answer) in queries.iter().zip(answers) {
        let plan = session.run(&format!("EXPLAIN {query}")).join("\n");
        assert!(plan.contains(in_plans), "{plan}\n{}", sql[0]);
        assert_eq!(twice(session, query), answer);
    }
    assert_eq!(proposed(session, kind), [""; 0]);
}

fn one_view_serves_queries_with_other_filters_aliases_and_calls() {
    let (_server, mut session) = with(&tables());
    let queries = [
        BY_SHOP,
        "SELECT s.shop, avg(s.cents) FROM sales s WHERE s.day = '2020-01-09' GROUP BY s.shop ORDER BY 1",
        "SELECT count(DISTINCT shop), max(cents) FROM sales WHERE shop <> 3",
    ];
    let words = ["CREATE MATERIALIZED VIEW default.sales_by_day_shop ", "GROUP BY sales.day, sales.shop"];
    follow(&mut session, "materialized view", &queries, &words, "Scan: sales_by_day_shop");
}

fn a_view_of_a_join_gets_a_name_that_is_free() {
    let (_server, mut session) = with(&format!("{}; CREATE TABLE sales_by_town (n INT)", tables()));
    let queries = [
        "SELECT town, count(*) FROM sales JOIN shops ON shop = shops.id GROUP BY town ORDER BY town",
        "SELECT min(cents) FROM shops a, sales b WHERE a.id = b.shop AND town = 'town1'",
    ];
    follow(&mut session, "materialized view", &queries, &[], "Scan: sales_by_town_2");
}

fn computed_keys_are_sized_by_their_own_values() {
    let (_server, mut session) = with(&tables());
    let query = "SELECT id % 4, month(day), sum(cents) FROM sales GROUP BY id % 4, month(day) ORDER BY 1";
    follow(&mut session, "materialized view", &[query], &["month(sales.day) AS month_day"], "Scan: sales_by_id_day");
}

fn a_filter_on_a_column_of_many_values_is_built_in() {
    let (_server, mut session) = with(&tables());
    let query = "SELECT shop, count(*) FROM sales WHERE id > 50 AND day < '2020-01-20' GROUP BY shop ORDER BY 1";
    let words = ["WHERE sales.id > 50\nGROUP BY sales.day, sales.shop"];
    follow(&mut session, "materialized view", &[query], &words, "Scan: sales_by_");
}

fn names_and_strings_are_quoted_for_any_session() {
    for setting in ["standard_conforming_strings=off", "standard_conforming_strings=on"] {
        let (_server, mut session) = with(&format!(
            "CREATE DATABASE `order`;
             CREATE TABLE `order`.`select` STORED AS PARQUET AS SELECT n % 5 AS `a b`, n AS `from` FROM {}",
            numbers(30_000)
        ));
        session.run(&format!("SET {setting}"));
        let call = r"max(concat(E'it''s \\n ${x};', `from`))";
        let query = format!("SELECT `a b`, {call} FROM `order`.`select` GROUP BY `a b` ORDER BY 1");
        follow(&mut session, "materialized view", &[&query], &["`order`.select_by_a_b"], "Scan: select_by_a_b");
    }
}

fn a_reader_in_the_postgres_dialect_gets_a_view_in_hiveql() {
    let (server, mut session) = with(&tables());
    let query = "SELECT shop, max(cents / 2) FROM sales GROUP BY shop ORDER BY 1";
    let (answer, mut reader) = (twice(&mut session, query), server.connect());
    reader.run("SET skep.dialect=postgres");
    let sql = proposed(&mut reader, "materialized view");
    reader.run(&sql[0]);
    assert_eq!(reader.run("SELECT 7 / 2"), ["3"]);
    assert!(session.run(&format!("EXPLAIN {query}")).join("\n").contains("Scan: sales_by_shop"), "{sql:?}");
    assert_eq!(session.run(query), answer);
}

fn no_view_is_proposed_that_would_not_help() {
    let (_server, mut session) = with(&format!(
        "{}; CREATE TEMPORARY TABLE brief AS SELECT * FROM sales; CREATE TABLE gone AS SELECT * FROM sales;
         CREATE MATERIALIZED VIEW idle DISABLE REWRITE AS SELECT shop, min(id) AS first FROM sales GROUP BY shop",
        tables()
    ));
    session.run(BY_SHOP);
    for query in [
        "SELECT id DIV 2, sum(cents) FROM sales GROUP BY id DIV 2 LIMIT 1",
        "SELECT cents, day, max(id) FROM sales GROUP BY cents, day LIMIT 1",
        "SELECT percentile(cents, 0.5) FROM sales GROUP BY shop",
        "SELECT sum(cents * rand()) FROM sales GROUP BY shop",
        "SELECT town, count(*) FROM sales LEFT JOIN shops ON shop = shops.id GROUP BY town",
        "SELECT sum(id) FROM sales TABLESAMPLE (50 PERCENT) GROUP BY shop",
        "SELECT sum(id) FROM brief GROUP BY shop",
        "SELECT sum(id) FROM gone GROUP BY shop",
        "SELECT min(id) FROM sales GROUP BY shop",
    ] {
        twice(&mut session, query);
    }
    session.run("DROP TABLE gone");
    assert_eq!(proposed(&mut session, "materialized view"), [""; 0]);
    session.run(BY_SHOP);
    assert_eq!(session.run("SELECT tables, queries FROM sys.advice WHERE kind LIKE 'mat%'"), ["default.sales | 2"]);
    session.run("SET skep.advice.min.ms=3600000");
    assert_eq!(session.run("SELECT * FROM sys.advice"), [""; 0]);
    session.run(&format!("{ALL_ADVICE}; ALTER TABLE sales CHANGE cents pence INT"));
    assert_eq!(proposed(&mut session, "materialized view"), [""; 0]);
}

fn proposals_are_ranked_by_the_time_that_they_save() {
    let (_server, mut session) = with(&tables());
    twice(&mut session, BY_SHOP);
    twice(
        &mut session,
        "SELECT town, max(sha2(string(cents), 512)) FROM sales, shops WHERE shop = shops.id GROUP BY town",
    );
    twice(&mut session, "SELECT * FROM sales WHERE cents = 5");
    let saved = session.run("SELECT saves_seconds FROM sys.advice ORDER BY rank");
    assert!(saved.len() == 3 && saved.iter().map(|it| -it.parse::<f64>().unwrap()).is_sorted(), "{saved:?}");
    assert_eq!(session.run("DESCRIBE sys.advice")[..2], ["rank | bigint | ", "kind | string | "]);
}

fn buckets_for_a_join() {
    let create = |name| format!("CREATE TABLE {name} STORED AS PARQUET AS SELECT n AS k FROM {}", numbers(100_000));
    let (_server, mut session) = with(&format!("{}; {}; SET hive.auto.convert.join=false", create("a"), create("b")));
    let words = ["ALTER TABLE default.a CLUSTERED BY (k) SORTED BY (k) INTO 16 BUCKETS", "default.b COMPACT"];
    follow(&mut session, "buckets", &["SELECT count(*) FROM a JOIN b ON a.k = b.k"], &words, "Sort Merge Bucket Join:");
    session.run(&format!(
        "{}; ALTER TABLE a CLUSTERED BY (k) SORTED BY (k) INTO 3 BUCKETS; ALTER TABLE a CONCATENATE",
        create("c")
    ));
    let words = ["default.c CLUSTERED BY (k) SORTED BY (k) INTO 3 BUCKETS"];
    follow(&mut session, "buckets", &["SELECT count(*) FROM a JOIN c ON a.k = c.k"], &words, "Sort Merge Bucket Join:");
}

fn buckets_for_a_window_keep_the_tables_partitions_and_rows() {
    let rows = format!("SELECT n DIV 4 AS k, n AS v, n % 2 AS p FROM {}", numbers(200_000));
    let (_server, mut session) = with(&format!("CREATE TABLE t PARTITIONED BY (p) STORED AS ORC AS {rows}"));
    let query = "SELECT count(*), sum(n * p) FROM (SELECT p, lag(v) OVER (PARTITION BY k ORDER BY v) AS n FROM t) w";
    follow(&mut session, "buckets", &[query], &["SORTED BY (k, v)"], "each partition is in one bucket of t");
}

fn a_sort_order_for_a_filter() {
    let (_server, mut session) = with(&tables());
    // The ids are in order already, and the other filter keeps most rows.
    twice(&mut session, "SELECT day FROM sales WHERE id BETWEEN 5 AND 9");
    twice(&mut session, "SELECT day FROM sales WHERE shop < 8 ORDER BY id LIMIT 1");
    assert_eq!(proposed(&mut session, "sort order"), [""; 0]);
    let query = "SELECT id FROM sales WHERE shop > 1 AND cents = 5 ORDER BY id";
    follow(&mut session, "sort order", &[query], &["SORTED BY (cents) INTO 1 BUCKETS"], "buckets: 1 of 1");
}

fn no_layout_replaces_one_or_rewrites_shared_files() {
    let (_server, mut session) = with(&format!(
        "{}; CREATE TABLE chosen CLUSTERED BY (shop) INTO 2 BUCKETS STORED AS PARQUET AS SELECT * FROM sales;
         CREATE EXTERNAL TABLE shared (id INT, cents INT) STORED AS PARQUET; INSERT INTO shared SELECT id, cents FROM sales;
         CREATE TABLE lines STORED AS TEXTFILE AS SELECT * FROM sales",
        tables()
    ));
    for table in ["chosen", "shared", "lines"] {
        twice(&mut session, &format!("SELECT id FROM {table} WHERE cents = 5"));
    }
    assert_eq!(session.run("SELECT * FROM sys.advice"), [""; 0]);
}

fn users_learn_only_of_their_own_statements_and_tables() {
    let server = start(&["--http-port", "0"]);
    let mut queen = server.connect();
    queen.run(&format!(
        "CREATE USER queen PASSWORD 'jelly'; CREATE USER drone PASSWORD 'nectar'; {};
         CREATE VIEW shown AS SELECT shop, cents FROM sales WHERE id % 7 = 3;
         GRANT SELECT ON TABLE shown TO drone; GRANT CREATE ON DATABASE default TO drone",
        tables()
    ));
    let mut drone = server.connect_as("drone:nectar").unwrap();
    let page = |login| http::get(&server, "/advice", Some(login)).1;
    let is_told = |drone: &mut Session| {
        let kinds = drone.run("SELECT kind FROM sys.advice");
        assert_eq!(page("drone:nectar").contains("sales"), !kinds.is_empty());
        kinds
    };
    twice(&mut drone, "SELECT shop, sum(cents) FROM shown WHERE cents = 5 GROUP BY shop");
    assert_eq!(is_told(&mut drone), [""; 0]);

    twice(&mut queen, BY_SHOP);
    queen.run("GRANT SELECT ON TABLE sales TO drone");
    assert!(page("queen:jelly").contains("CREATE MATERIALIZED VIEW default.sales_by_day_shop"));
    assert_eq!(is_told(&mut drone), [""; 0]);

    // Only the owner may sort the table.
    twice(&mut drone, "SELECT shop, max(id) FROM sales WHERE day = '2020-01-02' GROUP BY shop");
    assert_eq!(is_told(&mut drone), ["materialized view"]);
    assert_eq!(queen.run("SELECT queries FROM sys.advice ORDER BY kind"), ["4", "2"]);
    queen.run("REVOKE CREATE ON DATABASE default FROM drone");
    assert_eq!(is_told(&mut drone), [""; 0]);
    queen.run("GRANT CREATE ON DATABASE default TO drone; REVOKE SELECT ON TABLE sales FROM drone");
    assert_eq!(is_told(&mut drone), [""; 0]);
}

fn it_forgets_with_the_history() {
    let server = start(&["--hiveconf", "skep.history.size=0"]);
    let mut session = server.connect();
    session.run(&tables());
    twice(&mut session, BY_SHOP);
    assert_eq!(session.run("SELECT * FROM sys.advice"), [""; 0]);
}

scenarios![
    one_view_serves_queries_with_other_filters_aliases_and_calls,
    a_view_of_a_join_gets_a_name_that_is_free,
    computed_keys_are_sized_by_their_own_values,
    a_filter_on_a_column_of_many_values_is_built_in,
    names_and_strings_are_quoted_for_any_session,
    a_reader_in_the_postgres_dialect_gets_a_view_in_hiveql,
    no_view_is_proposed_that_would_not_help,
    proposals_are_ranked_by_the_time_that_they_save,
    buckets_for_a_join,
    buckets_for_a_window_keep_the_tables_partitions_and_rows,
    a_sort_order_for_a_filter,
    no_layout_replaces_one_or_rewrites_shared_files,
    users_learn_only_of_their_own_statements_and_tables,
    it_forgets_with_the_history,
];
