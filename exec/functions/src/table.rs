//! The table functions. Each is an expression of type `array<struct<...>>`, with an element for each output row.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::Int64Type;
use itertools::Itertools;
use skep_common::{Error, HiveType, Result, SqlState, StructField};
use skep_values::nested::{elements, list_like, list_of, struct_of};

use crate::binding::{Call, Modifiers, Text};
use crate::coercion::unify;
use crate::registry::{self, functions};
use crate::scalar::{JsonPaths, gather, row_by_row, struct_column};
use crate::{FunctionContext, FunctionKind, Typed, Unify};

functions! { Table "Table functions";
    /// A row for each element of an array (`col`), or each entry of a map (`key`, `value`).
    "explode(collection)", "explode(array('a', 'b'))" => "a; b", explode;
    /// A row for each element of an array, with its position from 0 (`pos`, `val`).
    "posexplode(array)", "posexplode(array('a', 'b'))" => "0 a; 1 b", explode_with_position;
    /// A row for each struct of an array, with a column for each field.
    "inline(array)", "inline(array(struct(1, 'a'), struct(2, 'b')))" => "1 a; 2 b", inline;
    /// The values dealt into `n` rows.
    "stack(n, value, ...)", "stack(2, 1, 'a', 2)" => "1 a; 2 NULL", stack;
    /// The row, `n` included, `n` times.
    "replicate_rows(n, value, ...)", "replicate_rows(2L, 'a')" => "2 a; 2 a", replicate_rows;
    /// One row of the named members of a JSON object.
    "json_tuple(json, name, ...)", r#"json_tuple('{"a":1,"b":"x"}', 'b', 'a')"# => "x 1", json_tuple;
    /// One row of the named parts of a URL, as for `parse_url`. `QUERY:name` is one parameter.
    "parse_url_tuple(url, part, ...)", "parse_url_tuple('http://bees.example/a?k=1', 'HOST', 'QUERY:k')" => "bees.example 1",
        |call| tuple(call, crate::scalar::url_part);
}

pub fn table_function(name: &str, args: Vec<Typed>, context: &FunctionContext) -> Result<Typed> {
    registry::bind(name, &[FunctionKind::Table], args, Modifiers::default(), None, context)
}

fn row_type<N: Into<String>>(columns: impl IntoIterator<Item = (N, HiveType)>) -> HiveType {
    HiveType::Struct(columns.into_iter().map(|(name, ty)| StructField::new(name, ty)).collect())
}

fn numbered(prefix: &str, types: impl IntoIterator<Item = HiveType>) -> HiveType {
    row_type(types.into_iter().enumerate().map(|(number, ty)| (format!("{prefix}{number}"), ty)))
}

/// Turns each element of the argument's lists into a row, whose columns `columns_of` makes from the lists.
fn per_element(
    call: Call,
    row: HiveType,
    columns_of: fn(&arrow::array::ListArray) -> Result<Vec<ArrayRef>>,
) -> Result<Typed> {
    Ok(call.columns(HiveType::array(row.clone()), move |columns| {
        let lists = columns[0].as_list();
        list_like(lists, struct_of(&row, columns_of(lists)?, None, lists.values().len())?)
    }))
}

fn fields_of_elements(lists: &arrow::array::ListArray) -> Result<Vec<ArrayRef>> {
    (0..lists.values().as_struct().num_columns()).map(|field| struct_column(lists.values(), field)).collect()
}

fn explode(call: Call) -> Result<Typed> {
    match call.ty(0).clone() {
        HiveType::Array(element) => {
            per_element(call, row_type([("col", (*element).clone())]), |lists| Ok(vec![Arc::clone(lists.values())]))
        }
        HiveType::Map(key, value) => {
            per_element(call, row_type([("key", (*key).clone()), ("value", (*value).clone())]), fields_of_elements)
        }
        _ => Err(call.wrong_type(0, "an array or map")),
    }
}

fn explode_with_position(call: Call) -> Result<Typed> {
    let HiveType::Array(element) = call.ty(0).clone() else { return Err(call.wrong_type(0, "an array")) };
    per_element(call, row_type([("pos", HiveType::Int), ("val", (*element).clone())]), |lists| {
        let mut positions = vec![0; lists.values().len()];
        for indexes in (0..lists.len()).filter_map(|row| elements(lists, row)) {
            for (position, number) in positions[indexes].iter_mut().zip(0..) {
                *position = number;
            }
        }
        Ok(vec![Arc::new(Int32Array::from(positions)), Arc::clone(lists.values())])
    })
}

