//! The pass that chooses a strategy for every join of a statement.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use datafusion_expr::LogicalPlan;
use skep_common::Result;
use skep_plan::logical::{Node, NodeRef};

use super::EquiJoin;
use super::choose::{Choice, choose_strategy};
use crate::physical::buckets::BucketFinder;
use crate::physical::facts::Facts;
use crate::physical::placement::ClusterPlacement;
use crate::tree::checkpoint;

#[derive(Default)]
pub(crate) struct JoinChoices<'a> {
    chosen: HashMap<NodeRef<'a>, Rc<Choice<'a>>>,
    visited_spools: HashSet<u64>,
}

impl<'a> JoinChoices<'a> {
    pub fn choose(facts: &Facts<'a>, placement: &ClusterPlacement, plans: &'a [LogicalPlan]) -> Result<Self> {
        let mut choices = Self::default();
        for plan in plans {
            choices.visit(facts, placement, plan)?;
        }
        Ok(choices)
    }

    pub(super) fn of(&self, join: &'a LogicalPlan) -> Rc<Choice<'a>> {
        Rc::clone(&self.chosen[&NodeRef(join)])
    }

    /// Inputs come first: a choice depends on the buckets that the joins below keep, and the memory that they take.
    fn visit(&mut self, facts: &Facts<'a>, placement: &ClusterPlacement, plan: &'a LogicalPlan) -> Result<()> {
        checkpoint()?;
        if matches!(Node::of(plan), Some(Node::Finished(_))) {
            return Ok(());
        }
        for input in plan.inputs() {
            self.visit(facts, placement, input)?;
        }
        if let LogicalPlan::Join(node) = plan {
            let finder = BucketFinder { facts, joins: self };
            let choice = choose_strategy(finder, EquiJoin::of(node), placement.workers_for(plan))?;
            self.chosen.insert(NodeRef(plan), Rc::new(choice));
        } else if let Some(Node::Shared(shared)) = Node::of(plan)
            && self.visited_spools.insert(shared.source.id)
        {
            self.visit(facts, placement, &facts.sources.spooled[&shared.source.id])?;
        }
        Ok(())
    }
}
