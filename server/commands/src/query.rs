//! Plans and runs the part of a statement that makes rows, and explains it.

use std::time::Instant;

use arrow::array::RecordBatch;
use futures::{TryStreamExt, future, stream};
use skep_analyzer::{Analyzer, TableRead};
use skep_common::{Error, HiveType, Notice, Result};
use skep_engine::{Attempts, Column, Fingerprint, Outcome, Rows, RowsAndTarget, Started, StatementContext};
use skep_explain::{Explained, Measurements};
use skep_plan::physical::PhysicalPlan;
use skep_syntax::ast::{Definition, Explain, Query, Statement, Write};
use skep_tables::WriteTarget;

use crate::dependencies;

const EXPLAIN_LABEL: &str = "Explain";

/// The options of Hive's EXPLAIN that ask for something other than a plan.
const OTHER_REPORTS: [&str; 5] = ["ast", "authorization", "ddl", "locks", "rewrite"];

pub async fn run(cx: &StatementContext, query: &Query) -> Result<Rows> {
    let mut analyzer = cx.analyzer();
    let analyzed = analyzer.query(query)?;
    let columns = Column::all_of(&analyzed, cx.subject);
    let is_cacheable = cx.settings().session.result_cache
        && !analyzer.reads().is_empty()
        && Fingerprint::is_possible(cx, &analyzed.plan);
    let mut attempts = Attempts::new(cx, vec![(analyzed.plan.clone(), None)]);
    let (batches, fingerprint) = loop {
        let plan = attempts.plan()?;
        let fingerprint = is_cacheable.then(|| Fingerprint::of(cx, query, analyzer.reads(), &plan.snapshots)).flatten();
        if let Some(batches) = fingerprint.as_ref().and_then(|fingerprint| cx.engine.cache.get(fingerprint)) {
            if let Some(statement) = &cx.statement {
                statement.record.update(|summary| summary.was_cached = true);
            }
            return Ok(Rows::new(columns, stream::iter(batches.into_iter().map(Ok))));
        }
        let noted = skep_engine::note_wanted_views(cx, &analyzed.plan, &plan);
        match future::join(attempts.start(plan), noted).await.0 {
            Err(error) if attempts.may_retry_after(&error) => {}
            started => break (started?.batches.map_ok(|(_, batch)| batch), fingerprint),
        }
    };
    Ok(match fingerprint {
        Some(fingerprint) => Rows::new(columns, cx.engine.cache.keeping(cx, fingerprint, batches)),
        None => Rows::new(columns, batches),
    })
}

/// Runs the plans of one statement together. One with a target gives descriptions of the files that it wrote.
pub(crate) async fn run_writes(cx: &StatementContext, writes: Vec<RowsAndTarget>) -> Result<Vec<Vec<RecordBatch>>> {
    let count = writes.len();
    fold_writes(cx, writes, || vec![Vec::new(); count], |outputs, position, batch| outputs[position].push(batch)).await
}

/// The same for outputs that are too large to keep. `take` gets each batch with the position of its plan.
pub(crate) async fn fold_writes<T>(
    cx: &StatementContext,
    writes: Vec<RowsAndTarget>,
    start: impl Fn() -> T,
    take: impl Fn(&mut T, usize, RecordBatch),
) -> Result<T> {
    let mut attempts = Attempts::new(cx, writes);
    loop {
        let mut taken = start();
        let plan = attempts.plan()?;
        match run_to_end(&mut attempts, plan, |position, batch| take(&mut taken, position, batch)).await {
            Err(error) if attempts.may_retry_after(&error) => {}
            outcome => return outcome.map(|_| taken),
        }
    }
}

/// Gives the plan that ran, which may have replaced this one.
async fn run_to_end(
    attempts: &mut Attempts<'_>,
    plan: PhysicalPlan,
    mut take: impl FnMut(usize, RecordBatch),
) -> Result<Explained> {
    let Started { mut batches, explained } = attempts.start(plan).await?;
    while let Some((position, batch)) = batches.try_next().await? {
        take(position, batch);
    }
    Ok(explained)
}

