//! The scalar functions and operators, by family.

mod arithmetic;
mod arrays;
mod bytes;
mod comparison;
mod complex;
mod conditional;
mod date_text;
mod dates;
pub mod decimal_arithmetic;
mod elementwise;
mod formatting;
mod intervals;
mod json;
mod json_paths;
mod like;
mod logic;
mod masking;
mod math;
mod printf;
mod regex;
mod rounding;
mod session;
mod splitting;
mod text;
mod url;
mod xml;

pub use arithmetic::Operation;
pub use complex::{field, field_at, gather, row_by_row, struct_column};
pub use date_text::cast_format;
pub use dates::period_start;
pub use decimal_arithmetic::{QUOTIENT_SCALE, fitting_decimal};
pub use elementwise::pairwise;
pub use intervals::{interval, interval_text};
pub use json::{json_member, object_parts};
pub use json_paths::JsonPaths;
pub use like::LikePattern;
pub use logic::connect;
pub use rounding::Mode as RoundingMode;
pub use session::version;
pub use splitting::{map_value, piece};
pub use text::{check_length, split_part};
pub use url::url_part;

use crate::Family;

pub const FAMILIES: &[Family] = &[
    arithmetic::FAMILY,
    comparison::FAMILY,
    logic::FAMILY,
    conditional::FAMILY,
    math::FAMILY,
    rounding::FAMILY,
    text::FAMILY,
    like::FAMILY,
    regex::FAMILY,
    formatting::FAMILY,
    bytes::FAMILY,
    masking::FAMILY,
    dates::FAMILY,
    date_text::FAMILY,
    complex::FAMILY,
    arrays::FAMILY,
    json::FAMILY,
    xml::FAMILY,
    url::FAMILY,
    session::FAMILY,
];
