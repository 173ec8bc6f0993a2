//! LIKE and its relatives.

use std::sync::Arc;

use arrow::array::{Array, AsArray, BooleanArray, ByteView, MAX_INLINE_VIEW_LEN, StringViewArray};
use arrow::buffer::BooleanBuffer;
use datafusion_expr::{Expr, Like, Operator, binary_expr};
use memchr::memmem::Finder;
use skep_common::{Error, HiveType, Result, SqlState};

use super::logic::{boolean, connect};
use crate::Typed;
use crate::binding::{Call, Compiled, Text};
use crate::registry::functions;

functions! { Scalar "LIKE";
    /// `text LIKE pattern`, where `%` is any run of characters and `_` any one. A backslash before either makes it plain.
    "like(text, pattern)", "'honey' LIKE 'h_n%'" => "true", like;
    /// `text ILIKE pattern`: LIKE in any letter case.
    "ilike(text, pattern)", "'Honey' ILIKE 'hON%'" => "true", ilike;
    /// `text LIKE ANY (pattern, ...)`.
    "likeany(text, pattern, ...)", "'honey' LIKE ANY ('w%', 'h%')" => "true", |call| several(call, Operator::Or);
    /// `text LIKE ALL (pattern, ...)`.
    "likeall(text, pattern, ...)", "'honey' LIKE ALL ('h%', '%x')" => "false", |call| several(call, Operator::And);
}

fn like(mut call: Call) -> Result<Typed> {
    call.bind_from(0, Text)?;
    let Some(written) = call.args[1].constant_text() else {
        return call.map((Text, Compiled::by(|pattern| Ok(LikePattern::new(pattern)))), |(text, pattern)| {
            pattern.matches(text)
        });
    };
    // Equality, a prefix and a suffix stay native: Arrow is quick at them, and the first two prune files.
    let is_plain = |text: &str| !text.contains(['%', '_', '\\']);
    if is_plain(written) {
        let [text, pattern] = call.take();
        return boolean(binary_expr(text.expr, Operator::Eq, pattern.expr));
    }
    if written.strip_suffix('%').or(written.strip_prefix('%')).is_some_and(is_plain) {
        let [text, pattern] = call.take().map(|operand| Box::new(operand.expr));
        return boolean(Expr::Like(Like::new(false, text, pattern, None, false)));
    }
    let pattern = LikePattern::new(written);
    Ok(call.strict().kernel(HiveType::Boolean, move |operands, rows| {
        let texts = operands[0].array().as_string_view();
        let each_row = || BooleanBuffer::collect_bool(rows, |row| pattern.matches(texts.value(row)));
        let matches = pattern.search_buffer(texts).unwrap_or_else(each_row);
        Ok(Arc::new(BooleanArray::new(matches, texts.nulls().cloned())))
    }))
}

fn ilike(call: Call) -> Result<Typed> {
    let lowered = call.args.into_iter().map(|operand| crate::call("lower", vec![operand], call.context));
    crate::call("like", lowered.collect::<Result<_>>()?, call.context)
}

fn several(mut call: Call, operator: Operator) -> Result<Typed> {
    let text = call.args.remove(0);
    text.check_copies(call.args.len())?;
    let matches =
        call.args.into_iter().map(|pattern| Ok(crate::call("like", vec![text.clone(), pattern], call.context)?.expr));
    connect(matches.collect::<Result<_>>()?, operator)
}

/// A LIKE pattern, cut at each `%`.
pub struct LikePattern {
    pieces: Vec<Piece>,
}

enum Piece {
    Plain(Box<Finder<'static>>),
    /// `None` stands for any one character.
    Wild(Vec<Option<char>>),
}

enum Symbol {
    AnyRun,
    AnyOne,
    Plain(char),
}

impl Symbol {
    fn of(character: char) -> Self {
        match character {
            '%' => Self::AnyRun,
            '_' => Self::AnyOne,
            _ => Self::Plain(character),
        }
    }
}

impl LikePattern {
    pub fn new(pattern: &str) -> Self {
        let mut characters = pattern.chars().peekable();
        Self::of(std::iter::from_fn(|| {
            Some(match characters.next()? {
                '\\' => Symbol::Plain(characters.next_if(|next| matches!(next, '%' | '_')).unwrap_or('\\')),
                other => Symbol::of(other),
            })
        }))
    }

