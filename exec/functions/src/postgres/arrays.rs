//! Arrays, which count from 1 and may hold NULLs that are found like any other value.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int32Array, ListArray};
use arrow::compute::concat;
use arrow::datatypes::Int64Type;
use arrow::row::Rows;
use hashbrown::HashSet;
use itertools::Itertools;
use skep_common::{Error, HiveType, Result, SqlState, TextKind};
use skep_values::nested::{comparable_rows, elements, list_of, select};
use skep_values::postgres::{keys, renderer};

use super::coercion::{beside, is_untyped, no_such_function, unify_arguments};
use super::{as_hive, hive, json};
use crate::binding::{Budget, Call, Int};
use crate::registry::functions;
use crate::{FunctionContext, Typed};

functions! { Scalar "Arrays";
    /// `ARRAY[value, ...]`.
    "array([value, ...])", "ARRAY[1, '2', NULL]" => "{1,2,NULL}", |mut call| unify_arguments(&mut call).and_then(|_| as_hive(call));
    /// `array[n]`, counting from 1. NULL if there is none.
    "index(collection, key)", "(ARRAY['a', 'b'])[1]" => "a", index;
    /// `array[first:last]`. Either end may be left out.
    "subarray(array, first, last)", "(ARRAY[1, 2, 3])[2:]" => "{2,3}", slice;
    /// The number of elements.
    "cardinality(array)", "cardinality(ARRAY[1, NULL])" => "2", cardinality;
    /// The number of elements along a dimension, or NULL if there are none.
    "array_length(array, dimension)", "array_length(ARRAY[1, 2], 1)" => "2", length;
    /// The first subscript, or NULL if the dimension is empty. It is 1, but 0 for an `int2vector`.
    "array_lower(array, dimension)", "array_lower(ARRAY[5], 1)" => "1", |call| if_any(call, |ty| Ok(first_subscript(ty).into()));
    /// The last subscript, or NULL.
    "array_upper(array, dimension)", "array_upper(ARRAY[5, 6], 1)" => "2", |call| as_subscript(call, length);
    /// The number of dimensions, or NULL for an empty array.
    "array_ndims(array)", "array_ndims(ARRAY[[1], [2]])" => "2", |call| if_any(call.or(1, 1), |ty| Ok(dimensions(ty).max(1).into()));
    /// The bounds of the first dimension, as text.
    "array_dims(array)", "array_dims(ARRAY[5, 6])" => "[1:2]", |call| {
        let [first, last] = ["array_lower", "array_upper"].map(|bound| super::call(bound, [call.args[0].clone(), 1.into()], call.context));
        hive("concat", ["[".into(), first?, ":".into(), last?, "]".into()], call.context)
    };
    /// An array of copies of the value. `lengths` is an array of one length.
    "array_fill(value, lengths)", "array_fill(7, ARRAY[3])" => "{7,7,7}", fill;
    /// The elements as text, joined by a separator. NULLs are left out, unless there is text to stand for them.
    "array_to_string(array, separator[, null_text])", "array_to_string(ARRAY[1, NULL, 3], '-', '?')" => "1-?-3", join;
    /// The elements of both. A NULL array counts as empty.
    "array_cat(a, b)", "ARRAY[1] || ARRAY[2] || 3" => "{1,2,3}", cat;
    /// The array with the value at its end.
    "array_append(array, value)", "array_append(ARRAY[1], NULL)" => "{1,NULL}", |call| cat(wrap(call, 1)?);
    /// The array with the value at its start.
    "array_prepend(value, array)", "array_prepend(0, ARRAY[1])" => "{0,1}", |call| cat(wrap(call, 0)?);
    /// The array without any element that is the value.
    "array_remove(array, value)", "array_remove(ARRAY[1, NULL], NULL)" => "{1}", |call| {
        rebuild(wrap(call, 1)?, |row| Some(row.list(0)?.filter(|place| !row.is_sought(*place)).collect()))
    };
    /// The array with each `old` element replaced.
    "array_replace(array, old, new)", "array_replace(ARRAY[1, 2], 2, 5)" => "{1,5}", |call| {
        rebuild(wrap(wrap(call, 1)?, 2)?, |row| row.list(0)?.map(|place| if row.is_sought(place) { row.list(2)?.next() } else { Some(place) }).collect())
    };
    /// Where the value first occurs, or NULL.
    "array_position(array, value)", "array_position(ARRAY['a', 'b'], 'b')" => "2", |call| as_subscript(call, position);
    /// Every place at which it occurs.
    "array_positions(array, value)", "array_positions(ARRAY[7, 8, 7], 7)" => "{1,3}", positions;
    /// Whether `a` has every element of `b`, or for `jsonb` every part.
    "@>(a, b)", "ARRAY[1, 2, 3] @> ARRAY[3, 1]" => "true", contains;
    /// Whether `b` has every element of `a`.
    "<@(a, b)", "ARRAY[1, 4] <@ ARRAY[1, 2]" => "false", |call| super::call("@>", call.args.into_iter().rev(), call.context);
    /// Whether the two have an element in common.
    "&&(a, b)", "ARRAY[1, 2] && '{2,3}'" => "true", |call| test(call, |mut found| found.any(|is_found| is_found));
    /// The array without its last `n` elements.
    "trim_array(array, n)", "trim_array(ARRAY[1, 2, 3], 1)" => "{1,2}", trim;
}

