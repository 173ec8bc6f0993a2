//! Shares the machine among queries: heavy ones take turns, and none may grow the process past its limit.

mod execution;
mod governed;
mod queue;

pub(crate) use execution::{Execution, NumberedBatch, execute};
pub(crate) use queue::Queue;
