//! Writes the values of a result.

use arrow::array::{ArrayRef, ArrowPrimitiveType, AsArray};
use arrow::datatypes::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
};
use skep_common::raw_bytes::{may_hold_stand_ins, shown};
use skep_common::{Dialect, HiveType, StructField, TextKind};
use skep_pgcatalog::{Base, PgType};
use skep_syntax::Quoting;
use skep_values::TimeZone;
use skep_values::calendar::DAY;
use skep_values::postgres::{self, Interval, array_text, offset_text, reference, time_of_day};
use skep_values::render::{self, Renderer, WriteRow, primitive};
use skep_values::strings::has_stand_ins;

use super::{EPOCH_DAYS, EPOCH_NANOS, Format, JSONB_VERSION, numeric};
use crate::wire::with_length;

/// What a session's text results depend on.
#[derive(Clone, Copy)]
pub struct Style {
    pub dialect: Dialect,
    pub quoting: Quoting,
    pub zone: TimeZone,
}

/// Writes a column whose Hive type is `ty` as the client's `as_type`.
pub fn encoder(array: &ArrayRef, ty: &HiveType, as_type: PgType, format: Format, style: Style) -> Renderer {
    let renderer = match (ty, format) {
        (HiveType::Array(element), _) if as_type.is_array => {
            return Renderer::with(array, array_writer(array, element, as_type.base, format, style));
        }
        (HiveType::Struct(fields), Format::Binary) if as_type.base == Base::Record => {
            return Renderer::with(array, record_writer(array, fields, style));
        }
        (HiveType::Struct(_), Format::Text) if as_type.base == Base::Record => {
            postgres::renderer(array, ty, style.zone)
        }
        (_, Format::Binary) if let Some(write) = binary_writer(array, ty, as_type.base) => {
            return Renderer::with(array, write);
        }
        (HiveType::Array(element), _) if element.is_primitive() => {
            text_renderer(array, ty, Style { dialect: Dialect::Hive, ..style })
        }
        _ => text_renderer(array, ty, style),
    };
    if !ty.is_primitive() || ty.is_text() && has_stand_ins(array.as_string_view()) {
        Renderer::with(array, with_stray_bytes_shown(renderer))
    } else {
        renderer
    }
}

fn with_stray_bytes_shown(renderer: Renderer) -> WriteRow {
    Box::new(move |row, out| {
        let start = out.len();
        renderer.write(row, out);
        if may_hold_stand_ins(&out[start..]) {
            let written = out.split_off(start);
            out.extend_from_slice(shown(&String::from_utf8_lossy(&written)).as_bytes());
        }
    })
}

/// Appends a whole row, as DataRow and binary COPY hold it.
#[inline]
pub fn write_tuple(encoders: &[Renderer], row: usize, out: &mut Vec<u8>) {
    out.extend_from_slice(&(encoders.len() as u16).to_be_bytes());
    for encoder in encoders {
        write_with_length(encoder, row, out);
    }
}

/// The length of NULL is -1.
#[inline]
fn write_with_length(encoder: &Renderer, row: usize, out: &mut Vec<u8>) {
    if encoder.is_null(row) {
        out.extend_from_slice(&[0xff; 4])
    } else {
        with_length(out, 0, |out| encoder.write(row, out))
    }
}

fn fixed<T: ArrowPrimitiveType, const N: usize>(
    array: &ArrayRef,
    bytes: impl Fn(T::Native) -> [u8; N] + Send + Sync + 'static,
) -> WriteRow {
    primitive::<T>(array, move |value, out| out.extend_from_slice(&bytes(value)))
}

fn text_renderer(array: &ArrayRef, ty: &HiveType, style: Style) -> Renderer {
    let Style { dialect, quoting, zone } = style;
    let is_postgres_text = match ty {
        HiveType::Boolean | HiveType::Binary => true,
        // A struct or a map reads better as JSON.
        _ if dialect == Dialect::Postgres => !has_struct_or_map(ty),
        // Nanoseconds are shown only under Hive's quoting.
        _ => quoting == Quoting::Standard && (ty.is_datetime() || ty.is_interval()),
    };
    match ty {
        _ if is_postgres_text => postgres::renderer(array, ty, zone),
        HiveType::TimestampLocalTz => {
            let write = primitive::<Decimal128Type>(array, move |instant, out| {
                render::write_timestamp(zone.wall_clock(instant), out);
                out.extend_from_slice(offset_text(zone.offset_at(instant)).as_bytes());
            });
            Renderer::with(array, write)
        }
        _ => Renderer::new(array, ty, zone),
    }
}

fn has_struct_or_map(ty: &HiveType) -> bool {
    if let HiveType::Array(element) = ty { has_struct_or_map(element) } else { !ty.is_primitive() }
}

fn from_text(array: &ArrayRef, write: fn(&str, &mut Vec<u8>)) -> WriteRow {
    let texts = array.as_string_view().clone();
    Box::new(move |row, out| write(texts.value(row), out))
}

