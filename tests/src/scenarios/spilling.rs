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

fn a_recursive_union_keeps_the_rows_that_it_has_seen_on_disk() {
    let (_server, mut session) = with_facts(&[]);
    // Each round overlaps the one before by half, and the last goes back to the first.
    let reached = "WITH RECURSIVE reached (n, label) AS (
          SELECT id, concat('number ', id) FROM facts
          UNION SELECT (n + 75000) % 450000, concat('number ', (n + 75000) % 450000) FROM reached)
        SELECT count(*), sum(n) FROM reached";
    assert_eq!(spills_and_agrees(&mut session, "Recursion", reached), ["450000 | 101249775000"]);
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
}

fn every_window_function_and_frame_spills() {
    let (_server, mut session) = with_facts(&[]);
    session.run("CREATE TABLE part STORED AS PARQUET AS SELECT id FROM facts WHERE id < 40000");
    // Each is true of every row, by what is known of the ids.
    let claims = [
        "ntile(3) OVER w = if(id < 13334, 1, if(id < 26667, 2, 3))",
        "percent_rank() OVER w = id / 39999 AND cume_dist() OVER w = (id + 1) / 40000",
        "lag(id, 20000, -1) OVER w = if(id < 20000, -1, id - 20000) AND lead(id, 70000) OVER w IS NULL",
        "lead(if(id % 10000 = 0, id, NULL), 1, -1) IGNORE NULLS OVER w = if(id < 30000, id - id % 10000 + 10000, -1)",
        "first_value(id) OVER w = 0 AND last_value(id) OVER (w ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) = 39999",
        "last_value(if(id % 15000 = 0, id, NULL), true) OVER w = id - id % 15000",
        "count(*) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) = id",
        "min(id) OVER (w ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING) <=> nullif(id + 1, 40000)",
        "count(*) OVER (w RANGE BETWEEN 25000 PRECEDING AND 3 FOLLOWING) = least(id + 3, 39999) - greatest(id - 25000, 0) + 1",
        "count(*) OVER (ORDER BY id DIV 20000) = if(id < 20000, 20000, 40000)",
        "count(DISTINCT id % 977) OVER () = 977 AND count(DISTINCT id % 12000) OVER w = least(id + 1, 12000)",
        "count(DISTINCT id % 9000) OVER (w ROWS 9999 PRECEDING) = least(id + 1, 9000)",
        "percentile(id, 0.25) OVER () = 9999.75",
        "percentile(id, 0.5) OVER (ORDER BY id DIV 20000) = if(id < 20000, 9999.5, 19999.5)",
    ];
    for claim in claims {
        let sql =
            format!("SELECT count(*) FROM (SELECT {claim} AS holds FROM part WINDOW w AS (ORDER BY id)) t WHERE holds");
        assert_eq!(spills_and_agrees(&mut session, "Window", &sql), ["40000"], "{claim}");
    }
}

fn the_state_of_one_group_spills() {
    let (_server, mut session) = with_facts(&[]);
    let medians = "percentile(id, array(0, 0.5, 1)), percentile_disc(0.25) WITHIN GROUP (ORDER BY id DESC)";
    let sql = format!("SELECT {medians} FROM facts");
    assert_eq!(spills_and_agrees(&mut session, "Group By", &sql), ["[0.0,74999.5,149999.0] | 112499.0"]);
    for sql in [
        format!("SELECT k, count(*), {medians} FROM facts GROUP BY k ORDER BY k"),
        "SELECT count(DISTINCT k % 2), percentile(id, 0.3) FROM facts".into(),
        "SELECT ngrams(array(string(id % 60001)), 1, 3) FROM facts".into(),
        "SELECT n, hash(sort_array(l)) FROM (SELECT id % 5000 AS n, collect_list(s) AS l FROM facts GROUP BY 1) t ORDER BY n".into(),
    ] {
        spills_and_agrees(&mut session, "Group By", &sql);
    }
}

/// The table is larger than the server's memory, and so is each of its batches of the usual number of rows.
fn wide_rows_pass_through_every_operator_within_the_memory() {
    let server = Server::start_with(&["--memory-limit", "128MB"]);
    let mut session = server.connect();
    session.run(
        "CREATE TABLE wide STORED AS ORC AS SELECT n, repeat(md5(string(n)), 640) AS s
         FROM (SELECT posexplode(split(space(8191), ' ')) AS (n, blank)) exploded;
         CREATE TABLE copy STORED AS PARQUET AS SELECT * FROM wide",
    );
    for (sql, expected) in [
        ("SELECT count(*) FROM (SELECT DISTINCT s FROM wide) t", "8192"),
        ("SELECT length(s) FROM (SELECT s FROM copy ORDER BY s LIMIT 8000, 1) t", "20480"),
        ("SELECT sum(size(l)) FROM (SELECT collect_list(s) AS l FROM copy GROUP BY n % 256) t", "8192"),
        ("SELECT count(*) FROM (SELECT s, lag(s, 4000) OVER (ORDER BY n) AS l FROM copy) t WHERE l <> s", "4192"),
        ("SELECT sum(size(l) + n - n) FROM copy JOIN (SELECT collect_list(n) AS l FROM copy) all_numbers", "67108864"),
    ] {
        assert_eq!(session.run(sql), [expected], "{sql}");
    }
    assert!(server.peak_megabytes() < 160, "{} MB", server.peak_megabytes());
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
    every_window_function_and_frame_spills,
    a_recursive_union_keeps_the_rows_that_it_has_seen_on_disk,
    the_state_of_one_group_spills,
    wide_rows_pass_through_every_operator_within_the_memory,
    a_merge_join_holds_a_hot_key_on_disk,
    a_spool_keeps_rows_on_disk_for_its_later_reader,
    spill_files_have_a_quota_and_go_with_their_query,
];
