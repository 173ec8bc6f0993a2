//! A table's partitions as typed columns, so that a filter picks among thousands in one evaluation.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions, StringViewArray};
use arrow::compute::and;
use arrow::datatypes::Schema;
use dashmap::DashMap;
use skep_catalog::{Catalog, Column, DEFAULT_PARTITION, Partition, Partitions, Table, TableId};
use skep_common::{HiveType, Result};
use skep_functions::{TimeZone, cast_array};

use super::ScanColumn;
use super::rows::Condition;

const MOST_CACHED_TABLES: usize = 256;

#[derive(Default)]
pub(crate) struct PartitionIndexes(DashMap<TableId, Arc<PartitionIndex>>);

pub(super) struct PartitionIndex {
    built_from: (Arc<Partitions>, Vec<Column>, TimeZone),
    pub partitions: Vec<Arc<Partition>>,
    /// One row for each of `partitions`.
    pub values: RecordBatch,
}

impl PartitionIndexes {
    pub(super) fn of(&self, catalog: &Catalog, table: &Table, zone: TimeZone) -> Result<Arc<PartitionIndex>> {
        let current = catalog.partitions(table.id)?;
        if let Some(index) = self.0.get(&table.id) {
            let (partitions, columns, built_in) = &index.built_from;
            if Arc::ptr_eq(partitions, &current) && *columns == table.partition_columns && *built_in == zone {
                return Ok(index.clone());
            }
        }
        let partitions: Vec<_> = current.values().cloned().collect();
        let values =
            partition_batch(&table.partition_columns, partitions.iter().map(|partition| &partition.values), zone)?;
        let index = Arc::new(PartitionIndex {
            built_from: (current, table.partition_columns.clone(), zone),
            partitions,
            values,
        });
        if self.0.len() >= MOST_CACHED_TABLES {
            self.0.clear();
        }
        self.0.insert(table.id, index.clone());
        Ok(index)
    }
}

/// One row for each partition. As in Hive, the default partition is NULL, but in a text column keeps its name.
pub fn partition_batch<'a>(
    columns: &[Column],
    partitions: impl ExactSizeIterator<Item = &'a Vec<String>> + Clone,
    zone: TimeZone,
) -> Result<RecordBatch> {
    let arrays = columns.iter().enumerate().map(|(position, column)| {
        let is_value = |text: &&String| column.ty == HiveType::String || *text != DEFAULT_PARTITION;
        let text: StringViewArray = partitions.clone().map(|values| values.get(position).filter(is_value)).collect();
        cast_array(&(Arc::new(text) as ArrayRef), &HiveType::String, &column.ty, zone)
    });
    let schema = Schema::new(columns.iter().map(|column| column.ty.field(&column.name)).collect::<Vec<_>>());
    let options = RecordBatchOptions::new().with_row_count(Some(partitions.len()));
    Ok(RecordBatch::try_new_with_options(Arc::new(schema), arrays.collect::<Result<_>>()?, &options)?)
}

/// The rows of `values`, a [`partition_batch`], that pass each condition that reads partition columns alone.
pub(super) fn passing_partitions(
    table: &Table,
    values: &RecordBatch,
    conditions: &[Condition],
) -> Result<BooleanArray> {
    let mut passing = BooleanArray::from(vec![true; values.num_rows()]);
    for condition in conditions.iter().filter(|condition| condition.is_per_partition(table)) {
        let columns = condition.columns.iter().filter_map(|&index| match ScanColumn::of(table, index) {
            ScanColumn::Partition(position) => Some(values.column(position).clone()),
            _ => None,
        });
        passing = and(&passing, &condition.evaluate(columns.collect(), values.num_rows())?)?;
    }
    Ok(passing)
}
