//! The end of an ORC file: its types, stripes and statistics, cached.

use std::sync::{Arc, LazyLock};

use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{self, CompressionKind};
use prost::Message;
use skep_catalog::FileVersion;
use skep_common::{Error, HiveType, Result};

use super::MAGIC;
use super::stream::{CHUNK_BYTES, Compression};
use crate::Place;
use crate::formats::{Cache, damaged};
use crate::store::OpenFile;

/// A chunk's header has 23 bits for its length.
const LARGEST_CHUNK: u64 = 1 << 23;

static TAILS: LazyLock<Cache<(Place, FileVersion), Tail>> = LazyLock::new(Cache::default);

pub(super) struct Tail {
    pub footer: proto::Footer,
    pub stripe_statistics: Vec<proto::StripeStatistics>,
    pub compression: Compression,
    pub writer_version: u32,
}

pub(super) fn of(file: &OpenFile) -> Result<Arc<Tail>> {
    TAILS.get_or_load((file.place().clone(), file.version().clone()), || {
        let not_orc = || damaged("it does not end as an ORC file does");
        let mut end = file.size();
        let mut take_last = |bytes: u64| {
            let range = end.checked_sub(bytes).ok_or_else(not_orc)?..end;
            end = range.start;
            file.read_range(range)
        };
        let length = take_last(1)?[0];
        let script = proto::PostScript::decode(take_last(length.into())?).map_err(|_| not_orc())?;
        if script.magic() != MAGIC && file.head(3)? != MAGIC {
            return Err(not_orc());
        }
        let kind = CompressionKind::try_from(script.compression.unwrap_or_default())
            .map_err(|_| Error::unsupported("its codec"))?;
        let compression = Compression {
            kind,
            chunk_bytes: script.compression_block_size.map_or(CHUNK_BYTES, |bytes| bytes.min(LARGEST_CHUNK) as usize),
        };
        let footer: proto::Footer = compression.message(take_last(script.footer_length())?)?;
        let metadata: proto::Metadata = compression.message(take_last(script.metadata_length())?)?;
        if footer.encryption.is_some() {
            return Err(Error::unsupported("an encrypted ORC file"));
        }
        let is_tree = |(id, ty): (usize, &proto::Type)| {
            ty.subtypes.iter().all(|&child| (id + 1..footer.types.len()).contains(&(child as usize)))
        };
        if footer.types.is_empty()
            || !footer.types.iter().enumerate().all(is_tree)
            || footer.stripes.iter().any(|stripe| stripe.offset() >= end)
        {
            return Err(damaged("its footer makes no sense"));
        }
        let bytes = (1 + footer.stripes.len()) * footer.types.len() * size_of::<proto::ColumnStatistics>();
        Ok((
            Tail {
                footer,
                stripe_statistics: metadata.stripe_stats,
                compression,
                writer_version: script.writer_version(),
            },
            bytes,
        ))
    })
}

/// `None` for a complex type. The first files with decimals declare no precision, and take the one that is wanted.
pub(super) fn primitive_type(stored: &proto::Type, wanted: &HiveType) -> Option<HiveType> {
    Some(match stored.kind() {
        Kind::Boolean => HiveType::Boolean,
        Kind::Byte => HiveType::TinyInt,
        Kind::Short => HiveType::SmallInt,
        Kind::Int => HiveType::Int,
        Kind::Long => HiveType::BigInt,
        Kind::Float => HiveType::Float,
        Kind::Double => HiveType::Double,
        Kind::String | Kind::Varchar => HiveType::String,
        Kind::Char => HiveType::Char(stored.maximum_length.unwrap_or(HiveType::MAX_CHAR_LENGTH)),
        Kind::Binary => HiveType::Binary,
        Kind::Date => HiveType::Date,
        Kind::Timestamp => HiveType::Timestamp,
        Kind::TimestampInstant => HiveType::TimestampLocalTz,
        Kind::Decimal => match (stored.precision(), stored.scale()) {
            (precision @ 1..=38, scale) if scale <= precision => HiveType::decimal(precision as u8, scale as u8),
            _ if matches!(wanted, HiveType::Decimal { .. }) => wanted.clone(),
            _ => HiveType::decimal(38, 18),
        },
        Kind::List | Kind::Map | Kind::Struct | Kind::Union => return None,
    })
}
