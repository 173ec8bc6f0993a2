//! What a script cannot show of Hive's ACID tables: side files, many deletes, buckets, and folders that change.

use std::fs;
use std::path::PathBuf;

use crate::server::{ON_WORKERS, Server, Session};

const FIRST_BUCKET: i32 = 1 << 29;

/// The table `t (id, name)`, and a plain table through which its files are made.
struct Acid {
    server: Server,
    session: Session,
}

impl Acid {
    fn new(flags: &[&str], layout: &str) -> Self {
        let server = Server::start_with(&[&["--allow-path", "."], flags].concat());
        let mut session = server.connect();
        session.run(&format!(
            "CREATE TABLE events (operation INT, originalTransaction BIGINT, bucket INT, rowId BIGINT,
               currentTransaction BIGINT, `row` STRUCT<id: INT, name: STRING>) STORED AS ORC;
             CREATE EXTERNAL TABLE t (id INT, name STRING) {layout} STORED AS ORC LOCATION '{}' TBLPROPERTIES (
               'transactional'='true', 'transactional_properties'='default', 'hive.txn.valid.writeids'='all')",
            server.home().join("t").display()
        ));
        Self { server, session }
    }

    /// `numbers` is a query that gives the column `n`.
    fn events(&mut self, columns: &str, numbers: &str) -> Vec<u8> {
        self.session
            .run(&format!("INSERT OVERWRITE TABLE events SELECT {columns} FROM ({numbers}) numbers ORDER BY 4"));
        let files = self.session.run("SELECT DISTINCT input__file__name FROM events");
        assert_eq!(files.len(), 1);
        fs::read(self.server.warehouse().join("events").join(files[0].rsplit('/').next().unwrap())).unwrap()
    }

    fn inserts(&mut self, write: i64, writer: i32, numbers: &str) -> Vec<u8> {
        let bucket = FIRST_BUCKET | writer << 16;
        self.events(
            &format!("0, {write}, {bucket}, n, {write}, named_struct('id', int(n), 'name', string(n))"),
            numbers,
        )
    }

    /// Of rows of write 1.
    fn deletes(&mut self, write: i64, writer: i32, numbers: &str) -> Vec<u8> {
        self.events(&format!("2, 1, {}, n, {write}, NULL", FIRST_BUCKET | writer << 16), numbers)
    }

    fn put(&self, name: &str, contents: &[u8]) -> PathBuf {
        let path = self.server.home().join("t").join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, contents)).unwrap();
        path
    }
}

fn up_to(count: usize) -> String {
    format!("SELECT n FROM (SELECT posexplode(split(space({}), ' ')) AS (n, blank)) exploded", count - 1)
}

fn a_streamed_file_is_read_as_far_as_its_side_file_says() {
    let mut acid = Acid::new(&[], "");
    let flushed = acid.inserts(1, 0, &up_to(3));
    let length = (flushed.len() as u64).to_be_bytes();
    acid.put("delta_1_5/bucket_00000", &[&flushed[..], b"half of a stripe"].concat());
    for (lengths, rows) in [(&[][..], "0"), (&[0; 8], "0"), (&[&[0; 8], &length[..], &[7; 3]].concat(), "3")] {
        acid.put("delta_1_5/bucket_00000_flush_length", lengths);
        assert_eq!(acid.session.run("SELECT count(*) FROM t"), [rows]);
    }
    fs::remove_file(acid.put("delta_1_5/bucket_00000_flush_length", &[])).unwrap();
    assert!(acid.session.error("SELECT * FROM t").to_string().contains("delta_1_5/bucket_00000"));
}

fn deletes_hold_across_stripes_and_skipped_row_groups_and_count_against_memory() {
    let mut acid = Acid::new(&[], "");
    let rows = acid.inserts(1, 0, &up_to(500_000));
    let deletes = acid.deletes(2, 0, &format!("{} WHERE n % 3 = 0", up_to(500_000)));
    acid.put("base_1/bucket_00000", &rows);
    acid.put("delete_delta_2_2_0/bucket_00000", &deletes);
    let left = |ids: std::ops::Range<i64>| {
        let (count, sum) = ids.filter(|id| id % 3 > 0).fold((0, 0), |(count, sum), id| (count + 1, sum + id));
        [format!("{count} | {sum} | {sum}")]
    };
    let totals = "SELECT count(*), sum(id), sum(row__id.rowid) FROM t";
    assert_eq!(acid.session.run(totals), left(0..500_000));
    assert_eq!(acid.session.run(&format!("{totals} WHERE id BETWEEN 300001 AND 300100")), left(300_001..300_101));
    // Rows that are each of a write of their own take far more.
    let scattered = acid.events(&format!("2, n + 10, {FIRST_BUCKET}, n, 3, NULL"), &up_to(60_000));
    acid.session.run("SET skep.query.memory.limit=1MB");
    assert_eq!(acid.session.run("SELECT id FROM t LIMIT 1"), ["1"]);
    acid.put("delete_delta_3_3_0/bucket_00000", &scattered);
    let refusal = acid.session.error("SELECT id FROM t LIMIT 1").to_string();
    assert!(refusal.contains("out of memory in Table Scan's deletes"), "{refusal}");
}

