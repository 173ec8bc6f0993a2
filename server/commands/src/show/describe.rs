//! DESCRIBE of a database, table or partition.

use std::sync::Arc;

use itertools::Itertools;
use skep_catalog::{Constraint, Database, Partition, Storage, Table, TableKind};
use skep_common::{Column, Properties, Protocol, Result};
use skep_engine::{Outcome, StatementContext};
use skep_syntax::ast::{Describe, DescribeDetail};
use skep_tables::iceberg::Organization;

use super::create_statement::constraint_clause;
use super::{all_properties, describe_column, size_properties};
use crate::ddl::spec;

pub(super) const LABELS: [&str; 3] = ["col_name", "data_type", "comment"];

pub fn database(cx: &StatementContext, database: &Database, extended: bool) -> Result<Outcome> {
    let labels = [
        "db_name",
        "comment",
        "location",
        "managedLocation",
        "owner_name",
        "owner_type",
        "connector_name",
        "remote_dbname",
        "parameters",
    ];
    let url = |location| cx.paths().resolve(location).url();
    let row = [
        database.name.clone(),
        database.comment.clone().unwrap_or_default(),
        url(&database.location),
        database.managed_location.as_ref().map(url).unwrap_or_default(),
        database.owner.clone(),
        "USER".to_owned(),
        String::new(),
        String::new(),
        if database.properties.is_empty() { String::new() } else { braced(&database.properties) },
    ];
    Outcome::text(&labels[..labels.len() - usize::from(!extended)], [row])
}

fn braced(properties: &Properties) -> String {
    format!("{{{}}}", properties.iter().map(|(key, value)| format!("{key}={value}")).join(", "))
}

