//! JsonSerDe: one object a line.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use itertools::Itertools;
use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;
use skep_catalog::Column;
use skep_common::{Error, HiveType, Result, SqlState};
use skep_functions::Renderer;

use super::by_line::{ByLine, LineParser, Row};
use super::text_values::{Cell, TextOptions};
use super::{RowDecoder, RowEncoder, RowFormat, misreads};
use crate::formats::Definition;
use crate::formats::nested::{self, Splitter};

#[derive(Debug)]
pub(super) struct Json {
    columns: Vec<Column>,
    /// By name, and by `_col` and the position.
    positions: HashMap<String, usize>,
    options: TextOptions,
    ignores_extra_keys: bool,
}

impl Json {
    pub fn new(definition: &Definition) -> Result<Self> {
        definition.refuse_types("JSON", |ty| matches!(ty, HiveType::Union(_)))?;
        let mut options = TextOptions::plain(definition);
        options.base64 =
            !definition.property("json.binary.format").is_some_and(|format| format.eq_ignore_ascii_case("rawstring"));
        let numbered = (0..definition.columns.len()).map(|position| (format!("_col{position}"), position));
        let named = definition.columns.iter().enumerate().map(|(position, column)| (column.name.clone(), position));
        Ok(Self {
            columns: definition.columns.clone(),
            positions: numbered.chain(named).collect(),
            options,
            ignores_extra_keys: definition.flag("text.ignore.extra.fields").unwrap_or(true),
        })
    }
}

fn unexpected(text: &[u8], expected: impl fmt::Display) -> Error {
    Error::new(SqlState::INVALID_TEXT_REPRESENTATION, format!("{:?} is not {expected}", misreads::excerpt(text)))
}

/// The keys and values of an object, in order and still as JSON.
fn members(object: &[u8]) -> Result<Vec<(&str, &str)>> {
    struct Members;

    impl<'j> Visitor<'j> for Members {
        type Value = Vec<(&'j str, &'j str)>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'j>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let entries = std::iter::from_fn(|| map.next_entry::<&RawValue, &RawValue>().transpose());
            entries.map_ok(|(key, value)| (key.get(), value.get())).collect()
        }
    }

    let mut json = serde_json::Deserializer::from_slice(object);
    let members = json.deserialize_map(Members).and_then(|members| json.end().map(|()| members));
    members.map_err(|cause| unexpected(object, format_args!("a JSON object ({cause})")))
}

/// A string's value, or any other JSON as it is written.
fn unquoted(json: &[u8]) -> Cow<'_, [u8]> {
    match json {
        [b'"', inside @ .., b'"'] if !inside.contains(&b'\\') => inside.into(),
        [b'"', ..] => serde_json::from_slice(json).map_or(json.into(), |text: String| text.into_bytes().into()),
        _ => json.into(),
    }
}

fn key_name(key: &str) -> String {
    String::from_utf8_lossy(&unquoted(key.as_bytes())).to_lowercase()
}

fn cell(json: &str) -> Cell<'_> {
    (json != "null").then_some(json.as_bytes())
}

impl LineParser for Json {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn parse(&self, line: &str, row: &mut Row) -> Result<Option<&'static str>> {
        let hint = "Each line must hold one whole object, with no commas or brackets between the lines.";
        let mut fields = vec![None; self.columns.len()];
        for (key, value) in members(line.as_bytes()).map_err(|error| error.with_hint(hint))? {
            match self.positions.get(key.trim_matches('"')).or_else(|| self.positions.get(&key_name(key))) {
                Some(&position) => fields[position] = cell(value).map(|_| value),
                None if self.ignores_extra_keys => {}
                None => return Err(unexpected(key.as_bytes(), "the name of a column")),
            }
        }
        fields
            .into_iter()
            .enumerate()
            .filter_map(|(column, value)| Some((column, value?)))
            .for_each(|(column, value)| row.set(column, value));
        Ok(None)
    }

    fn column(&self, cells: &[Cell], ty: &HiveType) -> Result<ArrayRef> {
        Splitter::column(&self, cells, ty, 0)
    }
}

impl<'j> Splitter for &'j Json {
    type Cell = &'j [u8];

