//! What is said of objects of any kind: their comments, what they depend on, and whose they are.

use super::declare::relations;
use crate::contents::attribute::Attribute;
use crate::contents::class::Class;
use crate::contents::functions::procedures;
use crate::contents::{World, oids};
use crate::types::table_oid;

/// An object, or a column of one.
#[derive(Clone, Copy)]
struct Address {
    /// The system table that lists it.
    catalog: i64,
    oid: i64,
    column: usize,
}

impl Address {
    fn new(catalog: i64, oid: i64) -> Self {
        Self { catalog, oid, column: 0 }
    }

    fn of_class(oid: i64) -> Self {
        Self::new(oids::PG_CLASS, oid)
    }

    fn of_schema(name: &str) -> Self {
        Self::new(oids::PG_NAMESPACE, oids::of_schema(name))
    }

    fn of_attribute(attribute: &Attribute) -> Self {
        Self { column: attribute.number, ..Self::of_class(attribute.class.oid()) }
    }
}

const NORMAL: &str = "n";
/// The object is dropped with the other.
const AUTOMATIC: &str = "a";
/// The object is a part of the other.
const INTERNAL: &str = "i";

relations! { world;
    pg_description(2609) from comments(world) => |(object, comment)| {
        objoid: OID = object.oid;
        classoid: OID = object.catalog;
        objsubid: INT4 = object.column;
        description: TEXT = comment;
    }

    pg_depend(2608) from dependencies(world) => |(object, needed, kind)| {
        classid: OID = object.catalog;
        objid: OID = object.oid;
        objsubid: INT4 = object.column;
        refclassid: OID = needed.catalog;
        refobjid: OID = needed.oid;
        refobjsubid: INT4 = needed.column;
        deptype: CHAR = *kind;
    }

    pg_shdepend(1214) from owners(world) => |(object, owner)| {
        dbid: OID = oids::DATABASE;
        classid: OID = object.catalog;
        objid: OID = object.oid;
        objsubid: INT4 = object.column;
        refclassid: OID = oids::PG_AUTHID;
        refobjid: OID = *owner;
        deptype: CHAR = "o";
    }
}

fn comments(world: &World) -> Vec<(Address, String)> {
    let databases = world.databases().iter();
    let mut comments: Vec<_> =
        databases.filter_map(|it| Some((Address::of_schema(&it.name), it.comment.clone()?))).collect();
    for (oid, table) in world.tables() {
        let by_column = [&table.comment].into_iter().chain(table.all_columns().map(|column| &column.comment));
        let address = |column| Address { column, ..Address::of_class(*oid) };
        comments.extend(by_column.enumerate().filter_map(|(column, text)| Some((address(column), text.clone()?))));
    }
    let functions = procedures().iter();
    comments.extend(functions.filter_map(|(oid, it)| Some((Address::new(oids::PG_PROC, *oid), it.comment?.into()))));
    comments
}

fn dependencies(world: &World) -> Vec<(Address, Address, &'static str)> {
    let mut edges = Vec::new();
    for (oid, table) in world.tables() {
        edges.push((Address::of_class(*oid), Address::of_schema(&table.database), NORMAL));
        let Some(query) = table.query() else { continue };
        let rule = Address::new(oids::PG_REWRITE, oids::of_rule(table));
        edges.push((rule, Address::of_class(*oid), INTERNAL));
        let reads = query.reads.iter().filter_map(|name| world.referenced_table(name));
        edges.extend(reads.map(|read| (rule, Address::of_class(table_oid(read.id)), NORMAL)));
    }
    for attribute in world.attributes_with_defaults() {
        let default = attribute.default_oid().map(|oid| Address::new(oids::PG_ATTRDEF, oid));
        edges.extend(default.map(|default| (default, Address::of_attribute(&attribute), AUTOMATIC)));
    }
    for (oid, key) in world.keys() {
        let constraint = Address::new(oids::PG_CONSTRAINT, *oid);
        let column_of = |table, column| Address { column, ..Address::of_class(table_oid(table)) };
        let columns = Some(key.column_numbers()).filter(|numbers| !numbers.is_empty()).unwrap_or(vec![0]);
        edges.extend(columns.into_iter().map(|column| (constraint, column_of(key.table.id, column), AUTOMATIC)));
        edges.extend(key.has_index().then(|| (Address::of_class(*oid), constraint, INTERNAL)));
        let Some(parent) = key.parent(world) else { continue };
        edges.extend(parent.column_numbers.iter().map(|it| (constraint, column_of(parent.table.id, *it), NORMAL)));
        edges.extend(parent.key.map(|index| (constraint, Address::of_class(index.oid()), NORMAL)));
    }
    edges
}

fn owners(world: &World) -> Vec<(Address, i64)> {
    let of_schema = |name: &str| (Address::of_schema(name), oids::of_role(world.schema_owner(name)));
    let of_class = |class: Class| (Address::of_class(class.oid()), oids::of_role(class.owner(world)));
    let tables = world.tables().values().cloned().map(Class::Table).map(of_class);
    world.databases().iter().map(|database| of_schema(&database.name)).chain(tables).collect()
}
