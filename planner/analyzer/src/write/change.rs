//! UPDATE, DELETE and MERGE, as the rows to remove and the rows to add.

use std::sync::Arc;

use datafusion_common::JoinType;
use datafusion_expr::{Expr, LogicalPlan};
use itertools::Itertools;
use skep_catalog::Table;
use skep_common::{Error, HiveType, Result, Span, SqlState};
use skep_functions::Typed;
use skep_plan::logical::Sharing;
use skep_syntax::ast::{self, Ident, MergeAction, ObjectName};
use skep_tables::Snapshot;

use super::insert::fit_width;
use super::row::{assigned_value, column_indexes, table_rows, writable_table};
use crate::analysis::Analysis;
use crate::expr::bind_condition;
use crate::functions::Functions;
use crate::output::finish_query;
use crate::plan::{Plan, Slot};
use crate::query::{CteFrame, ROW_POSITION, join_on, plan_file_scan, plan_from, plan_scan};
use crate::relation::{Column, Columns, Qualifier, Relation};
use crate::scope::{Outer, Scope};
use crate::subquery::{number_rows, plan_filter};

#[derive(Clone, Debug)]
pub struct RowChanges {
    pub table: Arc<Table>,
    /// The file and position of each row that is deleted or updated, once for each source row that it matches.
    /// A third column has the number of the clause that changes it.
    pub deleted: Option<LogicalPlan>,
    /// For each clause, the indexes of the columns that it assigns. `None` unless it updates rows.
    pub assigned: Vec<Option<Vec<usize>>>,
    /// The new and updated rows.
    pub inserted: Option<LogicalPlan>,
}

pub fn plan_delete(analysis: &mut Analysis, delete: &ast::Delete) -> Result<RowChanges> {
    let ctes = CteFrame::new(&delete.with, Outer::default())?;
    let (table, rows) = target_rows(analysis, &delete.table, delete.alias.as_ref())?;
    let rows = chosen_rows(analysis, &table, rows, delete.using.as_ref(), delete.filter.as_ref(), ctes.outer())?;
    let deleted = Some(row_positions(analysis.functions, &table, rows, 0.into())?);
    Ok(RowChanges { table, deleted, assigned: vec![None], inserted: None })
}

pub fn plan_update(analysis: &mut Analysis, update: &ast::Update) -> Result<RowChanges> {
    let ctes = CteFrame::new(&update.with, Outer::default())?;
    let (table, rows) = target_rows(analysis, &update.table, update.alias.as_ref())?;
    let rows = chosen_rows(analysis, &table, rows, update.from.as_ref(), update.filter.as_ref(), ctes.outer())?;
    let shared = rows.share("updated rows", Sharing::RunOnce);
    let updated = updated_rows(analysis, &table, &update.assignments, shared.read()?, ctes.outer())?;
    let deleted = row_positions(analysis.functions, &table, shared.read()?, 0.into())?;
    let inserted = finish_query(analysis.functions, updated)?.plan;
    let assigned = vec![Some(assigned_columns(&table, &update.assignments)?)];
    Ok(RowChanges { table, deleted: Some(deleted), assigned, inserted: Some(inserted) })
}

pub fn plan_merge(analysis: &mut Analysis, merge: &ast::Merge) -> Result<RowChanges> {
    let ctes = CteFrame::new(&merge.with, Outer::default())?;
    let outer = ctes.outer();
    let (table, target) = target_rows(analysis, &merge.table, merge.alias.as_ref())?;
    let target_width = target.columns.len();
    let shared = merged_rows(analysis, merge, &table, target, outer)?.share("merged rows", Sharing::RunOnce);

    // Whether a row goes to a clause that passes a test.
    let goes_to = |rows: &Relation, test: &dyn Fn(usize) -> bool| {
        let numbers = (0..merge.clauses.len()).filter(|&number| test(number));
        let numbers = numbers.map(|number| Typed::from(number as i32).expr).collect_vec();
        let clause = rows.columns[rows.columns.len() - 1].slot.expr();
        if numbers.is_empty() { false.into() } else { Typed::new(clause.in_list(numbers, false), HiveType::Boolean) }
    };
    let rows_of = |test: &dyn Fn(usize) -> bool| -> Result<Relation> {
        let mut rows = shared.read()?;
        let condition = goes_to(&rows, test);
        rows.plan.filter(vec![condition.expr]);
        Ok(rows)
    };
    let mut added = Vec::new();
    for (number, clause) in merge.clauses.iter().enumerate() {
        let rows = rows_of(&|other| other == number)?;
        added.push(match &clause.action {
            MergeAction::Delete | MergeAction::SkipMatched | MergeAction::SkipUnmatched => continue,
            MergeAction::Update(assignments) => updated_rows(analysis, &table, assignments, rows, outer)?,
            MergeAction::Insert { columns, values } => {
                let source =
                    Relation { plan: rows.plan, columns: rows.columns.into_iter().skip(target_width).collect() };
                inserted_rows(analysis, &table, columns, values, source, outer, clause.span)
                    .map_err(|error| error.at(clause.span))?
            }
        });
    }
    let is_matched =
        |number: usize| matches!(merge.clauses[number].action, MergeAction::Update(_) | MergeAction::Delete);
    let deleted = (0..merge.clauses.len())
        .any(is_matched)
        .then(|| {
            let rows = rows_of(&is_matched)?;
            let clause = rows.columns[rows.columns.len() - 1].slot.typed();
            row_positions(analysis.functions, &table, rows, clause)
        })
        .transpose()?;
    let inserted =
        (!added.is_empty()).then(|| Plan::union(added.into_iter().map(|rows| rows.plan).collect()).into_logical());
    let assigned = merge.clauses.iter().map(|clause| match &clause.action {
        MergeAction::Update(assignments) => assigned_columns(&table, assignments).map(Some),
        _ => Ok(None),
    });
    let assigned = assigned.try_collect()?;
    Ok(RowChanges { table, deleted, assigned, inserted })
}

