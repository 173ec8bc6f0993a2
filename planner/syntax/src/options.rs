//! How a session reads text.

use skep_common::Dialect;

/// What `standard_conforming_strings` names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Quoting {
    /// `"x"` is a string, and a backslash escapes.
    #[default]
    Hive,
    /// `"x"` is a name, and a backslash is an ordinary character.
    Standard,
}

/// The values of `hive.support.quoted.identifiers`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum QuotedIdentifiers {
    #[default]
    Column,
    /// `"x"` is a name, whatever the quoting.
    Standard,
    /// A backticked select item is a regular expression that picks columns.
    None,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub dialect: Dialect,
    pub quoting: Quoting,
    /// Whether the user asked for the quoting, rather than getting it for their client's name.
    pub quoting_was_chosen: bool,
    pub quoted_identifiers: QuotedIdentifiers,
}

impl Options {
    /// How the stored text of a dialect is read.
    pub fn of_stored(dialect: Dialect) -> Self {
        let quoting = match dialect {
            Dialect::Hive => Quoting::Hive,
            Dialect::Postgres => Quoting::Standard,
        };
        Self { dialect, quoting, quoting_was_chosen: true, quoted_identifiers: QuotedIdentifiers::Column }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::of_stored(Dialect::Hive)
    }
}
