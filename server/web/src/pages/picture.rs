//! A plan as a picture. Rows flow upwards.
//!
//! A small plan has each step's inputs side by side below it, unless the screen is narrow. A large one is an indented
//! tree in which a step's largest input is not indented, so that a chain of any length keeps its width.

use std::cmp::Reverse;
use std::time::Duration;

use itertools::Itertools;
use maud::{Markup, html};
use skep_explain::{Profile, ProfileStep};

use super::charts::{bars, meter};
use super::plan::is_about_statement;
use super::text::{Room, folded};
use crate::format;

/// The style sheet gives a small plan room for so many steps side by side.
const MOST_ABREAST: usize = 3;
const MOST_STEPS_OF_SMALL: usize = 12;

pub fn picture(profile: &Profile) -> Markup {
    let leaves = steps(&profile.root).filter(|step| step.children.is_empty()).count();
    let is_small = leaves <= MOST_ABREAST && steps(&profile.root).count() <= MOST_STEPS_OF_SMALL;
    let (picture, root) = (Picture { profile, busy: profile.busy_time() }, Input { step: &profile.root, role: None });
    html! {
        @if is_small {
            section.plan.small { ul { (picture.branch(root)) } }
        } @else {
            section.plan.large {
                p.quiet { "Rows flow upwards. A step reads what is indented under it, and the next step in line." }
                (picture.chain(root))
            }
        }
    }
}

pub(super) fn steps(root: &ProfileStep) -> impl Iterator<Item = &ProfileStep> {
    let mut pending = vec![root];
    std::iter::from_fn(move || pending.pop().inspect(|step| pending.extend(&step.children)))
}

#[derive(Clone, Copy)]
struct Input<'a> {
    step: &'a ProfileStep,
    /// Under a join, which side it is.
    role: Option<&'static str>,
}

fn inputs(step: &ProfileStep) -> Vec<Input<'_>> {
    let mut roles = ["streamed", "held"].into_iter().filter(|_| step.title.ends_with("Join"));
    step.children.iter().map(|step| Input { step, role: roles.next() }).collect()
}

struct Picture<'a> {
    profile: &'a Profile,
    busy: Duration,
}

impl Picture<'_> {
    fn branch(&self, input: Input) -> Markup {
        html! {
            li {
                (self.card(input))
                @if !input.step.children.is_empty() { ul { @for child in inputs(input.step) { (self.branch(child)) } } }
            }
        }
    }

    fn chain(&self, first: Input) -> Markup {
        let mut links = Vec::new();
        let mut next = Some(first);
        while let Some(link) = next {
            let mut sides = inputs(link.step);
            let largest = sides.iter().position_min_by_key(|side| Reverse(steps(side.step).count()));
            // Inputs that are alike, as a union's are, read best as one list.
            next = largest.filter(|_| sides.len() <= 2).map(|largest| sides.remove(largest));
            links.push((link, sides));
        }
        html! {
            ul { @for (link, sides) in links { li {
                (self.card(link))
                @for side in sides { div.side { (self.chain(side)) } }
            } } }
        }
    }

    fn card(&self, Input { step, role }: Input) -> Markup {
        let id = format!("step-{}", step.number);
        let has_advice = self.profile.advice.iter().any(|finding| finding.step == step.number);
        let own = step.details.iter().enumerate().filter(|(_, (heading, _))| !is_about_statement(heading));
        let (declined, facts): (Vec<_>, Vec<_>) = own.partition(|(_, (heading, _))| heading.starts_with("not "));
        let list = |details: &[(usize, &(String, String))]| {
            html! {
                ul.details { @for (number, (heading, text)) in details {
                    li { span.quiet { (heading) ": " } (folded(&format!("{id}-{number}"), text, Room::NOTE)) }
                } }
            }
        };
        html! {
            article.step.advised[has_advice] id=(id) {
                h3 {
                    span { (step.title) @if let Some(role) = role { " " span.badge { (role) } } }
                    span.number { (format::duration(step.time)) }
                }
                (meter(if self.busy.is_zero() { 0.0 } else { step.time.div_duration_f64(self.busy) }))
                @if !step.summary.is_empty() { div.code { (folded(&format!("{id}-summary"), &step.summary, Room::NOTE)) } }
                div.rows {
                    p {
                        b { (format::count(step.rows())) } @if step.rows() == 1 { " row" } @else { " rows" }
                        @if let Some(expected) = step.estimated_rows {
                            span.quiet { ", " (format::count(expected.round() as u64)) " expected" }
                        }
                    }
                    @if step.partition_rows.len() > 1 {
                        (bars(&step.partition_rows, |partition, rows| format!("Partition {partition}: {} rows", format::count(rows))))
                    }
                }
                @if !facts.is_empty() { (list(&facts)) }
                @if !declined.is_empty() {
                    details id={ (id) "-declined" } { summary { "Why no other strategy" } (list(&declined)) }
                }
            }
        }
    }
}
