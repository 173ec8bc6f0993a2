//! Users and roles. No relation shows a password's verifier, not even to an administrator.

use super::declare::relations;
use crate::contents::{World, oids};
use crate::value::Value;

const HIDDEN_PASSWORD: &str = "********";

relations! { world;
    pg_roles from world.roles().clone() => |(oid, name)| {
        rolname: NAME = name;
        rolsuper: BOOL = world.is_administrator(name);
        rolinherit: BOOL = true;
        rolcreaterole, rolcreatedb: BOOL = world.is_administrator(name);
        rolcanlogin: BOOL = world.can_log_in(name);
        rolreplication: BOOL = false;
        rolconnlimit: INT4 = -1;
        rolpassword: TEXT = HIDDEN_PASSWORD;
        rolvaliduntil: TIMESTAMPTZ;
        rolbypassrls: BOOL = false;
        rolconfig: TEXTS;
        oid: OID = *oid;
    }

    pg_authid(1260) from world.roles().clone() => |(oid, name)| {
        oid: OID = *oid;
        rolname: NAME = name;
        rolsuper: BOOL = world.is_administrator(name);
        rolinherit: BOOL = true;
        rolcreaterole, rolcreatedb: BOOL = world.is_administrator(name);
        rolcanlogin: BOOL = world.can_log_in(name);
        rolreplication, rolbypassrls: BOOL = false;
        rolconnlimit: INT4 = -1;
        rolpassword: TEXT;
        rolvaliduntil: TIMESTAMPTZ;
    }

    pg_user from users(world), pg_shadow from users(world) => |name| {
        usename: NAME = name;
        usesysid: OID = oids::of_role(name);
        usecreatedb, usesuper: BOOL = world.is_administrator(name);
        userepl, usebypassrls: BOOL = false;
        passwd: TEXT = HIDDEN_PASSWORD;
        valuntil: TIMESTAMPTZ;
        useconfig: TEXTS;
    }

    pg_group from world.roles().values().filter(|name| !world.can_log_in(name)).cloned() => |name| {
        groname: NAME = name;
        grosysid: OID = oids::of_role(name);
        grolist: OIDS = Value::from_iter(
            world.memberships().filter(|(_, role)| role == name).map(|(member, _)| oids::of_role(&member))
        );
    }

    pg_auth_members(1261) from world.memberships() => |(member, role)| {
        roleid: OID = oids::of_role(role);
        member: OID = oids::of_role(member);
        grantor: OID = world.system_owner();
        admin_option: BOOL = false;
    }
}

fn users(world: &World) -> Vec<String> {
    world.roles().values().filter(|name| world.can_log_in(name)).cloned().collect()
}
