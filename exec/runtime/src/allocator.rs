//! The ways to have the allocator give memory back.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use mimalloc::sys::mi_option_purge_delay;
use skep_common::{Error, Result, SqlState};
use tokio::sync::Notify;

use crate::process::{memory_limit, process_memory};

/// A session that has waited this long for its client is not in the middle of a burst of statements.
const IDLE: Duration = Duration::from_millis(50);

const KEPT_MILLISECONDS: std::ffi::c_long = 10_000;

const HUGE_PAGE_BYTES_PER_THREAD: u64 = 4 << 20;
const MOST_HUGE_PAGE_WASTE: u64 = 1 << 30;

/// Huge pages, and keeping freed memory for reuse, make large tables faster. But with either, a thread's few small
/// allocations hold megabytes. So both are given up, for good, once there are so many threads that this matters.
pub fn make_room_for_threads(threads: usize) {
    if threads as u64 * HUGE_PAGE_BYTES_PER_THREAD > (memory_limit() / 8).min(MOST_HUGE_PAGE_WASTE) {
        // A kernel that refuses has no huge pages to give up.
        #[cfg(target_os = "linux")]
        let _ = rustix::thread::disable_transparent_huge_pages(true);
        if mimalloc::option_get(mi_option_purge_delay) != 0 {
            mimalloc::collect(true);
            mimalloc::option_set(mi_option_purge_delay, 0);
        }
    }
}

/// For a worker. Its server's probes keep the allocator tidying, so a statement that follows a pause of a second would
/// have to fault all its memory in again. Near the limit the governor still has it given back.
pub fn keep_freed_memory_between_statements() {
    mimalloc::option_set(mi_option_purge_delay, KEPT_MILLISECONDS);
}

/// Refuses what would take the process past its limit.
pub fn require_memory(bytes: usize, purpose: &str) -> Result<()> {
    let fits = || process_memory().unwrap_or(0) + bytes as u64 <= memory_limit();
    if !fits() {
        mimalloc::collect(true);
    }
    if fits() {
        return Ok(());
    }
    Err(Error::new(SqlState::OUT_OF_MEMORY, format!("the server has no memory for {purpose}"))
        .with_hint("Try again later, or raise the server's --memory-limit."))
}

/// What one thread frees of another's memory goes back to the system only when that other thread sees to it.
static IS_SHORT: AtomicBool = AtomicBool::new(false);
static SHORTAGE: Notify = Notify::const_new();

pub(crate) fn announce_shortage() {
    IS_SHORT.store(true, Relaxed);
    SHORTAGE.notify_waiters();
}

pub(crate) fn end_shortage() {
    IS_SHORT.store(false, Relaxed);
}

pub(crate) fn is_memory_short() -> bool {
    IS_SHORT.load(Relaxed)
}

/// For a worker thread that is about to sleep.
pub(crate) fn tidy_memory_if_short() {
    if is_memory_short() {
        mimalloc::collect(true);
    }
}

/// For a session's thread while it waits for its client. It never ends.
pub async fn tidy_memory_while_idle() -> std::convert::Infallible {
    // Otherwise each of hundreds of threads would keep the megabytes that its last statements freed.
    tokio::time::sleep(IDLE).await;
    mimalloc::collect(false);
    tidy_memory_at_each_shortage().await
}

pub(crate) async fn tidy_memory_at_each_shortage() -> std::convert::Infallible {
    loop {
        SHORTAGE.notified().await;
        tidy_memory_if_short();
    }
}