    /// PostgreSQL's, in which the escape makes any character plain.
    pub fn with_escape(pattern: &str, escape: Option<char>) -> Result<Self> {
        let mut characters = pattern.chars();
        let symbols = std::iter::from_fn(|| {
            let next = characters.next()?;
            Some(if Some(next) == escape { characters.next().map(Symbol::Plain) } else { Some(Symbol::of(next)) })
        });
        let symbols: Option<Vec<_>> = symbols.collect();
        let message = "LIKE pattern must not end with escape character";
        symbols.map(Self::of).ok_or_else(|| Error::new(SqlState::INVALID_ESCAPE_SEQUENCE, message))
    }

    fn of(symbols: impl IntoIterator<Item = Symbol>) -> Self {
        let (mut pieces, mut piece) = (Vec::new(), Vec::new());
        for symbol in symbols {
            match symbol {
                Symbol::AnyRun => pieces.push(Piece::new(std::mem::take(&mut piece))),
                Symbol::AnyOne => piece.push(None),
                Symbol::Plain(character) => piece.push(Some(character)),
            }
        }
        pieces.push(Piece::new(piece));
        Self { pieces }
    }

    /// If the texts lie in order in one buffer: searches all of that for a piece, and tries only the rows that have it.
    fn search_buffer(&self, texts: &StringViewArray) -> Option<BooleanBuffer> {
        let plain = self.pieces.iter().filter_map(|piece| if let Piece::Plain(it) = piece { Some(it) } else { None });
        let finder = plain.max_by_key(|it| it.needle().len()).filter(|it| it.needle().len() > 1)?;
        let [buffer] = texts.data_buffers() else { return None };
        let place = |view: u128| {
            let view = ByteView::from(view);
            (view.length > MAX_INLINE_VIEW_LEN).then(|| view.offset as usize..(view.offset + view.length) as usize)
        };
        let (views, mut end, mut used) = (texts.views(), 0, 0);
        for place in views.iter().filter_map(|view| place(*view)) {
            (place.start >= end).then_some(())?;
            (end, used) = (place.end, used + place.len());
        }
        let span = buffer.get(..end).filter(|span| span.len() <= 2 * used)?;
        let mut found = finder.find(span).unwrap_or(end);
        Some(BooleanBuffer::collect_bool(views.len(), |row| {
            let may_match = place(views[row]).is_none_or(|place| {
                if found < place.start {
                    found = finder.find(&span[place.start..]).map_or(end, |at| place.start + at);
                }
                found < place.end
            });
            may_match && self.matches(texts.value(row))
        }))
    }

    /// Each inner piece takes its earliest place, which leaves the most room for the rest: nothing is tried twice.
    #[inline]
    pub fn matches(&self, text: &str) -> bool {
        match &self.pieces[..] {
            [first, inner @ .., last] => first
                .after_prefix(text)
                .and_then(|rest| inner.iter().try_fold(rest, |rest, piece| piece.after_first(rest)))
                .is_some_and(|rest| last.ends(rest)),
            whole => whole.iter().all(|piece| piece.after_prefix(text) == Some("")),
        }
    }
}

impl Piece {
    fn new(characters: Vec<Option<char>>) -> Self {
        match characters.iter().copied().collect::<Option<String>>() {
            Some(plain) => Self::Plain(Box::new(Finder::new(&plain).into_owned())),
            None => Self::Wild(characters),
        }
    }

    #[inline]
    fn after_prefix<'a>(&self, text: &'a str) -> Option<&'a str> {
        match self {
            Self::Plain(finder) if finder.needle().is_empty() => Some(text),
            Self::Plain(finder) => text.as_bytes().starts_with(finder.needle()).then(|| &text[finder.needle().len()..]),
            Self::Wild(wanted) => {
                let mut rest = text.chars();
                wanted.iter().all(|wanted| accepts(*wanted, rest.next())).then_some(rest.as_str())
            }
        }
    }

    #[inline]
    fn after_first<'a>(&self, text: &'a str) -> Option<&'a str> {
        match self {
            Self::Plain(finder) => finder.find(text.as_bytes()).map(|start| &text[start + finder.needle().len()..]),
            Self::Wild(_) => text.char_indices().find_map(|(start, _)| self.after_prefix(&text[start..])),
        }
    }

    #[inline]
    fn ends(&self, text: &str) -> bool {
        match self {
            Self::Plain(finder) => finder.needle().is_empty() || text.as_bytes().ends_with(finder.needle()),
            Self::Wild(wanted) => {
                let mut rest = text.chars();
                wanted.iter().rev().all(|wanted| accepts(*wanted, rest.next_back()))
            }
        }
    }
}

fn accepts(wanted: Option<char>, found: Option<char>) -> bool {
    found.is_some() && (wanted.is_none() || wanted == found)
}
