//! LazySimpleSerDe, Hive's default, and MultiDelimitSerDe, whose delimiter between columns may be several bytes.

use std::sync::Arc;

use arrow::array::ArrayRef;
use itertools::Itertools;
use memchr::memmem;
use skep_catalog::Column;
use skep_common::Result;

use super::fields::Fields;
use super::text_values::TextOptions;
use super::text_writer::{self, Surroundings, TextWriter};
use super::usual_values::Block;
use super::{Records, RowDecoder, RowEncoder, RowFormat, misreads};
use crate::StorageContext;
use crate::context::Misread;
use crate::formats::{Definition, Selection};

#[derive(Debug)]
pub(super) struct Delimited {
    columns: Vec<Column>,
    options: TextOptions,
    delimiter: Vec<u8>,
    last_takes_rest: bool,
    context: Arc<StorageContext>,
}

impl Delimited {
    pub fn new(definition: &Definition) -> Result<Self> {
        let options = TextOptions::new(definition);
        let last_takes_rest = definition.flag("serialization.last.column.takes.rest").unwrap_or(false);
        Ok(Self {
            columns: definition.columns.clone(),
            delimiter: vec![options.separators[0]],
            options,
            last_takes_rest,
            context: definition.context.clone(),
        })
    }

    pub fn with_long_delimiter(definition: &Definition) -> Result<Self> {
        let delimiter = definition.property("field.delim").filter(|delimiter| !delimiter.is_empty());
        let delimiter = delimiter.ok_or_else(|| definition.invalid("field.delim", "the text between fields"))?;
        Ok(Self { delimiter: delimiter.into(), ..Self::new(definition)? })
    }
}

impl RowFormat for Delimited {
    fn decoder(self: Arc<Self>, columns: &[usize]) -> Box<dyn RowDecoder> {
        Box::new(Decoder {
            format: self,
            needs_fields: !columns.is_empty(),
            fields: Fields::default(),
            misreads: Vec::new(),
        })
    }

    fn encoder<'a>(&'a self, columns: &'a [ArrayRef], in_lines: bool) -> Result<RowEncoder<'a>> {
        let writers = self.columns.iter().zip(columns).enumerate().map(|(index, (column, values))| {
            let takes_rest = self.last_takes_rest && index + 1 == columns.len();
            let around = Surroundings { delimiter: (!takes_rest).then_some(&self.delimiter), in_lines };
            TextWriter::new(&self.options, column, values, around)
        });
        let writers = writers.collect_vec();
        Ok(Box::new(move |row, out| {
            for (index, writer) in writers.iter().enumerate() {
                if index > 0 {
                    out.extend_from_slice(&self.delimiter);
                }
                writer.write(row, out)?;
            }
            Ok(())
        }))
    }

    fn keeps_exactly(&self, columns: &[ArrayRef]) -> bool {
        self.columns
            .iter()
            .zip(columns)
            .all(|(column, values)| text_writer::keeps_exactly(&self.options, values, &column.ty))
    }
}

struct Decoder {
    format: Arc<Delimited>,
    needs_fields: bool,
    fields: Fields,
    misreads: Vec<Misread>,
}

impl Decoder {
    /// Finds the faults under which no field fails to parse: blank lines, and one field of text a line.
    fn check_lines(&mut self, records: &Records) {
        if !self.format.options.null.is_empty() {
            self.misreads.extend(misreads::blank(&self.format.columns, records.iter(), &self.format.delimiter));
        }
        let (Some(second), Some(line)) = (self.format.columns.get(1), records.iter().find(|line| !line.is_empty()))
        else {
            return;
        };
        if (0..records.ranges.len()).all(|row| self.fields.count(row) == 1) {
            self.misreads.extend(misreads::undivided(second, records.ranges.len(), line));
        }
    }
}

impl RowDecoder for Decoder {
    fn load(&mut self, records: &mut Records) -> Result<()> {
        match (&self.format.delimiter[..], self.needs_fields) {
            (_, false) => return Ok(()),
            (&[delimiter], _) => {
                self.fields.index_records(records, 1, |text| self.format.options.find(text, delimiter))
            }
            (delimiter, _) => {
                let finder = memmem::Finder::new(delimiter);
                self.fields.index_records(records, delimiter.len(), |text| finder.find(text));
            }
        }
        self.check_lines(records);
        Ok(())
    }

    fn load_lines(&mut self, records: &mut Records) -> Result<()> {
        let is_plain =
            self.format.delimiter.len() == 1 && self.format.options.escape.is_none() && records.bytes.ends_with(b"\n");
        if !(self.needs_fields && is_plain) || memchr::memchr(b'\r', &records.bytes).is_some() {
            records.find_lines();
            return self.load(records);
        }
        self.fields.index_lines(records, self.format.delimiter[0]);
        self.check_lines(records);
        Ok(())
    }

    fn decode(&mut self, records: &Records, column: usize, selection: &Selection) -> Result<ArrayRef> {
        let Delimited { columns, options, delimiter, last_takes_rest, context } = &*self.format;
        let takes_rest = *last_takes_rest && column + 1 == columns.len();
        if options.escape.is_none()
            && !takes_rest
            && let Some(fields) = self.fields.spans(records, selection, column, delimiter.len())
            && let Some(values) =
                (Block { text: &records.bytes, null: &options.null }).column(&fields, &columns[column].ty)
        {
            return Ok(values);
        }
        let cells = selection.map(|row| {
            let (start, end) = self.fields.get(records, row, column, delimiter.len())?;
            options.cell(&records.bytes[start..if takes_rest { records.ranges[row].end as usize } else { end }])
        });
        let values = options.column(&cells, &columns[column].ty, 1)?;
        self.misreads.extend(misreads::unparsed(&columns[column], &cells, &values));
        misreads::not_utf8(&columns[column], &cells).into_iter().for_each(|warning| context.warn(warning));
        Ok(values)
    }

    fn take_misreads(&mut self) -> Vec<Misread> {
        std::mem::take(&mut self.misreads)
    }
}
