//! What each node computes. `skep_operators` says how, under the same names.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::RecordBatch;
use serde::{Deserialize, Serialize};
use skep_common::Result;
use skep_functions::{Positional, RowSource, ipc};
use skep_operators::aggregate::{AggregateMode, Method, Turn};
use skep_operators::checkpoint::Expected;
use skep_operators::join::{Preserved, Role, Search, Skew};
use skep_operators::window::Frame;
use skep_tables::{Arrangement, Snapshot, SnapshotRecipe, WriteRecipe, WriteTarget};

use super::{Expression, HasRecipe, Portable, SetFunction, SortKey};
use crate::logical;

/// Expressions read the first input, and numbers of columns are its too, unless a field says otherwise.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Operator {
    Aggregate {
        keys: Vec<usize>,
        calls: Vec<AggregateCall>,
        mode: AggregateMode,
        method: Method,
    },
    Barrier,
    Checkpoint {
        id: u64,
        expected: Expected,
    },
    Constant(#[serde(with = "ipc")] Vec<RecordBatch>),
    /// Gives the one partition of its input, which reads stages.
    Dispatch,
    Expand(Vec<Vec<Expression>>),
    Filter {
        predicate: Expression,
        columns: Vec<usize>,
    },
    Fold,
    Gather,
    GatherInOrder(Vec<SortKey>),
    Generate {
        sources: Vec<RowSource<Expression>>,
        numbered: bool,
        columns: Vec<usize>,
        outer: bool,
    },
    Invariant,
    Join(Box<Join>, JoinMethod),
    /// Reads the recursion of this id.
    LastRound(u64),
    Leaders {
        partition_by: Vec<Expression>,
        order_by: Vec<SortKey>,
        ranks: usize,
    },
    Limit {
        skip: usize,
        fetch: Option<usize>,
    },
    MarkDistinct {
        keys: Vec<usize>,
        values: Vec<usize>,
        marks: Vec<Option<usize>>,
    },
    OwnShare {
        keys: Vec<Expression>,
        filters: Vec<KeyFilter>,
        dealt_by: Vec<Expression>,
    },
    Project(Vec<Expression>),
    Receive,
    /// Its second input runs once for each round.
    Recursion {
        id: u64,
        /// A row is dropped if one with these keys has come before.
        distinct_on: Option<Vec<Expression>>,
    },
    /// Gives the rows that the checkpoint of this id kept. Its input, if it has one, made them, and does not run again.
    Replay(u64),
    Scan(Arc<TableScan>),
    Shuffle(Routing),
    SkewShuffle {
        keys: Vec<Expression>,
        side: Role,
        skew: Skew,
    },
    Sort {
        order: Vec<SortKey>,
        columns: Vec<usize>,
    },
    /// Reads the spool of this id. Only one of its readers has an input, which is the spool's source.
    /// On workers that is a stage of its own.
    Spool(u64),
    /// Keeps the first rows of each partition in a heap.
    Top {
        order: Vec<SortKey>,
        rows: usize,
        /// The id of the bound that it tightens.
        bound: Option<u64>,
    },
    Union,
    Window {
        partition_by: Vec<Expression>,
        order_by: Vec<SortKey>,
        ordered: bool,
        calls: Vec<WindowCall>,
    },
    WorkerShuffle(WorkerRouting),
    /// `is_grouped` promises that the rows of each file arrive together.
    Write {
        target: Portable<Arc<WriteTarget>>,
        is_grouped: bool,
    },
    /// Workers run no programs. Serde numbers the variants, so one that it skips must be the last.
    #[serde(skip)]
    Script(Box<logical::Script>),
}

/// Its columns are indexes into the table's `scan_schema`, each with its name in the plan.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TableScan {
    pub snapshot: Portable<Snapshot>,
    pub projection: Vec<(usize, String)>,
    pub filter: Option<Expression>,
    pub filter_columns: Vec<(usize, String)>,
    pub key_filters: Vec<KeyFilter>,
    /// How long it waits for those to be filled in, by joins in other stages.
    pub patience: Duration,
    pub top_bound: Option<TopBound>,
    /// The most rows that each partition gives.
    pub limit: Option<usize>,
    pub arrangement: Arrangement,
}

/// A run-time filter. The join that fills it in and the scan that applies it have equal copies.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeyFilter {
    pub id: u64,
    /// The position of the join's key.
    pub key: usize,
    /// The scan's column.
    pub column: (usize, String),
}

/// What ORDER BY ... LIMIT tells the scan below it while they run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TopBound {
    pub id: u64,
    /// The first sort key, over these columns of the scan.
    pub key: SortKey,
    pub columns: Vec<(usize, String)>,
}

/// Its first input is the probe side, and its second the build side.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Join {
    pub inputs: [JoinInput; 2],
    /// For each key, whether NULL matches NULL.
    pub null_safe: Vec<bool>,
    /// The rest of the condition, and where each column that it reads comes from.
    pub residual: Option<(Expression, Vec<(Role, usize)>)>,
    pub search: Option<Search>,
    /// Whether matching pairs are output, as they are by all but semi and anti joins.
    pub pairs: bool,
    pub output: Vec<(Role, usize)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JoinInput {
    pub keys: Vec<Expression>,
    pub sought: Vec<Expression>,
    pub preserved: Preserved,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum JoinMethod {
    Adaptive {
        broadcast_bytes: Option<usize>,
        filters: Vec<KeyFilter>,
        skew: Skew,
    },
    Map {
        filters: Vec<KeyFilter>,
    },
    /// For each key, whether it descends.
    Merge {
        descending: Vec<bool>,
    },
    Partitioned,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Routing {
    Hash(Vec<Expression>),
    Number(Expression),
    Spread,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum WorkerRouting {
    Hash(Vec<Expression>),
    Bucket(Expression, usize),
    Spread,
    Everywhere,
    First,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AggregateCall {
    pub function: SetFunction,
    /// In a call that merges states, NULLs of the types that the function took.
    pub arguments: Vec<Expression>,
    pub reads: Reads,
    pub turn: Option<Turn>,
    /// Its value is a struct of its states, which a later GROUP BY will finish.
    pub unfinished: bool,
}

impl AggregateCall {
    /// DataFusion names a function's states after its call. They must agree in every stage that holds them in a struct.
    pub const NAME: &str = "state";
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Reads {
    Rows { filter: Option<Expression> },
    States(Range<usize>),
    Unfinished(usize),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WindowCall {
    pub function: WindowFunction,
    pub arguments: Vec<Expression>,
    pub frame: Frame,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum WindowFunction {
    Positional(Positional),
    Aggregate { function: SetFunction, distinct: bool },
}

impl HasRecipe for Snapshot {
    type Recipe = SnapshotRecipe;

    fn recipe(&self) -> Result<SnapshotRecipe> {
        Ok(SnapshotRecipe::of(self))
    }
}

impl HasRecipe for Arc<WriteTarget> {
    type Recipe = WriteRecipe;

    fn recipe(&self) -> Result<WriteRecipe> {
        WriteTarget::recipe(self)
    }
}
