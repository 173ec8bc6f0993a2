//! The limits on statements, plans, tables and types.

use skep_common::MAX_TYPE_DEPTH;
use skep_syntax::MAX_DEPTH;

use super::{Capped, assert_refused};
use crate::scenarios::generated_sql::{list, numbers, wrapped};

/// CTEs that each select `items` from the one before.
fn chain(length: usize, items: &str) -> String {
    let links = list(length, ", ", |n| format!("c{} AS (SELECT {items} FROM c{n})", n + 1));
    format!("WITH c0 AS (SELECT n FROM t), {links} SELECT * FROM c{length}")
}

pub fn deep_statements_are_refused() {
    let server = Capped::start();
    let mut session = numbers(&server);
    let depth = 5 * MAX_DEPTH;
    let statements = [
        format!("SELECT {}", wrapped(depth, "(", "1", ")")),
        format!("SELECT {}", wrapped(depth, "NOT ", "true", "")),
        format!("SELECT {}", wrapped(depth, "", "1", " + 1")),
        format!("SELECT {}", wrapped(depth, "", "a", "[0].b")),
        format!("SELECT 1 FROM {}", wrapped(depth, "(SELECT 1 FROM ", "t", ") s")),
        format!("SELECT 1 FROM {}", wrapped(depth, "", "t", " JOIN t")),
        wrapped(depth, "", "SELECT 1", " EXCEPT SELECT 1"),
        wrapped(depth, "EXPLAIN ", "SELECT 1", ""),
    ];
    statements.iter().for_each(|statement| assert_refused(&mut session, statement, "2000 levels deep"));
    assert_refused(&mut session, &chain(1_000, "*"), "3000 levels");
}

pub fn views_and_macros_count_as_if_written_out() {
    let server = Capped::start();
    let mut session = numbers(&server);
    let deep = |inner: &str| wrapped(390, "(SELECT n FROM ", inner, ") s");
    session.run(&format!("CREATE VIEW deep AS SELECT n FROM {}", deep("t")));
    assert_refused(&mut session, &format!("SELECT n FROM {}", deep("deep")), "3000 levels");
    session.run(&format!("CREATE VIEW wide AS {}", list(110, " UNION ALL ", |_| "SELECT n FROM t".into())));
    assert_refused(
        &mut session,
        &list(110, " UNION ALL ", |_| "SELECT n FROM wide".into()),
        "10000 mentions of tables",
    );
    session.run(&format!("CREATE TEMPORARY MACRO far(x INT) {}", wrapped(1_600, "abs(", "x", ")")));
    assert_refused(&mut session, &format!("SELECT {} FROM t", wrapped(1_600, "abs(", "far(n)", ")")), "3000 levels");
    session.run("CREATE TEMPORARY MACRO twice(x INT) x + x");
    assert_refused(&mut session, &format!("SELECT {} FROM t", wrapped(60, "twice(", "n", ")")), "macros have made");
    assert_refused(&mut session, &format!("SELECT {} FROM t", wrapped(60, "nullif(", "n", ", 1)")), "too large");
}

pub fn large_statements_are_refused() {
    let server = Capped::start();
    let mut session = numbers(&server);
    let mut refuse = |statement: String, limit| assert_refused(&mut session, &statement, limit);
    refuse(format!("SELECT '{}'", "x".repeat(32 << 20)), "32 MiB");
    refuse(format!("SELECT {}", list(1_001, ", ", |n| format!("(SELECT {n})"))), "1000 subqueries");
    refuse(
        format!("SELECT {} FROM t", list(1_001, ", ", |n| format!("rank() OVER (ORDER BY n + {n})"))),
        "and windows",
    );
    refuse(format!("SELECT 1 FROM t {}", list(1_001, " ", |n| format!("JOIN t t{n}"))), "1000 joins");
    refuse(list(20_001, " UNION ALL ", |_| "SELECT 1".into()), "20000 SELECTs");
    refuse(format!("SELECT {}", list(20_001, ", ", |_| "1".into())), "20000 columns");
    refuse(format!("CREATE TABLE wide ({})", list(20_001, ", ", |n| format!("c{n} INT"))), "20000 columns");
    refuse(format!("SELECT 1 FROM t GROUP BY CUBE ({})", list(13, ", ", |n| format!("n + {n}"))), "12 keys");
    refuse(format!("SELECT 1 FROM t GROUP BY ROLLUP ({})", list(65, ", ", |n| format!("n + {n}"))), "64");
    refuse("CREATE TABLE b (n INT) CLUSTERED BY (n) INTO 100001 BUCKETS".into(), "100000");
    session.run(&format!("CREATE TEMPORARY MACRO many(x INT) hash({})", list(1_000, ", ", |_| "x".into())));
    assert_refused(
        &mut session,
        &format!("SELECT {} FROM t", list(501, ", ", |_| "many(n)".into())),
        "500000 operators",
    );
}

