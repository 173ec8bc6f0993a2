//! The server's memory and spill space, each query's share of them, and each operator's share of that.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use datafusion_common::{DataFusionError, Result, internal_datafusion_err};
use datafusion_execution::TaskContext;
use datafusion_execution::config::SessionConfig;
use datafusion_execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion_execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation};
use datafusion_execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};
use skep_common::{Error, SqlState};

use crate::{Gate, SpillFile, Task};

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
    spill: Arc<SpillSpace>,
    runtime: Arc<RuntimeEnv>,
    threads: usize,
}

#[derive(Debug)]
pub(crate) struct SpillSpace {
    pub folder: PathBuf,
    pub quota: Account,
}

impl Resources {
    /// With no `spill_limit`, spill files may take four fifths of the space that is free now.
    pub fn new(memory_limit: usize, spill_folder: &Path, spill_limit: Option<usize>) -> Result<Self> {
        let disk = rustix::fs::statvfs(spill_folder).map_err(std::io::Error::from)?;
        let spill_limit = spill_limit.unwrap_or((disk.f_bavail * disk.f_frsize / 5 * 4) as usize);
        let no_files = DiskManagerBuilder::default().with_mode(DiskManagerMode::Disabled);
        Ok(Self {
            memory: Arc::new(Account::new((memory_limit as f64 * ACCOUNTED_SHARE) as usize)),
            spill: Arc::new(SpillSpace { folder: spill_folder.into(), quota: Account::new(spill_limit) }),
            runtime: RuntimeEnvBuilder::new().with_disk_manager_builder(no_files).build_arc()?,
            threads: std::thread::available_parallelism().map_or(1, usize::from),
        })
    }

    /// Uses so many threads instead of one for each core.
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// For bytes that are no operator's rows.
    pub fn spill_file(&self) -> Result<SpillFile> {
        SpillFile::create(Arc::clone(&self.spill))
    }

    /// What the operators of one query may hold.
    pub fn query_memory(&self, query_limit: Option<usize>) -> usize {
        query_limit.map_or(self.memory.limit, |limit| limit.min(self.memory.limit))
    }

    /// The context for one query that may hold `memory` bytes and works on `threads` partitions at once.
    pub fn task_context(&self, memory: usize, threads: usize) -> Arc<TaskContext> {
        let pool =
            QueryPool { query: Account::new(memory), server: Arc::clone(&self.memory), spill: Arc::clone(&self.spill) };
        let runtime = Arc::new(RuntimeEnv { memory_pool: Arc::new(pool), ..RuntimeEnv::clone(&self.runtime) });
        context_of(runtime, threads)
    }

    /// The context for another plan of the same query, which shares its memory.
    pub fn next_task_context(&self, earlier: &TaskContext, threads: usize) -> Arc<TaskContext> {
        context_of(earlier.runtime_env(), threads)
    }
}

fn context_of(runtime: Arc<RuntimeEnv>, threads: usize) -> Arc<TaskContext> {
    let config = SessionConfig::new().with_target_partitions(threads).with_extension(Arc::new(Gate::default()));
    let (scalar, higher_order, aggregate, window) = (HashMap::new(), HashMap::new(), HashMap::new(), HashMap::new());
    Arc::new(TaskContext::new(None, String::new(), config, scalar, higher_order, aggregate, window, runtime))
}

#[derive(Debug)]
pub(crate) struct Account {
    pub limit: usize,
    pub used: AtomicUsize,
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
    spill: Arc<SpillSpace>,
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
        if reservation.size() + bytes > ALWAYS_GRANTED && bytes > self.free() {
            let detail = format!("It held {} bytes and needed {bytes} more.", reservation.size());
            return Err(out_of_memory(reservation.consumer().name(), &detail));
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

fn out_of_memory(operator: &str, detail: &str) -> DataFusionError {
    let error = Error::new(SqlState::OUT_OF_MEMORY, format!("out of memory in {operator}"))
        .with_detail(detail)
        .with_hint("Raise skep.query.memory.limit, or the server's --memory-limit.");
    DataFusionError::External(error.boxed())
}

impl Task {
    fn pool(&self) -> Option<&QueryPool> {
        self.context.memory_pool().downcast_ref()
    }

    fn free_memory(&self) -> usize {
        self.pool().map_or(usize::MAX, QueryPool::free)
    }

    pub(crate) fn spill_space(&self) -> Result<Arc<SpillSpace>> {
        self.pool().map(|pool| Arc::clone(&pool.spill)).ok_or_else(|| internal_datafusion_err!("no spill folder"))
    }

    pub(crate) fn reserve_if_free(&self, bytes: usize) -> Option<MemoryReservation> {
        (bytes <= self.free_memory()).then(|| self.reservation()).inspect(|reservation| reservation.grow(bytes))
    }

    pub(crate) fn reservation(&self) -> MemoryReservation {
        MemoryConsumer::new(&*self.name).register(self.context.memory_pool())
    }

    /// What each of `sharers` may hold before it spills: together half of what is free, so that the operators that
    /// start later get some too.
    pub(crate) fn allowance(&self, sharers: usize) -> usize {
        (self.free_memory() / 2 / sharers).max(LEAST_ALLOWANCE)
    }

    /// Resizes a reservation for what cannot spill. Other queries cannot make it fail: if the process has no room for it,
    /// the governor stops whichever holds the most.
    pub(crate) fn require(&self, reservation: &MemoryReservation, bytes: usize) -> Result<()> {
        let room = self.pool().map_or(usize::MAX, |pool| pool.query.free() + reservation.size());
        if bytes > room.max(ALWAYS_GRANTED) {
            return Err(out_of_memory(&self.name, &format!("The state of one group needs over {room} bytes.")));
        }
        reservation.resize(bytes);
        Ok(())
    }

    /// What the state of one group may take, of which `held` has some already. Putting it aside copies it twice.
    pub(crate) fn state_allowance(&self, held: &MemoryReservation) -> usize {
        (self.free_memory().saturating_add(held.size()) / 4 / self.threads()).max(LEAST_ALLOWANCE)
    }
}

/// Resizes a reservation, unless that would exceed the allowance or the memory that is free.
pub(crate) fn fits(reservation: &MemoryReservation, bytes: usize, allowance: usize) -> bool {
    bytes <= allowance && reservation.try_resize(bytes).is_ok()
}
