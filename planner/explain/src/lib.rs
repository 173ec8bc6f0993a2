//! EXPLAIN, profiles and advice: a physical plan, read together with the measurements of its nodes.

mod advice;
mod json;
mod measurements;
mod profile;
pub mod sql;
mod text;
mod totals;

use std::sync::Arc;

use skep_operators::Metrics;
use skep_operators::join::JoinStrategy;
use skep_plan::physical::{Kind, Node, Notes, Operator, PhysicalPlan, Portable, TableScan};
use skep_tables::Snapshot;

pub use advice::{Finding, LayoutUse, TableLayout, WantedLayout, bucket_count};
pub use measurements::Measurements;
pub use profile::{Profile, ProfileStep};

/// Which numbers to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Figures {
    Estimated,
    /// Also those measured while the plan ran.
    Measured,
}

/// One of the nodes that EXPLAIN shows. Its metrics go on changing while the plan runs.
#[derive(Clone, Debug)]
pub struct Explained {
    kind: Kind,
    notes: Notes,
    scan: Option<Arc<TableScan>>,
    metrics: Arc<Metrics>,
    children: Vec<Explained>,
}

impl Explained {
    /// One tree for all of a statement's outputs.
    pub fn new(plan: &PhysicalPlan, measurements: &Measurements) -> Self {
        let mut children: Vec<_> = plan.outputs.iter().map(|output| Self::of_node(output, measurements)).collect();
        if children.len() == 1 {
            return children.remove(0);
        }
        let is_confidential = children.iter().any(|output| output.notes.is_confidential);
        let notes = Notes { is_confidential, ..Notes::default() };
        Self { kind: Kind::Statement, notes, scan: None, metrics: Arc::default(), children }
    }

    fn of_node(node: &Node, measurements: &Measurements) -> Self {
        let node = node.shown();
        Self {
            kind: node.kind,
            notes: node.notes.clone(),
            scan: if let Operator::Scan(scan) = &node.operator { Some(Arc::clone(scan)) } else { None },
            metrics: Arc::clone(measurements.of(node)),
            children: node.inputs.iter().map(|input| Self::of_node(input, measurements)).collect(),
        }
    }

    /// The files of a scan.
    fn snapshot(&self) -> Option<&Snapshot> {
        if let Portable::Made(snapshot) = &self.scan.as_ref()?.snapshot { Some(snapshot) } else { None }
    }

    /// Those of a scan that its run-time filters have left.
    fn partitions_read(&self) -> Option<usize> {
        Some(self.snapshot()?.partitions_read() - self.metrics.partitions_pruned())
    }

    /// This step and all below it, in the order in which EXPLAIN lists them.
    fn steps(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|step| pending.extend(step.children.iter().rev())))
    }

    fn shown_children(&self) -> &[Self] {
        if self.kind == Kind::View { &[] } else { &self.children }
    }

    /// The steps that it stands for, if it is a view.
    fn hidden_steps(&self) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(|_| self.kind == Kind::View).flat_map(Self::steps)
    }

    fn shown_estimate(&self) -> Option<f64> {
        self.notes.estimated_rows.filter(|_| !self.notes.is_confidential)
    }

    fn shown_why(&self) -> Option<&str> {
        self.notes.why.as_deref().filter(|_| !self.notes.is_confidential)
    }

    fn shown_declined(&self) -> &[(JoinStrategy, String)] {
        self.notes.join.as_ref().filter(|_| !self.notes.is_confidential).map_or(&[], |join| &join.declined)
    }

    /// Whether workers run any of it.
    fn has_stages(&self) -> bool {
        self.steps().any(|step| step.kind.stage().is_some())
    }

    fn is_join(&self) -> bool {
        matches!(self.kind, Kind::Join(_))
    }

    /// A skew join runs on the same operator as a conditional join, but has only one thing to choose.
    fn chose(&self) -> Option<JoinStrategy> {
        self.metrics.chose().filter(|_| self.kind == Kind::Join(JoinStrategy::Conditional))
    }

    /// Such as `Group By (final)`.
    fn title(&self) -> String {
        self.kind.group_stage().map_or_else(|| self.kind.to_string(), |mode| format!("{} ({mode})", self.kind))
    }
}
