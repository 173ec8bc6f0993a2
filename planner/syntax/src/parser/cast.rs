//! `CAST(x AS type)`, `x::type` and `type 'text'`.

use skep_common::{Dialect, HiveType, Result};

use super::Parser;
use crate::ast::{Cast, Expr, ExprKind, Literal};

const TYPED_LITERALS: [(&str, HiveType); 6] = [
    ("date", HiveType::Date),
    ("timestamp", HiveType::Timestamp),
    ("timestamp without time zone", HiveType::Timestamp),
    ("timestamplocaltz", HiveType::TimestampLocalTz),
    ("timestamptz", HiveType::TimestampLocalTz),
    ("timestamp with time zone", HiveType::TimestampLocalTz),
];

/// The other types that PostgreSQL's users write before a string.
const CAST_LITERALS: [&str; 17] = [
    "time",
    "time without time zone",
    "uuid",
    "json",
    "jsonb",
    "text",
    "varchar",
    "bytea",
    "bool",
    "boolean",
    "smallint",
    "int",
    "integer",
    "bigint",
    "numeric",
    "real",
    "double precision",
];

impl Parser<'_> {
    /// What follows `CAST(`.
    pub(super) fn cast(&mut self) -> Result<ExprKind> {
        let value = self.expr()?;
        self.expect("as")?;
        self.cast_of(value, self.options.dialect)
    }

    /// What follows `::`.
    pub(super) fn postgres_cast(&mut self, value: Expr) -> Result<ExprKind> {
        self.cast_of(value, Dialect::Postgres)
    }

    fn cast_of(&mut self, value: Expr, dialect: Dialect) -> Result<ExprKind> {
        let start = value.span;
        let (target, decimals) = self.cast_type(dialect)?;
        let format = if self.is_string(1) { self.after("format", Self::string)? } else { None };
        let kind = ExprKind::Cast(Box::new(Cast { value, target, format, dialect }));
        let Some(decimals) = decimals else { return Ok(kind) };
        let span = self.span_from(start);
        let decimals = Expr { kind: ExprKind::Literal(Literal::Number(decimals.to_string(), HiveType::Int)), span };
        Ok(self.postgres_call("round_seconds", start, vec![Expr { kind, span }, decimals]).kind)
    }

    /// A type's name and a string, if they are next.
    pub(super) fn typed_literal(&mut self) -> Result<Option<ExprKind>> {
        let is_literal = |phrase: &str| self.at(phrase) && self.is_string(phrase.split(' ').count());
        if let Some((phrase, ty)) = TYPED_LITERALS.iter().find(|(phrase, _)| is_literal(phrase)) {
            self.eat(phrase);
            return Ok(Some(ExprKind::Literal(Literal::Typed(self.string()?, ty.clone()))));
        }
        if !CAST_LITERALS.into_iter().any(is_literal) || self.peek_at(1).kind == crate::token::Kind::DoubleQuoted {
            return Ok(None);
        }
        let (target, _) = self.cast_type(Dialect::Postgres)?;
        let start = self.span();
        let text = self.string()?;
        let value = self.string_expr(&text, self.span_from(start));
        Ok(Some(ExprKind::Cast(Box::new(Cast { value, target, format: None, dialect: Dialect::Postgres }))))
    }
}
