//! Spreads a key that turns hot on the probe side while the join is under way.
//!
//! The key's build rows are with its *owner*, the partition that it hashes to, which has joined its probe rows so far.
//! They are copied to a table that all partitions share, and its further probe rows are dealt evenly. A partition
//! joins those that it does not own, its *guests*, with the shared table.
//!
//! Only the owner outputs preserved build rows. So for each build row that is matched at all, the owner must get a
//! probe row that matches it. With no residual condition any row of the key does, such as the one that made it hot.
//! Otherwise each row that is the first to match a build row stays with the owner.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use datafusion_common::{DataFusionError, Result};
use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, StreamExt, TryFutureExt, stream};
use parking_lot::Mutex;
use skep_functions::ViewCache;

use super::partitioned::Held;
use super::table::JoinTable;
use super::{JoinSpec, Preserved};
use crate::buffer::{Buffer, BufferLimit};
use crate::key_counter::{HotKey, KeyCounter};
use crate::keys::{KeyMap, MISSING, key_text};
use crate::shuffle::hash_routes;
use crate::task::{Emitter, evaluate_all, produce};
use crate::{Batches, Partitions, Task};

/// A partition's build rows, which are read when it or a key's copy first needs them.
type Holding = Shared<BoxFuture<'static, Result<Held, Arc<DataFusionError>>>>;

/// The keys that have turned hot so far, with their build rows.
struct Spread {
    keys: Vec<Vec<ArrayRef>>,
    map: KeyMap,
    table: JoinTable,
    /// The table's rows that the owner is known to match. Empty if that need not be tracked.
    matched: Vec<AtomicBool>,
}

/// Each has all the keys of those before it, so the latest serves every guest.
type Latest = Arc<Mutex<Option<Arc<Spread>>>>;

/// Watches the probe rows on their way to the partitions.
pub(super) struct LateKeys {
    spec: Arc<JoinSpec>,
    counter: KeyCounter,
    partitions: Vec<Holding>,
    latest: Latest,
    adding: futures::lock::Mutex<()>,
    task: Task,
}

impl LateKeys {
    /// Joins the shuffled build side with the partitions that `shuffle_probe` makes by [`Self::mark`].
    pub fn join(
        spec: &Arc<JoinSpec>,
        shuffle_probe: impl FnOnce(Arc<Self>) -> Partitions,
        build: Partitions,
        threshold: u64,
        task: &Task,
    ) -> Partitions {
        let hold = |build| Held::read(Arc::clone(spec), build, 0, task.clone()).map_err(Arc::new).boxed().shared();
        let partitions: Vec<Holding> = build.into_iter().map(hold).collect();
        let latest = Latest::default();
        let probe = shuffle_probe(Arc::new(Self {
            spec: Arc::clone(spec),
            counter: KeyCounter::new(threshold, task.partitions),
            partitions: partitions.clone(),
            latest: Arc::clone(&latest),
            adding: Default::default(),
            task: task.clone(),
        }));
        let join = |(partition, (probe, holding)): (usize, (Batches, Holding))| {
            let guests = Guests { latest: Arc::clone(&latest), partition, partitions: task.partitions };
            let (spec, task) = (Arc::clone(spec), task.clone());
            produce(async move |mut output| {
                let held = holding.await.map_err(DataFusionError::Shared)?;
                held.join(&spec, probe, Some(&guests), &task, &mut output).await
            })
        };
        probe.into_iter().zip(partitions).enumerate().map(join).collect()
    }

    /// Routes each row that is to be dealt to `first` plus its key's number, and gives the count of those numbers.
    /// A row's route is its partition, unless its key is spread already.
    pub async fn mark(&self, batch: &RecordBatch, keys: &[ArrayRef], routes: &mut [u32], first: u32) -> Result<usize> {
        // A batch that makes a key hot goes by what was known before, so that the owner gets some of the key's rows.
        let spread = self.latest.lock().clone();
        for key in self.counter.count(keys)? {
            if let Some(owner) = self.partitions.get(routes[key.row] as usize) {
                self.add(key, owner.clone()).await?;
            }
        }
        let Some(spread) = spread else { return Ok(0) };
        let mut numbers = spread.map.look_up(keys)?;
        for row in spread.table.first_matches(batch, &spread.matched).await? {
            numbers[row as usize] = MISSING;
        }
        for (route, number) in routes.iter_mut().zip(numbers).filter(|(_, number)| *number != MISSING) {
            *route = first + number;
        }
        Ok(spread.keys.len())
    }

    /// Leaves the key with its owner if there is no room for a copy of its build rows.
    async fn add(&self, key: HotKey, owner: Holding) -> Result<()> {
        let held = owner.await.map_err(DataFusionError::Shared)?;
        let own_rows = self.rows_with(&key.values, held.rows_around(&key.values)?)?;
        let _alone = self.adding.lock().await;
        let earlier = self.latest.lock().clone();
        let (mut keys, earlier_rows) =
            earlier.map_or((Vec::new(), None), |it| (it.keys.clone(), Some(Ok(it.table.matcher.build.clone()))));
        let rows = stream::iter(earlier_rows).chain(own_rows).boxed();
        let rows = Buffer::fill(rows, BufferLimit::memory(self.task.allowance(2)), &self.task).await?;
        if !rows.is_whole() {
            return Ok(());
        }
        self.task.metrics.note_hot_key(key_text(&key.values, 0)?);
        let mut map = KeyMap::new(&key.values, 0)?;
        keys.push(key.values);
        for key in &keys {
            map.insert(key)?;
        }
        let mut spec = JoinSpec::clone(&self.spec);
        let preserved = std::mem::replace(&mut spec.build.preserved, Preserved::None);
        let is_tracked = preserved != Preserved::None && spec.residual.is_some();
        let table = JoinTable::build(Arc::new(spec), vec![rows], &self.task)?;
        let tracked = if is_tracked { table.matcher.build.num_rows() } else { 0 };
        let matched = (0..tracked).map(|_| AtomicBool::new(false)).collect();
        *self.latest.lock() = Some(Arc::new(Spread { keys, map, table, matched }));
        Ok(())
    }

    fn rows_with(&self, key: &[ArrayRef], build: Batches) -> Result<Batches> {
        let (mut map, keys) = (KeyMap::new(key, 0)?, self.spec.build.keys.clone());
        map.insert(key)?;
        let keep = move |batch: Result<RecordBatch>| {
            let batch = batch?;
            let has_key = map.look_up(&evaluate_all(&keys, &batch)?)?.into_iter().map(|number| number != MISSING);
            Ok(filter_record_batch(&batch, &BooleanArray::from(has_key.collect::<Vec<_>>()))?)
        };
        Ok(build.map(keep).boxed())
    }
}

/// Picks one partition's guests out of its probe rows. A batch of guests has one key, and no other rows.
pub(super) struct Guests {
    latest: Latest,
    partition: usize,
    partitions: usize,
}

impl Guests {
    /// Joins a batch if it is one of guests, and says whether it was.
    pub async fn take(&self, batch: &RecordBatch, output: &mut Emitter) -> Result<bool> {
        let Some(spread) = self.latest.lock().clone() else { return Ok(false) };
        let key = evaluate_all(&spread.table.matcher.spec.probe.keys, &batch.slice(0, 1))?;
        if hash_routes(&key, 1, self.partitions, 0)?[0] as usize == self.partition {
            return Ok(false);
        }
        spread.table.probe_batch(batch, &mut ViewCache::default(), output).await?;
        Ok(true)
    }
}
