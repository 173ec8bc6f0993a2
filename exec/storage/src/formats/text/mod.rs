//! Text files: one row a line, in any SerDe, codec and character set.

mod lines;

use std::io::Write;
use std::sync::Arc;

use arrow::array::ArrayRef;
use encoding_rs::{Encoding, UTF_8};
use skep_catalog::{Column, SerDe};
use skep_common::{Error, Notice, Result, SqlState};

use super::codec::{Codec, Encoder};
use super::serdes::{Records, RowDecoder, RowFormat, row_format};
use super::{Definition, FileFormat, FileWriter, ReadRequest, RowReader, Selection};
use crate::Place;
use crate::context::Misread;
use crate::store::OpenFile;
use crate::write::StagedFile;

#[derive(Debug)]
pub(super) struct TextFile {
    definition: Definition,
    rows: Arc<dyn RowFormat>,
    /// `None` for UTF-8.
    encoding: Option<&'static Encoding>,
    header_lines: usize,
    footer_lines: usize,
    output_codec: Option<Codec>,
}

impl TextFile {
    pub fn new(serde: SerDe, definition: Definition) -> Result<Self> {
        let encoding = definition.property("serialization.encoding").map(|name| {
            let spellings = [name.to_owned(), name.replace('_', "-")];
            let known = spellings
                .iter()
                .find_map(|name| Encoding::for_label(name.as_bytes()))
                .filter(|known| known.is_ascii_compatible());
            known.ok_or_else(|| {
                definition
                    .invalid("serialization.encoding", "a character set that extends ASCII, such as ISO-8859-1 or GBK")
            })
        });
        Ok(Self {
            rows: row_format(serde, &definition)?,
            encoding: encoding.transpose()?.filter(|&encoding| encoding != UTF_8),
            header_lines: definition.number("skip.header.line.count")?.unwrap_or(0),
            footer_lines: definition.number("skip.footer.line.count")?.unwrap_or(0),
            output_codec: Codec::for_output(definition.context.settings())?,
            definition,
        })
    }
}

impl FileFormat for TextFile {
    fn columns(&self) -> &[Column] {
        &self.definition.columns
    }

    /// The first range skips a header of one line, since every other range skips its own first line.
    fn is_splittable(&self, file: &Place) -> bool {
        Codec::of_file_name(file.name()).is_none() && self.header_lines <= 1 && self.footer_lines == 0
    }

    fn read(self: Arc<Self>, file: OpenFile, request: ReadRequest) -> Result<Box<dyn RowReader>> {
        if request.range.start == 0
            && matches!(file.head(2)?[..], [0xFF, 0xFE] | [0xFE, 0xFF])
            && self.encoding.is_none()
        {
            return Err(
                Error::new(SqlState::CHARACTER_NOT_IN_REPERTOIRE, "it is UTF-16 text").with_hint("Save it as UTF-8.")
            );
        }
        Ok(Box::new(Reader {
            blocks: lines::Blocks::new(&file, request.range, self.header_lines, self.footer_lines)?,
            decoder: self.rows.clone().decoder(request.columns),
            encoding: self.encoding,
            records: Records::default(),
            position: 0,
        }))
    }

    fn estimate_rows(&self, file: &OpenFile) -> Result<Option<u64>> {
        if Codec::of_file_name(file.place().name()).is_some() {
            return Ok(None);
        }
        let head = file.head(32 << 10)?;
        let lines = memchr::memchr_iter(b'\n', &head).count().max(1) as u64;
        Ok(Some(lines * file.size() / head.len().max(1) as u64))
    }

    fn write(self: Arc<Self>, output: StagedFile) -> Result<Box<dyn FileWriter>> {
        if self.skips_lines() {
            let warning =
                Notice::warning("the table skips lines of each file, so some of the new rows will not be read");
            self.definition.context.warn(warning.with_hint("As in Hive, no header or footer is written. Insert into a table without skip.header.line.count and skip.footer.line.count."));
        }
        let output = match self.output_codec {
            Some(codec) => codec.encoder(output)?,
            None => Box::new(output),
        };
        Ok(Box::new(Writer { format: self, output }))
    }

    fn extension(&self) -> &'static str {
        self.output_codec.map_or("", Codec::extension)
    }

    fn skips_lines(&self) -> bool {
        self.header_lines > 0 || self.footer_lines > 0
    }

    fn keeps_exactly(&self, columns: &[ArrayRef]) -> bool {
        !self.skips_lines() && self.rows.keeps_exactly(columns)
    }
}

struct Reader {
    blocks: lines::Blocks,
    decoder: Box<dyn RowDecoder>,
    encoding: Option<&'static Encoding>,
    records: Records,
    position: u64,
}

impl RowReader for Reader {
    fn advance(&mut self) -> Result<Option<usize>> {
        let Some(position) = self.blocks.next(&mut self.records.bytes)? else { return Ok(None) };
        if let Some(encoding) = self.encoding {
            self.records.bytes = encoding.decode_without_bom_handling(&self.records.bytes).0.into_owned().into_bytes();
        }
        self.position = position;
        self.decoder.load_lines(&mut self.records)?;
        Ok(Some(self.records.ranges.len()))
    }

    fn decode(&mut self, column: usize, selection: &Selection) -> Result<ArrayRef> {
        self.decoder.decode(&self.records, column, selection)
    }

    fn offset(&self, row: usize) -> u64 {
        self.position + u64::from(self.records.ranges[row].start)
    }

    fn take_misreads(&mut self) -> Vec<Misread> {
        self.decoder.take_misreads()
    }
}

struct Writer {
    format: Arc<TextFile>,
    output: Box<dyn Encoder>,
}

impl FileWriter for Writer {
    fn write(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let (encode, mut lines) = (self.format.rows.encoder(columns, true)?, Vec::new());
        for row in 0..columns.first().map_or(0, |values| values.len()) {
            encode(row, &mut lines)?;
            lines.push(b'\n');
        }
        if let Some(encoding) = self.format.encoding {
            let text = String::from_utf8_lossy(&lines);
            let (encoded, _, has_gaps) = encoding.encode(&text);
            if has_gaps {
                let message = format!("a value has a character that the table's encoding, {}, lacks", encoding.name());
                return Err(Error::new(SqlState::CHARACTER_NOT_IN_REPERTOIRE, message));
            }
            return Ok(self.output.write_all(&encoded)?);
        }
        Ok(self.output.write_all(&lines)?)
    }

    fn buffered_bytes(&self) -> usize {
        0
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(self.output.end()?)
    }
}
