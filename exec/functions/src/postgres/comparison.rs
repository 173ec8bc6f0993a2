//! The comparisons. They refuse values of different families, and compare rows a field at a time.

use datafusion_expr::Operator;
use itertools::Itertools;
use skep_common::{HiveType, Result, TextKind};
use skep_values::postgres::keys::has_several_spellings;

use super::coercion::{beside, common_type, condition, is_untyped, no_such_operator};
use super::{as_hive, cast, hive};
use crate::binding::Call;
use crate::registry::functions;
use crate::scalar::{connect, field_at};
use crate::{FunctionContext, Typed, comparison_key};

functions! { Scalar "Comparison";
    /// Equal. A text constant takes the other side's type, but a text column is not compared with a number.
    "=(a, b)", "true = 'yes'" => "true", operator;
    /// Not equal.
    "<>(a, b)", "(1, NULL) <> (2, 3)" => "true", operator;
    /// Less than.
    "<(a, b)", "INTERVAL '29 days' < INTERVAL '1 month'" => "true", operator;
    /// At most.
    "<=(a, b)", "2 <= '2'" => "true", operator;
    /// Greater than.
    ">(a, b)", "(2, 1) > (1, 9)" => "true", operator;
    /// At least.
    ">=(a, b)", "1 >= 2" => "false", operator;
    /// `a IS NOT DISTINCT FROM b`.
    "<=>(a, b)", "NULL IS NOT DISTINCT FROM NULL" => "true", operator;
    /// `a BETWEEN low AND high`.
    "between(a, low, high)", "2 BETWEEN '1' AND '3'" => "true", between;
    /// The same with the ends in either order.
    "between_symmetric(a, end, end)", "2 BETWEEN SYMMETRIC 3 AND 1" => "true", |mut call| {
        call.args.iter().try_for_each(|operand| operand.check_copies(4))?;
        let [value, low, high] = call.take();
        let orders = [[value.clone(), low.clone(), high.clone()], [value, high, low]];
        let [rising, falling] = orders.map(|operands| super::call("between", operands, call.context));
        hive("or", [rising?, falling?], call.context)
    };
    /// `a IN (value, ...)`.
    "in(a, value, ...)", "2 IN ('1', '2')" => "true", is_in;
    /// `a IS NULL`, which a row is if all its fields are.
    "isnull(a)", "(NULL, NULL) IS NULL" => "true", null_test;
    /// `a IS NOT NULL`, which a row is if all its fields are.
    "isnotnull(a)", "(1, NULL) IS NOT NULL" => "false", null_test;
    /// `a AND b`, of booleans only.
    "and(a, ...)", "true AND 'f'" => "false", logical;
    /// `a OR b`.
    "or(a, ...)", "true OR NULL" => "true", logical;
    /// `NOT a`.
    "not(a)", "NOT 'no'" => "true", logical;
    /// How many of the values are NULL.
    "num_nulls(value, ...)", "num_nulls(1, NULL, 2)" => "1", |call| count_passing(call, "isnull");
    /// How many of the values are not NULL.
    "num_nonnulls(value, ...)", "num_nonnulls(1, NULL, 2)" => "2", |call| count_passing(call, "isnotnull");
}

fn operator(mut call: Call) -> Result<Typed> {
    let [left, right] = call.take();
    compare(left, &call.name, right, call.context)
}

pub fn compare(left: Typed, operator: &str, right: Typed, context: &FunctionContext) -> Result<Typed> {
    if let (HiveType::Struct(fields), HiveType::Struct(others)) = (&left.ty, &right.ty)
        && fields.len() == others.len()
    {
        left.check_copies(2 * fields.len())?;
        right.check_copies(2 * fields.len())?;
        let pair =
            |position| Ok((field_at(left.clone(), position, context)?, field_at(right.clone(), position, context)?));
        return compare_rows((0..fields.len()).map(pair).collect::<Result<_>>()?, operator, context);
    }
    let (left, right) = operands(left, operator, right, context)?;
    hive(operator, [left, right], context)
}

