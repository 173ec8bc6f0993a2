//! Strings, numbers and intervals.

use std::str::FromStr;

use encoding_rs::Encoding;
use skep_common::{Error, HiveType, Result, Span, SqlState};

use super::Parser;
use super::cursor::syntax_error;
use crate::ast::{Expr, ExprKind, IntervalUnit, Literal, Properties, StringStyle, Text};
use crate::quoting::{dollar_quoted_value, unescape, unquote};
use crate::token::{Kind, escaped_value};
use crate::{Quoting, doubtful_backslash};

const INTERVAL_UNITS: [(&str, IntervalUnit); 16] = [
    ("year to month", IntervalUnit::YearToMonth),
    ("day to second", IntervalUnit::DayToSecond),
    ("year", IntervalUnit::Year),
    ("years", IntervalUnit::Year),
    ("month", IntervalUnit::Month),
    ("months", IntervalUnit::Month),
    ("week", IntervalUnit::Week),
    ("weeks", IntervalUnit::Week),
    ("day", IntervalUnit::Day),
    ("days", IntervalUnit::Day),
    ("hour", IntervalUnit::Hour),
    ("hours", IntervalUnit::Hour),
    ("minute", IntervalUnit::Minute),
    ("minutes", IntervalUnit::Minute),
    ("second", IntervalUnit::Second),
    ("seconds", IntervalUnit::Second),
];

/// As in PostgreSQL's protocol.
const MAX_PARAMETERS: usize = u16::MAX as usize;

