//! One step for each node.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use arrow::compute::SortOptions;
use datafusion_physical_expr::PhysicalSortExpr;
use datafusion_physical_plan::ExecutionPlan;
use itertools::Itertools;
use skep_common::{Error, Result};
use skep_explain::Measurements;
use skep_formats::StorageContext;
use skep_functions::FunctionContext;
use skep_operators::aggregate::{Aggregate, MarkDistinct};
use skep_operators::checkpoint::{Checkpoint, Checkpoints, Kept, Replay};
use skep_operators::join::{KeyFilter, OwnShare, SkewShuffle};
use skep_operators::window::{Leaders, Window};
use skep_operators::{
    Barrier, Constant, Expand, Filter, Fold, Gather, GatherInOrder, Generate, Invariant, LastRound, Limit, Project,
    Receive, Recursion, Shares, Shuffle, Sort, Spool, Step, Stock, Top, TopBound, Union, WorkerShuffle,
};
use skep_plan::physical::{Kind, Node, Operator, TableScan, lower_for_scan};
use skep_tables::{Handout, Scan, ScanExec, Snapshot, WriteExec};

use crate::joins::{self, shared_filters};
use crate::lowering::Lowering;
use crate::{KeyFilters, OnWorker, Remote, script};

use skep_operators as operators;
use skep_plan::physical as plan;

type Rows = Arc<dyn ExecutionPlan>;

/// What one process brings to the nodes of one statement.
pub struct Builder<'a> {
    pub functions: &'a FunctionContext,
    pub storage: &'a Arc<StorageContext>,
    pub measurements: &'a Measurements,
    pub key_filters: &'a KeyFilters,
    pub remote: Option<&'a dyn Remote>,
    pub worker: Option<OnWorker<'a>>,
    /// Outside workers: the plan's checkpoints, and the rows that those of earlier plans have kept.
    pub checkpoints: Option<(&'a Arc<Checkpoints>, &'a Kept)>,
    pub spools: RefCell<HashMap<u64, Arc<Spool>>>,
    pub last_rounds: RefCell<HashMap<u64, Arc<LastRound>>>,
    /// Those of the scans that have been built.
    pub top_bounds: RefCell<HashMap<u64, TopBound>>,
}

