//! ORDER BY, SORT BY and DISTRIBUTE BY, with DataFusion's sorts.

use std::sync::Arc;

use datafusion_expr::{LogicalPlan, Sort, SortExpr};
use datafusion_physical_expr::LexOrdering;
use datafusion_physical_plan::sorts::sort::SortExec;
use datafusion_physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use skep_analyzer::nodes::Distribute;
use skep_common::Result;

use super::{Planned, Planner, Request};
use crate::explain::order_text;

/// Up to this many rows, keeping the best in a heap beats sorting them all. The heap cannot spill.
const MAX_TOP_ROWS: usize = 100_000;

impl Planned {
    /// Sorts each partition. Only the first `top` rows of each are wanted.
    pub(super) fn sort(self, order: &[SortExpr], top: Option<usize>) -> Result<Self> {
        let Some(ordering) = LexOrdering::new(self.lower_order(order)?) else { return Ok(self) };
        let top = top.filter(|top| (1..=MAX_TOP_ROWS).contains(top));
        let sort = SortExec::new(ordering, self.step).with_preserve_partitioning(true).with_fetch(top);
        let summary = order_text(order) + &top.map(|top| format!(", keeping the first {top}")).unwrap_or_default();
        Ok(Self {
            hashed_on: self.hashed_on,
            ..Self::stock("Sort", Arc::new(sort), vec![self.explained]).described(summary)
        })
    }
}

impl<'a> Planner<'a> {
    pub(super) fn plan_order_by(&mut self, node: &'a Sort, request: Request) -> Result<Planned> {
        let input = self.plan(&node.input, request.also_reading(node.expr.iter().map(|key| &key.expr)))?;
        let sorted = input.fold(self.threads).sort(&node.expr, request.limit)?;
        match LexOrdering::new(sorted.lower_order(&node.expr)?) {
            Some(ordering) if sorted.partitions() > 1 => {
                let merge = SortPreservingMergeExec::new(ordering, sorted.step).with_fetch(request.limit);
                Ok(Planned::stock("Gather", Arc::new(merge), vec![sorted.explained]).described("in order"))
            }
            _ => Ok(sorted),
        }
    }

    pub(super) fn plan_distribute(
        &mut self,
        node: &Distribute,
        input: &'a LogicalPlan,
        request: Request,
    ) -> Result<Planned> {
        let read = node.keys.iter().chain(node.order.iter().map(|key| &key.expr));
        let input = self.plan(input, request.also_reading(read))?;
        let distributed = match node.keys.is_empty() {
            true => input.fold(self.shuffle_partitions),
            false => self.bring_together(input, &node.keys)?,
        };
        distributed.sort(&node.order, request.limit)
    }
}
