//! All that the code for one statement may use.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use skep_analyzer::{Analyzer, Authority, Certainty, Macros, SessionCode};
use skep_catalog::{Catalog, Location, SearchPath, Table};
use skep_common::{Dialect, Error, Notice, Result, SqlState};
use skep_conf::Settings;
use skep_formats::StorageContext;
use skep_functions::{FunctionContext, Typed};
use skep_operators::Resources;
use skep_syntax::Quoting;
use skep_syntax::ast::{ObjectName, Side};
use skep_tables::{Author, History, LockKey, LockMode, Paths, Reach, ReadView, Snapshotter, UnitOfWork, Warehouse};

use crate::access::Reads;
use crate::history::ActiveStatement;
use crate::{Accounts, Engine, Rights, system_table};

/// What a statement is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// It reads nothing and calls nothing, as `SELECT 1` and most INSERTs do.
    Constants,
    /// Tables, and perhaps the system catalog too.
    Tables,
    /// A query on nothing but the system catalog. Tools send these in every session, so they always have PostgreSQL's
    /// meaning, and their results its forms.
    SystemCatalog,
}

pub struct StatementContext {
    pub engine: Arc<Engine>,
    /// `None` while a statement is only being described.
    pub statement: Option<Arc<ActiveStatement>>,
    /// As the transaction sees it, with the session's temporary tables.
    pub catalog: Catalog,
    pub search_path: SearchPath,
    /// The session's. A statement adds its locks and changes, and never commits.
    pub work: Arc<UnitOfWork>,
    /// The settings, time zone, user, current database and notices.
    pub functions: FunctionContext,
    pub storage: Arc<StorageContext>,
    pub rights: Rights,
    pub reads: Reads,
    pub macros: Arc<Macros>,
    pub code: Arc<SessionCode>,
    /// What the session has set, if there is Java, whose classes may ask for it.
    pub java_settings: Vec<(String, String)>,
    /// The added files, if the session may use TRANSFORM.
    pub script_files: Option<Vec<PathBuf>>,
    /// `None` is a parameter whose type is still to be inferred.
    pub parameters: Vec<Option<Typed>>,
    pub quoting: Quoting,
    pub certainty: Certainty,
    pub subject: Subject,
}

impl StatementContext {
    pub fn warehouse(&self) -> &Warehouse {
        &self.engine.warehouse
    }

    pub fn paths(&self) -> &Paths {
        &self.engine.warehouse.paths
    }

    /// A path from the statement, as [`Paths::locate`] takes it.
    pub fn whole_path(&self, text: &str, side: Side) -> Result<String> {
        let storage = &self.settings().storage;
        let path = match side {
            Side::Local if !text.contains(":/") => text.into(),
            _ => self.paths().map.qualify(text, storage.default_file_system.as_deref(), self.user())?,
        };
        let is_relative = !path.is_empty() && !path.starts_with('/') && !path.contains(":/");
        Ok(match &storage.working_folder {
            Some(folder) if is_relative => format!("{folder}/{path}"),
            _ => path.into_owned(),
        })
    }

    pub fn places_of(&self, locations: &[Location]) -> Vec<String> {
        locations.iter().map(|location| self.place_of(location)).collect()
    }

    pub fn view(&self) -> &ReadView {
        self.work.view()
    }

    pub fn history(&self) -> History<'_> {
        let reach = if self.rights.is_administrator() { Reach::LeftFolders } else { Reach::OwnFiles };
        History { warehouse: &self.engine.warehouse, reach }
    }

    /// As they are now, with the transaction's own changes.
    pub fn accounts(&self) -> Arc<Accounts> {
        self.engine.accounts_seen_by(self.view())
    }

    /// Adds a change of the users, roles or grants to the unit of work. A statement makes at most one.
    pub async fn change_accounts(&self, change: impl FnOnce(&mut Accounts) -> Result<()>) -> Result<()> {
        self.work.lock([(LockKey::Accounts, LockMode::Exclusive)]).await?;
        let old = self.accounts();
        // The statement was let in because there were none.
        if old.has_users() && !self.rights.accounts().has_users() {
            let message = "the first user was created while the statement waited";
            return Err(Error::new(SqlState::SERIALIZATION_FAILURE, message).with_hint("Connect as a user."));
        }
        let mut accounts = Accounts::clone(&old);
        change(&mut accounts)?;
        if accounts != *old {
            self.work.changes().change(accounts.record()?);
        }
        Ok(())
    }

    /// What the history of a table says of this statement.
    pub fn author(&self, operation: &'static str) -> Author {
        Author {
            user: self.user().to_owned(),
            operation,
            statement: self.statement.as_ref().map(|statement| statement.record.text.clone()).unwrap_or_default(),
            keeps_for: self.keeps_for(),
        }
    }

    /// For how long what the statement removes is kept.
    pub fn keeps_for(&self) -> Duration {
        Duration::from_secs_f64(self.settings().storage.trash_minutes * 60.0)
    }

    pub fn snapshotter(&self) -> Snapshotter<'_> {
        Snapshotter::new(self.view(), &self.storage)
    }

    pub fn resources(&self) -> &Resources {
        &self.engine.resources
    }

    pub fn settings(&self) -> &Settings {
        &self.functions.settings
    }

    pub fn dialect(&self) -> Dialect {
        self.settings().language.dialect()
    }

    pub fn user(&self) -> &str {
        &self.functions.user
    }

    /// The current database. It is empty if the search path is.
    pub fn database(&self) -> &str {
        &self.functions.database
    }

    pub fn find_table(&self, name: &ObjectName) -> Result<Option<Arc<Table>>> {
        self.search_path.find(&self.catalog, name.database_name(), &name.name.name)
    }

    pub fn require_table(&self, name: &ObjectName) -> Result<Arc<Table>> {
        self.search_path
            .require(&self.catalog, name.database_name(), &name.name.name, |table| self.rights.sees(table))
            .map_err(|error| error.at(name.span()))
    }

    pub fn notify(&self, notice: Notice) {
        self.functions.notices.push(notice);
    }

    /// An analyzer that refuses to read what the user may not.
    pub fn analyzer(&self) -> Analyzer<'_> {
        Analyzer::new(&self.catalog, &self.functions)
            .with_search_path(self.search_path.clone())
            .with_macros(&self.macros)
            .with_code(&self.code, &self.java_settings)
            .with_scripts(self.script_files.as_deref())
            .with_parameters(&self.parameters)
            .with_quoting(self.quoting)
            .with_certainty(self.certainty)
            .with_system_tables(|database, name| system_table::find(self, database, name))
            .with_authority(self)
    }
}
