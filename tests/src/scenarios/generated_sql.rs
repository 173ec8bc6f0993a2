//! Statements as long and as deep as programs write them.

use itertools::Itertools;
use skep_syntax::MAX_DEPTH;

use crate::server::{Server, Session};

pub fn numbers(server: &Server) -> Session {
    let mut session = server.connect();
    session.run("CREATE TABLE t AS VALUES (1 n), (2), (3)");
    session
}

pub fn list(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).join(separator)
}

pub fn wrapped(depth: usize, before: &str, core: &str, after: &str) -> String {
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

fn chains_in_parentheses_run() {
    let server = Server::start();
    let mut session = numbers(&server);
    let conditions = "(".repeat(1_000) + "n = 0" + &list(1_000, "", |n| format!(" OR n = {})", n + 2));
    assert_eq!(session.run(&format!("SELECT count(*) FROM t WHERE {conditions}")), ["2"]);
    let branches = "(".repeat(300) + "SELECT 0" + &list(300, "", |n| format!(" UNION ALL SELECT {n})"));
    assert_eq!(session.run(&format!("SELECT count(*) FROM ({branches}) u")), ["301"]);
}

fn long_pipelines_run() {
    let server = Server::start();
    let mut session = numbers(&server);
    let views = list(200, " ", |n| format!("LATERAL VIEW explode(array(n)) v{n}"));
    assert_eq!(session.run(&format!("SELECT count(*) FROM t {views}")), ["3"]);
    let joins = list(150, " ", |n| format!("JOIN t t{} ON t{0}.n = t{n}.n", n + 1));
    assert_eq!(session.run(&format!("SELECT count(*) FROM t t0 {joins}")), ["3"]);
}

fn long_inserts_run() {
    let server = Server::start();
    let mut session = server.connect();
    session.run("CREATE TABLE t (n INT, id STRING)");
    session.run(&format!("INSERT INTO t VALUES {}", list(10_000, ", ", |n| format!("({n}, uuid())"))));
    assert_eq!(session.run("SELECT count(DISTINCT id), max(n) FROM t"), ["10000 | 9999"]);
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

scenarios![
    long_lists_and_chains_run,
    a_table_may_have_thousands_of_columns,
    the_deepest_statements_run,
    chains_in_parentheses_run,
    long_pipelines_run,
    long_inserts_run,
];
