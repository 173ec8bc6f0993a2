//! The limits on what goes to workers.

use std::fs;

use super::{Capped, assert_refused};
use crate::scenarios::generated_sql::{list, numbers};
use crate::server::ON_WORKERS;

pub fn large_constants_stay_on_the_server_or_are_refused() {
    let server = Capped::with(&ON_WORKERS, 4096);
    let mut session = numbers(&server);
    let rows =
        |count: usize| format!("(VALUES (1 n, space(30000000) s){})", ", (1, space(30000000))".repeat(count - 1));
    let joined = |rows: String| format!("SELECT sum(length(v.s || t.n)) FROM t JOIN {rows} v ON t.n = v.n");
    assert!(session.run(&format!("EXPLAIN {}", joined(rows(3)))).concat().contains("too many constant rows"));
    session.run("SET hive.auto.convert.join=false");
    let stage = joined(format!("({})", list(5, " UNION ALL ", |_| format!("SELECT * FROM {} r", rows(2)))));
    assert_refused(&mut session, &stage, "too large to send");
}

pub fn very_many_files_are_read_by_the_server_alone() {
    let server = Capped::with(&ON_WORKERS, 1024);
    let mut session = server.connect();
    session.run("CREATE TABLE t (n INT)");
    let path = |number: usize| server.warehouse().join(format!("t/{number}"));
    // Links are quick to make, but one file can have only so many.
    for number in 0..=400_000 {
        match number % 10_000 {
            0 => fs::write(path(number), "1\n").unwrap(),
            since => fs::hard_link(path(number - since), path(number)).unwrap(),
        }
    }
    assert!(session.run("EXPLAIN SELECT sum(n) FROM t").concat().contains("more than 400000 files"));
}
