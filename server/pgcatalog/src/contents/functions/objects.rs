//! Functions that tell of types, tables, keys and other functions.

use std::sync::Arc;

use itertools::Itertools;
use skep_catalog::Table;
use skep_common::{Error, ObjectKind, SqlState};
use skep_syntax::quote_identifier;

use super::{functions, procedures};
use crate::contents::attribute::Attribute;
use crate::contents::class::Class;
use crate::contents::definitions::written_expression;
use crate::contents::text::{parse_identifier, pretty_size};
use crate::contents::{World, oids, ty};
use crate::value::Value;

functions! {
    // Names.
    "format_type(oid, int4) text called on null" => |_, oid: Option<i64>, modifier: Option<i64>| {
        oid.map(|oid| type_name(oid, modifier.unwrap_or(-1)))
    };
    "oidvectortypes(any) text" => |_, oids: &Value| {
        oids.elements().into_iter().flatten().filter_map(Value::integer).map(|oid| type_name(oid, -1)).join(", ")
    };
    "to_regclass(text) regclass" => |world, name: &Value| world.reference(ObjectKind::Class, name).ok();
    "to_regtype(text) regtype" => |world, name: &Value| world.reference(ObjectKind::Type, name).ok();
    "to_regnamespace(text) regnamespace" => |world, name: &Value| world.reference(ObjectKind::Namespace, name).ok();
    "to_regrole(text) regrole" => |world, name: &Value| world.reference(ObjectKind::Role, name).ok();
    "to_regproc|to_regprocedure(text) regproc" => |world, name: &Value| world.reference(ObjectKind::Procedure, name).ok();
    "parse_ident(text, bool?) text[]" => |_, name: &str| {
        let invalid = || Error::new(SqlState::INVALID_PARAMETER_VALUE, format!("string is not a valid identifier: \"{name}\""));
        Value::from_iter(parse_identifier(name).ok_or_else(invalid)?)
    };
    "pg_describe_object(oid, oid, int4) text" => |world, catalog: i64, oid: i64, column: i64| {
        describe(world, catalog, oid, column)
    };
    "pg_get_userbyid(oid) name" => |world, oid: i64| {
        world.roles().get(&oid).cloned().unwrap_or_else(|| format!("unknown (OID={oid})"))
    };
    "pg_table_is_visible(oid) bool" => |world, oid: i64| world.class(oid).map(|class| world.is_visible(&class));
    // All of these are in pg_catalog.
    "pg_type_is_visible|pg_function_is_visible|pg_collation_is_visible|pg_operator_is_visible(oid) bool" => |_| true;
    "pg_opclass_is_visible|pg_opfamily_is_visible|pg_conversion_is_visible(oid) bool" => |_| true;
    "pg_ts_config_is_visible|pg_ts_dict_is_visible|pg_ts_parser_is_visible(oid) bool" => |_| true;
    "pg_ts_template_is_visible|pg_statistics_obj_is_visible(oid) bool" => |_| true;

    // Comments.
    "obj_description(oid, name?) text" => |world, oid: i64, catalog: &Value| comment(world, oid, catalog.as_str());
    "col_description(oid, int4) text" => |world, oid: i64, number: i64| {
        let attribute = world.class(oid).and_then(|class| Attribute::numbered(class, number));
        attribute.and_then(|attribute| attribute.comment().map(String::from))
    };

    // Definitions. A system table holds an expression as it was written.
    "pg_get_expr(text, oid, bool?) text" => |world, written: &str, oid: i64| {
        let shown = world.tables().get(&oid).and_then(|table| {
            let constraint = table.constraints.iter().find(|constraint| written_expression(constraint) == Some(written))?;
            world.expression_of(table, constraint)
        });
        shown.unwrap_or_else(|| written.to_owned())
    };
    "pg_get_viewdef(regclass, any?) text" => |world, oid: i64| {
        world.tables().get(&oid).and_then(|view| world.query_of(view))
    };
    "pg_get_ruledef(oid, bool?) text" => |world, oid: i64| {
        view_of_rule(world, oid).and_then(|view| {
            let name = world.shortest_name(&Class::Table(view.clone()));
            Some(format!("CREATE RULE \"_RETURN\" AS\n    ON SELECT TO {name} DO INSTEAD {}", world.query_of(&view)?))
        })
    };
    "pg_get_partkeydef(oid) text" => |world, oid: i64| {
        world.tables().get(&oid).filter(|table| table.is_partitioned()).map(|table| {
            format!("LIST ({})", table.partition_columns.iter().map(|column| quote_identifier(&column.name)).join(", "))
        })
    };
    "pg_get_constraintdef(oid, bool?) text" => |world, oid: i64| {
        world.keys().get(&oid).and_then(|key| key.definition(world))
    };
    "pg_get_indexdef(oid, int4?, bool?) text" => |world, oid: i64, column: i64| match world.class(oid) {
        Some(Class::Index(key)) if column == 0 => Some(key.index_definition()),
        Some(index @ Class::Index(_)) => {
            Some(Attribute::numbered(index, column).map(|it| quote_identifier(it.name())).unwrap_or_default())
        }
        _ => None,
    };
    "pg_get_function_arguments|pg_get_function_identity_arguments(oid) text" => |_, oid: i64| {
        procedures().get(&oid).map(|procedure| &procedure.arguments)
    };
    "pg_get_function_result(oid) text" => |_, oid: i64| procedures().get(&oid).map(|procedure| procedure.result);

    // Sizes.
    "pg_relation_size|pg_table_size|pg_total_relation_size(regclass, text?) int8" => |world, oid: i64| {
        world.class(oid).map(|class| class.table().map_or(0, |table| world.bytes_of(table)))
    };
    "pg_database_size|pg_tablespace_size(any) int8" => |world| {
        world.tables().values().map(|table| world.bytes_of(table)).sum::<i64>()
    };
    "pg_indexes_size(regclass) int8" => |_| 0;
    "pg_size_pretty(int8) text" => |_, bytes: i64| pretty_size(bytes);
    "pg_stat_get_live_tuples(oid) int8" => |world, oid: i64| world.class(oid).and_then(|class| world.rows_of(&class));

    // Abilities. The result of the first has a bit for each of UPDATE, INSERT and DELETE.
    "pg_relation_is_updatable(regclass, bool) int4" => |world, oid: i64| {
        if world.class(oid).is_some_and(|class| class.is_writable()) { 0b11100 } else { 0 }
    };
    "pg_column_is_updatable(regclass, int2, bool) bool" => |world, oid: i64| {
        world.class(oid).is_some_and(|class| class.is_writable())
    };
    "pg_relation_is_publishable(regclass) bool" => |_| false;
    "pg_index_column_has_property|pg_index_has_property|pg_indexam_has_property(any, ...) bool" => |_| false;

    // These tell of what skep never has: sequences, triggers, options, partitions that are tables, and so on.
    "pg_get_serial_sequence|pg_get_triggerdef|pg_get_functiondef|pg_get_function_sqlbody(any, ...) text" => |_| Value::Null;
    "pg_get_statisticsobjdef|pg_get_statisticsobjdef_columns|pg_get_function_arg_default(any, ...) text" => |_| Value::Null;
    "pg_get_partition_constraintdef|pg_relation_filepath|shobj_description(any, ...) text" => |_| Value::Null;
    "pg_relation_filenode(regclass) oid" => |_| Value::Null;
    "pg_partition_root|pg_get_replica_identity_index(regclass) regclass" => |_| Value::Null;
    "pg_sequence_last_value(regclass) int8" => |_| Value::Null;
    "pg_partition_ancestors(regclass) setof ancestor" => |_| Value::Null;
    "pg_partition_tree(regclass) setof partition" => |_| Value::Null;
    "ts_token_type(any) setof token_type" => |_| Value::Null;
    "pg_tablespace_location(oid) text" => |_| "";
    "pg_options_to_table(text[]) setof option" => |_, options: &Value| {
        let texts = options.elements().into_iter().flatten().filter_map(Value::as_str);
        texts.map(|text| Value::from_iter(text.splitn(2, '=').map(Some).pad_using(2, |_| None))).collect::<Value>()
    };
}

