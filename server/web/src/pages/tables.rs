//! The list of tables, a page at a time.

use std::sync::Arc;

use itertools::Itertools;
use maud::{Markup, html};
use skep_catalog::Table;
use skep_common::Result;

use super::charts::imbalance;
use super::table::{bucket_bars, file_format, is_shown, kind, layout, may_list_files, serde};
use super::{Frame, Section};
use crate::format;
use crate::gate::Visitor;
use crate::listing::{Sizes, sizes};

/// Each has its files listed.
const TABLES_PER_PAGE: usize = 100;

/// Pages count from 1.
pub fn list(visitor: &Visitor, filter: &str, page: usize) -> Result<Markup> {
    let words = filter.split_whitespace().map(str::to_lowercase).collect_vec();
    let mut tables = visitor.engine.catalog().all_tables()?;
    tables.retain(|table| is_shown(visitor, table) && (words.is_empty() || has_all(table, &words)));
    tables.sort_by(|left, right| (&left.database, &left.name).cmp(&(&right.database, &right.name)));
    let pages = tables.len().div_ceil(TABLES_PER_PAGE).max(1);
    let page = page.clamp(1, pages);
    let first = (page - 1) * TABLES_PER_PAGE;
    let shown = &tables[first..tables.len().min(first + TABLES_PER_PAGE)];
    let sizes = sizes(&visitor.engine, shown.iter().filter(|table| may_list_files(visitor, table)).cloned().collect());
    let pager = html! {
        form.pager action="/tables" {
            input type="hidden" name="filter" value=(filter);
            span.quiet { (format::count(first as u64 + 1)) " to " (format::count((first + shown.len()) as u64)) " of " (format::count(tables.len() as u64)) }
            button name="page" value=(page - 1) disabled[page == 1] { "Previous" }
            button name="page" value=(page + 1) disabled[page == pages] { "Next" }
        }
    };
    let content = html! {
        div.tools {
            form.filter action="/tables" role="search" {
                input type="search" name="filter" value=(filter) aria-label="Filter" placeholder="Name, kind, format or layout";
                button { "Filter" }
            }
            @if pages > 1 { (pager) }
        }
        @if tables.is_empty() {
            p.empty { @if words.is_empty() { "There are no tables that you may see." } @else { "No table that you may see has all of those words." } }
        }
        @for tables in shown.chunk_by(|left, right| left.database == right.database) {
            h2 { (tables[0].database) }
            div.sheet { table.tables.cards {
                thead { tr {
                    th { "Name" } th { "Kind" } th { "Format" } th { "SerDe" } th.number { "Size" } th.number { "Files" }
                    th { "Layout" } th { "Bucket balance" }
                } }
                tbody { @for table in tables { (row(visitor, table, sizes.get(&table.id))) } }
            } }
        }
        @if pages > 1 { div.tools { (pager) } }
    };
    Ok(Frame { title: "Tables", section: Some(Section::Tables), refresh: None }.around(visitor, content))
}

fn has_all(table: &Table, words: &[String]) -> bool {
    let (name, layout) = (table.full_name(), layout(table).join(" "));
    let text = format!("{name} {} {} {} {layout}", kind(table), file_format(table), serde(table)).to_lowercase();
    words.iter().all(|word| text.contains(word))
}

fn row(visitor: &Visitor, table: &Arc<Table>, sizes: Option<&Result<Sizes>>) -> Markup {
    html! {
        tr {
            td.name { a href={ "/tables/" (table.id.0) } { (table.name) } }
            td.word { (kind(table)) }
            td.word { (file_format(table)) }
            td.word.quiet { (serde(table)) }
            @match sizes {
                Some(Ok(sizes)) => {
                    td.number { (format::bytes(sizes.bytes)) }
                    td.number data-unit=(if sizes.files == 1 { "file" } else { "files" }) { (format::count(sizes.files as u64)) }
                },
                Some(Err(_)) => td.number.quiet colspan="2" { "cannot be listed" },
                None => td.number.quiet colspan="2" { @if may_list_files(visitor, table) { "slow to list" } },
            }
            td.layout { @for clause in layout(table) { code { (clause) } " " } }
            td.buckets { @if let Some(Ok(sizes)) = sizes { (balance(table, sizes)) } }
        }
    }
}

fn balance(table: &Table, sizes: &Sizes) -> Markup {
    html! {
        @if let Some(bytes) = &sizes.buckets {
            div title="The largest bucket over the mean" { (bucket_bars(bytes)) span.number { (format!("{:.1}×", imbalance(bytes))) } }
        } @else if table.layout().bucketing.is_some() {
            span.quiet { @if sizes.files == 0 { "no files" } @else { "files not named by bucket" } }
        }
    }
}
