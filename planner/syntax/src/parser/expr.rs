//! Expressions, by precedence climbing.

use skep_common::{Result, Span};

use super::Parser;
use super::name::is_reserved;
use crate::ast::{Expr, ExprKind, Literal, ObjectName, Operator, Subquery, SubqueryUsage};
use crate::token::Kind;

/// Hive's levels, loosest first. PostgreSQL has the same order, with fewer levels.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Precedence {
    Lowest,
    Or,
    And,
    Not,
    Is,
    Equality,
    Comparison,
    BitOr,
    BitAnd,
    Concat,
    Sum,
    Product,
    BitXor,
    AtTimeZone,
    Sign,
}

pub(super) const SYMBOLS: [(&str, Operator, Precedence); 18] = [
    ("=", Operator::Equal, Precedence::Equality),
    ("==", Operator::Equal, Precedence::Equality),
    ("<>", Operator::NotEqual, Precedence::Equality),
    ("!=", Operator::NotEqual, Precedence::Equality),
    ("<=>", Operator::NullSafeEqual, Precedence::Equality),
    ("<", Operator::Less, Precedence::Comparison),
    ("<=", Operator::LessOrEqual, Precedence::Comparison),
    (">", Operator::Greater, Precedence::Comparison),
    (">=", Operator::GreaterOrEqual, Precedence::Comparison),
    ("|", Operator::BitOr, Precedence::BitOr),
    ("&", Operator::BitAnd, Precedence::BitAnd),
    ("||", Operator::Concat, Precedence::Concat),
    ("+", Operator::Add, Precedence::Sum),
    ("-", Operator::Subtract, Precedence::Sum),
    ("*", Operator::Multiply, Precedence::Product),
    ("/", Operator::Divide, Precedence::Product),
    ("%", Operator::Modulo, Precedence::Product),
    ("^", Operator::BitXor, Precedence::BitXor),
];

const WORDS: [(&str, Operator, Precedence); 3] = [
    ("and", Operator::And, Precedence::And),
    ("or", Operator::Or, Precedence::Or),
    ("div", Operator::IntegerDivide, Precedence::Product),
];

