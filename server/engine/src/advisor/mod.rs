//! Proposes, from the history, the buckets, sort orders and materialized views that would save the most time.
//!
//! A statement only leaves a note of what it could have used. All the rest is done when someone asks, from the
//! statements that this user may see, and with the tables and rights as they are then.

mod layouts;
mod sample;
mod shape;
mod sizes;
pub(crate) mod table;
mod view_sql;
mod views;

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use skep_catalog::{Table, TableId, TableName};
use skep_conf::Settings;
use skep_explain::Profile;

pub(crate) use shape::Shape;
pub use shape::note_wanted_views;

use crate::{Engine, Privilege, Record, Rights, State};

/// Nothing is proposed for a query that ran only once.
const LEAST_RUNS: usize = 2;

/// Of each kind, only so many of the costliest candidates are looked into, since that reads samples of their tables.
const MOST_CANDIDATES: usize = 64;

#[derive(Clone, Debug)]
pub struct Proposal {
    /// `buckets`, `sort order` or `materialized view`.
    pub kind: &'static str,
    pub tables: Vec<TableName>,
    /// The ids of the statements that it would have served, newest first.
    pub statements: Vec<u64>,
    /// About how much sooner they would have ended, in all.
    pub saves: Duration,
    pub reason: String,
    pub sql: Vec<String>,
}

/// A statement that ran a plan to its end.
struct Run {
    record: Arc<Record>,
    profile: Arc<Profile>,
}

/// The user who asks.
struct Reader<'a> {
    engine: &'a Engine,
    rights: &'a Rights,
    settings: &'a Settings,
}

impl Engine {
    /// The one that would save most comes first. This reads files, so it blocks.
    pub fn proposals(&self, rights: &Rights, settings: &Settings) -> Vec<Proposal> {
        let is_telling =
            |record: &Arc<Record>| record.summary().state == State::Finished && !record.reads_hidden_table();
        let records = self.statements(rights).into_iter().filter(is_telling);
        let runs = records.filter_map(|record| Some(Run { profile: record.profile()?, record })).collect_vec();
        let reader = Reader { engine: self, rights, settings };
        let all = views::propose(&reader, &runs).into_iter().chain(layouts::propose(&reader, &runs));
        all.sorted_by_key(|proposal| Reverse(proposal.saves)).collect()
    }
}

impl Reader<'_> {
    /// As it is now, unless it is gone or temporary, or the reader may not select from it.
    fn table(&self, id: TableId) -> Option<Arc<Table>> {
        let table = self.engine.catalog().table_by_id(id).ok()??;
        // Between backticks such a name would be taken for a variable.
        let names = [&table.database, &table.name].into_iter().chain(table.all_columns().map(|column| &column.name));
        let can_be_written = !names.into_iter().any(|name| name.contains("${"));
        (table.session.is_none() && can_be_written && self.rights.has(Privilege::Select, &table)).then_some(table)
    }

    fn is_worth(&self, statements: &[u64], saves: Duration) -> bool {
        statements.len() >= LEAST_RUNS && saves >= Duration::from_millis(self.settings.session.advice_least_ms)
    }
}

/// Each once, newest first.
fn newest_first(ids: impl IntoIterator<Item = u64>) -> Vec<u64> {
    ids.into_iter().sorted_by_key(|id| Reverse(*id)).dedup().collect()
}
