//! The messages of ORC's footers for which `orc-rust`'s own will not do, with just the fields that skep uses.
//!
//! The library takes the bounds of text for UTF-8, which they need not be. And ORC has no checksums, so skep adds them
//! as field 7999, which other readers pass over. User metadata would keep Java from merging two such files.

use orc_rust::proto;
use prost::Message;

/// The key of field 7999 as 32 fixed bits. It opens the postscript, and covers the rest of it and of the file's tail.
pub(super) const TAIL_CHECKSUM_KEY: &[u8] = &[0xFD, 0xF3, 0x03];

#[derive(Clone, PartialEq, Message)]
pub(super) struct Footer {
    #[prost(uint64, optional, tag = "1")]
    pub header_length: Option<u64>,
    #[prost(uint64, optional, tag = "2")]
    pub content_length: Option<u64>,
    #[prost(message, repeated, tag = "3")]
    pub stripes: Vec<StripeInformation>,
    #[prost(message, repeated, tag = "4")]
    pub types: Vec<proto::Type>,
    #[prost(uint64, optional, tag = "6")]
    pub number_of_rows: Option<u64>,
    #[prost(message, repeated, tag = "7")]
    pub statistics: Vec<ColumnStatistics>,
    #[prost(uint32, optional, tag = "8")]
    pub row_index_stride: Option<u32>,
    #[prost(uint32, optional, tag = "9")]
    pub writer: Option<u32>,
    #[prost(bytes = "vec", optional, tag = "10")]
    pub encryption: Option<Vec<u8>>,
    #[prost(enumeration = "proto::CalendarKind", optional, tag = "11")]
    pub calendar: Option<i32>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct StripeInformation {
    #[prost(uint64, optional, tag = "1")]
    pub offset: Option<u64>,
    #[prost(uint64, optional, tag = "2")]
    pub index_length: Option<u64>,
    #[prost(uint64, optional, tag = "3")]
    pub data_length: Option<u64>,
    #[prost(uint64, optional, tag = "4")]
    pub footer_length: Option<u64>,
    #[prost(uint64, optional, tag = "5")]
    pub number_of_rows: Option<u64>,
    #[prost(fixed32, optional, tag = "7999")]
    pub footer_checksum: Option<u32>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct StripeFooter {
    #[prost(message, repeated, tag = "1")]
    pub streams: Vec<StreamInformation>,
    #[prost(message, repeated, tag = "2")]
    pub columns: Vec<proto::ColumnEncoding>,
    #[prost(string, optional, tag = "3")]
    pub writer_timezone: Option<String>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct StreamInformation {
    #[prost(int32, optional, tag = "1")]
    pub kind: Option<i32>,
    #[prost(uint32, optional, tag = "2")]
    pub column: Option<u32>,
    #[prost(uint64, optional, tag = "3")]
    pub length: Option<u64>,
    #[prost(fixed32, optional, tag = "7999")]
    pub checksum: Option<u32>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Metadata {
    #[prost(message, repeated, tag = "1")]
    pub stripes: Vec<StripeStatistics>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct StripeStatistics {
    #[prost(message, repeated, tag = "1")]
    pub columns: Vec<ColumnStatistics>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct RowIndex {
    #[prost(message, repeated, tag = "1")]
    pub entries: Vec<RowIndexEntry>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct RowIndexEntry {
    #[prost(uint64, repeated, tag = "1")]
    pub positions: Vec<u64>,
    #[prost(message, optional, tag = "2")]
    pub statistics: Option<ColumnStatistics>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct ColumnStatistics {
    #[prost(uint64, optional, tag = "1")]
    pub number_of_values: Option<u64>,
    #[prost(message, optional, tag = "2")]
    pub integers: Option<proto::IntegerStatistics>,
    #[prost(message, optional, tag = "3")]
    pub doubles: Option<proto::DoubleStatistics>,
    #[prost(message, optional, tag = "4")]
    pub text: Option<TextStatistics>,
    #[prost(message, optional, tag = "5")]
    pub booleans: Option<proto::BucketStatistics>,
    #[prost(message, optional, tag = "6")]
    pub decimals: Option<proto::DecimalStatistics>,
    #[prost(message, optional, tag = "7")]
    pub dates: Option<proto::DateStatistics>,
    #[prost(message, optional, tag = "8")]
    pub binary: Option<proto::BinaryStatistics>,
    #[prost(message, optional, tag = "9")]
    pub timestamps: Option<proto::TimestampStatistics>,
    #[prost(bool, optional, tag = "10")]
    pub has_null: Option<bool>,
    #[prost(message, optional, tag = "12")]
    pub collections: Option<proto::CollectionStatistics>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct TextStatistics {
    #[prost(bytes = "vec", optional, tag = "1")]
    pub minimum: Option<Vec<u8>>,
    #[prost(bytes = "vec", optional, tag = "2")]
    pub maximum: Option<Vec<u8>>,
    #[prost(sint64, optional, tag = "3")]
    pub total_length: Option<i64>,
}
