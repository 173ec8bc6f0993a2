//! PostgreSQL's casts, operators and functions. Where Hive's function of a name means the same, there is none here.

mod cast;

use skep_common::Result;

pub use cast::{assign, cast};

use crate::{Family, FunctionContext, Typed};

pub(crate) const FAMILIES: &[Family] = &[];

/// Calls a scalar function or an operator as PostgreSQL understands it.
pub fn call(name: &str, args: impl IntoIterator<Item = Typed>, context: &FunctionContext) -> Result<Typed> {
    crate::call(&crate::resolve(name, skep_common::Dialect::Postgres), args.into_iter().collect(), context)
}

pub fn difference(_: &str, _: &[Typed]) -> Option<&'static str> {
    None
}
