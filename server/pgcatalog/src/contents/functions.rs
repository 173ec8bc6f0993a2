//! PostgreSQL's system functions, and those of its others that Hive lacks or reads differently.

use itertools::Itertools;
use skep_catalog::{Table, TableKind};
use skep_common::{Error, Result, SqlState};
use skep_engine::{Interruption, Privilege, Rights};
use skep_syntax::{RESERVED_WORDS, quote_identifier};

use super::signature::{Argument, Function};
use super::text::{self, format_type, parse_identifier, pretty_size, quote_literal, to_json};
use super::world::{World, procedure, schema_oid};
use crate::types::Base;
use crate::value::Value;

/// Each parameter after `world` takes the next argument, as the [`Argument`] that its type names.
macro_rules! functions {
    ($($signature:literal => |$world:pat_param $(, $name:ident: $ty:ty)*| $body:expr;)*) => {
        pub const FUNCTIONS: &[Function] = &[$(Function {
            signature: $signature,
            body: |$world, mut _arguments| {
                $(let $name: $ty = Argument::take(&mut _arguments);)*
                Ok(Value::from($body))
            },
        }),*];
    };
}

functions! {
    // The session and the server.
    "current_database() name" => |_| skep_catalog::DEFAULT_DATABASE;
    "current_schema() name" => |world| Some(world.session.database()).filter(|name| !name.is_empty());
    "current_schemas(bool) name[]" => |world, with_implicit: bool| {
        let path = world.session.search_path().databases;
        ["pg_catalog"].into_iter().chain(path.iter().map(String::as_str)).skip(usize::from(!with_implicit)).collect::<Value>()
    };
    "current_user|session_user|current_role|user() name" => |world| &*world.context.user;
    "current_setting(text, bool?) text" => |world, name: &str, missing_ok: bool| {
        match world.session.preferences().get(name, world.session.clearance()) {
            Err(_) if missing_ok => None,
            found => Some(found?),
        }
    };
    "set_config(text, text, bool) text" => |world, name: &str, value: &str, is_local: bool| {
        if is_local {
            return Err(Error::unsupported("set_config for one transaction").with_hint("Use SET LOCAL."));
        }
        world.assignments.borrow_mut().push((name.to_owned(), value.to_owned()));
        value
    };
    "pg_backend_pid() int4" => |world| world.session.activity().id;
    "pg_cancel_backend(int4) bool" => |world, id: i64| signal(world, id, Interruption::Canceled)?;
    "pg_terminate_backend(int4, int8?) bool" => |world, id: i64| signal(world, id, Interruption::Terminated)?;
    "pg_postmaster_start_time|pg_conf_load_time() timestamptz" => |world| world.session.engine().started();
    "pg_is_in_recovery|pg_is_other_temp_schema|pg_is_wal_replay_paused(oid?) bool" => |_| false;
    "pg_my_temp_schema() oid" => |_| 0;
    "pg_advisory_unlock_all() text" => |_| "";
    "txid_current() int8" => |world| world.version();
    "age(int8) int4" => |world, version: i64| world.version().saturating_sub(version);
    "pg_encoding_to_char|pg_client_encoding|getdatabaseencoding(int4?) name" => |_| "UTF8";
    "pg_char_to_encoding(name) int4" => |_, name: &str| if name.eq_ignore_ascii_case("utf8") { 6 } else { -1 };
    "pg_get_keywords() setof keyword" => |_| {
        RESERVED_WORDS.split_whitespace().sorted().map(|word| Value::from_iter([word, "R", "reserved"])).collect::<Value>()
    };

    // Objects.
    "format_type(oid, int4) text called on null" => |_, oid: Option<i64>, modifier: Option<i64>| {
        oid.map(|oid| format_type(oid, modifier.unwrap_or(-1)).unwrap_or_else(|| "???".into()))
    };
    "to_regclass(text) regclass" => |world, name: &Value| world.named_object(Base::RegClass, name).ok();
    "to_regtype(text) regtype" => |world, name: &Value| world.named_object(Base::RegType, name).ok();
    "to_regnamespace(text) regnamespace" => |world, name: &Value| world.named_object(Base::RegNamespace, name).ok();
    "pg_get_userbyid(oid) name" => |world, oid: i64| world.roles().get(&oid).map_or("skep", String::as_str);
    "pg_table_is_visible(oid) bool" => |world, oid: i64| {
        world.relation_name(oid).map(|(schema, _)| world.is_on_path(&schema))
    };
    "pg_type_is_visible|pg_function_is_visible|pg_collation_is_visible|pg_opclass_is_visible|pg_operator_is_visible(oid) bool" => |_| true;
    "obj_description(oid, name?) text" => |world, oid: &Value| description(world, oid);
    "col_description(oid, int4) text" => |world, oid: &Value, column: i64| {
        world.table(oid).and_then(|table| table.all_columns().nth(usize::try_from(column - 1).ok()?)?.comment.as_deref())
    };
    "pg_get_expr(text, oid, bool?) text" => |_, expression: &Value| expression.clone();
    "pg_get_viewdef(regclass, any?) text" => |world, oid: &Value| world.table(oid).and_then(|table| match &table.kind {
        TableKind::View(view) | TableKind::MaterializedView { view, .. } => Some(format!(" {};", view.text)),
        TableKind::Managed | TableKind::External => None,
    });
    "pg_get_partkeydef(oid) text" => |world, oid: &Value| {
        world.table(oid).filter(|table| table.is_partitioned()).map(|table| {
            format!("LIST ({})", table.partition_columns.iter().map(|column| quote_identifier(&column.name)).join(", "))
        })
    };
    "pg_get_constraintdef(oid, bool?) text" => |world, oid: i64| world.key(oid).map(|key| key.definition(world));
    "pg_get_indexdef(oid, int4?, bool?) text" => |world, oid: i64, column: i64| {
        world.key(oid).and_then(|key| key.index_definition(column as usize, world))
    };
    "pg_get_function_arguments|pg_get_function_identity_arguments(oid) text" => |_, oid: &Value| {
        let name = skep_functions::function_names().find(|name| procedure(name) == *oid);
        name.and_then(|name| skep_functions::find_function(name)?.1.signature.split(['(', ')']).nth(1)).unwrap_or_default()
    };
    "pg_get_function_result(oid) text" => |_| "any";
    "pg_relation_size|pg_table_size|pg_total_relation_size(regclass, text?) int8" => |world, oid: &Value| {
        world.table(oid).map_or(Ok(0), |table| size(world, table))?
    };
    "pg_database_size(any) int8" => |world| world.tables().values().map(|table| size(world, table)).sum::<Result<i64>>()?;
    "pg_indexes_size|pg_tablespace_size(any) int8" => |_| 0;
    "pg_size_pretty(int8) text" => |_, bytes: i64| pretty_size(bytes);
    "pg_tablespace_location(oid) text" => |_| "";
    "pg_partition_ancestors(regclass) setof regclass" => |_| Value::Null;
    "pg_relation_is_publishable|pg_column_is_updatable|pg_index_column_has_property(...) bool" => |_| false;

    // These describe what skep never has: sequences, rules, triggers, access lists and so on.
    "pg_get_serial_sequence|pg_get_ruledef|pg_get_triggerdef|pg_get_functiondef|pg_get_statisticsobjdef_columns|shobj_description(...) text" => |_| Value::Null;
    "pg_get_function_sqlbody|pg_get_partition_constraintdef|pg_relation_filepath|pg_get_statisticsobjdef(...) text" => |_| Value::Null;
    "pg_options_to_table(any) setof option" => |_| Value::Null;
    "aclexplode(any) setof privilege" => |_| Value::Null;
    "acldefault(...) text[]" => |_| Value::Null;

    // Privileges. Each may name a user first.
    "has_table_privilege|has_any_column_privilege(any, any, any?) bool" => |world, arguments: &[Value]| {
        has_table_privilege(world, arguments)?
    };
    "has_column_privilege(any, any, any, any?) bool" => |world, arguments: &[Value]| {
        let column = arguments.len() - 2;
        has_table_privilege(world, &[&arguments[..column], &arguments[column + 1..]].concat())?
    };
    "has_schema_privilege(any, any, any?) bool" => |world, arguments: &[Value]| {
        let (rights, schema, wanted) = privilege_question(world, arguments);
        let name = world.schemas().into_iter().find(|name| schema.as_str() == Some(name) || schema.integer() == Some(schema_oid(name)));
        name.map(|name| wanted.contains("usage") || rights.has_on_database(Privilege::Create, &name))
    };
    "has_database_privilege(any, any, any?) bool" => |world, arguments: &[Value]| {
        let (rights, _, wanted) = privilege_question(world, arguments);
        wanted.contains("connect") || rights.is_administrator()
    };
    "has_function_privilege|has_type_privilege|has_language_privilege|has_tablespace_privilege(...) bool" => |_| true;
    "pg_has_role(any, any, any?) bool" => |world, arguments: &[Value]| {
        let (rights, role, _) = privilege_question(world, arguments);
        rights.is_administrator() || rights.principals().contains(&role_name(world, role))
    };

    // Choices.
    "coalesce(any, ...) any called on null" => |_, values: &[Value]| {
        values.iter().find(|value| !value.is_null()).cloned()
    };
    "nullif(any, any) any called on null" => |_, value: &Value, other: &Value| (value != other).then(|| value.clone());
    "greatest(any, ...) any called on null" => |_, values: &[Value]| {
        values.iter().filter(|value| !value.is_null()).max().cloned()
    };
    "least(any, ...) any called on null" => |_, values: &[Value]| values.iter().min().cloned();

    // Text.
    "lower(text) text" => |_, string: &str| string.to_lowercase();
    "upper(text) text" => |_, string: &str| string.to_uppercase();
    "length(text) int4" => |_, string: &str| string.chars().count();
    "substring|substr(text, int8, int8?) text" => |_, string: &str, start: i64, count: Option<i64>| {
        let end = count.map_or(i64::MAX, |count| start.saturating_add(count));
        (1..end).zip(string.chars()).filter(|(position, _)| *position >= start).map(|(_, character)| character).collect::<String>()
    };
    "left(text, int8) text" => |_, string: &str, count: i64| {
        string.chars().take(kept_characters(string, count)).collect::<String>()
    };
    "right(text, int8) text" => |_, string: &str, count: i64| {
        string.chars().tail(kept_characters(string, count)).collect::<String>()
    };
    "starts_with(text, text) bool" => |_, string: &str, prefix: &str| string.starts_with(prefix);
    "concat(...) text called on null" => |_, values: &[Value]| values.iter().filter_map(Value::text).join("");
    "concat_ws(text, ...) text called on null" => |_, separator: &Value, values: &[Value]| {
        separator.text().map(|separator| values.iter().filter_map(Value::text).join(&separator))
    };
    "format(text, ...) text called on null" => |_, template: &Value, values: &[Value]| {
        template.as_str().map(|template| text::format(template, values)).transpose()?
    };
    "quote_ident(text) text" => |_, name: &str| quote_identifier(name);
    "quote_literal(text) text" => |_, string: &str| quote_literal(string);
    "parse_ident(text, bool?) text[]" => |_, name: &str| {
        let invalid = || Error::new(SqlState::INVALID_PARAMETER_VALUE, format!("string is not a valid identifier: \"{name}\""));
        Value::from_iter(parse_identifier(name).ok_or_else(invalid)?)
    };
    "json_build_object|jsonb_build_object(...) json called on null" => |_, pairs: &[Value]| {
        serde_json::Value::from_iter(pairs.iter().tuples().map(|(key, value)| (key.text().unwrap_or_default().to_string(), to_json(value)))).to_string()
    };

    // Arrays.
    "string_to_array(text, text) text[]" => |_, string: &str, separator: &str| {
        Value::from_iter(string.split(separator).filter(|_| !string.is_empty()))
    };
    "array_to_string(any, text) text" => |_, array: &Value, separator: &str| {
        elements(array).iter().filter_map(Value::text).join(separator)
    };
    "cardinality(any) int4" => |_, array: &Value| elements(array).len();
    "array_length(any, int4) int4" => |_, array: &Value, dimension: i64| {
        subscripts(array, dimension).map(|range| range.count())
    };
    "array_lower(any, int4) int4" => |_, array: &Value, dimension: i64| {
        subscripts(array, dimension).and_then(Iterator::min)
    };
    "array_upper(any, int4) int4" => |_, array: &Value, dimension: i64| {
        subscripts(array, dimension).and_then(Iterator::max)
    };
    "array_position(any, any) int4" => |_, array: &Value, wanted: &Value| {
        (array.lower_bound()..).zip(elements(array)).find(|(_, element)| *element == wanted).map(|(position, _)| position)
    };
    "array_remove(any, any) any called on null" => |_, array: &Value, unwanted: &Value| {
        array.elements().map(|all| all.iter().filter(|element| *element != unwanted).cloned().collect::<Value>())
    };
    "unnest(any) setof element" => |_, array: &Value| array.clone();
    "generate_subscripts(any, int4) setof int4" => |_, array: &Value, dimension: i64| {
        subscripts(array, dimension).map(Value::from_iter)
    };
    "_pg_expandarray(any) setof numbered_element" => |_, array: &Value| {
        Value::from_iter(elements(array).iter().zip(1..).map(|(element, number)| Value::from_iter([element.clone(), Value::Int(number)])))
    };
    "generate_series(any, int8, int8?) setof any" => |_, first: i64, last: i64, step: Option<i64>| {
        series(first, last, step.unwrap_or(1))?
    };
}

