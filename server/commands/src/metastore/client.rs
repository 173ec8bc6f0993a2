//! Calls a metastore's methods over Thrift's binary protocol.
//!
//! An answer is read whole as a tree of numbered fields, so that the structs of any version of Hive will do.

use std::io::{self, BufReader, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use itertools::Itertools;
use skep_common::{Error, Properties, Result, SqlState};
use thrift::protocol::{
    TBinaryInputProtocol, TBinaryOutputProtocol, TFieldIdentifier, TInputProtocol, TListIdentifier, TMessageIdentifier,
    TMessageType, TOutputProtocol, TType,
};
use thrift::{ProtocolErrorKind, new_protocol_error};

const UNKNOWN_METHOD: i64 = 1;
/// The protocol limits sizes, but the depth only of structs.
const DEEPEST_VALUE: usize = 32;
/// Each message begins with the protocol's version.
const STRICT: bool = true;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(600);

/// A field that is missing, or of another kind, reads as empty.
#[derive(Clone, Debug)]
pub enum Value {
    Missing,
    /// Sent as 16 bits, which is all that a request needs.
    Number(i64),
    Text(String),
    /// A map is its keys and values in turn.
    List(Vec<Value>),
    Struct(Vec<(i16, Value)>),
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl Value {
    /// A struct whose fields are numbered from 1.
    pub fn record(fields: impl IntoIterator<Item = Value>) -> Self {
        Self::Struct((1..).zip(fields).collect())
    }

    pub fn field(&self, id: i16) -> &Value {
        let Self::Struct(fields) = self else { return &Self::Missing };
        fields.iter().find(|(known, _)| *known == id).map_or(&Self::Missing, |(_, value)| value)
    }

    pub fn number(&self) -> i64 {
        if let Self::Number(number) = self { *number } else { 0 }
    }

    pub fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }

    pub fn items(&self) -> &[Value] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn texts(&self) -> Vec<String> {
        self.items().iter().map(|item| item.text().to_owned()).collect()
    }

    pub fn properties(&self) -> Properties {
        self.items().as_chunks().0.iter().map(|[key, value]| (key.text().to_owned(), value.text().to_owned())).collect()
    }

    fn kind(&self) -> TType {
        match self {
            Self::Missing | Self::Text(_) => TType::String,
            Self::Number(_) => TType::I16,
            Self::List(_) => TType::List,
            Self::Struct(_) => TType::Struct,
        }
    }

    fn write(&self, output: &mut impl TOutputProtocol) -> thrift::Result<()> {
        match self {
            Self::Missing | Self::Text(_) => output.write_string(self.text()),
            Self::Number(number) => output.write_i16(*number as i16),
            Self::List(items) => {
                let kind = items.first().map_or(TType::String, Self::kind);
                output.write_list_begin(&TListIdentifier::new(kind, items.len() as i32))?;
                items.iter().try_for_each(|item| item.write(output))
            }
            Self::Struct(fields) => {
                for (id, value) in fields {
                    output.write_field_begin(&TFieldIdentifier {
                        name: None,
                        field_type: value.kind(),
                        id: Some(*id),
                    })?;
                    value.write(output)?;
                }
                output.write_field_stop()
            }
        }
    }

    fn read(input: &mut impl TInputProtocol, kind: TType, depth: usize) -> thrift::Result<Self> {
        if depth > DEEPEST_VALUE {
            return Err(new_protocol_error(ProtocolErrorKind::DepthLimit, "its answer nests too deeply"));
        }
        Ok(match kind {
            TType::Bool | TType::I08 => Self::Number(input.read_i8()?.into()),
            TType::I16 => Self::Number(input.read_i16()?.into()),
            TType::I32 => Self::Number(input.read_i32()?.into()),
            TType::I64 => Self::Number(input.read_i64()?),
            TType::Double => Self::Number(input.read_double()? as i64),
            TType::String => Self::Text(String::from_utf8_lossy(&input.read_bytes()?).into_owned()),
            TType::Struct => {
                let mut fields = Vec::new();
                while let TFieldIdentifier { field_type, id: Some(id), .. } = input.read_field_begin()?
                    && field_type != TType::Stop
                {
                    fields.push((id, Self::read(input, field_type, depth + 1)?));
                }
                Self::Struct(fields)
            }
            // The binary protocol writes a set as it does a list.
            TType::List | TType::Set => {
                let list = input.read_list_begin()?;
                Self::List((0..list.size).map(|_| Self::read(input, list.element_type, depth + 1)).try_collect()?)
            }
            TType::Map => {
                let map = input.read_map_begin()?;
                let kinds = (0..map.size).flat_map(|_| [map.key_type, map.value_type]).flatten();
                Self::List(kinds.map(|kind| Self::read(input, kind, depth + 1)).try_collect()?)
            }
            _ => {
                return Err(new_protocol_error(
                    ProtocolErrorKind::InvalidData,
                    "its answer is not Thrift's binary protocol",
                ));
            }
        })
    }
}

pub struct Client {
    address: String,
    stream: BufReader<TcpStream>,
}

impl Client {
    /// `address` is `host:port`.
    pub fn connect(address: &str) -> Result<Self> {
        let connect = || {
            let attempts =
                address.to_socket_addrs()?.map(|address| TcpStream::connect_timeout(&address, CONNECT_TIMEOUT));
            let stream = attempts.find_or_last(io::Result::is_ok).ok_or(io::ErrorKind::NotFound)??;
            stream.set_read_timeout(Some(ANSWER_TIMEOUT)).map(|()| stream)
        };
        let unreachable = |cause: io::Error| {
            Error::new(
                SqlState::CONNECTION_FAILURE,
                format!("could not connect to the metastore at {address}: {cause}"),
            )
        };
        Ok(Self { address: address.to_owned(), stream: BufReader::new(connect().map_err(unreachable)?) })
    }

    /// A lost connection is `CONNECTION_FAILURE`, and a method that the server lacks `UNDEFINED_FUNCTION`.
    pub fn call(&mut self, method: &str, arguments: impl IntoIterator<Item = Value>) -> Result<Value> {
        let (message_kind, answer) = self.exchange(method, &Value::record(arguments)).map_err(|cause| {
            Error::new(
                SqlState::CONNECTION_FAILURE,
                format!("the metastore at {} did not answer {method}: {}", self.address, explain(cause)),
            )
            .with_hint("skep speaks plain binary Thrift, without Kerberos, TLS, HTTP or framing.")
        })?;
        let refused = |state, exception: &Value| {
            Err(Error::new(state, format!("the metastore refused: {}", exception.field(1).text())))
        };
        match answer {
            _ if message_kind == TMessageType::Exception && answer.field(2).number() == UNKNOWN_METHOD => {
                refused(SqlState::UNDEFINED_FUNCTION, &answer)
            }
            _ if message_kind == TMessageType::Exception => refused(SqlState::EXTERNAL_ROUTINE_EXCEPTION, &answer),
            Value::Struct(mut fields) => match fields.pop() {
                Some((0, result)) => Ok(result),
                other => refused(
                    SqlState::EXTERNAL_ROUTINE_EXCEPTION,
                    &other.map_or(Value::Missing, |(_, exception)| exception),
                ),
            },
            other => Ok(other),
        }
    }

    fn exchange(&mut self, method: &str, arguments: &Value) -> thrift::Result<(TMessageType, Value)> {
        let mut request = Vec::new();
        let mut output = TBinaryOutputProtocol::new(&mut request, STRICT);
        output.write_message_begin(&TMessageIdentifier::new(method, TMessageType::Call, 0))?;
        arguments.write(&mut output)?;
        self.stream.get_mut().write_all(&request)?;
        read_answer(&mut self.stream)
    }
}

pub(super) fn read_answer(stream: impl Read) -> thrift::Result<(TMessageType, Value)> {
    let mut input = TBinaryInputProtocol::new(stream, STRICT);
    Ok((input.read_message_begin()?.message_type, Value::read(&mut input, TType::Struct, 0)?))
}

/// An error's own `Display` names only its kind.
fn explain(error: thrift::Error) -> String {
    match error {
        thrift::Error::Protocol(error) if error.kind == ProtocolErrorKind::BadVersion => {
            "it does not speak Thrift".into()
        }
        thrift::Error::Protocol(error) => error.message,
        thrift::Error::Transport(error) => error.message,
        other => other.to_string(),
    }
}
