//! Seeded rows through every format and codec, in one piece and in many, whole and damaged.

use std::fs;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::server::{Server, Session};

const LAZY_BINARY: &str =
    "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.lazybinary.LazyBinarySerDe' STORED AS SEQUENCEFILE";
const COLUMNAR_TEXT: &str = "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.columnar.ColumnarSerDe' STORED AS RCFILE";
const FORMATS: [&str; 8] = [
    "STORED AS TEXTFILE",
    "STORED AS SEQUENCEFILE",
    LAZY_BINARY,
    "STORED AS RCFILE",
    COLUMNAR_TEXT,
    "STORED AS ORC",
    "STORED AS PARQUET",
    "STORED AS AVRO",
];

/// Rows of every type, with NULLs at every depth. `h` is a hash of the row's number.
fn rows(count: u32) -> String {
    let time =
        "CAST(date_add(DATE '1600-01-01', pmod(h, 3000000)) AS TIMESTAMP) + INTERVAL '0 00:00:01.001' DAY TO SECOND";
    let values = [
        "h > 0",
        "CAST(h AS TINYINT)",
        "CAST(h AS SMALLINT)",
        "h * 4000000000",
        "CAST(h / 7 AS FLOAT)",
        "h / 3e9",
        "CAST(h / 1000 AS DECIMAL(12,3))",
        "CAST(concat(h, '123456789012345678.0123456789') AS DECIMAL(38,10))",
        "concat('é', repeat('x', pmod(h, 30)))",
        "CAST(h AS VARCHAR(5))",
        "CAST(pmod(h, 999) AS CHAR(4))",
        "CAST(md5(CAST(h AS STRING)) AS BINARY)",
        "date_add(DATE '0001-01-01', pmod(h, 500000) + 3000000 * pmod(id, 2))",
        time,
        "array(h, NULL, id)",
        "map('a', array(CAST(h AS STRING)), 'b', NULL)",
        "named_struct('x', if(h > 0, h, NULL), 'y', array(named_struct('z', DATE '2020-02-29')))",
    ];
    let columns: Vec<_> =
        values.iter().zip(3..).map(|(value, n)| format!("if(pmod(h, {n}) = 0, NULL, {value}) AS c{n}")).collect();
    let numbers =
        format!("SELECT pos AS id, murmur_hash(pos) AS h FROM (SELECT posexplode(split(space({}), ' '))) s", count - 1);
    format!("SELECT id, {} FROM ({numbers}) numbers", columns.join(", "))
}

fn sorted(session: &mut Session, query: &str) -> Vec<String> {
    session.run(&format!("{query} ORDER BY id"))
}

fn every_type_comes_back_from_every_format_and_codec() {
    let server = Server::start();
    let mut session = server.connect();
    let expected = sorted(&mut session, &rows(300));
    let mut check = |clauses: &str, settings: &str| {
        session.run(&format!("RESET; {settings} DROP TABLE IF EXISTS t; CREATE TABLE t {clauses} AS {}", rows(300)));
        assert_eq!(sorted(&mut session, "SELECT * FROM t"), expected, "{clauses} {settings}");
    };
    FORMATS.iter().for_each(|format| check(format, ""));
    for (codec, format) in
        ["deflate", "gzip", "bzip2", "zstd", "snappy", "lz4"].into_iter().zip(FORMATS[1..5].iter().cycle())
    {
        let settings = format!("SET hive.exec.compress.output=true; SET mapred.output.compression.codec={codec};");
        [FORMATS[0], format].iter().for_each(|format| check(format, &settings));
    }
    for codec in ["NONE", "ZLIB", "LZ4", "ZSTD"] {
        check(&format!("STORED AS ORC TBLPROPERTIES ('orc.compress'='{codec}')"), "");
    }
}

fn nanoseconds_and_unions_come_back_where_the_format_has_them() {
    let server = Server::start();
    let mut session = server.connect();
    let times = ["0001-01-01 00:00:00.000000001", "1969-12-31 23:59:59.999999999", "9999-12-31 23:59:59.1"];
    let time_rows = format!(
        "SELECT id, CAST(t AS TIMESTAMP) FROM (SELECT posexplode(array('{}')) AS (id, t)) s",
        times.join("', '")
    );
    let union_rows = "SELECT id, if(id = 2, NULL, create_union(id % 2, id, array('x'))) FROM (SELECT explode(array(0, 1, 2, 3)) AS id) s";
    for (rows, formats) in [(time_rows.as_str(), &FORMATS[..7]), (union_rows, &FORMATS[..6])] {
        for format in formats {
            session.run(&format!("DROP TABLE IF EXISTS t; CREATE TABLE t {format} AS {rows}"));
            assert_eq!(sorted(&mut session, "SELECT * FROM t"), sorted(&mut session, rows), "{format}");
        }
    }
}

