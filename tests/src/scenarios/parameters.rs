//! What a driver sends is stored exactly, or refused.

use std::error::Error;

use pgwire::messages::PgWireBackendMessage as Backend;
use pgwire::messages::extendedquery::{Bind, Execute, Parse, Sync};
use tokio_postgres::types::private::BytesMut;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

use crate::driver::{block_on, connect};
use crate::server::{Server, Session};

const UNTYPED: u32 = 0;
const INT8: u32 = 20;
const INT4: u32 = 23;
const TEXT: u32 = 25;
const FLOAT8: u32 = 701;
const TIMESTAMP: u32 = 1114;
const NUMERIC: u32 = 1700;

/// One parameter: its declared type, its format's code and its bytes.
#[derive(Clone, Debug)]
struct Sent(u32, i16, Vec<u8>);

fn text(oid: u32, value: &str) -> Sent {
    Sent(oid, 0, value.into())
}

fn binary(oid: u32, value: impl Into<Vec<u8>>) -> Sent {
    Sent(oid, 1, value.into())
}

/// The weight, the scale and the digits in base 10,000 of a positive number.
fn numeric(weight: i16, scale: i16, digits: &[i16]) -> Sent {
    let header = [digits.len() as i16, weight, 0, scale];
    binary(NUMERIC, header.iter().chain(digits).flat_map(|word| word.to_be_bytes()).collect::<Vec<_>>())
}

/// Runs a statement once for each value, under one Sync. Gives each answer: `ok`, or a SQLSTATE.
fn batch(session: &mut Session, sql: &str, values: &[Option<Sent>]) -> Vec<String> {
    let oid = values.iter().flatten().next().unwrap().0;
    session.0.send(&Parse::new(None, sql.to_owned(), vec![oid])).unwrap();
    for value in values {
        let (format, bytes) = value.clone().map_or((0, None), |Sent(_, format, bytes)| (format, Some(bytes.into())));
        session.0.send(&Bind::new(None, None, vec![format], vec![bytes], Vec::new())).unwrap();
        session.0.send(&Execute::new(None, 0)).unwrap();
    }
    session.0.send(&Sync::new()).unwrap();
    let mut answers = Vec::new();
    loop {
        match session.0.receive().unwrap() {
            Backend::CommandComplete(_) => answers.push("ok".to_owned()),
            Backend::ErrorResponse(error) => {
                answers.extend(error.fields.into_iter().find(|it| it.0 == b'C').map(|it| it.1))
            }
            Backend::ReadyForQuery(_) => return answers,
            _ => {}
        }
    }
}

/// What a column of the type holds after the statement, or the statement's SQLSTATE.
fn stored(session: &mut Session, ty: &str, sql: &str, value: &Sent) -> String {
    session.run(&format!(
        "DROP TABLE IF EXISTS t; CREATE TABLE t (x {ty}) STORED AS PARQUET; INSERT INTO t VALUES (NULL)"
    ));
    let answers = batch(session, sql, &[Some(value.clone())]);
    let rows = session.run("SELECT x FROM t WHERE x IS NOT NULL");
    if answers == ["ok"] { rows.concat() } else { [answers, rows].concat().concat() }
}

