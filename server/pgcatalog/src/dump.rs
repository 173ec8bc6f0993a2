//! What is special about a session of `pg_dump`: all that it reads, a real PostgreSQL will run.

use skep_common::Notice;
use skep_conf::Clearance;
use skep_session::{Preferences, Session};

pub fn is_dump(preferences: &Preferences) -> bool {
    preferences.get("application_name", Clearance::Session).is_ok_and(|name| name == "pg_dump")
}

/// Says that a dump may be partial. Whether it is would tell of tables that the user may not know of.
pub fn warning_at_login(session: &Session) -> Option<Notice> {
    (is_dump(session.preferences()) && !session.rights().is_administrator()).then(|| {
        Notice::warning("this dump leaves out any table, view or grant that its user may not know of")
            .with_hint("An administrator sees them all.")
    })
}
