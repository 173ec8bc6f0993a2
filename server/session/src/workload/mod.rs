//! Shares the machine among queries: heavy ones take turns, and none may grow the process past its limit.

mod execution;
mod queue;
mod watchdog;

pub(crate) use execution::{Execution, execute};
pub(crate) use queue::Queue;
pub(crate) use watchdog::{process_memory, start_watchdog};
