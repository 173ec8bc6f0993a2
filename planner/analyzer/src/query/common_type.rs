//! One type for the values that share a column, by the rules of the statement's dialect.

use skep_common::{Error, HiveType, Result};
use skep_functions::{Typed, Unify, common_type, postgres};

use crate::functions::Functions;

/// `what` names the values in an error, and `purpose` is Hive's.
///
/// `mismatch` makes Hive's error from the position of a value that does not fit, and the type of those before it.
pub fn column_type(
    functions: Functions,
    (what, purpose): (&str, Unify),
    values: Vec<Typed>,
    mismatch: impl Fn(usize, &HiveType) -> Error,
) -> Result<HiveType> {
    if functions.is_postgres() {
        return postgres::unify(what, values, functions.context).map(|(_, ty)| ty);
    }
    values.iter().enumerate().try_fold(HiveType::Void, |common, (position, value)| {
        common_type(&common, &value.ty, purpose).ok_or_else(|| mismatch(position, &common))
    })
}

/// Casts a value to its column's type.
pub fn convert(functions: Functions, value: Typed, ty: &HiveType) -> Result<Typed> {
    if functions.is_postgres() { postgres::cast(value, ty, functions.context) } else { functions.cast(value, ty) }
}