/// The rows of some files of a table, with NULL in the `cleared` columns.
pub fn rows_of_files(analysis: &mut Analysis, files: Snapshot, cleared: &[usize]) -> Result<LogicalPlan> {
    let table = &files.table.clone();
    let Relation { plan, columns } = plan_file_scan(&analysis.hints, files)?;
    let values = columns.iter().take(table.all_columns().count()).enumerate().map(|(index, column)| {
        (index, if cleared.contains(&index) { Typed::null(column.slot.ty.clone()) } else { column.slot.typed() })
    });
    // Rows that are only moved are not held to constraints that came after them.
    let constraints = if cleared.is_empty() { Vec::new() } else { table.constraints.clone() };
    let rows = table_rows(analysis, &Table { constraints, ..Table::clone(table) }, values, plan)?;
    Ok(finish_query(analysis.functions, rows)?.plan)
}

/// The target's columns, the source's, and the number of the first clause that applies, for each row that has one.
fn merged_rows(
    analysis: &mut Analysis,
    merge: &ast::Merge,
    table: &Table,
    target: Relation,
    outer: Outer,
) -> Result<Relation> {
    let Relation { mut plan, mut columns } = target;
    let target_width = columns.len();
    let is_matched = analysis.functions.call("isnotnull", [position_columns(table, &columns)[1].slot.typed()])?;
    let source = plan_from(analysis, &merge.source, outer)?;
    columns.extend(source.columns);
    let scope = Scope::new(&columns, outer);
    let join_type = if merge.clauses.iter().any(is_for_unmatched) { JoinType::Right } else { JoinType::Inner };
    join_on(analysis, &mut plan, source.plan, join_type, Vec::new(), &merge.on, scope)?;

    let mut branches = Vec::new();
    for (number, clause) in merge.clauses.iter().enumerate() {
        let is_shadowed = |earlier: &ast::MergeClause| {
            earlier.condition.is_none() && is_for_unmatched(earlier) == is_for_unmatched(clause)
        };
        if merge.clauses[..number].iter().any(is_shadowed) {
            let message = "this clause can never apply, since one before it has no condition";
            return Err(Error::new(SqlState::SYNTAX_ERROR, message).at(clause.span));
        }
        let mut applies: Expr =
            if is_for_unmatched(clause) { !is_matched.expr.clone() } else { is_matched.expr.clone() };
        if let Some(condition) = &clause.condition {
            // In PostgreSQL, a clause for rows that match nothing does not see the target.
            let hides_target = is_for_unmatched(clause) && analysis.functions.is_postgres();
            let visible: Columns = columns.iter().skip(if hides_target { target_width } else { 0 }).cloned().collect();
            applies = applies.and(bind_condition(analysis, condition, Scope::new(&visible, outer), &mut plan)?);
        }
        branches.extend([Typed::new(applies, HiveType::Boolean), (number as i32).into()]);
    }
    let clause: Slot = plan.slot("clause", analysis.functions.call("when", branches)?)?;
    plan.filter(vec![clause.expr().is_not_null()]);
    columns.extend([Column::new("", clause)]);
    Ok(Relation { plan, columns })
}

