//! Expressions as HiveQL that is analyzed into the same expressions again.

use std::collections::HashMap;

use arrow::datatypes::DataType;
use arrow::util::display::array_value_to_string;
use datafusion_common::ScalarValue;
use datafusion_expr::{Expr, Operator};
use itertools::Itertools;
use skep_common::HiveType;
use skep_functions::{Binder, Identity, POSTGRES_PREFIX, ScalarRecipe};
use skep_syntax::{quote_name, quote_string};

use super::call::Call;

/// The text of each column, by its name in the plan.
pub(super) struct SqlWriter(pub HashMap<String, String>);

impl SqlWriter {
    /// `None` if it has no such text.
    pub fn expr(&self, expr: &Expr) -> Option<String> {
        let not = |negated: bool| if negated { "NOT " } else { "" };
        Some(match expr {
            Expr::Column(column) => self.0.get(&column.name)?.clone(),
            Expr::Literal(value, _) => literal(value)?,
            Expr::BinaryExpr(binary) => {
                let operator = match binary.op {
                    Operator::IsNotDistinctFrom => "<=>".into(),
                    other => other.to_string(),
                };
                format!("{} {operator} {}", self.operand(&binary.left)?, self.operand(&binary.right)?)
            }
            Expr::Cast(cast) => {
                format!("CAST({} AS {})", self.expr(&cast.expr)?, integer_type(cast.field.data_type())?)
            }
            Expr::Not(inner) => format!("NOT {}", self.operand(inner)?),
            Expr::IsNull(inner) => format!("{} IS NULL", self.operand(inner)?),
            Expr::IsNotNull(inner) => format!("{} IS NOT NULL", self.operand(inner)?),
            Expr::InList(list) => {
                format!("{} {}IN ({})", self.operand(&list.expr)?, not(list.negated), self.list(&list.list)?)
            }
            Expr::Like(like) if !like.case_insensitive => {
                format!("{} {}LIKE {}", self.operand(&like.expr)?, not(like.negated), self.operand(&like.pattern)?)
            }
            Expr::Case(case) if case.expr.is_none() => {
                let branch = |(when, then): &(Box<Expr>, Box<Expr>)| {
                    Some(format!("WHEN {} THEN {}", self.expr(when)?, self.expr(then)?))
                };
                let otherwise = case.else_expr.iter().map(|value| Some(format!("ELSE {}", self.expr(value)?)));
                let parts = case.when_then_expr.iter().map(branch).chain(otherwise).collect::<Option<Vec<_>>>()?;
                format!("CASE {} END", parts.join(" "))
            }
            Expr::ScalarFunction(call) => {
                let ScalarRecipe::Kernel { origin, identity } = ScalarRecipe::of(&call.func)? else { return None };
                match (&origin.binder, &call.args[..]) {
                    (Binder::NormalizedKey, [value]) => self.expr(value)?,
                    (Binder::Cast(to), [value]) => format!("CAST({} AS {to})", self.expr(value)?),
                    (Binder::Registry(name), _) if !name.starts_with(POSTGRES_PREFIX) => {
                        self.function(&identity, &call.args)?
                    }
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    /// A call of this function on what `call` reads.
    pub fn call(&self, function: &str, call: &Call) -> Option<String> {
        let values = if call.values.is_empty() { "*".into() } else { self.list(call.values.iter().copied())? };
        let filter =
            call.filter().map_or(Some(String::new()), |it| Some(format!(" FILTER (WHERE {})", self.expr(it)?)))?;
        Some(format!("{function}({values}){filter}"))
    }

    /// A conjunct, which can stand beside others.
    pub fn condition(&self, expr: &Expr) -> Option<String> {
        if matches!(expr, Expr::BinaryExpr(binary) if binary.op == Operator::Or) {
            self.operand(expr)
        } else {
            self.expr(expr)
        }
    }

    fn list<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Option<String> {
        Some(exprs.into_iter().map(|expr| self.expr(expr)).collect::<Option<Vec<_>>>()?.join(", "))
    }

    fn operand(&self, expr: &Expr) -> Option<String> {
        let is_simple = match expr {
            Expr::ScalarFunction(call) if call.name() == "normalize" => return self.operand(call.args.first()?),
            Expr::ScalarFunction(call) => !is_operator(call.name()),
            _ => matches!(expr, Expr::Column(_) | Expr::Literal(..) | Expr::Case(_) | Expr::Cast(_)),
        };
        self.expr(expr).map(|text| if is_simple { text } else { format!("({text})") })
    }

    /// The identity has the arguments as they were written, before the binder converted any.
    fn function(&self, identity: &Identity, converted: &[Expr]) -> Option<String> {
        let mut varying = converted.iter().filter(|argument| argument.as_literal().is_none());
        let mut arguments = Vec::new();
        for written in identity.arguments.iter() {
            let argument = match &written.constant {
                Some(value) => &Expr::Literal(value.clone(), None),
                None => unconverted(varying.next()?, &written.ty),
            };
            arguments.push(if is_operator(&identity.name) { self.operand(argument)? } else { self.expr(argument)? });
        }
        match (&arguments[..], varying.next()) {
            (_, Some(_)) => None,
            ([left, right], _) if is_operator(&identity.name) => Some(format!("{left} {} {right}", identity.name)),
            _ => (!is_operator(&identity.name)).then(|| format!("{}({})", identity.name, arguments.iter().join(", "))),
        }
    }
}

/// An argument without the casts that made it other than `written`.
fn unconverted<'e>(argument: &'e Expr, written: &HiveType) -> &'e Expr {
    match argument {
        Expr::Cast(cast) if *cast.field.data_type() != written.to_arrow() => unconverted(&cast.expr, written),
        Expr::ScalarFunction(call)
            if let Some(ScalarRecipe::Kernel { origin, .. }) = ScalarRecipe::of(&call.func)
                && matches!(&origin.binder, Binder::Cast(to) if to != written) =>
        {
            call.args.first().map_or(argument, |value| unconverted(value, written))
        }
        _ => argument,
    }
}

fn is_operator(function: &str) -> bool {
    !function.contains(char::is_alphanumeric)
}

fn integer_type(ty: &DataType) -> Option<HiveType> {
    [HiveType::SmallInt, HiveType::Int, HiveType::BigInt].into_iter().find(|integer| integer.to_arrow() == *ty)
}

fn literal(value: &ScalarValue) -> Option<String> {
    let text = array_value_to_string(&value.to_array().ok()?, 0).ok()?;
    Some(match value {
        _ if value.is_null() => "NULL".into(),
        ScalarValue::Boolean(_) | ScalarValue::Int32(_) => text,
        ScalarValue::Int8(_) => format!("{text}Y"),
        ScalarValue::Int16(_) => format!("{text}S"),
        ScalarValue::Int64(_) => format!("{text}L"),
        ScalarValue::Float64(Some(number)) if number.is_finite() => format!("{text}D"),
        ScalarValue::Utf8View(_) => quote_string(&text),
        ScalarValue::Date32(_) => format!("DATE '{text}'"),
        // Timestamps and intervals have this Arrow type too.
        ScalarValue::Decimal128(..) if value.data_type() == HiveType::Timestamp.to_arrow() => return None,
        ScalarValue::Decimal128(_, _, 0) => format!("{text}BD"),
        ScalarValue::Decimal128(..) => text,
        _ => return None,
    })
}

/// A name, in backticks unless it reads as itself without.
pub(super) fn name(name: &str) -> String {
    let is_plain = skep_syntax::parse_expr(name, Default::default())
        .is_ok_and(|expr| expr.as_name().is_some_and(|it| it.name == name));
    if is_plain { name.to_owned() } else { quote_name(name) }
}
