//! Plans the rest of a running statement again.
//!
//! The new plan gives the same rows as the old would have, because
//! 1. none has gone out yet, and no call is volatile, so the work that is dropped leaves no trace;
//! 2. both plans read the same snapshots;
//! 3. a build side that has filtered any scan is kept whole, and so is a shared sub-plan that has given any row;
//! 4. the rows that a run-time filter took from a kept step could not have reached the result in any order of joins.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion_expr::LogicalPlan;
use itertools::Itertools;
use skep_common::{Error, Result};
use skep_plan::logical::{Finished, HintKind, Node, has_volatile_call};
use skep_plan::physical::{self, NodeId, Operator, PhysicalPlan};
use skep_tables::WriteTarget;

use super::changes::join_changes;
use super::expectations::Expectation;
use super::recount::recount_scan;
use super::{
    BYTES_PER_ROW, FAR, JoinShape, Observation, Observed, Signature, StatementKey, are_far_apart, is_large, is_thinned,
    only_scan,
};
use crate::estimate::Estimator;
use crate::sources::Sources;
use crate::text::counted;
use crate::tree::{map_inputs, nodes, scans};
use crate::{Environment, rewrite};

/// Planning takes time too, so a statement is planned again no more often than this.
const MOST_REVISIONS: usize = 4;

/// A new start may repeat this share of the work that is left. More is at stake if no scan's estimate could be trusted.
const MOST_REPEATED: f64 = 0.05;
const MOST_REPEATED_AFTER_RECOUNT: f64 = 0.3;

/// What ties a physical plan to the logical one that it was made from.
#[derive(Default)]
pub(crate) struct Trail {
    pub signatures: HashMap<NodeId, Signature>,
    /// The sub-plan whose rows come to each checkpoint.
    pub checkpoints: HashMap<u64, LogicalPlan>,
    pub joins: Vec<JoinShape>,
}

/// How far the running plan has come.
pub struct Progress<'a> {
    /// The checkpoint that did not count what it expected.
    pub surprise: u64,
    pub is_kept: &'a dyn Fn(u64) -> bool,
    pub observe: &'a dyn Fn(NodeId) -> Observed,
}

/// What the running plan of a statement was made from.
pub struct Draft {
    statement: StatementKey,
    plans: Vec<LogicalPlan>,
    targets: Vec<Option<Arc<WriteTarget>>>,
    sources: Sources,
    trail: Trail,
    least_rows: u64,
    has_recounted: bool,
    /// There is a better plan, but changing to it would have dropped too much unfinished work.
    is_outdone: bool,
    revisions_left: usize,
    /// For EXPLAIN ANALYZE: each change so far, after its reason.
    revisions: Vec<String>,
}

/// Why a statement is planned again.
struct Reason {
    text: String,
    /// A table has more rows than its statistics say.
    is_table_size: bool,
}

/// Whether there is a join to decide on, no hint that decides it, and nothing that must not run twice.
pub(crate) fn is_revisable<'a>(plans: impl Iterator<Item = &'a LogicalPlan>) -> bool {
    let may_change = |node: &LogicalPlan| match Node::of(node) {
        Some(Node::Script(_) | Node::Recursion(_)) => false,
        // A change of plan would tell its reader how many of the rows that a view hides meet a condition.
        Some(Node::Barrier(_)) => false,
        Some(Node::Scan(scan)) => scan.hints.iter().all(|hint| hint.kind == HintKind::NoMapJoin),
        _ => !has_volatile_call(node),
    };
    let steps = plans.flat_map(nodes).collect_vec();
    steps.iter().any(|step| matches!(step, LogicalPlan::Join(_))) && steps.into_iter().all(may_change)
}

impl Draft {
    pub(crate) fn new(
        plans: Vec<LogicalPlan>,
        targets: Vec<Option<Arc<WriteTarget>>>,
        sources: Sources,
        trail: Trail,
        environment: &Environment,
    ) -> Option<Self> {
        let settings = environment.settings();
        Some(Self {
            statement: sources.statement.clone()?,
            least_rows: if is_large(&sources, settings) { 0 } else { settings.least_replanned_rows },
            plans,
            targets,
            sources,
            trail,
            has_recounted: false,
            is_outdone: false,
            revisions_left: MOST_REVISIONS,
            revisions: Vec::new(),
        })
    }

