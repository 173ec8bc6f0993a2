//! LIKE, SIMILAR TO and regular expressions, which are in PostgreSQL's own syntax.

use std::ops::Range;

use itertools::Itertools;
use skep_common::{Dialect, Error, HiveType, Result, SqlState};
use skep_values::JavaRegex;

use super::coercion::no_such_function;
use super::hive;
use crate::binding::{Call, Compiled, Int, Parameter, Text};
use crate::registry::functions;
use crate::scalar::check_length;
use crate::{LikePattern, Typed};

functions! { Scalar "Patterns";
    /// `text LIKE pattern [ESCAPE escape]`, also written `~~`. The escape, a backslash unless told, makes any character plain.
    "like(text, pattern[, escape])", "'50%' LIKE '%!%' ESCAPE '!'" => "true", like;
    /// The same in any letter case, also written `~~*`.
    "ilike(text, pattern[, escape])", "'Honey' ILIKE 'hON%'" => "true", |call| {
        let lowered = call.args.into_iter().map(|operand| hive("lower", [operand], call.context));
        super::call("like", lowered.collect::<Result<Vec<_>>>()?, call.context)
    };
    /// The regular expression by which `text SIMILAR TO pattern [ESCAPE escape]` matches.
    "similar_to_escape(pattern[, escape])", "'bee' SIMILAR TO '(b|t)e+'" => "true", |call| call.or(1, "\\").map((Text, Text), similar_to);
    /// `text ~ regex`. The flags are `i` for any letter case, `n` for lines and `x` to ignore white space.
    "regexp_like(text, regex[, flags])", "regexp_like('Bee', '^b', 'i')" => "true",
        |call| with_flags(call, 2)?.map((Text, regex()), |(text, regex)| regex.is_match(text));
    /// The groups of the first match, or the match itself if there are none.
    "regexp_match(text, regex[, flags])", r"regexp_match('cell 42', '(\w+) (\d+)')" => "{cell,42}",
        |call| with_flags(call, 2)?.map((Text, regex()), |(text, regex)| matches(text, regex).next().transpose());
    /// The text with its first match replaced, or with the flag `g` every one. `\1` is a group and `\&` the match. It also takes a start and which match, before the flags.
    "regexp_replace(text, regex, replacement[, flags, ...])", r"regexp_replace('bee hive', '(e+)', '<\1>')" => "b<ee> hive", replace;
    /// How many matches there are from a position on.
    "regexp_count(text, regex[, start[, flags]])", "regexp_count('beehive', 'e+')" => "2", |call| {
        with_flags(call.or(2, 1), 3)?.map((Text, regex(), Int), |(text, regex, start)| {
            regex.find(&text[offset(text, start)?..]).process_results(|found| found.count() as i32)
        })
    };
    /// The `n`th match from a position on, or one of its groups.
    "regexp_substr(text, regex[, start[, n[, flags[, group]]]])", r"regexp_substr('a1 b22', '\d+', 1, 2)" => "22", |call| {
        let (call, group) = with_group(call.or(2, 1).or(3, 1).or(4, ""), 5)?;
        with_flags(call, 4)?.map((Text, regex(), Int, Int), move |(text, regex, start, n)| {
            nth_match(text, regex, start, n, group).map(|found| found.map(|found| text[found].to_owned()))
        })
    };
    /// Where that match begins, or if `after` is 1 what follows it. 0 if there is none.
    "regexp_instr(text, regex[, start[, n[, after[, flags[, group]]]]])", r"regexp_instr('a1 b22', '\d+', 1, 2)" => "5", position;
    /// The pieces of the text between matches.
    "regexp_split_to_array(text, regex[, flags])", "regexp_split_to_array('a1b22c', '[0-9]+')" => "{a,b,c}",
        |call| with_flags(call, 2)?.map((Text, regex()), split);
}

pub fn regex() -> Compiled<JavaRegex> {
    Compiled::regex(Dialect::Postgres)
}

fn invalid(problem: &str) -> Error {
    Error::new(SqlState::INVALID_PARAMETER_VALUE, problem)
}

