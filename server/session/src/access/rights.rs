//! What one user may do, and what each statement needs.

use std::collections::BTreeSet;
use std::sync::Arc;

use skep_catalog::{Catalog, Table};
use skep_common::{Error, Result, SqlState};
use skep_syntax::ast::{
    Change, DatabaseChange, Definition, Destination, MergeAction, ObjectName, ResourceAction, Show, Statement, Write,
};

use super::accounts::{Accounts, Grant, Object, PUBLIC, Privilege};
use crate::Activity;

/// How far a session's name can be believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It connected when there were no users. Once there is one, its name counts for nothing.
    Unproven,
    /// It gave the user's password.
    Proven,
    /// It belongs to the warehouse's own process, or created the first user. It may do anything.
    Trusted,
}

pub struct Rights {
    user: String,
    is_administrator: bool,
    /// The user and the roles that count.
    principals: BTreeSet<String>,
    accounts: Arc<Accounts>,
    catalog: Catalog,
}

fn denied(message: String) -> Error {
    Error::new(SqlState::INSUFFICIENT_PRIVILEGE, format!("permission denied: {message}"))
}

impl Rights {
    pub(crate) fn of(
        accounts: Arc<Accounts>,
        user: &str,
        standing: Standing,
        chosen_roles: Option<&[String]>,
        catalog: Catalog,
    ) -> Self {
        let user = if standing == Standing::Unproven && accounts.has_users() { PUBLIC } else { user };
        let mut rights = Self::of_user(accounts, user, catalog);
        rights.is_administrator |= standing == Standing::Trusted;
        if let Some(chosen) = chosen_roles {
            let still_held = chosen.iter().filter(|role| rights.principals.contains(*role)).map(String::as_str);
            let mut principals = rights.accounts.with_roles(still_held.chain([PUBLIC]));
            principals.insert(user.to_owned());
            rights.principals = principals;
        }
        rights
    }

    pub fn of_user(accounts: Arc<Accounts>, user: &str, catalog: Catalog) -> Self {
        let is_administrator =
            !accounts.has_users() || accounts.principals.get(user).is_some_and(|user| user.is_administrator);
        Self {
            user: user.to_owned(),
            is_administrator,
            principals: accounts.with_roles([user, PUBLIC]),
            accounts,
            catalog,
        }
    }

    pub fn is_administrator(&self) -> bool {
        self.is_administrator
    }

    pub fn principals(&self) -> &BTreeSet<String> {
        &self.principals
    }

    fn is_granted(&self, privilege: Privilege, object: &Object) -> bool {
        let grant = |principal: &String| Grant { object: object.clone(), principal: principal.clone(), privilege };
        self.principals.iter().any(|principal| self.accounts.grants.contains(&grant(principal)))
    }

    /// Tables made before there were users belong to whatever name their maker gave, so only a known name owns anything.
    fn is_owner(&self, owner: &str) -> bool {
        self.is_administrator || self.principals.contains(owner) && self.accounts.principals.contains_key(owner)
    }

    pub fn owns_database(&self, name: &str) -> bool {
        self.is_administrator || self.catalog.database(name).is_some_and(|database| self.is_owner(&database.owner))
    }

    pub fn owns(&self, table: &Table) -> bool {
        table.session.is_some() || self.is_owner(&table.owner) || self.owns_database(&table.database)
    }

    pub fn has_on_database(&self, privilege: Privilege, name: &str) -> bool {
        self.owns_database(name) || self.is_granted(privilege, &Object::Database(name.to_owned()))
    }

    pub fn has(&self, privilege: Privilege, table: &Table) -> bool {
        self.owns(table)
            || self.is_granted(privilege, &Object::Table(table.id))
            || self.has_on_database(privilege, &table.database)
    }

    /// Whether the table shows in listings and in the system catalog.
    pub fn sees(&self, table: &Table) -> bool {
        Privilege::ALL.iter().any(|privilege| *privilege != Privilege::Create && self.has(*privilege, table))
    }

