//! SequenceFile: each value is a row in the table's SerDe, and Hive ignores the keys.
//!
//! The format has no checksum, so skep makes each value's CRC-32 its key.

use std::sync::Arc;

use arrow::array::ArrayRef;
use skep_common::{BATCH_ROWS, Column, Error, Result, SerDe};
use skep_files::{OpenFile, StagedFile};

use super::{ContainerInput, ContainerOutput, SYNC, in_blocks, vint, write_text};
use crate::codec::{Codec, check_block_size, read_exactly, read_u32};
use crate::context::Misread;
use crate::definition::Definition;
use crate::serdes::lazy_binary::LazyBinary;
use crate::serdes::{LineEnds, Records, RowDecoder, RowFormat, row_format};
use crate::{FileFormat, FileWriter, ReadRequest, RowReader, Selection, damaged};

const TEXT: &str = "org.apache.hadoop.io.Text";
const BYTES: &str = "org.apache.hadoop.io.BytesWritable";
const KEY_BYTES: usize = 8;
const RUN_BYTES: usize = 1 << 20;
/// Far more than the megabyte of Hadoop's blocks can hold.
const MOST_BLOCK_RECORDS: usize = 1 << 24;

#[derive(Debug)]
pub(crate) struct SequenceFile {
    serde: SerDe,
    definition: Definition,
    rows: Arc<dyn RowFormat>,
    value_class: &'static str,
    output_codec: Option<Codec>,
}

impl SequenceFile {
    pub fn new(serde: SerDe, definition: Definition) -> Result<Self> {
        Ok(Self {
            rows: row_format(serde, &definition)?,
            value_class: if serde == SerDe::LazyBinary { BYTES } else { TEXT },
            output_codec: Codec::for_output(definition.context.settings())?,
            serde,
            definition,
        })
    }
}

impl FileFormat for SequenceFile {
    fn columns(&self) -> &[Column] {
        &self.definition.columns
    }

    fn read(self: Arc<Self>, file: OpenFile, request: ReadRequest) -> Result<Box<dyn RowReader>> {
        let input = ContainerInput::open(&file, request.range)?;
        if ![TEXT, BYTES].contains(&input.header.value_class.as_str()) {
            return Err(Error::unsupported(format_args!("a SequenceFile of {:?}", input.header.value_class)));
        }
        let amended = input.header.amend(&self.definition).map(|definition| row_format(self.serde, &definition));
        let decoder = amended.transpose()?.unwrap_or_else(|| self.rows.clone()).decoder(request.columns);
        Ok(Box::new(Reader { input, decoder, records: Records::default(), offsets: Vec::new() }))
    }

    fn write(self: Arc<Self>, file: StagedFile) -> Result<Box<dyn FileWriter>> {
        let mut opening = b"SEQ\x06".to_vec();
        for class in [BYTES, self.value_class].iter() {
            write_text(class, &mut opening);
        }
        opening.extend([u8::from(self.output_codec.is_some()); 2]);
        let binary = (self.serde == SerDe::LazyBinary).then(|| LazyBinary::new(&self.definition)).transpose()?;
        let metadata = Vec::from_iter(binary.map(|binary| binary.calendar_entry()));
        Ok(Box::new(Writer {
            output: ContainerOutput::begin(file, opening, self.output_codec, &metadata)?,
            format: self,
        }))
    }

    fn keeps_exactly(&self, columns: &[ArrayRef]) -> bool {
        self.rows.keeps_exactly(columns)
    }
}

/// A `BytesWritable`: a length, and then the checksum.
fn key_of(value: &[u8]) -> [u8; KEY_BYTES] {
    (4 << 32 | u64::from(crc32fast::hash(value))).to_be_bytes()
}

struct Reader {
    input: ContainerInput,
    decoder: Box<dyn RowDecoder>,
    records: Records,
    offsets: Vec<u64>,
}

impl Reader {
    /// A value begins with its own length.
    fn push(&mut self, key: &[u8], mut value: &[u8], offset: u64) -> Result<()> {
        if self.input.has_checksums && key != key_of(value) {
            return Err(damaged("a record has the wrong checksum"));
        }
        let length = if self.input.header.value_class == TEXT {
            vint::read_length(&mut value)?
        } else {
            read_u32(&mut value)? as usize
        };
        self.records.push(value.get(..length).ok_or_else(|| damaged("a record is too short"))?);
        self.offsets.push(offset);
        Ok(())
    }

