//! Names, and the other small parts that many statements share.

use std::fmt;

use skep_common::{Dialect, Span};

use super::Expr;

#[derive(Clone, Debug)]
pub struct Ident {
    /// In lower case: names are case-insensitive, quoted or not.
    pub name: String,
    /// The spelling of a name written in double quotes.
    pub exact: Option<String>,
    pub span: Span,
}

impl Ident {
    pub fn new(name: &str, span: Span) -> Self {
        Self { name: name.to_lowercase(), exact: None, span }
    }

    /// The name as a result's header shows it.
    pub fn label(&self) -> &str {
        self.exact.as_deref().unwrap_or(&self.name)
    }
}

impl fmt::Display for Ident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.label())
    }
}

/// The name of a table, view or function.
#[derive(Clone, Debug)]
pub struct ObjectName {
    pub database: Option<Ident>,
    pub name: Ident,
}

impl ObjectName {
    pub fn span(&self) -> Span {
        self.database.as_ref().map_or(self.name.span, |database| database.span.to(self.name.span))
    }

    pub fn database_name(&self) -> Option<&str> {
        self.database.as_ref().map(|database| database.name.as_str())
    }

    pub fn database_or<'a>(&'a self, current: &'a str) -> &'a str {
        self.database.as_ref().map_or(current, |database| &database.name)
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.database {
            Some(database) => write!(f, "{database}.{}", self.name),
            None => self.name.fmt(f),
        }
    }
}

/// A string literal, decoded.
#[derive(Clone, Debug)]
pub struct Text {
    pub value: String,
    pub span: Span,
}

/// `('key'='value', ...)`, in the order written.
pub type Properties = Vec<(String, String)>;

/// `PARTITION (column[=constant], ...)`.
#[derive(Clone, Debug)]
pub struct PartitionSpec {
    pub columns: Vec<PartitionColumn>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct PartitionColumn {
    pub name: Ident,
    /// Absent for a dynamic partition column. [`Expr::literal_text`] gives a literal's text.
    pub value: Option<Expr>,
}

/// A part of a statement that is stored and parsed again later, such as a view's query.
#[derive(Clone, Debug)]
pub struct Stored<T> {
    pub tree: T,
    /// Its text, respelled in its dialect's quoting so that it means the same to every session.
    pub text: String,
    pub dialect: Dialect,
}
