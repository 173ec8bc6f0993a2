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

use datafusion_expr::Expr;
use skep_common::{Error, Result, SqlState};

use crate::binding::Modifiers;
use crate::{Family, FunctionContext, FunctionKind, Typed, registry};
pub(crate) use fold::Aggregate;
pub use fold::{AnyFold, Digest, fold_of, has_growing_state};
pub use frames::{FrameInput, Slider};

pub const FAMILIES: &[Family] = &[basic::FAMILY, statistics::FAMILY, percentile::FAMILY, collect::FAMILY];

#[derive(Clone, Debug, Default)]
pub struct AggregateOptions {
    pub distinct: bool,
    /// The key of `WITHIN GROUP (ORDER BY ...)`, and whether it descends.
    pub within_group: Option<(Typed, bool)>,
}

/// Calls an aggregate function. `count(*)` has no arguments.
pub fn aggregate(
    name: &str,
    mut args: Vec<Typed>,
    options: AggregateOptions,
    context: &FunctionContext,
) -> Result<Typed> {
    let mut modifiers = Modifiers { distinct: options.distinct, ..Modifiers::default() };
    if let Some((key, descending)) = options.within_group {
        if !["percentile_cont", "percentile_disc"].iter().any(|ordered| ordered.eq_ignore_ascii_case(name)) {
            return Err(Error::new(SqlState::WRONG_OBJECT_TYPE, format!("{name} does not take WITHIN GROUP")));
        }
        args.insert(0, key);
        modifiers.descending = descending;
    }
    if options.distinct {
        args = args.into_iter().map(crate::normalize_key).collect();
    }
    let mut result = registry::bind(name, &[FunctionKind::Aggregate], args, modifiers, context)?;
    if let Expr::AggregateFunction(function) = &mut result.expr {
        function.params.distinct = options.distinct;
    }
    Ok(result)
}
