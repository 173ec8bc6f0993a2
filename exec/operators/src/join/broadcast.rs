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

/// Output partition i comes from probe partition i, also after spilling. The build side must have no preserved rows.
#[derive(Debug)]
pub struct MapJoin {
    pub spec: Arc<JoinSpec>,
    pub filters: Vec<KeyFilter>,
}

impl Operator for MapJoin {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let (probe, build) = (inputs.remove(0), inputs.remove(0));
        Ok(deferred(task.partitions, async move {
            let build = Buffer::fill_all(build, BufferLimit::memory(task.allowance(1)), &task).await?;
            if build.iter().all(Buffer::is_whole) {
                return broadcast(Arc::clone(&self.spec), probe, build, &self.filters, &task);
            }
            for filter in &self.filters {
                filter.settle();
            }
            task.metrics.note("the held side outgrew memory, so each partition joined it from disk");
            let rows = chain(build.into_iter().map(Buffer::replay).collect());
            let build = Stash::of(rows, &mut Stasher::to_disk(&task)).await?;
            let join = |probe| join_partition(Arc::clone(&self.spec), probe, build.read(), 0, task.clone());
            Ok(probe.into_iter().map(join).collect())
        }))
    }
}

pub(super) fn broadcast(
    spec: Arc<JoinSpec>,
    probe: Partitions,
    build: Vec<Buffer>,
    filters: &[KeyFilter],
    task: &Task,
) -> Result<Partitions> {
    let table = Arc::new(JoinTable::build_on(task.threads(), spec, build, task)?);
    filters.iter().try_for_each(|filter| filter.publish(&table))?;
    let running = Arc::new(AtomicUsize::new(probe.len()));
    let join_partition = |probe| {
        let (table, running) = (Arc::clone(&table), Arc::clone(&running));
        produce(async move |mut output| {
            table.probe(probe, &mut output).await?;
            // Only the last partition to end knows which build rows nobody matched.
            if running.fetch_sub(1, AcqRel) == 1 {
                table.matcher.finish(&mut output).await?;
            }
            Ok(())
        })
    };
    Ok(probe.into_iter().map(join_partition).collect())
}
