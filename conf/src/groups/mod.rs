//! The settings, grouped by the part of skep that reads them.

mod cluster;
mod language;
mod planner;
mod server;
mod session;
mod storage;

pub use cluster::*;
pub use language::*;
pub use planner::*;
pub use server::*;
pub use session::*;
pub use storage::*;

use crate::Declaration;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub session: SessionSettings,
    pub language: LanguageSettings,
    pub storage: StorageSettings,
    pub planner: PlannerSettings,
    pub cluster: ClusterSettings,
    pub server: ServerSettings,
}

impl Settings {
    /// Each group under its heading in the manual.
    pub(crate) const GROUPS: &[(&str, &[Declaration])] = &[
        ("Sessions", SessionSettings::DECLARATIONS),
        ("Language", LanguageSettings::DECLARATIONS),
        ("Storage", StorageSettings::DECLARATIONS),
        ("Joins, GROUP BY and memory", PlannerSettings::DECLARATIONS),
        ("A cluster", ClusterSettings::DECLARATIONS),
        ("The server, at its start", ServerSettings::DECLARATIONS),
    ];

    /// The names and values that make these settings out of the defaults.
    pub fn changes(&self) -> Vec<(String, String)> {
        let defaults = Self::default();
        let changed = Declaration::all().filter(|setting| setting.value_in(self) != setting.value_in(&defaults));
        changed.map(|setting| (setting.name.to_owned(), setting.value_in(self))).collect()
    }
}
