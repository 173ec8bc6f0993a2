//! Functions that choose between values.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, make_comparator};
use arrow::compute::SortOptions;
use arrow::compute::kernels::zip::zip;
use itertools::Itertools;
use skep_common::{HiveType, Result};
use skep_values::postgres::keys::keys;

use super::coercion::{beside, condition, unify, unify_arguments};
use super::comparison::compare;
use super::{as_hive, hive};
use crate::Typed;
use crate::binding::Call;
use crate::registry::functions;

functions! { Scalar "Conditional";
    /// `CASE WHEN condition THEN value ... [ELSE value] END`.
    "when(condition, value, ...)", "CASE WHEN true THEN '10' ELSE 1 END / 3" => "3", when;
    /// `CASE a WHEN candidate THEN value ... [ELSE value] END`.
    "case(a, candidate, value, ...)", "CASE 2 WHEN '2' THEN 'b' END" => "b", case;
    /// The first value that is not NULL.
    "coalesce(value, ...)", "coalesce(NULL, '2', 3) + 1" => "3", |mut call| unify_arguments(&mut call).and_then(|_| as_hive(call));
    /// NULL if the two are equal, and otherwise `a`.
    "nullif(a, b)", "nullif(0, '0')" => "NULL", null_if;
    /// The greatest value that is not NULL.
    "greatest(value, ...)", "greatest(1, 5, NULL)" => "5", |call| extreme(call, Ordering::Greater);
    /// The least value that is not NULL.
    "least(value, ...)", "least(1, 5, NULL)" => "1", |call| extreme(call, Ordering::Less);
}

/// Gives the values of `test, value, ... [value]` one type.
fn with_one_type(branches: Vec<Typed>, call: &Call) -> Result<Vec<Typed>> {
    let tests = branches.chunks_exact(2).map(|branch| branch[0].clone());
    let values = branches.chunks(2).filter_map(|branch| branch.last().cloned()).collect();
    Ok(tests.interleave(unify("CASE", values, call.context)?.0).collect())
}

fn when(mut call: Call) -> Result<Typed> {
    let mut branches = std::mem::take(&mut call.args);
    for branch in branches.chunks_exact_mut(2) {
        branch[0] = condition(branch[0].clone(), call.context)?;
    }
    hive("when", with_one_type(branches, &call)?, call.context)
}

fn case(mut call: Call) -> Result<Typed> {
    let value = call.args.remove(0);
    // Hive's draws a random value once, not for each candidate.
    if value.expr.is_volatile() {
        let branches = with_one_type(std::mem::take(&mut call.args), &call)?;
        return hive("case", [value].into_iter().chain(branches), call.context);
    }
    value.check_copies(call.args.len() / 2)?;
    for branch in call.args.chunks_exact_mut(2) {
        branch[0] = compare(value.clone(), "=", branch[0].clone(), call.context)?;
    }
    when(call)
}

fn null_if(mut call: Call) -> Result<Typed> {
    let [value, other] = call.take();
    let value = beside(value, &other.ty, call.context)?;
    value.check_copies(2)?;
    let is_equal = compare(value.clone(), "=", other, call.context)?;
    hive("if", [is_equal, Typed::null(value.ty.clone()), value], call.context)
}

fn extreme(mut call: Call, wanted: Ordering) -> Result<Typed> {
    let ty = unify_arguments(&mut call)?;
    if ty == HiveType::Void {
        return Ok(Typed::null(HiveType::String));
    }
    Ok(call.columns(ty.clone(), move |columns| {
        let better = |best: ArrayRef, next: &ArrayRef| -> Result<ArrayRef> {
            let compare = make_comparator(&keys(next, &ty)?, &keys(&best, &ty)?, SortOptions::default())?;
            let wins = |row| next.is_valid(row) && (best.is_null(row) || compare(row, row) == wanted);
            Ok(zip(&BooleanArray::from((0..next.len()).map(wins).collect_vec()), next, &best)?)
        };
        columns[1..].iter().try_fold(Arc::clone(&columns[0]), better)
    }))
}
