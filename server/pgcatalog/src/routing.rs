//! Tells a catalog query from a statement for the analyzer. It names a system relation, or else it reads no table and
//! needs a function or a type that only the system catalog has.

use skep_common::{Error, Result};
use skep_session::Session;
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::contents::{Found, SYSTEM_SCHEMAS, World, is_system_function};
use crate::tokens::keyword_of;

const SYSTEM_TYPES: [&str; 8] =
    ["oid", "xid", "regclass", "regtype", "regproc", "regprocedure", "regnamespace", "regrole"];
/// Those that can hold a query.
const VERBS: [&str; 9] = ["select", "with", "values", "declare", "copy", "create", "insert", "explain", "prepare"];
/// The analyzer has this function too, but only the system catalog knows that it may be NULL.
const CURRENT_SCHEMA: &str = "current_schema";

/// A quick look that spares nearly all other statements a second tokenizing.
pub fn may_mention_catalog(text: &str, session: &Session) -> bool {
    let is_one_of = |names: &[&str], word: &str| names.iter().any(|name| name.eq_ignore_ascii_case(word));
    let mut words = text.split(|next: char| !next.is_alphanumeric() && next != '_').filter(|word| !word.is_empty());
    let is_telling = |word: &str| match word.contains('_').then(|| word.to_ascii_lowercase()) {
        Some(word) => {
            word.starts_with("pg_")
                || [SYSTEM_SCHEMAS[1], CURRENT_SCHEMA].contains(&&*word)
                || is_system_function(&word)
        }
        None => is_one_of(&SYSTEM_TYPES, word) || is_one_of(&["aclexplode", "acldefault"], word),
    };
    let may_hold_query = !text.trim_start().starts_with(char::is_alphabetic)
        || words.next().is_some_and(|first| is_one_of(&VERBS, first));
    let searches_information_schema = || session.search_path().databases.iter().any(|name| name == SYSTEM_SCHEMAS[1]);
    may_hold_query && (words.any(is_telling) || searches_information_schema())
}

/// What a statement names.
#[derive(Default)]
pub struct Mentions {
    is_query: bool,
    system_relation: Option<String>,
    system_function: Option<String>,
    /// Something that the analyzer may know too.
    has_system_word: bool,
    has_table: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Clause {
    Select,
    From,
    Other,
}

impl Mentions {
    pub fn in_statement(tokens: &[TokenWithSpan], world: &World) -> Self {
        let token = |at: usize| tokens.get(at).map_or(&Token::EOF, |token| &token.token);
        let word = |at: usize| if let Token::Word(word) = token(at) { Some(word.value.to_lowercase()) } else { None };
        let verb = tokens.iter().find(|it| it.token != Token::LParen).map(|it| keyword_of(&it.token));
        let is_query = matches!(verb, Some(Keyword::SELECT | Keyword::WITH | Keyword::VALUES));
        let mut mentions = Self { is_query, ..Self::default() };
        let mut with_queries = Vec::new();
        // The clause in which each open parenthesis is, innermost last.
        let (mut clause, mut outer_clauses) = (Clause::Other, Vec::new());
        for at in 0..tokens.len() {
            let before = token(at.wrapping_sub(1));
            let begins_item = clause == Clause::From
                && (matches!(before, Token::Comma | Token::LParen)
                    || matches!(keyword_of(before), Keyword::FROM | Keyword::JOIN | Keyword::ONLY));
            match (token(at), keyword_of(token(at))) {
                (Token::LParen | Token::LBracket, _) => {
                    outer_clauses.push(clause);
                    clause = if begins_item { Clause::From } else { Clause::Other };
                }
                (Token::RParen | Token::RBracket, _) => clause = outer_clauses.pop().unwrap_or(Clause::Other),
                _ if *before == Token::Period => {}
                (_, Keyword::SELECT) => clause = Clause::Select,
                (_, Keyword::FROM) if clause == Clause::Select && keyword_of(before) != Keyword::DISTINCT => {
                    clause = Clause::From;
                }
                (
                    _,
                    Keyword::WHERE | Keyword::BY | Keyword::WINDOW | Keyword::VALUES | Keyword::VIEW | Keyword::WITH,
                ) if clause == Clause::From && keyword_of(token(at + 1)) != Keyword::ORDINALITY => {
                    clause = Clause::Other;
                }
                (Token::Word(_), _) => {
                    let places = (at..).step_by(2).take_while(|part| *part == at || *token(part - 1) == Token::Period);
                    let parts: Vec<_> = places.map_while(word).collect();
                    let (name, end) = (&parts[parts.len() - 1], at + 2 * parts.len() - 1);
                    let schema = parts.iter().rev().nth(1).map(String::as_str);
                    let is_type = *before == Token::DoubleColon
                        || keyword_of(before) == Keyword::AS && *token(end) == Token::RParen;
                    if name == CURRENT_SCHEMA || is_type && SYSTEM_TYPES.contains(&name.as_str()) {
                        mentions.has_system_word = true;
                    } else if *token(end) == Token::LParen && is_system_function(name) && !names_table(before) {
                        mentions.system_function.get_or_insert(name.clone());
                    } else if keyword_of(token(end)) == Keyword::AS && *token(end + 1) == Token::LParen {
                        with_queries.push(name.clone());
                    } else if begins_item
                        && *token(end) != Token::LParen
                        && (schema.is_some() || !with_queries.contains(name))
                    {
                        mentions.add_relation(schema, name, world);
                    }
                }
                _ => {}
            }
        }
        mentions
    }

    fn add_relation(&mut self, schema: Option<&str>, name: &str, world: &World) {
        let is_in_system_schema = schema.is_some_and(|schema| SYSTEM_SCHEMAS.contains(&schema));
        match world.find_relation(schema, name) {
            Found::Table => self.has_table = true,
            // Such as `sys.queries`, or a table that the user may not know of.
            Found::Nothing if !is_in_system_schema => self.has_table |= schema.is_some(),
            Found::System(_) | Found::Nothing => _ = self.system_relation.get_or_insert(name.to_owned()),
        }
    }

    /// Refuses a statement that needs both the system catalog and the analyzer.
    pub fn is_catalog_query(&self) -> Result<bool> {
        let Some(name) = self.system_relation.as_ref().or(self.system_function.as_ref()) else {
            return Ok(self.is_query && self.has_system_word && !self.has_table);
        };
        // The evaluator knows better what is a table, and refuses one itself.
        if self.is_query && (self.system_relation.is_some() || !self.has_table) {
            return Ok(true);
        }
        let place = if self.is_query { "a query on a table" } else { "a statement other than a query" };
        Err(Error::unsupported(format!("using \"{name}\" of the system catalog in {place}"))
            .with_hint("Query the system catalog by itself, and pass on what it gives."))
    }
}

/// Whether the name after this token is that of something being made or filled, and not of a function.
fn names_table(before: &Token) -> bool {
    matches!(keyword_of(before), Keyword::TABLE | Keyword::VIEW | Keyword::INTO | Keyword::EXISTS | Keyword::MACRO)
}
