//! Users, roles and privileges, in Hive's syntax and PostgreSQL's.

use std::fmt;

use super::{Ident, ObjectName};

#[derive(Clone, Debug)]
pub enum Access {
    CreateUser {
        name: Ident,
        if_not_exists: bool,
        options: UserOptions,
    },
    AlterUser {
        name: Ident,
        options: UserOptions,
    },
    /// `ALTER USER ... SET` and `RESET`.
    SetUserDefault {
        user: Ident,
        change: UserDefault,
    },
    DropUser {
        name: Ident,
        if_exists: bool,
    },
    CreateRole(Ident),
    DropRole {
        name: Ident,
        if_exists: bool,
    },
    /// The name may be `all` or `none`.
    SetRole(Ident),
    Grant(Privileges),
    Revoke(Privileges),
    GrantRoles(Memberships),
    RevokeRoles(Memberships),
    ShowUsers,
    ShowRoles,
    ShowCurrentRoles,
    ShowRoleGrant(Principal),
    ShowPrincipals(Ident),
    ShowGrant {
        principal: Option<Principal>,
        object: Option<Securable>,
    },
}

#[derive(Clone, Debug, Default)]
pub struct UserOptions {
    pub password: Option<Password>,
    /// SUPERUSER or ADMIN, against NOSUPERUSER or NOADMIN.
    pub administrator: Option<bool>,
}

/// A change to the settings with which a user's sessions start.
#[derive(Clone, Debug)]
pub enum UserDefault {
    Set {
        name: String,
        value: String,
    },
    /// SET ... FROM CURRENT.
    Keep(String),
    Reset(String),
    ResetAll,
}

/// Kept out of `Debug`, so that it cannot reach a log.
#[derive(Clone)]
pub struct Password(pub String);

impl fmt::Debug for Password {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Password(..)")
    }
}

#[derive(Clone, Debug)]
pub struct Principal {
    /// PostgreSQL's syntax names no kind.
    pub kind: Option<PrincipalKind>,
    pub name: Ident,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrincipalKind {
    User,
    Group,
    Role,
}

#[derive(Clone, Debug)]
pub struct Privileges {
    /// Single words, such as `select` and `all`.
    pub privileges: Vec<Ident>,
    pub objects: Vec<Securable>,
    pub principals: Vec<Principal>,
    /// WITH GRANT OPTION, or GRANT OPTION FOR.
    pub grant_option: bool,
}

#[derive(Clone, Debug)]
pub enum Securable {
    /// Also `SCHEMA d` and `ALL TABLES IN SCHEMA d`.
    Database(Ident),
    Table(ObjectName),
}

#[derive(Clone, Debug)]
pub struct Memberships {
    pub roles: Vec<Ident>,
    pub principals: Vec<Principal>,
    /// WITH ADMIN OPTION, or ADMIN OPTION FOR.
    pub admin_option: bool,
}
