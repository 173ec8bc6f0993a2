//! The Rust types that a function may return, and the columns that they become.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, BooleanArray};
use arrow::datatypes::{Date32Type, Decimal128Type, Float32Type, Float64Type, Int16Type, Int32Type, Int64Type};
use chrono::{NaiveDate, NaiveDateTime};
use skep_common::{Error, HiveType, Result, SqlState};
use skep_values::nested::list_of;
use skep_values::postgres::Interval;
use skep_values::{TextBuilder, calendar, one_nan, primitives};

pub trait ReturnType: Sized {
    /// The Hive type, unless the call names another that is held the same way.
    fn ty() -> HiveType;

    fn collect(values: impl Iterator<Item = Option<Self>>, ty: &HiveType) -> Result<ArrayRef>;

    /// Its size, if that varies.
    fn bytes(&self) -> usize {
        0
    }
}

/// A date as the days since 1970.
pub struct DayCount(pub i32);

macro_rules! primitive_outputs {
    ($($native:ty => $ty:ident in $arrow:ty, $convert:expr;)*) => {$(
        impl ReturnType for $native {
            fn ty() -> HiveType {
                HiveType::$ty
            }

            fn collect(values: impl Iterator<Item = Option<Self>>, ty: &HiveType) -> Result<ArrayRef> {
                let values = primitives::<$arrow>(values.map(|value| value.and_then($convert)));
                Ok(Arc::new(values.with_data_type(ty.to_arrow())))
            }
        }
    )*};
}

primitive_outputs! {
    i16 => SmallInt in Int16Type, Some;
    i32 => Int in Int32Type, Some;
    i64 => BigInt in Int64Type, Some;
    i128 => Timestamp in Decimal128Type, Some;
    f32 => Float in Float32Type, |value| Some(one_nan(value));
    f64 => Double in Float64Type, |value| Some(one_nan(value));
    NaiveDate => Date in Date32Type, |date| calendar::checked_days(calendar::days(date).into());
    Interval => Interval in Decimal128Type, |interval: Interval| Some(interval.pack());
    DayCount => Date in Date32Type, |days| Some(days.0);
    NaiveDateTime => Timestamp in Decimal128Type, |datetime| calendar::checked_nanos(calendar::nanos(datetime));
}

macro_rules! collected_outputs {
    ($($native:ty => $ty:ident in $array:ty, $bytes:expr;)*) => {$(
        impl ReturnType for $native {
            fn ty() -> HiveType {
                HiveType::$ty
            }

            fn collect(values: impl Iterator<Item = Option<Self>>, _: &HiveType) -> Result<ArrayRef> {
                Ok(Arc::new(<$array>::from_iter(values.collect::<Vec<_>>())))
            }

            fn bytes(&self) -> usize {
                $bytes(self)
            }
        }
    )*};
}

collected_outputs! {
    bool => Boolean in BooleanArray, |_| 0;
    Vec<u8> => Binary in BinaryArray, Vec::len;
}

impl ReturnType for String {
    fn ty() -> HiveType {
        HiveType::String
    }

    fn collect(values: impl Iterator<Item = Option<Self>>, _: &HiveType) -> Result<ArrayRef> {
        let mut texts = TextBuilder::with_capacity(values.size_hint().0);
        for value in values {
            texts.push_option(value.as_deref());
        }
        Ok(Arc::new(texts.finish()))
    }

    fn bytes(&self) -> usize {
        self.len()
    }
}

/// An array.
impl<T: ReturnType> ReturnType for Vec<T> {
    fn ty() -> HiveType {
        HiveType::array(T::ty())
    }

    fn collect(lists: impl Iterator<Item = Option<Self>>, _: &HiveType) -> Result<ArrayRef> {
        let lists: Vec<_> = lists.collect();
        let lengths: Vec<_> = lists.iter().map(|list| list.as_ref().map(Vec::len)).collect();
        list_of(lengths, T::collect(lists.into_iter().flatten().flatten().map(Some), &T::ty())?)
    }

    fn bytes(&self) -> usize {
        self.iter().map(|element| size_of::<T>() + element.bytes()).sum()
    }
}

/// An array that may hold NULLs.
impl ReturnType for Vec<Option<String>> {
    fn ty() -> HiveType {
        HiveType::array(HiveType::String)
    }

    fn collect(lists: impl Iterator<Item = Option<Self>>, _: &HiveType) -> Result<ArrayRef> {
        let lists: Vec<_> = lists.collect();
        let lengths: Vec<_> = lists.iter().map(|list| list.as_ref().map(Vec::len)).collect();
        list_of(lengths, <String as ReturnType>::collect(lists.into_iter().flatten().flatten(), &HiveType::String)?)
    }

    fn bytes(&self) -> usize {
        self.iter().map(|element| size_of::<String>() + element.as_ref().map_or(0, String::len)).sum()
    }
}

/// A [`ReturnType`], perhaps inside an `Option` for NULL and a `Result` for failure.
pub trait Returned {
    type Value: ReturnType;

    fn into_result(self) -> Result<Option<Self::Value>>;
}

impl<T: ReturnType> Returned for T {
    type Value = T;

    fn into_result(self) -> Result<Option<T>> {
        Ok(Some(self))
    }
}

impl<T: ReturnType> Returned for Option<T> {
    type Value = T;

    fn into_result(self) -> Result<Option<T>> {
        Ok(self)
    }
}

impl<T: Returned> Returned for Result<T> {
    type Value = T::Value;

    fn into_result(self) -> Result<Option<T::Value>> {
        self?.into_result()
    }
}

/// Counts what one call makes of one batch. No memory pool sees that, so it has a limit of its own.
#[derive(Default)]
pub struct Budget {
    spent: usize,
}

impl Budget {
    const MOST_BYTES: usize = 1 << 30;
    const ALWAYS_GRANTED: usize = 4 << 20;

    /// Less in a process with little memory, since a call holds its results twice and nothing can stop it halfway.
    #[inline]
    fn limit() -> usize {
        Self::MOST_BYTES.min((skep_runtime::memory_limit() / 4) as usize)
    }

    #[inline]
    pub fn spend(&mut self, bytes: usize) -> Result<()> {
        self.spent = self.spent.saturating_add(bytes);
        if self.spent > Self::ALWAYS_GRANTED && self.spent > Self::limit() { Err(self.refusal()) } else { Ok(()) }
    }

    #[cold]
    fn refusal(&self) -> Error {
        if self.spent > Self::MOST_BYTES {
            return Error::new(
                SqlState::PROGRAM_LIMIT_EXCEEDED,
                "a function's results for one batch of rows pass 1 GiB",
            );
        }
        let megabytes = Self::limit() >> 20;
        Error::new(
            SqlState::OUT_OF_MEMORY,
            format!("out of memory: a function's results for one batch of rows pass {megabytes} MB"),
        )
        .with_hint("Work on smaller values, or raise the server's --memory-limit.")
    }
}
