//! The rows of a scan, from the statistics of its files.

use datafusion_expr::LogicalPlan;
use itertools::Itertools;
use skep_common::Result;
use skep_plan::logical::{Node, Scan};
use skep_tables::{ColumnEstimate, ColumnOrigin, Snapshot, estimate_statistics};

use super::values::Common;
use super::{Estimate, Values, as_number};
use crate::tree::{nodes, read_by};

/// Where a view hides rows, the choice of a plan must not tell its reader whether some value is common among them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Secrecy {
    Open,
    HiddenRows,
}

impl Secrecy {
    pub fn of(plans: &[&LogicalPlan]) -> Self {
        let mut steps = plans.iter().copied().flat_map(nodes);
        if steps.any(|step| matches!(Node::of(step), Some(Node::Barrier(_)))) { Self::HiddenRows } else { Self::Open }
    }
}

pub(crate) fn scan_estimate(scan: &Scan, snapshot: &Snapshot, secrecy: Secrecy) -> Result<Estimate> {
    let filtered = read_by(&scan.filters);
    let used = scan.columns.iter().enumerate().filter(|(index, column)| {
        scan.projection.binary_search(index).is_ok() || filtered.contains(column.field.name())
    });
    let used = used.map(|(_, column)| column).collect_vec();
    let statistics =
        estimate_statistics(snapshot, &used.iter().map(|column| column.source.index(&scan.table)).collect_vec())?;
    let mut estimate = Estimate::exactly(statistics.rows as f64);
    let values = |column: ColumnEstimate| Values {
        domain: (column.distinct as f64).clamp(1.0, estimate.rows),
        source_rows: estimate.rows,
        range: column.range.and_then(|(low, high)| as_number(&low).zip(as_number(&high))),
        null_share: (column.nulls as f64 / estimate.rows).min(1.0),
        width: Some(column.width),
        common: if secrecy == Secrecy::Open { Common::new(&column.common) } else { Common::default() },
    };
    let names = used.iter().map(|column| column.field.name().clone());
    estimate.columns = names.zip(statistics.columns.into_iter().map(values)).collect();
    // The snapshot already lacks the partitions that were filtered out.
    let is_partition =
        |name: &String| scan.column(name).is_some_and(|it| matches!(it.source, ColumnOrigin::Partition(_)));
    Ok(estimate.filtered(scan.filters.iter().filter(|filter| !read_by([*filter]).iter().all(is_partition))))
}
