//! WITH RECURSIVE: `start UNION [ALL] step`, where the step reads the rows that the round before it gave.

use std::cell::{Cell, RefCell};

use datafusion_common::JoinType;
use datafusion_expr::LogicalPlan;
use itertools::Itertools;
use skep_common::{Error, HiveType, Result, Span, SqlState};
use skep_functions::{Typed, Unify};
use skep_plan::logical::{LastRound, Node, Recursion, fresh_id};
use skep_syntax::ast::{self, Ident, OrderAndLimit, QueryBody, SetOperation, SetOperator};

use super::common_type::column_type;
use super::set::{cast_columns, check_width, plan_set_operations};
use super::{CteFrame, RowOrder, plan_body};
use crate::analysis::Analysis;
use crate::functions::Functions;
use crate::relation::{Columns, Relation};
use crate::scope::Outer;

/// How often a step is analyzed with wider types than the start's. After that its values are cast.
const MOST_WIDENINGS: usize = 3;

/// What a recursive query's name means inside it.
#[derive(Default)]
pub struct SelfReference {
    /// While its step is being analyzed, the recursion's id and columns.
    rounds: RefCell<Option<(u64, Columns)>>,
    was_read: Cell<bool>,
}

impl SelfReference {
    pub fn read(&self, name: &Ident) -> Result<Relation> {
        let Some((recursion, columns)) = self.rounds.borrow().clone() else {
            let message = format!("\"{name}\" can name itself only after its last UNION");
            return Err(invalid(message, name.span).with_hint("Write it as start UNION [ALL] step."));
        };
        if self.was_read.replace(true) {
            return Err(invalid(format!("\"{name}\" can name itself only once"), name.span));
        }
        let slots = columns.iter().map(|column| column.slot.twin()).collect_vec();
        let fields = slots.iter().map(|slot| slot.field.clone()).collect();
        let plan = Node::LastRound(LastRound { recursion, fields }).leaf()?.into();
        Ok(Relation { plan, columns: columns.with_slots(slots) })
    }
}

fn invalid(message: String, span: Span) -> Error {
    Error::new(SqlState::INVALID_RECURSION, message).at(span)
}

/// `None` for a CTE that does not name itself where a recursive one would.
pub fn plan_recursive(
    analysis: &mut Analysis,
    cte: &ast::Cte,
    self_reference: &SelfReference,
    outer: Outer,
) -> Result<Option<Relation>> {
    let mut query = &cte.query;
    while let QueryBody::Nested(inner) = &query.body
        && query.with.is_empty()
        && query.order_and_limit.is_empty()
    {
        query = inner;
    }
    let QueryBody::SetOperations(first, operations) = &query.body else { return Ok(None) };
    let [earlier @ .., last @ SetOperation { operator: SetOperator::Union, .. }] = &operations[..] else {
        return Ok(None);
    };
    if !cte.recursive {
        return Ok(None);
    }
    let Relation { plan, columns } = analysis.nested(super::QUERY_LEVELS, |analysis| {
        plan_set_operations(analysis, first, earlier, CteFrame::new(&query.with, outer)?.outer())
    })?;
    let start = Relation { plan, columns: columns.renamed(&cte.columns)? };
    let id = fresh_id();
    let mut types = start.columns.iter().map(|column| column.slot.ty.clone()).collect_vec();
    let mut widenings = 0;
    let (start, step) = loop {
        let start = cast_columns(analysis.functions, start.clone(), &types)?;
        self_reference.rounds.replace(Some((id, start.columns.clone())));
        let step = analysis.nested(super::QUERY_LEVELS, |analysis| {
            let ctes = CteFrame::new(&query.with, outer)?;
            plan_body(analysis, &last.right, &OrderAndLimit::default(), ctes.outer(), RowOrder::Unseen)
        })?;
        self_reference.rounds.take();
        if !self_reference.was_read.take() {
            return Ok(None);
        }
        check_width(types.len(), &step, last.span)?;
        let wider = widened_types(analysis.functions, &start, &step, last.span)?;
        if wider == types || widenings == MOST_WIDENINGS {
            break (start, cast_columns(analysis.functions, step, &types).map_err(|error| error.at(last.span))?);
        }
        (types, widenings) = (wider, widenings + 1);
    };
    if !query.order_and_limit.is_empty() || types.is_empty() {
        return Err(Error::unsupported("a recursive query with ORDER BY, LIMIT or no columns")
            .at(cte.name.span)
            .with_hint("Order and limit the query that reads it."));
    }
    if let Err(place) = reads_round(step.plan.logical()) {
        return Err(invalid(format!("\"{}\" cannot name itself {place}", cte.name), cte.name.span));
    }
    let slots = start.columns.iter().map(|column| column.slot.twin()).collect_vec();
    let fields = slots.iter().map(|slot| slot.field.clone()).collect();
    let columns = start.columns.clone().with_slots(slots);
    let inputs = vec![start.plan.into_logical(), step.plan.into_logical()];
    let recursion = Recursion { id, name: cte.name.name.clone(), fields, types, distinct: !last.all };
    Ok(Some(Relation { plan: Node::Recursion(recursion).over_all(inputs)?.into(), columns }))
}

