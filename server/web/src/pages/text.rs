//! Text that may be of any length, and errors.

use maud::{Markup, html};
use skep_common::Error;

/// How much of a text shows before it is unfolded.
#[derive(Clone, Copy)]
pub struct Room {
    bytes: usize,
    lines: usize,
}

impl Room {
    pub const STATEMENT: Self = Self { bytes: 1600, lines: 18 };
    pub const NOTE: Self = Self { bytes: 300, lines: usize::MAX };

    fn start_of(self, text: &str) -> &str {
        let text = &text[..text.floor_char_boundary(self.bytes)];
        text.match_indices('\n').nth(self.lines - 1).map_or(text, |(end, _)| &text[..end])
    }
}

/// As much as there is room for, with a mark if that is not all.
pub fn cut(text: &str, room: Room) -> Markup {
    let start = room.start_of(text);
    html! { (start) @if start.len() < text.len() { "…" } }
}

/// The same, but a click shows all. By the `id` a reload keeps it open.
pub fn folded(id: &str, text: &str, room: Room) -> Markup {
    html! {
        @if room.start_of(text).len() == text.len() { (text) } @else {
            details.folded id=(id) { summary { span { (cut(text, room)) " " } } (text) }
        }
    }
}

pub fn error(heading: &str, error: &Error) -> Markup {
    html! {
        article.error {
            h3 { (heading) }
            div { (folded("error", error.message(), Room::STATEMENT)) }
            dl {
                @for (label, text) in [("Detail", error.detail()), ("Hint", error.hint())] {
                    @if let Some(text) = text { dt { (label) } dd { (folded(label, text, Room::STATEMENT)) } }
                }
            }
        }
    }
}
