//! Shares the machine among queries: heavy ones take turns, and none may grow the process past its limit.

mod execution;
mod memory;
mod queue;
mod watchdog;

pub(crate) use execution::{Execution, execute};
pub use memory::tidy_memory_while_idle;
pub(crate) use queue::Queue;
pub use queue::operator_runtime;
pub(crate) use watchdog::start_watchdog;
