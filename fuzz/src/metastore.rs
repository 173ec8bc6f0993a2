//! Reads Hive's structs: in Thrift's binary protocol as a metastore sends them, or in its JSON as an export has them.

use skep_commands::{read_export, read_lone_answer};

use super::accepted;

pub fn thrift(input: &[u8]) {
    if input.starts_with(b"{") {
        accepted(read_export(input));
    } else {
        accepted(read_lone_answer(input));
    }
}