fn type_name(oid: i64, modifier: i64) -> String {
    ty::name_of(oid, modifier).unwrap_or_else(|| if oid == 0 { "-" } else { "???" }.to_owned())
}

/// `catalog` is the system table that lists the object.
fn describe(world: &World, catalog: i64, oid: i64, column: i64) -> Option<String> {
    let of_class = |class: &Class| {
        let kind = match class.kind() {
            "v" => "view",
            "m" => "materialized view",
            "i" => "index",
            _ => "table",
        };
        format!("{kind} {}", world.shortest_name(class))
    };
    let of_column = |it: Attribute| format!("column {} of {}", it.name(), of_class(&it.class));
    Some(match catalog {
        oids::PG_CLASS if column == 0 => of_class(&world.class(oid)?),
        oids::PG_CLASS => of_column(Attribute::numbered(world.class(oid)?, column)?),
        oids::PG_NAMESPACE => format!("schema {}", world.schema_numbered(oid)?),
        oids::PG_AUTHID => format!("role {}", world.roles().get(&oid)?),
        oids::PG_CONSTRAINT => {
            let key = world.keys().get(&oid)?;
            format!("constraint {} on {}", key.name(), of_class(&key.class()))
        }
        oids::PG_REWRITE => format!("rule _RETURN on {}", of_class(&Class::Table(view_of_rule(world, oid)?))),
        oids::PG_ATTRDEF => {
            let attribute = world.attributes_with_defaults().find(|it| it.default_oid() == Some(oid))?;
            format!("default value for {}", of_column(attribute))
        }
        _ => return None,
    })
}

fn view_of_rule(world: &World, oid: i64) -> Option<Arc<Table>> {
    world.tables().values().find(|view| oids::of_rule(view) == oid && view.query().is_some()).cloned()
}

/// `catalog` names the system table that lists the object.
fn comment(world: &World, oid: i64, catalog: Option<&str>) -> Option<String> {
    let is_in = |name: &str| catalog.is_none_or(|catalog| catalog == name);
    if let Some(class) = world.class(oid).filter(|_| is_in("pg_class")) {
        return class.comment().map(String::from);
    }
    if let Some(procedure) = procedures().get(&oid).filter(|_| is_in("pg_proc")) {
        return procedure.comment.map(String::from);
    }
    world.database(&world.schema_numbered(oid).filter(|_| is_in("pg_namespace"))?)?.comment.clone()
}
