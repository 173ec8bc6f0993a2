//! The arithmetic and bitwise operators, which fail where Hive's wrap around or give NULL.

use std::sync::Arc;

use arrow::array::{ArrayRef, ArrowPrimitiveType, AsArray, Datum, Scalar};
use arrow::compute::kernels::numeric;
use arrow::datatypes::{Float32Type, Float64Type};
use arrow::error::ArrowError;
use num_traits::Float;
use skep_common::{Error, HiveType, Result};
use skep_values::one_nan;
use skep_values::postgres::{Interval, division_by_zero, out_of_range};

use super::coercion::{beside, no_such_function, type_operands};
use super::{as_hive, cast, date_arithmetic, hive};
use crate::Typed;
use crate::binding::{BigInt, Call, Int, Operand, Span};
use crate::registry::functions;
use crate::scalar::{Operation, decimal_arithmetic, pairwise};

functions! { Scalar "Arithmetic";
    /// The sum. Overflow is an error. A date takes days, and a date, timestamp or time takes an interval.
    "+(a, b)", "DATE '2020-01-31' + INTERVAL '1 month 2 days'" => "2020-03-02 00:00:00", |call| arithmetic(call, Operation::Add);
    /// The difference. That of two dates is a number of days, and that of two timestamps an interval.
    "-(a, b)", "DATE '2020-03-01' - DATE '2020-02-01'" => "29", |call| arithmetic(call, Operation::Subtract);
    /// The product, of an interval too.
    "*(a, b)", "INTERVAL '1 day' * 1.5" => "1 day 12:00:00", |call| arithmetic(call, Operation::Multiply);
    /// The quotient, cut toward zero if both sides are integers. Dividing by zero is an error.
    "/(a, b)", "7 / 2" => "3", |call| arithmetic(call, Operation::Divide);
    /// The remainder, with the sign of `a`.
    "%(a, b)" | "mod", "-7 % 3" => "-1", |call| arithmetic(call, Operation::Remainder);
    /// The quotient as a numeric, cut toward zero.
    "div(a, b)", "div(7.5, 2)" => "3", whole_quotient;
    /// `-a`.
    "negative(a)", "-INTERVAL '1 day'" => "-1 days", negative;
    /// Bitwise exclusive or.
    "#(a, b)", "6 # 3" => "5", |call| hive("^", call.args, call.context);
    /// The bits moved to the left.
    "<<(n, places)", "1 << 4" => "16", |call| shift(call, "shiftleft");
    /// The bits moved to the right.
    ">>(n, places)", "-16 >> 2" => "-4", |call| shift(call, "shiftright");
}

fn arithmetic(mut call: Call, operation: Operation) -> Result<Typed> {
    if call.args.iter().any(|operand| date_arithmetic::is_temporal(&operand.ty)) {
        return date_arithmetic::bind(call, operation);
    }
    if call.args.iter().all(|operand| operand.ty == HiveType::Void) {
        return Ok(Typed::null(HiveType::Int));
    }
    type_operands(&mut call)?;
    let (left, right) = (call.ty(0).clone(), call.ty(1).clone());
    if !left.is_numeric() || !right.is_numeric() {
        return Err(no_such_function(&call));
    }
    let ty = if left.is_integer() && right.is_integer() {
        left.max(right).max(HiveType::SmallInt)
    } else if !left.is_floating() && !right.is_floating() {
        return decimal_arithmetic::bind(call, operation);
    } else if operation == Operation::Remainder {
        return Err(no_such_function(&call));
    } else if left == right {
        left
    } else {
        HiveType::Double
    };
    call.cast(0, &ty)?;
    call.cast(1, &ty)?;
    Ok(match ty {
        HiveType::Float => floating::<Float32Type>(call, operation),
        HiveType::Double => floating::<Float64Type>(call, operation),
        _ => integral(call, operation),
    })
}

