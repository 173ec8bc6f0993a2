//! SHOW CREATE: a statement, in Hive's quoting, that makes the same database, table or view.

use itertools::Itertools;
use skep_catalog::{Constraint, ConstraintKind, Database, Layout, Location, Table, TableKind, TableName};
use skep_common::{Column, Dialect, HiveType, Properties, Result};
use skep_engine::StatementContext;
use skep_syntax::{quote_name, quote_string};
use skep_tables::iceberg::{Organization, PartitionTerm, Transform, is_derived_property};

pub fn of_database(cx: &StatementContext, database: &Database) -> String {
    let mut lines = vec![format!("CREATE DATABASE {}", quote_name(&database.name))];
    lines.extend(comment_clause(database.comment.as_deref()));
    lines.push(location_clause(cx, "LOCATION", &database.location));
    lines.extend(database.managed_location.as_ref().map(|location| location_clause(cx, "MANAGEDLOCATION", location)));
    lines.extend(properties_clause("WITH DBPROPERTIES", &database.properties));
    lines.join("\n")
}

pub fn of_table(cx: &StatementContext, table: &Table) -> Result<String> {
    let name = if table.database == cx.database() { quote_name(&table.name) } else { qualified(&table.full_name()) };
    let partitioned_on = table
        .is_partitioned()
        .then(|| format!("PARTITIONED ON ({})", names(table.partition_columns.iter().map(|column| &column.name))));
    let comment = comment_clause(table.comment.as_deref());
    let temporary = if table.session.is_some() { "TEMPORARY " } else { "" };
    let is_postgres = table.query().is_some_and(|view| view.dialect == Dialect::Postgres);
    let mut lines =
        Vec::from_iter(is_postgres.then(|| "-- It has this meaning under SET skep.dialect = postgres.".to_owned()));
    let view = match &table.kind {
        TableKind::View(view) => {
            let columns = table.all_columns().map(|column| {
                [quote_name(&column.name)].into_iter().chain(comment_clause(column.comment.as_deref())).join(" ")
            });
            lines.extend(
                [format!("CREATE {temporary}VIEW {name}{}", block(columns))]
                    .into_iter()
                    .chain(comment)
                    .chain(partitioned_on),
            );
            Some(view)
        }
        TableKind::MaterializedView { view, rewrite_enabled, .. } => {
            lines.push(format!(
                "CREATE MATERIALIZED VIEW {name}{}",
                if *rewrite_enabled { "" } else { " DISABLE REWRITE" }
            ));
            let sort = &table.layout().sort;
            let clustered_on =
                (!sort.is_empty()).then(|| format!("CLUSTERED ON ({})", names(sort.iter().map(|key| &key.name))));
            lines.extend(
                comment.into_iter().chain(partitioned_on).chain(clustered_on).chain(storage_clauses(cx, table)),
            );
            Some(view)
        }
        TableKind::Managed | TableKind::External => {
            let external = if table.kind == TableKind::External { "EXTERNAL " } else { "" };
            let definitions =
                |columns: &[Column]| columns.iter().map(|column| column_definition(table, column)).collect_vec();
            let on_table =
                table.constraints.iter().filter(|constraint| !is_on_column(constraint)).map(named_constraint);
            lines.push(format!(
                "CREATE {temporary}{external}TABLE {name}{}",
                block(definitions(table.columns()).into_iter().chain(on_table))
            ));
            lines.extend(comment);
            lines.extend(
                table
                    .is_partitioned()
                    .then(|| format!("PARTITIONED BY {}", block(definitions(&table.partition_columns)))),
            );
            if let Some(organization) = Organization::of(table)? {
                lines.extend(iceberg_clauses(cx, table, &organization));
                return Ok(lines.join("\n"));
            }
            lines.extend(layout_clauses(table.layout()).into_iter().chain(storage_clauses(cx, table)));
            None
        }
    };
    // A table that does not name its hash has the old one, but a new table would get the new.
    let mut properties = table.properties.clone();
    if table.as_view().is_none() {
        properties.entry(Table::BUCKETING_VERSION.to_owned()).or_insert_with(|| "1".to_owned());
    }
    lines.extend(properties_clause("TBLPROPERTIES", &properties));
    lines.extend(view.map(|view| format!("AS {}", view.text)));
    Ok(lines.join("\n"))
}

fn block(items: impl IntoIterator<Item = String>) -> String {
    format!("(\n  {})", items.into_iter().join(",\n  "))
}

fn names<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names.into_iter().map(|name| quote_name(name)).join(", ")
}

fn qualified(name: &TableName) -> String {
    format!("{}.{}", quote_name(&name.database), quote_name(&name.name))
}

fn comment_clause(comment: Option<&str>) -> Option<String> {
    comment.map(|comment| format!("COMMENT {}", quote_string(comment)))
}

fn location_clause(cx: &StatementContext, keyword: &str, location: &Location) -> String {
    format!("{keyword}\n  {}", quote_string(&cx.paths().resolve(location).url()))
}

fn properties_clause(keyword: &str, properties: &Properties) -> Option<String> {
    let pairs = properties.iter().map(|(key, value)| format!("{}={}", quote_string(key), quote_string(value)));
    (!properties.is_empty()).then(|| format!("{keyword} {}", block(pairs)))
}

