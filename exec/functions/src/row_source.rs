//! Where a table function's rows come from: an array, or a series that is made as it is read.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Decimal128Array, Int32Array, Int64Array};
use arrow::datatypes::{DataType, Decimal128Type, Int32Type, Int64Type};
use datafusion_expr::Expr;
use serde::{Deserialize, Serialize};
use skep_common::{Error, HiveType, Result, SqlState, StructField};
use skep_values::TimeZone;
use skep_values::postgres::Interval;

use crate::Typed;

/// `E` is an expression in one of its forms.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RowSource<E> {
    /// An array of structs, or for a series a struct of its start, its stop and its step.
    pub value: E,
    pub series: Option<Stepping>,
}

/// How a series gets from one value to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stepping {
    Number,
    WallClock,
    Instant,
}

impl<E> RowSource<E> {
    pub fn with_value<F>(&self, value: F) -> RowSource<F> {
        RowSource { value, series: self.series }
    }
}

impl RowSource<Expr> {
    /// The rows of a table function's result, and their columns. A series has one, named as its start.
    pub fn of(result: Typed) -> Result<(Self, Vec<StructField>)> {
        let (series, columns) = match &result.ty {
            HiveType::Array(row) if let HiveType::Struct(columns) = &**row => (None, &columns[..]),
            HiveType::Struct(bounds) => (Some(Stepping::of(&bounds[0].ty)), &bounds[..1]),
            _ => return Err(Error::internal("a table function gave neither an array of structs nor a series")),
        };
        Ok((Self { value: result.expr, series }, columns.to_vec()))
    }

    /// About how many rows a series with constant bounds has.
    pub fn length(&self) -> Option<f64> {
        let (stepping, bounds) = (self.series?, self.value.as_literal()?.to_array().ok()?);
        let [start, stop, step] = bounds_at(&bounds, 0)?;
        let step = stepping.length_of(step).ok().filter(|step| *step != 0)?;
        Some(((stop as f64 - start as f64) / step as f64).max(0.0) + 1.0)
    }
}

impl Stepping {
    fn of(ty: &HiveType) -> Self {
        match ty {
            HiveType::Timestamp => Self::WallClock,
            HiveType::TimestampLocalTz => Self::Instant,
            _ => Self::Number,
        }
    }

    /// In the units of the series' values.
    fn length_of(self, step: i128) -> Result<i128> {
        Ok(if self == Self::Number { step } else { Interval::unpack(step)?.length() * 1000 })
    }
}

fn bounds_at(bounds: &ArrayRef, row: usize) -> Option<[i128; 3]> {
    let bounds = bounds.as_struct_opt().filter(|bounds| bounds.is_valid(row))?;
    let [start, stop, step] = [0, 1, 2].map(|position| {
        let column = bounds.column(position);
        column.is_valid(row).then(|| match column.data_type() {
            DataType::Int32 => column.as_primitive::<Int32Type>().value(row).into(),
            DataType::Int64 => column.as_primitive::<Int64Type>().value(row).into(),
            _ => column.as_primitive::<Decimal128Type>().value(row),
        })
    });
    Some([start?, stop?, step?])
}

/// Makes the series of a column of bounds, one row's after another.
pub struct Series {
    bounds: ArrayRef,
    stepping: Stepping,
    zone: TimeZone,
    /// What is left of the current row's series.
    rest: Option<[i128; 3]>,
    ascends: bool,
}

impl Series {
    pub fn new(bounds: ArrayRef, stepping: Stepping, zone: TimeZone) -> Self {
        Self { bounds, stepping, zone, rest: None, ascends: true }
    }

    pub fn start(&mut self, row: usize) -> Result<()> {
        self.rest = bounds_at(&self.bounds, row);
        let Some([.., step]) = self.rest else { return Ok(()) };
        let length = self.stepping.length_of(step)?;
        if length == 0 {
            return Err(Error::new(SqlState::INVALID_PARAMETER_VALUE, "step size cannot equal zero"));
        }
        self.ascends = length > 0;
        Ok(())
    }

    /// Appends the next values, until there are `most` or the series ends.
    pub fn fill(&mut self, values: &mut Vec<Option<i128>>, most: usize) -> Result<()> {
        let Some([start, stop, step]) = self.rest else { return Ok(()) };
        let mut next = Some(start);
        while let Some(value) = next.filter(|&value| if self.ascends { value <= stop } else { value >= stop })
            && values.len() < most
        {
            values.push(Some(value));
            // What is out of range lies beyond the stop.
            next = match self.stepping {
                Stepping::Number => value.checked_add(step),
                Stepping::WallClock => Interval::unpack(step)?.after(value).ok(),
                Stepping::Instant => Interval::unpack(step)?.after_instant(value, self.zone).ok(),
            };
        }
        self.rest = next.map(|next| [next, stop, step]);
        Ok(())
    }

    /// Values that [`Self::fill`] gave. They lie between their bounds, and so fit the bounds' type.
    pub fn column(&self, values: &[Option<i128>]) -> ArrayRef {
        match self.bounds.as_struct().column(0).data_type() {
            DataType::Int32 => Arc::new(values.iter().map(|value| value.map(|it| it as i32)).collect::<Int32Array>()),
            DataType::Int64 => Arc::new(values.iter().map(|value| value.map(|it| it as i64)).collect::<Int64Array>()),
            decimal => Arc::new(values.iter().collect::<Decimal128Array>().with_data_type(decimal.clone())),
        }
    }
}
