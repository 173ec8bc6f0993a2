//! Drops rows that cannot be among the first few of their window partition, before they are shuffled and sorted.
//!
//! It compares only the start of each sort key, and drops a row once enough others come strictly before it. A row
//! that ties with the last of the best is passed on at once.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion_common::Result;
use datafusion_physical_expr::PhysicalSortExpr;
use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;
use prefetch_index::prefetch_index;
use skep_common::BATCH_ROWS;
use skep_values::sizes::batch_bytes;

use crate::buffer::compact;
use crate::keys::{FETCH_AHEAD, KeyMap};
use crate::resources::fits;
use crate::sort::{KeyEncoder, RowAddress, gather, window};
use crate::task::{emit_all, evaluate_all, produce};
use crate::{Batches, Expression, Operator, Partitions, Task};

/// It stops trying once it has seen this many rows, if hardly any of the latest had a partition that it knew.
const TRIAL_ROWS: usize = 1 << 17;
const FEW_RECURRING: usize = 10;

/// Rows that are no longer among the best are let go once there are this many, and twice as many as of the best.
const SPARE_ROWS: usize = 8 * BATCH_ROWS;

/// Keeps at least the rows whose rank is within `ranks`.
#[derive(Debug)]
pub struct Leaders {
    pub partition_by: Vec<Expression>,
    pub order_by: Vec<PhysicalSortExpr>,
    pub ranks: usize,
}

impl Operator for Leaders {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let narrow = |input: Batches| {
            let leaders = Arc::clone(&self);
            let task = task.clone();
            let mut input = input.fuse();
            produce(async move |mut output| {
                let encoder = KeyEncoder::new(leaders.order_by.clone(), &task.schema)?;
                let mut best = Best::default();
                let reservation = task.reservation();
                let (mut seen, mut allowance) = (0, None);
                while let Some(batch) = input.try_next().await? {
                    seen += batch.num_rows();
                    let Admission { tied, recurring } = best.admit(&leaders, &encoder, &batch)?;
                    for ties in gather(&tied, if tied.is_empty() { Vec::new() } else { best.batches.clone() }) {
                        output.emit(ties?).await;
                    }
                    let allowance = *allowance.get_or_insert_with(|| task.allowance(2 * task.threads()));
                    let spare = best.held_rows - best.rows;
                    if spare > SPARE_ROWS.max(2 * best.rows) || spare > best.rows / 2 && best.bytes() > allowance {
                        best.let_go()?;
                    }
                    let is_futile = seen >= TRIAL_ROWS && recurring * FEW_RECURRING < batch.num_rows();
                    if is_futile || !fits(&reservation, best.bytes(), allowance) {
                        break;
                    }
                }
                let addresses = best.addresses();
                for rows in gather(&addresses, { best }.batches) {
                    output.emit(rows?).await;
                }
                drop(reservation);
                emit_all(input.boxed(), &mut output).await
            })
        };
        Ok(inputs.remove(0).into_iter().map(narrow).collect())
    }
}

#[derive(Clone, Copy)]
struct Leader {
    /// The start of its sort key.
    prefix: [u64; 3],
    address: RowAddress,
}

impl Leader {
    /// It comes after every row, or with it.
    const NONE: Self = Self { prefix: [u64::MAX; 3], address: (u32::MAX, 0) };

    fn is_some(&self) -> bool {
        self.address != Self::NONE.address
    }
}

/// For each partition, the rows with the least sort keys so far.
#[derive(Default)]
struct Best {
    partitions: Option<KeyMap>,
    /// As many places for each partition as there are ranks, the worst first.
    leaders: Vec<Leader>,
    rows: usize,
    batches: Vec<RecordBatch>,
    held_rows: usize,
    held_bytes: usize,
}

struct Admission {
    /// Rows that may rank high enough, but have no place among the best.
    tied: Vec<RowAddress>,
    /// How many rows had a partition that was known.
    recurring: usize,
}

impl Best {
    fn bytes(&self) -> usize {
        self.partitions.as_ref().map_or(0, KeyMap::bytes) + size_of_val(&self.leaders[..]) + self.held_bytes
    }

    fn admit(&mut self, leaders: &Leaders, encoder: &KeyEncoder, batch: &RecordBatch) -> Result<Admission> {
        let numbers = match &evaluate_all(&leaders.partition_by, batch)?[..] {
            [] => vec![0; batch.num_rows()],
            keys => KeyMap::get_or_create(&mut self.partitions, keys, 0)?.insert(keys)?.0,
        };
        let count = self.partitions.as_ref().map_or(1, KeyMap::len);
        let ranks = leaders.ranks;
        let recurring = batch.num_rows().saturating_sub(count - self.leaders.len() / ranks);
        self.leaders.resize(count * ranks, Leader::NONE);
        let keys = encoder.encode(batch.clone())?.keys;
        let mut tied = Vec::new();
        for (row, number) in numbers.iter().enumerate() {
            if let Some(coming) = numbers.get(row + FETCH_AHEAD) {
                prefetch_index(&self.leaders, *coming as usize * ranks);
            }
            let bytes = window(&keys, row, 0).to_array();
            let prefix = [0, 1, 2].map(|word| u64::from_be_bytes(bytes.as_chunks().0[word]));
            let best = &mut self.leaders[*number as usize * ranks..][..ranks];
            if prefix[0] > best[0].prefix[0] {
                continue;
            }
            let mut loser = Leader { prefix, address: (self.batches.len() as u32, row as u32) };
            if prefix < best[0].prefix {
                std::mem::swap(&mut best[0], &mut loser);
                for place in 1..ranks {
                    if best[place].prefix <= prefix {
                        break;
                    }
                    best.swap(place - 1, place);
                }
            }
            if !loser.is_some() {
                self.rows += 1;
            } else if loser.prefix.iter().zip(&best[0].prefix).all(|(own, worst)| own == worst) {
                tied.push(loser.address);
            }
        }
        self.hold(compact(batch)?);
        Ok(Admission { tied, recurring })
    }

    fn hold(&mut self, batch: RecordBatch) {
        self.held_rows += batch.num_rows();
        self.held_bytes += batch_bytes(&batch);
        self.batches.push(batch);
    }

    fn addresses(&self) -> Vec<RowAddress> {
        self.leaders.iter().filter(|leader| leader.is_some()).map(|leader| leader.address).collect()
    }

    /// Copies the best rows out of the batches that hold them.
    fn let_go(&mut self) -> Result<()> {
        (self.held_rows, self.held_bytes) = (0, 0);
        for batch in gather(&self.addresses(), std::mem::take(&mut self.batches)) {
            self.hold(compact(&batch?)?);
        }
        let addresses = (0..self.batches.len() as u32).cartesian_product(0..BATCH_ROWS as u32);
        for (leader, address) in self.leaders.iter_mut().filter(|leader| leader.is_some()).zip(addresses) {
            leader.address = address;
        }
        Ok(())
    }
}
