//! Names and sizes as PostgreSQL spells them.

use itertools::Itertools;
use skep_common::{Error, Result, SqlState};
use skep_syntax::quote_identifier;

use crate::value::Value;

/// The parts of a dotted name, each folded to lower case unless it is quoted.
pub fn parse_identifier(text: &str) -> Option<Vec<String>> {
    let mut parts = vec![String::new()];
    let mut in_quotes = false;
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '"' if in_quotes && characters.next_if_eq(&'"').is_some() => parts.last_mut()?.push('"'),
            '"' => in_quotes = !in_quotes,
            _ if in_quotes => parts.last_mut()?.push(character),
            '.' => parts.push(String::new()),
            _ if character.is_whitespace() => {}
            _ => parts.last_mut()?.extend(character.to_lowercase()),
        }
    }
    Some(parts).filter(|parts| !in_quotes && !parts.contains(&String::new()))
}

pub fn quote_literal(text: &str) -> String {
    format!("{}'{}'", if text.contains('\\') { "E" } else { "" }, text.replace('\\', "\\\\").replace('\'', "''"))
}

/// PostgreSQL's `format`, with `%s`, `%I` and `%L`.
pub fn format(template: &str, arguments: &[Value]) -> Result<String> {
    let invalid = |problem| Error::new(SqlState::INVALID_PARAMETER_VALUE, format!("format: {problem}"));
    let mut filled = String::new();
    let mut characters = template.chars().peekable();
    let mut next = 0;
    while let Some(character) = characters.next() {
        if character != '%' || characters.next_if_eq(&'%').is_some() {
            filled.push(character);
            continue;
        }
        if let Ok(number) = characters.peeking_take_while(char::is_ascii_digit).collect::<String>().parse::<usize>() {
            next = characters
                .next_if_eq(&'$')
                .and(number.checked_sub(1))
                .ok_or_else(|| invalid("a width is not supported"))?;
        }
        let text = arguments.get(next).ok_or_else(|| invalid("too few arguments"))?.text();
        next += 1;
        filled += &match (characters.next(), text) {
            (Some('s'), text) => text.unwrap_or_default().to_string(),
            (Some('I'), Some(name)) => quote_identifier(&name),
            (Some('L'), text) => text.map_or("NULL".to_owned(), |text| quote_literal(&text)),
            _ => return Err(invalid("use %s, %L, or %I with a name")),
        };
    }
    Ok(filled)
}

pub fn pretty_size(bytes: i64) -> String {
    let mut amount = bytes as f64;
    let mut units = ["kB", "MB", "GB", "TB"].into_iter();
    let mut unit = "bytes";
    while amount.abs() >= 10_240.0
        && let Some(larger) = units.next()
    {
        (amount, unit) = (amount / 1024.0, larger);
    }
    format!("{} {unit}", amount.round())
}