/// The types that hold the values of both parts. A decimal that grows would do so in each round, so it takes all 38 digits.
fn widened_types(functions: Functions, start: &Relation, step: &Relation, span: Span) -> Result<Vec<HiveType>> {
    let widened = |(number, (own, next)): (usize, (Typed, Typed))| {
        let mismatch = |_, _: &HiveType| {
            let message = format!("column {number} is {} at the start and {} in the step", own.ty, next.ty);
            Error::new(SqlState::DATATYPE_MISMATCH, message).with_hint("Cast them to one type.")
        };
        let both = vec![own.clone(), next.clone()];
        let common = column_type(functions, ("the two sides'", Unify::SetOperation), both, mismatch);
        let scale = |ty: &HiveType| if let HiveType::Decimal { scale, .. } = ty { *scale } else { 0 };
        Ok(match common.map_err(|error| error.at(span))? {
            common if common == own.ty => common,
            HiveType::Decimal { .. } if scale(&next.ty) > scale(&own.ty) => {
                HiveType::decimal(HiveType::MAX_PRECISION, scale(&own.ty).max(scale(&HiveType::BARE_NUMERIC)))
            }
            HiveType::Decimal { .. } => HiveType::decimal(HiveType::MAX_PRECISION, scale(&own.ty)),
            HiveType::Varchar(_) | HiveType::Char(_) => HiveType::String,
            common => common,
        })
    };
    (1..).zip(start.columns.iter().map(|column| column.slot.typed()).zip(step.values())).map(widened).collect()
}

/// Whether the plan reads the last round. The error says where it does so that more of its rows could take rows away.
fn reads_round(plan: &LogicalPlan) -> Result<bool, &'static str> {
    let inputs: Vec<_> = plan.inputs().into_iter().map(reads_round).try_collect()?;
    match (plan, &inputs[..]) {
        (LogicalPlan::Aggregate(node), [true]) if !node.aggr_expr.is_empty() => {
            Err("under an aggregate, or in a subquery")
        }
        (LogicalPlan::Join(join), &[left, right]) => match join.join_type {
            JoinType::LeftSemi | JoinType::LeftAnti if right => Err("in a subquery, or after EXCEPT or INTERSECT"),
            JoinType::Left | JoinType::Full if right => Err("on the optional side of an outer join"),
            JoinType::Right | JoinType::Full if left => Err("on the optional side of an outer join"),
            _ => Ok(left || right),
        },
        _ => Ok(inputs.contains(&true) || matches!(Node::of(plan), Some(Node::LastRound(_)))),
    }
}
