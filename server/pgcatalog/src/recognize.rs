//! Tells a catalog statement from one for the analyzer: it names a system relation, or else it needs a system function
//! or type and reads no table.

use std::any::TypeId;

use skep_common::{Error, Result, SqlState};
use skep_session::{Prepared, Session, expand_variables};
use skep_syntax::Quoting;
use sqlparser::dialect::{Dialect, PostgreSqlDialect};
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer};

use crate::contents::{Found, SYSTEM_SCHEMAS, World, is_system_function};

const MOST_TOKENS: usize = 500_000;
/// The types that only the system catalog has.
const SYSTEM_TYPES: [&str; 8] =
    ["oid", "xid", "regclass", "regtype", "regproc", "regprocedure", "regnamespace", "regrole"];

pub struct Parsed {
    pub text: String,
    pub query: Box<sqlparser::ast::Query>,
    pub parameter_count: usize,
    /// The DECLARE or COPY that it stands in, with a stand-in for the query.
    pub enclosing: Option<Prepared>,
}

/// `None` for any other statement.
pub fn parse(text: &str, rule: skep_session::QuotingRule, session: &Session) -> Result<Option<Parsed>> {
    if !may_be_one(text, session) {
        return Ok(None);
    }
    let text = expand_variables(session, text, rule.quoting)?;
    let Ok(mut tokens) = Tokenizer::new(&Lexer(rule.quoting), &text).tokenize_with_location() else {
        return Ok(None);
    };
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    let count = tokens.len();
    let Some(tokens) = query_among(tokens) else { return Ok(None) };
    if !is_catalog_query(&tokens, &World::new(session)) {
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

/// The parser cannot read `(record).*`, nor `pg_catalog.substring(a, b)` and its like, whose names begin a syntax of their
/// own. So the star becomes a name, and the schema goes.
fn respelled(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let mut kept: Vec<TokenWithSpan> = Vec::with_capacity(tokens.len());
    for mut token in tokens {
        if let [.., close, period] = &kept[..]
            && (&close.token, &period.token, &token.token) == (&Token::RParen, &Token::Period, &Token::Mul)
        {
            token.token = Token::make_word("*", Some('"'));
        }
        if let [.., schema, period, name] = &kept[..]
            && let (Token::Word(schema), Token::Period, Token::Word(name)) = (&schema.token, &period.token, &name.token)
            && token.token == Token::LParen
            && schema.value.eq_ignore_ascii_case(SYSTEM_SCHEMAS[0])
            && matches!(name.keyword, Keyword::SUBSTRING | Keyword::SUBSTR | Keyword::FLOOR | Keyword::CEIL)
        {
            kept.drain(kept.len() - 3..kept.len() - 1);
        }
        kept.push(token);
    }
    kept
}

fn with_stand_in(text: &str, query: &[TokenWithSpan]) -> String {
    let offset = |location: Location| {
        let line: usize = text.split_inclusive('\n').take(location.line as usize - 1).map(str::len).sum();
        line + text[line..].chars().take(location.column as usize - 1).map(char::len_utf8).sum::<usize>()
    };
    format!("{}SELECT 1{}", &text[..offset(query[0].span.start)], &text[offset(query[query.len() - 1].span.end)..])
}

/// A quick look that spares nearly all other statements a second tokenizing.
fn may_be_one(text: &str, session: &Session) -> bool {
    let is_one_of = |names: &[&str], word: &str| names.iter().any(|name| name.eq_ignore_ascii_case(word));
    let mut words = text.split(|next: char| !next.is_alphanumeric() && next != '_').filter(|word| !word.is_empty());
    let is_telling = |word: &str| {
        is_one_of(&SYSTEM_TYPES, word)
            || word.contains('_') && {
                let word = word.to_ascii_lowercase();
                word.starts_with("pg_") || word == SYSTEM_SCHEMAS[1] || is_system_function(&word)
            }
            || is_one_of(&["aclexplode", "acldefault"], word)
    };
    // A comment may come first.
    let is_query = !text.trim_start().starts_with(char::is_alphabetic)
        || words.next().is_some_and(|first| is_one_of(&["select", "with", "values", "declare", "copy"], first));
    is_query && (words.any(is_telling) || session.search_path().databases.iter().any(|name| name == SYSTEM_SCHEMAS[1]))
}

fn is_catalog_query(tokens: &[TokenWithSpan], world: &World) -> bool {
    let token = |at: usize| tokens.get(at).map_or(&Token::EOF, |token| &token.token);
    let keyword = |at: usize| if let Token::Word(word) = token(at) { word.keyword } else { Keyword::NoKeyword };
    let word = |at: usize| if let Token::Word(word) = token(at) { Some(word.value.to_lowercase()) } else { None };
    let first = (0..tokens.len()).find(|at| *token(*at) != Token::LParen).unwrap_or(0);
    if !matches!(keyword(first), Keyword::SELECT | Keyword::WITH | Keyword::VALUES) {
        return false;
    }
    let (mut needs_catalog, mut reads_table, mut own_names) = (false, false, Vec::new());
    // What each open parenthesis is in, innermost last.
    let mut clauses = vec![Clause::Other];
    for at in 0..tokens.len() {
        let (clause, before) = (clauses[clauses.len() - 1], token(at.wrapping_sub(1)));
        let begins_item = clause == Clause::From
            && (matches!(before, Token::Comma | Token::LParen)
                || matches!(keyword(at - 1), Keyword::FROM | Keyword::JOIN));
        let innermost = clauses.len() - 1;
        match (token(at), keyword(at)) {
            (Token::LParen | Token::LBracket, _) => {
                clauses.push(if begins_item { Clause::From } else { Clause::Other })
            }
            (Token::RParen | Token::RBracket, _) => clauses.truncate(innermost.max(1)),
            _ if *before == Token::Period => {}
            (_, Keyword::SELECT) => clauses[innermost] = Clause::Select,
            (_, Keyword::FROM) if clause == Clause::Select && keyword(at - 1) != Keyword::DISTINCT => {
                clauses[innermost] = Clause::From
            }
            (
                _,
                Keyword::WHERE | Keyword::GROUP | Keyword::ORDER | Keyword::WINDOW | Keyword::VALUES | Keyword::VIEW,
            ) if clause == Clause::From => clauses[innermost] = Clause::Other,
            (Token::Word(_), _) => {
                let dotted = (at..).step_by(2).take_while(|part| *part == at || *token(part - 1) == Token::Period);
                let parts: Vec<_> = dotted.map_while(word).collect();
                let (name, end) = (&parts[parts.len() - 1], at + 2 * parts.len() - 1);
                let schema = parts.iter().rev().nth(1).map(String::as_str);
                if *token(end) == Token::LParen {
                    needs_catalog |= is_system_function(name);
                } else if !begins_item {
                    let is_type = *before == Token::DoubleColon
                        || keyword(at.wrapping_sub(1)) == Keyword::AS && *token(end) == Token::RParen;
                    needs_catalog |= is_type && SYSTEM_TYPES.contains(&name.as_str())
                        || ["current_schema", "current_catalog"].contains(&name.as_str()) && is_system_function(name);
                    own_names.extend(
                        (keyword(end) == Keyword::AS && *token(end + 1) == Token::LParen).then(|| name.clone()),
                    );
                } else if schema.is_some() || !own_names.contains(name) {
                    match world.find_relation(schema, name) {
                        Found::System(_) => return true,
                        Found::Nothing if schema.is_some_and(|schema| SYSTEM_SCHEMAS.contains(&schema)) => return true,
                        Found::Table => reads_table = true,
                        // Such as `sys.queries`, or a table that the user may not know of.
                        Found::Nothing => reads_table |= schema.is_some(),
                    }
                }
            }
            _ => {}
        }
    }
    needs_catalog && !reads_table
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Clause {
    Select,
    From,
    Other,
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
