//! Values in PostgreSQL's text and binary forms, for rows, parameters and COPY alike.

mod decode;
mod encode;
mod numeric;

use skep_common::Result;
use skep_values::calendar::DAY;

pub use decode::{binary_as_text, client_text, decode_parameter};
pub use encode::{Style, encoder, write_tuple};

use crate::wire::violation;

/// PostgreSQL counts from 2000-01-01.
const EPOCH_DAYS: i32 = 10_957;
const EPOCH_NANOS: i128 = EPOCH_DAYS as i128 * DAY;

/// The byte before the text of a binary `jsonb`.
const JSONB_VERSION: u8 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text = 0,
    Binary = 1,
}

impl Format {
    /// The format of each of `count` values. No codes means text, and one code stands for all.
    pub fn each(codes: &[i16], count: usize) -> Result<Vec<Self>> {
        let format = |code: &i16| match code {
            0 => Ok(Self::Text),
            1 => Ok(Self::Binary),
            _ => Err(violation(format!("unknown format code {code}"))),
        };
        match codes {
            [] => Ok(vec![Self::Text; count]),
            [only] => Ok(vec![format(only)?; count]),
            _ if codes.len() == count => codes.iter().map(format).collect(),
            _ => Err(violation(format!("{} format codes were sent for {count} values", codes.len()))),
        }
    }
}
