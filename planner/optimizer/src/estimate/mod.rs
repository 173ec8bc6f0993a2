//! Estimates the rows of a plan, and the values in its columns, from the statistics of its files.

mod joins;
mod predicates;
mod rows;
mod scans;
mod values;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use datafusion_expr::LogicalPlan;
use datafusion_expr::utils::split_conjunction;
use skep_plan::logical::{Node, NodeRef};

pub(crate) use joins::{join_estimate, key_values, matched_share, paired};
pub(crate) use predicates::{as_number, selectivity};
pub(crate) use rows::Estimate;
use rows::concatenated;
pub(crate) use scans::{Secrecy, scan_estimate};
pub(crate) use values::Values;

use crate::feedback::Signatures;
use crate::sources::Sources;
use crate::tree::{conjuncts, output_names, row_count};

/// How many rows LATERAL VIEW is taken to make of one.
const GENERATED_ROWS: f64 = 5.0;
/// How many rounds a recursion is taken to run, and how many rows each gives.
const ROUNDS: f64 = 10.0;
const ROUND_ROWS: f64 = 100.0;

pub(crate) struct Estimator<'a> {
    sources: &'a Sources,
    pub signatures: Signatures<'a>,
    known: RefCell<HashMap<NodeRef<'a>, Rc<Estimate>>>,
}

impl<'a> Estimator<'a> {
    pub fn new(sources: &'a Sources) -> Self {
        Self { sources, signatures: Signatures::new(sources), known: RefCell::default() }
    }

    pub fn estimate(&self, plan: &'a LogicalPlan) -> Rc<Estimate> {
        if let Some(known) = self.known.borrow().get(&NodeRef(plan)) {
            return Rc::clone(known);
        }
        let mut estimate = self.compute(plan);
        if !self.sources.lessons.is_empty()
            && let Some(count) = self.sources.lessons.steps.get(&self.signatures.of(plan))
        {
            estimate.rows = count.corrected(estimate.rows);
        }
        estimate.columns = output_names(plan).map(|name| (name.to_owned(), estimate.column(name))).collect();
        let estimate = Rc::new(estimate);
        self.known.borrow_mut().insert(NodeRef(plan), Rc::clone(&estimate));
        estimate
    }

    fn compute(&self, plan: &'a LogicalPlan) -> Estimate {
        let inputs: Vec<_> = plan.inputs().into_iter().map(|input| self.estimate(input)).collect();
        let input = || Estimate::clone(&inputs[0]);
        match (plan, Node::of(plan)) {
            (LogicalPlan::Filter(node), _) => input().filtered(split_conjunction(&node.predicate)),
            (LogicalPlan::Projection(node), _) => inputs[0].with_columns(plan, &node.expr),
            (LogicalPlan::Aggregate(node), _) => inputs[0].grouped(&node.group_expr),
            (LogicalPlan::Join(node), _) => {
                join_estimate(node.join_type, &inputs[0], &inputs[1], &conjuncts(node.filter.clone()))
            }
            (LogicalPlan::Limit(node), _) => {
                let fetch = row_count(&node.fetch).map(|fetch| fetch as f64);
                let most_rows = [fetch, inputs[0].most_rows].into_iter().flatten().reduce(f64::min);
                Estimate { rows: inputs[0].rows.min(fetch.unwrap_or(f64::MAX)).max(1.0), most_rows, ..input() }
            }
            (LogicalPlan::Union(_), _) => concatenated(plan, &inputs),
            (LogicalPlan::EmptyRelation(node), _) => Estimate::exactly(u8::from(node.produce_one_row).into()),
            (_, Some(Node::Scan(scan))) => self.sources.scan(scan).estimate.clone(),
            (_, Some(Node::Rows(rows))) => Estimate::exactly(rows.batches.iter().map(|it| it.num_rows() as f64).sum()),
            (_, Some(Node::Shared(shared))) => {
                let source = self.estimate(&self.sources.spooled[&shared.source.id]);
                let columns = shared.columns.iter().map(|(from, to)| (to.name().clone(), source.column(from)));
                Estimate { columns: columns.collect(), ..*source }
            }
            (_, Some(Node::Expand(expand))) => {
                inputs[0].with_columns(plan, &expand.projections[0]).multiplied(expand.projections.len() as f64)
            }
            (_, Some(Node::Generate(generate))) => {
                let lengths = generate.sources.iter().map(|source| source.length().unwrap_or(GENERATED_ROWS));
                input().multiplied(lengths.fold(1.0, f64::max))
            }
            (_, Some(Node::Recursion(_))) => Estimate::about(inputs[0].rows + ROUNDS * inputs[1].rows),
            (_, Some(Node::LastRound(_))) => Estimate::about(ROUND_ROWS),
            // The joins above would take again what their run-time filters have taken.
            (_, Some(Node::Finished(finished))) if !finished.is_thinned || finished.rows as f64 > inputs[0].rows => {
                Estimate { rows: (finished.rows as f64).max(1.0), ..input() }
            }
            (_, Some(Node::Script(_))) => Estimate { most_rows: None, ..input() },
            _ => input(),
        }
    }

    pub fn rows(&self, plan: &'a LogicalPlan) -> f64 {
        self.estimate(plan).rows
    }

    pub fn bytes(&self, plan: &'a LogicalPlan) -> f64 {
        self.rows(plan) * self.estimate(plan).row_bytes(plan)
    }

    /// About its size in a hash table.
    pub fn hash_table_bytes(&self, plan: &'a LogicalPlan) -> f64 {
        self.bytes(plan) + 16.0 * self.rows(plan)
    }

    /// A size that it is known not to exceed.
    pub fn most_bytes(&self, plan: &'a LogicalPlan) -> Option<f64> {
        let estimate = self.estimate(plan);
        let most_rows = match Node::of(plan) {
            Some(Node::Finished(finished)) => Some(finished.rows as f64),
            _ => estimate.most_rows,
        };
        most_rows.map(|rows| rows * estimate.row_bytes(plan))
    }
}
