//! INSERT ... ON CONFLICT, as a join of the proposed rows with the stored ones.
//!
//! No index finds a conflict, so the statement must keep other writers out while it runs.

use std::sync::Arc;

use datafusion_common::JoinType;
use datafusion_expr::{Expr, SortExpr, lit};
use itertools::Itertools;
use skep_catalog::{Constraint, ConstraintKind, Table};
use skep_common::{Error, Result, SqlState};
use skep_functions::Assertion;
use skep_plan::logical::Sharing;
use skep_syntax::ast::{self, ConflictKey};

use super::change::{RowChanges, assigned_columns, position_columns, row_positions, target_rows, updated_rows};
use super::insert::plan_insert;
use super::row::column_indexes;
use crate::analysis::Analysis;
use crate::expr::bind_condition;
use crate::output::finish_query;
use crate::plan::{Plan, Slot};
use crate::query::{CteFrame, plan_scan};
use crate::relation::{Column, Columns, Qualifier, Relation};
use crate::scope::{Outer, Scope};
use crate::subquery::number_rows;

/// Indexes into [`Table::all_columns`].
type Key = Vec<usize>;

pub fn plan_upsert(analysis: &mut Analysis, upsert: &ast::Upsert) -> Result<RowChanges> {
    let (table, stored) = target_rows(analysis, &upsert.table, upsert.alias.as_ref())?;
    let keys = conflict_keys(&table, &upsert.key).map_err(|error| error.at(upsert.span))?;
    let proposed = proposed_rows(analysis, &table, &upsert.insert)?;
    let Some(update) = &upsert.update else {
        let inserted = rows_without_conflict(analysis, &table, proposed, &keys)?;
        let inserted = Some(finish_query(analysis.functions, inserted)?.plan);
        return Ok(RowChanges { table, deleted: None, assigned: Vec::new(), inserted });
    };
    let ctes = CteFrame::new(&upsert.insert.with, Outer::default())?;
    let stored_width = stored.columns.len();
    let acting = acting_rows(analysis, &table, [stored, proposed], &keys[0], update, ctes.outer())?
        .share("proposed rows", Sharing::RunOnce);
    let rows_where = |test: fn(Expr) -> Expr| -> Result<Relation> {
        let mut rows = acting.read()?;
        rows.plan.filter(vec![test(position_columns(&table, &rows.columns)[1].slot.expr())]);
        Ok(rows)
    };
    let updated = updated_rows(analysis, &table, &update.assignments, rows_where(Expr::is_not_null)?, ctes.outer())?;
    let deleted = row_positions(analysis.functions, &table, rows_where(Expr::is_not_null)?, 0.into())?;
    let Relation { plan, columns } = rows_where(Expr::is_null)?;
    let new = Relation { plan, columns: columns.into_iter().skip(stored_width).collect() }.exact()?;
    let inserted = Plan::union(vec![updated.plan, new.plan]).into_logical();
    let assigned = vec![Some(assigned_columns(&table, &update.assignments)?)];
    Ok(RowChanges { table, deleted: Some(deleted), assigned, inserted: Some(inserted) })
}

fn conflict_keys(table: &Table, named: &ConflictKey) -> Result<Vec<Key>> {
    let key_of = |constraint: &Constraint| -> Key {
        table.all_columns().positions(|column| constraint.columns.contains(&column.name)).collect()
    };
    let is_key =
        |constraint: &&Constraint| matches!(constraint.kind, ConstraintKind::PrimaryKey | ConstraintKind::Unique);
    let mut keys = table.constraints.iter().filter(is_key);
    match named {
        ConflictKey::Any => Ok(keys.map(key_of).unique().collect()),
        ConflictKey::Constraint(name) => {
            let missing = format!("table \"{}\" has no key \"{name}\"", table.name);
            let found = keys.find(|key| key.name == name.name);
            found
                .map(|key| vec![key_of(key)])
                .ok_or_else(|| Error::new(SqlState::UNDEFINED_OBJECT, missing).at(name.span))
        }
        ConflictKey::Columns(names) => {
            let wanted = column_indexes(table, names)?.into_iter().sorted().collect_vec();
            if keys.any(|key| key_of(key) == wanted) {
                return Ok(vec![wanted]);
            }
            let message = format!("table \"{}\" has no PRIMARY KEY or UNIQUE constraint on these columns", table.name);
            Err(Error::new(SqlState::INVALID_COLUMN_REFERENCE, message).with_hint(format!(
                "Declare one: ALTER TABLE {} ADD UNIQUE ({}).",
                table.name,
                names.iter().join(", ")
            )))
        }
    }
}

