//! The privileges that each statement needs, besides those for what it reads.

use skep_catalog::{SearchPath, Table};
use skep_common::{Dialect, Result};
use skep_syntax::ast::{
    self, Change, CommentSubject, DatabaseChange, Definition, Destination, FileFormat, Function, FunctionBody,
    MergeAction, ObjectName, ResourceAction, RestoreSource, RowFormat, Show, Statement, TableLockMode, Undrop, Write,
};

use super::rights::denied;
use super::{Privilege, Rights};

impl Rights {
    /// Checks what a statement changes or describes. The analyzer checks what it reads.
    pub fn authorize(&self, statement: &Statement, search_path: &SearchPath) -> Result<()> {
        let check = Check { rights: self, search_path };
        match statement {
            _ if self.is_administrator() => Ok(()),
            Statement::Explain(explain) => self.authorize(&explain.statement, search_path),
            Statement::Write(write) => check.write(write),
            Statement::Definition(definition) => check.definition(definition),
            Statement::Show(show) => check.show(show),
            Statement::Lock(lock) => lock.tables.iter().try_for_each(|table| check.lock(table, lock.mode)),
            Statement::Worker(_) => self.require_administrator("add or drop a worker"),
            Statement::Dfs(_) => check.paths(true),
            Statement::Function(function) if matches!(**function, Function::Create { .. }) => check.java(),
            Statement::Resource(resource) => check.paths(resource.action != ResourceAction::List),
            _ => Ok(()),
        }
    }
}

/// The checks for a user who is no administrator. A missing object passes, for the statement to report.
struct Check<'a> {
    rights: &'a Rights,
    search_path: &'a SearchPath,
}

