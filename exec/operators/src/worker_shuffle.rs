//! Deals rows to a statement's workers, by their shares. It has one partition for each worker.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion_common::Result;
use itertools::Itertools;

use crate::exchange::{Routed, exchange_among_workers};
use crate::shuffle::{scatter, scatter_by_number};
use crate::task::evaluate_all;
use crate::{Expression, Operator, Partitions, Shares, Task};

/// Its multiples fall evenly between whole numbers, in no regular pattern.
const GOLDEN_FRACTION: f64 = 0.618_033_988_749_895;

#[derive(Debug)]
pub enum WorkerRouting {
    /// Equal keys meet on one worker.
    Hash(Vec<Expression>),
    /// By the number of a bucket, of which there are so many.
    Bucket(Expression, usize),
    /// Whatever the keys.
    Spread,
    /// Every row to every worker.
    Everywhere,
    /// Every row to the first worker.
    First,
}

#[derive(Debug)]
pub struct WorkerShuffle {
    pub routing: WorkerRouting,
    pub shares: Shares,
}

impl Operator for WorkerShuffle {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let (input, workers) = (inputs.remove(0), task.partitions);
        if input.len() == 1 && workers == 1 {
            return Ok(input);
        }
        let mut dealer = WorkerDealer::default();
        let sample = task.metrics.sample_keys();
        let route = move |batch: RecordBatch| match &self.routing {
            _ if workers == 1 => Ok(vec![(0, batch)]),
            WorkerRouting::Hash(keys) => {
                let keys = evaluate_all(keys, &batch)?;
                sample.observe(&keys)?;
                scatter(&batch, &self.shares.routes(&keys, batch.num_rows())?, workers)
            }
            WorkerRouting::Bucket(bucket, buckets) => {
                scatter_by_number(&batch, bucket, workers, |bucket| self.shares.owner_of(bucket, *buckets))
            }
            WorkerRouting::Spread => Ok(dealer.deal(&self.shares, &batch)),
            WorkerRouting::Everywhere => Ok((0..workers).map(|worker| (worker, batch.clone())).collect()),
            WorkerRouting::First => Ok(vec![(0, batch)]),
        };
        Ok(exchange_among_workers(input, route, &task))
    }
}

/// Cuts each batch into one slice for each worker.
#[derive(Clone, Default)]
pub(crate) struct WorkerDealer {
    batches: usize,
}

impl WorkerDealer {
    /// The cuts are rounded differently each time, so that batches of one row spread too.
    pub fn deal(&mut self, shares: &Shares, batch: &RecordBatch) -> Routed {
        self.batches += 1;
        let (rows, rounding) = (batch.num_rows(), (self.batches as f64 * GOLDEN_FRACTION).fract());
        let cuts = shares.ends().iter().map(|end| ((end * rows as f64 + rounding) as usize).min(rows));
        let slices = [0].into_iter().chain(cuts).tuple_windows().map(|(start, end)| batch.slice(start, end - start));
        slices.enumerate().collect()
    }
}
