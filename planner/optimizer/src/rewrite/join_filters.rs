//! Moves predicates through a join, and derives the ones that they imply for its inputs.

use std::sync::Arc;

use datafusion_common::{JoinType, ScalarValue};
use datafusion_expr::utils::{conjunction, disjunction, split_binary, split_conjunction};
use datafusion_expr::{Expr, Join, LogicalPlan, Operator, lit};
use itertools::Itertools;
use skep_common::Result;

use super::filters::push_down;
use super::simplify::{constant_verdict, simplifier};
use crate::tree::{
    Names, as_binary, as_column_equality, column, conjuncts, filter, join, name_of, nullable_schema, output_names,
    read_by, reads_only, substitute,
};

/// One input, and what may be done to it.
struct Input {
    plan: LogicalPlan,
    /// Those of its columns that some predicate reads.
    names: Names,
    /// Its rows are output whether or not they match, so the ON condition must not remove any.
    preserved: bool,
    /// Its columns are NULL in some output rows, so a predicate above the join does not describe its rows.
    padded: bool,
    predicates: Vec<Expr>,
}

impl Input {
    fn new(plan: Arc<LogicalPlan>, read: &Names, preserved: bool, padded: bool) -> Self {
        let names = output_names(&plan).filter(|name| read.contains(*name)).map(String::from).collect();
        Self { names, plan: Arc::unwrap_or_clone(plan), preserved, padded, predicates: Vec::new() }
    }

    /// Takes the predicates that read only this input, and what the others imply for it.
    fn take_from(&mut self, predicates: &mut Vec<Expr>) {
        self.predicates.extend(predicates.extract_if(.., |it| !it.is_volatile() && reads_only(it, &self.names)));
        self.predicates.extend(predicates.iter().filter_map(|predicate| implied_by_or(predicate, &self.names)));
    }

    fn finish(self) -> Result<LogicalPlan> {
        push_down(self.plan, self.predicates.into_iter().unique().collect())
    }
}

pub(super) fn push_into_join(node: Join, mut above: Vec<Expr>) -> Result<LogicalPlan> {
    let kind = without_needless_padding(&node, &above)?;
    let (keeps_left, keeps_right) = match kind {
        JoinType::Left | JoinType::LeftAnti => (true, false),
        JoinType::Right => (false, true),
        JoinType::Full => (true, true),
        _ => (false, false),
    };
    // A semi or anti join outputs no right columns, so nothing above describes those.
    let hides_right = matches!(kind, JoinType::LeftSemi | JoinType::LeftAnti);
    let read = read_by(node.filter.iter().chain(&above));
    let mut inputs = [
        Input::new(node.left, &read, keeps_left, keeps_right),
        Input::new(node.right, &read, keeps_right, keeps_left || hides_right),
    ];
    let mut condition = conjuncts(node.filter);
    condition.retain(|predicate| constant_verdict(predicate) != Some(true));
    if kind == JoinType::Inner {
        condition.append(&mut above);
    }
    for input in inputs.iter_mut().filter(|input| !input.padded) {
        input.take_from(&mut above);
    }
    // What holds for an input's rows holds for every matching pair, and so for the columns equal to its own.
    let known = condition.iter().chain(inputs.iter().flat_map(|input| &input.predicates)).cloned().collect_vec();
    let implied = implied_by_equalities(&known)?;
    for input in inputs.iter_mut().filter(|input| !input.preserved) {
        input.take_from(&mut condition);
        input.predicates.extend(implied.iter().filter(|predicate| reads_only(predicate, &input.names)).cloned());
    }
    let [left, right] = inputs;
    filter(join(kind, left.finish()?, right.finish()?, condition)?, above)
}

/// An outer join need not pad a side with NULLs if a predicate above would drop those rows.
fn without_needless_padding(node: &Join, above: &[Expr]) -> Result<JoinType> {
    if !node.join_type.is_outer() || above.is_empty() {
        return Ok(node.join_type);
    }
    let simplifier = simplifier(nullable_schema(node.schema.fields())?);
    let rejects_nulls = |side: &LogicalPlan| {
        let null =
            |name: &str| Some(lit(ScalarValue::try_from(side.schema().fields().find(name)?.1.data_type()).ok()?));
        let padded = above.iter().filter_map(|predicate| substitute(predicate.clone(), null).ok());
        padded.filter_map(|it| simplifier.simplify(it).ok()).any(|it| constant_verdict(&it) == Some(false))
    };
    let pads_left = node.join_type != JoinType::Left && !rejects_nulls(&node.left);
    let pads_right = node.join_type != JoinType::Right && !rejects_nulls(&node.right);
    Ok(match (pads_left, pads_right) {
        (false, false) => JoinType::Inner,
        (false, true) => JoinType::Left,
        (true, false) => JoinType::Right,
        (true, true) => JoinType::Full,
    })
}

/// `(a1 AND b1) OR (a2 AND b2)` implies `a1 OR a2`.
pub(super) fn implied_by_or(predicate: &Expr, names: &Names) -> Option<Expr> {
    let branches = split_binary(predicate, Operator::Or);
    if branches.len() < 2 || predicate.is_volatile() {
        return None;
    }
    let own_part = |branch| {
        let part_of =
            |part: &Expr| reads_only(part, names).then(|| part.clone()).or_else(|| implied_by_or(part, names));
        conjunction(split_conjunction(branch).into_iter().filter_map(part_of))
    };
    disjunction(branches.into_iter().map(own_part).collect::<Option<Vec<_>>>()?)
}

/// `a = b AND a < 5` implies `b < 5`.
fn implied_by_equalities(known: &[Expr]) -> Result<Vec<Expr>> {
    let equalities = known.iter().filter_map(as_column_equality).flat_map(|(a, b)| [(a, b), (b, a)]).collect_vec();
    let mut implied = Vec::new();
    for (predicate, subject) in known.iter().filter_map(|predicate| Some((predicate, compared_column(predicate)?))) {
        let mut equal = vec![subject];
        while let Some(&(_, other)) = equalities.iter().find(|(a, b)| equal.contains(a) && !equal.contains(b)) {
            equal.push(other);
            implied.push(substitute(predicate.clone(), |_| Some(column(other)))?);
        }
    }
    Ok(implied)
}

/// The one column that a predicate compares with constants.
fn compared_column(predicate: &Expr) -> Option<&str> {
    match (predicate, as_binary(predicate)) {
        (Expr::InList(list), _) if list.list.iter().all(|item| item.as_literal().is_some()) => name_of(&list.expr),
        (_, Some((left, Operator::Or, right))) => {
            compared_column(left).filter(|&it| compared_column(right) == Some(it))
        }
        (_, Some((left, _, Expr::Literal(..)))) => name_of(left),
        _ => None,
    }
}
