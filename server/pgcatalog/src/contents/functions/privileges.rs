//! Functions that tell who may do what. Each `has_` function may name a role first, and gives NULL for one whose
//! privileges the user may not know.

use skep_common::{Error, ObjectKind, Result, SqlState};
use skep_engine::{PUBLIC, Privilege, Rights};

use super::functions;
use crate::contents::access::{ALL_ON_SCHEMA, ALL_ON_TABLE, AclItem};
use crate::contents::{World, oids};
use crate::value::Value;

functions! {
    "has_table_privilege|has_any_column_privilege(any, any, any?) bool" => |world, arguments: &[Value]| {
        ask(world, arguments, may_use_table)?
    };
    "has_column_privilege(any, any, any, any?) bool" => |world, arguments: &[Value]| {
        let column = arguments.len() - 2;
        ask(world, &[&arguments[..column], &arguments[column + 1..]].concat(), may_use_table)?
    };
    "has_schema_privilege(any, any, any?) bool" => |world, arguments: &[Value]| ask(world, arguments, may_use_schema)?;
    "has_database_privilege(any, any, any?) bool" => |world, arguments: &[Value]| {
        ask(world, arguments, |_, rights, _, wanted| Ok(Some(wanted != "create" || rights.is_administrator())))?
    };
    "pg_has_role(any, any, any?) bool" => |world, arguments: &[Value]| ask(world, arguments, |world, rights, role, _| {
        Ok(Some(rights.is_administrator() || rights.principals().contains(&role_name(world, role))))
    })?;
    "has_function_privilege|has_type_privilege|has_language_privilege|has_tablespace_privilege(...) bool" => |_| true;
    "has_sequence_privilege|has_server_privilege|has_foreign_data_wrapper_privilege(...) bool" => |_| false;
    "row_security_active(regclass) bool" => |_| false;

    "acldefault(\"char\", oid) text[]" => |world, kind: &str, owner: &Value| {
        let owner = role_name(world, owner);
        let (own, public) = match kind {
            "r" => (ALL_ON_TABLE, ""),
            "n" => (ALL_ON_SCHEMA, ""),
            "d" => ("CTc", "Tc"),
            "f" => ("X", "X"),
            "l" | "T" => ("U", "U"),
            "s" => ("rwU", ""),
            "L" => ("rw", ""),
            "t" => ("C", ""),
            "F" | "S" => ("U", ""),
            _ => ("", ""),
        };
        let items = [AclItem::new(&owner, PUBLIC, public), AclItem::new(&owner, &owner, own)];
        Value::from_iter(items.into_iter().filter(|item| !item.letters.is_empty()))
    };
    "aclexplode(text[]) setof privilege" => |_, list: &Value| {
        let oid = |role: &str| Value::from(if role == PUBLIC { 0 } else { oids::of_role(role) });
        let mut rows = Vec::new();
        for item in list.elements().into_iter().flatten().filter_map(|item| AclItem::parse(item.as_str()?)) {
            let row = |name: &str| Value::from_iter([oid(&item.grantor), oid(&item.grantee), name.into(), false.into()]);
            rows.extend(item.privileges().map(row));
        }
        Value::from_iter(rows)
    };
}

/// Whether someone with these rights has a privilege, named in lower case, on an object.
type Question = fn(&World, &Rights, &Value, &str) -> Result<Option<bool>>;

/// The last argument lists privileges, of which one is enough.
fn ask(world: &World, arguments: &[Value], question: Question) -> Result<Option<bool>> {
    let [role @ .., object, privileges] = arguments else { return Ok(None) };
    let others = role.first().map(|role| world.rights_of(&role_name(world, role)));
    let Some(rights) = others.as_ref().map_or(Some(&world.session.rights), Option::as_ref) else { return Ok(None) };
    let mut answer = None;
    for wanted in privileges.as_str().unwrap_or_default().to_lowercase().split(',') {
        answer = answer.max(question(world, rights, object, wanted.trim())?);
    }
    Ok(answer)
}

fn role_name(world: &World, role: &Value) -> String {
    let numbered = role.integer().and_then(|oid| world.roles().get(&oid).cloned());
    numbered.unwrap_or_else(|| role.as_str().unwrap_or_default().to_lowercase())
}

fn may_use_table(world: &World, rights: &Rights, table: &Value, wanted: &str) -> Result<Option<bool>> {
    let name = wanted.trim_end_matches(" with grant option");
    if !["select", "insert", "update", "delete", "truncate", "references", "trigger", "rule"].contains(&name) {
        return Err(Error::new(
            SqlState::INVALID_PARAMETER_VALUE,
            format!("unrecognized privilege type: \"{wanted}\""),
        ));
    }
    let class = world.class(world.oid_of(ObjectKind::Class, table)?);
    Ok(class.map(|class| match (class.table(), Privilege::named(wanted)) {
        (Some(table), Some(privilege)) => rights.has(privilege, table),
        (Some(table), None) => rights.owns(table),
        (None, _) => wanted == "select",
    }))
}

fn may_use_schema(world: &World, rights: &Rights, schema: &Value, wanted: &str) -> Result<Option<bool>> {
    let name = match schema.integer() {
        Some(oid) => world.schema_numbered(oid),
        None => world.schemas().into_iter().find(|name| schema.as_str() == Some(name)),
    };
    let may_create = |name: &str| world.database(name).is_some() && rights.has_on_database(Privilege::Create, name);
    Ok(name.map(|name| wanted == "usage" || may_create(&name)))
}
