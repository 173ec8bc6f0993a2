//! Converts a column from one Hive type to another. A value that does not convert becomes NULL.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, ArrowPrimitiveType, AsArray, BinaryArray, BooleanArray, BooleanBufferBuilder, Decimal128Array,
    Int64Array, PrimitiveArray, StringViewArray, new_null_array,
};
use arrow::compute;
use arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
};
use skep_common::raw_bytes::{bytes_of, text_of};
use skep_common::{Error, HiveType, Result, SqlState};

use super::decimal::power_of_ten;
use super::render::Renderer;
use super::zone::TimeZone;
use crate::nested::{list_like, struct_of};
use crate::postgres::{Interval, checked_text, reference};
use crate::{TextBuilder, calendar, decimal, parse};

pub fn cast_array(array: &ArrayRef, from: &HiveType, to: &HiveType, zone: TimeZone) -> Result<ArrayRef> {
    use HiveType as T;
    let via = |middle: &HiveType| cast_array(&cast_array(array, from, middle, zone)?, middle, to, zone);
    let converted = match (from, to) {
        _ if from == to => Some(Arc::clone(array)),
        (T::Void, _) => Some(new_null_array(&to.to_arrow(), array.len())),
        (T::Oid, _) => Some(cast_array(array, &T::BigInt, to, zone)?),
        (T::Reference(_), _) if !to.is_text() => Some(cast_array(&reference::oids(array), &T::BigInt, to, zone)?),
        (_, T::Oid) => Some(cast_array(array, from, &T::BigInt, zone)?),
        _ if from.is_text() => from_text(array.as_string_view(), to, zone),
        (_, T::String) => Some(to_text(array, from, zone)),
        (_, T::Char(_) | T::Varchar(_) | T::Checked(_)) => Some(via(&T::String)?),
        (T::Boolean | T::TinyInt | T::SmallInt | T::Int | T::BigInt, _) => {
            from_integer(compute::cast(array, &DataType::Int64)?.as_primitive(), to)
        }
        (T::Float, &T::Decimal { precision, scale }) => {
            let floats = array.as_primitive::<Float32Type>();
            Some(decimals(floats.unary_opt(|value| decimal::from_float(value, precision, scale)), to))
        }
        (T::Float | T::Double, _) => from_double(compute::cast(array, &DataType::Float64)?.as_primitive(), to),
        (&T::Decimal { precision, scale }, _) => from_decimal(array.as_primitive(), precision, scale, to),
        (T::Date, T::Timestamp) => Some(decimals(array.as_primitive::<Date32Type>().unary(calendar::midnight), to)),
        (T::Date, T::TimestampLocalTz) | (T::TimestampLocalTz, T::Date) => Some(via(&T::Timestamp)?),
        (T::Date, _) if to.is_numeric() || *to == T::Boolean => Some(new_null_array(&to.to_arrow(), array.len())),
        (T::Timestamp | T::TimestampLocalTz, _) => from_timestamp(array.as_primitive(), to, zone),
        _ => from_complex(array, from, to, zone)?,
    };
    converted.ok_or_else(|| Error::new(SqlState::CANNOT_COERCE, format!("cannot cast {from} to {to}")))
}

/// Text as a column of type `ty` holds it: cut to length and, for CHAR, without trailing spaces.
#[inline]
pub fn fit_text<'a>(text: &'a str, ty: &HiveType) -> &'a str {
    let cut = |length: u32| {
        if text.len() > length as usize {
            text.char_indices().nth(length as usize).map_or(text, |(end, _)| &text[..end])
        } else {
            text
        }
    };
    match *ty {
        HiveType::Varchar(length) => cut(length),
        HiveType::Char(length) => cut(length).trim_end_matches(' '),
        _ => text,
    }
}

/// Labels unscaled values as a decimal, timestamp or interval column.
pub fn decimals(values: Decimal128Array, ty: &HiveType) -> ArrayRef {
    Arc::new(values.with_data_type(ty.to_arrow()))
}

/// Quicker than Arrow's `collect`, which sets a bit for each value even when none is NULL.
#[inline]
pub fn primitives<T: ArrowPrimitiveType>(values: impl Iterator<Item = Option<T::Native>>) -> PrimitiveArray<T> {
    let mut null_rows = Vec::new();
    let or_default = |(row, value): (usize, Option<T::Native>)| {
        value.unwrap_or_else(|| {
            null_rows.push(row);
            T::Native::default()
        })
    };
    let values: Vec<_> = values.enumerate().map(or_default).collect();
    let nulls = (!null_rows.is_empty()).then(|| {
        let mut valid = BooleanBufferBuilder::new(values.len());
        valid.append_n(values.len(), true);
        for row in null_rows {
            valid.set_bit(row, false);
        }
        valid.finish().into()
    });
    PrimitiveArray::new(values.into(), nulls)
}

