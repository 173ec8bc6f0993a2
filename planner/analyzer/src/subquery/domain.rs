//! The distinct values of the outer columns that a subquery mentions.
//!
//! A plan that is joined with them has those values in columns of its own, so that any node can use them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::datatypes::FieldRef;
use datafusion_common::JoinType;
use datafusion_expr::{Expr, LogicalPlan};
use itertools::Itertools;
use skep_common::Result;
use skep_functions::identity_operand;
use skep_plan::logical::{LastRound, Node, NodeRef, SharedPlan, Sharing};

use super::lift::Lifted;
use crate::plan::{Plan, column, same_value, substitute, twin};

pub struct Domain<'d> {
    outer: &'d mut Plan,
    /// The outer columns that the subquery mentions.
    mentioned: Vec<FieldRef>,
    /// The nodes of the subquery that mention one, or are above such a node.
    correlated: HashSet<NodeRef<'d>>,
    values: Option<Arc<SharedPlan>>,
}

/// A plan each of whose rows is for the outer rows that have its values of `columns`.
pub struct Localized {
    pub plan: Plan,
    /// One for each of `outer`.
    pub columns: Vec<FieldRef>,
    pub outer: Vec<FieldRef>,
}

impl Localized {
    /// Puts the plan's columns in the place of the outer query's.
    pub fn restate(&self, expr: Expr) -> Result<Expr> {
        let own = self.outer.iter().zip(&self.columns).map(|(outer, own)| (outer.name().clone(), column(own)));
        substitute(expr, &own.collect())
    }

    pub fn same_outer_values(&self, other: &Localized) -> Vec<Expr> {
        same_values(&self.columns, &other.columns)
    }
}

impl From<Localized> for Lifted {
    fn from(localized: Localized) -> Self {
        Self { conditions: same_values(&localized.outer, &localized.columns), plan: localized.plan }
    }
}

/// Values that are equal but can be told apart each have a row of their own in the domain.
fn same_values(left: &[FieldRef], right: &[FieldRef]) -> Vec<Expr> {
    let operand = |field: &FieldRef| identity_operand(column(field), field.data_type());
    left.iter().zip(right).map(|(left, right)| same_value(operand(left), operand(right))).collect()
}

impl<'d> Domain<'d> {
    pub fn new(subquery: &'d LogicalPlan, outer: &'d mut Plan) -> Self {
        let mut search = Search { outer: outer.names(), ..Search::default() };
        search.visit(subquery);
        let mentioned =
            outer.fields().iter().filter(|field| search.mentioned.contains(field.name())).cloned().collect();
        let correlated = search.correlated;
        Self { outer, mentioned, correlated, values: None }
    }

    pub fn is_correlated(&self, plan: &LogicalPlan) -> bool {
        self.correlated.contains(&NodeRef(plan))
    }

    pub fn is_mentioned_in(&self, expr: &Expr) -> bool {
        expr.column_refs().iter().any(|column| self.mentioned.iter().any(|field| *field.name() == column.name))
    }

    /// A recursion's last round, with the outer values that each of its rows is for.
    pub fn last_round(&self, round: &LastRound) -> Result<Localized> {
        let columns = self.mentioned.iter().map(twin).collect_vec();
        let round = LastRound { recursion: round.recursion, fields: [&round.fields[..], &columns].concat() };
        Ok(Localized { plan: Node::LastRound(round).leaf()?.into(), columns, outer: self.mentioned.clone() })
    }

    /// Whether the outer rows change with each round of a recursion that the subquery is in.
    pub fn changes_by_round(&self) -> bool {
        let (mut pending, mut shared) = (vec![self.outer.logical()], HashSet::new());
        while let Some(plan) = pending.pop() {
            match Node::of(plan) {
                Some(Node::LastRound(_)) => return true,
                Some(Node::Recursion(_)) => {}
                Some(Node::Shared(used)) if shared.insert(used.source.id) => pending.push(&used.source.plan),
                _ => pending.extend(plan.inputs()),
            }
        }
        false
    }

    pub fn localize(&mut self, lifted: Lifted) -> Result<Localized> {
        let mut localized = self.read()?;
        let conditions = lifted.conditions.into_iter().map(|condition| localized.restate(condition)).try_collect()?;
        localized.plan.join(lifted.plan, JoinType::Inner, conditions)?;
        Ok(localized)
    }

    /// One row for each distinct combination of values.
    pub fn read(&mut self) -> Result<Localized> {
        let values = match &self.values {
            Some(values) => Arc::clone(values),
            None => {
                let values = self.share_outer()?;
                Arc::clone(self.values.insert(values))
            }
        };
        let (plan, columns) = read_as_twins(&values, values.plan.schema().fields())?;
        Ok(Localized { plan, columns, outer: self.mentioned.clone() })
    }

    /// The outer plan runs once, since a second run could give other rows, as with `rand()` or a LIMIT.
    fn share_outer(&mut self) -> Result<Arc<SharedPlan>> {
        let rows = SharedPlan::new("outer query", self.outer.logical().clone(), Sharing::RunOnce);
        *self.outer = Plan::read(
            &rows,
            self.outer.fields().iter().map(|field| (field.name().clone(), Arc::clone(field))).collect(),
        )?;
        let (mut values, columns) = read_as_twins(&rows, &self.mentioned)?;
        values.aggregate(&columns, Vec::new())?;
        Ok(SharedPlan::new("outer values", values.into_logical(), Sharing::MayCopy))
    }
}

fn read_as_twins(source: &Arc<SharedPlan>, fields: &[FieldRef]) -> Result<(Plan, Vec<FieldRef>)> {
    let twins = fields.iter().map(twin).collect_vec();
    let columns = fields.iter().map(|field| field.name().clone()).zip(twins.iter().cloned()).collect();
    Ok((Plan::read(source, columns)?, twins))
}

/// Finds where a plan names columns of the outer query.
#[derive(Default)]
struct Search<'s, 'p> {
    outer: HashSet<&'s str>,
    mentioned: HashSet<String>,
    correlated: HashSet<NodeRef<'p>>,
    shared: HashMap<u64, bool>,
    /// The recursions that are correlated, as their last rounds then are too.
    recursions: HashSet<u64>,
}

impl<'p> Search<'_, 'p> {
    /// Whether the plan is correlated.
    fn visit(&mut self, plan: &'p LogicalPlan) -> bool {
        let mut is_correlated =
            matches!(Node::of(plan), Some(Node::LastRound(round)) if self.recursions.contains(&round.recursion));
        if let Some(Node::Shared(shared)) = Node::of(plan) {
            let source = &shared.source;
            is_correlated = self.shared.get(&source.id).copied().unwrap_or_else(|| self.visit(&source.plan));
            self.shared.insert(source.id, is_correlated);
        }
        let inputs = plan.inputs();
        for input in &inputs {
            is_correlated |= self.visit(input);
        }
        if let Some(Node::Recursion(recursion)) = Node::of(plan)
            && is_correlated
            && self.recursions.insert(recursion.id)
        {
            self.shared.clear();
            self.visit(inputs[1]);
        }
        for expr in plan.expressions() {
            for column in expr.column_refs() {
                // The outer plan itself is inside a subquery that an earlier pass joined with its domain.
                let is_own = || inputs.iter().any(|input| input.schema().has_column(column));
                if self.outer.contains(column.name.as_str()) && !is_own() {
                    self.mentioned.insert(column.name.clone());
                    is_correlated = true;
                }
            }
        }
        if is_correlated {
            self.correlated.insert(NodeRef(plan));
        }
        is_correlated
    }
}
