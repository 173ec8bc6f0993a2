//! The tokens of a catalog query.

use std::any::TypeId;

use skep_syntax::Quoting;
use sqlparser::dialect::{Dialect, PostgreSqlDialect};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use crate::contents::SYSTEM_SCHEMAS;

/// Without blanks and comments. `None` if the text is not PostgreSQL's.
pub fn tokenize(text: &str, quoting: Quoting) -> Option<Vec<TokenWithSpan>> {
    let mut tokens = Tokenizer::new(&Lexer(quoting), text).tokenize_with_location().ok()?;
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    Some(tokens)
}

pub fn keyword_of(token: &Token) -> Keyword {
    if let Token::Word(word) = token { word.keyword } else { Keyword::NoKeyword }
}

/// Gives what the parser cannot read a spelling that it can.
pub fn respelled(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let is_system_schema = |it: &TokenWithSpan| matches!(&it.token, Token::Word(word) if word.value.eq_ignore_ascii_case(SYSTEM_SCHEMAS[0]));
    let mut kept: Vec<TokenWithSpan> = Vec::with_capacity(tokens.len());
    for mut next in tokens {
        match &kept[..] {
            // In `(record).*`, the star becomes a name.
            [.., close, period]
                if (&close.token, &period.token, &next.token) == (&Token::RParen, &Token::Period, &Token::Mul) =>
            {
                next.token = Token::make_word("*", Some('"'));
            }
            // `pg_catalog.substring(`, whose name begins a syntax of its own, loses its schema.
            [.., schema, period, name]
                if next.token == Token::LParen
                    && period.token == Token::Period
                    && is_system_schema(schema)
                    && matches!(
                        keyword_of(&name.token),
                        Keyword::SUBSTRING | Keyword::SUBSTR | Keyword::FLOOR | Keyword::CEIL
                    ) =>
            {
                kept.drain(kept.len() - 3..kept.len() - 1);
            }
            // `OPERATOR(pg_catalog.=) ANY` keeps only its operator.
            [.., word, _, schema, _, operator, _]
                if matches!(keyword_of(&next.token), Keyword::ANY | Keyword::ALL | Keyword::SOME)
                    && keyword_of(&word.token) == Keyword::OPERATOR
                    && is_system_schema(schema) =>
            {
                let operator = operator.clone();
                kept.splice(kept.len() - 6.., [operator]);
            }
            // No system table has children to leave out.
            [.., from, only]
                if matches!(keyword_of(&from.token), Keyword::FROM | Keyword::JOIN)
                    && keyword_of(&only.token) == Keyword::ONLY =>
            {
                kept.pop();
            }
            _ => {}
        }
        kept.push(next);
    }
    kept
}

/// PostgreSQL's tokens, with backslashes as the session reads them.
#[derive(Debug)]
struct Lexer(Quoting);

impl Dialect for Lexer {
    fn dialect(&self) -> TypeId {
        TypeId::of::<PostgreSqlDialect>()
    }

    fn is_identifier_start(&self, character: char) -> bool {
        PostgreSqlDialect {}.is_identifier_start(character)
    }

    fn is_identifier_part(&self, character: char) -> bool {
        PostgreSqlDialect {}.is_identifier_part(character)
    }

    fn supports_string_escape_constant(&self) -> bool {
        true
    }

    fn supports_nested_comments(&self) -> bool {
        true
    }

    fn supports_string_literal_backslash_escape(&self) -> bool {
        self.0 == Quoting::Hive
    }

    fn ignores_wildcard_escapes(&self) -> bool {
        true
    }
}
