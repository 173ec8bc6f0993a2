//! Joins.

use std::collections::HashSet;

use datafusion_common::JoinType;
use datafusion_expr::Expr;
use itertools::Itertools;
use skep_common::{Error, Result, Span, SqlState};
use skep_functions::{Typed, postgres};
use skep_plan::logical::Sharing;
use skep_syntax::ast::{self, ExprKind, Ident, JoinCondition, JoinKind, Literal};

use super::from::plan_from_item;
use super::generate::OnEmpty;
use crate::analysis::Analysis;
use crate::expr::bind_condition;
use crate::functions::Functions;
use crate::plan::Plan;
use crate::relation::{Column, Columns, Presence, Relation, Visibility};
use crate::scope::{Outer, Scope};
use crate::subquery::{decorrelate, graft, plan_filter};

pub fn plan_join(analysis: &mut Analysis, mut left: Relation, join: &ast::Join, outer: Outer) -> Result<Relation> {
    let join_type = match join.kind {
        JoinKind::Inner => JoinType::Inner,
        JoinKind::Left => JoinType::Left,
        JoinKind::Right => JoinType::Right,
        JoinKind::Full => JoinType::Full,
        JoinKind::LeftSemi => JoinType::LeftSemi,
        JoinKind::LeftAnti => JoinType::LeftAnti,
    };
    let sees_left = join.right.is_lateral() && !matches!(join_type, JoinType::Right | JoinType::Full);
    let scope = Scope::new(&left.columns, outer);
    let mut right = plan_from_item(analysis, &join.right, if sees_left { scope.for_subquery() } else { outer })?;
    refuse_repeated_table(&left.columns, &right.columns, join.right.span)?;
    if matches!(join_type, JoinType::Left | JoinType::Full) {
        right.columns = right.columns.with_presence(Presence::Optional);
    }
    if matches!(join_type, JoinType::Right | JoinType::Full) {
        left.columns = left.columns.with_presence(Presence::Optional);
    }
    let mut conditions = Vec::new();
    if sees_left {
        if let Some(plan) = grafted(join, &right.plan, &left.plan)? {
            left.columns.extend(right.columns);
            let mut joined = Relation { plan, columns: left.columns };
            if let JoinCondition::On(on) = &join.condition {
                plan_filter(analysis, on, Scope::new(&joined.columns, outer), &mut joined.plan)?;
            }
            return Ok(joined);
        }
        let lifted = decorrelate(analysis.functions, right.plan, &mut left.plan)?;
        (right.plan, conditions) = (lifted.plan, lifted.conditions);
    }
    if let (JoinType::Full, JoinCondition::On(on)) = (join_type, &join.condition)
        && on.has_subquery()
    {
        return full_join_in_halves(analysis, left, right, on, outer);
    }

    let (Relation { mut plan, mut columns }, left_count) = (left.clone(), left.columns.len());
    columns.extend(right.columns.iter().cloned());
    match &join.condition {
        JoinCondition::On(on) => {
            join_on(analysis, &mut plan, right.plan, join_type, conditions, on, Scope::new(&columns, outer))?
        }
        JoinCondition::None => plan.join(right.plan, join_type, conditions)?,
        JoinCondition::Using(names, alias) => {
            return join_using(analysis.functions, [left, right], join_type, conditions, names, alias.as_ref());
        }
        JoinCondition::Natural => {
            let names = common_names(&left.columns, &right.columns, join.span);
            return join_using(analysis.functions, [left, right], join_type, conditions, &names, None);
        }
    }
    if matches!(join_type, JoinType::LeftSemi | JoinType::LeftAnti) {
        columns = columns.into_iter().take(left_count).collect();
    }
    Ok(Relation { plan, columns })
}

/// The left side with a lateral source's steps put on top of it, if that spares the join.
fn grafted(join: &ast::Join, right: &Plan, left: &Plan) -> Result<Option<Plan>> {
    let is_true = |on: &ast::Expr| matches!(on.kind, ExprKind::Literal(Literal::Boolean(true)));
    match (join.kind, &join.condition) {
        (JoinKind::Inner, JoinCondition::None | JoinCondition::On(_)) => graft(right, OnEmpty::DropRow, left),
        (JoinKind::Left, JoinCondition::On(on)) if is_true(on) => graft(right, OnEmpty::KeepRow, left),
        _ => Ok(None),
    }
}

/// The names that both sides have, in the order of the left.
fn common_names(left: &Columns, right: &Columns, span: Span) -> Vec<Ident> {
    let is_visible = |column: &&Column| column.visibility == Visibility::Always;
    let on_right: HashSet<_> = right.iter().filter(is_visible).map(|column| &column.name).collect();
    let common = left.iter().filter(is_visible).filter(|column| on_right.contains(&column.name));
    let name = |column: &Column| Ident { name: column.name.clone(), exact: Some(column.label.clone()), span };
    common.unique_by(|column| &column.name).map(name).collect()
}