impl Check<'_> {
    fn on(&self, name: &ObjectName, check: impl Fn(&Table) -> Result<()>) -> Result<()> {
        let table = self.search_path.find(&self.rights.catalog, name.database_name(), &name.name.name)?;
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
        let Ok(database) = self.search_path.database_for(name.database_name()) else { return Ok(()) };
        self.create_in(database).map_err(|error| error.at(name.span()))
    }

    fn create_in(&self, database: &str) -> Result<()> {
        if self.rights.has_on_database(Privilege::Create, database) || self.rights.catalog.database(database)?.is_none()
        {
            return Ok(());
        }
        Err(denied(format!("{} has no CREATE privilege on the database {database}", self.rights.user())))
    }

    /// PostgreSQL's temporary tables belong to no schema of the user's choice, so CREATE on any will do.
    fn create_temporary(&self, name: &ObjectName) -> Result<()> {
        if name.database.is_some() || self.search_path.dialect == Dialect::Hive {
            return self.create(name);
        }
        let databases = self.rights.catalog.databases()?;
        if databases.iter().any(|database| self.rights.has_on_database(Privilege::Create, &database.name)) {
            return Ok(());
        }
        Err(denied(format!("{} has no CREATE privilege on any database", self.rights.user())).at(name.span()))
    }

    fn paths(&self, are_used: bool) -> Result<()> {
        if are_used { self.rights.require_administrator("use paths on the server") } else { Ok(()) }
    }

    fn java(&self) -> Result<()> {
        self.rights.require_administrator("create a Java function")
    }

    /// Some properties name a file, such as `avro.schema.url`, and two decide whose the table's files are.
    fn properties(&self, properties: &[(String, String)]) -> Result<()> {
        let reaches_files = |key: String| {
            ["external", "external.table.purge"].contains(&key.as_str())
                || !key.starts_with("mapping.") && [".url", "path", "location"].iter().any(|end| key.ends_with(end))
        };
        self.paths(properties.iter().map(|(key, _)| key.to_lowercase()).any(reaches_files))
    }

    /// The files of a SymlinkTextInputFormat hold the paths of others.
    fn input_format(&self, class: &str) -> Result<()> {
        self.paths(class.to_lowercase().contains("symlink"))
    }

    fn file_format(&self, format: &FileFormat) -> Result<()> {
        match format {
            FileFormat::Named(name) => self.input_format(&name.name),
            FileFormat::Classes { input, .. } => self.input_format(&input.value),
            FileFormat::Handler { .. } => Ok(()),
        }
    }

    fn storage(&self, storage: &ast::Storage) -> Result<()> {
        storage.file_format.iter().try_for_each(|format| self.file_format(format))?;
        match &storage.row_format {
            Some(RowFormat::Serde { properties, .. }) => self.properties(properties),
            _ => Ok(()),
        }
    }

    /// It writes what it has read, and reports on it.
    fn maintain(&self, name: &ObjectName) -> Result<()> {
        self.needs(Privilege::Insert, name).and(self.needs(Privilege::Select, name))
    }

    /// Nobody may hold up others for longer than their own statements could.
    fn lock(&self, name: &ObjectName, mode: TableLockMode) -> Result<()> {
        let to_rewrite = || self.needs(Privilege::Update, name).or_else(|_| self.needs(Privilege::Delete, name));
        match mode {
            TableLockMode::AccessShare => self.needs(Privilege::Select, name),
            TableLockMode::RowExclusive => to_rewrite().or_else(|_| self.needs(Privilege::Insert, name)),
            TableLockMode::ShareUpdateExclusive | TableLockMode::Share | TableLockMode::Exclusive => to_rewrite(),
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
            Write::Upsert(upsert) => {
                self.needs(Privilege::Insert, &upsert.table)?;
                upsert.update.iter().try_for_each(|_| self.needs(Privilege::Update, &upsert.table))
            }
            Write::Update(update) => self.needs(Privilege::Update, &update.table),
            Write::Delete(delete) => self.needs(Privilege::Delete, &delete.table),
            Write::Truncate(truncate) => self.needs(Privilege::Delete, &truncate.table),
            Write::Merge(merge) => merge.clauses.iter().try_for_each(|clause| match clause.action {
                MergeAction::Update(_) => self.needs(Privilege::Update, &merge.table),
                MergeAction::Delete => self.needs(Privilege::Delete, &merge.table),
                MergeAction::Insert { .. } => self.needs(Privilege::Insert, &merge.table),
                // Even a MERGE that changes nothing takes the lock.
                MergeAction::SkipMatched | MergeAction::SkipUnmatched => {
                    self.lock(&merge.table, TableLockMode::RowExclusive)
                }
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
                self.paths(create.location.is_some() || create.external || create.like_file.is_some())?;
                self.properties(&create.properties).and(self.storage(&create.storage))?;
                if let Some(model) = &create.like {
                    self.visible(model)?;
                    self.on(model, |model| self.input_format(&model.storage.format.input_format))?;
                }
                create.copied_columns.iter().try_for_each(|copied| self.visible(&copied.table))?;
                if create.temporary { self.create_temporary(&create.name) } else { self.create(&create.name) }
            }
            Definition::CreateView(create) if create.temporary => self.create_temporary(&create.name),
            // The statement checks who owns the view that it replaces.
            Definition::CreateView(create) => self.create(&create.name),
            Definition::CreateMaterializedView(create) => {
                self.paths(create.location.is_some())?;
                self.properties(&create.properties).and(self.storage(&create.storage)).and(self.create(&create.name))
            }
            Definition::Alter(alter) => self.owner(&alter.name).and(self.change(&alter.name, &alter.change)),
            Definition::Drop(drop) => drop.names.iter().try_for_each(|name| self.owner(name)),
            // The statement checks who owned what was dropped.
            Definition::Undrop(Undrop::Database(_)) => Ok(()),
            Definition::Undrop(Undrop::Relation(_, name)) => self.create(name),
            Definition::Undrop(Undrop::Partitions { table, .. }) => self.owner(table),
            Definition::Restore(restore) => {
                self.paths(matches!(restore.source, RestoreSource::Backup { .. })).and(self.owner(&restore.table))
            }
            Definition::Repair(repair) => self.maintain(&repair.table),
            Definition::Analyze(analyze) => self.maintain(&analyze.table),
            Definition::Maintenance(maintenance) => {
                maintenance.tables.iter().try_for_each(|named| self.maintain(&named.table))
            }
            Definition::Comment(comment) => match &comment.subject {
                CommentSubject::Database(name) => self.rights.require_database_owner(&name.name),
                CommentSubject::Relation(_, name) | CommentSubject::Column(name, _) => self.owner(name),
            },
            Definition::Refresh(name) => self.owner(name),
            Definition::CreateIndex(create) => self.owner(&create.table),
            Definition::DropIndex => Ok(()),
            // Both statements check who owns the function that is there.
            Definition::CreateFunction(create) if matches!(create.body, FunctionBody::Java(_)) => self.java(),
            Definition::CreateFunction(create) => self.create(&create.name),
            Definition::DropFunction { .. } => Ok(()),
        }
    }

    fn change(&self, table: &ObjectName, change: &Change) -> Result<()> {
        match change {
            Change::Rename(name) => self.create(name),
            Change::RenameInPlace(_) => {
                self.on(table, |table| if table.session.is_some() { Ok(()) } else { self.create_in(&table.database) })
            }
            Change::SetSchema(database) => self.create_in(&database.name).map_err(|error| error.at(database.span)),
            // A dump names the owner that a table has already.
            Change::SetOwner(new) => self.on(table, |table| {
                if table.owner == new.name.name { Ok(()) } else { self.rights.require_administrator("change an owner") }
            }),
            Change::SetLocation(_) | Change::SetSkewedLocations(_) => self.paths(true),
            Change::AddPartitions { partitions, .. } => {
                self.paths(partitions.iter().any(|(_, location)| location.is_some()))
            }
            Change::SetFileFormat(format) => self.file_format(format),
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
            Show::History(table) => self.needs(Privilege::Select, table),
            Show::DescribeTable(describe) if !describe.column.is_empty() || describe.partition.is_some() => {
                self.needs(Privilege::Select, &describe.table)
            }
            Show::DescribeTable(describe) => self.visible(&describe.table),
            _ => Ok(()),
        }
    }
}
