//! Row counts and column statistics for planning: the catalog's, or else a footer's and a sample's.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use arrow::array::{Array, ArrayRef};
use arrow::row::{RowConverter, SortField};
use datafusion_common::ScalarValue;
use itertools::Itertools;
use skep_catalog::{ColumnStatistics, Reading, SketchBuilder};
use skep_common::{Bound, FileVersion, HiveType, Result};
use skep_files::Place;
use skep_formats::{GLANCE_BYTES, bounds_array, reading, widest};
use skep_runtime::{Cache, Urgency};

use super::common_values::common_values;
use super::{ColumnOrigin, FileRows, ReadPlan, ScanFile, Snapshot, scan_schema};
use crate::Deletes;
use crate::write::ColumnObserver;

/// At most this many footers are read, and the other files are taken to be like them.
const MOST_FOOTERS: usize = 64;
const FOOTERS_AT_ONCE: usize = 8;
/// Turns a compressed file's size into rows, when nothing better is known.
const ASSUMED_COMPRESSION: u64 = 4;
/// The least that a file's commonest values are counted from: so many values, or one in so many rows.
const USUAL_SAMPLE: f64 = 512.0;
const ROWS_PER_SAMPLE: f64 = 16.0;

#[derive(Clone, Debug)]
pub struct TableStatistics {
    pub rows: u64,
    pub columns: Vec<ColumnEstimate>,
}

#[derive(Clone, Debug)]
pub struct ColumnEstimate {
    pub range: Option<(ScalarValue, ScalarValue)>,
    pub nulls: u64,
    pub distinct: u64,
    /// The average size of a value in memory.
    pub width: f64,
    /// The values that are clearly commoner than the rest, each with its share of the rows that are not NULL.
    pub common: Vec<(ScalarValue, f64)>,
}

/// The first batch of one column of a file.
struct Sample {
    rows: u64,
    statistics: ColumnStatistics,
    distinct: u64,
    /// The number of stretches of equal values.
    runs: u64,
}

type SampleKey = (Place, FileVersion, Reading, usize, HiveType);
static SAMPLES: LazyLock<Cache<SampleKey, Sample>> = LazyLock::new(Cache::default);

/// Describes the kept files before any filter on rows. `columns` are indexes into `scan_schema`.
pub fn estimate_statistics(snapshot: &Snapshot, columns: &[usize]) -> Result<TableStatistics> {
    let unknown = snapshot.files.iter().filter(|file| file.record.statistics.is_none()).collect_vec();
    let probed = to_probe(&unknown);
    let known = snapshot.files.iter().filter_map(|file| Some(file.record.statistics.as_ref()?.rows)).sum::<u64>();
    let rows = rows_read(snapshot, known + estimate_rows(snapshot, &unknown, &probed)?);
    let schema = scan_schema(&snapshot.table);
    let mut estimates = Vec::new();
    for &index in columns {
        let width = schema.field(index).data_type().primitive_width().unwrap_or(16) as f64;
        let estimate = match ColumnOrigin::of(&snapshot.table, index) {
            ColumnOrigin::Data(index) => {
                let column = data_column(snapshot, index, rows, &probed)?;
                ColumnEstimate { common: clearly_common(snapshot, index, column.distinct), ..column }
            }
            ColumnOrigin::Partition(position) => ColumnEstimate { width, ..partition_column(snapshot, position)? },
            _ => ColumnEstimate { range: None, nulls: 0, distinct: rows, width, common: Vec::new() },
        };
        estimates.push(estimate);
    }
    Ok(TableStatistics { rows, columns: estimates })
}

/// The rows as the files themselves tell them, whatever the catalog has.
pub(super) fn rows_in_files(snapshot: &Snapshot) -> Result<u64> {
    let files = snapshot.files.iter().collect_vec();
    Ok(rows_read(snapshot, estimate_rows(snapshot, &files, &to_probe(&files))?))
}

fn to_probe<'a>(files: &[&'a Arc<ScanFile>]) -> Vec<&'a Arc<ScanFile>> {
    files.iter().copied().step_by(files.len().div_ceil(MOST_FOOTERS).max(1)).collect()
}

/// Those of the stored rows that are neither deleted nor left out by a sample.
fn rows_read(snapshot: &Snapshot, stored: u64) -> u64 {
    let whole = snapshot.files.iter().map(|file| file.record.version.bytes).sum::<u64>();
    let deleted = snapshot.files.iter().flat_map(|file| &file.deletes).map(Deletes::estimated_rows).sum();
    let rows = stored.saturating_sub(deleted);
    if snapshot.bytes() == whole { rows } else { scale(rows, snapshot.bytes(), whole).max(1) }
}

