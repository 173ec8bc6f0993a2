//! Statements that change a table's rows.

use skep_common::Span;

use super::{Cte, Expr, FromClause, Hint, Ident, ObjectName, PartitionSpec, Query, Storage, Text};

/// One INSERT, or several that share a source.
#[derive(Clone, Debug)]
pub struct Insert {
    pub with: Vec<Cte>,
    /// The leading FROM. When there is one, the branches have none of their own.
    pub from: Option<FromClause>,
    pub branches: Vec<InsertBranch>,
}

/// `INSERT ... ON CONFLICT`.
#[derive(Clone, Debug)]
pub struct Upsert {
    /// It has one branch, which appends to `table`.
    pub insert: Insert,
    pub table: ObjectName,
    pub alias: Option<Ident>,
    pub key: ConflictKey,
    /// `None` is DO NOTHING.
    pub update: Option<ConflictUpdate>,
    /// Of the words ON CONFLICT.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ConflictKey {
    Any,
    Columns(Vec<Ident>),
    Constraint(Ident),
}

#[derive(Clone, Debug)]
pub struct ConflictUpdate {
    pub assignments: Vec<Assignment>,
    pub filter: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct InsertBranch {
    pub destination: Destination,
    pub query: Query,
}

#[derive(Clone, Debug)]
pub enum Destination {
    Table(TableDestination),
    Directory(DirectoryDestination),
}

#[derive(Clone, Debug)]
pub struct TableDestination {
    pub table: ObjectName,
    pub overwrite: bool,
    pub partition: Option<PartitionSpec>,
    pub if_not_exists: bool,
    pub columns: Vec<Ident>,
}

#[derive(Clone, Debug)]
pub struct DirectoryDestination {
    pub local: bool,
    pub path: Text,
    pub storage: Storage,
}

#[derive(Clone, Debug)]
pub struct Update {
    pub with: Vec<Cte>,
    pub table: ObjectName,
    pub alias: Option<Ident>,
    pub assignments: Vec<Assignment>,
    pub from: Option<FromClause>,
    pub filter: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Assignment {
    pub column: Ident,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub struct Delete {
    pub with: Vec<Cte>,
    pub table: ObjectName,
    pub alias: Option<Ident>,
    pub using: Option<FromClause>,
    pub filter: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Merge {
    pub with: Vec<Cte>,
    pub hints: Vec<Hint>,
    pub table: ObjectName,
    pub alias: Option<Ident>,
    pub source: FromClause,
    pub on: Expr,
    pub clauses: Vec<MergeClause>,
}

#[derive(Clone, Debug)]
pub struct MergeClause {
    pub condition: Option<Expr>,
    pub action: MergeAction,
    pub span: Span,
}

/// `Insert` and `SkipUnmatched` act on the source rows that match nothing, and the others on matches.
#[derive(Clone, Debug)]
pub enum MergeAction {
    Update(Vec<Assignment>),
    Delete,
    /// No values is DEFAULT VALUES.
    Insert {
        columns: Vec<Ident>,
        values: Vec<Expr>,
    },
    /// DO NOTHING.
    SkipMatched,
    SkipUnmatched,
}

#[derive(Clone, Debug)]
pub struct Load {
    pub local: bool,
    pub path: Text,
    pub overwrite: bool,
    pub table: ObjectName,
    pub partition: Option<PartitionSpec>,
    /// The classes of `INPUTFORMAT ... SERDE ...`.
    pub input_format_and_serde: Option<(Text, Text)>,
}

#[derive(Clone, Debug)]
pub struct Truncate {
    pub table: ObjectName,
    pub partition: Option<PartitionSpec>,
    pub columns: Vec<Ident>,
    pub force: bool,
    /// CASCADE: also the tables that have a foreign key to it.
    pub cascade: bool,
}

#[derive(Clone, Debug)]
pub struct Export {
    pub table: ObjectName,
    pub partition: Option<PartitionSpec>,
    pub path: Text,
}

#[derive(Clone, Debug)]
pub struct Import {
    pub external: bool,
    pub table: Option<ObjectName>,
    pub partition: Option<PartitionSpec>,
    pub path: Text,
    pub location: Option<Text>,
}

/// PostgreSQL's COPY, between the client and a table or query.
#[derive(Clone, Debug)]
pub struct Copy {
    pub direction: CopyDirection,
    /// The older spellings arrive in the newer form: `CSV HEADER` is `format csv, header`.
    pub options: Vec<CopyOption>,
}

#[derive(Clone, Debug)]
pub enum CopyDirection {
    In {
        table: ObjectName,
        columns: Vec<Ident>,
    },
    /// `COPY t TO STDOUT` arrives as a query of the table.
    Out(Box<Query>),
}

#[derive(Clone, Debug)]
pub struct CopyOption {
    pub name: Ident,
    /// None, one, or a list of columns.
    pub values: Vec<String>,
}
