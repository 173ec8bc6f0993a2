//! A select-project-join-aggregate block, free of the order and nesting in which it was written.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion_common::JoinType;
use datafusion_expr::{Aggregate, Expr, LogicalPlan};
use itertools::Itertools;
use skep_common::{Error, Result};
use skep_functions::calls_java;
use skep_plan::logical::{Expand, Node, Scan, ScanColumn, fresh_id};

use crate::text::label;
use crate::tree::{
    as_column_equality, as_scan, column, conjuncts, named, output_names, project, size, substitute, unaliased,
};

/// Projections that would add more nodes than this to one expression are not inlined, since each could double it.
const MOST_INLINED_NODES: usize = 500;

const MOST_RELATIONS: usize = 64;

pub(super) type Named = (String, Expr);

#[derive(Clone, Default)]
pub(super) struct Block {
    /// Scans with no filter, and plans of any other kind. Their columns have names that nothing else has.
    pub relations: Vec<LogicalPlan>,
    /// The conditions `a = b` under which the two columns hold the same bytes.
    pub equalities: Vec<(String, String)>,
    /// The other conjuncts.
    pub filters: Vec<Expr>,
    pub grouping: Option<Grouping>,
    /// Over the keys and calls if there is a grouping, and else over the relations.
    pub outputs: Vec<Named>,
}

#[derive(Clone, Default)]
pub(super) struct Grouping {
    pub keys: Vec<Named>,
    pub calls: Vec<Named>,
    /// With grouping sets, the values of the keys in each. `keys` then has those of the first.
    pub sets: Vec<Vec<Expr>>,
    /// Over the keys and calls.
    pub having: Vec<Expr>,
}

/// What a node's columns stand for. `None` if the block is too large to describe.
type Columns = Option<HashMap<String, Expr>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Rows,
    Groups,
}

impl Block {
    /// The largest block that ends in this node.
    pub fn of(plan: &LogicalPlan) -> Result<Option<Self>> {
        let mut block = Self::default();
        let level = if is_grouped(plan) { Level::Groups } else { Level::Rows };
        let Some(columns) = block.add(plan, level)? else { return Ok(None) };
        block.outputs = output_names(plan).filter_map(|name| Some((name.into(), columns.get(name)?.clone()))).collect();
        Ok(Some(block))
    }

    fn add(&mut self, plan: &LogicalPlan, level: Level) -> Result<Columns> {
        let mut columns = HashMap::new();
        if !is_inner_node(plan) || matches!(plan, LogicalPlan::Aggregate(_)) && level == Level::Rows {
            return self.add_relation(plan);
        }
        if let LogicalPlan::Aggregate(node) = plan
            && let Some(Node::Expand(expand)) = Node::of(&node.input)
        {
            return self.add_sets(plan, node, expand);
        }
        let below = if matches!(plan, LogicalPlan::Aggregate(_)) { Level::Rows } else { level };
        for input in plan.inputs() {
            let Some(more) = self.add(input, below)? else { return Ok(None) };
            columns.extend(more);
        }
        let mut exprs = Vec::new();
        for expr in plan.expressions() {
            let inlined = substitute(unaliased(&expr).clone(), |name| columns.get(name).cloned())?;
            if size(&inlined) > size(&expr) + MOST_INLINED_NODES {
                return Ok(None);
            }
            exprs.push(inlined);
        }
        match plan {
            LogicalPlan::Projection(_) => return Ok(Some(output_names(plan).map(String::from).zip(exprs).collect())),
            LogicalPlan::Aggregate(node) => {
                let calls = exprs.split_off(node.group_expr.len());
                return Ok(self.group(plan, exprs, calls, Vec::new()));
            }
            _ => {}
        }
        for condition in exprs.into_iter().flat_map(|expr| conjuncts(Some(expr))) {
            match &mut self.grouping {
                Some(grouping) if level == Level::Groups => grouping.having.push(condition),
                _ => self.add_condition(condition),
            }
        }
        Ok(Some(columns))
    }

    /// Each set repeats the rows, with its own keys but the same arguments for the calls.
    fn add_sets(&mut self, plan: &LogicalPlan, node: &Aggregate, expand: &Expand) -> Result<Columns> {
        let Some(columns) = self.add(node.input.inputs()[0], Level::Rows)? else { return Ok(None) };
        let (mut sets, mut calls) = (Vec::new(), Vec::new());
        for projection in &expand.projections {
            let value = |name: &str| {
                Some(unaliased(&projection[expand.fields.iter().position(|it| it.name() == name)?]).clone())
            };
            let inline = |expr: &Expr| {
                substitute(substitute(unaliased(expr).clone(), value)?, |name| columns.get(name).cloned())
            };
            sets.push(node.group_expr.iter().map(inline).collect::<Result<Vec<_>>>()?);
            calls.push(node.aggr_expr.iter().map(inline).collect::<Result<Vec<_>>>()?);
        }
        let (Some(keys), Ok(calls)) = (sets.first().cloned(), calls.into_iter().all_equal_value()) else {
            return Ok(None);
        };
        Ok(self.group(plan, keys, calls, sets))
    }

