//! COPY FROM STDIN. A bad line is named, and then nothing is loaded.

use arrow::array::{RecordBatch, StringViewBuilder};
use pgwire::messages::PgWireFrontendMessage as Frontend;
use pgwire::messages::copy::CopyInResponse;
use skep_common::{BATCH_BYTES, BATCH_ROWS, Dialect, Error, HiveType, Result, SqlState};
use skep_engine::LoadTarget;
use skep_pgcatalog::PgType;
use skep_session::{Load, Operation, Preferences};
use skep_values::TimeZone;
use skep_values::exact::{BadValue, Rounding, read_texts};

use super::encoding::Decoder;
use super::records::{self, RawField, Records, malformed};
use super::{CopyOptions, Header, Layout, chosen};
use crate::connection::Connection;
use crate::values::{binary_as_text, client_text};
use crate::wire::{Incoming, violation};

impl Connection {
    pub async fn copy_in(&mut self, target: LoadTarget, options: &CopyOptions) -> Result<Operation> {
        let mut rows = RowReader::new(&target, options, self.session.preferences())?;
        let format = options.format();
        let width = target.columns.len();
        self.outbox.push(&CopyInResponse::new(format as i8, width as i16, vec![format as i16; width]))?;
        self.outbox.flush().await?;
        let mut records = Records::new(options);
        let mut load = Load::begin(&self.session, target.clone())?;
        let mut decoder = Decoder::new(options.charset);
        let mut is_last = false;
        while !is_last {
            match self.inbox.next().await {
                Incoming::Message(Frontend::CopyData(message)) => {
                    records.push(&decoder.decode(&message.data).map_err(|error| rows.fault(error, decoder.line))?);
                }
                Incoming::Message(Frontend::CopyDone(_)) => {
                    records.push(&decoder.finish().map_err(|error| rows.fault(error, decoder.line))?);
                    is_last = true;
                }
                Incoming::Message(Frontend::Flush(_) | Frontend::Sync(_)) => {}
                Incoming::Message(Frontend::CopyFail(failure)) => {
                    return Err(Error::new(
                        SqlState::QUERY_CANCELED,
                        format!("COPY from stdin failed: {}", failure.message),
                    ));
                }
                Incoming::Broken(error) => return Err(error),
                _ => return Err(violation("a message of another kind came during COPY")),
            }
            while let Some(record) = records.next(is_last).map_err(|error| rows.fault(error, records.line))? {
                rows.add(&record, records.line).map_err(|error| rows.fault(error, records.line))?;
                if rows.lines.len() == BATCH_ROWS || rows.bytes > BATCH_BYTES {
                    load.add(rows.take()?).await?;
                }
            }
        }
        load.add(rows.take()?).await?;
        load.finish(&mut self.session).await
    }
}

/// Gathers records as columns of text, and converts them a batch at a time.
struct RowReader<'a> {
    target: &'a LoadTarget,
    options: &'a CopyOptions,
    zone: TimeZone,
    dialect: Dialect,
    force_null: Vec<bool>,
    force_not_null: Vec<bool>,
    texts: Vec<StringViewBuilder>,
    /// The line of each gathered row.
    lines: Vec<u64>,
    bytes: usize,
    awaits_header: bool,
}

impl<'a> RowReader<'a> {
    fn new(target: &'a LoadTarget, options: &'a CopyOptions, preferences: &Preferences) -> Result<Self> {
        let names = target.columns.iter().map(|column| column.label.as_str());
        Ok(Self {
            force_null: chosen(&options.force_null, names.clone())?,
            force_not_null: chosen(&options.force_not_null, names.clone())?,
            texts: names.map(|_| StringViewBuilder::new()).collect(),
            lines: Vec::new(),
            bytes: 0,
            awaits_header: options.header != Header::Absent,
            target,
            options,
            zone: preferences.zone(),
            dialect: preferences.dialect(),
        })
    }