/// The element type of an argument that must be an array.
pub fn element_type(call: &mut Call, position: usize) -> Result<HiveType> {
    call.cast(position, &call.ty(position).vector_as_array())?;
    call.args[position] = beside(call.args[position].clone(), &HiveType::array(HiveType::String), call.context)?;
    match call.ty(position) {
        HiveType::Array(element) => Ok((**element).clone()),
        _ => Err(no_such_function(call)),
    }
}

/// The functions to which it matters that an array counts from 0, and those that hand one on.
const KEEP_SUBSCRIPTS: [&str; 11] = [
    "index",
    "subarray",
    "array_lower",
    "array_upper",
    "array_dims",
    "array_position",
    "array_positions",
    "generate_subscripts",
    "when",
    "case",
    "coalesce",
];

/// To any other function, a vector that has been cast to an array is an array like any other.
pub fn with_plain_arrays(function: &str, mut args: Vec<Typed>, context: &FunctionContext) -> Result<Vec<Typed>> {
    for arg in args.iter_mut().filter(|arg| arg.ty.is_array_from_zero() && !KEEP_SUBSCRIPTS.contains(&function)) {
        *arg = super::cast(arg.clone(), &arg.ty.vector_as_array(), context)?;
    }
    Ok(args)
}

pub fn first_subscript(ty: &HiveType) -> i32 {
    if ty.is_vector() { 0 } else { 1 }
}

/// `place` gives a place in the first argument, counted from 1.
fn as_subscript(call: Call, place: fn(Call) -> Result<Typed>) -> Result<Typed> {
    let (is_vector, context) = (call.ty(0).is_vector(), call.context);
    if is_vector { hive("-", [place(call)?, 1.into()], context) } else { place(call) }
}

fn dimensions(ty: &HiveType) -> i32 {
    if let HiveType::Array(element) = ty { 1 + dimensions(element) } else { 0 }
}

