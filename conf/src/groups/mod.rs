//! The settings, grouped by the part of skep that reads them.

mod language;
mod planner;
mod server;
mod session;
mod storage;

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
    pub server: ServerSettings,
}

impl Settings {
    /// Each group under its heading in the manual.
    pub(crate) const GROUPS: &[(&str, &[Declaration])] = &[
        ("Sessions", SessionSettings::DECLARATIONS),
        ("Language", LanguageSettings::DECLARATIONS),
        ("Storage", StorageSettings::DECLARATIONS),
        ("Joins, GROUP BY and memory", PlannerSettings::DECLARATIONS),
        ("The server, at its start", ServerSettings::DECLARATIONS),
    ];
}
