//! The page of one table or view: its definition, its files and its history.

use std::cmp::Reverse;
use std::time::{Duration, UNIX_EPOCH};

use itertools::Itertools;
use maud::{Markup, html};
use skep_catalog::{Table, TableId, TableKind, Version};
use skep_common::Result;
use skep_engine::Privilege;
use skep_tables::{History, Reach, Snapshot};

use super::charts::{bars, imbalance, meter};
use super::text::{self, Room, cut, folded};
use super::{Frame, Section, figures};
use crate::format;
use crate::gate::Visitor;
use crate::listing::Sizes;

const LARGEST_PARTITIONS: usize = 20;
const LATEST_VERSIONS: usize = 50;

/// Its definition then shows too, with a location or a view's text, as it does in SHOW CREATE TABLE.
pub(super) fn is_shown(visitor: &Visitor, table: &Table) -> bool {
    table.session.is_none() && visitor.rights.sees(table)
}

/// Sizes and the names of partitions tell of the rows, so they need the right to read those.
pub(super) fn may_list_files(visitor: &Visitor, table: &Table) -> bool {
    table.as_view().is_none() && visitor.rights.has(Privilege::Select, table)
}

pub fn one(visitor: &Visitor, id: i64) -> Result<Option<Markup>> {
    let engine = &visitor.engine;
    let Some(table) = engine.catalog().table_by_id(TableId(id))?.filter(|table| is_shown(visitor, table)) else {
        return Ok(None);
    };
    let title = table.full_name().to_string();
    let layout = layout(&table);
    let stored = table.as_view().is_none().then(|| {
        [
            ("Location", engine.warehouse.paths.resolve(&table.location).url()),
            ("SerDe", table.storage.format.serde.clone()),
        ]
    });
    let content = html! {
        h1 { (title) span.badge { (kind(&table)) } span.quiet { (file_format(&table)) " " (table.comment.as_deref().unwrap_or_default()) } }
        dl.facts {
            @for (label, value) in stored.into_iter().flatten() { dt { (label) } dd { code { (value) } } }
            dt { "Owner" } dd { (table.owner) }
            @if !layout.is_empty() { dt { "Layout" } dd { code { (layout.join(" ")) } } }
        }
        @if let Some(view) = table.query() { h2 { "Query" } div.sql { (folded("query", &view.text, Room::STATEMENT)) } }
        @match may_list_files(visitor, &table).then(|| engine.files_of(&table)) {
            Some(Ok(files)) => (contents(&files)),
            Some(Err(error)) => (text::error("Its files cannot be listed", &error)),
            None => {},
        }
        h2 { "Columns" }
        div.sheet { table.fields {
            thead { tr { th { "Name" } th { "Type" } th { "Comment" } } }
            tbody { @for column in table.all_columns() {
                tr { td { (column.name) } td { code { (column.ty) } } td { (column.comment.as_deref().unwrap_or_default()) } }
            } }
        } }
        @if visitor.rights.has(Privilege::Select, &table) { h2 { "History" } (history(visitor, &table)?) }
    };
    Ok(Some(Frame { title: &title, section: Some(Section::Tables), refresh: None }.around(visitor, content)))
}

/// As in SHOW HISTORY, a statement's text shows only to its own user and to administrators.
fn history(visitor: &Visitor, table: &Table) -> Result<Markup> {
    if table.is_iceberg() {
        return Ok(
            html! { p.empty { "Iceberg keeps it: " code { "SELECT * FROM " (table.full_name()) ".snapshots" } } },
        );
    }
    let versions = History { warehouse: &visitor.engine.warehouse, reach: Reach::OwnFiles }.versions(table)?;
    let time = |version: &Version| UNIX_EPOCH + Duration::from_millis(version.time);
    Ok(html! {
        div.sheet { table.history.cards {
            thead { tr { th.number { "Version" } th { "Time" } th { "User" } th { "Operation" } th { "Statement" } } }
            tbody { @for version in versions.iter().rev().take(LATEST_VERSIONS) { tr {
                td.number.quiet { (version.number) }
                td.word { (format::moment(time(version))) }
                td.user { (version.user) }
                td.word { (version.operation) }
                td.text { @if visitor.rights.acts_for(&version.user, time(version)) { code { (cut(&version.statement, Room::NOTE)) } } }
            } } }
        } }
        @if versions.len() > LATEST_VERSIONS {
            p.more { "These are the latest of " (format::count(versions.len() as u64)) ". SHOW HISTORY lists all." }
        }
    })
}

