//! AND, OR, NOT and the IS tests. They stay DataFusion's own expressions, which the optimizer can read.

use datafusion_expr::{Expr, Operator, binary_expr};
use itertools::Itertools;
use skep_common::{HiveType, Result};

use crate::binding::Call;
use crate::registry::functions;
use crate::{Typed, condition};

functions! { Scalar "Logic";
    /// True if every operand is, false if any is false, and otherwise NULL.
    "and(a, ...)", "true AND NULL" => "NULL", |call| connect(conditions(call)?, Operator::And);
    /// True if any operand is, false if all are false, and otherwise NULL.
    "or(a, ...)", "true OR NULL" => "true", |call| connect(conditions(call)?, Operator::Or);
    /// The opposite.
    "not(a)" | "!", "NOT true" => "false", |call| test(call, Expr::Not);
    /// `a IS NULL`.
    "isnull(a)", "isnull(NULL)" => "true", |mut call| boolean(call.args.remove(0).expr.is_null());
    /// `a IS NOT NULL`.
    "isnotnull(a)", "isnotnull(NULL)" => "false", |mut call| boolean(call.args.remove(0).expr.is_not_null());
    /// `a IS TRUE`.
    "istrue(a)", "istrue(NULL)" => "false", |call| test(call, Expr::IsTrue);
    /// `a IS NOT TRUE`.
    "isnottrue(a)", "isnottrue(NULL)" => "true", |call| test(call, Expr::IsNotTrue);
    /// `a IS FALSE`.
    "isfalse(a)", "isfalse(NULL)" => "false", |call| test(call, Expr::IsFalse);
    /// `a IS NOT FALSE`.
    "isnotfalse(a)", "isnotfalse(NULL)" => "true", |call| test(call, Expr::IsNotFalse);
}

pub fn boolean(expr: Expr) -> Result<Typed> {
    Typed::native(expr, HiveType::Boolean)
}

fn conditions(call: Call) -> Result<Vec<Expr>> {
    call.args.into_iter().map(|operand| condition(operand, call.context)).collect()
}

fn test(mut call: Call, build: fn(Box<Expr>) -> Expr) -> Result<Typed> {
    boolean(build(Box::new(condition(call.args.remove(0), call.context)?)))
}

/// Joins conditions with AND or OR in a balanced tree, so that thousands of them need little stack.
pub fn connect(conditions: Vec<Expr>, operator: Operator) -> Result<Typed> {
    let join = |left: Result<Typed>, right: Result<Typed>| boolean(binary_expr(left?.expr, operator, right?.expr));
    let operands = conditions.into_iter().map(|condition| Ok(Typed::new(condition, HiveType::Boolean)));
    operands.tree_reduce(join).unwrap_or_else(|| Ok((operator == Operator::And).into()))
}
