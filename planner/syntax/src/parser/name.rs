//! Names and aliases.

use skep_common::{Dialect, HiveType, Result};

use super::Parser;
use super::cursor::syntax_error;
use crate::ast::{Ident, ObjectName, Stored};
use crate::quoting::{dollar_quoted_value, unescape, unquote};
use crate::token::{Kind, Token};
use crate::{QuotedIdentifiers, Quoting, quote_name, quote_string};

/// Words that are names only in quotes, after a dot or after AS. Hive reserves more, such as DATE and USER, but
/// PostgreSQL's clients do not know to quote those. In alphabetical order.
const RESERVED: [&str; 42] = [
    "all",
    "and",
    "as",
    "between",
    "by",
    "case",
    "create",
    "cross",
    "distinct",
    "else",
    "end",
    "except",
    "false",
    "from",
    "full",
    "group",
    "having",
    "in",
    "inner",
    "insert",
    "intersect",
    "into",
    "is",
    "join",
    "lateral",
    "left",
    "like",
    "minus",
    "not",
    "null",
    "on",
    "or",
    "order",
    "right",
    "select",
    "then",
    "true",
    "union",
    "using",
    "when",
    "where",
    "with",
];

/// What may follow a table or a select item, and so is not its alias.
const CLAUSE_STARTS: &[&str] = &[
    "cluster by",
    "distribute by",
    "sort by",
    "fetch first",
    "fetch next",
    "for",
    "limit",
    "map",
    "natural full",
    "natural inner",
    "natural join",
    "natural left",
    "natural right",
    "offset",
    "outer",
    "partition",
    "qualify",
    "recordwriter",
    "reduce",
    "returning",
    "row format",
    "set",
    "tablesample",
    "window",
];

pub(super) fn is_reserved(token: Token) -> bool {
    let compare = |word: &&str| word.bytes().cmp(token.text.bytes().map(|byte| byte.to_ascii_lowercase()));
    token.kind == Kind::Word && RESERVED.binary_search_by(compare).is_ok()
}