fn estimate_rows(snapshot: &Snapshot, unknown: &[&Arc<ScanFile>], probed: &[&Arc<ScanFile>]) -> Result<u64> {
    let bytes = |files: &[&Arc<ScanFile>]| files.iter().map(|file| file.record.version.bytes).sum::<u64>();
    let mut rows = 0;
    let row_width = 8 * snapshot.table.columns().len().max(1) as u64;
    for together in probed.chunks(FOOTERS_AT_ONCE) {
        let mut probes = Vec::new();
        for file in together {
            let opened = snapshot.open(file)?;
            let mut prefetch = file.partition.format.prefetch(&opened, &(0..GLANCE_BYTES));
            prefetch.poll(Urgency::Ahead);
            probes.push((file, opened, prefetch));
        }
        for (file, opened, _prefetch) in probes {
            let counted = reading(&file.place, || file.partition.format.estimate_rows(&opened))?;
            rows += counted.unwrap_or((opened.size() * ASSUMED_COMPRESSION).div_ceil(row_width));
        }
    }
    Ok(scale(rows, bytes(unknown), bytes(probed)))
}

fn partition_column(snapshot: &Snapshot, position: usize) -> Result<ColumnEstimate> {
    let mut values = HashSet::new();
    let mut nulls = 0;
    for file in &snapshot.files {
        let value = ScalarValue::try_from_array(file.partition.values.column(position), 0)?;
        match file.record.statistics.as_ref().map(|statistics| statistics.rows) {
            Some(0) => {}
            rows if value.is_null() => nulls += rows.unwrap_or(1),
            _ => {
                values.insert(value);
            }
        }
    }
    let distinct = values.len() as u64;
    Ok(ColumnEstimate {
        range: values.into_iter().minmax().into_option(),
        nulls,
        distinct,
        width: 0.0,
        common: Vec::new(),
    })
}

/// The column's statistics over all files, if those of each can be believed.
pub fn column_statistics(snapshot: &Snapshot, index: usize) -> Option<ColumnStatistics> {
    snapshot
        .files
        .iter()
        .all(|file| file.believed_statistics().is_some())
        .then(|| stored_statistics(snapshot, index))?
}

fn stored_statistics(snapshot: &Snapshot, index: usize) -> Option<ColumnStatistics> {
    let mut total = ColumnStatistics::default();
    let mut sketch = SketchBuilder::default();
    let mut bounded = true;
    for file in &snapshot.files {
        let statistics = file.record.statistics.as_ref()?;
        let column = statistics.columns.get(index)?;
        total.nulls += column.nulls;
        total.bytes += column.bytes;
        total.total_length += column.total_length;
        total.trues += column.trues;
        total.longest = total.longest.max(column.longest);
        total.range = widest(total.range.take().into_iter().chain(column.range.clone()));
        bounded &= column.range.is_some() || column.nulls == statistics.rows;
        sketch.merge(&column.distinct);
    }
    Some(ColumnStatistics { range: total.range.filter(|_| bounded), distinct: sketch.finish(), ..total })
}

fn data_column(snapshot: &Snapshot, index: usize, rows: u64, probed: &[&Arc<ScanFile>]) -> Result<ColumnEstimate> {
    let ty = &snapshot.table.columns()[index].ty;
    if let Some(known) = stored_statistics(snapshot, index) {
        let mut sketch = SketchBuilder::default();
        sketch.merge(&known.distinct);
        let present = rows.saturating_sub(known.nulls);
        let distinct = if ty.is_primitive() { sketch.estimate() } else { present };
        let width = known.bytes as f64 / rows.max(1) as f64;
        return Ok(estimate(ty, known.range, known.nulls, distinct.min(present), width));
    }
    let sample = sample(snapshot, index)?;
    let mut ranges = Vec::new();
    for file in probed {
        let opened = snapshot.open(file)?;
        ranges
            .extend(reading(&file.place, || file.partition.format.clone().range(&opened, &(0..opened.size()), index))?);
    }
    let is_clustered = sample.runs * 10 <= sample.distinct * 11 && sample.distinct > 16;
    // A sorted column's first rows say nothing of its range.
    if ranges.is_empty() && (!is_clustered || sample.rows >= rows) {
        ranges.extend(sample.statistics.range.clone());
    }
    let known =
        snapshot.files.iter().filter_map(|file| file.record.statistics.as_ref()?.columns.get(index)?.range.clone());
    let range = widest(ranges.into_iter().chain(known));
    let nulls = scale(sample.statistics.nulls, rows, sample.rows);
    let sampled = sample.rows - sample.statistics.nulls;
    let distinct = if is_clustered {
        scale(sample.distinct, rows, sample.rows)
    } else {
        population(sample.distinct, sampled, rows.saturating_sub(nulls))
    };
    Ok(estimate(ty, range, nulls, distinct, sample.statistics.bytes as f64 / sample.rows.max(1) as f64))
}

