//! Function calls, and the special forms that look like them.

use skep_common::{HiveType, Result, Span};

use super::Parser;
use super::expr::Precedence;
use crate::ast::{Call, Expr, ExprKind, Ident, Literal, ObjectName, StringStyle};

const NULL_TREATMENTS: [(&str, bool); 2] = [("ignore nulls", true), ("respect nulls", false)];
const TRIM_SIDES: [(&str, &str); 3] = [("leading", "ltrim"), ("trailing", "rtrim"), ("both", "trim")];

impl Parser<'_> {
    pub(super) fn call_of(&self, function: &str, span: Span, args: Vec<Expr>) -> ExprKind {
        ExprKind::Call(Box::new(Call::new(ObjectName { database: None, name: Ident::new(function, span) }, args)))
    }

    pub(super) fn string_expr(&self, value: &str, span: Span) -> Expr {
        Expr { kind: ExprKind::Literal(Literal::String(value.to_owned(), StringStyle::Plain)), span }
    }

    /// What follows a function's name.
    pub(super) fn call(&mut self, name: ObjectName) -> Result<ExprKind> {
        let special: fn(&mut Self, &Ident) -> Result<ExprKind> = match name.name.name.as_str() {
            "cast" => |parser, _| parser.cast(),
            "extract" => Self::extract,
            "floor" => Self::floor,
            "make_interval" => Self::make_interval,
            "overlay" => Self::overlay,
            "position" => Self::position,
            "substring" => Self::substring,
            "trim" => Self::trim,
            _ => return Ok(ExprKind::Call(Box::new(self.plain_call(name)?))),
        };
        let mut kind = self.parenthesized(|parser| special(parser, &name.name))?;
        if let (ExprKind::Call(call), Some(schema)) = (&mut kind, name.database) {
            call.name.database = Some(schema);
        }
        Ok(kind)
    }

    pub(super) fn plain_call(&mut self, name: ObjectName) -> Result<Call> {
        self.mentions.functions.insert(name.name.name.clone());
        let mut call = Call::new(name, Vec::new());
        self.expect("(")?;
        if !self.at(")") {
            call.distinct = self.choose(&[("distinct", true), ("all", false)]).unwrap_or(false);
            call.args = self.list(Self::expr_or_star)?;
        }
        call.order_by = self.sort_keys_after("order by")?;
        call.ignore_nulls = self.choose(&NULL_TREATMENTS).unwrap_or(false);
        self.expect(")")?;
        if self.eat("within group") {
            self.expect("( order by")?;
            call.within_group = self.list(Self::sort_key)?;
            self.expect(")")?;
        }
        if self.eat("filter ( where") {
            call.filter = Some(self.expr()?);
            self.expect(")")?;
        }
        call.ignore_nulls |= self.choose(&NULL_TREATMENTS).unwrap_or(false);
        call.over = self.after("over", Self::window)?;
        Ok(call)
    }

    pub(super) fn expr_or_star(&mut self) -> Result<Expr> {
        let span = self.span();
        if self.eat("*") { Ok(Expr { kind: ExprKind::Star(None), span }) } else { self.expr() }
    }

    fn extract(&mut self, name: &Ident) -> Result<ExprKind> {
        let span = self.span();
        let unit = if self.at_string() { self.string()? } else { self.any_name()?.name };
        self.expect("from")?;
        // Hive's unit counts Sunday as 1, where PostgreSQL's `dow` has 0.
        if unit == "dayofweek" {
            return self.expr().map(|time| self.call_of(&unit, span, vec![time]));
        }
        let args = vec![self.string_expr(&unit, span), self.expr()?];
        Ok(self.call_of(if self.is_postgres() { "extract" } else { "date_part" }, name.span, args))
    }

    fn floor(&mut self, name: &Ident) -> Result<ExprKind> {
        let args = self.list(Self::expr)?;
        Ok(match self.after("to", Self::any_name)? {
            Some(unit) => self.call_of(&format!("floor_{}", unit.name.trim_end_matches('s')), unit.span, args),
            None => self.call_of("floor", name.span, args),
        })
    }

    /// The one function whose arguments may be named.
    fn make_interval(&mut self, name: &Ident) -> Result<ExprKind> {
        const FIELDS: [&str; 7] = ["years", "months", "weeks", "days", "hours", "mins", "secs"];
        let mut fields = [const { None }; FIELDS.len()];
        for next in 0.. {
            if self.at(")") && next == 0 {
                break;
            }
            let named =
                FIELDS.iter().position(|field| self.eat(&format!("{field} = >")) || self.eat(&format!("{field} : =")));
            match fields.get_mut(named.unwrap_or(next)) {
                Some(field @ None) => *field = Some(self.expr()?),
                _ => return Err(self.expected("a field of the interval that has not been given")),
            }
            if !self.eat(",") {
                break;
            }
        }
        let zero = || Expr { kind: ExprKind::Literal(Literal::Number("0".into(), HiveType::Int)), span: name.span };
        Ok(self.call_of("make_interval", name.span, fields.map(|field| field.unwrap_or_else(zero)).into()))
    }

    fn overlay(&mut self, name: &Ident) -> Result<ExprKind> {
        let mut args = self.list(Self::expr)?;
        for keyword in ["placing", "from", "for"] {
            args.extend(self.after(keyword, Self::expr)?);
        }
        Ok(self.call_of("overlay", name.span, args))
    }

    fn position(&mut self, name: &Ident) -> Result<ExprKind> {
        let mut args = vec![self.expr_above(Precedence::Comparison)?];
        if self.eat_any(&["in", ","]) {
            args.extend(self.list(Self::expr)?);
        }
        args.extend(self.after("from", Self::expr)?);
        Ok(self.call_of("locate", name.span, args))
    }

    fn substring(&mut self, name: &Ident) -> Result<ExprKind> {
        let mut args = self.list(Self::expr)?;
        if self.eat("similar") {
            args.extend(self.pattern_and_escape()?);
            return Ok(self.postgres_call("substring", name.span, args).kind);
        }
        if let Some(length) = self.after("for", Self::expr)? {
            let first = Expr { kind: ExprKind::Literal(Literal::Number("1".into(), HiveType::Int)), span: name.span };
            args.extend([self.after("from", Self::expr)?.unwrap_or(first), length]);
        } else if let Some(from) = self.after("from", Self::expr)? {
            // PostgreSQL's `substring(text FROM pattern)`.
            let is_pattern =
                matches!(&from.kind, ExprKind::Literal(Literal::String(text, _)) if text.parse::<i64>().is_err());
            args.push(from);
            args.extend(self.after("for", Self::expr)?);
            if is_pattern {
                return Ok(self.postgres_call("substring", name.span, args).kind);
            }
        }
        Ok(self.call_of("substring", name.span, args))
    }

    fn trim(&mut self, name: &Ident) -> Result<ExprKind> {
        let function = if self.follows(1, ")") { None } else { self.choose(&TRIM_SIDES) };
        let mut args = if self.at("from") { Vec::new() } else { self.list(Self::expr)? };
        if let Some(text) = self.after("from", Self::expr)? {
            args.insert(0, text);
        }
        Ok(self.call_of(function.unwrap_or("trim"), name.span, args))
    }
}
