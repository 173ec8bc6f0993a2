//! The settings that `ALTER USER ... SET` gives a user's sessions.

use std::collections::BTreeMap;

use skep_catalog::DEFAULT_DATABASE;
use skep_common::{Error, Notice, Result, SqlState};
use skep_conf::{Clearance, ServerSettings};
use skep_syntax::ast::UserDefault;

use super::{Preferences, client};

/// They would not last beyond the first transaction, or are not the user's to choose.
const NOT_FOR_A_USER: [&str; 3] = ["session_authorization", "transaction_isolation", "transaction_read_only"];

impl Preferences {
    /// The name and the value to store, once the value is known to be one that a session can take.
    pub(crate) fn user_default<'a>(
        &mut self,
        change: &'a UserDefault,
        clearance: Clearance,
    ) -> Result<(Option<&'a str>, Option<String>)> {
        let (name, value) = match change {
            UserDefault::ResetAll => return Ok((None, None)),
            UserDefault::Reset(name) => return Ok((Some(name), None)),
            UserDefault::Keep(name) => (name, self.get(name, clearance)?),
            UserDefault::Set { name, value } => (name, value.clone()),
        };
        if ServerSettings::includes(name) || NOT_FOR_A_USER.contains(&name.as_str()) {
            return Err(Error::new(SqlState::INVALID_PARAMETER_VALUE, format!("{name} cannot be set for a user")));
        }
        if !name.contains('.') && !client::only_tunes_postgres(name) {
            self.require_known(name)?;
        }
        let (saved, initial) = (self.save(), self.initial.clone());
        let tried = self.set(name, &value);
        self.go_back_to(saved);
        self.initial = initial;
        tried.map(|()| (Some(name.as_str()), Some(value)))
    }

    /// A setting that no longer works must not lock its user out. A database that the client named comes before the path.
    pub(crate) fn apply_user_defaults(&mut self, settings: &BTreeMap<String, String>) {
        let has_chosen_database = self.database() != DEFAULT_DATABASE;
        let notices = std::mem::take(&mut self.notices);
        for (name, value) in settings.iter().filter(|(name, _)| !(has_chosen_database && *name == "search_path")) {
            if let Err(error) = self.set(name, value) {
                notices.push(Notice::warning(format!("the user's setting of {name} is ignored: {error}")));
            }
        }
        self.notices = notices;
    }
}
