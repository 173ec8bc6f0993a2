//! The operators that only PostgreSQL has. Each becomes a call of the function that bears its name.

use skep_common::{Error, Result, Span};

use super::Parser;
use super::expr::{Precedence, SYMBOLS};
use crate::ast::{Call, Expr, ExprKind, Ident, ObjectName, Operator};
use crate::token::Kind;

/// Longer ones come before their prefixes.
const INFIX: [&str; 22] = [
    "->>", "->", "#>>", "#>", "#", "@>", "<@", "&&", "?|", "?&", "?", "^@", "<<", ">>", "!~~*", "!~~", "~~*", "~~",
    "!~*", "!~", "~*", "~",
];

const PREFIX: [(&str, &str); 3] = [("||/", "cbrt"), ("|/", "sqrt"), ("@", "abs")];

/// Those that order text by its bytes, as skep does.
const COLLATIONS: [&str; 6] = ["c", "posix", "default", "ucs_basic", "c.utf-8", "c.utf8"];

impl Parser<'_> {
    /// A call that has PostgreSQL's meaning in either dialect.
    pub(super) fn postgres_call(&self, function: &str, start: Span, args: Vec<Expr>) -> Expr {
        let name = ObjectName { database: Some(Ident::new("pg_catalog", start)), name: Ident::new(function, start) };
        Expr { kind: ExprKind::Call(Box::new(Call::new(name, args))), span: self.span_from(start) }
    }

    /// The tokenizer may have cut these symbols anywhere, but they must touch.
    fn at_symbols(&self, symbols: &str) -> bool {
        matches!(self.peek().kind, Kind::Symbol | Kind::Placeholder)
            && self.source[self.peek().start..].starts_with(symbols)
    }

    pub(super) fn eat_symbols(&mut self, symbols: &str) -> bool {
        let (is_next, end) = (self.at_symbols(symbols), self.peek().start + symbols.len());
        while is_next && self.peek().start < end && self.peek().kind != Kind::End {
            self.advance();
        }
        is_next
    }

    pub(super) fn at_postgres_operator(&self) -> bool {
        INFIX.iter().any(|symbols| self.at_symbols(symbols)) || self.at("operator (")
    }

    pub(super) fn postgres_operator(&mut self, left: Expr, precedence: Precedence) -> Result<Expr> {
        self.sink()?;
        let (start, span) = (left.span, self.span());
        let is_spelled_out = self.eat("operator (");
        if is_spelled_out {
            self.eat("pg_catalog .");
        }
        let known = INFIX.into_iter().chain(SYMBOLS.iter().map(|(symbols, ..)| *symbols));
        let symbols = known.filter(|symbols| self.at_symbols(symbols)).max_by_key(|symbols| symbols.len());
        let symbols = symbols.ok_or_else(|| self.expected("an operator"))?;
        self.eat_symbols(symbols);
        if is_spelled_out {
            self.expect(")")?;
        }
        let negated = symbols.starts_with("!~");
        let operator = match symbols.trim_start_matches('!') {
            "~~" => Some(Operator::Like),
            "~~*" => Some(Operator::ILike),
            "~" | "~*" => Some(Operator::PosixMatch),
            _ => SYMBOLS.iter().find(|(known, ..)| *known == symbols).map(|(_, operator, _)| *operator),
        };
        if let Some(operator) = operator.filter(|_| !symbols.ends_with("~*") || symbols.ends_with("~~*"))
            && self.at_quantifier()
        {
            return self.quantified_pattern(left, operator, negated);
        }
        let right = self.expr_above(precedence)?;
        let applied = match operator {
            Some(Operator::PosixMatch) if symbols.ends_with('*') => {
                self.postgres_call("regexp_like", start, vec![left, right, self.string_expr("i", span)])
            }
            Some(operator @ (Operator::Like | Operator::ILike)) => {
                self.postgres_call(operator.function_name(), start, vec![left, right])
            }
            Some(operator) => self.operator(start, operator, vec![left, right]),
            None => self.postgres_call(symbols, start, vec![left, right]),
        };
        Ok(self.negated_if(negated, applied))
    }

    /// `@ x`, `|/ x` or `||/ x`, if one is next.
    pub(super) fn postgres_prefix(&mut self) -> Result<Option<Expr>> {
        let start = self.span();
        let Some((_, function)) = PREFIX.iter().find(|(symbols, _)| self.eat_symbols(symbols)) else { return Ok(None) };
        let operand = self.expr_above(Precedence::Concat)?;
        Ok(Some(self.postgres_call(function, start, vec![operand])))
    }

    pub(super) fn at_time_zone(&mut self, time: Expr) -> Result<Expr> {
        self.sink()?;
        self.expect("at time zone")?;
        let (start, zone) = (time.span, self.expr_above(Precedence::AtTimeZone)?);
        Ok(self.postgres_call("timezone", start, vec![zone, time]))
    }

    /// Takes a COLLATE that changes nothing, if one is next.
    pub(super) fn collation(&mut self) -> Result<bool> {
        let is_named =
            self.peek_at(1).kind == Kind::DoubleQuoted || self.follows(1, "pg_catalog .") || self.is_postgres();
        if !is_named || !self.eat("collate") {
            return Ok(false);
        }
        self.eat("pg_catalog .");
        let name = self.any_name()?;
        if COLLATIONS.contains(&name.name.as_str()) {
            return Ok(true);
        }
        Err(Error::unsupported(format_args!("the collation \"{name}\""))
            .at(name.span)
            .with_hint("Text is ordered by its bytes, as with COLLATE \"C\"."))
    }

    /// What follows `[`.
    pub(super) fn subscript(&mut self, array: Expr) -> Result<ExprKind> {
        let (start, span) = (array.span, self.span());
        let bound = |value: i32| Expr {
            kind: ExprKind::Literal(crate::ast::Literal::Number(value.to_string(), skep_common::HiveType::Int)),
            span,
        };
        let first = if self.at(":") { bound(0) } else { self.expr()? };
        let kind = if self.eat(":") {
            let last = if self.at("]") { bound(i32::MAX) } else { self.expr()? };
            self.postgres_call("subarray", start, vec![array, first, last]).kind
        } else {
            ExprKind::Operator(Operator::Index, vec![array, first])
        };
        self.expect("]")?;
        Ok(kind)
    }

    /// The `[...]` of `ARRAY[...]`. Inner ones need no keyword.
    pub(super) fn array_constructor(&mut self, start: Span) -> Result<Expr> {
        self.expect("[")?;
        let element = |parser: &mut Self| {
            if parser.at("[") {
                parser.nested(1, |parser| parser.array_constructor(parser.span()))
            } else {
                parser.expr()
            }
        };
        let elements = if self.at("]") { Vec::new() } else { self.list(element)? };
        self.expect("]")?;
        Ok(self.postgres_call("array", start, elements))
    }
}