    fn group(&mut self, plan: &LogicalPlan, keys: Vec<Expr>, calls: Vec<Expr>, sets: Vec<Vec<Expr>>) -> Columns {
        let names = output_names(plan).map(String::from);
        let calls = names.clone().skip(keys.len()).zip(calls).collect();
        self.grouping = Some(Grouping { keys: names.clone().zip(keys).collect(), calls, sets, having: Vec::new() });
        Some(names.map(|name| (name.clone(), column(&name))).collect())
    }

    /// Two uses of one CTE have the same names inside, so each relation gets new ones.
    fn add_relation(&mut self, plan: &LogicalPlan) -> Result<Columns> {
        if self.relations.len() == MOST_RELATIONS {
            return Ok(None);
        }
        let old_names = match as_scan(plan) {
            Some(scan) => scan.columns.iter().map(|column| column.field.name().as_str()).collect_vec(),
            None => output_names(plan).collect(),
        };
        let new_names = old_names.iter().map(|name| fresh_name(label(name))).collect_vec();
        let columns: HashMap<_, _> =
            old_names.iter().zip(&new_names).map(|(old, new)| (old.to_string(), column(new))).collect();
        let Some(scan) = as_scan(plan) else {
            let renamed = old_names.iter().zip(&new_names).map(|(old, new)| named(column(old), new));
            self.relations.push(project(plan.clone(), renamed.collect())?);
            return Ok(Some(columns));
        };
        let renamed = scan.columns.iter().zip(new_names).map(|(column, name)| ScanColumn {
            source: column.source,
            field: Arc::new(column.field.as_ref().clone().with_name(name)),
        });
        let projection = (0..scan.columns.len()).collect();
        let whole =
            Scan { id: fresh_id(), columns: renamed.collect(), projection, filters: Vec::new(), ..scan.clone() };
        self.relations.push(Node::Scan(whole).leaf()?);
        for filter in &scan.filters {
            self.add_condition(substitute(filter.clone(), |name| columns.get(name).cloned())?);
        }
        Ok(Some(columns))
    }

    fn add_condition(&mut self, condition: Expr) {
        // The two zeros are equal, but a function can tell them apart.
        let has_one_form = |name: &str| {
            let field = self.relations.iter().find_map(|relation| relation.schema().fields().find(name));
            field.is_some_and(|(_, field)| !field.data_type().is_floating() && !field.data_type().is_nested())
        };
        match as_column_equality(&condition) {
            Some((left, right)) if left != right && has_one_form(left) => {
                self.equalities.push((left.into(), right.into()))
            }
            _ => self.filters.push(condition),
        }
    }

    /// An output or a HAVING condition, with each key and call spelled out.
    pub fn spelled_out(&self, expr: &Expr) -> Result<Expr> {
        let parts = self.grouping.iter().flat_map(|grouping| grouping.keys.iter().chain(&grouping.calls));
        substitute(expr.clone(), |name| parts.clone().find(|(own, _)| own == name).map(|(_, part)| part.clone()))
    }

    /// A view's block, which has no grouping sets, over columns that have other names. Its relations stay as they are.
    pub fn renamed(&self, names: &HashMap<&str, &str>) -> Result<Self> {
        let new_name =
            |name: &String| names.get(name.as_str()).map(|new| new.to_string()).ok_or_else(|| Error::internal(name));
        let rename = |expr: &Expr| substitute(expr.clone(), |name| names.get(name).map(|new| column(new)));
        let rename_all = |parts: &[Named]| -> Result<Vec<Named>> {
            parts.iter().map(|(name, expr)| Ok((name.clone(), rename(expr)?))).collect()
        };
        let grouping = |own: &Grouping| -> Result<Grouping> {
            Ok(Grouping { keys: rename_all(&own.keys)?, calls: rename_all(&own.calls)?, ..own.clone() })
        };
        Ok(Self {
            relations: self.relations.clone(),
            equalities: self.equalities.iter().map(|(a, b)| Ok((new_name(a)?, new_name(b)?))).collect::<Result<_>>()?,
            filters: self.filters.iter().map(rename).try_collect()?,
            grouping: self.grouping.as_ref().map(grouping).transpose()?,
            outputs: rename_all(&self.outputs)?,
        })
    }
}

/// Whether a block can reach through the node: its expressions give the same wherever and however often they run.
pub(super) fn is_inner_node(plan: &LogicalPlan) -> bool {
    let is_of_kind = match plan {
        LogicalPlan::Projection(_) | LogicalPlan::Filter(_) | LogicalPlan::Aggregate(_) => true,
        LogicalPlan::Join(join) => join.join_type == JoinType::Inner,
        _ => false,
    };
    is_of_kind && !plan.expressions().iter().any(|expr| expr.is_volatile() || calls_java(expr))
}

fn is_grouped(plan: &LogicalPlan) -> bool {
    is_inner_node(plan)
        && match plan {
            LogicalPlan::Projection(_) | LogicalPlan::Filter(_) => is_grouped(plan.inputs()[0]),
            _ => matches!(plan, LogicalPlan::Aggregate(_)),
        }
}

pub(super) fn fresh_name(label: &str) -> String {
    format!("{label}#{}", fresh_id())
}
