//! Roles and access lists. As in SHOW GRANT, an administrator sees all, and others what concerns themselves.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use skep_engine::{Grant, Object, PUBLIC, Privilege, Rights};

use super::class::Class;
use super::{World, oids};
use crate::value::Value;

/// Each privilege with its letter in an access list, in PostgreSQL's order.
pub const PRIVILEGES: [(char, &str); 12] = [
    ('a', "INSERT"),
    ('r', "SELECT"),
    ('w', "UPDATE"),
    ('d', "DELETE"),
    ('D', "TRUNCATE"),
    ('x', "REFERENCES"),
    ('t', "TRIGGER"),
    ('X', "EXECUTE"),
    ('U', "USAGE"),
    ('C', "CREATE"),
    ('T', "TEMPORARY"),
    ('c', "CONNECT"),
];

pub const ALL_ON_TABLE: &str = "arwdDxt";
pub const ALL_ON_SCHEMA: &str = "UC";

/// What one role has let another do.
#[derive(Clone)]
pub struct AclItem {
    pub grantor: String,
    pub grantee: String,
    pub letters: String,
}

impl AclItem {
    pub fn new(grantor: &str, grantee: &str, letters: &str) -> Self {
        Self { grantor: grantor.to_owned(), grantee: grantee.to_owned(), letters: letters.to_owned() }
    }

    pub fn privileges(&self) -> impl Iterator<Item = &'static str> {
        PRIVILEGES.into_iter().filter(|(letter, _)| self.letters.contains(*letter)).map(|(_, name)| name)
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (grantee, rest) = take_role(text);
        let (letters, grantor) = rest.strip_prefix('=')?.split_once('/')?;
        Some(Self::new(&take_role(grantor).0, if grantee.is_empty() { PUBLIC } else { &grantee }, letters))
    }
}

/// The name that a text begins with, and the rest.
fn take_role(text: &str) -> (String, &str) {
    let mut in_quotes = false;
    let end = text.find(|character| {
        in_quotes ^= character == '"';
        character == '=' && !in_quotes
    });
    let (name, rest) = text.split_at(end.unwrap_or(text.len()));
    let unquoted = name.strip_prefix('"').and_then(|name| name.strip_suffix('"'));
    (unquoted.unwrap_or(name).replace("\"\"", "\""), rest)
}

impl From<AclItem> for Value {
    fn from(item: AclItem) -> Self {
        let spelled = |role: &str| match role {
            PUBLIC => String::new(),
            _ if role.chars().all(|it| it.is_ascii_alphanumeric() || it == '_') => role.to_owned(),
            _ => format!("\"{}\"", role.replace('"', "\"\"")),
        };
        format!("{}={}/{}", spelled(&item.grantee), item.letters, spelled(&item.grantor)).into()
    }
}

impl World {
    /// What has no owner is shown as the user's own, since tools demand one that `pg_roles` lists.
    pub(super) fn owner<'n>(&'n self, stored: Option<&'n str>) -> &'n str {
        stored.filter(|name| !["", PUBLIC].contains(name)).unwrap_or(&self.session.context.user)
    }

    pub(super) fn system_owner(&self) -> i64 {
        oids::of_role(self.owner(None))
    }

    pub(super) fn schema_owner(&self, schema: &str) -> &str {
        self.owner(self.database(schema).map(|database| database.owner.as_str()))
    }

    pub(super) fn concerns(&self, role: &str) -> bool {
        self.session.rights.is_administrator() || self.session.rights.principals().contains(role)
    }

