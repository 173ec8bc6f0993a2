//! Reads part of one file into batches, in any format.
//!
//! The filter's conditions are applied one at a time, and each column is decoded only when it is first needed,
//! for the rows that are still in. Those that drop the most rows for their cost go first.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Int64Array, RecordBatch, RecordBatchOptions, UInt32Array, new_null_array,
};
use arrow::compute::{prep_null_mask_filter, take};
use arrow::datatypes::SchemaRef;
use datafusion_common::ScalarValue;
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_physical_expr::expressions::Column;
use datafusion_physical_expr::utils::collect_columns;
use datafusion_physical_expr::{PhysicalExpr, conjunction, split_conjunction};
use itertools::Itertools;
use skep_catalog::Table;
use skep_common::{Error, Result};
use skep_files::{Fetch, OpenFile};
use skep_formats::{Pruner, ReadRequest, RowReader, Selection, evolve, reading};
use skep_operators::TopBound;
use skep_runtime::Urgency;

use super::pruner::FilterPruner;
use super::snapshot::ScanPartition;
use super::top::TopPruner;
use super::{ColumnOrigin, DeletedRows, ScanFile, Snapshot, passing_partitions, scan_schema};
use crate::source::{LiveRows, RemovedCache};

/// An optional condition is dropped if it passes more than nine in ten of this many rows.
const TRIAL_ROWS: usize = 1 << 16;

const TEXT_COST: f64 = 6.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Necessity {
    Required,
    /// It only saves work: a join above will drop the same rows.
    Optional,
}

/// One of the conditions that a row must pass.
pub(crate) struct Condition {
    /// The columns that it reads, as indexes into the scan's schema.
    pub columns: Vec<usize>,
    /// On just those columns.
    expression: Arc<dyn PhysicalExpr>,
    schema: SchemaRef,
    necessity: Necessity,
    seen: AtomicUsize,
    passed: AtomicUsize,
}

impl Condition {
    /// Splits filters at their ANDs, and joins again the parts that read the same columns.
    pub fn all_of<'a>(
        table: &Table,
        filters: impl IntoIterator<Item = &'a Arc<dyn PhysicalExpr>>,
        necessity: Necessity,
    ) -> Result<Vec<Self>> {
        let mut groups: Vec<(Vec<usize>, Vec<_>)> = Vec::new();
        for part in filters.into_iter().flat_map(split_conjunction) {
            let columns = collect_columns(part).iter().map(Column::index).sorted().dedup().collect_vec();
            match groups.iter_mut().rev().take(8).find(|(known, parts)| *known == columns && parts.len() < 8) {
                Some((_, parts)) => parts.push(part.clone()),
                None => groups.push((columns, vec![part.clone()])),
            }
        }
        let whole = scan_schema(table);
        let condition = |(columns, parts): (Vec<usize>, _)| {
            let schema = Arc::new(whole.project(&columns)?);
            let expression = map_columns(conjunction(parts), |column| {
                let position = columns.partition_point(|&index| index < column.index());
                Column::new(schema.field(position).name(), position)
            })?;
            Ok(Self { columns, expression, schema, necessity, seen: 0.into(), passed: 0.into() })
        };
        groups.into_iter().map(condition).collect()
    }

    /// Whether it gives one answer for all the rows of a partition.
    pub fn is_per_partition(&self, table: &Table) -> bool {
        self.reads_only(table, |column| matches!(column, ColumnOrigin::Partition(_)))
    }

    /// Whether its answer depends on nothing but columns that pass the test.
    pub fn reads_only(&self, table: &Table, test: impl Fn(ColumnOrigin) -> bool) -> bool {
        self.columns.iter().all(|&index| test(ColumnOrigin::of(table, index)))
            && !self.expression.exists(|node| Ok(node.is_volatile_node())).unwrap_or(true)
    }

    /// The answer has no NULLs.
    pub fn evaluate(&self, columns: Vec<ArrayRef>, rows: usize) -> Result<BooleanArray> {
        let answer = self.expression.evaluate(&batch_of(&self.schema, columns, rows)?)?.into_array(rows)?;
        Ok(match answer.as_boolean_opt() {
            Some(answer) if answer.null_count() > 0 => prep_null_mask_filter(answer),
            Some(answer) => answer.clone(),
            None => vec![false; rows].into(),
        })
    }

    /// What it costs for each row that it drops. Numbers are far cheaper than text to decode and compare.
    fn cost_of_dropping(&self) -> f64 {
        let cost =
            self.schema.fields().iter().map(|field| if field.data_type().is_primitive() { 1.0 } else { TEXT_COST });
        let (seen, passed) = (self.seen.load(Ordering::Relaxed), self.passed.load(Ordering::Relaxed));
        cost.sum::<f64>() * (seen + 2) as f64 / (seen.saturating_sub(passed) + 1) as f64
    }

    fn is_worthwhile(&self) -> bool {
        let (seen, passed) = (self.seen.load(Ordering::Relaxed), self.passed.load(Ordering::Relaxed));
        self.necessity == Necessity::Required || seen < TRIAL_ROWS || passed * 10 <= seen * 9
    }
}

