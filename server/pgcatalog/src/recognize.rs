//! Parses a statement, if it is a query for the system catalog.

use skep_common::{Error, Result, SqlState};
use skep_session::{Prepared, Session, expand_variables};
use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Location, Token, TokenWithSpan};

use crate::contents::World;
use crate::routing::{Mentions, may_mention_catalog};
use crate::tokens::{respelled, tokenize};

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
    if !may_mention_catalog(text, session) {
        return Ok(None);
    }
    let text = expand_variables(session, text, rule.quoting)?;
    let Some(tokens) = tokenize(&text, rule.quoting) else { return Ok(None) };
    let count = tokens.len();
    let Some(tokens) = query_among(tokens) else { return Ok(None) };
    if !Mentions::in_statement(&tokens, &World::new(session)).is_catalog_query()? {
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
    let mut parser =
        Parser::new(&PostgreSqlDialect {}).with_recursion_limit(200).with_tokens_with_locations(respelled(tokens));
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