impl Parser<'_> {
    /// Whether `"x"` is a name even where a string could stand.
    pub(super) fn double_quotes_are_names(&self) -> bool {
        self.options.quoting == Quoting::Standard || self.options.quoted_identifiers == QuotedIdentifiers::Standard
    }

    pub(super) fn at_name(&self) -> bool {
        let token = self.peek();
        matches!(token.kind, Kind::Word | Kind::Backticked | Kind::DoubleQuoted) && !is_reserved(token)
    }

    pub(super) fn name(&mut self) -> Result<Ident> {
        let token = self.peek();
        if is_reserved(token) {
            let hint =
                format!("{} is a reserved word. As a name, write it `{}`.", token.text.to_uppercase(), token.text);
            return Err(self.expected("a name").with_hint(hint));
        }
        self.any_name()
    }

    /// A name where even a reserved word is one.
    pub(super) fn any_name(&mut self) -> Result<Ident> {
        let token = self.peek();
        let name = match token.kind {
            Kind::Word => Ident::new(token.text, token.span()),
            Kind::Backticked => Ident::new(&unquote(token.text), token.span()),
            Kind::DoubleQuoted => {
                self.quoted_names.insert(self.position);
                let exact = unquote(token.text);
                Ident { name: exact.to_lowercase(), exact: Some(exact), span: token.span() }
            }
            _ => return Err(self.expected("a name")),
        };
        if name.name.is_empty() {
            return Err(syntax_error("a name cannot be empty", name.span));
        }
        self.advance();
        Ok(name)
    }

    /// `(a, b)`.
    pub(super) fn names(&mut self) -> Result<Vec<Ident>> {
        self.tuple(Self::name)
    }

    pub(super) fn optional_names(&mut self) -> Result<Vec<Ident>> {
        if self.at("(") { self.names() } else { Ok(Vec::new()) }
    }

    /// PostgreSQL's clients may put their connection's database before the schema. The session checks that part.
    pub(super) fn object_name(&mut self) -> Result<ObjectName> {
        let first = self.name()?;
        let name = match self.after(".", Self::any_name)? {
            None => ObjectName { database: None, name: first },
            Some(second) if self.eat(".") => {
                let database = Ident { span: first.span.to(second.span), ..second };
                self.catalog_names.push(first);
                ObjectName { database: Some(database), name: self.any_name()? }
            }
            Some(name) => ObjectName { database: Some(first), name },
        };
        if name.database.is_some() {
            self.qualified_names.insert(self.position, name.clone());
        }
        Ok(name)
    }

    /// No table inherits from another, so PostgreSQL's ONLY and `*` change nothing.
    pub(super) fn table_name(&mut self) -> Result<ObjectName> {
        let next = self.peek_at(1);
        let is_name = matches!(next.kind, Kind::Word | Kind::Backticked | Kind::DoubleQuoted) && !is_reserved(next);
        if self.at("only") && is_name && (self.is_postgres() || !next.is("set")) {
            self.advance();
        }
        let name = self.object_name()?;
        self.eat("*");
        Ok(name)
    }

    pub(super) fn alias(&mut self) -> Result<Option<Ident>> {
        if self.eat("as") {
            return if self.at("from") { self.name() } else { self.any_name() }.map(Some);
        }
        self.at_alias().then(|| self.name()).transpose()
    }

    pub(super) fn at_alias(&self) -> bool {
        let ends_item = || [",", ")", "from"].iter().any(|next| self.follows(1, next));
        // No count begins with a reserved word.
        let lacks_count = || {
            let next = self.peek_at(1);
            self.at("offset")
                && (next.kind == Kind::End || next.text == ";" || is_reserved(next) || self.follows(1, "limit"))
        };
        // What MAP is given begins with none of these.
        let precedes_clause = || {
            self.at("map")
                && ["on", "where", "join", "inner", "left join", "left outer"].iter().any(|next| self.follows(1, next))
        };
        self.at_name() && (!self.at_any(CLAUSE_STARTS) || ends_item() || lacks_count() || precedes_clause())
    }

    /// Parses something that is kept as text.
    pub(super) fn stored<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<Stored<T>> {
        let (first, parameters) = (self.position, self.parameter_count);
        let tree = rule(self)?;
        let mut written_to = self.tokens[first].start;
        if self.parameter_count > parameters {
            return Err(syntax_error("a definition cannot have parameters", self.span_from(self.tokens[first].span())));
        }
        let mut text = String::new();
        for (position, token) in self.tokens.iter().enumerate().take(self.position).skip(first) {
            text.push_str(&self.source[written_to..token.start]);
            text += &self.respelled(position, token);
            written_to = token.span().end;
        }
        Ok(Stored { tree, text, dialect: self.options.dialect })
    }

    /// A token in the quoting of [`crate::Options::of_stored`].
    fn respelled(&self, position: usize, token: &Token) -> String {
        let is_name = self.quoted_names.contains(&position);
        match (self.options.dialect, self.options.quoting, token.kind) {
            (Dialect::Postgres, Quoting::Hive, Kind::SingleQuoted | Kind::DoubleQuoted) if !is_name => {
                format!("'{}'", unescape(token.text).replace('\'', "''"))
            }
            (Dialect::Postgres, ..) => token.text.to_owned(),
            (_, _, Kind::DoubleQuoted) if is_name => quote_name(&unquote(token.text)),
            (_, Quoting::Standard, Kind::SingleQuoted) => quote_string(&unquote(token.text)),
            (_, _, Kind::DollarQuoted) => quote_string(dollar_quoted_value(token.text)),
            _ => self.bare_types.get(&position).map_or_else(|| token.text.to_owned(), HiveType::to_string),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_reserved_words_are_sorted() {
        assert!(super::RESERVED.is_sorted());
    }
}
