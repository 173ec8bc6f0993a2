//! COPY to and from the client, as text, CSV or binary.

mod encoding;
mod input;
mod output;
mod records;

use skep_common::{Error, Result, SqlState};
use skep_syntax::ast::CopyOption;
use skep_values::Charset;

use crate::values::Format;

const BINARY_SIGNATURE: &[u8] = b"PGCOPY\n\xff\r\n\0";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    Text,
    Csv,
    Binary,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Header {
    Absent,
    Present,
    /// Present, and it must name the columns.
    Checked,
}

pub struct CopyOptions {
    layout: Layout,
    header: Header,
    /// `None` for UTF-8.
    charset: Option<Charset>,
    delimiter: u8,
    quote: u8,
    escape: u8,
    null: String,
    /// Lists of columns, in which `*` stands for all.
    force_quote: Vec<String>,
    force_null: Vec<String>,
    force_not_null: Vec<String>,
}

impl CopyOptions {
    pub fn new(options: &[CopyOption]) -> Result<Self> {
        let word = |option: &CopyOption| option.values.concat().to_ascii_lowercase();
        let layout = match options.iter().rfind(|option| option.name.name == "format") {
            None => Layout::Text,
            Some(option) => match word(option).as_str() {
                "text" => Layout::Text,
                "csv" => Layout::Csv,
                "binary" => Layout::Binary,
                _ => return Err(invalid(option, "must be text, csv or binary")),
            },
        };
        let is_csv = layout == Layout::Csv;
        let mut copy = Self {
            layout,
            header: Header::Absent,
            charset: None,
            delimiter: if is_csv { b',' } else { b'\t' },
            quote: b'"',
            escape: 0,
            null: if is_csv { "" } else { "\\N" }.to_owned(),
            force_quote: Vec::new(),
            force_null: Vec::new(),
            force_not_null: Vec::new(),
        };
        for option in options {
            let byte = || match option.values.concat().as_bytes() {
                [byte] if !b"\r\n".contains(byte) => Ok(*byte),
                _ => Err(invalid(option, "must be one ASCII character").with_hint("A tab is E'\\t'.")),
            };
            match option.name.name.as_str() {
                "format" | "freeze" => {}
                "encoding" => {
                    let charset = encoding::charset_named(&word(option)).map_err(|error| error.at(option.name.span))?;
                    copy.charset = charset.filter(|_| layout != Layout::Binary);
                }
                _ if layout == Layout::Binary => return Err(invalid(option, "does not apply to the binary format")),
                "header" => {
                    copy.header = match word(option).as_str() {
                        "" | "true" | "on" | "1" => Header::Present,
                        "false" | "off" | "0" => Header::Absent,
                        "match" => Header::Checked,
                        _ => return Err(invalid(option, "must be true, false or match")),
                    }
                }
                "delimiter" => copy.delimiter = byte()?,
                "null" => copy.null = option.values.concat(),
                "quote" if is_csv => copy.quote = byte()?,
                "escape" if is_csv => copy.escape = byte()?,
                "force_quote" if is_csv => copy.force_quote.clone_from(&option.values),
                "force_null" if is_csv => copy.force_null.clone_from(&option.values),
                "force_not_null" if is_csv => copy.force_not_null.clone_from(&option.values),
                _ => return Err(invalid(option, "is unknown, or does not apply to this format")),
            }
        }
        if copy.escape == 0 {
            copy.escape = copy.quote;
        }
        let is_escape_letter = copy.delimiter.is_ascii_alphanumeric() || b"\\.".contains(&copy.delimiter);
        if if is_csv { copy.delimiter == copy.quote } else { is_escape_letter }
            || copy.null.as_bytes().contains(&copy.delimiter)
        {
            let message = format!("the delimiter cannot be \"{}\" with these COPY options", char::from(copy.delimiter));
            return Err(Error::new(SqlState::INVALID_PARAMETER_VALUE, message));
        }
        Ok(copy)
    }

    fn format(&self) -> Format {
        if self.layout == Layout::Binary { Format::Binary } else { Format::Text }
    }
}

fn invalid(option: &CopyOption, problem: &str) -> Error {
    Error::new(
        SqlState::INVALID_PARAMETER_VALUE,
        format!("the COPY option {} {problem}", option.name.name.to_uppercase()),
    )
    .at(option.name.span)
}

/// Which of the columns a list names.
fn chosen<'a>(list: &[String], columns: impl Iterator<Item = &'a str> + Clone) -> Result<Vec<bool>> {
    let names = |name: &str, column: &str| name == "*" || name.eq_ignore_ascii_case(column);
    if let Some(unknown) = list.iter().find(|name| !columns.clone().any(|column| names(name, column))) {
        return Err(Error::new(SqlState::UNDEFINED_COLUMN, format!("the COPY has no column \"{unknown}\"")));
    }
    Ok(columns.map(|column| list.iter().any(|name| names(name, column))).collect())
}
