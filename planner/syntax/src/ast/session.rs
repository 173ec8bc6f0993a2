//! Statements about the session: settings, transactions, cursors and resources.

use super::{Ident, ObjectName, Query};

#[derive(Clone, Debug)]
pub enum Setting {
    /// `SET`, or `SET -v` for all.
    List {
        all: bool,
    },
    /// Hive's `SET name`.
    Print(String),
    /// PostgreSQL's `SHOW name`. `TIME ZONE` is `timezone`, and `TRANSACTION ISOLATION LEVEL` is `transaction_isolation`.
    Show(Ident),
    /// `SHOW CONF 'name'`.
    Describe(String),
    Assign(SettingValue),
    /// No names is Hive's bare `RESET`. PostgreSQL's `RESET ALL` gives the name `all`.
    Reset(Vec<String>),
}

/// Whose syntax the value has depends on the name, so it is given both ways.
#[derive(Clone, Debug)]
pub struct SettingValue {
    /// As written, with any prefix such as `hivevar:`. `SET TIME ZONE` gives `timezone`.
    pub name: String,
    /// Everything after the `=`, trimmed, as Hive takes it.
    pub raw: String,
    /// The items of the value as PostgreSQL reads them, if it can. DEFAULT gives an empty list.
    pub items: Option<Vec<String>>,
    /// SET LOCAL.
    pub local: bool,
}

#[derive(Clone, Debug)]
pub enum TransactionCommand {
    Begin(TransactionModes),
    Commit,
    Rollback,
    Savepoint(Ident),
    Release(Ident),
    RollbackTo(Ident),
    /// SET TRANSACTION.
    SetModes(TransactionModes),
    /// SET SESSION CHARACTERISTICS AS TRANSACTION.
    SetDefaultModes(TransactionModes),
    SetAutocommit(bool),
}

#[derive(Clone, Debug, Default)]
pub struct TransactionModes {
    /// In lower case, such as `read committed`.
    pub isolation: Option<String>,
    pub read_only: Option<bool>,
}

#[derive(Clone, Debug)]
pub struct Lock {
    pub tables: Vec<ObjectName>,
    pub mode: TableLockMode,
    pub nowait: bool,
}

/// PostgreSQL's names for the modes that differ in skep. Its other three, and Hive's two, come to these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableLockMode {
    AccessShare,
    RowExclusive,
    ShareUpdateExclusive,
    Share,
    Exclusive,
}

#[derive(Clone, Debug)]
pub enum Cursor {
    Declare {
        name: Ident,
        hold: bool,
        query: Box<Query>,
    },
    /// No count means ALL. MOVE is a fetch that discards its rows.
    Fetch {
        name: Ident,
        count: Option<u64>,
        discard: bool,
    },
    /// No name means ALL.
    Close(Option<Ident>),
}

/// `ADD FILE` and its kin.
#[derive(Clone, Debug)]
pub struct Resource {
    pub action: ResourceAction,
    pub kind: ResourceKind,
    pub paths: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceAction {
    Add,
    List,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceKind {
    File,
    Jar,
    Archive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Discard {
    All,
    Temporary,
    Plans,
    Sequences,
}
