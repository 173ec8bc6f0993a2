//! The list of statements, and the page of each.

use std::sync::Arc;

use itertools::Itertools;
use maud::{Markup, html};
use skep_engine::{KEPT_BYTES, Record, State, Summary};

use super::charts::meter;
use super::picture::picture;
use super::text::{self, Room, cut, folded};
use super::{Frame, Section, figures, plan};
use crate::format;
use crate::gate::Visitor;

const LATEST: usize = 100;
const SLOWEST: usize = 5;

/// Seconds between reloads while something runs, and while nothing does.
const BUSY_REFRESH: u32 = 2;
const IDLE_REFRESH: u32 = 10;

type Row = (Arc<Record>, Summary);

pub fn list(visitor: &Visitor) -> Markup {
    let rows = visitor.engine.statements(&visitor.rights).into_iter().map(|record| {
        let summary = record.summary();
        (record, summary)
    });
    let (ended, live): (Vec<Row>, Vec<Row>) = rows.partition(|(_, summary)| summary.state.has_ended());
    let slowest = ended.iter().k_largest_by_key(SLOWEST, |(_, summary)| summary.elapsed).collect_vec();
    let content = html! {
        h2 { "Running" }
        (table(&live.iter().collect_vec(), "Nothing is running."))
        @if ended.len() > 2 * SLOWEST {
            h2 { "Slowest of the last " (ended.len()) }
            (table(&slowest, ""))
        }
        h2 { "Latest" @if ended.len() > LATEST { " " (LATEST) " of " (ended.len()) } }
        (table(&ended.iter().take(LATEST).collect_vec(), "No statement has ended yet."))
    };
    let refresh = Some(if live.is_empty() { IDLE_REFRESH } else { BUSY_REFRESH });
    Frame { title: "Queries", section: Some(Section::Queries), refresh }.around(visitor, content)
}

fn table(rows: &[&Row], if_empty: &str) -> Markup {
    html! {
        @if rows.is_empty() { p.empty { (if_empty) } } @else {
            div.sheet { table.queries.cards {
                thead { tr {
                    th.number { "Id" } th { "State" } th { "Statement" } th { "User" } th { "Started" }
                    th.number { "Time" } th.number { "Rows" } th.number { "Read" }
                } }
                tbody { @for (record, summary) in rows { (row(record, summary)) } }
            } }
        }
    }
}

fn row(record: &Record, summary: &Summary) -> Markup {
    html! {
        tr {
            td.number.quiet { (record.id) }
            td {
                (badge(summary.state))
                @if !summary.state.has_ended() { (meter(summary.progress)) }
            }
            td.statement { div {
                a href={ "/queries/" (record.id) } { code { (cut(&record.text, Room::NOTE)) } }
                @for kind in summary.advice.iter().unique() { span.badge.advised { (kind) } }
                @if summary.was_cached { span.badge { "cached" } }
            } }
            td.user { (record.user) }
            td.quiet { (format::moment(record.started)) }
            td.number.time { (format::duration(summary.elapsed)) }
            td.number data-unit=(if summary.rows == 1 { "row" } else { "rows" }) { (format::count(summary.rows)) }
            td.number data-unit="read" { (format::bytes(summary.bytes_read)) }
        }
    }
}

fn badge(state: State) -> Markup {
    html! { span class={ "badge " (state.name()) } { (state.name()) } }
}

pub fn one(visitor: &Visitor, id: u64) -> Option<Markup> {
    let record = visitor.engine.statements(&visitor.rights).into_iter().find(|record| record.id == id)?;
    let summary = record.summary();
    let profile = record.profile();
    let title = format!("Query {id}");
    let progress = (!summary.state.has_ended()).then(|| ("Progress", format::percent(summary.progress)));
    let measured = [
        ("Time", format::duration(summary.elapsed)),
        ("Queued", format::duration(summary.queued)),
        ("Rows", format::count(summary.rows)),
        ("Read", format::bytes(summary.bytes_read)),
        ("Spilled", format::bytes(summary.bytes_spilled)),
        ("Peak memory", format::bytes(summary.peak_memory)),
    ];
    let content = html! {
        h1 {
            (title) (badge(summary.state))
            span.quiet { (record.user) " in " (record.database) ", at " (format::moment(record.started)) }
        }
        div.columns {
            section {
                div.sql { (folded("statement", &record.text, Room::STATEMENT)) }
                @if record.text.len() + char::MAX.len_utf8() > KEPT_BYTES {
                    p.more { "… Only the first " (format::bytes(KEPT_BYTES as u64)) " of a statement are kept." }
                }
                @if let Some(error) = &summary.error { (text::error(&format!("Error {}", error.state()), error)) }
                (figures(progress.into_iter().chain(measured)))
                @if summary.was_cached { p.empty { "The result came from the cache, so no plan ran." } }
                @if let Some(profile) = &profile {
                    @if !profile.advice.is_empty() { h2 { "Advice" } (plan::advice(profile)) }
                    h2 { "Where the time went" }
                    (plan::slowest_steps(profile))
                    (plan::planning(profile))
                }
            }
            @if let Some(profile) = &profile { (picture(profile)) }
        }
    };
    let refresh = (!summary.state.has_ended()).then_some(BUSY_REFRESH);
    Some(Frame { title: &title, section: Some(Section::Queries), refresh }.around(visitor, content))
}