pub(super) fn map_columns(
    expression: Arc<dyn PhysicalExpr>,
    map: impl Fn(&Column) -> Column,
) -> Result<Arc<dyn PhysicalExpr>> {
    let mapped = expression.transform_up(|node| match node.downcast_ref::<Column>() {
        Some(column) => Ok(Transformed::yes(Arc::new(map(column)) as _)),
        None => Ok(Transformed::no(node)),
    });
    Ok(mapped?.data)
}

fn batch_of(schema: &SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(schema.clone(), columns, &options)?)
}

/// What to read from each file of a scan.
pub(crate) struct ReadPlan {
    pub snapshot: Snapshot,
    projection: Vec<usize>,
    output: SchemaRef,
    partition_conditions: Vec<Condition>,
    row_conditions: Vec<Condition>,
    /// The columns of the conditions and the projection, ascending.
    read: Vec<usize>,
    pub(super) pruner: Option<Arc<dyn Pruner>>,
    /// What the pruner is made from.
    pruned_by: Vec<Arc<dyn PhysicalExpr>>,
    /// It takes the pruner's place under ORDER BY ... LIMIT.
    top_pruner: Option<TopPruner>,
    pub(super) removed: RemovedCache,
}

impl ReadPlan {
    /// Reads these columns of every row.
    pub fn unfiltered(snapshot: &Snapshot, projection: Vec<usize>) -> Result<Arc<Self>> {
        let output = Arc::new(scan_schema(&snapshot.table).project(&projection)?);
        Self::new(snapshot.clone(), projection, output, None, &[], &[]).map(Arc::new)
    }

    pub fn new(
        snapshot: Snapshot,
        projection: Vec<usize>,
        output: SchemaRef,
        filter: Option<&Arc<dyn PhysicalExpr>>,
        runtime_filters: &[Arc<dyn PhysicalExpr>],
        runtime_bounds: &[Arc<dyn PhysicalExpr>],
    ) -> Result<Self> {
        let table = &snapshot.table;
        let conditions = [
            Condition::all_of(table, filter, Necessity::Required)?,
            Condition::all_of(table, runtime_filters, Necessity::Optional)?,
        ];
        let (partition_conditions, row_conditions): (Vec<_>, Vec<_>) =
            conditions.into_iter().flatten().partition(|condition| condition.is_per_partition(table));
        let read = row_conditions.iter().flat_map(|condition| &condition.columns).chain(&projection);
        let read = read.copied().sorted().dedup().collect();
        let pruned_by = filter.into_iter().chain(runtime_bounds).cloned().collect_vec();
        let pruner = FilterPruner::new(table, &pruned_by)?.map(|pruner| Arc::new(pruner) as _);
        let top_pruner = None;
        Ok(Self {
            snapshot,
            projection,
            output,
            partition_conditions,
            row_conditions,
            read,
            pruner,
            pruned_by,
            top_pruner,
            removed: RemovedCache::default(),
        })
    }

