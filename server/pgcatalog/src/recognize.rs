//! Tells a catalog statement from HiveQL: it names a system relation or function, and reads no Hive table.

use std::any::TypeId;

use skep_common::{Error, Result, SqlState};
use skep_session::{Prepared, Session, expand_variables};
use skep_syntax::Quoting;
use sqlparser::dialect::{Dialect, PostgreSqlDialect};
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer};

use super::contents::{SYSTEM_SCHEMAS, is_system_function, system_relation};

const MOST_TOKENS: usize = 500_000;

pub struct Parsed {
    pub text: String,
    pub query: Box<sqlparser::ast::Query>,
    pub parameter_count: usize,
    /// The DECLARE or COPY that it stands in, with a stand-in for the query.
    pub enclosing: Option<Prepared>,
}

/// `None` for any other statement.
pub fn parse(text: &str, rule: skep_session::QuotingRule, session: &Session) -> Result<Option<Parsed>> {
    if !may_be_one(text) {
        return Ok(None);
    }
    let text = expand_variables(session, text, rule.quoting)?;
    let Ok(mut tokens) = Tokenizer::new(&Lexer(rule.quoting), &text).tokenize_with_location() else {
        return Ok(None);
    };
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    let count = tokens.len();
    let Some(tokens) = query_among(tokens) else { return Ok(None) };
    let names = Names::of(&tokens, session);
    if names.hive_table && names.system_relation {
        return Err(Error::unsupported("a query on both the system catalog and a Hive table"));
    }
    if names.hive_table || !(names.system_relation || names.system_function) {
        return Ok(None);
    }
    if tokens.len() > MOST_TOKENS {
        return Err(Error::new(
            SqlState::STATEMENT_TOO_COMPLEX,
            format!("a catalog query can have at most {MOST_TOKENS} tokens"),
        ));
    }
    let number = |token: &TokenWithSpan| {
        if let Token::Placeholder(name) = &token.token { name[1..].parse::<u16>().ok() } else { None }
    };
    let parameter_count = tokens.iter().filter_map(number).max().unwrap_or(0).into();
    let enclosing =
        (tokens.len() < count).then(|| Prepared::parse(session, &with_stand_in(&text, &tokens), rule)).transpose()?;
    let mut parser = Parser::new(&PostgreSqlDialect {}).with_recursion_limit(200).with_tokens_with_locations(tokens);
    let query = parser.parse_query().and_then(|query| parser.expect_token(&Token::EOF).map(|_| query));
    let query = query.map_err(|cause| {
        Error::new(SqlState::SYNTAX_ERROR, cause.to_string().replace("sql parser error", "syntax error"))
    })?;
    Ok(Some(Parsed { text: text.into_owned(), query, parameter_count, enclosing }))
}

/// The tokens of the query: all of them, or those inside a DECLARE or COPY.
fn query_among(mut tokens: Vec<TokenWithSpan>) -> Option<Vec<TokenWithSpan>> {
    let is = |token: &TokenWithSpan, keyword| matches!(&token.token, Token::Word(word) if word.keyword == keyword);
    if is(tokens.first()?, Keyword::DECLARE) {
        tokens.drain(..=tokens.iter().position(|token| is(token, Keyword::FOR))?);
    } else if is(&tokens[0], Keyword::COPY) {
        let mut depth = 0;
        let length = tokens[1..].iter().position(|token| {
            depth += i32::from(token.token == Token::LParen) - i32::from(token.token == Token::RParen);
            depth == 0
        })?;
        tokens = tokens.get(2..1 + length)?.to_vec();
    }
    Some(tokens).filter(|tokens| !tokens.is_empty())
}

fn with_stand_in(text: &str, query: &[TokenWithSpan]) -> String {
    let offset = |location: Location| {
        let line: usize = text.split_inclusive('\n').take(location.line as usize - 1).map(str::len).sum();
        line + text[line..].chars().take(location.column as usize - 1).map(char::len_utf8).sum::<usize>()
    };
    format!("{}SELECT 1{}", &text[..offset(query[0].span.start)], &text[offset(query[query.len() - 1].span.end)..])
}

/// A quick look that spares nearly all HiveQL a second tokenizing.
fn may_be_one(text: &str) -> bool {
    let mut words = text.split(|next: char| !next.is_alphanumeric() && next != '_').filter(|word| !word.is_empty());
    words.next().is_some_and(|first| {
        ["select", "with", "values", "declare", "copy"].iter().any(|verb| verb.eq_ignore_ascii_case(first))
    }) && words.filter(|word| word.contains('_')).map(str::to_ascii_lowercase).any(|word| {
        word.starts_with("pg_")
            || word == "information_schema"
            || word == "current_catalog"
            || is_system_function(&word)
    })
}

#[derive(Default)]
struct Names {
    system_relation: bool,
    system_function: bool,
    hive_table: bool,
}

impl Names {
    fn of(tokens: &[TokenWithSpan], session: &Session) -> Self {
        let token = |at: usize| tokens.get(at).map_or(&Token::EOF, |token| &token.token);
        let word = |at: usize| if let Token::Word(word) = token(at) { Some(word.value.to_lowercase()) } else { None };
        let mut names = Self::default();
        for (at, first) in
            (1..tokens.len()).filter(|at| *token(at - 1) != Token::Period).filter_map(|at| Some((at, word(at)?)))
        {
            let (schema, name, end) = match word(at + 2).filter(|_| *token(at + 1) == Token::Period) {
                Some(second) => (Some(first), second, at + 3),
                None => (None, first, at + 1),
            };
            let is_in_system_schema = schema.as_deref().is_some_and(|schema| SYSTEM_SCHEMAS.contains(&schema));
            let follows_from = word(at - 1).is_some_and(|before| before == "from" || before == "join");
            if *token(end) == Token::LParen {
                names.system_function |= is_in_system_schema || is_system_function(&name);
            } else if follows_from
                && session
                    .search_path()
                    .find(session.catalog(), schema.as_deref(), &name)
                    .is_ok_and(|table| table.is_some())
            {
                names.hive_table = true;
            } else if follows_from && is_in_system_schema
                || system_relation(schema.as_deref(), &name).is_some() && (follows_from || schema.is_some())
            {
                names.system_relation = true;
            } else {
                names.system_function |=
                    schema.is_none() && ["current_schema", "current_catalog"].contains(&name.as_str());
                names.system_function |= is_in_system_schema
                    || matches!(token(at - 1), Token::LParen) && system_relation(None, &name).is_some();
            }
        }
        names
    }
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