fn contents(snapshot: &Snapshot) -> Markup {
    let rows: Option<u64> = snapshot.files.iter().map(|file| Some(file.believed_statistics()?.rows)).sum();
    let sizes = [
        ("Rows", rows.map_or_else(|| "not analyzed".into(), format::count)),
        ("Size", format::bytes(snapshot.bytes())),
        ("Files", format::count(snapshot.files.len() as u64)),
    ];
    let is_partitioned = snapshot.table.is_partitioned();
    let partitions = is_partitioned.then(|| ("Partitions", format::count(snapshot.partitions_total as u64)));
    let by_partition = snapshot.files.chunk_by(|left, right| left.partition.name == right.partition.name);
    let weighed = by_partition.map(|files| (files.iter().map(|file| file.record.version.bytes).sum::<u64>(), files));
    let largest = weighed.k_smallest_by_key(LARGEST_PARTITIONS, |(bytes, _)| Reverse(*bytes)).collect_vec();
    html! {
        (figures(sizes.into_iter().chain(partitions)))
        @if let Some(bytes) = Sizes::of(snapshot).buckets {
            h2 { "Bucket balance" }
            div.sheet.balance {
                (bucket_bars(&bytes))
                p { "The largest bucket is " b { (format!("{:.1}", imbalance(&bytes))) } " times the mean." }
            }
        }
        @if is_partitioned && !largest.is_empty() {
            h2 { "Largest partitions" }
            div.sheet { table {
                thead { tr { th { "Partition" } th.number { "Files" } th.number { "Size" } th {} } }
                tbody { @for (bytes, files) in &largest { tr {
                    td { code { (files[0].partition.name) } }
                    td.number { (files.len()) }
                    td.number { (format::bytes(*bytes)) }
                    td.share { (meter(*bytes as f64 / largest[0].0 as f64)) }
                } } }
            } }
        }
    }
}

pub(super) fn bucket_bars(bytes: &[u64]) -> Markup {
    bars(bytes, |bucket, bytes| format!("Bucket {bucket}: {}", format::bytes(bytes)))
}

pub(super) fn kind(table: &Table) -> &'static str {
    match table.kind {
        TableKind::Managed => "managed",
        TableKind::External => "external",
        TableKind::View(_) => "view",
        TableKind::MaterializedView { .. } => "materialized view",
    }
}

pub(super) fn file_format(table: &Table) -> &'static str {
    table.storage.format.container().filter(|_| table.as_view().is_none()).map_or("", |container| container.name())
}

/// Its class, without the package.
pub(super) fn serde(table: &Table) -> &str {
    table.storage.format.serde.rsplit('.').next().filter(|_| table.as_view().is_none()).unwrap_or_default()
}

/// The clauses that declare it.
pub(super) fn layout(table: &Table) -> Vec<String> {
    let layout = table.layout();
    let sorted =
        layout.sort.iter().map(|key| format!("{}{}", key.name, if key.descending { " DESC" } else { "" })).join(", ");
    let clauses = [
        table.is_partitioned().then(|| {
            format!("PARTITIONED BY ({})", table.partition_columns.iter().map(|column| &column.name).join(", "))
        }),
        layout.bucketing.as_ref().map(|buckets| format!("CLUSTERED BY ({})", buckets.columns.join(", "))),
        (!sorted.is_empty()).then(|| format!("SORTED BY ({sorted})")),
        layout.bucketing.as_ref().map(|buckets| format!("INTO {} BUCKETS", buckets.count)),
        layout.skew.as_ref().map(|skew| format!("SKEWED BY ({})", skew.columns.join(", "))),
    ];
    clauses.into_iter().flatten().collect()
}