fn escape_character(escape: &str) -> Result<Option<char>> {
    escape
        .chars()
        .at_most_one()
        .map_err(|_| Error::new(SqlState::INVALID_ESCAPE_SEQUENCE, "the escape must be one character"))
}

fn like(call: Call) -> Result<Typed> {
    let mut call = call.or(2, "\\");
    if !call.args.iter().all(|operand| operand.ty.is_text() || operand.ty == HiveType::Void) {
        return Err(no_such_function(&call));
    }
    let escape = escape_character(call.constant_text(2)?)?;
    call.args.truncate(2);
    if call.args[1].constant_text().is_some_and(|pattern| !pattern.contains(|it| it == '\\' || Some(it) == escape)) {
        return hive("like", call.args, call.context);
    }
    let pattern = Compiled::by(move |pattern| LikePattern::with_escape(pattern, escape));
    call.map((Text, pattern), |(text, pattern)| pattern.matches(text))
}

fn similar_to((pattern, escape): (&str, &str)) -> Result<String> {
    let escape = escape_character(escape)?;
    let (mut regex, mut quotes, mut is_in_class) = (String::from("^(?:"), 0, false);
    let mut characters = pattern.chars();
    while let Some(next) = characters.next() {
        match next {
            _ if Some(next) == escape => match characters.next() {
                // What stands between two escaped quotes is what `substring` gives.
                Some('"') if !is_in_class => {
                    regex += if quotes == 0 { "){1,1}?(" } else { "){1,1}(?:" };
                    quotes += 1;
                }
                Some(escaped) => regex.extend(['\\', escaped]),
                None => {}
            },
            '\\' => regex += r"\\",
            _ if is_in_class => {
                is_in_class = next != ']';
                regex.push(next);
            }
            '%' => regex += if quotes == 0 { ".*?" } else { ".*" },
            '_' => regex.push('.'),
            '(' => regex += "(?:",
            '.' | '^' | '$' => regex.extend(['\\', next]),
            _ => {
                is_in_class = next == '[';
                regex.push(next);
            }
        }
    }
    Ok(regex + ")$")
}

/// `substring(text FROM regex)` and `substring(text SIMILAR pattern ESCAPE escape)`.
pub fn substring(mut call: Call) -> Result<Typed> {
    if call.args.len() == 3 {
        let pattern = call.args.split_off(1);
        call.args.push(super::call("similar_to_escape", pattern, call.context)?);
    }
    hive("regexp_substr", call.args, call.context)
}

/// Moves the flags at `position`, if there are any, into the pattern.
pub fn with_flags(mut call: Call, position: usize) -> Result<Call> {
    if position < call.args.len() {
        let flags = call.args.remove(position);
        let options = call.inner("options", vec![flags]).map(Text, |flags| match flags {
            "" => Ok(String::new()),
            _ if flags.chars().all(|flag| "icnmpwsxtq".contains(flag)) => Ok(format!("(?{flags})")),
            _ => Err(invalid(&format!("invalid regular expression option: \"{flags}\""))),
        })?;
        Text.bind(&mut call, 1)?;
        call.args[1] = hive("concat", [options, call.args[1].clone()], call.context)?;
    }
    Ok(call)
}

/// Takes the flag `g` out of the flags at `position`, and says whether it was there.
pub fn take_global(call: &mut Call, position: usize) -> Result<bool> {
    if call.args.get(position).is_none_or(Typed::is_null) {
        return Ok(false);
    }
    let flags = call.constant_text(position)?.to_owned();
    call.args[position] = flags.replace('g', "").as_str().into();
    Ok(flags.contains('g'))
}

fn with_group(mut call: Call, position: usize) -> Result<(Call, usize)> {
    let group = if position < call.args.len() { call.constant_integer(position)? } else { 0 };
    call.args.truncate(position);
    Ok((call, usize::try_from(group).map_err(|_| invalid("a group cannot be negative"))?))
}