    /// By oid: the accounts that concern the user, and whoever owns something that it sees or is connected.
    pub(super) fn roles(&self) -> &BTreeMap<i64, String> {
        self.roles.get_or_init(|| {
            let accounts = self.session.rights.accounts().principals().map(|(name, _)| name);
            let mut names: BTreeSet<&str> = accounts.filter(|name| self.concerns(name)).collect();
            let sessions = self.session.engine.activities();
            names.extend(sessions.iter().map(|session| session.user.as_str()));
            names.extend(self.databases().iter().map(|database| self.owner(Some(&database.owner))));
            names.extend(self.tables().values().map(|table| self.owner(Some(&table.owner))));
            names.into_iter().map(|name| (oids::of_role(name), name.to_owned())).collect()
        })
    }

    /// Each member with a role that it was granted.
    pub(super) fn memberships(&self) -> impl Iterator<Item = (String, String)> {
        let members = self.session.rights.accounts().principals().filter(|(name, _)| self.concerns(name));
        members.flat_map(|(name, member)| member.roles.iter().map(|role| (name.to_owned(), role.clone())))
    }

    /// `None` if they do not concern the user.
    pub(super) fn rights_of(&self, role: &str) -> Option<Rights> {
        if role == self.session.context.user {
            return Some(self.session.rights.clone());
        }
        self.concerns(role).then(|| Rights::of_user(self.session.accounts.clone(), role, self.session.catalog.clone()))
    }

    pub(super) fn is_administrator(&self, role: &str) -> Option<bool> {
        self.rights_of(role).map(|rights| rights.is_administrator())
    }

    pub(super) fn can_log_in(&self, role: &str) -> bool {
        let accounts = self.session.rights.accounts();
        accounts.verifier(role).is_some() || !accounts.has_users() && !accounts.knows(role)
    }

    fn grants_on(&self, object: Object) -> impl Iterator<Item = &Grant> {
        let least = Grant { object: object.clone(), principal: String::new(), privilege: Privilege::Select };
        let grants =
            self.session.rights.accounts().grants.range(least..).take_while(move |grant| grant.object == object);
        grants.filter(|grant| self.concerns(&grant.principal))
    }

    /// The owner comes first. A grant on a database counts for each table in it.
    pub(super) fn acl_of(&self, class: &Class) -> Vec<AclItem> {
        let owner = class.owner(self);
        let grants = class.table().into_iter().flat_map(|table| {
            self.grants_on(Object::Table(table.id)).chain(self.grants_on(Object::Database(table.database.clone())))
        });
        acl(owner, ALL_ON_TABLE, grants.map(|grant| (grant.principal.as_str(), grant.privilege.to_string())))
    }

    /// Everyone may look into a schema.
    pub(super) fn acl_of_schema(&self, schema: &str) -> Vec<AclItem> {
        let grants = self.grants_on(Object::Database(schema.to_owned()));
        let grants = grants.map(|grant| (grant.principal.as_str(), grant.privilege.to_string()));
        let usage = (self.session.rights.accounts().has_users() && self.database(schema).is_some()).then_some(PUBLIC);
        acl(self.schema_owner(schema), ALL_ON_SCHEMA, grants.chain(usage.map(|role| (role, "USAGE".to_owned()))))
    }
}

/// `possible` has the letters of the privileges that the object can have.
fn acl<'a>(owner: &str, possible: &str, grants: impl Iterator<Item = (&'a str, String)>) -> Vec<AclItem> {
    let by_grantee = grants.filter(|(grantee, _)| *grantee != owner).into_group_map();
    let granted = by_grantee.into_iter().sorted().filter_map(|(grantee, names)| {
        let held = PRIVILEGES.iter().filter(|(_, name)| names.iter().any(|held| held == name));
        let letters: String = held.map(|(letter, _)| letter).filter(|letter| possible.contains(**letter)).collect();
        (!letters.is_empty()).then(|| AclItem::new(owner, grantee, &letters))
    });
    [AclItem::new(owner, owner, possible)].into_iter().chain(granted).collect()
}

/// As a system table holds it: NULL while only the owner has privileges.
pub fn stored_acl(items: Vec<AclItem>) -> Value {
    if items.len() > 1 { Value::from_iter(items) } else { Value::Null }
}
