//! `sum` and `avg`.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Decimal128Array, Float64Array, Int64Array};
use arrow::datatypes::{Decimal128Type, Float64Type, Int32Type, Int64Type};
use skep_common::{Dialect, HiveType, Result};
use skep_values::decimal::{divide_shifted, within};
use skep_values::postgres::{Interval, out_of_range};
use skep_values::{decimals, one_nan, primitives};

use super::basic::Reduce;
use super::fold::{Fold, Rows, fold_call};
use crate::binding::Call;
use crate::coercion::decimal_shape;
use crate::{Binder, FunctionContext, POSTGRES_PREFIX, Typed};

pub fn sum(mut call: Call) -> Result<Typed> {
    match *call.ty(0) {
        HiveType::Decimal { precision, scale } => {
            let precision = (precision + 10).min(HiveType::MAX_PRECISION);
            fold_call(call, HiveType::decimal(precision, scale), ExactSum(Finish::Sum { precision, scale }))
        }
        ref ty if ty.is_integer() => {
            call.cast(0, &HiveType::BigInt)?;
            Reduce::<Int64Type, _>::call(call, i64::wrapping_add)
        }
        _ => {
            let written = call.args[0].clone();
            as_double(&mut call, 0)?;
            // As in Hive, text that is no number adds nothing, but the sum is then no longer NULL.
            if written.ty.is_text() {
                let or_zero = crate::call("coalesce", vec![call.args.remove(0), 0.0.into()], call.context)?;
                let is_present = crate::call("isnotnull", vec![written], call.context)?;
                call.args.push(crate::call("when", vec![is_present, or_zero], call.context)?);
            }
            Reduce::<Float64Type, _>::call(call, |sum, value| sum + value)
        }
    }
}

pub fn average(mut call: Call) -> Result<Typed> {
    match *call.ty(0) {
        HiveType::Decimal { precision, scale } => {
            let shift = (HiveType::MAX_PRECISION - precision).min(4);
            let precision = precision + shift;
            let scale = scale + shift;
            fold_call(call, HiveType::decimal(precision, scale), ExactSum(Finish::Average { precision, scale, shift }))
        }
        ref ty if ty.is_integer() => {
            if *ty != HiveType::BigInt {
                call.cast(0, &HiveType::Int)?;
            }
            fold_call(call, HiveType::Double, ExactSum(Finish::IntegerAverage))
        }
        _ => {
            as_double(&mut call, 0)?;
            fold_call(call, HiveType::Double, FloatAverage)
        }
    }
}

/// PostgreSQL's sum of bigints, numerics or intervals, as `ty`.
pub fn exact_sum(call: Call, ty: HiveType) -> Result<Typed> {
    fold_call(call, ty.clone(), ExactSum(Finish::Checked { ty, shift: None }))
}

/// PostgreSQL's mean of integers, or of numerics with `scale` decimals.
pub fn exact_average(call: Call, scale: u8, new_scale: u8) -> Result<Typed> {
    let ty = HiveType::decimal(HiveType::MAX_PRECISION, new_scale);
    fold_call(call, ty.clone(), ExactSum(Finish::Checked { ty, shift: Some(new_scale - scale) }))
}

/// The name of [`average_of_sums`] in a plan. No statement can call it.
pub const AVERAGE_OF_SUMS: &str = "avg_of_sums";

/// What a dialect's `avg` of type `ty` gives for the rows that were summed and counted in parts.
pub fn average_of_sums(dialect: Dialect, parts: Vec<Typed>, ty: HiveType, context: &FunctionContext) -> Result<Typed> {
    let prefix = if dialect == Dialect::Postgres { POSTGRES_PREFIX } else { "" };
    let call = Call::new(Binder::Registry(format!("{prefix}{AVERAGE_OF_SUMS}")), AVERAGE_OF_SUMS, parts, context);
    let finish = match (call.ty(0), &ty) {
        (HiveType::Double, _) => return fold_call(call, ty, FloatAverage),
        (sum, &HiveType::Decimal { precision, scale }) => {
            let shift = scale.saturating_sub(decimal_shape(sum).map_or(0, |(_, scale)| scale));
            match dialect {
                Dialect::Hive => Finish::Average { precision, scale, shift },
                Dialect::Postgres => Finish::Checked { ty: ty.clone(), shift: Some(shift) },
            }
        }
        _ => Finish::IntegerAverage,
    };
    fold_call(call, ty, ExactSum(finish))
}