    fn read_record(&mut self, length: u32, offset: u64) -> Result<()> {
        let key_length = read_u32(&mut self.input.bytes)? as usize;
        let record = read_exactly(&mut self.input.bytes, check_block_size(length as usize)?)?;
        let (key, value) = record.split_at_checked(key_length).ok_or_else(|| damaged("a record is too short"))?;
        match self.input.header.codec {
            Some(_) => self.push(key, &self.input.header.decompress(value.to_vec())?, offset),
            None => self.push(key, value, offset),
        }
    }

    fn read_block(&mut self, offset: u64) -> Result<()> {
        let count = vint::read_length(&mut self.input.bytes)?;
        if count > MOST_BLOCK_RECORDS {
            return Err(damaged("a block has too many records"));
        }
        let mut next =
            || vint::read_length(&mut self.input.bytes).and_then(|length| read_exactly(&mut self.input.bytes, length));
        let (_key_lengths, keys, lengths, values) = (next()?, next()?, next()?, next()?);
        let (lengths, values) = (self.input.header.decompress(lengths)?, self.input.header.decompress(values)?);
        let (mut lengths, mut values) = (&lengths[..], &values[..]);
        let keys = if self.input.has_checksums { self.input.header.decompress(keys)? } else { Vec::new() };
        let mut keys = keys.chunks(KEY_BYTES);
        for _ in 0..count {
            let value = values.split_off(..vint::read_length(&mut lengths)?);
            self.push(keys.next().unwrap_or_default(), value.ok_or_else(|| damaged("a block is too short"))?, offset)?;
        }
        if values.is_empty() { Ok(()) } else { Err(damaged("a block holds more than its records")) }
    }
}

impl RowReader for Reader {
    fn advance(&mut self) -> Result<Option<usize>> {
        self.records = Records::default();
        self.offsets.clear();
        while self.offsets.len() < BATCH_ROWS && self.records.bytes.len() < RUN_BYTES {
            let offset = self.input.bytes.position;
            match self.input.next_length()? {
                None => break,
                Some(SYNC) if self.input.header.in_blocks => self.read_block(offset)?,
                Some(SYNC) => {}
                Some(length) => self.read_record(length, offset)?,
            }
        }
        self.decoder.load(&mut self.records)?;
        Ok(Some(self.offsets.len()).filter(|&rows| rows > 0))
    }

    fn decode(&mut self, column: usize, selection: &Selection) -> Result<ArrayRef> {
        self.decoder.decode(&self.records, column, selection)
    }

    fn held_bytes(&self) -> usize {
        self.records.bytes.capacity()
    }

    fn offset(&self, row: usize) -> u64 {
        self.offsets[row]
    }

    fn take_misreads(&mut self) -> Vec<Misread> {
        self.decoder.take_misreads()
    }
}

/// Each batch follows a marker, as plain records or as one compressed block.
struct Writer {
    format: Arc<SequenceFile>,
    output: ContainerOutput,
}

impl Writer {
    fn write_block(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let encode = self.format.rows.encoder(columns, LineEnds::Allowed)?;
        let count = columns[0].len();
        let mut record = Vec::new();
        let mut values = Records::default();
        for row in 0..count {
            record.clear();
            encode(row, &mut record)?;
            let start = values.bytes.len() as u32;
            match self.format.value_class {
                TEXT => vint::write(record.len() as i64, &mut values.bytes),
                _ => values.bytes.extend((record.len() as u32).to_be_bytes()),
            }
            check_block_size(record.len())?;
            values.bytes.extend_from_slice(&record);
            values.ranges.push(start..values.bytes.len() as u32);
        }
        let mut stored = Vec::new();
        if self.output.codec.is_none() {
            for value in values.iter() {
                let lengths = [KEY_BYTES + value.len(), KEY_BYTES].map(|length| (length as u32).to_be_bytes());
                for bytes in [lengths.as_flattened(), &key_of(value), value].iter() {
                    stored.extend_from_slice(bytes);
                }
            }
        } else {
            let mut lengths = Vec::new();
            for value in values.iter() {
                vint::write(value.len() as i64, &mut lengths);
            }
            vint::write(count as i64, &mut stored);
            let keys = values.iter().flat_map(key_of).collect();
            for plain in [vec![KEY_BYTES as u8; count], keys, lengths, values.bytes] {
                let compressed = self.output.compress(plain)?;
                vint::write(compressed.len() as i64, &mut stored);
                stored.extend(compressed);
            }
        }
        self.output.write_after_marker(&stored)
    }
}

impl FileWriter for Writer {
    fn write(&mut self, columns: &[ArrayRef]) -> Result<()> {
        in_blocks(columns).try_for_each(|block| self.write_block(&block))
    }

    fn buffered_bytes(&self) -> usize {
        0
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
