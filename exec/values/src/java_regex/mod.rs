//! Java's regular expressions, respelled for Rust's engine.

mod class;
mod escape;
mod longest;
mod simple;
mod translate;

use std::ops::Range;
use std::sync::OnceLock;

use fancy_regex::{Captures, Regex};
use itertools::Either;
use skep_common::{Dialect, Error, Result, SqlState};
use skep_runtime::Cancel;

use longest::Longest;
use simple::SimplePattern;
use translate::Dollar;

const LINE_ENDS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];

/// Where the whole match is, and then each group that took part in it.
pub type Groups = Vec<Option<Range<usize>>>;

/// It also runs PostgreSQL's patterns, whose matches follow one another as Java's do.
pub struct JavaRegex {
    pattern: String,
    dialect: Dialect,
    plain: Regex,
    simple: Option<SimplePattern>,
    /// For a text that closes with a line end. Its look-ahead needs the slower engine, so other texts avoid it.
    with_full_dollar: OnceLock<Option<Regex>>,
    /// If the pattern has `\G`: the same, but unable to match where the search begins.
    past_the_last_match: Option<Regex>,
    longest: OnceLock<Option<Longest>>,
    /// The search for each match may read the whole text.
    cancel: Cancel,
}

impl JavaRegex {
    pub fn new(pattern: &str, dialect: Dialect, cancel: &Cancel) -> Result<Self> {
        let plain = compile_regex(pattern, dialect)?;
        let past =
            |translated| Regex::new(&format!(r"(?!\G)(?:{translated})")).map_err(|cause| invalid(pattern, cause));
        let past_the_last_match =
            pattern.contains(r"\G").then(|| past(translate(pattern, dialect, Dollar::Full)?)).transpose()?;
        let simple = SimplePattern::of(plain.as_str());
        Ok(Self {
            pattern: pattern.to_owned(),
            dialect,
            plain,
            simple,
            with_full_dollar: OnceLock::new(),
            past_the_last_match,
            longest: OnceLock::new(),
            cancel: cancel.clone(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.pattern.is_empty()
    }

    pub fn is_match(&self, text: &str) -> Result<bool> {
        match &self.simple {
            Some(simple) => Ok(simple.matches(text).next().is_some()),
            None => self.for_text(text).is_match(text).map_err(too_complex),
        }
    }

    /// Where each match is.
    #[inline]
    pub fn find(&self, text: &str) -> impl Iterator<Item = Result<Range<usize>>> {
        if let Some(simple) = &self.simple {
            return Either::Left(simple.matches(text).map(Ok));
        }
        Either::Right(self.each_match(text, |regex, from| {
            let first = regex.find_from_pos(text, from)?.map(|found| found.range());
            let place =
                first.map(|first| self.longer(text, &first).and_then(|groups| groups[0].clone()).unwrap_or(first));
            Ok(place.map(|place| (place.clone(), place)))
        }))
    }

    /// The groups of each match, as its dialect chooses among alternatives.
    pub fn groups(&self, text: &str) -> impl Iterator<Item = Result<Groups>> {
        self.each_match(text, |regex, from| {
            Ok(regex.captures_from_pos(text, from)?.and_then(|first| {
                let places = || first.iter().map(|group| Some(group?.range())).collect();
                let groups = self.longer(text, &first.get(0)?.range()).unwrap_or_else(places);
                Some((groups[0].clone()?, groups))
            }))
        })
    }

    fn longer(&self, text: &str, first: &Range<usize>) -> Option<Groups> {
        let compile = || (self.dialect == Dialect::Postgres).then(|| Longest::of(self.plain.as_str()))?;
        self.longest.get_or_init(compile).as_ref()?.beyond(text, first)
    }

    /// The groups of each match, as Java finds them.
    pub fn captures<'t>(&self, text: &'t str) -> impl Iterator<Item = Result<Captures<'t, str>>> {
        self.each_match(text, |regex, from| {
            Ok(regex.captures_from_pos(text, from)?.and_then(|groups| Some((groups.get(0)?.range(), groups))))
        })
    }

    /// Unlike Rust, Java lets an empty match begin where the last match ended. After an empty one it moves on by a
    /// character, but `\G` stays behind.
    fn each_match<T>(
        &self,
        text: &str,
        search: impl Fn(&Regex, usize) -> fancy_regex::Result<Option<(Range<usize>, T)>>,
    ) -> impl Iterator<Item = Result<T>> {
        let usual = self.for_text(text);
        let mut next = Some((usual, 0));
        std::iter::from_fn(move || {
            let (regex, from) = next.take()?;
            let found = self.cancel.check().and_then(|()| search(regex, from).map_err(too_complex)).transpose()?;
            Some(found.map(|(place, found)| {
                next = match &self.past_the_last_match {
                    _ if !place.is_empty() => Some((usual, place.end)),
                    Some(past) => Some((past, place.end)),
                    None => text[place.end..].chars().next().map(|skipped| (usual, place.end + skipped.len_utf8())),
                };
                found
            }))
        })
    }

    fn for_text(&self, text: &str) -> &Regex {
        let compile = || self.pattern.contains('$').then(|| compile(&self.pattern, self.dialect, Dollar::Full).ok())?;
        let exact = text.ends_with(LINE_ENDS).then(|| self.with_full_dollar.get_or_init(compile).as_ref());
        exact.flatten().unwrap_or(&self.plain)
    }
}

/// Its `$` matches only at the very end, which is enough for a text that has no line end.
pub fn compile_regex(pattern: &str, dialect: Dialect) -> Result<Regex> {
    compile(pattern, dialect, Dollar::AtTheEnd)
}

fn translate(pattern: &str, dialect: Dialect, dollar: Dollar) -> Result<String> {
    match dialect {
        Dialect::Hive => translate::translate(pattern, dollar),
        Dialect::Postgres => crate::postgres::regex::translate(pattern),
    }
}

fn compile(pattern: &str, dialect: Dialect, dollar: Dollar) -> Result<Regex> {
    Regex::new(&translate(pattern, dialect, dollar)?).map_err(|cause| match cause {
        // Its position is in the translation.
        fancy_regex::Error::ParseError(_, problem) => invalid(pattern, problem),
        other => invalid(pattern, other),
    })
}

pub(crate) fn invalid(pattern: &str, problem: impl ToString) -> Error {
    Error::new(SqlState::INVALID_REGULAR_EXPRESSION, format!("invalid regular expression '{pattern:.200}'"))
        .with_detail(problem.to_string())
}

fn too_complex(cause: fancy_regex::Error) -> Error {
    Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, "the regular expression backtracks too much")
        .with_detail(cause.to_string())
}
