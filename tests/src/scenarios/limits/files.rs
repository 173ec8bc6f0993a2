//! The limits on what a file may claim or hold.

use std::fs::{self, File};

use parquet::data_type::FixedLenByteArrayType;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::{Capped, assert_refused};
use crate::made_files::{avro, orc_of_one_string, parquet_column};
use crate::scenarios::generated_sql::wrapped;
use crate::server::Server;

/// A Zstandard frame of 16 KiB that stands for 512 MiB of one letter.
fn bomb() -> Vec<u8> {
    let block = |is_last: bool| [2 | u8::from(is_last), 0, 0x10, b'x'];
    [&b"\x28\xB5\x2F\xFD\0\x38"[..], &block(false).repeat(4_095), &block(true)].concat()
}

/// Makes a table whose one file has these contents, and gives a query that reads it.
fn table_of_file(server: &Server, definition: &str, name: &str, contents: &[u8]) -> String {
    server.connect().run(&format!("DROP TABLE IF EXISTS f; CREATE TABLE f {definition}"));
    fs::write(server.warehouse().join("f").join(name), contents).unwrap();
    "SELECT * FROM f".into()
}

pub fn a_decompression_bomb_is_refused() {
    let (server, bomb) = (Capped::start(), bomb());
    let mut session = server.connect();
    assert_refused(&mut session, &table_of_file(&server, "(s STRING)", "bomb.zst", &bomb), "256 MiB");
    let text = |name: &str| [&[name.len() as u8], name.as_bytes()].concat();
    let (class, codec) = (text("org.apache.hadoop.io.Text"), text("org.apache.hadoop.io.compress.ZStandardCodec"));
    let header = [&b"SEQ\x06"[..], &class, &class, &[1, 0], &codec, &[0; 20]].concat();
    let file = [&header[..], &(bomb.len() as u32).to_be_bytes(), &[0; 4], &bomb].concat();
    assert_refused(
        &mut session,
        &table_of_file(&server, "(s STRING) STORED AS SEQUENCEFILE", "bomb", &file),
        "256 MiB",
    );
}