    /// Those of the running plan, unless it is to be the last.
    pub fn checkpoints_to_heed(&self) -> usize {
        if self.revisions_left > 0 { self.trail.checkpoints.len() } else { 0 }
    }

    pub fn observation(&self, running: &PhysicalPlan) -> Observation {
        Observation {
            statement: self.statement.clone(),
            scan_bytes: self.sources.scan_bytes(),
            expectations: Expectation::all_of(running, &self.trail.signatures),
            least_rows: self.least_rows,
        }
    }

    /// A plan for the rest of the statement, unless the running one is as good or has come too far.
    pub fn revise(
        &mut self,
        running: &PhysicalPlan,
        progress: &Progress,
        environment: &Environment,
    ) -> Result<Option<PhysicalPlan>> {
        environment.context.cancel.during(|| {
            let Some(reason) = self.reason(running, progress)? else { return Ok(None) };
            self.revisions_left -= 1;
            self.learn(&reason, running, progress)?;
            if let Some(book) = environment.lessons {
                book.record(self.statement.clone(), self.sources.lessons.clone());
            }
            let (plans, sources) = self.with_finished_steps(running, progress)?;
            let (plans, sources) = rewrite::reorder(plans, sources, environment)?;
            let (mut plan, mut trail) =
                crate::physical::plan_statement(&plans, self.targets.clone(), &sources, environment)?;
            let mut changes = join_changes(&self.trail.joins, &trail.joins);
            if groupings(&plans, &sources) > groupings(&self.plans, &self.sources) {
                changes.push("a GROUP BY starts early".into());
            }
            if plan.capacity.threads > running.capacity.threads {
                changes.push(format!("shuffles and scans have {}", counted(plan.capacity.threads, "partition")));
            }
            let most_repeated = if self.has_recounted { MOST_REPEATED_AFTER_RECOUNT } else { MOST_REPEATED };
            self.is_outdone = !changes.is_empty() && dropped_work(running, progress) > most_repeated * work_left(&plan);
            if changes.is_empty() || self.is_outdone {
                return Ok(None);
            }
            self.revisions.push(format!("{}. So {}", reason.text, changes.join("; ")));
            let notes = &mut plan.outputs[0].shown_mut().notes;
            notes.revisions = self.revisions.clone();
            notes.views = running.outputs[0].shown().notes.views.clone();
            for (node, signature) in self.trail.signatures.drain() {
                trail.signatures.entry(node).or_insert(signature);
            }
            let kept = sources.finished.values().flat_map(|steps| steps.nodes()).filter_map(physical::Node::snapshot);
            let kept = kept.map(|snapshot| &snapshot.table.name).collect_vec();
            environment.storage.forget_misreads(|table| kept.iter().all(|name| *name != table));
            (self.plans, self.sources, self.trail) = (plans, sources, trail);
            Ok(Some(plan))
        })
    }

    /// `None` if what has been learned since the plan was made explains the surprise, and has left the plan the best.
    fn reason(&self, running: &PhysicalPlan, progress: &Progress) -> Result<Option<Reason>> {
        let found = checkpoints(running).find(|(id, _)| *id == progress.surprise);
        let (id, input) = found.ok_or_else(|| Error::internal("a surprise from no checkpoint"))?;
        let (step, shown) = (&self.trail.checkpoints[&id], input.shown());
        let tables = scans(step).map(|scan| &scan.alias).unique().join(", ");
        let examined = (progress.observe)(shown.id).rows_examined;
        if let Some(expected) = only_scan(step).and_then(|scan| self.sources.scan(scan).estimate.most_rows)
            && examined as f64 > FAR * expected.max(1.0)
        {
            let text = format!("{tables} has at least {examined} rows, not {expected:.0}");
            return Ok(Some(Reason { text, is_table_size: true }));
        }
        let name = match shown.operator {
            Operator::Scan(_) => tables,
            _ if tables.is_empty() => format!("a {}", shown.kind),
            _ => format!("the {} over {tables}", shown.kind),
        };
        let (rows, expected) = ((progress.observe)(input.id).rows, shown.notes.estimated_rows.unwrap_or_default());
        let is_news = self.is_outdone || are_far_apart(rows as f64, Estimator::new(&self.sources).rows(step));
        let gave = if (progress.is_kept)(id) { "gave" } else { "had given" };
        let text = format!("{name} {gave} {}, not {expected:.0}", counted(rows as usize, "row"));
        Ok(is_news.then_some(Reason { text, is_table_size: false }))
    }

