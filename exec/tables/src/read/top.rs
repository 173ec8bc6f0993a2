//! What a scan does for ORDER BY ... LIMIT: it reads first where the best rows are likely to be, and then prunes by them.

use std::cmp::Ordering;
use std::sync::Arc;

use datafusion_physical_expr::expressions::Column;
use datafusion_physical_expr::{PhysicalExpr, PhysicalSortExpr};
use itertools::Itertools;
use parking_lot::Mutex;
use skep_catalog::Table;
use skep_common::{Bound, Result};
use skep_files::Latency;
use skep_formats::{Pruner, range_of, reading};
use skep_operators::TopBound;

use super::pruner::FilterPruner;
use super::splits::Split;
use super::{ColumnOrigin, Snapshot};

/// With more splits, reading all their footers first would hold up the scan.
const MOST_CONSULTED: usize = 1024;

/// Only speed depends on the order, so bounds need not be true.
pub(super) fn put_promising_first(splits: &mut Vec<Split>, snapshot: &Snapshot, key: &PhysicalSortExpr) {
    let Some(column) = key.expr.downcast_ref::<Column>() else { return };
    let descending = key.options.descending;
    // Where nothing is known, later rows tend to have greater values.
    if descending {
        splits.reverse();
    }
    let consults_footers = splits.len() <= MOST_CONSULTED;
    let range = |(file, bytes): &Split| match ColumnOrigin::of(&snapshot.table, column.index()) {
        ColumnOrigin::Partition(position) => range_of(file.partition.values.column(position)),
        ColumnOrigin::Data(index) if index < file.partition.format.columns().len() => {
            let in_footer = || {
                let opened = snapshot.open(file).ok()?;
                reading(&file.place, || file.partition.format.clone().range(&opened, bytes, index)).ok()?
            };
            let is_quick = consults_footers && snapshot.latency(file) == Latency::Low;
            is_quick.then(in_footer).flatten().or_else(|| file.believed_statistics()?.columns.get(index)?.range.clone())
        }
        _ => None,
    };
    let best = |split: Split| {
        let best = range(&split).map(|(least, greatest)| if descending { greatest } else { least });
        (best.filter(|best| !matches!(best, Bound::Float(value) if value.is_nan())), split)
    };
    let mut ranked = splits.drain(..).map(best).collect_vec();
    ranked.sort_by(|(left, _), (right, _)| {
        let order = left.partial_cmp(right).unwrap_or(Ordering::Equal);
        left.is_none().cmp(&right.is_none()).then(if descending { order.reverse() } else { order })
    });
    splits.extend(ranked.into_iter().map(|(_, split)| split));
}

/// Prunes by the scan's filters, and by the bound as it is now.
pub(super) struct TopPruner {
    bound: TopBound,
    filters: Vec<Arc<dyn PhysicalExpr>>,
    latest: Mutex<Option<Made>>,
}

/// A generation of the bound, and the pruner for it.
type Made = (u64, Option<Arc<dyn Pruner>>);

impl TopPruner {
    pub fn new(bound: TopBound, filters: Vec<Arc<dyn PhysicalExpr>>) -> Self {
        Self { bound, filters, latest: Mutex::default() }
    }

    pub fn current(&self, table: &Table) -> Result<Option<Arc<dyn Pruner>>> {
        let generation = self.bound.filter.snapshot_generation();
        let mut latest = self.latest.lock();
        if let Some((_, pruner)) = latest.as_ref().filter(|(made_for, _)| *made_for == generation) {
            return Ok(pruner.clone());
        }
        let within = self.bound.filter.current()?;
        let pruner = FilterPruner::new(table, [&within].into_iter().chain(&self.filters))?.map(|it| Arc::new(it) as _);
        Ok(latest.insert((generation, pruner)).1.clone())
    }
}
