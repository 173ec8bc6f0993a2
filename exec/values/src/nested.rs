//! Builds the Arrow arrays that hold arrays, maps and structs.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, StructArray, UInt32Array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::take;
use arrow::datatypes::{DataType, Field};
use arrow::row::{RowConverter, Rows, SortField};
use hashbrown::HashMap;
use skep_common::{Error, HiveType, MAX_TYPE_DEPTH, Result, SqlState};

const MOST_TYPE_PARTS: usize = 50_000;

/// The element of an array, the key and value of a map, or the members of a struct or union.
pub fn members_of(ty: &HiveType) -> Vec<&HiveType> {
    match ty {
        HiveType::Array(element) => vec![element],
        HiveType::Map(key, value) => vec![key, value],
        HiveType::Struct(fields) => fields.iter().map(|field| &field.ty).collect(),
        HiveType::Union(members) => members.iter().collect(),
        _ => Vec::new(),
    }
}

/// Whether the type, or a member at any depth, passes the test.
pub fn holds(ty: &HiveType, test: fn(&HiveType) -> bool) -> bool {
    test(ty) || members_of(ty).into_iter().any(|member| holds(member, test))
}

/// Refuses a type that is too deep or has too many parts. Types share their parts, so each call can double one.
pub fn check_type_size(ty: &HiveType) -> Result<()> {
    let too_complex = |problem| Err(Error::new(SqlState::STATEMENT_TOO_COMPLEX, format!("the type {problem}")));
    let mut level = members_of(ty);
    let mut parts = 0;
    for _ in 0..MAX_TYPE_DEPTH {
        parts += level.len();
        if parts > MOST_TYPE_PARTS {
            return too_complex(format!("has more than {MOST_TYPE_PARTS} parts"));
        }
        level = level.into_iter().flat_map(members_of).take(MOST_TYPE_PARTS + 1).collect();
    }
    if level.is_empty() { Ok(()) } else { too_complex(format!("is nested more than {MAX_TYPE_DEPTH} levels deep")) }
}

/// Lists of the given lengths, `None` for NULL, that take their elements in order from `values`.
pub fn list_of(lengths: impl IntoIterator<Item = Option<usize>>, values: ArrayRef) -> Result<ArrayRef> {
    if i32::try_from(values.len()).is_err() {
        return Err(Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, "the arrays of one batch have too many elements"));
    }
    let (lengths, valid): (Vec<_>, Vec<_>) =
        lengths.into_iter().map(|length| (length.unwrap_or(0), length.is_some())).unzip();
    list(OffsetBuffer::from_lengths(lengths), values, Some(valid.into()))
}

/// Lists of the same shape as `lists`, with other elements.
pub fn list_like(lists: &ListArray, values: ArrayRef) -> Result<ArrayRef> {
    list(lists.offsets().clone(), values, lists.nulls().cloned())
}

fn list(offsets: OffsetBuffer<i32>, values: ArrayRef, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let element = Arc::new(Field::new_list_field(values.data_type().clone(), true));
    Ok(Arc::new(ListArray::try_new(element, offsets, values, nulls)?))
}

/// Where one list's elements lie in `lists.values()`, or `None` if it is NULL.
#[inline]
pub fn elements(lists: &ListArray, row: usize) -> Option<Range<usize>> {
    let offsets = lists.value_offsets();
    lists.is_valid(row).then(|| offsets[row] as usize..offsets[row + 1] as usize)
}

/// A column of a struct or union type.
pub fn struct_of(ty: &HiveType, columns: Vec<ArrayRef>, nulls: Option<NullBuffer>, rows: usize) -> Result<ArrayRef> {
    let DataType::Struct(fields) = ty.to_arrow() else {
        return Err(Error::internal(format!("{ty} has no fields")));
    };
    Ok(Arc::new(StructArray::try_new_with_length(fields, columns, nulls, rows)?))
}

/// The entries of maps, from a column of keys and a column of values.
pub fn map_entries(columns: Vec<ArrayRef>) -> Result<ArrayRef> {
    let fields =
        ["key", "value"].iter().zip(&columns).map(|(name, column)| Field::new(*name, column.data_type().clone(), true));
    Ok(Arc::new(StructArray::try_new(fields.collect(), columns, None)?))
}

/// Encodes values of any type as bytes that compare as the values do, NULL first.
pub fn comparable_rows(values: &ArrayRef) -> Result<Rows> {
    let converter = RowConverter::new(vec![SortField::new(values.data_type().clone())])?;
    Ok(converter.convert_columns(std::slice::from_ref(values))?)
}

/// One list for each item of `rows`, which gives the indexes of its elements in `values`.
pub fn select<I: IntoIterator<Item = usize>>(
    values: &ArrayRef,
    rows: impl Iterator<Item = Option<I>>,
) -> Result<ArrayRef> {
    let mut indexes = Vec::new();
    let mut append = |row: I| {
        let start = indexes.len();
        indexes.extend(row.into_iter().map(|index| index as u32));
        indexes.len() - start
    };
    let lengths: Vec<_> = rows.map(|row| row.map(&mut append)).collect();
    list_of(lengths, take(values, &UInt32Array::from(indexes), None)?)
}

/// The same lists without the elements that a slice of a longer array leaves unused.
pub fn compacted(lists: &ListArray) -> Result<ListArray> {
    Ok(select(lists.values(), (0..lists.len()).map(|row| elements(lists, row)))?.as_list().clone())
}

/// Maps with the given numbers of entries. A repeated key keeps its first position and takes its last value.
pub fn maps_of(mut lengths: Vec<Option<usize>>, keys: &ArrayRef, values: &ArrayRef) -> Result<ArrayRef> {
    let comparable = comparable_rows(keys)?;
    let (mut kept_keys, mut kept_values) = (Vec::new(), Vec::new());
    let mut entries = 0..keys.len();
    let mut indexes = HashMap::new();
    for length in lengths.iter_mut().flatten() {
        indexes.clear();
        for entry in entries.by_ref().take(*length) {
            let index = *indexes.entry(comparable.row(entry)).or_insert(kept_keys.len());
            if index == kept_keys.len() {
                kept_keys.push(entry as u32);
                kept_values.push(0);
            }
            kept_values[index] = entry as u32;
        }
        *length = indexes.len();
    }
    let kept = |column: &ArrayRef, rows: Vec<u32>| take(column, &UInt32Array::from(rows), None);
    list_of(lengths, map_entries(vec![kept(keys, kept_keys)?, kept(values, kept_values)?])?)
}

/// The maps of a file, which may repeat a key, as [`maps_of`] would make them.
pub fn without_repeated_keys(maps: &ArrayRef) -> Result<ArrayRef> {
    let maps = compacted(maps.as_list())?;
    let lengths = (0..maps.len()).map(|row| Some(elements(&maps, row)?.len()));
    let entries = maps.values().as_struct();
    maps_of(lengths.collect(), entries.column(0), entries.column(1))
}