fn a_parameter_is_kept_or_refused() {
    let server = Server::start();
    let mut session = server.connect();
    for (ty, value, expected) in [
        ("INT", text(INT8, "3000000000"), "22003"),
        ("INT", binary(INT8, 3_000_000_000i64.to_be_bytes()), "22003"),
        ("INT", binary(INT8, (-7i64).to_be_bytes()), "-7"),
        ("INT", text(UNTYPED, "3000000000"), "22003"),
        ("INT", text(FLOAT8, "2.5"), "22P02"),
        ("INT", text(FLOAT8, "2e9"), "2000000000"),
        ("INT", text(TEXT, "ten"), "22P02"),
        ("TINYINT", text(UNTYPED, "300"), "22003"),
        ("BIGINT", binary(INT8, 1.5f32.to_be_bytes()), "22P03"),
        ("VARCHAR(3)", text(UNTYPED, "abcdef"), "22001"),
        ("VARCHAR(3)", binary(TEXT, "abc "), "22001"),
        ("VARCHAR(3)", text(TEXT, "été"), "été"),
        ("CHAR(2)", text(INT4, "123"), "22001"),
        ("BOOLEAN", text(TEXT, "f"), "false"),
        ("BOOLEAN", text(TEXT, "maybe"), "22P02"),
        ("DECIMAL(4,2)", text(NUMERIC, "123.4"), "22003"),
        ("DECIMAL(4,2)", text(NUMERIC, "10.555"), "22003"),
        ("DECIMAL(4,2)", text(NUMERIC, "10.5500"), "10.55"),
        ("DECIMAL(4,2)", text(FLOAT8, "0.1"), "0.10"),
        ("DECIMAL(38,38)", text(NUMERIC, "1e-39"), "22003"),
        ("STRING", numeric(0, 3, &[12, 5000]), "12.500"),
        ("STRING", numeric(-2, 8, &[70]), "0.00000070"),
        ("STRING", numeric(2, 0, &[3]), "300000000"),
        ("STRING", numeric(0, 2, &[]), "0.00"),
        ("STRING", text(TEXT, "\u{10FE80}"), "\u{10FE80}"),
        ("FLOAT", text(FLOAT8, "0.1"), "0.1"),
        ("FLOAT", text(FLOAT8, "0.10000000149011612"), "0.1"),
        ("FLOAT", text(UNTYPED, "1234567.891"), "22003"),
        ("FLOAT", text(FLOAT8, "1e300"), "22003"),
        ("FLOAT", text(FLOAT8, "-inf"), "-Infinity"),
        ("DOUBLE", text(INT8, "9007199254740993"), "22003"),
        ("DOUBLE", text(UNTYPED, "1e-400"), "22003"),
        ("DATE", text(UNTYPED, "0044-03-15 BC"), "22007"),
        ("DATE", text(UNTYPED, "2020-01-01 junk"), "22007"),
        ("DATE", text(UNTYPED, "20-01-02"), "22007"),
        ("DATE", text(UNTYPED, "2020-01-02 +01"), "2020-01-02"),
        ("DATE", text(TIMESTAMP, "2020-01-02 03:04:05"), "22007"),
        ("TIMESTAMP", text(UNTYPED, "2020-01-02 03:04:05.1234567891"), "22007"),
        ("TIMESTAMP", text(UNTYPED, "2020-01-02T03:04:05.5+01:00"), "2020-01-02 03:04:05.5"),
        ("TIMESTAMPTZ", text(UNTYPED, "2020-06-01 12:00:00 BST"), "22007"),
        ("TIMESTAMPTZ", text(UNTYPED, "2020-06-01 12:00:00 UTC+3"), "22007"),
        ("ARRAY<STRING>", text(UNTYPED, r"{a\,b, c\ ,\NULL,NULL}"), r#"["a,b","c ","NULL",null]"#),
        ("ARRAY<VARCHAR(2)>", text(UNTYPED, "{ab,abc}"), "22001"),
        ("MAP<STRING,INT>", text(UNTYPED, r#"{"a":1.5}"#), "22P02"),
        ("STRUCT<b:BOOLEAN,c:CHAR(1)>", text(UNTYPED, r#"{"b":"f","c":"x"}"#), r#"{"b":false,"c":"x"}"#),
    ] {
        assert_eq!(stored(&mut session, ty, "INSERT INTO t VALUES ($1)", &value), expected, "{value:?} into {ty}");
    }
}

fn every_way_into_a_column_is_exact() {
    let server = Server::start();
    let mut session = server.connect();
    for sql in [
        "INSERT INTO t VALUES (NULL), ($1::INTEGER)",
        "INSERT OVERWRITE TABLE t VALUES ($1)",
        "INSERT INTO t SELECT $1",
        "INSERT INTO t SELECT * FROM (VALUES (NULL), ($1)) v",
        "WITH c AS (SELECT $1 AS n) INSERT INTO t SELECT n FROM c UNION ALL SELECT NULL FROM c",
        "UPDATE t SET x = $1",
        "UPDATE t SET x = coalesce($1, x)",
        "UPDATE t SET x = CASE WHEN x IS NULL THEN $1 ELSE x END",
        "UPDATE t SET x = $1::INTEGER + 0",
        "MERGE INTO t USING (SELECT $1 AS n) s ON t.x = s.n WHEN NOT MATCHED THEN INSERT VALUES (s.n)",
    ] {
        let outcomes = ["7", "3000000000"].map(|number| stored(&mut session, "INT", sql, &text(INT8, number)));
        assert_eq!(outcomes, ["7", "22003"], "{sql}");
    }
    let rounded = "INSERT INTO t VALUES (CAST($1 AS DECIMAL(4,2)))";
    assert_eq!(stored(&mut session, "DECIMAL(4,2)", rounded, &text(NUMERIC, "10.555")), "10.56");
    session.run("CREATE TABLE parts (x INT) PARTITIONED BY (p INT)");
    let into_partition = "INSERT OVERWRITE TABLE parts PARTITION (p = $1) SELECT 1";
    assert_eq!(batch(&mut session, into_partition, &[Some(text(INT8, "3000000000"))]), ["22003"]);
}

/// A driver matches answers to statements, so an error must take the place of one.
fn a_batch_that_fails_answers_each_statement_once_and_writes_nothing() {
    let server = Server::start();
    let mut session = server.connect();
    session.run("CREATE TABLE t (x INT NOT NULL)");
    let good = Some(text(INT8, "1"));
    for (bad, state) in [(None, "23502"), (Some(text(INT8, "3000000000")), "22003")] {
        let answers = batch(&mut session, "INSERT INTO t VALUES ($1)", &[good.clone(), good.clone(), bad]);
        assert_eq!(answers, ["ok", "ok", state]);
    }
    assert_eq!(session.run("SELECT count(*) FROM t"), ["0"]);
}

fn binary_copy_takes_one_whole_file() {
    let server = Server::start();
    let mut session = server.connect();
    session.run("CREATE TABLE t (x BIGINT)");
    let [wide, narrow] = ["1L", "float(1.5)"]
        .map(|value| session.ask(&format!("COPY (SELECT {value}) TO STDOUT (FORMAT binary)"), b"").data);
    let with_oids = [&wide[..12], &[1], &wide[13..]].concat();
    let negative_count = [&wide[..19], &[0xff, 0xfe], &wide[21..]].concat();
    for (data, state) in [(wide.repeat(2), "22P04"), (narrow, "22P03"), (with_oids, "22P04"), (negative_count, "22P04")]
    {
        assert_eq!(session.ask("COPY t FROM STDIN (FORMAT binary)", &data).error.unwrap().state, state);
    }
    assert_eq!(session.ask("COPY t FROM STDIN (FORMAT binary)", &wide).tag, "COPY 1");
    assert_eq!(session.run("SELECT * FROM t"), ["1"]);
}

type Failure = Box<dyn Error + std::marker::Sync + Send>;

/// Any type's binary form.
#[derive(Debug, PartialEq)]
struct Raw(Vec<u8>);

impl ToSql for Raw {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Failure> {
        out.extend_from_slice(&self.0);
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl FromSql<'_> for Raw {
    fn from_sql(_: &Type, bytes: &[u8]) -> Result<Self, Failure> {
        Ok(Self(bytes.to_vec()))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

fn postgresqls_own_types_travel_in_binary() {
    let server = Server::start();
    let interval = [&(-1_500_000i64).to_be_bytes()[..], &40i32.to_be_bytes(), &14i32.to_be_bytes()].concat();
    let array = [1, 1, INT4, 2, 1, 4, 7, u32::MAX].map(u32::to_be_bytes).concat();
    let cases = [
        (Type::UUID, (0..16).collect(), "00010203-0405-0607-0809-0a0b0c0d0e0f"),
        (Type::TIME, 3_723_500_000i64.to_be_bytes().to_vec(), "01:02:03.5"),
        (Type::JSON, b"[1,  2]".to_vec(), "[1,  2]"),
        (Type::JSONB, b"\x01[1, 2]".to_vec(), "[1, 2]"),
        (Type::INTERVAL, interval, "1 year 2 mons 40 days -00:00:01.5"),
        (Type::INT4_ARRAY, array, "{7,NULL}"),
    ];
    block_on(async {
        let client = connect(&server).await;
        client.batch_execute("SET skep.dialect = postgres").await.unwrap();
        for (ty, bytes, text) in cases {
            let statement = client.prepare_typed("SELECT $1, $1::text", std::slice::from_ref(&ty)).await.unwrap();
            let row = client.query_one(&statement, &[&Raw(bytes.clone())]).await.unwrap();
            assert_eq!((row.columns()[0].type_(), row.get(0), row.get(1)), (&ty, Raw(bytes), text));
            assert!(client.query_one(&statement, &[&Raw(b"\x02{".to_vec())]).await.is_err(), "{ty}");
        }
    });
}

scenarios![
    postgresqls_own_types_travel_in_binary,
    a_parameter_is_kept_or_refused,
    every_way_into_a_column_is_exact,
    a_batch_that_fails_answers_each_statement_once_and_writes_nothing,
    binary_copy_takes_one_whole_file,
];
