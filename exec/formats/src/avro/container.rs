//! The container: a header, then blocks of rows, each followed by the header's sync marker.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::ops::Range;

use skep_common::{Error, Result};
use skep_files::{FileCursor, OpenFile, StagedFile};

use super::decode::MOST_EMPTY_ITEMS;
use super::encode::write_bytes;
use super::schema::Schema;
use crate::codec::{Codec, check_block_size, decompress_snappy, read_array, read_block, read_exactly};
use crate::marker::{self, Marker};
use crate::{LARGEST_BLOCK, damaged, varint};

const MAGIC: [u8; 4] = *b"Obj\x01";
const BLOCK_BYTES: usize = 256 << 10;
const SEARCH_BYTES: u64 = 256 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Compression {
    None,
    /// Without zlib's header.
    Deflate,
    /// Followed by a checksum of the plain bytes.
    Snappy,
    Stream(Codec),
}

const COMPRESSIONS: [(&str, Compression); 5] = [
    ("null", Compression::None),
    ("deflate", Compression::Deflate),
    ("snappy", Compression::Snappy),
    ("bzip2", Compression::Stream(Codec::Bzip2)),
    ("zstandard", Compression::Stream(Codec::Zstd)),
];

impl Compression {
    pub fn named(name: &str) -> Result<Self> {
        let found = COMPRESSIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        found
            .map(|(_, compression)| *compression)
            .ok_or_else(|| Error::unsupported(format_args!("the Avro codec {name}")))
    }

