//! The kinds of parameter: which Hive types each accepts, and the Rust value that a function then sees.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, ListArray, PrimitiveArray, StringViewArray};
use arrow::datatypes::{Date32Type, Decimal128Type, Float64Type, Int64Type};
use chrono::{NaiveDate, NaiveDateTime};
use hashbrown::HashMap;
use memchr::memmem::Finder;
use skep_common::{Dialect, HiveType, Result};
use skep_runtime::Cancel;
use skep_values::nested::elements;
use skep_values::postgres::Interval;
use skep_values::{JavaRegex, calendar};

use super::call::Call;
use super::kernel::Operand;

pub trait Parameter: Send + Sync + 'static {
    type Column;
    type Value<'a>;
    const IS_STRICT: bool = true;

    /// Checks the argument's type, and casts it.
    fn bind(&mut self, call: &mut Call, position: usize) -> Result<()>;

    fn read(&self, array: &ArrayRef) -> Result<Self::Column>;

    /// A row's value, or `None` if the function's result is to be NULL.
    fn value(column: &Self::Column, row: usize) -> Option<Self::Value<'_>>;
}

macro_rules! primitive_parameters {
    ($($(#[$doc:meta])* $name:ident: $expected:literal, $accepted:expr => $ty:ident in $arrow:ty, $value:ty, $convert:expr;)*) => {$(
        $(#[$doc])*
        pub struct $name;

        impl Parameter for $name {
            type Column = PrimitiveArray<$arrow>;
            type Value<'a> = $value;

            fn bind(&mut self, call: &mut Call, position: usize) -> Result<()> {
                call.coerce(position, $expected, $accepted, &HiveType::$ty)
            }

            fn read(&self, array: &ArrayRef) -> Result<Self::Column> {
                Ok(array.as_primitive().clone())
            }

            #[inline]
            fn value(column: &Self::Column, row: usize) -> Option<$value> {
                column.is_valid(row).then(|| column.values()[row]).map($convert)
            }
        }
    )*};
}

primitive_parameters! {
    /// A count or position. It is kept within 32 bits, so that sums and products of a few cannot overflow.
    Int: "an integer", |ty| ty.is_integer() || ty.is_text()
        => BigInt in Int64Type, i64, |value| value.clamp(i32::MIN.into(), i32::MAX.into());
    BigInt: "an integer", |ty| ty.is_integer() || ty.is_text() => BigInt in Int64Type, i64, |value| value;
    Double: "a number", |ty| ty.is_numeric() || ty.is_text() => Double in Float64Type, f64, |value| value;
    Date: "a date", |ty| ty.is_datetime() || ty.is_text() => Date in Date32Type, NaiveDate, calendar::date;
    /// A date as the days since 1970.
    Days: "a date", |ty| ty.is_datetime() || ty.is_text() => Date in Date32Type, i64, i64::from;
    Timestamp: "a timestamp", |ty| ty.is_datetime() || ty.is_text()
        => Timestamp in Decimal128Type, NaiveDateTime, calendar::datetime;
    /// A timestamp as the nanoseconds since 1970.
    Nanos: "a timestamp", |ty| ty.is_datetime() || ty.is_text() => Timestamp in Decimal128Type, i128, |nanos| nanos;
}

/// The integer that holds a decimal, timestamp or day-time interval. The binder has checked the type.
pub struct Unscaled;

impl Parameter for Unscaled {
    type Column = PrimitiveArray<Decimal128Type>;
    type Value<'a> = i128;

    fn bind(&mut self, _: &mut Call, _: usize) -> Result<()> {
        Ok(())
    }

    fn read(&self, array: &ArrayRef) -> Result<Self::Column> {
        Ok(array.as_primitive().clone())
    }

    #[inline]
    fn value(column: &Self::Column, row: usize) -> Option<i128> {
        column.is_valid(row).then(|| column.values()[row])
    }
}

/// PostgreSQL's interval.
pub struct Span;

impl Parameter for Span {
    type Column = Vec<Option<Interval>>;
    type Value<'a> = Interval;

    fn bind(&mut self, call: &mut Call, position: usize) -> Result<()> {
        call.coerce(position, "an interval", |ty| ty.is_interval() || ty.is_text(), &HiveType::Interval)
    }

    fn read(&self, array: &ArrayRef) -> Result<Self::Column> {
        array.as_primitive::<Decimal128Type>().iter().map(|packed| packed.map(Interval::unpack).transpose()).collect()
    }

    #[inline]
    fn value(column: &Self::Column, row: usize) -> Option<Interval> {
        column[row]
    }
}

/// An array of strings.
pub struct Texts;

impl Parameter for Texts {
    type Column = ListArray;
    type Value<'a> = Vec<Option<&'a str>>;

    fn bind(&mut self, call: &mut Call, position: usize) -> Result<()> {
        let accepted = |ty: &HiveType| ty.is_text() || matches!(ty, HiveType::Array(_));
        call.coerce(position, "an array of strings", accepted, &HiveType::array(HiveType::String))
    }

    fn read(&self, array: &ArrayRef) -> Result<Self::Column> {
        Ok(array.as_list().clone())
    }

    fn value(column: &Self::Column, row: usize) -> Option<Vec<Option<&str>>> {
        Some(elements(column, row)?.map(|place| Text::value(column.values().as_string_view(), place)).collect())
    }
}

/// Any primitive value, as a string.
pub struct Text;

impl Parameter for Text {
    type Column = StringViewArray;
    type Value<'a> = &'a str;

    fn bind(&mut self, call: &mut Call, position: usize) -> Result<()> {
        call.coerce(position, "a string", HiveType::is_primitive, &HiveType::String)
    }

    fn read(&self, array: &ArrayRef) -> Result<Self::Column> {
        Ok(array.as_string_view().clone())
    }

    #[inline]
    fn value(column: &Self::Column, row: usize) -> Option<&str> {
        column.is_valid(row).then(|| column.value(row))
    }
}

/// A string to search for. The search for a constant is prepared once.
#[derive(Default)]
pub struct Sought(Option<Arc<Finder<'static>>>);

#[derive(Clone, Copy)]
pub struct Needle<'a> {
    pub text: &'a str,
    finder: Option<&'a Finder<'static>>,
}

impl Parameter for Sought {
    type Column = (StringViewArray, Option<Arc<Finder<'static>>>);
    type Value<'a> = Needle<'a>;

    fn bind(&mut self, call: &mut Call, position: usize) -> Result<()> {
        Parameter::bind(&mut Text, call, position)?;
        self.0 = call.args[position].constant_text().map(|text| Arc::new(Finder::new(text).into_owned()));
        Ok(())
    }

    fn read(&self, array: &ArrayRef) -> Result<Self::Column> {
        Ok((array.as_string_view().clone(), self.0.clone()))
    }

    #[inline]
    fn value((texts, finder): &Self::Column, row: usize) -> Option<Needle<'_>> {
        Some(Needle { text: Text::value(texts, row)?, finder: finder.as_deref() })
    }
}

impl Needle<'_> {
    /// The byte at which it first occurs.
    #[inline]
    pub fn first_in(self, text: &str) -> Option<usize> {
        match self.finder {
            Some(finder) => finder.find(text.as_bytes()),
            None => text.find(self.text),
        }
    }

    /// The bytes at which it occurs. It must not be empty.
    #[inline]
    pub fn each_in(self, text: &str) -> impl Iterator<Item = usize> {
        let mut from = 0;
        std::iter::from_fn(move || {
            let start = from + self.first_in(&text[from..])?;
            from = start + self.text.len();
            Some(start)
        })
    }
}

/// A binary value, or the bytes of a string.
pub struct Bytes;

impl Parameter for Bytes {
    type Column = BinaryArray;
    type Value<'a> = &'a [u8];

    fn bind(&mut self, call: &mut Call, position: usize) -> Result<()> {
        call.coerce(position, "a string or binary", |ty| ty.is_text() || *ty == HiveType::Binary, &HiveType::Binary)
    }

    fn read(&self, array: &ArrayRef) -> Result<Self::Column> {
        Ok(array.as_binary().clone())
    }

    #[inline]
    fn value(column: &Self::Column, row: usize) -> Option<&[u8]> {
        column.is_valid(row).then(|| column.value(row))
    }
}

/// A parameter whose NULL reaches the function as `None`.
pub struct Nullable<P>(pub P);

impl<P: Parameter> Parameter for Nullable<P> {
    type Column = P::Column;
    type Value<'a> = Option<P::Value<'a>>;
    const IS_STRICT: bool = false;

    fn bind(&mut self, call: &mut Call, position: usize) -> Result<()> {
        self.0.bind(call, position)
    }

    fn read(&self, array: &ArrayRef) -> Result<Self::Column> {
        self.0.read(array)
    }

    #[inline]
    fn value(column: &Self::Column, row: usize) -> Option<Self::Value<'_>> {
        Some(P::value(column, row))
    }
}

