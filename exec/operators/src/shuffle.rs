//! Deals rows to partitions: by key, by Hive bucket, or evenly.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::datatypes::Int32Type;
use datafusion_common::Result;
use datafusion_common::hash_utils::{RandomState, create_hashes};

use crate::exchange::{Routed, exchange};
use crate::rows::take_rows;
use crate::task::{evaluate, evaluate_all};
use crate::{Expression, Operator, Partitions, Task};

#[derive(Clone, Debug)]
pub enum Routing {
    /// Equal keys meet in one partition, also across two shuffles with the same key types and partition count.
    Hash(Vec<Expression>),
    /// By an INT that is neither NULL nor negative, such as a bucket number, modulo the partition count.
    Number(Expression),
    /// Evenly, whatever the keys.
    Spread,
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
    };
    exchange(input, outputs, route, task)
}

pub(crate) fn scatter_by_number(
    batch: &RecordBatch,
    number: &Expression,
    outputs: usize,
    route: impl Fn(usize) -> usize,
) -> Result<Routed> {
    let numbers = evaluate(number, batch)?;
    let numbers = numbers.as_primitive::<Int32Type>().values();
    scatter(batch, &numbers.iter().map(|&number| route(number as u32 as usize) as u32).collect::<Vec<_>>(), outputs)
}

/// Cuts each batch into equal slices.
#[derive(Clone)]
pub(crate) struct Dealer {
    outputs: usize,
    next: usize,
}

impl Dealer {
    pub fn new(outputs: usize) -> Self {
        Self { outputs, next: 0 }
    }

    pub fn deal(&mut self, batch: &RecordBatch) -> Routed {
        let (rows, share) = (batch.num_rows(), batch.num_rows().div_ceil(self.outputs).max(1));
        let slice = |start| {
            self.next = (self.next + 1) % self.outputs;
            (self.next, batch.slice(start, share.min(rows - start)))
        };
        (0..rows).step_by(share).map(slice).collect()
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
