//! One value of a catalog query.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::time::{SystemTime, UNIX_EPOCH};

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::Decimal128Type;
use itertools::Itertools;
use skep_common::{Error, HiveType, Result};
use skep_functions::{FunctionContext, Typed};
use skep_values::render;
use skep_values::{TimeZone, parse};

use crate::types::PgType;
use skep_values::postgres::{self, Interval, array_text};

#[derive(Clone, Debug)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Rc<str>),
    /// An oid that prints as its object's name, such as a `regclass`.
    Named(Rc<(i64, String)>),
    /// A date or timestamp, in nanoseconds.
    Time(i128),
    Interval(Interval),
    /// Also a record's fields.
    Array(Rc<[Value]>),
    /// An `int2vector`: it counts from 0, and prints with spaces.
    Vector(Rc<[Value]>),
}

impl Value {
    pub fn named(oid: i64, name: impl Into<String>) -> Self {
        Self::Named(Rc::new((oid, name.into())))
    }

    pub fn vector(elements: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::Vector(elements.into_iter().map(Into::into).collect())
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn truth(&self) -> Option<bool> {
        if let Self::Bool(truth) = self { Some(*truth) } else { None }
    }

    pub fn integer(&self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(*number),
            Self::Named(named) => Some(named.0),
            _ => None,
        }
    }

    pub fn float(&self) -> Option<f64> {
        if let Self::Float(number) = self { Some(*number) } else { self.integer().map(|number| number as f64) }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn elements(&self) -> Option<&[Value]> {
        if let Self::Array(elements) | Self::Vector(elements) = self { Some(elements) } else { None }
    }

    /// The subscript of an array's first element.
    pub fn lower_bound(&self) -> i64 {
        i64::from(!matches!(self, Self::Vector(_)))
    }

    /// What a cast to text gives.
    pub fn text(&self) -> Option<Rc<str>> {
        let written = |write: fn(i128, &mut Vec<u8>), nanos: &i128| {
            let mut bytes = Vec::new();
            write(*nanos, &mut bytes);
            String::from_utf8_lossy(&bytes).into_owned()
        };
        let text = match self {
            Self::Null => return None,
            Self::Text(text) => return Some(Rc::clone(text)),
            Self::Bool(truth) => truth.to_string(),
            Self::Int(number) => number.to_string(),
            Self::Float(number) => number.to_string(),
            Self::Named(named) => named.1.clone(),
            Self::Time(nanos) => written(render::write_timestamp, nanos) + "+00",
            Self::Interval(interval) => interval.to_string(),
            Self::Array(elements) => array_text::write(elements.iter().map(Self::member_text)),
            Self::Vector(elements) => elements.iter().filter_map(Self::text).join(" "),
        };
        Some(text.into())
    }

    fn member_text(&self) -> Option<String> {
        self.truth().map(|truth| if truth { "t" } else { "f" }.to_owned()).or_else(|| Some(self.text()?.to_string()))
    }

    /// The text of an array whose elements are the fields of a record.
    pub fn record_text(&self) -> Option<Rc<str>> {
        let field = |field: &Self| match field.member_text() {
            Some(text) if text.is_empty() || text.contains(|it: char| it.is_whitespace() || "(),\"\\".contains(it)) => {
                format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\"\""))
            }
            text => text.unwrap_or_default(),
        };
        Some(format!("({})", self.elements()?.iter().map(field).join(",")).into())
    }

    /// The value of one of Hive's literals.
    pub fn of(literal: &Typed) -> Result<Self> {
        let array =
            literal.constant().ok_or_else(|| Error::unsupported("that function in a catalog query"))?.to_array()?;
        Ok(Self::of_row(&array, 0, &literal.ty))
    }

    fn of_row(array: &ArrayRef, row: usize, ty: &HiveType) -> Self {
        let Some(text) = postgres::renderer(array, ty, TimeZone::UTC).text(row) else { return Self::Null };
        match ty {
            HiveType::Array(element) => {
                let elements = array.as_list::<i32>().value(row);
                (0..elements.len()).map(|position| Self::of_row(&elements, position, element)).collect()
            }
            HiveType::Struct(fields) => {
                let members = array.as_struct().columns().iter().zip(fields.iter());
                members.map(|(values, field)| Self::of_row(values, row, &field.ty)).collect()
            }
            HiveType::Boolean => Self::Bool(array.as_boolean().value(row)),
            HiveType::Interval => {
                Interval::unpack(array.as_primitive::<Decimal128Type>().value(row)).map_or(Self::Null, Self::Interval)
            }
            _ if ty.is_integer() => parse::integer::<i64>(text.as_bytes()).into(),
            _ if ty.is_numeric() => parse::double(text.as_bytes()).map_or(Self::Null, Self::Float),
            HiveType::Date => parse::timestamp(text.as_bytes()).map_or(Self::Null, Self::Time),
            _ if ty.is_datetime() => Self::Time(array.as_primitive::<Decimal128Type>().value(row)),
            _ => text.into(),
        }
    }

    /// The value as one of Hive's literals.
    pub fn to_literal(&self, ty: PgType, context: &FunctionContext) -> Result<Typed> {
        match (self.elements().filter(|_| ty.is_array), self.text()) {
            (Some([]), _) => skep_functions::postgres::cast("{}".into(), &ty.hive_type(), context),
            (Some(elements), _) => {
                let elements = elements.iter().map(|element| element.to_literal(ty.base.into(), context));
                skep_functions::call("array", elements.try_collect()?, context)
            }
            (_, Some(text)) => skep_functions::postgres::cast((*text).into(), &ty.hive_type(), context),
            (_, None) => Ok(Typed::null(ty.hive_type())),
        }
    }

    /// Kinds that do not compare are ordered by this. NULL comes last.
    fn rank(&self) -> u8 {
        match self {
            Self::Bool(_) => 0,
            Self::Int(_) | Self::Float(_) | Self::Named(_) => 1,
            Self::Text(_) => 2,
            Self::Time(_) | Self::Interval(_) => 3,
            Self::Array(_) | Self::Vector(_) => 4,
            Self::Null => 5,
        }
    }
}

impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            _ if self.rank() != other.rank() => self.rank().cmp(&other.rank()),
            (Self::Text(left), Self::Text(right)) => left.cmp(right),
            (Self::Time(left), Self::Time(right)) => left.cmp(right),
            (Self::Interval(left), Self::Interval(right)) => left.length().cmp(&right.length()),
            (Self::Float(_), _) | (_, Self::Float(_)) => {
                self.float().unwrap_or_default().total_cmp(&other.float().unwrap_or_default())
            }
            _ => {
                (self.truth(), self.integer(), self.elements()).cmp(&(other.truth(), other.integer(), other.elements()))
            }
        }
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Text(text) => text.hash(state),
            Self::Time(nanos) => nanos.hash(state),
            Self::Interval(interval) => interval.length().hash(state),
            Self::Array(elements) | Self::Vector(elements) => elements.hash(state),
            _ => self.float().map(f64::to_bits).or(self.truth().map(u64::from)).hash(state),
        }
    }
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
    Rc<str> => Self::Text;
    &str => |text: &str| Self::Text(text.into());
    &String => |text: &String| Self::Text(text.as_str().into());
    String => |text: String| Self::Text(text.into());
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