fn sample(snapshot: &Snapshot, index: usize) -> Result<Arc<Sample>> {
    let ty = &snapshot.table.columns()[index].ty;
    let Some(file) = snapshot.files.iter().max_by_key(|file| file.length) else {
        return Ok(Arc::new(Sample::of(ty, None)?));
    };
    let key = (file.place.clone(), file.record.version.clone(), file.partition.reading.clone(), index, ty.clone());
    SAMPLES.get_or_load(key, || {
        // What the sample misreads, the scan will report.
        let mut quiet = snapshot.clone();
        quiet.context = snapshot.context.without_misreads();
        let batch = FileRows::whole(&ReadPlan::unfiltered(&quiet, vec![index])?, &file.without_deletes())?
            .next()
            .transpose()?;
        Ok((Sample::of(ty, batch.as_ref().map(|batch| batch.column(0)))?, 4096))
    })
}

impl Sample {
    fn of(ty: &HiveType, values: Option<&ArrayRef>) -> Result<Self> {
        let Some(values) = values else {
            return Ok(Self { rows: 0, statistics: ColumnStatistics::default(), distinct: 0, runs: 0 });
        };
        let mut observer = ColumnObserver::new(ty);
        observer.observe(values);
        let keys =
            RowConverter::new(vec![SortField::new(ty.to_arrow())])?.convert_columns(std::slice::from_ref(values))?;
        let present = || keys.iter().enumerate().filter(|(row, _)| values.is_valid(*row)).map(|(_, key)| key);
        let (distinct, runs) = (present().unique().count() as u64, present().dedup().count() as u64);
        Ok(Self { rows: values.len() as u64, statistics: observer.finish(), distinct, runs })
    }
}

fn estimate(ty: &HiveType, range: Option<(Bound, Bound)>, nulls: u64, mut distinct: u64, width: f64) -> ColumnEstimate {
    if let Some((Bound::Whole(least), Bound::Whole(greatest))) = range {
        distinct = distinct.min(u64::try_from(greatest.abs_diff(least).saturating_add(1)).unwrap_or(u64::MAX));
    }
    let range = range.and_then(|(least, greatest)| {
        let bounds = bounds_array(ty, [Some(&least), Some(&greatest)].into_iter())?;
        ScalarValue::try_from_array(&bounds, 0).ok().zip(ScalarValue::try_from_array(&bounds, 1).ok())
    });
    ColumnEstimate { range, nulls, distinct, width, common: Vec::new() }
}

fn clearly_common(snapshot: &Snapshot, index: usize, distinct: u64) -> Vec<(ScalarValue, f64)> {
    let found = common_values(snapshot.files.iter().filter_map(|file| file.record.statistics.as_deref()), index);
    let present = found.rows.saturating_sub(found.nulls).max(1) as f64;
    // The counts come from samples, in which some of many even values seem common by chance.
    let sampled = (present / ROWS_PER_SAMPLE).min(USUAL_SAMPLE * present / found.rows.max(1) as f64);
    let even = 1.0 / distinct.max(1) as f64;
    let least_share = 1.25 * even + 4.0 * (even * (1.0 - even) / sampled).sqrt() + 4.0 / sampled;
    let shares = found.values.into_iter().map(|(value, rows)| (value, (rows as f64 / present).min(1.0)));
    let typed = shares.take_while(|(_, share)| *share > least_share).filter_map(|(value, share)| {
        let value = bounds_array(&snapshot.table.columns()[index].ty, std::iter::once(Some(value)))?;
        Some((ScalarValue::try_from_array(&value, 0).ok()?, share))
    });
    typed.collect()
}

fn scale(value: u64, numerator: u64, denominator: u64) -> u64 {
    (u128::from(value) * u128::from(numerator) / u128::from(denominator.max(1))) as u64
}

/// How many equally likely values there must be, at most `rows`, for `sampled` draws to show `seen` of them.
fn population(seen: u64, sampled: u64, rows: u64) -> u64 {
    let expected_seen = |values: u64| values as f64 * -(-(sampled as f64) / values as f64).exp_m1();
    let mut low = seen;
    let mut high = if sampled >= rows { seen } else { rows };
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if expected_seen(middle) + 0.5 < seen as f64 { (middle + 1, high) } else { (low, middle) };
    }
    low
}
