//! Creates and rebuilds materialized views.

use std::sync::Arc;

use datafusion_expr::LogicalPlan;
use itertools::Itertools;
use skep_catalog::{Build, Change, Obstacle, SortColumn, Storage, Table, TableKind};
use skep_common::{Error, Notice, Result};
use skep_engine::{Outcome, StatementContext};
use skep_syntax::ast::{CreateMaterializedView, ObjectName, RelationKind};
use skep_tables::{LockMode, NewFile, Replace, WriteTarget};
use skep_views::{Increment, Survey, Work, is_overflow};

use super::create::{
    add_with_files, columns_of_query, is_taken, new_own_table, set_properties, settle_columns, take_columns,
};
use super::folders::location_for;
use super::format::{default_format, format_of};
use super::lookup::{self, column_names};
use super::view::define;
use crate::dml::write_files;

/// For how long Hive would go on using a view that is out of date.
const TIME_WINDOW: &str = "rewriting.time.window";

pub async fn create(cx: &StatementContext, create: &CreateMaterializedView) -> Result<Outcome> {
    let mut table = new_own_table(cx, &create.name)?;
    if is_taken(cx, &table, &create.name, create.if_not_exists)? {
        return Ok(Outcome::done("CREATE MATERIALIZED VIEW"));
    }
    let query = (&create.query, RelationKind::MaterializedView);
    let (view, plan) = cx.work.look_up_and_lock(|wanted| define(cx, &table, query, wanted)).await?;
    table.kind = TableKind::MaterializedView { view, rewrite_enabled: create.rewrite_enabled, build: None };
    table.comment = create.comment.clone();
    let mut storage =
        Storage { columns: columns_of_query(cx, &plan.rows, &create.column_names)?, ..Storage::default() };
    let selected = storage.columns.iter().map(|column| column.name.clone()).collect_vec();
    if let Some(name) = create.column_names.first().filter(|_| !create.partitioned_on.is_empty()) {
        return Err(Error::unsupported("naming the columns of a partitioned materialized view")
            .at(name.span)
            .with_hint("Name them in the query."));
    }
    table.partition_columns = take_columns(&mut storage.columns, &create.partitioned_on)?;
    storage.format = format_of(cx, &create.storage, default_format(cx, &table)?)?;
    column_names(&storage.columns, &create.distributed_on, "data column")?;
    let sorted_on = column_names(&storage.columns, &create.sorted_on, "data column")?;
    storage.layout.sort = sorted_on.into_iter().map(|name| SortColumn { name, descending: false }).collect();
    table.storage = Arc::new(storage);
    set_properties(&mut table, &create.properties);
    settle_columns(cx, &mut table).map_err(|error| error.at(create.name.span()))?;
    table.location = location_for(cx, &table, &create.name.name, create.location.as_ref())?;
    if table.properties.contains_key(TIME_WINDOW) {
        cx.notify(Notice::new(format!("{TIME_WINDOW} has no effect: no query uses a view that is out of date")));
    }
    let table = Arc::new(table);
    let rows = plan.rows.in_table_order(&table, &selected, &cx.functions)?;
    let target = WriteTarget::replacing(cx.view(), table.clone(), &cx.storage)?;
    let (files, build) = write_all(cx, &target, Survey::for_filling(cx.into(), &table)?, rows).await?;
    add_with_files(cx, &with_build(&table, build), (&target, files), &create.name, create.if_not_exists).await?;
    Ok(Outcome::done("CREATE MATERIALIZED VIEW"))
}

pub async fn refresh(cx: &StatementContext, name: &ObjectName) -> Result<Outcome> {
    let view = lookup::locked_table(cx, name, LockMode::Exclusive).await?;
    lookup::require_kind(&view, RelationKind::MaterializedView, name)?;
    rebuild(cx, &view, name).await.map(|()| Outcome::done("REFRESH MATERIALIZED VIEW"))
}

/// Gives the view the rows that its query gives now, with its owner's rights. The caller has locked it.
pub async fn rebuild(cx: &StatementContext, view: &Arc<Table>, name: &ObjectName) -> Result<()> {
    let rows = cx.analyzer().rebuild(view).map_err(|error| error.moved_to(Some(name.span())))?;
    let survey = Survey::for_filling(cx.into(), view)?;
    if let Ok(survey) = &survey {
        match survey.work()? {
            Work::Nothing => {
                cx.notify(Notice::new(format!("materialized view \"{}\" is up to date", view.name)));
                return Ok(());
            }
            Work::Increment(increment) => match add_new_rows(cx, view, survey, *increment).await {
                Err(error) if is_overflow(&error) => forget_error(cx),
                outcome => return outcome,
            },
            Work::Everything => {}
        }
    }
    let target = WriteTarget::replacing(cx.view(), view.clone(), &cx.storage)?;
    let (files, build) = write_all(cx, &target, survey, rows.in_view_order(view, &cx.functions)?).await?;
    let mut changes = cx.work.changes();
    for partition in cx.catalog.partitions(view.id)?.values() {
        if !files.iter().any(|file| file.partition == partition.values) {
            changes.drop_partition(view, partition)?;
        }
    }
    changes.change(Change::PutTable(with_build(view, build)));
    changes.add_files(&target, files, Replace::WrittenPartitions, None)
}

/// Runs the whole query. Only if there is a survey is it known which files that reads, and else `rows` runs.
async fn write_all(
    cx: &StatementContext,
    target: &Arc<WriteTarget>,
    survey: Result<Survey<'_>, Obstacle>,
    rows: LogicalPlan,
) -> Result<(Vec<NewFile>, Build)> {
    let survey = match survey {
        Ok(survey) => survey,
        Err(obstacle) => return Ok((write_files(cx, rows, target).await?, Build::unrepeatable(obstacle))),
    };
    let (files, obstacle) = match write_files(cx, survey.checking_sums(survey.all_rows()?)?, target).await {
        Err(error) if is_overflow(&error) => {
            forget_error(cx);
            (write_files(cx, survey.all_rows()?, target).await?, Some(Obstacle::Overflow))
        }
        files => (files?, None),
    };
    let build = survey.record(&[], &files, obstacle);
    Ok((files, build))
}

async fn add_new_rows(
    cx: &StatementContext,
    view: &Arc<Table>,
    survey: &Survey<'_>,
    increment: Increment,
) -> Result<()> {
    let Increment { grown, rows, replaced, kept } = increment;
    let target = WriteTarget::appending(cx.view(), view.clone(), &cx.storage)?;
    let files = match rows {
        Some(rows) => write_files(cx, survey.checking_sums(rows)?, &target).await?,
        None => Vec::new(),
    };
    cx.notify(Notice::new(format!("materialized view \"{}\" took in the new rows of {}", view.name, grown.join(", "))));
    let mut changes = cx.work.changes();
    replaced.iter().try_for_each(|file| changes.retire(view, file))?;
    changes.change(Change::PutTable(with_build(view, survey.record(&kept, &files, None))));
    changes.add_files(&target, files, Replace::Nothing, None)
}

fn with_build(view: &Table, new: Build) -> Arc<Table> {
    let mut view = view.clone();
    if let TableKind::MaterializedView { build, .. } = &mut view.kind {
        *build = Some(Arc::new(new));
    }
    Arc::new(view)
}

fn forget_error(cx: &StatementContext) {
    if let Some(statement) = &cx.statement {
        statement.record.forget_error();
    }
}