fn index(mut call: Call) -> Result<Typed> {
    match call.ty(0) {
        HiveType::Checked(TextKind::Jsonb) => super::call("->", call.args, call.context),
        // A name is an array of its letters, from 0.
        HiveType::Checked(TextKind::Name) => {
            call.coerce(1, "a number", |ty| ty.is_numeric() || ty.is_text(), &HiveType::BigInt)?;
            let [name, subscript] = call.take();
            let start = hive("+", [subscript, 1.into()], call.context)?;
            let letter = super::call("substring", [name, start, 1.into()], call.context)?;
            Ok(Typed::new(letter.expr, HiveType::Checked(TextKind::Letter)))
        }
        ty if ty.is_vector() || matches!(ty, HiveType::Array(_)) => {
            let first = i64::from(first_subscript(ty));
            element_type(&mut call, 0)?;
            call.coerce(1, "a number", |ty| ty.is_numeric() || ty.is_text(), &HiveType::BigInt)?;
            call.args[1] = hive("-", [call.args[1].clone(), first.into()], call.context)?;
            as_hive(call)
        }
        _ => as_hive(call),
    }
}

/// `range` gets the array's length and the other arguments, and gives the positions to keep, from 0.
fn keep_range(
    mut call: Call,
    range: impl Fn(usize, &[i64]) -> Result<Range<usize>> + Send + Sync + 'static,
) -> Result<Typed> {
    let ty = HiveType::array(element_type(&mut call, 0)?);
    call.bind_from(1, Int)?;
    Ok(call.strict().columns(ty, move |columns| {
        let lists = columns[0].as_list();
        let kept = |row| {
            let is_valid = columns.iter().all(|column| column.is_valid(row));
            let Some(all) = elements(lists, row).filter(|_| is_valid) else { return Ok(None) };
            let bounds = columns[1..].iter().map(|bound| bound.as_primitive::<Int64Type>().value(row)).collect_vec();
            range(all.len(), &bounds).map(|kept| Some(all.take(kept.end).skip(kept.start)))
        };
        (0..lists.len()).map(kept).process_results(|rows| select(lists.values(), rows))?
    }))
}

fn slice(call: Call) -> Result<Typed> {
    let first = i64::from(first_subscript(call.ty(0)));
    keep_range(call, move |_, bounds| Ok((bounds[0] - first).max(0) as usize..(bounds[1] - first + 1).max(0) as usize))
}

fn trim(call: Call) -> Result<Typed> {
    keep_range(call, |length, bounds| {
        let kept = usize::try_from(bounds[0]).ok().and_then(|dropped| length.checked_sub(dropped));
        let message = || format!("the number of elements to trim must be between 0 and {length}");
        kept.map(|kept| 0..kept).ok_or_else(|| Error::new(SqlState::INVALID_PARAMETER_VALUE, message()))
    })
}

fn cardinality(mut call: Call) -> Result<Typed> {
    /// The elements of the innermost arrays.
    fn count(lists: &ListArray, row: usize) -> Option<usize> {
        match lists.values().as_list_opt() {
            Some(inner) => Some(elements(lists, row)?.filter_map(|place| count(inner, place)).sum()),
            None => Some(elements(lists, row)?.len()),
        }
    }
    element_type(&mut call, 0)?;
    Ok(call.strict().columns(HiveType::Int, |columns| {
        let lists = columns[0].as_list();
        Ok(Arc::new((0..lists.len()).map(|row| Some(count(lists, row)? as i32)).collect::<Int32Array>()))
    }))
}

fn length(mut call: Call) -> Result<Typed> {
    fn along(lists: &ListArray, row: usize, dimension: i64) -> Option<i32> {
        let places = elements(lists, row).filter(|places| !places.is_empty() && dimension > 0)?;
        if dimension == 1 {
            Some(places.len() as i32)
        } else {
            along(lists.values().as_list_opt()?, places.start, dimension - 1)
        }
    }
    element_type(&mut call, 0)?;
    call.bind_from(1, Int)?;
    Ok(call.strict().columns(HiveType::Int, |columns| {
        let dimensions = columns[1].as_primitive::<Int64Type>().iter().enumerate();
        Ok(Arc::new(
            dimensions.map(|(row, dimension)| along(columns[0].as_list(), row, dimension?)).collect::<Int32Array>(),
        ))
    }))
}

