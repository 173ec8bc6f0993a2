//! Finds the values that a large share of a column has: from its statistics, or else from batches that are spread
//! over its files.

use std::sync::LazyLock;

use arrow::array::{ArrayRef, new_empty_array};
use arrow::row::{RowConverter, SortField};
use itertools::Itertools;
use skep_catalog::Reading;
use skep_common::{FileVersion, HiveType, Result};
use skep_files::Place;
use skep_formats::bounds_array;
use skep_runtime::Cache;

use super::Snapshot;
use super::common_values::common_values;
use super::sample::{SAMPLED_BATCHES, read_at, spots};
use super::splits::Split;

/// A value with less of the sample than this unbalances little, and may only be one of a sorted file's runs.
const LEAST_SHARE: f64 = 0.02;

/// Values, each with its share of the rows.
type Commonest = (ArrayRef, Vec<f64>);

type SampleKey = (Vec<(Place, FileVersion, Reading, u64)>, usize, HiveType);
static SAMPLES: LazyLock<Cache<SampleKey, Commonest>> = LazyLock::new(Cache::default);

/// The values of a data column that seem to be in more than this share of its rows. One may be NULL.
pub fn hot_values(snapshot: &Snapshot, column: usize, least_share: f64) -> Result<ArrayRef> {
    if let Some(values) = known_values(snapshot, column, least_share.max(LEAST_SHARE)) {
        return Ok(values);
    }
    let spots = spots(snapshot, SAMPLED_BATCHES);
    let ty = snapshot.table.columns()[column].ty.clone();
    let identity = |(file, range): &Split| {
        (file.place.clone(), file.record.version.clone(), file.partition.reading.clone(), range.start)
    };
    let found = SAMPLES.get_or_load((spots.iter().map(identity).collect(), column, ty), || {
        let found = commonest(snapshot, column, &spots)?;
        let bytes = 4096 + found.0.get_array_memory_size();
        Ok((found, bytes))
    })?;
    Ok(found.0.slice(0, found.1.partition_point(|&share| share > least_share)))
}

/// EXPLAIN shows these, so they come only from statistics that hold for the rows which a scan would give now.
fn known_values(snapshot: &Snapshot, column: usize, least_share: f64) -> Option<ArrayRef> {
    let files: Vec<_> = snapshot.files.iter().map(|file| file.believed_statistics()).collect::<Option<_>>()?;
    let found = common_values(files.iter().copied(), column);
    if found.rows < files.iter().map(|file| file.rows).sum() {
        return None;
    }
    let counted = found.values.into_iter().map(|(value, rows)| (Some(value), rows)).chain([(None, found.nulls)]);
    let hot = counted.filter(|(_, rows)| *rows as f64 > least_share * found.rows as f64);
    bounds_array(&snapshot.table.columns()[column].ty, hot.map(|(value, _)| value))
}

fn commonest(snapshot: &Snapshot, column: usize, spots: &[Split]) -> Result<Commonest> {
    let ty = snapshot.table.columns()[column].ty.to_arrow();
    let converter = RowConverter::new(vec![SortField::new(ty.clone())])?;
    let mut rows = converter.empty_rows(0, 0);
    for batch in read_at(snapshot, vec![column], spots, 1)? {
        converter.append(&mut rows, batch.columns())?;
    }
    let shares = rows.iter().counts().into_iter().map(|(row, count)| (row, count as f64 / rows.num_rows() as f64));
    let common = shares.filter(|(_, share)| *share >= LEAST_SHARE);
    let (values, shares): (Vec<_>, _) = common.sorted_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0))).unzip();
    Ok((converter.convert_rows(values)?.pop().unwrap_or_else(|| new_empty_array(&ty)), shares))
}
