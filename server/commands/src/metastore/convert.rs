//! From the metastore's structs, whose fields are known by number, to the catalog's.

use std::sync::Arc;

use itertools::Itertools;
use skep_catalog::{
    Bucketing, Database, Layout, Location, Partition, Skew, SortColumn, Storage, Table, TableKind, View,
    escape_path_name, partition_name,
};
use skep_common::{Column, Container, Error, Format, HashVersion, HiveType, Result, SerDe};
use skep_syntax::{parse_type, quote_name};
use skep_tables::Warehouse;

use super::client::Value;

/// Properties that would let skep delete the source's files, or that go stale.
const DROPPED_PROPERTIES: [&str; 10] = [
    "EXTERNAL",
    "external.table.purge",
    "TRANSLATED_TO_EXTERNAL",
    "COLUMN_STATS_ACCURATE",
    "numFiles",
    "numFilesErasureCoded",
    "numRows",
    "rawDataSize",
    "totalSize",
    "transient_lastDdlTime",
];

fn optional(text: &Value) -> Option<String> {
    Some(text.text().to_owned()).filter(|text| !text.is_empty())
}

/// New tables go in skep's own warehouse, not in the source's.
pub fn database(source: &Value) -> Database {
    let name = source.field(1).text().to_lowercase();
    Database {
        location: Location(format!("{}.db", escape_path_name(&name).replace('.', "%2E"))),
        name,
        comment: optional(source.field(2)),
        owner: source.field(6).text().to_owned(),
        managed_location: None,
        properties: source.field(4).properties(),
    }
}

/// An external table or a view, with no id yet. A materialized view is the table of its rows.
pub fn table(source: &Value, warehouse: &Warehouse) -> Result<Table> {
    let mut table = unlocated_table(source)?;
    if table.as_view().is_none() {
        table.location = warehouse.paths.parse_location(location_of(&table, source.field(7).field(2).text())?)?;
    }
    Ok(table)
}

pub fn unlocated_table(source: &Value) -> Result<Table> {
    let mut table = Table {
        name: source.field(1).text().to_lowercase(),
        database: source.field(2).text().to_lowercase(),
        owner: source.field(3).text().to_owned(),
        created: source.field(4).number().max(0) as u64,
        partition_columns: columns(source.field(8))?,
        properties: source.field(9).properties(),
        ..Table::default()
    };
    table.comment = table.properties.remove("comment");
    table.properties.retain(|key, _| !DROPPED_PROPERTIES.contains(&key.as_str()) && !key.starts_with("skep."));
    if let Some(handler) = table.properties.get("storage_handler") {
        return Err(Error::unsupported(format_args!("the storage handler {handler}")));
    }
    if table.properties.get("table_type").is_some_and(|kind| kind.eq_ignore_ascii_case("iceberg")) {
        return Err(Error::unsupported("an Iceberg table"));
    }
    if table.has_flag("transactional") {
        return Err(
            Error::unsupported("a transactional table").with_hint("In Hive, copy its rows to an external table.")
        );
    }
    table.storage = Arc::new(storage(source.field(7), &table)?);
    // These files do not name their calendar. Hive changed it in 3.1, soon after it began to mark its tables so.
    if matches!(SerDe::of_class(&table.storage.format.serde), Some(SerDe::LazyBinary | SerDe::ColumnarBinary)) {
        let is_recent = table.hash_version() == HashVersion::V2;
        table.properties.insert(Format::LAZY_BINARY_PROLEPTIC.to_owned(), is_recent.to_string());
    }
    table.kind = match source.field(12).text() {
        "VIRTUAL_VIEW" => TableKind::View(View {
            dialect: skep_common::Dialect::Hive,
            text: source.field(11).text().to_owned(),
            database: table.database.clone(),
            reads: Vec::new(),
        }),
        "INDEX_TABLE" => return Err(Error::unsupported("an index")),
        _ => TableKind::External,
    };
    Ok(table)
}