/// `scope` has the columns of both sides.
pub fn join_on(
    analysis: &mut Analysis,
    left: &mut Plan,
    mut right: Plan,
    join_type: JoinType,
    mut conditions: Vec<Expr>,
    on: &ast::Expr,
    scope: Scope,
) -> Result<()> {
    match join_type {
        _ if !on.has_subquery() => {
            conditions.push(bind_condition(analysis, on, scope, left)?);
            left.join(right, join_type, conditions)
        }
        JoinType::Inner => {
            left.join(right, join_type, conditions)?;
            plan_filter(analysis, on, scope, left)
        }
        JoinType::Right => {
            std::mem::swap(left, &mut right);
            join_on(analysis, left, right, JoinType::Left, conditions, on, scope)
        }
        JoinType::Full => Err(Error::internal("a full join with a subquery was not split")),
        // The rows that match are a subquery of the right side, which is correlated with the left.
        _ => {
            plan_filter(analysis, on, scope, &mut right)?;
            let matches = decorrelate(analysis.functions, right, left)?;
            left.join(matches.plan, join_type, [conditions, matches.conditions].concat())
        }
    }
}

/// A full join as a left join, and the right rows that match nothing. Each half can have a subquery in its condition.
fn full_join_in_halves(
    analysis: &mut Analysis,
    left: Relation,
    right: Relation,
    on: &ast::Expr,
    outer: Outer,
) -> Result<Relation> {
    let sides = [left.share("left side", Sharing::RunOnce), right.share("right side", Sharing::RunOnce)];
    let mut half = |join_type: JoinType| {
        let (Relation { mut plan, mut columns }, Relation { plan: mut other, columns: on_right }) =
            (sides[0].read()?, sides[1].read()?);
        let absent = if join_type == JoinType::LeftAnti { columns.len() } else { 0 };
        columns.extend(on_right);
        if join_type == JoinType::LeftAnti {
            std::mem::swap(&mut plan, &mut other);
        }
        join_on(analysis, &mut plan, other, join_type, Vec::new(), on, Scope::new(&columns, outer))?;
        let slots = columns.iter().map(|column| column.slot.twin()).collect_vec();
        let values = columns.iter().enumerate().map(|(position, Column { slot, .. })| {
            if position < absent { Typed::null(slot.ty.clone()).expr } else { slot.expr() }
        });
        plan.project(values.zip(slots.iter().map(|slot| slot.field.clone())))?;
        Ok::<_, Error>(Relation { plan, columns: columns.with_slots(slots) })
    };
    let (matched, unmatched) = (half(JoinType::Left)?, half(JoinType::LeftAnti)?);
    Ok(Relation { plan: Plan::union(vec![matched.plan, unmatched.plan]), columns: matched.columns })
}

fn join_using(
    functions: Functions,
    [left, right]: [Relation; 2],
    join_type: JoinType,
    mut conditions: Vec<Expr>,
    names: &[Ident],
    alias: Option<&Ident>,
) -> Result<Relation> {
    if let Some(name) = names.iter().duplicates_by(|name| &name.name).next() {
        return Err(Error::new(SqlState::DUPLICATE_COLUMN, format!("USING names \"{name}\" twice")).at(name.span));
    }
    let mut merged: Vec<(&str, Typed)> = Vec::new();
    for name in names {
        let [from_left, from_right] = [(&left, "left"), (&right, "right")].map(|(side, which)| {
            let missing = || {
                Error::new(SqlState::UNDEFINED_COLUMN, format!("the {which} side of the join has no column \"{name}\""))
            };
            side.columns.find(name)?.map(|column| column.slot.typed()).ok_or_else(|| missing().at(name.span))
        });
        let pair = [from_left?, from_right?];
        conditions.push(functions.call_as_written("=", pair.clone()).map_err(|error| error.at(name.span))?.expr);
        merged.push((name.label(), merged_value(functions, pair, join_type)?));
    }
    let mut plan = left.plan;
    plan.join(right.plan, join_type, conditions)?;
    if matches!(join_type, JoinType::LeftSemi | JoinType::LeftAnti) {
        return Ok(Relation { plan, columns: left.columns });
    }
    let shared = names.iter().zip(plan.slots(merged)?).map(|(name, slot)| Column::new(name.label(), slot));
    let shared = shared.collect::<Columns>().aliased(alias).into_iter();
    let own = left.columns.into_iter().chain(right.columns).map(|column| {
        if column.visibility == Visibility::Always && names.iter().any(|name| name.name == column.name) {
            Column { visibility: Visibility::Qualified, ..column }
        } else {
            column
        }
    });
    Ok(Relation { plan, columns: shared.chain(own).collect() })
}

/// In PostgreSQL it has the type that the two sides have in common, whichever it is taken from.
fn merged_value(functions: Functions, pair: [Typed; 2], join_type: JoinType) -> Result<Typed> {
    let pair =
        if functions.is_postgres() { postgres::unify("USING", pair.into(), functions.context)?.0 } else { pair.into() };
    match join_type {
        JoinType::Full => functions.call("coalesce", pair),
        JoinType::Right => Ok(pair[1].clone()),
        _ => Ok(pair[0].clone()),
    }
}

fn refuse_repeated_table(left: &Columns, right: &Columns, span: Span) -> Result<()> {
    let tables = |columns| {
        let columns: &Columns = columns;
        columns.iter().filter_map(|column| column.table.as_deref()).dedup_by(|a, b| std::ptr::eq(*a, *b))
    };
    let on_right: HashSet<_> = tables(right).collect();
    match tables(left).find(|table| on_right.contains(table)) {
        Some(table) => Err(Error::new(
            SqlState::DUPLICATE_ALIAS,
            format!("the FROM clause has two tables named \"{}\"", table.name),
        )
        .at(span)
        .with_hint("Give each its own alias.")),
        None => Ok(()),
    }
}
