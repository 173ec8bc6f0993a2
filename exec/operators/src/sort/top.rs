//! The first rows of each partition in some order, without sorting the rest. Ties keep their order.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, RecordBatch, Scalar};
use arrow::buffer::BooleanBuffer;
use arrow::compute::filter_record_batch;
use arrow::compute::kernels::cmp::{eq, gt, lt};
use datafusion_common::Result;
use datafusion_execution::memory_pool::MemoryReservation;
use datafusion_physical_expr::PhysicalSortExpr;
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use skep_common::BATCH_BYTES;
use skep_values::sizes::batch_bytes;

use super::order::{KeyEncoder, Keyed, RowAddress, gather, sort_addresses, without_keys};
use super::{Sort, TopBound};
use crate::buffer::compact;
use crate::resources::fits;
use crate::task::{emit_all, evaluate, produce};
use crate::{Batches, Limit, Operator, Partitions, Task};

/// Batches that hold only a few candidates are let go once they take this much more than the best rows do.
const SPARE_BYTES: usize = 2 << 20;

/// Once fewer than one row in this many is left, a further key is not worth comparing.
const FEW_PASSING: usize = 32;

/// There is at least one key and one row. If the best rows do not fit in memory, it sorts all that are left.
#[derive(Debug)]
pub struct Top {
    pub order: Vec<PhysicalSortExpr>,
    pub rows: usize,
    /// For the scan that the first key comes from.
    pub bound: Option<TopBound>,
}

impl Operator for Top {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let best_of = |mut input: Batches| {
            let mut candidates = Candidates::new(self.clone(), &task)?;
            let (top, task) = (Arc::clone(&self), task.clone());
            Ok(produce(async move |mut output| {
                let mut allowance = None;
                while let Some(batch) = input.try_next().await? {
                    candidates.add(batch)?;
                    let allowance = *allowance.get_or_insert_with(|| task.allowance(task.threads()).max(BATCH_BYTES));
                    if !fits(&candidates.memory, candidates.bytes, allowance) {
                        let held = stream::iter(candidates.into_batches()).map(Ok);
                        let sort =
                            Sort { order: top.order.clone(), columns: (0..task.schema.fields().len()).collect() };
                        let sorted = Arc::new(sort).sorted(held.chain(input).boxed(), task);
                        return emit_all(Limit { skip: 0, fetch: Some(top.rows) }.of(sorted), &mut output).await;
                    }
                }
                drop(input);
                candidates.keep_best()?;
                for Keyed { batch, .. } in std::mem::take(&mut candidates.batches) {
                    output.emit(batch).await;
                }
                Ok(())
            }))
        };
        inputs.remove(0).into_iter().map(best_of).collect()
    }
}

/// The rows that may still be among the first.
struct Candidates {
    top: Arc<Top>,
    encoder: KeyEncoder,
    batches: Vec<Keyed>,
    /// In the order in which ties are to stay.
    addresses: Vec<RowAddress>,
    /// The last of the best rows, once there are enough. Only a row that comes before it is a candidate.
    bound: Option<Bound>,
    memory: MemoryReservation,
    bytes: usize,
    best_bytes: usize,
}

struct Bound {
    key: Vec<u8>,
    /// The values of the leading keys, as far as Arrow's kernels compare them.
    values: Vec<ArrayRef>,
}

impl Candidates {
    fn new(top: Arc<Top>, task: &Task) -> Result<Self> {
        let encoder = KeyEncoder::new(top.order.clone(), &task.schema)?;
        let memory = task.reservation();
        Ok(Self {
            top,
            encoder,
            batches: Vec::new(),
            addresses: Vec::new(),
            bound: None,
            memory,
            bytes: 0,
            best_bytes: 0,
        })
    }

    /// The candidates, among other rows. Ties are in the order in which they came.
    fn into_batches(self) -> Vec<RecordBatch> {
        self.batches.into_iter().map(|keyed| keyed.batch).collect()
    }

