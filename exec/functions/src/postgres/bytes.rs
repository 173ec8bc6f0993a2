//! Bytes as text, and digests.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use itertools::Itertools;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};
use skep_common::{Error, Result, SqlState};
use skep_values::{Charset, parse};

use crate::Typed;
use crate::binding::{Bytes, Call, Compiled, Int, Text};
use crate::registry::functions;

functions! { Scalar "Bytes";
    /// The bytes as `hex`, `base64` or `escape` text.
    "encode(bytes, format)", "encode('bee', 'hex')" => "626565", |call| call.map((Bytes, Compiled::by(Spelling::named)), encode);
    /// The bytes that such a text spells.
    "decode(text, format)", "convert_from(decode('YmVl', 'base64'), 'UTF8')" => "bee", |call| call.map((Text, Compiled::by(Spelling::named)), decode);
    /// The text's bytes in `UTF8` or `LATIN1`.
    "convert_to(text, encoding)", "encode(convert_to('é', 'LATIN1'), 'hex')" => "e9", |call| call.map((Text, Compiled::by(charset)), convert_to);
    /// The text that bytes in that encoding spell.
    "convert_from(bytes, encoding)", r"convert_from('\xe9', 'LATIN1')" => "é", |call| call.map((Bytes, Compiled::by(charset)), convert_from);
    /// The byte at a place, counting from 0.
    "get_byte(bytes, place)", "get_byte('bee', 0)" => "98", |call| call.map((Bytes, Int), |(bytes, place)| {
        let byte = usize::try_from(place).ok().and_then(|place| bytes.get(place));
        byte.map(|byte| i32::from(*byte)).ok_or_else(|| Error::new(SqlState::INVALID_PARAMETER_VALUE, format!("there is no byte {place}")))
    });
    /// The SHA-224 digest.
    "sha224(bytes)", "length(sha224(''))" => "28", digest::<Sha224>;
    /// The SHA-256 digest.
    "sha256(bytes)", "left(encode(sha256(''), 'hex'), 8)" => "e3b0c442", digest::<Sha256>;
    /// The SHA-384 digest.
    "sha384(bytes)", "length(sha384(''))" => "48", digest::<Sha384>;
    /// The SHA-512 digest.
    "sha512(bytes)", "length(sha512(''))" => "64", digest::<Sha512>;
}

/// As in MIME.
const BASE64_LINE: usize = 76;

enum Spelling {
    Hex,
    Base64,
    Escape,
}

impl Spelling {
    fn named(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().as_str() {
            "hex" => Ok(Self::Hex),
            "base64" => Ok(Self::Base64),
            "escape" => Ok(Self::Escape),
            _ => Err(Error::new(SqlState::INVALID_PARAMETER_VALUE, format!("unrecognized encoding: \"{name}\""))
                .with_hint("It takes hex, base64 or escape. For a character set, use convert_to or convert_from.")),
        }
    }
}

fn encode((bytes, spelling): (&[u8], &Spelling)) -> String {
    match spelling {
        Spelling::Hex => hex::encode(bytes),
        Spelling::Base64 => {
            let line = |bytes: &[u8]| {
                let is_full = bytes.len() == BASE64_LINE / 4 * 3;
                BASE64_STANDARD.encode(bytes) + if is_full { "\n" } else { "" }
            };
            bytes.chunks(BASE64_LINE / 4 * 3).map(line).join("")
        }
        Spelling::Escape => {
            let spelled = |&byte: &u8| match byte {
                b'\\' => r"\\".to_owned(),
                0 | 0x80.. => format!("\\{byte:03o}"),
                _ => char::from(byte).to_string(),
            };
            bytes.iter().map(spelled).join("")
        }
    }
}

fn decode((text, spelling): (&str, &Spelling)) -> Result<Vec<u8>> {
    let unspaced = || text.split_ascii_whitespace().join("");
    let bytes = match spelling {
        Spelling::Hex => hex::decode(unspaced()).ok(),
        Spelling::Base64 => BASE64_STANDARD.decode(unspaced()).ok(),
        Spelling::Escape => parse::bytea(text).filter(|_| !text.starts_with(r"\x")),
    };
    bytes.ok_or_else(|| Error::new(SqlState::INVALID_PARAMETER_VALUE, "decode: the text is not in that format"))
}

fn charset(name: &str) -> Result<Charset> {
    match name.replace(['-', '_'], "").to_ascii_uppercase().as_str() {
        "UTF8" | "UNICODE" => Charset::named("UTF-8"),
        "LATIN1" | "ISO88591" => Charset::named("ISO-8859-1"),
        _ => Err(Error::unsupported(format_args!("the encoding {name}")).with_hint("Use UTF8 or LATIN1.")),
    }
}

fn convert_to((text, charset): (&str, &Charset)) -> Result<Vec<u8>> {
    let bytes = charset.encode(text)?;
    if charset.decode(&bytes)? == text {
        return Ok(bytes);
    }
    Err(Error::new(SqlState::UNTRANSLATABLE_CHARACTER, "the text has a character that the encoding lacks"))
}

fn convert_from((bytes, charset): (&[u8], &Charset)) -> Result<String> {
    let text = charset.decode(bytes)?;
    if charset.encode(&text)? == bytes {
        return Ok(text);
    }
    Err(Error::new(SqlState::CHARACTER_NOT_IN_REPERTOIRE, "invalid byte sequence for the encoding"))
}

fn digest<D: Digest>(call: Call) -> Result<Typed> {
    call.map(Bytes, |bytes| D::digest(bytes).to_vec())
}
