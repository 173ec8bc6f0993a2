//! RegexSerDe: each group of a regular expression is a column.

use std::sync::Arc;

use arrow::array::ArrayRef;
use fancy_regex::Regex;
use itertools::Itertools;
use skep_common::{Column, Dialect, Error, HiveType, Result, SqlState};
use skep_values::compile_regex;

use super::by_line::{ByLine, LineParser, Row};
use super::text_values::{Cell, TextOptions};
use super::{LineEnds, RowDecoder, RowEncoder, RowFormat};
use crate::StorageContext;
use crate::definition::Definition;

#[derive(Debug)]
pub(super) struct Pattern {
    columns: Vec<Column>,
    options: TextOptions,
    context: Arc<StorageContext>,
    regex: Regex,
}

impl Pattern {
    pub fn new(definition: &Definition) -> Result<Self> {
        definition.refuse_types("RegexSerDe", |ty| !ty.is_primitive() || *ty == HiveType::Binary)?;
        let expected = format!("a regular expression with {} groups, one for each column", definition.columns.len());
        let pattern = definition.property("input.regex").ok_or_else(|| definition.invalid("input.regex", &expected))?;
        let flags = if definition.flag("input.regex.case.insensitive") == Some(true) { "si" } else { "s" };
        let regex = compile_regex(&format!("(?{flags})\\A(?:{pattern})\\z"), Dialect::Hive)?;
        if regex.captures_len() != definition.columns.len() + 1 {
            return Err(definition.invalid("input.regex", &expected));
        }
        let context = definition.context.clone();
        Ok(Self { columns: definition.columns.clone(), context, options: TextOptions::plain(definition), regex })
    }
}

impl LineParser for Pattern {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn context(&self) -> &StorageContext {
        &self.context
    }

    fn parse(&self, line: &str, row: &mut Row) -> Result<Option<&'static str>> {
        let too_slow =
            |_| Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, "the table's input.regex backtracks too much on a line");
        let Some(groups) = self.regex.captures(line).map_err(too_slow)? else {
            return Ok(Some("The table's input.regex must match the whole line."));
        };
        for (column, group) in groups.iter().skip(1).enumerate() {
            group.inspect(|group| row.set(column, group.as_str()));
        }
        Ok(None)
    }

    fn column(&self, cells: &[Cell], ty: &HiveType) -> Result<ArrayRef> {
        let strict = cells.iter().map(|cell| match ty {
            HiveType::Boolean => cell.map(|text| if text.eq_ignore_ascii_case(b"true") { text } else { b"false" }),
            _ => cell.filter(|text| !(ty.is_integer() && text.contains(&b'.'))),
        });
        Ok(self.options.primitives(&strict.collect_vec(), ty))
    }
}

impl RowFormat for Pattern {
    fn decoder(self: Arc<Self>, columns: &[usize]) -> Box<dyn RowDecoder> {
        ByLine::boxed(self, columns)
    }

    fn encoder<'a>(&'a self, _: &'a [ArrayRef], _: LineEnds) -> Result<RowEncoder<'a>> {
        Err(Error::unsupported("writing with RegexSerDe").with_hint("Add files with LOAD DATA."))
    }
}