    fn add(&mut self, batch: RecordBatch) -> Result<()> {
        let batch = self.screen(batch)?;
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let keyed = self.encoder.encode(batch)?;
        let (number, before) = (self.batches.len() as u32, self.addresses.len());
        let is_candidate =
            |row: &usize| self.bound.as_ref().is_none_or(|bound| keyed.keys.value(*row) < &bound.key[..]);
        self.addresses.extend((0..keyed.batch.num_rows()).filter(is_candidate).map(|row| (number, row as u32)));
        if self.addresses.len() == before {
            return Ok(());
        }
        // A filtered batch still points into the text of the rows that it dropped.
        let keyed = Keyed { batch: compact(&keyed.batch)?, ..keyed };
        self.bytes += bytes_of(&keyed);
        self.batches.push(keyed);
        let is_bulky = self.addresses.len() > self.top.rows && self.bytes > 2 * self.best_bytes + SPARE_BYTES;
        let enough = if self.bound.is_some() { self.top.rows + self.top.rows.div_ceil(2) } else { self.top.rows };
        if is_bulky || self.addresses.len() >= enough { self.keep_best() } else { Ok(()) }
    }

    /// Drops the rows whose leading keys put them after the bound, which is far cheaper than encoding their keys.
    fn screen(&self, batch: RecordBatch) -> Result<RecordBatch> {
        let Some(bound) = &self.bound else { return Ok(batch) };
        let mut passing = BooleanBuffer::new_set(batch.num_rows());
        let mut tied = passing.clone();
        for (PhysicalSortExpr { expr, options }, bound) in self.top.order.iter().zip(&bound.values) {
            let (values, bound) = (evaluate(expr, &batch)?, Scalar::new(bound));
            let is_after = if options.descending { lt(&values, &bound)? } else { gt(&values, &bound)? };
            passing = &passing & &!&(&tied & &with_nulls_as(!options.nulls_first, is_after));
            if passing.count_set_bits() * FEW_PASSING < batch.num_rows() {
                break;
            }
            tied = &tied & &with_nulls_as(false, eq(&values, &bound)?);
        }
        Ok(filter_record_batch(&batch, &BooleanArray::new(passing, None))?)
    }

    /// Leaves the best rows alone in `batches`, in order.
    fn keep_best(&mut self) -> Result<()> {
        let batches = self.batches.iter().collect_vec();
        let mut best = sort_addresses(self.addresses.drain(..), &batches);
        best.truncate(self.top.rows);
        let best_batches = gather(&best, without_keys(&batches)).map(|batch| self.encoder.encode(compact(&batch?)?));
        self.batches = best_batches.try_collect()?;
        for (keyed, number) in self.batches.iter().zip(0..) {
            self.addresses.extend((0..keyed.batch.num_rows() as u32).map(|row| (number, row)));
        }
        if let Some(Keyed { batch, keys }) = self.batches.last().filter(|_| best.len() == self.top.rows) {
            let last = batch.num_rows() - 1;
            let values = self.top.order.iter().map(|key| evaluate(&key.expr, &batch.slice(last, 1)));
            let mut values: Vec<_> = values.try_collect()?;
            let can_compare = |value: &&ArrayRef| value.logical_null_count() == 0 && !value.data_type().is_nested();
            values.truncate(values.iter().take_while(can_compare).count());
            if let (Some(for_scan), Some(first)) = (&self.top.bound, values.first()) {
                for_scan.tighten(first)?;
            }
            self.bound = Some(Bound { key: keys.value(last).to_vec(), values });
        }
        self.best_bytes = self.batches.iter().map(bytes_of).sum();
        self.bytes = self.best_bytes;
        Ok(())
    }
}

fn with_nulls_as(verdict: bool, compared: BooleanArray) -> BooleanBuffer {
    match compared.into_parts() {
        (values, Some(valid)) if verdict => &values | &!valid.inner(),
        (values, Some(valid)) => &values & valid.inner(),
        (values, None) => values,
    }
}

fn bytes_of(keyed: &Keyed) -> usize {
    batch_bytes(&keyed.batch) + keyed.key_bytes()
}
