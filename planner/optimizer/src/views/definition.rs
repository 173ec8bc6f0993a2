//! A materialized view's query, as the statement at hand understands it.

use std::sync::Arc;

use datafusion_expr::LogicalPlan;
use skep_catalog::{Obstacle, Table};
use skep_common::Result;
use skep_plan::logical::{Node, Scan, ScanColumn, ScanColumns, ScanFiles, fresh_id};
use skep_tables::ColumnOrigin;

use super::block::{Block, fresh_name};
use super::meaning;
use super::walk::{all_nodes, tables_in};
use crate::rewrite::narrow_all;
use crate::tree::{as_scan, map_inputs, scans};

pub struct Definition {
    pub view: Arc<Table>,
    /// Each once.
    pub tables: Vec<Arc<Table>>,
    /// A digest of the plan.
    pub meaning: u64,
    /// Whether its functions may go by settings that the digest does not show.
    pub consults_session: bool,
    pub(super) plan: LogicalPlan,
    /// `None` unless the query is one block over tables.
    pub(super) block: Option<ViewBlock>,
}

pub(super) struct ViewBlock {
    pub block: Block,
    /// It has the block's nodes and no others.
    pub plan: LogicalPlan,
}

impl Definition {
    /// `plan` gives the view's columns, in its order and types. Fails if that might give other rows from the same files.
    pub fn new(view: Arc<Table>, plan: LogicalPlan) -> Result<Result<Self, Obstacle>> {
        if let Some(obstacle) = meaning::unrepeatable(&plan) {
            return Ok(Err(obstacle));
        }
        let (mut narrowed, spooled) = narrow_all(vec![unordered(plan.clone())?])?;
        if narrowed
            .iter()
            .chain(spooled.iter().map(|(_, plan)| plan))
            .flat_map(scans)
            .any(meaning::reads_virtual_column)
        {
            return Ok(Err(Obstacle::VirtualColumn));
        }
        let narrowed = narrowed.swap_remove(0);
        let is_plain = |block: &Block| {
            block.relations.iter().all(|relation| as_scan(relation).is_some())
                && block.grouping.as_ref().is_none_or(|grouping| grouping.sets.is_empty())
        };
        Ok(Ok(Self {
            view,
            tables: tables_in([&plan]),
            meaning: meaning::digest(&plan)?,
            consults_session: meaning::consults_session(&plan),
            block: Block::of(&narrowed)?.filter(is_plain).map(|block| ViewBlock { block, plan: narrowed }),
            plan,
        }))
    }

    /// Whether queries can be matched against it.
    pub fn is_one_block(&self) -> bool {
        self.block.is_some()
    }

    pub fn is_grouped(&self) -> bool {
        self.block.as_ref().is_some_and(|view| view.block.grouping.is_some())
    }

    pub(super) fn is_ordered(&self) -> bool {
        all_nodes([&self.plan], |_| false).any(is_ordering)
    }

    /// Reads the view's rows.
    pub(super) fn scan(&self, files: ScanFiles) -> Result<LogicalPlan> {
        let data_columns = self.view.columns().len();
        let columns = self.view.all_columns().enumerate().map(|(index, column)| ScanColumn {
            source: index.checked_sub(data_columns).map_or(ColumnOrigin::Data(index), ColumnOrigin::Partition),
            field: column.ty.field(fresh_name(&column.name)),
        });
        let columns: ScanColumns = columns.collect();
        let scan = Scan {
            id: fresh_id(),
            table: Arc::clone(&self.view),
            files,
            alias: self.view.name.clone(),
            sample: None,
            hints: Vec::new(),
            projection: (0..columns.len()).collect(),
            columns,
            filters: Vec::new(),
        };
        Ok(Node::Scan(scan).leaf()?)
    }
}

fn is_ordering(plan: &LogicalPlan) -> bool {
    matches!(plan, LogicalPlan::Sort(sort) if sort.fetch.is_none())
        || matches!(Node::of(plan), Some(Node::Distribute(_)))
}

/// The same rows without the ORDER BY or DISTRIBUTE BY at the top.
fn unordered(plan: LogicalPlan) -> Result<LogicalPlan> {
    match plan {
        _ if is_ordering(&plan) => unordered(plan.inputs()[0].clone()),
        LogicalPlan::Projection(_) => map_inputs(plan, unordered),
        _ => Ok(plan),
    }
}
