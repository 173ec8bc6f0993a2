//! The arithmetic operators on decimals: exact, rounded half away from zero. Overflow is NULL in Hive, and an
//! error in PostgreSQL.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::Decimal128Type;
use skep_common::{Dialect, HiveType, Result};
use skep_values::decimal::{self, narrow, power_of_ten, widen, within};
use skep_values::postgres::{division_by_zero, out_of_range};
use skep_values::{decimals, primitives};

use super::arithmetic::Operation;
use super::elementwise::pairwise;
use crate::Typed;
use crate::binding::{Call, Operand};
use crate::coercion::decimal_shape;

const MAX_PRECISION: u8 = HiveType::MAX_PRECISION;

/// The fewest decimals of a quotient or a mean in PostgreSQL.
pub const QUOTIENT_SCALE: u8 = 16;

#[derive(Clone, Copy)]
struct Shape {
    precision: u8,
    scale: u8,
}

impl Shape {
    /// An integer constant counts only its own digits.
    fn of(operand: &Typed) -> Self {
        let own_digits = operand.constant_integer().map(|value| (decimal::digit_count(value.into()), 0));
        let (precision, scale) = own_digits.or_else(|| decimal_shape(&operand.ty)).unwrap_or((1, 0));
        Self { precision, scale }
    }

    /// A shape past 38 digits gives up decimals, though never the first six, or in PostgreSQL eighteen.
    fn fitting(whole_digits: u8, scale: u8, dialect: Dialect) -> Self {
        if whole_digits + scale <= MAX_PRECISION {
            return Self { precision: whole_digits + scale, scale };
        }
        let kept = scale.min(if dialect == Dialect::Hive { 6 } else { 18 });
        Self { precision: MAX_PRECISION, scale: MAX_PRECISION.saturating_sub(whole_digits).max(kept) }
    }

    fn whole_digits(self) -> u8 {
        self.precision - self.scale
    }

    fn ty(self) -> HiveType {
        HiveType::decimal(self.precision, self.scale)
    }
}

/// The decimal for a result that needs so many digits on each side of its point.
pub fn fitting_decimal(whole_digits: u8, scale: u8, dialect: Dialect) -> HiveType {
    Shape::fitting(whole_digits, scale, dialect).ty()
}

pub fn bind(mut call: Call, operation: Operation) -> Result<Typed> {
    let [left, right] = [0, 1].map(|side| Shape::of(&call.args[side]));
    call.cast(0, &left.ty())?;
    call.cast(1, &right.ty())?;
    let call = call.strict();
    Ok(match operation {
        Operation::Add => add::<false>(call, left, right),
        Operation::Subtract => add::<true>(call, left, right),
        Operation::Multiply => multiply(call, left, right),
        Operation::Divide => {
            let scale = match call.dialect() {
                Dialect::Hive => (left.scale + right.precision + 1).max(6),
                Dialect::Postgres => QUOTIENT_SCALE.max(left.scale).max(right.scale),
            };
            let result = Shape::fitting(left.whole_digits() + right.scale, scale, call.dialect());
            let shift = (result.scale + right.scale).saturating_sub(left.scale);
            checked(call, result, move |dividend, divisor| decimal::divide_shifted(dividend, shift, divisor))
        }
        Operation::Remainder | Operation::PositiveRemainder => remainder(call, left, right, operation),
    })
}

fn add<const SUBTRACT: bool>(call: Call, left: Shape, right: Shape) -> Typed {
    let scale = left.scale.max(right.scale);
    let whole_digits = left.whole_digits().max(right.whole_digits()) + 1;
    let result = Shape::fitting(whole_digits, scale, call.dialect());
    let (left_shift, right_shift) = (scale - left.scale, scale - right.scale);
    let (left_factor, right_factor) = (power_of_ten(left_shift), power_of_ten(right_shift));
    if whole_digits + scale > MAX_PRECISION {
        return checked(call, result, move |left, right| {
            let right = if SUBTRACT { -right } else { right };
            let in_128_bits = || left.checked_mul(left_factor)?.checked_add(right.checked_mul(right_factor)?);
            match in_128_bits() {
                Some(sum) => decimal::rescale(sum, scale, result.scale),
                None => narrow(widen(left, left_shift)? + widen(right, right_shift)?, scale - result.scale),
            }
        });
    }
    // The result's type holds every sum, so nothing is checked.
    let combine = |left: i128, right: i128| if SUBTRACT { left.wrapping_sub(right) } else { left.wrapping_add(right) };
    call.kernel(result.ty(), move |operands, rows| {
        let sums = match (left_factor, right_factor) {
            (1, 1) => pairwise(operands, rows, combine),
            (1, _) => {
                pairwise(operands, rows, |left: i128, right: i128| combine(left, right.wrapping_mul(right_factor)))
            }
            _ => pairwise(operands, rows, |left: i128, right: i128| combine(left.wrapping_mul(left_factor), right)),
        };
        Ok(decimals(sums, &result.ty()))
    })
}

