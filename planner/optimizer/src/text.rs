//! Expressions as a user would write them.

use arrow::util::display::array_value_to_string;
use datafusion_common::ScalarValue;
use datafusion_expr::{Expr, Operator, SortExpr};
use itertools::Itertools;
use skep_functions::unqualified;

use crate::tree::{column, substitute, unaliased};

/// A longer list is cut short.
const MAX_ITEMS: usize = 12;

/// So is a longer constant array, map or struct.
const MAX_NESTED_CHARACTERS: usize = 120;

/// A column's name without the number that makes it unique.
pub(crate) fn label(name: &str) -> &str {
    match name.rsplit_once('#') {
        Some((label, _)) => label,
        None if name.starts_with("__common_expr") => "(computed below)",
        None => name,
    }
}

pub(crate) fn list_text<'e>(exprs: impl IntoIterator<Item = &'e Expr>) -> String {
    let mut exprs = exprs.into_iter();
    let shown = exprs.by_ref().take(MAX_ITEMS).map(expr_text).join(", ");
    match exprs.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

pub(crate) fn order_text(order: &[SortExpr]) -> String {
    order.iter().map(|key| expr_text(&key.expr) + if key.asc { "" } else { " DESC" }).join(", ")
}

pub(crate) fn expr_text(expr: &Expr) -> String {
    let not = |negated: bool| if negated { "NOT " } else { "" };
    match unaliased(expr) {
        Expr::Column(column) => label(&column.name).into(),
        Expr::Literal(value, _) => literal_text(value),
        Expr::BinaryExpr(binary) => {
            let side = |side: &Expr| match side {
                Expr::BinaryExpr(inner)
                    if inner.op == binary.op || binary.op.is_logic_operator() && inner.op != Operator::Or =>
                {
                    expr_text(side)
                }
                _ if binary.op.is_logic_operator() && !matches!(side, Expr::BinaryExpr(_)) => expr_text(side),
                _ => operand_text(side),
            };
            let operator = match binary.op {
                Operator::IsNotDistinctFrom => "<=>".into(),
                Operator::NotEq => "<>".into(),
                other => other.to_string(),
            };
            format!("{} {operator} {}", side(&binary.left), side(&binary.right))
        }
        Expr::ScalarFunction(call) => match &call.args[..] {
            [left, right] if is_symbol(unqualified(call.name())) => {
                format!("{} {} {}", operand_text(left), unqualified(call.name()), operand_text(right))
            }
            arguments => format!("{}({})", unqualified(call.name()), list_text(arguments)),
        },
        Expr::AggregateFunction(call) => {
            let distinct = if call.params.distinct { "DISTINCT " } else { "" };
            let counts_rows = call.func.name() == "count"
                && call.params.args.iter().all(|it| it.as_literal().is_some_and(|it| !it.is_null()));
            format!(
                "{}({distinct}{})",
                unqualified(call.func.name()),
                if counts_rows { "*".into() } else { list_text(&call.params.args) }
            )
        }
        Expr::Cast(cast) => expr_text(&cast.expr),
        Expr::Not(inner) => format!("NOT {}", operand_text(inner)),
        Expr::IsNull(inner) => format!("{} IS NULL", operand_text(inner)),
        Expr::IsNotNull(inner) => format!("{} IS NOT NULL", operand_text(inner)),
        Expr::IsTrue(inner) => format!("{} IS TRUE", operand_text(inner)),
        Expr::IsFalse(inner) => format!("{} IS FALSE", operand_text(inner)),
        Expr::IsNotTrue(inner) => format!("{} IS NOT TRUE", operand_text(inner)),
        Expr::IsNotFalse(inner) => format!("{} IS NOT FALSE", operand_text(inner)),
        Expr::InList(list) => {
            format!("{} {}IN ({})", operand_text(&list.expr), not(list.negated), list_text(&list.list))
        }
        Expr::Like(like) => {
            format!("{} {}LIKE {}", operand_text(&like.expr), not(like.negated), operand_text(&like.pattern))
        }
        Expr::Case(case) => {
            let subject = case.expr.iter().map(|subject| expr_text(subject));
            let branches = case
                .when_then_expr
                .iter()
                .map(|(when, then)| format!("WHEN {} THEN {}", expr_text(when), expr_text(then)));
            let otherwise = case.else_expr.iter().map(|otherwise| format!("ELSE {}", expr_text(otherwise)));
            format!("CASE {} END", subject.chain(branches).chain(otherwise).join(" "))
        }
        other => substitute(other.clone(), |name| Some(column(label(name)))).as_ref().unwrap_or(other).to_string(),
    }
}

fn operand_text(expr: &Expr) -> String {
    let is_compound = match unaliased(expr) {
        Expr::ScalarFunction(call) => is_symbol(unqualified(call.name())),
        Expr::Cast(cast) => return operand_text(&cast.expr),
        Expr::Column(_) | Expr::Literal(..) | Expr::Case(_) => false,
        _ => true,
    };
    if is_compound { format!("({})", expr_text(expr)) } else { expr_text(expr) }
}

fn is_symbol(function: &str) -> bool {
    !function.contains(char::is_alphanumeric)
}

fn literal_text(value: &ScalarValue) -> String {
    let text = || value.to_array().ok().and_then(|array| array_value_to_string(&array, 0).ok()).unwrap_or_default();
    match value {
        _ if value.is_null() => "NULL".into(),
        ScalarValue::Utf8View(_) | ScalarValue::Utf8(_) => format!("'{}'", text().escape_debug()),
        ScalarValue::Date32(_) => format!("DATE '{}'", text()),
        _ if value.data_type().is_nested() => {
            let text = text();
            match text.char_indices().nth(MAX_NESTED_CHARACTERS) {
                Some((end, _)) => format!("{}...", &text[..end]),
                None => text,
            }
        }
        _ => text(),
    }
}

/// Such as `1 row` or `2 rows`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