/// Whole rows of the table, under the name `excluded`.
fn proposed_rows(analysis: &mut Analysis, table: &Table, insert: &ast::Insert) -> Result<Relation> {
    let plan: Plan = plan_insert(analysis, insert)?.swap_remove(0).rows.plan.into();
    let columns = table.all_columns().zip(plan.fields());
    let columns: Columns = columns
        .map(|(column, field)| Column::new(&column.name, Slot { field: field.clone(), ty: column.ty.clone() }))
        .collect();
    Ok(Relation { plan, columns: columns.qualified(Some(Qualifier { database: None, name: "excluded".to_owned() })) })
}

fn same_key(analysis: &Analysis, key: &Key, left: &Columns, right: &Columns) -> Result<Vec<Expr>> {
    let equal =
        |&index: &usize| Ok(analysis.functions.call("=", [left[index].slot.typed(), right[index].slot.typed()])?.expr);
    key.iter().map(equal).collect()
}

/// Whether a row is the first in that order with its key, among those that agree in `within`. A key that holds a NULL is
/// like no other.
fn is_first(
    analysis: &Analysis,
    rows: &mut Relation,
    key: &Key,
    within: Vec<Expr>,
    order: Vec<SortExpr>,
) -> Result<Expr> {
    let values = key.iter().map(|&index| rows.columns[index].slot.typed()).collect_vec();
    let has_null = values.iter().fold(lit(false), |found, value| found.or(value.expr.clone().is_null()));
    let groups = rows.plan.key_slots(values)?.iter().map(Slot::expr).chain(within).collect();
    let number = number_rows(analysis.context(), groups, order, &mut rows.plan)?;
    Ok(analysis.functions.call("=", [number.typed(), 1.into()])?.expr.or(has_null))
}

/// DO NOTHING: the rows that conflict with no stored row, and with no row that is inserted before them.
fn rows_without_conflict(
    analysis: &Analysis,
    table: &Arc<Table>,
    mut rows: Relation,
    keys: &[Key],
) -> Result<Relation> {
    let ordinal = number_rows(analysis.context(), Vec::new(), Vec::new(), &mut rows.plan)?;
    for key in keys {
        let stored = plan_scan(&analysis.hints, table, None)?;
        let conditions = same_key(analysis, key, &rows.columns, &stored.columns)?;
        rows.plan.join(stored.plan, JoinType::LeftAnti, conditions)?;
    }
    // The keys are taken one by one. That is wrong only if a row displaces another and then is skipped itself.
    let mut displaced_none = lit(true);
    for (position, key) in keys.iter().enumerate() {
        let is_kept = is_first(analysis, &mut rows, key, Vec::new(), vec![ordinal.expr().sort(true, true)])?;
        let is_last_of_key = if position + 1 < keys.len() {
            is_first(analysis, &mut rows, key, Vec::new(), vec![ordinal.expr().sort(false, true)])?
        } else {
            lit(true)
        };
        let message = "ON CONFLICT DO NOTHING is not supported for new rows that conflict in a chain of different keys";
        let rule = is_kept.clone().or(displaced_none.clone());
        rows.plan.filter(vec![Assertion::new(SqlState::FEATURE_NOT_SUPPORTED, message).guard(is_kept, rule)]);
        displaced_none = displaced_none.and(is_last_of_key);
    }
    Ok(rows)
}

/// DO UPDATE: each proposed row that is inserted or updates a row, after the columns of the row that it updates.
fn acting_rows(
    analysis: &mut Analysis,
    table: &Table,
    [stored, proposed]: [Relation; 2],
    key: &Key,
    update: &ast::ConflictUpdate,
    outer: Outer,
) -> Result<Relation> {
    let Relation { mut plan, mut columns } = stored;
    let conditions = same_key(analysis, key, &columns, &proposed.columns)?;
    let is_new = position_columns(table, &columns)[1].slot.expr().is_null();
    let stored_width = columns.len();
    columns.extend(proposed.columns);
    plan.join(proposed.plan, JoinType::Right, conditions)?;
    if let Some(filter) = &update.filter {
        let passes = bind_condition(analysis, filter, Scope::new(&columns, outer), &mut plan)?;
        let passes = datafusion_expr::when(is_new, lit(true)).otherwise(passes)?;
        plan.filter(vec![passes]);
    }
    // Keys are not enforced, so one proposed row may update several stored ones, but each only once.
    let row = position_columns(table, &columns).into_iter().map(|column| column.slot.expr()).collect_vec();
    let mut rows = Relation { plan, columns };
    let is_once =
        is_first(analysis, &mut rows, &key.iter().map(|index| stored_width + index).collect(), row, Vec::new())?;
    let message = "ON CONFLICT DO UPDATE cannot change a row twice: two of the new rows have the same key";
    rows.plan.filter(vec![Assertion::new(SqlState::CARDINALITY_VIOLATION, message).filter(is_once)]);
    Ok(rows)
}