fn elements(array: &Value) -> &[Value] {
    array.elements().unwrap_or_default()
}

/// `None` if the array is empty, or a dimension other than the first is asked for.
fn subscripts(array: &Value, dimension: i64) -> Option<std::ops::Range<i64>> {
    let first = array.lower_bound();
    Some(first..first + elements(array).len() as i64).filter(|range| !range.is_empty() && dimension == 1)
}

/// A negative count says how many characters to leave out.
fn kept_characters(string: &str, count: i64) -> usize {
    let length = string.chars().count() as i64;
    if count < 0 { (length + count).max(0) as usize } else { count.min(length) as usize }
}

fn series(first: i64, last: i64, step: i64) -> Result<Value> {
    let count = (i128::from(last) - i128::from(first) + i128::from(step))
        .checked_div(step.into())
        .filter(|count| *count <= 1_000_000);
    let count = count.ok_or_else(|| {
        Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, "generate_series can give at most 1,000,000 rows")
    })?;
    Ok((0..count.max(0) as i64).map(|position| first.wrapping_add(position.wrapping_mul(step))).collect())
}

fn signal(world: &World, id: i64, reason: Interruption) -> Result<bool> {
    let Some(other) = i32::try_from(id).ok().and_then(|id| world.session.engine().activity(id)) else {
        return Ok(false);
    };
    if !world.rights.controls(&other) {
        return Err(Error::new(
            SqlState::INSUFFICIENT_PRIVILEGE,
            "permission denied: only an administrator may stop another user's session",
        ));
    }
    other.interrupt(reason);
    Ok(true)
}