impl Parser<'_> {
    pub(super) fn at_string(&self) -> bool {
        self.is_string(0)
    }

    pub(super) fn is_string(&self, ahead: usize) -> bool {
        match self.peek_at(ahead).kind {
            Kind::SingleQuoted | Kind::Escaped | Kind::DollarQuoted => true,
            Kind::DoubleQuoted => !self.double_quotes_are_names() && !self.follows(ahead + 1, "."),
            _ => false,
        }
    }

    /// One string, or several side by side.
    pub(super) fn string_literal(&mut self) -> Result<(String, StringStyle)> {
        let (mut value, mut style) = self.one_string()?;
        while self.at_string() {
            let (more, more_style) = self.one_string()?;
            value += &more;
            style = [style, more_style]
                .into_iter()
                .find(|&style| style == StringStyle::DoubtfulBackslash)
                .unwrap_or(StringStyle::Plain);
        }
        Ok((value, style))
    }

    pub(super) fn one_string(&mut self) -> Result<(String, StringStyle)> {
        if !self.at_string() {
            let hint = "Double quotes make a name in this session. Use single quotes, or SET standard_conforming_strings = off.";
            let is_quoted = self.peek().kind == Kind::DoubleQuoted;
            return Err(self.expected("a string").with_optional_hint(is_quoted.then(|| hint.to_owned())));
        }
        let token = self.advance();
        Ok(match (token.kind, self.options.quoting) {
            (Kind::Escaped, _) => (escaped_value(token)?, StringStyle::Plain),
            (Kind::DollarQuoted, _) => (dollar_quoted_value(token.text).to_owned(), StringStyle::Plain),
            (Kind::DoubleQuoted, _) => (unescape(token.text), StringStyle::DoubleQuoted),
            (_, Quoting::Hive) => (unescape(token.text), StringStyle::Plain),
            _ if token.text.contains('\\') && !self.options.quoting_was_chosen => {
                (unquote(token.text), StringStyle::DoubtfulBackslash)
            }
            _ => (unquote(token.text), StringStyle::Plain),
        })
    }

    /// A string in which a backslash is never in doubt, such as a comment.
    pub(super) fn string(&mut self) -> Result<String> {
        Ok(self.string_literal()?.0)
    }

    /// A string in a definition: a separator, a property, a class or a path.
    pub(super) fn text(&mut self) -> Result<Text> {
        let start = self.span();
        match self.string_literal()? {
            (_, StringStyle::DoubtfulBackslash) => Err(doubtful_backslash(start)),
            (value, _) => Ok(Text { value, span: self.span_from(start) }),
        }
    }

    pub(super) fn properties(&mut self) -> Result<Properties> {
        self.tuple(|parser| {
            let key = parser.text()?.value;
            parser.expect("=")?;
            Ok((key, parser.text()?.value))
        })
    }

    pub(super) fn properties_after(&mut self, phrase: &str) -> Result<Properties> {
        Ok(self.after(phrase, Self::properties)?.unwrap_or_default())
    }

    pub(super) fn unsigned<T: FromStr>(&mut self) -> Result<T> {
        let token = self.peek();
        if token.kind != Kind::Number || !token.text.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(self.expected("a whole number"));
        }
        self.advance();
        token.text.parse().map_err(|_| out_of_range(token.text, "this place", token.span()))
    }

    pub(super) fn number(&mut self) -> Result<Literal> {
        let token = self.advance();
        let digits = token.text.trim_end_matches(char::is_alphabetic);
        let ty = match token.text[digits.len()..].to_ascii_uppercase().as_str() {
            "" if self.is_postgres() && digits.contains(['e', 'E']) => decimal_type(digits).or(Some(HiveType::Double)),
            "" => Some(unsuffixed_type(digits)),
            "Y" => digits.parse::<i8>().ok().map(|_| HiveType::TinyInt),
            "S" => digits.parse::<i16>().ok().map(|_| HiveType::SmallInt),
            "L" => digits.parse::<i64>().ok().map(|_| HiveType::BigInt),
            "D" => Some(HiveType::Double),
            "BD" => decimal_type(digits),
            _ => return Err(syntax_error(format!("{} is not a number", token.text), token.span())),
        };
        let ty = ty.ok_or_else(|| out_of_range(token.text, "the type that its suffix names", token.span()))?;
        Ok(Literal::Number(digits.to_owned(), ty))
    }

    pub(super) fn parameter(&mut self) -> Result<ExprKind> {
        let token = self.peek();
        let number = match token.text.strip_prefix('$') {
            Some(digits) => digits.parse().ok(),
            None => (token.text == "?").then_some(self.parameter_count + 1),
        };
        let Some(number @ 1..=MAX_PARAMETERS) = number else { return Err(self.expected("an expression")) };
        self.advance();
        self.parameter_count = self.parameter_count.max(number);
        Ok(ExprKind::Parameter(number - 1))
    }

    /// `_UTF-8 'text'` or `_UTF-8 0xE4B8AD`, if one is next.
    pub(super) fn charset_literal(&mut self) -> Result<Option<Literal>> {
        let touches = |ahead: usize| self.peek_at(ahead).start == self.peek_at(ahead - 1).span().end;
        let in_name = |ahead| self.follows(ahead, "-") || matches!(self.peek_at(ahead).kind, Kind::Word | Kind::Number);
        let length = (1..8).find(|&ahead| !(touches(ahead) && in_name(ahead))).unwrap_or(1);
        if !matches!(self.peek_at(length).kind, Kind::Hex | Kind::SingleQuoted) {
            return Ok(None);
        }
        let span = self.span().to(self.peek_at(length - 1).span());
        let label = &self.source[span.start + 1..span.end];
        let encoding = Encoding::for_label(label.as_bytes());
        let encoding = encoding.ok_or_else(|| syntax_error(format!("{label} is not a character set"), span))?;
        self.position += length;
        let bytes = match self.peek().kind {
            Kind::Hex => hex::decode(&self.advance().text[2..])
                .map_err(|_| syntax_error("the bytes need two hexadecimal digits each", self.span_from(span)))?,
            _ => self.string()?.into_bytes(),
        };
        Ok(Some(Literal::String(encoding.decode_without_bom_handling(&bytes).0.into_owned(), StringStyle::Plain)))
    }

    /// What follows INTERVAL.
    pub(super) fn interval(&mut self) -> Result<ExprKind> {
        let amount = if self.at("(") { self.parenthesized(Self::expr)? } else { self.signed_literal()? };
        match self.choose(&INTERVAL_UNITS) {
            Some(unit) => Ok(ExprKind::Interval(Box::new(amount), unit)),
            None if amount
                .literal_text()
                .is_some_and(|text| self.is_postgres() || text.contains(|c: char| c.is_alphabetic() || c == ':')) =>
            {
                Ok(ExprKind::Interval(Box::new(amount), IntervalUnit::InText))
            }
            None => Err(self.expected("the interval's unit, such as DAY")),
        }
    }

    /// Makes an interval of a constant that a unit follows, as in `1 day`.
    pub(super) fn with_interval_unit(&mut self, amount: Expr) -> Expr {
        let is_amount = matches!(amount.kind, ExprKind::Literal(Literal::Number(..) | Literal::String(..)));
        if is_amount
            && self.peek().kind == Kind::Word
            && !self.at_any(&["week", "weeks"])
            && let Some(unit) = self.choose(&INTERVAL_UNITS)
        {
            let span = self.span_from(amount.span);
            return Expr { kind: ExprKind::Interval(Box::new(amount), unit), span };
        }
        amount
    }

    fn signed_literal(&mut self) -> Result<Expr> {
        let start = self.span();
        let negative = self.eat("-");
        let kind = match self.peek().kind {
            Kind::Placeholder if !negative => self.parameter()?,
            Kind::Number => match self.number()? {
                Literal::Number(digits, ty) if negative => ExprKind::Literal(Literal::Number(format!("-{digits}"), ty)),
                number => ExprKind::Literal(number),
            },
            _ if negative => return Err(self.expected("a number")),
            _ => ExprKind::Literal(Literal::String(self.string()?, StringStyle::Plain)),
        };
        Ok(Expr { kind, span: self.span_from(start) })
    }
}

fn out_of_range(number: &str, place: &str, span: Span) -> Error {
    Error::new(SqlState::NUMERIC_VALUE_OUT_OF_RANGE, format!("{number} is out of range for {place}")).at(span)
}

fn unsuffixed_type(digits: &str) -> HiveType {
    match digits.parse::<i64>() {
        Ok(value) if i32::try_from(value).is_ok() => HiveType::Int,
        Ok(_) => HiveType::BigInt,
        Err(_) if digits.contains(['e', 'E']) => HiveType::Double,
        Err(_) => decimal_type(digits).unwrap_or(HiveType::Double),
    }
}

/// The narrowest decimal that holds the number's whole part, and as much of its fraction as fits.
fn decimal_type(number: &str) -> Option<HiveType> {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let point = whole.len() as i64 + i64::from(exponent.parse::<i32>().ok()?);
    let digits = [whole, fraction].concat();
    let (Some(first), Some(last)) = (digits.find(|c| c != '0'), digits.rfind(|c| c != '0')) else {
        return Some(HiveType::decimal(1, 0));
    };
    let most = i64::from(HiveType::MAX_PRECISION);
    let whole_digits = Some((point - first as i64).max(0)).filter(|&count| count <= most)?;
    let scale = (last as i64 + 1 - point).clamp(0, most - whole_digits);
    Some(HiveType::decimal((whole_digits + scale) as u8, scale as u8))
}
