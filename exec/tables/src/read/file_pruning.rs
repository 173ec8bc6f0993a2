//! Leaves out whole files, by their name, their statistics, their bucket or their skew directory.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::array::{ArrayRef, StringViewArray};
use datafusion_common::ScalarValue;
use datafusion_physical_expr::PhysicalExpr;
use datafusion_physical_expr::expressions::Column;
use datafusion_physical_expr::utils::{Guarantee, LiteralGuarantee};
use itertools::Itertools;
use skep_catalog::{LayoutCheck, Table};
use skep_common::Result;
use skep_formats::{Pruner, Zones, bounds_array};

use super::pruner::FilterPruner;
use super::rows::{Condition, map_columns};
use super::verify::layout_checks;
use super::{ColumnOrigin, Necessity, ScanFile, Snapshot, passing_partitions};
use crate::ReadView;
use crate::layout::{Placement, bucket_in_name};

/// A filter that allows more keys than this will reach every bucket anyway.
const MOST_KEYS: usize = 4096;

pub(super) fn prune_files(view: &ReadView, snapshot: &mut Snapshot, filter: &Arc<dyn PhysicalExpr>) -> Result<()> {
    prune_by_name(snapshot, &Condition::all_of(&snapshot.table, [filter], Necessity::Required)?)?;
    prune_by_layout(view, snapshot, filter)?;
    if snapshot.files.iter().any(|file| file.believed_statistics().is_some())
        && let Some(pruner) = FilterPruner::new(&snapshot.table, [filter])?
    {
        prune_by_statistics(&snapshot.table, &mut snapshot.files, &pruner);
    }
    Ok(())
}

/// For files that were listed with no filter, since a source leaves out partitions itself.
pub(super) fn prune_partitions(snapshot: &mut Snapshot, filter: &Arc<dyn PhysicalExpr>) -> Result<()> {
    let conditions = Condition::all_of(&snapshot.table, [filter], Necessity::Required)?;
    let mut kept = Vec::new();
    for files in snapshot.files.chunk_by(|a, b| Arc::ptr_eq(&a.partition, &b.partition)) {
        if passing_partitions(&snapshot.table, &files[0].partition.values, &conditions)?.true_count() > 0 {
            kept.extend_from_slice(files);
        }
    }
    snapshot.files = kept;
    Ok(())
}

fn prune_by_layout(view: &ReadView, snapshot: &mut Snapshot, filter: &Arc<dyn PhysicalExpr>) -> Result<()> {
    let table = snapshot.table.clone();
    let placement = Placement::new(snapshot.layout(), table.columns(), snapshot.context.zone)?;
    if placement.columns().next().is_none() {
        return Ok(());
    }
    let allowed = allowed_values(&table, filter)?;
    if let Some(keys) = allowed_keys(&allowed, &placement.bucket_columns)? {
        let buckets: HashSet<_> = placement.buckets(&|column| keys[&column].clone()).into_iter().flatten().collect();
        keep_buckets(view, snapshot, |bucket| buckets.contains(&bucket))?;
    }
    if let Some(keys) = allowed_keys(&allowed, &placement.skew_columns)? {
        let folders = placement.skew_folders(&|column| keys[&column].clone())?.unwrap_or_default();
        let folders: HashSet<_> = folders.into_iter().filter_map(|folder| placement.skew_folder_name(folder)).collect();
        let is_wanted = |name: &str| name.rsplit_once('/').is_none_or(|(folder, _)| folders.contains(folder));
        drop_proven_files(view, snapshot, |name| !is_wanted(name), |check| check.skewed)?;
    }
    Ok(())
}

fn keep_buckets(view: &ReadView, snapshot: &mut Snapshot, is_wanted: impl Fn(u32) -> bool) -> Result<()> {
    let Some(count) = snapshot.layout().bucketing.as_ref().map(|bucketing| bucketing.count) else {
        return Ok(());
    };
    let is_unwanted = |name: &str| bucket_in_name(name).is_some_and(|bucket| !is_wanted(bucket));
    drop_proven_files(view, snapshot, is_unwanted, |check| check.bucketed)?;
    let kept =
        snapshot.files.iter().filter_map(|file| bucket_in_name(&file.record.name)).filter(|&bucket| bucket < count);
    snapshot.buckets_read = Some((0..count).filter(|&bucket| is_wanted(bucket)).chain(kept).unique().count());
    Ok(())
}

