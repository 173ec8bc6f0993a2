//! Deals rows to partitions: by key, by Hive bucket, or evenly.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::datatypes::Int32Type;
use datafusion_common::Result;
use datafusion_common::hash_utils::{RandomState, create_hashes};
use itertools::Itertools;

use crate::exchange::{Routed, exchange, exchange_among_workers};
use crate::rows::take_rows;
use crate::task::{evaluate, evaluate_all};
use crate::{Expression, Operator, Partitions, Shares, Task};

/// Its multiples fall evenly between whole numbers, in no regular pattern.
const GOLDEN_FRACTION: f64 = 0.618_033_988_749_895;

#[derive(Clone, Debug)]
pub enum Routing {
    /// Equal keys meet in one partition, also across two shuffles with the same key types and partition count.
    Hash(Vec<Expression>),
    /// By an INT that is neither NULL nor negative, such as a bucket number, modulo the partition count.
    Number(Expression),
    /// Evenly, whatever the keys.
    Spread,
    /// Every row to every worker.
    Everywhere,
    /// Like `Hash`, to one partition for each worker, by their shares.
    WorkerHash(Vec<Expression>, Shares),
    /// The same by the number of a bucket, of which there are so many.
    WorkerBucket(Expression, usize, Shares),
    /// The same whatever the keys.
    WorkerSpread(Shares),
}

#[derive(Debug)]
pub struct Shuffle(pub Routing);

impl Operator for Shuffle {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        Ok(shuffle(inputs.remove(0), self.0.clone(), &task))
    }
}

pub(crate) fn shuffle(input: Partitions, routing: Routing, task: &Task) -> Partitions {
    let outputs = task.partitions;
    if input.len() == 1 && outputs == 1 {
        return input;
    }
    let is_among_workers = !matches!(routing, Routing::Hash(_) | Routing::Number(_) | Routing::Spread);
    let mut dealer = Dealer::new(outputs);
    let sample = task.metrics.sample_keys();
    let route = move |batch: RecordBatch| match &routing {
        _ if outputs == 1 => Ok(vec![(0, batch)]),
        Routing::Hash(keys) => {
            let keys = evaluate_all(keys, &batch)?;
            sample.observe(&keys)?;
            scatter(&batch, &hash_routes(&keys, batch.num_rows(), outputs, 0)?, outputs)
        }
        Routing::Number(number) => scatter_by_number(&batch, number, outputs, |number| number % outputs),
        Routing::Spread => Ok(dealer.deal(&batch)),
        Routing::Everywhere => Ok((0..outputs).map(|output| (output, batch.clone())).collect()),
        Routing::WorkerHash(keys, shares) => {
            let keys = evaluate_all(keys, &batch)?;
            sample.observe(&keys)?;
            scatter(&batch, &shares.routes(&keys, batch.num_rows())?, outputs)
        }
        Routing::WorkerBucket(bucket, buckets, shares) => {
            scatter_by_number(&batch, bucket, outputs, |bucket| shares.owner_of(bucket, *buckets))
        }
        Routing::WorkerSpread(shares) => Ok(dealer.deal_by(shares, &batch)),
    };
    if is_among_workers { exchange_among_workers(input, route, task) } else { exchange(input, outputs, route, task) }
}

fn scatter_by_number(
    batch: &RecordBatch,
    number: &Expression,
    outputs: usize,
    route: impl Fn(usize) -> usize,
) -> Result<Routed> {
    let numbers = evaluate(number, batch)?;
    let numbers = numbers.as_primitive::<Int32Type>().values();
    scatter(batch, &numbers.iter().map(|&number| route(number as u32 as usize) as u32).collect::<Vec<_>>(), outputs)
}

/// Cuts each batch into slices.
#[derive(Clone)]
pub(crate) struct Dealer {
    outputs: usize,
    next: usize,
}

impl Dealer {
    pub fn new(outputs: usize) -> Self {
        Self { outputs, next: 0 }
    }

    /// Equal slices.
    pub fn deal(&mut self, batch: &RecordBatch) -> Routed {
        let (rows, share) = (batch.num_rows(), batch.num_rows().div_ceil(self.outputs).max(1));
        let slice = |start| {
            self.next = (self.next + 1) % self.outputs;
            (self.next, batch.slice(start, share.min(rows - start)))
        };
        (0..rows).step_by(share).map(slice).collect()
    }

    /// One slice for each worker. The cuts are rounded differently each time, so that batches of one row spread too.
    pub fn deal_by(&mut self, shares: &Shares, batch: &RecordBatch) -> Routed {
        self.next += 1;
        let (rows, rounding) = (batch.num_rows(), (self.next as f64 * GOLDEN_FRACTION).fract());
        let cuts = shares.ends().iter().map(|end| ((end * rows as f64 + rounding) as usize).min(rows));
        let slices = [0].into_iter().chain(cuts).tuple_windows().map(|(start, end)| batch.slice(start, end - start));
        slices.enumerate().collect()
    }
}

/// Each row's output. Routes under different seeds are independent.
pub(crate) fn hash_routes(keys: &[ArrayRef], rows: usize, outputs: usize, seed: u64) -> Result<Vec<u32>> {
    let mut hashes = vec![0; rows];
    create_hashes(keys, &RandomState::with_seed(0), &mut hashes)?;
    let multiplier = 0x9e37_79b9_7f4a_7c15_u64.wrapping_pow(seed as u32 + 1);
    Ok(hashes.iter().map(|hash| (((hash.wrapping_mul(multiplier) >> 32) * outputs as u64) >> 32) as u32).collect())
}

/// The rows for each output that gets any.
pub(crate) fn scatter(batch: &RecordBatch, routes: &[u32], outputs: usize) -> Result<Vec<(usize, RecordBatch)>> {
    let mut rows: Vec<Vec<u32>> = (0..outputs).map(|_| Vec::with_capacity(routes.len() / outputs * 9 / 8)).collect();
    for (row, &route) in routes.iter().enumerate() {
        rows[route as usize].push(row as u32);
    }
    let gather = |(output, rows): (usize, Vec<u32>)| match rows.len() {
        all if all == routes.len() => Ok((output, batch.clone())),
        _ => Ok((output, take_rows(batch, &UInt32Array::from(rows))?)),
    };
    rows.into_iter().enumerate().filter(|(_, rows)| !rows.is_empty()).map(gather).collect()
}