fn to_text(array: &ArrayRef, from: &HiveType, zone: TimeZone) -> ArrayRef {
    if *from == HiveType::Boolean {
        let words = array.as_boolean().iter().map(|value| value.map(|value| if value { "TRUE" } else { "FALSE" }));
        return Arc::new(words.collect::<StringViewArray>());
    }
    if *from == HiveType::Binary {
        return Arc::new(array.as_binary::<i32>().iter().map(|bytes| bytes.map(text_of)).collect::<StringViewArray>());
    }
    let renderer = Renderer::new(array, from, zone);
    let mut texts = TextBuilder::with_capacity(array.len());
    let mut text = Vec::new();
    for row in 0..array.len() {
        if renderer.is_null(row) {
            texts.push_option(None);
        } else {
            text.clear();
            renderer.write(row, &mut text);
            texts.push_option(str::from_utf8(&text).ok());
        }
    }
    Arc::new(texts.finish())
}

fn from_text(texts: &StringViewArray, to: &HiveType, zone: TimeZone) -> Option<ArrayRef> {
    fn parsed<T: ArrowPrimitiveType>(
        texts: &StringViewArray,
        to: &HiveType,
        parse: impl Fn(&[u8]) -> Option<T::Native>,
    ) -> ArrayRef {
        let values = primitives::<T>(texts.iter().map(|text| parse(text?.as_bytes())));
        Arc::new(values.with_data_type(to.to_arrow()))
    }
    Some(match *to {
        HiveType::String => Arc::new(texts.clone()),
        HiveType::Char(_) | HiveType::Varchar(_) => {
            Arc::new(texts.iter().map(|text| Some(fit_text(text?, to))).collect::<StringViewArray>())
        }
        HiveType::Checked(kind) => {
            Arc::new(texts.iter().map(|text| checked_text(text?, kind).ok()).collect::<StringViewArray>())
        }
        HiveType::Interval => {
            parsed::<Decimal128Type>(texts, to, |text| str::from_utf8(text).ok()?.parse().map(Interval::pack).ok())
        }
        HiveType::Binary => Arc::new(texts.iter().map(|text| text.map(bytes_of)).collect::<BinaryArray>()),
        HiveType::Boolean => Arc::new(BooleanArray::from_unary(texts, |text| parse::truth(text.as_bytes()))),
        HiveType::TinyInt => parsed::<Int8Type>(texts, to, parse::integer),
        HiveType::SmallInt => parsed::<Int16Type>(texts, to, parse::integer),
        HiveType::Int => parsed::<Int32Type>(texts, to, parse::integer),
        HiveType::BigInt => parsed::<Int64Type>(texts, to, parse::integer),
        HiveType::Float => parsed::<Float32Type>(texts, to, parse::float),
        HiveType::Double => parsed::<Float64Type>(texts, to, parse::double),
        HiveType::Decimal { precision, scale } => {
            parsed::<Decimal128Type>(texts, to, |text| parse::decimal(text, precision, scale))
        }
        HiveType::Date => parsed::<Date32Type>(texts, to, parse::date),
        HiveType::Timestamp => {
            // A date followed by anything but a time is midnight.
            parsed::<Decimal128Type>(texts, to, |text| {
                parse::timestamp(text).or_else(|| parse::date(text).map(calendar::midnight))
            })
        }
        HiveType::TimestampLocalTz => parsed::<Decimal128Type>(texts, to, |text| parse::instant(text, zone)),
        HiveType::IntervalYearMonth => parsed::<Int32Type>(texts, to, parse::year_month),
        HiveType::IntervalDayTime => parsed::<Decimal128Type>(texts, to, parse::day_time),
        _ => return None,
    })
}

fn from_integer(values: &Int64Array, to: &HiveType) -> Option<ArrayRef> {
    Some(match *to {
        HiveType::Boolean => Arc::new(BooleanArray::from_unary(values, |value| value != 0)),
        HiveType::TinyInt => Arc::new(values.unary::<_, Int8Type>(|value| value as i8)),
        HiveType::SmallInt => Arc::new(values.unary::<_, Int16Type>(|value| value as i16)),
        HiveType::Int => Arc::new(values.unary::<_, Int32Type>(|value| value as i32)),
        HiveType::BigInt => Arc::new(values.clone()),
        HiveType::Float => Arc::new(values.unary::<_, Float32Type>(|value| value as f32)),
        HiveType::Double => Arc::new(values.unary::<_, Float64Type>(|value| value as f64)),
        HiveType::Decimal { precision, scale } => {
            let (limit, factor) = (power_of_ten(precision - scale), power_of_ten(scale));
            let fits = |value: i64| i128::from(value).abs() < limit;
            let scaled = |value: i64| i128::from(value).wrapping_mul(factor);
            if values.values().iter().all(|value| fits(*value)) {
                decimals(values.unary(scaled), to)
            } else {
                decimals(values.unary_opt(|value| fits(value).then(|| scaled(value))), to)
            }
        }
        HiveType::Timestamp => {
            decimals(values.unary_opt(|milliseconds| calendar::checked_nanos(i128::from(milliseconds) * 1_000_000)), to)
        }
        _ => return None,
    })
}

