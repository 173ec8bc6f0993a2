//! PostgreSQL's casts, operators and functions. Where Hive's function of a name means the same, there is none here.
//!
//! Most binders check and convert their arguments by PostgreSQL's rules, and then call Hive's function. So the plan
//! holds the same operators in both dialects, and the optimizer and the pruners need to know only one set.

mod aggregates;
mod arithmetic;
mod arrays;
mod bytes;
mod cast;
mod coercion;
mod collections;
mod comparison;
mod conditional;
mod date_arithmetic;
mod date_parts;
mod date_text;
mod dates;
mod differences;
mod formatting;
mod json;
mod math;
mod patterns;
mod quantified;
mod series;
mod session;
mod set_returning;
mod text;
mod to_json;
mod window;

use skep_common::{Dialect, Result};

pub(crate) use arrays::with_plain_arrays;
pub use cast::{assign, cast, explicit_cast};
pub use coercion::{condition, unify};
pub use differences::{cast_difference, difference};

use crate::binding::Call;
use crate::{Family, FunctionContext, Typed};

pub(crate) const FAMILIES: &[Family] = &[
    arithmetic::FAMILY,
    comparison::FAMILY,
    quantified::FAMILY,
    conditional::FAMILY,
    math::FAMILY,
    text::FAMILY,
    formatting::FAMILY,
    patterns::FAMILY,
    bytes::FAMILY,
    dates::FAMILY,
    date_parts::FAMILY,
    date_text::FAMILY,
    arrays::FAMILY,
    json::FAMILY,
    to_json::FAMILY,
    session::FAMILY,
    aggregates::FAMILY,
    collections::FAMILY,
    window::FAMILY,
    series::FAMILY,
    set_returning::FAMILY,
];

/// Calls a scalar function or an operator as PostgreSQL understands it.
pub fn call(name: &str, args: impl IntoIterator<Item = Typed>, context: &FunctionContext) -> Result<Typed> {
    crate::call(&crate::resolve(name, Dialect::Postgres), args.into_iter().collect(), context)
}

/// Calls one of Hive's scalar functions.
fn hive(name: &str, args: impl IntoIterator<Item = Typed>, context: &FunctionContext) -> Result<Typed> {
    crate::call(name, args.into_iter().collect(), context)
}

/// Hands a call on to Hive's function of the same name.
fn as_hive(call: Call) -> Result<Typed> {
    crate::call(&call.name, call.args, call.context)
}
