//! RCFile: groups of rows, stored a column at a time as text or in LazyBinary's encoding.
//!
//! The format has no checksum. Skep puts a group's at the end of its key, after the lengths of the last column's cells,
//! where a reader that has found all its cells does not look.

use std::io::Cursor;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use itertools::Itertools;
use skep_common::{BATCH_ROWS, Column, Error, Result, SerDe};
use skep_files::{OpenFile, StagedFile};

use super::{COLUMN_COUNT_KEY, ContainerInput, ContainerOutput, SYNC, in_blocks, vint};
use crate::codec::{Codec, read_exactly, read_u32};
use crate::context::Misread;
use crate::definition::Definition;
use crate::serdes::lazy_binary::LazyBinary;
use crate::serdes::text_values::TextOptions;
use crate::serdes::text_writer::{self, Separators, TextWriter};
use crate::serdes::{LineEnds, RowEncoder, misreads};
use crate::{FileFormat, FileWriter, ReadRequest, RowReader, Selection, damaged};

/// Far more than the 4 MiB of Hive's groups can hold.
const MOST_GROUP_ROWS: usize = 1 << 26;
const CHECKSUM_BYTES: usize = 4;

#[derive(Debug)]
enum Cells {
    Text(TextOptions),
    Binary(LazyBinary),
}

#[derive(Debug)]
pub(crate) struct RcFile {
    serde: SerDe,
    definition: Definition,
    cells: Cells,
    output_codec: Option<Codec>,
}

impl RcFile {
    pub fn new(serde: SerDe, definition: Definition) -> Result<Self> {
        let cells = match serde {
            SerDe::ColumnarText => Cells::Text(TextOptions::new(&definition)),
            SerDe::ColumnarBinary => Cells::Binary(LazyBinary::new(&definition)?),
            _ => return Err(Error::unsupported(format_args!("the SerDe {} in an RCFile", serde.class()))),
        };
        Ok(Self { cells, output_codec: Codec::for_output(definition.context.settings())?, serde, definition })
    }

    fn cell_encoder<'a>(&'a self, column: &'a Column, values: &'a ArrayRef) -> RowEncoder<'a> {
        match &self.cells {
            Cells::Text(options) => {
                let writer = TextWriter::new(
                    options,
                    column,
                    values,
                    Separators { delimiter: None, line_ends: LineEnds::Allowed },
                );
                Box::new(move |row, out| writer.write(row, out))
            }
            Cells::Binary(binary) => Box::new(move |row, out| binary.write_cell(column, values, row, out)),
        }
    }
}

impl FileFormat for RcFile {
    fn columns(&self) -> &[Column] {
        &self.definition.columns
    }

    fn read(self: Arc<Self>, file: OpenFile, request: ReadRequest) -> Result<Box<dyn RowReader>> {
        let input = ContainerInput::open(&file, request.range)?;
        let width = input.header.column_count()?;
        let wanted = request.columns.to_vec();
        let amended = input.header.amend(&self.definition).map(|definition| Self::new(self.serde, definition));
        Ok(Box::new(Reader {
            format: amended.transpose()?.map_or(self, Arc::new),
            input,
            width,
            wanted,
            group: Group::default(),
            run: 0..0,
            misreads: Vec::new(),
        }))
    }

    fn write(self: Arc<Self>, file: StagedFile) -> Result<Box<dyn FileWriter>> {
        let opening = [&b"RCF\x01"[..], &[u8::from(self.output_codec.is_some())]].concat();
        let mut metadata = vec![(COLUMN_COUNT_KEY, self.columns().len().to_string())];
        if let Cells::Binary(binary) = &self.cells {
            metadata.push(binary.calendar_entry());
        }
        let output = ContainerOutput::begin(file, opening, self.output_codec, &metadata)?;
        Ok(Box::new(Writer { format: self, output }))
    }

    fn keeps_exactly(&self, columns: &[ArrayRef]) -> bool {
        match &self.cells {
            Cells::Text(options) => self
                .columns()
                .iter()
                .zip(columns)
                .all(|(column, values)| text_writer::keeps_exactly(options, values, &column.ty)),
            Cells::Binary(_) => true,
        }
    }
}

#[derive(Default)]
struct Group {
    offset: u64,
    rows: usize,
    /// `None` for a column that is not wanted.
    columns: Vec<Option<StoredColumn>>,
}

struct Reader {
    format: Arc<RcFile>,
    input: ContainerInput,
    width: usize,
    wanted: Vec<usize>,
    group: Group,
    run: Range<usize>,
    misreads: Vec<Misread>,
}

impl Reader {
    fn read_group(&mut self) -> Result<Group> {
        let ContainerInput { header, has_checksums, bytes, .. } = &mut self.input;
        let offset = bytes.position - 4;
        let (_plain_key_length, key_length) = (read_u32(&mut *bytes)?, read_u32(&mut *bytes)?);
        let whole_key = header.decompress(read_exactly(&mut *bytes, key_length as usize)?)?;
        let mut key = &whole_key[..];
        let mut hasher = has_checksums.then(crc32fast::Hasher::new);
        let rows = Some(vint::read_length(&mut key)?)
            .filter(|&rows| rows <= MOST_GROUP_ROWS)
            .ok_or_else(|| damaged("a group has too many rows"))?;
        let column = |index| {
            let (stored_length, _plain_length, list_length) =
                (vint::read_length(&mut key)?, vint::read(&mut key)?, vint::read_length(&mut key)?);
            let lengths = key.split_off(..list_length).ok_or_else(|| damaged("a group's key is too short"))?;
            let stored = read_exactly(&mut *bytes, stored_length)?;
            if let Some(hasher) = &mut hasher {
                hasher.update(&stored);
            }
            if self.wanted.binary_search(&index).is_err() {
                return Ok(None);
            }
            let cells = header.decompress(stored)?;
            let lengths = Cursor::new(lengths.to_vec());
            Ok::<_, Error>(Some(StoredColumn { cells, lengths, repeated: (0, 0), bounds: Vec::new() }))
        };
        let columns = (0..self.width).map(column).try_collect()?;
        if let Some(hasher) = hasher
            && whole_key.split_last_chunk().is_none_or(|(key, stored)| checksum(hasher, key) != *stored)
        {
            return Err(damaged("a group has the wrong checksum"));
        }
        Ok(Group { offset, rows, columns })
    }
}

