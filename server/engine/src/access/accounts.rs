//! The users, roles and grants of a warehouse, as the catalog keeps them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use skep_catalog::{Catalog, Change, TableId};
use skep_common::Result;

use crate::scram::Verifier;

/// The role that everyone has.
pub const PUBLIC: &str = "public";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Privilege {
    Select,
    Insert,
    Update,
    Delete,
    /// On a database: to create tables and views in it.
    Create,
}

impl Privilege {
    pub const ALL: [Self; 5] = [Self::Select, Self::Insert, Self::Update, Self::Delete, Self::Create];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|privilege| privilege.to_string().eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for Privilege {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_uppercase())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Object {
    /// With all that is in it, now or later.
    Database(String),
    Table(TableId),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Grant {
    pub object: Object,
    pub principal: String,
    pub privilege: Privilege,
}

/// A user or a role. They share one set of names.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Principal {
    /// A user's SCRAM verifier, from which the password cannot be recovered. A role has none.
    pub verifier: Option<String>,
    pub is_administrator: bool,
    pub roles: BTreeSet<String>,
    /// What is older belongs to an earlier user or role of that name. Missing before catalog format 3.
    #[serde(default)]
    pub created: Option<SystemTime>,
    /// What a user's sessions start with, by the settings' names in lower case.
    #[serde(default)]
    pub settings: BTreeMap<String, String>,
}

impl Principal {
    pub fn is_user(&self) -> bool {
        self.verifier.is_some()
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Accounts {
    pub principals: BTreeMap<String, Principal>,
    pub grants: BTreeSet<Grant>,
}

impl Accounts {
    pub const RECORD_KIND: &str = "accounts";

    pub fn load(catalog: &Catalog) -> Result<Self> {
        Ok(catalog.records(Self::RECORD_KIND)?.pop().map(|(_, accounts)| accounts).unwrap_or_default())
    }

    pub fn record(&self) -> Result<Change> {
        Change::put_record(Self::RECORD_KIND, "", self)
    }

    /// Until there is a user, the server's own account connects without a password and may do anything.
    pub fn has_users(&self) -> bool {
        self.principals.values().any(Principal::is_user)
    }

    /// The verifier in PostgreSQL's form: `SCRAM-SHA-256$iterations:salt$stored key:server key`.
    pub fn verifier(&self, user: &str) -> Option<&str> {
        self.principals.get(&user.to_lowercase())?.verifier.as_deref()
    }

    /// For a client that sends the password itself. An unknown user takes as long as a known one.
    pub fn password_matches(&self, user: &str, password: &str) -> bool {
        Verifier::of(user, self.verifier(user)).matches(password)
    }

    /// Whether the name is that of a user or role.
    pub fn knows(&self, name: &str) -> bool {
        name == PUBLIC || self.principals.contains_key(name)
    }

    /// Whether the name is that of a user or role, and has been the same one's since then.
    pub fn has_known_since(&self, name: &str, time: SystemTime) -> bool {
        name == PUBLIC || self.principals.get(name).is_some_and(|it| it.created.is_none_or(|created| created <= time))
    }

    /// The users of an earlier state that have been dropped since, even if others now have their names.
    pub(crate) fn users_dropped_since<'a>(&self, earlier: &'a Self) -> impl Iterator<Item = &'a str> {
        let is_gone = |(name, user): &(&str, &Principal)| {
            self.principals.get(*name).is_none_or(|now| now.created != user.created)
        };
        earlier.principals().filter(is_gone).map(|(name, _)| name)
    }

    pub fn principals(&self) -> impl Iterator<Item = (&str, &Principal)> {
        self.principals.iter().map(|(name, principal)| (name.as_str(), principal))
    }

    /// The given principals and every role that they have, directly or through others.
    pub fn with_roles<'a>(&'a self, principals: impl IntoIterator<Item = &'a str>) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        let mut waiting: Vec<&str> = principals.into_iter().collect();
        while let Some(name) = waiting.pop() {
            if found.insert(name.to_owned()) {
                waiting.extend(
                    self.principals.get(name).into_iter().flat_map(|principal| &principal.roles).map(String::as_str),
                );
            }
        }
        found
    }
}
