//! The tight loops behind the arithmetic operators.

use arrow::array::{Array, ArrowPrimitiveType, AsArray, PrimitiveArray};
use arrow::buffer::NullBuffer;

use crate::binding::Operand;

/// Applies `operation` to each pair of values, without a branch for NULL: it also sees what lies under one.
#[inline]
pub fn pairwise<T: ArrowPrimitiveType>(
    operands: &[Operand],
    rows: usize,
    mut operation: impl FnMut(T::Native, T::Native) -> T::Native,
) -> PrimitiveArray<T> {
    let [left, right] = [0, 1].map(|side| operands[side].array().as_primitive::<T>());
    if operands.iter().any(|operand| operand.is_constant() && operand.array().is_null(0)) {
        return PrimitiveArray::new_null(rows);
    }
    let (values, nulls): (Vec<_>, _) = if operands[0].is_constant() {
        let constant = left.value(0);
        (right.values().iter().map(|value| operation(constant, *value)).collect(), right.nulls().cloned())
    } else if operands[1].is_constant() {
        let constant = right.value(0);
        (left.values().iter().map(|value| operation(*value, constant)).collect(), left.nulls().cloned())
    } else {
        let pairs = left.values().iter().zip(right.values().iter());
        (pairs.map(|(left, right)| operation(*left, *right)).collect(), NullBuffer::union(left.nulls(), right.nulls()))
    };
    PrimitiveArray::new(values.into(), nulls)
}
