//! The aggregate functions. Each is a [`fold::Fold`], from which all of DataFusion's kinds of accumulator follow.

mod accumulators;
mod basic;
mod bytes_extreme;
mod collect;
mod collected;
mod complex_extreme;
mod fold;
mod frames;
mod ngrams;
mod percentile;
mod statistics;
mod sum;
mod variance;

use std::sync::Arc;

use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_expr::Expr;
use skep_common::{Error, HiveType, Result, SqlState};
use skep_values::nested::holds;

use crate::binding::Modifiers;
use crate::{Family, FunctionContext, FunctionKind, SetRecipe, Typed, registry, unqualified};
pub(crate) use basic::Reduce;
pub(crate) use fold::Aggregate;
pub use fold::{AnyFold, Digest, fold_of, has_growing_state};
pub use frames::{FrameInput, Slider};
pub(crate) use percentile::{discrete_percentiles, fractions};
pub use sum::average_of_sums;
pub(crate) use sum::{AVERAGE_OF_SUMS, exact_average, exact_sum};

pub const FAMILIES: &[Family] = &[basic::FAMILY, statistics::FAMILY, percentile::FAMILY, collect::FAMILY];

#[derive(Clone, Debug, Default)]
pub struct AggregateOptions {
    pub distinct: bool,
    /// The key of `WITHIN GROUP (ORDER BY ...)`, and whether it descends.
    pub within_group: Option<(Typed, bool)>,
    /// The [`crate::sort_key`] of an ORDER BY inside the parentheses.
    pub order: Option<Typed>,
}

/// These take their first argument from WITHIN GROUP.
const ORDERED_SET_FUNCTIONS: [&str; 3] = ["percentile_cont", "percentile_disc", "mode"];

/// Calls an aggregate function. `count(*)` has no arguments. The result may be an expression over several calls.
pub fn aggregate(
    name: &str,
    mut args: Vec<Typed>,
    options: AggregateOptions,
    context: &FunctionContext,
) -> Result<Typed> {
    let mut modifiers = Modifiers { distinct: options.distinct, ..Modifiers::default() };
    let shown = unqualified(name);
    if let Some((key, descending)) = options.within_group {
        if !ORDERED_SET_FUNCTIONS.contains(&shown) {
            return Err(Error::new(SqlState::WRONG_OBJECT_TYPE, format!("{shown} does not take WITHIN GROUP")));
        }
        args.insert(0, key);
        modifiers.descending = descending;
    }
    // The result of no other depends on the order of its rows.
    if options.order.is_some() && name.starts_with("collect_") {
        return Err(Error::unsupported(format_args!("ORDER BY inside {name}")).with_hint("Use array_agg."));
    }
    if options.distinct && shown == "count" {
        args = args.into_iter().map(crate::comparison_key).collect();
    } else if options.distinct {
        if args.iter().any(|arg| holds(&arg.ty, |part| *part == HiveType::Interval)) {
            return Err(Error::unsupported(format_args!("{shown} of DISTINCT intervals"))
                .with_hint("Select them with DISTINCT in a subquery."));
        }
        args = args.into_iter().map(crate::normalize_key).collect();
    }
    let result = registry::bind(name, &[FunctionKind::Aggregate], args, modifiers, options.order, context)?;
    replace_set_calls(result, |mut call| {
        if let Expr::AggregateFunction(function) = &mut call.expr {
            function.params.distinct = options.distinct;
        }
        Ok(call.expr)
    })
}

/// Puts something of the same type in the place of each aggregate or window call in an expression.
pub fn replace_set_calls(value: Typed, mut replace: impl FnMut(Typed) -> Result<Expr>) -> Result<Typed> {
    let replaced = value.expr.transform_down(|expr| {
        let recipe = match &expr {
            Expr::AggregateFunction(call) => SetRecipe::of(&Arc::clone(&call.func).into()),
            Expr::WindowFunction(call) => SetRecipe::of(&call.fun),
            _ => None,
        };
        let Some(recipe) = recipe else { return Ok(Transformed::no(expr)) };
        let replacement = replace(Typed::new(expr, recipe.identity().ty.clone())).map_err(accumulators::external)?;
        Ok(Transformed::new(replacement, true, TreeNodeRecursion::Jump))
    });
    Ok(Typed::new(replaced?.data, value.ty))
}
