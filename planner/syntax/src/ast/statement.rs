//! Every kind of statement. Those that only Hadoop could run are refused by the parser.

use std::collections::HashSet;

use skep_common::HiveType;

use super::{
    Access, AlterDatabase, AlterRelation, Analyze, Comment, Copy, CreateDatabase, CreateFunction, CreateIndex,
    CreateMacro, CreateMaterializedView, CreateTable, CreateView, Cursor, Delete, Discard, DropDatabase, DropRelation,
    Export, Expr, Ident, Import, Insert, JavaBody, Load, Lock, Maintenance, Merge, ObjectName, Query, Repair, Resource,
    Restore, Setting, Show, Text, TransactionCommand, Truncate, Undrop, Update, Upsert,
};

#[derive(Clone, Debug)]
pub enum Statement {
    Query(Box<Query>),
    Explain(Box<Explain>),
    Write(Box<Write>),
    Definition(Box<Definition>),
    /// One statement that stands for several, such as an ALTER TABLE with a list of actions.
    Steps(Vec<Statement>),
    Show(Box<Show>),
    Copy(Box<Copy>),
    Access(Box<Access>),
    Function(Box<Function>),
    Setting(Setting),
    Transaction(TransactionCommand),
    Lock(Lock),
    Cursor(Cursor),
    Resource(Resource),
    Dfs(super::Dfs),
    Use(Ident),
    Prepare {
        name: Ident,
        /// Those of its first parameters.
        types: Vec<HiveType>,
        statement: Box<Parsed>,
    },
    Execute {
        name: Ident,
        arguments: Vec<Expr>,
    },
    /// No name means ALL.
    Deallocate(Option<Ident>),
    /// KILL QUERY, with ids from `sys.queries`.
    Kill(Vec<String>),
    Worker(WorkerChange),
    Discard(Discard),
    /// SET CONSTRAINTS.
    SetConstraints,
    Unlisten,
}

/// ALTER SYSTEM ADD WORKER or DROP WORKER.
#[derive(Clone, Debug)]
pub struct WorkerChange {
    pub action: WorkerAction,
    /// IF NOT EXISTS, or IF EXISTS.
    pub if_needed: bool,
    pub address: Text,
}

#[derive(Clone, Copy, Debug)]
pub enum WorkerAction {
    Add,
    Drop,
}

/// A statement, and what parsing learned about it as a whole.
#[derive(Clone, Debug)]
pub struct Parsed {
    pub statement: Statement,
    /// The highest `$n`, or the number of `?`.
    pub parameter_count: usize,
    /// Whether a name is in double quotes, as a tool for PostgreSQL would write it.
    pub has_quoted_name: bool,
    /// The first parts of three-part names, which must name the database that the client connected to.
    pub catalog_names: Vec<Ident>,
    pub mentions: Mentions,
}

/// The names in a statement by which a query on the system catalog is known.
#[derive(Clone, Debug, Default)]
pub struct Mentions {
    /// The tables and views that it reads.
    pub sources: Vec<ObjectName>,
    pub functions: HashSet<String>,
    /// Whether it casts to a type such as `regclass`.
    pub has_system_type: bool,
    /// The first parts of the three-part names that may be Iceberg's, which `catalog_names` leaves out.
    pub catalogs_or_databases: Vec<Ident>,
}

#[derive(Clone, Debug)]
pub struct Explain {
    pub analyze: bool,
    pub formatted: bool,
    /// Hive's other options, such as `extended` and `dependency`.
    pub options: Vec<Ident>,
    pub statement: Statement,
}

/// A statement that changes rows.
#[derive(Clone, Debug)]
pub enum Write {
    Insert(Insert),
    Upsert(Box<Upsert>),
    Update(Box<Update>),
    Delete(Box<Delete>),
    Merge(Box<Merge>),
    Load(Load),
    Truncate(Truncate),
    Export(Export),
    Import(Import),
}

/// A statement that changes the catalog.
#[derive(Clone, Debug)]
pub enum Definition {
    CreateDatabase(CreateDatabase),
    AlterDatabase(AlterDatabase),
    DropDatabase(DropDatabase),
    CreateTable(Box<CreateTable>),
    CreateView(Box<CreateView>),
    CreateMaterializedView(Box<CreateMaterializedView>),
    Alter(Box<AlterRelation>),
    Drop(DropRelation),
    Undrop(Undrop),
    Restore(Box<Restore>),
    Repair(Repair),
    Analyze(Analyze),
    Maintenance(Maintenance),
    Comment(Comment),
    /// REFRESH MATERIALIZED VIEW.
    Refresh(ObjectName),
    CreateIndex(CreateIndex),
    DropIndex,
    CreateFunction(Box<CreateFunction>),
    DropFunction {
        name: ObjectName,
        if_exists: bool,
    },
}

/// A statement about functions or macros that changes nothing outside its session.
#[derive(Clone, Debug)]
pub enum Function {
    CreateMacro(CreateMacro),
    DropMacro { name: Ident, if_exists: bool },
    Create { name: Ident, body: JavaBody },
    Drop { name: Ident, if_exists: bool },
    Reload,
    Show { pattern: Option<String> },
    Describe { name: ObjectName, extended: bool },
}

impl From<Definition> for Statement {
    fn from(definition: Definition) -> Self {
        Self::Definition(Box::new(definition))
    }
}
