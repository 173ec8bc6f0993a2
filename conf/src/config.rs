//! What SET and RESET act on: the settings and variables of one connection.

use std::collections::BTreeMap;
use std::sync::Arc;

use skep_common::{Notice, Result, nearest_name};

use crate::{Declaration, Settings};

/// A connection starts from a clone of the server's `Config`.
#[derive(Clone, Debug, Default)]
pub struct Config {
    settings: Arc<Settings>,
    /// Every name that was set, with its value as written. Those that skep does not use live only here.
    assigned: BTreeMap<String, String>,
    variables: BTreeMap<String, String>,
}

/// What a name means once its namespace is taken off.
enum Name<'a> {
    Variable(&'a str),
    Declared(&'static Declaration),
    Unused(&'a str),
}

impl<'a> Name<'a> {
    fn of(name: &'a str) -> Self {
        if let Some(variable) = name.strip_prefix("hivevar:") {
            return Self::Variable(variable);
        }
        let name = name.strip_prefix("hiveconf:").unwrap_or(name);
        Declaration::find(name).map_or(Self::Unused(name), Self::Declared)
    }
}

impl Config {
    pub fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }

    /// Sets `name`, `hiveconf:name` or `hivevar:name`. A name that skep does not use is remembered, with a notice.
    pub fn set(&mut self, name: &str, value: &str) -> Result<Option<Notice>> {
        match Name::of(name) {
            Name::Variable(name) => {
                self.variables.insert(name.into(), value.into());
                Ok(None)
            }
            Name::Declared(setting) => {
                setting.assign(Arc::make_mut(&mut self.settings), value)?;
                self.assigned.insert(setting.name.into(), value.into());
                Ok(None)
            }
            Name::Unused(name) => {
                self.assigned.insert(name.into(), value.into());
                Ok(Some(no_effect(name)))
            }
        }
    }

    /// The value of `name`, `hiveconf:name` or `hivevar:name`.
    pub fn get(&self, name: &str) -> Option<String> {
        match Name::of(name) {
            Name::Variable(name) => self.variables.get(name).cloned(),
            Name::Declared(setting) => Some(self.value_of(setting)),
            Name::Unused(name) => self.assigned.get(name).cloned(),
        }
    }

    /// Gives one name the value that it has in `defaults`.
    pub fn reset(&mut self, name: &str, defaults: &Config) -> Result<()> {
        let (values, default_values, name) = match Name::of(name) {
            Name::Variable(name) => (&mut self.variables, &defaults.variables, name),
            Name::Unused(name) => (&mut self.assigned, &defaults.assigned, name),
            Name::Declared(setting) => {
                setting.assign(Arc::make_mut(&mut self.settings), &defaults.value_of(setting))?;
                (&mut self.assigned, &defaults.assigned, setting.name)
            }
        };
        match default_values.get(name) {
            Some(value) => values.insert(name.into(), value.clone()),
            None => values.remove(name),
        };
        Ok(())
    }

    /// Hive's bare RESET, which keeps the variables.
    pub fn reset_settings(&mut self, defaults: &Config) {
        self.settings = Arc::clone(&defaults.settings);
        self.assigned = defaults.assigned.clone();
    }

    /// What a bare SET lists: all that was set, by name.
    pub fn assigned(&self) -> BTreeMap<String, String> {
        let variables = self.variables.iter().map(|(name, value)| (format!("hivevar:{name}"), value.clone()));
        self.assigned.clone().into_iter().chain(variables).collect()
    }

    /// What `SET -v` lists: the defaults too.
    pub fn everything(&self) -> BTreeMap<String, String> {
        let declared = Declaration::all().map(|setting| (setting.name.into(), self.value_of(setting)));
        declared.chain(self.assigned()).collect()
    }

    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        self.variables.get(name).cloned()
    }

    fn value_of(&self, setting: &Declaration) -> String {
        self.assigned.get(setting.name).cloned().unwrap_or_else(|| setting.value_in(&self.settings))
    }
}

fn no_effect(name: &str) -> Notice {
    let near_miss = nearest_name(name, Declaration::all().map(|setting| setting.name));
    Notice::new(format!("{name} has no effect in skep"))
        .with_optional_hint(near_miss.map(|near| format!("The closest setting is {near}.")))
}
