//! Statements as long and as deep as programs write them.

use itertools::Itertools;
use skep_syntax::MAX_DEPTH;

use crate::server::{Server, Session};

fn numbers(server: &Server) -> Session {
    let mut session = server.connect();
    session.run("CREATE TABLE t AS VALUES (1 n), (2), (3)");
    session
}

fn list(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).join(separator)
}

fn wrapped(depth: usize, before: &str, core: &str, after: &str) -> String {
    format!("{}{core}{}", before.repeat(depth), after.repeat(depth))
}

fn long_lists_and_chains_run() {
    let server = Server::start();
    let mut session = numbers(&server);
    let mut count = |from: String| session.run(&format!("SELECT count(*) FROM {from}"));
    assert_eq!(count(format!("t WHERE n IN ({})", list(20_000, ", ", |n| (2 * n).to_string()))), ["1"]);
    assert_eq!(count(format!("t WHERE {}", list(2_000, " OR ", |n| format!("n + 1 = {n}")))), ["3"]);
    assert_eq!(count(format!("t WHERE {}", list(2_000, " AND ", |n| format!("n <> {}", n + 3)))), ["2"]);
    assert_eq!(count(format!("({}) u", list(300, " UNION ALL ", |n| format!("SELECT n + {n} FROM t")))), ["900"]);
    assert_eq!(count(format!("(VALUES {}) v", list(50_000, ", ", |n| format!("({n}, 'row')")))), ["50000"]);
    let branches = list(2_000, " ", |n| format!("WHEN n = {n} THEN {}", n * 2));
    assert_eq!(count(format!("t WHERE CASE {branches} END = 4")), ["1"]);
}

fn a_table_may_have_thousands_of_columns() {
    let server = Server::start();
    let mut session = server.connect();
    session.run(&format!("CREATE TABLE wide ({})", list(2_000, ", ", |n| format!("c{n} INT"))));
    session.run(&format!("INSERT INTO wide VALUES ({})", list(2_000, ", ", |n| n.to_string())));
    assert_eq!(session.run("SELECT DISTINCT * FROM (SELECT * FROM wide) w"), [list(2_000, " | ", |n| n.to_string())]);
}

fn the_deepest_statements_run() {
    let server = Server::start();
    let mut session = numbers(&server);
    let depth = MAX_DEPTH - 10;
    let mut sum = |value: String, from: &str| session.run(&format!("SELECT sum({value}) FROM {from}"));
    assert_eq!(sum(wrapped(depth, "(", "n", ")"), "t"), ["6"]);
    assert_eq!(sum(wrapped(depth, "abs(", "n", ")"), "t"), ["6"]);
    assert_eq!(sum(wrapped(depth, "", "n", " + n"), "t"), [(6 * (depth + 1)).to_string()]);
    assert_eq!(sum("n".to_owned(), &wrapped(depth / 5, "(SELECT n + 0 AS n FROM ", "t", ") s")), ["6"]);
}

fn deeper_statements_are_refused() {
    let server = Server::start();
    let mut session = numbers(&server);
    let depth = 5 * MAX_DEPTH;
    let ctes = list(600, ", ", |n| format!("c{} AS (SELECT * FROM c{n})", n + 1));
    let statements = [
        format!("SELECT {}", wrapped(depth, "(", "1", ")")),
        format!("SELECT {}", wrapped(depth, "NOT ", "true", "")),
        format!("SELECT {}", wrapped(depth, "", "1", " + 1")),
        format!("SELECT {}", wrapped(depth, "", "a", "[0].b")),
        format!("SELECT 1 FROM {}", wrapped(depth, "(SELECT 1 FROM ", "t", ") s")),
        format!("SELECT 1 FROM {}", wrapped(depth, "", "t", " JOIN t")),
        format!("SELECT CAST(NULL AS {})", wrapped(depth, "array<", "int", ">")),
        format!("SELECT {}", list(1_001, ", ", |n| format!("(SELECT {n})"))),
        format!("WITH c0 AS (SELECT 1), {ctes} SELECT * FROM c600"),
        wrapped(depth, "EXPLAIN ", "SELECT 1", ""),
    ];
    for statement in statements {
        assert_eq!(session.error(&statement).state, "54001", "{}", &statement[..40]);
    }
    session.run("CREATE TEMPORARY MACRO twice(x INT) x + x");
    assert_eq!(session.error(&format!("SELECT {} FROM t", wrapped(60, "twice(", "n", ")"))).state, "54001");
}

scenarios![
    long_lists_and_chains_run,
    a_table_may_have_thousands_of_columns,
    the_deepest_statements_run,
    deeper_statements_are_refused,
];