/// Aggregates read strings as numbers, and timestamps as seconds.
pub fn as_double(call: &mut Call, position: usize) -> Result<()> {
    if *call.ty(position) == HiveType::Timestamp {
        call.args[position].ty = HiveType::decimal(38, 9);
    }
    call.coerce(position, "a number", |ty| ty.is_numeric() || ty.is_text(), &HiveType::Double)
}

/// Packed to 24 bytes, since a hash table may hold millions.
#[derive(Clone, Copy, Default)]
#[repr(C, packed(8))]
pub struct Total {
    sum: i128,
    /// Negative once the sum has overflowed.
    count: i64,
}

impl Total {
    const OVERFLOWED: i64 = i64::MIN / 2;

    #[inline]
    fn add(&mut self, value: i128, count: i64) {
        match self.sum.checked_add(value) {
            Some(sum) => *self = Self { sum, count: self.count + count },
            None => self.count = Self::OVERFLOWED,
        }
    }

    fn sum(&self) -> Option<i128> {
        (self.count > 0).then_some(self.sum)
    }
}

/// Adds decimals or integers in 128 bits. With a second input, each is the sum of so many.
#[derive(Clone)]
struct ExactSum(Finish);

#[derive(Clone)]
enum Finish {
    Sum {
        precision: u8,
        scale: u8,
    },
    Average {
        precision: u8,
        scale: u8,
        shift: u8,
    },
    IntegerAverage,
    /// A sum, or with a shift a mean, whose overflow is an error.
    Checked {
        ty: HiveType,
        shift: Option<u8>,
    },
}

impl Fold for ExactSum {
    type State = Total;

    fn update(&self, totals: &mut [Total], inputs: &[ArrayRef], rows: &Rows) -> Result<()> {
        if let [sums, counts] = inputs {
            let counts = counts.as_primitive::<Int64Type>();
            let decimals = sums.as_primitive_opt::<Decimal128Type>();
            let sum =
                |row| decimals.map_or_else(|| sums.as_primitive::<Int64Type>().value(row).into(), |it| it.value(row));
            rows.each(totals, sums.nulls(), |total, row| total.add(sum(row), counts.value(row)));
        } else if let Some(values) = inputs[0].as_primitive_opt::<Decimal128Type>() {
            rows.each_value(totals, values, |total, value| total.add(value, 1));
        } else if let Some(values) = inputs[0].as_primitive_opt::<Int32Type>() {
            rows.each_value(totals, values, |total, value| total.add(value.into(), 1));
        } else {
            rows.each_value(totals, inputs[0].as_primitive::<Int64Type>(), |total, value| total.add(value.into(), 1));
        }
        Ok(())
    }

    #[inline]
    fn combine(&self, total: &mut Total, later: &Total) {
        if later.count < 0 { total.count = Total::OVERFLOWED } else { total.add(later.sum, later.count) }
    }