    /// Also leaves out the rows beyond a bound, as far as it is known when they are read.
    pub fn within(mut self, bound: Option<&TopBound>) -> Result<Self> {
        let Some(bound) = bound else { return Ok(self) };
        // It passes all rows at first, so it must not be put on trial.
        let conditions = Condition::all_of(&self.snapshot.table, [&(bound.filter.clone() as _)], Necessity::Required)?;
        self.read = conditions.iter().flat_map(|it| &it.columns).chain(&self.read).copied().sorted().dedup().collect();
        self.row_conditions.extend(conditions);
        self.top_pruner = Some(TopPruner::new(bound.clone(), self.pruned_by.clone()));
        Ok(self)
    }

    /// Whether a partition passes the conditions on its values.
    pub(super) fn wants(&self, partition: &ScanPartition) -> Result<bool> {
        Ok(passing_partitions(&self.snapshot.table, &partition.values, &self.partition_conditions)?.value(0))
    }

    /// Whether rows are numbered, which needs each file to be read whole.
    pub fn counts_rows(&self) -> bool {
        self.read.iter().any(|&index| ColumnOrigin::of(&self.snapshot.table, index) == ColumnOrigin::RowPosition)
    }

    pub fn filters_rows(&self) -> bool {
        !self.row_conditions.is_empty()
    }
}

/// The rows that begin in a range of a file's bytes. A batch is empty if none of its rows passed.
pub(crate) struct FileRows {
    plan: Arc<ReadPlan>,
    file: Arc<ScanFile>,
    reader: Box<dyn RowReader>,
    /// The position in the file of the present run's first row.
    first_row: u64,
    pub(super) rows_examined: u64,
    deleted: Option<DeletedRows>,
    acid: Option<LiveRows>,
}

impl FileRows {
    pub fn whole(plan: &Arc<ReadPlan>, file: &Arc<ScanFile>) -> Result<Self> {
        Self::open(plan, file, 0..file.length)
    }

    pub fn open(plan: &Arc<ReadPlan>, file: &Arc<ScanFile>, range: Range<u64>) -> Result<Self> {
        Self::of_open_file(plan, file, plan.snapshot.open(file)?, range)
    }

    pub(super) fn of_open_file(
        plan: &Arc<ReadPlan>,
        file: &Arc<ScanFile>,
        opened: OpenFile,
        range: Range<u64>,
    ) -> Result<Self> {
        let format = &file.partition.format;
        let stored = format.columns().len().min(plan.snapshot.table.columns().len());
        let mut columns = plan.read.iter().copied().filter(|&index| index < stored).collect_vec();
        let acid = LiveRows::of(file, &opened, &plan.removed)?;
        let gives_ids = plan.read.contains(&ColumnOrigin::RowId.index(&plan.snapshot.table));
        columns.extend(acid.iter().flat_map(|acid| acid.columns(gives_ids)));
        let pruner = match &plan.top_pruner {
            Some(top_pruner) => top_pruner.current(&plan.snapshot.table)?,
            None => plan.pruner.clone(),
        };
        let pruner = pruner.as_ref().filter(|_| !plan.counts_rows() && !file.needs_every_row());
        let reader =
            reading(&file.place, || format.clone().read(opened, ReadRequest { range, columns: &columns, pruner }))?;
        let deleted = file.deletes.as_ref().map(|deletes| deletes.rows(&plan.snapshot, file)).transpose()?;
        Ok(Self { plan: plan.clone(), file: file.clone(), reader, first_row: 0, rows_examined: 0, deleted, acid })
    }

    /// Starts fetching what comes next, and gives what the next batch would wait for.
    pub(super) fn fetch(&mut self, urgency: Urgency) -> Result<Option<Fetch>> {
        reading(&self.file.place, || Ok(self.reader.fetch(urgency)))
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.reader.held_bytes() + self.deleted.as_ref().map_or(0, DeletedRows::bytes)
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let Some(stored_rows) = reading(&self.file.place, || self.reader.advance())? else { return Ok(None) };
        self.first_row = self.reader.first_row().unwrap_or(self.first_row);
        let batch = self.filter_and_project(stored_rows);
        self.first_row += stored_rows as u64;
        let snapshot = &self.plan.snapshot;
        for misread in self.reader.take_misreads() {
            snapshot.context.note_misread(&snapshot.table.name, &self.file.place, misread)?;
        }
        batch.map(Some)
    }

