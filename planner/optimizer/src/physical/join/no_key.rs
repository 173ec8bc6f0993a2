//! Notes how a join with no key finds its pairs, and what would let it search for them.

use datafusion_expr::{Expr, Operator};
use itertools::Itertools;
use skep_functions::unqualified;
use skep_plan::physical::{Pairing, Search};

use super::choose::Choice;
use super::search::find_search;
use super::{EquiJoin, LEFT, RIGHT};
use crate::tree::as_binary;

pub(super) fn pairing_of(choice: &Choice) -> Pairing {
    let join = &choice.join;
    match choice.search.as_ref().map(|it| &it.search) {
        Some(Search::Range(ends)) if ends.len() == 1 => return Pairing::OpenRange,
        Some(_) => return Pairing::Searched,
        None if join.residual.is_empty() => return Pairing::NoCondition,
        None if find_search(join, choice.probe).is_some() => return Pairing::SearchIsOff,
        None => {}
    }
    let implied = join.residual.iter().filter_map(|part| implied_range(join, part)).join(" AND ");
    if !implied.is_empty() {
        return Pairing::LacksCondition(implied);
    }
    let in_array = join.residual.iter().find_map(|part| match as_call(part)? {
        ("array_contains", operands) => of_both_sides(join, operands),
        _ => None,
    });
    in_array.map_or(Pairing::EveryPair, |[array, value]| Pairing::InArray { array, value })
}

/// A bound on the difference of two values, such as `abs(a.x - b.x) < 5`, as a bound on one of them.
fn implied_range(join: &EquiJoin, condition: &Expr) -> Option<String> {
    use Operator::{Eq, Gt, GtEq, Lt, LtEq};
    let (subject, operator @ (Eq | Lt | LtEq | Gt | GtEq), bound @ Expr::Literal(..)) = as_binary(condition)? else {
        return None;
    };
    let distance = match as_call(subject)? {
        ("abs", operands) if matches!(operator, Eq | Lt | LtEq) => operands.first().copied(),
        _ => None,
    };
    let (function, operands) = as_call(distance.unwrap_or(subject))?;
    let ([first, second], bound) = (of_both_sides(join, operands)?, join.text_of(bound));
    let (below, above) = match function {
        "-" => (format!("{second} - {bound}"), format!("{second} + {bound}")),
        "datediff" => (format!("date_sub({second}, {bound})"), format!("date_add({second}, {bound})")),
        _ => return None,
    };
    Some(match distance {
        Some(_) => format!("{first} BETWEEN {below} AND {above}"),
        None => format!("{first} {operator} {above}"),
    })
}

fn as_call(expr: &Expr) -> Option<(&str, Vec<&Expr>)> {
    match expr {
        Expr::Cast(cast) => as_call(&cast.expr),
        Expr::ScalarFunction(call) => Some((unqualified(call.name()), call.args.iter().collect())),
        Expr::BinaryExpr(binary) if binary.op == Operator::Minus => Some(("-", vec![&binary.left, &binary.right])),
        _ => None,
    }
}

/// The text of two operands, if each reads one side.
fn of_both_sides(join: &EquiJoin, operands: Vec<&Expr>) -> Option<[String; 2]> {
    let [first, second] = operands[..] else { return None };
    let are_apart = |(own, other)| join.is_from(first, own) && join.is_from(second, other);
    [(LEFT, RIGHT), (RIGHT, LEFT)].into_iter().any(are_apart).then(|| [first, second].map(|it| join.text_of(it)))
}
