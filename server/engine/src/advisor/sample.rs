//! Judges from a sample of a table how many groups some keys would make, and whether a column's values lie in order.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::row::{RowConverter, Rows, SortField};
use datafusion_common::DFSchema;
use itertools::Itertools;
use skep_analyzer::Analyzer;
use skep_catalog::Table;
use skep_common::{Error, Result};
use skep_functions::FunctionContext;
use skep_plan::physical::lower;
use skep_syntax::ast;
use skep_tables::{Snapshot, estimate_statistics, sample_batches};

use crate::Engine;

const STRETCH_ROWS: usize = 2048;

pub(super) struct TableSample {
    snapshot: Snapshot,
    pub rows: u64,
    /// For each key that has been asked about, a hash of its value in each row of each batch.
    hashes: HashMap<String, Vec<Vec<u64>>>,
}

impl TableSample {
    pub fn new(engine: &Engine, table: &Arc<Table>) -> Result<Self> {
        let snapshot = engine.files_of(table)?;
        Ok(Self { rows: estimate_statistics(&snapshot, &[])?.rows, snapshot, hashes: HashMap::new() })
    }

    pub fn partitions(&self) -> usize {
        self.snapshot.partitions_read().max(1)
    }

    /// Whether most stretches of the files hold low and high values alike, so that a filter can skip none.
    pub fn is_scattered(&self, column: usize) -> Result<bool> {
        let batches = sample_batches(&self.snapshot, vec![column])?;
        let batches: Vec<_> = batches.iter().map(|batch| comparable(batch.column(0))).try_collect()?;
        let values = batches.iter().flatten().collect_vec();
        let sorted = values.iter().sorted_unstable().collect_vec();
        let ranges = values.chunks(STRETCH_ROWS).filter_map(|stretch| stretch.iter().minmax().into_option());
        let within = |(low, high)| sorted.partition_point(|it| *it <= high) - sorted.partition_point(|it| *it < low);
        Ok(2 * ranges.map(within).sum::<usize>() > values.len().div_ceil(STRETCH_ROWS) * values.len())
    }

    /// Computes a key for the sampled rows. Its expression names the table's columns with no alias.
    pub fn add_key(&mut self, key: &str, expr: &ast::Expr, engine: &Engine, context: &FunctionContext) -> Result<()> {
        let columns = self.snapshot.table.all_columns().map(|it| (it.name.clone(), it.ty.clone())).collect_vec();
        let bound = Analyzer::new(engine.catalog(), context).scalar(expr, &columns)?.expr;
        let read = columns.iter().positions(|(name, _)| bound.column_refs().iter().any(|it| it.name == *name));
        let hashes = |batch: &RecordBatch| {
            let values = lower(&bound, &DFSchema::try_from(batch.schema())?)?.evaluate(batch)?;
            Ok::<_, Error>(comparable(&values.into_array(batch.num_rows())?)?.iter().map(hash_of).collect_vec())
        };
        let hashes = sample_batches(&self.snapshot, read.collect())?.iter().map(hashes).try_collect()?;
        self.hashes.insert(key.to_owned(), hashes);
        Ok(())
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.hashes.contains_key(key)
    }

    /// How many combinations of these keys, which have been added, the whole table is likely to have.
    pub fn groups(&self, keys: &[String]) -> f64 {
        let mut columns = keys.iter().filter_map(|key| self.hashes.get(key)).map(|batches| batches.concat());
        let (Some(mut joint), Some(batches)) = (columns.next(), self.hashes.get(&keys[0])) else { return 1.0 };
        for column in columns {
            joint.iter_mut().zip(column).for_each(|(joint, own)| *joint = joint.rotate_left(7).wrapping_add(own));
        }
        let mut rest = joint.into_iter();
        let batches = batches.iter().map(|batch| rest.by_ref().take(batch.len()).collect_vec());
        likely_values(&batches.collect_vec(), self.rows)
    }
}

fn comparable(values: &ArrayRef) -> Result<Rows> {
    let converter = RowConverter::new(vec![SortField::new(values.data_type().clone())])?;
    Ok(converter.convert_columns(std::slice::from_ref(values))?)
}

fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Chao's estimate, from how many values are in just one batch and in just two. It counts batches and not rows, because
/// a value of an ordered column fills one batch and is in no other.
fn likely_values(batches: &[Vec<u64>], table_rows: u64) -> f64 {
    let batches_of = batches.iter().flat_map(|batch| batch.iter().unique()).counts();
    let in_just = |count| batches_of.values().filter(|batches| **batches == count).count() as f64;
    let (seen, once, twice) = (batches_of.len() as f64, in_just(1), in_just(2));
    let sampled_rows = batches.iter().map(Vec::len).sum::<usize>().max(1) as f64;
    let if_all_are_new = once * (table_rows as f64 / sampled_rows - 1.0).max(0.0);
    let unseen = if twice == 0.0 { if_all_are_new } else { (once * once / (2.0 * twice)).min(if_all_are_new) };
    (seen + unseen).max(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROWS: u64 = 8_000_000;

    /// Of eight batches, evenly spaced in a column that has this value in each row.
    fn likely(value: impl Fn(u64) -> u64) -> f64 {
        let batch = |number| (number * ROWS / 8..).take(8000).map(&value).collect_vec();
        likely_values(&(0..8).map(batch).collect_vec(), ROWS)
    }

    #[test]
    fn few_values_are_all_seen() {
        assert_eq!(likely(|row| row % 7), 7.0);
    }

    #[test]
    fn values_in_no_order_are_told_by_their_repeats() {
        assert!((150_000.0..300_000.0).contains(&likely(|row| hash_of(row) % 200_000)));
    }

    #[test]
    fn ordered_values_are_scaled_up() {
        assert_eq!(likely(|row| row / 4), 2_000_000.0);
    }
}
