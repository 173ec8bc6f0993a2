//! The roles and privileges of `information_schema`.

use skep_catalog::DEFAULT_DATABASE;
use skep_engine::PUBLIC;

use super::declare::relations;
use super::yes_or_no;
use crate::contents::World;
use crate::contents::attribute::Attribute;
use crate::contents::class::Class;

relations! { world;
    enabled_roles from world.roles().values().filter(|role| world.concerns(role)).cloned() => |role| {
        role_name: NAME = role;
    }

    applicable_roles from world.memberships() => |(member, role)| {
        grantee: NAME = member;
        role_name: NAME = role;
        is_grantable: VARCHAR = "NO";
    }

    table_privileges from grants(world),
    role_table_grants from grants(world).filter(TableGrant::is_to_role) => |grant| {
        grantor: NAME = grant.class.owner(world);
        grantee: NAME = grant.grantee();
        table_catalog: NAME = DEFAULT_DATABASE;
        table_schema: NAME = grant.class.schema();
        table_name: NAME = grant.class.name();
        privilege_type: VARCHAR = grant.privilege;
        is_grantable: VARCHAR = yes_or_no(grant.grantee == grant.class.owner(world));
        with_hierarchy: VARCHAR = yes_or_no(grant.privilege == "SELECT");
    }

    column_privileges from grants(world).flat_map(with_columns),
    role_column_grants from grants(world).filter(TableGrant::is_to_role).flat_map(with_columns) => |(grant, column)| {
        grantor: NAME = grant.class.owner(world);
        grantee: NAME = grant.grantee();
        table_catalog: NAME = DEFAULT_DATABASE;
        table_schema: NAME = grant.class.schema();
        table_name: NAME = grant.class.name();
        column_name: NAME = column.name();
        privilege_type: VARCHAR = grant.privilege;
        is_grantable: VARCHAR = yes_or_no(grant.grantee == grant.class.owner(world));
    }
}

#[derive(Clone)]
struct TableGrant {
    class: Class,
    grantee: String,
    privilege: &'static str,
}

impl TableGrant {
    fn is_to_role(&self) -> bool {
        self.grantee != PUBLIC
    }

    fn grantee(&self) -> &str {
        if self.is_to_role() { &self.grantee } else { "PUBLIC" }
    }
}

fn grants(world: &World) -> impl Iterator<Item = TableGrant> {
    world.tables().values().cloned().map(Class::Table).flat_map(|class| {
        let mut grants = Vec::new();
        for item in world.acl_of(&class).iter().filter(|item| world.concerns(&item.grantee)) {
            let grant = |privilege| TableGrant { class: class.clone(), grantee: item.grantee.clone(), privilege };
            grants.extend(item.privileges().map(grant));
        }
        grants
    })
}

fn with_columns(grant: TableGrant) -> impl Iterator<Item = (TableGrant, Attribute)> {
    let is_on_columns = ["SELECT", "INSERT", "UPDATE", "REFERENCES"].contains(&grant.privilege);
    Attribute::all_of(grant.class.clone()).filter(move |_| is_on_columns).map(move |column| (grant.clone(), column))
}