    /// Whether the session's statements may be read and stopped.
    pub fn controls(&self, session: &Activity) -> bool {
        self.acts_for(&session.user)
    }

    pub(crate) fn acts_for(&self, user: &str) -> bool {
        self.is_administrator || user == self.user
    }

    pub fn require(&self, privilege: Privilege, table: &Table) -> Result<()> {
        if self.has(privilege, table) {
            return Ok(());
        }
        let (user, name) = (&self.user, table.full_name());
        Err(denied(format!("{user} has no {privilege} privilege on {name}"))
            .with_hint(format!("Its owner or an administrator can run GRANT {privilege} ON TABLE {name} TO {user}.")))
    }

    /// `action` completes "only an administrator may".
    pub fn require_administrator(&self, action: &str) -> Result<()> {
        if self.is_administrator { Ok(()) } else { Err(denied(format!("only an administrator may {action}"))) }
    }

    pub(super) fn require_database_owner(&self, name: &str) -> Result<()> {
        match self.owns_database(name) || self.catalog.database(name).is_none() {
            true => Ok(()),
            false => Err(denied(format!("{} does not own the database {name}", self.user))),
        }
    }

    pub(super) fn require_owner(&self, table: &Table) -> Result<()> {
        if self.owns(table) { Ok(()) } else { Err(denied(format!("{} does not own {}", self.user, table.full_name()))) }
    }

    /// Checks what a statement changes or describes. The analyzer checks what it reads.
    pub(crate) fn authorize(&self, statement: &Statement, database: &str) -> Result<()> {
        let check = Check { rights: self, database };
        match statement {
            _ if self.is_administrator => Ok(()),
            Statement::Explain(explain) => self.authorize(&explain.statement, database),
            Statement::Write(write) => check.write(write),
            Statement::Definition(definition) => check.definition(definition),
            Statement::Show(show) => check.show(show),
            Statement::Resource(resource) => check.paths(resource.action != ResourceAction::List),
            _ => Ok(()),
        }
    }
}

/// The checks for a user who is no administrator. A missing object passes, for the statement to report.
struct Check<'a> {
    rights: &'a Rights,
    database: &'a str,
}

