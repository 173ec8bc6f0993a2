//! The sizes that several crates must agree on.

/// The rows of a full batch.
pub const BATCH_ROWS: usize = 8192;

/// About the most that a batch holds, unless it is a single row.
pub const BATCH_BYTES: usize = 4 << 20;

/// How many complex types may lie inside each other. The catalog cannot read back a struct that is much deeper.
pub const MAX_TYPE_DEPTH: usize = 40;

/// The stack that a thread needs to parse, plan and run the deepest statement that the grammar takes.
pub const STACK_SIZE: usize = 256 << 20;
