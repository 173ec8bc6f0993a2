//! Tells whether two expressions are the same but for spelling, as a select item and a GROUP BY key must be.

use skep_common::Dialect;
use skep_functions::{find_function, resolve};
use skep_syntax::ast::{Call, Expr, ExprKind, Ident, Literal};

use crate::scope::Scope;

pub fn same_expr(left: &Expr, right: &Expr, scope: &Scope) -> bool {
    if std::ptr::eq(left, right) {
        return true;
    }
    let same_children = || {
        let (left, right) = (left.children(), right.children());
        left.len() == right.len() && left.iter().zip(right).all(|(left, right)| same_expr(left, right, scope))
    };
    same_node(&left.kind, &right.kind, scope) && same_children()
}

fn same_node(left: &ExprKind, right: &ExprKind, scope: &Scope) -> bool {
    match (left, right) {
        (ExprKind::Literal(Literal::String(left, _)), ExprKind::Literal(Literal::String(right, _))) => left == right,
        (ExprKind::Literal(left), ExprKind::Literal(right)) => left == right,
        (ExprKind::Parameter(left), ExprKind::Parameter(right)) => left == right,
        (ExprKind::Column(left), ExprKind::Column(right)) => same_column(left, right, scope),
        (ExprKind::Star(None), ExprKind::Star(None)) => true,
        (ExprKind::Field(_, left), ExprKind::Field(_, right)) => left.name == right.name,
        (ExprKind::Operator(left, _), ExprKind::Operator(right, _)) => left == right,
        (ExprKind::Call(left), ExprKind::Call(right)) => same_function(left, right),
        (ExprKind::Cast(left), ExprKind::Cast(right)) => {
            (&left.target, &left.format, left.dialect) == (&right.target, &right.format, right.dialect)
        }
        (ExprKind::Interval(_, left), ExprKind::Interval(_, right)) => left == right,
        (
            ExprKind::QuantifiedArray(left, left_quantifier, _),
            ExprKind::QuantifiedArray(right, right_quantifier, _),
        ) => left == right && left_quantifier == right_quantifier,
        _ => false,
    }
}

fn same_column(left: &[Ident], right: &[Ident], scope: &Scope) -> bool {
    let same_names =
        |left: &[Ident], right: &[Ident]| left.iter().map(|name| &name.name).eq(right.iter().map(|name| &name.name));
    match (scope.column(left), scope.column(right)) {
        (Ok(Some((left, left_fields))), Ok(Some((right, right_fields)))) => {
            left.slot.name() == right.slot.name() && same_names(left_fields, right_fields)
        }
        _ => same_names(left, right),
    }
}

fn same_function(left: &Call, right: &Call) -> bool {
    let function =
        |call: &Call, dialect| find_function(&resolve(&call.name.name.name, dialect)).map(|(_, it)| it.name());
    let is_alias = |dialect| function(left, dialect).is_some_and(|name| Some(name) == function(right, dialect));
    let is_same = left.name.name.name == right.name.name.name || is_alias(Dialect::Hive) && is_alias(Dialect::Postgres);
    left.is_plain() && right.is_plain() && is_same && left.name.database.is_some() == right.name.database.is_some()
}
