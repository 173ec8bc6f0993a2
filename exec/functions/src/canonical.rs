//! Keys: expressions whose values are equal only if their bytes are.
//!
//! Joins, groups, windows, subqueries and the set-like functions all take their keys from here.

use std::sync::Arc;

use arrow::array::{Array, BinaryArray};
use arrow::datatypes::DataType;
use datafusion_expr::Expr;
use skep_common::HiveType;
use skep_values::nested::comparable_rows;
use skep_values::postgres::keys::{has_several_spellings, key_type, keys};
use skep_values::{has_several_forms, normalized};

use crate::binding::Kernel;
use crate::{Binder, Typed};

/// A value to compare, group, sort or partition by.
pub fn normalize_key(key: Typed) -> Typed {
    if !has_several_forms(&key.ty) {
        return key;
    }
    let ty = key.ty.clone();
    Kernel::unary((Binder::NormalizedKey, "normalize"), key, ty.clone(), move |values| normalized(values, &ty))
}

/// A key that is compared but never shown, so it may have another type: equal intervals share only their length.
pub fn comparison_key(key: Typed) -> Typed {
    if !has_several_spellings(&key.ty) {
        return normalize_key(key);
    }
    let ty = key.ty.clone();
    Kernel::unary((Binder::ComparisonKey, "comparison_key"), key, key_type(&ty), move |values| keys(values, &ty))
}

/// One side of an equality, as a key. A complex one was normalized when the equality was bound, but a float was not.
pub fn normalize_operand(operand: Expr, ty: &DataType) -> Expr {
    match as_float(ty) {
        Some(ty) => normalize_key(Typed::new(operand, ty)).expr,
        None => operand,
    }
}

/// An operand that equals another only if no function could tell the two apart, as one can the two zeros.
pub fn identity_operand(operand: Expr, ty: &DataType) -> Expr {
    match as_float(ty) {
        Some(ty) => as_bytes(Typed::new(operand, ty)).expr,
        None => operand,
    }
}

fn as_float(ty: &DataType) -> Option<HiveType> {
    [HiveType::Float, HiveType::Double].into_iter().find(|float| float.to_arrow() == *ty)
}

/// Bytes that sort as the value does.
pub(crate) fn as_bytes(value: Typed) -> Typed {
    Kernel::unary((Binder::SortableBytes, "sort_key"), value, HiveType::Binary, |values| {
        let (offsets, bytes, _) = comparable_rows(values)?.try_into_binary()?.into_parts();
        Ok(Arc::new(BinaryArray::try_new(offsets, bytes, values.nulls().cloned())?))
    })
}
