//! SerDes: how a row is encoded in a line of a text file or a record of a SequenceFile.

mod by_line;
mod csv;
mod delimited;
mod fields;
mod json;
pub(super) mod lazy_binary;
pub(super) mod misreads;
mod regex;
pub(super) mod text_values;
pub(super) mod text_writer;
mod timestamp_formats;
mod usual_values;

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use skep_catalog::SerDe;
use skep_common::{Error, Result};

pub(super) use text_values::strings;

use super::{Definition, Selection};
use crate::context::Misread;

/// Some records, back to back or with line ends between them.
#[derive(Default)]
pub(super) struct Records {
    pub bytes: Vec<u8>,
    pub ranges: Vec<Range<u32>>,
}

impl Records {
    pub fn push(&mut self, record: &[u8]) {
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(record);
        self.ranges.push(start..self.bytes.len() as u32);
    }

    pub fn get(&self, row: usize) -> &[u8] {
        &self.bytes[self.ranges[row].start as usize..self.ranges[row].end as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.ranges.len()).map(|row| self.get(row))
    }

    /// Finds the lines in `bytes`. They end at LF, CR or CRLF, and the last needs no end.
    pub fn find_lines(&mut self) {
        self.ranges.clear();
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', &self.bytes) {
            if end >= start {
                self.ranges.push(start as u32..end as u32);
                start = end + 1 + usize::from(self.bytes[end..].starts_with(b"\r\n"));
            }
        }
        if start < self.bytes.len() {
            self.ranges.push(start as u32..self.bytes.len() as u32);
        }
    }
}

pub(super) trait RowFormat: Debug + Send + Sync {
    /// `columns` are the only ones that will be decoded.
    fn decoder(self: Arc<Self>, columns: &[usize]) -> Box<dyn RowDecoder>;

    /// `in_lines` says that a record must not hold a line end.
    fn encoder<'a>(&'a self, columns: &'a [ArrayRef], in_lines: bool) -> Result<RowEncoder<'a>>;

    /// See [`super::FileFormat::keeps_exactly`].
    fn keeps_exactly(&self, columns: &[ArrayRef]) -> bool;
}

/// Appends the record of one row.
pub(super) type RowEncoder<'a> = Box<dyn Fn(usize, &mut Vec<u8>) -> Result<()> + 'a>;

pub(super) trait RowDecoder: Send {
    /// Takes in a run of records.
    fn load(&mut self, records: &mut Records) -> Result<()>;

    /// The same for lines that are yet to be found.
    fn load_lines(&mut self, records: &mut Records) -> Result<()> {
        records.find_lines();
        self.load(records)
    }

    fn decode(&mut self, records: &Records, column: usize, selection: &Selection) -> Result<ArrayRef>;

    fn take_misreads(&mut self) -> Vec<Misread> {
        Vec::new()
    }
}

pub(super) fn row_format(serde: SerDe, definition: &Definition) -> Result<Arc<dyn RowFormat>> {
    timestamp_formats::TimestampFormats::of(definition)?;
    Ok(match serde {
        SerDe::Delimited => Arc::new(delimited::Delimited::new(definition)?),
        SerDe::Csv => Arc::new(csv::Csv::new(definition)?),
        SerDe::Json => Arc::new(json::Json::new(definition)?),
        SerDe::Regex => Arc::new(regex::Pattern::new(definition)?),
        SerDe::LazyBinary => Arc::new(lazy_binary::LazyBinary::new(definition)?),
        SerDe::MultiDelimited => Arc::new(delimited::Delimited::with_long_delimiter(definition)?),
        _ => return Err(Error::unsupported(format_args!("the SerDe {} in a file of lines or records", serde.class()))),
    })
}
