//! Settings as `pg_settings` shows them.

use skep_conf::{Declaration, ServerSettings};

use super::World;

pub struct Setting {
    pub name: String,
    pub value: String,
    /// Missing for one of PostgreSQL's settings, and for a variable.
    declaration: Option<&'static Declaration>,
}

impl World {
    pub(super) fn settings(&self) -> impl Iterator<Item = Setting> {
        let all = self.session.preferences.all(self.session.clearance);
        all.into_iter().map(|(name, value)| Setting { declaration: Declaration::find(&name), name, value })
    }
}

impl Setting {
    pub fn category(&self) -> &'static str {
        if self.declaration.is_some() { "Hive and skep" } else { "Client Connection Defaults" }
    }

    pub fn description(&self) -> String {
        self.declaration.map(Declaration::description).unwrap_or_default()
    }

    /// When it can be changed.
    pub fn context(&self) -> &'static str {
        if ServerSettings::includes(&self.name) { "postmaster" } else { "user" }
    }

    pub fn type_name(&self) -> &'static str {
        match self.value.as_str() {
            "on" | "off" | "true" | "false" => "bool",
            number if number.parse::<i64>().is_ok() => "integer",
            _ => "string",
        }
    }
}
