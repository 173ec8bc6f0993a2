//! OpenCSVSerde. Its quoting is opencsv's, which no CSV crate has: a quote may open anywhere, and a lone escape vanishes.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use itertools::Itertools;
use skep_catalog::Column;
use skep_common::{Error, HiveType, Result, SqlState};
use skep_functions::Renderer;

use super::by_line::{ByLine, LineParser, Row};
use super::text_values::{Cell, TextOptions};
use super::{RowDecoder, RowEncoder, RowFormat};
use crate::formats::Definition;

#[derive(Debug)]
pub(super) struct Csv {
    columns: Vec<Column>,
    options: TextOptions,
    separator: char,
    quote: char,
    escape: char,
}

impl Csv {
    pub fn new(definition: &Definition) -> Result<Self> {
        let first = |name, default| definition.property(name).and_then(|value| value.chars().next()).unwrap_or(default);
        let (separator, quote) = (first("separatorChar", ','), first("quoteChar", '"'));
        // Hive takes `"` here to mean the default.
        let escape = Some(first("escapeChar", '\\')).filter(|&escape| escape != '"').unwrap_or('\\');
        if ![separator, quote, escape].iter().all_unique() {
            return Err(definition.invalid(
                "separatorChar",
                "a character that differs from quoteChar and escapeChar, which must differ too",
            ));
        }
        Ok(Self {
            columns: definition.columns.clone(),
            options: TextOptions::plain(definition),
            separator,
            quote,
            escape,
        })
    }

    fn push_quoted(&self, text: &str, line: &mut String) {
        line.push(self.quote);
        for c in text.chars() {
            line.extend(std::iter::repeat_n(c, 1 + usize::from(c == self.quote || c == self.escape)));
        }
        line.push(self.quote);
    }
}

impl LineParser for Csv {
    const SHORT_LINE_ADVICE: Option<&'static str> = Some(
        "The line has too few fields. If the file has another separator, SET SERDEPROPERTIES ('separatorChar'=';'); \
         if it has a title, SET TBLPROPERTIES ('skip.header.line.count'='2').",
    );

    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn parse(&self, line: &str, row: &mut Row) -> Result<Option<&'static str>> {
        let (mut field, mut column) = (String::new(), 0);
        let (mut in_quotes, mut in_field) = (false, false);
        let mut chars = line.char_indices().peekable();
        while let Some((at, c)) = chars.next() {
            let next = chars.peek().map(|&(_, next)| next);
            let protects_next = next == Some(self.quote) || (c == self.escape && next == Some(self.escape));
            if (c == self.escape || c == self.quote) && protects_next && (in_quotes || in_field) {
                field.extend(chars.next().map(|(_, next)| next));
            } else if c == self.quote {
                let is_inside =
                    at > 2 && !line[..at].ends_with(self.separator) && next.is_some_and(|next| next != self.separator);
                if is_inside && !field.is_empty() && field.trim().is_empty() {
                    field.clear();
                } else if is_inside {
                    field.push(c);
                }
                (in_quotes, in_field) = (!in_quotes, !in_field);
            } else if c == self.separator && !in_quotes {
                row.set(column, &field);
                field.clear();
                (column, in_field) = (column + 1, false);
            } else if c != self.escape {
                field.push(c);
                in_field = true;
            }
        }
        row.set(column, &field);
        Ok(in_quotes.then_some(
            "A quote is not closed on its line. A table cannot read a field that spans lines, but COPY can.",
        ))
    }

    fn column(&self, cells: &[Cell], ty: &HiveType) -> Result<ArrayRef> {
        self.options.column(cells, ty, 1)
    }
}

impl RowFormat for Csv {
    fn decoder(self: Arc<Self>, _: &[usize]) -> Box<dyn RowDecoder> {
        ByLine::boxed(self)
    }

    fn encoder<'a>(&'a self, columns: &'a [ArrayRef], in_lines: bool) -> Result<RowEncoder<'a>> {
        let renderers = self
            .columns
            .iter()
            .zip(columns)
            .map(|(column, values)| (column, Renderer::new(values, &column.ty, self.options.zone)));
        let renderers = renderers.collect_vec();
        Ok(Box::new(move |row, out| {
            let mut line = String::new();
            for (index, (column, renderer)) in renderers.iter().enumerate() {
                line.extend((index > 0).then_some(self.separator));
                let Some(text) = renderer.text(row) else { continue };
                if in_lines && text.contains(['\n', '\r']) {
                    let message = format!(
                        "a value for column \"{}\" holds a line break, which would corrupt the row",
                        column.name
                    );
                    return Err(Error::new(SqlState::DATA_EXCEPTION, message)
                        .with_hint("Store it as ORC or PARQUET, or replace() the character."));
                }
                self.push_quoted(&text, &mut line);
            }
            out.extend_from_slice(line.as_bytes());
            Ok(())
        }))
    }

    /// NULL reads back as the empty string.
    fn keeps_exactly(&self, columns: &[ArrayRef]) -> bool {
        columns.iter().all(|values| values.logical_null_count() == 0)
    }
}