fn multiply(call: Call, left: Shape, right: Shape) -> Typed {
    let scale = left.scale + right.scale;
    let result = Shape::fitting(left.whole_digits() + right.whole_digits() + 1, scale, call.dialect());
    let dialect = call.dialect();
    let dropped = scale - result.scale;
    call.kernel(result.ty(), move |operands, rows| {
        // Real values nearly always fit 64 bits, whatever their type. Their product is one instruction, and
        // has at most 38 digits.
        if dropped == 0 && operands.iter().all(fits_64_bits) {
            let products =
                pairwise(operands, rows, |left: i128, right: i128| i128::from(left as i64) * i128::from(right as i64));
            return Ok(decimals(products, &result.ty()));
        }
        each_pair(operands, rows, result, dialect, |left, right| match left.checked_mul(right) {
            Some(product) if dropped <= MAX_PRECISION => decimal::rescale(product, dropped, 0),
            _ => narrow(widen(left, 0)? * widen(right, 0)?, dropped),
        })
    })
}

fn fits_64_bits(operand: &Operand) -> bool {
    let values = operand.array().as_primitive::<Decimal128Type>().values();
    values.iter().fold(0, |beyond, &value| beyond | (value >> 64) as i64 ^ (value as i64 >> 63)) == 0
}

fn remainder(call: Call, left: Shape, right: Shape, operation: Operation) -> Typed {
    let scale = left.scale.max(right.scale);
    let is_positive = operation == Operation::PositiveRemainder;
    let result = if is_positive {
        Shape { precision: (left.whole_digits().max(right.whole_digits()) + scale).min(MAX_PRECISION), scale }
    } else {
        Shape::fitting(left.whole_digits().min(right.whole_digits()), scale, call.dialect())
    };
    checked(call, result, move |dividend, divisor| {
        let divisor = widen(divisor, scale - right.scale)?;
        let remainder = widen(dividend, scale - left.scale)?.checked_rem(divisor)?;
        narrow(if is_positive { (remainder + divisor) % divisor } else { remainder }, scale - result.scale)
    })
}

fn checked(call: Call, result: Shape, operation: impl Fn(i128, i128) -> Option<i128> + Send + Sync + 'static) -> Typed {
    let dialect = call.dialect();
    call.kernel(result.ty(), move |operands, rows| each_pair(operands, rows, result, dialect, &operation))
}

fn each_pair(
    operands: &[Operand],
    rows: usize,
    result: Shape,
    dialect: Dialect,
    operation: impl Fn(i128, i128) -> Option<i128>,
) -> Result<ArrayRef> {
    let columns = [0, 1].map(|side| operands[side].array().as_primitive::<Decimal128Type>());
    let value = |side: usize, row| {
        let position = operands[side].position(row);
        columns[side].is_valid(position).then(|| columns[side].value(position))
    };
    let results = (0..rows).map(|row| within(operation(value(0, row)?, value(1, row)?)?, result.precision));
    let results = decimals(primitives(results), &result.ty());
    if dialect == Dialect::Postgres && results.null_count() > 0 {
        // The right side of the first row that has no result, though it has both operands.
        match (0..rows).filter(|row| results.is_null(*row)).find_map(|row| value(0, row).and(value(1, row))) {
            Some(0) => return Err(division_by_zero()),
            Some(_) => return Err(out_of_range(&result.ty())),
            None => {}
        }
    }
    Ok(results)
}