/// `None` where the binary form is the text.
fn binary_writer(array: &ArrayRef, ty: &HiveType, as_type: Base) -> Option<WriteRow> {
    let interval = |micros: i64, days: i32, months: i32, out: &mut Vec<u8>| {
        out.extend(micros.to_be_bytes().into_iter().chain(days.to_be_bytes()).chain(months.to_be_bytes()));
    };
    Some(match (ty, as_type) {
        (_, Base::Text) => return None,
        (HiveType::Boolean, _) => {
            let values = array.as_boolean().clone();
            Box::new(move |row, out| out.push(values.value(row).into()))
        }
        // What does not convert gives too few bytes, which the client refuses.
        (HiveType::Checked(TextKind::Uuid), _) => {
            from_text(array, |uuid, out| out.extend(hex::decode(uuid.replace('-', "")).into_iter().flatten()))
        }
        (HiveType::Checked(TextKind::Time), _) => {
            from_text(array, |time, out| out.extend(time_of_day(time).into_iter().flat_map(i64::to_be_bytes)))
        }
        (HiveType::Checked(TextKind::Jsonb), _) => {
            from_text(array, |json, out| out.extend([JSONB_VERSION].into_iter().chain(shown(json).bytes())))
        }
        (HiveType::Interval, _) => primitive::<Decimal128Type>(array, move |packed, out| {
            if let Ok(it) = Interval::unpack(packed) {
                interval(it.micros(), it.days(), it.months(), out);
            }
        }),
        (HiveType::TinyInt, _) => fixed::<Int8Type, _>(array, |value| i16::from(value).to_be_bytes()),
        (HiveType::SmallInt, _) => fixed::<Int16Type, _>(array, i16::to_be_bytes),
        (HiveType::Int, _) => fixed::<Int32Type, _>(array, i32::to_be_bytes),
        (HiveType::BigInt, _) => fixed::<Int64Type, _>(array, i64::to_be_bytes),
        (HiveType::Oid, _) => fixed::<Int64Type, _>(array, |oid| (oid as u32).to_be_bytes()),
        (HiveType::Reference(_), _) => return binary_writer(&reference::oids(array), &HiveType::Oid, as_type),
        (HiveType::Checked(TextKind::Vector(_)), _) => vector_writer(array, PgType::from(as_type).element()),
        (HiveType::Float, _) => fixed::<Float32Type, _>(array, f32::to_be_bytes),
        (HiveType::Double, _) => fixed::<Float64Type, _>(array, f64::to_be_bytes),
        (&HiveType::Decimal { scale, .. }, _) => {
            primitive::<Decimal128Type>(array, move |value, out| numeric::write(value, scale, out))
        }
        (HiveType::Date, _) => fixed::<Date32Type, _>(array, |days| days.saturating_sub(EPOCH_DAYS).to_be_bytes()),
        (HiveType::Timestamp | HiveType::TimestampLocalTz, _) => fixed::<Decimal128Type, _>(array, |nanos| {
            (nanos.saturating_sub(EPOCH_NANOS).div_euclid(1000) as i64).to_be_bytes()
        }),
        (HiveType::IntervalYearMonth, _) => {
            primitive::<Int32Type>(array, move |months, out| interval(0, 0, months, out))
        }
        (HiveType::IntervalDayTime, _) => primitive::<Decimal128Type>(array, move |nanos, out| {
            interval((nanos % DAY / 1000) as i64, (nanos / DAY) as i32, 0, out)
        }),
        (HiveType::Binary, _) => {
            let values = array.as_binary::<i32>().clone();
            Box::new(move |row, out| out.extend_from_slice(values.value(row)))
        }
        _ => return None,
    })
}

/// One of PostgreSQL's own arrays.
fn array_writer(array: &ArrayRef, element: &HiveType, as_type: Base, format: Format, style: Style) -> WriteRow {
    let lists = array.as_list::<i32>().clone();
    let elements = encoder(lists.values(), element, as_type.into(), format, style);
    Box::new(move |row, out| {
        let positions = lists.value_offsets()[row] as usize..lists.value_offsets()[row + 1] as usize;
        if format == Format::Text {
            return out
                .extend_from_slice(array_text::write(positions.map(|position| elements.text(position))).as_bytes());
        }
        let has_nulls = positions.clone().any(|position| elements.is_null(position));
        let header =
            [u32::from(!positions.is_empty()), has_nulls.into(), as_type.facts().oid, positions.len() as u32, 1];
        out.extend(header[..if positions.is_empty() { 3 } else { 5 }].iter().flat_map(|word| word.to_be_bytes()));
        for position in positions {
            write_with_length(&elements, position, out);
        }
    })
}

/// In binary, a vector is an array whose first subscript is 0.
fn vector_writer(array: &ArrayRef, element: PgType) -> WriteRow {
    let (vectors, length) = (array.as_string_view().clone(), element.length() as usize);
    Box::new(move |row, out| {
        let numbers: Vec<i64> = vectors.value(row).split(' ').filter_map(|number| number.parse().ok()).collect();
        out.extend([1, 0, element.oid(), numbers.len() as u32, 0].iter().flat_map(|word| word.to_be_bytes()));
        for number in numbers {
            with_length(out, 0, |out| out.extend_from_slice(&number.to_be_bytes()[size_of::<i64>() - length..]));
        }
    })
}

/// One of PostgreSQL's records, in binary: each field comes after the oid of its type.
fn record_writer(array: &ArrayRef, fields: &[StructField], style: Style) -> WriteRow {
    let member = |(values, field): (&ArrayRef, &StructField)| {
        let ty = PgType::of_parameter(&field.ty);
        (ty.oid(), encoder(values, &field.ty, ty, Format::Binary, style))
    };
    let members: Vec<_> = array.as_struct().columns().iter().zip(fields).map(member).collect();
    Box::new(move |row, out| {
        out.extend((members.len() as u32).to_be_bytes());
        for (oid, values) in &members {
            out.extend(oid.to_be_bytes());
            write_with_length(values, row, out);
        }
    })
}