pub fn variables_cannot_grow_without_end() {
    let server = Capped::start();
    let mut session = server.connect();
    session.run("SET hive.variable.substitute=false");
    session.run("SET hivevar:deep=x${deep}");
    session.run("SET hivevar:wide=${wide}${wide}${wide}${wide}");
    session.run("SET hive.variable.substitute=true");
    assert_refused(&mut session, "SELECT '${deep}'", "40 levels");
    assert_refused(&mut session, "SELECT '${wide}'", "16 MB");
}

pub fn the_deepest_type_survives_a_restart_and_a_deeper_one_is_refused() {
    let mut server = Capped::start();
    let mut session = numbers(&server);
    let ty = |depth| wrapped(depth, "struct<a:", "decimal(5,2)", ">");
    let value = |depth| wrapped(depth, "named_struct('a', ", "n", ")");
    session.run(&format!("CREATE TABLE deep (s {}) PARTITIONED BY (p INT) STORED AS ORC", ty(MAX_TYPE_DEPTH)));
    session.run(&format!("INSERT INTO deep SELECT {}, 1 FROM t WHERE n = 1", value(MAX_TYPE_DEPTH)));
    assert_refused(&mut session, &format!("CREATE TABLE deeper (s {})", ty(MAX_TYPE_DEPTH + 1)), "40 levels");
    assert_refused(
        &mut session,
        &format!("CREATE VIEW v AS SELECT {} s FROM t", value(MAX_TYPE_DEPTH + 1)),
        "40 levels",
    );
    let schema =
        (0..=MAX_TYPE_DEPTH).fold("\"int\"".to_owned(), |items, _| format!(r#"{{"type":"array","items":{items}}}"#));
    let schema = format!(r#"{{"type":"record","name":"r","fields":[{{"name":"a","type":{schema}}}]}}"#);
    let create = format!("CREATE TABLE avro STORED AS AVRO TBLPROPERTIES ('avro.schema.literal'='{schema}')");
    assert_refused(&mut session, &create, "40 levels");
    assert_refused(&mut session, &chain(30, "struct(n, n) AS n"), "50000 parts");
    server.0.restart();
    assert_eq!(server.connect().run(&format!("SELECT s{} FROM deep", ".a".repeat(MAX_TYPE_DEPTH))), ["1.00"]);
}

pub fn a_write_has_limits_on_its_partitions_and_headers() {
    let server = Capped::start();
    let mut session = numbers(&server);
    session.run("CREATE TABLE parts (n INT) PARTITIONED BY (p STRING)");
    let many = "INSERT INTO parts SELECT n, n FROM (SELECT posexplode(split(space(1000), ' ')) AS (n, blank)) e";
    assert_refused(&mut session, many, "1000 partitions");
    assert_refused(&mut session, "INSERT INTO parts VALUES (1, repeat('x', 254))", "255 bytes");
    session.run("CREATE TABLE headed (n INT) TBLPROPERTIES ('skip.header.line.count'='10001')");
    assert_refused(&mut session, "INSERT INTO headed VALUES (1)", "10000 lines");
}
