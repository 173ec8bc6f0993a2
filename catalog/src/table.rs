//! Databases, tables and views. Every name is held in lower case.

use std::fmt;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use skep_common::{Column, Dialect, Error, Format, HashVersion, Properties, Result, SqlState};

use crate::{Attached, Build, Layout};

/// Follows a table through renames, and is never given to another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TableId(pub i64);

/// The owner of temporary tables.
pub type SessionId = u64;

/// What no two tables share: a session, a database and a name.
pub(crate) type NameKey = (Option<SessionId>, String, String);

pub(crate) fn name_key(table: &Table) -> NameKey {
    (table.session, table.database.clone(), table.name.clone())
}

/// A folder: relative if it is inside the warehouse, else an absolute path or a URL.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Location(pub String);

impl Location {
    /// Whether it is spelled as `folder`, or as something under it.
    pub fn is_within(&self, folder: &Location) -> bool {
        self.0.strip_prefix(&folder.0).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    pub fn join(&self, name: &str) -> Location {
        Location(if self.0.is_empty() { name.to_owned() } else { format!("{}/{name}", self.0.trim_end_matches('/')) })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Database {
    pub name: String,
    pub comment: Option<String>,
    pub owner: String,
    pub location: Location,
    /// Where managed tables go, if not in `location`.
    pub managed_location: Option<Location>,
    pub properties: Properties,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TableName {
    pub database: String,
    pub name: String,
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.database, self.name)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub id: TableId,
    pub database: String,
    pub name: String,
    pub kind: TableKind,
    /// Set on a temporary table, which only that session sees.
    pub session: Option<SessionId>,
    pub owner: String,
    /// Seconds since the epoch.
    pub created: u64,
    pub comment: Option<String>,
    /// Empty for a view.
    pub location: Location,
    /// How new files are written. Each partition keeps its own.
    pub storage: Arc<Storage>,
    pub partition_columns: Vec<Column>,
    pub constraints: Vec<Constraint>,
    pub properties: Properties,
    /// Set on a table that another program's catalog keeps.
    #[serde(skip)]
    pub attached: Option<Attached>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TableKind {
    #[default]
    Managed,
    External,
    View(View),
    /// Read as a managed table. Its query runs only on REBUILD.
    MaterializedView {
        view: View,
        rewrite_enabled: bool,
        /// Missing in the records of skep 0.1.
        #[serde(default)]
        build: Option<Arc<Build>>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct View {
    /// The query in its dialect's quoting, with each `*` spelled out.
    pub text: String,
    #[serde(default)]
    pub dialect: Dialect,
    /// The database in which its unqualified names are looked up.
    pub database: String,
    /// The tables and views that the query names, each of which it depends on.
    pub reads: Vec<TableName>,
}

/// What the files of a table or partition hold, and how.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Storage {
    /// The data columns. Files do not hold partition columns.
    pub columns: Vec<Column>,
    pub format: Format,
    pub layout: Layout,
}

impl Storage {
    pub fn column_index(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Constraint {
    pub name: String,
    pub kind: ConstraintKind,
    /// Empty for a CHECK on the whole table.
    pub columns: Vec<String>,
    /// Whether writes obey it. Keys never are enforced.
    pub enabled: bool,
    /// Whether the optimizer may assume it.
    pub rely: bool,
    /// That of its expression.
    #[serde(default)]
    pub dialect: Dialect,
}

/// Expressions are held as text, in their dialect's quoting.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ConstraintKind {
    NotNull,
    Default(String),
    Check(String),
    PrimaryKey,
    Unique,
    ForeignKey { parent: TableName, columns: Vec<String> },
}

impl Table {
    pub const BUCKETING_VERSION: &str = "bucketing_version";
    /// The metastore that `skep import` brought the table from.
    pub const IMPORTED_FROM: &str = "skep.imported.from";
    pub const READ_ONLY: &str = "skep.read.only";
    /// The names of the columns that DROP COLUMN removed, and that old files still hold.
    pub const DROPPED_COLUMNS: &str = "skep.dropped.columns";
    /// What each commit does to a temporary table: `drop` or `delete rows`.
    pub const ON_COMMIT: &str = "skep.on.commit";
    /// Which writes of one of Hive's transactional tables are committed: Hive's text, or `all`.
    pub const VALID_WRITE_IDS: &str = "hive.txn.valid.writeids";
    /// The same for transactions, which decide whether a compaction has finished.
    pub const VALID_TRANSACTIONS: &str = "hive.txn.valid.txns";
    pub const TABLE_TYPE: &str = "table_type";
    /// An Iceberg table's current metadata file.
    pub const METADATA_LOCATION: &str = "metadata_location";
    pub const ICEBERG_CATALOG: &str = "iceberg.catalog";
    /// The value of that for a table that is in no catalog.
    pub const BY_LOCATION: &str = "location_based_table";

    /// The data columns.
    pub fn columns(&self) -> &[Column] {
        &self.storage.columns
    }

    /// The data columns, then the partition columns.
    pub fn all_columns(&self) -> impl Iterator<Item = &Column> + Clone {
        self.columns().iter().chain(&self.partition_columns)
    }

    pub fn layout(&self) -> &Layout {
        &self.storage.layout
    }

    pub fn full_name(&self) -> TableName {
        TableName { database: self.database.clone(), name: self.name.clone() }
    }

    /// False for a definition that only says how to read or write the files that a statement names.
    pub fn is_in_catalog(&self) -> bool {
        self.id != TableId::default()
    }

    pub fn is_partitioned(&self) -> bool {
        !self.partition_columns.is_empty()
    }

    /// The query of a plain view, which has no files.
    pub fn as_view(&self) -> Option<&View> {
        match &self.kind {
            TableKind::View(view) => Some(view),
            _ => None,
        }
    }

    /// The query of a view of either kind.
    pub fn query(&self) -> Option<&View> {
        match &self.kind {
            TableKind::View(view) | TableKind::MaterializedView { view, .. } => Some(view),
            TableKind::Managed | TableKind::External => None,
        }
    }

    pub fn is_materialized_view(&self) -> bool {
        matches!(self.kind, TableKind::MaterializedView { .. })
    }

    /// The record of how a materialized view was last filled.
    pub fn build(&self) -> Option<&Build> {
        match &self.kind {
            TableKind::MaterializedView { build, .. } => build.as_deref(),
            _ => None,
        }
    }

    /// The hash that buckets and samples this table.
    pub fn hash_version(&self) -> HashVersion {
        match self.properties.get(Self::BUCKETING_VERSION).map(|version| version.trim()) {
            Some("2") => HashVersion::V2,
            _ => HashVersion::V1,
        }
    }

    pub fn has_flag(&self, property: &str) -> bool {
        self.properties.get(property).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// Whether its folders hold Hive's bases and deltas. One of skep's own tables may be called transactional too.
    pub fn is_hive_transactional(&self) -> bool {
        self.has_flag("transactional")
            && (self.kind == TableKind::External
                || self.attached.is_some()
                || self.properties.contains_key(Self::VALID_WRITE_IDS))
    }

    /// A plain table that an earlier release stored may have a `table_type`, but has no metadata.
    pub fn is_iceberg(&self) -> bool {
        let has_metadata = self.properties.contains_key(Self::METADATA_LOCATION) || self.is_found_by_location();
        self.properties.get(Self::TABLE_TYPE).is_some_and(|kind| kind.eq_ignore_ascii_case("iceberg"))
            && (has_metadata || self.attached.is_some())
    }

    /// Whether an Iceberg table's folder, and no catalog, says which metadata is the current one.
    pub fn is_found_by_location(&self) -> bool {
        self.properties.get(Self::ICEBERG_CATALOG).is_some_and(|catalog| catalog == Self::BY_LOCATION)
    }

    /// Whether the catalog keeps this property of an Iceberg table. Its metadata keeps the others.
    pub fn is_own_property(key: &str) -> bool {
        let of_drops = ["external.table.purge", "auto.purge", "skip.trash"];
        key.starts_with("skep.")
            || of_drops.contains(&key)
            || [Self::TABLE_TYPE, Self::METADATA_LOCATION, Self::ICEBERG_CATALOG].contains(&key)
    }

    /// Fails for a table of an attached catalog that is listed, but that skep cannot read.
    pub fn check_readable(&self) -> Result<()> {
        let Some(Attached { catalog, unreadable: Some(reason), .. }) = &self.attached else { return Ok(()) };
        Err(reason.clone().with_detail(format!("So skep cannot use table {} of {catalog}.", self.full_name())))
    }

    /// An imported table is, until its owner says otherwise. One of Hive's transactional tables always is.
    pub fn is_read_only(&self) -> bool {
        if let Some(attached) = &self.attached {
            return self.is_hive_transactional() || attached.check_writable(self).is_err();
        }
        match self.properties.get(Self::READ_ONLY) {
            _ if self.is_hive_transactional() => true,
            Some(value) => !value.eq_ignore_ascii_case("false"),
            None => self.properties.contains_key(Self::IMPORTED_FROM),
        }
    }

    /// Fails unless statements may add, change and delete its files.
    pub fn check_writable(&self) -> Result<()> {
        if self.is_hive_transactional() {
            return Err(Error::unsupported(format_args!(
                "changing the files of Hive's transactional table \"{}\"",
                self.name
            ))
            .with_hint(format!("Change a copy: CREATE TABLE ... AS SELECT * FROM {}.", self.full_name())));
        }
        if self.storage.format.has_manifests() {
            return Err(Error::unsupported(format_args!(
                "writing to table \"{}\", whose files are manifests,",
                self.name
            ))
            .with_hint("Change the manifests, or the files that they name."));
        }
        if let Some(attached) = &self.attached {
            return attached.check_writable(self);
        }
        if !self.is_read_only() {
            return Ok(());
        }
        let error = Error::new(SqlState::READ_ONLY_SQL_TRANSACTION, format!("table \"{}\" is read-only", self.name));
        let error = match self.properties.get(Self::IMPORTED_FROM) {
            Some(source) => error.with_detail(format!("Its files belong to the metastore at {source}.")),
            None if self.is_iceberg() && !self.is_found_by_location() => error.with_detail(
                "It was opened at a metadata file. The catalog that has that file would not see skep's commits.",
            ),
            None => error,
        };
        Err(error.with_hint(format!(
            "Its owner can allow writes: ALTER TABLE {} SET TBLPROPERTIES ('{}'='false').",
            self.full_name(),
            Self::READ_ONLY
        )))
    }

    pub fn dropped_columns(&self) -> Vec<String> {
        let names = self.properties.get(Self::DROPPED_COLUMNS).into_iter().flat_map(|names| names.split(','));
        names.filter(|name| !name.is_empty()).map(crate::unescape_path_name).collect()
    }

    /// Whether the files that it loses are deleted at once. Hive 4 has a second name for the property.
    pub fn purges(&self) -> bool {
        self.has_flag("auto.purge") || self.has_flag("skip.trash")
    }

    /// Whether DROP and TRUNCATE may delete its files.
    pub fn owns_files(&self) -> bool {
        match self.kind {
            _ if self.is_read_only() => false,
            TableKind::Managed | TableKind::MaterializedView { .. } => true,
            TableKind::External => self.has_flag("external.table.purge"),
            TableKind::View(_) => false,
        }
    }
}

impl TableKind {
    /// Hive's name for it.
    pub fn label(&self) -> &'static str {
        match self {
            Self::Managed => "MANAGED_TABLE",
            Self::External => "EXTERNAL_TABLE",
            Self::View(_) => "VIRTUAL_VIEW",
            Self::MaterializedView { .. } => "MATERIALIZED_VIEW",
        }
    }
}

pub fn seconds_since_epoch() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_secs())
}
