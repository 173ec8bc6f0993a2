//! The thread pools on which futures run.

use std::sync::LazyLock;

use futures::FutureExt;
use futures::future::RemoteHandle;
use skep_common::{Error, Result};
use tokio::runtime::{Builder, Runtime};

use crate::allocator::{tidy_memory_at_each_shortage, tidy_memory_if_short};

/// A pool with a thread for each core, unless the caller asks for another number.
///
/// Its stacks have room for the deepest plan, since running, drawing or dropping one recurses as building it does.
pub fn pool(thread_name: &str) -> Builder {
    let mut builder = Builder::new_multi_thread();
    builder
        .thread_name(thread_name)
        .thread_stack_size(skep_common::STACK_SIZE)
        .on_thread_park(tidy_memory_if_short)
        .enable_all();
    builder
}

/// A pool for operators, whose threads wake to give memory back when it is short.
pub fn operator_pool(thread_name: &str, threads: usize) -> std::io::Result<Runtime> {
    let runtime = pool(thread_name).worker_threads(threads).build()?;
    for _ in 0..threads {
        runtime.spawn(tidy_memory_at_each_shortage());
    }
    Ok(runtime)
}

/// A runtime without threads, for waiting on signals: it runs only while some thread blocks on it.
pub fn signal_runtime() -> std::io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}

/// Runs requests to remote storage apart from the threads that compute. Dropping the handle stops them.
pub fn spawn_io<T: Send + 'static>(requests: impl Future<Output = T> + Send + 'static) -> Result<RemoteHandle<T>> {
    static IO: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| pool("skep-io").worker_threads(2).build());
    let runtime = IO.as_ref().map_err(|cause| Error::io("could not start the I/O threads", cause))?;
    let (task, handle) = requests.remote_handle();
    runtime.spawn(task);
    Ok(handle)
}
