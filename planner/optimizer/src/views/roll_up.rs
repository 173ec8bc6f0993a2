//! Computes a query's aggregate calls from a view's finer groups.
//!
//! Integers add with wrapping and decimals exactly, so neither depends on how the rows are divided. No stored sum has
//! overflowed, since such a view is never used. A sum of floats may differ in its last digits, as between any two plans.

use datafusion_expr::Expr;
use datafusion_expr::expr::AggregateFunction;
use datafusion_expr::utils::conjunction;
use skep_common::{Dialect, HiveType, Result};
use skep_functions::{
    AggregateOptions, FunctionContext, POSTGRES_PREFIX, Typed, aggregate, average_of_sums, replace_set_calls,
    unqualified,
};

use super::Declined;
use super::answer::express_arguments;
use super::block::{Named, fresh_name};
use super::call::{Call, Function};
use super::equivalence::Equivalence;
use super::stored_values::StoredValues;
use crate::text::{expr_text, label};
use crate::tree::column;

/// The digits of a count.
const COUNT_DIGITS: u8 = 19;

/// The digits that a sum has beyond those of its decimals, if there is room.
const SUM_DIGITS: u8 = 10;

pub(super) struct RollUp<'a> {
    /// The calls that the view stores, in canonical form, each with its column.
    measures: Vec<(Expr, Expr)>,
    /// `None` if the view has no keys, so that its one row may stand for none.
    keys: Option<&'a StoredValues<'a>>,
    equivalence: &'a Equivalence,
    context: &'a FunctionContext,
}

impl<'a> RollUp<'a> {
    pub fn new(
        measures: &[(Expr, Expr)],
        keys: Option<&'a StoredValues<'a>>,
        equivalence: &'a Equivalence,
        context: &'a FunctionContext,
    ) -> Result<Self> {
        let measures = measures.iter().map(|(call, holder)| Ok((equivalence.canonical(call)?, holder.clone())));
        Ok(Self { measures: measures.collect::<Result<_>>()?, keys, equivalence, context })
    }

    /// The calls to run on the view's rows, and each wanted call's value in terms of those.
    pub fn of_all(&self, wanted: &[Named]) -> Result<(Vec<Named>, Vec<Named>), Declined> {
        let (mut calls, mut results) = (Vec::<Named>::new(), Vec::new());
        for (name, call) in wanted {
            let value = self.of(&self.equivalence.canonical(call)?)?.ok_or_else(|| Declined::Lacks(expr_text(call)))?;
            let result = replace_set_calls(value, |call| {
                let position = calls.iter().position(|(_, known)| *known == call.expr).unwrap_or(calls.len());
                if position == calls.len() {
                    calls.push((fresh_name(label(name)), call.expr));
                }
                Ok(column(&calls[position].0))
            });
            results.push((name.clone(), result?.expr));
        }
        Ok((calls, results))
    }

    fn of(&self, expr: &Expr) -> Result<Option<Typed>> {
        let Some(call) = Call::of(expr) else { return Ok(None) };
        if !call.is_distinct() {
            if let Some(value) = self.of_measures(&call, call.filter())? {
                return Ok(Some(value));
            }
            if let Some(condition) = call.filter().and_then(|condition| self.on_keys(condition))
                && let Some(value) = self.of_measures(&call, None)?
            {
                return only_where(Some(condition), value).map(Some);
            }
        }
        let Some(on_keys) = self.keys.and_then(|keys| express_arguments(expr, keys).ok()) else { return Ok(None) };
        match Call::of(&on_keys) {
            Some(_) if call.ignores_duplicates() => Ok(Some(Typed::new(on_keys, call.ty))),
            Some(call) => self.weighted(&call),
            None => Ok(None),
        }
    }

    fn on_keys(&self, expr: &Expr) -> Option<Expr> {
        self.keys?.express(expr).ok()
    }

