//! One value of the system catalog, on its way to or from a column.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Decimal128Array, Float64Array, Int64Array, StringViewArray, new_null_array,
};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type};
use itertools::Itertools;
use skep_common::{Error, HiveType, Result};
use skep_values::nested::{elements, list_of, struct_of};
use skep_values::postgres::{Interval, reference};

#[derive(Clone, Debug)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    /// In nanoseconds since the epoch.
    Time(i128),
    Interval(Interval),
    /// Also a record's fields.
    Array(Vec<Value>),
}

impl Value {
    /// A `regclass` or one of its kin.
    pub fn reference(oid: i64, name: &str) -> Self {
        Self::Text(reference::pack(oid as u32, name))
    }

    /// An `int2vector` or an `oidvector`.
    pub fn vector(elements: impl IntoIterator<Item = usize>) -> Self {
        Self::Text(elements.into_iter().join(" "))
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn truth(&self) -> Option<bool> {
        if let Self::Bool(truth) = self { Some(*truth) } else { None }
    }

    pub fn integer(&self) -> Option<i64> {
        if let Self::Int(number) = self { Some(*number) } else { None }
    }

    fn float(&self) -> Option<f64> {
        if let Self::Float(number) = self { Some(*number) } else { self.integer().map(|number| number as f64) }
    }

    fn packed(&self) -> Option<i128> {
        match self {
            Self::Time(nanos) => Some(*nanos),
            Self::Interval(interval) => Some(interval.pack()),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn elements(&self) -> Option<&[Value]> {
        if let Self::Array(elements) = self { Some(elements) } else { None }
    }
}

pub fn column_of(values: Vec<Value>, ty: &HiveType) -> Result<ArrayRef> {
    let each = values.iter();
    Ok(match ty {
        HiveType::Boolean => Arc::new(each.map(Value::truth).collect::<BooleanArray>()),
        HiveType::TimestampLocalTz | HiveType::Interval => {
            Arc::new(each.map(Value::packed).collect::<Decimal128Array>().with_data_type(ty.to_arrow()))
        }
        HiveType::Array(element) => {
            let lengths = each.clone().map(|value| value.elements().map(<[_]>::len));
            list_of(lengths, column_of(each.filter_map(Value::elements).flatten().cloned().collect(), element)?)?
        }
        HiveType::Struct(fields) => {
            let cells =
                |position| each.clone().map(move |row| row.elements().and_then(|cells| cells.get(position)).cloned());
            let columns = (0usize..)
                .zip(fields.iter())
                .map(|(position, field)| column_of(cells(position).map_into().collect(), &field.ty));
            struct_of(ty, columns.try_collect()?, None, values.len())?
        }
        _ if ty.is_floating() => cast(&each.map(Value::float).collect::<Float64Array>(), &ty.to_arrow())?,
        _ if ty.to_arrow().is_integer() => cast(&each.map(Value::integer).collect::<Int64Array>(), &ty.to_arrow())?,
        _ if ty.to_arrow() == DataType::Utf8View => Arc::new(each.map(Value::as_str).collect::<StringViewArray>()),
        // No column of any other type ever has a value.
        _ => new_null_array(&ty.to_arrow(), values.len()),
    })
}

pub fn values_of(column: &ArrayRef, ty: &HiveType) -> Result<Vec<Value>> {
    Ok(match ty {
        HiveType::Void => vec![Value::Null; column.len()],
        HiveType::Boolean => column.as_boolean().iter().map_into().collect(),
        HiveType::Array(element) => {
            let all = values_of(column.as_list::<i32>().values(), element)?;
            let list = |row| elements(column.as_list(), row).map(|places| Value::Array(all[places].to_vec()));
            (0..column.len()).map(list).map_into().collect()
        }
        HiveType::Struct(fields) => {
            let members = column.as_struct().columns().iter().zip(fields.iter());
            let members: Vec<_> = members.map(|(member, field)| values_of(member, &field.ty)).try_collect()?;
            let record =
                |row| column.is_valid(row).then(|| members.iter().map(|cells| cells[row].clone()).collect::<Value>());
            (0..column.len()).map(record).map_into().collect()
        }
        _ if ty.is_integer() || *ty == HiveType::Oid => {
            cast(column, &DataType::Int64)?.as_primitive::<Int64Type>().iter().map_into().collect()
        }
        _ if ty.to_arrow() == DataType::Utf8View => column.as_string_view().iter().map_into().collect(),
        _ => return Err(Error::unsupported(format!("passing a {ty} to a function of the system catalog"))),
    })
}

macro_rules! conversions {
    ($($source:ty => $convert:expr;)*) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Self {
                $convert(source)
            }
        }
    )*};
}

conversions! {
    bool => Self::Bool;
    i64 => Self::Int;
    i32 => |number: i32| Self::Int(number.into());
    i16 => |number: i16| Self::Int(number.into());
    u32 => |number: u32| Self::Int(number.into());
    usize => |number| Self::Int(number as i64);
    &str => |text: &str| Self::Text(text.into());
    &String => |text: &String| Self::Text(text.clone());
    String => Self::Text;
    SystemTime => |time: SystemTime| Self::Time(time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i128 * 1_000_000);
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, T::into)
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        Self::Array(elements.into_iter().map(T::into).collect())
    }
}