    fn primitives(&self, cells: &[Cell<'j>], ty: &HiveType) -> Result<ArrayRef> {
        if let Some(complex) = cells.iter().flatten().find(|json| !ty.is_text() && matches!(json, [b'{' | b'[', ..])) {
            return Err(unexpected(complex, format_args!("a value of type {ty}")));
        }
        let texts = cells.iter().map(|cell| cell.map(unquoted)).collect_vec();
        Ok(self.options.primitives(&texts.iter().map(Option::as_deref).collect_vec(), ty))
    }

    fn split(&self, json: &'j [u8], ty: &HiveType, _: usize, parts: &mut Vec<Cell<'j>>) -> Result<()> {
        match ty {
            HiveType::Struct(fields) => {
                parts.resize(fields.len(), None);
                for (key, value) in members(json)? {
                    let name = key_name(key);
                    fields
                        .iter()
                        .position(|field| field.name.eq_ignore_ascii_case(&name))
                        .inspect(|&at| parts[at] = cell(value));
                }
            }
            HiveType::Map(..) => {
                parts.extend(members(json)?.into_iter().flat_map(|(key, value)| [cell(key), cell(value)]))
            }
            _ => {
                let elements: Vec<&RawValue> =
                    serde_json::from_slice(json).map_err(|_| unexpected(json, "a JSON array"))?;
                parts.extend(elements.into_iter().map(|element| cell(element.get())));
            }
        }
        Ok(())
    }

    fn split_union(&self, _: &'j [u8], _: usize) -> Result<Option<(usize, Cell<'j>)>> {
        Err(Error::unsupported("a union in JSON"))
    }
}

impl RowFormat for Json {
    fn decoder(self: Arc<Self>, _: &[usize]) -> Box<dyn RowDecoder> {
        ByLine::boxed(self)
    }

    fn encoder<'a>(&'a self, columns: &'a [ArrayRef], _: bool) -> Result<RowEncoder<'a>> {
        let writers = self
            .columns
            .iter()
            .zip(columns)
            .map(|(column, values)| Writer::new(values, &column.ty, &self.options))
            .collect_vec();
        Ok(Box::new(move |row, out| {
            write_object(self.columns.iter().map(|column| column.name.as_str()).zip(&writers), row, out)
        }))
    }

    fn keeps_exactly(&self, _: &[ArrayRef]) -> bool {
        self.options.base64
    }
}

struct Writer<'a> {
    values: &'a ArrayRef,
    ty: &'a HiveType,
    base64: bool,
    renderer: Renderer,
    children: Vec<Writer<'a>>,
}

impl<'a> Writer<'a> {
    fn new(values: &'a ArrayRef, ty: &'a HiveType, options: &TextOptions) -> Self {
        let children = nested::children(values, ty).map(|(values, ty)| Self::new(values, ty, options)).collect();
        Self { values, ty, base64: options.base64, renderer: Renderer::new(values, ty, options.zone), children }
    }

    fn text(&self, row: usize) -> String {
        match self.ty {
            HiveType::Binary if self.base64 => STANDARD.encode(self.values.as_binary::<i32>().value(row)),
            _ => self.renderer.text(row).unwrap_or_default(),
        }
    }

    fn write(&self, row: usize, out: &mut Vec<u8>) -> Result<()> {
        match self.ty {
            _ if self.renderer.is_null(row) || self.values.is_null(row) => out.extend(b"null"),
            HiveType::Struct(fields) => {
                write_object(fields.iter().map(|field| field.name.as_str()).zip(&self.children), row, out)?
            }
            HiveType::Array(_) => write_list(*b"[]", nested::entries(self.values, row), out, |entry, out| {
                self.children[0].write(entry, out)
            })?,
            HiveType::Map(..) => write_list(*b"{}", nested::entries(self.values, row), out, |entry, out| {
                write_member(&self.children[0].text(entry), &self.children[1], entry, out)
            })?,
            _ => match self.text(row) {
                // JSON has no NaN or infinity, so those go as strings.
                text if *self.ty == HiveType::Boolean
                    || self.ty.is_numeric() && !text.ends_with(char::is_alphabetic) =>
                {
                    out.extend(text.bytes())
                }
                text => serde_json::to_writer(out, &text)?,
            },
        }
        Ok(())
    }
}

fn write_object<'w>(
    fields: impl Iterator<Item = (&'w str, &'w Writer<'w>)>,
    row: usize,
    out: &mut Vec<u8>,
) -> Result<()> {
    write_list(*b"{}", fields, out, |(name, writer), out| write_member(name, writer, row, out))
}

fn write_member(key: &str, value: &Writer, row: usize, out: &mut Vec<u8>) -> Result<()> {
    serde_json::to_writer(&mut *out, key)?;
    out.push(b':');
    value.write(row, out)
}

fn write_list<T>(
    [open, close]: [u8; 2],
    items: impl Iterator<Item = T>,
    out: &mut Vec<u8>,
    write: impl Fn(T, &mut Vec<u8>) -> Result<()>,
) -> Result<()> {
    out.push(open);
    for (index, item) in items.enumerate() {
        out.extend((index > 0).then_some(b','));
        write(item, out)?;
    }
    out.push(close);
    Ok(())
}