/// Spark may keep a table's real folder, format and columns in properties, and give Hive stand-ins for them.
fn location_of<'a>(table: &'a Table, declared: &'a str) -> Result<&'a str> {
    let format = &table.storage.format;
    let path = format.serde_properties.get("path").map(String::as_str);
    let provider = table.properties.get("spark.sql.sources.provider").filter(|name| !name.eq_ignore_ascii_case("hive"));
    let has_other_format = provider.is_some_and(|provider| {
        let container = format.container().map(Container::name).unwrap_or_default();
        !provider.split('.').any(|part| part.eq_ignore_ascii_case(container))
    });
    let has_no_columns = match table.columns() {
        [only] => provider.is_some() && only.name == "col" && only.ty == HiveType::array(HiveType::String),
        columns => provider.is_some() && columns.is_empty(),
    };
    let location = if declared.trim_end_matches('/').ends_with("__PLACEHOLDER__") { path } else { Some(declared) };
    location.filter(|_| !has_other_format && !has_no_columns).ok_or_else(|| {
        let provider = provider.map(|provider| format!(" of the source {provider}")).unwrap_or_default();
        Error::unsupported(format_args!("a Spark table{provider} that Hive's definition does not describe")).with_hint(
            format!("If its files are plain ones, declare an external table on {}.", path.unwrap_or(declared)),
        )
    })
}

pub fn partition(source: &Value, table: &Table, warehouse: &Warehouse) -> Result<Partition> {
    let mut partition = unlocated_partition(source, table)?;
    if table.as_view().is_none() {
        partition.location = warehouse.paths.parse_location(source.field(6).field(2).text())?;
    }
    Ok(partition)
}

pub fn unlocated_partition(source: &Value, table: &Table) -> Result<Partition> {
    let (values, descriptor) = (source.field(1).texts(), source.field(6));
    let name = partition_name(&table.partition_columns, &values);
    let mut partition = Partition {
        name,
        values,
        created: source.field(4).number().max(0) as u64,
        storage: table.storage.clone(),
        ..Partition::default()
    };
    if table.as_view().is_none() {
        let own = storage(descriptor, table)?;
        if own != *table.storage {
            partition.storage = Arc::new(own);
        }
    }
    Ok(partition)
}

fn columns(fields: &Value) -> Result<Vec<Column>> {
    let column = |field: &Value| {
        let (name, ty) = (field.field(1).text(), field.field(2).text());
        let ty = parse_type(&with_quoted_fields(ty))
            .map_err(|_| Error::unsupported(format_args!("the type {ty} of column \"{name}\"")))?;
        Ok(Column { name: name.to_lowercase(), ty, comment: optional(field.field(3)) })
    };
    fields.items().iter().map(column).collect()
}

/// The metastore quotes no name of a struct's field, whatever it holds.
fn with_quoted_fields(ty: &str) -> String {
    if ty.contains('`') {
        return ty.to_owned();
    }
    let quoted = |piece: &str| match piece.rsplit_once(':') {
        Some((name, rest)) => format!("{}:{rest}", quote_name(name.trim())),
        None => piece.to_owned(),
    };
    ty.split_inclusive(['<', ',']).map(quoted).collect()
}

fn storage(descriptor: &Value, table: &Table) -> Result<Storage> {
    let names = |list: &Value| list.texts().iter().map(|name| name.to_lowercase()).collect_vec();
    let (serde, skew) = (descriptor.field(7), descriptor.field(11));
    let format = Format {
        input_format: descriptor.field(3).text().to_owned(),
        output_format: descriptor.field(4).text().to_owned(),
        serde: serde.field(2).text().to_owned(),
        serde_properties: serde.field(3).properties(),
    };
    let bucketing = Bucketing {
        columns: names(descriptor.field(8)),
        count: descriptor.field(6).number().max(0) as u32,
        version: table.hash_version(),
    };
    let sort_column = |order: &Value| SortColumn {
        name: order.field(1).text().to_lowercase(),
        descending: order.field(2).number() == 0,
    };
    let values = skew.field(2).items().iter().map(Value::texts).collect();
    let skew =
        Skew { columns: names(skew.field(1)), values, stored_as_directories: descriptor.field(12).number() != 0 };
    let layout = Layout {
        bucketing: Some(bucketing).filter(|bucketing| bucketing.count > 0 && !bucketing.columns.is_empty()),
        sort: descriptor.field(9).items().iter().map(sort_column).collect(),
        skew: Some(skew).filter(|skew| !skew.columns.is_empty()),
    };
    Ok(Storage { columns: columns(descriptor.field(1))?, format, layout })
}