fn the_result_cache_sees_a_new_delete() {
    let mut acid = Acid::new(&[], "");
    let rows = acid.inserts(1, 0, &up_to(4));
    acid.put("delta_1_1_0/bucket_00000", &rows);
    let was_cached = "SELECT cached FROM sys.queries WHERE state = 'finished' ORDER BY id DESC LIMIT 1";
    for (write, sum) in [(2, "6"), (3, "4"), (4, "1")] {
        let deletes = acid.deletes(write, 0, &format!("SELECT {write} AS n"));
        // A file that has only just changed is not trusted.
        let is_cached = |_| {
            assert_eq!(acid.session.run("SELECT sum(id) FROM t"), [sum]);
            acid.session.run(was_cached) == ["true"]
        };
        assert!((0..500).any(is_cached));
        acid.put(&format!("delete_delta_{write}_{write}_0/bucket_00000"), &deletes);
    }
}

fn buckets_serve_joins_here_and_on_workers() {
    for flags in [&[][..], &ON_WORKERS] {
        let mut acid = Acid::new(flags, "CLUSTERED BY (id) INTO 2 BUCKETS");
        for bucket in 0..2 {
            let own = format!("{} WHERE murmur_hash(n) & 1 = {bucket}", up_to(100));
            let files = [
                ("delta_1_1_0", acid.inserts(1, bucket, &format!("{own} AND n < 60"))),
                ("delta_2_2_0", acid.inserts(2, bucket, &format!("{own} AND n >= 60"))),
                ("delete_delta_3_3_0", acid.deletes(3, bucket, &format!("{own} AND n < 10"))),
            ];
            for (folder, contents) in files {
                acid.put(&format!("{folder}/bucket_0000{bucket}_0"), &contents);
            }
        }
        acid.session.run(&format!(
            "CREATE TABLE plain (id INT) CLUSTERED BY (id) INTO 4 BUCKETS; INSERT INTO plain {};
             SET hive.ignore.mapjoin.hint=false; SET hive.optimize.bucketmapjoin=true",
            up_to(70)
        ));
        let join = "SELECT /*+ MAPJOIN(plain) */ count(*), min(t.id), max(t.id) FROM t JOIN plain ON t.id = plain.id";
        let plan = acid.session.run(&format!("EXPLAIN {join}")).join("\n");
        assert!(plan.contains("Bucket Map Join: inner") && !plan.contains("stays local"), "{plan}");
        assert_eq!(plan.contains("on 2 workers"), !flags.is_empty(), "{plan}");
        assert_eq!(acid.session.run(join), ["60 | 10 | 69"]);
        assert_eq!(acid.session.run("SELECT name FROM t WHERE id IN (5, 65)"), ["65"]);
    }
}

fn a_materialized_view_sees_a_new_delete() {
    let mut acid = Acid::new(&[], "");
    let (inserts, deletes) = (acid.inserts(1, 0, &up_to(5)), acid.deletes(2, 0, &up_to(2)));
    acid.put("delta_1_1/bucket_00000", &inserts);
    acid.session.run("CREATE MATERIALIZED VIEW v AS SELECT sum(id) AS total FROM t");
    let uses_view = |session: &mut Session| session.run("EXPLAIN SELECT sum(id) FROM t").concat().contains("Scan: v");
    assert!(uses_view(&mut acid.session));
    acid.put("delete_delta_2_2/bucket_00000", &deletes);
    assert_eq!(acid.session.run("SELECT sum(id) FROM t"), ["9"]);
    assert_eq!(acid.session.run("ALTER MATERIALIZED VIEW v REBUILD; SELECT * FROM v"), ["9"]);
    assert!(uses_view(&mut acid.session));
}

scenarios![
    a_materialized_view_sees_a_new_delete,
    a_streamed_file_is_read_as_far_as_its_side_file_says,
    deletes_hold_across_stripes_and_skipped_row_groups_and_count_against_memory,
    the_result_cache_sees_a_new_delete,
    buckets_serve_joins_here_and_on_workers,
];
