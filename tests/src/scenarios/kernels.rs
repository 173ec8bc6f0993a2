//! Each fast kernel against a plainer way to the same answer, on seeded random values.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::server::Server;

/// Loads the rows into a table `t`, and checks that the two sides of each pair agree on every row.
fn assert_agree(columns: &str, rows: Vec<String>, pairs: &[(&str, &str)]) {
    let server = Server::start();
    let mut session = server.connect();
    session.run(&format!("CREATE TABLE t ({columns}) STORED AS PARQUET; INSERT INTO t VALUES {}", rows.join(", ")));
    for (fast, plain) in pairs {
        let differences = session.run(&format!(
            "SELECT * FROM (SELECT *, {fast} AS fast, {plain} AS plain FROM t) s WHERE NOT (fast <=> plain)"
        ));
        assert!(differences.is_empty(), "{fast} is not {plain}: {differences:?}");
    }
}

fn like_agrees_with_a_regular_expression() {
    let mut random = StdRng::seed_from_u64(1);
    let mut word = |letters: &[char]| {
        (0..random.random_range(0..7)).map(|_| *letters.choose(&mut random).unwrap()).collect::<String>()
    };
    let rows =
        (0..600).map(|_| format!("('{}', '{}')", word(&['a', 'a', 'é']), word(&['a', 'é', '%', '%', '_']))).collect();
    let pairs = [
        ("s LIKE p", "s RLIKE concat('^', replace(replace(p, '%', '.*'), '_', '.'), '$')"),
        ("s LIKE '%a%éa%'", "s RLIKE 'a.*éa'"),
    ];
    assert_agree("s STRING, p STRING", rows, &pairs);
}

fn decimal_arithmetic_does_not_depend_on_the_width_of_its_types() {
    let mut random = StdRng::seed_from_u64(2);
    let mut number = || {
        format!("{}L * 0.01", random.random_range(-999_999_999_999i64..=999_999_999_999) >> random.random_range(0..40))
    };
    let rows = (0..300).map(|_| format!("({}, {})", number(), number())).collect();
    let pairs = [
        ("a + b", "CAST(a AS DECIMAL(38,26)) + b"),
        ("a - b", "a - CAST(b AS DECIMAL(38,20))"),
        ("a * b", "CAST(a AS DECIMAL(38,20)) * CAST(b AS DECIMAL(38,20))"),
        ("a * b * a", "a * (b * a)"),
        ("a % b", "CAST(a AS DECIMAL(38,25)) % b"),
        ("round(a / b, 2)", "round(CAST(a AS DECIMAL(38,27)) / b, 2)"),
        ("CAST(CAST(a AS STRING) AS DECIMAL(12,2))", "CAST(CAST(a AS DOUBLE) AS DECIMAL(12,2))"),
    ];
    assert_agree("a DECIMAL(12,2), b DECIMAL(12,2)", rows, &pairs);
}

fn a_sliding_frame_agrees_with_a_subquery() {
    let mut random = StdRng::seed_from_u64(3);
    let rows = (0..100).map(|key| format!("({key}, nullif({}, 0))", random.random_range(0..6))).collect();
    let queries = ["sum(v)", "min(v)", "count(DISTINCT v)", "percentile(v, 0.3)"].map(|aggregate| {
        let window = format!("{aggregate} OVER (ORDER BY k ROWS BETWEEN 3 PRECEDING AND 1 FOLLOWING)");
        (window, format!("(SELECT {aggregate} FROM t u WHERE u.k BETWEEN t.k - 3 AND t.k + 1)"))
    });
    assert_agree(
        "k INT, v INT",
        rows,
        &queries.each_ref().map(|(window, subquery)| (window.as_str(), subquery.as_str())),
    );
}

scenarios![
    like_agrees_with_a_regular_expression,
    decimal_arithmetic_does_not_depend_on_the_width_of_its_types,
    a_sliding_frame_agrees_with_a_subquery,
];