    fn name(self) -> &'static str {
        COMPRESSIONS.iter().find(|(_, known)| *known == self).map_or("null", |(name, _)| name)
    }

    fn decompress(self, stored: Vec<u8>) -> Result<Vec<u8>> {
        match self {
            Self::None => Ok(stored),
            Self::Deflate => read_block(flate2::bufread::DeflateDecoder::new(&stored[..]), LARGEST_BLOCK),
            Self::Stream(codec) => codec.decompress(&stored),
            Self::Snappy => {
                let (compressed, checksum) =
                    stored.split_last_chunk().ok_or_else(|| damaged("a block has no checksum"))?;
                let plain = decompress_snappy(compressed, LARGEST_BLOCK)?;
                if crc32fast::hash(&plain).to_be_bytes() == *checksum {
                    Ok(plain)
                } else {
                    Err(damaged("a block has the wrong checksum"))
                }
            }
        }
    }

    fn compress(self, plain: Vec<u8>) -> Result<Vec<u8>> {
        match self {
            Self::None => Ok(plain),
            Self::Deflate => read_block(
                flate2::bufread::DeflateEncoder::new(&plain[..], flate2::Compression::default()),
                LARGEST_BLOCK,
            ),
            Self::Stream(codec) => codec.compress(&plain),
            Self::Snappy => {
                Ok([&snap::raw::Encoder::new().compress_vec(&plain)?[..], &crc32fast::hash(&plain).to_be_bytes()]
                    .concat())
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Block {
    pub offset: u64,
    pub rows: usize,
    pub bytes: Vec<u8>,
}

/// The blocks that begin in a range of a file.
pub(super) struct Blocks {
    pub header: HashMap<String, String>,
    compression: Compression,
    sync: Marker,
    input: AvroInput,
    end: u64,
}

struct AvroInput {
    reader: BufReader<FileCursor>,
    position: u64,
}

impl AvroInput {
    fn long(&mut self) -> Result<i128> {
        let mut bytes = Vec::new();
        while bytes.len() < 10 && bytes.last().is_none_or(|byte| byte & 0x80 != 0) {
            bytes.extend(self.array::<1>()?);
        }
        varint::read_signed(&mut &bytes[..])
    }

    fn count(&mut self) -> Result<usize> {
        self.long()?.try_into().map_err(|_| damaged("a length is negative"))
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.position += N as u64;
        read_array(self.reader.by_ref())
    }

    fn bytes(&mut self) -> Result<Vec<u8>> {
        let length = check_block_size(self.count()?)?;
        self.position += length as u64;
        read_exactly(self.reader.by_ref(), length)
    }

    fn text(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).into_owned())
    }

    fn header(&mut self) -> Result<HashMap<String, String>> {
        if self.reader.fill_buf()?.len() < MAGIC.len() || self.array()? != MAGIC {
            return Err(damaged("it is not an Avro file"));
        }
        let mut entries = HashMap::new();
        loop {
            let count = self.long()?;
            if count == 0 {
                return Ok(entries);
            }
            if count < 0 {
                self.long()?;
            }
            for _ in 0..count.abs() {
                entries.insert(self.text()?, self.text()?);
            }
        }
    }
}

impl Blocks {
    pub fn open(file: &OpenFile, range: Range<u64>) -> Result<Self> {
        let mut input = AvroInput { reader: file.headers_from(0), position: 0 };
        let (header, sync) = (input.header()?, input.array()?);
        marker::verify_header(file, &sync, input.position)?;
        let compression = Compression::named(header.get("avro.codec").map_or("null", String::as_str))?;
        let end = range.end.min(file.size());
        let position =
            if range.start <= input.position { input.position } else { first_block(file, range.start..end, &sync)? };
        Ok(Self { header, compression, sync, input: AvroInput { reader: file.reader_from(position), position }, end })
    }

    /// The schema with which the rows were written.
    pub fn schema(&self) -> Result<Schema> {
        Schema::parse(self.header.get("avro.schema").ok_or_else(|| damaged("it has no schema"))?)
    }

    /// Where the next block begins.
    pub fn position(&self) -> u64 {
        self.input.position
    }

    pub fn next(&mut self) -> Result<Option<Block>> {
        let offset = self.position();
        if offset >= self.end {
            return Ok(None);
        }
        let (rows, stored) = (self.input.count()?, self.input.bytes()?);
        if self.input.array()? != self.sync {
            return Err(damaged("a block does not end with the file's sync marker"));
        }
        let bytes = self.compression.decompress(stored)?;
        if rows > bytes.len() + MOST_EMPTY_ITEMS {
            return Err(damaged("a block claims more rows than it can hold"));
        }
        if rows == 0 && !bytes.is_empty() {
            return Err(damaged("a block holds more than its rows"));
        }
        Ok(Some(Block { offset, rows, bytes }))
    }
}

/// The first place in the range that follows a sync marker, or else its end.
fn first_block(file: &OpenFile, range: Range<u64>, sync: &[u8]) -> Result<u64> {
    for start in range.clone().step_by(SEARCH_BYTES as usize) {
        let window = file.read_range(start - sync.len() as u64..range.end.min(start + SEARCH_BYTES))?;
        if let Some(found) = memchr::memmem::find(&window, sync) {
            return Ok(start + found as u64);
        }
    }
    Ok(range.end)
}

pub(super) struct BlockWriter {
    output: StagedFile,
    compression: Compression,
    sync: Marker,
    pending: Block,
}

impl BlockWriter {
    pub fn new(mut output: StagedFile, schema: &str, compression: Compression, more: &[(&str, &str)]) -> Result<Self> {
        let entries = [&[("avro.schema", schema), ("avro.codec", compression.name())], more].concat();
        let mut header = MAGIC.to_vec();
        varint::write_signed(entries.len() as i64, &mut header);
        for text in entries.iter().flat_map(|(key, value)| [key, value]) {
            write_bytes(text.as_bytes(), &mut header);
        }
        header.push(0);
        let sync = marker::signed(&header);
        output.write_all(&[&header[..], &sync].concat())?;
        Ok(Self { output, compression, sync, pending: Block::default() })
    }

    /// No block of `source` has been read yet.
    pub fn with_header_of(source: &Blocks, file: &OpenFile, mut output: StagedFile) -> Result<Self> {
        output.write_all(&file.read_range(0..source.position())?)?;
        Ok(Self { output, compression: source.compression, sync: source.sync, pending: Block::default() })
    }

    pub fn push(&mut self, write_row: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
        write_row(&mut self.pending.bytes)?;
        self.pending.rows += 1;
        if self.pending.bytes.len() >= BLOCK_BYTES { self.flush() } else { Ok(()) }
    }

    pub fn buffered_bytes(&self) -> usize {
        self.pending.bytes.capacity()
    }

    pub fn flush(&mut self) -> Result<()> {
        let Block { rows: rows @ 1.., bytes, .. } = std::mem::take(&mut self.pending) else { return Ok(()) };
        let mut framed = Vec::new();
        varint::write_signed(rows as i64, &mut framed);
        write_bytes(&self.compression.compress(bytes)?, &mut framed);
        framed.extend(self.sync);
        Ok(self.output.write_all(&framed)?)
    }
}