/// As `Display` spells it, but with the names of fields quoted.
fn type_name(ty: &HiveType) -> String {
    match ty {
        HiveType::Array(element) => format!("array<{}>", type_name(element)),
        HiveType::Map(key, value) => format!("map<{},{}>", type_name(key), type_name(value)),
        HiveType::Struct(fields) => format!(
            "struct<{}>",
            fields.iter().map(|field| format!("{}:{}", quote_name(&field.name), type_name(&field.ty))).join(",")
        ),
        HiveType::Union(members) => format!("uniontype<{}>", members.iter().map(type_name).join(",")),
        primitive => primitive.to_string(),
    }
}

fn is_on_column(constraint: &Constraint) -> bool {
    matches!(constraint.kind, ConstraintKind::NotNull | ConstraintKind::Default(_))
}

fn column_definition(table: &Table, column: &Column) -> String {
    let own = table
        .constraints
        .iter()
        .filter(|constraint| is_on_column(constraint) && constraint.columns.contains(&column.name));
    let words = [quote_name(&column.name), type_name(&column.ty)].into_iter().chain(own.map(named_constraint));
    words.chain(comment_clause(column.comment.as_deref())).join(" ")
}

fn named_constraint(constraint: &Constraint) -> String {
    format!("CONSTRAINT {} {}", quote_name(&constraint.name), constraint_clause(constraint))
}

pub fn constraint_clause(constraint: &Constraint) -> String {
    let columns = names(&constraint.columns);
    let rule = match &constraint.kind {
        ConstraintKind::NotNull => "NOT NULL".to_owned(),
        ConstraintKind::Default(value) => format!("DEFAULT {value}"),
        ConstraintKind::Check(test) => format!("CHECK {test}"),
        ConstraintKind::PrimaryKey => format!("PRIMARY KEY ({columns})"),
        ConstraintKind::Unique => format!("UNIQUE ({columns})"),
        ConstraintKind::ForeignKey { parent, columns: referenced } => {
            format!("FOREIGN KEY ({columns}) REFERENCES {} ({})", qualified(parent), names(referenced))
        }
    };
    format!(
        "{rule} {} NOVALIDATE {}",
        if constraint.enabled { "ENABLE" } else { "DISABLE" },
        if constraint.rely { "RELY" } else { "NORELY" }
    )
}

fn layout_clauses(layout: &Layout) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(bucketing) = &layout.bucketing {
        lines.push(format!("CLUSTERED BY ({})", names(&bucketing.columns)));
        let mut keys = layout
            .sort
            .iter()
            .map(|key| format!("{} {}", quote_name(&key.name), if key.descending { "DESC" } else { "ASC" }));
        lines.extend((!layout.sort.is_empty()).then(|| format!("SORTED BY ({})", keys.join(", "))));
        lines.push(format!("INTO {} BUCKETS", bucketing.count));
    }
    if let Some(skew) = &layout.skew {
        let mut keys =
            skew.values.iter().map(|tuple| format!("({})", tuple.iter().map(|value| quote_string(value)).join(", ")));
        lines.push(format!("SKEWED BY ({}) ON ({})", names(&skew.columns), keys.join(", ")));
        lines.extend(skew.stored_as_directories.then(|| "STORED AS DIRECTORIES".to_owned()));
    }
    lines
}

fn iceberg_clauses(
    cx: &StatementContext,
    table: &Table,
    Organization { partitioning, order }: &Organization,
) -> Vec<String> {
    let fields = partitioning.iter().map(|PartitionTerm { column, transform }| match (quote_name(column), transform) {
        (name, Transform::Identity) => name,
        (name, Transform::Bucket(count)) => format!("bucket({count}, {name})"),
        (name, Transform::Truncate(width)) => format!("truncate({width}, {name})"),
        (name, other) => format!("{other}({name})"),
    });
    let mut keys = order.iter().map(|key| {
        let (direction, nulls) =
            (if key.descending { "DESC" } else { "ASC" }, if key.nulls_first { "FIRST" } else { "LAST" });
        format!("{} {direction} NULLS {nulls}", quote_name(&key.column))
    });
    let mut lines =
        Vec::from_iter((!partitioning.is_empty()).then(|| format!("PARTITIONED BY SPEC {}", block(fields))));
    lines.extend((!order.is_empty()).then(|| format!("WRITE ORDERED BY {}", keys.join(", "))));
    lines.extend(["STORED BY ICEBERG".to_owned(), location_clause(cx, "LOCATION", &table.location)]);
    // DROP TABLE deletes the metadata of a table that owns its files, and the statement must work after that.
    let needs_file = !table.is_found_by_location() && !table.owns_files();
    let mut properties = table.properties.clone();
    properties.retain(|key, _| {
        !is_derived_property(key) && key != Table::TABLE_TYPE && (key != Table::METADATA_LOCATION || needs_file)
    });
    lines.extend(properties_clause("TBLPROPERTIES", &properties));
    lines
}

fn storage_clauses(cx: &StatementContext, table: &Table) -> Vec<String> {
    let format = &table.storage.format;
    let mut lines = vec![format!("ROW FORMAT SERDE\n  {}", quote_string(&format.serde))];
    lines.extend(properties_clause("WITH SERDEPROPERTIES", &format.serde_properties));
    lines.push(format!(
        "STORED AS INPUTFORMAT\n  {}\nOUTPUTFORMAT\n  {}",
        quote_string(&format.input_format),
        quote_string(&format.output_format)
    ));
    lines.extend(
        (table.session.is_none() || table.kind == TableKind::External)
            .then(|| location_clause(cx, "LOCATION", &table.location)),
    );
    lines
}
