//! Users, roles and privileges.

use skep_common::{Error, Result};

use super::Parser;
use crate::ast::{
    Access, Ident, Memberships, Password, Principal, PrincipalKind, Privileges, Securable, SettingValue, UserDefault,
    UserOptions,
};

impl Parser<'_> {
    pub(super) fn access(&mut self) -> Result<Option<Access>> {
        let listings = [
            ("show users", Access::ShowUsers),
            ("show roles", Access::ShowRoles),
            ("show current roles", Access::ShowCurrentRoles),
        ];
        let access = if self.eat("create user") {
            Access::CreateUser {
                if_not_exists: self.eat("if not exists"),
                name: self.name()?,
                options: self.user_options()?,
            }
        } else if self.eat("create role") {
            let name = self.name()?;
            if self.eat_any(&["with login", "login"]) {
                Access::CreateUser { name, if_not_exists: false, options: self.user_options()? }
            } else {
                Access::CreateRole(name)
            }
        } else if self.eat_any(&["alter user", "alter role"]) {
            if self.at("all") || self.follows(1, "in database") {
                return Err(Error::unsupported("a setting for all users, or for one database,")
                    .at(self.span())
                    .with_hint("Set it for each user, or in the config file."));
            }
            let name = self.name()?;
            match self.user_default()? {
                Some(change) => Access::SetUserDefault { user: name, change },
                None => Access::AlterUser { name, options: self.user_options()? },
            }
        } else if self.eat("drop user") {
            Access::DropUser { if_exists: self.eat("if exists"), name: self.name()? }
        } else if self.eat("drop role") {
            Access::DropRole { if_exists: self.eat("if exists"), name: self.name()? }
        } else if self.eat_any(&["set role", "set session role"]) {
            self.eat("to");
            let span = self.span();
            Access::SetRole(if self.at_string() { Ident::new(&self.string()?, span) } else { self.any_name()? })
        } else if self.at_any(&["grant", "revoke"]) {
            self.grant_or_revoke()?
        } else if self.eat("show role grant") {
            Access::ShowRoleGrant(self.principal()?)
        } else if self.eat("show principals") {
            Access::ShowPrincipals(self.name()?)
        } else if self.eat("show grant") {
            let principal = self.at_name().then(|| self.principal()).transpose()?;
            let object = if self.eat("on all") { None } else { self.after("on", Self::securables)? };
            Access::ShowGrant { principal, object: object.and_then(|mut objects| objects.pop()) }
        } else {
            return Ok(self.choose(&listings));
        };
        Ok(Some(access))
    }

    fn user_default(&mut self) -> Result<Option<UserDefault>> {
        if self.eat("reset all") {
            return Ok(Some(UserDefault::ResetAll));
        }
        if let Some(name) = self.after("reset", Self::setting_name)? {
            return Ok(Some(UserDefault::Reset(name.name)));
        }
        if !self.eat("set") {
            return Ok(None);
        }
        let start = self.position;
        let name = self.setting_name()?.name;
        if self.eat("from current") {
            return Ok(Some(UserDefault::Keep(name)));
        }
        self.position = start;
        let SettingValue { name, items, .. } = self.postgres_assignment()?;
        Ok(Some(match items.filter(|items| !items.is_empty()) {
            Some(items) => UserDefault::Set { name, value: items.join(", ") },
            None => UserDefault::Reset(name),
        }))
    }

    fn user_options(&mut self) -> Result<UserOptions> {
        let mut options = UserOptions::default();
        self.eat("with");
        while !self.at_end() {
            if self.eat_any(&["password", "encrypted password", "identified by"]) {
                let password = self.string().map_err(|_| self.password_error())?;
                options.password = Some(Password(password));
            } else if let Some(is) =
                self.choose(&[("superuser", true), ("admin", true), ("nosuperuser", false), ("noadmin", false)])
            {
                options.administrator = Some(is);
            } else if !self.eat("login") {
                return Err(self.expected("PASSWORD, SUPERUSER or NOSUPERUSER"));
            }
        }
        Ok(options)
    }

    /// Unlike other syntax errors, it does not repeat the text that it is about.
    fn password_error(&self) -> Error {
        super::cursor::syntax_error("a password must be a string in single quotes", self.span())
    }

    pub(super) fn principal(&mut self) -> Result<Principal> {
        let kinds = [("user", PrincipalKind::User), ("group", PrincipalKind::Group), ("role", PrincipalKind::Role)];
        Ok(Principal { kind: self.choose(&kinds), name: self.name()? })
    }

    fn grant_or_revoke(&mut self) -> Result<Access> {
        let grants = self.advance().is("grant");
        let revokes_option = !grants && self.eat_any(&["grant option for", "admin option for"]);
        self.eat("role");
        let names = self.list(|parser| {
            let name = parser.any_name()?;
            parser.eat("privileges");
            if parser.at("(") {
                return Err(Error::unsupported("a privilege on columns")
                    .at(parser.span())
                    .with_hint("Grant it on a view."));
            }
            Ok(name)
        })?;
        let objects = self.after("on", Self::securables)?;
        self.expect(if grants { "to" } else { "from" })?;
        let principals = self.list(Self::principal)?;
        if !grants {
            // No grant depends on another.
            self.dependents();
        }
        let option = revokes_option || (grants && self.eat_any(&["with grant option", "with admin option"]));
        Ok(match objects {
            Some(objects) => {
                let privileges = Privileges { privileges: names, objects, principals, grant_option: option };
                if grants { Access::Grant(privileges) } else { Access::Revoke(privileges) }
            }
            None => {
                let memberships = Memberships { roles: names, principals, admin_option: option };
                if grants { Access::GrantRoles(memberships) } else { Access::RevokeRoles(memberships) }
            }
        })
    }

    fn securables(&mut self) -> Result<Vec<Securable>> {
        if self.eat_any(&["database", "schema", "all tables in schema"]) {
            return self.list(|parser| parser.name().map(Securable::Database));
        }
        self.eat_any(&["table", "view"]);
        self.list(|parser| parser.object_name().map(Securable::Table))
    }
}
