//! COPY TO STDOUT.

use pgwire::messages::copy::{CopyDone, CopyOutResponse};
use skep_common::raw_bytes::shown;
use skep_common::{HiveType, Result};
use skep_values::render::Renderer;

use super::encoding::encode_from;
use super::{BINARY_SIGNATURE, CopyOptions, Header, Layout, chosen};
use crate::connection::Connection;
use crate::statement::ResultSet;
use crate::values::write_tuple;

impl Connection {
    pub async fn copy_out(&mut self, mut result: ResultSet, options: &CopyOptions) -> Result<u64> {
        let formats = vec![options.format(); result.fields.len()];
        let lines = Lines::new(options, &result)?;
        self.outbox.push(&CopyOutResponse::new(
            options.format() as i8,
            formats.len() as i16,
            vec![options.format() as i16; formats.len()],
        ))?;
        let count = if options.layout == Layout::Binary {
            // Drivers expect the header in the same message as the first row.
            let mut header = [BINARY_SIGNATURE, &[0; 8]].concat();
            let write = |encoders: &[Renderer], row, out: &mut Vec<u8>| {
                out.append(&mut header);
                write_tuple(encoders, row, out);
            };
            let count = self.send_rows(&mut result, &formats, usize::MAX, b'd', write).await?;
            self.outbox.frame(b'd', |out| out.extend(header.into_iter().chain([0xff, 0xff])));
            count
        } else {
            // After a character that the encoding lacks, no more data is sent.
            let mut outcome = Ok(());
            let mut send = |out: &mut Vec<u8>, write: &dyn Fn(&mut Vec<u8>)| {
                if outcome.is_ok() {
                    let start = out.len();
                    write(out);
                    outcome = options.charset.map_or(Ok(()), |charset| encode_from(charset, start, out));
                }
            };
            if options.header != Header::Absent {
                self.outbox.frame(b'd', |out| send(out, &|out| lines.write_header(&result, out)));
            }
            let write =
                |encoders: &[Renderer], row, out: &mut Vec<u8>| send(out, &|out| lines.write(encoders, row, out));
            let count = self.send_rows(&mut result, &formats, usize::MAX, b'd', write).await?;
            outcome.map(|()| count)?
        };
        self.outbox.push(&CopyDone::new())?;
        Ok(count as u64)
    }
}

/// Writes rows as text or CSV.
struct Lines<'a> {
    options: &'a CopyOptions,
    /// The bytes that cannot stand in a value as they are.
    is_special: [bool; 256],
    columns: Vec<Treatment>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Treatment {
    /// The type's text can hold nothing special.
    Plain,
    Checked,
    Quoted,
}

impl<'a> Lines<'a> {
    fn new(options: &'a CopyOptions, result: &ResultSet) -> Result<Self> {
        let special =
            if options.layout == Layout::Csv { [options.quote, b'\n', b'\r', options.delimiter] } else { *b"\\\n\r\t" };
        let is_special =
            std::array::from_fn(|byte| special.contains(&(byte as u8)) || byte == usize::from(options.delimiter));
        let has_usual_options = b",\t|;".contains(&options.delimiter)
            && options.quote == b'"'
            && ["", "\\N"].contains(&options.null.as_str());
        let is_plain = |ty: &HiveType| has_usual_options && (ty.is_numeric() || ty.is_datetime());
        let is_forced = chosen(&options.force_quote, result.fields.iter().map(|field| field.column.label.as_str()))?;
        let columns = result.fields.iter().zip(is_forced).map(|(field, is_forced)| {
            if is_forced {
                Treatment::Quoted
            } else if is_plain(&field.column.ty) {
                Treatment::Plain
            } else {
                Treatment::Checked
            }
        });
        Ok(Self { options, is_special, columns: columns.collect() })
    }

    fn write_header(&self, result: &ResultSet, out: &mut Vec<u8>) {
        for field in &result.fields {
            self.write_value(Treatment::Checked, out, |out| {
                out.extend_from_slice(shown(&field.column.label).as_bytes())
            });
            out.push(self.options.delimiter);
        }
        end_line(out);
    }

    fn write(&self, encoders: &[Renderer], row: usize, out: &mut Vec<u8>) {
        for (encoder, treatment) in encoders.iter().zip(&self.columns) {
            if encoder.is_null(row) {
                out.extend_from_slice(self.options.null.as_bytes())
            } else {
                self.write_value(*treatment, out, |out| encoder.write(row, out))
            }
            out.push(self.options.delimiter);
        }
        end_line(out);
    }

    /// Writes the value as it is, and then over again in the rare case that it needs protecting.
    #[inline]
    fn write_value(&self, treatment: Treatment, out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
        let start = out.len();
        write(out);
        if treatment == Treatment::Plain {
            return;
        }
        let value = &out[start..];
        let has_special = value.iter().fold(false, |found, byte| found | self.is_special[usize::from(*byte)]);
        if self.options.layout == Layout::Text && has_special {
            self.escape(out.split_off(start), out);
        } else if self.options.layout == Layout::Csv
            && (has_special
                || treatment == Treatment::Quoted
                || value == self.options.null.as_bytes()
                || value == b"\\.")
        {
            self.quote(out.split_off(start), out);
        }
    }

    fn escape(&self, value: Vec<u8>, out: &mut Vec<u8>) {
        for byte in value {
            match byte {
                b'\n' => out.extend_from_slice(b"\\n"),
                b'\r' => out.extend_from_slice(b"\\r"),
                b'\t' => out.extend_from_slice(b"\\t"),
                _ if self.is_special[usize::from(byte)] => out.extend([b'\\', byte]),
                _ => out.push(byte),
            }
        }
    }

    fn quote(&self, value: Vec<u8>, out: &mut Vec<u8>) {
        let CopyOptions { quote, escape, .. } = *self.options;
        out.push(quote);
        for byte in value {
            out.extend((byte == quote || byte == escape).then_some(escape).into_iter().chain([byte]));
        }
        out.push(quote);
    }
}

/// Turns the last delimiter into the end of the line.
fn end_line(out: &mut Vec<u8>) {
    out.pop();
    out.push(b'\n');
}
