//! Binary operators, and ANY and ALL over them.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use skep_common::{Dialect, Error, Result, SqlState};
use skep_functions::LikePattern;
use skep_values::compile_regex;

use super::casts::common_type;
use super::{Compiler, Expr};
use crate::types::Base;
use crate::value::Value;

/// Gets two values that are not NULL.
type Test = Box<dyn Fn(&Value, &Value) -> Result<bool>>;

fn test_for(operator: &str) -> Option<Test> {
    let ordering =
        |holds: fn(std::cmp::Ordering) -> bool| -> Test { Box::new(move |left, right| Ok(holds(left.cmp(right)))) };
    let contains = |all: &Value, some: &Value| {
        some.elements()
            .into_iter()
            .flatten()
            .map(|one| all.elements().is_some_and(|all| all.contains(one)))
            .collect::<Vec<_>>()
    };
    Some(match operator {
        "=" => ordering(std::cmp::Ordering::is_eq),
        "<>" | "!=" => ordering(std::cmp::Ordering::is_ne),
        "<" => ordering(std::cmp::Ordering::is_lt),
        "<=" => ordering(std::cmp::Ordering::is_le),
        ">" => ordering(std::cmp::Ordering::is_gt),
        ">=" => ordering(std::cmp::Ordering::is_ge),
        "@>" => Box::new(move |left, right| Ok(!contains(left, right).contains(&false))),
        "<@" => Box::new(move |left, right| Ok(!contains(right, left).contains(&false))),
        "&&" => Box::new(move |left, right| Ok(contains(left, right).contains(&true))),
        "~~" => matching(|pattern| Ok(LikePattern::new(pattern)), |pattern, text| pattern.matches(text)),
        "~~*" => matching(
            |pattern| Ok(LikePattern::new(&pattern.to_lowercase())),
            |pattern, text| pattern.matches(&text.to_lowercase()),
        ),
        "~" => matching(
            |pattern| compile_regex(pattern, Dialect::Postgres),
            |regex, text| regex.is_match(text).unwrap_or(false),
        ),
        "~*" => matching(
            |pattern| compile_regex(&format!("(?i){pattern}"), Dialect::Postgres),
            |regex, text| regex.is_match(text).unwrap_or(false),
        ),
        _ => {
            let positive = test_for(operator.strip_prefix('!')?)?;
            Box::new(move |left, right| Ok(!positive(left, right)?))
        }
    })
}

/// Keeps the last pattern compiled.
fn matching<P: 'static>(compile: fn(&str) -> Result<P>, matches: fn(&P, &str) -> bool) -> Test {
    let last: RefCell<Option<(Rc<str>, P)>> = RefCell::new(None);
    Box::new(move |text, pattern| {
        let (text, pattern) = (text.text().unwrap_or_default(), pattern.text().unwrap_or_default());
        let compiled = match last.take().filter(|(known, _)| *known == pattern) {
            Some((_, compiled)) => compiled,
            None => compile(&pattern)?,
        };
        let found = matches(&compiled, &text);
        last.replace(Some((pattern, compiled)));
        Ok(found)
    })
}

fn apply(test: &Test, left: &Value, right: &Value) -> Result<Option<bool>> {
    if left.is_null() || right.is_null() { Ok(None) } else { test(left, right).map(Some) }
}

/// Three-valued OR if `deciding` is true, and AND if it is false. It stops at the first operand that decides.
pub fn connect(operands: impl IntoIterator<Item = Result<Option<bool>>>, deciding: bool) -> Result<Value> {
    let mut result = Some(!deciding);
    for operand in operands {
        match operand? {
            Some(truth) if truth == deciding => return Ok(deciding.into()),
            Some(_) => {}
            None => result = None,
        }
    }
    Ok(result.into())
}

