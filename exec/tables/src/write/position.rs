//! Which of a stage's tasks a worker runs. Those that write number their files apart by it.

/// One of so many tasks. Task i runs on worker i.
#[derive(Clone, Copy, Debug)]
pub struct TaskPosition {
    pub index: usize,
    pub count: usize,
}

impl TaskPosition {
    pub const ALONE: Self = Self { index: 0, count: 1 };
}
