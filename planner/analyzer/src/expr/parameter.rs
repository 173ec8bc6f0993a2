//! Parameters, and the types that their places suggest.

use std::collections::HashMap;

use skep_common::{Error, HiveType, Result, SqlState};
use skep_functions::Typed;
use skep_syntax::ast::{self, ExprKind};

use super::bind_expr;
use crate::analysis::Analysis;
use crate::plan::Plan;
use crate::scope::Scope;

#[derive(Default)]
pub struct Parameters<'a> {
    pub values: &'a [Option<Typed>],
    /// A driver may have written its parameters into the statement's text.
    pub may_be_literals: bool,
    inferred: HashMap<usize, HiveType>,
}

impl Parameters<'_> {
    pub fn types(&self, count: usize) -> Vec<HiveType> {
        let known = |index| self.values.get(index).and_then(Option::as_ref).map(|value: &Typed| &value.ty);
        let ty = |index| known(index).or(self.inferred.get(&index)).cloned().unwrap_or(HiveType::String);
        (0..count).map(ty).collect()
    }

    pub fn is_untyped(&self, index: usize) -> bool {
        matches!(self.values.get(index), Some(None)) && !self.inferred.contains_key(&index)
    }

    pub fn bind(&mut self, index: usize, suggested: &HiveType) -> Result<Typed> {
        match self.values.get(index) {
            Some(Some(value)) => Ok(value.clone()),
            Some(None) => Ok(Typed::null(self.inferred.entry(index).or_insert_with(|| widened(suggested)).clone())),
            None => Err(Error::new(SqlState::UNDEFINED_PARAMETER, format!("parameter ${} has no value", index + 1))),
        }
    }
}

/// Binds an expression whose place suggests a type, in case it is a parameter.
pub fn bind_expecting(
    analysis: &mut Analysis,
    expr: &ast::Expr,
    ty: &HiveType,
    scope: Scope,
    input: &mut Plan,
) -> Result<Typed> {
    match expr.kind {
        ExprKind::Parameter(index) => analysis.parameters.bind(index, ty).map_err(|error| error.at(expr.span)),
        _ => bind_expr(analysis, expr, scope, input),
    }
}

/// A parameter compared with a `varchar(3)` must not be cut to three characters. An object is given by its name.
fn widened(ty: &HiveType) -> HiveType {
    match ty {
        HiveType::Void | HiveType::Varchar(_) | HiveType::Char(_) | HiveType::Reference(_) => HiveType::String,
        HiveType::Array(element) => HiveType::array(widened(element)),
        _ => ty.clone(),
    }
}

/// The type for an argument that has none yet. The others that have none are untyped NULLs in `args`.
pub(super) fn suggested_type(function: &str, position: usize, args: &[Typed]) -> HiveType {
    let first_typed = |args: &mut dyn Iterator<Item = &Typed>| {
        args.map(|arg| arg.ty.clone()).find(|ty| *ty != HiveType::Void).unwrap_or(HiveType::Void)
    };
    let is_last = position + 1 == args.len();
    match (function, position) {
        ("and" | "or" | "not", _) | ("if", 0) => HiveType::Boolean,
        ("when", _) if position.is_multiple_of(2) && !is_last => HiveType::Boolean,
        ("when", _) => first_typed(&mut args.iter().skip(1).step_by(2)),
        ("case", _) if position == 0 || position % 2 == 1 && !is_last => first_typed(&mut args.iter().take(2)),
        ("case", _) => first_typed(&mut args.iter().skip(2).step_by(2)),
        ("if", _) => first_typed(&mut args.iter().skip(1)),
        ("+" | "-" | "*" | "/" | "%" | "div", _) => match first_typed(&mut args.iter()) {
            HiveType::Date => HiveType::Int,
            HiveType::Timestamp | HiveType::TimestampLocalTz => HiveType::Interval,
            number if number.is_numeric() => number,
            _ => HiveType::Double,
        },
        (
            "=" | "<>" | "<=>" | "<" | "<=" | ">" | ">=" | "in" | "between" | "&" | "|" | "^" | "coalesce" | "nvl"
            | "nullif" | "greatest" | "least" | "array",
            _,
        ) => first_typed(&mut args.iter()),
        ("index" | "array_contains", 1) => match &args[0].ty {
            HiveType::Array(_) if function == "index" => HiveType::Int,
            HiveType::Array(member) | HiveType::Map(member, _) => (**member).clone(),
            _ => HiveType::String,
        },
        ("generate_series", _) => match first_typed(&mut args.iter()) {
            time if time.is_datetime() && position == 2 => HiveType::Interval,
            HiveType::Void => HiveType::Int,
            step if step.is_interval() => HiveType::TimestampLocalTz,
            other => other,
        },
        ("split_part", 2)
        | ("substr" | "substring" | "subarray", 1..)
        | ("make_date", _)
        | (
            "left"
            | "right"
            | "trunc"
            | "round"
            | "lpad"
            | "rpad"
            | "repeat"
            | "date_add"
            | "date_sub"
            | "add_months"
            | "lag"
            | "lead"
            | "nth_value"
            | "generate_subscripts",
            1,
        ) => HiveType::Int,
        _ => HiveType::String,
    }
}