/// The files are large enough to have several splits, row groups and pages.
fn splitting_and_pruning_lose_no_row() {
    let server = Server::start();
    let mut session = server.connect();
    let rows = "SELECT id, if(id % 7 = 0, NULL, id % 100) AS small, concat(id * 2654435761, '-', id * 40503) AS text
                FROM (SELECT a.pos * 1000 + b.pos AS id FROM (SELECT 1) one
                      LATERAL VIEW posexplode(split(space(149), ' ')) a LATERAL VIEW posexplode(split(space(999), ' ')) b) numbers";
    let filters = [
        "true",
        "id BETWEEN 70000 AND 70100",
        "id > 131000 AND small = 3",
        "small IS NULL AND (id < 5 OR id > 149000)",
    ];
    let summary = |session: &mut Session, source: &str| {
        filters.map(|filter| {
            session.run(&format!("SELECT count(*), sum(id), sum(small), max(text) FROM {source} WHERE {filter}"))
        })
    };
    session.run(&format!("CREATE TABLE source STORED AS SEQUENCEFILE AS {rows} ORDER BY id"));
    let expected = summary(&mut session, &format!("({rows}) t"));
    assert_eq!(summary(&mut session, "source"), expected);
    for format in ["TEXTFILE", "RCFILE", "ORC", "PARQUET"] {
        session.run(&format!(
            "DROP TABLE IF EXISTS t; CREATE TABLE t STORED AS {format} AS SELECT * FROM source ORDER BY id"
        ));
        assert_eq!(summary(&mut session, "t"), expected, "{format}");
    }
}

fn a_damaged_file_is_named_or_read_but_never_fatal() {
    let server = Server::start();
    let (mut session, mut random) = (server.connect(), StdRng::seed_from_u64(1));
    for format in FORMATS {
        session.run(&format!("DROP TABLE IF EXISTS t; CREATE TABLE t {format} AS {}", rows(20)));
        let path = server.warehouse().join("t/000000_0");
        let whole = fs::read(&path).unwrap();
        for round in 0..30 {
            let mut bytes = whole.clone();
            match round % 3 {
                0 => bytes.truncate(random.random_range(1..whole.len())),
                _ => (0..round).for_each(|_| bytes[random.random_range(0..whole.len())] = random.random()),
            }
            fs::write(&path, bytes).unwrap();
            if let Some(error) = session.ask("SELECT * FROM t", &[]).error {
                assert!(
                    error.message.contains("t/000000_0") && error.state != "XX000",
                    "{format}, round {round}: {error}"
                );
            }
        }
    }
}

fn text_as_people_save_it_reads_like_the_clean_file() {
    let server = Server::start();
    let mut session = server.connect();
    session.run("CREATE TABLE t (id INT, name STRING) ROW FORMAT DELIMITED FIELDS TERMINATED BY ','");
    let mut load = |bytes: &[u8]| {
        fs::write(server.home().join("saved.csv"), bytes).unwrap();
        session.ask("LOAD DATA LOCAL INPATH 'saved.csv' OVERWRITE INTO TABLE t; SELECT * FROM t", &[])
    };
    for saved in ["1,a\n2,b", "1,a\r\n2,b\r\n", "1,a\r2,b\r", "\u{FEFF}1,a\n2,b\n"] {
        let answer = load(saved.as_bytes());
        assert_eq!(answer.rows, [["1", "a"], ["2", "b"]], "{saved:?}");
        assert!(answer.notices.is_empty());
    }
    assert!(load(b"\xFF\xFE1\0,\0a\0\n\0").error.unwrap().message.contains("UTF-16"));
    assert!(load(b"1,a\n\n,\n").notices[0].to_string().contains("blank line"));
    assert!(load(b"1;a\n2;b\n").notices[0].to_string().contains("TERMINATED BY ';'"));
    assert!(load(b"1,caf\xE9\n").notices[0].to_string().contains("serialization.encoding"));
}

fn an_orc_stream_too_large_to_load_is_read_a_chunk_at_a_time() {
    let server = Server::start();
    let mut session = server.connect();
    let rows = "(SELECT id, concat_ws('', array(sha2(string(id), 512), sha2(string(-id), 512))) AS text
         FROM (SELECT posexplode(split(space(39999), ' ')) AS (id, x)) s) made";
    let summary = "SELECT count(*), sum(crc32(text)), sum(if(id > 35000, crc32(text), 0)) FROM";
    let wanted = session.run(&format!("{summary} {rows}"));
    for codec in ["NONE", "SNAPPY"] {
        session.run(&format!(
            "CREATE TABLE {codec}_orc STORED AS ORC TBLPROPERTIES ('orc.compress'='{codec}') AS SELECT * FROM {rows}"
        ));
        assert_eq!(session.run(&format!("{summary} {codec}_orc")), wanted, "{codec}");
        let last = session.run(&format!("SELECT sum(crc32(text)) FROM {codec}_orc WHERE id > 35000"));
        assert!(wanted[0].ends_with(&last[0]), "{codec}");
    }
}

scenarios![
    an_orc_stream_too_large_to_load_is_read_a_chunk_at_a_time,
    every_type_comes_back_from_every_format_and_codec,
    nanoseconds_and_unions_come_back_where_the_format_has_them,
    splitting_and_pruning_lose_no_row,
    a_damaged_file_is_named_or_read_but_never_fatal,
    text_as_people_save_it_reads_like_the_clean_file,
];
