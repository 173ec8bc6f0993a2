//! Hive's values in Arrow's arrays: their text, calendars, zones, casts and hashes, and PostgreSQL's. It knows no expression.

pub mod calendar;
mod canonical;
mod cast;
mod charset;
mod complex;
mod date_pattern;
pub mod decimal;
mod entry_cache;
pub mod exact;
mod hash;
mod java_regex;
mod json;
pub mod nested;
pub mod parse;
pub mod postgres;
pub mod render;
pub mod sizes;
mod spare;
pub mod strings;
mod text_builder;
mod view_cache;
mod zone;

pub use canonical::{has_several_forms, normalized, one_nan, with_one_nan};
pub use cast::{cast_array, decimals, fit_text, primitives};
pub use charset::Charset;
pub use complex::parse_complex;
pub use date_pattern::{DatePattern, JavaStyle};
pub use entry_cache::EntryCache;
pub use hash::{bucket_of, hash_rows};
pub use java_regex::{JavaRegex, compile_regex};
pub use json::{Json, MemberTree};
pub use spare::without_spare_bytes;
pub use text_builder::{TextBuilder, texts_at};
pub use view_cache::ViewCache;
pub use zone::TimeZone;
