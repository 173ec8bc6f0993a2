//! A query whose estimates prove wrong is planned again while it runs, and its next run knows better.

use serde_json::Value;

use crate::server::{Server, Session};

/// It keeps every row, and is expected to keep one in 81.
const ALL_FACTS: &str = "f.v % 2 < 2 AND f.v % 3 < 3 AND f.v % 5 < 5 AND f.v % 7 < 7";

/// It keeps ten rows, and is expected to keep a third.
const FEW_DIMS: &str = "d.n % 100000 < 10";

/// `facts` has 60,000 rows, `dims` one for each of their 6,000 keys, and `tags` one for each of their 300 tags.
fn with_tables() -> (Server, Session) {
    let settings = ["hive.query.results.cache.enabled=false", "skep.query.reexecution.min.rows=1000"];
    let server = Server::start_with(&["--hiveconf", settings[0], "--hiveconf", settings[1]]);
    let mut session = server.connect();
    session.run(
        "CREATE VIEW numbers AS SELECT n FROM (SELECT posexplode(split(space(59999), ' ')) AS (n, blank)) exploded;
         CREATE TABLE facts STORED AS PARQUET AS SELECT n % 6000 AS k, n % 300 AS tag, n AS v FROM numbers;
         CREATE TABLE dims STORED AS PARQUET AS SELECT n AS k, n % 10 AS v, n FROM numbers WHERE n < 6000;
         CREATE TABLE tags STORED AS PARQUET AS SELECT n AS tag, n FROM numbers WHERE n < 300",
    );
    (server, session)
}

fn plan(session: &mut Session, explain: &str, sql: &str) -> Value {
    serde_json::from_str(&session.run(&format!("{explain} FORMATTED {sql}"))[0]).unwrap()
}

fn steps(plan: &Value) -> Vec<&Value> {
    [plan].into_iter().chain(plan["children"].as_array().unwrap().iter().flat_map(steps)).collect()
}

fn scans<'a>(plan: &'a Value, table: &str) -> Vec<&'a Value> {
    steps(plan).into_iter().filter(|step| step["table"] == table).collect()
}

fn changes(plan: &Value) -> String {
    plan["planned_again"].as_array().into_iter().flatten().map(|change| change.as_str().unwrap()).collect()
}

fn underestimated_join() -> String {
    format!("SELECT count(*), sum(d.v) FROM facts f JOIN dims d ON f.k = d.k WHERE {ALL_FACTS}")
}

fn a_side_that_is_too_large_is_streamed_instead() {
    let (_server, mut session) = with_tables();
    let ran = plan(&mut session, "EXPLAIN ANALYZE", &underestimated_join());
    assert!(changes(&ran).starts_with("f had given "), "{ran:#}");
    assert!(changes(&ran).ends_with("rows, not 741. So d is held instead of f"), "{ran:#}");
    assert_eq!(scans(&ran, "facts")[0]["rows"], 60_000);
}

fn a_table_that_belies_its_statistics_has_the_others_measured() {
    let (_server, mut session) = with_tables();
    session.run("SET skep.debug.estimate.factor=0.001");
    let sql = "SELECT count(*) FROM facts f JOIN dims d ON f.k = d.k WHERE d.n = 5";
    let ran = plan(&mut session, "EXPLAIN ANALYZE", sql);
    assert_eq!(changes(&ran), "", "{ran:#}");
    assert_eq!(scans(&plan(&mut session, "EXPLAIN", sql), "facts")[0]["estimated_rows"], 60_000);
}

fn a_side_that_is_small_is_kept_and_joined_first() {
    let (_server, mut session) = with_tables();
    let sql = format!(
        "SELECT count(*) FROM facts f JOIN dims d ON f.k = d.k JOIN tags t ON f.tag = t.tag
         WHERE {FEW_DIMS} AND t.n < 30"
    );
    let ran = plan(&mut session, "EXPLAIN ANALYZE", &sql);
    assert!(
        changes(&ran).starts_with("d gave 10 rows, not 2000. So the joins take a new order, in which f meets d"),
        "{ran:#}"
    );
    let dims = scans(&ran, "dims");
    assert_eq!((dims.len(), &dims[0]["kept"], &dims[0]["rows"]), (1, &true.into(), &10.into()));
    assert_eq!(session.run(&sql), ["100"]);
}

