//! The least and greatest value of a column, to and from Arrow arrays.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Float64Array, PrimitiveArray, StringViewArray};
use arrow::compute::{cast, max, max_boolean, max_string_view, min, min_boolean, min_string_view};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type,
};
use skep_catalog::Bound;
use skep_common::HiveType;

/// `None` if all values are NULL or the type has no bounds. A NaN counts as the least or greatest.
pub(crate) fn range_of(values: &ArrayRef) -> Option<(Bound, Bound)> {
    fn whole<T: ArrowPrimitiveType<Native: Into<i128>>>(values: &ArrayRef) -> Option<(Bound, Bound)> {
        Some((
            Bound::Whole(min::<T>(values.as_primitive())?.into()),
            Bound::Whole(max::<T>(values.as_primitive())?.into()),
        ))
    }
    fn floating<T: ArrowPrimitiveType<Native: Into<f64>>>(values: &ArrayRef) -> Option<(Bound, Bound)> {
        Some((
            Bound::Float(min::<T>(values.as_primitive())?.into()),
            Bound::Float(max::<T>(values.as_primitive())?.into()),
        ))
    }
    match values.data_type() {
        DataType::Int8 => whole::<Int8Type>(values),
        DataType::Int16 => whole::<Int16Type>(values),
        DataType::Int32 => whole::<Int32Type>(values),
        DataType::Int64 => whole::<Int64Type>(values),
        DataType::Date32 => whole::<Date32Type>(values),
        DataType::Decimal128(..) => whole::<Decimal128Type>(values),
        DataType::Float32 => floating::<Float32Type>(values),
        DataType::Float64 => floating::<Float64Type>(values),
        DataType::Boolean => Some((
            Bound::Whole(min_boolean(values.as_boolean())?.into()),
            Bound::Whole(max_boolean(values.as_boolean())?.into()),
        )),
        DataType::Utf8View => {
            let text = values.as_string_view();
            Some((Bound::Text(min_string_view(text)?.to_owned()), Bound::Text(max_string_view(text)?.to_owned())))
        }
        _ => None,
    }
}

pub(crate) fn widest(ranges: impl Iterator<Item = (Bound, Bound)>) -> Option<(Bound, Bound)> {
    ranges.reduce(|(least, greatest), (low, high)| {
        (if low < least { low } else { least }, if high > greatest { high } else { greatest })
    })
}

/// Bounds as values of their column's type. `None` for a type that has no bounds.
pub(crate) fn bounds_array<'a>(ty: &HiveType, bounds: impl Iterator<Item = Option<&'a Bound>>) -> Option<ArrayRef> {
    fn whole<'a, T: ArrowPrimitiveType<Native: TryFrom<i128>>>(
        ty: DataType,
        bounds: impl Iterator<Item = Option<&'a Bound>>,
    ) -> ArrayRef {
        let values =
            bounds.map(|bound| if let Bound::Whole(value) = bound? { T::Native::try_from(*value).ok() } else { None });
        Arc::new(values.collect::<PrimitiveArray<T>>().with_data_type(ty))
    }
    Some(match ty.to_arrow() {
        ty @ DataType::Int8 => whole::<Int8Type>(ty, bounds),
        ty @ DataType::Int16 => whole::<Int16Type>(ty, bounds),
        ty @ DataType::Int32 => whole::<Int32Type>(ty, bounds),
        ty @ DataType::Int64 => whole::<Int64Type>(ty, bounds),
        ty @ DataType::Date32 => whole::<Date32Type>(ty, bounds),
        ty @ DataType::Decimal128(..) => whole::<Decimal128Type>(ty, bounds),
        DataType::Boolean => Arc::new(bounds.map(|bound| Some(*bound? == Bound::Whole(1))).collect::<BooleanArray>()),
        ty @ (DataType::Float32 | DataType::Float64) => {
            let values = bounds.map(|bound| if let Bound::Float(value) = bound? { Some(*value) } else { None });
            cast(&values.collect::<Float64Array>(), &ty).ok()?
        }
        DataType::Utf8View => Arc::new(
            bounds
                .map(|bound| if let Bound::Text(text) = bound? { Some(text) } else { None })
                .collect::<StringViewArray>(),
        ),
        _ => return None,
    })
}
