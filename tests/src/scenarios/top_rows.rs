//! ORDER BY with a LIMIT, and a window's first ranks, which sort only the rows that may be among the first.

use itertools::Itertools;

use crate::server::{Server, Session};

/// Several batches, with NULLs, ties, NaN and both zeros. It is small enough for one thread, so ties keep their order.
const TABLE: &str = "CREATE TABLE t STORED AS ORC AS SELECT
        id, nullif(hash(string(id * 31)) % 9, 0) AS few, if(id < 29990, NULL, id % 4) AS sparse,
        array(double('NaN'), -0.0D, 0.0D, NULL, id % 100 - 50D)[id % 5] AS real,
        concat('longer than a view holds ', id * 7919 % 5003) AS text, array(id % 3, nullif(id % 7, 2)) AS list
    FROM (SELECT posexplode(split(space(29999), ' ')) AS (id, x)) s";

fn the_first_rows_are_those_of_a_whole_sort() {
    let server = Server::start();
    let mut session = server.connect();
    session.run(TABLE);
    let orders = [
        "id",
        "id DESC",
        "few",
        "few DESC NULLS FIRST, text",
        "few NULLS LAST, id DESC",
        "sparse NULLS LAST",
        "sparse DESC NULLS FIRST, few",
        "real",
        "real DESC, text DESC",
        "text",
        "list DESC",
    ];
    for order in orders {
        let query = format!("SELECT id FROM t ORDER BY {order}");
        let all = session.run(&query);
        for limit in [1, 37, 9000] {
            assert!(session.run(&format!("{query} LIMIT {limit}")) == all[..limit], "{order} LIMIT {limit}");
        }
    }
}

/// Large enough for all threads, and so for a bound. Each file has a range of ids.
fn large_table(session: &mut Session, format: &str) {
    session.run(&format!(
        "SET hive.query.results.cache.enabled=false; DROP TABLE IF EXISTS large;
         CREATE TABLE large (id INT, few INT, real DOUBLE, text STRING) PARTITIONED BY (part INT) STORED AS {format};
         INSERT INTO large SELECT id, nullif(id * 7 % 9, 0), array(double('NaN'), -0.0D, 0.0D, NULL, id % 100 - 50D)[id % 5],
             sha2(string(id), 512), id DIV 3000 * 5 % 12
         FROM (SELECT posexplode(split(space(35999), ' ')) AS (id, x)) s"
    ));
}

fn a_bound_in_the_scan_changes_no_row() {
    let server = Server::start();
    let mut session = server.connect();
    large_table(&mut session, "PARQUET");
    let sources = ["large", "large WHERE text LIKE '%abc%'", "large LEFT JOIN (SELECT 3 AS other) o ON few = other"];
    let orders =
        ["id DESC", "few, id", "few DESC NULLS FIRST, id", "real DESC, id", "real NULLS LAST, id", "part DESC, text"];
    for (source, order) in sources.into_iter().cartesian_product(orders) {
        let query = format!("SELECT id, text FROM {source} ORDER BY {order} LIMIT 7");
        assert!(
            session.run(&format!("RESET skep.optimize.limit.bound; EXPLAIN {query}")).concat().contains("bounded by")
        );
        assert_eq!(
            session.run(&query),
            session.run(&format!("SET skep.optimize.limit.bound=false; {query}")),
            "{query}"
        );
    }
}

fn most_of_the_table_is_never_read() {
    let server = Server::start();
    let mut session = server.connect();
    large_table(&mut session, "ORC");
    let [bounded, whole] = ["id", "id + 0"].map(|key| {
        let query = format!("SELECT id, text FROM large ORDER BY {key} DESC LIMIT 1");
        assert!(session.run(&query)[0].starts_with("35999 |"));
        session
            .wait_for(&format!("SELECT bytes_read FROM sys.queries WHERE text = '{query}'"))
            .parse::<usize>()
            .unwrap()
    });
    // Each thread may begin a file before the bound is known.
    let threads = std::thread::available_parallelism().unwrap().get();
    assert!(bounded * 12 <= whole * (threads + 2), "{bounded} of {whole} bytes");
}

/// Rows that cannot rank high enough are dropped early only if there are several threads.
fn a_window_gives_its_first_ranks_whatever_is_dropped_early() {
    let server = Server::start();
    let mut session = server.connect();
    session.run(
        "CREATE TABLE many STORED AS PARQUET AS SELECT id, nullif(id * 7919 % 1009, 5) AS owner, id DIV 5000 AS day,
             concat('a start that fills the whole prefix ', id % 1013) AS long, md5(string(id)) AS text
         FROM (SELECT posexplode(split(space(199999), ' ')) AS (id, x)) s",
    );
    for (call, order) in [("row_number", "id DESC"), ("rank", "day DESC"), ("rank", "long"), ("row_number", "text")] {
        let ranked = format!("SELECT id, {call}() OVER (PARTITION BY owner ORDER BY {order}) AS place FROM many");
        let [early, late] = ["place", "place + 0"].map(|place| {
            session.run(&format!("SELECT count(*), sum(id * place) FROM ({ranked}) r WHERE {place} <= 3"))
        });
        assert_eq!(early, late, "{call} by {order}");
    }
}

fn first_rows_that_do_not_fit_in_memory_are_sorted_on_disk() {
    let server = Server::start_with(&["--memory-limit", "128MiB"]);
    let mut session = server.connect();
    session.run(
        "CREATE TABLE wide STORED AS PARQUET AS SELECT id * 7919 % 12000 AS id, repeat(md5(string(id)), 300) AS text
         FROM (SELECT posexplode(split(space(11999), ' ')) AS (id, x)) s",
    );
    let query =
        "SELECT min(id), max(id), count(*), sum(length(text)) FROM (SELECT * FROM wide ORDER BY id DESC LIMIT 9000) s";
    assert_eq!(session.run(query), ["3000 | 11999 | 9000 | 86400000"]);
    let plan = session.run(&format!("EXPLAIN ANALYZE {query}")).join("\n");
    assert!(plan.contains("keeping the first") && plan.contains("spilled"), "{plan}");
}

scenarios![
    first_rows_that_do_not_fit_in_memory_are_sorted_on_disk,
    the_first_rows_are_those_of_a_whole_sort,
    a_bound_in_the_scan_changes_no_row,
    most_of_the_table_is_never_read,
    a_window_gives_its_first_ranks_whatever_is_dropped_early,
];
