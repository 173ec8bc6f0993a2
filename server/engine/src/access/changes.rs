//! Changes to users and roles, and the rules that they must keep.

use itertools::Itertools;
use skep_common::{Error, Result, SqlState, nearest_name_hint};
use skep_syntax::ast::{Ident, Memberships, Password, UserOptions};

use super::accounts::{Accounts, PUBLIC, Principal};

const VERIFIER_PREFIX: &str = "SCRAM-SHA-256$";

/// A client may hash the password itself, as psql's `\password` does.
pub fn verifier(Password(password): &Password) -> Result<String> {
    match password.as_str() {
        "" => Err(Error::new(SqlState::INVALID_PARAMETER_VALUE, "a password cannot be empty")),
        hashed if hashed.starts_with(VERIFIER_PREFIX) && hashed.split(['$', ':']).count() == 5 => Ok(hashed.to_owned()),
        plain => Ok(postgres_protocol::password::scram_sha_256(plain.as_bytes())),
    }
}

impl Accounts {
    pub fn find(&mut self, name: &Ident) -> Result<&mut Principal> {
        let hint = nearest_name_hint(&name.name, self.principals.keys());
        self.principals.get_mut(&name.name).ok_or_else(|| {
            Error::new(SqlState::UNDEFINED_OBJECT, format!("there is no user or role \"{name}\""))
                .with_optional_hint(hint)
                .at(name.span)
        })
    }

    pub fn add(&mut self, name: &Ident, principal: Principal) -> Result<()> {
        if self.principals.contains_key(&name.name) || [PUBLIC, "all", "none"].contains(&name.name.as_str()) {
            return Err(Error::new(SqlState::DUPLICATE_OBJECT, format!("the name \"{name}\" is taken")).at(name.span));
        }
        self.principals.insert(name.name.clone(), principal);
        Ok(())
    }

    pub fn find_user(&mut self, name: &Ident) -> Result<&mut Principal> {
        let user = self.find(name)?;
        if !user.is_user() {
            return Err(Error::new(SqlState::WRONG_OBJECT_TYPE, format!("{name} is a role, not a user")).at(name.span));
        }
        Ok(user)
    }

    pub fn alter_user(&mut self, name: &Ident, options: &UserOptions) -> Result<()> {
        let user = self.find_user(name)?;
        user.verifier = options.password.as_ref().map(verifier).transpose()?.or(user.verifier.take());
        user.is_administrator = options.administrator.unwrap_or(user.is_administrator);
        Ok(())
    }

    pub fn require_an_administrator(&self) -> Result<()> {
        if self.has_users() && !self.principals.values().any(|principal| principal.is_administrator) {
            return Err(Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, "that would leave no administrator"));
        }
        Ok(())
    }

    pub fn set_memberships(&mut self, memberships: &Memberships, are_granted: bool) -> Result<()> {
        if memberships.admin_option {
            return Err(Error::unsupported("ADMIN OPTION").with_detail("Administrators grant roles."));
        }
        for (role, member) in memberships.roles.iter().cartesian_product(&memberships.principals) {
            self.find(role)?;
            if are_granted && self.with_roles([role.name.as_str()]).contains(&member.name.name) {
                return Err(Error::new(
                    SqlState::INVALID_PARAMETER_VALUE,
                    format!("{role} already includes {}", member.name),
                )
                .at(role.span));
            }
            let roles = &mut self.find(&member.name)?.roles;
            if are_granted {
                roles.insert(role.name.clone())
            } else {
                roles.remove(&role.name)
            };
        }
        Ok(())
    }
}
