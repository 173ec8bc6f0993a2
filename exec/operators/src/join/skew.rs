//! Keeps a hot key from landing on one partition.
//!
//! The rows are split three ways by key, and each part is a whole join of its own, so outer joins stay right:
//! ordinary keys are shuffled; a key that is hot on one side has that side's rows dealt evenly to all partitions,
//! while the other side's go to a hash table that those partitions share.
//!
//! A key that turns hot too late for that is spread by [`LateKeys`].

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use datafusion_common::Result;
use futures::{FutureExt, StreamExt, stream};
use itertools::izip;
use serde::{Deserialize, Serialize};

use super::hot_keys::HotKeys;
use super::late_keys::LateKeys;
use super::partitioned::join_partitions;
use super::{AdaptiveJoin, JoinSpec, Preserved, Role};
use crate::exchange::{Routed, Router, exchange_among_workers, exchange_by};
use crate::key_sample::KeySample;
use crate::shuffle::{Dealer, hash_routes, scatter, shuffle};
use crate::spill::Stash;
use crate::task::{deferred, evaluate_all};
use crate::worker_shuffle::WorkerDealer;
use crate::{Expression, Operator, Partitions, Routing, Shares, Task};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Skew {
    /// The positions of the join keys whose values are hot or not.
    pub keys: Vec<usize>,
    pub declared: Vec<DeclaredKeys>,
    /// A key with more rows than this is hot. `None` counts nothing.
    pub threshold: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeclaredKeys {
    pub side: Role,
    /// One column for each of [`Skew::keys`].
    #[serde(with = "skep_functions::ipc")]
    pub values: Vec<ArrayRef>,
}

/// Deals one side of a join to workers. A declared key's rows are dealt evenly if this is its side, and else copied
/// to all. So the rows that are copied must never be output without a partner.
#[derive(Debug)]
pub struct SkewShuffle {
    pub keys: Vec<Expression>,
    pub side: Role,
    pub skew: Skew,
    pub shares: Shares,
}

impl Operator for SkewShuffle {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let hot = Arc::new(HotKeys::declared(&self.skew, &task)?);
        let count = task.partitions;
        let mut dealer = WorkerDealer::default();
        let route = move |batch: RecordBatch| {
            let keys = evaluate_all(&self.keys, &batch)?;
            let routes = with_hot_routes(self.shares.routes(&keys, batch.num_rows())?, &hot, &keys, self.side, count)?;
            let mut pieces = Vec::new();
            for (route, rows) in scatter(&batch, &routes, count + HOT_ROUTES)? {
                match route.checked_sub(count) {
                    None => pieces.push((route, rows)),
                    Some(HEAVY) => pieces.extend(dealer.deal(&self.shares, &rows)),
                    Some(_) => pieces.extend((0..count).map(|output| (output, rows.clone()))),
                }
            }
            Ok(pieces)
        };
        Ok(exchange_among_workers(inputs.remove(0), route, &task))
    }
}

/// After those of the partitions come the routes of a hot key's rows: on the side that has most, and on the other.
const HEAVY: usize = 0;
const LIGHT: usize = 1;
const HOT_ROUTES: usize = 2;

fn with_hot_routes(
    mut routes: Vec<u32>,
    hot: &HotKeys,
    keys: &[ArrayRef],
    side: Role,
    partitions: usize,
) -> Result<Vec<u32>> {
    for (route, heavy) in routes.iter_mut().zip(hot.heavy_sides(keys)?) {
        if let Some(heavy) = heavy {
            *route = (partitions + if heavy == side { HEAVY } else { LIGHT }) as u32;
        }
    }
    Ok(routes)
}

