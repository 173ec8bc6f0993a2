//! Names the rows of a sub-plan, whatever the order of its joins, so that a count outlives the plan that showed it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};
use std::mem::discriminant;

use datafusion_expr::LogicalPlan;
use foldhash::quality::FixedState;
use skep_plan::logical::{Node, NodeRef};

use crate::sources::Sources;
use crate::text::expr_text;

/// It holds among the plans of one statement. Two that are equal by chance cost a good estimate, and nothing else.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Signature {
    digest: u64,
    /// A bit for each scan below it.
    scans: u64,
}

impl Signature {
    /// A statement's scans are numbered as it names them.
    pub fn of_scan(number: usize) -> Self {
        Self { digest: FixedState::default().hash_one(number), scans: 1 << (number % u64::BITS as usize) }
    }

    pub fn joined(self, other: Self) -> Self {
        Self { digest: self.digest.wrapping_add(other.digest), scans: self.scans | other.scans }
    }

    fn after(self, step: impl Hash) -> Self {
        Self { digest: FixedState::default().hash_one((step, self.digest)), ..self }
    }

    /// Whether it reads no scan that `whole` does not.
    pub fn may_be_part_of(self, whole: Self) -> bool {
        self.scans & !whole.scans == 0
    }
}

pub(crate) struct Signatures<'a> {
    sources: &'a Sources,
    known: RefCell<HashMap<NodeRef<'a>, Signature>>,
}

impl<'a> Signatures<'a> {
    pub fn new(sources: &'a Sources) -> Self {
        Self { sources, known: RefCell::default() }
    }

    pub fn of(&self, plan: &'a LogicalPlan) -> Signature {
        if let Some(&known) = self.known.borrow().get(&NodeRef(plan)) {
            return known;
        }
        let inputs = plan.inputs().into_iter().map(|input| self.of(input));
        let inputs = inputs.fold(Signature::default(), Signature::joined);
        let signature = match (plan, Node::of(plan)) {
            (LogicalPlan::Join(_) | LogicalPlan::Projection(_), _) | (_, Some(Node::Finished(_))) => inputs,
            // In another order of joins it may be a part of their conditions.
            (LogicalPlan::Filter(node), _) if matches!(*node.input, LogicalPlan::Join(_)) => inputs,
            (LogicalPlan::Filter(node), _) => inputs.after(expr_text(&node.predicate)),
            (LogicalPlan::Aggregate(node), _) => inputs.after(node.group_expr.len()),
            (_, Some(Node::Scan(scan))) => Signature::of_scan(self.sources.scan(scan).number),
            (_, Some(Node::Shared(shared))) => self.of(&self.sources.spooled[&shared.source.id]),
            (_, node) => inputs.after((discriminant(plan), node.map(discriminant))),
        };
        self.known.borrow_mut().insert(NodeRef(plan), signature);
        signature
    }
}
