//! Lets one partition's work use the threads that the others leave idle.

use datafusion_common::{Result, exec_datafusion_err};
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt};

use crate::Task;

/// A short piece of work, which needs nothing from the pieces before it.
pub(crate) type Job<T> = BoxFuture<'static, Result<T>>;

pub(crate) fn job<T>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<Job<T>> {
    Ok(async move { work() }.boxed())
}

/// Runs up to `at_once` jobs on any threads, and gives their results in order. With one, it stays on this thread.
pub(crate) fn in_order<T: Send + 'static>(
    jobs: BoxStream<'static, Result<Job<T>>>,
    at_once: usize,
    task: &Task,
) -> BoxStream<'static, Result<T>> {
    if at_once <= 1 {
        return jobs.and_then(std::convert::identity::<Job<T>>).boxed();
    }
    let task = task.clone();
    let start = move |job: Job<T>| -> Job<T> {
        let running = task.spawn(job);
        async move { running.join_unwind().await.map_err(|stopped| exec_datafusion_err!("{stopped}"))? }.boxed()
    };
    jobs.map_ok(start).try_buffered(at_once).boxed()
}
