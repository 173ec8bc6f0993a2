//! Works on only as many partitions at once as there are threads, so that memory follows threads, not buckets.

use std::sync::Arc;

use datafusion_common::Result;
use futures::{StreamExt, stream};
use parking_lot::Mutex;

use crate::exchange::exchange;
use crate::{Operator, Partitions, Task};

/// At most `count` streams, each of which takes the next waiting partition when it has finished one.
pub(crate) fn lanes(partitions: Partitions, count: usize) -> Partitions {
    if partitions.len() <= count {
        return partitions;
    }
    let waiting = Arc::new(Mutex::new(partitions.into_iter()));
    let lane = |_| {
        let waiting = Arc::clone(&waiting);
        stream::iter(std::iter::from_fn(move || waiting.lock().next())).flatten().boxed()
    };
    (0..count).map(lane).collect()
}

/// Makes fewer partitions of many, without moving rows between threads.
#[derive(Debug)]
pub struct Fold;

impl Operator for Fold {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        Ok(lanes(inputs.remove(0), task.partitions))
    }
}

/// Collects all partitions into one. With one thread they follow each other in order.
#[derive(Debug)]
pub struct Gather;

impl Operator for Gather {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let running = lanes(inputs.remove(0), task.threads());
        Ok(if running.len() == 1 { running } else { exchange(running, 1, |batch| Ok(vec![(0, batch)]), &task) })
    }
}
