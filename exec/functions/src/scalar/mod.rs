//! The scalar functions and operators, by family.

mod arithmetic;
mod comparison;
mod complex;
mod conditional;
mod dates;
mod decimal_arithmetic;
mod elementwise;
mod intervals;
mod json;
mod like;
mod logic;
mod sql_format;
mod text;
mod url;

pub use complex::{field, gather, maps_of, row_by_row, struct_column};
pub use intervals::{interval, interval_text};
pub use json::json_member;
pub use like::LikePattern;
pub use sql_format::cast_format;
pub use url::url_part;

use crate::Family;

pub const FAMILIES: &[Family] = &[
    arithmetic::FAMILY,
    comparison::FAMILY,
    logic::FAMILY,
    conditional::FAMILY,
    text::FAMILY,
    like::FAMILY,
    dates::FAMILY,
    complex::FAMILY,
    json::FAMILY,
    url::FAMILY,
];
