//! Where a plan's time went, how it came about, and the advice.

use itertools::Itertools;
use maud::{Markup, html};
use skep_explain::Profile;

use super::charts::meter;
use super::picture::steps;
use super::text::{Room, cut, folded};
use crate::format;

pub fn advice(profile: &Profile) -> Markup {
    html! {
        @for finding in &profile.advice {
            article.advice {
                h3 { a href={ "#step-" (finding.step) } { (finding.kind) } }
                p { (finding.fact) " " (finding.remedy) }
                @if !finding.sql.is_empty() {
                    pre { @for statement in &finding.sql { (statement) ";\n" } }
                }
                p.quiet {
                    "It could save about " (format::duration(finding.saves)) ", "
                    (format::percent(finding.share)) " of the time."
                }
            }
        }
    }
}

/// Whether a step's detail is about the whole plan: a change to it, or a view that it uses or declines.
pub(super) fn is_about_statement(heading: &str) -> bool {
    heading == "planned again" || heading.contains("materialized view")
}

pub fn planning(profile: &Profile) -> Markup {
    let steps = steps(&profile.root).sorted_by_key(|step| step.number);
    let details = steps.flat_map(|step| step.details.iter().map(|detail| (step.number, detail)));
    let notes = details.filter(|(_, (heading, _))| is_about_statement(heading)).collect_vec();
    html! {
        @if !notes.is_empty() {
            h2 { "How it was planned" }
            ul.planning { @for (number, (step, (heading, text))) in notes.iter().enumerate() {
                li { a href={ "#step-" (step) } { (heading) } ": " (folded(&format!("planning-{number}"), text, Room::NOTE)) }
            } }
        }
    }
}

pub fn slowest_steps(profile: &Profile) -> Markup {
    html! {
        ol.slowest {
            @for (step, share) in profile.slowest_steps() {
                li {
                    a href={ "#step-" (step.number) } { b { (step.title) } " " (cut(&step.summary, Room::NOTE)) }
                    (meter(share))
                    span.number { (format::percent(share)) }
                }
            }
        }
    }
}
