//! A table's Avro schema: the one that its properties give, or else one made from its columns.

use itertools::Itertools;
use serde_json::{Value, json};
use skep_common::{Column, Error, Format, HiveType, Properties, Result};

use super::schema::Schema;
use crate::definition::Definition;

const LITERAL: &str = "avro.schema.literal";
const URL: &str = "avro.schema.url";
/// What was at the URL when the table was last created or altered.
const FETCHED: &str = "skep.avro.schema.fetched";
pub const AVRO_SCHEMA_PROPERTIES: [&str; 2] = [LITERAL, FETCHED];

/// The columns of a table's schema. One that is at a URL is fetched, and kept among the format's properties.
pub fn avro_columns(
    format: &mut Format,
    table_properties: &Properties,
    declared: &[Column],
    fetch: impl FnOnce(&str) -> Result<String>,
) -> Result<Vec<Column>> {
    let property = |name| {
        let value = table_properties.get(name).or(format.serde_properties.get(name));
        value.filter(|value| *value != "none").cloned()
    };
    let literal = property(LITERAL);
    let fetched = property(URL).filter(|_| literal.is_none()).map(|url| fetch(&url)).transpose()?;
    format.serde_properties.remove(FETCHED);
    format.serde_properties.extend(fetched.clone().map(|text| (FETCHED.to_owned(), text)));
    let text = literal.or(fetched).map_or_else(|| derive(declared), Ok)?;
    let column = |field: &super::schema::Field| Column {
        comment: field.doc.clone(),
        ..Column::new(&field.names[0], field.schema.hive_type())
    };
    Ok(Schema::parse(&text)?.fields().iter().map(column).collect())
}

/// A schema whose fields are exactly the definition's columns.
pub(super) fn schema_text(definition: &Definition) -> Result<String> {
    let fits = |schema: Schema| {
        schema
            .fields()
            .iter()
            .map(|field| field.schema.hive_type())
            .eq(definition.columns.iter().map(|column| column.ty.clone()))
    };
    let mut given = AVRO_SCHEMA_PROPERTIES.iter().filter_map(|name| definition.property(name));
    given
        .find(|text| Schema::parse(text).is_ok_and(fits))
        .map_or_else(|| derive(&definition.columns), |text| Ok(text.to_owned()))
}

fn derive(columns: &[Column]) -> Result<String> {
    let fields = columns.iter().map(|column| (column.name.as_str(), &column.ty, column.comment.as_deref()));
    Ok(record(fields, &mut 0)?.to_string())
}

/// `records` counts them, since each needs a name of its own.
fn record<'f>(
    fields: impl Iterator<Item = (&'f str, &'f HiveType, Option<&'f str>)>,
    records: &mut usize,
) -> Result<Value> {
    let name = format!("record_{records}");
    *records += 1;
    let field = |(name, ty, comment): (&str, &HiveType, Option<&str>)| {
        let mut field = json!({"name": name, "type": nullable(ty, records)?, "default": null});
        if let Some(comment) = comment {
            field["doc"] = comment.into();
        }
        Ok(field)
    };
    Ok(json!({"type": "record", "name": name, "fields": fields.map(field).collect::<Result<Vec<_>>>()?}))
}

fn nullable(ty: &HiveType, records: &mut usize) -> Result<Value> {
    let members = match ty {
        HiveType::Void => return Ok("null".into()),
        HiveType::Union(members) => members,
        _ => std::slice::from_ref(ty),
    };
    let branches: Vec<_> = members.iter().map(|member| plain(member, records)).try_collect()?;
    Ok(["null".into()].into_iter().chain(branches).collect::<Vec<Value>>().into())
}

fn plain(ty: &HiveType, records: &mut usize) -> Result<Value> {
    Ok(match ty {
        HiveType::TinyInt | HiveType::SmallInt | HiveType::Int => "int".into(),
        HiveType::BigInt => "long".into(),
        HiveType::Binary => "bytes".into(),
        HiveType::Boolean | HiveType::Float | HiveType::Double | HiveType::String => ty.to_string().into(),
        HiveType::Checked(_) => "string".into(),
        HiveType::Char(length) => json!({"type": "string", "logicalType": "char", "maxLength": length}),
        HiveType::Varchar(length) => json!({"type": "string", "logicalType": "varchar", "maxLength": length}),
        HiveType::Decimal { precision, scale } => {
            json!({"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale})
        }
        HiveType::Date => json!({"type": "int", "logicalType": "date"}),
        HiveType::Timestamp => json!({"type": "long", "logicalType": "timestamp-millis"}),
        HiveType::Array(element) => json!({"type": "array", "items": nullable(element, records)?}),
        HiveType::Map(key, value) if key.is_text() => json!({"type": "map", "values": nullable(value, records)?}),
        HiveType::Struct(fields) => record(fields.iter().map(|field| (field.name.as_str(), &field.ty, None)), records)?,
        _ => return Err(Error::unsupported(format_args!("the type {ty} in Avro"))),
    })
}