    fn filter_and_project(&mut self, stored_rows: usize) -> Result<RecordBatch> {
        let plan = self.plan.clone();
        let mut selection = match &self.deleted {
            Some(deleted) => deleted.survivors(self.first_row, stored_rows),
            None if let Some(acid) = &mut self.acid => acid.survivors(
                (&plan.snapshot, &plan.removed),
                &self.file,
                &mut *self.reader,
                (stored_rows, self.first_row),
            )?,
            None => Selection::all(stored_rows),
        };
        self.rows_examined += selection.len() as u64;
        if selection.is_empty() {
            return Ok(RecordBatch::new_empty(plan.output.clone()));
        }
        let mut decoded = HashMap::new();
        let worthwhile = plan.row_conditions.iter().filter(|condition| condition.is_worthwhile());
        let conditions =
            worthwhile.sorted_by_cached_key(|condition| condition.cost_of_dropping().to_bits()).collect_vec();
        for (step, condition) in conditions.iter().enumerate() {
            let rows = selection.len();
            let answer = condition.evaluate(self.columns(&condition.columns, &selection, &mut decoded)?, rows)?;
            let passed = answer.true_count();
            condition.seen.fetch_add(rows, Ordering::Relaxed);
            condition.passed.fetch_add(passed, Ordering::Relaxed);
            if passed == 0 {
                return Ok(RecordBatch::new_empty(plan.output.clone()));
            }
            if passed < rows {
                let mut kept = Vec::with_capacity(passed);
                kept.extend(answer.values().set_indices_u32());
                let kept = UInt32Array::from(kept);
                let later = || conditions[step + 1..].iter().map(|later| &later.columns).chain([&plan.projection]);
                decoded.retain(|column, _| later().any(|columns| columns.contains(column)));
                for array in decoded.values_mut() {
                    *array = take(array, &kept, None)?;
                }
                selection = selection.narrow(kept);
            }
        }
        batch_of(&plan.output, self.columns(&plan.projection, &selection, &mut decoded)?, selection.len())
    }

    fn columns(
        &mut self,
        wanted: &[usize],
        selection: &Selection,
        decoded: &mut HashMap<usize, ArrayRef>,
    ) -> Result<Vec<ArrayRef>> {
        for &index in wanted {
            if let Entry::Vacant(slot) = decoded.entry(index) {
                slot.insert(self.column(index, selection)?);
            }
        }
        Ok(wanted.iter().map(|index| decoded[index].clone()).collect())
    }

    fn column(&mut self, index: usize, selection: &Selection) -> Result<ArrayRef> {
        let snapshot = &self.plan.snapshot;
        let partition = &self.file.partition;
        let repeat = |value: ScalarValue| Ok(value.to_array_of_size(selection.len())?);
        let number = |of: &dyn Fn(usize) -> i64| Ok(Arc::new(Int64Array::from(selection.map(of))) as ArrayRef);
        match ColumnOrigin::of(&snapshot.table, index) {
            ColumnOrigin::Data(index) => {
                let ty = &snapshot.table.columns()[index].ty;
                let Some(stored) = partition.format.columns().get(index) else {
                    return Ok(new_null_array(&ty.to_arrow(), selection.len()));
                };
                let array = reading(&self.file.place, || self.reader.decode(index, selection))?;
                if stored.ty == *ty { Ok(array) } else { evolve(&array, &stored.ty, ty, snapshot.context.zone) }
            }
            ColumnOrigin::Partition(position) => {
                repeat(ScalarValue::try_from_array(partition.values.column(position), 0)?)
            }
            ColumnOrigin::FileName => repeat(ScalarValue::Utf8View(Some(self.file.place.url()))),
            ColumnOrigin::BlockOffset => number(&|row| self.reader.offset(row) as i64),
            ColumnOrigin::RowPosition => number(&|row| self.first_row as i64 + row as i64),
            ColumnOrigin::RowId => match &mut self.acid {
                Some(acid) => reading(&self.file.place, || acid.row_ids(&mut *self.reader, selection)),
                None => Err(Error::unsupported("ROW__ID in a table that has no write ids")),
            },
        }
    }
}

impl Iterator for FileRows {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch().transpose()
    }
}
