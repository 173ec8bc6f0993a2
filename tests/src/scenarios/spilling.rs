//! Sorts, windows, merges and spools give the same rows with little memory as with much, and clean up after themselves.

use serde_json::Value;

use crate::server::{Server, Session};

/// `facts` has 150,000 rows in no order, four in five of them with key 7.
fn with_facts(flags: &[&str]) -> (Server, Session) {
    let server = Server::start_with(flags);
    let mut session = server.connect();
    session.run(
        "SET hive.query.results.cache.enabled=false;
         CREATE TABLE facts STORED AS PARQUET AS
         SELECT n * 7919 % 150000 AS id, if(n % 5 > 0, 7, nullif(n % 40, 5)) AS k, concat('a rather long text ', n % 977) AS s
         FROM (SELECT posexplode(split(space(149999), ' ')) AS (n, blank)) exploded",
    );
    (server, session)
}

fn spilled_by(plan: &Value, operator: &str) -> u64 {
    let own = plan["spilled_bytes"].as_u64().filter(|_| plan["operator"] == operator).unwrap_or(0);
    own + plan["children"].as_array().unwrap().iter().map(|child| spilled_by(child, operator)).sum::<u64>()
}

/// Gives the rows, which must not depend on the memory.
fn spills_and_agrees(session: &mut Session, operator: &str, sql: &str) -> Vec<String> {
    session.run("SET skep.query.memory.limit=1GB");
    let with_room = session.run(sql);
    session.run("SET skep.query.memory.limit=64KB");
    assert!(session.run(sql) == with_room, "{sql}");
    let plan = serde_json::from_str(&session.run(&format!("EXPLAIN ANALYZE FORMATTED {sql}"))[0]).unwrap();
    assert_ne!(spilled_by(&plan, operator), 0, "{plan:#}");
    with_room
}

/// The open files that have lost their names.
fn spill_files(server: &Server) -> usize {
    let open = std::fs::read_dir(format!("/proc/{}/fd", server.process_id())).unwrap();
    let targets = open.filter_map(|entry| std::fs::read_link(entry.ok()?.path()).ok());
    targets.filter(|target| target.to_string_lossy().contains(".skep/spill")).count()
}

fn a_sort_merges_runs_from_disk_and_keeps_ties_in_order() {
    let (_server, mut session) = with_facts(&[]);
    let stored = session.run("SELECT s, id FROM facts WHERE id < 40000");
    let mut expected = stored.clone();
    expected.sort_by(|left, right| right.split(" | ").next().cmp(&left.split(" | ").next()));
    assert!(
        spills_and_agrees(&mut session, "Sort", "SELECT s, id FROM facts WHERE id < 40000 ORDER BY s DESC") == expected
    );
}

fn a_window_partition_that_does_not_fit_is_read_back_in_batches() {
    let (_server, mut session) = with_facts(&[]);
    spills_and_agrees(
        &mut session,
        "Window",
        "SELECT sum(hash(id, a, b, c, d, e, f, g, h)) FROM (
           SELECT id, row_number() OVER w AS a, sum(id) OVER (w ROWS UNBOUNDED PRECEDING) AS b, lag(s, 3) OVER w AS c,
             min(id % 101) OVER (w ROWS BETWEEN 5 PRECEDING AND 2 FOLLOWING) AS d, count(*) OVER (PARTITION BY k) AS e,
             rank() OVER v AS f, dense_rank() OVER v AS g, sum(id) OVER v AS h
           FROM facts WINDOW w AS (PARTITION BY k ORDER BY id), v AS (PARTITION BY k ORDER BY s)) windowed",
    );
    let error =
        session.error("SELECT max(tile) FROM (SELECT ntile(4) OVER (ORDER BY id) AS tile FROM facts) t").to_string();
    assert!(error.contains("53200") && error.contains("Window"), "{error}");
}

fn a_merge_join_holds_a_hot_key_on_disk() {
    let (_server, mut session) = with_facts(&[]);
    session.run(
        "CREATE TABLE many (k INT, id INT) CLUSTERED BY (k) SORTED BY (k) INTO 2 BUCKETS STORED AS PARQUET;
         CREATE TABLE few LIKE many;
         INSERT INTO many SELECT k, id FROM facts;
         INSERT INTO few VALUES (NULL, 1), (3, 1), (7, -1), (7, 100), (10, 70000), (11, 1);
         SET hive.auto.convert.join=false",
    );
    for kind in ["INNER", "FULL OUTER"] {
        let sql = format!(
            "SELECT /*+ STREAMTABLE(f) */ count(*), count(f.id), count(m.id), sum(m.id)
             FROM few f {kind} JOIN many m ON f.k = m.k AND m.id < f.id"
        );
        spills_and_agrees(&mut session, "Sort Merge Bucket Join", &sql);
    }
}

fn a_spool_keeps_rows_on_disk_for_its_later_reader() {
    let (_server, mut session) = with_facts(&[]);
    let sql = "WITH grouped AS (SELECT id, max(s) AS s FROM facts GROUP BY id)
               SELECT count(*), max(s) FROM grouped WHERE id > (SELECT avg(id) FROM grouped)";
    assert_eq!(spills_and_agrees(&mut session, "Spool", sql), ["75000 | a rather long text 99"]);
}

fn spill_files_have_a_quota_and_go_with_their_query() {
    let (server, mut session) = with_facts(&["--spill-limit", "16MB"]);
    session.run("SET skep.query.memory.limit=64KB");
    let error = session.error("SELECT repeat(s, 10) AS text FROM facts ORDER BY text").to_string();
    assert!(error.contains("53100") && error.contains("Sort") && error.contains("--spill-limit"), "{error}");
    // Each of these needs most of the quota, so none would fit if an earlier one still held its share.
    for _ in 0..2 {
        assert!(session.run("SELECT id, s FROM facts ORDER BY id LIMIT 149999, 1")[0].starts_with("149999 | "));
    }
    assert_eq!(spill_files(&server), 0);
    assert_eq!(std::fs::read_dir(server.warehouse().join(".skep/spill")).unwrap().count(), 0);
}

scenarios![
    a_sort_merges_runs_from_disk_and_keeps_ties_in_order,
    a_window_partition_that_does_not_fit_is_read_back_in_batches,
    a_merge_join_holds_a_hot_key_on_disk,
    a_spool_keeps_rows_on_disk_for_its_later_reader,
    spill_files_have_a_quota_and_go_with_their_query,
];