    fn learn(&mut self, reason: &Reason, running: &PhysicalPlan, progress: &Progress) -> Result<()> {
        let expectations = Expectation::all_of(running, &self.trail.signatures);
        let contradicted = expectations.iter().filter_map(|it| Some((it, it.contradiction(progress.observe)?)));
        let contradicted = contradicted.collect_vec();
        let mut lessons = self.sources.lessons.clone();
        let is_in_doubt =
            reason.is_table_size || contradicted.iter().any(|(it, count)| it.discredits_statistics(*count));
        if is_in_doubt && !self.has_recounted {
            self.has_recounted = true;
            for scan in self.plans.iter().chain(self.sources.spooled.values()).flat_map(scans) {
                recount_scan(scan, self.sources.scan(scan), &mut lessons)?;
            }
        }
        for (expectation, count) in contradicted {
            lessons.add(expectation.step, count);
        }
        self.sources.learn(lessons);
        Ok(())
    }

    /// The plans, with a mark above each sub-plan whose rows are kept.
    fn with_finished_steps(&self, running: &PhysicalPlan, progress: &Progress) -> Result<(Vec<LogicalPlan>, Sources)> {
        let mut sources = self.sources.clone();
        let mut finished = Vec::new();
        for (id, input) in checkpoints(running).filter(|(id, _)| (progress.is_kept)(*id)) {
            // Those of earlier plans have their marks.
            let Some(step) = self.trail.checkpoints.get(&id) else { continue };
            let rows = (progress.observe)(input.id).rows;
            finished.push((step, Finished { checkpoint: id, rows, is_thinned: is_thinned(input) }));
            sources.finished.insert(id, Arc::new(input.clone()));
        }
        for plan in sources.spooled.values_mut() {
            *plan = marked(std::mem::take(plan), &mut finished)?;
        }
        let plans = self.plans.iter().map(|plan| marked(plan.clone(), &mut finished)).try_collect()?;
        Ok((plans, sources))
    }
}

fn marked(plan: LogicalPlan, finished: &mut Vec<(&LogicalPlan, Finished)>) -> Result<LogicalPlan> {
    match finished.iter().position(|(step, _)| **step == plan) {
        Some(position) => Ok(Node::Finished(finished.remove(position).1).over(plan)?),
        None => map_inputs(plan, |input| marked(input, finished)),
    }
}

/// The id and the input of each.
fn checkpoints(plan: &PhysicalPlan) -> impl Iterator<Item = (u64, &physical::Node)> {
    plan.nodes().filter_map(|node| match node.operator {
        Operator::Checkpoint { id, .. } => Some((id, &node.inputs[0])),
        _ => None,
    })
}

fn groupings(plans: &[LogicalPlan], sources: &Sources) -> usize {
    let steps = plans.iter().chain(sources.spooled.values()).flat_map(nodes);
    steps.filter(|step| matches!(step, LogicalPlan::Aggregate(_))).count()
}

/// The nodes that EXPLAIN shows, without those whose rows are kept.
fn unkept(plan: &PhysicalPlan, is_kept: impl Fn(u64) -> bool) -> impl Iterator<Item = &physical::Node> {
    let mut pending = plan.outputs.iter().collect_vec();
    let next = move || {
        pending.pop().inspect(|node| match node.operator {
            Operator::Replay(_) => {}
            Operator::Checkpoint { id, .. } if is_kept(id) => {}
            _ => pending.extend(&node.inputs),
        })
    };
    std::iter::from_fn(next).filter(|node| !node.notes.is_hidden)
}

/// In rows, like [`work_left`].
fn dropped_work(running: &PhysicalPlan, progress: &Progress) -> f64 {
    let observed = unkept(running, progress.is_kept).map(|node| (progress.observe)(node.id));
    observed.map(|observed| observed.rows as f64 + observed.file_bytes as f64 / BYTES_PER_ROW).sum()
}

fn work_left(plan: &PhysicalPlan) -> f64 {
    let work = |node: &physical::Node| {
        let file_bytes = node.snapshot().map_or(0, |snapshot| snapshot.bytes());
        node.notes.estimated_rows.unwrap_or(0.0) + file_bytes as f64 / BYTES_PER_ROW
    };
    unkept(plan, |_| false).map(work).sum()
}