/// The byte at which the character numbered `start` begins.
fn offset(text: &str, start: i64) -> Result<usize> {
    let skipped = usize::try_from(start - 1).map_err(|_| invalid("the start must be at least 1"))?;
    Ok(text.char_indices().nth(skipped).map_or(text.len(), |(at, _)| at))
}

/// The groups of each match.
pub fn matches(text: &str, regex: &JavaRegex) -> impl Iterator<Item = Result<Vec<Option<String>>>> {
    regex.groups(text).map_ok(|groups| {
        groups.iter().skip(usize::from(groups.len() > 1)).map(|group| Some(text[group.clone()?].to_owned())).collect()
    })
}

fn nth_match(text: &str, regex: &JavaRegex, start: i64, n: i64, group: usize) -> Result<Option<Range<usize>>> {
    let from = offset(text, start)?;
    let skipped = usize::try_from(n - 1).map_err(|_| invalid("matches are numbered from 1"))?;
    let groups = regex.groups(&text[from..]).process_results(|mut all| all.nth(skipped))?;
    let found = groups.and_then(|groups| groups.get(if groups.len() == 1 && group == 1 { 0 } else { group })?.clone());
    Ok(found.map(|found| from + found.start..from + found.end))
}

fn position(call: Call) -> Result<Typed> {
    let (call, group) = with_group(call.or(2, 1).or(3, 1).or(4, 0).or(5, ""), 6)?;
    let call = with_flags(call, 5)?;
    let is_after = call.constant_integer(4)? != 0;
    call.map((Text, regex(), Int, Int), move |(text, regex, start, n)| {
        let end = nth_match(text, regex, start, n, group)?.map(|found| if is_after { found.end } else { found.start });
        Ok::<_, Error>(end.map_or(0, |end| text[..end].chars().count() as i32 + 1))
    })
}

fn replace(mut call: Call) -> Result<Typed> {
    let mut numbers = Vec::new();
    while call.args.get(3).is_some_and(|argument| argument.ty.is_integer()) {
        numbers.push(call.constant_integer(3)?);
        call.args.remove(3);
    }
    if call.args.len() > 4 || numbers.len() > 2 || numbers.iter().any(|number| *number < 0) {
        return Err(no_such_function(&call));
    }
    let is_global = take_global(&mut call, 3)?;
    let start = numbers.first().copied().unwrap_or(1);
    let (skipped, most) = match numbers.get(1).map_or(usize::from(!is_global), |n| *n as usize) {
        0 => (0, usize::MAX),
        n => (n - 1, 1),
    };
    with_flags(call, 3)?.try_write((Text, regex(), Text), move |(text, regex, replacement), out| {
        let (before, text) = text.split_at(offset(text, start)?);
        out.push_str(before);
        let mut copied = 0;
        for groups in regex.groups(text).skip(skipped).take(most) {
            let groups = groups?;
            let whole = groups[0].clone().unwrap_or(copied..copied);
            out.push_str(&text[copied..whole.start]);
            copied = whole.end;
            expand(replacement, |group| groups.get(group)?.clone().map(|found| &text[found]), out);
            check_length(out.len())?;
        }
        out.push_str(&text[copied..]);
        Ok(Some(()))
    })
}

fn expand<'t>(replacement: &str, group: impl Fn(usize) -> Option<&'t str>, out: &mut String) {
    let mut characters = replacement.chars().peekable();
    while let Some(next) = characters.next() {
        match characters.next_if(|escaped| next == '\\' && matches!(escaped, '1'..='9' | '&' | '\\')) {
            Some('\\') | None => out.push(next),
            Some(escaped) => out.extend(group(escaped.to_digit(10).unwrap_or(0) as usize)),
        }
    }
}

/// An empty match at either end, or right after another match, cuts nothing.
fn split((text, regex): (&str, &JavaRegex)) -> Result<Vec<String>> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for found in regex.find(text) {
        let found = found?;
        if found.start < text.len() && found.end > start {
            pieces.push(text[start..found.start].to_owned());
            start = found.end;
        }
    }
    pieces.push(text[start..].to_owned());
    Ok(pieces)
}