pub fn explain_columns() -> Vec<Column> {
    vec![Column::new(EXPLAIN_LABEL, HiveType::String)]
}

pub async fn explain(cx: &StatementContext, explain: &Explain) -> Result<Outcome> {
    if let Some(option) = explain.options.iter().find(|option| OTHER_REPORTS.contains(&option.name.as_str())) {
        return Err(Error::unsupported(format!("EXPLAIN {}", option.name.to_uppercase())).at(option.span));
    }
    let started = Instant::now();
    let (goals, reads) = goals_of(cx, &explain.statement)?;
    // The first goal of such a statement names the rows that go, unless it only inserts.
    let removes_rows = matches!(&explain.statement, Statement::Write(write) if !matches!(**write, Write::Insert(_)))
        && goals.first().is_some_and(|(_, target)| target.is_none());
    let mut attempts = Attempts::new(cx, goals);
    if explain.options.iter().any(|option| option.name == "dependency") {
        return Outcome::text(&[EXPLAIN_LABEL], [[dependencies::report(cx, &reads, &attempts.plan()?.snapshots)]]);
    }
    let explained = loop {
        let mut plan = attempts.plan()?;
        if removes_rows && plan.outputs[0].has_stages() {
            let reason = "the server rewrites the files that lose these rows, or writes an Iceberg table's deletes";
            plan.outputs[0].shown_mut().notes.local.get_or_insert_with(|| reason.into());
        }
        if !explain.analyze {
            break Explained::new(&plan, &Measurements::new(plan.nodes()));
        }
        match run_to_end(&mut attempts, plan, |_, _| {}).await {
            Err(error) if attempts.may_retry_after(&error) => {}
            outcome => break outcome?,
        }
    };
    if explain.analyze && !matches!(explain.statement, Statement::Query(_)) {
        cx.notify(Notice::new("EXPLAIN ANALYZE ran the statement, but changed nothing"));
    }
    let lines = match explain.analyze.then(|| explained.profile(started.elapsed(), Some(cx.settings()))) {
        profile if explain.formatted => vec![explained.to_json(profile.as_ref())],
        Some(profile) => profile.to_lines(),
        None => explained.to_lines(),
    };
    Outcome::text(&[EXPLAIN_LABEL], lines.into_iter().map(|line| [line]))
}

fn goals_of(cx: &StatementContext, statement: &Statement) -> Result<(Vec<RowsAndTarget>, Vec<TableRead>)> {
    let mut analyzer = cx.analyzer();
    Ok((analyze(cx, &mut analyzer, statement)?, analyzer.reads().to_vec()))
}

fn analyze(cx: &StatementContext, analyzer: &mut Analyzer, statement: &Statement) -> Result<Vec<RowsAndTarget>> {
    let target = |table| WriteTarget::replacing(cx.view(), table, &cx.storage);
    let changes = match statement {
        Statement::Query(query) => return Ok(vec![(analyzer.query(query)?.plan, None)]),
        Statement::Definition(definition)
            if let Definition::CreateTable(create) = &**definition
                && let Some(query) = &create.query =>
        {
            return Ok(vec![(analyzer.query(query)?.plan, None)]);
        }
        Statement::Write(write) if let Write::Insert(insert) = &**write => {
            let branches = analyzer.insert(insert)?.into_iter();
            return branches.map(|branch| Ok((branch.rows.plan, branch.table.map(target).transpose()?))).collect();
        }
        Statement::Write(write) if let Write::Upsert(upsert) = &**write => analyzer.upsert(upsert)?,
        Statement::Write(write) if let Write::Update(update) = &**write => analyzer.update(update)?,
        Statement::Write(write) if let Write::Delete(delete) = &**write => analyzer.delete(delete)?,
        Statement::Write(write) if let Write::Merge(merge) = &**write => analyzer.merge(merge)?,
        _ => return Err(Error::unsupported("EXPLAIN of a statement that has no query")),
    };
    let inserted = changes.inserted.map(|rows| target(changes.table).map(|target| (rows, Some(target))));
    changes.deleted.map(|rows| Ok((rows, None))).into_iter().chain(inserted).collect()
}
