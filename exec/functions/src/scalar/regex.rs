//! Regular expressions, in Java's dialect.

use skep_common::{Dialect, Error, Result, SqlState};
use skep_values::JavaRegex;

use super::splitting::{split, text_to_map};
use super::text::{check_length, push};
use crate::binding::{Compiled, Int, Text};
use crate::registry::functions;

functions! { Scalar "Regular expressions";
    /// `text RLIKE regex`: whether the expression matches anywhere in the text. An empty one never does.
    "rlike(text, regex)" | "regexp", "'beehive' RLIKE 'e+h'" => "true",
        |call| call.map((Text, java_regex()), |(text, regex)| regex.is_match(text).map(|found| found && !regex.is_empty()));
    /// `text ~ regex`: the same in PostgreSQL's dialect, which has classes such as `[[:space:]]`. An empty one always matches.
    "textregexeq(text, regex)", "'bee hive' ~ '[[:space:]]'" => "true",
        |call| call.map((Text, Compiled::regex(Dialect::Postgres)), |(text, regex)| regex.is_match(text));
    /// What a group of the first match holds, group 1 unless told. The empty string if nothing matches.
    "regexp_extract(text, regex[, group])", r"regexp_extract('cell 42', '(\\w+) (\\d+)', 2)" => "42",
        |call| call.or(2, 1).try_write((Text, java_regex(), Int), extract);
    /// `substring(text FROM regex)`: the first group of the first match, or the match itself. NULL if nothing matches.
    "regexp_substr(text, regex)", "regexp_substr('cell 42', '[0-9]+')" => "42", |call| call.map((Text, Compiled::regex(Dialect::Postgres)), |(text, regex)| {
        let found = regex.groups(text).next().transpose()?;
        Ok::<_, Error>(found.and_then(|groups| Some(text[groups[usize::from(groups.len() > 1)].clone()?].to_owned())))
    });
    /// The text with every match replaced. In the replacement, `$1` is the first group.
    "regexp_replace(text, regex, replacement)", "regexp_replace('bee hive', '(e+)', '<$1>')" => "b<ee> hiv<e>",
        |call| call.try_write((Text, java_regex(), Compiled::by(replacement)), replace);
    /// The pieces of the text between matches.
    "split(text, regex)", "split('a1b22c', '[0-9]+')" => r#"["a","b","c"]"#, split;
    /// A map read from text. Entries are apart by `,` and a key from its value by `:`, unless told.
    "str_to_map(text[, entry_regex[, key_regex]])", "str_to_map('a:1,b')" => r#"{"a":"1","b":null}"#, text_to_map;
}

pub fn java_regex() -> Compiled<JavaRegex> {
    Compiled::regex(Dialect::Hive)
}

fn no_such_group(group: impl std::fmt::Display) -> Error {
    Error::new(SqlState::INVALID_PARAMETER_VALUE, format!("the regular expression has no group {group}"))
}

fn extract((text, regex, group): (&str, &JavaRegex, i64), out: &mut String) -> Result<Option<()>> {
    if group == 0 {
        return Ok(push(out, &text[regex.find(text).next().transpose()?.unwrap_or_default()]));
    }
    let Some(groups) = regex.captures(text).next().transpose()? else { return Ok(Some(())) };
    let group =
        usize::try_from(group).ok().filter(|group| *group < groups.len()).ok_or_else(|| no_such_group(group))?;
    Ok(groups.get(group).and_then(|found| push(out, found.as_str())))
}

enum Piece {
    Plain(char),
    /// The digits after a `$`. As many of them count as make a group that exists.
    Numbered(String),
    Named(String),
}

fn replacement(text: &str) -> Result<Vec<Piece>> {
    let invalid = || {
        Error::new(SqlState::INVALID_PARAMETER_VALUE, format!("invalid replacement '{text}'"))
            .with_hint("A $ begins a group such as $1, and a backslash makes the next character plain.")
    };
    let mut pieces = Vec::new();
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        pieces.push(match (character, characters.peek()) {
            ('\\', _) => Piece::Plain(characters.next().ok_or_else(invalid)?),
            ('$', Some('0'..='9')) => {
                Piece::Numbered(std::iter::from_fn(|| characters.next_if(char::is_ascii_digit)).collect())
            }
            ('$', Some('{')) => Piece::Named(characters.by_ref().skip(1).take_while(|next| *next != '}').collect()),
            ('$', _) => return Err(invalid()),
            _ => Piece::Plain(character),
        });
    }
    Ok(pieces)
}

fn replace((text, regex, pieces): (&str, &JavaRegex, &Vec<Piece>), out: &mut String) -> Result<Option<()>> {
    let mut copied = 0;
    // Finding where the groups are takes far longer than finding a match.
    if pieces.iter().all(|piece| matches!(piece, Piece::Plain(_))) {
        for found in regex.find(text) {
            let found = found?;
            out.push_str(&text[copied..found.start]);
            copied = found.end;
            for piece in pieces {
                if let Piece::Plain(character) = piece {
                    out.push(*character);
                }
            }
            check_length(out.len())?;
        }
        return Ok(push(out, &text[copied..]));
    }
    for groups in regex.captures(text) {
        let groups = groups?;
        let whole = groups.get(0).map_or(copied..copied, |found| found.range());
        out.push_str(&text[copied..whole.start]);
        copied = whole.end;
        for piece in pieces {
            match piece {
                Piece::Plain(character) => out.push(*character),
                Piece::Named(name) => out.extend(groups.name(name).map(|found| found.as_str())),
                Piece::Numbered(digits) => {
                    let group = |length: usize| {
                        Some((digits[..length].parse().ok().filter(|group| *group < groups.len())?, length))
                    };
                    let (group, length) =
                        (1..=digits.len()).rev().find_map(group).ok_or_else(|| no_such_group(&digits[..1]))?;
                    out.extend(groups.get(group).map(|found| found.as_str()).into_iter().chain([&digits[length..]]));
                }
            }
        }
        check_length(out.len())?;
    }
    Ok(push(out, &text[copied..]))
}
