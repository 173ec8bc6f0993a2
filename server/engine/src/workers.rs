//! `ALTER SYSTEM ADD WORKER` and `DROP WORKER`, and `sys.workers`.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Int64Array, StringViewArray};
use skep_analyzer::SystemTable;
use skep_cluster::{Cluster, WorkerStatus};
use skep_common::{Error, HiveType, Notice, Result, SqlState};
use skep_syntax::ast::{WorkerAction, WorkerChange};

use crate::{Outcome, StatementContext};

pub async fn change(cx: &StatementContext, change: &WorkerChange) -> Result<Outcome> {
    let Some(cluster) = cx.engine.cluster.get() else {
        return Err(Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, "only a server has workers")
            .with_hint("Start `skep serve`, and connect to it."));
    };
    let outcome = match change.action {
        WorkerAction::Add => add(cx, cluster, change).await,
        WorkerAction::Drop => remove(cx, cluster, change),
    };
    outcome.map(|()| Outcome::done("ALTER SYSTEM")).map_err(|error| error.at(change.address.span))
}

async fn add(cx: &StatementContext, cluster: &Cluster, change: &WorkerChange) -> Result<()> {
    let Some(WorkerStatus { address, reason, .. }) = cluster.add(&change.address.value).await? else {
        let message = format!("\"{}\" is a worker already", change.address.value);
        return nothing_to_do(cx, change, Error::new(SqlState::DUPLICATE_OBJECT, message));
    };
    tracing::info!(worker = address, user = cx.rights.user(), "a worker was added");
    cx.notify(
        Notice::new(format!("{address} is a worker until the server stops"))
            .with_hint("To keep it, also name it with --worker."),
    );
    if let Some(reason) = reason {
        cx.notify(
            Notice::warning(format!("the worker {address} is not in use: {reason}"))
                .with_hint("The server keeps asking it. sys.workers shows when it is in use."),
        );
    }
    Ok(())
}

fn remove(cx: &StatementContext, cluster: &Cluster, change: &WorkerChange) -> Result<()> {
    let Some(WorkerStatus { address, statements, .. }) = cluster.remove(&change.address.value)? else {
        let error = Error::new(SqlState::UNDEFINED_OBJECT, format!("\"{}\" is not a worker", change.address.value));
        return nothing_to_do(cx, change, error.with_hint("SELECT address FROM sys.workers lists them."));
    };
    tracing::info!(worker = address, user = cx.rights.user(), "a worker was dropped");
    if statements > 0 {
        cx.notify(
            Notice::new(format!("the worker {address} is finishing its statements"))
                .with_hint("Stop it once it has gone from sys.workers."),
        );
    }
    Ok(())
}

fn nothing_to_do(cx: &StatementContext, change: &WorkerChange, error: Error) -> Result<()> {
    if !change.if_needed {
        return Err(error);
    }
    cx.notify(Notice::new(format!("{error}, skipping")));
    Ok(())
}

/// Only an administrator sees any.
pub(crate) fn shown_to(cx: &StatementContext) -> Vec<WorkerStatus> {
    cx.engine.cluster.get().filter(|_| cx.rights.is_administrator()).map(Cluster::workers).unwrap_or_default()
}

pub(crate) fn table_of(workers: &[WorkerStatus]) -> SystemTable {
    let whole = |name, value: fn(&WorkerStatus) -> Option<usize>| {
        let values = workers.iter().map(|worker| value(worker).map(|number| number as i64));
        (name, HiveType::BigInt, Arc::new(Int64Array::from_iter(values)) as ArrayRef)
    };
    let text = |name, value: fn(&WorkerStatus) -> Option<&str>| {
        (name, HiveType::String, Arc::new(StringViewArray::from_iter(workers.iter().map(value))) as ArrayRef)
    };
    let in_use = BooleanArray::from_iter(workers.iter().map(|worker| Some(worker.reason.is_none())));
    vec![
        text("address", |worker| Some(&worker.address)),
        ("in_use", HiveType::Boolean, Arc::new(in_use)),
        text("reason", |worker| worker.reason.as_deref()),
        whole("threads", |worker| Some(worker.capacity?.threads)),
        whole("memory_bytes", |worker| Some(worker.capacity?.memory)),
        whole("statements", |worker| Some(worker.statements)),
    ]
}
