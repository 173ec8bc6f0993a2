//! No plan that replaces a running one changes an answer: random queries under estimates that are wrong on purpose.

use rand::prelude::*;

use super::tables::Table;
use super::{check, seeds};
use crate::server::{Server, Session};

const STRATEGIES: &[&str] =
    &["RESET", "RESET; SET hive.auto.convert.join.noconditionaltask=false", "SET hive.optimize.skewjoin=true"];

/// Settings under which even a small statement is planned again, and is likely to need it.
pub fn wrong_estimates(rng: &mut StdRng) -> String {
    let (factor, seed) = ([30, 1000, 100_000].choose(rng).unwrap(), rng.random::<u32>());
    format!(
        "SET skep.query.reexecution.min.rows=0; SET skep.debug.estimate.factor={factor}; \
         SET skep.debug.estimate.seed={seed}"
    )
}

/// It has columns k, s and v. Only one of a query's may have a hot key, or their join would be huge.
fn relation(rng: &mut StdRng, table: &str) -> String {
    let bound = rng.random_range(0..100);
    match rng.random_range(0..8) {
        0 => "shared".into(),
        1 => format!("(SELECT * FROM shared WHERE v < {bound})"),
        2 => format!("(SELECT k, max(s) s, count(*) v FROM {table} GROUP BY k)"),
        3 => format!("(SELECT k, min(s) s, sum(v) v FROM {table} GROUP BY k HAVING sum(v) > {bound})"),
        4 => format!("(SELECT k, s, v FROM {table} WHERE k <> 7 AND v % 7 = 1 UNION ALL SELECT * FROM shared)"),
        5 => format!("(SELECT * FROM {table} WHERE k <> 7 ORDER BY v, k, s LIMIT {bound})"),
        _ => format!("(SELECT * FROM {table} WHERE k <> 7 AND v >= {bound})"),
    }
}

fn random_query(rng: &mut StdRng, tables: [&str; 2]) -> String {
    let [a, b] = tables;
    let (mut from, mut visible) = (format!("{} t0", tables.choose(rng).unwrap()), vec![0]);
    for number in 1..rng.random_range(3..6) {
        let kinds = ["", "", "", "", "LEFT", "LEFT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI"];
        let (kind, partner) = (*kinds.choose(rng).unwrap(), *visible.choose(rng).unwrap());
        let residual = if rng.random_bool(0.3) { format!(" AND t{partner}.v <> t{number}.v") } else { String::new() };
        let table = tables.choose(rng).unwrap();
        from += &format!(" {kind} JOIN {} t{number} ON t{partner}.k = t{number}.k{residual}", relation(rng, table));
        visible.extend((!kind.starts_with("LEFT ")).then_some(number));
    }
    let [x, y] = [0; 2].map(|_| visible.choose(rng).unwrap());
    let select = match rng.random_range(0..4) {
        0 => format!("SELECT t{x}.k, t{y}.s, t0.v FROM {from}"),
        1 => format!("SELECT t{x}.v, t{y}.k FROM {from} ORDER BY 1 DESC, 2 LIMIT 20"),
        2 => format!("SELECT t{x}.s, sum(t{y}.v) FROM {from} GROUP BY t{x}.s UNION ALL SELECT s, v FROM shared"),
        _ => format!("SELECT t{x}.s, t{y}.s, count(*), sum(t0.v) FROM {from} GROUP BY ROLLUP (t{x}.s, t{y}.s)"),
    };
    format!(
        "WITH shared AS (SELECT a.k, max(a.s) s, min(b.v) v FROM {a} a JOIN {b} b ON a.k = b.k GROUP BY a.k) {select}"
    )
}

/// The plainest plan is the oracle.
fn plain_answer(session: &mut Session, sql: &str) -> Vec<String> {
    session.run("RESET; SET hive.query.reexecution.enabled=false; SET hive.cbo.enable=false");
    let mut rows = session.run(sql);
    rows.sort();
    rows
}

pub fn plans_that_change_agree_with_the_order_written() {
    let server = Server::start_with(&["--hiveconf", "hive.query.results.cache.enabled=false"]);
    let mut session = server.connect();
    let (mut runs, mut changed) = (0, 0);
    for seed in seeds() {
        let rng = &mut StdRng::seed_from_u64(seed);
        session.run("RESET");
        let [a, b] = Table::pair(seed, rng, &server, &mut session);
        for strategies in STRATEGIES {
            let sql = random_query(rng, [&a.name, &b.name]);
            let expected = plain_answer(&mut session, &sql);
            let settings = format!("{strategies}; {}", wrong_estimates(rng));
            // The second run starts from what the first has learned.
            for _ in 0..2 {
                check(&mut session, rng, &settings, &sql, &expected, &[&a, &b]);
            }
            session.run(&wrong_estimates(rng));
            let plan = session.run(&format!("EXPLAIN ANALYZE {sql}"));
            runs += 1;
            changed += usize::from(plan.iter().any(|line| line.contains("planned again")));
        }
    }
    assert!(changed * 5 >= runs, "only {changed} of {runs} plans changed");
}
