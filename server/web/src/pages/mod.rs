//! The pages, and the frame around each. maud escapes all text that goes into them.

pub mod advice;
mod charts;
mod plan;
pub mod queries;
pub mod tables;

use maud::{DOCTYPE, Markup, html};

use crate::gate::Visitor;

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
                    @if let Some(seconds) = self.refresh { meta http-equiv="refresh" content=(seconds); }
                    title { (self.title) " · skep" }
                    link rel="icon" href=(ICON);
                    link rel="stylesheet" href="/style.css";
                }
                body {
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
                }
            }
        }
    }
}

pub fn message(visitor: &Visitor, title: &str, text: &str) -> Markup {
    Frame { title, section: None, refresh: None }.around(visitor, html! { h1 { (title) } p { (text) } })
}

/// A row of labelled figures.
fn figures<'a>(figures: impl IntoIterator<Item = (&'a str, String)>) -> Markup {
    html! { dl.figures { @for (label, value) in figures { div { dt { (label) } dd { (value) } } } } }
}
