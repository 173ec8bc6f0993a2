//! The server's memory, each query's share of it, and each operator's share of that.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use datafusion_common::{DataFusionError, Result};
use datafusion_execution::TaskContext;
use datafusion_execution::config::SessionConfig;
use datafusion_execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation};
use datafusion_execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};
use skep_common::{Error, SqlState};

use crate::Task;

/// Operators account only for what they hold. The rest of the limit is for decoding and for batches in flight.
const ACCOUNTED_SHARE: f64 = 0.6;

/// A few batches, which an operator is always granted, so that it makes progress however little is free.
const ALWAYS_GRANTED: usize = 4 << 20;

/// An operator that holds less than this does not spill.
const LEAST_ALLOWANCE: usize = 256 << 10;

/// The memory, spill folder and threads that all queries share.
#[derive(Clone, Debug)]
pub struct Resources {
    memory: Arc<Account>,
    runtime: Arc<RuntimeEnv>,
    threads: usize,
}

impl Resources {
    pub fn new(memory_limit: usize, spill_folder: impl Into<PathBuf>) -> Result<Self> {
        Ok(Self {
            memory: Arc::new(Account::new((memory_limit as f64 * ACCOUNTED_SHARE) as usize)),
            runtime: RuntimeEnvBuilder::new().with_temp_file_path(spill_folder).build_arc()?,
            threads: std::thread::available_parallelism().map_or(1, usize::from),
        })
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// What the operators of one query may hold.
    pub fn query_memory(&self, query_limit: Option<usize>) -> usize {
        query_limit.map_or(self.memory.limit, |limit| limit.min(self.memory.limit))
    }

    /// The context for one query that may hold `memory` bytes and works on `threads` partitions at once.
    pub fn task_context(&self, memory: usize, threads: usize) -> Arc<TaskContext> {
        let pool = QueryPool { query: Account::new(memory), server: Arc::clone(&self.memory), threads };
        let runtime = Arc::new(RuntimeEnv { memory_pool: Arc::new(pool), ..RuntimeEnv::clone(&self.runtime) });
        let merge_bytes = (memory / (16 * threads)).min(10 << 20);
        let config =
            SessionConfig::new().with_target_partitions(threads).with_sort_spill_reservation_bytes(merge_bytes);
        let (scalar, higher_order, aggregate, window) = Default::default();
        Arc::new(TaskContext::new(None, String::new(), config, scalar, higher_order, aggregate, window, runtime))
    }
}

#[derive(Debug)]
struct Account {
    limit: usize,
    used: AtomicUsize,
}

impl Account {
    fn new(limit: usize) -> Self {
        Self { limit, used: AtomicUsize::new(0) }
    }

    fn free(&self) -> usize {
        self.limit.saturating_sub(self.used.load(Relaxed))
    }
}

#[derive(Debug)]
struct QueryPool {
    query: Account,
    server: Arc<Account>,
    threads: usize,
}

impl QueryPool {
    fn free(&self) -> usize {
        self.query.free().min(self.server.free())
    }
}

impl MemoryPool for QueryPool {
    fn name(&self) -> &str {
        "query"
    }

    fn grow(&self, _: &MemoryReservation, bytes: usize) {
        self.query.used.fetch_add(bytes, Relaxed);
        self.server.used.fetch_add(bytes, Relaxed);
    }

    fn shrink(&self, _: &MemoryReservation, bytes: usize) {
        self.query.used.fetch_sub(bytes, Relaxed);
        self.server.used.fetch_sub(bytes, Relaxed);
    }

    fn try_grow(&self, reservation: &MemoryReservation, bytes: usize) -> Result<()> {
        // A sort spills only when it is refused, and must leave room for its siblings and its input.
        let wanted = reservation.size() + bytes;
        let over_its_share = reservation.consumer().can_spill() && wanted > self.query.limit / (self.threads + 1);
        if wanted > ALWAYS_GRANTED && (over_its_share || bytes > self.free()) {
            let message = format!("out of memory in {}", reservation.consumer().name());
            let error = Error::new(SqlState::OUT_OF_MEMORY, message)
                .with_detail(format!("It held {} bytes and needed {bytes} more.", reservation.size()))
                .with_hint("Raise skep.query.memory.limit, or the server's --memory-limit.");
            return Err(DataFusionError::External(error.boxed()));
        }
        self.grow(reservation, bytes);
        Ok(())
    }

    fn reserved(&self) -> usize {
        self.query.used.load(Relaxed)
    }

    fn memory_limit(&self) -> MemoryLimit {
        MemoryLimit::Finite(self.query.limit)
    }
}

impl fmt::Display for QueryPool {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} of {} bytes", self.reserved(), self.query.limit)
    }
}

impl Task {
    pub(crate) fn reservation(&self) -> MemoryReservation {
        MemoryConsumer::new(self.name).register(self.context.memory_pool())
    }

    /// What each of `sharers` may hold before it spills: together half of what is free, so that the operators that
    /// start later get some too.
    pub(crate) fn allowance(&self, sharers: usize) -> usize {
        let free = self.context.memory_pool().downcast_ref::<QueryPool>().map_or(usize::MAX, QueryPool::free);
        (free / 2 / sharers).max(LEAST_ALLOWANCE)
    }
}

/// Resizes a reservation, unless that would exceed the allowance or the memory that is free.
pub(crate) fn fits(reservation: &MemoryReservation, bytes: usize, allowance: usize) -> bool {
    bytes <= allowance && reservation.try_resize(bytes).is_ok()
}
