//! The limits on what goes to workers.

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
