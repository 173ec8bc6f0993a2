//! The schemas, tables, views and columns of `information_schema`.

use std::sync::Arc;

use skep_catalog::{DEFAULT_DATABASE, Table};

use super::declare::relations;
use super::yes_or_no;
use crate::contents::ty::{self, Modified};
use crate::contents::{SYSTEM_SCHEMAS, World};

/// The standard knows no materialized view. Tools add those from `pg_class`, and would list them twice.
const KINDS: &str = "rv";

relations! { world;
    information_schema_catalog_name from [DEFAULT_DATABASE] => |name| {
        catalog_name: NAME = *name;
    }

    schemata from world.schemas() => |name| {
        catalog_name: NAME = DEFAULT_DATABASE;
        schema_name: NAME = name;
        schema_owner: NAME = world.schema_owner(name);
        default_character_set_catalog, default_character_set_schema, default_character_set_name: NAME;
        sql_path: VARCHAR;
    }

    tables from world.classes_of(KINDS) => |class| {
        table_catalog: NAME = DEFAULT_DATABASE;
        table_schema: NAME = class.schema();
        table_name: NAME = class.name();
        table_type: VARCHAR = match class.kind() {
            _ if class.is_temporary() => "LOCAL TEMPORARY",
            "r" => "BASE TABLE",
            _ => "VIEW",
        };
        self_referencing_column_name: NAME;
        reference_generation: VARCHAR;
        user_defined_type_catalog, user_defined_type_schema, user_defined_type_name: NAME;
        is_insertable_into: VARCHAR = yes_or_no(class.is_writable());
        is_typed: VARCHAR = "NO";
        commit_action: VARCHAR;
    }

    views from world.classes_of("v") => |class| {
        table_catalog: NAME = DEFAULT_DATABASE;
        table_schema: NAME = class.schema();
        table_name: NAME = class.name();
        view_definition: VARCHAR = class.table().and_then(|view| world.query_of(view));
        check_option: VARCHAR = "NONE";
        is_updatable, is_insertable_into, is_trigger_updatable, is_trigger_deletable,
        is_trigger_insertable_into: VARCHAR = "NO";
    }

    view_table_usage from tables_of_views(world) => |(view, table)| {
        view_catalog: NAME = DEFAULT_DATABASE;
        view_schema: NAME = &view.database;
        view_name: NAME = &view.name;
        table_catalog: NAME = DEFAULT_DATABASE;
        table_schema: NAME = &table.database;
        table_name: NAME = &table.name;
    }

    columns from world.attributes_of(KINDS) => |attribute| {
        table_catalog: NAME = DEFAULT_DATABASE;
        table_schema: NAME = attribute.class.schema();
        table_name: NAME = attribute.class.name();
        column_name: NAME = attribute.name();
        ordinal_position: INT4 = attribute.number;
        column_default: VARCHAR = attribute.default_text(world);
        is_nullable: VARCHAR = yes_or_no(!attribute.is_required());
        data_type: VARCHAR = data_type(attribute.ty(world));
        character_maximum_length: INT4 = attribute.ty(world).character_length();
        character_octet_length: INT4 = attribute.ty(world).octet_length();
        numeric_precision: INT4 = attribute.ty(world).numeric_precision();
        numeric_precision_radix: INT4 = attribute.ty(world).numeric_radix();
        numeric_scale: INT4 = attribute.ty(world).numeric_scale();
        datetime_precision: INT4 = attribute.ty(world).datetime_precision();
        interval_type: VARCHAR;
        interval_precision: INT4;
        character_set_catalog, character_set_schema, character_set_name, collation_catalog, collation_schema,
        collation_name, domain_catalog, domain_schema, domain_name: NAME;
        udt_catalog: NAME = DEFAULT_DATABASE;
        udt_schema: NAME = SYSTEM_SCHEMAS[0];
        udt_name: NAME = ty::short_name(attribute.ty(world).ty);
        scope_catalog, scope_schema, scope_name: NAME;
        maximum_cardinality: INT4;
        dtd_identifier: NAME = attribute.number.to_string();
        is_self_referencing, is_identity: VARCHAR = "NO";
        identity_generation, identity_start, identity_increment, identity_maximum, identity_minimum: VARCHAR;
        identity_cycle: VARCHAR = "NO";
        is_generated: VARCHAR = "NEVER";
        generation_expression: VARCHAR;
        is_updatable: VARCHAR = yes_or_no(attribute.class.is_writable());
    }

    column_udt_usage from world.attributes_of(KINDS) => |attribute| {
        udt_catalog: NAME = DEFAULT_DATABASE;
        udt_schema: NAME = SYSTEM_SCHEMAS[0];
        udt_name: NAME = ty::short_name(attribute.ty(world).ty);
        table_catalog: NAME = DEFAULT_DATABASE;
        table_schema: NAME = attribute.class.schema();
        table_name: NAME = attribute.class.name();
        column_name: NAME = attribute.name();
    }

    element_types from world.attributes_of(KINDS).filter(|it| it.ty(world).ty.is_array) => |attribute| {
        object_catalog: NAME = DEFAULT_DATABASE;
        object_schema: NAME = attribute.class.schema();
        object_name: NAME = attribute.class.name();
        object_type: VARCHAR = "TABLE";
        collection_type_identifier: NAME = attribute.number.to_string();
        data_type: VARCHAR = data_type(attribute.ty(world).ty.element().into());
        character_maximum_length, character_octet_length: INT4;
        character_set_catalog, character_set_schema, character_set_name, collation_catalog, collation_schema,
        collation_name: NAME;
        numeric_precision, numeric_precision_radix, numeric_scale, datetime_precision: INT4;
        interval_type: VARCHAR;
        interval_precision: INT4;
        domain_default: VARCHAR;
        udt_catalog: NAME = DEFAULT_DATABASE;
        udt_schema: NAME = SYSTEM_SCHEMAS[0];
        udt_name: NAME = ty::short_name(attribute.ty(world).ty.element());
        scope_catalog, scope_schema, scope_name: NAME;
        maximum_cardinality: INT4;
        dtd_identifier: NAME = format!("a{}", attribute.number);
    }

    character_sets from ["UTF8"] => |name| {
        character_set_catalog, character_set_schema: NAME;
        character_set_name: NAME = *name;
        character_repertoire: NAME = "UCS";
        form_of_use: NAME = *name;
        default_collate_catalog: NAME = DEFAULT_DATABASE;
        default_collate_schema, default_collate_name: NAME;
    }

    collations from super::built_in::COLLATIONS => |(_, name)| {
        collation_catalog: NAME = DEFAULT_DATABASE;
        collation_schema: NAME = SYSTEM_SCHEMAS[0];
        collation_name: NAME = *name;
        pad_attribute: VARCHAR = "NO PAD";
    }

    collation_character_set_applicability from super::built_in::COLLATIONS => |(_, name)| {
        collation_catalog: NAME = DEFAULT_DATABASE;
        collation_schema: NAME = SYSTEM_SCHEMAS[0];
        collation_name: NAME = *name;
        character_set_catalog, character_set_schema: NAME;
        character_set_name: NAME = "UTF8";
    }
}

fn data_type(column: Modified) -> &'static str {
    if column.ty.is_array { "ARRAY" } else { column.ty.base.facts().sql_name }
}

fn tables_of_views(world: &World) -> impl Iterator<Item = (Arc<Table>, Arc<Table>)> {
    world.tables().values().flat_map(|view| {
        let reads = view.as_view().into_iter().flat_map(|query| &query.reads);
        reads.filter_map(|name| Some((Arc::clone(view), world.referenced_table(name)?)))
    })
}
