//! Streams every partition of one side past a single hash table of the other.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::AcqRel};

use datafusion_common::Result;

use super::partitioned::{chain, join_partition};
use super::table::JoinTable;
use super::{JoinSpec, KeyFilter};
use crate::buffer::{Buffer, BufferLimit};
use crate::spill::{Stash, Stasher};
use crate::task::{deferred, produce};
use crate::{Operator, Partitions, Task};

/// Output partition i comes from streamed partition i, also after spilling. The held side must have no lone rows.
#[derive(Debug)]
pub struct MapJoin {
    pub spec: Arc<JoinSpec>,
    pub filters: Vec<KeyFilter>,
}

impl Operator for MapJoin {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let (streamed, held) = (inputs.remove(0), inputs.remove(0));
        Ok(deferred(task.partitions, async move {
            let held = Buffer::fill_all(held, BufferLimit::memory(task.allowance(1)), &task).await?;
            if held.iter().all(Buffer::is_whole) {
                return broadcast(Arc::clone(&self.spec), streamed, held, &self.filters, &task);
            }
            self.filters.iter().for_each(KeyFilter::settle);
            task.metrics.note("the held side outgrew memory, so each partition joined it from disk");
            let rows = chain(held.into_iter().map(Buffer::replay).collect());
            let held = Stash::of(rows, &mut Stasher::to_disk(&task)).await?;
            let join = |streamed| join_partition(Arc::clone(&self.spec), streamed, held.read(), 0, task.clone());
            Ok(streamed.into_iter().map(join).collect())
        }))
    }
}

pub(super) fn broadcast(
    spec: Arc<JoinSpec>,
    streamed: Partitions,
    held: Vec<Buffer>,
    filters: &[KeyFilter],
    task: &Task,
) -> Result<Partitions> {
    let table = Arc::new(JoinTable::build(spec, held, task)?);
    filters.iter().try_for_each(|filter| filter.publish(&table))?;
    let running = Arc::new(AtomicUsize::new(streamed.len()));
    let probe = |streamed| {
        let (table, running) = (Arc::clone(&table), Arc::clone(&running));
        produce(async move |mut output| {
            table.probe(streamed, &mut output).await?;
            // Only the last partition to end knows which held rows nobody matched.
            if running.fetch_sub(1, AcqRel) == 1 {
                table.matcher.finish(&mut output).await?;
            }
            Ok(())
        })
    };
    Ok(streamed.into_iter().map(probe).collect())
}