    fn add(&mut self, record: &[u8], line: u64) -> Result<()> {
        // With one column an empty line is a value. With more it can only be a stray.
        if record.is_empty() && (self.texts.len() > 1 || self.awaits_header) {
            return Ok(());
        }
        let fields = records::fields(record, self.options);
        if std::mem::take(&mut self.awaits_header) {
            return self.check_header(&fields);
        }
        if fields.len() != self.texts.len() {
            return Err(self.wrong_width(record, fields.len()));
        }
        let mut row = Vec::with_capacity(fields.len());
        for (position, field) in fields.iter().enumerate() {
            let is_null = field.spells_null
                && if field.is_quoted { self.force_null[position] } else { !self.force_not_null[position] };
            row.push(match field.value.as_deref().filter(|_| !is_null) {
                Some(bytes) if self.options.layout == Layout::Binary => {
                    Some(binary_as_text(bytes, PgType::of(&self.target.columns[position].ty))?.into())
                }
                Some(bytes) => Some(client_text(bytes).ok_or_else(|| {
                    Error::new(SqlState::CHARACTER_NOT_IN_REPERTOIRE, "the text is not UTF-8")
                        .with_hint("Save the file as UTF-8, or give its ENCODING.")
                })?),
                None => None,
            });
        }
        for (texts, text) in self.texts.iter_mut().zip(row) {
            texts.append_option(text);
        }
        self.lines.push(line);
        self.bytes += record.len();
        Ok(())
    }

    /// A header that lists the same columns in another order is refused even unasked, since it would swap them.
    fn check_header(&self, fields: &[RawField]) -> Result<()> {
        let name = |field: &RawField| {
            String::from_utf8_lossy(field.value.as_deref().unwrap_or_default()).trim().to_lowercase()
        };
        let found: Vec<_> = fields.iter().map(name).collect();
        let wanted: Vec<_> = self.target.columns.iter().map(|column| column.label.clone()).collect();
        let is_reordered = found.len() == wanted.len() && wanted.iter().all(|name| found.contains(name));
        if found != wanted && (is_reordered || self.options.header == Header::Checked) {
            return Err(malformed(format!(
                "the header names {}, but the columns are {}",
                found.join(", "),
                wanted.join(", ")
            ))
            .with_hint("List the columns after the table's name, in the file's order."));
        }
        Ok(())
    }

    fn wrong_width(&self, record: &[u8], found: usize) -> Error {
        let wanted = self.texts.len();
        let fits = |delimiter: &&u8| record.iter().filter(|byte| byte == delimiter).count() + 1 == wanted;
        let other = b",;\t|".iter().filter(|delimiter| **delimiter != self.options.delimiter && wanted > 1).find(fits);
        let hint = other.map(|delimiter| match delimiter {
            b',' if self.options.layout == Layout::Text => "The data looks like CSV: add WITH (FORMAT csv).".to_owned(),
            b'\t' => "The fields look separated by tabs: add DELIMITER E'\\t'.".to_owned(),
            _ => format!("The fields look separated by \"{0}\": add DELIMITER '{0}'.", char::from(*delimiter)),
        });
        malformed(format!("expected {wanted} fields, found {found}")).with_optional_hint(hint)
    }

    /// Names the line, unless an earlier one that is still waiting to be converted is bad too.
    fn fault(&mut self, error: Error, line: u64) -> Error {
        self.take().err().unwrap_or_else(|| self.located(&error, &format!("line {line}")))
    }

    fn located(&self, error: &Error, place: &str) -> Error {
        Error::new(error.state(), format!("COPY {}, {place}: {error}", self.target.table_name()))
            .with_detail("No rows were loaded.")
            .with_optional_hint(error.hint().map(String::from))
    }

    fn take(&mut self) -> Result<RecordBatch> {
        let lines = std::mem::take(&mut self.lines);
        let texts = self.texts.iter_mut().map(StringViewBuilder::finish).collect::<Vec<_>>();
        self.bytes = 0;
        let (mut arrays, mut faults) = (Vec::new(), Vec::new());
        for (texts, column) in texts.iter().zip(&self.target.columns) {
            // PostgreSQL rounds a number to its column's scale, and takes the day of a timestamp.
            let may_round =
                self.dialect == Dialect::Postgres && matches!(column.ty, HiveType::Decimal { .. } | HiveType::Date);
            match read_texts(
                texts,
                &column.ty,
                if may_round { Rounding::Allowed } else { Rounding::Refused },
                self.zone,
            ) {
                Ok(array) => arrays.push(array),
                Err(bad) => faults.push((bad, texts, &column.label)),
            }
        }
        let Some((BadValue { row, mut error }, texts, column)) = faults.into_iter().min_by_key(|(bad, ..)| bad.row)
        else {
            return self.target.batch(arrays);
        };
        let line = lines.get(row).copied().unwrap_or(1);
        if line == 1 && texts.iter().next().flatten().is_some_and(|text| text.trim().eq_ignore_ascii_case(column)) {
            error = error.with_hint("The first line looks like a header: add HEADER.");
        }
        Err(self.located(&error, &format!("line {line}, column {column}")))
    }
}