fn from_double(values: &PrimitiveArray<Float64Type>, to: &HiveType) -> Option<ArrayRef> {
    Some(match *to {
        HiveType::Boolean => Arc::new(BooleanArray::from_unary(values, |value| value != 0.0)),
        HiveType::TinyInt | HiveType::SmallInt | HiveType::Int => {
            from_integer(&values.unary(|value| i64::from(value as i32)), to)?
        }
        HiveType::BigInt => Arc::new(values.unary::<_, Int64Type>(|value| value as i64)),
        HiveType::Float => Arc::new(values.unary::<_, Float32Type>(|value| value as f32)),
        HiveType::Double => Arc::new(values.clone()),
        HiveType::Decimal { precision, scale } => {
            decimals(values.unary_opt(|value| decimal::from_float(value, precision, scale)), to)
        }
        HiveType::Timestamp => {
            decimals(values.unary_opt(|seconds| calendar::checked_nanos(decimal::from_float(seconds, 38, 9)?)), to)
        }
        _ => return None,
    })
}

fn from_decimal(values: &Decimal128Array, from_precision: u8, from_scale: u8, to: &HiveType) -> Option<ArrayRef> {
    Some(match *to {
        HiveType::Boolean => Arc::new(BooleanArray::from_unary(values, |value| value != 0)),
        HiveType::TinyInt | HiveType::SmallInt | HiveType::Int | HiveType::BigInt => {
            let limit = 1i128 << (8 * to.to_arrow().primitive_width()? - 1);
            let whole =
                |value: i128| Some(value / power_of_ten(from_scale)).filter(|whole| (-limit..limit).contains(whole));
            from_integer(&values.unary_opt(|value| Some(whole(value)? as i64)), to)?
        }
        HiveType::Float | HiveType::Double => {
            from_double(&values.unary(|value| decimal::to_double(value, from_scale)), to)?
        }
        HiveType::Decimal { precision, scale }
            if scale >= from_scale && precision - scale >= from_precision - from_scale =>
        {
            let factor = power_of_ten(scale - from_scale);
            decimals(if factor == 1 { values.clone() } else { values.unary(|value| value.wrapping_mul(factor)) }, to)
        }
        HiveType::Decimal { precision, scale } => decimals(
            values.unary_opt(|value| decimal::within(decimal::rescale(value, from_scale, scale)?, precision)),
            to,
        ),
        HiveType::Timestamp => {
            decimals(values.unary_opt(|seconds| calendar::checked_nanos(decimal::rescale(seconds, from_scale, 9)?)), to)
        }
        _ => return None,
    })
}

/// From either kind of timestamp, so a target that is a timestamp is the other kind.
fn from_timestamp(values: &Decimal128Array, to: &HiveType, zone: TimeZone) -> Option<ArrayRef> {
    match to {
        HiveType::Date => Some(Arc::new(values.unary::<_, Date32Type>(calendar::day_of))),
        HiveType::Timestamp => Some(decimals(values.unary(|instant| zone.wall_clock(instant)), to)),
        HiveType::TimestampLocalTz => Some(decimals(values.unary(|wall_clock| zone.instant(wall_clock)), to)),
        _ if to.is_integer() => {
            let seconds = values.unary(|nanos| i128::from(calendar::split_seconds(nanos).0));
            from_decimal(&seconds, 38, 0, to)
        }
        _ => from_decimal(values, 38, 9, to),
    }
}

fn from_complex(array: &ArrayRef, from: &HiveType, to: &HiveType, zone: TimeZone) -> Result<Option<ArrayRef>> {
    let members = |columns: &[ArrayRef], from: Vec<&HiveType>, to: Vec<&HiveType>| -> Result<Vec<ArrayRef>> {
        itertools::izip!(columns, from, to).map(|(column, from, to)| cast_array(column, from, to, zone)).collect()
    };
    Ok(Some(match (from, to) {
        (HiveType::Array(from), HiveType::Array(to)) => {
            let lists = array.as_list();
            list_like(lists, cast_array(lists.values(), from, to, zone)?)?
        }
        (HiveType::Map(from_key, from_value), HiveType::Map(key, value)) => {
            let lists = array.as_list();
            let columns = members(lists.values().as_struct().columns(), vec![from_key, from_value], vec![key, value])?;
            list_like(lists, crate::nested::map_entries(columns)?)?
        }
        (HiveType::Struct(from_fields), HiveType::Struct(fields)) if from_fields.len() == fields.len() => {
            let [from_types, types] =
                [from_fields, fields].map(|fields| fields.iter().map(|field| &field.ty).collect());
            struct_of(
                to,
                members(array.as_struct().columns(), from_types, types)?,
                array.nulls().cloned(),
                array.len(),
            )?
        }
        (HiveType::Union(from_types), HiveType::Union(types)) if from_types.len() == types.len() => {
            let [from_types, types] =
                [from_types, types].map(|types| [&HiveType::TinyInt].into_iter().chain(types.iter()).collect());
            struct_of(
                to,
                members(array.as_struct().columns(), from_types, types)?,
                array.nulls().cloned(),
                array.len(),
            )?
        }
        _ => return Ok(None),
    }))
}
