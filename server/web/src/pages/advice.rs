//! What `sys.advice` proposes.

use itertools::Itertools;
use maud::{Markup, html};
use skep_engine::Proposal;

use super::{Frame, Section};
use crate::format;
use crate::gate::Visitor;

pub fn list(visitor: &Visitor) -> Markup {
    let proposals = visitor.engine.proposals(&visitor.rights, visitor.engine.defaults.settings());
    let content = html! {
        h2 { "For repeated queries" }
        @if proposals.is_empty() {
            p.empty { "No buckets, sort order or materialized view would save the recent queries much time." }
        }
        @for proposal in &proposals { (card(proposal)) }
    };
    Frame { title: "Advice", section: Some(Section::Advice), refresh: None }.around(visitor, content)
}

fn card(proposal: &Proposal) -> Markup {
    html! {
        article.advice {
            h3 { (proposal.kind) " for " (proposal.tables.iter().join(", ")) }
            p {
                (proposal.reason) " It would have saved about " b { (format::duration(proposal.saves)) }
                " of " (format::count(proposal.statements.len() as u64)) " queries"
                @if let Some(id) = proposal.statements.first() { ", such as " a href={ "/queries/" (id) } { "query " (id) } }
                "."
            }
            pre { @for statement in &proposal.sql { (statement) ";\n" } }
        }
    }
}