impl Check<'_> {
    fn on(&self, name: &ObjectName, check: impl Fn(&Table) -> Result<()>) -> Result<()> {
        let table = self.rights.catalog.table(name.database_or(self.database), &name.name.name)?;
        table.map_or(Ok(()), |table| check(&table).map_err(|error| error.at(name.span())))
    }

    fn needs(&self, privilege: Privilege, name: &ObjectName) -> Result<()> {
        self.on(name, |table| self.rights.require(privilege, table))
    }

    fn owner(&self, name: &ObjectName) -> Result<()> {
        self.on(name, |table| self.rights.require_owner(table))
    }

    fn visible(&self, name: &ObjectName) -> Result<()> {
        self.on(
            name,
            |table| if self.rights.sees(table) { Ok(()) } else { self.rights.require(Privilege::Select, table) },
        )
    }

    fn create(&self, name: &ObjectName) -> Result<()> {
        let database = name.database_or(self.database);
        if self.rights.has_on_database(Privilege::Create, database) || self.rights.catalog.database(database).is_none()
        {
            return Ok(());
        }
        Err(denied(format!("{} has no CREATE privilege on the database {database}", self.rights.user)).at(name.span()))
    }

    fn paths(&self, are_used: bool) -> Result<()> {
        if are_used { self.rights.require_administrator("use paths on the server") } else { Ok(()) }
    }

    /// Some properties name a file, such as `avro.schema.url`.
    fn properties(&self, properties: &[(String, String)]) -> Result<()> {
        self.paths(
            properties
                .iter()
                .any(|(key, _)| [".url", "path", "location"].iter().any(|end| key.to_lowercase().ends_with(end))),
        )
    }

    fn storage(&self, storage: &skep_syntax::ast::Storage) -> Result<()> {
        match &storage.row_format {
            Some(skep_syntax::ast::RowFormat::Serde { properties, .. }) => self.properties(properties),
            _ => Ok(()),
        }
    }

    fn write(&self, write: &Write) -> Result<()> {
        match write {
            Write::Insert(insert) => insert.branches.iter().try_for_each(|branch| match &branch.destination {
                Destination::Directory(_) => self.paths(true),
                Destination::Table(target) => {
                    self.needs(Privilege::Insert, &target.table)?;
                    if target.overwrite { self.needs(Privilege::Delete, &target.table) } else { Ok(()) }
                }
            }),
            Write::Update(update) => self.needs(Privilege::Update, &update.table),
            Write::Delete(delete) => self.needs(Privilege::Delete, &delete.table),
            Write::Truncate(truncate) => self.needs(Privilege::Delete, &truncate.table),
            Write::Merge(merge) => merge.clauses.iter().try_for_each(|clause| match clause.action {
                MergeAction::Update(_) => self.needs(Privilege::Update, &merge.table),
                MergeAction::Delete => self.needs(Privilege::Delete, &merge.table),
                MergeAction::Insert { .. } => self.needs(Privilege::Insert, &merge.table),
            }),
            Write::Load(_) | Write::Export(_) | Write::Import(_) => self.paths(true),
        }
    }

    fn definition(&self, definition: &Definition) -> Result<()> {
        match definition {
            Definition::CreateDatabase(_) => self.rights.require_administrator("create a database"),
            Definition::DropDatabase(drop) => self.rights.require_database_owner(&drop.name.name),
            Definition::AlterDatabase(alter) => match alter.change {
                DatabaseChange::Properties(_) => self.rights.require_database_owner(&alter.name.name),
                DatabaseChange::Owner(_) => self.rights.require_administrator("change an owner"),
                DatabaseChange::Location(_) | DatabaseChange::ManagedLocation(_) => self.paths(true),
            },
            Definition::CreateTable(create) => {
                // An external table would adopt whatever files lie in its default folder.
                self.paths(create.location.is_some() || create.external)?;
                self.properties(&create.properties).and(self.storage(&create.storage))?;
                create.like.iter().try_for_each(|model| self.visible(model))?;
                self.create(&create.name)
            }
            Definition::CreateView(create) if create.or_replace => {
                self.owner(&create.name).and(self.create(&create.name))
            }
            Definition::CreateView(create) => self.create(&create.name),
            Definition::CreateMaterializedView(create) => {
                self.paths(create.location.is_some())?;
                self.properties(&create.properties).and(self.storage(&create.storage)).and(self.create(&create.name))
            }
            Definition::Alter(alter) => self.owner(&alter.name).and(self.change(&alter.change)),
            Definition::Drop(drop) => self.owner(&drop.name),
            Definition::Repair(repair) => self.needs(Privilege::Insert, &repair.table),
            Definition::Analyze(analyze) => self.needs(Privilege::Insert, &analyze.table),
        }
    }

    fn change(&self, change: &Change) -> Result<()> {
        match change {
            Change::Rename(name) => self.create(name),
            Change::SetOwner(_) => self.rights.require_administrator("change an owner"),
            Change::SetLocation(_) | Change::SetSkewedLocations(_) => self.paths(true),
            Change::AddPartitions { partitions, .. } => {
                self.paths(partitions.iter().any(|(_, location)| location.is_some()))
            }
            Change::ExchangePartition { source, .. } => self.owner(source),
            Change::SetProperties(properties)
            | Change::SetSerdeProperties(properties)
            | Change::SetSerde { properties, .. } => self.properties(properties),
            _ => Ok(()),
        }
    }

    fn show(&self, show: &Show) -> Result<()> {
        match show {
            Show::Columns { table, .. } | Show::TableProperties { table, .. } | Show::CreateTable(table) => {
                self.visible(table)
            }
            // Partition values and column statistics are data.
            Show::Partitions(partitions) => self.needs(Privilege::Select, &partitions.table),
            Show::DescribeTable(describe) if !describe.column.is_empty() => {
                self.needs(Privilege::Select, &describe.table)
            }
            Show::DescribeTable(describe) => self.visible(&describe.table),
            _ => Ok(()),
        }
    }
}