fn a_shared_query_is_not_computed_again() {
    let (_server, mut session) = with_tables();
    let sql = format!(
        "WITH totals AS (SELECT k, sum(v) AS v, min(v) AS n FROM facts GROUP BY k)
         SELECT count(*) FROM totals f JOIN totals d ON f.k = d.k WHERE {ALL_FACTS} AND {FEW_DIMS}"
    );
    let ran = plan(&mut session, "EXPLAIN ANALYZE", &sql);
    assert!(changes(&ran).contains("is held instead of"), "{ran:#}");
    let facts = scans(&ran, "facts");
    assert_eq!((facts.len(), &facts[0]["rows"]), (1, &60_000.into()), "{ran:#}");
    assert_eq!(session.run(&sql), ["10"]);
}

fn a_shuffle_that_ends_small_is_held() {
    let (_server, mut session) = with_tables();
    session.run("SET mapreduce.job.reduces=3");
    let groups = "SELECT v AS k, max(k) AS n FROM facts GROUP BY v HAVING max(v) % 100000 < 10";
    let sql = format!("SELECT count(*) FROM ({groups}) g FULL JOIN dims d ON g.k = d.k");
    let ran = plan(&mut session, "EXPLAIN ANALYZE", &sql);
    assert!(changes(&ran).contains("gave 10 rows") && changes(&ran).ends_with("facts is held instead of d"), "{ran:#}");
    assert_eq!(session.run(&sql), ["6000"]);
}

fn the_next_run_knows_the_rows_of_a_shared_window() {
    let (_server, mut session) = with_tables();
    let sql = format!(
        "WITH ranks AS (SELECT k, rank() OVER (PARTITION BY k ORDER BY v) AS r FROM facts f WHERE {ALL_FACTS})
         SELECT count(*) FROM ranks a JOIN ranks b ON a.k = b.k AND a.r = b.r + 1"
    );
    assert_eq!(session.run(&sql), ["54000"]);
    let next = plan(&mut session, "EXPLAIN", &sql);
    let spools = steps(&next).into_iter().filter(|step| step["operator"] == "Spool");
    assert_eq!(spools.map(|spool| &spool["estimated_rows"]).collect::<Vec<_>>(), [60_000, 60_000]);
}

fn a_small_statement_that_grows_gets_all_threads() {
    let (_server, mut session) = with_tables();
    session.run("SET skep.query.reexecution.min.rows=1100000");
    let many =
        "(SELECT k, copy FROM dims LATERAL VIEW posexplode(split(space(249), ' ')) e AS copy, blank WHERE k % 3 < 3)";
    let sql = format!("SELECT count(*) FROM facts f JOIN {many} m ON f.v = m.k + 6000 * m.copy");
    let ran = plan(&mut session, "EXPLAIN ANALYZE", &sql);
    let threads = std::thread::available_parallelism().unwrap().get();
    assert!(changes(&ran).contains("f is held instead of dims"), "{}", changes(&ran));
    assert_eq!(changes(&ran).contains(&format!("have {threads} partitions")), threads > 1, "{ran:#}");
}

fn the_next_run_knows_until_its_table_changes_much() {
    let (_server, mut session) = with_tables();
    let sql = underestimated_join();
    let expected = |session: &mut Session| scans(&plan(session, "EXPLAIN", &sql), "facts")[0]["estimated_rows"].clone();
    assert_eq!(expected(&mut session), 741);
    assert_eq!(session.run(&sql), ["60000 | 270000"]);
    assert_eq!(expected(&mut session), 60_000);
    assert_eq!(changes(&plan(&mut session, "EXPLAIN ANALYZE", &sql)), "");
    session.run("INSERT INTO facts VALUES (1, 1, 1)");
    assert_eq!(expected(&mut session), 60_000);
    session.run("INSERT INTO facts SELECT * FROM facts");
    assert_eq!(expected(&mut session), 1482);
}