/// Drops each file whose name says that it is not needed, once its rows are known to agree with its name.
fn drop_proven_files(
    view: &ReadView,
    snapshot: &mut Snapshot,
    is_unwanted: impl Fn(&str) -> bool,
    is_proven: impl Fn(&LayoutCheck) -> bool,
) -> Result<()> {
    let unwanted = snapshot.files.iter().filter(|file| is_unwanted(&file.record.name)).cloned().collect_vec();
    let checks = layout_checks(view, snapshot, &unwanted)?;
    let proven = unwanted.iter().zip(checks).filter(|(_, check)| check.as_ref().is_some_and(&is_proven));
    let dropped: HashSet<_> = proven.map(|(file, _)| Arc::as_ptr(file)).collect();
    snapshot.files.retain(|file| !dropped.contains(&Arc::as_ptr(file)));
    Ok(())
}

/// Drops the files that hold no row of `TABLESAMPLE (BUCKET x OUT OF y)` on the table's bucket columns.
pub fn sample_buckets(view: &ReadView, snapshot: &mut Snapshot, x: u32, y: u32) -> Result<()> {
    let Some(bucketing) = &snapshot.layout().bucketing else { return Ok(()) };
    // A hash's remainders by two numbers agree modulo their greatest common divisor.
    let divisor = (1..=bucketing.count.min(y))
        .rfind(|divisor| bucketing.count.is_multiple_of(*divisor) && y.is_multiple_of(*divisor))
        .unwrap_or(1);
    keep_buckets(view, snapshot, |bucket| bucket % divisor == x.saturating_sub(1) % divisor)
}

/// Applies the conditions that read nothing but `input__file__name`.
fn prune_by_name(snapshot: &mut Snapshot, conditions: &[Condition]) -> Result<()> {
    for condition in conditions
        .iter()
        .filter(|condition| condition.reads_only(&snapshot.table, |column| column == ColumnOrigin::FileName))
    {
        let names =
            Arc::new(StringViewArray::from_iter_values(snapshot.files.iter().map(|file| file.place.url()))) as ArrayRef;
        let passing = condition.evaluate(vec![names; condition.columns.len()], snapshot.files.len())?;
        let mut passing = passing.values().iter();
        snapshot.files.retain(|_| passing.next().unwrap_or(true));
    }
    Ok(())
}

pub(super) fn prune_by_statistics(table: &Table, files: &mut Vec<Arc<ScanFile>>, pruner: &dyn Pruner) {
    let statistics = || files.iter().map(|file| file.believed_statistics());
    let keep = pruner.keep(statistics().map(|file| Some(file?.rows)).collect(), &|index| {
        let ty = &table.columns()[index].ty;
        let columns = || statistics().map(|file| file?.columns.get(index));
        Some(Zones {
            least: bounds_array(ty, columns().map(|column| Some(&column?.range.as_ref()?.0)))?,
            greatest: bounds_array(ty, columns().map(|column| Some(&column?.range.as_ref()?.1)))?,
            nulls: columns().map(|column| Some(column?.nulls)).collect(),
        })
    });
    let mut keep = keep.into_iter();
    files.retain(|_| keep.next().unwrap_or(true));
}

/// The only values that some data columns can have in a row that passes.
pub(crate) fn allowed_values(
    table: &Table,
    filter: &Arc<dyn PhysicalExpr>,
) -> Result<HashMap<usize, Vec<ScalarValue>>> {
    let filter = map_columns(filter.clone(), |column| Column::new(&column.index().to_string(), column.index()))?;
    let usable = |guarantee: LiteralGuarantee| {
        let index: usize = guarantee.column.name.parse().ok()?;
        // The two zeros are equal, but do not hash alike.
        let ty = Some(&table.columns().get(index)?.ty).filter(|ty| ty.is_primitive() && !ty.is_floating())?.to_arrow();
        let same_type = guarantee.literals.iter().all(|value| value.data_type() == ty);
        (guarantee.guarantee == Guarantee::In && same_type).then(|| (index, guarantee.literals.into_iter().collect()))
    };
    Ok(LiteralGuarantee::analyze(&filter).into_iter().filter_map(usable).collect())
}

/// Every combination of the allowed values of `columns`, if all have some and the combinations are few.
fn allowed_keys(
    allowed: &HashMap<usize, Vec<ScalarValue>>,
    columns: &[usize],
) -> Result<Option<HashMap<usize, ArrayRef>>> {
    let Some(values) = columns.iter().map(|column| allowed.get(column)).collect::<Option<Vec<_>>>() else {
        return Ok(None);
    };
    let count = values.iter().fold(1, |count: usize, values| count.saturating_mul(values.len()));
    if columns.is_empty() || !(1..=MOST_KEYS).contains(&count) {
        return Ok(None);
    }
    let keys = values.into_iter().multi_cartesian_product().collect_vec();
    let column = |(position, &index): (usize, &usize)| {
        Ok((index, ScalarValue::iter_to_array(keys.iter().map(|key| key[position].clone()))?))
    };
    columns.iter().enumerate().map(column).collect::<Result<_>>().map(Some)
}
