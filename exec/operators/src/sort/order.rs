//! Puts rows in order by their keys, in a form in which comparing keys is comparing bytes.

use arrow::array::{BinaryArray, RecordBatch};
use arrow::compute::interleave;
use arrow::datatypes::Schema;
use arrow::row::{RowConverter, SortField};
use datafusion_common::Result;
use datafusion_physical_expr::PhysicalSortExpr;
use itertools::Itertools;
use skep_common::BATCH_ROWS;

use super::digits::{Digits, window};
use crate::task::{batch_of, evaluate};

/// So few keys are sorted by comparing them whole.
const FEW_KEYS: usize = 12;

/// Rows that come in at most so many ordered runs are merged rather than sorted afresh.
const FEW_RUNS: usize = 32;

/// A batch with its keys.
#[derive(Clone)]
pub(crate) struct Keyed {
    pub batch: RecordBatch,
    pub keys: BinaryArray,
}

impl Keyed {
    pub fn key_bytes(&self) -> usize {
        self.keys.value_data().len() + size_of_val(self.keys.value_offsets())
    }
}

pub(crate) struct KeyEncoder {
    order: Vec<PhysicalSortExpr>,
    converter: RowConverter,
}

impl KeyEncoder {
    pub fn new(order: Vec<PhysicalSortExpr>, schema: &Schema) -> Result<Self> {
        let field = |key: &PhysicalSortExpr| {
            key.expr.data_type(schema).map(|data_type| SortField::new_with_options(data_type, key.options))
        };
        Ok(Self { converter: RowConverter::new(order.iter().map(field).try_collect()?)?, order })
    }

    pub fn encode(&self, batch: RecordBatch) -> Result<Keyed> {
        let columns: Vec<_> = self.order.iter().map(|key| evaluate(&key.expr, &batch)).try_collect()?;
        Ok(Keyed { keys: self.converter.convert_columns(&columns)?.try_into_binary()?, batch })
    }
}

/// A batch's number and a row of it.
pub(crate) type RowAddress = (u32, u32);

/// Sorts on as much of the keys as fits in one number beside the address, and looks further only among ties.
/// The addresses ascend, and rows with equal keys keep that order.
pub(super) fn sort_addresses(addresses: impl Iterator<Item = RowAddress>, batches: &[&Keyed]) -> Vec<RowAddress> {
    let bits_for = |count: usize| count.next_power_of_two().ilog2().max(1);
    let row_bits = bits_for(batches.iter().map(|keyed| keyed.batch.num_rows()).max().unwrap_or(0));
    let address_bits = row_bits + bits_for(batches.len());
    let low = |entry: u64, bits: u32| entry & ((1 << bits) - 1);
    let address = |entry: u64| ((low(entry, address_bits) >> row_bits) as u32, low(entry, row_bits) as u32);
    let place = |entry: u64| {
        let (batch, row) = address(entry);
        (&batches[batch as usize].keys, row as usize)
    };
    let key = |entry: &u64| {
        let (keys, row) = place(*entry);
        keys.value(row)
    };
    let mut entries = addresses.map(|(batch, row)| u64::from(batch) << row_bits | u64::from(row)).collect_vec();
    let mut unsorted = vec![(0..entries.len(), 0)];
    while let Some((range, depth)) = unsorted.pop() {
        let mut start = range.start;
        let tied = &mut entries[range];
        if tied.len() <= FEW_KEYS {
            tied.sort_by_key(key);
            continue;
        }
        let bytes_of = |entry: u64| {
            let (keys, row) = place(entry);
            window(keys, row, depth)
        };
        let digits = Digits::fitting(tied.iter().map(|entry| bytes_of(*entry)), u64::BITS - address_bits);
        for entry in tied.iter_mut() {
            *entry = digits.number(bytes_of(*entry)) << address_bits | low(*entry, address_bits);
        }
        if tied.windows(2).filter(|pair| pair[0] > pair[1]).nth(FEW_RUNS).is_none() {
            tied.sort();
        } else {
            tied.sort_unstable();
        }
        let depth = depth + digits.bytes_covered;
        for run in tied.chunk_by_mut(|left, right| (left ^ right) >> address_bits == 0) {
            // No key is the start of another, so if one of them ends here, all do.
            if run.len() > 1 && key(&run[0]).len() > depth {
                if run.len() <= FEW_KEYS {
                    run.sort_by_key(key)
                } else {
                    unsorted.push((start..start + run.len(), depth))
                }
            }
            start += run.len();
        }
    }
    entries.into_iter().map(address).collect()
}

/// The rows at these places, in batches.
pub(crate) fn gather(
    addresses: &[RowAddress],
    batches: Vec<RecordBatch>,
) -> impl Iterator<Item = Result<RecordBatch>> + Send {
    addresses.chunks(BATCH_ROWS).map(move |addresses| {
        let addresses = addresses.iter().map(|&(batch, row)| (batch as usize, row as usize)).collect_vec();
        let column = |index: usize| {
            interleave(&batches.iter().map(|batch| batch.column(index).as_ref()).collect_vec(), &addresses)
        };
        let schema = batches[0].schema_ref();
        batch_of(schema, (0..schema.fields().len()).map(column).try_collect()?, addresses.len())
    })
}

pub(super) fn without_keys(batches: &[&Keyed]) -> Vec<RecordBatch> {
    batches.iter().map(|keyed| keyed.batch.clone()).collect()
}