/// A value that follows from the array's type, or NULL if the dimension has no elements.
fn if_any(call: Call, value: fn(&HiveType) -> Result<Typed>) -> Result<Typed> {
    let value = value(call.ty(0))?;
    let has_any = hive("isnotnull", [super::call("array_length", call.args, call.context)?], call.context)?;
    hive("when", [has_any, value], call.context)
}

fn join(call: Call) -> Result<Typed> {
    let mut call = call.or(2, Typed::null(HiveType::String));
    let element = element_type(&mut call, 0)?;
    if matches!(element, HiveType::Array(_)) {
        return Err(Error::unsupported("array_to_string of an array of several dimensions"));
    }
    call.bind_from(1, crate::binding::Text)?;
    let zone = call.context.zone;
    Ok(call.columns(HiveType::String, move |columns| {
        let lists = columns[0].as_list();
        let values = renderer(lists.values(), &element, zone);
        let mut budget = Budget::default();
        let rows = columns[1].as_string_view().iter().zip(columns[2].as_string_view()).enumerate();
        let joined = rows.map(|(row, (separator, null_text))| {
            let (Some(places), Some(separator)) = (elements(lists, row), separator) else { return Ok(None) };
            let texts = places.filter_map(|place| values.text(place).or(null_text.map(str::to_owned)));
            let paid = texts.map(|text| budget.spend(text.len() + separator.len()).map(|()| text));
            paid.process_results(|mut texts| Some(texts.join(separator)))
        });
        Ok(Arc::new(joined.collect::<Result<arrow::array::StringViewArray>>()?))
    }))
}

fn fill(mut call: Call) -> Result<Typed> {
    call.cast(1, &HiveType::array(HiveType::BigInt))?;
    let ty = HiveType::array(call.ty(0).clone());
    Ok(call.columns(ty, |columns| {
        let (lists, mut budget) = (columns[1].as_list::<i32>(), Budget::default());
        let value_bytes = columns[0].get_array_memory_size().div_ceil(lists.len());
        let copies = |row| {
            let Some(places) = elements(lists, row) else { return Ok(None) };
            let lengths = lists.values().as_primitive::<Int64Type>().slice(places.start, places.len());
            let length = lengths.iter().exactly_one().ok().flatten().and_then(|length| usize::try_from(length).ok());
            let length = length
                .ok_or_else(|| Error::unsupported("array_fill of anything but one length, which is not negative"))?;
            budget.spend(length.saturating_mul(value_bytes)).map(|()| Some(std::iter::repeat_n(row, length)))
        };
        (0..lists.len()).map(copies).process_results(|rows| select(&columns[0], rows))?
    }))
}

/// Makes an argument an array of one, beside the array that it is an element for.
fn wrap(mut call: Call, position: usize) -> Result<Call> {
    let array = usize::from(position == 0);
    if !is_untyped(&call.args[array]) {
        let element = element_type(&mut call, array)?;
        call.args[position] = beside(call.args[position].clone(), &element, call.context)?;
    }
    call.args[position] = hive("array", [call.args[position].clone()], call.context)?;
    Ok(call)
}

/// `||`, where one side may be an element.
pub fn concatenate(call: Call) -> Result<Typed> {
    let is_element =
        |side: usize| !is_untyped(&call.args[side]) && dimensions(call.ty(side)) < dimensions(call.ty(1 - side));
    match (0..2).find(|side| is_element(*side)) {
        Some(side) => cat(wrap(call, side)?),
        None => cat(call),
    }
}

fn cat(call: Call) -> Result<Typed> {
    rebuild(call, |row| {
        row.list(0).or(row.list(1))?;
        Some([0, 1].into_iter().filter_map(|side| row.list(side)).flatten().collect())
    })
}

/// One row of several arrays, whose elements have all been put in one column.
#[derive(Clone, Copy)]
struct Row<'a> {
    /// Each with the place in that column of its first element.
    lists: &'a [(&'a ListArray, usize)],
    values: &'a ArrayRef,
    keys: &'a Rows,
    number: usize,
}

