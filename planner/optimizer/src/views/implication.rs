//! Proves that every row which passes some conditions passes another. What it cannot prove, it denies.

use std::cmp::Ordering;

use datafusion_common::ScalarValue;
use datafusion_common::utils::normalize_float_zero_scalar;
use datafusion_expr::utils::{split_binary, split_conjunction};
use datafusion_expr::{Expr, Operator};

use crate::tree::as_binary;

/// The steps that one proof may take, since ORs on both sides multiply them.
const MOST_STEPS: usize = 100_000;

/// All are canonical, and the premises are conjuncts.
pub(super) fn implies(premises: &[Expr], goal: &Expr) -> bool {
    Proof { steps_left: MOST_STEPS }.of(&premises.iter().collect::<Vec<_>>(), goal)
}

struct Proof {
    steps_left: usize,
}

impl Proof {
    fn of(&mut self, premises: &[&Expr], goal: &Expr) -> bool {
        let Some(steps_left) = self.steps_left.checked_sub(premises.len() + 1) else { return false };
        self.steps_left = steps_left;
        let holds = match as_binary(goal) {
            _ if premises.contains(&goal) => true,
            Some((left, Operator::And, right)) => return self.of(premises, left) && self.of(premises, right),
            Some((_, Operator::Or, _)) => {
                split_binary(goal, Operator::Or).iter().any(|branch| self.of(premises, branch))
            }
            _ => premises.iter().any(|premise| self.narrows(premise, goal)),
        };
        holds || premises.iter().any(|premise| self.by_cases(premise, goal))
    }

    /// Whether the premise leaves a choice, and the goal follows from each case.
    fn by_cases(&mut self, premise: &Expr, goal: &Expr) -> bool {
        if let Some((subject, values, Listed::Allowed)) = as_list(premise) {
            return values
                .into_iter()
                .all(|value| self.of(&[&subject.clone().eq(Expr::Literal(value.clone(), None))], goal));
        }
        let cases = split_binary(premise, Operator::Or);
        cases.len() > 1 && cases.into_iter().all(|case| self.of(&split_conjunction(case), goal))
    }

    /// Whether both test one value against constants, and the premise allows no value that the goal does not.
    fn narrows(&mut self, premise: &Expr, goal: &Expr) -> bool {
        if let Some((subject, excluded, Listed::Excluded)) = as_list(goal) {
            return excluded
                .into_iter()
                .all(|value| self.of(&[premise], &subject.clone().not_eq(Expr::Literal(value.clone(), None))));
        }
        if let Some((subject, excluded, Listed::Excluded)) = as_list(premise) {
            self.steps_left = self.steps_left.saturating_sub(excluded.len());
            return excluded.into_iter().any(|value| comparison_narrows((subject, Operator::NotEq, value), goal));
        }
        if let (Expr::InList(list), Expr::IsNotNull(tested)) = (premise, goal) {
            return list.expr == *tested && !list.negated;
        }
        let Some(comparison) = as_comparison(premise) else { return false };
        match (comparison, as_list(goal)) {
            ((subject, Operator::Eq, value), Some((listed, values, Listed::Allowed))) => {
                self.steps_left = self.steps_left.saturating_sub(values.len());
                subject == listed && values.contains(&value)
            }
            _ => comparison_narrows(comparison, goal),
        }
    }
}

type Comparison<'e> = (&'e Expr, Operator, &'e ScalarValue);

fn comparison_narrows((subject, known, bound): Comparison, goal: &Expr) -> bool {
    use Operator::{Eq, Gt, GtEq, Lt, LtEq, NotEq};
    if let Expr::IsNotNull(tested) = goal {
        return subject == tested.as_ref();
    }
    let Some((tested, wanted, limit)) = as_comparison(goal) else { return false };
    let is_comparable = subject == tested && bound.data_type() == limit.data_type();
    let [bound, limit] = [bound, limit].map(|value| normalize_float_zero_scalar(value.clone()));
    match (known, wanted, bound.partial_cmp(&limit).filter(|_| is_comparable)) {
        (Eq | Lt | LtEq, Lt | LtEq | NotEq, Some(Ordering::Less)) => true,
        (Eq | Gt | GtEq, Gt | GtEq | NotEq, Some(Ordering::Greater)) => true,
        (Eq | Lt, LtEq, Some(Ordering::Equal)) | (Eq | Gt, GtEq, Some(Ordering::Equal)) => true,
        (Lt | Gt, NotEq, Some(Ordering::Equal)) => true,
        (_, _, order) => known == wanted && order == Some(Ordering::Equal),
    }
}

/// A value against a constant of a type that is ordered here as it is in a query.
pub(super) fn as_comparison(expr: &Expr) -> Option<Comparison<'_>> {
    use Operator::{Eq, Gt, GtEq, Lt, LtEq, NotEq};
    let (subject, operator @ (Eq | NotEq | Lt | LtEq | Gt | GtEq), constant) = as_binary(expr)? else { return None };
    Some((subject, operator, plain_constant(constant)?))
}

enum Listed {
    Allowed,
    Excluded,
}

/// An IN list compares floats by their bits, and `=` does not.
fn as_list(expr: &Expr) -> Option<(&Expr, Vec<&ScalarValue>, Listed)> {
    let Expr::InList(list) = expr else { return None };
    let values = list.list.iter().map(|item| plain_constant(item).filter(|value| !value.data_type().is_floating()));
    let values = values.collect::<Option<Vec<_>>>().filter(|values| !values.is_empty())?;
    Some((&list.expr, values, if list.negated { Listed::Excluded } else { Listed::Allowed }))
}

fn plain_constant(expr: &Expr) -> Option<&ScalarValue> {
    expr.as_literal().filter(|value| !value.is_null() && !value.data_type().is_nested())
}
