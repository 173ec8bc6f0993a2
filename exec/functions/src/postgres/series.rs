//! The set-returning functions that count, and that take arrays apart.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array, ListArray};
use arrow::datatypes::Int32Type;
use skep_common::{HiveType, Result, StructField};
use skep_values::nested::{elements, list_like, list_of, select, struct_of};

use super::arrays::{element_type, first_subscript};
use super::cast;
use super::coercion::{common_type, is_untyped, no_such_function};
use crate::Typed;
use crate::binding::Call;
use crate::registry::functions;

functions! { Table "Series and arrays as rows";
    /// The numbers or times from `start` to `stop`. The step is 1 unless it is given, and an interval for times.
    "generate_series(start, stop[, step])", "generate_series(1, 7, 3)" => "1; 4; 7", generate_series;
    /// A row for each element of an array. In FROM it takes several arrays, and gives a column for each.
    "unnest(array)", "unnest(ARRAY['a', 'b'])" => "a; b", unnest;
    /// The subscripts of an array in one dimension, from 1.
    "generate_subscripts(array, dimension[, reverse])", "generate_subscripts(ARRAY['a', 'b'], 1)" => "1; 2", generate_subscripts;
}

fn one_column(name: &str, ty: HiveType) -> HiveType {
    HiveType::Struct([StructField::new(name, ty)].into())
}

/// Gives the bounds, of which [`crate::Series`] makes the rows.
fn generate_series(call: Call) -> Result<Typed> {
    let is_of_times = call.args.iter().any(|arg| arg.ty.is_datetime() || arg.ty.is_interval());
    let accepts = |position: usize, ty: &HiveType| match position {
        _ if !is_of_times => ty.is_integer() || matches!(ty, HiveType::Decimal { .. }),
        2 => ty.is_interval(),
        _ => ty.is_datetime(),
    };
    if is_of_times && call.args.len() < 3 {
        return Err(no_such_function(&call).with_hint("A series of times needs a step, such as INTERVAL '1 day'."));
    }
    if !call.args.iter().enumerate().all(|(position, arg)| is_untyped(arg) || accepts(position, &arg.ty)) {
        return Err(no_such_function(&call).with_hint("It takes integers, numerics, or two times and an interval."));
    }
    let typed = || call.args.iter().filter(|arg| !is_untyped(arg)).map(|arg| &arg.ty);
    let (ty, step) = if !is_of_times {
        let widest = typed().try_fold(HiveType::Int, |widest, ty| common_type(&widest, ty));
        let widest = widest.unwrap_or(HiveType::BARE_NUMERIC);
        (widest.clone(), widest)
    } else if typed().any(|ty| *ty == HiveType::Timestamp) && typed().all(|ty| *ty != HiveType::TimestampLocalTz) {
        (HiveType::Timestamp, HiveType::Interval)
    } else {
        (HiveType::TimestampLocalTz, HiveType::Interval)
    };
    let mut call = call.or(2, 1);
    let fields =
        [StructField::new(&call.name, ty.clone()), StructField::new("stop", ty), StructField::new("step", step)];
    let args = call.args.drain(..).zip(&fields).map(|(arg, field)| cast(arg, &field.ty, call.context));
    call.args = args.collect::<Result<_>>()?;
    let bounds = HiveType::Struct(fields.into());
    Ok(call.columns(bounds.clone(), move |columns| struct_of(&bounds, columns.to_vec(), None, columns[0].len())))
}

/// An array of arrays counts as one array of several dimensions.
fn unnest(mut call: Call) -> Result<Typed> {
    call.cast(0, &call.ty(0).vector_as_array())?;
    let HiveType::Array(element) = call.ty(0) else {
        return Err(no_such_function(&call).with_hint("It takes an array."));
    };
    let (mut element, mut inner_dimensions) = (element, 0);
    while let HiveType::Array(inner) = &**element {
        (element, inner_dimensions) = (inner, inner_dimensions + 1);
    }
    let row = one_column(&call.name, HiveType::clone(element));
    Ok(call.columns(HiveType::array(row.clone()), move |columns| {
        let lists = (0..inner_dimensions).try_fold(Arc::clone(&columns[0]), |lists, _| flattened(lists.as_list()))?;
        let values = lists.as_list::<i32>().values();
        list_like(lists.as_list(), struct_of(&row, vec![Arc::clone(values)], None, values.len())?)
    }))
}

fn flattened(outer: &ListArray) -> Result<ArrayRef> {
    let inner = outer.values().as_list();
    let members = |row| Some(elements(outer, row)?.filter_map(|member| elements(inner, member)).flatten());
    select(inner.values(), (0..outer.len()).map(members))
}

fn generate_subscripts(call: Call) -> Result<Typed> {
    let mut call = call.or(2, false);
    let before_first = first_subscript(call.ty(0)) - 1;
    element_type(&mut call, 0)?;
    call.coerce(1, "an integer", HiveType::is_integer, &HiveType::Int)?;
    call.coerce(2, "a boolean", |ty| *ty == HiveType::Boolean, &HiveType::Boolean)?;
    let row = one_column(&call.name, HiveType::Int);
    Ok(call.columns(HiveType::array(row.clone()), move |columns| {
        let (mut lengths, mut subscripts) = (Vec::new(), Vec::new());
        for (at, (dimension, reverse)) in
            columns[1].as_primitive::<Int32Type>().iter().zip(columns[2].as_boolean()).enumerate()
        {
            let length = reverse.and(dimension).and_then(|dimension| length_in(&columns[0], at, dimension));
            let (length, is_reversed) = (length.unwrap_or(0), reverse == Some(true));
            let places = (1..=length).map(|count| if is_reversed { length + 1 - count } else { count });
            subscripts.extend(places.map(|place| before_first + place as i32));
            lengths.push(Some(length));
        }
        let count = subscripts.len();
        list_of(lengths, struct_of(&row, vec![Arc::new(Int32Array::from(subscripts))], None, count)?)
    }))
}

/// An inner dimension is as long as its first array.
fn length_in(arrays: &ArrayRef, row: usize, dimension: i32) -> Option<usize> {
    let lists = arrays.as_list_opt()?;
    let mut members = elements(lists, row)?;
    match dimension {
        ..=0 => None,
        1 => Some(members.len()),
        _ => length_in(lists.values(), members.next()?, dimension - 1),
    }
}