fn description(world: &World, oid: &Value) -> Option<String> {
    let of_schema = || {
        let databases = world.databases();
        databases.iter().find(|database| oid.integer() == Some(schema_oid(&database.name)))?.comment.clone()
    };
    let of_function = || {
        let name = skep_functions::function_names().find(|name| procedure(name) == *oid)?;
        let (_, function) = skep_functions::find_function(name)?;
        Some(function.description().into())
    };
    world.table(oid).map_or_else(|| of_schema().or_else(of_function), |table| table.comment.clone())
}

/// The bytes of the files that the catalog knows.
fn size(world: &World, table: &Table) -> Result<i64> {
    let catalog = world.session.catalog();
    let partitions = if table.is_partitioned() {
        catalog.partitions(table.id)?.keys().cloned().collect()
    } else {
        vec![String::new()]
    };
    partitions
        .iter()
        .map(|name| Ok(catalog.files(table.id, name)?.values().map(|file| file.version.bytes as i64).sum::<i64>()))
        .sum()
}

impl World<'_> {
    pub fn rights_of(&self, user: &str) -> Rights {
        if user == self.context.user {
            self.session.rights()
        } else {
            Rights::of_user(self.session.accounts(), user, self.session.catalog().clone())
        }
    }
}

fn role_name(world: &World, role: &Value) -> String {
    role.integer()
        .and_then(|oid| world.roles().get(&oid).cloned())
        .unwrap_or_else(|| role.as_str().unwrap_or_default().to_lowercase())
}

/// Whose rights, on what, and the list of privileges in lower case.
fn privilege_question<'a>(world: &World, arguments: &'a [Value]) -> (Rights, &'a Value, String) {
    let user = if arguments.len() > 2 { role_name(world, &arguments[0]) } else { world.context.user.clone() };
    let privileges = arguments[arguments.len() - 1].as_str().unwrap_or_default();
    (world.rights_of(&user), &arguments[arguments.len() - 2], privileges.to_lowercase())
}

fn has_table_privilege(world: &World, arguments: &[Value]) -> Result<bool> {
    let (rights, table, wanted) = privilege_question(world, arguments);
    let Some(table) = world.table(&world.named_object(Base::RegClass, table)?) else {
        return Ok(wanted.contains("select"));
    };
    Ok(wanted.split(',').any(|name| {
        Privilege::named(name.trim()).map_or_else(|| rights.owns(table), |privilege| rights.has(privilege, table))
    }))
}
