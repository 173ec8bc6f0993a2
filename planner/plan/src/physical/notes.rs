//! What the planner knew and why it chose as it did. Nothing here changes what runs.

use datafusion_common::JoinType;
use skep_operators::join::JoinStrategy;

use super::{Clue, TableKeys};

#[derive(Clone, Debug, Default)]
pub struct Notes {
    /// EXPLAIN shows the node's input instead.
    pub is_hidden: bool,
    pub summary: String,
    pub estimated_rows: Option<f64>,
    /// Its estimates, and so its reasons, may rest on the statistics of rows that a view hides.
    pub is_confidential: bool,
    /// It ran under an earlier plan of the statement, whose rows were kept.
    pub is_kept: bool,
    /// In the root: each time that the statement was planned again, why and to what effect.
    pub revisions: Vec<String>,
    pub why: Option<String>,
    /// Why it is not run by the server's workers.
    pub local: Option<String>,
    /// Each under its heading.
    pub facts: Vec<(&'static str, String)>,
    pub join: Option<Box<JoinNotes>>,
    /// On the first output: the materialized views over the statement's tables that its user may know of.
    pub views: Vec<ViewNote>,
    pub clue: Option<Box<Clue>>,
}

#[derive(Clone, Debug)]
pub struct ViewNote {
    pub view: String,
    /// Why it is not used, unless it is.
    pub declined: Option<String>,
}

#[derive(Clone, Debug)]
pub struct JoinNotes {
    pub kind: JoinType,
    /// The strategies that come before the chosen one, each with the reason against it.
    pub declined: Vec<(JoinStrategy, String)>,
    /// The tables on the probe side.
    pub probe: Vec<String>,
    /// The keys of the probe and the build side.
    pub table_keys: [Option<TableKeys>; 2],
}
