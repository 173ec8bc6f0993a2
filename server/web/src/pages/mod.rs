//! The pages, and the frame around each. maud escapes all text that goes into them.

pub mod advice;
mod charts;
mod picture;
mod plan;
pub mod queries;
pub mod table;
pub mod tables;
mod text;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use skep_common::Error;

use crate::gate::Visitor;

/// The security policy lets only this text run.
pub const SCRIPT: &str = include_str!("../reload.js");

const ICON: &str = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 24'%3E%3Cpath fill='%23e0a020' d='M2 21C2 9 6 3 12 3s10 6 10 18z'/%3E%3C/svg%3E";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    Queries,
    Tables,
    Advice,
}

struct Frame<'a> {
    title: &'a str,
    section: Option<Section>,
    /// The seconds after which the browser loads the page again.
    refresh: Option<u32>,
}

impl Frame<'_> {
    fn around(&self, visitor: &Visitor, content: Markup) -> Markup {
        let links = [
            (Section::Queries, "/", "Queries"),
            (Section::Tables, "/tables", "Tables"),
            (Section::Advice, "/advice", "Advice"),
        ];
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    @if let Some(seconds) = self.refresh { noscript { meta http-equiv="refresh" content=(seconds); } }
                    title { (self.title) " · skep" }
                    link rel="icon" href=(ICON);
                    link rel="stylesheet" href="/style.css";
                }
                body data-reload=[self.refresh] {
                    header {
                        a.brand href="/" {
                            svg viewBox="0 0 24 24" aria-hidden="true" {
                                path d="M8 6h8M5.5 11h13M4 16h16M3.5 21h5M15.5 21h5" {}
                            }
                            "skep"
                        }
                        nav {
                            @for (section, address, name) in links {
                                a href=(address) aria-current=[(self.section == Some(section)).then_some("page")] { (name) }
                            }
                        }
                        @if let Some(user) = &visitor.user { span.quiet { (user) } }
                    }
                    main { (content) }
                    script { (PreEscaped(SCRIPT)) }
                }
            }
        }
    }
}

pub fn not_found(visitor: &Visitor) -> Markup {
    let content = html! {
        h1 { "Not found" }
        p { "There is no such page. If it was a query or a table, it is gone, or is not yours to see." }
        p.more { "Try the " a href="/" { "queries" } " or the " a href="/tables" { "tables" } "." }
    };
    Frame { title: "Not found", section: None, refresh: None }.around(visitor, content)
}

pub fn failure(visitor: &Visitor, error: &Error) -> Markup {
    let content = text::error(&format!("Error {}", error.state()), error);
    Frame { title: "Error", section: None, refresh: None }.around(visitor, content)
}

/// A row of labelled figures.
fn figures<'a>(figures: impl IntoIterator<Item = (&'a str, String)>) -> Markup {
    html! { dl.figures { @for (label, value) in figures { div { dt { (label) } dd { (value) } } } } }
}
