//! PostgreSQL's choice among alternatives: of the matches that begin at one place, the longest wins.

use std::ops::Range;

use regex_automata::meta::Regex;
use regex_automata::{Anchored, Input, MatchKind};

use super::Groups;

const LAZY_QUANTIFIERS: [&str; 4] = ["*?", "+?", "??", "}?"];

pub struct Longest(Regex);

impl Longest {
    /// Takes a translated pattern, in which a symbol that stands for itself is a code. `None` if it has no alternatives,
    /// asks for a short match, or needs back references or look-around.
    pub fn of(pattern: &str) -> Option<Self> {
        if !pattern.contains('|') || LAZY_QUANTIFIERS.iter().any(|lazy| pattern.contains(lazy)) {
            return None;
        }
        Regex::builder().configure(Regex::config().match_kind(MatchKind::All)).build(pattern).ok().map(Self)
    }

    /// The groups of a match that begins with `first` and is longer, if there is one.
    pub fn beyond(&self, text: &str, first: &Range<usize>) -> Option<Groups> {
        let input = Input::new(text).range(first.start..).anchored(Anchored::Yes);
        let end = self.0.search_half(&input).map(|found| found.offset()).filter(|end| *end > first.end)?;
        let mut groups = self.0.create_captures();
        self.0.search_captures(&input.range(first.start..end), &mut groups);
        Some(groups.iter().map(|group| group.map(|span| span.range())).collect())
    }
}
