//! Parquet, Avro and ORC files as other programs write them.

use std::sync::Arc;

use parquet::data_type::DataType;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

/// A Parquet file of one required column.
pub struct Parquet<'a> {
    /// As in a schema's text: `int64 at (TIMESTAMP(MILLIS,true))`.
    pub column: &'a str,
    pub created_by: &'a str,
    pub entries: &'a [(&'a str, &'a str)],
}

impl Parquet<'_> {
    pub fn holding<T: DataType>(&self, values: &[T::T]) -> Vec<u8> {
        let entries = self.entries.iter().map(|&(key, value)| KeyValue::new(key.into(), value.to_owned()));
        let properties = WriterProperties::builder()
            .set_created_by(self.created_by.into())
            .set_dictionary_enabled(false)
            .set_key_value_metadata(Some(entries.collect()));
        parquet_column::<T>(self.column, properties.build(), values)
    }
}

/// A Parquet file of one required column, written with these properties.
pub fn parquet_column<T: DataType>(column: &str, properties: WriterProperties, values: &[T::T]) -> Vec<u8> {
    let schema = parse_message_type(&format!("message m {{ required {column}; }}")).unwrap();
    let mut file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties)).unwrap();
    let mut group = file.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<T>().write_batch(values, None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    file.into_inner().unwrap()
}

/// An Avro file of one block. `fields` is the JSON of the fields of its record, and each row is already encoded.
pub fn avro(fields: &str, entries: &[(&str, &str)], rows: &[Vec<u8>]) -> Vec<u8> {
    const MARKER: [u8; 16] = [7; 16];
    let schema = format!(r#"{{"type": "record", "name": "row", "fields": [{fields}]}}"#);
    let mut file = [b"Obj\x01".to_vec(), avro_long(entries.len() as i64 + 1)].concat();
    for (key, value) in entries.iter().chain([&("avro.schema", schema.as_str())]) {
        file.extend([avro_bytes(key.as_bytes()), avro_bytes(value.as_bytes())].concat());
    }
    [file, vec![0], MARKER.into(), avro_long(rows.len() as i64), avro_bytes(&rows.concat()), MARKER.into()].concat()
}

/// Also an int, an enum's symbol or a union's branch.
pub fn avro_long(value: i64) -> Vec<u8> {
    let (mut rest, mut bytes) = ((value << 1 ^ value >> 63) as u64, Vec::new());
    while rest >= 0x80 {
        bytes.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    bytes.push(rest as u8);
    bytes
}

pub fn avro_bytes(bytes: &[u8]) -> Vec<u8> {
    [&avro_long(bytes.len() as i64), bytes].concat()
}

/// An ORC file of one row, whose string claims this length, or whose dictionary claims so many entries.
pub fn orc_of_one_string(length: u64, dictionary_size: Option<u64>) -> Vec<u8> {
    // Avro's numbers are those of Protocol Buffers, with the sign in the lowest bit.
    let varint =
        |value: u64| avro_long(if value.is_multiple_of(2) { (value / 2) as i64 } else { !((value / 2) as i64) });
    let number = |field: u8, value: u64| [vec![field << 3], varint(value)].concat();
    let message = |field: u8, parts: &[Vec<u8>]| {
        [vec![field << 3 | 2], varint(parts.concat().len() as u64), parts.concat()].concat()
    };
    let lengths = [vec![0xFF], varint(length)].concat();
    let encoding = dictionary_size.map_or(vec![number(1, 0)], |size| vec![number(1, 1), number(2, size)]);
    let stream = message(1, &[number(1, 2), number(2, 1), number(3, lengths.len() as u64)]);
    let stripe_footer = [stream, message(2, &[number(1, 0)]), message(2, &encoding)].concat();
    let stripe = [number(1, 3), number(3, lengths.len() as u64), number(4, stripe_footer.len() as u64), number(5, 1)];
    let row = message(4, &[number(1, 12), number(2, 1), message(3, &[b"s".to_vec()])]);
    let footer = [message(3, &stripe), row, message(4, &[number(1, 7)])].concat();
    let script = number(1, footer.len() as u64);
    [b"ORC".to_vec(), lengths, stripe_footer, footer, script.clone(), vec![script.len() as u8]].concat()
}