/// Of a group's stored values, which `hasher` has taken, and its key.
fn checksum(mut hasher: crc32fast::Hasher, key: &[u8]) -> [u8; CHECKSUM_BYTES] {
    hasher.update(key);
    hasher.finalize().to_be_bytes()
}

/// Lengths are expanded a run of rows at a time, since a few bytes of them can stand for millions of cells.
struct StoredColumn {
    cells: Vec<u8>,
    /// A length may be followed by the complement of the number of further cells that have it.
    lengths: Cursor<Vec<u8>>,
    /// The last length, and how many cells are yet to have it.
    repeated: (usize, usize),
    /// Where each cell of the run begins, and the last ends.
    bounds: Vec<usize>,
}

impl StoredColumn {
    fn advance(&mut self, rows: usize) -> Result<()> {
        let mut end = self.bounds.last().copied().unwrap_or(0);
        self.bounds = vec![end];
        while self.bounds.len() <= rows {
            self.repeated = match self.repeated {
                (length, 0) => match vint::read(&mut self.lengths)? {
                    new @ 0.. => (new as usize, 1),
                    repeats => (length, !repeats as usize),
                },
                (length, _) if length > self.cells.len() - end => return Err(damaged("a column is too short")),
                (length, count) => {
                    end += length;
                    self.bounds.push(end);
                    (length, count - 1)
                }
            };
        }
        Ok(())
    }
}

impl RowReader for Reader {
    fn advance(&mut self) -> Result<Option<usize>> {
        while self.run.end == self.group.rows {
            match self.input.next_length()? {
                None => return Ok(None),
                Some(SYNC) => {}
                Some(_) => (self.group, self.run) = (self.read_group()?, 0..0),
            }
        }
        self.run = self.run.end..self.group.rows.min(self.run.end + BATCH_ROWS);
        self.group.columns.iter_mut().flatten().try_for_each(|column| column.advance(self.run.len()))?;
        Ok(Some(self.run.len()))
    }

    fn decode(&mut self, index: usize, selection: &Selection) -> Result<ArrayRef> {
        let column = &self.format.definition.columns[index];
        let stored = self.group.columns.get(index).and_then(Option::as_ref);
        let cell = |row: usize| stored.map(|stored| &stored.cells[stored.bounds[row]..stored.bounds[row + 1]]);
        match &self.format.cells {
            Cells::Text(options) => {
                let cells = selection.map(|row| options.cell(cell(row)?));
                let values = options.column(&cells, &column.ty, 1)?;
                self.misreads.extend(misreads::unparsed(column, &cells, &values));
                Ok(values)
            }
            Cells::Binary(binary) => binary.read_cells(selection.map(cell), &column.ty),
        }
    }

    fn held_bytes(&self) -> usize {
        self.group.columns.iter().flatten().map(|column| column.cells.len()).sum()
    }

    fn offset(&self, _: usize) -> u64 {
        self.group.offset
    }

    fn take_misreads(&mut self) -> Vec<Misread> {
        std::mem::take(&mut self.misreads)
    }
}

/// Each batch is a group.
struct Writer {
    format: Arc<RcFile>,
    output: ContainerOutput,
}

impl Writer {
    fn write_group(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let rows = columns[0].len();
        let mut key = Vec::new();
        let mut values = Vec::new();
        vint::write(rows as i64, &mut key);
        for (index, (column, array)) in self.format.columns().iter().zip(columns).enumerate() {
            let encode = self.format.cell_encoder(column, array);
            let mut cells = Vec::new();
            let mut list = Vec::new();
            let length = |row| {
                let start = cells.len();
                encode(row, &mut cells).map(|()| cells.len() - start)
            };
            for (count, length) in (0..rows).map(length).collect::<Result<Vec<_>>>()?.into_iter().dedup_with_count() {
                vint::write(length as i64, &mut list);
                if count > 1 {
                    vint::write(!(count as i64 - 1), &mut list);
                }
            }
            let plain_length = cells.len();
            let stored = self.output.compress(cells)?;
            let list_length = list.len() + if index + 1 == columns.len() { CHECKSUM_BYTES } else { 0 };
            for &length in [stored.len(), plain_length, list_length].iter() {
                vint::write(length as i64, &mut key);
            }
            key.extend(list);
            values.extend(stored);
        }
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(&values);
        key.extend(checksum(hasher, &key));
        let plain_length = key.len();
        let key = self.output.compress(key)?;
        let lengths =
            [plain_length + values.len(), plain_length, key.len()].map(|length| (length as u32).to_be_bytes());
        self.output.write_after_marker(&[lengths.as_flattened(), &key, &values].concat())
    }
}

impl FileWriter for Writer {
    fn write(&mut self, columns: &[ArrayRef]) -> Result<()> {
        if let Cells::Binary(binary) = &self.format.cells {
            binary.check_writable(columns)?;
        }
        in_blocks(columns).try_for_each(|group| self.write_group(&group))
    }

    fn buffered_bytes(&self) -> usize {
        0
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
