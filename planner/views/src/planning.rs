//! Plans a statement with the materialized views that it may use, and notes what became of each.

use std::sync::Arc;

use itertools::Itertools;
use skep_catalog::{Obstacle, Table, TableKind, TableName};
use skep_common::Result;
use skep_optimizer::views::{Declined, Definition, Verdict, rewrite, tables_in};
use skep_optimizer::{Environment, Goal};
use skep_plan::physical::{PhysicalPlan, ViewNote};

use crate::Context;
use crate::Survey;
use crate::analysis::define;

/// `plan` is given the goals as they are if no view helps, or if planning with one fails.
pub fn plan_with_views(
    cx: Context,
    goals: Vec<Goal>,
    environment: &Environment,
    mut plan: impl FnMut(Vec<Goal>) -> Result<PhysicalPlan>,
) -> Result<PhysicalPlan> {
    let mut views = cx.catalog.materialized_views()?;
    if views.is_empty() {
        return plan(goals);
    }
    let mut tables = tables_in(goals.iter().map(|goal| &goal.rows));
    tables.retain(|table| cx.authority.may_select(table));
    views.retain(|view| reads_any(cx, view, &tables) && cx.authority.sees(view));
    views.sort_by(|a, b| (&a.database, &a.name).cmp(&(&b.database, &b.name)));
    let candidates = views.iter().map(|view| candidate(cx, view, &tables)).collect_vec();
    let definitions = candidates.iter().flatten().cloned().collect_vec();
    let (rewritten, verdicts) = plan_rewritten(cx, &goals, &definitions, environment, &mut plan)
        .unwrap_or_else(|error| (None, vec![Err(Declined::Failed(error)); definitions.len()]));
    let mut planned = rewritten.map_or_else(|| plan(goals), Ok)?;
    let mut verdicts = verdicts.into_iter();
    let note = |(view, candidate): (&Arc<Table>, Result<_, Declined>)| ViewNote {
        view: if view.database == cx.functions.database { view.name.clone() } else { view.full_name().to_string() },
        declined: candidate.err().or_else(|| verdicts.next()?.err()).map(|reason| reason.to_string()),
    };
    if let Some(output) = planned.outputs.first_mut() {
        output.shown_mut().notes.views = views.iter().zip(candidates).map(note).collect();
    }
    Ok(planned)
}

/// Whether the user may know that the view reads one of the tables: its text says so, or that of a view which they read.
fn reads_any(cx: Context, view: &Table, tables: &[Arc<Table>]) -> bool {
    let is_named = |name: &TableName| tables.iter().any(|it| name.name == it.name && name.database == it.database);
    let mut seen = view.build().into_iter().flat_map(|build| &build.inputs).flat_map(|inputs| &inputs.tables);
    view.query().is_some_and(|query| query.reads.iter().any(is_named))
        || seen.any(|seen| tables.iter().any(|table| table.id == seen.table)) && may_read_what_it_names(cx, view)
}

fn may_read_what_it_names(cx: Context, view: &Table) -> bool {
    view.query().into_iter().flat_map(|query| &query.reads).all(|name| {
        let found = cx.catalog.table_of(None, &name.database, &name.name);
        found.is_ok_and(|table| table.is_none_or(|table| cx.authority.may_select(&table)))
    })
}

/// Analyzes the view's query, unless its record shows that a statement on these tables cannot use it.
fn candidate(cx: Context, view: &Arc<Table>, tables: &[Arc<Table>]) -> Result<Arc<Definition>, Declined> {
    match &view.kind {
        _ if !cx.settings().planner.use_materialized_views => return Err(Declined::TurnedOff),
        TableKind::MaterializedView { rewrite_enabled: false, .. } => return Err(Declined::Disabled),
        _ if !cx.authority.may_select(view) => return Err(Declined::MayNotReadView),
        _ if !may_read_what_it_names(cx, view) => return Err(Declined::MayNotReadTables),
        _ => {}
    }
    let build = view.build().ok_or(Declined::NoRecord)?;
    let seen = build.inputs.iter().flat_map(|inputs| &inputs.tables);
    let missing = seen.filter(|seen| tables.iter().all(|table| table.id != seen.table)).collect_vec();
    for seen in &missing {
        // Not even an obstacle is told, since that can come from the rows.
        match cx.catalog.table_by_id(seen.table)? {
            Some(table) if cx.authority.may_select(&table) => {}
            Some(_) => return Err(Declined::MayNotReadTables),
            None => return Err(Declined::TableDropped),
        }
    }
    match build.obstacle {
        Some(obstacle) => return Err(Declined::Never(obstacle)),
        None if !missing.is_empty() => return Err(Declined::TablesDiffer),
        None => {}
    }
    match define(cx, view).map_err(|_| Declined::Broken)? {
        Ok(definition) if definition.is_one_block() => Ok(Arc::new(definition)),
        Err(Obstacle::HiddenTable) => Err(Declined::MayNotReadTables),
        _ => Err(Declined::MeaningChanged),
    }
}

/// A plan that uses some of the views, if there is one, and a verdict for each.
fn plan_rewritten(
    cx: Context,
    goals: &[Goal],
    definitions: &[Arc<Definition>],
    environment: &Environment,
    plan: &mut impl FnMut(Vec<Goal>) -> Result<PhysicalPlan>,
) -> Result<(Option<PhysicalPlan>, Vec<Verdict>)> {
    if definitions.is_empty() {
        return Ok((None, Vec::new()));
    }
    let generation = cx.catalog.generation();
    let is_fresh = |definition: &Arc<Definition>| Survey::take(cx, Arc::clone(definition))?.freshness();
    let plans = goals.iter().map(|goal| goal.rows.clone()).collect();
    let (plans, mut verdicts) = rewrite(plans, definitions, &is_fresh, environment)?;
    let Some(plans) = plans else { return Ok((None, verdicts)) };
    let planned =
        plan(plans.into_iter().zip(goals).map(|(rows, goal)| Goal { rows, target: goal.target.clone() }).collect())?;
    // The plan listed its files a moment after the views were found fresh, so a commit may have come between.
    if cx.catalog.generation() != generation
        && definitions.iter().zip(&verdicts).any(|(view, verdict)| verdict.is_ok() && is_fresh(view).is_err())
    {
        verdicts.iter_mut().filter(|verdict| verdict.is_ok()).for_each(|verdict| *verdict = Err(Declined::Overtaken));
        return Ok((None, verdicts));
    }
    Ok((Some(planned), verdicts))
}
