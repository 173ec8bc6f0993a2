//! Cuts a statement into tokens: sqlparser's, adjusted where Hive's lexer differs.

use skep_common::{Error, Result, Span, SqlState};
use sqlparser::dialect::Dialect;
use sqlparser::tokenizer::{Token as Lexeme, Tokenizer};

use crate::Quoting;
use crate::regions::{RegionKind, regions};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Symbol,
    /// With any suffix.
    Number,
    /// `0xCAFE`.
    Hex,
    /// `?`, or anything that starts with `$`.
    Placeholder,
    SingleQuoted,
    DoubleQuoted,
    Backticked,
    Escaped,
    DollarQuoted,
    /// `/*+ ... */` right after SELECT or MERGE.
    Hint,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
}

impl Token<'_> {
    pub fn span(&self) -> Span {
        Span::new(self.start, self.start + self.text.len())
    }

    /// Whether it is this keyword or symbol.
    pub fn is(&self, word: &str) -> bool {
        matches!(self.kind, Kind::Word | Kind::Symbol) && self.text.eq_ignore_ascii_case(word)
    }
}

/// Any other run of symbols is several operators, as in `array<array<int>>` and `a<-1`.
const LONG_SYMBOLS: [&str; 11] = ["<=>", "<=", ">=", "<>", "!=", "==", "||", "::", "~*", "!~", "!~*"];

#[derive(Debug)]
struct HiveDialect;

impl Dialect for HiveDialect {
    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic() || c == '_'
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_alphanumeric() || c == '_'
    }

    fn supports_numeric_prefix(&self) -> bool {
        true
    }

    fn supports_dollar_placeholder(&self) -> bool {
        true
    }

    fn supports_string_escape_constant(&self) -> bool {
        true
    }
}

/// The tokens of `source[span]`, the last of which is [`Kind::End`].
pub fn tokenize(source: &str, span: Span, quoting: Quoting) -> Result<Vec<Token<'_>>> {
    let mut tokens: Vec<Token> = Vec::new();
    for region in regions(&source[span.start..span.end], quoting) {
        let start = span.start + region.range.start;
        let text = &source[start..start + region.range.len()];
        if !region.closed {
            let what = if region.kind == RegionKind::Comment { "comment" } else { "quote" };
            return Err(Error::new(SqlState::SYNTAX_ERROR, format!("this {what} is never closed"))
                .at(Span::new(start, start + 1)));
        }
        let takes_hint = || tokens.last().is_some_and(|last| last.is("select") || last.is("merge"));
        let kind = match region.kind {
            RegionKind::Code => {
                push_code(source, Span::new(start, start + text.len()), &mut tokens)?;
                continue;
            }
            RegionKind::Comment if text.starts_with("/*+") && takes_hint() => Kind::Hint,
            RegionKind::Comment => continue,
            RegionKind::Semicolon => Kind::Symbol,
            RegionKind::SingleQuoted => Kind::SingleQuoted,
            RegionKind::DoubleQuoted => Kind::DoubleQuoted,
            RegionKind::Backticked => Kind::Backticked,
            RegionKind::Escaped => Kind::Escaped,
            RegionKind::DollarQuoted => Kind::DollarQuoted,
        };
        tokens.push(Token { kind, text, start });
    }
    tokens.push(Token { kind: Kind::End, text: "", start: span.end });
    Ok(tokens)
}

/// Tokenizes a run at a time, so that each is on one line and white space costs nothing.
fn push_code<'a>(source: &'a str, span: Span, tokens: &mut Vec<Token<'a>>) -> Result<()> {
    let mut start = span.start;
    for run in source[span.start..span.end].split_inclusive(|c: char| c.is_whitespace() || ",()]".contains(c)) {
        let end = start + run.trim_end().len();
        // A dot that touches a bracket or a quoted name selects a field, even if a digit or `_` follows.
        if run.starts_with('.') && source[..start].ends_with([')', ']', '`', '"']) {
            tokens.push(Token { kind: Kind::Symbol, text: ".", start });
            push_run(source, Span::new(start + 1, end), tokens)?;
        } else if start < end {
            push_run(source, Span::new(start, end), tokens)?;
        }
        start += run.len();
    }
    Ok(())
}

fn push_run<'a>(source: &'a str, span: Span, tokens: &mut Vec<Token<'a>>) -> Result<()> {
    let lexemes = Tokenizer::new(&HiveDialect, &source[span.start..span.end]).tokenize_with_location();
    let mut start = span.start;
    for lexeme in lexemes.map_err(|error| Error::new(SqlState::SYNTAX_ERROR, error.message).at(span))? {
        let characters = (lexeme.span.end.column - lexeme.span.start.column) as usize;
        let length: usize = source[start..].chars().take(characters).map(char::len_utf8).sum();
        let text = &source[start..start + length];
        let mut push = |kind| tokens.push(Token { kind, text, start });
        match lexeme.token {
            Lexeme::Number(..) => push(Kind::Number),
            Lexeme::Word(_) if is_suffixed_number(text) => push(Kind::Number),
            Lexeme::Word(_) => match tokens.last_mut() {
                // The suffix after an exponent.
                Some(last) if last.kind == Kind::Number && last.span().end == start => {
                    last.text = &source[last.start..start + length];
                }
                _ => tokens.push(Token { kind: Kind::Word, text, start }),
            },
            Lexeme::HexStringLiteral(_) => push(Kind::Hex),
            Lexeme::Placeholder(_) => push(Kind::Placeholder),
            _ if LONG_SYMBOLS.contains(&text) => push(Kind::Symbol),
            _ => tokens.extend(text.char_indices().map(|(at, c)| Token {
                kind: Kind::Symbol,
                text: &text[at..at + c.len_utf8()],
                start: start + at,
            })),
        }
        start += length;
    }
    Ok(())
}

fn is_suffixed_number(word: &str) -> bool {
    let suffix = word.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    suffix.len() < word.len() && ["Y", "S", "L", "D", "BD"].iter().any(|known| suffix.eq_ignore_ascii_case(known))
}

/// The value of an `E'...'` token.
pub fn escaped_value(token: Token) -> Result<String> {
    match Tokenizer::new(&HiveDialect, token.text).tokenize().as_deref_mut() {
        Ok([Lexeme::EscapedStringLiteral(value)]) => Ok(std::mem::take(value)),
        _ => Err(Error::new(SqlState::SYNTAX_ERROR, "this string has an invalid escape").at(token.span())),
    }
}
