//! Compares the rows that a plan's steps have given with those that they were expected to.

use std::collections::{HashMap, HashSet};

use skep_plan::physical::{JoinMethod, Kind, Node, NodeId, Operator, PhysicalPlan};

use super::lessons::Count;
use super::{FAR, LessonBook, Signature, StatementKey, are_far_apart};

/// A filter on columns that go together is often misjudged by less than this factor.
const DISCREDITING: f64 = 30.0;

/// What a node has done so far.
#[derive(Clone, Copy)]
pub struct Observed {
    pub rows: u64,
    pub has_ended: bool,
    /// These two are a scan's, and count the pieces of files that it has finished.
    pub rows_examined: u64,
    pub file_bytes: u64,
}

pub(super) struct Expectation {
    node: NodeId,
    pub step: Signature,
    is_scan: bool,
    rows: f64,
    is_thinned: bool,
}

impl Expectation {
    /// For the steps that have a signature.
    pub fn all_of(plan: &PhysicalPlan, signatures: &HashMap<NodeId, Signature>) -> Vec<Self> {
        let mut thinned = HashSet::new();
        for output in &plan.outputs {
            thinning(output, &mut thinned);
        }
        // A filter has the signature of the join below it, and comes first.
        let mut seen = HashSet::new();
        let expectation = |node: &Node| {
            let is_join = matches!(node.kind, Kind::Join(_));
            Some(Self {
                node: node.id,
                step: *signatures.get(&node.id).filter(|step| seen.insert(**step) || !is_join)?,
                is_scan: matches!(node.operator, Operator::Scan(_)),
                rows: node.notes.estimated_rows?,
                is_thinned: thinned.contains(&node.id),
            })
        };
        // These only repeat the rows of a step that is below them, or elsewhere in the plan.
        let repeats = |node: &Node| matches!(node.kind, Kind::Select | Kind::Spool | Kind::Checkpoint);
        plan.nodes().filter(|node| !repeats(node)).filter_map(expectation).collect()
    }

    /// Whether it is a scan that is, or may yet be, so far off that the estimates of the others are in doubt.
    pub fn discredits_statistics(&self, count: Count) -> bool {
        match count {
            Count::Exactly(rows) => self.is_scan && rows.max(self.rows) > DISCREDITING * rows.min(self.rows).max(1.0),
            Count::AtLeast(_) => self.is_scan,
        }
    }

    /// What the step has given, if that is far from the expectation.
    pub fn contradiction(&self, observe: &dyn Fn(NodeId) -> Observed) -> Option<Count> {
        let observed = observe(self.node);
        let rows = observed.rows as f64;
        if observed.has_ended && !self.is_thinned {
            are_far_apart(rows, self.rows).then_some(Count::Exactly(rows))
        } else {
            (rows > FAR * self.rows).then_some(Count::AtLeast(rows))
        }
    }
}

/// Whether a step above may spare the node some of its rows, by a run-time filter or a limit.
pub(crate) fn is_thinned(node: &Node) -> bool {
    !thinning(node, &mut HashSet::new()).is_empty()
}

#[derive(PartialEq, Eq, Hash)]
enum Thinning {
    KeyFilter(u64),
    FirstRows,
}

/// What reaches into a node from above. Also collects the nodes for which that is anything.
fn thinning(node: &Node, thinned: &mut HashSet<NodeId>) -> HashSet<Thinning> {
    let mut open: HashSet<_> = node.inputs.iter().flat_map(|input| thinning(input, thinned)).collect();
    match &node.operator {
        Operator::Scan(scan) => {
            open.extend(scan.key_filters.iter().map(|filter| Thinning::KeyFilter(filter.id)));
            open.extend((scan.limit.is_some() || scan.top_bound.is_some()).then_some(Thinning::FirstRows));
        }
        Operator::Top { .. } | Operator::Leaders { .. } => {
            open.insert(Thinning::FirstRows);
        }
        Operator::Join(_, JoinMethod::Map { filters } | JoinMethod::Adaptive { filters, .. }) => {
            for filter in filters {
                open.remove(&Thinning::KeyFilter(filter.id));
            }
        }
        _ => {}
    }
    if !open.is_empty() {
        thinned.insert(node.id);
    }
    open
}

/// What is needed to learn from a plan's run. It pins no file.
pub struct Observation {
    pub(super) statement: StatementKey,
    pub(super) scan_bytes: Vec<u64>,
    pub(super) expectations: Vec<Expectation>,
    /// Nothing is learned unless a step gives so many rows.
    pub(super) least_rows: u64,
}

impl Observation {
    pub fn conclude(self, observe: &dyn Fn(NodeId) -> Observed, book: &LessonBook) {
        if self.expectations.iter().all(|expectation| observe(expectation.node).rows < self.least_rows) {
            return;
        }
        let mut lessons = book.recall(&self.statement, self.scan_bytes);
        for expectation in &self.expectations {
            if let Some(count) = expectation.contradiction(observe) {
                lessons.add(expectation.step, count);
            }
        }
        book.record(self.statement, lessons);
    }
}
