//! What a server and a worker both run on: thread pools, the memory governor, bounded caches and the cancel token.

mod allocator;
mod cache;
mod cancel;
mod governor;
mod parallel;
mod pools;
mod process;
mod read_ahead;

pub use allocator::{
    keep_freed_memory_between_statements, make_room_for_threads, require_memory, tidy_memory_while_idle,
};
pub use cache::Cache;
pub use cancel::Cancel;
pub use governor::{Culprit, Workload, start_governor};
pub use parallel::{in_parallel, side_by_side};
pub use pools::{operator_pool, pool, signal_runtime, spawn_io};
pub use process::{default_memory_limit, memory_limit, process_memory, set_memory_limit};
pub use read_ahead::{ReadAheadReservation, Urgency};