/// A common join that spreads whatever keys are hot.
pub(super) async fn shuffle_and_join(
    spec: &Arc<JoinSpec>,
    skew: &Skew,
    mut probe: Partitions,
    mut build: Partitions,
    task: &Task,
) -> Result<Partitions> {
    let mut hot = HotKeys::declared(skew, task)?;
    let mut threshold = skew.threshold.filter(|_| !skew.keys.is_empty() && task.partitions > 1);
    if let Some(rows) = threshold {
        let counted = hot.count_build(spec, build, rows, task).await?;
        // With no build rows, the probe side may not have to be read at all.
        if counted.iter().all(|stash| stash.rows == 0) && spec.probe.preserved != Preserved::Unmatched {
            threshold = None;
        } else {
            probe = hot.count_probe_start(spec, probe, rows, task).await?;
        }
        build = counted.into_iter().map(Stash::into_batches).collect();
    }
    if hot.is_empty() && threshold.is_none() {
        let probe = shuffle(probe, Routing::Hash(spec.probe.keys.clone()), task);
        let build = shuffle(build, Routing::Hash(spec.build.keys.clone()), task);
        return Ok(join_partitions(spec, probe, build, task));
    }
    let hot = Arc::new(hot);
    let router = |side, keys: &[Expression], late| SideRouter {
        hot: Arc::clone(&hot),
        late,
        side,
        keys: keys.to_vec(),
        partitions: task.partitions,
        dealer: Dealer::new(task.partitions),
        sample: hot.is_empty().then(|| task.metrics.sample_keys()),
    };
    let [build, build_heavy, build_light] = router(Role::Build, &spec.build.keys, None).split(build, task);
    let (mut probe_heavy, mut probe_light) = (Vec::new(), Vec::new());
    let shuffle_probe = |late| {
        let ordinary;
        [ordinary, probe_heavy, probe_light] = router(Role::Probe, &spec.probe.keys, late).split(probe, task);
        ordinary
    };
    let ordinary = match threshold {
        Some(rows) => LateKeys::join(spec, |late| shuffle_probe(Some(late)), build, rows, task),
        None => join_partitions(spec, shuffle_probe(None), build, task),
    };
    if hot.is_empty() {
        return Ok(ordinary);
    }
    let parts = izip!(
        ordinary,
        join_hot_rows(Arc::clone(spec), probe_heavy, build_light, task.clone()),
        join_hot_rows(spec.swapped(), build_heavy, probe_light, task.clone()),
    );
    Ok(parts.map(|(ordinary, hot, swapped)| stream::select_all([ordinary, hot, swapped]).boxed()).collect())
}

#[derive(Clone)]
struct SideRouter {
    hot: Arc<HotKeys>,
    late: Option<Arc<LateKeys>>,
    side: Role,
    keys: Vec<Expression>,
    partitions: usize,
    dealer: Dealer,
    sample: Option<Arc<KeySample>>,
}

impl SideRouter {
    /// The side's ordinary rows by hash, its heavy rows, and its rows of the other side's hot keys.
    fn split(self, input: Partitions, task: &Task) -> [Partitions; 3] {
        // An output that never gets rows would keep the writers from ever pausing.
        let parts = if self.hot.is_empty() { 1 } else { 1 + HOT_ROUTES };
        let mut outputs = exchange_by(input, parts * task.partitions, self, task).into_iter();
        std::array::from_fn(|_| outputs.by_ref().take(task.partitions).collect())
    }
}

impl Router for SideRouter {
    async fn route(&mut self, batch: RecordBatch) -> Result<Routed> {
        let (keys, count) = (evaluate_all(&self.keys, &batch)?, self.partitions);
        self.sample.iter().try_for_each(|sample| sample.observe(&keys))?;
        let by_hash = hash_routes(&keys, batch.num_rows(), count, 0)?;
        let mut routes = with_hot_routes(by_hash, &self.hot, &keys, self.side, count)?;
        let late_keys = match &self.late {
            Some(late) => late.mark(&batch, &keys, &mut routes, (count + HOT_ROUTES) as u32).await?,
            None => 0,
        };
        if self.hot.is_empty() && late_keys == 0 {
            return scatter(&batch, &routes, count);
        }
        let mut pieces = Vec::new();
        for (route, rows) in scatter(&batch, &routes, count + HOT_ROUTES + late_keys)? {
            let first = match route.checked_sub(count) {
                None => {
                    pieces.push((route, rows));
                    continue;
                }
                Some(HEAVY) => count,
                Some(LIGHT) => 2 * count,
                Some(_) => 0,
            };
            pieces.extend(self.dealer.deal(&rows).into_iter().map(|(output, rows)| (first + output, rows)));
        }
        Ok(pieces)
    }
}

/// A broadcast join, unless the shared rows too outgrow memory.
fn join_hot_rows(spec: Arc<JoinSpec>, dealt: Partitions, shared: Partitions, task: Task) -> Partitions {
    let join = AdaptiveJoin { spec, broadcast_bytes: Some(usize::MAX), filters: Vec::new(), skew: Skew::default() };
    deferred(task.partitions, async move { Ok(join.decide(dealt, shared, &task).await?.1) }.boxed())
}