fn integral(call: Call, operation: Operation) -> Typed {
    let ty = call.ty(0).clone();
    let checked = match operation {
        Operation::Add => numeric::add,
        Operation::Subtract => numeric::sub,
        Operation::Multiply => numeric::mul,
        Operation::Divide => numeric::div,
        Operation::Remainder | Operation::PositiveRemainder => numeric::rem,
    };
    call.strict().kernel(ty.clone(), move |operands, _| {
        checked(&*datum(&operands[0]), &*datum(&operands[1])).map_err(|cause| integer_error(cause, &ty))
    })
}

fn datum(operand: &Operand) -> Box<dyn Datum> {
    let array = Arc::clone(operand.array());
    if operand.is_constant() { Box::new(Scalar::new(array)) } else { Box::new(array) }
}

fn integer_error(cause: ArrowError, ty: &HiveType) -> Error {
    match cause {
        ArrowError::DivideByZero => division_by_zero(),
        ArrowError::ArithmeticOverflow(_) => out_of_range(ty),
        other => other.into(),
    }
}

fn floating<T: ArrowPrimitiveType<Native: Float>>(call: Call, operation: Operation) -> Typed {
    let ty = call.ty(0).clone();
    call.strict().kernel(ty.clone(), move |operands, rows| {
        let results = match operation {
            Operation::Add => pairwise::<T>(operands, rows, |left, right| one_nan(left + right)),
            Operation::Subtract => pairwise(operands, rows, |left: T::Native, right| one_nan(left - right)),
            Operation::Multiply => pairwise(operands, rows, |left: T::Native, right| one_nan(left * right)),
            _ => pairwise(operands, rows, |left: T::Native, right| one_nan(left / right)),
        };
        // A fold has no early exit, and so is vectorised.
        if results.values().iter().fold(false, |found, result| found | !result.is_finite()) {
            let operand =
                |side: usize, row| operands[side].array().as_primitive::<T>().value(operands[side].position(row));
            for (row, result) in results.iter().enumerate().filter_map(|(row, result)| Some((row, result?))) {
                let (left, right) = (operand(0, row), operand(1, row));
                if operation == Operation::Divide && right == num_traits::zero() && !left.is_nan() {
                    return Err(division_by_zero());
                }
                if !result.is_finite() && left.is_finite() && right.is_finite() {
                    return Err(out_of_range(&ty));
                }
            }
        }
        Ok(Arc::new(results) as ArrayRef)
    })
}

fn whole_quotient(mut call: Call) -> Result<Typed> {
    let context = call.context;
    let [dividend, divisor] = call.take();
    dividend.check_copies(2)?;
    divisor.check_copies(2)?;
    // Less its remainder, the dividend divides exactly.
    let remainder = super::call("%", [dividend.clone(), divisor.clone()], context)?;
    let quotient = super::call("/", [super::call("-", [dividend, remainder], context)?, divisor], context)?;
    cast(quotient, &HiveType::decimal(38, 0), context)
}

fn negative(mut call: Call) -> Result<Typed> {
    call.args[0] = beside(call.args[0].clone(), &HiveType::Double, call.context)?;
    match call.ty(0).clone() {
        ty if ty.is_interval() => call.map(Span, Interval::negated),
        ty if ty.is_integer() => Ok(call
            .strict()
            .columns(ty.clone(), move |columns| numeric::neg(&columns[0]).map_err(|cause| integer_error(cause, &ty)))),
        ty if ty.is_numeric() => as_hive(call),
        _ => Err(no_such_function(&call)),
    }
}

fn shift(mut call: Call, function: &str) -> Result<Typed> {
    if !call.ty(0).is_integer() {
        call.bind_from(0, BigInt)?;
    }
    call.bind_from(1, Int)?;
    let ty = call.ty(0).clone().max(HiveType::SmallInt);
    crate::cast(hive(function, call.args, call.context)?, &ty, call.context)
}