/// Text in a small language, such as a regular expression. A constant is compiled once, before the statement runs.
pub struct Compiled<T> {
    compile: Box<Compile<T>>,
    constant: Option<Arc<T>>,
    cancel: Cancel,
}

type Compile<T> = dyn Fn(&str, &Cancel) -> Result<T> + Send + Sync;

impl<T> Compiled<T> {
    pub fn by(compile: impl Fn(&str) -> Result<T> + Send + Sync + 'static) -> Self {
        Self { compile: Box::new(move |text, _| compile(text)), constant: None, cancel: Cancel::default() }
    }
}

impl Compiled<JavaRegex> {
    pub fn regex(dialect: Dialect) -> Self {
        let compile = move |pattern: &str, cancel: &Cancel| JavaRegex::new(pattern, dialect, cancel);
        Self { compile: Box::new(compile), constant: None, cancel: Cancel::default() }
    }
}

impl<T: Send + Sync + 'static> Parameter for Compiled<T> {
    type Column = Vec<Option<Arc<T>>>;
    type Value<'a> = &'a T;

    fn bind(&mut self, call: &mut Call, position: usize) -> Result<()> {
        Parameter::bind(&mut Text, call, position)?;
        self.cancel = call.context.cancel.clone();
        let constant = call.args[position].constant_text().map(|text| (self.compile)(text, &self.cancel));
        self.constant = constant.transpose()?.map(Arc::new);
        Ok(())
    }

    fn read(&self, array: &ArrayRef) -> Result<Self::Column> {
        if self.constant.is_some() {
            return Ok(vec![self.constant.clone(); array.len()]);
        }
        let mut seen: HashMap<&str, Arc<T>> = HashMap::new();
        let mut compile = |text| match seen.entry(text) {
            hashbrown::hash_map::Entry::Occupied(entry) => Ok(Arc::clone(entry.get())),
            hashbrown::hash_map::Entry::Vacant(entry) => {
                Ok(Arc::clone(entry.insert(Arc::new((self.compile)(text, &self.cancel)?))))
            }
        };
        array.as_string_view().iter().map(|text| text.map(&mut compile).transpose()).collect()
    }

    #[inline]
    fn value(column: &Self::Column, row: usize) -> Option<&T> {
        column[row].as_deref()
    }
}