impl Row<'_> {
    fn list(self, argument: usize) -> Option<Range<usize>> {
        let (lists, first) = self.lists[argument];
        elements(lists, self.number).map(|places| first + places.start..first + places.end)
    }

    /// Whether an element is the one in the second array.
    fn is_sought(self, place: usize) -> bool {
        self.list(1).is_some_and(|sought| self.keys.row(sought.start) == self.keys.row(place))
    }

    fn positions(self) -> Option<impl Iterator<Item = i32>> {
        Some(self.list(0)?.positions(move |place| self.is_sought(place)).map(|position| position as i32 + 1))
    }
}

/// Two vectors would stay vectors.
fn unify_arrays(call: &mut Call) -> Result<HiveType> {
    call.cast(0, &call.ty(0).vector_as_array())?;
    unify_arguments(call)
}

/// Computes from arguments that are all arrays. `compute` also gets the column of their elements.
fn each_row(
    mut call: Call,
    ty: HiveType,
    compute: impl Fn(&mut dyn Iterator<Item = Row>, &ArrayRef) -> Result<ArrayRef> + Send + Sync + 'static,
) -> Result<Typed> {
    let HiveType::Array(element) = unify_arrays(&mut call)? else { return Err(no_such_function(&call)) };
    Ok(call.columns(ty, move |columns| {
        let mut first = 0;
        let placed = columns.iter().map(|column| column.as_list::<i32>()).map(|lists| {
            first += lists.values().len();
            (lists, first - lists.values().len())
        });
        let lists = placed.collect_vec();
        let values = concat(&lists.iter().map(|(lists, _)| lists.values().as_ref()).collect_vec())?;
        let keys = comparable_rows(&keys::keys(&values, &element)?)?;
        compute(
            &mut (0..columns[0].len()).map(|number| Row { lists: &lists, values: &values, keys: &keys, number }),
            &values,
        )
    }))
}

/// An array of the elements that `choose` picks from the arguments.
fn rebuild(mut call: Call, choose: fn(Row) -> Option<Vec<usize>>) -> Result<Typed> {
    let ty = unify_arrays(&mut call)?;
    each_row(call, ty, move |rows, values| select(values, rows.map(choose)))
}

fn position(call: Call) -> Result<Typed> {
    each_row(wrap(call, 1)?, HiveType::Int, |rows, _| {
        Ok(Arc::new(rows.map(|row| row.positions()?.next()).collect::<Int32Array>()))
    })
}

fn positions(call: Call) -> Result<Typed> {
    let before_first = first_subscript(call.ty(0)) - 1;
    each_row(wrap(call, 1)?, HiveType::array(HiveType::Int), move |rows, _| {
        let found = rows.map(|row| Some(row.positions()?.collect_vec())).collect_vec();
        let values = Int32Array::from_iter_values(found.iter().flatten().flatten().map(|place| before_first + place));
        list_of(found.iter().map(|found| found.as_ref().map(Vec::len)), Arc::new(values))
    })
}

fn contains(call: Call) -> Result<Typed> {
    if call.args.iter().any(|operand| matches!(operand.ty, HiveType::Checked(TextKind::Json | TextKind::Jsonb))) {
        return json::contains(call);
    }
    test(call, |mut found| found.all(|is_found| is_found))
}

/// `verdict` learns, for each element of the second array, whether the first has it. NULL is never found.
fn test(call: Call, verdict: fn(std::vec::IntoIter<bool>) -> bool) -> Result<Typed> {
    each_row(call.strict(), HiveType::Boolean, move |rows, _| {
        let answer = |row: Row| {
            let own: HashSet<_> =
                row.list(0)?.filter(|place| row.values.is_valid(*place)).map(|place| row.keys.row(place)).collect();
            Some(verdict(row.list(1)?.map(|place| own.contains(&row.keys.row(place))).collect_vec().into_iter()))
        };
        Ok(Arc::new(rows.map(answer).collect::<BooleanArray>()))
    })
}
