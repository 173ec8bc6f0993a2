//! Which of a stage's tasks writes, so that each can number its files apart.

/// One of so many tasks. Task i runs on worker i.
#[derive(Clone, Copy, Debug)]
pub struct TaskPosition {
    pub index: usize,
    pub count: usize,
}

impl TaskPosition {
    pub const ALONE: Self = Self { index: 0, count: 1 };
}