impl Parser<'_> {
    pub(super) fn expr(&mut self) -> Result<Expr> {
        self.expr_above(Precedence::Lowest)
    }

    /// An expression whose operators all bind tighter than `floor`.
    pub(super) fn expr_above(&mut self, floor: Precedence) -> Result<Expr> {
        self.nested(1, |parser| {
            let mut left = parser.prefixed()?;
            while let Some((infix, precedence)) = parser.next_infix().filter(|(_, precedence)| *precedence > floor) {
                left = match infix {
                    Infix::Binary(operator) => parser.binary(left, operator, precedence)?,
                    Infix::PostgresOperator => parser.postgres_operator(left, precedence)?,
                    Infix::AtTimeZone => parser.at_time_zone(left)?,
                    Infix::Predicate => parser.predicate(left)?,
                    Infix::DistinctFrom => parser.distinct_from(left, precedence)?,
                    Infix::Test => parser.test(left)?,
                };
            }
            Ok(left)
        })
    }

    fn next_infix(&self) -> Option<(Infix, Precedence)> {
        let token = self.peek();
        let binaries: &[_] = match token.kind {
            Kind::Symbol if token.text == "," || token.text == ")" => return None,
            Kind::Symbol | Kind::Placeholder => &SYMBOLS,
            Kind::Word => &WORDS,
            _ => return None,
        };
        if self.at_postgres_operator() {
            // A pattern is often built with `||`, which PostgreSQL would make its users enclose.
            let is_match = token.text.starts_with(['~', '!']);
            return Some((Infix::PostgresOperator, if is_match { Precedence::Comparison } else { Precedence::Concat }));
        }
        if let Some(&(_, operator, precedence)) = binaries.iter().find(|(text, ..)| token.is(text)) {
            let precedence = match precedence {
                Precedence::Comparison if self.is_postgres() => Precedence::Equality,
                Precedence::BitOr | Precedence::BitAnd if self.is_postgres() => Precedence::Concat,
                other => other,
            };
            return Some((Infix::Binary(operator), precedence));
        }
        if self.at_any(&["is distinct", "is not distinct"]) {
            Some((Infix::DistinctFrom, if self.is_postgres() { Precedence::Is } else { Precedence::Equality }))
        } else if token.is("is") || self.is_postgres() && self.at_any(&["isnull", "notnull"]) {
            Some((Infix::Test, Precedence::Is))
        } else if self.at("at time zone") {
            Some((Infix::AtTimeZone, Precedence::AtTimeZone))
        } else {
            self.at_predicate().then_some((Infix::Predicate, Precedence::Comparison))
        }
    }

    pub(super) fn operator(&self, start: Span, operator: Operator, operands: Vec<Expr>) -> Expr {
        Expr { kind: ExprKind::Operator(operator, operands), span: self.span_from(start) }
    }

    pub(super) fn negated_if(&self, negated: bool, expr: Expr) -> Expr {
        if negated { self.operator(expr.span, Operator::Not, vec![expr]) } else { expr }
    }

    fn binary(&mut self, left: Expr, operator: Operator, precedence: Precedence) -> Result<Expr> {
        self.advance();
        let start = left.span;
        if operator.is_comparison() && self.at_quantifier() {
            return self.quantified_comparison(left, operator);
        }
        let mut operands = match left.kind {
            ExprKind::Operator(first @ (Operator::And | Operator::Or), operands) if first == operator => operands,
            _ => {
                self.sink()?;
                vec![left]
            }
        };
        operands.push(self.expr_above(precedence)?);
        Ok(self.operator(start, operator, operands))
    }

    fn prefixed(&mut self) -> Result<Expr> {
        if let Some(applied) = self.postgres_prefix()? {
            return Ok(applied);
        }
        let start = self.span();
        let prefix = self.choose(&[
            ("not", (Operator::Not, Precedence::Not)),
            ("!", (Operator::Not, Precedence::Not)),
            ("-", (Operator::Negative, Precedence::Sign)),
            ("+", (Operator::Positive, Precedence::Sign)),
            ("~", (Operator::BitNot, if self.is_postgres() { Precedence::Concat } else { Precedence::Sign })),
        ]);
        let Some((operator, precedence)) = prefix else { return self.postfixed() };
        let operand = self.expr_above(precedence)?;
        Ok(self.operator(start, operator, vec![operand]))
    }

    fn postfixed(&mut self) -> Result<Expr> {
        let start = self.span();
        let kind = self.atom()?;
        let mut expr = self.with_interval_unit(Expr { kind, span: self.span_from(start) });
        loop {
            let kind = if self.eat("[") {
                self.subscript(expr)?
            } else if self.eat(". *") {
                ExprKind::Fields(Box::new(expr))
            } else if self.eat(".") {
                ExprKind::Field(Box::new(expr), self.any_name()?)
            } else if self.eat("::") {
                self.postgres_cast(expr)?
            } else if self.collation()? {
                continue;
            } else {
                return Ok(expr);
            };
            self.sink()?;
            expr = Expr { kind, span: self.span_from(start) };
        }
    }

    fn atom(&mut self) -> Result<ExprKind> {
        match self.peek().kind {
            Kind::Number => self.number().map(ExprKind::Literal),
            Kind::Placeholder => self.parameter(),
            _ if self.at_string() => {
                self.string_literal().map(|(value, style)| ExprKind::Literal(Literal::String(value, style)))
            }
            Kind::Word => self.word_atom(),
            Kind::Backticked | Kind::DoubleQuoted => self.column_or_call(),
            _ if self.at("(") => self.group(),
            _ => Err(self.expected("an expression")),
        }
    }

    fn word_atom(&mut self) -> Result<ExprKind> {
        let constants = [("null", Literal::Null), ("true", Literal::Boolean(true)), ("false", Literal::Boolean(false))];
        if let Some(literal) = self.choose(&constants) {
            return Ok(ExprKind::Literal(literal));
        }
        if self.eat("case") {
            return self.case();
        }
        if self.at("exists (") {
            self.advance();
            return self.subquery(SubqueryUsage::Exists);
        }
        if self.at("array (") && self.at_query(2) && (self.is_postgres() || !self.follows(2, "(")) {
            self.advance();
            return self.subquery(SubqueryUsage::Array);
        }
        if self.at("array [") {
            let start = self.advance().span();
            return self.array_constructor(start).map(|array| array.kind);
        }
        if self.at("row (") {
            self.advance();
            return Ok(ExprKind::Operator(Operator::Row, self.tuple_or_empty(Self::expr)?));
        }
        let is_amount = || self.is_string(1) || matches!(self.peek_at(1).kind, Kind::Number | Kind::Placeholder);
        if self.at("interval")
            && (is_amount() || self.follows(1, "(") || (self.follows(1, "-") && self.peek_at(2).kind == Kind::Number))
        {
            self.advance();
            return self.interval();
        }
        if let Some(literal) = self.typed_literal()? {
            return Ok(literal);
        }
        if self.peek().text.starts_with('_')
            && let Some(literal) = self.charset_literal()?
        {
            return Ok(ExprKind::Literal(literal));
        }
        if is_reserved(self.peek()) && !self.at_any(&["left (", "right ("]) {
            return Err(self.expected("an expression"));
        }
        self.column_or_call()
    }

    fn column_or_call(&mut self) -> Result<ExprKind> {
        let mut path = vec![self.any_name()?];
        let mut star = false;
        while !star && self.eat(".") {
            star = self.eat("*");
            if !star {
                self.sink()?;
                path.push(self.any_name()?);
            }
        }
        if !star && !self.at("(") {
            return Ok(ExprKind::Column(path));
        }
        if matches!(&path[..], [catalog, _, _] if catalog.name == "default") {
            path.remove(0);
        }
        let name = match (path.pop(), path.pop(), path.is_empty()) {
            (Some(name), database, true) => ObjectName { database, name },
            _ => return Err(self.expected("a name with at most one dot before it")),
        };
        if star { Ok(ExprKind::Star(Some(Box::new(name)))) } else { self.call(name) }
    }

    /// A subquery, a row, or an expression in parentheses.
    fn group(&mut self) -> Result<ExprKind> {
        if self.at_query(1) {
            return self.subquery(SubqueryUsage::Scalar);
        }
        let mut items = self.tuple(Self::expr)?;
        Ok(if items.len() == 1 { items.remove(0).kind } else { ExprKind::Operator(Operator::Row, items) })
    }

    pub(super) fn subquery(&mut self, usage: SubqueryUsage) -> Result<ExprKind> {
        Ok(ExprKind::Subquery(Box::new(Subquery { usage, query: self.parenthesized(Self::query)? })))
    }

    fn case(&mut self) -> Result<ExprKind> {
        let mut operands = if self.at("when") { Vec::new() } else { vec![self.expr()?] };
        let operator = if operands.is_empty() { Operator::When } else { Operator::Case };
        self.expect("when")?;
        loop {
            operands.push(self.expr()?);
            self.expect("then")?;
            operands.push(self.expr()?);
            if !self.eat("when") {
                break;
            }
        }
        operands.extend(self.after("else", Self::expr)?);
        self.expect("end")?;
        Ok(ExprKind::Operator(operator, operands))
    }
}

enum Infix {
    Binary(Operator),
    PostgresOperator,
    AtTimeZone,
    Predicate,
    DistinctFrom,
    /// `IS NULL` and its kin.
    Test,
}