/// All of a function's parameters: one, or a tuple.
pub trait Parameters: Send + Sync + 'static {
    type Columns;
    type Values<'a>;
    const IS_STRICT: bool;

    /// They are the call's arguments from `first` on.
    fn bind(&mut self, call: &mut Call, first: usize) -> Result<()>;

    fn read(&self, operands: &[Operand]) -> Result<Self::Columns>;

    fn values<'a>(columns: &'a Self::Columns, operands: &[Operand], row: usize) -> Option<Self::Values<'a>>;
}

impl<P: Parameter> Parameters for P {
    type Columns = P::Column;
    type Values<'a> = P::Value<'a>;
    const IS_STRICT: bool = P::IS_STRICT;

    fn bind(&mut self, call: &mut Call, first: usize) -> Result<()> {
        call.args.truncate(first + 1);
        Parameter::bind(self, call, first)
    }

    fn read(&self, operands: &[Operand]) -> Result<Self::Columns> {
        Parameter::read(self, operands[0].array())
    }

    #[inline]
    fn values<'a>(column: &'a Self::Columns, operands: &[Operand], row: usize) -> Option<Self::Values<'a>> {
        P::value(column, operands[0].position(row))
    }
}

macro_rules! tuple_parameters {
    ($(($($name:ident $position:tt),*))*) => {$(
        impl<$($name: Parameter),*> Parameters for ($($name,)*) {
            type Columns = ($($name::Column,)*);
            type Values<'a> = ($($name::Value<'a>,)*);
            const IS_STRICT: bool = $(<$name as Parameter>::IS_STRICT)&&*;

            fn bind(&mut self, call: &mut Call, first: usize) -> Result<()> {
                call.args.truncate(first + [$($position),*].len());
                $(Parameter::bind(&mut self.$position, call, first + $position)?;)*
                Ok(())
            }

            fn read(&self, operands: &[Operand]) -> Result<Self::Columns> {
                Ok(($(Parameter::read(&self.$position, operands[$position].array())?,)*))
            }

            #[inline]
            fn values<'a>(columns: &'a Self::Columns, operands: &[Operand], row: usize) -> Option<Self::Values<'a>> {
                Some(($($name::value(&columns.$position, operands[$position].position(row))?,)*))
            }
        }
    )*};
}

tuple_parameters! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
}
