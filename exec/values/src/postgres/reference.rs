//! A `regclass` or one of its kin is held as text: its oid in ten digits, and then its name.
//!
//! So it sorts and groups by its oid, and prints with no catalog at hand.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array, StringViewArray};

const DIGITS: usize = 10;

pub fn pack(oid: u32, name: &str) -> String {
    format!("{oid:0DIGITS$}{name}")
}

pub fn names(references: &ArrayRef) -> ArrayRef {
    Arc::new(references.as_string_view().iter().map(|packed| packed?.get(DIGITS..)).collect::<StringViewArray>())
}

pub fn oids(references: &ArrayRef) -> ArrayRef {
    let oid = |packed: Option<&str>| packed?.get(..DIGITS)?.parse().ok();
    Arc::new(references.as_string_view().iter().map(oid).collect::<Int64Array>())
}
