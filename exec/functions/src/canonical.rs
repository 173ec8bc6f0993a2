//! One form for values that are equal, so that comparing their bytes compares them.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, BinaryArray};
use arrow::datatypes::{DataType, Float32Type, Float64Type};
use itertools::Itertools;
use num_traits::Float;
use skep_common::{HiveType, Result};

use crate::binding::Kernel;
use crate::coercion::one_nan;
use crate::nested::{comparable_rows, elements, list_like, map_entries, members_of, select, struct_of};
use crate::{Binder, Typed};

/// An operand of a comparison, with the entries of its maps in order of their keys.
pub fn with_sorted_maps(value: Typed) -> Typed {
    if !holds_map(&value.ty) {
        return value;
    }
    let ty = value.ty.clone();
    Kernel::unary((Binder::SortedMaps, "sort_map"), value, ty.clone(), move |values| sort_maps(values, &ty))
}

/// A window's sort key. The search for a row's peers cannot compare lists of complex values, so those become bytes.
pub fn window_sort_key(key: Typed) -> Typed {
    fn has_deep_list(ty: &HiveType) -> bool {
        match ty {
            HiveType::Array(element) => !element.is_primitive(),
            _ => matches!(ty, HiveType::Map(..)) || members_of(ty).into_iter().any(has_deep_list),
        }
    }
    if !has_deep_list(&key.ty) {
        return key;
    }
    Kernel::unary((Binder::WindowSortKey, "sort_key"), key, HiveType::Binary, |values| {
        let (offsets, bytes, _) = comparable_rows(values)?.try_into_binary()?.into_parts();
        Ok(Arc::new(BinaryArray::try_new(offsets, bytes, values.nulls().cloned())?))
    })
}

fn holds_map(ty: &HiveType) -> bool {
    matches!(ty, HiveType::Map(..)) || members_of(ty).into_iter().any(holds_map)
}

/// Puts the entries of every map, at any depth, in order of their keys.
pub fn sort_maps(values: &ArrayRef, ty: &HiveType) -> Result<ArrayRef> {
    match ty {
        _ if !holds_map(ty) => Ok(Arc::clone(values)),
        HiveType::Array(element) => list_like(values.as_list(), sort_maps(values.as_list::<i32>().values(), element)?),
        HiveType::Map(_, value) => {
            let maps = values.as_list::<i32>();
            let [keys, values] = [0, 1].map(|side| maps.values().as_struct().column(side));
            let (order, entries) =
                (comparable_rows(keys)?, map_entries(vec![Arc::clone(keys), sort_maps(values, value)?])?);
            select(
                &entries,
                (0..maps.len()).map(|row| Some(elements(maps, row)?.sorted_by_key(|place| order.row(*place)))),
            )
        }
        _ => {
            let (columns, types) = (values.as_struct().columns(), members_of(ty));
            // A union's first column is its tag.
            let (tag, members) = columns.split_at(columns.len() - types.len());
            let members = members.iter().zip(types).map(|(member, ty)| sort_maps(member, ty));
            struct_of(
                ty,
                tag.iter().cloned().map(Ok).chain(members).try_collect()?,
                values.nulls().cloned(),
                values.len(),
            )
        }
    }
}

/// The same column, in which every NaN is the one that sorts last. A file may hold any of them.
pub fn with_one_nan(values: ArrayRef) -> ArrayRef {
    fn replace<T: ArrowPrimitiveType<Native: Float>>(values: ArrayRef) -> ArrayRef {
        let floats = values.as_primitive::<T>();
        // A fold has no early exit, and so is vectorised.
        match floats.values().iter().fold(false, |found, value| found | value.is_nan()) {
            true => Arc::new(floats.unary::<_, T>(one_nan)),
            false => values,
        }
    }
    match values.data_type() {
        DataType::Float32 => replace::<Float32Type>(values),
        DataType::Float64 => replace::<Float64Type>(values),
        _ => values,
    }
}