    fn finish(&self, totals: &[Total]) -> Result<ArrayRef> {
        Ok(match self.0 {
            Finish::Sum { precision, scale } => {
                let sums = totals.iter().map(|total| within(total.sum()?, precision));
                decimals(primitives(sums), &HiveType::decimal(precision, scale))
            }
            Finish::Average { precision, scale, shift } => {
                let averages = totals.iter().map(|total| divide_shifted(total.sum()?, shift, total.count.into()));
                decimals(primitives(averages), &HiveType::decimal(precision, scale))
            }
            Finish::Checked { ref ty, shift } => {
                let result = |total: &Total| {
                    let sum = total.sum()?;
                    let result = shift.map_or(Some(sum), |shift| divide_shifted(sum, shift, total.count.into()))?;
                    within(result, HiveType::MAX_PRECISION)
                        .filter(|it| *ty != HiveType::Interval || Interval::unpack(*it).is_ok())
                };
                let results = primitives(totals.iter().map(result));
                if results.null_count() > totals.iter().filter(|total| total.count == 0).count() {
                    return Err(out_of_range(ty));
                }
                decimals(results, ty)
            }
            Finish::IntegerAverage => Arc::new(primitives::<Float64Type>(
                totals.iter().map(|total| Some(as_float(total.sum()?) / total.count as f64)),
            )),
        })
    }

    fn save(&self, totals: &[Total]) -> Result<Vec<ArrayRef>> {
        Ok(vec![
            Arc::new(Decimal128Array::from_iter_values(totals.iter().map(|total| total.sum))),
            Arc::new(Int64Array::from_iter_values(totals.iter().map(|total| total.count))),
        ])
    }

    fn load(&self, columns: &[ArrayRef]) -> Result<Vec<Total>> {
        let (sums, counts) = (columns[0].as_primitive::<Decimal128Type>(), columns[1].as_primitive::<Int64Type>());
        Ok(sums.values().iter().zip(counts.values()).map(|(&sum, &count)| Total { sum, count }).collect())
    }
}

/// Converting 128 bits is a call into the runtime.
#[inline]
fn as_float(sum: i128) -> f64 {
    #[cold]
    fn wide(sum: i128) -> f64 {
        sum as f64
    }
    i64::try_from(sum).map_or_else(|_| wide(sum), |narrow| narrow as f64)
}

#[derive(Clone)]
struct FloatAverage;

impl Fold for FloatAverage {
    /// The sum and the count.
    type State = [f64; 2];

    fn update(&self, states: &mut [[f64; 2]], inputs: &[ArrayRef], rows: &Rows) -> Result<()> {
        let values = inputs[0].as_primitive::<Float64Type>();
        match inputs.get(1).map(|counts| counts.as_primitive::<Int64Type>()) {
            None => rows.each_value(states, values, |state, value| self.combine(state, &[value, 1.0])),
            Some(counts) => rows.each(states, values.nulls(), |state, row| {
                self.combine(state, &[values.value(row), counts.value(row) as f64])
            }),
        }
        Ok(())
    }

    #[inline]
    fn combine(&self, [sum, count]: &mut [f64; 2], later: &[f64; 2]) {
        (*sum, *count) = (*sum + later[0], *count + later[1]);
    }

    fn finish(&self, states: &[[f64; 2]]) -> Result<ArrayRef> {
        Ok(Arc::new(primitives::<Float64Type>(
            states.iter().map(|[sum, count]| (*count > 0.0).then(|| one_nan(sum / count))),
        )))
    }

    fn save(&self, states: &[[f64; 2]]) -> Result<Vec<ArrayRef>> {
        Ok(save_doubles(states))
    }

    fn load(&self, columns: &[ArrayRef]) -> Result<Vec<[f64; 2]>> {
        Ok(load_doubles(columns))
    }
}

pub fn save_doubles<const N: usize>(states: &[[f64; N]]) -> Vec<ArrayRef> {
    (0..N).map(|part| Arc::new(Float64Array::from_iter_values(states.iter().map(|state| state[part]))) as _).collect()
}

pub fn load_doubles<const N: usize>(columns: &[ArrayRef]) -> Vec<[f64; N]> {
    let parts: [&Float64Array; N] = std::array::from_fn(|part| columns[part].as_primitive());
    (0..columns[0].len()).map(|row| parts.map(|part| part.value(row))).collect()
}