fn inline(call: Call) -> Result<Typed> {
    match call.ty(0).clone() {
        HiveType::Array(row) if matches!(*row, HiveType::Struct(_)) => {
            per_element(call, (*row).clone(), fields_of_elements)
        }
        _ => Err(call.wrong_type(0, "an array of structs")),
    }
}

/// The most rows that `stack` and `replicate_rows` make of one batch.
const MOST_ROWS: usize = 1 << 26;

fn stack(mut call: Call) -> Result<Typed> {
    let height = usize::try_from(call.constant_integer(0)?).ok().filter(|height| (1..=1 << 16).contains(height));
    let height = height.ok_or_else(|| call.invalid("the number of rows must be from 1 to 65536"))?;
    let mut values = call.args.split_off(1);
    let width = values.len().div_ceil(height);
    values.resize(width * height, Typed::null(HiveType::Void));
    let mut types = Vec::new();
    call.args.clear();
    for column in 0..width {
        let (cells, ty) = unify(
            "a column of stack",
            values[column..].iter().step_by(width).cloned().collect(),
            Unify::SetOperation,
            call.context,
        )?;
        call.args.extend(cells);
        types.push(ty);
    }
    let row = numbered("col", types.clone());
    Ok(call.kernel(HiveType::array(row.clone()), move |operands, rows| {
        check_rows(height * rows)?;
        let indexes = row_by_row(height, rows);
        let columns =
            operands.chunks(height).zip(&types).map(|(cells, ty)| gather(&cells.iter().collect_vec(), &indexes, ty));
        list_of(vec![Some(height); rows], struct_of(&row, columns.collect::<Result<_>>()?, None, indexes.len())?)
    }))
}

fn check_rows(rows: usize) -> Result<()> {
    if rows > MOST_ROWS {
        return Err(Error::new(
            SqlState::PROGRAM_LIMIT_EXCEEDED,
            format!("a table function cannot make {rows} rows at once"),
        ));
    }
    Ok(())
}

fn replicate_rows(mut call: Call) -> Result<Typed> {
    call.coerce(0, "an integer", HiveType::is_integer, &HiveType::BigInt)?;
    let row = numbered("col", call.args.iter().map(|value| value.ty.clone()));
    Ok(call.columns(HiveType::array(row.clone()), move |columns| {
        let counts =
            columns[0].as_primitive::<Int64Type>().iter().map(|count| count.unwrap_or(0).max(0) as usize).collect_vec();
        check_rows(counts.iter().fold(0, |total, count| count.saturating_add(total)))?;
        let sources = UInt32Array::from_iter_values(
            (0..).zip(&counts).flat_map(|(source, count)| std::iter::repeat_n(source, *count)),
        );
        let repeated = columns.iter().map(|column| take(column, &sources, None)).try_collect()?;
        list_of(counts.into_iter().map(Some), struct_of(&row, repeated, None, sources.len())?)
    }))
}

fn json_tuple(mut call: Call) -> Result<Typed> {
    call.bind_from(0, Text)?;
    let Some(names) = call.args[1..].iter().map(Typed::constant_text).collect::<Option<Vec<_>>>() else {
        return tuple(call, crate::scalar::json_member);
    };
    let row = numbered("c", vec![HiveType::String; names.len()]);
    let (members, cancel) = (JsonPaths::members(names), call.context.cancel.clone());
    Ok(call.kernel(HiveType::array(row.clone()), move |operands, _| {
        one_row_each(&row, members.columns(operands[0].array(), &cancel)?)
    }))
}

/// One row, with a column for what `extract` finds in the first argument under each of the others.
fn tuple(mut call: Call, extract: fn(Call) -> Result<Typed>) -> Result<Typed> {
    call.bind_from(0, Text)?;
    let source = call.args.remove(0);
    let part = |name| extract(call.inner(&call.name, vec![source.clone(), name]));
    call.args = call.args.iter().cloned().map(part).collect::<Result<_>>()?;
    let row = numbered("c", vec![HiveType::String; call.args.len()]);
    Ok(call.columns(HiveType::array(row.clone()), move |columns| one_row_each(&row, columns.to_vec())))
}

fn one_row_each(row: &HiveType, columns: Vec<ArrayRef>) -> Result<ArrayRef> {
    let rows = columns[0].len();
    list_of(vec![Some(1); rows], struct_of(row, columns, None, rows)?)
}