impl Compiler<'_> {
    pub(super) fn binary(&self, left: Expr, operator: &str, right: Expr) -> Result<Expr> {
        if let "AND" | "OR" = operator {
            let operands = [self.convert(left, Base::Bool.into())?, self.convert(right, Base::Bool.into())?];
            let deciding = operator == "OR";
            return Ok(Expr::new(Base::Bool, move |frame| {
                connect(operands.iter().map(|operand| Ok(operand.value(frame)?.truth())), deciding)
            }));
        }
        if operator == "||" {
            return self.concatenation(left, right);
        }
        let takes_two_kinds = operator.contains('~') || matches!(left.ty.base, Base::Json | Base::Jsonb);
        let (left, right) = if takes_two_kinds { (left, right) } else { self.comparable(left, right)? };
        if let Some(test) = test_for(operator) {
            return Ok(Expr::new(Base::Bool, move |frame| {
                Ok(apply(&test, &left.value(frame)?, &right.value(frame)?)?.into())
            }));
        }
        let is_integer = |expr: &Expr| expr.ty.hive_type().is_integer();
        match integer_operator(operator).filter(|_| is_integer(&left) && is_integer(&right)) {
            Some(operate) => Ok(Expr::new(common_type(left.ty, right.ty), move |frame| {
                let Some((left, right)) = left.value(frame)?.integer().zip(right.value(frame)?.integer()) else {
                    return Ok(Value::Null);
                };
                operate(left, right).map(Value::Int).ok_or_else(|| match right {
                    0 => Error::new(SqlState::DIVISION_BY_ZERO, "division by zero"),
                    _ => Error::new(SqlState::NUMERIC_VALUE_OUT_OF_RANGE, "integer out of range"),
                })
            })),
            None => self.analyzers_call(if operator == "^" { "power" } else { operator }, vec![left, right]),
        }
    }

    fn concatenation(&self, left: Expr, right: Expr) -> Result<Expr> {
        let Some(ty) = [left.ty, right.ty].into_iter().find(|ty| ty.is_array) else {
            return Ok(Expr::new(Base::Text, move |frame| {
                Ok(left
                    .value(frame)?
                    .text()
                    .zip(right.value(frame)?.text())
                    .map(|(left, right)| format!("{left}{right}"))
                    .into())
            }));
        };
        let (left, right) = self.comparable(left, right)?;
        Ok(Expr::new(ty, move |frame| {
            let members = |side: &Expr| {
                side.value(frame).map(|value| {
                    if side.ty.is_array { value.elements().unwrap_or_default().to_vec() } else { vec![value] }
                })
            };
            Ok([members(&left)?, members(&right)?].concat().into_iter().collect())
        }))
    }

    /// `value operator ANY (array)`, or ALL.
    pub(super) fn quantified(&self, value: Expr, operator: &str, is_any: bool, array: Expr) -> Result<Expr> {
        let (value, array) = match (value.ty.base, array.ty) {
            (base, ty) if !ty.is_array && ty.base != Base::Int2Vector || ty.base == Base::Unknown => {
                (value, self.convert(array, base.array())?)
            }
            (Base::Unknown, ty) if ty.is_array => (self.convert(value, ty.base.into())?, array),
            _ => (value, array),
        };
        let test = test_for(operator).ok_or_else(|| super::unsupported(format!("{operator} with ANY or ALL")))?;
        let is_membership = is_any && operator == "=";
        // A list or subquery gives the very same array for each row, so it is hashed once.
        let hashed: RefCell<(Rc<[Value]>, HashSet<Value>)> = RefCell::default();
        Ok(Expr::new(Base::Bool, move |frame| match (value.value(frame)?, array.value(frame)?) {
            (value, Value::Array(elements)) if is_membership && elements.len() > 8 && !value.is_null() => {
                if !Rc::ptr_eq(&hashed.borrow().0, &elements) {
                    hashed.replace((Rc::clone(&elements), elements.iter().cloned().collect()));
                }
                let members = &hashed.borrow().1;
                Ok(Some(members.contains(&value)).filter(|found| *found || !members.contains(&Value::Null)).into())
            }
            (value, array) => array.elements().map_or(Ok(Value::Null), |elements| {
                connect(elements.iter().map(|element| apply(&test, &value, element)), is_any)
            }),
        }))
    }
}

fn integer_operator(operator: &str) -> Option<fn(i64, i64) -> Option<i64>> {
    Some(match operator {
        "+" => i64::checked_add,
        "-" => i64::checked_sub,
        "*" => i64::checked_mul,
        "/" => i64::checked_div,
        "%" => i64::checked_rem,
        "&" => |left, right| Some(left & right),
        "|" => |left, right| Some(left | right),
        "#" => |left, right| Some(left ^ right),
        "<<" => |left, right| left.checked_shl(right.try_into().ok()?),
        ">>" => |left, right| left.checked_shr(right.try_into().ok()?),
        _ => return None,
    })
}