pub(super) fn target_rows(
    analysis: &mut Analysis,
    name: &ObjectName,
    alias: Option<&Ident>,
) -> Result<(Arc<Table>, Relation)> {
    let table = writable_table(&analysis.tables, name)?;
    analysis.note_read(&table)?;
    let rows = plan_scan(&analysis.hints, &table, alias)?;
    Ok((table, rows))
}

/// The rows that pass the filter. As in PostgreSQL, one that matches several rows of `others` is kept with any one of them.
fn chosen_rows(
    analysis: &mut Analysis,
    table: &Table,
    Relation { mut plan, mut columns }: Relation,
    others: Option<&ast::FromClause>,
    filter: Option<&ast::Expr>,
    outer: Outer,
) -> Result<Relation> {
    if let Some(others) = others {
        let span = others.first.span;
        let others = plan_from(analysis, others, outer)?;
        let is_target = |other: &&Qualifier| {
            let own = columns[0].table.as_deref().filter(|own| own.name == other.name);
            own.is_some_and(|own| own.database.is_none() || other.database.is_none() || own.database == other.database)
        };
        if let Some(twin) = others.columns.iter().filter_map(|column| column.table.as_deref()).find(is_target) {
            return Err(Error::new(SqlState::DUPLICATE_ALIAS, format!("table \"{}\" is named twice", twin.name))
                .at(span)
                .with_hint("To join the table with itself, give it an alias."));
        }
        columns.extend(others.columns);
        plan.join(others.plan, JoinType::Inner, Vec::new())?;
    }
    if let Some(filter) = filter {
        plan_filter(analysis, filter, Scope::new(&columns, outer), &mut plan)?;
    }
    if others.is_some() {
        let position = position_columns(table, &columns).into_iter().map(|column| column.slot.expr()).collect();
        let number = number_rows(analysis.context(), position, Vec::new(), &mut plan)?;
        plan.filter(vec![analysis.functions.call("=", [number.typed(), 1.into()])?.expr]);
    }
    Ok(Relation { plan, columns })
}

pub(super) fn row_positions(
    functions: Functions,
    table: &Table,
    Relation { mut plan, columns }: Relation,
    clause: Typed,
) -> Result<LogicalPlan> {
    let clause = Column::new("clause", plan.slot("clause", clause)?);
    let columns = position_columns(table, &columns).into_iter().cloned().chain([clause]).collect();
    Ok(finish_query(functions, Relation { plan, columns })?.plan)
}

/// `rows` starts with the table's own columns.
pub(super) fn updated_rows(
    analysis: &mut Analysis,
    table: &Table,
    assignments: &[ast::Assignment],
    rows: Relation,
    outer: Outer,
) -> Result<Relation> {
    let Relation { mut plan, columns } = rows;
    let mut values = columns.iter().take(table.all_columns().count()).map(|column| column.slot.typed()).collect_vec();
    for (assignment, index) in assignments.iter().zip(assigned_columns(table, assignments)?) {
        values[index] =
            assigned_value(analysis, &assignment.value, table, index, Scope::new(&columns, outer), &mut plan)?;
    }
    table_rows(analysis, table, values.into_iter().enumerate(), plan)
}

fn inserted_rows(
    analysis: &mut Analysis,
    table: &Table,
    names: &[Ident],
    values: &[ast::Expr],
    source: Relation,
    outer: Outer,
    span: Span,
) -> Result<Relation> {
    let Relation { mut plan, columns } = source;
    let mut indexes =
        if names.is_empty() { (0..table.all_columns().count()).collect() } else { column_indexes(table, names)? };
    fit_width(analysis, table, names, &mut indexes, values.len(), values.first().map_or(span, |value| value.span))?;
    let mut given = Vec::new();
    for (value, index) in values.iter().zip(indexes) {
        given.push((index, assigned_value(analysis, value, table, index, Scope::new(&columns, outer), &mut plan)?));
    }
    table_rows(analysis, table, given, plan)
}

pub(super) fn assigned_columns(table: &Table, assignments: &[ast::Assignment]) -> Result<Vec<usize>> {
    column_indexes(table, assignments.iter().map(|assignment| &assignment.column))
}

fn is_for_unmatched(clause: &ast::MergeClause) -> bool {
    matches!(clause.action, MergeAction::Insert { .. } | MergeAction::SkipUnmatched)
}

/// The columns that name a row, among `columns` that start with a scan's.
pub(super) fn position_columns<'c>(table: &Table, columns: &'c Columns) -> Vec<&'c Column> {
    let virtuals = &columns[table.all_columns().count()..];
    ROW_POSITION.iter().filter_map(|name| virtuals.iter().find(|column| column.name == *name)).collect()
}