fn a_write_that_is_planned_again_has_each_row_once() {
    let (_server, mut session) = with_tables();
    let join = format!("SELECT f.v FROM facts f JOIN dims d ON f.k = d.k WHERE {ALL_FACTS}");
    session.run(&format!(
        "CREATE TABLE a (v INT); CREATE TABLE b (v INT);
         FROM (SELECT tag AS v FROM tags UNION ALL {join}) s INSERT INTO a SELECT v INSERT INTO b SELECT v WHERE v < 5"
    ));
    assert_eq!(session.run("SELECT count(*) FROM a UNION ALL SELECT count(*) FROM b ORDER BY 1"), ["10", "60300"]);
}

fn fields_that_are_read_again_are_reported_once() {
    let (_server, mut session) = with_tables();
    session.run(
        "CREATE TABLE dirty AS SELECT k, if(v < 3, 'none', cast(v AS STRING)) AS v FROM facts;
         SET hive.metastore.disallow.incompatible.col.type.changes=false; ALTER TABLE dirty CHANGE v v INT",
    );
    let mut warnings = |setting: &str| {
        let answer = session.ask(&format!("SET {setting}; {}", underestimated_join().replace("facts", "dirty")), b"");
        answer.notices.into_iter().map(|notice| notice.message).collect::<Vec<_>>()
    };
    let of_one_plan = warnings("hive.query.reexecution.enabled=false");
    assert_eq!(of_one_plan.len(), 1);
    assert_eq!(warnings("hive.query.reexecution.enabled=true"), of_one_plan);
}

fn the_first_plan_stays_if_it_is_asked_for_or_may_not_run_twice() {
    let (_server, mut session) = with_tables();
    let sql = underestimated_join();
    let volatile = sql.replace("sum(d.v)", "sum(rand(1))");
    let hinted = sql.replace("SELECT", "SELECT /*+ MAPJOIN(f) */");
    let cases = [
        ("RESET", &volatile),
        ("RESET", &hinted),
        ("SET hive.query.reexecution.enabled=false", &sql),
        ("RESET; SET skep.query.reexecution.min.rows=1000000", &sql),
    ];
    for (settings, sql) in cases {
        session.run(settings);
        for _ in 0..2 {
            let ran = plan(&mut session, "EXPLAIN ANALYZE", sql);
            assert_eq!((changes(&ran), &scans(&ran, "facts")[0]["estimated_rows"]), (String::new(), &741.into()));
        }
    }
}

fn no_user_learns_the_counts_of_another_or_of_hidden_rows() {
    let (server, mut session) = with_tables();
    let sql = underestimated_join();
    session.run(&format!(
        "CREATE VIEW hiding AS {}; CREATE USER queen PASSWORD 'jelly'",
        sql.replace("count(*), sum(d.v)", "d.v")
    ));
    let mut queen = server.connect_as("queen:jelly").unwrap();
    queen.run("CREATE USER drone PASSWORD 'nectar'; GRANT SELECT ON TABLE hiding TO drone");
    let mut drone = server.connect_as("drone:nectar").unwrap();
    let shown = drone.run("EXPLAIN ANALYZE SELECT count(*) FROM hiding").join("\n");
    assert!(!shown.contains("planned again") && !shown.contains("expected"), "{shown}");

    queen.run(&format!("GRANT SELECT ON TABLE facts TO drone; GRANT SELECT ON TABLE dims TO drone; {sql}"));
    assert_eq!(scans(&plan(&mut queen, "EXPLAIN", &sql), "facts")[0]["estimated_rows"], 60_000);
    assert_eq!(scans(&plan(&mut drone, "EXPLAIN", &sql), "facts")[0]["estimated_rows"], 741);
}

scenarios![
    a_side_that_is_too_large_is_streamed_instead,
    a_table_that_belies_its_statistics_has_the_others_measured,
    a_side_that_is_small_is_kept_and_joined_first,
    a_shared_query_is_not_computed_again,
    a_shuffle_that_ends_small_is_held,
    the_next_run_knows_the_rows_of_a_shared_window,
    a_small_statement_that_grows_gets_all_threads,
    the_next_run_knows_until_its_table_changes_much,
    a_write_that_is_planned_again_has_each_row_once,
    fields_that_are_read_again_are_reported_once,
    the_first_plan_stays_if_it_is_asked_for_or_may_not_run_twice,
    no_user_learns_the_counts_of_another_or_of_hidden_rows,
];