/// The first pair of fields that is not equal decides.
fn compare_rows(pairs: Vec<(Typed, Typed)>, operator: &str, context: &FunctionContext) -> Result<Typed> {
    let mut pairs = pairs.into_iter().rev();
    let Some((left, right)) = pairs.next() else { return Ok(operator.contains('=').into()) };
    pairs.try_fold(compare(left, operator, right, context)?, |by_later, (left, right)| {
        let test = |operator| compare(left.clone(), operator, right.clone(), context);
        match operator {
            "=" | "<=>" => hive("and", [test(operator)?, by_later], context),
            "<>" => hive("or", [test(operator)?, by_later], context),
            _ => hive("or", [test(&operator[..1])?, hive("and", [test("=")?, by_later], context)?], context),
        }
    })
}

/// The two sides, in forms on which Hive's comparison gives PostgreSQL's answer.
fn operands(left: Typed, operator: &str, right: Typed, context: &FunctionContext) -> Result<(Typed, Typed)> {
    let left = beside(left, &right.ty, context)?;
    let right = beside(right, &left.ty, context)?;
    let refusal = || no_such_operator(&left.ty, operator, &right.ty);
    let common = common_type(&left.ty, &right.ty).ok_or_else(refusal)?;
    if common == HiveType::Checked(TextKind::Json) {
        return Err(refusal().with_hint("Cast both sides to jsonb or to text."));
    }
    let is_mixed = left.ty != right.ty;
    let converted = |value: Typed| match common {
        _ if common.is_interval() => cast(value, &HiveType::Interval, context).map(comparison_key),
        _ if has_several_spellings(&common) => cast(value, &common, context).map(comparison_key),
        _ if common.is_oid() => cast(value, &HiveType::BigInt, context),
        _ if value.ty.is_vector() => cast(value, &common, context),
        HiveType::Float if is_mixed => cast(value, &HiveType::Double, context),
        HiveType::Double | HiveType::TimestampLocalTz => cast(value, &common, context),
        _ => Ok(value),
    };
    Ok((converted(left)?, converted(right)?))
}

fn between(mut call: Call) -> Result<Typed> {
    let context = call.context;
    let [value, low, high] = call.take();
    // A random value must be drawn once, not for each end.
    if value.expr.is_volatile() {
        let (value, low) = operands(value, ">=", low, context)?;
        let (value, high) = operands(value, "<=", high, context)?;
        return hive("between", [value, low, high], context);
    }
    value.check_copies(2)?;
    hive("and", [compare(value.clone(), ">=", low, context)?, compare(value, "<=", high, context)?], context)
}

fn is_in(mut call: Call) -> Result<Typed> {
    let context = call.context;
    let mut value = call.args.remove(0);
    if let Some(typed) = call.args.iter().find(|item| !is_untyped(item)) {
        value = beside(value, &typed.ty, context)?;
    }
    if matches!(value.ty, HiveType::Struct(_)) {
        value.check_copies(call.args.len())?;
        let equal = call.args.into_iter().map(|item| Ok(compare(value.clone(), "=", item, context)?.expr));
        return connect(equal.collect::<Result<_>>()?, Operator::Or);
    }
    // The items that need the same form of the value share a list.
    let mut lists: Vec<Vec<Typed>> = Vec::new();
    for item in call.args {
        let (value, item) = operands(value.clone(), "=", item, context)?;
        match lists.iter_mut().find(|list| list[0] == value) {
            Some(list) => list.push(item),
            None => lists.push(vec![value, item]),
        }
    }
    connect(lists.into_iter().map(|list| Ok(hive("in", list, context)?.expr)).collect::<Result<_>>()?, Operator::Or)
}

fn null_test(call: Call) -> Result<Typed> {
    let HiveType::Struct(fields) = call.ty(0) else { return as_hive(call) };
    call.args[0].check_copies(fields.len())?;
    let test =
        |position| Ok(hive(&call.name, [field_at(call.args[0].clone(), position, call.context)?], call.context)?.expr);
    connect((0..fields.len()).map(test).collect::<Result<_>>()?, Operator::And)
}

fn logical(mut call: Call) -> Result<Typed> {
    call.args = std::mem::take(&mut call.args).into_iter().map(|value| condition(value, call.context)).try_collect()?;
    as_hive(call)
}

fn count_passing(call: Call, test: &str) -> Result<Typed> {
    let context = call.context;
    let counts = call.args.into_iter().map(|value| cast(hive(test, [value], context)?, &HiveType::Int, context));
    counts.tree_reduce(|left, right| hive("+", [left?, right?], context)).unwrap_or_else(|| Ok(0.into()))
}