pub fn deeply_nested_files_are_refused() {
    let server = Capped::start();
    let mut session = server.connect();
    // A schema of 2^20 groups, each of which claims one child.
    let footer = [&b"\x15\x02\x19\xFC\x80\x80\x40"[..], &b"\x35\0\x18\x01a\x15\x02\0".repeat(1 << 20)].concat();
    let file = [&b"PAR1"[..], &footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat();
    assert_refused(&mut session, &table_of_file(&server, "(a INT) STORED AS PARQUET", "deep", &file), "200 levels");

    let deep = wrapped(500_000, "[", "1", "]");
    let line = format!(r#"{{"a":{deep}}}"#);
    let query = table_of_file(&server, "(a ARRAY<INT>) STORED AS JSONFILE", "deep", line.as_bytes());
    assert!(session.ask(&query, b"").error.is_none_or(|error| error.message.contains("f/deep")));
    // The length is that of the schema, in Avro's encoding.
    let header = [&b"Obj\x01\x02\x16avro.schema\x82\x89\x7A"[..], deep.as_bytes(), &[0; 17]].concat();
    let query = table_of_file(&server, "(a INT) STORED AS AVRO", "deep", &header);
    assert!(session.error(&query).to_string().contains("recursion limit"));
    let schema = wrapped(101, r#"{"type":"array","items":"#, r#""int""#, "}");
    let file = avro(&format!(r#"{{"name":"a","type":{schema}}}"#), &[], &[]);
    let error = session.error(&table_of_file(&server, "(a INT) STORED AS AVRO", "deep", &file));
    assert!(error.to_string().contains("as large as this one"), "{error}");

    let query = table_of_file(&server, "(s STRING)", "shallow", b"");
    fs::create_dir_all(server.warehouse().join("f").join("d/".repeat(40))).unwrap();
    assert_refused(&mut session, &query, "32");
}

/// A Parquet file whose one page is these bytes, in a codec by its number, though its header claims no more than those.
fn parquet_page(codec: u8, stored: &[u8]) -> Vec<u8> {
    let properties =
        WriterProperties::builder().set_dictionary_enabled(false).set_statistics_enabled(EnabledStatistics::None);
    let column = format!("fixed_len_byte_array({}) a", stored.len());
    let mut file = parquet_column::<FixedLenByteArrayType>(&column, properties.build(), &[stored.to_vec().into()]);
    // The codec follows the column's path.
    let path = file.windows(4).rposition(|bytes| bytes == b"\x01a\x15\0").unwrap();
    file[path + 3] = 2 * codec;
    file
}

/// Most of the files stand for three times the server's memory.
pub fn every_codec_stops_at_a_quarter_of_the_memory() {
    let server = Capped::with(&[], 128);
    let mut session = server.connect();
    session.run("SET textinputformat.record.delimiter=never");
    let mut refuse = |definition: &str, name: &str, contents: &[u8]| {
        let error = session.error(&table_of_file(&server, definition, name, contents));
        assert!(error.state == "53200" && error.message.contains("32 MiB"), "{definition}, {name}: {error}");
    };
    for (codec, parquet_number) in
        [("deflate", None), ("gzip", Some(2)), ("bzip2", None), ("zstd", None), ("snappy", None), ("lz4", Some(5))]
    {
        server.connect().run(&format!(
            "SET hive.exec.compress.output=true; SET mapreduce.output.fileoutputformat.compress.codec={codec};
             CREATE TABLE {codec} AS SELECT repeat('x', 1000000)"
        ));
        let files = fs::read_dir(server.warehouse().join(codec)).unwrap().map(|entry| entry.unwrap());
        let (name, path) = files.map(|file| (file.file_name().into_string().unwrap(), file.path())).max().unwrap();
        let bomb = fs::read(path).unwrap().repeat(400);
        refuse("(s STRING)", &name, &bomb);
        if let Some(number) = parquet_number {
            refuse("(a BINARY) STORED AS PARQUET", codec, &parquet_page(number, &bomb));
        }
    }
    // A frame of one letter, whose window is 64 MiB.
    refuse("(s STRING)", "long.zst", b"\x28\xB5\x2F\xFD\0\x80\x09\0\0x");
    let mut brotli = brotli::CompressorWriter::new(Vec::new(), 1 << 16, 1, 22);
    std::io::copy(&mut std::io::Read::take(std::io::repeat(b'x'), 40 << 20), &mut brotli).unwrap();
    refuse("(a BINARY) STORED AS PARQUET", "brotli", &parquet_page(4, &brotli.into_inner()));
    let file = avro(r#"{"name":"s","type":"string"}"#, &[("avro.codec", "zstandard")], &[bomb()]);
    refuse("(s STRING) STORED AS AVRO", "zstandard", &file);
}

pub fn a_columnar_file_that_claims_too_much_is_refused() {
    let server = Capped::start();
    let mut session = server.connect();
    let mut refuse = |definition: &str, contents: &[u8], limit| {
        assert_refused(&mut session, &table_of_file(&server, definition, "claim", contents), limit);
    };
    // The header begins with the page's kind and its size.
    let mut page = parquet_page(6, &[0; 20]);
    page.splice(7..8, *b"\x82\x80\x80\x80\x08");
    refuse("(a BINARY) STORED AS PARQUET", &page, "1 GiB");

    let orc = "(s STRING) STORED AS ORC";
    refuse(orc, &orc_of_one_string(1 << 31, None), "1 GiB");
    refuse(orc, &orc_of_one_string(1, Some((1 << 27) + 1)), "1 GiB");
    // A postscript for zlib in chunks of 1 KiB, after a footer of one chunk that inflates to more.
    let mut footer = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut footer, &[0; 2000]).unwrap();
    let footer = footer.finish().unwrap();
    let script = [8, footer.len() as u8 + 3, 0x10, 1, 0x18, 0x80, 8];
    refuse(orc, &[&b"ORC"[..], &[2 * footer.len() as u8, 0, 0], &footer, &script, &[7]].concat(), "1 KiB");
}

pub fn a_huge_manifest_or_export_is_refused_unread() {
    let server = Capped::start();
    let mut session = server.connect();
    let make_huge = |path: std::path::PathBuf| {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        File::create(path).unwrap().set_len(257 << 20).unwrap();
    };
    session.run(
        "CREATE TABLE listed (s STRING) STORED AS INPUTFORMAT 'org.apache.hadoop.hive.ql.io.SymlinkTextInputFormat'
         OUTPUTFORMAT 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat'",
    );
    make_huge(server.warehouse().join("listed/manifest"));
    assert_refused(&mut session, "SELECT * FROM listed", "too large for a manifest");
    make_huge(server.home().join("export/_metadata"));
    assert_refused(&mut session, "IMPORT TABLE t FROM 'export'", "256 MB");
}