enum Line {
    Heading(&'static str),
    /// A name, a type and a comment.
    Column([String; 3]),
    Field(&'static str, String),
    Property(String, String),
}

impl Line {
    /// Hive's clients know a heading by its NULLs, and Hive pads the rest for a terminal.
    fn for_hive(self) -> [Option<String>; 3] {
        let padded = |text: &str| Some(format!("{text:20}"));
        match self {
            Self::Heading(title) => [Some(title.to_owned()), None, None],
            Self::Column(cells) => cells.map(Some),
            Self::Field(label, value) => {
                [padded(label), Some(value).filter(|it| !it.is_empty()).and_then(|it| padded(&it)), None]
            }
            Self::Property(key, value) => [Some(String::new()), padded(&key), padded(&value)],
        }
    }

    fn for_postgres(self) -> [String; 3] {
        match self {
            Self::Heading(title) => [title.to_owned(), String::new(), String::new()],
            Self::Column(cells) => cells,
            Self::Field(label, value) => [label.to_owned(), value, String::new()],
            Self::Property(key, value) => [String::new(), key, value],
        }
    }

    /// As DESCRIBE EXTENDED lists it, among all the others in one row.
    fn as_fact(&self) -> Option<String> {
        match self {
            Self::Column([name, clause, _]) => Some(format!("{name}{clause}")),
            Self::Field(label, value) if !value.is_empty() => Some(format!("{label}{value}")),
            Self::Property(key, value) if !key.is_empty() => Some(format!("{key}={value}")),
            _ => None,
        }
    }
}

#[derive(Default)]
struct Report(Vec<Line>);

impl Report {
    fn field(&mut self, label: &'static str, value: impl ToString) {
        self.0.push(Line::Field(label, value.to_string()));
    }

    fn heading(&mut self, title: &'static str) {
        self.0.extend([Line::Heading(""), Line::Heading(title)]);
    }

    fn column(&mut self, name: &str, ty: impl ToString, comment: &str) {
        self.0.push(Line::Column([name.to_owned(), ty.to_string(), comment.to_owned()]));
    }

    fn column_labels(&mut self) {
        self.column("# col_name", "data_type", "comment");
    }

    fn columns(&mut self, columns: &[Column]) {
        for column in columns {
            self.column(&column.name, &column.ty, column.comment.as_deref().unwrap_or_default());
        }
    }

    fn properties(&mut self, label: &'static str, properties: &Properties) {
        if !properties.is_empty() {
            self.field(label, "");
            self.0.extend(
                properties.iter().map(|(key, value)| Line::Property(key.clone(), value.escape_debug().to_string())),
            );
        }
    }

    fn into_outcome(self, protocol: Protocol) -> Result<Outcome> {
        match protocol {
            Protocol::Postgres => Outcome::text(&LABELS, self.0.into_iter().map(Line::for_postgres)),
            Protocol::HiveServer2 => Outcome::text(&LABELS, self.0.into_iter().map(Line::for_hive)),
        }
    }
}

pub fn table(cx: &StatementContext, table: &Arc<Table>, describe: &Describe) -> Result<Outcome> {
    let partition = describe.partition.as_ref().map(|partition| spec::single(cx, table, partition)).transpose()?;
    let formatted = describe.detail == DescribeDetail::Formatted;
    if !describe.column.is_empty() {
        return describe_column::describe(cx, table, partition.as_deref(), &describe.column, formatted);
    }
    let storage =
        partition.as_ref().filter(|_| table.as_view().is_none()).map_or(&table.storage, |partition| &partition.storage);
    let mut report = Report::default();
    if formatted {
        report.column_labels();
    }
    report.columns(&storage.columns);
    if !formatted {
        report.columns(&table.partition_columns);
    }
    if table.is_partitioned() && (formatted || cx.settings().storage.describe_partition_columns_apart) {
        report.heading("# Partition Information");
        report.column_labels();
        report.columns(&table.partition_columns);
    }
    if let Some(Organization { partitioning, .. }) = Organization::of(table)?.filter(|it| !it.partitioning.is_empty()) {
        report.heading("# Partition Transform Information");
        report.column("# col_name", "transform_type", "");
        partitioning.iter().for_each(|term| report.column(&term.column, term.transform.to_string().to_uppercase(), ""));
    }
    if describe.detail == DescribeDetail::Plain {
        return report.into_outcome(cx.functions.protocol);
    }
    let mut details = Report::default();
    match &partition {
        Some(partition) => partition_details(cx, table, partition, &mut details)?,
        None => table_details(cx, table, &mut details)?,
    }
    storage_details(table, storage, &mut details);
    definition_details(cx, table, &mut details);
    if formatted {
        report.0.extend(details.0);
    } else {
        let title = if partition.is_some() { "Detailed Partition Information" } else { "Detailed Table Information" };
        report.0.push(Line::Heading(""));
        report.column(title, details.0.iter().filter_map(Line::as_fact).join(", "), "");
    }
    report.into_outcome(cx.functions.protocol)
}

fn created_at(cx: &StatementContext, seconds: u64) -> String {
    let instant = i128::from(seconds) * skep_values::calendar::SECOND;
    let zone = cx.functions.zone;
    let time = skep_values::calendar::datetime(zone.wall_clock(instant));
    format!("{} {} {}", time.format("%a %b %d %H:%M:%S"), zone.abbreviation_at(instant), time.format("%Y"))
}

fn table_details(cx: &StatementContext, table: &Arc<Table>, report: &mut Report) -> Result<()> {
    report.heading("# Detailed Table Information");
    report.field("Database:", &table.database);
    report.field("OwnerType:", "USER");
    report.field("Owner:", &table.owner);
    report.field("CreateTime:", created_at(cx, table.created));
    report.field("LastAccessTime:", "UNKNOWN");
    report.field("Retention:", 0);
    let mut properties = all_properties(table);
    if table.as_view().is_none() {
        report.field("Location:", cx.paths().resolve(&table.location).url());
        // A table whose files cannot be listed can still be described.
        properties.extend(size_properties(cx, table, None).unwrap_or_default());
    }
    if table.is_partitioned() {
        properties.insert("numPartitions".to_owned(), cx.catalog.partitions(table.id)?.len().to_string());
    }
    report.field("Table Type:", table.kind.label());
    report.properties("Table Parameters:", &properties);
    Ok(())
}

fn partition_details(
    cx: &StatementContext,
    table: &Arc<Table>,
    partition: &Partition,
    report: &mut Report,
) -> Result<()> {
    report.heading("# Detailed Partition Information");
    report.field("Partition Value:", bracketed(&partition.values));
    report.field("Database:", &table.database);
    report.field("Table:", &table.name);
    report.field("CreateTime:", created_at(cx, partition.created));
    report.field("LastAccessTime:", "UNKNOWN");
    let mut properties = partition.properties.clone();
    if table.as_view().is_none() {
        report.field("Location:", cx.paths().resolve(&partition.location).url());
        properties.extend(size_properties(cx, table, Some(partition)).unwrap_or_default());
    }
    report.properties("Partition Parameters:", &properties);
    Ok(())
}

fn bracketed(items: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    format!("[{}]", items.into_iter().join(", "))
}

fn storage_details(table: &Table, Storage { format, layout, .. }: &Storage, report: &mut Report) {
    if table.as_view().is_some() {
        return;
    }
    report.heading("# Storage Information");
    report.field("SerDe Library:", &format.serde);
    report.field("InputFormat:", &format.input_format);
    report.field("OutputFormat:", &format.output_format);
    report.field("Compressed:", "No");
    report.field("Num Buckets:", layout.bucketing.as_ref().map_or(-1, |bucketing| i64::from(bucketing.count)));
    report.field("Bucket Columns:", bracketed(layout.bucketing.iter().flat_map(|bucketing| &bucketing.columns)));
    report.field(
        "Sort Columns:",
        bracketed(
            layout.sort.iter().map(|key| format!("Order(col:{}, order:{})", key.name, u8::from(!key.descending))),
        ),
    );
    if let Some(skew) = &layout.skew {
        if skew.stored_as_directories {
            report.field("Stored As SubDirectories:", "Yes");
        }
        report.field("Skewed Columns:", bracketed(&skew.columns));
        report.field("Skewed Values:", bracketed(skew.values.iter().map(bracketed)));
    }
    report.properties("Storage Desc Params:", &format.serde_properties);
}

fn definition_details(cx: &StatementContext, table: &Arc<Table>, report: &mut Report) {
    match &table.kind {
        TableKind::View(view) => {
            report.heading("# View Information");
            report.field("Original Query:", &view.text);
        }
        TableKind::MaterializedView { view, rewrite_enabled, .. } => {
            report.heading("# Materialized View Information");
            report.field("Original Query:", &view.text);
            report.field("Rewrite Enabled:", if *rewrite_enabled { "Yes" } else { "No" });
            let is_outdated = skep_views::is_outdated(cx.into(), table);
            report.field("Outdated for Rewriting:", is_outdated.map_or("Unknown", |it| if it { "Yes" } else { "No" }));
        }
        TableKind::Managed | TableKind::External => {}
    }
    if !table.constraints.is_empty() {
        report.heading("# Constraints");
    }
    for constraint @ Constraint { name, columns, .. } in &table.constraints {
        report.column(name, constraint_clause(constraint), &columns.join(", "));
    }
}
