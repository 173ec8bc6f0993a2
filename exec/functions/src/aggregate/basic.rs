//! Counts, totals and extremes.

use std::cmp::Ordering;
use std::marker::PhantomData;
use std::sync::Arc;

use arrow::array::{ArrayRef, ArrowNativeTypeOp, ArrowPrimitiveType, AsArray, Int64Array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
};
use skep_common::{HiveType, Result};
use skep_values::{one_nan, primitives};

use super::bytes_extreme::bytes_extreme;
use super::complex_extreme::complex_extreme;
use super::fold::{Fold, Rows, fold_call};
use super::sum;
use crate::Typed;
use crate::binding::Call;
use crate::registry::functions;

functions! { Aggregate "Aggregates";
    /// The number of rows in which no argument is NULL. `count(*)` counts them all.
    "count([value, ...])", "count(s)" => "3", |call| fold_call(call.or(0, true), HiveType::BigInt, Count);
    /// The sum: a bigint, a double, or a decimal of ten more digits that is NULL on overflow.
    "sum(number)", "sum(x)" => "12", sum::sum;
    /// The mean: a double, or a decimal with four more decimals.
    "avg(number)", "avg(x)" => "3.0", sum::average;
    /// The least value.
    "min(value)" | "bool_and", "min(s)" => "a", |call| extreme(call, Ordering::Less);
    /// The greatest value.
    "max(value)" | "bool_or", "max(x)" => "7", |call| extreme(call, Ordering::Greater);
}

#[derive(Clone)]
pub struct Count;

impl Fold for Count {
    type State = i64;

    fn update(&self, counts: &mut [i64], inputs: &[ArrayRef], rows: &Rows) -> Result<()> {
        let nulls =
            inputs.iter().fold(None, |nulls, input| NullBuffer::union(nulls.as_ref(), input.logical_nulls().as_ref()));
        match rows.groups {
            Some(_) => rows.each(counts, nulls.as_ref(), |count, _| *count += 1),
            None => counts[0] += (rows.count - rows.mask(nulls.as_ref()).map_or(0, |mask| mask.null_count())) as i64,
        }
        Ok(())
    }

    #[inline]
    fn combine(&self, count: &mut i64, later: &i64) {
        *count += later;
    }

    fn finish(&self, counts: &[i64]) -> Result<ArrayRef> {
        Ok(Arc::new(Int64Array::from(counts.to_vec())))
    }

    fn save(&self, counts: &[i64]) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.finish(counts)?])
    }

    fn load(&self, columns: &[ArrayRef]) -> Result<Vec<i64>> {
        Ok(columns[0].as_primitive::<Int64Type>().values().to_vec())
    }
}

/// An aggregate whose state is one value of its input's type.
pub struct Reduce<T, F> {
    reduce: F,
    rounds: bool,
    data_type: DataType,
    primitive: PhantomData<fn() -> T>,
}

impl<T, F: Copy> Clone for Reduce<T, F> {
    fn clone(&self) -> Self {
        Self { data_type: self.data_type.clone(), ..*self }
    }
}

impl<T: ArrowPrimitiveType, F: Fn(T::Native, T::Native) -> T::Native + Copy + Send + Sync + 'static> Reduce<T, F> {
    fn new(ty: &HiveType, reduce: F) -> Self {
        Self { reduce, rounds: T::DATA_TYPE.is_floating(), data_type: ty.to_arrow(), primitive: PhantomData }
    }

    pub fn call(call: Call, reduce: F) -> Result<Typed> {
        let ty = call.ty(0).clone();
        fold_call(call, ty.clone(), Self::new(&ty, reduce))
    }

    /// The same for a `choose` that gives one of its two values, and so never rounds.
    fn choosing_call(call: Call, choose: F) -> Result<Typed> {
        let ty = call.ty(0).clone();
        fold_call(call, ty.clone(), Self { rounds: false, ..Self::new(&ty, choose) })
    }
}

impl<T: ArrowPrimitiveType, F: Fn(T::Native, T::Native) -> T::Native + Copy + Send + Sync + 'static> Fold
    for Reduce<T, F>
{
    type State = Option<T::Native>;

    fn update(&self, states: &mut [Self::State], inputs: &[ArrayRef], rows: &Rows) -> Result<()> {
        rows.each_value(states, inputs[0].as_primitive::<T>(), |state, value| self.combine(state, &Some(value)));
        Ok(())
    }

    #[inline]
    fn combine(&self, state: &mut Self::State, later: &Self::State) {
        if let Some(later) = *later {
            *state = Some(state.map_or(later, |earlier| (self.reduce)(earlier, later)));
        }
    }

    fn is_exact(&self) -> bool {
        !self.rounds
    }

    fn finish(&self, states: &[Self::State]) -> Result<ArrayRef> {
        let values: ArrayRef = Arc::new(primitives::<T>(states.iter().copied()).with_data_type(self.data_type.clone()));
        Ok(match values.as_primitive_opt::<Float64Type>() {
            Some(doubles) => Arc::new(doubles.unary::<_, Float64Type>(one_nan)),
            None => values,
        })
    }

    fn save(&self, states: &[Self::State]) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.finish(states)?])
    }

    fn load(&self, columns: &[ArrayRef]) -> Result<Vec<Self::State>> {
        Ok(columns[0].as_primitive::<T>().iter().collect())
    }
}

fn extreme(mut call: Call, wanted: Ordering) -> Result<Typed> {
    fn of<T: ArrowPrimitiveType>(call: Call, wanted: Ordering) -> Result<Typed> {
        Reduce::<T, _>::choosing_call(call, move |best, value| if value.compare(best) == wanted { value } else { best })
    }
    if *call.ty(0) == HiveType::Void {
        call.cast(0, &HiveType::String)?;
    }
    match call.ty(0).to_arrow() {
        DataType::Int8 => of::<Int8Type>(call, wanted),
        DataType::Int16 => of::<Int16Type>(call, wanted),
        DataType::Int32 => of::<Int32Type>(call, wanted),
        DataType::Int64 => of::<Int64Type>(call, wanted),
        DataType::Float32 => of::<Float32Type>(call, wanted),
        DataType::Float64 => of::<Float64Type>(call, wanted),
        DataType::Date32 => of::<Date32Type>(call, wanted),
        DataType::Decimal128(..) => of::<Decimal128Type>(call, wanted),
        nested if nested.is_nested() => complex_extreme(call, wanted),
        _ => bytes_extreme(call, wanted),
    }
}