impl Builder<'_> {
    /// The rows of a node, wherever it runs.
    pub fn rows_of(&self, node: &Node) -> Result<Rows> {
        match node.kind {
            Kind::Stage(_) | Kind::Dispatch => {
                self.remote.ok_or_else(|| Error::internal("a stage with no workers"))?.rows_of(node, self)
            }
            _ => Ok(self.step(node)?),
        }
    }

    /// The step that runs a node in this process.
    pub fn step(&self, node: &Node) -> Result<Arc<Step>> {
        self.functions.cancel.check()?;
        let running = if matches!(node.operator, Operator::Replay(_)) { &[] } else { &node.inputs[..] };
        let mut inputs: Vec<Rows> = running.iter().map(|input| self.rows_of(input)).try_collect()?;
        let operator = self.operator(node, &mut inputs)?;
        let metrics = Arc::clone(self.measurements.of(node));
        Ok(Step::measured_by(metrics, &node.kind.to_string(), operator, inputs, Arc::clone(&node.schema)))
    }

    /// The splits of a node that is a scan, for workers with these shares to read.
    pub fn handout(&self, node: &Node, shares: &Shares) -> Result<Option<Handout>> {
        let Operator::Scan(scan) = &node.operator else { return Ok(None) };
        self.scan(scan, node)?.handout(shares.clone()).map(Some)
    }

    /// It takes the inputs that it will open by itself.
    fn operator(&self, node: &Node, inputs: &mut Vec<Rows>) -> Result<Arc<dyn operators::Operator>> {
        let lower = Lowering::over(&node.inputs.first().unwrap_or(node).schema, self.functions)?;
        Ok(match &node.operator {
            Operator::Aggregate { keys, calls, mode, method } => {
                let calls = calls.iter().map(|call| lower.aggregate_call(call)).try_collect()?;
                Arc::new(Aggregate { keys: keys.clone(), calls, mode: *mode, method: *method })
            }
            Operator::Barrier => Arc::new(Barrier),
            Operator::Checkpoint { id, expected } => {
                let (all, _) = self.checkpoints.ok_or_else(|| Error::internal("a checkpoint on a worker"))?;
                let measured = Arc::clone(self.measurements.of(node.shown()));
                Arc::new(Checkpoint { id: *id, expected: *expected, measured, all: Arc::clone(all) })
            }
            Operator::Constant(batches) => Arc::new(Constant(batches.clone())),
            Operator::Dispatch => return Err(Error::internal("only a cluster can dispatch")),
            Operator::Expand(projections) => {
                Arc::new(Expand(projections.iter().map(|it| lower.all(it)).try_collect()?))
            }
            Operator::Filter { predicate, columns } => {
                Arc::new(Filter { predicate: lower.one(predicate)?, columns: columns.clone() })
            }
            Operator::Fold => Arc::new(Fold),
            Operator::Gather => Arc::new(Gather),
            Operator::GatherInOrder(order) => Arc::new(GatherInOrder(lower.order(order)?)),
            Operator::Generate { sources, numbered, columns, outer } => Arc::new(Generate {
                sources: sources
                    .iter()
                    .map(|it| lower.one(&it.value).map(|value| it.with_value(value)))
                    .try_collect()?,
                numbered: *numbered,
                columns: columns.clone(),
                outer: *outer,
                zone: self.functions.zone,
            }),
            Operator::Invariant => Arc::new(Invariant::new(inputs.remove(0))),
            Operator::Join(join, method) => {
                joins::operator(joins::spec(join, &node.inputs, self.functions)?, method, self.key_filters)
            }
            Operator::LastRound(id) => self.last_round(*id),
            Operator::Leaders { partition_by, order_by, ranks } => Arc::new(Leaders {
                partition_by: lower.all(partition_by)?,
                order_by: lower.order(order_by)?,
                ranks: *ranks,
            }),
            Operator::Limit { skip, fetch } => Arc::new(Limit { skip: *skip, fetch: *fetch }),
            Operator::MarkDistinct { keys, values, marks } => {
                Arc::new(MarkDistinct { keys: keys.clone(), values: values.clone(), marks: marks.clone() })
            }
            Operator::OwnShare { keys, filters, dealt_by } => Arc::new(OwnShare {
                keys: lower.all(keys)?,
                filters: shared_filters(filters, self.key_filters),
                dealt_by: lower.all(dealt_by)?,
                worker: self.on_worker()?.position.index,
                shares: self.shares()?,
            }),
            Operator::Project(values) => Arc::new(Project(lower.all(values)?)),
            Operator::Receive => Arc::new(Receive),
            Operator::Recursion { id, distinct_on } => {
                let distinct_on = distinct_on.as_ref().map(|keys| lower.all(keys)).transpose()?;
                Arc::new(Recursion { step: inputs.remove(1), last_round: self.last_round(*id), distinct_on })
            }
            Operator::Replay(id) => {
                let rows = self.checkpoints.and_then(|(_, kept)| kept.get(id));
                Arc::new(Replay::new(Arc::clone(rows.ok_or_else(|| Error::internal("no rows were kept"))?)))
            }
            Operator::Scan(scan) => Arc::new(Stock(Arc::new(self.scan(scan, node).inspect(ScanExec::fetch_early)?))),
            Operator::Script(program) => Arc::new(script::operator(program, &lower, self)?),
            Operator::Shuffle(routing) => Arc::new(Shuffle(lower.routing(routing)?)),
            Operator::SkewShuffle { keys, side, skew } => Arc::new(SkewShuffle {
                keys: lower.all(keys)?,
                side: *side,
                skew: skew.clone(),
                shares: self.shares()?,
            }),
            Operator::Sort { order, columns } => {
                Arc::new(Sort { order: lower.order(order)?, columns: columns.clone() })
            }
            Operator::Spool(id) if let Some(worker) = &self.worker => {
                worker.spools.get(id).cloned().ok_or_else(|| Error::internal("a worker lacks the source of a spool"))?
            }
            Operator::Spool(id) => {
                let mut spools = self.spools.borrow_mut();
                spools.extend(inputs.pop().map(|source| (*id, Spool::new(source))));
                Arc::new(spools.get(id).ok_or_else(|| Error::internal("a spool is read before its source"))?.reader())
            }
            Operator::Top { order, rows, bound } => {
                let bound = bound.and_then(|id| self.top_bounds.borrow_mut().remove(&id));
                Arc::new(Top { order: lower.order(order)?, rows: *rows, bound })
            }
            Operator::Union => Arc::new(Union),
            Operator::Window { partition_by, order_by, ordered, calls } => Arc::new(Window {
                partition_by: lower.all(partition_by)?,
                order_by: lower.order(order_by)?,
                ordered: *ordered,
                calls: calls.iter().map(|call| lower.window_call(call)).try_collect()?,
                cancel: self.functions.cancel.clone(),
                zone: self.functions.zone,
            }),
            Operator::WorkerShuffle(routing) => {
                Arc::new(WorkerShuffle { routing: lower.worker_routing(routing)?, shares: self.shares()? })
            }
            Operator::Write { target, is_grouped } => {
                let target = target.get_or_make(|recipe| {
                    let OnWorker { files, position, .. } = self.on_worker()?;
                    files.write_target(recipe.clone(), *position, self.storage).map(Arc::new)
                })?;
                Arc::new(Stock(Arc::new(
                    WriteExec::new(Arc::clone(&inputs[0]), target).with_grouped_input(*is_grouped),
                )))
            }
        })
    }

    fn last_round(&self, recursion: u64) -> Arc<LastRound> {
        Arc::clone(self.last_rounds.borrow_mut().entry(recursion).or_default())
    }

    fn scan(&self, scan: &TableScan, node: &Node) -> Result<ScanExec> {
        let snapshot =
            scan.snapshot.get_or_make(|recipe| Ok(recipe.snapshot(self.on_worker()?.files, self.storage)))?;
        let filter = scan.filter.as_ref().map(|filter| filter.bind(self.functions)).transpose()?;
        let key_filters = shared_filters(&scan.key_filters, self.key_filters);
        ScanExec::try_new(Scan {
            projection: scan.projection.clone(),
            filter: filter.map(|filter| lower_for_scan(&filter, &scan.filter_columns, &snapshot.table)).transpose()?,
            runtime_filters: key_filters.iter().map(KeyFilter::members).collect(),
            runtime_bounds: key_filters.iter().map(KeyFilter::range).collect(),
            top_bound: scan.top_bound.as_ref().map(|bound| self.top_bound(bound, &snapshot)).transpose()?,
            patience: scan.patience,
            limit: scan.limit,
            arrangement: scan.arrangement,
            supplier: self.worker.as_ref().map(|worker| (worker.supplier)(node.id)),
            metrics: Arc::clone(self.measurements.of(node)),
            snapshot,
        })
    }

    fn top_bound(&self, planned: &plan::TopBound, snapshot: &Snapshot) -> Result<TopBound> {
        let plan::TopBound { id, key, columns } = planned;
        let value = lower_for_scan(&key.value.bind(self.functions)?, columns, &snapshot.table)?;
        let bound = TopBound::new(PhysicalSortExpr::new(value, SortOptions::new(key.descending, key.nulls_first)));
        self.top_bounds.borrow_mut().insert(*id, bound.clone());
        Ok(bound)
    }

    fn shares(&self) -> Result<Shares> {
        Ok(self.on_worker()?.shares.clone())
    }

    fn on_worker(&self) -> Result<&OnWorker<'_>> {
        self.worker.as_ref().ok_or_else(|| Error::internal("a worker's step on the coordinator"))
    }
}
