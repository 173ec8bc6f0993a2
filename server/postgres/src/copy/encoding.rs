//! COPY's option ENCODING.

use std::borrow::Cow;

use skep_common::raw_bytes::bytes_of;
use skep_common::{Error, Result, SqlState};
use skep_values::Charset;

/// Text with no space or line end for this long is taken to be damaged.
const LONGEST_RUN: usize = 64 << 20;

/// The character set that PostgreSQL means by a name, or `None` if it needs no conversion.
pub fn charset_named(name: &str) -> Result<Option<Charset>> {
    let key = name.to_ascii_lowercase().replace(['-', '_'], "");
    let in_java = match key.as_str() {
        "utf8" | "unicode" | "sqlascii" => return Ok(None),
        "sjis" | "shiftjis" => "ms932",
        "uhc" => "ms949",
        "win874" => "ms874",
        "latin7" => "ISO-8859-13",
        other if other.starts_with("windows") => other,
        other => &other.replace("win", "cp"),
    };
    Charset::named(in_java).ok().filter(|charset| charset.extends_ascii()).map(Some).ok_or_else(|| {
        Error::new(SqlState::INVALID_PARAMETER_VALUE, format!("COPY has no encoding \"{name}\""))
            .with_hint("Use one such as UTF8, LATIN1, WIN1252, SJIS or GBK.")
    })
}

/// Turns a client's data into UTF-8, however its messages cut the characters.
pub struct Decoder {
    charset: Option<Charset>,
    pending: Vec<u8>,
    /// The line on which `pending` begins.
    pub line: u64,
}

impl Decoder {
    pub fn new(charset: Option<Charset>) -> Self {
        Self { charset, pending: Vec::new(), line: 1 }
    }

    /// All that is known to be whole characters. No byte below `0` is ever part of a longer character.
    pub fn decode<'a>(&mut self, data: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        if self.charset.is_none() {
            return Ok(data.into());
        }
        let (whole, rest) = data.split_at(data.iter().rposition(|byte| *byte < b'0').map_or(0, |last| last + 1));
        self.pending.extend_from_slice(whole);
        let decoded = if whole.is_empty() { Vec::new() } else { self.finish()? };
        self.pending.extend_from_slice(rest);
        if self.pending.len() > LONGEST_RUN {
            return Err(Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, "the line is too long"));
        }
        Ok(decoded.into())
    }

    pub fn finish(&mut self) -> Result<Vec<u8>> {
        let Some(charset) = self.charset else { return Ok(Vec::new()) };
        let mut decoded = Vec::new();
        for line in std::mem::take(&mut self.pending).split_inclusive(|byte| *byte == b'\n') {
            decoded.extend_from_slice(&bytes_of(&charset.decode(line)?));
            self.line += u64::from(line.ends_with(b"\n"));
        }
        Ok(decoded)
    }
}

/// Converts what has been written to `out` since `start`.
pub fn encode_from(charset: Charset, start: usize, out: &mut Vec<u8>) -> Result<()> {
    if !out[start..].is_ascii() {
        let written = out.split_off(start);
        let encoded = charset.encode(&String::from_utf8_lossy(&written));
        out.extend(encoded.map_err(|error| Error::new(SqlState::UNTRANSLATABLE_CHARACTER, error.message()))?);
    }
    Ok(())
}