    fn measure(&self, is_wanted: impl Fn(&Call) -> bool) -> Option<Typed> {
        self.measures.iter().find_map(|(stored, holder)| {
            let stored = Call::of(stored).filter(|stored| !stored.is_distinct() && is_wanted(stored))?;
            Some(Typed::new(holder.clone(), stored.ty))
        })
    }

    /// From the stored calls that read the same values under this FILTER.
    fn of_measures(&self, call: &Call, filter: Option<&Expr>) -> Result<Option<Typed>> {
        let reads_the_same = |stored: &Call| stored.values == call.values && stored.filter() == filter;
        let same =
            || self.measure(|stored| reads_the_same(stored) && stored.name() == call.name() && stored.ty == call.ty);
        match call.function {
            Function::Count => same().map(|counts| self.total_count(counts)).transpose(),
            Function::Sum => same().map(|sums| self.total(call, sums)).transpose(),
            Function::Extreme => Ok(same().map(|extremes| {
                let mut again = AggregateFunction::clone(call.written);
                (again.params.args, again.params.filter) = (vec![extremes.expr], None);
                Typed::new(Expr::AggregateFunction(again), extremes.ty)
            })),
            Function::Average => {
                let part = |function| self.measure(|stored| reads_the_same(stored) && stored.function == function);
                let is_constant = call.values.iter().all(|value| value.as_literal().is_some());
                let Some((sums, counts)) = part(Function::Sum).zip(part(Function::Count)).filter(|_| !is_constant)
                else {
                    return Ok(None);
                };
                let dialect = if call.name().starts_with(POSTGRES_PREFIX) { Dialect::Postgres } else { Dialect::Hive };
                average_of_sums(dialect, vec![sums, counts], call.ty.clone(), self.context).map(Some)
            }
            Function::Other => Ok(None),
        }
    }

    /// A count or sum of a value that all rows of a stored group have, from the number of those rows.
    fn weighted(&self, call: &Call) -> Result<Option<Typed>> {
        let Some(counts) = self.measure(|stored| stored.counts_rows()) else { return Ok(None) };
        let filter = call.filter().cloned();
        let product = match (call.function, &call.ty, &call.written.params.args[..]) {
            (Function::Count, ..) => {
                let present = call.values.iter().map(|&value| value.clone().is_not_null());
                return only_where(conjunction(present.chain(filter)), self.total_count(counts)?).map(Some);
            }
            (Function::Sum, HiveType::BigInt, [value]) => Typed::new(value.clone() * counts.expr, HiveType::BigInt),
            (Function::Sum, &HiveType::Decimal { precision, scale }, [value])
                if unqualified(call.name()) == call.name()
                    && precision - SUM_DIGITS + COUNT_DIGITS < HiveType::MAX_PRECISION =>
            {
                let value = Typed::new(value.clone(), HiveType::decimal(precision - SUM_DIGITS, scale));
                skep_functions::call("*", vec![value, counts], self.context)?
            }
            (Function::Sum, HiveType::Double, [value]) => {
                skep_functions::call("*", vec![Typed::new(value.clone(), HiveType::Double), counts], self.context)?
            }
            _ => return Ok(None),
        };
        only_where(filter, self.total(call, product)?).map(Some)
    }

    fn total(&self, sum: &Call, parts: Typed) -> Result<Typed> {
        let total = aggregate(sum.name(), vec![parts], AggregateOptions::default(), self.context)?;
        skep_functions::cast(total, &sum.ty, self.context)
    }

    /// A sum of no rows is NULL, but a count is 0.
    fn total_count(&self, counts: Typed) -> Result<Typed> {
        let total = aggregate("sum", vec![counts], AggregateOptions::default(), self.context)?;
        skep_functions::call("coalesce", vec![total, 0i64.into()], self.context)
    }
}

/// Gives each call in the value a FILTER.
fn only_where(condition: Option<Expr>, value: Typed) -> Result<Typed> {
    replace_set_calls(value, |mut call| {
        if let Expr::AggregateFunction(function) = &mut call.expr {
            function.params.filter = condition.clone().map(Box::new);
        }
        Ok(call.expr)
    })
}
