//! An aggregate call, as far as it decides what can be computed from which.

use std::sync::Arc;

use datafusion_expr::Expr;
use datafusion_expr::expr::AggregateFunction;
use skep_common::HiveType;
use skep_functions::{SetRecipe, unqualified};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Function {
    Count,
    Sum,
    Average,
    /// `min` or `max`.
    Extreme,
    Other,
}

#[derive(Clone)]
pub(super) struct Call<'e> {
    pub written: &'e AggregateFunction,
    pub function: Function,
    pub ty: HiveType,
    /// What it reads. `count(1)` reads nothing, and widening an integer changes no sum or count.
    pub values: Vec<&'e Expr>,
}

impl<'e> Call<'e> {
    pub fn of(expr: &'e Expr) -> Option<Self> {
        let Expr::AggregateFunction(written) = expr else { return None };
        let ty = SetRecipe::of(&Arc::clone(&written.func).into())?.identity().ty.clone();
        let args = &written.params.args;
        let function = match unqualified(written.func.name()) {
            "count" => Function::Count,
            _ if args.len() != 1 => Function::Other,
            "sum" => Function::Sum,
            "avg" => Function::Average,
            "min" | "max" | "bool_and" | "bool_or" => Function::Extreme,
            _ => Function::Other,
        };
        let is_present = |arg: &&Expr| arg.as_literal().is_some_and(|value| !value.is_null());
        let values = match function {
            Function::Count if !written.params.distinct => {
                args.iter().filter(|arg| !is_present(arg)).map(narrow).collect()
            }
            Function::Sum | Function::Average => args.iter().map(narrow).collect(),
            _ => args.iter().collect(),
        };
        Some(Self { written, function, ty, values })
    }

    pub fn name(&self) -> &str {
        self.written.func.name()
    }

    pub fn is_distinct(&self) -> bool {
        self.written.params.distinct
    }

    pub fn filter(&self) -> Option<&'e Expr> {
        self.written.params.filter.as_deref()
    }

    /// Whether repeating a row leaves its value as it is.
    pub fn ignores_duplicates(&self) -> bool {
        self.is_distinct() || self.function == Function::Extreme
    }

    pub fn counts_rows(&self) -> bool {
        self.function == Function::Count && self.values.is_empty() && self.filter().is_none()
    }
}

/// The analyzer uses DataFusion's own cast only to widen an integer.
fn narrow(expr: &Expr) -> &Expr {
    if let Expr::Cast(widened) = expr { narrow(&widened.expr) } else { expr }
}
