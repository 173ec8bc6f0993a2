//! PostgreSQL's choice among alternatives: of the matches that begin at one place, the longest wins.

use std::ops::Range;

use regex_automata::meta::Regex;
use regex_automata::{Anchored, Input, MatchKind};
use regex_syntax::hir::{Hir, HirKind};

use super::Groups;

pub struct Longest(Regex);

impl Longest {
    /// Takes a translated pattern. `None` if it has no choice to make, asks for a short match, or needs back references
    /// or look-around.
    pub fn of(pattern: &str) -> Option<Self> {
        let parsed = regex_syntax::parse(pattern).ok()?;
        let is_lazy = |part: &Hir| matches!(part.kind(), HirKind::Repetition(repeated) if !repeated.greedy);
        let is_choice = |part: &Hir| match part.kind() {
            HirKind::Alternation(_) => true,
            HirKind::Repetition(repeated) => match repeated.sub.kind() {
                HirKind::Class(_) => false,
                HirKind::Literal(literal) => literal.0.len() > 1,
                _ => true,
            },
            _ => false,
        };
        if has_part(&parsed, is_lazy) || !has_part(&parsed, is_choice) {
            return None;
        }
        Regex::builder().configure(Regex::config().match_kind(MatchKind::All)).build_from_hir(&parsed).ok().map(Self)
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

fn has_part(pattern: &Hir, test: fn(&Hir) -> bool) -> bool {
    test(pattern) || pattern.kind().subs().iter().any(|part| has_part(part, test))
}
