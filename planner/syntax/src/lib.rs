//! HiveQL text to syntax trees.

pub mod ast;
mod options;

pub use options::{Options, QuotedIdentifiers, Quoting};
