//! Finds the hot keys of a join that are known beforehand: those that SKEWED BY declares, and those in statistics.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringViewArray};
use datafusion_expr::LogicalPlan;
use itertools::Itertools;
use skep_common::{HiveType, Result};
use skep_functions::FunctionContext;
use skep_plan::logical::Scan;
use skep_plan::physical::{DeclaredKeys, Preserved, Role, Skew};
use skep_tables::{ColumnOrigin, claimed_layout};
use skep_values::cast_array;

use super::{EquiJoin, Side, other};
use crate::physical::clues::table_column;
use crate::physical::facts::Facts;
use crate::sources::Sources;
use crate::tree::{definition, name_of, side_of};

/// What the join should treat as hot. It has no keys if the settings and tables give nothing to look for.
pub(crate) fn skew_of(facts: &Facts, join: &EquiJoin, probe: Side) -> Result<Skew> {
    let settings = facts.settings();
    let mut skew = Skew { threshold: settings.detected_skew_join.then_some(settings.hot_key_rows), ..Skew::default() };
    for (side, role) in [(probe, Role::Probe), (other(probe), Role::Build)] {
        let (keys, values): (Vec<_>, _) = declared_values(facts.environment.context, join, side)?.into_iter().unzip();
        // Both sides must agree on which keys decide.
        if settings.declared_skew_join && !keys.is_empty() && (skew.keys.is_empty() || skew.keys == keys) {
            skew.keys = keys;
            skew.declared.push(DeclaredKeys { side: role, values });
        }
    }
    if skew.keys.is_empty() && skew.threshold.is_some() {
        skew.keys = (0..join.keys.len()).collect();
    }
    Ok(skew)
}

/// The keys that workers spread among them. All must agree on those beforehand, so each table's statistics or a sample
/// stand in for counting. A key's partners are copied to every worker, and so must not be preserved.
pub(crate) fn skew_across_workers(facts: &Facts, join: &EquiJoin, probe: Side) -> Result<Skew> {
    let mut skew = skew_of(facts, join, probe)?;
    for (side, role) in [(probe, Role::Probe), (other(probe), Role::Build)] {
        if join.preserved(other(side)) != Preserved::None {
            skew.declared.retain(|declared| declared.side != role);
        } else if let Some(values) = commonest_values(facts.sources, join, side, skew.threshold)? {
            skew.declared.push(DeclaredKeys { side: role, values: vec![values] });
        }
    }
    Ok(skew)
}

/// The hot values of a join's only key, if that is a column of a table.
fn commonest_values(sources: &Sources, join: &EquiJoin, side: Side, hot_rows: Option<u64>) -> Result<Option<ArrayRef>> {
    let ([Some(name)], Some(hot_rows)) = (&join.key_names(side)[..], hot_rows) else { return Ok(None) };
    let Some((scan, index)) = joined_column(join.inputs[side], name) else { return Ok(None) };
    let open = sources.scan(scan);
    let column = scan.columns.iter().find(|column| column.source == ColumnOrigin::Data(index));
    let Some(values) = column.map(|column| open.estimate.column(column.field.name())) else { return Ok(None) };
    if open.estimate.rows.min(values.source_rows - values.domain) <= hot_rows as f64 {
        return Ok(None);
    }
    Ok(Some(skep_tables::hot_values(&open.snapshot, index, hot_rows as f64 / values.source_rows)?)
        .filter(|it| !it.is_empty()))
}

/// For each join key that is a skewed column, its position and its part of each declared tuple.
fn declared_values(context: &FunctionContext, join: &EquiJoin, side: Side) -> Result<Vec<(usize, ArrayRef)>> {
    let declared = join.key_names(side).into_iter().enumerate().filter_map(|(position, name)| {
        let (scan, index) = table_column(join.inputs[side], name?)?;
        let (column, skew) = (&scan.table.columns()[index], claimed_layout(&scan.table).skew.as_ref()?);
        let part = skew.columns.iter().position(|skewed| *skewed == column.name)?;
        let texts: ArrayRef = Arc::new(skew.values.iter().map(|tuple| tuple.get(part)).collect::<StringViewArray>());
        Some(cast_array(&texts, &HiveType::String, &column.ty, context.zone).map(|values| (position, values)))
    });
    declared.try_collect()
}

/// As [`table_column`], but joins may lie between too, since a common value mostly stays common through them.
fn joined_column<'p>(plan: &'p LogicalPlan, name: &str) -> Option<(&'p Scan, usize)> {
    match plan {
        LogicalPlan::Filter(node) => joined_column(&node.input, name),
        LogicalPlan::Projection(node) => joined_column(&node.input, name_of(definition(node, name)?)?),
        LogicalPlan::Join(node) => {
            let inputs = [node.left.as_ref(), node.right.as_ref()];
            joined_column(inputs[side_of(inputs, name)], name)
        }
        _ => table_column(plan, name),
    }
}
